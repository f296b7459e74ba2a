"""The feedback mechanisms: how one round becomes successes and trials of the edges that were exposed."""

from collections import deque

import numpy as np

from abm.arrays import BoolArray, FloatArray, IntArray
from abm.compute import kernel
from policies.cmab_im.arms import LEAST_PROBABILITY, Arms
from policies.cmab_im.exposure import Exposure

Credit = tuple[FloatArray, FloatArray]
"""The successes and the trials to add to each exposed edge."""

MAX_AMBIGUOUS = 2_000_000
"""How many shares of a success are kept, to be revised. Older ones stay as they are."""

ADAGRAD_STEP = 0.85


def edge_level(exposure: Exposure, live_edges: BoolArray) -> Credit:
    """Every edge out of an active user shows whether it was live."""
    return live_edges[exposure.edges].astype(np.float64), np.ones(len(exposure.edges))


def random_credit(exposure: Exposure, rng: np.random.Generator) -> Credit:
    """One candidate parent of each new user, drawn uniformly, gets the credit. Every other edge counts as dead."""
    shuffled = rng.permutation(np.flatnonzero(exposure.candidate))
    _, firsts = np.unique(exposure.targets[shuffled], return_index=True)
    successes = np.zeros(len(exposure.edges))
    successes[shuffled[firsts]] = 1
    return successes, np.ones(len(exposure.edges))


def cascade_shares(targets: IntArray, chances: FloatArray) -> FloatArray:
    """Return each candidate's chance of having been the only live one, under Independent Cascade (ours).

    For the rest of that observation another parent was live, which says nothing of this one. So the likelihood
    of the times has the same slope at the estimates as that of the counts.
    """
    log_dead = np.log1p(-chances)
    none_live = sums_by_target(targets, log_dead)  # ln Π_B (1 − p)
    shares: FloatArray = (
        chances * np.exp(none_live - log_dead) / -np.expm1(none_live)
    )  # p Π_others (1 − p) / P(reached)
    return shares


def threshold_shares(targets: IntArray, weights: FloatArray) -> FloatArray:
    """The same under Linear Threshold, where exactly one candidate was live."""
    return weights / sums_by_target(targets, weights)  # w / Σ_B w


def threshold_failures(targets: IntArray, weights: FloatArray) -> FloatArray:
    """Return the failures of edges into unreached users, who are missed with a chance of 1 − Σ w."""
    # Estimates may sum to 1 or more; the floor keeps one unlikely round from counting for very many.
    failures: FloatArray = (1 - weights) / np.maximum(1 - sums_by_target(targets, weights), (1 - weights) / 10)
    return failures


class SharedCredit:
    """Shares each activation among its candidates, and shares it again when more is known (ours)."""

    def __init__(self, arms: Arms, threshold: bool) -> None:
        self._arms, self._threshold = arms, threshold
        self._shares = threshold_shares if threshold else cascade_shares
        self._ambiguous: deque[tuple[IntArray, IntArray, FloatArray]] = deque()  # edges, targets and shares
        self._n_ambiguous = 0

    def add(self, exposure: Exposure) -> None:
        places = np.flatnonzero(exposure.candidate)
        edges, targets = exposure.edges[places], exposure.targets[places]
        shares, successes = self._shares(targets, self._estimates(edges)), np.zeros(len(exposure.edges))
        successes[places] = shares
        self._arms.add(exposure.edges, successes, successes + self._failures(exposure))

        shared = np.flatnonzero(sums_by_target(targets, np.ones(len(targets))) > 1)
        if len(shared):
            self._ambiguous.append((edges[shared], targets[shared], shares[shared]))
            self._n_ambiguous += len(shared)
        while self._n_ambiguous > MAX_AMBIGUOUS:
            self._n_ambiguous -= len(self._ambiguous.popleft()[0])

    def revise(self) -> None:
        """Take one step of expectation maximization."""
        revised = [self._shares(targets, self._estimates(edges)) for edges, targets, _ in self._ambiguous]
        for (edges, _, shares), better in zip(self._ambiguous, revised, strict=True):
            self._arms.revise(edges, shares, better)
            shares[:] = better

    def _failures(self, exposure: Exposure) -> FloatArray | BoolArray:
        if not self._threshold:
            return exposure.failed
        failures, unreached = np.zeros(len(exposure.edges)), exposure.unreached
        failures[unreached] = threshold_failures(
            exposure.targets[unreached], self._estimates(exposure.edges[unreached])
        )
        return failures

    def _estimates(self, edges: IntArray) -> FloatArray:
        return self._arms.estimates_of(edges).clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)


class Likelihood:
    """Ascends −Σ_A θ + ln(1 − exp(−Σ_B θ)) in θ = −ln(1 − p), one Adagrad step a round."""

    def __init__(self, n_edges: int) -> None:
        self._rates = np.zeros(n_edges)  # θ
        self._squares = np.zeros(n_edges)

    def ascend(self, exposure: Exposure, trials: FloatArray) -> FloatArray:
        """Take a step, and return the probabilities of the exposed edges. `trials` counts each one's earlier ones."""
        edges = exposure.edges
        rates = self._rates[edges]
        # The slope is infinite at 0, where estimates start, and one huge slope would stall Adagrad for good.
        # So it is taken no lower than a floor, which sinks to 0 as the edge is tried.
        total = sums_by_target(exposure.targets, rates * exposure.candidate).clip(
            (trials + 2) ** (-1 / 3), 100
        )  # Σ_B θ
        slope = exposure.candidate / np.expm1(total) - exposure.failed
        self._squares[edges] += slope**2
        step = np.divide(slope, np.sqrt(self._squares[edges]), out=np.zeros(len(edges)), where=slope != 0)
        self._rates[edges] = rates = np.maximum(rates + ADAGRAD_STEP * step, 0)
        probabilities: FloatArray = -np.expm1(-rates)
        return probabilities


@kernel
def sums_by_target(targets: IntArray, values: FloatArray) -> FloatArray:
    """Return, for each edge, the sum of the values of all that share its target. `targets` is ascending."""
    sums = values.copy()
    for at in range(1, len(sums)):
        sums[at] += sums[at - 1] * (targets[at] == targets[at - 1])
    for at in range(len(sums) - 2, -1, -1):
        sums[at] = sums[at + 1] if targets[at] == targets[at + 1] else sums[at]
    return sums
