"""Run one or two policies in step on the same people, and keep every step for going back."""

import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import abm
from viz.channel import Message
from viz.errors import CAUGHT, error_message
from viz.playback import MOST_LINES, Playback
from viz.readers import about_people, how_read
from viz.terms import in_labels

MOST_STEPS = 10_000
MOST_BYTES = 1_600_000_000
"""What one policy's past steps may take of the server's memory."""

SECONDS_PER_FRAME = 0.25
"""A long jump ahead shows where it has got to this often, and can be stopped there."""

PolicyLike = abm.Policy | type[abm.Policy] | str


@dataclass(frozen=True)
class SimulationPlan:
    """The arguments of `abm.run`, for each policy. Two plans are equal if they have the same network and settings."""

    scenario: abm.Scenario = field(compare=False)
    policies: tuple[PolicyLike, ...]
    seed: int = 0
    agent_class: type[abm.UserAgent] | None = None
    _key: tuple[object, ...] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_key", (self.scenario.network, self.scenario.settings))

    def start(self, watch: abm.Watcher) -> Playback:
        return SIMULATIONS[self.scenario.world](self, watch)

    def model(self, policy: PolicyLike, watch: abm.Watcher) -> abm.IncentiveModel:
        own = abm.make_policy(deepcopy(policy))
        return abm.IncentiveModel(
            self.scenario, own, self.seed, agent_class=self.agent_class, watch=watch, history=True
        )


