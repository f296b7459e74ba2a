"""Pick the users who cover the most sets of a sample, greedily."""

import heapq
from typing import NamedTuple

import numpy as np

from abm.arrays import BoolArray, FloatArray, IntArray
from abm.compute import inlined, kernel
from abm.influence.sample import Sample

_SCORE_RESOLUTION = 64  # scores are compared as whole numbers, in these parts of a set
_SHORTLIST_PER_SEED = 64


class Cover(NamedTuple):
    """The seeds that were added to a sample's fixed ones, in order.

    Attributes:
        covered: The number of sets covered before the first seed, and after each.
        set_sizes: The total size of the sets that each was first to cover.
        uncovered: For every user, how many of their sets remain uncovered.
    """

    seeds: IntArray
    covered: IntArray
    set_sizes: IntArray
    uncovered: IntArray

    @property
    def gains(self) -> IntArray:
        return np.diff(self.covered)


def best_cover(sample: Sample, k: int, ranking: IntArray, expected: FloatArray | None = None) -> Cover:
    """Add seeds to the fixed ones until there are k.

    Args:
        ranking: The users who may be picked. Ties go to the last of them.
        expected: A better estimate than the sample's own of how many sets each user would be in.
    """
    n_candidates, n_added = len(ranking), k - len(sample.fixed)
    # A user's score is their expected count, times the share of their sets that is still uncovered.
    scales = np.ones(len(sample.counts)) if expected is None else expected / (sample.counts + 1)
    scales[sample.fixed] = -1
    n_listed = max(_SHORTLIST_PER_SEED * k, n_candidates // 32)
    if n_added and 4 * n_listed < n_candidates:
        # Scores only fall, so a shortlist will do if its last pick still beats all who were left off it.
        scores = (scales * (sample.counts + 1))[ranking]
        bar = np.sort(scores)[-n_listed]  # np.partition is far slower where most are equal
        if np.count_nonzero(scores > bar) >= n_added:
            cover = _cover_among(sample, ranking[scores > bar], scales, n_added)
            if scales[cover.seeds[-1]] * (cover.gains[-1] + 1) > bar:
                return cover
    return _cover_among(sample, ranking, scales, n_added)


def sets_covered(sample: Sample, seeds: IntArray) -> int:
    """Return how many sets hold any of these seeds."""
    return int(_cover_among(sample, seeds, np.ones(len(sample.counts)), len(seeds)).covered[-1])


def _cover_among(sample: Sample, candidates: IntArray, scales: FloatArray, k: int) -> Cover:
    listed = np.zeros(len(scales), dtype=bool)
    listed[candidates] = True
    ends = np.cumsum((sample.counts - sample.singletons) * listed, dtype=np.int64)
    set_starts, sets_of = _index(sample.members, sample.sizes, listed, ends)
    uncovered = sample.counts.copy()
    queue = np.sort(_entries(candidates, scales, uncovered))
    seeds, gains, set_sizes = _pick(sample.members, set_starts, sets_of, ends, uncovered, candidates, scales, queue, k)
    return Cover(seeds, np.cumsum(np.append(sample.n_stopped, gains)), set_sizes, uncovered)


@kernel
def _index(members: IntArray, sizes: IntArray, listed: BoolArray, ends: IntArray) -> tuple[IntArray, IntArray]:
    """Return where each set starts, and the sets of each listed user. `ends` becomes where those start."""
    set_starts, sets_of = np.zeros(len(sizes) + 1, dtype=np.int64), np.empty(ends[-1], dtype=np.int32)
    for number in range(len(sizes)):
        set_starts[number + 1] = set_starts[number] + sizes[number]
        for at in range(np.uint64(set_starts[number]), np.uint64(set_starts[number + 1])):
            user = np.uint32(members[at])
            if listed[user]:
                ends[user] -= 1
                sets_of[np.uint64(ends[user])] = number
    return set_starts, sets_of


@inlined
def _entry(candidates: IntArray, scales: FloatArray, uncovered: IntArray, rank: int) -> int:
    """Return a number that sorts the best candidate first, and whose negative ends in their rank."""
    user = candidates[rank]
    return -(int(_SCORE_RESOLUTION * scales[user] * (uncovered[user] + 1)) * len(candidates) + rank)


@kernel
def _entries(candidates: IntArray, scales: FloatArray, uncovered: IntArray) -> IntArray:
    entries = np.empty(len(candidates), dtype=np.int64)
    for rank in range(len(candidates)):
        entries[rank] = _entry(candidates, scales, uncovered, rank)
    return entries


@kernel
def _pick(
    members: IntArray,
    set_starts: IntArray,
    sets_of: IntArray,
    starts: IntArray,
    uncovered: IntArray,
    candidates: IntArray,
    scales: FloatArray,
    queue: IntArray,
    k: int,
) -> tuple[IntArray, IntArray, IntArray]:
    """Scores only fall, so the first entry that is still right is the best. Corrected ones wait in a heap."""
    heap, n_queued = [queue[0]], 1
    covered = np.zeros(len(set_starts), dtype=np.bool_)
    seeds, gains, set_sizes = np.zeros(k, dtype=np.int64), np.zeros(k, dtype=np.int64), np.zeros(k, dtype=np.int64)
    for pick in range(k):
        while True:
            if n_queued < len(queue) and (not heap or queue[n_queued] < heap[0]):
                entry, n_queued = queue[n_queued], n_queued + 1
            else:
                entry = heapq.heappop(heap)
            rank = -entry % len(candidates)
            corrected = _entry(candidates, scales, uncovered, rank)
            if entry == corrected:
                break
            heapq.heappush(heap, corrected)
        user = candidates[rank]
        seeds[pick], gains[pick] = user, uncovered[user]
        for number in sets_of[starts[user] : starts[user + 1] if user + 1 < len(starts) else len(sets_of)]:
            if not covered[number]:
                covered[number] = True
                set_sizes[pick] += set_starts[number + 1] - set_starts[number]
                for at in range(set_starts[number], set_starts[number + 1]):
                    uncovered[np.uint32(members[at])] -= 1
        uncovered[user] = 0
    return seeds, gains, set_sizes
