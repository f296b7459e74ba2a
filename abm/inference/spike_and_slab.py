"""A prior for populations in which most users heed a few of their neighbours and ignore the rest.

A weight is then a mixture of two normals, a *slab* for those that matter and a *spike* near 0. Expectation
propagation (Minka 2001) stands one normal factor in for it, fitted to all else that is known of the weight.
"""

import math

from abm.compute import kernel

SLAB_SHARE = 0.9
"""The part of a user's total influence that lies in the slab."""

SLAB_VARIANCE = 0.6
"""As a multiple of the square of the slab's mean."""

SPIKE_VARIANCE = 0.05
LEAST_PRECISION = 0.3
"""These two are multiples of the whole mixture's."""

MOST_SLAB_CHANCE = 0.8
"""Weights that are more even than this do as well with a plain normal."""


@kernel
def slab_chance(mean: float, variance: float) -> float:
    """Return the chance of the slab that gives the mixture about this mean and variance."""
    return 1.5 * mean**2 / (mean**2 + variance)


@kernel
def mixture_factor(mean: float, variance: float, precision: float, pull: float) -> tuple[float, float]:
    """Return the precision and pull (precision × mean) of the normal factor that stands in for the mixture.

    `mean` and `variance` are the mixture's; `precision` and `pull` sum up all else that is known of the weight.
    """
    chance = slab_chance(mean, variance)
    slab = SLAB_SHARE * mean / chance
    slab_mean, slab_variance, for_slab = _posterior(slab, SLAB_VARIANCE * slab**2, precision, pull)
    spike = (1 - SLAB_SHARE) * mean / (1 - chance)
    spike_mean, spike_variance, for_spike = _posterior(spike, SPIKE_VARIANCE * variance, precision, pull)
    chance /= chance + (1 - chance) * math.exp(min(for_spike - for_slab, 50))
    apart = slab_mean - spike_mean
    matched = chance * slab_variance + (1 - chance) * (spike_variance + chance * apart**2)
    factor = max(1 / matched - precision, LEAST_PRECISION / variance)
    return factor, (spike_mean + chance * apart) * (precision + factor) - pull


@kernel
def _posterior(mean: float, variance: float, precision: float, pull: float) -> tuple[float, float, float]:
    """Return the mean, variance and log evidence (but for a constant) of one normal, given all else."""
    narrowed = 1 / (1 / variance + precision)
    moved = narrowed * (mean / variance + pull)
    return moved, narrowed, (math.log(narrowed / variance) + moved**2 / narrowed - mean**2 / variance) / 2
