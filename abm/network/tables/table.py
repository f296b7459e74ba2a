"""A table whose header is understood, and whose rows know where they came from."""

from dataclasses import dataclass, field
from datetime import datetime, time

import numpy as np
import pandas as pd
import pyarrow as pa

from abm.arrays import BoolArray, FloatArray, IntArray
from abm.errors import AbmError, did_you_mean
from abm.network.tables.cells import NO_VALUE, as_index, as_labels, parse_numbers

Column = str | int
"""A column's name, or its number counting from 1."""

TEXT = pd.ArrowDtype(pa.string())


@dataclass
class Table:
    """Rows below a header. A column is asked for by its place, from 0, and a row by its position.

    Attributes:
        names: One for each column, and all empty if there is no header.
        cells: Columns by place, indexed by line. Those of a text file or a worksheet are `TEXT` or whole numbers.
        typed: Whether the cells came with types of their own, from a DataFrame or Parquet.
        n_index: How many of the first columns were a DataFrame's index.
        preamble: The cells of the comments and titles above the first row, by line.
        notes: One line for each doubt about the layout.
    """

    names: list[str]
    cells: pd.DataFrame
    file: str = ""
    format: str = "DataFrame"
    typed: bool = False
    separator: str = ""
    decimal: str | None = None
    preamble: dict[int, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    n_index: int = 0

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def unit(self) -> str:
        """What stands before a row's number, as in "edges.csv, line"."""
        return f"{self.file}, " * bool(self.file) + ("row" if self.typed else "line")

    def where(self, row: int) -> str:
        return f"{self.unit} {self.cells.index[row]}"

    def refuse(self, rows: BoolArray, place: int, fault: str) -> None:
        """Raise an error at the first of the marked rows, if there is one. "{}" in `fault` stands for its cell."""
        if rows.any():
            row = int(rows.argmax())
            raise AbmError(f"{self.where(row)}: {fault.replace('{}', as_text(self.cells.iat[row, place])[:50])}")

    def place(self, column: Column) -> int:
        """Return the place of a column that the user names."""
        numbers = [str(number) for number in range(1, len(self.names) + 1)]
        wanted = as_text(column)
        if wanted in self.names:
            return self.names.index(wanted)
        for names in ([name.casefold() for name in self.names], numbers):
            if wanted.casefold() in names:
                return names.index(wanted.casefold())
        hint = did_you_mean(wanted, filter(None, self.names)) if any(self.names) else "The columns have no names."
        raise AbmError(f'No column is called "{column}". {hint} A number from 1 to {len(numbers)} will also do.')

    def text(self, place: int, rows: int | None = None) -> pd.Series:
        """Return a column, or its first rows, as `TEXT`. A gap is "", 12.0 is "12", and a date is "2024-01-31"."""
        column = self.cells[place].iloc[:rows]
        if not self.typed:
            return column.astype(TEXT)
        codes, values = pd.factorize(column.map(as_text) if column.dtype == object else column)
        return pd.Series(pa.array([*map(as_text, values), ""]).take(codes % (len(values) + 1)), column.index, TEXT)

    def numbers(self, place: int, what: str, advice: str = "", *, gaps: bool = False) -> FloatArray:
        """Return a column of numbers, such as 0,5 or 25% or €1.234,50.

        Args:
            what, advice: How an error names a value, and how it ends.
            gaps: Give NaN for an empty cell or "NA", rather than an error.
        """
        values, in_doubt = self.parse(place)
        doubt = 'is "{}", whose mark may be for decimals or thousands. Give the decimal mark with `decimal=`.'
        self.refuse(in_doubt, place, f"{what} {doubt}")
        if np.isnan(values).any():
            is_gap = self.is_gap(place)
            self.refuse(np.isnan(values) & ~is_gap, place, f'{what} is "{{}}", which is not a number.{advice}')
            self.refuse(is_gap & (not gaps), place, f"{what} is missing.{advice}")
        self.refuse(np.isinf(values), place, f"{what} is {{}}, but it should be finite.{advice}")
        return values

    def parse(self, place: int) -> tuple[FloatArray, BoolArray]:
        """Return what `parse_numbers` makes of a column. Semicolons suggest that 1.234 may be a thousand."""
        if self.cells[place].dtype.kind in "biuf":
            return self.cells[place].to_numpy(np.float64, na_value=np.nan), np.zeros(len(self), bool)
        return parse_numbers(pa.array(self.text(place)), self.decimal, ",." if self.separator == ";" else ",")

    def is_gap(self, place: int) -> BoolArray:
        return np.asarray(self.text(place).isin(["", *NO_VALUE]), bool)

    def labels(self, *places: int) -> tuple[IntArray, pd.Index]:
        """Number the users in some columns by first appearance, row by row. An empty cell gets -1.

        Returns:
            The numbers, in an array with a row for each of `places`, and the labels.
        """
        columns = [self.cells[place] for place in places]
        if all(column.dtype in (np.int32, np.int64) for column in columns):
            ids = pd.Index(pd.unique(np.column_stack(columns).ravel()))  # `factorize` would take twice the memory
            return np.array([ids.get_indexer(column).astype(np.int32) for column in columns]), ids.astype(np.int64)
        # Columns of two types meet as objects, or NumPy would round large integers to floats.
        kind = TEXT if not self.typed else object if len({column.dtype for column in columns}) > 1 else None
        try:
            codes, values = pd.factorize(pd.concat([column.astype(kind or column.dtype) for column in columns]))
        except TypeError as error:
            raise AbmError(f"A user's label should be a number or a text: {error}.") from None
        codes = codes.reshape(len(places), -1).T.ravel()
        kept = pd.unique(codes[codes >= 0])
        kept = kept[~values.isin([""])[kept]]
        labels = _plain_labels(values[kept]) if self.typed else as_labels(pa.array(values[kept]))
        number_of = np.full(len(values) + 1, -1)
        number_of[kept], distinct = pd.factorize(labels)  # 12 and 12.0 are one user
        return number_of[codes].reshape(-1, len(places)).T, distinct


def _plain_labels(values: pd.Index) -> pd.Index:
    """pandas turns a column of integers into floats where it has a gap."""
    return as_index(int(each) if isinstance(each, float) and each.is_integer() else each for each in values.tolist())


def as_text(value: object) -> str:
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value)) if abs(float(value)) < 1e15 else f"{value:.5E}"  # a spreadsheet keeps only 15 digits
    return str(value.date() if isinstance(value, datetime) and value.time() == time() else value).strip()
