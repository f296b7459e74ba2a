"""What each user is worth, in adopters: themself, and what their adoption saves on their followers.

    reach_j = 1 + Σ_i (SAVED_CREDIT × saved_ji / rate + LATER_CREDIT × holdout_i × fall_ji × reach_i)

User j's adoption lowers follower i's price by fall_ji. saved_ji is the part of that fall between 0 and what i is
worth, rate × reach_i: below it i comes free anyway, and above it i would not be bought. holdout_i goes
from 0 to 1 as i's price passes HOLDOUT_PRICE.
"""

import math

import numpy as np

from abm.arrays import FloatArray, IntArray
from abm.compute import USERS_PER_BLOCK, in_blocks, kernel
from abm.inference.posterior import Prediction
from abm.log import TARGET
from abm.network.topology import Topology

SHARED_FALLBACK = 0.6
"""An adopter who deserts a follower's own fallback lowers that follower's price by this much more."""

SAVED_CREDIT = 0.62
LATER_CREDIT = 0.45
HOLDOUT_PRICE = 0.1
"""A follower whose price is above this has yet to be won, so a fall in it counts whatever it saves today."""

LEAST_DEVIATION = 0.15
"""Prices move as the campaign does, so they count as no better known than this."""

DAMPING = 0.55
"""The share of the last step's reach that is kept."""

LEAST_EDGES_PER_THREAD = 1 << 20


def next_reach(
    reach: FloatArray, network: Topology, weights: FloatArray, prediction: Prediction, choices: IntArray, rate: float
) -> FloatArray:
    """Take a step towards the reach that is consistent with itself. `rate` is the utility that an adopter is worth.

    `weights` is used up: each edge's weight is replaced by its credit.
    """
    # One look-up an edge, which is most of the cost, finds both the source's fallback and whether they adopt.
    states = prediction.fallback.astype(np.int16) * np.where(choices == TARGET, -1, 1).astype(np.int16)
    arguments = network.in_starts, network.sources, weights, prediction, states, reach, rate
    in_blocks(_credit_edges, network.n_users, USERS_PER_BLOCK, *arguments)
    half = max(network.n_edges // 2 + 1, LEAST_EDGES_PER_THREAD)
    credits = sum(in_blocks(_sums, network.n_edges, half, network.sources, weights, network.n_users))
    return DAMPING * reach + (1 - DAMPING) * (1 + credits)


@kernel
def _credit_edges(
    start: int,
    stop: int,
    in_starts: IntArray,
    sources: IntArray,
    weights: FloatArray,
    prediction: Prediction,
    states: IntArray,
    reach: FloatArray,
    rate: float,
) -> None:
    """Replace each edge's weight by its term of the sum. `states` holds fallbacks, negated for adopters."""
    first = in_starts[start]
    of_sources = states[sources[first : in_starts[stop]]]
    for user in range(start, stop):
        price, fallback, own_reach = prediction.price[user], prediction.fallback[user], reach[user]
        worth, variance = min(rate * own_reach, 1.0), LEAST_DEVIATION**2 + prediction.deviation[user] ** 2 / 2
        today = _soft_clip(price, worth, variance)
        holdout = (1 + (price - HOLDOUT_PRICE) / math.sqrt((price - HOLDOUT_PRICE) ** 2 + variance)) / 2
        for edge in range(np.uint64(in_starts[user]), np.uint64(in_starts[user + 1])):
            state = of_sources[edge - np.uint64(first)]
            fall = weights[edge] * (1 + SHARED_FALLBACK * (abs(state) == fallback))
            saved = abs(_soft_clip(price - math.copysign(fall, state), worth, variance) - today)
            weights[edge] = SAVED_CREDIT * saved / rate + LATER_CREDIT * holdout * fall * own_reach


@kernel
def _soft_clip(value: float, most: float, variance: float) -> float:
    return (math.sqrt(value**2 + variance) - math.sqrt((value - most) ** 2 + variance) + most) / 2


@kernel
def _sums(start: int, stop: int, users: IntArray, values: FloatArray, n_users: int) -> FloatArray:
    """Like `np.bincount`, which would first copy the users to 64 bits."""
    sums = np.zeros(n_users)
    for at in range(np.uint64(start), np.uint64(stop)):
        sums[np.uint32(users[at])] += values[at]
    return sums
