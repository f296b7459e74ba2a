"""Find what separates the cells of a text file, and split lines into cells."""

import csv
import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from abm.errors import AbmError
from abm.network.columns import names_the_ends
from abm.network.readers.numbers import is_number
from abm.network.readers.rows import ANY_COMMENT, MAX_TITLE_ROWS

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
"""In order of precedence. " " stands for any run of spaces and tabs."""


def choose_separator(lines: list[str]) -> str:
    """Return the separator that gives a header, or else the one that splits most of a file's first lines."""
    lines = [line for line in lines if not re.match(ANY_COMMENT, line)] or lines
    words = [split_line(line, " ") for line in lines]
    rows_by_mark = {mark: [split_line(line, mark) for line in lines] for mark in SEPARATORS if mark != " "}
    n_split = {mark: sum(len(cells) > 1 for cells in rows) for mark, rows in rows_by_mark.items()}
    best = max(n_split, key=lambda mark: n_split[mark])

    for mark, rows in rows_by_mark.items():
        if 2 * n_split[mark] >= n_split[best] and any(map(names_the_ends, rows[:MAX_TITLE_ROWS])):
            return mark
    rows = rows_by_mark[best]
    for at, header in enumerate(words[:MAX_TITLE_ROWS]):
        if len(rows[at]) == 1 and names_the_ends(header) and all(len(row) == len(header) for row in words[at:]):
            return " "

    body = words[1:] or words
    if best == "\t":  # KONECT and others mix tabs with spaces
        is_mixed = any(len(cells) < len(row) for cells, row in zip(rows, words, strict=True))
        if is_mixed and all(is_number(word) for row in body for word in row):
            return " "
    elif best == ",":  # the commas of "a b 0,5" are decimal marks
        if all(len(row) > 2 and is_number(row[-1]) and "," not in row[0] + row[1] for row in body):
            return " "
    elif n_split[","] == len(lines) and all("," in "".join(cells[:2]) for cells in rows):
        raise AbmError(f"Both {SEPARATORS[best]} and commas could separate the columns. Give --separator (separator=).")
    return best if 2 * n_split[best] >= len(lines) else " "


def split_rows(lines: Iterable[str], separator: str, strict: bool) -> Iterator[list[str]]:
    """Split lines one by one, however they are quoted and spaced. A quoted value may take several lines."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    else:  # the csv module skips spaces before a quote, but not after one
        spaces_after_quote = re.compile(rf'" +(?={re.escape(separator)}|$)')
        lines = (spaces_after_quote.sub('"', line) for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def split_line(line: str, separator: str) -> list[str]:
    """Split a line that may be malformed, or may have another separator."""
    if '"' not in line:  # then the csv module would give the same, several times more slowly
        cells = re.split("[ \t]+", line.strip()) if separator == " " else line.split(separator)
        return [cell.strip() for cell in cells]
    try:
        return [cell.strip() for cell in next(split_rows([line], separator, strict=False))]
    except csv.Error:  # a cell of enormous length
        return [line]


def split_plain(lines: pa.Array, separator: str) -> pa.ListArray:
    """Split lines that hold no quotes, all at once."""
    if separator == " ":
        return pc.ascii_split_whitespace(pc.utf8_trim_whitespace(lines))
    return pc.split_pattern(lines, separator)


def split_quoted(lines: pa.Array, separator: str) -> pa.ListArray | None:
    """Split lines all at once if they are as programs write them: of one width, with quotes around whole cells.

    Otherwise return None. Arrow's parser would pass over a misplaced quote, and lose the rows after an unclosed one.
    """
    mark = rf"\x{ord(separator):02x}"
    cell = rf'"([^"]|"")*"|[^"{mark}]*'
    if separator == " ":
        lines = pc.ascii_trim_whitespace(lines)
        cell = r'"([^"\t]|"")*"|[^" \t]+'
    if not pc.all(pc.match_substring_regex(lines, f"^({cell})({mark}({cell}))*$")).as_py():
        return None
    width = len(split_line(lines[0].as_py(), separator))
    names = [str(place) for place in range(width)]
    text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer()
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=text.size + 1),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != len(lines):  # Arrow drops a line that is only a byte-order mark
        return None
    by_column = pa.concat_arrays([column.combine_chunks() for column in table.columns])
    by_row = by_column.take(np.arange(len(by_column)).reshape(width, len(lines)).T.ravel())
    return pa.ListArray.from_arrays(np.arange(0, len(by_row) + 1, width), by_row)
