"""The prior that users start from, and how it is fitted to the population as evidence comes in (empirical Bayes).

Users of like in-degree share one row of five numbers. Their in-weights add up to a total of mean TOTAL and
variance TOTAL_VARIANCE. Each of n weights strays from an equal share with a variance of UNEVENNESS / n.
"""

import numpy as np

from abm.arrays import Float32Array, FloatArray, IntArray
from abm.compute import in_blocks, kernel, prefetch
from abm.inference.normal import update
from abm.inference.posterior import MAX_UNKNOWNS, Posterior, belief_of
from abm.inference.sampling import one_in_each
from abm.inference.spike_and_slab import MOST_SLAB_CHANCE, mixture_factor, slab_chance
from abm.network.topology import Topology

TOTAL, TOTAL_VARIANCE, UNEVENNESS, HABIT, HABIT_VARIANCE = range(5)
FIRST_GUESS = np.array([0.8, 0.16**2, 0.06, 0.0, 0.032**2])
FIRST_GUESS_WEIGHT = 0.4
"""The first guess counts for this share of one user of whom all is known."""

LEAST_VARIANCES = {TOTAL_VARIANCE: 0.03**2, UNEVENNESS: 0.003, HABIT_VARIANCE: 0.01**2}
N_CLASSES = 7
"""In-degrees up to 1, 2, 4, 8, 16, 32, and beyond."""

POOLING = 0.15 ** np.abs(np.subtract.outer(np.arange(N_CLASSES), np.arange(N_CLASSES)))
"""How much the evidence of one class counts for another."""

FIT_SPACING = 1.15
SAMPLE = 20_000
WORK_PER_STEP = 1 << 29
"""A new prior reaches the users in turns of about this many multiplications, so that no step is slow."""

BLOCK = 4096

SKEW_CORRECTION = 1.6
"""Fitted as if they were normal, skewed weights seem more even than they are, by about this factor."""

NEGLIGIBLE = 0.02
"""A change in a weight's factor is put off while it would move the belief by less than this share of its spread."""


