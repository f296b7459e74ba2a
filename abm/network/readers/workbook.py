"""Read a sheet of an xlsx workbook as rows of text."""

import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from abm.errors import AbmError, did_you_mean
from abm.network.columns import names_the_ends
from abm.network.readers.rows import MAX_TITLE_ROWS, SAMPLE, Row, Rows

MAX_SHEET_ROWS = 1 << 20
MAX_SHEET_CELLS = 50_000_000


class Sheet:
    """A worksheet: the one named, or else the first that looks like the table wanted."""

    separator = ""
    has_dicts = False

    def __init__(self, path: Path, name: str | None, of_edges: bool) -> None:
        import openpyxl

        try:
            with warnings.catch_warnings(action="ignore"), path.open("rb") as stream:  # of styles that it lacks
                book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
                sheets = {sheet.title: sheet for sheet in book.worksheets}
                title = name or max(sheets, key=lambda title: _merit(sheets[title], of_edges))
                if title not in sheets:
                    raise AbmError(f'No sheet is called "{title}". {did_you_mean(title, sheets)}')
                rows = list(_rows(sheets[title]))
        except AbmError:
            raise
        except Exception as error:  # openpyxl has no error class for a damaged file
            raise AbmError(f"The workbook cannot be read ({error}). Save it again as xlsx or CSV.") from None
        width = max((len(row.cells) for row in rows), default=0)
        self.rows = [Row(row.line, row.cells + [""] * (width - len(row.cells))) for row in rows]
        self.kind = f'xlsx sheet "{title}"'
        self.sample = self.rows[:SAMPLE]
        self.comments: list[Row] = []
        self.notes: list[str] = []
        if not name and len(sheets) > 1:
            self.notes.append(f'Read the sheet "{title}"; --sheet (sheet=) names another.')

    def blocks(self, first_line: int, comment: str) -> Iterator[Rows]:
        if rows := [row for row in self.rows if row.line >= first_line]:
            yield Rows.of([row.line for row in rows], [row.cells for row in rows])


def _merit(sheet: Any, of_edges: bool) -> tuple[bool, bool]:
    """Rank a sheet: whether it holds a table, and whether that is of the kind wanted."""
    top = list(islice(_rows(sheet), MAX_TITLE_ROWS))
    least_width = 2 if of_edges else 3
    is_table = sum(len(row.filled) >= least_width for row in top) > 1
    return is_table, any(names_the_ends(row.cells) for row in top) == of_edges


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state them wrongly
    widest = 0
    for line, values in enumerate(sheet.values, 1):
        widest = max(widest, len(values))
        if line > MAX_SHEET_ROWS or line * widest > MAX_SHEET_CELLS:
            raise AbmError(f"The sheet is past the limit of {MAX_SHEET_ROWS:,} rows or {MAX_SHEET_CELLS:,} cells.")
        if any(cells := [_text(value) for value in values]):
            yield Row(line, cells)


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        if abs(value) >= 1e15:  # Excel keeps 15 digits, so an id of this size has been rounded
            return f"{value:.5E}"
        value = int(value)
    return "" if value is None else str(value).strip()
