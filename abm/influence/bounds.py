"""What a sample of reverse-reachable sets certifies: the bounds of OPIM-C (Tang, Tang, Xiao and Yuan 2018).

Each bound fails with a probability of at most exp(−surprise).
"""

import math

import numpy as np

from abm.arrays import IntArray


def at_least(count: float, surprise: float) -> float:
    """Bound from below the expectation of a number of sets."""
    if count <= surprise:
        return 0.0
    return (math.sqrt(count + 2 * surprise / 9) - math.sqrt(surprise / 2)) ** 2 - surprise / 18


def at_most(count: float, surprise: float) -> float:
    """Bound from above the expectation of a number of sets."""
    return (math.sqrt(count + surprise / 2) + math.sqrt(surprise / 2)) ** 2


def least_of_ours(covered: IntArray, n_users: int, surprise: float) -> float:
    """Bound from below the expected number of sets that the seeds cover.

    The added seeds were chosen on this sample, so their bound must hold for every set of as many users.
    """
    n_added = len(covered) - 1
    log_sets = math.lgamma(n_users + 1) - math.lgamma(n_added + 1) - math.lgamma(n_users - n_added + 1)
    return max(at_least(covered[0], surprise), at_least(covered[-1], surprise + log_sets))


def most_of_any(covered: IntArray, k: int, surprise: float) -> float:
    """Bound from above the expected number of sets that the best k users cover.

    After any number of greedy picks, each of those users would add no more than the next pick did.
    """
    gains = np.diff(covered)
    return at_most((covered[:-1] + k * gains).min(), surprise) if len(gains) else math.inf
