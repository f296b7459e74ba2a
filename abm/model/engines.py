"""The two engines. "numba" is a world as it stands; "mesa" is the same world with agents taking the decisions."""

from collections.abc import Callable, Collection
from operator import index
from typing import Protocol

import numpy as np

from abm.arrays import BoolArray, FloatArray, IntArray
from abm.errors import AbmError
from abm.influence.live_edges import live_followers
from abm.log import TARGET, UNKNOWN, Outcome
from abm.policy.contract import Policy
from abm.policy.offers import Allocation
from abm.population import Population
from abm.scenario.roster import both
from abm.scenario.scenario import Scenario
from abm.worlds import rule
from abm.worlds.cascade import CascadeWorld
from abm.worlds.choice import ChoiceWorld
from abm.worlds.delivery import Audience, Delivered, deliver
from abm.worlds.gaps import Gaps
from abm.worlds.provider import Provider
from abm.worlds.world import World

UNDECIDED = -2

_respond: Callable[[float, int, float], int] = getattr(rule.respond, "py_func", rule.respond)


class Agent(Protocol):
    """What a world needs of a user's agent."""

    index: int
    offer: float
    decision: int

    def utilities(self) -> FloatArray: ...

    def choose(self, offer: float) -> int: ...

    def step(self) -> None: ...


class AgentChoiceWorld(ChoiceWorld):
    """The choice world in which each user's agent makes their choice.

    Attributes:
        own_choice: Whether the agents have a `choose` of their own, which leaves their prices unknown.
        own_utilities: Whether they have their own `utilities`. If not, all their gaps are worked out together.
        asked: The utilities that agents gave for this step. Asked again, an agent might draw others.
        last_asked: The same, for the last step.
    """

    def __init__(self, scenario: Scenario, population: Population, seed: int, needs: Collection[str] = ()) -> None:
        self.agents: list[Agent] = []
        self.own_choice = self.own_utilities = False
        self._standard_gaps: tuple[list[float], list[int]] | None = None
        self.asked: dict[int, FloatArray] = {}
        self.last_asked: dict[int, FloatArray] = {}
        self._staying: BoolArray | None = None
        self._bid: tuple[Provider, float] | None = None
        self._settling = self._stepped = False
        super().__init__(scenario, population, seed, needs)

    def act(self, agent: Agent) -> None:
        agent.decision = agent.choose(agent.offer * self.money_worth)

    def decide(self, agent: Agent, worth: float) -> int:
        """Apply the rule to an agent's utilities, with an offer for the target that is worth this much."""
        user = agent.index
        if self._bid is None and self._standard_gaps and "utilities" not in vars(agent):
            return _respond(self._standard_gaps[0][user], self._standard_gaps[1][user], worth)
        utilities = self._utilities_of(agent)
        if self._bid is None:
            choice, gap = rule.decide(utilities, self.lots, user, worth)
            if self._settling:
                self._last_gaps.sizes[user] = gap
        else:
            assert self.held is not None
            provider, bid = self._bid
            view, bid = provider.view, worth if bid and provider is self.provider else bid
            choice, _ = rule.decide((utilities + self.held[user])[view], self.lots[view], user, bid)
            choice = int(view[choice]) if choice >= 0 else choice
        if choice < 0:
            raise self._bad_utilities(agent, utilities)
        return choice

    def remove(self, user: int) -> None:
        """Let a user leave before the next step, or after this one if it is under way."""
        self._staying = np.ones(self.network.n_users, dtype=bool) if self._staying is None else self._staying
        self._staying[user] = False
        if not self._settling:
            self._update_presence()
        elif self.present is None:
            self.present = np.ones(self.network.n_users, dtype=bool)

    def utilities(self) -> FloatArray:
        present = self.present
        rows = (
            self._utilities_of(agent, keep=True) if present is None or present[user] else self.standard_utilities[user]
            for user, agent in enumerate(self.agents)
        )
        return np.array(list(rows))

    def gaps(self, provider: Provider) -> Gaps:
        return self._gaps_from_utilities(provider)

    def settle(self, *allocations: Allocation) -> list[Outcome]:
        self._settling, self._stepped, self.last_asked = True, False, self.asked
        try:
            return super().settle(*allocations)
        finally:
            self._settling, self._bid, self._standard_gaps = False, None, None

    def measures(self, policy: Policy) -> dict[str, float]:
        row = super().measures(policy)
        return row | {"deadweight": np.nan} if self.own_choice else row

    def last_prices(self) -> FloatArray:
        return np.full(self.network.n_users, np.nan) if self.own_choice else super().last_prices()

    def _deliver(self, allocation: Allocation, provider: Provider) -> Delivered:
        if not self.own_utilities and not self.rivals:
            self._last_gaps = gaps = Gaps.of(self.standard_utilities, self.lots)
            self._standard_gaps = gaps.sizes.tolist(), gaps.fallbacks.tolist()
        done = deliver(allocation, provider, Audience(self._ask, provider))
        self._stepped = True
        return done

    def _ask(self, provider: Provider, user: int, offer: float) -> int:
        agent = self.agents[user]
        if (self.present is not None and not self.present[user]) or (self._stepped and agent.decision is UNDECIDED):
            return UNKNOWN
        agent.offer, agent.decision = offer, UNDECIDED
        if self.held is not None:
            self._bid = provider, offer * self.money_worth
            standing = float(self.held[user, TARGET]) * self.scenario.money_scale
            agent.offer = offer if offer and provider is self.provider else standing
        if self._stepped:  # among rivals an agent chooses again after each round of offers, but takes one step
            self.act(agent)
        else:
            agent.step()
        try:
            if 0 <= (choice := index(agent.decision)) < self.campaign.n_options:
                return choice if provider is self.provider else int(provider.view[choice])
        except TypeError:
            pass
        if agent.decision is not UNDECIDED:
            raise AbmError(
                f"{type(agent).__name__}.choose returned {agent.decision!r}, "
                f"but an option is a whole number from 0 to {self.campaign.n_options - 1}."
            )
        if self._staying is None or self._staying[user]:
            raise AbmError(f"{type(agent).__name__}.step made no decision. End it with super().step().")
        return UNKNOWN

    def _utilities_of(self, agent: Agent, keep: bool = False) -> FloatArray:
        utilities = self.asked.get(agent.index)
        if utilities is None:
            utilities = np.asarray(agent.utilities(), dtype=np.float64)
            if utilities.shape != (self.campaign.n_options,):
                raise self._bad_utilities(agent, utilities)
            if keep or self._settling:
                self.asked[agent.index] = utilities
        return utilities

    def _bad_utilities(self, agent: Agent, utilities: FloatArray) -> AbmError:
        return AbmError(
            f"{type(agent).__name__}.utilities returned {utilities}, not {self.campaign.n_options} numbers."
        )

    def _update_presence(self) -> None:
        self.asked = {}
        super()._update_presence()

    def _present_at(self, step: int) -> BoolArray | None:
        return both(super()._present_at(step), None if self._staying is None else self._staying.copy())


