"""The response to money: what an offer adds to the utility of a user of sensitivity 1."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from abm.arrays import FloatArray


@dataclass(frozen=True)
class MoneyCurve:
    """A curve through (0, 0) that never falls, straight between its knots, with slope `tail` after the last."""

    amounts: FloatArray
    utilities: FloatArray
    tail: float

    @classmethod
    def through(cls, knots: FloatArray, values: FloatArray, tail_share: float) -> "MoneyCurve":
        """Return the nearest such curve to fitted values.

        Args:
            tail_share: No log shows what larger offers than its own would do. The curve goes on at this share of the
                slope of its upper half.
        """
        amounts, utilities = np.append(0.0, knots), np.append(0.0, np.maximum(isotonic_regression(values).x, 0))
        half = amounts[-1] / 2
        return cls(amounts, utilities, tail_share * (utilities[-1] - np.interp(half, amounts, utilities)) / (half or 1))

    def __call__(self, offers: FloatArray) -> FloatArray:
        beyond = np.maximum(offers - self.amounts[-1], 0)
        utilities: FloatArray = np.interp(offers, self.amounts, self.utilities) + self.tail * beyond
        return utilities

    def least_offers(self, utilities: FloatArray) -> FloatArray:
        """Return the least offer that adds each of these positive utilities: infinite if none does."""
        amounts = np.append(self.amounts, self.amounts[-1] + 1)
        heights = np.append(self.utilities, self.utilities[-1] + self.tail)
        below = np.searchsorted(self.utilities, utilities).clip(1) - 1
        with np.errstate(divide="ignore", invalid="ignore"):
            offers: FloatArray = (
                amounts[below] + (utilities - heights[below]) * (np.diff(amounts) / np.diff(heights))[below]
            )
        return offers
