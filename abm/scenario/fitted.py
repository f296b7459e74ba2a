"""The scenario of a real campaign: each seed draws people who could have given its log."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from abm.arrays import FloatArray, IntArray, frozen
from abm.errors import AbmError
from abm.fitting.beliefs import FADING, LASTING_HABIT, LEAST_SENSITIVITY, edge_weights
from abm.fitting.model import FittedModel
from abm.fitting.reading import Records
from abm.fitting.response import MoneyCurve
from abm.fitting.rows import CROWDING, HABIT, INFLUENCE
from abm.log import TARGET, UNKNOWN, Log
from abm.population import Population, PopulationModel
from abm.scenario.roster import column
from abm.scenario.scenario import Scenario, with_users

USUAL_STEPS = 12
LEFT = "left"
"""The column that a fitted scenario adds to its users if some had left by the log's end."""


class FittedPopulation(PopulationModel):
    """The people of a log, as `campaign.fitted` shows them. `model.beliefs()` is all that a policy needs."""

    def __init__(self, model: FittedModel) -> None:
        self.model, self.unpayable = model, model.unpayable
        self.log = Log(np.where(model.choices < 0, UNKNOWN, 1 - model.choices).T, model.offers.T)
        digest = hashlib.sha256(model.choices.data)
        for array in (model.offers, model.posterior.mean):
            digest.update(array.astype(np.float32).data)
        self.fingerprint = digest.hexdigest()

    def draw(self, rng: np.random.Generator) -> Population:
        people = DrawnPeople(self.model, rng)
        return Population(people.weights, np.column_stack([people.leaning, np.zeros_like(people.leaning)]), people)


class DrawnPeople:
    """One draw from the posterior, as the choice world plays it: the target against one option of utility 0."""

    def __init__(self, model: FittedModel, rng: np.random.Generator) -> None:
        design, posterior, draw = model.design, model.posterior, model.posterior.draw(rng)
        influence = draw.coefficients[INFLUENCE] + draw.coefficients[CROWDING] * design.rows.ties
        self.weights, self.leaning = edge_weights(design.shares, influence), draw.leaning
        self.first_choices = frozen((rng.random(len(influence)) >= posterior.sites.before[:, -1]).astype(np.int16))
        self._draw, self._groups, self._ties = draw, design.groups, model.network.topology.matrix(self.weights)
        self._habit = LASTING_HABIT if model.lasting else draw.coefficients[HABIT]
        self._money = MoneyCurve.through(design.knots, draw.coefficients[design.response], rng.random())
        self._group_scales, self._rate_seed = (posterior.group_noise, posterior.group_drift), rng.integers(1 << 63)
        self._rates = np.empty((0, 0))

    def tastes(self, step: int, choices: IntArray, rng: np.random.Generator) -> FloatArray:
        if step > len(self._rates):
            self._rates = self._general_rates(2 * step + 30)
        tastes = np.zeros((len(choices), 2))
        tastes[:, TARGET] = (
            self.leaning
            + self._draw.trend * FADING * (1 - FADING**step) / (1 - FADING)
            + self._rates[step - 1, self._groups]
            + self._habit * (choices == TARGET)
            + self._ties @ (choices != UNKNOWN)  # the world counts a refusal against the target; the fit does not
            + rng.standard_normal(len(choices))
        )
        return tastes

    def prices(self, gaps: FloatArray) -> FloatArray:
        return self._money.least_offers(gaps / np.maximum(self._draw.sensitivity, LEAST_SENSITIVITY))

    def _general_rates(self, n_steps: int) -> FloatArray:
        """Return [steps, groups]. More steps begin with the same ones."""
        town_rate, levels, (noise, drift) = self._draw.town_rate, self._draw.group_levels, self._group_scales
        rng, level, rates = np.random.default_rng(self._rate_seed), town_rate.level, []
        for move, shock in rng.standard_normal((n_steps, 2, 1 + len(levels))):
            level, levels = town_rate.persistence * level + town_rate.drift * move[0], levels + drift * move[1:]
            rates.append(level + town_rate.noise * shock[0] + levels + noise * shock[1:])
        return np.array(rates)


def option_names(records: Records) -> tuple[str, str]:
    """Return the target, and a name for all other choices."""
    others = [option for option in records.options if option != records.target]
    return str(records.target), others[0] if len(others) == 1 else f"not {records.target}"


def fitted_scenario(population: FittedPopulation, options: Sequence[str], /, **settings: Any) -> Scenario:
    """Return the scenario that goes on where a log ends. Offers go out together, and money is in the log's unit."""
    model, budget = population.model, settings.get("budget")
    if settings.get("total_budget") is not None and "steps" not in settings and not isinstance(budget, list | tuple):
        raise AbmError("Say how many steps the total budget is to last, with `steps=`.")
    network = with_users(model.network, settings.pop("users", None))
    if network.n_users != model.network.n_users:
        raise AbmError("This table has users whom the fit does not know. Give it to `abm.fit`.")
    if not model.present.all():
        users = pd.DataFrame(index=network.labels) if network.users is None else network.users
        later = column(users, settings["leaves"]) if settings.get("leaves") else pd.Series(np.nan, users.index)
        name = settings["leaves"] = settings.get("leaves") or (
            LEFT + "_" * max(map(len, map(str, users)), default=0) * (LEFT in users)
        )
        network = replace(network, users=users.assign(**{name: later.where(model.present, 0)}))
    usual: dict[str, Any] = {
        "name": "fitted",
        "steps": len(budget) if isinstance(budget, list | tuple) else USUAL_STEPS,
        "budget": 0 if settings.get("total_budget") is None else None,
        "delivery": "together",
    }
    if "options" in settings:
        raise AbmError('A fitted scenario takes its people from their log, so "options" cannot be set.')
    scenario = Scenario(network, fitted=population, options=tuple(options), **usual | settings)
    if "money_scale" in settings:
        return scenario
    # It caps offers of any amount, so they stay among those that the log has tried.
    tried = model.design.knots.max(initial=0) or model.offers.max()
    untried = max(scenario.vouchers or [10 * scenario.step_budget / network.n_users])
    return scenario.replace(money_scale=float(tried or untried or 1))
