"""The network view, as a widget for notebooks."""

from pathlib import Path

import traitlets

import abm
from viz.bundle import STATIC, bundle
from viz.channel import Channel
from viz.runner import PlanRunner
from viz.simulation import PolicyLike, SimulationPlan


class NetworkView(Channel):
    """Watch one policy, or two side by side, step by step.

    Args:
        scenario: An `abm.Scenario`, an `abm.Network`, a built-in name or a path.
        policy, other: Policies, their classes or their names.
        seed, agent_class: As for `abm.run`.
        group: A column of the users' table to colour them by.
    """

    _esm = bundle("notebook")
    _css = STATIC / "view.css"
    group = traitlets.Unicode(None, allow_none=True).tag(sync=True)

    def __init__(
        self,
        scenario: abm.Scenario | abm.Network | str | Path = abm.DEFAULT_SCENARIO,
        policy: PolicyLike = "high-degree",
        other: PolicyLike | None = None,
        *,
        seed: int = 0,
        agent_class: type[abm.UserAgent] | None = None,
        group: str | None = None,
    ) -> None:
        runner = PlanRunner()
        super().__init__(runner.handlers, group=group)
        policies = (policy,) if other is None else (policy, other)
        runner.set(SimulationPlan(abm.load_scenario(scenario), policies, seed, agent_class))
