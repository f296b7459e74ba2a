"""One run from start to end."""

from pathlib import Path

from abm.model.agents import UserAgent
from abm.model.crowd import Engine
from abm.model.model import IncentiveModel
from abm.model.recorder import Result
from abm.policy.practice import Watcher
from abm.policy.registry import PolicyLike
from abm.scenario.loading import load_scenario
from abm.scenario.scenario import Scenario


def run(
    scenario: Scenario | str | Path,
    policy: PolicyLike,
    seed: int = 0,
    engine: Engine = "auto",
    budget: float | None = None,
    steps: int | None = None,
    *,
    agent_class: type[UserAgent] | None = None,
    history: bool = False,
    watch: Watcher | None = None,
) -> Result:
    """Run one policy on one scenario. `budget` and `steps` overrule the scenario's; see `IncentiveModel`."""
    changes = {name: value for name, value in {"budget": budget, "steps": steps}.items() if value is not None}
    model = IncentiveModel(
        load_scenario(scenario, **changes), policy, seed, engine, agent_class, history=history, watch=watch
    )
    model.run_model()
    result = model.result()
    model.discard()
    return result
