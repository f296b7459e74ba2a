"""Tell from their names which columns of a table hold an edge's source, target, weight and direction."""

import re
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import pandas as pd

from abm.errors import AbmError, did_you_mean

Column = str | int
"""A column's name, or its number counting from 1."""

NAME_THE_ENDS = "Name them with --source-column and --target-column (source=, target=)."

_FILLER = re.compile(r"[\W_]|node|vertex|user|person|account|actor|edge|name|label|id")
_PLAIN_ENDS = [
    ("source|src", "target|tgt|trg|dst|dest|destination"),
    ("from", "to"),
    ("sender", "receiver|recipient"),
    ("influencer", "influenced|influencee"),
    ("origin", "destination"),
    ("ego", "alter"),
]
_ANY_SOURCE = "|".join(source for source, _ in _PLAIN_ENDS)
_ANY_TARGET = "|".join(target for _, target in _PLAIN_ENDS)
_PLAIN_ENDS.append((_ANY_SOURCE, _ANY_TARGET))
_NUMBERED_ENDS = [("1", "2"), ("a", "b"), ("u", "v"), ("i", "j")]
_WEIGHTS = ["weights?", "probability|prob", "(tie)?strength|influence", "count|value|w|p", "weight.+|.+weight"]
_TIMES = re.compile(r"(?i)time|timestamp|date|datetime|day|week|month|year")

ROW_NUMBERS = re.compile(r"(?i)|index|unnamed: \d+")
"""What pandas and R call a column of row numbers. Often it has no name at all."""


class Columns(NamedTuple):
    """Places in a row, from 0.

    Attributes:
        kind: Gephi's column of "Directed" and "Undirected".
        rivals: The columns passed over, where only their position chose the source and the target.
    """

    source: int
    target: int
    weight: int | None
    kind: int | None
    rivals: list[int]


def names_the_ends(names: Sequence[str]) -> bool:
    """Whether a row has words such as "Source" and "Target", which are hardly users' labels."""
    return _ends(names, _PLAIN_ENDS) is not None


def place_of(column: Column, names: Sequence[Hashable]) -> int:
    """Return the place of a column that the caller names."""
    folded = [str(name).strip().casefold() for name in names]
    wanted = str(column).strip().casefold()
    if column in names:
        return names.index(column)
    if wanted and wanted in folded:
        return folded.index(wanted)
    if wanted in map(str, range(1, len(names) + 1)):
        return int(wanted) - 1
    hint = did_you_mean(wanted, filter(None, map(str, names))) if any(folded) else "The columns have no names."
    raise AbmError(f'No column is called "{column}". {hint} A number from 1 to {len(names)} will also do.')


def ignores_weights(weight: Column | None) -> bool:
    return str(weight).lower() == "none" and weight is not None


def find_columns(
    names: Sequence[Hashable], used: Sequence[int], source: Column | None, target: Column | None, weight: Column | None
) -> Columns:
    """Choose among the `used` places: as the caller says, else by name, else by position.

    Args:
        names: All empty if there is no header.
    """
    source_at = None if source is None else place_of(source, names)
    target_at = None if target is None else place_of(target, names)
    weight_at = None if weight is None or ignores_weights(weight) else place_of(weight, names)
    given = [place for place in (source_at, target_at, weight_at) if place is not None]
    if len(set(given)) < len(given):
        raise AbmError("The source, the target and the weight need a column each.")

    titles = [name if isinstance(name, str) and not name.isdigit() else "" for name in names]
    free_titles = ["" if place in given else title for place, title in enumerate(titles)]
    if weight is None:
        weight_at = _find_first(_WEIGHTS, free_titles)
    kind_at = _find_first(["type", "kind"], free_titles)
    spare = [place for place in used if place not in (source_at, target_at, weight_at, kind_at)]

    n_wanted = [source_at, target_at].count(None)
    known = _ends(titles, _PLAIN_ENDS + _NUMBERED_ENDS)
    if n_wanted and known and weight_at not in known and {source_at, target_at} <= {None, *known}:
        spare = [place for place in known if place not in given]
    else:
        spare = _by_position(spare, titles, n_wanted)
    if len(spare) < n_wanted:
        raise AbmError("An edge needs two columns, a source and a target, but only one was found.")
    if source_at is None:
        source_at = spare.pop(0)
    if target_at is None:
        target_at = spare.pop(0)
    if weight is None and not any(titles) and spare:
        weight_at = spare[0]

    folded = [title.casefold() for title in titles]
    for place in (source_at, target_at, weight_at):
        if place is not None and place not in given and folded[place] and folded.count(folded[place]) > 1:
            raise AbmError(f'Two columns are called "{folded[place]}". Rename one, or choose the columns by number.')
    return Columns(source_at, target_at, weight_at, kind_at, spare if n_wanted else [])


