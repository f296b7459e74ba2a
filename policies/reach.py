"""What an adopter is worth, counting those whom they sway."""

import numpy as np

import abm
from abm.arrays import FloatArray

PASSED_ON, HOPS = 0.6, 6


def reach_of(network: abm.Topology, weights: FloatArray, values: FloatArray | float = 1) -> FloatArray:
    """Return each user's worth in adopters, by six rounds of v[j] ← value[j] + 0.6 Σ_i w(j → i) v[i]."""
    return network.path_sums(PASSED_ON * weights, HOPS, values)


def within_one(network: abm.Topology, estimates: FloatArray) -> FloatArray:
    """Scale down each user's estimated in-weights where they sum to more than true ones can."""
    scaled: FloatArray = estimates / np.maximum(network.matrix(estimates).sum(axis=1), 1).repeat(network.in_degree)
    return scaled
