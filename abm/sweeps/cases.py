"""The two halves of a grid: the scenarios with their settings, and the policies with their options."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import networkx

from abm.errors import AbmError
from abm.model.agents import UserAgent
from abm.network.network import Network
from abm.network.readers import read_preferences
from abm.policy.contract import Policy, chosen_options
from abm.policy.identity import Identity
from abm.policy.options import check_options, policy_options
from abm.policy.registry import PolicyLike, make_policy, parse_policy, policy_class, policy_label, policy_name
from abm.policy.sources import file_hash, text_hash
from abm.scenario.loading import files_behind, load_scenario, network_from_table, scenario_path
from abm.scenario.scenario import Scenario
from abm.scenario.settings import ONLY_IN_WORLD
from abm.scenario.summary import about_people
from abm.sweeps.grid import CHECKED, Axis, Label, combinations, samples, without_addresses
from abm.sweeps.shipping import Parcel, pack

STRUCTURAL = ("network", "preferences", "world")
"""The settings for which a scenario is loaded afresh. The rest only change one that is loaded."""


class Source(NamedTuple):
    """A file that runs stand on. `where` has the labels of those runs."""

    path: Path
    sha256: str
    where: dict[str, Label]


class ScenarioCases:
    """One scenario, in one world and on one network, under every combination of the settings that it has.

    Attributes:
        labels: What the table calls it, which the plan fills in.
    """

    def __init__(self, given: Any, structure: dict[str, Any], axes: Sequence[Axis], redraw: bool) -> None:
        self.labels: dict[str, Label] = {}
        self._hashes: dict[Path, str] = {}
        self._redraw = redraw
        # In another world, the scenario's own budget may not be valid.
        budget = {axis.name: axis.values[0] for axis in axes if axis.name == "budget"}
        self.base = self._load(given, budget | structure)
        self.axes = [axis for axis in axes if ONLY_IN_WORLD.get(axis.name, self.base.world) == self.base.world]
        self.count = prod(len(axis.values) for axis in self.axes)
        self._users = text_hash(self.base.network.labels.tolist())  # a policy or an agent may go by them
        for changes in samples(self.axes):
            self._changed(changes)

    def __iter__(self) -> Iterator[tuple[Scenario, dict[str, Label]]]:
        for changes, labels in combinations(self.axes):
            yield self._changed(changes), self.labels | labels

    def key(self, scenario: Scenario) -> str:
        return scenario.fingerprint + self._users

    @cached_property
    def first(self) -> Scenario:
        return self._changed(next(samples(self.axes)))

    @cached_property
    def parcel(self) -> Parcel:
        """The network and the preferences, which no setting changes."""
        return pack((self.base.network, None if self._redraw else self.base.preferences))

    def about(self) -> dict[str, Any]:
        """Return what a report says of these people. Where their origin is swept, the table says it instead."""
        swept = {axis.name for axis in self.axes} & {"weights", "population_seed", "target", "options"}
        return {"where": self.labels, **about_people(self.first, origins=not swept)}

    def sources(self) -> list[Source]:
        return [Source(path, sha256, self.labels) for path, sha256 in self._hashes.items()]

    def _changed(self, changes: dict[str, Any]) -> Scenario:
        try:
            scenario = self.base.replace(**changes)
            scenario.option_names  # noqa: B018  # checks the preferences against the options
        except AbmError as error:
            raise AbmError(f"{self.base.name}: {error}") from None
        return scenario.redrawn() if self._redraw else scenario

    def _load(self, given: Any, changes: dict[str, Any]) -> Scenario:
        if "preferences" in changes:  # they come last, since a file of them is read against the network
            preferences = changes.pop("preferences")
            scenario = self._load(given, changes)
            if isinstance(preferences, str | Path):
                self._hash(Path(preferences))
                preferences = read_preferences(preferences, scenario.network)
            return scenario.replace(preferences=preferences)
        if "network" in changes:
            changes["network"] = self._network(changes["network"])
        if given is None:
            given = changes.pop("network")
        elif isinstance(given, str | Path):
            for path in files_behind(scenario_path(given)):
                self._hash(path)
        else:
            given = self._network(given)
        return load_scenario(given, **changes)

    def _network(self, given: Any) -> Any:
        """Return a file, a [network] table or a graph as a `Network`, and anything else as it is."""
        table = {"file": str(given)} if isinstance(given, str | Path) else given
        if isinstance(table, dict):
            if isinstance(table.get("file"), str):
                self._hash(Path(table["file"]))
            return network_from_table(table, Path())
        return Network.from_networkx(given) if isinstance(given, networkx.Graph) else given

    def _hash(self, path: Path) -> None:
        if (path := path.expanduser()).is_file():
            self._hashes[path] = file_hash(path)


@dataclass(frozen=True, eq=False)
class PolicyCase:
    """A policy with all its options settled.

    Attributes:
        build: Returns the policy. Each run calls its own unpickled copy.
        files: The content of each option that names a file.
    """

    labels: dict[str, Label]
    key: str
    build: partial[Policy]
    agent_class: type[UserAgent] | None
    files: dict[Path, Parcel]

    @cached_property
    def parcel(self) -> Parcel:
        try:
            return pack((self.build, self.agent_class), self.files)
        except Exception as error:
            raise AbmError(
                f"{self.labels['policy']} cannot be sent to a worker: {error}. "
                "Make such things as locks and open files in start(), not beforehand."
            ) from error


def class_of(policy: PolicyLike) -> type[Policy]:
    if isinstance(policy, str):
        return policy_class(parse_policy(policy)[0])
    return policy if isinstance(policy, type) and issubclass(policy, Policy) else type(make_policy(policy))


class PolicyCases:
    """One policy under every combination of the options that it has.

    Attributes:
        label: Its name, with the options that are neither swept nor at their defaults.
        key: A hash of its code and of the values of its options.
    """

    def __init__(self, given: PolicyLike, axes: Sequence[Axis], agent_class: type[UserAgent] | None) -> None:
        self.kind, self._agent_class = class_of(given), agent_class
        self._defaults = {name: option.default for name, option in policy_options(self.kind).items()}
        self.axes = [axis for axis in axes if axis.name in self._defaults]
        self.count = prod(len(axis.values) for axis in self.axes)
        self._written: dict[str, Any]
        if isinstance(given, str):
            self._name, self._written = parse_policy(given)
        else:
            self._name = policy_name(self.kind)
            self._written = chosen_options(given, defaults=False) if isinstance(given, Policy) else {}
        # An instance runs as it stands, unless it must be built again with other options.
        self._instance = given if isinstance(given, Policy) and not self.axes else None
        self._contents: dict[Path, Parcel] = {}

        self.identity = Identity((Policy, UserAgent))
        code = self.identity.of((self.kind if self._instance is None else self._instance, agent_class))
        self._code = text_hash(code, *self.identity.plugins.values())
        self.key = text_hash(*(self._case(options, {}).key for options in samples(self.axes)))

        swept = next(samples(self.axes))
        first = self._case(swept, {})
        with blaming(self._name):
            name, options = parse_policy(without_addresses(policy_label(first.build())))
        self.label = ":".join([name, *(f"{key}={value}" for key, value in options.items() if key not in swept)])

    def __iter__(self) -> Iterator[PolicyCase]:
        for options, labels in combinations(self.axes):
            yield self._case(options, {"policy": self.label} | labels)

    def sources(self) -> Iterator[Source]:
        """Yield its source files, and the files that its options name."""
        where: dict[str, Label] = {"policy": self.label}
        for path in sorted(self.identity.files):
            if path.is_file():
                yield Source(path, self.identity.plugins.get(path) or file_hash(path), where)
        for path, content in self._contents.items():
            columns = [axis.column for axis in self.axes if str(path) in list(axis.labels[:CHECKED])]
            for column in columns:
                yield Source(path, content.name, where | {column: str(path)})
            if not columns:
                yield Source(path, content.name, where)

    def _case(self, swept: dict[str, Any], labels: dict[str, Label]) -> PolicyCase:
        if self._instance is None:
            options = self._defaults | check_options(self._name, self.kind, self._written | swept)
            build = partial(self.kind, **options)
        else:
            options = self._defaults | self._written
            build = partial(make_policy, self._instance)
        for path in _paths(options):
            if path not in self._contents and path.is_file():  # read once, in case it is replaced during the sweep
                self._contents[path] = Parcel(path.read_bytes())
        files = {path: self._contents[path] for path in _paths(options) if path in self._contents}
        key = text_hash(self._code, self.identity.of(options), *(parcel.name for parcel in files.values()))
        return PolicyCase(labels, key, build, self._agent_class, files)


def _paths(value: Any) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _paths(item)


@contextmanager
def blaming(policy: object) -> Iterator[None]:
    """Name the policy whose code raises while a sweep is being checked."""
    try:
        yield
    except Exception as error:
        kind = "" if isinstance(error, AbmError) else f"{type(error).__name__}: "
        raise AbmError(f"{policy} could not be set up: {kind}{error}") from error
