"""The parts of the inference, each against sampling or plain linear algebra."""

import numpy as np
import pytest
from scipy.stats import norm

import abm
from abm.inference import prior, spike_and_slab
from abm.inference.posterior import Prediction, blank_posterior
from abm.inference.predict import Transition, advance
from abm.inference.update import observe
from policies.bayes import Bayes

STAR = abm.Network.from_edges([1, 2, 3], [0, 0, 0]).topology
DRAWS = 400_000


def as_choices(values):
    choices = np.array(values, dtype=np.int16)
    choices.flags.writeable = False  # as a world's are, which spares compiling the kernels again
    return choices


def star_beliefs(n_options, favourites):
    beliefs = blank_posterior(STAR, n_options, favourites)
    return beliefs, prior.Prior(beliefs, STAR, n_options, favourites)


def hub_of(beliefs):
    size = beliefs.mean_starts[1]
    return beliefs.means[:size].astype(float), beliefs.covariances[: size**2].reshape(size, size).astype(float)


def move(beliefs, before, now):
    prediction = Prediction.blank(4)
    advance(
        0,
        4,
        beliefs,
        prediction,
        Transition(STAR.in_starts, STAR.sources, np.column_stack([before, now]), np.zeros(4), 1e-8, 0.0),
    )
    return prediction


@pytest.mark.parametrize(("n_options", "favourite"), [(2, 0), (4, 0), (4, 2), (12, 10)])
def test_the_first_belief_has_the_moments_of_uniform_preferences_with_that_favourite(n_options, favourite):
    beliefs, _ = star_beliefs(n_options, as_choices([favourite] * 4))
    preferences = np.random.default_rng(0).random((DRAWS, n_options))
    preferences = preferences[preferences.argmax(axis=1) == favourite]
    gaps = preferences[:, beliefs.alternatives[0]] - preferences[:, :1]
    (mean, covariance), alternatives = hub_of(beliefs), gaps.shape[1]
    assert favourite in (0, *beliefs.alternatives[0])
    assert mean[:alternatives] == pytest.approx(gaps.mean(axis=0), abs=0.006)
    assert covariance[:alternatives, :alternatives] == pytest.approx(np.atleast_2d(np.cov(gaps.T)), abs=0.003)


def test_moves_shift_the_gaps_as_the_utility_rule_says_and_the_price_is_the_largest():
    before, now = as_choices([1, 0, 1, 2]), as_choices([2, 2, 0, 2])
    beliefs, _ = star_beliefs(3, before)
    mean, covariance = hub_of(beliefs)
    prediction = move(beliefs, before, now)
    # The unknowns are two gaps, the habit, and the weights of users 1, 2 and 3.
    shift = np.eye(6)
    shift[:2, 2:] = [[-1, 1, -2, 0], [1, 2, -1, 0]]
    mean, covariance = shift @ mean, shift @ covariance @ shift.T
    assert hub_of(beliefs)[0] == pytest.approx(mean, abs=1e-6)
    assert hub_of(beliefs)[1] == pytest.approx(covariance, abs=1e-6)
    prices = np.random.default_rng(0).multivariate_normal(mean[:2], covariance[:2, :2], DRAWS).max(axis=1)
    assert (prediction.price[0], prediction.deviation[0]) == pytest.approx((prices.mean(), prices.std()), abs=0.005)


@pytest.mark.parametrize("noise", [1e-8, 0.1])
@pytest.mark.parametrize(
    ("n_options", "choice", "tolerance"), [(2, 0, 0.004), (2, 1, 0.004), (4, 0, 0.02), (4, 2, 0.02)]
)
def test_a_choice_leaves_the_moments_of_the_draws_that_would_have_made_it(n_options, choice, tolerance, noise):
    favourites, offer, rng = as_choices([1, 0, 1, n_options - 2]), 0.4, np.random.default_rng(0)
    beliefs, _ = star_beliefs(n_options, favourites)
    prediction = move(beliefs, as_choices([-1] * 4), favourites)
    draws = rng.multivariate_normal(*hub_of(beliefs), DRAWS)
    utilities = np.column_stack([np.full(DRAWS, offer), draws[:, : n_options - 1]])
    kept = draws[(utilities + rng.normal(0, np.sqrt(noise / 2), utilities.shape)).argmax(axis=1) == choice]
    offers = np.full(4, offer)
    offers.flags.writeable = False
    observe(0, 1, beliefs, prediction, as_choices([choice] * 4), offers, noise)
    assert hub_of(beliefs)[0] == pytest.approx(kept.mean(axis=0), abs=tolerance)
    assert hub_of(beliefs)[1] == pytest.approx(np.cov(kept.T), abs=tolerance)


