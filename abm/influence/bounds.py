"""What a sample of reverse-reachable sets certifies: the bounds of OPIM-C (Tang, Tang, Xiao and Yuan 2018).

Each bound fails with a probability of at most δ. `log_inverse_risk` is ln(1 / δ), the paper's a.
"""

import math

import numpy as np

from abm.arrays import IntArray


def lower_bound(count: float, log_inverse_risk: float) -> float:
    """Bound from below the expectation of a number of sets."""
    if count <= log_inverse_risk:
        return 0.0
    return (math.sqrt(count + 2 * log_inverse_risk / 9) - math.sqrt(log_inverse_risk / 2)) ** 2 - log_inverse_risk / 18


def upper_bound(count: float, log_inverse_risk: float) -> float:
    """Bound from above the expectation of a number of sets."""
    return (math.sqrt(count + log_inverse_risk / 2) + math.sqrt(log_inverse_risk / 2)) ** 2


def lower_bound_of_seeds(covered: IntArray, n_users: int, log_inverse_risk: float) -> float:
    """Bound from below the expected number of sets that the seeds cover.

    The added seeds were chosen on this sample, so their bound must hold for every set of as many users.
    """
    n_added = len(covered) - 1
    log_sets = math.lgamma(n_users + 1) - math.lgamma(n_added + 1) - math.lgamma(n_users - n_added + 1)
    return max(lower_bound(covered[0], log_inverse_risk), lower_bound(covered[-1], log_inverse_risk + log_sets))


def upper_bound_of_optimum(covered: IntArray, k: int, log_inverse_risk: float) -> float:
    """Bound from above the expected number of sets that the best k users cover.

    After any number of greedy picks, each of those users would add no more than the next pick did.
    """
    gains = np.diff(covered)
    return upper_bound((covered[:-1] + k * gains).min(), log_inverse_risk) if len(gains) else math.inf