class Simulation(Playback):
    def __init__(self, plan: SimulationPlan, watch: abm.Watcher) -> None:
        super().__init__(plan.scenario.network)
        self.plan, self.journals = plan, []
        for policy in plan.policies:
            with _error_prefix(f"{_name(policy)} could not start."):
                self.journals.append(abm.Journal(plan.model(policy, watch)))
        self.logs = [journal.snapshots for journal in self.journals]
        self.weights = self.journals[0].model.world.population.weights
        self.last = min(plan.scenario.steps, MOST_STEPS, MOST_BYTES // self.journals[0].step_bytes)
        self.rows = [{"policies": [journal.model.recorder.last_row | {"budget": None} for journal in self.journals]}]

    def description(self) -> Message:
        plan, scenario, description = self.plan, self.plan.scenario, super().description()
        results = [journal.model.result() for journal in self.journals]
        terms = self.journals[0].terms[0]
        if self.last < scenario.steps:
            note = f"There is room to keep {self.last:,} of the {scenario.steps:,} steps; `abm run` plays all."
            description["notes"].append(note)
        if plan.agent_class is not None:
            description["notes"].append(f"Users follow the rule of {plan.agent_class.__name__}.")
        varies = scenario.total_budget is not None or not isinstance(scenario.budget, int | float)
        budget = f"a total of {scenario.whole_budget:,.10g}" if varies else f"budget {scenario.budget:,.10g}"
        about = [*abm.describe_scenario(scenario), *how_read(scenario.network)]
        return description | {
            "name": scenario.name,
            "world": scenario.world,
            "terms": f"{scenario.name}, {budget}, seed {plan.seed}",
            "opening": 0,
            "options": [f"option {name}" if name.isdecimal() else name for name in scenario.option_names],
            "policies": [{"label": result.policy, "privileged": result.privileged} for result in results],
            "largest_offer": terms.max_offer,
            "vouchers": terms.vouchers,
            "about": list(map(in_labels, about_people(about))),
            "files": self._files([result.policy for result in results]),
        }

    def advance(self, step: int) -> None:
        deadline = time.monotonic() + SECONDS_PER_FRAME
        try:
            while self.played < min(step, self.last) and time.monotonic() < deadline:
                self.rows.append(self.play())
        except abm.AbmError as error:
            self.last, self.failure = self.played, str(error)

    def play(self) -> Message:
        """Play the next step, and return its row."""
        policies = []
        for policy, journal in zip(self.plan.policies, self.journals, strict=True):
            with _error_prefix(f"{_name(policy)} failed at step {self.played + 1}."):
                journal.step()
            policies.append(journal.model.recorder.last_row | {"budget": journal.terms[-1].budget})
        return {"policies": policies}

    def file(self, kind: str, side: int, until: int) -> str:
        with self._lock:
            results = [journal.model.result() for journal in self.journals]
        if kind == "csv":
            table = pd.concat([result.steps.assign(policy=result.policy, **result.about) for result in results])
            return abm.csv_text(table[table["step"] <= until])
        plan, given = self.plan, self.plan.policies[side]
        text = abm.scenario_toml(plan.scenario, given if isinstance(given, str) else results[side].policy, plan.seed)
        if plan.agent_class is None:
            return text
        return (
            f"# To repeat this run, give `abm run` the agent too: --agent FILE.py:{plan.agent_class.__name__}\n{text}"
        )

    def credit(self, step: int, watch: abm.Watcher) -> Message:
        """Return who brought in most until a step. For an earlier one than the last, the policies play again."""
        with self._lock:
            results = [journal.model.result() for journal in self.journals]
            step = min(step, self.played)
        panes = []
        for side, result in enumerate(results):
            watch(abm.Progress(side / len(results)))
            if len(result.log) > step + 1:
                model = self.plan.model(self.plan.policies[side], watch)
                for done in range(step):
                    watch(abm.Progress((side + done / step) / len(results)))
                    model.step()
                result = model.result()
            panes.append(self.leaders(result.attribution()["credit"].to_numpy(float)))
        return {"step": step, "panes": panes}

    def _files(self, labels: list[str]) -> list[Message]:
        files: list[Message] = [{"kind": "csv", "text": "CSV", "ending": "-results.csv", "title": "The steps so far"}]
        for side, label in enumerate(labels if self.plan.scenario.fitted is None else ()):
            text, ending = (f"TOML ({('left', 'right')[side]})", f"-{side + 1}") if len(labels) > 1 else ("TOML", "")
            title = f'A scenario file with which "abm run" repeats this run of {label}'
            files.append({"kind": "toml", "policy": side, "text": text, "ending": f"{ending}.toml", "title": title})
        return files


class ChoiceSimulation(Simulation):
    """Beside the policies, the same people play without incentives."""

    def __init__(self, plan: SimulationPlan, watch: abm.Watcher) -> None:
        super().__init__(plan, watch)
        self._unpaid = abm.IncentiveModel(plan.scenario, "none", plan.seed, agent_class=plan.agent_class, watch=watch)
        self.rows[0]["reference"] = self._unpaid.adopters

    def description(self) -> Message:
        scenario, agent_class = self.plan.scenario, self.plan.agent_class or abm.UserAgent
        rivals = [
            {"option": rival.option, "state": scenario.option_names.index(rival.option), "policy": _name(rival.policy)}
            for rival in scenario.rivals or ()
        ]
        return super().description() | {
            "rivals": rivals,
            "own_rule": (agent_class.choose, agent_class.step) != (abm.UserAgent.choose, abm.UserAgent.step),
            "fitted": scenario.fitted is not None,
            "gaps": bool(scenario.joins or scenario.leaves),
            "has_total": scenario.total_budget is not None,
            "budgets_differ": scenario.total_budget is not None or scenario.delivery == "together",
        }

    def play(self) -> Message:
        row = super().play()
        with _error_prefix(f"The run without incentives failed at step {self.played + 1}."):
            self._unpaid.step()
        return row | {"reference": self._unpaid.adopters}

    def reasons(self, side: int, step: int, user: int) -> Message:
        journal = self.journals[side]
        why, terms = journal.explain(step, user), journal.terms[step]
        parts = {name: np.asarray(part).tolist() for name, part in why._asdict().items()}
        worth = journal.snapshots[step].offers[user] / terms.money_scale
        return parts | {"eligible": terms.eligible is None or terms.eligible[user], "offer_worth": worth}


class CascadeSimulation(Simulation):
    """A user's state is the wave that reached them, or -1."""

    def description(self) -> Message:
        description = super().description()
        description["notes"].append("The best seeds are best on average, so in a lucky round the regret is negative.")
        return description

    def states(self, snapshot: abm.Snapshot) -> NDArray[Any]:
        return np.broadcast_to(-1, snapshot.choices.shape) if snapshot.times is None else snapshot.times

    def influencing(self, side: int, step: int) -> NDArray[Any]:
        return self.states(self.logs[side][step])

    def pane(self, side: int, step: int) -> Message:
        """Add the size of each wave, and the edges from each wave to the next, earliest first."""
        waves = self.influencing(side, step)
        drawn = waves[self.layout.users]
        reached = np.flatnonzero(drawn > 0)
        rows, sources = self.layout.links[reached].tocoo().coords
        targets = reached[rows]
        edges = np.column_stack([sources, targets])[drawn[sources] + 1 == drawn[targets]]
        lines = edges[np.argsort(drawn[edges[:, 1]], kind="stable")[:MOST_LINES]].astype(np.int32)
        return super().pane(side, step) | {"waves": np.bincount(waves[waves >= 0]).tolist(), "lines": lines}

    def reasons(self, side: int, step: int, user: int) -> Message:
        """Count those who could have passed it on: the wave before, or anyone reached if the user never was."""
        topology, waves = self.network.topology, self.influencing(side, step)
        theirs = waves[topology.sources[slice(*topology.in_starts[user : user + 2])]]
        return {"tried": np.count_nonzero(theirs == waves[user] - 1 if waves[user] > 0 else theirs >= 0)}


SIMULATIONS: dict[str, type[Simulation]] = {"choice": ChoiceSimulation, "cascade": CascadeSimulation}


@contextmanager
def _error_prefix(prefix: str) -> Iterator[None]:
    """Raise any error in the block as an `AbmError` whose message starts so."""
    try:
        yield
    except CancelledError:
        raise
    except CAUGHT as error:
        raise abm.AbmError(f"{prefix} {error_message(error)}") from None


def _name(policy: PolicyLike) -> str:
    """Return a policy's name, without the file that it came from or its options."""
    if isinstance(policy, str):
        return [part for part in policy.split(":") if "=" not in part][-1]
    return (policy if isinstance(policy, type) else type(policy)).__name__
