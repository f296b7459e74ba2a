"""Read a sweep's parameters: what each name means, and which values it takes."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import PurePath
from typing import Any

import numpy as np

from abm.errors import AbmError, did_you_mean
from abm.scenario.scenario import Scenario

Label = str | int | float | bool | None
"""What the table says of a value. None stands where a parameter does not apply."""

CHECKED = 10_000
"""How many values, or combinations of them, are tried before a sweep starts."""

MAX_WHOLE = 2**63
"""A column of whole numbers holds those below this."""

ABOUT = ("seed", "variant", "privileged", "practice_steps")
_SCALAR = (str, int, float, PurePath, type(None))
_TABLE_COLUMNS = ("iteration", *ABOUT, "step", "adopters", "spent", "reward", "regret", "error")
_ARGUMENTS = ("seed", "iterations", "engine", "agent_class", "redraw", "workers", "out")


@dataclass(frozen=True)
class Axis:
    """One parameter: the setting or option `name`, which the table shows as `column`."""

    name: str
    column: str
    values: Sequence[Any]
    labels: Sequence[Label]


def values_of(name: str, given: Any) -> Sequence[Any]:
    """Return the values to sweep: those of a list, tuple, range or 1-D array, or else the one given."""
    if isinstance(given, set | frozenset | Iterator):
        raise AbmError(f'"{name}" is a {type(given).__name__}, but only lists, tuples, ranges and arrays are swept.')
    if getattr(given, "ndim", None) == 1:
        given = given.tolist()
    values = given if isinstance(given, list | tuple | range) else [given]
    if not values:
        raise AbmError(f'"{name}" is empty, so there is nothing to run. Give it a value, or leave it out.')
    if isinstance(values, range):
        return values
    return [value.item() if isinstance(value, np.generic) else value for value in values]


def sort_parameters(parameters: Mapping[str, Any], options: Collection[str]) -> tuple[list[Axis], list[Axis]]:
    """Return the axes that change the scenario, and those that are among the policies' `options`.

    A bare name is the scenario's if it can be. `policy.NAME` is always an option.
    """
    settings: dict[str, Axis] = {}
    chosen: dict[str, Axis] = {}
    for key, given in parameters.items():
        name = str(key).replace("-", "_")
        option = name.removeprefix("policy.")
        if name in Scenario.model_fields:
            group, column = settings, name
        elif name in _ARGUMENTS:
            hint = f' For the policy\'s option, write "policy.{name}".' if name in options else ""
            raise AbmError(f'"{name}" is an argument of the sweep itself, not a parameter of its grid.{hint}')
        elif option in options:
            clashes = option in (*_TABLE_COLUMNS, *Scenario.model_fields, *_ARGUMENTS, "scenario", "policy")
            group, column, name = chosen, f"policy.{option}" if clashes else option, option
        else:
            hint = did_you_mean(option, [*Scenario.model_fields, *options, "scenario", "policy"])
            raise AbmError(f'"{key}" is neither a scenario setting nor an option of these policies. {hint}')
        if name in group:
            raise AbmError(f'The grid gives "{name}" twice.')
        values = values_of(key, given)
        group[name] = Axis(name, column, values, _labels(key, values))
    return list(settings.values()), list(chosen.values())


def _labels(name: str, values: Sequence[Any]) -> Sequence[Label]:
    if isinstance(values, range):
        if max(abs(values[0]), abs(values[-1])) >= MAX_WHOLE // 2:
            raise AbmError(f'"{name}" is {values}, but a range should stay below {MAX_WHOLE // 2:.1e}.')
        return values
    hashable = (tuple(value) if isinstance(value, list) else value for value in values)
    refuse_repeats(name, ((value, value) for value in hashable if _is_plain(value)))
    all_numbers = {type(value) for value in values} in ({bool}, {int}, {float}, {int, float})
    if all_numbers and all(abs(value) < MAX_WHOLE for value in values):
        return values
    return numbered([spell(value) for value in values])


def refuse_repeats(name: str, values: Iterable[tuple[Any, Hashable]]) -> None:
    """Refuse a parameter whose values, each given with a key that tells it from the others, hold one twice."""
    seen: dict[Hashable, Any] = {}
    for value, key in values:
        if key in seen:
            raise AbmError(f'"{name}" lists {spell(seen[key])} twice, which would count the same runs twice.')
        seen[key] = value


def _is_plain(value: Any) -> bool:
    return all(isinstance(part, _SCALAR) for part in (value if isinstance(value, tuple) else [value]))


def spell(value: Any) -> str:
    """Return a short text for a value, which is the same in every process."""
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, _SCALAR):
        return str(value)
    if isinstance(value, list | tuple) and len(value) <= 10:
        return f"[{', '.join(map(spell, value))}]"
    if isinstance(value, dict) and len(value) <= 10:
        return ", ".join(f"{key}={spell(item)}" for key, item in value.items())
    return str(getattr(value, "__name__", type(value).__name__))


def without_addresses(text: str) -> str:
    """Drop where in memory a function or an object lies, which differs from one run to the next."""
    return re.sub(r" at 0x[0-9a-fA-F]+>", ">", text)


def numbered(names: Sequence[str]) -> list[str]:
    """Tell apart things that go by one name: "custom", "custom (2)" and so on."""
    counts: Counter[str] = Counter()
    distinct: dict[str, None] = {}
    for name in names:
        label = name
        while label in distinct:
            counts[name] += 1
            label = f"{name} ({counts[name] + 1})"
        distinct[label] = None
    return list(distinct)


def samples(axes: Sequence[Axis]) -> Iterator[dict[str, Any]]:
    """Yield the first combination, then that with each value in turn: of a very long axis, its start and its end."""
    first = {axis.name: axis.values[0] for axis in axes}
    yield first
    for axis in axes:
        for value in [*axis.values[1:CHECKED], *axis.values[CHECKED:][-1:]]:
            yield first | {axis.name: value}


def combinations(axes: Sequence[Axis]) -> Iterator[tuple[dict[str, Any], dict[str, Label]]]:
    """Yield each combination's values by name and labels by column. `itertools.product` would list a range whole."""
    if not axes:
        yield {}, {}
        return
    axis = axes[-1]
    for values, labels in combinations(axes[:-1]):
        for value, label in zip(axis.values, axis.labels, strict=True):
            yield values | {axis.name: value}, labels | {axis.column: label}
