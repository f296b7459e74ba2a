"""How users respond to money, in the form that the planner asks for: each one's best offer, given their worth."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import ndtr

from abm.arrays import FloatArray, IntArray


class Response(Protocol):
    def best_offers(self, worth: FloatArray, fee: float) -> tuple[FloatArray, FloatArray]:
        """Return the amount that maximises chance × (worth − amount) − fee × amount for each user, and its chance."""

    def take(self, users: IntArray) -> Response:
        """Return the response of these users alone."""


@dataclass(frozen=True, eq=False)
class ChanceTable:
    """Each user's chance of adopting at each of a few amounts.

    Attributes:
        amounts: The offers to choose among, ascending from 0.
        chances: A row per user and a column per amount.
    """

    amounts: FloatArray
    chances: FloatArray

    def best_offers(self, worth: FloatArray, fee: float) -> tuple[FloatArray, FloatArray]:
        gains = self.chances * (worth[:, None] - self.amounts) - fee * self.amounts
        best = gains.argmax(axis=1)  # the smallest of equals
        return self.amounts[best], self.chances[np.arange(len(best)), best]

    def take(self, users: IntArray) -> ChanceTable:
        return ChanceTable(self.amounts, self.chances[users])


class NormalPrices(NamedTuple):
    """Each user's price as a normal distribution.

    Attributes:
        refused, accepted: Offers that the price is known to be above, and at most.
        noise: The part of every variance that no answer can remove.
    """

    mean: FloatArray
    deviation: FloatArray
    refused: FloatArray
    accepted: FloatArray
    noise: float

    def chances(self, offers: FloatArray | float) -> FloatArray:
        within = ndtr((offers - self.mean) / self.deviation)
        return np.where(offers >= self.accepted, 1.0, within * (offers > self.refused))

    def take(self, users: IntArray | slice) -> NormalPrices:
        arrays = self.mean[users], self.deviation[users], self.refused[users], self.accepted[users]
        return NormalPrices(*arrays, self.noise)
