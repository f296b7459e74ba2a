"""Find where a table starts, below any comments and titles, and whether a header names its columns."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import dropwhile, takewhile
from string import digits
from typing import NamedTuple

from abm.errors import AbmError
from abm.network.tables.cells import NO_VALUE, is_number

SAMPLE = 300
"""How many rows show a table's layout."""
MAX_TITLE_ROWS = 20

COMMENT = r"[ \t]*([#%]+(\s|$)|%%|[#%][-=*]{2})"
"""Among labels that are text, "#tag" is a label."""
ANY_COMMENT = r"[ \t]*[#%]"

ROW_NAMES = "row.names"
"""What R calls a first column for which the header has no name."""

IsHeader = Callable[[list[str]], bool]
"""Tells a row that is surely the header, by words such as "source" and "target"."""

_HEADER_WORD = re.compile(
    r"(?i)(node|vertex|user|person|member|friend|follow(e[erd]|ing|s)?|account|actor|author|character|customer|name"
    r"|colleague|coworker|employee|peer|contact|neighbou?r|classmate|student|pupil|advis[eo]r|mentor|influencer"
    r"|id|source|target|from|to|start|end|head|tail|left|right|first|second|level|col|column|v(?=\d))+[ab\d]?"
    r"|(source|target).+"
)


class Row(NamedTuple):
    """A line's cells. It is `marked` if it starts with # or %."""

    line: int
    cells: list[str]
    marked: bool = False

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def trimmed(self) -> list[str]:
        """The cells without the empty ones at the end."""
        return self.cells[: max((place + 1 for place, cell in enumerate(self.cells) if cell), default=0)]


class Layout(NamedTuple):
    """The columns' names, the first row of data, the pattern of the lines to skip, and any doubts."""

    names: list[str]
    first: Row
    comment: str
    notes: list[str]


def find_layout(
    sample: list[Row], comments: list[Row], header: bool | None, is_header: IsHeader, separator: str
) -> Layout:
    unmarked = [row for row in sample if not row.marked]
    # A title has one cell, so that width counts last. Ties go to rows with a fraction, and then to later rows.
    n_rows = Counter(len(row.filled) for row in reversed(unmarked or sample))
    weighted = {len(row.filled) for row in unmarked if is_number(row.filled[-1]) and not row.filled[-1].isdigit()}
    width = max(n_rows, key=lambda width: (width > 1, n_rows[width], width in weighted), default=0)
    typical = [row for row in unmarked if len(row.filled) == width]
    has_ids = bool(typical) and all(map(_starts_with_ids, typical[1:] or typical))
    rows = list(dropwhile(lambda row: row.marked and (has_ids or len(row.filled) != width), sample))
    if not rows:
        raise AbmError("The file has no rows.")

    start, has_header = (0, False) if header is False else _find_start(rows, width, is_header, bool(header), has_ids)
    top, below = rows[start], rows[start + 1 :]
    notes = [f'Skipped the title "{" ".join(rows[0].filled)[:40]}", above line {top.line}.'] if start else []
    skipped = [row for row in sample if row.line < rows[0].line and len(row.filled) == width]
    notes += [f"Took line {row.line} for a comment." for row in skipped if is_number(row.filled[-1])][:1]
    span = max((len(row.trimmed) for row in typical), default=len(top.trimmed))
    if header is not False and not is_header(top.cells) and (not has_header or _starts_with_ids(top)):
        # The names may be in the last comment, as SNAP's "# FromNodeId ToNodeId" are. Or "#" heads row numbers.
        cells = max((row for row in comments + sample if row.line < top.line), default=Row(0, [])).filled
        is_numbered = cells[:1] == ["#"] and separator != " "
        names = cells if is_numbered and len(cells) == span else [*filter(None, (cell.lstrip("#% ") for cell in cells))]
        if len(names) == span and (is_header(names) or (is_numbered and header)):
            return Layout(names, top, ANY_COMMENT if has_ids else COMMENT, notes)
    if not has_header:
        # Whole numbers that fit no row may count the rows, which is for the caller to judge.
        is_sizes = header is None and len(top.filled) not in (1, width) and all(map(str.isdigit, top.trimmed))
        first = next((row for row in below if not row.marked), top) if is_sizes else top
        return Layout([""] * span, first, ANY_COMMENT if has_ids else COMMENT, notes)

    below = list(dropwhile(lambda row: re.fullmatch(r"[-=:+]{3,}", "".join(row.cells)), below))  # Markdown, SQL
    if not below:
        raise AbmError("The file has a header, but no rows.")
    if header is None and not is_header(top.cells):
        notes.append(f"Took {top.trimmed} for the header; `header=False` reads it as data.")
    names = [""] * len(below[-1].trimmed) if all(map(is_number, top.trimmed)) else top.trimmed
    # R gives no name to its row names. Among commas, the extra cell may be half of a number such as 0,5.
    if separator != "," and all(len(row.trimmed) == len(names) + 1 for row in below):
        names = [ROW_NAMES, *names]
        notes.append("Took column 1 for row numbers, since the header has one name too few.")
    return Layout(names, below[0], COMMENT, notes)


