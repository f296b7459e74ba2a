"""Rehearsals on a run's people, for policies that train beforehand."""

import hashlib
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from abm.compute import random_key
from abm.errors import counted
from abm.model.agents import UserAgent
from abm.model.crowd import Crowd
from abm.policy.contract import Policy
from abm.policy.identity import Identity
from abm.policy.observation import Observation, Outcome
from abm.policy.offers import Allocation
from abm.policy.practice import Progress, Watcher
from abm.policy.registry import policy_label
from abm.scenario.population import Population, draw_population, people_seed
from abm.scenario.scenario import Scenario
from abm.scenario.streams import Stream, stream
from abm.worlds.world import campaign_of


@dataclass(frozen=True)
class _Episode:
    observe: Callable[[], Observation]
    settle: Callable[[Allocation], Outcome]


class Rehearsal:
    """The `abm.Practice` for the people that a scenario has under one seed."""

    def __init__(self, scenario: Scenario, seed: int = 0, agent_class: type[UserAgent] | None = None) -> None:
        self.campaign = campaign_of(scenario)
        self._scenario, self._seed = scenario, seed
        self._agent_class = None if agent_class is UserAgent else agent_class

    @cached_property
    def _population(self) -> Population:
        return draw_population(self._scenario, self._seed)

    @cached_property
    def population_id(self) -> str:
        terms = self._scenario.settings
        rule = [
            terms["world"],
            terms["diffusion"],
            *(float(terms[key]) for key in ("noise", "drift", "habit")),
        ]
        digest = hashlib.sha256(f"{self._population.fingerprint}{rule}".encode())
        if self._agent_class is not None:
            digest.update(Identity((UserAgent,)).of(self._agent_class).encode())
            if self._agent_class.__init__ is not UserAgent.__init__:  # it may draw traits
                digest.update(str(people_seed(self._scenario, self._seed)).encode())
        return digest.hexdigest()

    def begin(self, seed: int) -> _Episode:
        luck = random_key(stream(seed, Stream.PRACTICE))
        crowd = Crowd(self._scenario, self._population, self._seed, agent_class=self._agent_class, luck=luck)
        world = crowd.world
        crowd.discard()
        return _Episode(world.observe, world.settle)


def training_notice(runs: Iterable[tuple[Policy, Rehearsal]]) -> str | None:
    """Say how many trainings these runs need first and about how long they take, or None if they need none."""
    waits = {}
    for policy, practice in runs:
        if (seconds := policy.training_seconds(practice)) is not None:
            campaign = practice.campaign
            waits[policy_label(policy), campaign.network.fingerprint, practice.population_id, campaign.budget] = seconds
    if not waits:
        return None
    return f"This needs {counted(len(waits), 'training')} first, {_about(sum(waits.values()))} in all."


def get_ready(policy: Policy, practice: Rehearsal, watch: Watcher) -> None:
    """Let a policy prepare for a run, with a word of warning if that means a training."""
    if (seconds := policy.training_seconds(practice)) is not None:
        notice = f"{policy_label(policy)} is new to these people and this budget, so it trains first"
        watch(Progress(0, message=f"{notice}: {_about(seconds)}."))
    policy.prepare(practice, watch)


def _about(seconds: float) -> str:
    return f"about {math.ceil(seconds)} s" if seconds < 120 else f"about {seconds / 60:,.0f} min"
