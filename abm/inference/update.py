"""Learn from a choice: the option taken beat every other, and each such inequality cuts the user's belief."""

import numpy as np

from abm.arrays import Float32Array, FloatArray, IntArray
from abm.compute import inlined, kernel
from abm.inference.normal import truncation, update
from abm.inference.posterior import MAX_UNKNOWNS, Posterior, Prediction, belief_of, likeliest_alternative
from abm.inference.views import view
from abm.log import TARGET, UNKNOWN

UNINFORMATIVE_Z = 3.0
"""An inequality that holds by this many standard deviations teaches too little to be worth the time."""

OUTLIER_Z = 3.5
"""One that fails by more shows that the belief is wrong, and widens it until it fails by only this many."""

NEW_ALTERNATIVE_VARIANCE = 0.05
NO_GAP = -1
"""Stands for the target, whose gap is 0."""


def observe(
    start: int,
    stop: int,
    posterior: Posterior,
    prediction: Prediction,
    choices: IntArray,
    offers: FloatArray,
    noise: float,
) -> None:
    """Update the posterior by moment matching. `noise` is the variance of the noise on a gap."""
    scratch = np.empty(MAX_UNKNOWNS, dtype=np.float32), np.empty(MAX_UNKNOWNS + 2)
    _observe(start, stop, posterior, prediction, choices, offers, noise, scratch)


@kernel
def _observe(
    start: int,
    stop: int,
    posterior: Posterior,
    prediction: Prediction,
    choices: IntArray,
    offers: FloatArray,
    noise: float,
    scratch: tuple[Float32Array, FloatArray],
) -> None:
    link, shock = view(scratch[0], 0, MAX_UNKNOWNS), view(scratch[1], 0, MAX_UNKNOWNS + 2)
    n_alternatives, refused, accepted = posterior.alternatives.shape[1], prediction.refused, prediction.accepted
    for user in range(start, stop):
        if choices[user] == UNKNOWN:
            continue
        mean, covariance = belief_of(posterior, user)
        for unknown in range(len(mean) + 1):
            shock[unknown] = 0
        shock[len(mean) + 1] = noise / 2
        offer = offers[user]
        if choices[user] == TARGET:
            winner, first, known = NO_GAP, likeliest_alternative(mean, n_alternatives), offer >= accepted[user]
            accepted[user] = min(accepted[user], offer)
            refused[user] = refused[user] if refused[user] < offer else -np.inf
        else:
            alternatives = view(posterior.alternatives, user * n_alternatives, n_alternatives)
            winner = first = _alternative_of(mean, covariance, alternatives, choices[user])
            known = offer <= refused[user]
            refused[user] = max(refused[user], offer)
            accepted[user] = accepted[user] if accepted[user] > offer else np.inf
        # The inequality that the offer put to the test goes first, as it tells the most.
        for turn in range(n_alternatives):
            alternative = first if turn == 0 else turn - (turn <= first)
            loser = NO_GAP if alternative == winner else alternative
            by = offer * ((loser == NO_GAP) - (winner == NO_GAP))
            lead = shock[len(mean)] - by + _gap(mean, winner) - _gap(mean, loser)
            # A normal keeps a tail beyond every cut. Cutting again where the last one was would count it twice.
            if not (known and lead > 0 and NO_GAP in (winner, loser)):
                _truncate(mean, covariance, link, shock, winner, loser, lead, noise)


@kernel
def evidence(prediction: Prediction, choices: IntArray, offers: FloatArray, noise: float) -> FloatArray:
    """Return three rows that sum up each answer, taking the user's price for a Kalman filter of one number.

    They are the slope and curvature of the answer's log-likelihood in the mean price, and the filter's gain. All are
    0 for an answer that is unknown, or that earlier ones had settled.
    """
    rows = np.zeros((3, len(choices)))
    for user in range(len(choices)):
        adopted, offer, deviation = choices[user] == TARGET, offers[user], prediction.deviation[user]
        settled = offer >= prediction.accepted[user] if adopted else offer <= prediction.refused[user]
        if choices[user] != UNKNOWN and not settled:
            sign = -1 if adopted else 1
            lead = max(sign * (prediction.price[user] - offer), -OUTLIER_Z * deviation)
            slope, curvature = truncation(lead, deviation**2)
            rows[0, user], rows[1, user] = sign * slope, curvature
            rows[2, user] = max(deviation**2 - noise, 0) * curvature
    return rows


@inlined
def _gap(values: Float32Array | FloatArray, alternative: int) -> float:
    return 0.0 if alternative == NO_GAP else np.float64(values[alternative])


@kernel
def _alternative_of(mean: Float32Array, covariance: Float32Array, alternatives: IntArray, option: int) -> int:
    """Return which gap stands for an option. If none does, give it that of the least likely alternative."""
    weakest = 0
    for alternative in range(len(alternatives)):
        if alternatives[alternative] == option:
            return alternative
        weakest = alternative if mean[alternative] < mean[weakest] else weakest
    alternatives[weakest], mean[weakest] = option, mean[likeliest_alternative(mean, len(alternatives))]
    for unknown in range(len(mean)):
        covariance[weakest, unknown] = covariance[unknown, weakest] = 0
    covariance[weakest, weakest] = NEW_ALTERNATIVE_VARIANCE
    return weakest


@inlined
def _truncate(
    mean: Float32Array,
    covariance: Float32Array,
    link: Float32Array,
    shock: FloatArray,
    winner: int,
    loser: int,
    lead: float,
    noise: float,
) -> None:
    """Take in that the winner's lead over the loser, whose mean is `lead`, was positive.

    The winner's own noise, or shock, is common to all of a choice's inequalities, so it is an unknown while they last:
    `shock` holds its covariance with the others, then its mean and its variance.
    """
    size = len(mean)
    shared = _gap(shock, winner) - _gap(shock, loser)
    variance = 2 * shared + shock[size + 1]
    if winner != NO_GAP:
        variance += covariance[winner, winner]
    if loser != NO_GAP:
        variance += covariance[loser, loser] - (0 if winner == NO_GAP else 2.0 * covariance[winner, loser])
    variance = max(variance, 0) + noise / 2
    if lead < 0 or lead**2 < UNINFORMATIVE_Z**2 * variance:
        if lead < 0 and lead**2 > OUTLIER_Z**2 * variance:
            widened = loser if winner == NO_GAP else winner
            covariance[widened, widened] += (lead / OUTLIER_Z) ** 2 - variance
            variance = (lead / OUTLIER_Z) ** 2
        slope, curvature = truncation(lead, variance)
        shared += shock[size + 1]
        for unknown in range(size):
            gained = 0.0 if winner == NO_GAP else covariance[winner, unknown]
            link[unknown] = shock[unknown] + gained - (0.0 if loser == NO_GAP else covariance[loser, unknown])
            shock[unknown] -= curvature * shared * link[unknown]
        shock[size] += slope * shared
        shock[size + 1] -= curvature * shared**2
        update(mean, covariance, link, slope, curvature)
