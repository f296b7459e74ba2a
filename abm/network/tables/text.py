"""Read delimited text. Arrow parses a block whose rows are all alike, and Python's csv module any other."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from io import StringIO
from itertools import chain, islice
from typing import Any, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from abm.errors import AbmError
from abm.network.files import File
from abm.network.tables.cells import as_integers, is_number
from abm.network.tables.header import ANY_COMMENT, COMMENT, MAX_TITLE_ROWS, SAMPLE, IsHeader, Layout, Row, find_layout
from abm.network.tables.table import TEXT, Table

BLOCK = 1 << 20
"""Characters read at a time, and the most that one line may have."""
MAX_COLUMNS = 1 << 14
MAX_OPENING_LINES = 100_000
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
"""In order of precedence. " " stands for any run of spaces and tabs."""

Block = tuple[pd.Index, list[pa.Array]]
"""Some rows' lines, and their columns."""


def read_text(
    file: File,
    separator: str | None,
    header: bool | None,
    is_header: IsHeader,
    ragged: bool,
    edit: Callable[[str], str],
) -> Table:
    lines: dict[int, str] = {}
    comments: dict[int, str] = {}
    with file.text() as stream:
        for number, line in enumerate(islice(iter(lambda: edit(_read(stream)), ""), MAX_OPENING_LINES + 1), 1):
            if number == 1 and (excel_hint := re.fullmatch(r'"?sep=([\t,;|])"?\s*', line)):
                separator = separator or excel_hint[1]
            elif line.strip():
                (comments if re.match(COMMENT, line) else lines)[number] = line
            if len(lines) == SAMPLE or (len(lines) > MAX_TITLE_ROWS and len(lines) * len(line) > BLOCK):
                break
    mark = separator or _choose_separator([line[:5000] for line in lines.values() if line.strip('\n ,;|"')], is_header)
    rows = {
        at: Row(at, _cells(line, mark), bool(re.match(ANY_COMMENT, line))) for at, line in (comments | lines).items()
    }
    layout = find_layout(
        [rows[at] for at in lines if rows[at].filled], [rows[at] for at in comments], header, is_header, mark
    )
    if (width := len(layout.names)) > MAX_COLUMNS:
        raise AbmError(f"line {layout.first.line}: there are {width:,} columns, but the limit is {MAX_COLUMNS:,}.")

    blocks, skipped, line_number = [], list[int](), layout.first.line
    ragged = ragged and layout.comment == ANY_COMMENT
    with file.text() as stream:
        for _ in range(line_number - 1):
            stream.readline()
        while text := edit(_read(stream, BLOCK)):
            if block := _parse_regular(text, line_number, layout, mark):
                line_number += text.count("\n")
            else:
                parsed, line_number = _parse_irregular(text, stream, line_number, layout.comment, mark, skipped)
                block = gather_rows(parsed, width, ragged)
            blocks.append(block)
    notes = [f"Took line {at}{' and later ones' if skipped[1:] else ''} for a comment." for at in skipped[:1]]
    preamble = {at: rows[at].filled for at in sorted(rows) if at < layout.first.line}
    kind = f"text with {SEPARATORS.get(mark, repr(mark))}"
    return Table(layout.names, join(blocks), file.name, kind, False, mark, None, preamble, layout.notes + notes)


def _read(stream: TextIO, size: int = 0) -> str:
    """Read `size` characters, and then on to the end of the line."""
    text, rest = stream.read(size), stream.readline(BLOCK)
    if "\0" in text or "\0" in rest:
        raise UnicodeError
    if len(rest) == BLOCK:
        raise AbmError(f"A line is longer than the limit of {BLOCK:,} characters.")
    return text + rest


def _choose_separator(lines: list[str], is_header: IsHeader) -> str:
    """Return the separator that gives a header, or else the one that splits most of a file's first lines."""
    lines = [line for line in lines if not re.match(ANY_COMMENT, line)] or lines
    split = {mark: [_cells(line, mark) for line in lines] for mark in SEPARATORS}
    words = split.pop(" ")
    n_split = {mark: sum(len(cells) > 1 for cells in rows) for mark, rows in split.items()}
    best = max(n_split, key=lambda mark: n_split[mark])
    for mark, rows in split.items():
        if 2 * n_split[mark] >= n_split[best] and any(map(is_header, rows[:MAX_TITLE_ROWS])):
            return mark
    for at, names in enumerate(words[:MAX_TITLE_ROWS]):
        if len(split[best][at]) == 1 and is_header(names) and all(len(row) == len(names) for row in words[at:]):
            return " "
    body = words[1:] or words
    if best == "\t":  # KONECT and others mix tabs with spaces
        is_mixed = any(len(cells) < len(row) for cells, row in zip(split[best], words, strict=True))
        if is_mixed and all(is_number(word) for row in body for word in row):
            return " "
    elif best == ",":  # the commas of "a b 0,5" are decimal marks
        if all(len(row) > 2 and is_number(row[-1]) and "," not in row[0] + row[1] for row in body):
            return " "
    elif n_split[","] == len(lines) and all("," in "".join(cells[:2]) for cells in split[best]):
        raise AbmError(f"Both {SEPARATORS[best]} and commas could separate the columns. Choose with `separator=`.")
    return best if 2 * n_split[best] >= len(lines) else " "


