"""Read a table with a row per user."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from abm.errors import AbmError
from abm.network.files import errors_in
from abm.network.tables import Column, Table, read_table
from abm.network.tables.cells import find_labels

_PERSON = "user|node|vertex|person|member|employee|customer|respondent|participant"
_ID = re.compile(rf"(?i)({_PERSON}|id|[\W_])*({_PERSON}|id)")
USER = re.compile(rf"{_ID.pattern}|({_PERSON}|[\W_])*(name|label)")
"""The names of a column that says who a row is about."""
ROW_NUMBERS = re.compile(r"(?i)|index|unnamed: \d+")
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
        if index.has_duplicates:
            row = int(index.duplicated().argmax())
            raise AbmError(f'{table.where(row)}: user "{index[row]}" has a row already. Give each user one.')
        names = {at: name for at, name in enumerate(table.names) if at != key and not ROW_NUMBERS.fullmatch(name)}
        if len(twins := pd.Index(names.values()).to_series().loc[pd.Series.duplicated]):
            raise AbmError(f'Two columns are called "{twins.iloc[0]}". Rename one.')
        return (
            pd.DataFrame({name: typed_column(table, at) for at, name in names.items()}).set_axis(index)
            if names
            else pd.DataFrame(index=index)
        )


def heads_users(cells: list[str]) -> bool:
    return any(len(cell) < 40 and USER.fullmatch(cell) for cell in cells) or (
        len(cells) > 1 and not cells[0] and all(cells[1:])
    )


def find_users(table: Table, user: Column | None, labels: pd.Index | None) -> tuple[int, pd.Index]:
    """Return the place of the column that says who each row is about, and its labels. Place -1 is the index."""

    def merit(place: int) -> tuple[bool, int, bool, bool]:
        name, found = table.names[place] if place >= 0 else "", 0
        if labels is not None and (place < 0 or table.cells[place].dtype != object or table.text(place).is_unique):
            found = int((find_labels(labels, table.labels(place)[1] if place >= 0 else table.cells.index) >= 0).sum())
        is_named = bool(USER.fullmatch(name[:40]))
        most = found if labels is not None and 2 * found > len(labels) else 0
        # Row numbers may pass for labels, so a name such as "user" outranks them.
        return is_named and most > 0, most, bool(_ID.fullmatch(name[:40])), is_named

    if user is None:
        has_index = table.typed and table.cells.index.dtype.kind in "iu" and table.cells.index.name is None
        merits = {place: merit(place) for place in range(-has_index, len(table.names))}
        key, *rivals = [place for place in merits if merits[place] == max(merits.values())]
        if key < 0 and rivals and not merits[key][1] and table.text(0).is_unique and table.cells[0].dtype.kind != "f":
            key = 0
        elif rivals and merits[key][1] > 2:
            first = table.text(key) if key >= 0 else table.cells.index.astype(str)
            if any(list(table.text(rival)) != list(first) for rival in rivals):
                raise AbmError(f"Several of the columns {table.names[:12]} could name the users. Choose with `user=`.")
    else:
        key = table.place(user)
    if key < 0:
        return key, table.cells.index
    (codes,), found = table.labels(key)
    table.refuse(codes < 0, key, "the row names no user. Fill that in, or delete the row.")
    return key, found[codes]


def typed_column(table: Table, place: int) -> pd.Series:
    """Return a column as numbers if it holds nothing else, though "007" is a code, and otherwise as plain text."""
    column = table.cells[place].reset_index(drop=True)
    if table.typed or column.dtype.kind == "i":
        return column if table.typed else column.astype(np.int64)
    is_gap = table.is_gap(place)
    if (np.isfinite(table.parse(place)[0]) | is_gap).all() and not column.str.match(r"0\d|\d{16}").any():
        return pd.Series(table.numbers(place, f'"{table.names[place]}"', gaps=True))
    return pd.Series(column.tolist()).mask(np.asarray(column == "", bool))
