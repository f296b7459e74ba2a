"""What is known of each edge: its counts, its Beta prior, and so its estimate."""

import numpy as np

from abm.arrays import FloatArray, IntArray
from abm.compute import kernel


class Arms:
    """One arm per edge.

    Attributes:
        successes, trials: X and T in the paper.
        squares: The sum of the squares of the successes, which differs from X where credit is shared.
        prior_mean, prior_strength: The prior counts as this many trials with this rate of success.
        estimates: μ in the paper; 0 where there is neither a prior nor a trial.
    """

    def __init__(self, n_edges: int) -> None:
        self.successes, self.trials, self.squares, self.estimates = np.zeros((4, n_edges))
        self.prior_mean, self.prior_strength = np.zeros((2, n_edges))

    def add(self, edges: IntArray, successes: FloatArray, trials: FloatArray) -> None:
        self.successes[edges] += successes
        self.squares[edges] += successes**2
        self.trials[edges] += trials
        self._estimate(edges)

    def revise(self, edges: IntArray, before: FloatArray, after: FloatArray) -> None:
        """Replace a share of a success that was added earlier."""
        for counts, change in (
            (self.successes, after - before),
            (self.trials, after - before),
            (self.squares, after**2 - before**2),
        ):
            counts[edges] = np.maximum(counts[edges] + change, 0)
        self._estimate(edges)

    def add_rates(self, edges: IntArray, rates: FloatArray) -> None:
        """Count a trial of each edge, and make its counts agree with a rate that was found another way."""
        self.trials[edges] += 1
        self.successes[edges] = self.squares[edges] = rates * self.trials[edges]
        self._estimate(edges)

    def set_prior(self, mean: float, strength: float) -> None:
        self.prior_mean[:], self.prior_strength[:] = mean, strength
        self.estimate_all()

    def estimate_all(self) -> None:
        """Bring the estimates up to date after a change of prior."""
        self._estimate(np.arange(len(self.estimates), dtype=np.int32))

    @property
    def evidence(self) -> FloatArray:
        """The trials of each edge, with the prior's."""
        return self.trials + self.prior_strength

    def _estimate(self, edges: IntArray) -> None:
        _posterior_means(edges, self.successes, self.trials, self.prior_mean, self.prior_strength, self.estimates)


@kernel
def _posterior_means(
    edges: IntArray, successes: FloatArray, trials: FloatArray, mean: FloatArray, strength: FloatArray, out: FloatArray
) -> None:
    for edge in edges:
        evidence = trials[edge] + strength[edge]
        out[edge] = min((successes[edge] + mean[edge] * strength[edge]) / evidence, 1) if evidence else 0
