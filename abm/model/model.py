"""The model: a provider, the users, and a record of what happened."""

from functools import partial
from pathlib import Path
from typing import Any

import mesa

from abm.errors import AbmError
from abm.log import TARGET, Log
from abm.model.agents import ProviderAgent, UserAgent
from abm.model.practice import Rehearsal, add_rivals, start_provider
from abm.model.recorder import Recorder
from abm.model.result import Result
from abm.model.suitability import check_suited
from abm.model.users_model import NO_AGENTS, Engine, UsersModel
from abm.policy.practice import ProgressLines, Watcher
from abm.policy.registry import PolicyLike, make_policy
from abm.scenario.loading import DEFAULT_SCENARIO, load_scenario
from abm.scenario.population import draw_population
from abm.scenario.scenario import Scenario
from abm.scenario.streams import Stream, stream


class IncentiveModel(UsersModel):
    """A campaign in progress, as a Mesa model. Call `step`, or `run_model` to go to the scenario's end.

    Args:
        scenario: A `Scenario`, the name of a built-in one, or a path.
        policy: A `Policy`, its class, or its name. By default `bayes`, or `cmab-im` for cascades.
        seed: Decides the people, their luck and the policy's own draws. Mesa's name for it, `rng`, works too.
        engine: "mesa" has an agent per user and "numba" none; the results are the same. "auto" takes numba
            unless `agent_class` is given.
        agent_class: A subclass of `UserAgent`.
        history: Keep every step in the log, not only the last.
        watch: Is told of progress if the policy must train first. By default that goes to standard error.
        kwargs: Settings that overrule the scenario's, as in `budget=5`.
    """

    def __init__(
        self,
        scenario: Scenario | str | Path = DEFAULT_SCENARIO,
        policy: PolicyLike | None = None,
        seed: int = 0,
        engine: Engine = "auto",
        agent_class: type[UserAgent] | None = None,
        *,
        history: bool = False,
        watch: Watcher | None = None,
        rng: int | None = None,
        **kwargs: Any,  # under any other name, the SolaraViz of Mesa 3.3 takes it for a required argument
    ) -> None:
        scenario, seed = load_scenario(scenario, **kwargs), seed if rng is None else rng
        policy, watch = make_policy(scenario.kind.usual_policy if policy is None else policy), watch or ProgressLines()
        check_suited(policy, scenario)
        try:
            super().__init__(scenario, draw_population(scenario, seed), seed, policy.needs, engine, agent_class)
        except MemoryError:
            size = f"{scenario.network.n_users:,} users with {scenario.n_options:,} options"
            raise AbmError(f"There is not enough memory for {size}. Use fewer of either.") from None
        self.provider = ProviderAgent(self, policy)
        start_provider(self.provider, Rehearsal(scenario, seed, agent_class), stream(seed, Stream.POLICY), watch)
        add_rivals(self, seed, seed, watch)
        self.log.keeps_all = history
        self.recorder = Recorder(self, policy, seed)
        self.running = scenario.steps > 0
        self._datacollector = mesa.DataCollector({name: partial(_measure, name) for name in self.recorder.last_row})
        self._datacollector.collect(self)

    def step(self) -> None:
        self.provider.step()
        self.recorder.note()
        if self._datacollector is not None:
            self._datacollector.collect(self)
        self.running = self.world.step < self.world.scenario.steps

    @property
    def datacollector(self) -> mesa.DataCollector | None:
        """Collects after every step. The default one has the columns of the results, from step 0."""
        return self._datacollector

    @datacollector.setter
    def datacollector(self, collector: mesa.DataCollector | None) -> None:
        if collector is not None and self.engine == "numba":
            of_users = any(issubclass(kind, UserAgent) for kind in collector.agenttype_reporters)
            if of_users or collector.agent_reporters:
                raise AbmError(f"This collector asks for the users' agents. {NO_AGENTS}")
        self._datacollector = collector

    @property
    def log(self) -> Log:
        return self.world.log

    @property
    def adopters(self) -> int:
        """How many users took the target at the last step."""
        return int((self.world.choices == TARGET).sum())

    @property
    def spent(self) -> float:
        """What the last step cost."""
        return self.provider.outcome.spent if self.provider.outcome else 0.0

    def result(self) -> Result:
        """Return the results so far."""
        return self.recorder.result()


def _measure(column: str, model: IncentiveModel) -> float:
    return model.recorder.last_row[column]
