"""How users respond to money, in the form that the planner asks for: each one's best offer, given their worth."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import ndtr

from abm.arrays import FloatArray, IntArray, frozen
from abm.compute import USERS_PER_BLOCK, in_blocks, kernel
from abm.errors import AbmError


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
        if self.chances.shape != (len(worth), len(self.amounts)):
            raise AbmError(f"Chances of shape {self.chances.shape} lack a row per user or a column per amount.")
        best = np.empty((2, len(worth)))
        in_blocks(_best_columns, len(worth), USERS_PER_BLOCK, self.amounts, self.chances, worth, float(fee), best)
        return best[0], best[1]

    def take(self, users: IntArray) -> ChanceTable:
        return ChanceTable(self.amounts, self.chances[users])


@kernel
def _best_columns(
    start: int, stop: int, amounts: FloatArray, chances: FloatArray, worth: FloatArray, fee: float, best: FloatArray
) -> None:
    """Fill in each user's best amount, the smallest of equals, and below it its chance."""
    for user in range(np.uint64(start), np.uint64(stop)):
        chosen, most = 0, -np.inf
        for column in range(len(amounts)):
            gain = chances[user, column] * (worth[user] - amounts[column]) - fee * amounts[column]
            chosen, most = column if gain > most else chosen, max(gain, most)
        best[0, user], best[1, user] = amounts[chosen], chances[user, chosen]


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

    @classmethod
    def unbounded(cls, mean: FloatArray, deviation: FloatArray, noise: float) -> NormalPrices:
        """Return prices of which no bound is known."""
        infinite = np.full(len(mean), np.inf)
        return cls(frozen(mean.view()), frozen(deviation.view()), frozen(-infinite), frozen(infinite), noise)

    def chances(self, offers: FloatArray | float) -> FloatArray:
        within = ndtr((offers - self.mean) / self.deviation)
        return np.where(offers >= self.accepted, 1.0, within * (offers > self.refused))

    def take(self, users: IntArray | slice) -> NormalPrices:
        return NormalPrices._make([*(frozen(each[users]) for each in self[:4]), self.noise])
