"""A checked sweep: its runs in order, each with a key that changes whenever its result could."""

from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import islice
from numbers import Integral
from typing import Any, NamedTuple

from abm.errors import AbmError
from abm.model.agents import UserAgent
from abm.model.practice import Rehearsal, training_notice
from abm.model.suitability import why_unsuited
from abm.model.users_model import Engine, pick_engine
from abm.policy.contract import Policy
from abm.policy.identity import Identity
from abm.policy.options import policy_options
from abm.policy.sources import text_hash
from abm.scenario.loading import DEFAULT_SCENARIO
from abm.scenario.scenario import Scenario
from abm.scenario.settings import ONLY_IN_WORLD
from abm.scenario.streams import iteration_seed
from abm.sweeps.cases import STRUCTURAL, PolicyCase, PolicyCases, ScenarioCases, blaming, class_of
from abm.sweeps.grid import (
    CHECKED,
    MAX_WHOLE,
    Axis,
    Label,
    combinations,
    numbered,
    refuse_repeats,
    sort_parameters,
    values_of,
)
from abm.sweeps.shipping import Parcel
from abm.sweeps.tasks import Job

_INTERLEAVED = 64


class Run(NamedTuple):
    """One run. `labels` is the start of its rows in the table, and `place` its place there."""

    place: int
    key: str
    labels: dict[str, Label]
    seed: int
    scenario: Scenario
    policy: PolicyCase
    scenarios: ScenarioCases
    policies: PolicyCases

    def repeat(self, iteration: int, seed: int) -> "Run":
        """Return one iteration of the combination that this stands for."""
        labels = self.labels | {"iteration": iteration}
        return self._replace(place=self.place + iteration, key=f"{self.key}-{seed}", labels=labels, seed=seed)

    @property
    def job(self) -> Job:
        return Job(self.scenarios.parcel.name, self.scenario.settings, self.policy.parcel.name, self.seed)

    @property
    def parcels(self) -> list[Parcel]:
        return [self.scenarios.parcel, self.policy.parcel, *self.policy.files.values()]


