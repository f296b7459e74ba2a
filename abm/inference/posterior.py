"""What is believed of each user: a joint normal distribution of their unknowns.

A user's unknowns are, in this order:

- a *gap* for each other option: its utility less the target's, as things stand. The price is the largest gap.
- their habit, which acts like an edge from the user to themself.
- the weight of each in-edge. Past a limit, edges are dealt into groups that share one unknown.
"""

from typing import NamedTuple

import numpy as np

from abm.arrays import Float32Array, FloatArray, IntArray
from abm.compute import USERS_PER_BLOCK, in_blocks, inlined, kernel, prefetch
from abm.inference.views import view
from abm.network.topology import Topology

MAX_ALTERNATIVES = 7
"""With more options than these, each user's belief covers those that they chose lately."""

GROUP_LIMITS = (128, 64, 32)
SPARE_CELLS = 1 << 26
"""The largest limit is taken whose covariances fit in this many numbers, or else the last."""

MAX_UNKNOWNS = MAX_ALTERNATIVES + 1 + GROUP_LIMITS[0]
USERS_AHEAD = 4


class Posterior(NamedTuple):
    """Every user's mean and covariance, laid end to end, and the option that each of their gaps stands for."""

    means: Float32Array
    mean_starts: IntArray
    covariances: Float32Array
    covariance_starts: IntArray
    alternatives: IntArray


class Prediction(NamedTuple):
    """Each user's price at the next step, in utility.

    Attributes:
        price: The mean of the largest gap. It is negative for those who would adopt unpaid.
        deviation: Its standard deviation, noise included.
        noise_effect: How fast `price` rises with the variance of the noise.
        fallback: The option that the user most likely takes if not the target.
        refused, accepted: Offers that the price is known to be above, and at most, in a world without noise or drift.
    """

    price: FloatArray
    deviation: FloatArray
    noise_effect: FloatArray
    fallback: IntArray
    refused: FloatArray
    accepted: FloatArray

    @classmethod
    def blank(cls, n_users: int) -> "Prediction":
        price, deviation, noise_effect = np.zeros((3, n_users))
        fallback = np.zeros(n_users, dtype=np.int16)
        return cls(price, deviation, noise_effect, fallback, np.full(n_users, -np.inf), np.full(n_users, np.inf))


def blank_posterior(network: Topology, n_options: int, favourites: IntArray) -> Posterior:
    """Return a posterior of zeros, in which each user's favourite is the target or one of their alternatives."""
    n_alternatives = min(n_options - 1, MAX_ALTERNATIVES)
    for limit in GROUP_LIMITS:
        sizes = n_alternatives + 1 + np.minimum(network.in_degree, limit, dtype=np.int64)
        if np.square(sizes).sum() <= SPARE_CELLS:
            break
    mean_starts, covariance_starts = (np.append(0, np.cumsum(cells)) for cells in (sizes, np.square(sizes)))
    alternatives = np.tile(np.arange(1, n_alternatives + 1, dtype=np.int16), (network.n_users, 1))
    alternatives[:, -1] = np.maximum(favourites, n_alternatives)
    means, covariances = (np.zeros(starts[-1], dtype=np.float32) for starts in (mean_starts, covariance_starts))
    return Posterior(means, mean_starts, covariances, covariance_starts, alternatives)


@inlined
def belief_of(posterior: Posterior, user: int) -> tuple[Float32Array, Float32Array]:
    """Return views of one user's mean and covariance, inside a kernel."""
    first, size = posterior.mean_starts[user], posterior.mean_starts[user + 1] - posterior.mean_starts[user]
    covariance = view(posterior.covariances, posterior.covariance_starts[user], (size, size))
    return view(posterior.means, first, size), covariance


@inlined
def prefetch_gaps(posterior: Posterior, user: int) -> None:
    """Start loading the gaps' covariances for a user whose turn is near. The processor cannot guess where they are."""
    ahead = min(user + USERS_AHEAD, len(posterior.alternatives) - 1)
    size = posterior.mean_starts[ahead + 1] - posterior.mean_starts[ahead]
    prefetch(posterior.covariances, posterior.covariance_starts[ahead], size * posterior.alternatives.shape[1])


@kernel
def likeliest_alternative(mean: Float32Array, n_alternatives: int) -> int:
    best = 0
    for alternative in range(1, n_alternatives):
        best = alternative if mean[alternative] > mean[best] else best
    return best


def shift_gaps(posterior: Posterior, shifts: FloatArray) -> None:
    """Add a number to all of each user's gaps."""
    for gap in range(posterior.alternatives.shape[1]):
        posterior.means[posterior.mean_starts[:-1] + gap] += shifts


def total_weights(posterior: Posterior) -> FloatArray:
    """Return the sum of each user's habit and in-weights."""
    firsts = posterior.mean_starts[:-1] + posterior.alternatives.shape[1]
    bounds = np.column_stack([firsts, posterior.mean_starts[1:]]).ravel()[:-1]
    return np.maximum(np.add.reduceat(posterior.means, bounds)[::2], 0, dtype=np.float64)


def fill_weights(posterior: Posterior, network: Topology, weights: FloatArray) -> None:
    """Fill in each edge's estimated weight, kept to what the model allows: none negative, no in-sum above 1."""
    in_blocks(_fill_weights, network.n_users, USERS_PER_BLOCK, posterior, network.in_starts, weights)


@kernel
def _fill_weights(start: int, stop: int, posterior: Posterior, in_starts: IntArray, weights: FloatArray) -> None:
    means, mean_starts = posterior.means, posterior.mean_starts
    for user in range(start, stop):
        first, last = in_starts[user], in_starts[user + 1]
        groups_at = mean_starts[user] + posterior.alternatives.shape[1] + 1
        n_groups, total = mean_starts[user + 1] - groups_at, 0.0
        for group in range(n_groups):
            weight = max(means[groups_at + group], 0.0) * n_groups / (last - first)
            for edge in range(first + group, last, n_groups):
                weights[edge] = weight
                total += weight
        if total > 1:
            for edge in range(first, last):
                weights[edge] /= total
