"""Learn each edge's Beta prior from the counts of all edges (empirical Bayes).

An edge's prior mean is a power law in the degrees of its two users, times a factor for each group that it
belongs to: edges into users of like in-degree, edges out of users of like out-degree, its target's edges and
its source's. Exponents and factors stay neutral unless the counts say otherwise, so no way of making the
probabilities is assumed. The prior's strength comes from how far edges stray from their means.
"""

import numpy as np

import abm
from abm.arrays import FloatArray, IntArray
from abm.compute import USERS_PER_BLOCK, in_blocks, kernel
from policies.cmab_im.arms import Arms

FIRST_MEAN = 0.05
"""Every edge's prior mean before any trial, as in the paper's Beta(1, 19)."""

_EXPONENT_PRECISION = 4.0  # a priori, an exponent is 0 give or take 1 / √4
_LEAST_MEAN, _MOST_MEAN = 1e-6, 0.999
_SAMPLE = 200_000  # enough tried edges to fit the few numbers that all edges share


class Pooling:
    """Refits the prior of a network's arms.

    Throughout, a dispersion is a variance divided by the squared mean.
    """

    def __init__(self, network: abm.Topology) -> None:
        self._network = network
        self._log_degrees = np.log(np.maximum([network.in_degree, network.out_degree], 1))
        self._in_class, self._out_class = (self._log_degrees * 2).astype(np.int32)
        self._log_degrees -= self._log_degrees.mean(axis=1, keepdims=True)
        self._coefficients = np.array([np.log(FIRST_MEAN), 0, 0, 0, 0])
        self._dispersion = np.ones(self._in_class.max() + 1)

    def refit(self, arms: Arms) -> None:
        network = self._network
        tried = np.flatnonzero(arms.trials)
        sources, targets = network.sources[tried], network.targets[tried]
        successes, trials, classes = arms.successes[tried], arms.trials[tried], self._in_class[targets]
        # However often it is tried, an edge is one sample of what its groups are like.
        weights = 1 / (1 + self._dispersion[classes] * trials * arms.prior_mean[tried])
        hits, exposure = successes * weights, trials * weights

        some = slice(None, None, 1 + len(tried) // _SAMPLE)
        as_target, as_source = self._power_law(sources[some], targets[some], hits[some], exposure[some])
        everyone = np.arange(network.n_users, dtype=np.int32)
        for factors, users, group_of in (
            (as_target, targets, self._in_class),
            (as_source, sources, self._out_class),
            (as_target, targets, everyone),
            (as_source, sources, everyone),
        ):
            sums = np.zeros((group_of.max() + 1, 4))
            _sum_by_group(group_of, users, hits, exposure, targets, as_target, sources, as_source, sums)
            factors *= _group_factors(*sums.T)[group_of]

        means = (as_target[targets[some]] * as_source[sources[some]]).clip(_LEAST_MEAN, _MOST_MEAN)
        squares = arms.squares[tried[some]]
        self._fit_dispersion(classes[some], successes[some], squares, trials[some], means, weights[some])
        by_user = as_target, as_source, self._dispersion[self._in_class]
        prior = arms.prior_mean, arms.prior_strength
        in_blocks(_fill_prior, network.n_users, USERS_PER_BLOCK, network.in_starts, network.sources, *by_user, *prior)
        arms.estimate_all()

    def _power_law(
        self, sources: IntArray, targets: IntArray, hits: FloatArray, exposure: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Fit a Poisson regression by Newton's method; return each user's factor as a target and as a source."""
        features = np.vstack([np.ones(len(hits)), self._log_degrees[:, targets], self._log_degrees[:, sources]])
        centre = np.array([np.log(FIRST_MEAN), 0, 0, 0, 0])
        precision = np.array([0.25, *[_EXPONENT_PRECISION] * 4])
        # einsum rather than @, whose sums depend on how many threads BLAS has.
        for _ in range(30):
            expected = exposure * np.exp(np.einsum("f,fe->e", self._coefficients, features))
            slope = np.einsum("fe,e->f", features, hits - expected) - precision * (self._coefficients - centre)
            curvature = np.einsum("fe,ge->fg", features * expected, features) + np.diag(precision)
            step = np.linalg.solve(curvature, slope)
            self._coefficients += step / max(1, 2 * np.abs(step).max())
            if np.abs(step).max() < 0.01:
                break
        as_target, as_source = np.exp(np.einsum("rf,fu->ru", self._coefficients[1:].reshape(2, 2), self._log_degrees))
        return as_target * np.exp(self._coefficients[0]), as_source

    def _fit_dispersion(
        self,
        classes: IntArray,
        successes: FloatArray,
        squares: FloatArray,
        trials: FloatArray,
        means: FloatArray,
        weights: FloatArray,
    ) -> None:
        """Estimate the dispersion in each class of in-degree from how alike two trials of the same edge are."""
        failures = trials - successes
        alike = (successes - trials * means) ** 2 - squares * (1 - means) ** 2 - failures * means**2
        pairs = np.maximum(trials**2 - squares - failures, 0) * means**2
        n_classes = len(self._dispersion)
        found, basis = (np.bincount(classes, weights**2 * values, n_classes) for values in (alike, pairs))
        # An estimate on a basis b has a variance of about 2 / b. Each starts from the one above it.
        overall = max((found.sum() + 2) / (basis.sum() + 2), 0)
        doubt = 2 / (0.05 + overall / 2) ** 2
        self._dispersion = np.maximum((found + doubt * overall) / (basis + doubt), 1e-4)


@kernel
def _fill_prior(
    start: int,
    stop: int,
    in_starts: IntArray,
    sources: IntArray,
    as_target: FloatArray,
    as_source: FloatArray,
    dispersions: FloatArray,
    means: FloatArray,
    strengths: FloatArray,
) -> None:
    for user in range(start, stop):
        for edge in range(in_starts[user], in_starts[user + 1]):
            means[edge] = mean = min(max(as_target[user] * as_source[sources[edge]], _LEAST_MEAN), _MOST_MEAN)
            # A Beta distribution of mean m and strength s has the variance m (1 − m) / (s + 1).
            strengths[edge] = max((1 - mean) / (mean * dispersions[user]) - 1, 1)


@kernel
def _sum_by_group(
    group_of: IntArray,
    users: IntArray,
    hits: FloatArray,
    exposure: FloatArray,
    targets: IntArray,
    as_target: FloatArray,
    sources: IntArray,
    as_source: FloatArray,
    sums: FloatArray,
) -> None:
    """Add up the arguments of `_group_factors` over each group's tried edges."""
    for edge in range(len(hits)):
        group, expected = group_of[users[edge]], exposure[edge] * as_target[targets[edge]] * as_source[sources[edge]]
        sums[group, 0] += hits[edge] - expected
        sums[group, 1] += expected
        sums[group, 2] += (hits[edge] - expected) ** 2
        sums[group, 3] += expected**2


def _group_factors(
    group_surplus: FloatArray, group_expected: FloatArray, surplus_squares: FloatArray, expected_squares: FloatArray
) -> FloatArray:
    """Return each group's ratio of hits to those expected, shrunk towards 1 (a Gamma-Poisson model).

    How much groups differ is judged from pairs of edges in the same group, so that the edges' own differences
    are not mistaken for it.
    """
    alike, pairs = group_surplus**2 - surplus_squares, group_expected**2 - expected_squares
    dispersion = 0.1
    for _ in range(3):
        weights = 1 / (1 + dispersion * group_expected) ** 2
        dispersion = max((weights * alike).sum() / ((weights * pairs).sum() + 2), 0)
    factors: FloatArray = 1 + dispersion * group_surplus / (1 + dispersion * group_expected)
    return factors
