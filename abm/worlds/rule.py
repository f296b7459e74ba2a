"""The ADM utility rule (Eq. 1 to 3 of the GAC paper). Both engines, and the journal, call these same functions."""

from typing import NamedTuple

import numpy as np

from abm.arrays import FloatArray, IntArray
from abm.compute import inlined, kernel, random_share
from abm.log import TARGET

ROUNDING = 1e-12
"""Utilities that differ by no more than this are tied."""


class UtilityInputs(NamedTuple):
    """All that the users' utilities depend on at one step."""

    in_starts: IntArray
    sources: IntArray
    weights: FloatArray
    tastes: FloatArray
    choices: IntArray
    habit: float


@inlined
def add_influence(inputs: UtilityInputs, user: int, pull: FloatArray) -> None:
    """Add each in-neighbour's weight to their option (Eq. 3). Option z is at z + 1, and the absent are at 0."""
    # Unsigned indices spare numba its test for negative ones.
    for edge in range(np.uint64(inputs.in_starts[user]), np.uint64(inputs.in_starts[user + 1])):
        pull[np.uint16(inputs.choices[np.uint32(inputs.sources[edge])] + 1)] += inputs.weights[edge]


@inlined
def utility_of(inputs: UtilityInputs, user: int, pull: FloatArray, utility: FloatArray) -> None:
    """Fill in a user's utility for each option, before any offer (Eq. 2). `pull` is zeros, and is left so."""
    add_influence(inputs, user, pull)
    pull[np.uint16(inputs.choices[user] + 1)] += inputs.habit
    for option in range(len(utility)):
        utility[option], pull[option + 1] = inputs.tastes[user, option] + pull[option + 1], 0.0


@inlined
def best_alternative(utility: FloatArray) -> tuple[int, float, bool]:
    """Return the best option other than the target, its lead over the target (Eq. 1), and whether there is a tie."""
    best, highest, tied = 1, utility[1], False
    for option in range(2, len(utility)):
        tied |= abs(utility[option] - highest) <= ROUNDING
        best = option if utility[option] > highest else best
        highest = max(highest, utility[option])
    lead = highest - utility[TARGET]
    return best, max(lead, 0.0), tied | (abs(lead) <= ROUNDING)


@kernel
def gap_of(utility: FloatArray, lots: IntArray, user: int) -> tuple[int, float]:
    """Return a user's fallback, and the gap that an offer must close to win them; 0 if the target wins unpaid.

    Ties go by lots that the user has drawn for each option.
    """
    best, gap, tied = best_alternative(utility)
    if tied:
        highest = utility[best]
        for option in range(1, len(utility)):
            if utility[option] >= highest - ROUNDING and _luckier(lots[option], lots[best], user):
                best = option
        if abs(highest - utility[TARGET]) <= ROUNDING:
            gap = 0.0 if _luckier(lots[TARGET], lots[best], user) else 2 * ROUNDING
    return best, gap


@inlined
def _luckier(lot: int, other_lot: int, user: int) -> bool:
    return random_share(lot, user) > random_share(other_lot, user)


@inlined
def respond(gap: float, fallback: int, worth: float) -> int:
    """Return the option taken for an offer that is worth this much utility. Exactly the price is enough."""
    return fallback * (worth + ROUNDING < gap)  # the target is 0, and a branch would mostly be mispredicted


@kernel
def decide(utility: FloatArray, lots: IntArray, user: int, worth: float) -> tuple[int, float]:
    """Return the option that a user takes, or -1 if a utility is NaN; and their gap."""
    for value in utility:
        if np.isnan(value):
            return -1, 0.0
    fallback, gap = gap_of(utility, lots, user)
    return respond(gap, fallback, worth), gap


@kernel
def fill_utilities(start: int, stop: int, inputs: UtilityInputs, utilities: FloatArray) -> None:
    """Fill in the rows from `start` to `stop`."""
    pull = np.zeros(utilities.shape[1] + 1)
    for user in range(start, stop):
        utility_of(inputs, user, pull, utilities[user])


@kernel
def fill_gaps(
    start: int, stop: int, utilities: FloatArray, lots: IntArray, gaps: FloatArray, fallbacks: IntArray
) -> None:
    utility = np.empty(utilities.shape[1])
    for user in range(start, stop):
        for option in range(len(utility)):
            utility[option] = utilities[user, option]
        fallbacks[user], gaps[user] = gap_of(utility, lots, user)


@kernel
def utility_parts(inputs: UtilityInputs, user: int) -> tuple[FloatArray, FloatArray]:
    """Return one user's utilities, and the part of them that is influence."""
    pull, utility = np.zeros(inputs.tastes.shape[1] + 1), np.empty(inputs.tastes.shape[1])
    utility_of(inputs, user, pull, utility)
    add_influence(inputs, user, pull)
    return utility, pull[1:]
