"""Read a sweep's parameters: what each name means, and which values it takes."""

import re
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from itertools import count, product
from math import prod
from pathlib import PurePath
from typing import Any, NamedTuple

from abm.errors import AbmError, did_you_mean
from abm.scenario.settings import SETTING_NAMES

Label = str | int | float | bool | None
"""What the table says of a value. None stands where a parameter does not apply."""

MAX_COMBINATIONS = 100_000
"""Of the settings of one scenario, or of the options of one policy."""

OF_THE_SCENARIO = ("network", "preferences", *SETTING_NAMES)
ABOUT = ("seed", "variant", "privileged", "practice_steps", "note", "orders")
_SCALAR = (str, int, float, PurePath, type(None))
_TABLE_COLUMNS = (
    "iteration",
    *ABOUT,
    "step",
    "adopters",
    "spent",
    "deadweight",
    "present",
    "reward",
    "regret",
    "error",
)
_LISTS = ("vouchers", "rivals")  # their value is always a list, so only a list of lists is swept
_ARGUMENTS = ("seed", "iterations", "engine", "agent_class", "redraw", "workers", "out", "by", "attribution")


class Axis(NamedTuple):
    """One parameter: the setting or option `name`, which the table shows as `column`."""

    name: str
    column: str
    values: list[Any]
    labels: Sequence[Label]


def values_of(name: str, given: Any) -> list[Any]:
    """Return the values to sweep: those of a list, tuple, range or 1-D array, or else the one given."""
    if isinstance(given, set | frozenset | Iterator):
        raise AbmError(f'"{name}" is a {type(given).__name__}, but only lists, tuples, ranges and arrays are swept.')
    if getattr(given, "ndim", None) == 1:
        given = given.tolist()
    values: Any = given if isinstance(given, list | tuple | range) else [given]
    if not values:
        raise AbmError(f'"{name}" is empty, so there is nothing to run. Give it a value, or leave it out.')
    if values[MAX_COMBINATIONS:]:
        raise AbmError(f'"{name}" has more than {MAX_COMBINATIONS:,} values. Sweep fewer.')
    values = [value.tolist() if getattr(value, "ndim", 2) < 2 else value for value in values]
    is_one_list = name in _LISTS and not any(isinstance(value, list | tuple | None) for value in values)
    return [given] if is_one_list else values


def sort_parameters(parameters: Mapping[str, Any], options: Collection[str]) -> tuple[list[Axis], list[Axis]]:
    """Return the axes that change the scenario, and those that are among the policies' `options`.

    A bare name is the scenario's if it can be. `policy.NAME` is always an option.
    """
    settings: dict[str, Axis] = {}
    chosen: dict[str, Axis] = {}
    for key, given in parameters.items():
        name = str(key).replace("-", "_")
        option = name.removeprefix("policy.")
        if name in OF_THE_SCENARIO:
            group, column = settings, name
        elif name in _ARGUMENTS:
            hint = f' For the policy\'s option, write "policy.{name}".' if name in options else ""
            raise AbmError(f'"{name}" is an argument of the sweep itself, not a parameter of its grid.{hint}')
        elif option in options:
            clashes = option in (*_TABLE_COLUMNS, *OF_THE_SCENARIO, *_ARGUMENTS, "scenario", "policy")
            group, column, name = chosen, f"policy.{option}" if clashes else option, option
        else:
            hint = did_you_mean(option, [*OF_THE_SCENARIO, *options, "scenario", "policy"])
            raise AbmError(f'"{key}" is neither a scenario setting nor an option of these policies. {hint}')
        if name in group:
            raise AbmError(f'The grid gives "{name}" twice.')
        values = values_of(key, given)
        group[name] = Axis(name, column, values, _labels(key, values))
    return list(settings.values()), list(chosen.values())


def _labels(name: str, values: Sequence[Any]) -> Sequence[Label]:
    parts = (tuple(value) if isinstance(value, list | tuple) else (value,) for value in values)
    plain = ((value, key) for value, key in zip(values, parts, strict=True) if all(isinstance(p, _SCALAR) for p in key))
    refuse_repeats(name, plain)
    all_numbers = {type(value) for value in values} in ({bool}, {int}, {float}, {int, float})
    if all_numbers and all(abs(value) < 2**63 for value in values):  # or a column could not hold them
        return values
    if name == "rivals":
        with suppress(TypeError, ValueError, KeyError):  # they go by their policies, if those tell them apart
            names = [" and ".join(spell(dict(rival)["policy"]) for rival in rivals) for rivals in values]
            if len(set(names)) == len(names):
                return names
    return numbered([spell(value) for value in values])


def refuse_repeats(name: str, values: Iterable[tuple[Any, Hashable]]) -> None:
    """Refuse a parameter whose values, each given with a key that tells it from the others, hold one twice."""
    seen: dict[Hashable, Any] = {}
    for value, key in values:
        if key in seen:
            raise AbmError(f'"{name}" lists {spell(seen[key])} twice, which would count the same runs twice.')
        seen[key] = value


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
    distinct: dict[str, None] = {}
    for name in names:
        labels = (f"{name} ({number})" if number > 1 else name for number in count(1))
        distinct[next(label for label in labels if label not in distinct)] = None
    return list(distinct)


def combinations(axes: Sequence[Axis]) -> Iterator[tuple[dict[str, Any], dict[str, Label]]]:
    """Yield each combination's values by name, and its labels by column."""
    if prod(len(axis.values) for axis in axes) > MAX_COMBINATIONS:
        names = ", ".join(axis.name for axis in axes)
        raise AbmError(f"The values of {names} make more than {MAX_COMBINATIONS:,} combinations. Sweep fewer.")
    for places in product(*(range(len(axis.values)) for axis in axes)):
        pairs = list(zip(axes, places, strict=True))
        yield {axis.name: axis.values[at] for axis, at in pairs}, {axis.column: axis.labels[at] for axis, at in pairs}
