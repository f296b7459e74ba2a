"""What one round says about each edge that had a chance to act."""

from typing import NamedTuple

import numpy as np

import abm
from abm.arrays import BoolArray, IntArray
from abm.compute import USERS_PER_BLOCK, in_blocks, kernel


class Exposure(NamedTuple):
    """The edges from active users to users whose fate is known, grouped by target.

    One whose target was active no later than its source is neither a `candidate` nor `failed`.

    Attributes:
        edges: Their numbers, ascending.
        targets: The user whom each leads to.
        candidate: The edge may have activated its target, who became active just after the source (the paper's B).
        failed: The target stayed inactive then (the parents A, and those of users never reached).
        unreached: The target was never reached.
    """

    edges: IntArray
    targets: IntArray
    candidate: BoolArray
    failed: BoolArray
    unreached: BoolArray


def one_wave(network: abm.Topology, active: BoolArray, known: BoolArray, reached: BoolArray) -> Exposure:
    """Return the exposure if all `active` users act at once, so that any may have activated a `reached` follower."""
    blocks = in_blocks(
        _edges_between, network.n_users, USERS_PER_BLOCK, network.in_starts, network.sources, active, known
    )
    edges, targets = map(np.concatenate, zip(*blocks, strict=True))
    candidate = reached.take(targets)
    return Exposure(edges, targets, candidate, ~candidate, ~candidate)


def timed_cascade(network: abm.Topology, times: IntArray, observed: BoolArray) -> Exposure:
    """Return the exposure in a cascade whose activation times are known. Never is -1."""
    active = observed & (times >= 0)
    exposure = one_wave(network, active, observed, active)
    delays = times[exposure.targets] - times[network.sources[exposure.edges]]
    return exposure._replace(candidate=delays == 1, failed=exposure.unreached | (delays > 1))


def untimed_cascade(network: abm.Topology, seeds: BoolArray, reached: BoolArray, observed: BoolArray) -> Exposure:
    """Return the exposure in a cascade of which only the seeds and the end are known.

    Any active parent is a candidate, unless the shortest path from the seeds to them leads through the follower.
    That is exact in a network without cycles, and in a tree of mutual ties.
    """
    active = seeds | reached
    exposure = one_wave(network, active, observed & ~seeds, active)
    paths = _shortest_paths(network.out_starts, network.out_targets, np.flatnonzero(seeds), active | ~observed)
    backwards = _is_ancestor(exposure.targets, network.sources[exposure.edges], *paths)
    return exposure._replace(candidate=exposure.candidate & ~backwards)


@kernel
def _edges_between(
    start: int, stop: int, in_starts: IntArray, sources: IntArray, active: BoolArray, known: BoolArray
) -> tuple[IntArray, IntArray]:
    room = in_starts[stop] - in_starts[start] + 1
    edges, targets, count = np.empty(room, dtype=np.int32), np.empty(room, dtype=np.int32), np.uint64(0)
    for user in range(start, stop):
        if known[user]:
            for edge in range(np.uint64(in_starts[user]), np.uint64(in_starts[user + 1])):
                edges[count], targets[count] = edge, user  # kept only if the count moves on, which needs no branch
                count += np.uint64(active[np.uint32(sources[edge])])
    return edges[:count].copy(), targets[:count].copy()


@kernel
def _shortest_paths(
    out_starts: IntArray, out_targets: IntArray, seeds: IntArray, passable: BoolArray
) -> tuple[IntArray, IntArray]:
    """Search breadth first. Return each user's parent and distance from the seeds, or -1."""
    parents, distances = np.full(len(passable), -1), np.full(len(passable), -1)
    distances[seeds] = 0
    queue = list(seeds)
    for user in queue:
        for follower in out_targets[out_starts[user] : out_starts[user + 1]]:
            if passable[follower] and distances[follower] < 0:
                parents[follower], distances[follower] = user, distances[user] + 1
                queue.append(follower)
    return parents, distances


@kernel
def _is_ancestor(users: IntArray, descendants: IntArray, parents: IntArray, distances: IntArray) -> BoolArray:
    found = np.zeros(len(users), dtype=np.bool_)
    for at, user in enumerate(users):
        ancestor = descendants[at]
        while distances[ancestor] > distances[user] >= 0:
            ancestor = parents[ancestor]
        found[at] = ancestor == user
    return found
