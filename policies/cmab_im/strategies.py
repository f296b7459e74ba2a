"""The probabilities and user values that each strategy hands to the oracle."""

import numpy as np

from abm.arrays import FloatArray, IntArray
from abm.compute import kernel
from policies.cmab_im.arms import Arms

OPTIMISM = 0.5
"""How many standard deviations `optimistic` adds at the start of a campaign."""


def upper_bounds(arms: Arms, round_: int, cap: float) -> FloatArray:
    """CUCB: min(μ + √(3 ln s / (2 T)), cap). An edge never tried stands at the cap."""
    bonus = np.sqrt(np.divide(1.5 * np.log(round_), arms.trials, out=np.ones(len(arms.trials)), where=arms.trials > 0))
    bounds: FloatArray = np.minimum(arms.estimates() + bonus, cap)
    return bounds


def posterior_draw(arms: Arms, rng: np.random.Generator) -> FloatArray:
    """Thompson sampling: Beta(X, T − X), with the prior's counts. Where either is 0, that is the estimate itself."""
    evidence = np.empty(len(arms.trials))
    drawn = arms.estimates(evidence)
    unsure = np.flatnonzero((drawn > 0) & (drawn < 1))
    drawn[unsure] = rng.beta(drawn[unsure] * evidence[unsure], (1 - drawn[unsure]) * evidence[unsure])
    return drawn


def exploration_values(arms: Arms) -> FloatArray:
    """Strategic exploration: a user is worth Σ 1 / (T + 1) over their out-edges."""
    return np.bincount(arms.network.sources, 1 / (arms.trials + 1), arms.network.n_users).astype(np.float64)


def optimistic(arms: Arms, share_left: float) -> FloatArray:
    """Raise the sum of each user's out-edges by a part of its posterior standard deviation (ours).

    The part shrinks to nothing as the campaign runs out of rounds in which to profit from what it learns.
    """
    evidence = np.empty(len(arms.trials))
    estimates = arms.estimates(evidence)
    _raise(estimates, evidence, arms.network.sources, arms.network.n_users, OPTIMISM * np.sqrt(share_left))
    return estimates


@kernel
def _raise(estimates: FloatArray, evidence: FloatArray, sources: IntArray, n_users: int, part: float) -> None:
    """Raise the estimates in place. The evidence is overwritten."""
    variances, totals = evidence, np.zeros(n_users)
    for edge in range(len(estimates)):
        variances[edge] = estimates[edge] * (1 - estimates[edge]) / (evidence[edge] + 1)  # σ² of a Beta
        totals[np.uint32(sources[edge])] += variances[edge]
    for user in range(n_users):
        totals[user] = part / np.sqrt(totals[user]) if totals[user] else 0.0
    for edge in range(len(estimates)):
        rise = variances[edge] * totals[np.uint32(sources[edge])]  # part × σ² / √Σσ², which sums to part × √Σσ²
        estimates[edge] = min(estimates[edge] + rise, 1.0)
