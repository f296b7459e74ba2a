"""How the log's offers were handed out, which decides what they can show about money.

Offers are *aimed* if a user's earlier choices foretell them. Whoever aimed may also have known what the log does
not, so money is judged by the steps whose offers look like a lottery, where there are any.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from abm.arrays import BoolArray, FloatArray, IntArray

MOST_USERS = 100_000
"""A sample of this many tells as well as all."""

N_PREDICTORS = 3


@dataclass(frozen=True)
class Assignment:
    """What the offers look like beside the choices.

    Attributes:
        made: Some known answer followed an offer.
        between_users: In some step, users got different offers.
        within_users: Some user's offers changed, other than as everyone's did.
        aimed, by_lot: For each step, whether its offers were aimed, and whether they clearly were not.
        aim: In aimed steps, the correlation of the offer with having adopted before.
        foretold: In aimed steps, the mean share of the offers' variance that earlier choices explain.
    """

    made: bool
    between_users: bool
    within_users: bool
    aimed: BoolArray
    by_lot: BoolArray
    aim: float = 0.0
    foretold: float = 0.0


def examine(choices: IntArray, offers: FloatArray, counted: BoolArray, randomised: bool) -> Assignment:
    """Examine [users, steps] arrays, of which `counted` marks the answers that the fit learns from."""
    made, some = bool(offers[counted].any()), slice(None, None, 1 + len(choices) // MOST_USERS)
    choices, offers, counted = choices[some], offers[some] / (offers.max() or 1), counted[some]
    varied = _varies(offers, counted)
    within = _varies(np.diff(offers), counted[:, 1:] & (choices[:, :-1] >= 0)).any()

    # For each step: how well earlier choices foretell its offers, alone and beyond what earlier offers do.
    alone, beyond, aims = np.zeros((3, len(varied)))
    sizes, known = counted.sum(axis=0), choices >= 0
    usual = (np.cumsum(choices == 1, axis=1) + 0.5) / (np.cumsum(known, axis=1) + 1)
    usual_offer = np.cumsum(offers, axis=1) / np.arange(1, len(varied) + 1)
    for step in np.flatnonzero(varied[1:] & (not randomised)) + 1:
        before = counted[:, step], step - 1
        last = np.where(known[before], choices[before], usual[before])
        predictors = np.column_stack([last + usual[before], usual[before], usual[before] ** 2])
        given, earlier = offers[counted[:, step], step], np.column_stack([offers[before], usual_offer[before]])
        alone[step], aims[step] = _explained(given, predictors), correlation(given, predictors[:, 0])
        # An offer can cause no earlier choice, but it may resemble the offer that did.
        beyond[step] = _explained(_residual(given, earlier), _residual(predictors, earlier))

    tested, scores = np.count_nonzero(alone > 1e-9), sizes * beyond
    clear = tested and (
        scores.sum() > chdtri(N_PREDICTORS * tested, 5e-4) or scores.max() > chdtri(N_PREDICTORS, 5e-4 / tested)
    )
    if not clear or alone.max() < 0.01:
        return Assignment(made, bool(varied.any()), bool(within), np.zeros_like(varied), varied)
    # A step passes for a lottery only if there are users enough to tell it from the aimed ones.
    chance = np.maximum(chdtri(N_PREDICTORS, 0.01) / np.maximum(sizes, 1), 0.002)
    by_lot = (alone > 1e-9) & (alone < chance) & (alone.max() > 4 * chance)
    aimed = varied & ~by_lot
    aim, foretold = (float(np.average(each, weights=alone * aimed)) for each in (aims, alone))
    return Assignment(made, True, bool(within), aimed, by_lot, aim, foretold)


def _varies(values: FloatArray, where: BoolArray) -> BoolArray:
    """Return the steps at which the marked values differ."""
    spread = values.max(axis=0, where=where, initial=-np.inf) - values.min(axis=0, where=where, initial=np.inf)
    varies: BoolArray = spread > 1e-9
    return varies


def _residual(values: FloatArray, features: FloatArray) -> FloatArray:
    """Return what is left of the values after their least-squares fit by the features and a constant."""
    values, features = values - values.mean(axis=0), features - features.mean(axis=0)
    left: FloatArray = values - features @ np.linalg.solve(
        features.T @ features + 1e-9 * np.eye(features.shape[1]), features.T @ values
    )
    return left


def _explained(values: FloatArray, features: FloatArray) -> float:
    """Return R²."""
    return float(1 - _residual(values, features).var() / values.var()) if values.var() > 1e-12 else 0.0


def correlation(first: FloatArray, second: FloatArray) -> float:
    return float(np.mean((first - first.mean()) * second) / max(first.std() * second.std(), 1e-9))
