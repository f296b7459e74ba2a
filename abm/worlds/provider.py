"""The world as one provider meets it: their money, their view of the options, and the checks on their offers."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from abm.arrays import BoolArray, FloatArray, IntArray, frozen
from abm.compute import kernel
from abm.errors import AbmError
from abm.log import TARGET, UNKNOWN, Log, Snapshot
from abm.policy.observation import ServingOrder
from abm.policy.offers import Offers
from abm.scenario.roster import both
from abm.scenario.scenario import Scenario
from abm.worlds.account import Account, campaign_of


class Provider:
    """One provider's side of a run. They see their own option as option 0, in the target's place.

    Attributes:
        log: Their own offers and the users' choices, as they see them. It keeps only the last step unless told.
        step, terms: The next step, and what they may offer at it.
        view: For each option, its number as they see it. Applied twice, it changes nothing.
    """

    def __init__(self, scenario: Scenario, order: ServingOrder, option: int = TARGET) -> None:
        self.scenario, self.order, self.option = scenario, order, option
        self.campaign = campaign_of(scenario)
        self.needs: Collection[str] = ()
        self.log = Log()
        self.log.keeps_all = False
        self.step = 1
        self.view = np.arange(scenario.n_options, dtype=np.int16)
        self.view[[TARGET, option]] = option, TARGET
        self._account, self._roster = Account(scenario), scenario.roster
        self.open_step(scenario.roster.present_at(1))

    def sees(self, choices: IntArray) -> IntArray:
        if self.option == TARGET:
            return choices
        return frozen(np.where(choices == UNKNOWN, choices, self.view[choices]))

    def note(self, snapshot: Snapshot, spent: float) -> None:
        self.log.append(snapshot)
        self._account.charge(spent)
        self.step = snapshot.step + 1

    def open_step(self, present: BoolArray | None) -> None:
        self.terms = self._account.terms(self.step, both(self._roster.eligible, present))

    def checked_offers(self, allocation: Any) -> Offers:
        """Return the offers with amounts of their own, capped by all the terms but the budget, and a valid order."""
        offers = allocation if isinstance(allocation, Offers) else Offers(allocation)
        n_users = self.campaign.network.n_users
        if offers.amounts is None:
            raise AbmError("The policy's allocate returned None, but it should return one offer per user.")
        try:
            amounts: FloatArray = np.asarray(offers.amounts, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise AbmError(f"The policy's offers should be numbers: {error}.") from None
        if amounts.shape != (n_users,):
            raise AbmError(
                f"The policy's offers have shape {amounts.shape}, "
                f"but there should be one for each of the {n_users:,} users."
            )
        capped, valid = self.terms.capped(amounts)
        if not valid:
            user = int(np.argmin(np.isfinite(amounts) & (amounts >= 0)))
            raise self.bad_offer(user, amounts[user])
        return Offers(capped, self.checked_order(offers.order), offers.chances, offers.budget)

    def checked_order(self, order: ArrayLike | None) -> IntArray | None:
        if order is None or self.scenario.reorder == "forbidden":
            return None
        given, n_users = np.asarray(order), self.campaign.network.n_users
        if given.shape == (n_users,) and given.dtype.kind in "iu" and _is_permutation(given.astype(np.int64)):
            return frozen(given.astype(np.int32))
        raise AbmError(
            f"The policy's serving order is not a permutation: it should hold each index from 0 to "
            f"{n_users - 1} exactly once."
        )

    def or_usual(self, order: ArrayLike | None) -> IntArray:
        return self.order.users if order is None else np.asarray(order)

    def bad_offer(self, user: int, amount: object) -> AbmError:
        label = self.campaign.network.label_of(user)
        shown = "NaN" if amount != amount else amount
        return AbmError(
            f"At step {self.step} the policy offered {shown} to user {label!r}, "
            "but an offer is a finite number and cannot be negative."
        )


@kernel
def _is_permutation(order: IntArray) -> bool:
    listed = np.zeros(len(order), dtype=np.bool_)
    for user in order:
        if 0 <= user < len(order):
            listed[user] = True
    return bool(listed.all())
