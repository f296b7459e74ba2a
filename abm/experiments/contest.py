"""Play several policies under the same seeds in this process, and keep the runs as they finish."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field

import pandas as pd

from abm.model.agents import UserAgent
from abm.model.model import IncentiveModel
from abm.policy.contract import Policy
from abm.policy.practice import Progress, Watcher
from abm.scenario.scenario import Scenario
from abm.scenario.summary import about_people
from abm.sweeps.grid import Label
from abm.sweeps.table import Entry, table_of
from abm.sweeps.tasks import Record


@dataclass
class Contest:
    """The runs of a comparison.

    Attributes:
        strict: Raise a policy's error. Otherwise the policy drops out, so that one plugin cannot stop the rest.
        seconds: For each policy that has finished runs, how long each took.
        failures: Why each policy that dropped out did so.
    """

    scenario: Scenario
    policies: dict[str, Policy]
    seeds: list[int]
    agent_class: type[UserAgent] | None
    strict: bool
    progress: Callable[[str, float], None]
    watch: Watcher
    seconds: dict[str, list[float]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    _records: dict[tuple[str, int], Record] = field(default_factory=dict)

    def estimate(self) -> dict[str, float]:
        """Return the seconds that a run of each policy should take, from two steps of it, and announce their sum."""
        costs = {}
        for label in self.policies:
            self.progress(f"Timing {label}", 0)
            with self._excusing(label):
                costs[label] = self._time_a_step(label) * self.scenario.steps
        total = sum(costs.values())
        if (minutes := total * len(self.seeds) / 60) >= 1:
            slowest = max(costs, key=lambda label: costs[label])
            notice = f"This will take about {minutes:.0f} min, {costs[slowest] / total:.0%} of it for {slowest}."
            self.watch(Progress(0, message=f"{notice} The quickest go first, and Ctrl-C keeps the finished runs."))
        return costs

    def play(self, costs: dict[str, float]) -> None:
        """Take a seed at a time, and the cheapest policies first, so that what Ctrl-C leaves can be compared."""
        done, total = 0.0, sum(costs.values()) * len(self.seeds)
        for seed in self.seeds:
            for label in sorted(costs, key=lambda label: costs[label]):
                if label not in self.failures:
                    with self._excusing(label):
                        self._play_one(label, seed, done / total, costs[label] / total)
                done += costs[label]

    def table(self) -> pd.DataFrame:
        """Return the finished runs, as a sweep would."""
        name = self.scenario.name
        rule = {"agent_class": self.agent_class.__name__} if self.agent_class else {}
        entries: list[Entry] = []
        for label in self.policies:
            for iteration, seed in enumerate(self.seeds):
                if (label, seed) in self._records and label not in self.failures:
                    labels: dict[str, Label] = {"scenario": name, "policy": label, **rule, "iteration": iteration}
                    entries.append(Entry(len(entries), labels, seed, self._records[label, seed]))
        people = {"where": {"scenario": name}, **about_people(self.scenario)}
        return table_of(entries, ["scenario", "policy", *rule], [people])

    def _play_one(self, label: str, seed: int, share_before: float, share: float) -> None:
        model = self._model(label, seed)
        started = time.perf_counter()
        for step in range(self.scenario.steps):
            self.progress(label, share_before + share * step / self.scenario.steps)
            model.step()
        seconds, result = time.perf_counter() - started, model.result()
        model.discard()
        self.seconds.setdefault(label, []).append(seconds)
        self._records[label, seed] = Record(result.about, result.columns)

    def _time_a_step(self, label: str) -> float:
        model = self._model(label, self.seeds[0])
        model.step()  # the first may compile kernels
        started = time.perf_counter()
        model.step()
        return time.perf_counter() - started

    def _model(self, label: str, seed: int) -> IncentiveModel:
        policy = deepcopy(self.policies[label])
        return IncentiveModel(self.scenario, policy, seed, agent_class=self.agent_class, watch=self.watch)

    @contextmanager
    def _excusing(self, label: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self.strict:
                raise
            self.failures[label] = f"it failed with {type(error).__name__}: {error}"