def _by_position(places: list[int], titles: list[str], n_wanted: int) -> list[int]:
    """Rank the columns that may hold users, where no pair of names tells."""
    named = [place for place in places if titles[place].lower() != "id" and not ROW_NUMBERS.fullmatch(titles[place])]
    if named and len(named) >= n_wanted:
        places = named
    pair = [titles[place] for place in places[:2]]
    target_first = _find(f"{_ANY_TARGET}|end|(target|dst).+", pair) == 0
    source_second = _find(f"{_ANY_SOURCE}|start|(source|src).+", pair) == 1
    if n_wanted == 2 and (target_first or source_second):  # one name is enough to tell, as in "user, influencer"
        return places[:2][::-1] + places[2:]
    return places


def check_guess(names: Sequence[Hashable], columns: Columns, values: Callable[[int], pd.Series]) -> None:
    """Refuse two named columns that were chosen by position, unless their `values` bear the choice out."""
    if not columns.rivals:
        return
    sources, targets, rival = values(columns.source), values(columns.target), values(columns.rivals[0])
    is_time = any(_TIMES.fullmatch(str(names[place])) for place in (columns.source, columns.target))
    is_row_number = counts_rows(sources[:1000].tolist()) and rival.isin(targets).any()
    # A survey's "friend 2" holds users too. Numbers do not show it, since a weight may equal an id.
    has_more_users = pd.to_numeric(rival[:1000], errors="coerce").isna().all() and rival.isin(sources).any()
    if is_time or is_row_number or has_more_users or not sources.isin(targets).any():
        raise AbmError(f"It is not clear which of the columns {names[:12]} hold the users. {NAME_THE_ENDS}")


def counts_rows(values: Sequence[object]) -> bool:
    """Whether the values run 0, 1, 2 or 1, 2, 3, for longer than is likely by chance."""
    if len(values) < 4:
        return False
    return any(all(str(value) == str(number) for number, value in enumerate(values, first)) for first in (0, 1))


def unused_columns(names: Sequence[Hashable], used: Sequence[int], columns: Columns) -> list[str]:
    """Return a note on the columns left out, where one of them might be the weights."""
    taken = (columns.source, columns.target, columns.weight, columns.kind)
    left = [names[place] or place + 1 for place in used if place not in taken]
    left = [name for name in left if str(name).lower() not in ("id", "label", "1", "#")]
    if not left or (columns.weight is not None and any(names)):
        return []
    listed = ", ".join(map(repr, left[:5])) + (" and more" if left[5:] else "")
    return [f"Did not use column {listed}; --weight-column NAME (weight=) takes the weights from a column."]


def _ends(names: Sequence[str], pairs: list[tuple[str, str]]) -> tuple[int, int] | None:
    for source, target in pairs:
        if (first := _find(source, names)) is not None and (second := _find(target, names)) is not None:
            return first, second
    return None


def _find_first(patterns: list[str], names: Sequence[str]) -> int | None:
    return next((place for pattern in patterns if (place := _find(pattern, names)) is not None), None)


def _find(pattern: str, names: Sequence[str]) -> int | None:
    """Return the place of the shortest name that fits: "Source" rather than "Source label"."""
    fits = [place for place, name in enumerate(names) if re.fullmatch(pattern, _FILLER.sub("", name.lower()))]
    return min(fits, key=lambda place: len(names[place]), default=None)