class AgentCascadeWorld(CascadeWorld):
    """The cascade world in which each user who is reached takes one step, to pass it on."""

    agents: list[Agent]

    def act(self, agent: Agent) -> None:
        """Add to the next wave those whom the agent reaches over live edges, unless they are reached already."""
        for follower in live_followers(self.chances, self.draw, agent.index):
            if self._times[follower] < 0:
                self._times[follower] = self._times[agent.index] + 1
                self._next_wave.append(self.agents[follower])

    def _waves(self, seeds: IntArray) -> IntArray:
        for offer, users in (0.0, np.flatnonzero(self.offers)), (1.0, seeds):
            for user in users.tolist():
                self.agents[user].offer = offer
        self._times = np.full(self.network.n_users, -1, dtype=np.int32)
        self._times[seeds] = 0
        self._next_wave = [self.agents[seed] for seed in seeds]
        while self._next_wave:
            wave, self._next_wave = self._next_wave, []
            for agent in wave:
                agent.step()
        return self._times


AgentWorld = AgentChoiceWorld | AgentCascadeWorld

ARRAY_WORLDS: dict[str, type[World]] = {"choice": ChoiceWorld, "cascade": CascadeWorld}
AGENT_WORLDS: dict[str, type[AgentWorld]] = {"choice": AgentChoiceWorld, "cascade": AgentCascadeWorld}
