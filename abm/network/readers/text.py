"""Read delimited text: its first lines as a sample, and then all of it in blocks."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from abm.errors import AbmError
from abm.network.readers.rows import ANY_COMMENT, COMMENT, SAMPLE, Row, Rows, matches
from abm.network.readers.separators import (
    SEPARATORS,
    choose_separator,
    split_line,
    split_plain,
    split_quoted,
    split_rows,
)

BLOCK = 1 << 20
"""Characters read at a time, and the most that one line may have."""
MAX_COLUMNS = 1 << 14
MAX_OPENING_LINES = 100_000
"""Past this many comments and empty lines, a file is taken to have no edges."""
_DICT = r"[ \t,;|]\{('[^{]*)?\}$"  # networkx.write_edgelist ends each line with the edge's attributes


def open_text(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig")


def _read(stream: TextIO, size: int = 0) -> str:
    """Read `size` characters, and then on to the end of the line."""
    text, rest = stream.read(size), stream.readline(BLOCK)
    if "\0" in text or "\0" in rest:
        raise AbmError("The file is damaged, or is not UTF-8 text: it holds NUL bytes. Save it again as UTF-8.")
    if len(rest) == BLOCK:
        raise AbmError(f"A line is longer than the limit of {BLOCK:,} characters.")
    return text + rest


def _lines(stream: TextIO) -> Iterator[str]:
    while line := _read(stream):
        yield line


class Text:
    """Delimited text. Where lines end in networkx's dict, its `attribute` becomes the last cell."""

    def __init__(self, path: Path, separator: str | None, attribute: str) -> None:
        self.path, self.attribute = path, attribute
        lines: dict[int, str] = {}
        comments: dict[int, str] = {}
        size = 0
        with open_text(path) as stream:
            for number, line in enumerate(islice(_lines(stream), MAX_OPENING_LINES + 1), 1):
                if number == 1 and (excel_hint := re.fullmatch(r'"?sep=([\t,;|])"?\s*', line)):
                    separator = separator or excel_hint[1]
                elif re.match(COMMENT, line):
                    comments[number] = line.rstrip("\n")
                elif line.strip(' \t\n,;|"'):
                    lines[number] = line.rstrip("\n")
                    size += len(line)
                if len(lines) == SAMPLE or size > BLOCK:
                    break
        self.has_dicts = any(re.search(_DICT, line.rstrip()) for line in lines.values())
        self.separator = separator or choose_separator(
            [re.sub(_DICT, "", line.rstrip())[:5000] for line in lines.values()]
        )
        self.kind = f"text with {SEPARATORS.get(self.separator, repr(self.separator))}"
        texts = self._without_dicts(pa.array(lines.values(), pa.string())).to_pylist()
        self.sample = [self._row(number, text) for number, text in zip(lines, texts, strict=True)]
        self.comments = [self._row(number, text) for number, text in comments.items()]
        self._skipped: list[int] = []

    @property
    def notes(self) -> list[str]:
        if not self._skipped:
            return []
        return [f"Took line {self._skipped[0]}{' and later ones' if self._skipped[1:] else ''} for a comment."]

    def blocks(self, first_line: int, comment: str) -> Iterator[Rows]:
        with open_text(self.path) as stream:
            for _ in range(first_line - 1):
                stream.readline()
            while text := _read(stream, BLOCK):
                if self.has_dicts:  # most are empty, and this drops those much faster than a pattern does
                    text = text.replace(self.separator + "{}\n", "\n")
                lines = pc.split_pattern(pa.array([text.removesuffix("\n")]), "\n").values
                if "{" in text:
                    lines = self._without_dicts(lines)
                rows = self._split_at_once(text, lines, first_line, comment)
                if rows is None:
                    rows, first_line = self._split_one_by_one(lines.to_pylist(), stream, first_line, comment)
                else:
                    first_line += len(lines)
                if rows:
                    yield rows

    def _split_at_once(self, text: str, lines: pa.Array, first_line: int, comment: str) -> Rows | None:
        """Split the `lines` of a block of `text`, or return None if its quoting is irregular."""
        numbers = np.arange(first_line, first_line + len(lines))
        is_comment = matches(lines, comment) if "#" in text or "%" in text else np.zeros(len(lines), bool)
        is_row = ~is_comment & (pc.binary_length(lines).to_numpy() > 0)
        if not is_row.all():
            lines = lines.filter(is_row)
        has_quotes = '"' in text
        cells = split_quoted(lines, self.separator) if has_quotes else split_plain(lines, self.separator)
        if cells is None:
            return None
        self._skipped += numbers[is_comment].tolist()
        is_stripped = self.separator == " " and text.isascii() and not has_quotes
        return Rows.of(numbers[is_row], cells, strip=not is_stripped)

    def _split_one_by_one(self, lines: list[str], stream: TextIO, first_line: int, comment: str) -> tuple[Rows, int]:
        """Split a block, and read on in `stream` if it ends inside quotes. Also return the next line's number."""
        is_comment = re.compile(comment).match
        numbers: list[int] = []
        rows: list[list[str]] = []
        next_line = first_line

        def feed() -> Iterator[str]:
            nonlocal next_line
            for line in chain((line + "\n" for line in lines), _lines(stream)):
                if len(numbers) == len(rows):  # a row starts here, rather than a quoted value going on
                    numbers.append(next_line)
                    if is_comment(line):
                        self._skipped.append(next_line)
                        line = ""
                next_line += 1
                yield line

        try:
            for cells in split_rows(feed(), self.separator, strict=True):
                rows.append(cells)
                if next_line >= first_line + len(lines):
                    break
        except csv.Error as error:
            raise AbmError(f"line {numbers[-1]}: a quote is not closed where its value ends ({error}).") from None
        return Rows.of(numbers, rows), next_line

    def _without_dicts(self, lines: pa.Array) -> pa.Array:
        """Replace each line's dict by the value of the attribute, or by nothing if it has none."""
        if not self.has_dicts:
            return lines
        key = rf"(?:'.*, )?'{re.escape(self.attribute)}': "
        value = r"(?:np\.\w+\()?'?([^,')]*)"  # 0.5, '0.5' or np.float64(0.5)
        lines = pc.ascii_rtrim_whitespace(lines)
        lines = pc.replace_substring_regex(lines, rf"(?i)([ \t,;|])\{{{key}{value}.*\}}$", r"\1\2")
        return pc.replace_substring_regex(lines, _DICT, "")

    def _row(self, number: int, line: str) -> Row:
        if len(cells := split_line(line, self.separator)) > MAX_COLUMNS:
            raise AbmError(f"line {number}: there are {len(cells):,} columns, but the limit is {MAX_COLUMNS:,}.")
        return Row(number, cells, marked=bool(re.match(ANY_COMMENT, line)))
