"""Estimate how many users a set of seeds reaches, by simulation."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from abm.arrays import FloatArray, IntArray, frozen
from abm.compute import in_blocks, kernel, random_key
from abm.influence.checks import check_diffusion, own_weights, positions_of, whole_number
from abm.influence.dense_cascades import BinaryChances, binary_chances_of, dense_cascades
from abm.influence.live_edges import Chances, Diffusion, cascade, chances_of
from abm.influence.sparse_cascades import Fanout, enqueue, fanout_of, subkey, unpack, walk, workspace
from abm.network.network import Network
from abm.network.topology import Topology

MAX_RUNS = 100_000_000

_PILOT_RUNS = 4
_EDGES_PER_DRAW = 45  # a dense cascade covers this many edges in the time of one draw of a sparse one


class Spread(NamedTuple):
    """The mean number of users reached, seeds included, and its standard error."""

    mean: float
    stderr: float


def spread(
    network: Network,
    seeds: Iterable[Hashable],
    runs: int = 10_000,
    seed: int = 0,
    *,
    diffusion: Diffusion = "independent",
) -> Spread:
    """Simulate cascades from the seeds. The result depends on `seed`, and not on the number of threads.

    Args:
        network: Its weights are the probabilities, as in the cascade world; without any, 1 / in-degree.
        seeds: Labels. One that is repeated counts once.
        diffusion: "independent" (Independent Cascade) or "threshold" (Linear Threshold).
    """
    check_diffusion(diffusion)
    runs = whole_number("runs", runs, 1, MAX_RUNS)
    key = random_key(np.random.default_rng(whole_number("seed", seed, 0)))
    if not isinstance(network, Network) or diffusion not in _simulators.get(network, {}):
        weights = own_weights(network, diffusion)
        _simulators.setdefault(network, {})[diffusion] = _Simulator(network.topology, weights, diffusion)
    simulator = _simulators[network][diffusion]
    sizes = simulator.sizes(frozen(np.unique(positions_of("seeds", seeds, network))), runs, key)
    return Spread(float(sizes.mean()), float(sizes.std(ddof=1) / np.sqrt(runs)) if runs > 1 else np.nan)


class _Simulator:
    """One network's edges, arranged on first use for each way to simulate."""

    def __init__(self, network: Topology, weights: FloatArray, diffusion: Diffusion) -> None:
        self._network, self._exclusive = network, diffusion == "threshold"
        self._chances = chances_of(network, weights, diffusion)

    @cached_property
    def _forwards(self) -> Fanout:
        return fanout_of(self._chances.starts, self._chances.targets, self._chances.high)

    @cached_property
    def _binary_chances(self) -> BinaryChances:
        return binary_chances_of(self._chances, self._exclusive)

    def sizes(self, seeds: IntArray, runs: int, key: int) -> IntArray:
        """Return how many users each run reaches. A few trial runs show whether dense cascades would be quicker."""
        draws = self._follow(0, _PILOT_RUNS, key ^ 1, seeds, np.zeros(_PILOT_RUNS, dtype=np.int32)) / _PILOT_RUNS
        sizes, block = np.zeros(runs, dtype=np.int32), 64 * (runs // (64 * 16) + 1)
        if draws * runs * _EDGES_PER_DRAW > max(runs, 64) * (self._network.n_edges + 2 * self._network.n_users):
            in_blocks(dense_cascades, runs, block, self._binary_chances, key, seeds, sizes)
        else:
            in_blocks(self._follow, runs, block, key, seeds, sizes)
        return sizes

    def _follow(self, start: int, stop: int, key: int, seeds: IntArray, sizes: IntArray) -> int:
        """Simulate by visiting only the users who are reached, and return the work in random draws."""
        if self._exclusive:
            return _one_at_a_time(start, stop, self._chances, key, seeds, sizes)
        return _sparse_cascades(start, stop, self._forwards, key, seeds, sizes)


_simulators: WeakKeyDictionary[Network, dict[Diffusion, _Simulator]] = WeakKeyDictionary()


@kernel
def _one_at_a_time(start: int, stop: int, chances: Chances, key: int, seeds: IntArray, sizes: IntArray) -> int:
    starts, n_edges = chances.starts, 0
    times, reached = np.full(len(starts) - 1, -1, dtype=np.int32), np.empty(len(starts), dtype=np.int32)
    for run in range(start, stop):
        sizes[run] = cascade(chances, subkey(key, run), seeds, times, reached)
        for user in reached[: sizes[run]]:
            times[user] = -1
            n_edges += starts[user + 1] - starts[user]
    return n_edges // 2  # each takes about half as long as a draw of a sparse cascade


@kernel
def _sparse_cascades(start: int, stop: int, forwards: Fanout, key: int, seeds: IntArray, sizes: IntArray) -> int:
    lanes, seen, queue, tries = workspace(forwards)
    no_stops, work = np.empty(0, dtype=np.int64), 0
    for batch in range(start, stop, lanes):
        count = 0
        for user in seeds:
            for lane in range(min(lanes, stop - batch)):
                count = enqueue(user, lane, seen, queue, count)
        count, _, draws = walk(forwards, subkey(key, batch), no_stops, seen, queue, count, tries)
        work += draws
        for at in range(count):
            user, run = unpack(queue[at])
            seen[user] = 0
            sizes[np.uint64(batch) + run] += 1
    return work
