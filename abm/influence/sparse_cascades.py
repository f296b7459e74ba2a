"""Many cascades at once, forwards or backwards, at a cost that follows the live edges rather than all edges.

An edge of probability p is live if it gets at least one hit from a Poisson process of rate −ln(1 − p). So a
user draws how many hits their weak edges get in all, and an alias table says where each falls. Strong edges
toss a coin each. Up to 64 cascades share a queue, one per bit of a word, which keeps the loops long and free
of unpredictable branches.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from abm.arrays import FloatArray, IntArray
from abm.compute import in_blocks, inlined, kernel, random_bits, random_share

Words = NDArray[np.uint64]

CERTAIN = 1 << 31
"""A chance is stored as a share of this, and compared with 31 random bits."""

LANE_BITS = 6
"""An entry of the queue is user << LANE_BITS | lane, where a lane is one of the cascades under way."""

_STRONG = 0.3  # above this a coin is cheaper than the hits, which would often fall on the same edge
_FIRST, _N_STRONG, _N_WEAK, _LEVELS = 0, 1, 2, 4
_CUT, _BELOW, _ABOVE = 0, 1, 2
_ENTRY_BITS = 34
_TRIES_AT_ONCE = 1024
_RATE_AT_ONCE = 64  # far from where exp(−rate) underflows


class Fanout(NamedTuple):
    """Whom each user may reach in one hop.

    Attributes:
        users: For each, their first slot, the numbers of strong and weak edges, and the chances of at most
            0, 1, 2 and 3 hits.
        slots: For each, a cut and the users reached by a draw below and above it. Strong edges come first.
        rates: Each user's mean number of hits.
        most_tries: A bound on any user's coins and hits together.
    """

    users: NDArray[np.uint32]
    slots: NDArray[np.uint32]
    rates: FloatArray
    most_tries: int


def fanout_of(starts: IntArray, neighbours: IntArray, weights: FloatArray, exclusive: bool = False) -> Fanout:
    """Arrange edges given in CSR form. If `exclusive`, at most one of a user's edges is live."""
    n_users = len(starts) - 1
    users, slots = np.empty((n_users, 8), dtype=np.uint32), np.empty((len(weights), 3), dtype=np.uint32)
    rates = np.empty(n_users)
    degree = int(np.diff(starts).max())
    in_blocks(_arrange, n_users, 1 << 13, starts, neighbours, weights, exclusive, degree, users, slots, rates)
    return Fanout(users, slots, rates, 2 * degree + 4 * _RATE_AT_ONCE)


@kernel
def _arrange(
    start: int,
    stop: int,
    starts: IntArray,
    neighbours: IntArray,
    weights: FloatArray,
    exclusive: bool,
    degree: int,
    users: NDArray[np.uint32],
    slots: NDArray[np.uint32],
    rates: FloatArray,
) -> None:
    shares, stack = np.empty(degree), np.empty(degree, dtype=np.int64)
    for user in range(start, stop):
        first = weak = starts[user]
        for edge in range(first, starts[user + 1]):
            if weights[edge] > _STRONG and not exclusive:
                # A coin that fails leads back to the user, who is already reached.
                slots[weak, _CUT], slots[weak, _BELOW] = weights[edge] * CERTAIN + 0.5, neighbours[edge]
                slots[weak, _ABOVE] = user
                weak += 1
        n_weak, rate = 0, 0.0
        for edge in range(first, starts[user + 1]):
            if weights[edge] > 0 and (exclusive or weights[edge] <= _STRONG):
                shares[n_weak] = weights[edge] if exclusive else -np.log1p(-weights[edge])
                slots[weak + n_weak, _BELOW] = slots[weak + n_weak, _ABOVE] = neighbours[edge]
                slots[weak + n_weak, _CUT] = CERTAIN
                rate += shares[n_weak]
                n_weak += 1
        _build_alias_table(shares, n_weak, rate, stack, slots, weak)
        users[user, _FIRST], users[user, _N_STRONG], users[user, _N_WEAK] = first, weak - first, n_weak
        rates[user] = rate
        term = at_most = max(1 - rate, 0.0) if exclusive else np.exp(-rate)
        for hits in range(4):
            users[user, _LEVELS + hits] = at_most * CERTAIN + 0.5
            term *= rate / (hits + 1)
            at_most = 1.0 if exclusive else at_most + term


@inlined
def _build_alias_table(
    shares: FloatArray, count: int, total: float, stack: IntArray, slots: NDArray[np.uint32], first: int
) -> None:
    """Build an alias table (Vose): each edge with less than the mean share lends the rest of its slot."""
    n_small, large = 0, count  # the small ones stack up from the front, the large ones from the back
    for at in range(count):
        shares[at] = shares[at] / total * count
        if shares[at] < 1:
            stack[n_small] = at
            n_small += 1
        else:
            large -= 1
            stack[large] = at
    while n_small and large < count:
        lender, borrower = stack[n_small - 1], stack[large]
        slots[first + lender, _CUT] = shares[lender] * CERTAIN + 0.5
        slots[first + lender, _ABOVE] = slots[first + borrower, _BELOW]
        shares[borrower] -= 1 - shares[lender]
        if shares[borrower] < 1:
            stack[n_small - 1] = borrower
            large += 1
        else:
            n_small -= 1


