"""What a policy may answer: amounts for everyone at once, or quotes user by user."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from abm.arrays import FloatArray
from abm.errors import AbmError


@dataclass(frozen=True, eq=False)
class Offers:
    """One amount per user, and the order in which to serve them (by default, the scenario's).

    In the cascade world, an offer of 1 or more buys a seed while the budget lasts.

    Attributes:
        amounts: Money. Where there are vouchers, each amount is rounded down to one.
        chances: Each offer's chance of being taken. Offers that go out together then count against the budget
            at their expected cost, not at face value.
        budget: The policy's own pace through a total budget: what it may spend at this step, up to `terms.limit`.
    """

    amounts: ArrayLike
    order: ArrayLike | None = None
    chances: ArrayLike | None = None
    budget: float | None = None

    @classmethod
    def to_seeds(cls, seeds: ArrayLike, n_users: int) -> Offers:
        """Offer 1 to the users with these indices, best first, or to those in a boolean mask, and 0 to the rest."""
        given = np.asarray(seeds)
        if given.dtype == bool and given.shape == (n_users,):
            return cls(given.astype(np.float64))
        if given.ndim != 1 or (
            given.size and (given.dtype.kind not in "iu" or given.min() < 0 or given.max() >= n_users)
        ):
            raise AbmError(f"Seeds should be a list of indices from 0 to {n_users - 1}, not {given}.")
        ranked, amounts = pd.unique(given.astype(np.intp)), np.zeros(n_users)
        amounts[ranked] = 1
        return cls(amounts, np.concatenate([ranked, np.flatnonzero(amounts == 0)]))


@dataclass(frozen=True, eq=False)
class Quotes:
    """Offers made one user at a time, each in the light of the answers before it.

    Attributes:
        quote: `quote(user, remaining)` returns the amount to offer.
        hear: `hear(user, offer, adopted)` is told the offer as capped, and the answer.
    """

    quote: Callable[[int, float], float]
    hear: Callable[[int, float, bool], None]
    order: ArrayLike | None = None


@dataclass(frozen=True, eq=False)
class CompiledQuotes:
    """`Quotes` whose two functions are `abm.compute.kernel`s. Each takes `state`, a flat float64 array, first."""

    quote: Callable[[FloatArray, int, float], float]
    hear: Callable[[FloatArray, int, float, bool], None]
    state: FloatArray
    order: ArrayLike | None = None

    def interpreted(self) -> Quotes:
        return Quotes(partial(self.quote, self.state), partial(self.hear, self.state), self.order)


Allocation = ArrayLike | Offers | Quotes | CompiledQuotes
