"""A checked sweep: its runs in order, each with a key that changes whenever its result could."""

from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import islice, product
from typing import Any, NamedTuple

from abm.errors import AbmError, did_you_mean
from abm.files import file_hash
from abm.model.agents import UserAgent
from abm.model.practice import Rehearsal, training_notice
from abm.model.suitability import why_unsuited
from abm.model.users_model import pick_engine
from abm.policy.contract import Policy
from abm.policy.identity import Identity
from abm.policy.options import policy_options
from abm.policy.sources import OUR_PACKAGES, source_files, text_hash
from abm.scenario.loading import BUILT_IN, DEFAULT_SCENARIO
from abm.scenario.settings import ONLY_IN_WORLD
from abm.scenario.streams import iteration_seed
from abm.scenario.summary import about_people
from abm.sweeps.arguments import Arguments
from abm.sweeps.cases import STRUCTURAL, Base, Case, class_of, policy_cases
from abm.sweeps.grid import Axis, Label, combinations, numbered, refuse_repeats, sort_parameters, values_of
from abm.sweeps.worker import Task


class Run(NamedTuple):
    """One run. `labels` is the start of its rows in the table, and `place` its place there."""

    place: int
    key: str
    labels: dict[str, Label]
    seed: int
    base: Base
    scenario: Case
    policy: Case


