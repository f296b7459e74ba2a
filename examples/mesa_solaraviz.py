"""The model in Mesa's own page: `make solaraviz`."""

from mesa.visualization import Slider, SolaraViz, make_plot_component

import abm

settings = {"scenario": "karate", "policy": "haggle", "budget": Slider("Budget", 1.0, 0.0, 5.0, 0.5)}
page = SolaraViz(
    abm.IncentiveModel("karate", "haggle"), components=[make_plot_component("adopters")], model_params=settings
)
