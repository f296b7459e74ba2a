"""The two halves of a grid: the scenarios with their settings, and the policies with their options."""

import uuid
from collections.abc import Callable, Iterator
from functools import cached_property, partial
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
from abm.policy.serialization import pack
from abm.policy.sources import text_hash
from abm.scenario.loading import files_behind, load_scenario, network_from_table, scenario_path, usual_budget
from abm.scenario.scenario import Scenario
from abm.scenario.settings import ONLY_IN_WORLD
from abm.sweeps.grid import Axis, Label, combinations, without_addresses

STRUCTURAL = ("network", "preferences", "users", "world")
"""The settings for which a scenario is loaded afresh. The rest only change one that is loaded."""


class Case(NamedTuple):
    """A scenario or a policy with all its values settled: `key` is its hash, and `payload` what a worker is sent."""

    labels: dict[str, Label]
    key: str
    payload: bytes
    build: Callable[[], Any]
    files: set[Path]
    size: int = 0


class Base:
    """A scenario in one world, on one network, and its `cases`: one for each combination of the other settings."""

    def __init__(self, given: Any, structure: dict[str, Any], axes: list[Axis], redraw: bool, code: Identity) -> None:
        self.id, self.labels, self._files, self.cases = uuid.uuid4().hex, dict[str, Label](), set[Path](), list[Case]()
        names = {axis.name for axis in axes}
        budget = {"budget": 0} if "budget" in names else {}  # it suits any world and terms, until each case has its own
        self.scenario = base = self._load(given, budget | structure).replace()  # with its users' table as it is now
        users = text_hash(base.network.labels.tolist(), base.users_fingerprint)
        scaled = "money_scale" in names and not budget and self._lacks_budget(given, structure)
        for changes, labels in combinations([a for a in axes if ONLY_IN_WORLD.get(a.name, base.world) == base.world]):
            if scaled and changes.get("total_budget") is None:
                scale = self._changed({"money_scale": changes["money_scale"]}, redraw=False).money_scale
                changes["budget"] = usual_budget(base.network, base.world) * scale
            each = (build := partial(self._changed, changes, redraw))()
            rivals = [case for rival in each.rivals or () for case in policy_cases(rival.policy, [], None, code)]
            key = text_hash(each.fingerprint_without_users, users, [case.key for case in rivals])
            payload = pack(changes | {"rivals": each.rivals} if rivals else changes)  # so each run has its own copy
            files = self._files.union(*(case.files for case in rivals))
            self.cases.append(Case(labels, key, payload, build, files, each.steps * each.network.n_users))

    @cached_property
    def payload(self) -> bytes:
        return pack(self.scenario)

    def _changed(self, changes: dict[str, Any], redraw: bool) -> Scenario:
        try:
            scenario = self.scenario.replace(**changes) if changes else self.scenario
        except AbmError as error:
            raise AbmError(f"{self.scenario.name}: {error}") from None
        return scenario.redrawn() if redraw else scenario

    def _lacks_budget(self, given: Any, structure: dict[str, Any]) -> bool:
        """Whether the scenario came without a budget, and so was given one in proportion to its money_scale."""
        base = self.scenario
        if not base.kind.has_preferences or base.budget != usual_budget(base.network, base.world) * base.money_scale:
            return False
        return self._load(given, structure | {"money_scale": 2 * base.money_scale}).budget != base.budget

    def _load(self, given: Any, changes: dict[str, Any]) -> Scenario:
        tables = (value.get("file") if isinstance(value, dict) else value for value in changes.values())
        self._files |= {Path(file).expanduser() for file in tables if isinstance(file, str | Path)}
        if "preferences" in changes:  # they come last, since a file of them is read against the network
            preferences = changes.pop("preferences")
            scenario = self._load(given, changes)
            if isinstance(preferences, str | Path):
                preferences = read_preferences(preferences, scenario.network)
            return scenario.replace(preferences=preferences)
        if "network" in changes:
            changes["network"] = _network(changes["network"])
        if isinstance(given, str | Path):
            self._files.update(files_behind(scenario_path(given)))
            return load_scenario(given, **changes)
        return load_scenario(changes.pop("network") if given is None else _network(given), **changes)


def _network(given: Any) -> Any:
    """Return a file, a [network] table or a graph as a `Network`, and anything else as it is."""
    if isinstance(given, str | Path | dict):
        return network_from_table(given if isinstance(given, dict) else {"file": str(given)}, Path())
    return Network.from_networkx(given) if isinstance(given, networkx.Graph) else given


def class_of(policy: PolicyLike) -> type[Policy]:
    if isinstance(policy, str):
        return policy_class(parse_policy(policy)[0])
    return policy if isinstance(policy, type) and issubclass(policy, Policy) else type(make_policy(policy))


def policy_cases(given: PolicyLike, axes: list[Axis], agent: type[UserAgent] | None, code: Identity) -> Iterator[Case]:
    """Yield a policy under each combination of the options that it has. Its label omits those that are swept."""
    kind, label = class_of(given), ""
    defaults = {name: option.default for name, option in policy_options(kind).items()}
    name, written = parse_policy(given) if isinstance(given, str) else (policy_name(kind), {})
    written = chosen_options(given, defaults=False) if isinstance(given, Policy) else written
    axes = [axis for axis in axes if axis.name in defaults]
    as_it_stands = isinstance(given, Policy) and not axes  # or else it is built again, with other options
    code.files = set()
    source = code.of((given if as_it_stands else kind, agent))
    for swept, labels in combinations(axes):
        options = defaults | (written if as_it_stands else check_options(name, kind, written | swept))
        build = partial(make_policy, given) if as_it_stands else partial(kind, **options)
        if not label:
            shown, chosen = parse_policy(without_addresses(policy_label(build())))
            label = ":".join([shown, *(f"{key}={value}" for key, value in chosen.items() if key not in swept)])
        contents = {path: path.read_bytes() for path in _paths(options) if path.is_file()}
        try:
            payload = pack((build, agent), contents)
        except Exception as error:
            advice = "Make such things as locks and open files in start(), not beforehand."
            raise AbmError(f"{label} cannot be sent to a worker: {error}. {advice}") from error
        key = text_hash(source, code.of([options, *contents.values()]))
        yield Case({"policy": label} | labels, key, payload, build, code.files.union(contents))


def _paths(value: Any) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _paths(item)
