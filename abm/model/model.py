"""The model: a provider, the users, and a record of what happened."""

from pathlib import Path

from abm.model.agents import ProviderAgent, UserAgent
from abm.model.crowd import Crowd, Engine
from abm.model.practice import Rehearsal, get_ready
from abm.model.recorder import Recorder, Result
from abm.model.suitability import check_suited
from abm.policy.observation import TARGET
from abm.policy.practice import ProgressLines, Watcher
from abm.policy.registry import PolicyLike, make_policy
from abm.scenario.loading import load_scenario
from abm.scenario.population import draw_population
from abm.scenario.scenario import Scenario
from abm.scenario.streams import Stream, stream


class IncentiveModel(Crowd):
    """A campaign in progress, as a Mesa model. Call `step`, or `run_model` to go to the scenario's end.

    Args:
        scenario: A `Scenario`, the name of a built-in one, or a path.
        policy: A `Policy`, its class, or its name.
        seed: Decides the people, their luck and the policy's own draws.
        engine: "mesa" has an agent per user and "numba" none; the results are the same. "auto" takes numba
            unless `agent_class` is given.
        agent_class: A subclass of `UserAgent`.
        history: Record every user's choice and offer at every step.
        watch: Is told of progress if the policy must train first. By default that goes to standard error.

    Attributes:
        datacollector: Set this to a `mesa.DataCollector`, and it collects after every step.
    """

    def __init__(
        self,
        scenario: Scenario | str | Path,
        policy: PolicyLike,
        seed: int = 0,
        engine: Engine = "auto",
        agent_class: type[UserAgent] | None = None,
        *,
        history: bool = False,
        watch: Watcher | None = None,
    ) -> None:
        scenario, policy = load_scenario(scenario), make_policy(policy)
        check_suited(policy, scenario)
        super().__init__(scenario, draw_population(scenario, seed), seed, policy.needs, engine, agent_class)
        get_ready(policy, Rehearsal(scenario, seed, agent_class), watch or ProgressLines())
        policy.rng = stream(seed, Stream.POLICY)
        policy.start(self.world.observe(), policy.rng)
        self.provider = ProviderAgent(self, policy)
        self.recorder = Recorder(self.world, policy, seed, history)
        self.datacollector = None
        self.running = scenario.steps > 0

    def step(self) -> None:
        self.provider.step()
        self.recorder.note(self.provider.outcome)
        if self.datacollector is not None:
            self.datacollector.collect(self)
        self.running = self.world.step < self.world.scenario.steps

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
