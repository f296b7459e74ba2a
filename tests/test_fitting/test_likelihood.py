"""Expectation propagation against brute force: each user's two effects summed over a grid."""

import numpy as np
import pytest
from scipy.special import log_ndtr, logsumexp

import abm
from abm.fitting.model import FittedModel
from abm.fitting.response import MoneyCurve
from abm.fitting.rows import CROWDING, HABIT, INFLUENCE, TRENDS
from abm.fitting.town_rate import GRID, TownRatePosterior

NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(25)


@pytest.fixture(scope="module")
def model():
    rng, n_users, n_steps = np.random.default_rng(0), 300, 6
    network = abm.generate_network("random", n_users, degree=4, seed=0)
    offers = rng.choice([0, 0, 5.0, 20.0], (n_users, n_steps))
    utility = rng.normal(-0.5, 1.5, (n_users, 1)) + np.sqrt(offers) / 2 + rng.logistic(size=offers.shape)
    return FittedModel((utility > 0).astype(np.int8), offers, network, False, False)


def on_grid(model, beta):
    """Return each user's log weight at each node, and the leaning there: the docstring of design.py, transcribed."""
    design, rows, (leaning_spread, money_spread) = model.design, model.design.rows, model.posterior.spreads
    leaning = (design.leaning @ beta)[:, None, None] + leaning_spread * NODES[:, None]
    sensitivity = (1 + design.sensitivity @ beta)[:, None, None] + money_spread * NODES
    logs = np.log(np.outer(WEIGHTS, WEIGHTS))
    for step in range(1, design.n_steps):
        shared = (
            beta[rows.first_rates + step]
            + beta[HABIT] * model.choices[:, step - 1]
            + (beta[INFLUENCE] + beta[CROWDING] * rows.ties) * (design.shares @ model.choices[:, step - 1])
        )
        money = np.interp(model.offers[:, step], [0, 5, 20], [0, *beta[design.response]])
        utility = leaning + shared[:, None, None] + sensitivity * money[:, None, None]
        logs = logs + log_ndtr((2 * model.choices[:, step, None, None] - 1) * utility)
    return logs, leaning


def test_each_users_leaning_has_its_exact_mean_and_variance(model):
    logs, leaning = on_grid(model, model.posterior.mean)
    weights = np.exp(logs - logsumexp(logs, axis=(1, 2), keepdims=True))
    mean = (weights * leaning).sum(axis=(1, 2))
    people = model.posterior.people(model.posterior.mean, model.posterior.spreads)
    assert people[:, 0] == pytest.approx(mean, abs=0.02)
    assert people[:, 2] == pytest.approx((weights * leaning**2).sum(axis=(1, 2)) - mean**2, rel=0.05)


@pytest.mark.parametrize("column", [HABIT, INFLUENCE, TRENDS, TRENDS + 1])
def test_the_posterior_sits_on_the_top_of_the_exact_likelihood_with_its_curvature(model, column):
    posterior = model.posterior
    given = posterior._given_town_rate  # at fixed spreads, as the grid has them
    direction = given[:, column] / given[column, column] ** 0.5
    precision = np.linalg.pinv(posterior.prior(lambda name: "town" not in name), hermitian=True)
    own = posterior.mean.copy()
    own[model.design.rates] -= np.tile(posterior.town_rate.mean, model.design.groups.max() + 1)

    def height(size):
        prior = (own + size * direction) @ precision @ (own + size * direction) / 2
        return logsumexp(on_grid(model, posterior.mean + size * direction)[0], axis=(1, 2)).sum() - prior

    below, top, above = map(height, (-1, 0, 1))
    assert abs(above - below) / 2 < 0.15
    assert 2 * top - above - below == pytest.approx(1, abs=0.15)


def test_the_weather_tells_a_walk_from_noise():
    rng, precision = np.random.default_rng(0), 1e4 * np.eye(40)
    shocks = rng.normal(0, 0.1, 40)
    noisy, wandering = (TownRatePosterior(precision, precision @ each, 0.03) for each in (shocks, shocks.cumsum()))
    assert abs(noisy.next_mean) < 0.05
    assert wandering.next_mean == pytest.approx(shocks.sum(), abs=0.1)
    assert [each.next_variance**0.5 for each in (noisy, wandering)] == pytest.approx([0.1, 0.1], abs=0.035)
    assert noisy.draw(rng).noise in GRID[:, 0]


def test_the_money_curve_never_falls_and_gives_the_least_offer():
    curve = MoneyCurve.through(np.array([5.0, 10, 20]), np.array([1.2, 0.8, 2]), tail_share=0.5)
    assert curve(np.array([0, 2.5, 5, 10, 20, 40])) == pytest.approx([0, 0.5, 1, 1, 2, 3])
    assert curve.least_offers(np.array([0.5, 1, 1.5, 3])) == pytest.approx([2.5, 5, 15, 40])
    assert MoneyCurve.through(np.array([5.0]), np.array([-1.0]), 1).least_offers(np.array([0.1])) == [np.inf]
