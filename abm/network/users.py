"""Read a table with a row per user."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from abm.errors import AbmError
from abm.network.files import errors_in
from abm.network.tables import Column, Table, read_table
from abm.network.tables.cells import as_seen, is_number
from abm.network.tables.table import TEXT

_PERSON = "user|node|vertex|person|member|employee|customer|respondent|participant"
_ID = re.compile(rf"(?i)({_PERSON}|id|[\W_])*({_PERSON}|id)")
USER = re.compile(rf"{_ID.pattern}|({_PERSON}|[\W_])*(name|label)")
"""The names of a column that says who a row is about."""
ROW_NUMBERS = re.compile(r"(?i)|index|row\.names|unnamed: \d+")
"""What pandas and R call a column of row numbers. Often it has no name at all."""


def read_users(
    source: str | Path | pd.DataFrame,
    labels: pd.Index | None = None,
    *,
    user: Column | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Return a table of users, indexed by label. Columns of numbers are numbers, others are text, and gaps are NaN.

    Args:
        source: A DataFrame, or a file with a header: delimited text, xlsx or Parquet, plain or compressed.
        labels: The users who are known already, such as `network.labels`, which show the column that names them.
        user: That column. By default it has a name such as "user" or "id", or most of `labels`, or is the first.
        separator, decimal, sheet, encoding: As for `read_network`.
    """
    table = read_table(
        source, is_header=heads_users, separator=separator, decimal=decimal, sheet=sheet, encoding=encoding
    )
    with errors_in(table.file):
        key, index = find_users(table, user, labels)
        table.refuse(index.duplicated(), max(key, 0), "this user has a row already. Give each user one.")
        places = [at for at, name in enumerate(table.names) if at != key and not ROW_NUMBERS.fullmatch(name)]
        users = pd.DataFrame({table.names[at]: _typed(table, at).set_axis(index) for at in places}, index)
        if users.shape[1] < len(places):
            raise AbmError(f"Two of the columns {table.names[:12]} have the same name. Rename one.")
        return users


def drawing_columns(names: Collection[str]) -> list[str]:
    """Return the attributes with which Gephi or yEd draws a node. Without a position, "size" may be a household's."""
    drawing, present = {"viz", "graphics", "labelgraphics"}, {name.lower() for name in names}
    if {"x", "y"} <= present or {"r", "g", "b"} <= present:
        drawing |= {"x", "y", "z", "size", "r", "g", "b", "color", "colour", "shape_type"}
    return [name for name in names if name.lower() in drawing]


def heads_users(cells: list[str]) -> bool:
    """Whether a row has a word such as "user", or an empty corner, and is no header of edges."""
    words = {cell.lower() for cell in cells}
    if any(map(is_number, cells)) or {"source", "target"} <= words or {"from", "to"} <= words:
        return False
    return (not cells[0] and all(cells[1:])) or any(USER.fullmatch(cell[:40]) for cell in cells)


def find_users(table: Table, user: Column | None, labels: pd.Index | None) -> tuple[int, pd.Index]:
    """Return the place of the column that says who each row is about, and its labels. Place -1 is the index."""
    key = _user_column(table, pd.Index([]) if labels is None else labels) if user is None else table.place(user)
    if key < 0:
        return key, table.cells.index
    (codes,), found = table.labels(key)
    table.refuse(codes < 0, key, "the row names no user. Fill that in, or delete the row.")
    return key, found[codes]


def _user_column(table: Table, labels: pd.Index) -> int:
    known, merits, texts = pa.array(list(map(str, labels.tolist())), pa.string()), {}, {}
    if table.typed and not table.n_index:
        texts[-1] = pd.Series(table.cells.index).astype(TEXT)
    for place, column in table.cells.items():
        if column.dtype.kind != "f" or not (column % 1).any():
            texts[place] = table.text(place).str.removesuffix(".0")
    for place, text in texts.items():
        name, found = (
            table.names[place][:40] if place >= 0 else "",
            pc.sum(pc.is_in(known, pa.array(text)), min_count=0).as_py(),
        )
        is_named, most = bool(USER.fullmatch(name)), found * (2 * found > len(known))
        # Row numbers may pass for labels, so a name such as "user" outranks them.
        is_first = place == 0 and not most and text.is_unique
        merits[place] = is_named and most > 0, most, bool(_ID.fullmatch(name)), is_named, is_first
    key, *rivals = [place for place in merits if merits[place] == max(merits.values())] or [0]
    if any(merits[key][1] > 2 and not np.array_equal(texts[rival], texts[key]) for rival in rivals):
        raise AbmError(f"Several of the columns {table.names[:12]} could name the users. Choose with `user=`.")
    return key


def _typed(table: Table, place: int) -> pd.Series:
    """Return a column as numbers if it holds nothing else, though "007" is a code, and otherwise as plain text."""
    column = table.cells[place]
    if table.typed or column.dtype.kind == "i":
        return column if table.typed else column.astype(np.int64)
    is_gap = table.is_gap(place)
    if (np.isfinite(table.parse(place)[0]) | is_gap).all() and not column.str.match(r"0\d|\d{16}").any():
        return pd.Series(table.numbers(place, f'"{table.names[place]}"', gaps=True))
    return pd.Series(map(as_seen, column.tolist())).mask(np.asarray(column == "", bool))
