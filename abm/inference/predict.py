"""Carry the posterior to the next step, and read each user's price from it.

With pull_r(c) = [c is alternative r] − [c is the target], the utility rule moves a user's gap to alternative r by

    (1)  g_r ← g_r + Σ_j w_j (pull_r(j's choice now) − pull_r(j's choice before)) + drift_r

where j runs over their influencers and themself, whose weight is their habit. Their price is then

    (2)  price = max_r (g_r + noise_r)

Drift and noise fall on each option's utility, so half of a gap's variance is the target's, and common to all gaps.
"""

import math
from typing import NamedTuple

import numpy as np

from abm.arrays import Float32Array, FloatArray, IntArray
from abm.compute import inlined, kernel
from abm.inference.normal import cdf, pdf
from abm.inference.posterior import Posterior, Prediction, belief_of, likeliest_alternative, prefetch_gaps
from abm.inference.views import view
from abm.log import TARGET

BEFORE, NOW = range(2)


class Move(NamedTuple):
    """One user's choices at two steps."""

    before: int
    now: int


class Transition(NamedTuple):
    """All that changes from one step to the next.

    Attributes:
        choices: Each user's choice BEFORE and NOW. One that is unknown pulls nobody.
        unevenness: Each user's prior variance of a weight, times their in-degree.
        noise, drift: The variances of each on a gap.
    """

    in_starts: IntArray
    sources: IntArray
    choices: IntArray
    unevenness: FloatArray
    noise: float
    drift: float


@kernel
def advance(start: int, stop: int, posterior: Posterior, prediction: Prediction, transition: Transition) -> None:
    """Move these users' gaps (Eq. 1), and fill in their prices (Eq. 2)."""
    in_starts, sources, choices, unevenness, noise, drift = transition
    habit = n_alternatives = posterior.alternatives.shape[1]
    # Looking all the influencers up first keeps unpredictable branches out of the loop that waits on memory.
    moves = _rows(choices, sources[in_starts[start] : in_starts[stop]])
    for user in range(start, stop):
        prefetch_gaps(posterior, user)
        mean, covariance = belief_of(posterior, user)
        alternatives, degree = (
            view(posterior.alternatives, user * n_alternatives, n_alternatives),
            in_starts[user + 1] - in_starts[user],
        )
        first, n_groups = in_starts[user] - in_starts[start], len(mean) - habit - 1
        move = Move(choices[user, BEFORE], choices[user, NOW])
        may_rise, may_fall = _directions(move)
        if may_rise or may_fall:
            _add_weight(mean, covariance, alternatives, move, habit, 1.0)
        for edge in range(degree):
            move = Move(moves[first + edge, BEFORE], moves[first + edge, NOW])
            rises, falls = _directions(move)
            if rises or falls:
                may_rise, may_fall = may_rise | rises, may_fall | falls
                _add_weight(mean, covariance, alternatives, move, habit + 1 + edge % n_groups, n_groups / degree)
                if n_groups < degree:  # how an edge differs from the rest of its group is not kept, so it is drift
                    _add_variance(covariance, alternatives, move, unevenness[user] / degree * (1 - n_groups / degree))
        prediction.accepted[user] = np.inf if may_rise else prediction.accepted[user]
        prediction.refused[user] = -np.inf if may_fall else prediction.refused[user]
        _add_drift(covariance, n_alternatives, drift)
        best = likeliest_alternative(mean, n_alternatives)
        price, variance, effect = _largest_gap(mean, covariance, n_alternatives, best, noise)
        prediction.price[user], prediction.deviation[user] = price, math.sqrt(variance)
        prediction.noise_effect[user], prediction.fallback[user] = effect, alternatives[best]


@kernel
def _rows(choices: IntArray, users: IntArray) -> IntArray:
    rows = np.empty((len(users), 2), dtype=np.int16)
    for row, user in enumerate(users):
        rows[row, BEFORE], rows[row, NOW] = choices[np.uint32(user), BEFORE], choices[np.uint32(user), NOW]
    return rows


@kernel
def _directions(move: Move) -> tuple[bool, bool]:
    """Return whether a move may raise a follower's price, and whether it may lower it."""
    moved = move.before != move.now
    return moved & (move.now != TARGET), moved & (move.before != TARGET)


@kernel
def _pull(move: Move, alternative: int) -> int:
    """Return the bracket of Eq. 1."""
    return (move.now == alternative) - (move.now == TARGET) - (move.before == alternative) + (move.before == TARGET)


@inlined
def _add_weight(
    mean: Float32Array, covariance: Float32Array, alternatives: IntArray, move: Move, unknown: int, share: float
) -> None:
    """g_r ← g_r + pull_r × w, where w is this share of one unknown."""
    for gap in range(len(alternatives)):
        factor = np.float32(share * _pull(move, alternatives[gap]))
        if factor:
            mean[gap] += factor * mean[unknown]
            for other in range(len(mean)):
                covariance[gap, other] += factor * covariance[unknown, other]
            for other in range(len(mean)):
                covariance[other, gap] += factor * covariance[other, unknown]


@inlined
def _add_variance(covariance: Float32Array, alternatives: IntArray, move: Move, variance: float) -> None:
    """g_r ← g_r + pull_r × e, where e has mean 0 and this variance."""
    for row in range(len(alternatives)):
        for column in range(len(alternatives)):
            covariance[row, column] += variance * _pull(move, alternatives[row]) * _pull(move, alternatives[column])


@inlined
def _add_drift(covariance: Float32Array, n_alternatives: int, drift: float) -> None:
    for row in range(n_alternatives):
        for column in range(n_alternatives):
            covariance[row, column] += drift if row == column else drift / 2


@inlined
def _largest_gap(
    mean: Float32Array, covariance: Float32Array, n_alternatives: int, best: int, noise: float
) -> tuple[float, float, float]:
    """Return the mean and variance of Eq. 2, and the mean's slope in `noise`, taking in one gap at a time.

    If one normal is b behind another and their difference has deviation d, the larger of the two is on average
    d φ(b / d) − b Φ(−b / d) above the leader (Clark 1961).
    """
    largest, variance, effect = np.float64(mean[best]), max(covariance[best, best], 0) + noise, 0.0
    for alternative in range(n_alternatives):
        if alternative == best:
            continue
        behind, own_variance = largest - mean[alternative], max(covariance[alternative, alternative], 0) + noise
        apart = math.sqrt(max(variance + own_variance - 2 * covariance[best, alternative] - noise, noise))
        if behind < 3 * apart:
            overtakes, density = cdf(-behind / apart), pdf(behind / apart) * apart
            rise = density - behind * overtakes
            variance = max(
                variance * (1 - overtakes) + (own_variance + behind**2) * overtakes - behind * density - rise**2, noise
            )
            largest, effect = largest + rise, effect * (1 - overtakes) + density / apart**2 / 2
    return float(largest), float(variance), effect
