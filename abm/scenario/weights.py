"""Draw the weights of the edges, and fit them to a world."""

import numpy as np

from abm.arrays import FloatArray, IntArray
from abm.compute import USERS_PER_BLOCK, in_blocks, kernel, random_key, random_share
from abm.errors import AbmError
from abm.network.network import Network
from abm.scenario.settings import Weights

ROUNDING = 1e-3
"""How far past 1 a probability or a user's in-weights may go, as they do in files written with few digits."""

SUIT_EVERY_WORLD = ("random", "random-listed", "in-degree")


def is_random(scheme: Weights | None) -> bool:
    return isinstance(scheme, tuple) or scheme in ("random", "random-listed", "trivalency")


def make_weights(network: Network, scheme: Weights, rng: np.random.Generator) -> FloatArray:
    """Return one weight per edge."""
    topology = network.topology
    match scheme:
        case "random":
            weights = np.empty(network.n_edges)
            in_blocks(_share_at_random, network.n_users, USERS_PER_BLOCK, topology.in_starts, random_key(rng), weights)
            return weights
        case "random-listed":
            return _share_in_turn(topology.in_starts, network.listed, random_key(rng))
        case "in-degree":
            return topology.inverse_in_degree()
        case "trivalency":
            return rng.choice([0.1, 0.01, 0.001], network.n_edges)
        case (low, high):
            return rng.uniform(low, high, network.n_edges)
        case _:
            return np.full(network.n_edges, scheme)


@kernel
def _share_at_random(start: int, stop: int, in_starts: IntArray, key: int, weights: FloatArray) -> None:
    """Split 1 in proportion to uniform draws: one for each in-edge, and one that the user holds back."""
    for user in range(start, stop):
        shares = weights[in_starts[user] : in_starts[user + 1]]
        total = 1 - random_share(key, len(weights) + user)
        for offset in range(len(shares)):
            shares[offset] = random_share(key, in_starts[user] + offset)
            total += shares[offset]
        for offset in range(len(shares)):
            shares[offset] /= total


@kernel
def _share_in_turn(in_starts: IntArray, listed: IntArray, key: int) -> FloatArray:
    """Give each in-edge, in listed order, a uniform share of what its target has left, as the GAC authors do."""
    weights = np.empty(len(listed))
    for user in range(len(in_starts) - 1):
        left = 1.0
        for edge in in_starts[user] + np.argsort(listed[in_starts[user] : in_starts[user + 1]]):
            weights[edge] = left * random_share(key, edge)
            left -= weights[edge]
    return weights


def fitted_weights(
    network: Network, scheme: Weights | None, bounded: bool, rng: np.random.Generator
) -> tuple[FloatArray, int]:
    """Return a scheme's weights, or the network's own, as `fit_weights` does."""
    weights = network.weights if scheme is None else make_weights(network, scheme, rng)
    assert weights is not None
    return (weights, 0) if scheme in SUIT_EVERY_WORLD else fit_weights(network, weights, bounded)


def fit_weights(network: Network, weights: FloatArray, bounded: bool) -> tuple[FloatArray, int]:
    """Return weights that suit a world, and the number of users whose in-weights had to be scaled to sum to 1.

    Args:
        bounded: Whether the world limits each user's sum. If not, it needs only probabilities.
    """
    if not bounded and not _are_counts(network, weights):
        return (np.minimum(weights, 1) if weights.max(initial=0) > 1 else weights), 0
    topology = network.topology
    sums, influenced = np.zeros(network.n_users), np.flatnonzero(topology.in_degree)
    sums[influenced] = np.add.reduceat(weights, topology.in_starts[influenced])
    too_large = sums > (1 + ROUNDING if bounded else 1)
    if not too_large.any():
        return weights, 0
    return weights / np.where(too_large, sums, 1).repeat(topology.in_degree), int(too_large.sum())


def _are_counts(network: Network, weights: FloatArray) -> bool:
    """Tell counts, which are whole or mostly above 1, from probabilities. Refuse what is neither."""
    outliers = np.flatnonzero(weights > 1 + ROUNDING)
    if not len(outliers):
        return False
    if 2 * len(outliers) > len(weights) or not (weights % 1).any():
        return True
    edge = int(outliers[network.listed[outliers].argmin()])
    raise AbmError(
        f"{network.where(edge)}: the weight is {weights[edge]:g}, but a probability is at most 1. Only "
        f"{len(outliers):,} of the {len(weights):,} weights are above 1, so they do not look like counts. "
        'Correct them, or set weights to "in-degree".'
    )
