"""The agents: users, who choose, and providers, who pay."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from types import MappingProxyType
from typing import Any

import mesa
import numpy as np

from abm.arrays import FloatArray
from abm.errors import AbmError
from abm.log import TARGET, UNKNOWN, Outcome
from abm.model.engines import AgentChoiceWorld
from abm.policy.contract import Policy
from abm.policy.offers import Allocation
from abm.worlds.provider import Provider


class UserAgent(mesa.Agent):  # type: ignore[misc]
    """A user who follows the ADM rule. Override `utilities` or `choose` to change it.

    All users choose at once: during a step, `choice` and `adopted` still describe the step before.

    Attributes:
        index: The user's place in the network, and in every per-user array.
        offer: The money now offered for the target, or last offered.
        decision: What `step` decided.
    """

    def __init__(self, model: Any, index: int) -> None:
        if index != len(model.world.agents) or index >= model.world.network.n_users:
            raise AbmError("A model makes its own users. For newcomers, give the scenario a joins column.")
        super().__init__(model)
        self.index = index
        self.offer = 0.0
        self.decision = self.choice

    @property
    def label(self) -> Hashable:
        label: Hashable = self.model.world.network.labels[self.index]
        return label

    @property
    def attributes(self) -> Mapping[str, Any]:
        """The user's row of the users' table."""
        return MappingProxyType(self.model.user_rows[self.index])

    @property
    def choice(self) -> int:
        """The option taken at the last completed step. Option 0 is the target; `UNKNOWN` is absence."""
        return int(self.model.world.choices[self.index])

    @property
    def adopted(self) -> bool:
        return self.choice == TARGET

    @property
    def preferences(self) -> FloatArray:
        """How much the user likes each option for its own sake."""
        preferences: FloatArray = self._world.preferences[self.index]
        return preferences

    @property
    def influence(self) -> FloatArray:
        """For each option, the weights of the in-neighbours who took it at the last step (Eq. 3)."""
        influencers, n_options = self.influencers, self.model.world.campaign.n_options
        choices = np.array([influencer.choice for influencer, _ in influencers], dtype=np.intp)
        return np.bincount(choices, [weight for _, weight in influencers], n_options).astype(np.float64)

    @property
    def influencers(self) -> tuple[tuple[UserAgent, float], ...]:
        """The user's in-neighbours who were present at the last step and still are, each with their weight."""
        world = self.model.world
        edges = slice(*world.network.in_starts[self.index : self.index + 2])
        sources, weights = world.network.sources[edges], world.population.weights[edges]
        if world.present is not None:
            here = world.present[sources] & (world.choices[sources] != UNKNOWN)
            sources, weights = sources[here], weights[here]
        return tuple(zip(map(world.agents.__getitem__, sources.tolist()), weights.tolist(), strict=True))

    def utilities(self) -> FloatArray:
        """Return the utility of each option before any offer: preference plus influence (Eq. 2)."""
        utilities: FloatArray = self._world.standard_utilities[self.index].copy()
        return utilities

    def choose(self, offer: float) -> int:
        """Return the best option once the offer is added to the target (Eq. 1). It is in units of utility."""
        return self._world.decide(self, offer)

    def step(self) -> None:
        """Choose. In the cascade world only users who are reached take a step, and pass it on to their followers."""
        self.model.world.act(self)

    def remove(self) -> None:
        """Leave for good: from the next step on, the user neither chooses nor influences."""
        self._world.remove(self.index)
        super().remove()

    @property
    def _world(self) -> AgentChoiceWorld:
        world = self.model.world
        if not isinstance(world, AgentChoiceWorld):
            raise AbmError("Users in the cascade world have no preferences or utilities, and cannot leave.")
        return world


class ProviderAgent(mesa.Agent):  # type: ignore[misc]
    """A provider, who holds a budget and leaves it to a policy to say how it is spent.

    Attributes:
        option: The name of the option that it promotes.
        outcome: The last step as it saw it, with its own option as the target.
    """

    # A DataCollector asks every agent for what it reports of the users, and Mesa 3.5 raises where one lacks it.
    label = choice = adopted = offer = None

    def __init__(self, model: Any, policy: Policy, side: Provider | None = None) -> None:
        super().__init__(model)
        self.policy, self.side = policy, side or model.world.provider
        self.option: str = model.world.scenario.option_names[self.side.option]
        self.outcome: Outcome | None = None

    def allocate(self) -> Allocation:
        return self.policy.allocate(self.model.world.observe(self.side))

    def learn(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self.policy.learn(outcome)

    def step(self) -> None:
        """Play a step of the campaign. Rivals make their offers in the same step, unseen."""
        if self.side.option != TARGET:
            raise AbmError("A rival takes no step of its own. Step the model.")
        self.learn(self.model.settle(self.allocate()))

    def remove(self) -> None:
        raise AbmError("A provider cannot leave. To stop its offers, give it a budget for each step, or paid_steps.")
