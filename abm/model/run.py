"""One run from start to end."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from abm.model.agents import UserAgent
from abm.model.model import IncentiveModel
from abm.model.result import Result
from abm.model.users_model import Engine
from abm.policy.practice import Watcher
from abm.policy.registry import PolicyLike
from abm.scenario.scenario import Scenario


def run(
    scenario: Scenario | str | Path,
    policy: PolicyLike,
    seed: int = 0,
    engine: Engine = "auto",
    budget: float | Sequence[float] | None = None,
    steps: int | None = None,
    *,
    agent_class: type[UserAgent] | None = None,
    history: bool = False,
    watch: Watcher | None = None,
    **settings: Any,
) -> Result:
    """Run one policy on one scenario. `budget`, `steps` and other settings overrule its own; see `IncentiveModel`."""
    settings |= {name: value for name, value in {"budget": budget, "steps": steps}.items() if value is not None}
    model = IncentiveModel(scenario, policy, seed, engine, agent_class, history=history, watch=watch, **settings)
    model.datacollector = None
    model.run_model()
    result = model.result()
    model.discard()
    return result