class Plan:
    """Loads and checks all that `batch_run` was given."""

    def __init__(self, parameters: Mapping[str, Any], arguments: Arguments, agent: type[UserAgent] | None) -> None:
        if not isinstance(parameters, Mapping) or "policy" not in parameters:
            raise AbmError('A sweep needs parameters with a "policy", as in {"policy": ["uniform", "bayes"]}.')
        arguments.seed = iteration_seed(arguments.seed, 0)  # which checks it
        self.arguments, self._agent, self._code = arguments, agent, Identity((Policy, UserAgent))
        rest = dict(parameters)
        scenarios = values_of("scenario", rest.pop("scenario", None if "network" in rest else DEFAULT_SCENARIO))
        policies = values_of("policy", rest.pop("policy"))
        kinds = list(map(class_of, policies))
        settings, chosen = sort_parameters(rest, [name for kind in kinds for name in policy_options(kind)])
        self._axes = settings + chosen
        self.columns = ["scenario", "policy", *(axis.column for axis in self._axes)]
        self.bases = self._load_scenarios(scenarios, settings)
        self.policies = self._load_policies(policies, chosen)
        self.total = arguments.iterations * sum(len(base.cases) for base in self.bases) * len(self.policies)

        self.code = {"abm": self._code.of_package("abm")} | self._code.packages
        self.changed = max(path.stat().st_mtime for name in {*self.code, *OUR_PACKAGES} for path in source_files(name))
        self._key = text_hash(self.code["abm"], arguments.engine == "mesa", arguments.by, arguments.attribution)
        homes = {*self.code, *(kind.__module__.partition(".")[0] for kind in kinds)}
        self.is_built_in = agent is None and homes <= OUR_PACKAGES
        self._trains = any(kind.training_seconds is not Policy.training_seconds for kind in kinds)
        origins = {"weights", "population_seed", "target", "options"}.isdisjoint(self.columns)  # or the table has them
        self.about = [{"where": base.labels, **about_people(base.cases[0].build(), origins)} for base in self.bases]

    def _load_scenarios(self, given: Sequence[Any], settings: list[Axis]) -> list[Base]:
        structures = list(combinations([axis for axis in settings if axis.name in STRUCTURAL]))
        plain, redraw = [axis for axis in settings if axis.name not in STRUCTURAL], self.arguments.redraw
        rows = [[Base(each, one, plain, redraw, self._code) for one, _ in structures] for each in given]
        names = [row[0].scenario.name for row in rows]
        refuse_repeats("scenario", ((name, (name, row[0].cases[0].key)) for name, row in zip(names, rows, strict=True)))
        for row, name in zip(rows, numbered(names), strict=True):
            for base, (_, labels) in zip(row, structures, strict=True):
                pick_engine(self.arguments.engine, self._agent, base.scenario)
                columns = [] if base.scenario.users is None else list(base.scenario.users)
                for column in set(self.arguments.by).difference(columns):
                    raise AbmError(f'The users of {name} have no column "{column}". {did_you_mean(column, columns)}')
                base.labels = {"scenario": name} | labels
        bases = [base for row in rows for base in row]
        for name in (axis.name for axis in settings):
            if redraw and name in ("preferences", "population_seed"):
                raise AbmError(f'redraw draws new people for each iteration, so "{name}" would have no effect.')
            if (world := ONLY_IN_WORLD.get(name)) and all(base.scenario.world != world for base in bases):
                raise AbmError(f'"{name}" is a setting of the {world} world, where none of the scenarios is.')
        return bases

    def _load_policies(self, given: Sequence[Any], options: list[Axis]) -> list[Case]:
        rows = [list(policy_cases(each, options, self._agent, self._code)) for each in given]
        names = [str(row[0].labels["policy"]) for row in rows]
        refuse_repeats("policy", ((name, (name, row[0].key)) for name, row in zip(names, rows, strict=True)))
        for row, name in zip(rows, numbered(names), strict=True):
            for case in row:
                case.labels["policy"] = name
            pairs = product([scenario for base in self.bases for scenario in base.cases], row)
            if all(why := why_unsuited(case.build(), scenario.build()) for scenario, case in pairs):
                raise AbmError(f"{name} cannot run any scenario of this sweep: {why}")
        return [case for row in rows for case in row]

    def runs(self) -> Iterator[Run]:
        """Yield one scenario's runs after another's, an iteration at a time: what an early stop leaves is even."""
        start, blank, iterations = 0, dict[str, Label].fromkeys(self.columns), self.arguments.iterations
        for base in self.bases:
            for iteration in range(iterations):
                seed = iteration_seed(self.arguments.seed, iteration)
                for number, (scenario, policy) in enumerate(product(base.cases, self.policies), start):
                    labels = blank | base.labels | scenario.labels | policy.labels | {"iteration": iteration}
                    key = text_hash(self._key, scenario.key, policy.key, seed)
                    yield Run(number * iterations + iteration, key, labels, seed, base, scenario, policy)
            start += len(base.cases) * len(self.policies)

    def task(self, runs: list[Run]) -> Task:
        jobs = [(run.scenario.payload, run.policy.payload, run.seed) for run in runs]
        return Task(runs[0].base.id, jobs, self.arguments, self.code)

    def training_notice(self, done: Container[str]) -> str | None:
        """Say how much training the first 1,000 runs that are not `done` will take, if any."""
        runs = islice((run for run in self.runs() if run.key not in done), 1000 * self._trains)
        built = ((run.policy.build(), run.scenario.build(), run.seed) for run in runs)
        suited = (each for each in built if not why_unsuited(*each[:2]))
        notice = training_notice((policy, Rehearsal(people, seed, self._agent)) for policy, people, seed in suited)
        return f"{notice} That is for the first 1,000 runs." if notice and self.total > 1000 else notice

    def manifest(self) -> dict[str, Any]:
        """Describe the sweep. Its `id` is the same only for sweeps with the very same runs and labels."""
        cases = [case._replace(labels=base.labels) for base in self.bases for case in base.cases] + self.policies
        names = {key: [*{case.labels[key]: 0 for case in cases if key in case.labels}] for key in self.columns[:2]}
        manifest = self.arguments.model_dump(exclude={"workers"}) | {"runs": self.total}
        manifest["parameters"] = names | {axis.column: axis.labels for axis in self._axes}
        manifest["agent_class"] = self._agent and self._agent.__name__
        uses = {(path.resolve(), str(case.labels)): case.labels for case in cases for path in sorted(case.files)}
        paths = {path for path, _ in uses if path.is_file() and path.parent != BUILT_IN.resolve()}
        now, firsts = {path: file_hash(path) for path in paths}, (base.cases[0].build() for base in self.bases)
        return manifest | {
            "id": text_hash(manifest, self._key, [case.key for case in cases]),
            "scenarios": [self.about[at] | {"settings": scenario.settings} for at, scenario in enumerate(firsts)],
            "files": [{"path": p, "sha256": now[p], "where": where} for (p, _), where in uses.items() if p in now],
        }
