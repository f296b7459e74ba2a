"""Deadweight, groups and attribution, against small cases and reruns."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import abm


class Scripted(abm.Policy):
    worlds = ("choice", "cascade")

    def __init__(self, offers):
        self.offers = offers

    def allocate(self, observation):
        return self.offers[observation.step - 1]


@pytest.fixture
def chain():
    """0 sways 1, who sways 2. User 3 adopts anyway."""
    network = abm.Network.from_edges([0, 1], [1, 2], [0.5, 0.5], n_users=4)
    users = pd.DataFrame({"user": range(4), "team": ["red", "red", "blue", None]})
    return abm.Scenario(network, [[0.4, 0.6]] * 3 + [[0.9, 0.1]], users=users, steps=4, budget=2)


@pytest.mark.parametrize("engine", ["numba", "mesa"])
def test_a_worked_chain(chain, engine):
    result = abm.run(chain, Scripted([[0.25, 0, 0, 0.5]] * 4), engine=engine, history=True)
    assert result.steps["deadweight"].tolist() == [0, 0.5, 0.5, 0.5, 0.5]
    assert result.attribution().to_dict("list") == {"paid": [1, 0, 0, 2], "credit": [4 + 3 + 2, 0, 0, 0]}
    teams = result.by("team")
    assert teams.loc["red"].tolist() == pytest.approx([2, 7 / 4, 7 / 8, 2, 1, 1 / 3])
    assert teams["adopters"].sum() == result.steps["adopters"][1:].mean()
    assert "67% of it went to users who would have adopted anyway" in repr(result)


def test_the_summary_says_whether_the_change_lasts(chain):
    result = abm.run(chain, Scripted([[0.25, 0, 0, 0]] * 9), steps=9, paid_steps=3)
    assert "Payment stopped after step 3, with 4 adopters; the steps after it averaged 1.5." in result.summary()


@given(
    st.sampled_from(["haggle", "random", "uniform"]),
    st.sampled_from([0, 0.1]),
    st.sampled_from([0, 0.2]),
    st.integers(0, 99),
)
def test_credits_add_up_to_the_gain_and_go_only_to_those_paid(policy, noise, habit, seed):
    terms = {"noise": noise, "habit": habit, "steps": 12}
    result = abm.run("karate", policy, seed, history=True, **terms)
    gain = result.steps["adopters"].sum() - abm.run("karate", "none", seed, **terms).steps["adopters"].sum()
    table = result.attribution()
    assert table["credit"].sum() == pytest.approx(gain)
    assert table["paid"].sum() == pytest.approx(result.steps["spent"].sum())
    assert not table.loc[table["paid"] == 0, "credit"].any()


def test_credits_follow_what_is_lost_without_each_users_offers():
    credits, losses = [], []
    for seed in range(8):
        scenario = abm.Scenario(abm.generate_network("scale-free", 40, degree=2, seed=seed), budget=1.5, steps=10)
        result = abm.run(scenario, "haggle", seed, history=True)
        for user, credit in result.attribution().query("paid > 0")["credit"].items():
            offers = result.log.offers[1:] * (np.arange(40) != user)
            without = abm.run(scenario, Scripted(offers), seed, budget=40)
            credits.append(credit)
            losses.append(result.steps["adopters"].sum() - without.steps["adopters"].sum())
    # Two offers that are both needed each lose the whole gain when left out, so the match cannot be exact.
    assert np.corrcoef(credits, losses)[0, 1] > 0.8


def test_a_cascades_tree_says_who_reached_whom():
    network = abm.Network.from_edges([0, 1, 1, 4], [1, 2, 3, 3], [1, 1, 0, 1], labels=list("abcde"))
    scenario = abm.Scenario(network, world="cascade", budget=2, steps=1)
    result = abm.run(scenario, Scripted([[1, 0, 0, 0, 1]]), history=True)
    tree = result.tree().set_index("user")
    assert tree["parent"].to_dict() == {"a": None, "e": None, "b": "a", "d": "e", "c": "b"}
    assert tree["seed"].to_dict() == {"a": "a", "e": "e", "b": "a", "d": "e", "c": "a"}
    assert result.attribution()["credit"].tolist() == [3, 0, 0, 0, 2]


def test_attribution_asks_for_the_history():
    with pytest.raises(abm.AbmError, match="history=True"):
        abm.run("karate", "uniform", steps=2).attribution()


def test_the_plot_shows_the_steps_and_a_name_stays_text(chain):
    result = abm.run(chain, "uniform", name="<b>$x_{$")
    figure = result.plot()
    assert figure.axes[0].lines[0].get_ydata().tolist() == result.steps["adopters"].tolist()
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert "<b>" not in result._repr_html_()
