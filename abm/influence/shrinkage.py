"""Steady a sample's counts with what the paths out of each user predict (empirical Bayes).

Where many users are nearly equal, those in the most sets are mostly the lucky ones. There the sum of the
probabilities of a user's short paths is close to proportional to their spread, and has no noise. How close is
measured on the sample itself, so where the paths mislead they count for little.
"""

import math
from typing import NamedTuple

import numpy as np

from abm.arrays import FloatArray, IntArray

HOPS = 3
"""The longest paths that are counted."""

_CLASS_ENDS = 1000 * 4 ** np.arange(12)  # users are fitted in classes, by the rank of their paths
_TINY = 1e-6


class Prior(NamedTuple):
    """For each user, a Gamma prior on the number of sets that they are expected to be in.

    Attributes:
        strengths: What each is worth, in sets: 1 over its relative variance.
    """

    means: FloatArray
    strengths: FloatArray

    def posterior(self, counts: IntArray) -> FloatArray:
        """Return each user's expected count, kept within what their own count allows."""
        means = self.means * (self.strengths + counts) / (self.strengths + self.means)
        # A count's root has a deviation of 1/2, and the largest of n errors is about √(2 ln n) deviations.
        roots, margin = np.sqrt(counts), math.sqrt(math.log(len(counts)) / 2)
        allowed: FloatArray = np.sqrt(means).clip(roots - margin, roots + margin) ** 2
        return allowed


def fit_prior(paths: FloatArray, counts: IntArray) -> Prior:
    """Scale the path sums to the counts, and judge how well they then fit."""
    paths = np.maximum(paths, _TINY)
    floors = np.sort(paths)[-_CLASS_ENDS[len(paths) > 2 * _CLASS_ENDS]]
    classes = np.digitize(paths, floors)
    sizes = np.maximum(np.bincount(classes), 1)

    def class_mean(values: FloatArray | IntArray) -> FloatArray:
        return np.bincount(classes, values) / sizes

    scales = np.maximum(class_mean(counts), 1 / sizes) / np.maximum(class_mean(paths), _TINY)
    means = paths * scales[classes]
    # A Poisson count's variance is its mean. Whatever more there is, is the prior's, give or take its standard error.
    excess = ((counts - means) ** 2 - counts) / means**2
    variances = np.maximum(class_mean(excess), 0) + np.sqrt(class_mean(excess**2) / sizes)
    return Prior(means, 1 / np.maximum(variances, _TINY)[classes])