@pytest.mark.parametrize("factors", [[0.9, 2, 0.5, 1, 2], [1.2, 0.5, 2, 1, 0.5]])
def test_exchanging_the_prior_gives_the_belief_that_the_new_one_would_have_led_to(factors, monkeypatch):
    monkeypatch.setattr(prior, "FIRST_GUESS", np.array([0.7, 0.03, 0.04, 0.0, 0.002]))  # too even for the mixture
    favourites, new = as_choices([1, 0, 1, 2]), prior.FIRST_GUESS * factors + [0, 0, 0, 0.1, 0]
    beliefs, fit = star_beliefs(3, favourites)
    move(beliefs, as_choices([-1] * 4), favourites)
    monkeypatch.setattr(fit, "_fitted", lambda: np.tile(new, (prior.N_CLASSES, 1)))
    fit.refit()
    monkeypatch.setattr(prior, "FIRST_GUESS", new)
    expected, _ = star_beliefs(3, favourites)
    move(expected, as_choices([-1] * 4), favourites)
    assert beliefs.means == pytest.approx(expected.means, abs=1e-5)
    assert beliefs.covariances == pytest.approx(expected.covariances, abs=1e-5)


@pytest.mark.parametrize(("seen", "deviation"), [(0.0, 0.05), (0.5, 0.1), (0.1, 0.5), (-0.3, 0.2)])
def test_the_factor_for_a_skewed_weight_gives_the_mixtures_moments(seen, deviation):
    mean, variance, weights = 0.1, 0.04, np.linspace(-2, 3, 20_001)
    chance = spike_and_slab.slab_chance(mean, variance)
    slab, spike = spike_and_slab.SLAB_SHARE * mean / chance, (1 - spike_and_slab.SLAB_SHARE) * mean / (1 - chance)
    mixture = chance * norm.pdf(weights, slab, slab * np.sqrt(spike_and_slab.SLAB_VARIANCE))
    mixture += (1 - chance) * norm.pdf(weights, spike, np.sqrt(spike_and_slab.SPIKE_VARIANCE * variance))
    assert np.average(weights, weights=mixture) == pytest.approx(mean)
    assert np.cov(weights, aweights=mixture, bias=True) == pytest.approx(variance, rel=0.15)

    posterior = mixture * norm.pdf(seen, weights, deviation)
    precision, pull = np.add(
        spike_and_slab.mixture_factor(mean, variance, deviation**-2, seen * deviation**-2),
        (deviation**-2, seen * deviation**-2),
    )
    widest = 1 / (deviation**-2 + spike_and_slab.LEAST_PRECISION / variance)
    assert pull / precision == pytest.approx(np.average(weights, weights=posterior))
    assert 1 / precision == pytest.approx(min(np.cov(weights, aweights=posterior, bias=True), widest))


def learned(**settings):
    policy = Bayes()
    abm.run(abm.Scenario(abm.generate_network("random", 400, degree=4), budget=12, options=3, **settings), policy)
    return policy.beliefs


@pytest.mark.parametrize("in_turns", [False, True])
def test_the_prior_finds_the_populations_influence_and_habit(in_turns, monkeypatch):
    if in_turns:
        monkeypatch.setattr(prior, "WORK_PER_STEP", 100_000)
    for influence, habit in ((0.2, 0.0), (0.5, 0.2)):
        fit = learned(weights="in-degree", influence=influence, habit=habit)._prior
        assert (fit._turns > 1) == in_turns
        assert fit._table[2, [prior.TOTAL, prior.HABIT]] == pytest.approx((influence, habit), abs=0.12)


def test_noise_and_drift_are_told_apart_and_habit_is_neither():
    assert learned(influence=0.4, habit=0.2)._volatility.steady
    # A gap is the difference of two utilities, and a Gumbel variable of scale b has a variance of (π b)² / 6.
    noise, drift = np.sqrt(learned(influence=0.4, noise=0.05)._volatility.variances)
    assert noise == pytest.approx(0.05 * np.pi / np.sqrt(3), rel=0.4)
    assert drift < 0.005
    noise, drift = np.sqrt(learned(influence=0.4, drift=0.015)._volatility.variances)
    assert drift == pytest.approx(0.015 * np.sqrt(2), rel=0.4)
    assert noise < 0.04