def _reader(lines: Iterable[str], separator: str, strict: bool) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    else:  # the csv module skips spaces before a quote, but not after one
        lines = (re.sub(rf'" +(?=[{re.escape(separator)}\n]|$)', '"', line) if '" ' in line else line for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _cells(line: str, separator: str) -> list[str]:
    """Split a line that may be malformed, or may have another separator."""
    if '"' not in line and separator != " ":  # the same, several times sooner
        return [cell.strip() for cell in line.split(separator)]
    try:
        return [cell.strip() for cell in next(_reader([line], separator, strict=False))]
    except csv.Error:  # a cell of enormous length
        return [line]


def _parse_regular(text: str, first_line: int, layout: Layout, separator: str) -> Block | None:
    """Parse a block that has one row on each line, all of one width, and no comments. Otherwise return None."""
    n_lines, width, data = text.count("\n") + (text[-1] != "\n"), len(layout.names), text.encode()
    content = _single_spaced(data) if separator == " " else data
    has_odd_quotes = '"' in text and (text.count('"') % 2 or (content != data if separator == " " else ' "' in text))
    has_comments = ("#" in text or "%" in text) and re.search(f"(?m)^{layout.comment}", text)
    if has_odd_quotes or has_comments or text.startswith("\ufeff"):
        return None
    names = [str(place) for place in range(max(width, len(layout.first.cells)))]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(content),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=8 * BLOCK),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != n_lines or any(pc.max(pc.binary_length(extra)).as_py() for extra in table.columns[width:]):
        return None
    return _block(
        pd.RangeIndex(first_line, first_line + n_lines), [column.chunk(0) for column in table.columns[:width]]
    )


def _single_spaced(data: bytes) -> bytes:
    """Drop each space that ends a line or follows another, and any that starts one."""
    codes = np.frombuffer(b"\n" + data.replace(b"\t", b" ") + b"\n", np.uint8)
    for shift in (1, -1):
        is_extra = (codes == ord(" ")) & (np.roll(codes, shift) <= ord(" "))
        codes = codes[~is_extra] if is_extra.any() else codes
    return codes[1:-1].tobytes()


def _parse_irregular(
    text: str, stream: TextIO, first_line: int, comment: str, separator: str, skipped: list[int]
) -> tuple[list[Row], int]:
    """Parse a block, and read on in `stream` if it ends inside quotes. Also return the next line's number."""
    rows, start, stop, is_comment = [], first_line, first_line + text.count("\n"), re.compile(comment).match

    def without_comments() -> Iterator[str]:
        for number, line in enumerate(chain(StringIO(text), stream), first_line):
            if number == start and is_comment(line):  # on any other line, a quoted value goes on
                skipped.append(number)
                line = ""
            yield line

    try:
        for cells in (reader := _reader(without_comments(), separator, strict=True)):
            rows.append(Row(start, cells))
            if (start := first_line + reader.line_num) >= stop and text[-1] == "\n":
                break
    except csv.Error as error:
        raise AbmError(f"line {start}: a quote is not closed where its value ends ({error}).") from None
    return rows, start


def gather_rows(rows: list[Row], width: int, ragged: bool = False) -> Block:
    """Turn rows into columns. Unless they may be `ragged` after two cells, refuse any of another width."""
    for line, cells, _ in rows:
        is_odd = "".join(cells[width:] if len(cells) >= width else cells).strip()
        if is_odd and not (ragged and len(cells) > 1):
            advice = " Put quotes around a value that holds the separator, and name any column of row names."
            fault = f"expected {width} columns, but found {len(cells)}: {str(cells)[:100]}."
            raise AbmError(f"line {line}: {fault}{advice if len(cells) > width else ''}")
    columns = [[row.cells[place] if place < len(row.cells) else "" for row in rows] for place in range(width)]
    return _block(pd.Index([row.line for row in rows], np.int64), [pa.array(cells, pa.string()) for cells in columns])


def _block(lines: pd.Index, columns: list[pa.Array]) -> Block:
    """Trim the cells, drop the empty rows, and hold whole numbers as such, in a third of the memory."""
    columns = [as_integers(cells) or pc.utf8_trim_whitespace(cells) for cells in columns]
    if any(cells.type != pa.string() for cells in columns):
        return lines, columns
    is_filled = np.any([pc.binary_length(cells) for cells in columns], axis=0)
    filled = [cells.filter(is_filled) for cells in columns]
    return lines if is_filled.all() else lines[is_filled], [as_integers(cells) or cells for cells in filled]


def join(blocks: list[Block]) -> pd.DataFrame:
    lines, columns = zip(*blocks, strict=True)
    cells = {}
    for place, parts in enumerate(zip(*columns, strict=True)):
        if any(part.type == pa.string() and len(part) for part in parts):
            cells[place] = pd.array(pa.chunked_array([part.cast(pa.string()) for part in parts]), TEXT)
        else:
            cells[place] = np.concatenate([part for part in parts if len(part)] or [np.empty(0, np.int64)])
    return pd.DataFrame(cells, lines[0].append(list(lines[1:])), copy=False)