class Plan:
    """Loads and checks all that `batch_run` was given. The runs are only worked out as they are asked for.

    Attributes:
        model_key: A hash of the model's code, which is part of every run's key.
        stamps: The hash of each module that a worker imports for itself.
    """

    def __init__(
        self,
        parameters: Mapping[str, Any],
        iterations: int,
        seed: int,
        engine: Engine,
        agent_class: type[UserAgent] | None,
        redraw: bool,
    ) -> None:
        if not isinstance(iterations, int | Integral) or iterations < 1:
            raise AbmError(f"iterations is {iterations!r}, but it should be a whole number, 1 or more.")
        if not isinstance(parameters, Mapping) or "policy" not in parameters:
            raise AbmError('A sweep needs parameters with a "policy", as in {"policy": ["uniform", "bayes"]}.')
        self.iterations, self.seed, self.redraw = int(iterations), iteration_seed(seed, 0), redraw
        if self.seed >= MAX_WHOLE:
            raise AbmError(f"seed is {seed}, but a table holds only seeds below 2**63.")
        self.engine, self.agent_class = engine, agent_class

        rest = dict(parameters)
        scenarios = values_of("scenario", rest.pop("scenario", None if "network" in rest else DEFAULT_SCENARIO))
        policies = values_of("policy", rest.pop("policy"))
        settings, options = sort_parameters(
            rest, [name for each in policies for name in policy_options(class_of(each))]
        )
        self.axes = settings + options
        self.columns = ["scenario", "policy", *(axis.column for axis in self.axes)]
        self.policies = self._load_policies(policies, options)
        self.scenarios = self._load_scenarios(scenarios, settings)
        self.total = self.iterations
        self.total *= sum(each.count for each in self.scenarios) * sum(each.count for each in self.policies)
        for each in self.policies:
            self._check_has_a_run(each)

        model = Identity(())
        self.model_key = text_hash(model.of_module("abm.model.run"), engine == "mesa")
        self.stamps = model.stamps
        for each in self.policies:
            self.stamps |= each.identity.stamps

    def _load_policies(self, given: Sequence[Any], options: list[Axis]) -> list[PolicyCases]:
        loaded = [PolicyCases(each, options, self.agent_class) for each in given]
        refuse_repeats("policy", ((each.label, (each.label, each.key)) for each in loaded))
        for each, label in zip(loaded, numbered([each.label for each in loaded]), strict=True):
            each.label = label
        return loaded

    def _load_scenarios(self, given: Sequence[Any], settings: list[Axis]) -> list[ScenarioCases]:
        for axis in settings:
            if self.redraw and axis.name in ("preferences", "population_seed"):
                raise AbmError(f'redraw draws new people for each iteration, so "{axis.name}" would have no effect.')
        structures = list(combinations([axis for axis in settings if axis.name in STRUCTURAL]))
        plain = [axis for axis in settings if axis.name not in STRUCTURAL]
        rows = [[ScenarioCases(each, structure, plain, self.redraw) for structure, _ in structures] for each in given]

        names = [row[0].base.name for row in rows]
        keys = [(row[0].base.name, row[0].key(row[0].base)) for row in rows]
        refuse_repeats("scenario", zip(names, keys, strict=True))
        loaded = []
        for row, name in zip(rows, numbered(names), strict=True):
            for cases, (_, labels) in zip(row, structures, strict=True):
                pick_engine(self.engine, self.agent_class, cases.base)
                cases.labels = {"scenario": name} | labels
                loaded.append(cases)
        worlds = {cases.base.world for cases in loaded}
        for axis in plain:
            if (world := ONLY_IN_WORLD.get(axis.name)) and world not in worlds:
                raise AbmError(f'"{axis.name}" is a setting of the {world} world, where none of the scenarios is.')
        return loaded

    def _check_has_a_run(self, policies: PolicyCases) -> None:
        """Refuse a policy that cannot be sent to a worker, or that suits none of the scenarios."""
        next(iter(policies)).parcel  # noqa: B018
        pairs = ((case, scenario) for cases in self.scenarios for scenario, _ in cases for case in policies)
        for tried, (case, scenario) in enumerate(pairs):
            with blaming(policies.label):
                reason = why_unsuited(case.build(), scenario)
            if reason is None or tried == CHECKED:
                return
        raise AbmError(f"{policies.label} cannot run any scenario of this sweep: {reason}")

    def runs(self, only: list[PolicyCases] | None = None) -> Iterator[Run]:
        """Yield the runs, an iteration of many combinations at a time.

        So a sweep that is stopped early has tried them equally often, and workers do not queue for one training.
        """
        place = 0
        for scenarios in self.scenarios:  # one after another, so that a worker loads each network once
            remaining = self._combinations(scenarios, only or self.policies, place)
            while group := list(islice(remaining, _INTERLEAVED)):
                place += len(group) * self.iterations
                for iteration in range(self.iterations):
                    seed = iteration_seed(self.seed, iteration)
                    yield from (run.repeat(iteration, seed) for run in group)

    def _combinations(self, scenarios: ScenarioCases, wanted: list[PolicyCases], place: int) -> Iterator[Run]:
        blank: dict[str, Label] = dict.fromkeys(self.columns)
        kept = {policies: list(policies) for policies in wanted if policies.count <= 100}  # a case is slow to make
        for scenario, settings in scenarios:
            for policies in wanted:
                for case in kept.get(policies, policies):
                    key = text_hash(self.model_key, scenarios.key(scenario), case.key)
                    yield Run(
                        place, key, blank | settings | case.labels, self.seed, scenario, case, scenarios, policies
                    )
                    place += self.iterations

    def training_notice(self, done: Container[str]) -> str | None:
        """Say how much training the runs that are not `done` will take, if any."""
        learners = [each for each in self.policies if each.kind.training_seconds is not Policy.training_seconds]
        if not learners:
            return None
        runs = (run for run in self.runs(learners) if run.key not in done)
        built = ((run.policy.build(), run) for run in islice(runs, 1000))
        with blaming(" or ".join(each.label for each in learners)):
            notice = training_notice(
                (policy, Rehearsal(run.scenario, run.seed, self.agent_class))
                for policy, run in built
                if why_unsuited(policy, run.scenario) is None
            )
        return f"{notice} That is for the first 1,000 runs alone." if notice and next(runs, None) else notice
