"""The model without our provider: a world, its rivals and, on the Mesa engine, an agent for each user."""

from collections.abc import Collection
from functools import cached_property
from typing import Any, Literal

import mesa
import numpy as np
from mesa.agent import AgentSet

from abm.arrays import BoolArray
from abm.compute import random_key
from abm.errors import AbmError, did_you_mean
from abm.log import Outcome
from abm.model.agents import ProviderAgent, UserAgent
from abm.model.engines import AGENT_WORLDS, ARRAY_WORLDS, AgentChoiceWorld
from abm.model.memory import make_room_for
from abm.policy.offers import Allocation
from abm.population import Population
from abm.scenario.population import people_seed
from abm.scenario.scenario import Scenario
from abm.scenario.streams import Stream, stream
from abm.worlds.world import World

Engine = Literal["auto", "mesa", "numba"]

NO_AGENTS = 'The numba engine has no agent for each user. Build the model with engine="mesa".'


class UsersModel(mesa.Model):  # type: ignore[misc]
    """A Mesa model of all that a provider faces. Practice runs use it as it is.

    Attributes:
        world: The state of the run, hidden parts and all.
        rivals: The other providers.
    """

    world: World

    # Ours is `world.scenario`. Where a model has one of Mesa 3.5's, SolaraViz passes that in place of ours on Reset.
    scenario = None

    def __init__(
        self,
        scenario: Scenario,
        population: Population,
        seed: int,
        needs: Collection[str] = (),
        engine: Engine = "auto",
        agent_class: type[UserAgent] | None = None,
        noise_seed: int | None = None,
    ) -> None:
        """`seed` decides what agents draw as they are made, and all that follows unless `noise_seed` is given."""
        make_room_for(self, scenario.network.n_users * scenario.n_options + scenario.network.n_edges)
        super().__init__(rng=random_key(stream(people_seed(scenario, seed), Stream.AGENTS)))
        self.scenario = None
        seed = seed if noise_seed is None else noise_seed
        self.engine, self.agent_class = pick_engine(engine, agent_class, scenario), agent_class
        self.rivals: list[ProviderAgent] = []
        self._user_agents: list[Any] = []
        if self.engine == "numba":
            self.world = ARRAY_WORLDS[scenario.world](scenario, population, seed, needs)
        else:
            self.world = world = AGENT_WORLDS[scenario.world](scenario, population, seed, needs)
            world.agents, kind = self._user_agents, agent_class or UserAgent
            if isinstance(world, AgentChoiceWorld):
                world.own_choice = kind.choose is not UserAgent.choose
                world.own_utilities = kind.utilities is not UserAgent.utilities
            for index in range(scenario.network.n_users):
                self._user_agents.append(kind(self, index))
            self._register(scenario.roster.present_at(0))
        self.rng = stream(seed, Stream.AGENTS, 1)
        self.random.seed(random_key(self.rng))

    @property
    def users(self) -> AgentSet:
        """The agents of the users who are present, in the network's order."""
        if self.engine == "numba":
            raise AbmError(NO_AGENTS)
        return AgentSet(filter(self.agents.__contains__, self._user_agents), random=self.random)

    @cached_property
    def user_rows(self) -> list[dict[str, Any]]:
        users = self.world.scenario.users
        rows: list[dict[str, Any]] = [] if users is None else users.to_dict("records")
        return rows or [{}] * self.world.network.n_users

    def settle(self, allocation: Allocation) -> Outcome:
        """Play one step with these offers for the target, and the rivals' own."""
        self._register(self.world.present)
        if not self.rivals:
            return self.world.settle(allocation)[0]
        ours, *theirs = self.world.settle(allocation, *(rival.allocate() for rival in self.rivals))
        for rival, outcome in zip(self.rivals, theirs, strict=True):
            rival.learn(outcome)
        return ours

    def discard(self) -> None:
        """Let go of all that the model holds, for a caller that is done with it, unless agents may still need it."""
        if not self._user_agents:
            self.__dict__.clear()

    def _register(self, present: BoolArray | None) -> None:
        """Keep Mesa's list of agents to the users who are present."""
        if present is not None and self._user_agents:
            listed = np.array([agent in self.agents for agent in self._user_agents])
            for user in np.flatnonzero(listed != present).tolist():
                (self.register_agent if present[user] else self.deregister_agent)(self._user_agents[user])


def pick_engine(engine: Engine, agent_class: type[UserAgent] | None, scenario: Scenario) -> str:
    if engine not in ("auto", "mesa", "numba"):
        raise AbmError(f'No engine is called "{engine}". {did_you_mean(str(engine), ("auto", "mesa", "numba"))}')
    if agent_class is None or agent_class is UserAgent:
        return "mesa" if engine == "mesa" or (engine == "auto" and agent_class) else "numba"
    if not (isinstance(agent_class, type) and issubclass(agent_class, UserAgent)):
        raise AbmError(f"agent_class is {agent_class!r}, but it should be a subclass of abm.UserAgent.")
    if engine == "numba":
        raise AbmError(f'The numba engine has no agents, so it cannot run {agent_class.__name__}. Use engine="mesa".')
    changes_rule = agent_class.utilities is not UserAgent.utilities or agent_class.choose is not UserAgent.choose
    if changes_rule and not scenario.kind.has_preferences:
        raise AbmError(f"{agent_class.__name__} changes the utility rule, so it runs in the choice world only.")
    for part in ("preferences", "influence", "influencers"):
        if not changes_rule and getattr(agent_class, part) is not getattr(UserAgent, part):
            raise AbmError(
                f"{agent_class.__name__} overrides {part}, which the standard rule does not read. "
                "Override utilities too, with: return self.preferences + self.influence"
            )
    return "mesa"
