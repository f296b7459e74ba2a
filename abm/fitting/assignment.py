"""How the log's offers were handed out, which decides what they can show about money."""

from dataclasses import dataclass

import numpy as np

from abm.arrays import BoolArray, FloatArray, IntArray

CLEAR = 3.3
"""A z-score that chance passes once in a thousand logs."""


@dataclass(frozen=True)
class Assignment:
    """What the offers look like beside the choices.

    Attributes:
        made: Some known answer followed an offer.
        between_users: In some step, users got different offers.
        within_users: Some user's offers changed, other than as everyone's did.
        aim: 1 if offers went to those who had adopted before, -1 if to the others, and 0 if neither is clear.
        adaptive: Offers followed changes in a user's own choices.
    """

    made: bool
    between_users: bool
    within_users: bool
    aim: int
    adaptive: bool


def examine(choices: IntArray, offers: FloatArray, counted: BoolArray) -> Assignment:
    """Examine [users, steps] arrays, of which `counted` marks the answers that the fit learns from."""
    some = slice(None, None, 1 + len(choices) // 200_000)
    made = bool(offers[counted].any())
    choices, offers, counted = choices[some], offers[some].astype(float), counted[some]
    known, tiny = choices >= 0, 1e-6 * offers.max()
    between = np.abs(_centred(offers, counted)).max(initial=0) > tiny
    within = np.abs(_centred(np.diff(offers), counted[:, 1:] & counted[:, :-1])).max(initial=0) > tiny

    # An offer can cause no earlier choice, but it may resemble the offer that did: so hold that offer fixed.
    pairs = known[:, :-1] & counted[:, 1:]
    before, after = _centred(offers[:, :-1], pairs), _centred(offers[:, 1:], pairs)
    fresh = after - before * (before * after).sum() / max((before**2).sum(), 1e-300)
    aim = _association(fresh * (np.abs(fresh) > tiny), _centred(choices[:, :-1], pairs))

    # Differences cancel whatever is fixed about a user, such as a leaning that the giver knew of.
    runs = known[:, :-3] & known[:, 1:-2]
    response = _association(_centred(np.diff(offers)[:, 2:], runs), _centred(np.diff(choices)[:, :-2], runs))
    return Assignment(made, bool(between), bool(within), int(np.sign(aim) * (abs(aim) > CLEAR)), abs(response) > CLEAR)


def _centred(values: FloatArray | IntArray, where: BoolArray) -> FloatArray:
    """Take each step's mean from the marked values, and zero the rest."""
    centred: FloatArray = (values - (values * where).sum(axis=0) / np.maximum(where.sum(axis=0), 1)) * where
    return centred


def _association(first: FloatArray, second: FloatArray) -> float:
    """Return the z-score of the product of two centred arrays, with users as the independent units."""
    products = (first * second).sum(axis=1)
    return float(products.sum() / max(np.linalg.norm(products), 1e-300))
