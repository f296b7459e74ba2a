"""What may be offered at one step. Every cap on an offer is in `permitted`."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from abm.arrays import BoolArray, FloatArray, IntArray, frozen
from abm.compute import kernel
from abm.errors import AbmError
from abm.policy.offers import Offers

ROUNDING = 1e-12
"""A voucher still fits into a sum that falls short of it by this share."""

_EVERYONE = frozen(np.empty(0, dtype=bool))


class Caps(NamedTuple):
    """The terms as kernels take them. An empty array restricts nothing."""

    max_offer: float
    vouchers: FloatArray
    eligible: BoolArray


@kernel
def permitted(asked: float, remaining: float, max_offer: float, vouchers: FloatArray) -> float:
    """Return the largest offer that is allowed, and is no more than was asked or than remains."""
    offer = min(asked, max_offer, remaining)
    if len(vouchers):
        most, offer = offer * (1 + ROUNDING), 0.0
        for at in range(len(vouchers)):
            offer = vouchers[at] if vouchers[at] <= most else offer
    return offer


def largest_offer(vouchers: tuple[float, ...] | None, money_scale: float) -> float:
    return vouchers[-1] if vouchers else money_scale


@dataclass(frozen=True, eq=False)
class Terms:
    """What may be offered now. All sums are money.

    Attributes:
        budget: This step's budget: less any earlier overrun, and at most an even share of what is left of a total.
        limit: The most that a policy may take as this step's budget, if it sets its own pace.
        remaining: What is left for the whole campaign.
        steps_left: The paid steps to come, with this one.
        face_limit: The most that offers which go out together may add up to, however unlikely they are to be taken.
        money_scale: The money that is worth one unit of utility.
        vouchers: The only amounts that may be offered, ascending; empty if any may.
        eligible: Who may get an offer; None if all may.
    """

    budget: float
    limit: float
    remaining: float
    steps_left: int
    face_limit: float
    money_scale: float = 1.0
    vouchers: tuple[float, ...] = ()
    delivery: Literal["in-turn", "together"] = "in-turn"
    eligible: BoolArray | None = None

    @property
    def max_offer(self) -> float:
        return largest_offer(self.vouchers, self.money_scale)

    @property
    def caps(self) -> Caps:
        eligible = _EVERYONE if self.eligible is None else self.eligible
        return Caps(float(self.max_offer), _as_array(self.vouchers), eligible)

    def budget_for(self, allocation: Any) -> float:
        """Return this step's budget: the policy's own if it sets one, as far as the limit allows."""
        if not isinstance(allocation, Offers) or allocation.budget is None:
            return self.budget
        if not isinstance(allocation.budget, int | float | np.number) or not allocation.budget >= 0:
            raise AbmError(f"The policy set this step's budget to {allocation.budget!r}, but it is a number from 0 up.")
        return min(float(allocation.budget), self.limit)

    def capped(self, amounts: FloatArray) -> tuple[FloatArray, bool]:
        """Return the amounts as they may be offered while the budget lasts, and whether all were valid offers."""
        offers = np.array(amounts, dtype=np.float64)
        valid = _cap(offers, float(self.max_offer), _as_array(self.vouchers))
        if self.eligible is not None:
            offers *= self.eligible
        return offers, valid

    def send(self, offers: Offers) -> FloatArray:
        """Return what goes out of offers that are sent together.

        They are counted against the budget in their order: at face value, or times their chance if that is given.
        """
        amounts, valid = self.capped(np.asarray(offers.amounts, dtype=np.float64))
        if not valid:
            raise AbmError("An offer is a finite number and cannot be negative.")
        order = np.arange(len(amounts)) if offers.order is None else np.asarray(offers.order)
        budget, chances = self.budget_for(offers), _checked_chances(offers.chances, len(amounts))
        face_limit = self.face_limit if budget else 0.0
        _send(amounts, chances, order.astype(np.int32), float(budget), float(face_limit), self.caps)
        return amounts


@lru_cache(64)
def _as_array(vouchers: tuple[float, ...]) -> FloatArray:
    return np.array(vouchers, dtype=np.float64)


def _checked_chances(given: ArrayLike | None, n_users: int) -> FloatArray:
    problem = AbmError(f"The policy's chances should be {n_users:,} numbers from 0 to 1, one for each offer.")
    try:
        chances = np.ones(n_users) if given is None else np.array(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise problem from None
    if chances.shape != (n_users,) or not ((chances >= 0) & (chances <= 1)).all():
        raise problem
    return chances


@kernel
def _cap(offers: FloatArray, max_offer: float, vouchers: FloatArray) -> bool:
    valid = True
    for user in range(len(offers)):
        valid &= (offers[user] >= 0) & (offers[user] < np.inf)
        offers[user] = permitted(offers[user], np.inf, max_offer, vouchers)
    return bool(valid)


@kernel
def _send(
    amounts: FloatArray, chances: FloatArray, order: IntArray, budget: float, face_limit: float, caps: Caps
) -> None:
    for user in order:
        affordable = min(budget / chances[user], face_limit) if chances[user] else face_limit
        amounts[user] = offer = permitted(amounts[user], affordable, caps.max_offer, caps.vouchers)
        budget, face_limit = max(budget - offer * chances[user], 0.0), max(face_limit - offer, 0.0)
