"""One draw of live edges, named by a key, and the cascade that it carries.

Whether an edge is live depends on the key and the edge alone, so two sets of seeds can meet the same draw.
"""

from typing import Literal, NamedTuple

import numpy as np

from abm.arrays import BoolArray, FloatArray, IntArray
from abm.compute import inlined, kernel, random_share
from abm.network.topology import Topology

Diffusion = Literal["independent", "threshold"]


class Chances(NamedTuple):
    """The edges by source. Each is live if the uniform number `draw_index[slot]` of a draw is in [low, high).

    In Independent Cascade each edge has a number of its own. In Linear Threshold a user's in-edges share
    one, and divide its range between them.
    """

    starts: IntArray
    targets: IntArray
    draw_index: IntArray
    low: FloatArray
    high: FloatArray


def chances_of(network: Topology, weights: FloatArray, diffusion: Diffusion) -> Chances:
    edges = network.out_edges
    if diffusion == "independent":
        return Chances(network.out_starts, network.out_targets, edges, np.zeros(len(edges)), weights[edges])
    low = _sums_before(network.in_starts, weights)[edges]
    return Chances(network.out_starts, network.out_targets, network.out_targets, low, low + weights[edges])


@kernel
def _sums_before(in_starts: IntArray, weights: FloatArray) -> FloatArray:
    sums = np.zeros(len(weights))
    for user in range(len(in_starts) - 1):
        for edge in range(in_starts[user] + 1, in_starts[user + 1]):
            sums[edge] = sums[edge - 1] + weights[edge - 1]
    return sums


@inlined
def _is_live(chances: Chances, key: int, slot: int) -> bool:
    number = random_share(key, chances.draw_index[slot])
    return (chances.low[slot] <= number) & (number < chances.high[slot])  # type: ignore[no-any-return]


@kernel
def live_out_of(chances: Chances, key: int, users: IntArray, out_edges: IntArray) -> BoolArray:
    """Return, for every edge, whether it is live and leaves one of these users."""
    live = np.zeros(len(out_edges), dtype=np.bool_)
    for user in users:
        for slot in range(chances.starts[user], chances.starts[user + 1]):
            live[out_edges[slot]] = _is_live(chances, key, slot)
    return live


@kernel
def live_followers(chances: Chances, key: int, user: int) -> list[int]:
    """Return the users whom this one reaches directly."""
    slots = range(chances.starts[user], chances.starts[user + 1])
    return [chances.targets[slot] for slot in slots if _is_live(chances, key, slot)]


@kernel
def cascade(chances: Chances, key: int, seeds: IntArray, times: IntArray, reached: IntArray) -> int:
    """Spread from distinct seeds, wave by wave, and return how many users were reached.

    Args:
        times: -1 for everyone; receives the wave that reached each user.
        reached: Room for every user and one more; receives those reached, in order.
    """
    count = 0
    for seed in seeds:
        times[seed], reached[count] = 0, seed
        count += 1
    done = 0
    while done < count:
        user, known = reached[done], count
        for slot in range(np.uint64(chances.starts[user]), np.uint64(chances.starts[user + 1])):
            follower = chances.targets[slot]
            reached[np.uint64(count)] = follower  # kept only if the count moves on, which needs no branch
            count += _is_live(chances, key, slot) & (times[np.uint32(follower)] < 0)
        for at in range(known, count):
            times[reached[at]] = times[user] + 1
        done += 1
    return count


@kernel
def cascade_parents(chances: Chances, key: int, times: IntArray) -> IntArray:
    """Return who reached each user in the cascade that gave these times; -1 for seeds and for those not reached.

    A parent is a user of the wave before with a live edge. Of several, each is as likely, and the key decides.
    """
    parents, highest = np.full(len(times), -1, dtype=np.int32), np.full(len(times), -1.0)
    for user in range(len(times)):
        if times[user] < 0:
            continue
        for slot in range(chances.starts[user], chances.starts[user + 1]):
            follower = chances.targets[slot]
            if times[follower] == times[user] + 1 and _is_live(chances, key, slot):
                priority = random_share(key, -2 - slot)  # the numbers from 0 up decide which edges are live
                if priority > highest[follower]:
                    parents[follower], highest[follower] = user, priority
    return parents
