"""Run one or two policies in step on the same people, and keep every step for going back."""

from copy import deepcopy
from dataclasses import dataclass

import pandas as pd

import abm

MOST_STEPS = 10_000
MOST_BYTES = 800_000_000
"""What one policy's past steps may take of the server's memory."""

PolicyLike = abm.Policy | type[abm.Policy] | str
Row = dict[str, float]


@dataclass(frozen=True)
class Plan:
    """All that decides what is shown."""

    scenario: abm.Scenario
    policies: tuple[PolicyLike, ...]
    seed: int = 0
    agent_class: type[abm.UserAgent] | None = None


class Playback:
    """A plan under way.

    Attributes:
        rows: For each step played, from 0: each policy's measures, then those that they are held against.
        last: The last step that can be played.
    """

    def __init__(self, plan: Plan, watch: abm.Watcher) -> None:
        self.plan = plan
        self.policies = [abm.make_policy(deepcopy(policy)) for policy in plan.policies]
        self.journals = [abm.Journal(self._model(policy, watch)) for policy in self.policies]
        self._unpaid = self._model("none", watch) if plan.scenario.world == "choice" else None
        self.last = min(plan.scenario.steps, MOST_STEPS, MOST_BYTES // self.journals[0].step_bytes)
        self.rows = [self._measures()]

    @property
    def played(self) -> int:
        return len(self.rows) - 1

    def step(self) -> None:
        """Play the next step. If it fails, the run ends at the step before."""
        try:
            for journal in self.journals:
                journal.step()
            if self._unpaid is not None:
                self._unpaid.step()
        except BaseException:
            self.last = self.played
            raise
        self.rows.append(self._measures())

    def csv(self) -> str:
        """Return the steps played so far, as `abm.run` gives them, for each policy."""
        results = [journal.model.result() for journal in self.journals]
        tables = [result.steps.assign(policy=result.policy, **result.about) for result in results]
        table = pd.concat(tables)
        return abm.csv_text(table[table["step"] <= self.played])

    def toml(self, side: int) -> str:
        """Return a scenario file with which `abm run` repeats the run of one of the policies."""
        plan, given = self.plan, self.plan.policies[side]
        policy = given if isinstance(given, str) else abm.policy_label(self.policies[side])
        text = abm.scenario_toml(plan.scenario, policy, plan.seed)
        if plan.agent_class is None:
            return text
        agent = f"--agent FILE.py:{plan.agent_class.__name__}"
        return f"# To repeat this run, give `abm run` the agent too: {agent}\n{text}"

    def _model(self, policy: PolicyLike, watch: abm.Watcher) -> abm.IncentiveModel:
        plan = self.plan
        return abm.IncentiveModel(plan.scenario, policy, plan.seed, agent_class=plan.agent_class, watch=watch)

    def _measures(self) -> list[Row]:
        rows = [_row(journal.model) for journal in self.journals]
        if self._unpaid is not None:
            return [*rows, _row(self._unpaid)]
        return [*rows, {"adopters": rows[0]["adopters"] + rows[0]["regret"]}]  # the spread of the best seeds


def _row(model: abm.IncentiveModel) -> Row:
    return {name: float(value) for name, value in model.recorder.last_row.items() if name != "deadweight"}
