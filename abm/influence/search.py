"""One search for seeds: draw sets until the seeds cover enough of them, and the sample certifies the guarantee.

Where cascades are large, the clearest seeds are fixed early, so that later sets can stop at them (the sentinels
of Guo, Wang, Wei and Chen 2020).
"""

import math

import numpy as np

from abm.arrays import FloatArray, IntArray
from abm.influence import bounds
from abm.influence.coverage import Cover, best_cover, sets_covered
from abm.influence.sample import Sample
from abm.influence.shrinkage import fit_prior

GREEDY = 1 - 1 / math.e

MAX_MEMBERS = 50_000_000
"""The total size of the sets in a sample, which keeps it under 1 GB."""

MAX_WORK = 1_000_000_000
"""The random draws that go into a sample."""

_SIZES = np.ceil(32 * 1.1 ** np.arange(200))  # the bounds must hold at every size that a sample could stop at
_LEAST_GROWTH = 1.3  # a limit that leaves less room than this counts as reached
_LEAST_PRIOR_SHARE = 0.1  # a prior that is worth less than this, beside the seeds' counts, is not worth a second pick


class Search:
    """Finds k seeds.

    Args:
        sample: An empty one.
        paths: Each user's `Topology.path_sums`.
        ranking: The users who may be seeds. Of those who tie, the last here is taken.

    Attributes:
        seeds: The best so far, best first.
        gains: The expected share of all value that each adds to those before it.
        guarantee: The share of the best spread that they reach, with probability 1 − 1/n.
    """

    def __init__(
        self, sample: Sample, paths: FloatArray, ranking: IntArray, k: int, epsilon: float, rng: np.random.Generator
    ) -> None:
        self._sample, self._paths, self._ranking = sample, paths, ranking
        self._k, self._epsilon, self._rng = k, epsilon, rng
        self._n_users = len(paths)
        self._best_possible = 1.0  # as a share of all value
        self.seeds: IntArray = np.empty(0, dtype=np.int64)
        self.gains, self.guarantee = np.zeros(k), 0.0

    @property
    def certain(self) -> bool:
        return self.guarantee >= GREEDY - self._epsilon

    def run(self, thorough: bool, most_draws: float) -> None:
        # The guarantee alone would pass a sample too small to tell good seeds from very good ones.
        wanted = (3 * self._k + 50) / self._epsilon**2
        size, may_double, most_draws = int(_SIZES[0]), thorough, min(most_draws, MAX_WORK)
        while True:
            sample = self._sample
            sample.grow(size - sample.n_sets, self._rng)
            if 16 * sample.work < min(self._n_users, most_draws):  # a greedy pick would cost more than these sets did
                size = _size_from(12 * size)
                continue
            cover = self._pick_greedily()
            covered = max(cover.covered[-1], 1)
            if may_double and covered >= wanted:
                may_double = False
                wanted *= 2 if self._has_many_near_ties(cover) else 1
            growth = max(1.02 * wanted / covered, 1.01 if self.certain else 2)
            memory_room = MAX_MEMBERS / max(len(sample.members), 1)
            work_room = most_draws / sample.work
            memory_full = memory_room < _LEAST_GROWTH
            if work_room < _LEAST_GROWTH or (self.certain and (memory_full or covered >= wanted)):
                break
            if (growth > 3 or memory_full) and len(sentinels := self._sentinels(cover, memory_full)):
                self._sample = sample.empty_copy(np.append(sample.fixed, sentinels))
            elif memory_full:
                break
            else:
                # Each greedy pick costs as much as listing the users, but sentinels pay only if they are found early.
                stride = 32 if len(sample.members) < self._n_users else 4 if growth > 12 else 12
                size = _size_from(size * min(growth, stride, memory_room / 1.1, work_room / 1.1))
        if len(sample.fixed):
            return  # neither the paths nor bare counts allow for what the sentinels reach
        self._pick_by_shrunk_counts(cover)
        if thorough and not self.certain:
            self._certify_by_counting(most_draws - sample.work)

    def _pick_greedily(self) -> Cover:
        """Take the seeds that cover the most of the sample."""
        cover = best_cover(self._sample, self._k, self._ranking)
        most = bounds.upper_bound_of_optimum(cover.covered, self._k, self._log_inverse_risk) / self._sample.n_sets
        self._best_possible = min(self._best_possible, most)
        self._take(cover, cover.gains)
        return cover

    def _take(self, cover: Cover, gains: FloatArray | IntArray) -> None:
        sample = self._sample
        self.seeds, self.guarantee = np.append(sample.fixed, cover.seeds), self._guarantee_of(cover)
        self.gains[len(sample.fixed) :] = gains / sample.n_sets

    def _guarantee_of(self, cover: Cover) -> float:
        least = bounds.lower_bound_of_seeds(cover.covered, len(self._ranking), self._log_inverse_risk)
        return min(least / self._sample.n_sets / self._best_possible, 1)

    @property
    def _log_inverse_risk(self) -> float:
        """Four bounds for each size of each sample: at this risk apiece, all hold with probability 1 − 1/n."""
        n_fixed = len(self._sample.fixed)
        return math.log(4 * len(_SIZES) * (n_fixed + 1) * (n_fixed + 2) * self._n_users)

    def _has_many_near_ties(self, cover: Cover) -> bool:
        """Whether many users come within two deviations of the last seed, and the paths cannot tell them apart."""
        if not len(cover.seeds):
            return False
        last = cover.gains[-1]
        runners_up = np.count_nonzero(cover.uncovered[self._ranking] >= max(last - 2 * math.sqrt(last), 1))
        many = min(runners_up, 2 * self._k) * last > cover.covered[-1]
        return bool(many and fit_prior(self._paths, self._sample.counts).strengths[cover.seeds].min() < last)

    def _sentinels(self, cover: Cover, forced: bool) -> IntArray:
        """Return the first picks that more sets would not unseat, if fixing them would save much of the sample."""
        sample, gains = self._sample, cover.gains
        if not len(gains):
            return cover.seeds
        bar = max(3 * gains[-1], 0 if forced else 1 / self._epsilon**2)
        n_clear = max(int(np.count_nonzero(gains >= bar)), int(forced))
        if 4 * cover.set_sizes[:n_clear].sum() <= len(sample.members):
            return cover.seeds[:0]
        if 2 * cover.set_sizes[0] <= len(sample.members):
            return cover.seeds[:n_clear]
        # If one pick holds most of the sample, many users would do as well, and sets meet a hub soonest.
        counts = sample.counts[self._ranking]
        near_best: IntArray = self._ranking[counts >= (1 - self._epsilon / 4) * counts.max()]
        return near_best[-1:]

    def _pick_by_shrunk_counts(self, cover: Cover) -> None:
        """Pick again by counts that are shrunk towards the paths, unless that would cost the guarantee."""
        sample = self._sample
        prior = fit_prior(self._paths, sample.counts)
        if (prior.strengths[cover.seeds] > _LEAST_PRIOR_SHARE * sample.counts[cover.seeds]).any():
            expected = prior.posterior(sample.counts)
            shrunk = best_cover(sample, self._k, self._ranking, expected)
            if not self.certain or self._guarantee_of(shrunk) >= GREEDY - self._epsilon:
                uncovered = (shrunk.gains + 1) / (sample.counts[shrunk.seeds] + 1)
                self._take(shrunk, expected[shrunk.seeds] * uncovered)

    def _certify_by_counting(self, most_draws: float) -> None:
        """Try the seeds on new sets, which need not be kept: no k users cover more than the k largest counts."""
        batch, log_inverse_risk = max(self._sample.n_sets // 4, 1), self._log_inverse_risk
        n_batches = min(int(most_draws / self._sample.work * 4), len(_SIZES))
        expected_covered = self.gains.sum() * batch * n_batches
        at_best = bounds.lower_bound(expected_covered, log_inverse_risk)
        if at_best < GREEDY * bounds.upper_bound(expected_covered, log_inverse_risk):
            return
        counts, covered = np.zeros(self._n_users, dtype=np.int64), 0
        for _ in range(n_batches):
            self._sample = self._sample.empty_copy()
            self._sample.grow(batch, self._rng)
            counts += self._sample.counts
            covered += sets_covered(self._sample, self.seeds)
            most = bounds.upper_bound(np.sort(counts[self._ranking])[-self._k :].sum(), log_inverse_risk)
            self.guarantee = max(self.guarantee, bounds.lower_bound(covered, log_inverse_risk) / most)
            if self.certain:
                return


def _size_from(least: float) -> int:
    return int(_SIZES[np.searchsorted(_SIZES, least)])
