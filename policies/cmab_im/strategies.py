"""The probabilities and user values that each strategy hands to the oracle."""

import numpy as np

import abm
from abm.arrays import FloatArray, IntArray
from abm.compute import kernel
from policies.cmab_im.arms import Arms

OPTIMISM = 0.5
"""How many standard deviations `optimistic` adds at the start of a campaign."""


def upper_bounds(arms: Arms, step: int, cap: float) -> FloatArray:
    """CUCB: min(μ + √(3 ln s / (2 T)), cap). An edge never tried stands at the cap."""
    bonus = np.sqrt(np.divide(1.5 * np.log(step), arms.trials, out=np.ones_like(arms.trials), where=arms.trials > 0))
    bounds: FloatArray = np.minimum(arms.estimates + bonus, cap)
    return bounds


def posterior_draw(arms: Arms, rng: np.random.Generator) -> FloatArray:
    """Thompson sampling: Beta(X, T − X), with the prior's counts. Where either is 0, that is the estimate itself."""
    drawn = arms.estimates.copy()
    unsure = np.flatnonzero((drawn > 0) & (drawn < 1))
    evidence = arms.evidence[unsure]
    drawn[unsure] = rng.beta(drawn[unsure] * evidence, (1 - drawn[unsure]) * evidence)
    return drawn


def novelty(arms: Arms, network: abm.Topology) -> FloatArray:
    """Strategic exploration: a user is worth Σ 1 / (T + 1) over their out-edges."""
    return np.bincount(network.sources, 1 / (arms.trials + 1), network.n_users).astype(np.float64)


def optimistic(arms: Arms, network: abm.Topology, share_left: float) -> FloatArray:
    """Raise the sum of each user's out-edges by a part of its posterior standard deviation (ours).

    The part shrinks to nothing as the campaign runs out of rounds in which to profit from what it learns.
    """
    weights = arms.evidence
    _raise(arms.estimates, weights, network.sources, np.zeros(network.n_users), OPTIMISM * np.sqrt(share_left))
    return weights


@kernel
def _raise(estimates: FloatArray, values: FloatArray, sources: IntArray, totals: FloatArray, part: float) -> None:
    """Turn `values` from each edge's evidence into its variance, and then into its raised estimate."""
    for edge in range(len(values)):
        values[edge] = estimates[edge] * (1 - estimates[edge]) / (values[edge] + 1)
        totals[sources[edge]] += values[edge]
    for edge in range(len(values)):
        rise = values[edge] / np.sqrt(totals[sources[edge]]) if values[edge] else 0
        values[edge] = min(estimates[edge] + part * rise, 1)
