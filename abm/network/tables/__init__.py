"""The one reader of tables, be they of edges, users, preferences or a campaign's log."""

import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from abm.errors import AbmError, did_you_mean
from abm.network.files import File, check_growth, opened
from abm.network.tables.cells import is_number
from abm.network.tables.header import MAX_TITLE_ROWS, SAMPLE, IsHeader, Row, find_layout
from abm.network.tables.table import Column, Table, as_text
from abm.network.tables.text import gather_rows, join, read_text

__all__ = ["Column", "Table", "parse_table", "read_table"]

MAX_SHEET_ROWS = 1 << 20
MAX_SHEET_CELLS = 50_000_000


def read_table(
    source: str | Path | pd.DataFrame,
    *,
    header: bool | None = True,
    is_header: IsHeader = lambda cells: False,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Table:
    """Read a DataFrame, or a file of delimited text, xlsx or Parquet, plain or compressed.

    Args:
        header: Whether a row names the columns. None finds out.
        is_header: Knows the header by its words, which helps to pick it from titles, and a sheet from others.
        separator, decimal, sheet, encoding: As for `abm.read_network`.
    """
    if isinstance(source, pd.DataFrame):
        return replace(_from_dataframe(source), decimal=decimal)
    with opened(source, encoding) as file:
        return parse_table(file, header, is_header, separator, decimal, sheet)


def parse_table(
    file: File,
    header: bool | None,
    is_header: IsHeader,
    separator: str | None,
    decimal: str | None,
    sheet: str | None,
    ragged: bool = False,
    edit: Callable[[str], str] = str,
) -> Table:
    """Read an open file. In text, rows of numbered users may be `ragged`, and `edit` changes the lines first."""
    if separator not in (None, "tab", "space") and not re.fullmatch(r"[\t !#-/:-@^`|~]", str(separator)):
        raise AbmError(f'separator is {separator!r}, but it should be a punctuation mark, "tab" or "space".')
    if decimal not in (None, ".", ","):
        raise AbmError(f'decimal is {decimal!r}, but it should be "." or ",".')
    if file.is_workbook:
        table = _read_workbook(file, None if sheet is None else str(sheet), header, is_header)
    elif sheet is not None:
        raise AbmError("A sheet is named, but this is not an xlsx workbook.")
    elif file.is_parquet:
        table = replace(_from_dataframe(_read_parquet(file.path)), file=file.name, format="Parquet")
    else:
        mark = {"tab": "\t", "space": " "}.get(separator or "", separator)
        table = read_text(file, mark, header, is_header, ragged, edit)
        pa.default_memory_pool().release_unused()  # the blocks that were joined
    last = [cell for cell in map(as_text, table.cells.iloc[-1:].to_numpy(object).flat) if cell]
    if last[1:] and re.fullmatch(r"(?i)(grand )?totals?:?|sum|summe", last[0]) and all(map(is_number, last[1:])):
        raise AbmError(f"{table.where(-1)}: this seems to be a row of totals. Delete it, or move it up if it is data.")
    return replace(table, decimal=decimal)


def _from_dataframe(frame: pd.DataFrame) -> Table:
    """An index that does more than number the rows becomes the first columns."""
    index, names = frame.index, [as_text(name) for name in frame.columns]
    columns = [column.array for _, column in frame.items()]
    if any(name is not None for name in index.names) or index.dtype.kind not in "iu":
        names = [*map(as_text, index.names), *names]
        columns = [*(index.get_level_values(level).array for level in range(index.nlevels)), *columns]
    cells = pd.DataFrame(dict(enumerate(columns)), index.to_flat_index(), copy=False)
    return Table(names, cells, typed=True, n_index=len(names) - frame.shape[1])


def _read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow import parquet

    try:
        about = parquet.read_metadata(path)
        groups = map(about.row_group, range(about.num_row_groups))
        size = sum(max(group.total_byte_size, 4 * group.num_rows * group.num_columns) for group in groups)
        check_growth(size, path.stat().st_size)
        # As a dictionary, a text is held once however many rows repeat it.
        with parquet.ParquetFile(path, read_dictionary=range(about.num_columns)) as file:
            return file.read().to_pandas()
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise AbmError(f"The Parquet file is damaged ({str(error).strip()}). Save it again.") from None


def _read_workbook(file: File, name: str | None, header: bool | None, is_header: IsHeader) -> Table:
    import openpyxl

    def merit(title: str) -> tuple[bool, bool]:
        top = list(islice(_rows(sheets[title]), MAX_TITLE_ROWS))
        return sum(len(row.filled) > 1 for row in top) > 1, any(is_header(row.cells) for row in top)

    try:
        with warnings.catch_warnings(action="ignore"), file.path.open("rb") as stream:  # of styles that it lacks
            sheets = {each.title: each for each in openpyxl.load_workbook(stream, True, data_only=True).worksheets}
            if (title := name or max(sheets, key=merit)) not in sheets:
                raise AbmError(f'No sheet is called "{title}". {did_you_mean(title, sheets)}')
            rows = list(_rows(sheets[title]))
    except AbmError:
        raise
    except Exception as error:  # openpyxl has no error class for a damaged file
        raise AbmError(f"The workbook or archive is damaged ({error}). Download or save it again.") from None
    width = max((len(row.cells) for row in rows), default=0)
    rows = [Row(row.line, row.cells + [""] * (width - len(row.cells))) for row in rows]
    names, first, _, notes = find_layout(rows[:SAMPLE], [], header, is_header, "")
    if not name and len(sheets) > 1:
        notes.insert(0, f'Read the sheet "{title}"; `sheet=` names another.')
    cells = join([gather_rows([row for row in rows if row.line >= first.line], len(names))])
    preamble = {row.line: row.filled for row in rows[:SAMPLE] if row.line < first.line}
    return Table(names, cells, file.name, f'xlsx sheet "{title}"', preamble=preamble, notes=notes)


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state them wrongly
    widest = 0
    for line, values in enumerate(sheet.values, 1):
        widest = max(widest, len(values))
        if line > MAX_SHEET_ROWS or line * widest > MAX_SHEET_CELLS:
            raise AbmError(f"The sheet is past the limit of {MAX_SHEET_ROWS:,} rows or {MAX_SHEET_CELLS:,} cells.")
        if any(cells := [as_text(value) for value in values]):
            yield Row(line, cells)
