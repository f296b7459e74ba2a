"""The best offer to each user, given what is believed of their price and what they are worth.

An offer that lies z deviations above the mean price is taken with chance Φ(z), and earns

    Φ(z) (worth − offer) − fee × offer + curiosity × deviation × φ(z)

The last term stands for what the answer is worth to the steps to come.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

import abm
from abm.arrays import FloatArray, IntArray
from abm.compute import USERS_PER_BLOCK, in_blocks, kernel
from abm.inference import ChanceTable, NormalPrices, Response

CURIOSITY = 2.0

MOST_OVER_WORTH = 1.5
"""Curiosity may take an offer to this multiple of what the user is worth."""

Z_STEP = 0.1
ZS = np.arange(-50, 46) * Z_STEP
"""The offers considered, in standard deviations above the mean price."""

CDF, PDF = ndtr(ZS), np.exp(-(ZS**2) / 2) / np.sqrt(2 * np.pi)


def response_to(terms: abm.Terms, prices: NormalPrices, curiosity: float, calibration: float) -> Response:
    """Return the users' response to the amounts that may be offered. `calibration` multiplies every chance."""
    if not terms.vouchers:
        return AnyAmount(prices, float(terms.max_offer), curiosity, calibration)
    amounts = np.array([0.0, *terms.vouchers])
    chances = np.column_stack([prices.chances(amount) for amount in amounts])
    zs = (amounts - prices.mean[:, None]) / prices.deviation[:, None]
    learnable = np.maximum(prices.deviation - prices.noise / prices.deviation, 0)
    bonus = curiosity * learnable[:, None] * np.interp(zs, ZS, PDF) * (chances > 0) * (chances < 1)
    return ChanceTable(amounts, np.minimum(calibration * chances, 1), calibration * bonus)


class AnyAmount(NamedTuple):
    """The response to offers of any size up to `max_offer`."""

    prices: NormalPrices
    max_offer: float
    curiosity: float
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

    The earnings peak where (worth − mean) / deviation = (1 + curiosity) z + (Φ(z) + fee) / φ(z).
    """
    means, deviations, refused, accepted, noise = response.prices
    ratios = (CDF + fee) / PDF
    lowest = ratios.argmin()  # with a fee, the right side rises only from here on
    for user in range(start, stop):
        mean, deviation = means[user], deviations[user]
        curiosity = response.curiosity * max(1 - noise / deviation**2, 0)
        best = mean + deviation * _root(1 + curiosity, ratios, lowest, (worth[user] - mean) / deviation)
        amount = max(min(best, response.max_offer, MOST_OVER_WORTH * worth[user], accepted[user]), 0)
        chance = _chance(amount, mean, deviation, refused[user], accepted[user])
        if fee:  # the peak may then be lower than the earnings with no offer
            unpaid = _chance(0.0, mean, deviation, refused[user], accepted[user])
            if chance * (worth[user] - amount) - fee * amount < unpaid * worth[user]:
                amount, chance = 0.0, unpaid
        amounts[user], chances[user] = amount, min(response.calibration * chance, 1)


@kernel
def _root(slope: float, ratios: FloatArray, at: int, value: float) -> float:
    """Return the z, from `ZS[at]` up, at which slope × z + ratios reaches a value."""
    for stride in (64, 32, 16, 8, 4, 2, 1):
        trial = min(at + stride, len(ZS) - 2)
        at = trial if slope * ZS[trial] + ratios[trial] < value else at
    rise = slope * Z_STEP + ratios[at + 1] - ratios[at]
    return float(ZS[at] + Z_STEP * min(max((value - slope * ZS[at] - ratios[at]) / rise, 0), 1))


@kernel
def _chance(amount: float, mean: float, deviation: float, refused: float, accepted: float) -> float:
    """Return `NormalPrices.chances` for one user, from the table."""
    place = min(max(((amount - mean) / deviation - ZS[0]) / Z_STEP, 0), len(ZS) - 1.001)
    at = int(place)
    chance = CDF[at] + (place - at) * (CDF[at + 1] - CDF[at])
    return 1.0 if amount >= accepted else 0.0 if amount <= refused else float(chance)
