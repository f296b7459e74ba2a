"""Reverse-reachable sets.

The set of a user, its root, holds all who reach them in one draw of live edges. Seeds are expected to reach
the same share of all value as the share of sets that they cover, if roots are drawn by value.
"""

from typing import NamedTuple

import numpy as np

from abm.arrays import FloatArray, IntArray
from abm.compute import in_blocks, inlined, kernel, random_key, random_share
from abm.influence.sparse_cascades import Fanout, enqueue, subkey, unpack, walk, workspace

NO_USERS = np.empty(0, dtype=np.int64)


class Roots(NamedTuple):
    """The running total of the users' values, from user `first` round to the one before."""

    cumulative_values: FloatArray
    first: int


def roots_by(values: FloatArray, rng: np.random.Generator) -> Roots:
    """Start anywhere. The users at the two ends have steadier counts than the rest, and so win fewer ties."""
    first = int(rng.integers(len(values)))
    return Roots(np.cumsum(np.roll(values, -first)), first)


class Sample:
    """A growing collection of reverse-reachable sets.

    Args:
        backwards: The edges by target.
        fixed: Users who are already seeds. A set that meets one is counted, but neither finished nor kept.

    Attributes:
        members, sizes: The sets of two or more users, laid end to end. A set of one is only counted.
        counts: How many sets each user is in.
        singletons: How many of those hold nobody else.
        n_sets: How many sets were drawn.
        n_stopped: How many of them met a fixed user.
        work: The random draws that they took.
    """

    def __init__(self, backwards: Fanout, roots: Roots, fixed: IntArray = NO_USERS) -> None:
        self._backwards, self._roots, self.fixed = backwards, roots, fixed
        self.members, self.sizes = np.empty(0, dtype=np.int32), np.empty(0, dtype=np.int32)
        self.counts, self.singletons = np.zeros((2, len(roots.cumulative_values)), dtype=np.int32)
        self.n_sets = self.n_stopped = self.work = 0
        self._draws_per_set = 0.0  # an estimate, by which the work is shared out

    def empty_copy(self, fixed: IntArray = NO_USERS) -> "Sample":
        """Return an empty sample of the same network."""
        sample = Sample(self._backwards, self._roots, fixed)
        sample._draws_per_set = self._draws_per_set
        return sample

    def grow(self, n_sets: int, rng: np.random.Generator) -> None:
        """Draw more sets."""
        arguments = n_sets, self._backwards, self._roots, self.fixed, random_key(rng)
        work = int(n_sets * self._draws_per_set)
        n_blocks = min(1 + work // (100_000 + 4 * len(self.counts)), 16)  # each block must clear its own workspace
        blocks = in_blocks(_draw_sets, n_sets, -(-n_sets // n_blocks), *arguments)
        for members, _, first_root, singletons, stopped, draws in blocks:
            _add_from(self._roots.first + first_root, singletons, self.singletons)
            _add_from(self._roots.first + first_root, singletons, self.counts)
            _count(members, self.counts)
            self.n_stopped += stopped
            self.work += draws
        self.members = np.concatenate([self.members, *(block[0] for block in blocks)])
        self.sizes = np.concatenate([self.sizes, *(block[1] for block in blocks)])
        self.n_sets += n_sets
        self.work += 2 * n_sets
        self._draws_per_set = self.work / self.n_sets


@inlined
def _wrapped(user: int, n_users: int) -> int:
    return user - n_users * (user >= n_users)


@kernel
def _add_from(first: int, counts: IntArray, totals: IntArray) -> None:
    for at in range(len(counts)):
        totals[np.uint64(_wrapped(first + at, len(totals)))] += counts[at]


@kernel
def _count(members: IntArray, counts: IntArray) -> None:
    for user in members:
        counts[np.uint32(user)] += 1


@kernel
def _draw_sets(
    start: int, stop: int, n_sets: int, backwards: Fanout, roots: Roots, fixed: IntArray, key: int
) -> tuple[IntArray, IntArray, int, IntArray, int, int]:
    """Draw set i's root from the i-th of `n_sets` equal slices of all value, which spreads the roots evenly."""
    lanes, seen, queue, tries = workspace(backwards)
    cumulative_values, root_of = roots.cumulative_values, np.zeros(lanes, dtype=np.int64)
    slice_, last = cumulative_values[-1] / n_sets, len(cumulative_values) - 1
    root = first_root = _user_at(cumulative_values, start * slice_)
    singletons = np.zeros(_user_at(cumulative_values, stop * slice_) - first_root + 1, dtype=np.int32)
    members, sizes = np.empty(4 * (stop - start), dtype=np.int32), np.empty(stop - start + 1, dtype=np.int32)
    size, place = np.zeros(lanes, dtype=np.int64), np.zeros(lanes, dtype=np.int64)
    n_members = n_kept = n_stopped = work = 0
    for batch in range(start, stop, lanes):
        n_lanes = min(lanes, stop - batch)
        for lane in range(n_lanes):
            point = (batch + lane + random_share(key, 2 * (batch + lane))) * slice_
            while root < last and cumulative_values[np.uint64(root)] <= point:
                root += 1
            enqueue(_wrapped(roots.first + root, last + 1), lane, seen, queue, lane)
            root_of[lane], size[lane] = root, 0
        count, stopped, draws = walk(backwards, subkey(key, 2 * batch + 1), fixed, seen, queue, n_lanes, tries)
        work += draws

        if n_members + 2 * count > len(members):
            members = _enlarged(members, n_members, 2 * (n_members + count))
        for at in range(count):
            user, lane_ = unpack(queue[at])
            seen[user] = 0
            size[lane_] += 1
        spare = n_members + count  # sets that are not kept are written here, to be overwritten
        for lane in range(n_lanes):
            met = bool(stopped >> np.uint64(lane) & np.uint64(1))
            kept = (size[lane] > 1) & (not met)
            n_stopped += met
            singletons[root_of[lane] - first_root] += (size[lane] == 1) & (not met)
            place[lane], sizes[n_kept] = n_members if kept else spare, size[lane]
            n_members += size[lane] * kept
            n_kept += kept
        for at in range(count):
            user, lane_ = unpack(queue[at])
            members[np.uint64(place[lane_])] = user
            place[lane_] += 1
    return members[:n_members], sizes[:n_kept], first_root, singletons, n_stopped, work


@kernel
def _user_at(cumulative_values: FloatArray, point: float) -> int:
    """Return the first user whose running total is past the point, or else the last user."""
    low, high = 0, len(cumulative_values) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if cumulative_values[middle] <= point else (low, middle)
    return low


@kernel
def _enlarged(members: IntArray, used: int, size: int) -> IntArray:
    larger = np.empty(size, dtype=np.int32)
    for at in range(used):
        larger[at] = members[at]
    return larger
