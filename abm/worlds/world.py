"""What the two worlds have in common: the providers, the log, and what a policy is shown."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from abm.arrays import BoolArray, FloatArray, IntArray, frozen
from abm.log import Log, Outcome, Privileged, Snapshot
from abm.policy.contract import Policy
from abm.policy.observation import Observation, ServingOrder
from abm.policy.offers import Allocation
from abm.population import Population
from abm.scenario.scenario import Scenario
from abm.scenario.streams import Stream, stream
from abm.worlds.provider import Provider


class World(ABC):
    """One run's people and their luck.

    `choices` and `offers` describe the last step. They are read-only, and each step makes new ones, so
    whoever is given them may keep them.

    Attributes:
        provider, rivals: The side of the provider of the target, and of each other provider.
        present: Who takes part in the next step; None if everyone does.
    """

    secrets: ClassVar[tuple[str, ...]]
    """The hidden facts that a policy may ask for."""

    def __init__(self, scenario: Scenario, population: Population, seed: int, needs: Collection[str] = ()) -> None:
        self.scenario = scenario
        self.population = population
        self.network = scenario.network.topology
        self.rng = stream(seed, Stream.WORLD)
        shuffler = stream(seed, Stream.ORDER) if scenario.order == "shuffled" else None
        order = ServingOrder(self.network.n_users, shuffler)
        self.provider = Provider(scenario, order)
        self.provider.needs = self.needs = self.granted(needs)
        self.rivals = [Provider(theirs, order, option) for option, theirs in scenario.rival_scenarios.items()]
        self.campaign = self.provider.campaign
        self.present: BoolArray | None = None

    @classmethod
    def granted(cls, needs: Collection[str]) -> tuple[str, ...]:
        return tuple(name for name in cls.secrets if name in needs)

    @property
    def log(self) -> Log:
        return self.provider.log

    @property
    def step(self) -> int:
        return self.provider.step - 1

    @property
    def choices(self) -> IntArray:
        return self.provider.log.snapshots[-1].choices

    @property
    def offers(self) -> FloatArray:
        return self.provider.log.snapshots[-1].offers

    def observe(self, provider: Provider | None = None) -> Observation:
        """Return what a provider's policy is shown before the next step."""
        who = provider or self.provider
        facts = {name: fact for name in who.needs if (fact := self.reveal(name, who)) is not None}
        last = who.log.snapshots[-1]
        return Observation(who.campaign, who.step, last.choices, last.offers, Privileged(facts), who.terms, who.order)

    @abstractmethod
    def reveal(self, name: str, provider: Provider) -> NDArray[Any] | None:
        """Return a hidden fact, or None if it is only known after the step."""

    @abstractmethod
    def settle(self, *allocations: Allocation) -> list[Outcome]:
        """Play one step, with the provider's offers and then each rival's. Return the outcome as each sees it."""

    @abstractmethod
    def measures(self, policy: Policy) -> dict[str, float]:
        """Return the last step's row of the results."""

    def last_prices(self) -> FloatArray | None:
        """Return the least offer that would have won each user at the last step, where the world has prices."""
        return None

    def _begin(self, choices: IntArray) -> None:
        nothing = frozen(np.zeros(self.network.n_users))
        for provider in (self.provider, *self.rivals):
            provider.note(Snapshot(0, provider.sees(choices), nothing), 0.0)
