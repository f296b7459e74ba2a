"""What is needed of the normal distribution."""

import math

import numpy as np

from abm.arrays import Float32Array
from abm.compute import inlined, kernel


@kernel
def pdf(z: float) -> float:
    return math.exp(-z * z / 2) / math.sqrt(2 * math.pi)


@kernel
def cdf(z: float) -> float:
    return math.erfc(-z / math.sqrt(2)) / 2


@kernel
def truncation(mean: float, variance: float) -> tuple[float, float]:
    """Return the slope and the curvature, in its mean, of the log of the chance that a normal is positive."""
    deviation = math.sqrt(variance)
    z = mean / deviation
    hazard = pdf(z) / cdf(z)
    return hazard / deviation, hazard * (hazard + z) / variance


@inlined
def update(mean: Float32Array, covariance: Float32Array, link: Float32Array, slope: float, curvature: float) -> None:
    """Take in evidence on one linear function of the unknowns, whose covariance with each of them is `link`."""
    for row in range(len(mean)):
        mean[row] += slope * link[row]
    shrinkage = np.float32(curvature)
    for row in range(len(mean)):
        across = link[row]
        for column in range(len(mean)):
            # Grouped so, rounding keeps the matrix symmetric.
            covariance[row, column] -= shrinkage * (across * link[column])
