"""The part of a step that no offer affects: how far each user is from taking the target."""

from typing import NamedTuple

import numpy as np

from abm.arrays import BoolArray, FloatArray, IntArray, frozen
from abm.compute import USERS_PER_BLOCK, in_blocks, kernel
from abm.network.topology import Topology
from abm.worlds.rule import UtilityInputs, best_alternative, fill_gaps, gap_of, utility_of


class Gaps(NamedTuple):
    """For each user, the utility that an offer must be worth to win them, and the option that they take if not."""

    sizes: FloatArray
    fallbacks: IntArray

    @classmethod
    def empty(cls, n_users: int) -> "Gaps":
        return cls(np.empty(n_users), np.empty(n_users, dtype=np.int16))

    @classmethod
    def of(cls, utilities: FloatArray, lots: IntArray) -> "Gaps":
        gaps = cls.empty(len(utilities))
        in_blocks(
            fill_gaps, len(utilities), USERS_PER_BLOCK, frozen(np.ascontiguousarray(utilities).view()), lots, *gaps
        )
        return gaps

    def unpaid_choices(self) -> IntArray:
        return frozen(self.fallbacks * (self.sizes > 0))


class GapCache:
    """Remembers the gaps for one state of the users, and updates only those that a change has touched.

    A touched user is worked out from scratch, never adjusted, so rounding does not depend on the past.
    """

    def __init__(self, network: Topology, lots: IntArray) -> None:
        self._network, self._lots, self._gaps = network, lots, Gaps.empty(network.n_users)
        self._everyone = np.ones(network.n_users, dtype=bool)
        self._known: UtilityInputs | None = None

    def at(self, inputs: UtilityInputs) -> Gaps:
        network, known, self._known = self._network, self._known, inputs
        stale = self._everyone
        if known is not None and known.tastes is inputs.tastes:
            differs = inputs.choices != known.choices
            if not (n_changed := np.count_nonzero(differs)):
                return self._gaps
            if n_changed * 16 < network.n_users:  # beyond that, marking costs more than it saves
                stale = differs  # their own habit has changed
                _mark_followers(np.flatnonzero(differs), network.out_starts, network.out_targets, stale)
        in_blocks(_update, network.n_users, USERS_PER_BLOCK, inputs, self._lots, stale, *self._gaps)
        return self._gaps


@kernel
def _mark_followers(changed: IntArray, out_starts: IntArray, out_targets: IntArray, stale: BoolArray) -> None:
    for user in changed:
        for slot in range(out_starts[user], out_starts[user + 1]):
            stale[out_targets[slot]] = True


@kernel
def _update(
    start: int,
    stop: int,
    inputs: UtilityInputs,
    lots: IntArray,
    stale: BoolArray,
    sizes: FloatArray,
    fallbacks: IntArray,
) -> None:
    # Listing the stale users first, and the tied ones for later, takes branches out of the loop that waits on memory.
    users = np.empty(stop - start + 1, dtype=np.int32)
    count = 0
    for user in range(start, stop):
        users[count] = user
        count += stale[user]
    pull, utility = np.zeros(inputs.tastes.shape[1] + 1), np.empty(inputs.tastes.shape[1])
    n_tied = 0
    for at in range(count):
        user = users[n_tied] = users[at]
        utility_of(inputs, user, pull, utility)
        fallbacks[user], sizes[user], tied = best_alternative(utility)
        n_tied += tied
    for user in users[:n_tied]:
        utility_of(inputs, user, pull, utility)
        fallbacks[user], sizes[user] = gap_of(utility, lots, user)
