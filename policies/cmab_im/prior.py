"""Learn each edge's Beta prior from the counts of all edges (empirical Bayes).

An edge's prior mean is a power law in the degrees of its two users, times a factor for each group that it
belongs to: edges into users of like in-degree, edges out of users of like out-degree, its target's edges and
its source's. Exponents and factors stay neutral unless the counts say otherwise, so no way of making the
probabilities is assumed. The prior's strength comes from how far edges stray from their means.

Throughout, a dispersion is a variance divided by the squared mean.
"""

from typing import NamedTuple

import numpy as np

import abm
from abm.arrays import FloatArray, IntArray
from abm.compute import kernel
from policies.cmab_im.arms import Arms, Counts, Prior, prior_mean

FIRST_MEAN = 0.05
"""Every edge's prior mean before any trial, as in the paper's Beta(1, 19)."""

_EXPONENT_PRECISION = 4.0  # a priori, an exponent is 0 give or take 1 / √4
_SAMPLE = 100_000  # enough edges to fit the few numbers that all share


class Tried(NamedTuple):
    """The edges that have been tried. However often that was, each is one sample of what its groups are like.

    Attributes:
        weights: 1 / (1 + dispersion × expected successes), which discounts an edge's counts accordingly.
    """

    sources: IntArray
    targets: IntArray
    successes: Counts
    trials: Counts
    squares: Counts
    weights: FloatArray


