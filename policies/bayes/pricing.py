"""The best offer to each user, given what is believed of their price and what they are worth.

(1)  For this step alone, the best offer v* maximises   chance(v) (worth − v) − fee × v.
(2)  A lower offer that is taken also saves v* − v at each of h later steps. That adds h chance(v) (v* − v),
     and gives Eq. 1 again, for a user who is worth   (worth + h v*) / (1 + h).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

import abm
from abm.arrays import FloatArray, IntArray
from abm.compute import USERS_PER_BLOCK, in_blocks, kernel
from abm.inference import ChanceTable, NormalPrices, Response

PROBING, MOST_PROBING = 0.03, 3.0
"""h is this share of the steps left, and at most that many, since a user's price soon moves with their influencers."""

RETENTION_BONUS = 1.2
"""Keeping an adopter is worth more than winning one: every change blurs what is known of the followers' prices."""

DELAYED_SHARE = 0.5
"""The share of a user's effect on others that is still to come after each step, and lost if the campaign ends."""

Z_STEP = 0.1
ZS = np.arange(-50, 46) * Z_STEP
"""The offers considered, in standard deviations above the mean price."""

CDF, PDF = ndtr(ZS), np.exp(-(ZS**2) / 2) / np.sqrt(2 * np.pi)


def reach_now(observation: abm.Observation, reach: FloatArray) -> FloatArray:
    """Return what each user's adoption at this step is worth, in adopters, before the campaign ends."""
    realised = 1 - DELAYED_SHARE ** (observation.campaign.steps - observation.step)
    worth: FloatArray = 1 + (reach * np.where(observation.adopted, RETENTION_BONUS, 1) - 1) * realised
    return worth


def probing_now(terms: abm.Terms) -> float:
    """Return h."""
    return min(PROBING * (terms.steps_left - 1), MOST_PROBING)


def response_to(terms: abm.Terms, prices: NormalPrices, probing: FloatArray | float, calibration: float) -> Response:
    """Return the users' response to the amounts that may be offered. `calibration` multiplies every chance."""
    response: Response = AnyAmount(prices, float(terms.max_offer), calibration)
    if terms.vouchers:
        amounts = np.array([0.0, *terms.vouchers])
        chances = np.column_stack([prices.chances(amount) for amount in amounts])
        response = ChanceTable(amounts, np.minimum(calibration * chances, 1))
    learnable = np.maximum(1 - prices.noise / prices.deviation**2, 0)
    return Probing(response, probing * learnable)


class Probing(NamedTuple):
    """A response whose offers are lowered for what the answers teach (Eq. 2). `steps` holds each user's h."""

    response: Response
    steps: FloatArray

    def best_offers(self, worth: FloatArray, fee: float) -> tuple[FloatArray, FloatArray]:
        myopic, _ = self.response.best_offers(worth, fee)
        return self.response.best_offers((worth + self.steps * myopic) / (1 + self.steps), fee)

    def take(self, users: IntArray) -> Probing:
        return Probing(self.response.take(users), self.steps[users])


class AnyAmount(NamedTuple):
    """The response to offers of any size up to `max_offer`."""

    prices: NormalPrices
    max_offer: float
    calibration: float

    def best_offers(self, worth: FloatArray, fee: float) -> tuple[FloatArray, FloatArray]:
        amounts, chances = np.empty((2, len(worth)))
        in_blocks(_best_offers, len(worth), USERS_PER_BLOCK, self, worth, fee, amounts, chances)
        return amounts, chances

    def take(self, users: IntArray) -> AnyAmount:
        return self._replace(prices=self.prices.take(users))


@kernel
def _best_offers(
    start: int, stop: int, response: AnyAmount, worth: FloatArray, fee: float, amounts: FloatArray, chances: FloatArray
) -> None:
    """Fill in each offer and its chance of being taken.

    With v = mean + z × deviation, Eq. 1 peaks where (worth − mean) / deviation = z + (Φ(z) + fee) / φ(z).
    """
    means, deviations, refused, accepted, _ = response.prices
    surpluses = ZS + (CDF + fee) / PDF
    lowest = surpluses.argmin()  # with a fee, the right side rises only from here on
    for user in range(start, stop):
        if accepted[user] <= 0:  # known to adopt unpaid, as in time most are
            amounts[user], chances[user] = 0.0, min(response.calibration, 1)
            continue
        mean, deviation = means[user], deviations[user]
        best = mean + deviation * _z_at(surpluses, lowest, (worth[user] - mean) / deviation)
        amount = max(min(best, response.max_offer, worth[user], accepted[user]), 0)
        chance = _chance(amount, mean, deviation, refused[user], accepted[user])
        if fee:  # the peak may then be lower than what no offer earns
            unpaid = _chance(0.0, mean, deviation, refused[user], accepted[user])
            if chance * (worth[user] - amount) - fee * amount < unpaid * worth[user]:
                amount, chance = 0.0, unpaid
        amounts[user], chances[user] = amount, min(response.calibration * chance, 1)


@kernel
def _z_at(values: FloatArray, at: int, value: float) -> float:
    """Return the z, from `ZS[at]` up, at which these rising values reach one value."""
    for stride in (64, 32, 16, 8, 4, 2, 1):
        trial = min(at + stride, len(ZS) - 2)
        at = trial if values[trial] < value else at
    return float(ZS[at] + Z_STEP * min(max((value - values[at]) / (values[at + 1] - values[at]), 0), 1))


@kernel
def _chance(amount: float, mean: float, deviation: float, refused: float, accepted: float) -> float:
    """Return `NormalPrices.chances` for one user, from the table."""
    place = min(max(((amount - mean) / deviation - ZS[0]) / Z_STEP, 0), len(ZS) - 1.001)
    at = int(place)
    chance = CDF[at] + (place - at) * (CDF[at + 1] - CDF[at])
    return 1.0 if amount >= accepted else 0.0 if amount <= refused else float(chance)
