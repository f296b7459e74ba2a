"""Rows of text cells, a block at a time, each with its line number."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from abm.arrays import BoolArray, IntArray
from abm.errors import AbmError
from abm.network.edges import first_true

SAMPLE = 300
"""How many rows show a table's layout."""
MAX_TITLE_ROWS = 20

COMMENT = r"^\s*([#%]+(\s|$)|%%|[#%][-=*]{2})"
"""Among labels that are text, "#tag" is a label."""
ANY_COMMENT = r"^\s*[#%]"


class Row(NamedTuple):
    line: int
    cells: list[str]
    marked: bool = False
    """Whether the line starts with # or %."""

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def trimmed(self) -> list[str]:
        """The cells without the empty ones at the end."""
        return self.cells[: max((place + 1 for place, cell in enumerate(self.cells) if cell), default=0)]

    @property
    def text(self) -> str:
        return " ".join(self.filled)


@dataclass(frozen=True)
class Rows:
    """Row r is on line `lines[r]`, and has `widths[r]` cells from `cells[starts[r]]` on. No row is empty."""

    lines: IntArray
    starts: IntArray
    widths: IntArray
    cells: pa.Array

    @classmethod
    def of(cls, lines: list[int] | IntArray, cells: list[list[str]] | pa.ListArray, strip: bool = True) -> "Rows":
        """Gather a list of cells for each line, and leave out the empty rows."""
        lists = pa.array(cells, pa.list_(pa.string())) if isinstance(cells, list) else cells
        offsets = lists.offsets.to_numpy()
        flat = pc.utf8_trim_whitespace(lists.values) if strip else lists.values
        rows = cls(np.asarray(lines, np.int64), offsets[:-1], np.diff(offsets), flat)
        keep = rows.trimmed_widths > 0
        return rows if keep.all() else cls(rows.lines[keep], rows.starts[keep], rows.widths[keep], flat)

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def trimmed_widths(self) -> IntArray:
        """Each row's width without the empty cells at its end."""
        is_filled = pc.binary_length(self.cells).to_numpy() > 0
        if is_filled.all():
            return self.widths
        # For each place in `cells`, where the last filled cell before it ends.
        filled_until = np.append(0, np.maximum.accumulate(is_filled * np.arange(1, len(is_filled) + 1)))
        widths: IntArray = np.maximum(filled_until[self.starts + self.widths] - self.starts, 0)
        return widths

    def take(self, *places: int) -> pa.Array:
        """Return the cells in these columns, row by row."""
        if places == (0, 1) and len(self.cells) == 2 * len(self):
            return self.cells
        return self.cells.take(np.column_stack([self.starts + place for place in places]).ravel())

    def check_widths(self, least: int, most: float, advice: str = "") -> None:
        """Refuse a row with too few cells, for which `advice` is given, or with too many."""
        if (bad := first_true((self.widths < least) | (self.trimmed_widths > most))) is None:
            return
        cells = self.cells.slice(self.starts[bad], self.trimmed_widths[bad]).to_pylist()
        if len(cells) > most:
            advice = " Put quotes around a value that holds the separator."
        raise AbmError(
            f"line {self.lines[bad]}: expected {least} columns, but found {len(cells)}: {str(cells)[:100]}.{advice}"
        )


class Table(Protocol):
    """Text or a worksheet. `sample` has its first rows, and `comments` the comment lines among them."""

    kind: str
    separator: str
    has_dicts: bool
    sample: list[Row]
    comments: list[Row]

    @property
    def notes(self) -> list[str]:
        """What the reader should know of the rows yielded so far."""

    def blocks(self, first_line: int, comment: str) -> Iterator[Rows]:
        """Yield the rows from a line on, but for empty ones and those that match `comment`."""


def matches(cells: pa.Array, pattern: str) -> BoolArray:
    """Return which cells hold a match of a regular expression."""
    found: BoolArray = pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)
    return found