@kernel
def _poisson_hits(rate: float, drawn: int, key: int) -> int:
    """Invert the Poisson distribution at the draw, past the levels that are stored. A high rate goes in parts."""
    parts = int(rate / _RATE_AT_ONCE) + 1
    rate /= parts
    total, share = 0, drawn / CERTAIN
    for part in range(parts):
        hits, term = 0, np.exp(-rate)
        while share >= term > 0:
            share -= term
            hits += 1
            term *= rate / hits
        total += hits
        share = random_share(key, part)
    return total


@inlined
def subkey(key: int, index: int) -> int:
    """Return a key of its own for one part of a job."""
    return np.int64(random_bits(key, index) >> np.uint64(1))  # type: ignore[return-value]


@inlined
def workspace(fanout: Fanout) -> tuple[int, Words, Words, Words]:
    """Return how many lanes to use, and the `seen`, `queue` and `tries` that `walk` needs for them."""
    n_users = len(fanout.rates)
    lanes = max(1, min(64, (1 << 25) // n_users))  # bounds the queue, which is touched only as far as it fills
    queue = np.empty(lanes * n_users + 1, dtype=np.uint64)
    return lanes, np.zeros(n_users, dtype=np.uint64), queue, np.empty(_TRIES_AT_ONCE + fanout.most_tries, np.uint64)


@inlined
def enqueue(user: int | np.uint64, lane: int | np.uint64, seen: Words, queue: Words, count: int) -> int:
    """Add a user to a lane unless they are in it, and return the length of the queue."""
    who, bit = np.uint64(user), np.uint64(lane)
    queue[np.uint64(count)] = who << np.uint64(LANE_BITS) | bit
    before = seen[who]
    seen[who] = before | np.uint64(1) << bit
    return count + np.int64(~before >> bit & np.uint64(1))  # type: ignore[return-value]


@inlined
def unpack(entry: np.uint64) -> tuple[np.uint64, np.uint64]:
    """Return the user and the lane of an entry of the queue."""
    return entry >> np.uint64(LANE_BITS), entry & np.uint64((1 << LANE_BITS) - 1)


@kernel
def walk(
    fanout: Fanout, key: int, stops: IntArray, seen: Words, queue: Words, count: int, tries: Words
) -> tuple[int, np.uint64, int]:
    """Carry on the cascades that the first `count` entries of the queue begin. One that meets a stop ends early.

    Returns:
        The length of the queue, a bit for each lane that met a stop, and the work done, in random draws.
    """
    users, slots = fanout.users, fanout.slots
    done = draws = 0
    while True:
        stopped = np.uint64(0)
        for stop in stops:
            stopped |= seen[stop]
        if done == count:
            return count, stopped, draws

        # Three short loops overlap their waits on memory better than one long one.
        n_tries = 0
        while done < count and n_tries < _TRIES_AT_ONCE:
            entry = queue[np.uint64(done)]
            done += 1
            user, lane = unpack(entry)
            if stopped >> lane & np.uint64(1):
                continue
            bits = subkey(key, draws)
            draws += 1
            drawn, hits = bits >> 32, 0
            for level in range(4):
                hits += drawn >= users[user, _LEVELS + level]
            if hits == 4:
                hits = _poisson_hits(fanout.rates[user], drawn, bits)
            wanted = min(users[user, _N_STRONG] + hits, fanout.most_tries)
            for turn in range(8):  # writing too many is cheaper than a loop whose length cannot be foreseen
                tries[np.uint64(n_tries + turn)] = entry | np.uint64(turn << _ENTRY_BITS)
            for turn in range(8, wanted):
                tries[np.uint64(n_tries + turn)] = entry | np.uint64(turn << _ENTRY_BITS)
            n_tries += wanted

        for at in range(n_tries):
            attempt, draw = tries[at], random_bits(key, draws + at)
            user, lane = unpack(attempt & np.uint64((1 << _ENTRY_BITS) - 1))
            nth, n_strong = attempt >> np.uint64(_ENTRY_BITS), np.uint64(users[user, _N_STRONG])
            weak = (draw & np.uint64(0xFFFFFFFF)) * np.uint64(users[user, _N_WEAK]) >> np.uint64(32)
            slot = np.uint64(users[user, _FIRST]) + min(nth, n_strong) + weak * np.uint64(nth >= n_strong)
            side = _BELOW + (draw >> np.uint64(33) >= np.uint64(slots[slot, _CUT]))
            tries[at] = np.uint64(slots[slot, np.uint64(side)]) << np.uint64(LANE_BITS) | lane
        draws += n_tries

        for at in range(n_tries):
            user, lane = unpack(tries[at])
            count = enqueue(user, lane, seen, queue, count)
