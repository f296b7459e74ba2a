"""Read a table with a row per user and a column per option."""

import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from abm.arrays import IntArray
from abm.errors import AbmError
from abm.network.columns import ROW_NUMBERS, Column, place_of
from abm.network.network import Network
from abm.network.readers.dialect import Dialect
from abm.network.readers.labels import as_labels
from abm.network.readers.numbers import NO_VALUE, Numbers, is_number
from abm.network.readers.parquet import read_parquet
from abm.network.readers.rows import COMMENT, SAMPLE, Row, Table
from abm.network.readers.unpacking import unpacked

_USER = re.compile(r"(?i)(user|node|person|id|name|label|[\W_])+")
_ADVICE = " If the column is not an option, delete it, or list the others in options=."

_Columns = tuple[list[str], list[pa.Array], IntArray]
"""The columns' names (all empty if there is no header), their cells, and the rows' lines."""


def read_preferences(
    path: str | Path,
    network: Network,
    *,
    user: Column | None = None,
    options: Sequence[Column] | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Return each user's preference for each option, in [0, 1], indexed by the network's labels.

    Args:
        path: Delimited text, xlsx or Parquet, plain or compressed, with exactly one row for each user.
        user: The column of labels. By default, the one that has most of the network's.
        options: The columns of preferences. By default, all the others.
        separator, decimal, sheet: As for `read_network`.
    """
    if not isinstance(network, Network):
        raise AbmError(f"Preferences are read for an abm.Network, not for a {type(network).__name__}.")
    if options is not None and (isinstance(options, str) or not isinstance(options, Sequence)):
        raise AbmError(f"options is {options!r}, but it should be a list of columns.")
    dialect, labels = Dialect(separator, decimal, sheet), network.labels.map(str)
    with unpacked(path) as content:
        if content.start.startswith(b"PAR1"):
            names, columns, lines = _parquet_columns(content.path)
        else:
            names, columns, lines = _read_columns(dialect.open(content, of_edges=False), labels)
        key = _user_column(names, columns, labels) if user is None else place_of(user, names)
        if options is None:
            places = [at for at, name in enumerate(names) if at != key and _is_option(name, columns[at])]
        else:
            places = [place_of(option, names) for option in options]
        titles = [names[place] or str(number) for number, place in enumerate(places, 1)]
        if len(titles) < 2 or len(set(titles)) < len(titles):
            raise AbmError(f"The options are {titles[:20]}, but there should be two or more, each with its own name.")
        table = {}
        for title, place in zip(titles, places, strict=True):
            numbers = Numbers(f'the preference for "{title}"', _ADVICE, decimal, most=1)
            numbers.add(columns[place], lines)
            table[title] = numbers.values()
        keys = columns[key]
        if network.labels.dtype.kind == "i":
            keys = pc.replace_substring_regex(keys, r"\.0+$", "")
        return network.align(pd.DataFrame(table, as_labels(keys)), "preferences")


def _parquet_columns(path: Path) -> _Columns:
    frame = read_parquet(path)
    if frame.index.name or not frame.index.equals(pd.RangeIndex(len(frame))):
        frame = frame.reset_index(allow_duplicates=True)
    columns = [pa.array(list(map(str, column.tolist())), pa.string()) for _, column in frame.items()]
    return list(map(str, frame.columns)), columns, np.arange(1, len(frame) + 1)


def _read_columns(table: Table, labels: pd.Index) -> _Columns:
    def is_data(row: Row) -> bool:
        # Options may be called 1, 2, 3, and pandas calls them 0, 1, 2 under an empty corner.
        if len(row.filled) < 2 or row.filled[1:3] == ["1", "2"] or row.cells[:3] == ["", "0", "1"]:
            return False
        numbers = [cell for cell in row.filled if is_number(cell)]
        has_user = any(cell in labels for cell in (*row.filled[:2], row.filled[-1]))
        return len(numbers) > 1 and (has_user or not all(map(str.isdigit, numbers)))

    above = list(takewhile(lambda row: not is_data(row), table.sample))
    if len(above) == len(table.sample):
        raise AbmError("Found no row with a user's label and a number for each of two or more options.")
    first = table.sample[len(above)]
    width = len(first.trimmed)
    if header := next((row for row in above if len(row.trimmed) >= width and len(row.filled) > 1), None):
        names = header.trimmed
    elif above and len(above[-1].filled) == width - 1 > 1:  # R gives no name to its column of row names
        header, names = above[-1], ["", *above[-1].filled]
    else:
        names = [""] * width
    blocks = list(table.blocks(header.line + 1 if header else first.line, COMMENT))
    for rows in blocks:
        rows.check_widths(len(names), len(names))
    if not blocks:
        raise AbmError("The table has no rows.")
    columns = [pa.concat_arrays([rows.take(place) for rows in blocks]) for place in range(len(names))]
    return names, columns, np.concatenate([rows.lines for rows in blocks])


def _user_column(names: list[str], columns: list[pa.Array], labels: pd.Index) -> int:
    known = pa.array(labels.tolist(), pa.string())

    def merit(place: int) -> tuple[bool, int, bool]:
        is_named = bool(_USER.fullmatch(names[place]))
        found = pc.sum(pc.is_in(known, columns[place]), min_count=0).as_py()
        # Row numbers may pass for labels, so a name such as "user" outranks them.
        return is_named and found > 0, found if 2 * found > len(labels) else 0, is_named

    return max(range(len(names)), key=merit, default=0)


def _is_option(name: str, cells: pa.Array) -> bool:
    """Leave out a column that is empty, numbers the rows, names the users in a second way, or holds remarks."""
    sample = cells[:SAMPLE].to_pylist()
    values = set(sample) - {""}
    is_count = len(values) in (0, len(sample)) and all(map(str.isdigit, values))
    if (is_count and ROW_NUMBERS.fullmatch(name)) or _USER.fullmatch(name):
        return False
    has_words = any(re.search(r"[^\W\d]{2}", value) for value in values.difference(NO_VALUE))
    has_numbers = any(re.match(r"\W?\d", value) for value in values)
    return has_numbers or not has_words
