"""The users' side of the model: a world, and on the Mesa engine an agent for each user."""

from collections.abc import Collection
from typing import Literal

import mesa

from abm.compute import random_key
from abm.errors import AbmError, did_you_mean
from abm.model.agents import UserAgent
from abm.model.cascade_engine import AgentCascadeWorld
from abm.model.engines import AgentChoiceWorld
from abm.model.memory import make_room_for
from abm.scenario.population import Population, people_seed
from abm.scenario.scenario import Scenario
from abm.scenario.streams import Stream, stream
from abm.worlds.cascade import CascadeWorld
from abm.worlds.choice import ChoiceWorld
from abm.worlds.world import World

Engine = Literal["auto", "mesa", "numba"]


class Crowd(mesa.Model):  # type: ignore[misc]
    """A Mesa model with users but no provider. Practice runs use it as it is.

    Attributes:
        world: The state of the run, hidden parts and all.
        users: The user agents by index; empty on the numba engine.
    """

    world: World

    def __init__(
        self,
        scenario: Scenario,
        population: Population,
        seed: int,
        needs: Collection[str] = (),
        engine: Engine = "auto",
        agent_class: type[UserAgent] | None = None,
        luck: int | None = None,
    ) -> None:
        """`seed` decides what agents draw as they are made, and all that follows unless `luck` is given."""
        make_room_for(self, scenario.network.n_users * scenario.n_options + scenario.network.n_edges)
        super().__init__(rng=random_key(stream(people_seed(scenario, seed), Stream.AGENTS)))
        seed = seed if luck is None else luck
        self.engine = pick_engine(engine, agent_class, scenario)
        self.users: list[UserAgent] = []
        if self.engine == "numba":
            self.world = (ChoiceWorld if scenario.world == "choice" else CascadeWorld)(
                scenario, population, seed, needs
            )
        else:
            kind = AgentChoiceWorld if scenario.world == "choice" else AgentCascadeWorld
            self.world = world = kind(scenario, population, seed, needs)
            world.users = self.users
            self.users += [(agent_class or UserAgent)(self, index) for index in range(scenario.network.n_users)]
        self.rng = stream(seed, Stream.AGENTS, 1)
        self.random.seed(random_key(self.rng))

    def discard(self) -> None:
        """Let go of all that the model holds, for a caller that is done with it, unless agents may still need it."""
        if not self.users:
            self.__dict__.clear()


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
    if changes_rule and scenario.world == "cascade":
        raise AbmError(f"{agent_class.__name__} changes the utility rule, so it runs in the choice world only.")
    for part in ("preferences", "influence", "influencers"):
        if not changes_rule and getattr(agent_class, part) is not getattr(UserAgent, part):
            raise AbmError(
                f"{agent_class.__name__} overrides {part}, which the standard rule does not read. "
                "Override utilities too, with: return self.preferences + self.influence"
            )
    return "mesa"