class Prior:
    """Fits the prior at ever longer intervals, and exchanges the old one for the new in every user's belief."""

    def __init__(self, posterior: Posterior, network: Topology, n_options: int, favourites: IntArray) -> None:
        self._posterior = posterior
        self._classes = np.ceil(np.log2(np.clip(network.in_degree, 1, 2 ** (N_CLASSES - 1)))).astype(np.int8)
        self._old = self._table = np.tile(FIRST_GUESS, (N_CLASSES, 1))
        self._turns = 1 + int((np.diff(posterior.mean_starts) ** 3).sum()) // WORK_PER_STEP
        self._turn = self._step = 0
        self._factors = np.zeros((len(posterior.means), 2), dtype=np.float32)  # each weight's precision and pull
        self._next_fit = 1.0
        n_alternatives = posterior.alternatives.shape[1]
        gaps = np.minimum(favourites, n_alternatives), *_gap_moments(n_options, n_alternatives)
        in_blocks(_initialise, network.n_users, BLOCK, posterior, self._factors, *gaps, FIRST_GUESS)

    @property
    def unevenness(self) -> FloatArray:
        """Each user's UNEVENNESS."""
        return self._table[:, UNEVENNESS][self._classes]

    def refit(self) -> None:
        """Do one step's share of the work."""
        self._step += 1
        if self._turn == 0:
            self._old = self._table
            if self._step >= self._next_fit:
                self._next_fit, self._table = self._step * FIT_SPACING, self._fitted()
        users = np.arange(self._turn, len(self._classes), self._turns)
        arguments = self._posterior, self._factors, users, self._classes, self._old, self._table
        in_blocks(_replace_prior, len(users), 1 + BLOCK // self._turns, *arguments)
        self._turn = (self._turn + 1) % self._turns

    def _fitted(self) -> FloatArray:
        """Take one step of MacKay's fixed point, in which each user counts for the share of them that is known."""
        old, new = self._table, self._table.copy()
        sample = one_in_each(max(self._turns, len(self._classes) // SAMPLE), len(self._classes))
        moves, known = _evidence(self._posterior, self._factors, self._classes, old, sample)
        for column, guess in enumerate(FIRST_GUESS):
            pooling = np.ones_like(POOLING) if column in (HABIT, HABIT_VARIANCE) else POOLING
            if column in LEAST_VARIANCES:
                found = moves[:, column]
                # Larger changes would cost the exchange too many digits.
                limits = np.maximum(old[:, column] / 2, LEAST_VARIANCES[column]), np.minimum(old[:, column] * 2, 0.5)
            else:
                found, limits = moves[:, column] + known[:, column] * old[:, column], (0, 1)
            pooled, weight = (pooling * found).sum(axis=1), (pooling * known[:, column]).sum(axis=1)
            new[:, column] = np.clip((pooled + FIRST_GUESS_WEIGHT * guess) / (weight + FIRST_GUESS_WEIGHT), *limits)
        return new


def _gap_moments(n_options: int, n_alternatives: int) -> tuple[FloatArray, FloatArray]:
    """Return the mean and covariance of the gaps for each favourite, if preferences are uniform on [0, 1].

    The favourite's preference is then the largest of n, and each other one is a uniform share of it.
    The last row, where UNKNOWN points, is for a user whose favourite is not known.
    """
    top = n_options / (n_options + 1)
    top_variance = top / (n_options + 1) / (n_options + 2)
    share_variance = (top_variance + top**2) / 12
    is_favourite = np.eye(n_alternatives + 1)
    shares = (1 + is_favourite) / 2
    to_gaps = is_favourite[1:] - is_favourite[0]
    covariances = [top_variance * np.outer(share, share) + share_variance * np.diag(share < 1) for share in shares]
    means = np.vstack([top * shares, np.full(n_alternatives + 1, 1 / 2)])
    return means @ to_gaps.T, to_gaps @ np.array([*covariances, is_favourite / 12]) @ to_gaps.T


@kernel
def _initialise(
    start: int,
    stop: int,
    posterior: Posterior,
    factors: Float32Array,
    favourites: IntArray,
    gap_means: FloatArray,
    gap_covariances: FloatArray,
    prior: FloatArray,
) -> None:
    """Fill in the beliefs as they stand before anyone's influence is felt."""
    habit = posterior.alternatives.shape[1]
    for user in range(start, stop):
        mean, covariance = belief_of(posterior, user)
        for row in range(habit):
            mean[row] = gap_means[favourites[user], row]
            for column in range(habit):
                covariance[row, column] = gap_covariances[favourites[user], row, column]
        mean[habit], covariance[habit, habit] = prior[HABIT], prior[HABIT_VARIANCE]
        n_groups = len(mean) - habit - 1
        for row in range(habit + 1, len(mean)):
            mean[row] = prior[TOTAL] / n_groups
            for column in range(habit + 1, len(mean)):
                covariance[row, column] = (prior[TOTAL_VARIANCE] - prior[UNEVENNESS]) / n_groups**2
            covariance[row, row] += prior[UNEVENNESS] / n_groups
            at = posterior.mean_starts[user] + row
            factors[at, 0], factors[at, 1] = n_groups / prior[UNEVENNESS], prior[TOTAL] / prior[UNEVENNESS]


@kernel
def _evidence(
    posterior: Posterior, factors: Float32Array, classes: IntArray, table: FloatArray, users: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Return, by class and column, how far means have moved (squared, for a variance) and how much is known."""
    moves, known = np.zeros(table.shape), np.zeros(table.shape)
    link = np.empty(MAX_UNKNOWNS, dtype=np.float32)
    habit = posterior.alternatives.shape[1]
    for user in users:
        mean, covariance = belief_of(posterior, user)
        row, n_groups = classes[user], len(mean) - habit - 1
        # MacKay's update assumes a normal prior, so replace the spike-and-slab factors, in a copy.
        mean, covariance = mean.copy(), covariance.copy()
        own = factors[posterior.mean_starts[user] : posterior.mean_starts[user + 1]].copy()
        _renew_factors(mean, covariance, link, habit + 1, own, table[row], False)
        total = total_variance = squares = variances = 0.0
        for group in range(habit + 1, len(mean)):
            total += mean[group]
            squares += mean[group] ** 2
            variances += covariance[group, group]
            for other in range(habit + 1, len(mean)):
                total_variance += covariance[group, other]
        for column, value, variance in (
            (HABIT, np.float64(mean[habit]), np.float64(covariance[habit, habit])),
            (TOTAL, total, total_variance),
        ):
            if column == HABIT or n_groups:
                move, share = value - table[row, column], max(1 - variance / table[row, column + 1], 0)
                moves[row, column] += move
                moves[row, column + 1] += move**2
                known[row, column] += share
                known[row, column + 1] += share
        if n_groups > 1:
            moves[row, UNEVENNESS] += squares * n_groups - total**2
            unknown = (variances * n_groups - total_variance) / table[row, UNEVENNESS]
            known[row, UNEVENNESS] += max(n_groups - 1 - unknown, 0)
    return moves, known


@kernel
def _replace_prior(
    start: int,
    stop: int,
    posterior: Posterior,
    factors: Float32Array,
    users: IntArray,
    classes: IntArray,
    before: FloatArray,
    after: FloatArray,
) -> None:
    """Divide these users' beliefs by one prior and multiply them by another, which needs no history.

    The prior of n weights is a factor on each, of variance UNEVENNESS / n, and one on their sum, whose
    precision is 1 / TOTAL_VARIANCE − 1 / UNEVENNESS.
    """
    link = np.empty(MAX_UNKNOWNS, dtype=np.float32)
    habit = posterior.alternatives.shape[1]
    for at in range(start, stop):
        user, following = users[at], users[min(at + 1, stop - 1)]
        first, last = posterior.covariance_starts[following], posterior.covariance_starts[following + 1]
        prefetch(posterior.covariances, first, last - first)
        mean, covariance = belief_of(posterior, user)
        old, new, size = before[classes[user]], after[classes[user]], len(mean)
        pull = new[HABIT] / new[HABIT_VARIANCE] - old[HABIT] / old[HABIT_VARIANCE]
        _multiply_by_factor(
            mean, covariance, link, habit, habit + 1, 1 / new[HABIT_VARIANCE] - 1 / old[HABIT_VARIANCE], pull
        )
        on_old = 1 / old[TOTAL_VARIANCE] - 1 / old[UNEVENNESS]
        on_new = 1 / new[TOTAL_VARIANCE] - 1 / new[UNEVENNESS]
        pull = on_new * new[TOTAL] - on_old * old[TOTAL]
        # Precision is added before any is taken away, so that the belief is proper all along.
        if on_new > on_old:
            _multiply_by_factor(mean, covariance, link, habit + 1, size, on_new - on_old, pull)
        # Where the factor on the sum is negative, any but plain factors could leave the belief improper.
        _renew_factors(mean, covariance, link, habit + 1, factors[posterior.mean_starts[user] :], new, on_new >= 0)
        if on_new <= on_old:
            _multiply_by_factor(mean, covariance, link, habit + 1, size, on_new - on_old, pull)


@kernel
def _renew_factors(
    mean: Float32Array,
    covariance: Float32Array,
    link: Float32Array,
    first: int,
    factors: Float32Array,
    prior: FloatArray,
    may_skew: bool,
) -> None:
    """Replace the factor on each of one user's weights with the prior's: plain, or standing in for the mixture."""
    n_groups = len(mean) - first
    share, spread = prior[TOTAL] / n_groups, prior[UNEVENNESS] / n_groups
    skewed = may_skew and n_groups > 2 and share > 0 and slab_chance(share, spread) < MOST_SLAB_CHANCE
    for group in range(first, len(mean)):
        had_precision, had_pull = np.float64(factors[group, 0]), np.float64(factors[group, 1])
        precision, pull, variance = 1 / spread, share / spread, max(np.float64(covariance[group, group]), 1e-9)
        if skewed:
            rest = max(1 / variance - had_precision, 0), mean[group] / variance - had_pull
            precision, pull = mixture_factor(share, SKEW_CORRECTION * spread, *rest)
            precision, pull = (precision + had_precision) / 2, (pull + had_pull) / 2  # whole steps oscillate
            added = precision - had_precision
            if abs(added) * variance + abs(pull - had_pull - added * mean[group]) * variance**0.5 < NEGLIGIBLE:
                continue
        factors[group, 0], factors[group, 1] = precision, pull
        precision, pull = np.float64(factors[group, 0]), np.float64(factors[group, 1])  # as rounded
        _multiply_by_factor(mean, covariance, link, group, group + 1, precision - had_precision, pull - had_pull)


@kernel
def _multiply_by_factor(
    mean: Float32Array,
    covariance: Float32Array,
    link: Float32Array,
    first: int,
    last: int,
    precision: float,
    pull: float,
) -> None:
    """Multiply a belief by exp(pull × s − precision × s² / 2), where s is the sum of a range of its unknowns."""
    if precision == 0 and pull == 0:
        return
    for column in range(len(mean)):
        link[column] = 0
    total = variance = 0.0
    for row in range(first, last):
        total += mean[row]
        for column in range(len(mean)):
            link[column] += covariance[row, column]
    for row in range(first, last):
        variance += link[row]
    scale = 1 + precision * variance
    if scale > 1e-4:  # only rounding takes it lower
        update(mean, covariance, link, (pull - precision * total) / scale, precision / scale)
