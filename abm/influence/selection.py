"""Choose the seeds that spread furthest, by greedy coverage of reverse-reachable sets."""

import math
import warnings
from collections.abc import Hashable, Iterable, Mapping
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from abm.arrays import FloatArray, IntArray
from abm.errors import AbmError
from abm.influence.checks import check_diffusion, numbers, own_weights, positions_of, probabilities, whole_number
from abm.influence.live_edges import Diffusion
from abm.influence.sample import Sample, roots_by
from abm.influence.search import GREEDY, Search
from abm.influence.shrinkage import HOPS
from abm.influence.sparse_cascades import fanout_of
from abm.network.network import Network
from abm.network.topology import Topology


def select_seeds(
    network: Network,
    k: int,
    seed: int = 0,
    *,
    values: ArrayLike | Mapping[Hashable, float] | pd.Series | None = None,
    eligible: Iterable[Hashable] | None = None,
    epsilon: float = 0.1,
    diffusion: Diffusion = "independent",
) -> list[Hashable]:
    """Return the labels of k seeds with a large expected spread, best first.

    With probability at least 1 − 1/n, their spread is at least 1 − 1/e − epsilon of the best possible. If the
    limits on memory and work end the search before that is certain, a warning says what is.

    Args:
        network: Its weights are the probabilities, as in the cascade world; without any, 1 / in-degree.
        values: What reaching each user is worth: an array in the network's order, or a mapping from labels,
            with 0 for the rest. By default everyone is worth 1.
        eligible: The labels of the users who may be seeds, at least k of them. The rest are still reached.
        epsilon: Halving it takes four times the work.
        diffusion: "independent" (Independent Cascade) or "threshold" (Linear Threshold).
    """
    weights, rng = own_weights(network, diffusion), np.random.default_rng(whole_number("seed", seed, 0))
    if isinstance(values, Mapping | pd.Series):
        by_label, values = dict(values), np.zeros(network.n_users)
        values[network.positions(by_label)] = numbers("values", list(by_label.values()), len(by_label), "labels")
    allowed = None
    if eligible is not None:
        allowed = np.zeros(network.n_users, dtype=bool)
        allowed[positions_of("eligible", eligible, network)] = True
        whole_number("k", k, 0, int(allowed.sum()), ", the number of eligible users")
    oracle = SeedOracle(network.topology, diffusion)
    seeds = oracle.select(weights, k, rng, values=values, eligible=allowed, epsilon=epsilon, thorough=True)
    if oracle.guarantee < GREEDY - epsilon:
        warnings.warn(
            f"select_seeds reached its limit on memory or work. The seeds are certain to reach {oracle.guarantee:.0%} "
            f"of the best spread, not the {GREEDY - epsilon:.0%} asked for.",
            stacklevel=2,
        )
    labels: list[Hashable] = network.labels[seeds].tolist()
    return labels


class SeedOracle:
    """Picks seeds in one network for any probabilities, such as a policy's estimates. See `select_seeds`.

    Attributes:
        guarantee: The share of the best spread that the last seeds reach, with probability 1 − 1/n.
        gains: The expected share of all value that each of the last seeds adds to those before it.
    """

    def __init__(self, network: Topology, diffusion: Diffusion = "independent") -> None:
        check_diffusion(diffusion)
        self.network, self.diffusion = network, diffusion
        self.guarantee = 0.0
        self.gains: FloatArray = np.empty(0)

    def select(
        self,
        weights: ArrayLike,
        k: int,
        rng: np.random.Generator,
        *,
        values: ArrayLike | None = None,
        eligible: ArrayLike | None = None,
        epsilon: float = 0.1,
        thorough: bool = False,
        most_draws: float = math.inf,
    ) -> IntArray:
        """Return the indices of k seeds, best first, given a probability per edge and perhaps a value per user.

        `eligible` is True for the users who may be seeds; if they are fewer than k, all of them are returned.
        Ties go to the user with more followers, and then by `rng`.

        If `thorough`, draw twice the sets where many users are nearly as good as the seeds, and seek the
        guarantee past the limit on memory. `most_draws` ends the search after about that many random draws,
        whatever has been certified by then.
        """
        network, n_users = self.network, self.network.n_users
        k = whole_number("k", k, 0, n_users, ", the number of users")
        if not (isinstance(epsilon, Real) and 0.001 <= epsilon < GREEDY):
            raise AbmError(f"epsilon is {epsilon!r}, but it should be at least 0.001 and below 1 − 1/e.")
        weights, values = probabilities(network, weights, self.diffusion), _relative_values(values, n_users)
        candidates = _candidates(eligible, n_users)
        k = min(k, len(candidates))
        if k == 0:
            self.guarantee, self.gains = 1.0, np.empty(0)
            return np.empty(0, dtype=np.int64)

        backwards = fanout_of(network.in_starts, network.sources, weights, self.diffusion == "threshold")
        ranking = candidates[np.argsort(network.out_degree[candidates] + rng.random(len(candidates)))]
        sample, paths = Sample(backwards, roots_by(values, rng)), network.path_sums(weights, HOPS, values)
        search = Search(sample, paths, ranking, k, epsilon, rng)
        search.run(thorough, most_draws)
        self.guarantee, self.gains = search.guarantee, search.gains
        return search.seeds


def _candidates(eligible: ArrayLike | None, n_users: int) -> IntArray:
    if eligible is None:
        return np.arange(n_users)
    mask = np.asarray(eligible)
    if mask.dtype != bool or mask.shape != (n_users,):
        raise AbmError(f"eligible should hold True or False for each of {n_users:,} users.")
    return np.flatnonzero(mask)


def _relative_values(given: ArrayLike | None, n_users: int) -> FloatArray:
    if given is None:
        return np.ones(n_users)
    values = numbers("values", given, n_users, "users")
    if not (np.isfinite(values).all() and values.min() >= 0 and values.max() > 0):
        raise AbmError("Users' values should be finite and not negative, and at least one should be above 0.")
    values /= values.max()
    return values
