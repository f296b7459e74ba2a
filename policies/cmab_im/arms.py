"""What is known of each edge: its counts, its Beta prior, and so its estimate."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import abm
from abm.arrays import FloatArray, IntArray
from abm.compute import USERS_PER_BLOCK, in_blocks, inlined, kernel

Counts = NDArray[np.float32]

LEAST_PROBABILITY = 1e-6
"""Keeps probabilities off 0 and 1, where some observation would be impossible."""


class Prior(NamedTuple):
    """A Beta distribution for each edge j → i, told by numbers per user.

    Attributes:
        as_target, as_source: Its mean is as_target[i] × as_source[j].
        dispersions: Its variance is dispersions[i] × mean², unless that makes it weaker than `least_strength`.
        least_strength: In trials.
    """

    as_target: FloatArray
    as_source: FloatArray
    dispersions: FloatArray
    least_strength: float


def same_prior(n_users: int, successes: float, failures: float) -> Prior:
    """Return Beta(successes, failures) for every edge. With two zeros, that is no prior."""
    strength = float(successes + failures)
    mean = successes / strength if strength else 0.0
    return Prior(np.full(n_users, mean), np.ones(n_users), np.full(n_users, np.inf), strength)


@inlined
def prior_mean(as_target: float, as_source: float) -> float:
    return min(max(as_target * as_source, LEAST_PROBABILITY), 1 - LEAST_PROBABILITY)


@inlined
def posterior(successes: float, trials: float, mean: float, dispersion: float, least: float) -> tuple[float, float]:
    """Return an edge's estimate μ = (X + mean × strength) / (T + strength), and its evidence, T + strength."""
    strength = max((1 - mean) / (mean * dispersion) - 1, least)  # variance = mean (1 − mean) / (strength + 1)
    evidence = trials + strength
    return min((successes + mean * strength) / evidence, 1.0) if evidence else 0.0, evidence


class Arms:
    """One arm per edge.

    Attributes:
        successes, trials: X and T in the paper.
        squares: The sum of the squares of the successes, which differs from X where credit is shared.
    """

    def __init__(self, network: abm.Topology, prior: Prior) -> None:
        self.network, self.prior = network, prior
        self.successes, self.trials, self.squares = np.zeros((3, network.n_edges), dtype=np.float32)

    def add(self, edges: IntArray, successes: FloatArray, trials: FloatArray) -> None:
        _add(edges, successes, trials, successes**2, self.successes, self.trials, self.squares)

    def revise(self, edges: IntArray, before: FloatArray, after: FloatArray) -> None:
        """Replace a share of a success that was added earlier."""
        _add(edges, after - before, after - before, after**2 - before**2, self.successes, self.trials, self.squares)

    def add_rates(self, edges: IntArray, rates: FloatArray) -> None:
        """Count a trial of each edge, and make its counts agree with a rate that was found another way."""
        self.trials[edges] += 1
        self.successes[edges] = self.squares[edges] = rates * self.trials[edges]

    def estimates_of(self, edges: IntArray) -> FloatArray:
        return _estimates_of(edges, self.network.sources, self.network.targets, self.successes, self.trials, self.prior)

    def estimates(self, evidence: FloatArray | None = None) -> FloatArray:
        """Return μ for every edge; 0 where there is neither a prior nor a trial. Fill in `evidence` if given."""
        network, estimates = self.network, np.empty(self.network.n_edges)
        known = network.in_starts, network.sources, self.successes, self.trials, self.prior
        filled = estimates if evidence is None else evidence, estimates
        in_blocks(_fill_posteriors, network.n_users, USERS_PER_BLOCK, *known, *filled)
        return estimates


@kernel
def _add(
    edges: IntArray,
    more_successes: FloatArray,
    more_trials: FloatArray,
    more_squares: FloatArray,
    successes: Counts,
    trials: Counts,
    squares: Counts,
) -> None:
    for at in range(len(edges)):
        edge = np.uint64(edges[at])
        trials[edge] = max(trials[edge] + more_trials[at], 0)
        if more_successes[at]:
            successes[edge] = max(successes[edge] + more_successes[at], 0)
            squares[edge] = max(squares[edge] + more_squares[at], 0)


@kernel
def _estimates_of(
    edges: IntArray, sources: IntArray, targets: IntArray, successes: Counts, trials: Counts, prior: Prior
) -> FloatArray:
    as_target, as_source, dispersions, least_strength = prior
    estimates = np.empty(len(edges))
    for at, edge in enumerate(edges):
        mean = prior_mean(as_target[targets[edge]], as_source[sources[edge]])
        estimates[at], _ = posterior(successes[edge], trials[edge], mean, dispersions[targets[edge]], least_strength)
    return estimates


@kernel
def _fill_posteriors(
    start: int,
    stop: int,
    in_starts: IntArray,
    sources: IntArray,
    successes: Counts,
    trials: Counts,
    prior: Prior,
    evidence: FloatArray,
    estimates: FloatArray,
) -> None:
    """The estimate is written last, so the two outputs may be one array."""
    as_target, as_source, dispersions, least_strength = prior
    for user in range(start, stop):
        for edge in range(np.uint64(in_starts[user]), np.uint64(in_starts[user + 1])):
            mean = prior_mean(as_target[user], as_source[np.uint32(sources[edge])])
            found = posterior(successes[edge], trials[edge], mean, dispersions[user], least_strength)
            evidence[edge], estimates[edge] = found[1], found[0]
