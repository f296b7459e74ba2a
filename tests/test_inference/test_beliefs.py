"""Beliefs from logs that another policy made, checked against the world's true prices."""

import numpy as np
import pandas as pd
import pytest

import abm
from abm.inference.covariates import design_matrix
from policies.bayes import Bayes


class Lottery(abm.Policy):
    def allocate(self, observation):
        return self.rng.uniform(0, 0.8, observation.network.n_users) * (self.rng.random(len(observation.choices)) < 0.5)


def played(scenario):
    """Return the log of a lottery, the observation after it, and the true prices then."""
    model = abm.IncentiveModel(scenario, Lottery(), history=True)
    model.run_model()
    return model.log, model.world.observe(), model.world.reveal("prices", model.world.provider)


def beliefs_from(log, observation):
    policy = Bayes()
    abm.replay(policy, log, observation, np.random.default_rng(0))
    return policy.beliefs


def error(beliefs, prices):
    return np.abs(np.maximum(beliefs.price, 0) - prices).mean()


@pytest.fixture(scope="module")
def lottery():
    return played(abm.Scenario(abm.generate_network("random", 400, degree=4), influence=0.5, budget=400, steps=20))


@pytest.mark.parametrize(("lost", "first_step"), [(0.0, 0), (0.2, 0), (0.0, 6), (0.2, 6)])
def test_prices_are_learned_from_anothers_log_with_gaps_or_no_step_0(lottery, lost, first_step):
    log, now, prices = lottery
    choices = np.where(np.random.default_rng(0).random(log.choices.shape) < lost, abm.UNKNOWN, log.choices)
    beliefs = beliefs_from(abm.Log(choices[first_step:], log.offers[first_step:], first_step), now)
    assert error(beliefs, prices) < 0.4 * np.abs(prices - np.median(prices)).mean()
    assert (np.abs(np.maximum(beliefs.price, 0) - prices) < 2 * beliefs.deviation).mean() > 0.9


def alone(choices, offers, first_step):
    """Return the beliefs about two users who have no influencers."""
    network = abm.Network.from_edges([], [], n_users=2)
    campaign = abm.Rehearsal(abm.Scenario(network, options=12, budget=1)).campaign
    return beliefs_from(abm.Log(choices, offers, first_step), campaign)


def test_a_missing_answer_is_no_refusal():
    beliefs = alone([[3, 3], [abm.UNKNOWN] * 2], [[0, 0], [0.9, 0]], first_step=0)
    assert beliefs.price[0] == beliefs.price[1]
    assert beliefs.chances(np.full(2, 0.9)).min() > 0.9


def test_a_first_choice_that_was_paid_for_is_no_favourite():
    beliefs = alone([[0, 0]], [[0.9, 0]], first_step=1)
    assert beliefs.price[0] > 0.2
    assert beliefs.chances(np.zeros(2))[1] > 0.8


def test_beliefs_are_in_money(lottery):
    log, now, _ = lottery
    euros = abm.Rehearsal(abm.Scenario(abm.generate_network("random", 400, degree=4), money_scale=64, budget=1))
    plain, scaled = beliefs_from(log, now), beliefs_from(abm.Log(log.choices, 64 * log.offers, 0), euros.campaign)
    assert scaled.price == pytest.approx(64 * plain.price)
    assert scaled.deviation == pytest.approx(64 * plain.deviation)
    assert scaled.reach == pytest.approx(plain.reach)


@pytest.mark.parametrize(("column", "least", "most"), [("team", 0, 0.96), ("distance", 0, 0.96), ("shoe", 0.97, 1.03)])
def test_a_column_sharpens_the_prices_if_it_bears_on_them_and_does_no_harm_if_not(column, least, most):
    rng, network = np.random.default_rng(0), abm.generate_network("random", 600, degree=4)
    distance = rng.random(600)
    preferences = np.column_stack([1 - distance, rng.random((600, 3))])
    users = pd.DataFrame({"team": (4 * distance).astype(int), "distance": distance, "shoe": rng.integers(36, 44, 600)})
    errors = []
    for given in ({}, {"users": users[[column]].rename_axis("user")}):
        log, now, prices = played(abm.Scenario(network, preferences, influence=0.5, budget=600, steps=3, **given))
        errors.append(error(beliefs_from(log, now), prices))
    assert least < errors[1] / errors[0] < most


def test_the_design_matrix_scales_numbers_splits_categories_and_ignores_names():
    ages = np.arange(20.0)
    users = pd.DataFrame({"name": [f"u{n}" for n in range(20)], "team": ["a", "b", "b", None] * 5, "age": ages})
    expected = [[0, 1, 1, 0] * 5, [1, 0, 0, 0] * 5, (ages - ages.mean()) / ages.std(ddof=1)]
    assert design_matrix(users).toarray() == pytest.approx(np.column_stack(expected))
    assert design_matrix(pd.DataFrame({"empty": [np.nan] * 4}, index=range(4))).shape == (4, 0)
