"""What the two worlds have in common: the state that shows, and the checks on what a policy returns."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from abm.arrays import FloatArray, IntArray, frozen
from abm.compute import kernel
from abm.errors import AbmError
from abm.policy.observation import Campaign, Observation, Outcome, Privileged
from abm.policy.offers import Allocation, Offers
from abm.scenario.population import Population
from abm.scenario.scenario import Scenario
from abm.scenario.streams import Stream, stream


def campaign_of(scenario: Scenario) -> Campaign:
    """Return what a policy may know of a scenario."""
    return Campaign(
        scenario.network.topology,
        scenario.world,
        float(scenario.budget),
        scenario.steps,
        scenario.n_options,
        scenario.diffusion,
    )


class World(ABC):
    """One run's people and their luck.

    `choices` and `offers` describe the last step. They are read-only, and each step makes new ones, so
    whoever is given them may keep them.
    """

    secrets: ClassVar[tuple[str, ...]]
    """The hidden facts that a policy may ask for."""

    columns: ClassVar[tuple[str, ...]]
    """The names of what `measures` returns."""

    choices: IntArray

    def __init__(self, scenario: Scenario, population: Population, seed: int, needs: Collection[str] = ()) -> None:
        self.scenario = scenario
        self.population = population
        self.campaign = campaign_of(scenario)
        self.network = self.campaign.network
        self.needs = tuple(name for name in self.secrets if name in needs)
        self.rng = stream(seed, Stream.WORLD)
        self.step = 0
        self.offers: FloatArray = frozen(np.zeros(self.network.n_users))
        self._seed = seed

    def observe(self) -> Observation:
        """Return what the policy is shown before the next step."""
        facts = {name: fact for name in self.needs if (fact := self.reveal(name)) is not None}
        return Observation(self.campaign, self.step + 1, self.choices, self.offers, Privileged(facts))

    @abstractmethod
    def reveal(self, name: str) -> NDArray[Any] | None:
        """Return a hidden fact, or None if it is only known after the step."""

    @abstractmethod
    def settle(self, allocation: Allocation) -> Outcome:
        """Play one step."""

    @abstractmethod
    def measures(self) -> tuple[float, ...] | None:
        """Return the last step's row of the results, or None if there is none yet."""

    @cached_property
    def usual_order(self) -> IntArray:
        """The order in which users are served when the policy gives none."""
        order = np.arange(self.network.n_users, dtype=np.int32)
        if self.scenario.order == "shuffled":
            stream(self._seed, Stream.ORDER).shuffle(order)
        return frozen(order)

    def checked_offers(self, allocation: Any) -> tuple[FloatArray, IntArray | None]:
        """Return a copy of the amounts, capped at 1, and the policy's serving order if it gave one."""
        offers = allocation if isinstance(allocation, Offers) else Offers(allocation)
        if offers.amounts is None:
            raise AbmError("The policy's allocate returned None, but it should return one offer per user.")
        try:
            amounts = np.asarray(offers.amounts, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise AbmError(f"The policy's offers should be numbers: {error}.") from None
        if amounts.shape != (self.network.n_users,):
            raise AbmError(
                f"The policy's offers have shape {amounts.shape}, "
                f"but there should be one for each of the {self.network.n_users:,} users."
            )
        capped = np.empty(len(amounts))
        if not _cap_at_one(frozen(np.ascontiguousarray(amounts).view()), capped):
            user = int(np.argmin(np.isfinite(amounts) & (amounts >= 0)))
            raise self.bad_offer(user, amounts[user])
        return capped, self.checked_order(offers.order)

    def checked_order(self, order: ArrayLike | None) -> IntArray | None:
        if order is None:
            return None
        given, n_users = np.asarray(order), self.network.n_users
        if given.shape == (n_users,) and given.dtype.kind in "iu" and given.min() >= 0 and given.max() < n_users:
            served = np.zeros(n_users, dtype=bool)
            served[given] = True
            if served.all():
                return frozen(given.astype(np.int32))
        raise AbmError(
            f"The policy's serving order is not a permutation: it should hold each index from 0 to "
            f"{n_users - 1} exactly once."
        )

    def bad_offer(self, user: int, amount: object) -> AbmError:
        label = self.network.label_of(user)
        shown = "NaN" if amount != amount else amount
        return AbmError(
            f"At step {self.step + 1} the policy offered {shown} to user {label!r}, "
            "but an offer is a finite number and cannot be negative."
        )


@kernel
def _cap_at_one(amounts: FloatArray, capped: FloatArray) -> bool:
    """Copy the amounts, capped at 1, and return whether all are valid offers."""
    valid = True
    for user in range(len(amounts)):
        valid &= (amounts[user] >= 0) & (amounts[user] < np.inf)
        capped[user] = min(amounts[user], 1.0)
    return bool(valid)