def _find_start(rows: list[Row], width: int, is_header: IsHeader, needed: bool, has_ids: bool) -> tuple[int, bool]:
    """Return the place of the first row below any title, and whether that row is a header."""

    def fits(row: Row) -> bool:
        is_over_gaps = len(row.filled) > width and any(row.line < each.line and each.cells[width:] for each in rows)
        return width in (len(row.filled), len(row.trimmed)) or is_over_gaps

    top = list(takewhile(lambda row: is_header(row.cells) or not _starts_with_ids(row), rows[:MAX_TITLE_ROWS]))
    named = [at for at, row in enumerate(top) if is_header(row.cells) and len(row.filled) >= min(width, 2)]
    if len({tuple(top[at].cells) for at in named if fits(top[at])}) > 2:  # such words as "member" are data here
        named = []
    # The title "Links from A to B" has a header's words too, but seldom the table's width.
    for at in sorted(named, key=lambda at: not fits(rows[at])):
        if fits(rows[at]) or abs(len(rows[at].filled) - width) == 1 or not has_ids:
            return at, True
    at = next((at for at, row in enumerate(top) if fits(row)), len(top))
    if at == len(rows) or any(is_number(row.filled[0]) for row in rows[:at]):
        at = 0
    body = [row for row in rows[at + 1 :] if len(row.filled) >= width and not row.marked]
    if at and len(rows[at - 1].filled) == width - 1 and _lacks_row_names(rows[at - 1], rows[at:]):
        return at - 1, True
    if needed or _looks_like_names(rows[at], body):
        return at - (at > 0 and _starts_with_ids(rows[at]) and all(rows[at].cells)), True
    if at and not has_ids and len(rows[0].filled) != 2:  # among names, a title looks like a malformed row
        raise AbmError(
            f'line {rows[0].line}: "{" ".join(rows[0].filled)[:50]}" is not a row of {width} columns. '
            'If it is a title, start it with "# ", or put a header below it.'
        )
    return (at if has_ids else 0), False


def _lacks_row_names(top: Row, body: list[Row]) -> bool:
    """Whether a row that is a cell short is a header as R writes it, rather than a title above edges or a header."""
    are_edges = all("".join(row.filled[:2]).isdigit() for row in body) and not counts_rows(
        [row.cells[0] for row in body]
    )
    is_title = len(top.filled) < 2 or (are_edges and not all(map(_is_header_word, top.filled)))
    return not is_title and _looks_like_names(top, body) and not _looks_like_names(body[0], body[1:])


def counts_rows(cells: list[str]) -> bool:
    return any(cells == list(map(str, range(first, first + len(cells)))) for first in (0, 1))


def _starts_with_ids(row: Row) -> bool:
    return len(row.filled) > 1 and all(map(is_number, row.filled[:2]))


def _looks_like_names(top: Row, body: list[Row]) -> bool:
    """Whether a row is a header, though the caller does not know its words."""
    if not body:
        return all(_is_header_word(cell) and not cell[-1].isdigit() for cell in top.filled)
    labels = {cell for row in body for cell in row.filled[:2]}
    if not top.cells[0] and len(top.trimmed) > 2 and all(row.cells[0] for row in body):  # over pandas' row numbers
        return top.filled[:2] == ["0", "1"] or labels.isdisjoint(top.filled) or not any(map(is_number, top.filled))
    if top.cells in (["0", "1"], ["0", "1", "2"]):  # what pandas calls columns without names
        return not any(map(is_number, labels))
    if any(map(is_number, top.filled)) or not labels.isdisjoint(top.filled[:2]):
        return top.filled == ["level_0", "level_1", "0"]  # pandas' stacked matrix
    columns = zip(top.cells, *(row.cells for row in body), strict=False)
    if any(name not in ("", *NO_VALUE) and all(map(is_number, cells)) for name, *cells in columns):
        return True
    # Among users called "student1" and so on, only a row of their own kind is data.
    numbered = {cell.rstrip(digits) for cell in top.filled[:2] if cell[-1].isdigit()}
    alike = (label for label in labels if not label[-1].isdigit() or label.rstrip(digits) in numbered)
    return len(top.filled) > 1 and all(map(_is_header_word, top.filled[:2])) and not any(map(_is_header_word, alike))


def _is_header_word(cell: str) -> bool:
    return len(cell) < 40 and _HEADER_WORD.fullmatch(re.sub(r"[\W_]", "", cell)) is not None
