"""Cascades that reach much of the network, 64 at a time: each is one bit of a word per user and per edge."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from abm.arrays import IntArray
from abm.compute import inlined, kernel, random_bits
from abm.influence.live_edges import Chances
from abm.influence.sparse_cascades import Words, subkey

_DIGITS = 32
_DIGITS_FOR_ALL = 10  # they settle all 64 coins of 15 edges in 16
_EDGES_AT_ONCE = 2048


class BinaryChances(NamedTuple):
    """The edges by source, with the binary digits of each one's chance.

    If `exclusive`, that is its chance given that no earlier edge into the same user is live.
    """

    starts: IntArray
    targets: IntArray
    cuts: NDArray[np.uint32]
    exclusive: bool


def binary_chances_of(chances: Chances, exclusive: bool) -> BinaryChances:
    shares = (chances.high - chances.low) / np.maximum(1 - chances.low, 2.0**-_DIGITS)
    cuts = np.minimum(np.rint(shares * 2.0**_DIGITS), 2**_DIGITS - 1).astype(np.uint32)
    return BinaryChances(chances.starts, chances.targets, cuts, exclusive)


@inlined
def _next_digit(
    cut: int, digit: int, differs: np.uint64, live: np.uint64, tied: np.uint64
) -> tuple[np.uint64, np.uint64]:
    """Compare one more digit of 64 uniform numbers with the cut. One that first differs at a 1 is below it."""
    ones = np.uint64(0) - (np.uint64(cut) >> np.uint64(_DIGITS - 1 - digit) & np.uint64(1))
    return live | tied & differs & ones, tied & ~differs


@kernel
def _draw_live_edges(cuts: NDArray[np.uint32], key: int, live: Words, tied: Words) -> None:
    """Set each bit of each edge's word with the edge's chance."""
    for edge in range(len(cuts)):  # the same steps for every edge, so it compiles to vector instructions
        below, level = np.uint64(0), ~np.uint64(0)
        for digit in range(_DIGITS_FOR_ALL):
            below, level = _next_digit(cuts[edge], digit, random_bits(key, edge * _DIGITS + digit), below, level)
        live[edge], tied[edge] = below, level
    for edge in range(len(cuts)):
        digit, level = _DIGITS_FOR_ALL, tied[edge]
        while level and digit < _DIGITS:
            bits = random_bits(key, edge * _DIGITS + digit)
            live[edge], level = _next_digit(cuts[edge], digit, bits, live[edge], level)
            digit += 1


@kernel
def dense_cascades(start: int, stop: int, chances: BinaryChances, key: int, seeds: IntArray, sizes: IntArray) -> None:
    """Fill in the number of users that each of these runs reaches."""
    starts, targets, cuts, exclusive = chances
    n_users = len(starts) - 1
    live, tied = np.empty(len(cuts), dtype=np.uint64), np.empty(_EDGES_AT_ONCE, dtype=np.uint64)
    wave, following = np.empty(n_users + 1, dtype=np.uint32), np.empty(n_users + 1, dtype=np.uint32)
    for batch in range(start, stop, 64):
        for first in range(0, len(cuts), _EDGES_AT_ONCE):
            last = first + _EDGES_AT_ONCE
            _draw_live_edges(cuts[first:last], subkey(subkey(key, batch), first), live[first:last], tied)
        if exclusive:
            taken = np.zeros(n_users, dtype=np.uint64)
            for slot in range(len(cuts)):
                live[slot] &= ~taken[np.uint32(targets[slot])]
                taken[np.uint32(targets[slot])] |= live[slot]

        seen, waiting = np.zeros(n_users, dtype=np.uint64), np.zeros(n_users, dtype=np.uint8)
        for at, seed in enumerate(seeds):
            seen[seed], wave[at] = ~np.uint64(0), seed
        count = len(seeds)
        while count:
            count = _pass_on(starts, targets, live, seen, waiting, wave[:count], following)
            wave, following = following, wave

        counts = np.zeros(64, dtype=np.uint64)
        for runs in seen:
            for lane in range(64):
                counts[lane] += runs >> np.uint64(lane) & np.uint64(1)
        for lane in range(min(64, stop - batch)):
            sizes[batch + lane] = counts[lane]


@kernel
def _pass_on(
    starts: IntArray,
    targets: IntArray,
    live: Words,
    seen: Words,
    waiting: NDArray[np.uint8],
    wave: NDArray[np.uint32],
    following: NDArray[np.uint32],
) -> int:
    """Let a wave reach its followers, and list those who are thereby reached in some new run."""
    count = 0
    if len(wave) * 64 > len(seen):  # to go through all users is then cheap, and lists them in the order of memory
        before = seen.copy()
        for user in wave:
            runs = before[user] = seen[user]
            for slot in range(np.uint64(starts[user]), np.uint64(starts[user + np.uint32(1)])):
                seen[np.uint32(targets[slot])] |= runs & live[slot]
        for other in range(len(seen)):
            following[np.uint64(count)] = other
            count += seen[other] != before[other]
        return count
    for user in wave:
        for slot in range(np.uint64(starts[user]), np.uint64(starts[user + np.uint32(1)])):
            follower = np.uint32(targets[slot])
            news = seen[user] & live[slot] & ~seen[follower]
            if news:
                seen[follower] |= news
                following[count] = follower
                count += waiting[follower] == 0
                waiting[follower] = 1
    for at in range(count):
        waiting[following[at]] = 0
    return count