class PriorLearner:
    """Refits the prior of a network's arms."""

    def __init__(self, network: abm.Topology) -> None:
        self._n_users = network.n_users
        self._log_degrees = np.log(np.maximum([network.in_degree, network.out_degree], 1))
        self._in_class, self._out_class = (self._log_degrees * 2).astype(np.int32)
        self._log_degrees -= self._log_degrees.mean(axis=1, keepdims=True)
        self._coefficients = np.array([np.log(FIRST_MEAN), 0, 0, 0, 0])
        self._dispersions = np.ones(self._in_class.max() + 1)

    def first(self) -> Prior:
        return Prior(np.full(self._n_users, FIRST_MEAN), np.ones(self._n_users), np.ones(self._n_users), 1.0)

    def refit(self, arms: Arms) -> Prior:
        edges, network = np.flatnonzero(arms.trials > 0), arms.network
        counts = arms.successes.take(edges), arms.trials.take(edges), arms.squares.take(edges)
        users = network.sources.take(edges), network.targets.take(edges)
        tried = Tried(*users, *counts, _weights(*users, counts[1], arms.prior))
        sample = Tried._make(column[:: 1 + len(edges) // _SAMPLE].copy() for column in tried)

        as_target, as_source = self._power_law(sample)
        for factors, ends, class_of in (
            (as_target, sample.targets, self._in_class),
            (as_source, sample.sources, self._out_class),
        ):
            sums = _group_sums(sample, class_of[ends], class_of.max() + 1, as_target, as_source)
            factors *= _group_factors(sums)[class_of]
        for factors, groups in (as_target, tried.targets), (as_source, tried.sources):
            factors *= _group_factors(_group_sums(tried, groups, self._n_users, as_target, as_source))
        self._fit_dispersions(sample, _means(sample.sources, sample.targets, as_target, as_source))
        return Prior(as_target, as_source, self._dispersions[self._in_class], 1.0)

    def _power_law(self, tried: Tried) -> tuple[FloatArray, FloatArray]:
        """Fit a Poisson regression by Newton's method; return each user's factor as a target and as a source."""
        successes, trials = tried.successes * tried.weights, tried.trials * tried.weights
        by_user = self._log_degrees
        features = np.vstack([np.ones(len(trials)), by_user[:, tried.targets], by_user[:, tried.sources]])
        centre = np.array([np.log(FIRST_MEAN), 0, 0, 0, 0])
        precision = np.array([0.25, *[_EXPONENT_PRECISION] * 4])
        # einsum rather than @, whose sums depend on how many threads BLAS has.
        for _ in range(30):
            expected = trials * np.exp(np.einsum("f,fe->e", self._coefficients, features))
            slope = np.einsum("fe,e->f", features, successes - expected) - precision * (self._coefficients - centre)
            curvature = np.einsum("fe,ge->fg", features * expected, features) + np.diag(precision)
            step = np.linalg.solve(curvature, slope)
            self._coefficients += step / max(1, 2 * np.abs(step).max())
            if np.abs(step).max() < 0.01:
                break
        as_target, as_source = np.exp(np.einsum("rf,fu->ru", self._coefficients[1:].reshape(2, 2), by_user))
        return as_target * np.exp(self._coefficients[0]), as_source

    def _fit_dispersions(self, tried: Tried, means: FloatArray) -> None:
        """Estimate the dispersion in each class of in-degree from how alike two trials of the same edge are."""
        successes, trials, squares = np.array([tried.successes, tried.trials, tried.squares], dtype=np.float64)
        failures = trials - successes
        # Over pairs of distinct trials x, y of an edge: Σ (x − mean)(y − mean), and Σ mean².
        covariance = (successes - trials * means) ** 2 - squares * (1 - means) ** 2 - failures * means**2
        pairs = np.maximum(trials**2 - squares - failures, 0) * means**2
        classes, n_classes = self._in_class[tried.targets], len(self._dispersions)
        found, basis = (np.bincount(classes, tried.weights**2 * values, n_classes) for values in (covariance, pairs))
        # An estimate on a basis b has a variance of about 2 / b. Each class is shrunk towards all, and all towards 1.
        overall = max((found.sum() + 2) / (basis.sum() + 2), 0)
        strength = 2 / (0.05 + overall / 2) ** 2
        self._dispersions = np.maximum((found + strength * overall) / (basis + strength), 1e-4)


@kernel
def _means(sources: IntArray, targets: IntArray, as_target: FloatArray, as_source: FloatArray) -> FloatArray:
    means = np.empty(len(sources))
    for at in range(len(sources)):
        means[at] = prior_mean(as_target[np.uint32(targets[at])], as_source[np.uint32(sources[at])])
    return means


@kernel
def _weights(sources: IntArray, targets: IntArray, trials: Counts, prior: Prior) -> FloatArray:
    weights = _means(sources, targets, prior.as_target, prior.as_source)
    for at in range(len(sources)):
        weights[at] = 1 / (1 + prior.dispersions[np.uint32(targets[at])] * trials[at] * weights[at])
    return weights


@kernel
def _group_sums(
    tried: Tried, groups: IntArray, n_groups: int, as_target: FloatArray, as_source: FloatArray
) -> FloatArray:
    """Return for each group Σ surplus, Σ expected, Σ surplus² and Σ expected², where surplus = successes − expected."""
    sources, targets, successes, trials, _, weights = tried
    sums = np.zeros((n_groups, 4))
    for at in range(len(groups)):
        expected = weights[at] * trials[at] * as_target[np.uint32(targets[at])] * as_source[np.uint32(sources[at])]
        group, surplus = np.uint32(groups[at]), weights[at] * successes[at] - expected
        sums[group, 0] += surplus
        sums[group, 1] += expected
        sums[group, 2] += surplus**2
        sums[group, 3] += expected**2
    return sums


@kernel
def _group_factors(sums: FloatArray) -> FloatArray:
    """Return each group's ratio of successes to those expected, shrunk towards 1 (a Gamma-Poisson model).

    How much groups differ is judged from pairs of edges in the same group, so that the edges' own differences
    are not mistaken for it.
    """
    dispersion = 0.1
    for _ in range(3):
        covariance = pairs = 0.0
        for group in range(len(sums)):
            weight = 1 / (1 + dispersion * sums[group, 1]) ** 2
            covariance += weight * (sums[group, 0] ** 2 - sums[group, 2])
            pairs += weight * (sums[group, 1] ** 2 - sums[group, 3])
        dispersion = max(covariance / (pairs + 2), 0.0)
    factors = np.empty(len(sums))
    for group in range(len(sums)):
        factors[group] = 1 + dispersion * sums[group, 0] / (1 + dispersion * sums[group, 1])
    return factors
