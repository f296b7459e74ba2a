"""Get providers ready for a run, with rehearsals on its people for policies that train beforehand."""

import hashlib
import math
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from abm.arrays import frozen
from abm.compute import random_key
from abm.errors import counted
from abm.log import Outcome
from abm.model.agents import ProviderAgent, UserAgent
from abm.model.suitability import check_suited
from abm.model.users_model import UsersModel
from abm.policy.contract import Policy
from abm.policy.identity import Identity
from abm.policy.observation import Campaign, Observation
from abm.policy.offers import Allocation
from abm.policy.practice import Progress, Watcher
from abm.policy.registry import make_policy, policy_label
from abm.policy.replay import replay
from abm.population import Population
from abm.scenario.population import draw_population, people_seed
from abm.scenario.scenario import Scenario
from abm.scenario.settings import RULE_SETTINGS, Role
from abm.scenario.streams import Stream, stream
from abm.worlds.account import campaign_of


@dataclass(frozen=True)
class _Episode:
    observe: Callable[[], Observation]
    settle: Callable[[Allocation], Outcome]


class Rehearsal:
    """The `abm.Practice` for the people that a scenario has under one seed.

    The people of a fitted scenario stand for real ones, on whom nobody can practise, so each episode draws its own.

    Args:
        population: The people for every episode, if they are not as the scenario would draw them.
    """

    def __init__(
        self,
        scenario: Scenario,
        seed: int = 0,
        agent_class: type[UserAgent] | None = None,
        population: Population | None = None,
    ) -> None:
        self._scenario, self._seed, self._given = scenario, seed, population
        self._agent_class = None if agent_class is UserAgent else agent_class
        self._fitted = None if population else scenario.fitted

    @cached_property
    def campaign(self) -> Campaign:
        return campaign_of(self._scenario)

    @cached_property
    def _population(self) -> Population:
        return self._given or draw_population(self._scenario, self._seed)

    @cached_property
    def people_id(self) -> str:
        scenario = self._scenario
        rule = [getattr(scenario, name) for name in RULE_SETTINGS]
        people = f"{self._fitted.fingerprint}{scenario.influence}" if self._fitted else self._population.fingerprint
        digest = hashlib.sha256(f"{people}{rule}".encode())
        if self._agent_class is not None:
            digest.update(f"{Identity((UserAgent,)).of(self._agent_class)}{scenario.users_fingerprint}".encode())
            if self._agent_class.__init__ is not UserAgent.__init__:  # it may draw traits
                digest.update(str(people_seed(scenario, self._seed)).encode())
        return digest.hexdigest()

    @cached_property
    def population_id(self) -> str:
        scenario = self._scenario
        terms = scenario.changed(Role.TERM)
        if not (terms or scenario.fitted or isinstance(scenario.budget, tuple)):
            return self.people_id
        return Identity((Policy,)).of(
            [self.people_id, terms, scenario.budget, scenario.steps, scenario.users_fingerprint]
        )

    @cached_property
    def _redrawn(self) -> Scenario:
        return self._scenario.redrawn()

    def begin(self, seed: int) -> _Episode:
        noise_seed = random_key(stream(seed, Stream.PRACTICE))
        population = draw_population(self._redrawn, noise_seed) if self._fitted else self._population
        people = self._scenario, population, self._seed
        model = UsersModel(*people, agent_class=self._agent_class, noise_seed=noise_seed)
        add_rivals(model, self._seed, noise_seed, lambda progress: None)
        world = model.world
        if model.rivals or model.engine == "mesa":
            return _Episode(world.observe, model.settle)
        model.discard()
        return _Episode(world.observe, lambda allocation: world.settle(allocation)[0])


def start_provider(agent: ProviderAgent, practice: Rehearsal, rng: np.random.Generator, watch: Watcher) -> None:
    """Let a provider's policy prepare and start, and learn the log that a fitted scenario follows."""
    policy, fitted = agent.policy, agent.side.campaign.fitted
    if (seconds := policy.training_seconds(practice)) is not None:
        notice = f"{policy_label(policy)} is new to these people and this budget, so it trains first"
        watch(Progress(0, message=f"{notice}: {_rough_duration(seconds)}."))
    policy.prepare(practice, watch)
    observation = agent.model.world.observe(agent.side)
    if fitted is None or policy.reads_fit:
        policy.rng = rng
        policy.start(observation, rng)
    else:
        replay(policy, fitted.log, observation, rng)


def add_rivals(model: UsersModel, seed: int, noise_seed: int, watch: Watcher) -> None:
    """Give a model its scenario's rivals. One that trains does so on the same people, with nobody against it."""
    world = model.world
    for rival, side in zip(world.scenario.rivals or (), world.rivals, strict=True):
        policy = make_policy(deepcopy(rival.policy))
        check_suited(policy, side.scenario)
        side.needs = world.granted(policy.needs)
        model.rivals.append(agent := ProviderAgent(model, policy, side))
        people = replace(world.population, preferences=frozen(world.population.preferences[:, side.view].copy("C")))
        practice = Rehearsal(side.scenario, seed, model.agent_class, people)
        start_provider(agent, practice, stream(noise_seed, Stream.RIVALS, side.option), watch)


def training_notice(runs: Iterable[tuple[Policy, Rehearsal]]) -> str | None:
    """Say how many trainings these runs need first and about how long they take, or None if they need none."""
    waits = {}
    for policy, practice in runs:
        if (seconds := policy.training_seconds(practice)) is not None:
            campaign = practice.campaign
            waits[policy_label(policy), campaign.network.fingerprint, practice.population_id, campaign.budget] = seconds
    if not waits:
        return None
    return f"This needs {counted(len(waits), 'training')} first, {_rough_duration(sum(waits.values()))} in all."


def _rough_duration(seconds: float) -> str:
    return f"about {math.ceil(seconds)} s" if seconds < 120 else f"about {seconds / 60:,.0f} min"
