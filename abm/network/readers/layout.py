"""Find where a table's edges start, and which column is which."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import dropwhile, takewhile

from abm.errors import AbmError
from abm.network.columns import Column, Columns, find_columns, names_the_ends, unused_columns
from abm.network.readers.lookalikes import check_not_matrix, check_users, doubt_weights
from abm.network.readers.numbers import NO_VALUE, is_number
from abm.network.readers.rows import ANY_COMMENT, COMMENT, MAX_TITLE_ROWS, Row, Table

_HEADER_WORD = re.compile(
    r"(?i)(node|vertex|user|person|member|friend|follow(e[erd]|ing|s)?|account|actor|author|character|customer|name"
    r"|id|source|target|from|to|start|end|head|tail|left|right|first|second|level|col|column|v(?=\d))+[ab\d]?"
    r"|(source|target).+"
)


@dataclass(frozen=True)
class Layout:
    """Where the edges are.

    Attributes:
        first: The first row of data.
        names: One for each column, and all empty if there is no header.
        width: How many cells a row usually has filled.
        comment: The pattern of the lines to skip.
    """

    first: Row
    names: list[str]
    width: int
    columns: Columns
    comment: str
    notes: list[str]

    @property
    def has_names(self) -> bool:
        return any(self.names)

    def describe(self) -> str:
        places = {"source": self.columns.source, "target": self.columns.target, "weight": self.columns.weight}
        titles = [name or f"column {number}" for number, name in enumerate(self.names, 1)]
        return ", ".join(f"{role} = {titles[place]}" for role, place in places.items() if place is not None)


def find_layout(
    table: Table, header: bool | None, source: Column | None, target: Column | None, weight: Column | None
) -> Layout:
    rows, width, has_ids = _without_comments(table.sample)
    notes = []
    for row in table.sample:
        if row.line < rows[0].line and len(row.filled) == width and is_number(row.filled[-1]):
            notes.append(f"Took line {row.line} for a comment.")
            break
    if source is None and header is not False:
        check_not_matrix(rows)

    asked = {str(name).casefold() for name in (source, target) if name is not None and not str(name).isdigit()}
    start, has_header = (0, False) if header is False else _find_start(rows, width, asked, bool(header), has_ids)
    if start:
        notes.append(f'Skipped the title "{rows[0].text[:40]}", above line {rows[start].line}.')
    if has_header:
        top, rows = rows[start], _below_header(rows[start], table.sample)
        if header is None and not asked and not names_the_ends(top.cells):
            notes.append(f"Took {top.trimmed} for the header; --no-header (header=False) reads it as an edge.")
        names = _header_names(top, rows, table.separator)
        if len(names) > len(top.trimmed):
            notes.append("Took column 1 for row numbers, since the header has one name too few.")
    else:
        rows = rows[start:]
        names = _commented_names(table, rows[0], width) if header is None else []

    typical = [row for row in rows if len(row.filled) == width] or rows
    names = names or [""] * len(typical[-1].trimmed)
    filled = {place for row in typical for place, cell in enumerate(row.cells) if cell}
    used = [place for place, name in enumerate(names) if name or place in filled]
    if has_header and top.cells[:2] == ["", "0"]:  # pandas' row numbers, beside columns without names
        used = used[1:]
    if len(used) < 2:
        raise AbmError(
            f'line {rows[0].line}: "{rows[0].text[:50]}" is one column, but an edge needs two. '
            "If something else separates them, name it with --separator (separator=)."
        )
    columns = find_columns(names, used, source, target, weight)
    check_users(typical, names, columns, are_named=source is not None and target is not None)
    if weight is None:
        if source is None and target is None and not any(names):
            notes += doubt_weights(typical, columns, table.separator)
        notes += unused_columns(names, used, columns)
    comment = ANY_COMMENT if has_ids and not has_header else COMMENT
    return Layout(rows[0], names, len(used), columns, comment, notes)


def _without_comments(sample: list[Row]) -> tuple[list[Row], int, bool]:
    """Return the rows that are no comments, their usual number of filled cells, and whether users are numbers."""
    unmarked = [row for row in sample if not row.marked and row.filled]
    # A title has one cell, so that width counts last. Ties go to rows with a weight, and then to later rows.
    n_rows = Counter(len(row.filled) for row in reversed(unmarked or sample))
    weighted = {len(row.filled) for row in unmarked if is_number(row.filled[-1]) and not row.filled[-1].isdigit()}
    width = max(n_rows, key=lambda width: (width > 1, n_rows[width], width in weighted), default=0)

    typical = [row for row in unmarked if len(row.filled) == width]
    body = typical[1:] or typical
    has_ids = bool(body) and all(is_number(cell) for row in body for cell in row.filled[:2])
    rows = unmarked if has_ids else [row for row in sample if row.filled]
    rows = list(dropwhile(lambda row: row.marked and len(row.filled) != width, rows))
    if not rows:
        raise AbmError("The file has no edges.")
    return rows, width, has_ids


def _find_start(rows: list[Row], width: int, asked: set[str], must_be_header: bool, has_ids: bool) -> tuple[int, bool]:
    """Return the place of the first row below any title, and whether that row is a header."""
    top = list(takewhile(lambda row: not _starts_with_ids(row), rows[:MAX_TITLE_ROWS]))
    if asked:
        named = [at for at, row in enumerate(top) if asked <= {cell.casefold() for cell in row.cells}]
    else:
        named = [at for at, row in enumerate(top) if names_the_ends(row.cells)]
    if named:  # the title "Links from A to B" has such words too, but seldom the table's width
        at = next((at for at in named if len(rows[at].filled) == width), named[0])
        is_too_wide = len(rows[at].filled) > width + 1 and not any(row.cells[width:] for row in rows[at + 1 :])
        if not (has_ids and is_too_wide):
            return at, True

    at = next((at for at, row in enumerate(top) if width in (len(row.filled), len(row.trimmed))), len(top))
    if at == len(rows) or any(is_number(row.filled[0]) for row in rows[:at]):
        at = 0
    body = [row for row in rows[at + 1 :] if len(row.filled) == width]
    if must_be_header and at and _starts_with_ids(rows[at]):
        return at - 1, True
    if must_be_header or asked or _looks_like_names(rows[at], body):
        return at, True
    if at and _has_header_words(rows[at - 1], rows[at:]):  # a header over empty columns, or short of row names
        return at - 1, True
    if at and not has_ids and len(rows[0].filled) != 2:  # among names, a title looks like a malformed row
        raise AbmError(
            f'line {rows[0].line}: "{rows[0].text[:50]}" is not an edge of {width} columns. '
            'If it is a title, start it with "# ", or put a header below it.'
        )
    return (at if has_ids else 0), False


def _starts_with_ids(row: Row) -> bool:
    return len(row.filled) > 1 and all(map(is_number, row.filled[:2]))


def _looks_like_names(top: Row, body: list[Row]) -> bool:
    """Whether a row is a header, though it has no such words as "source" and "target"."""
    if not body:
        return all(_is_header_word(cell) and not cell[-1].isdigit() for cell in top.filled)
    labels = {cell for row in body for cell in row.filled[:2]}
    has_empty_corner = not top.cells[0] and len(top.trimmed) > 2 and all(row.cells[0] for row in body)
    if has_empty_corner:  # as R and pandas leave above their row numbers
        is_new = top.filled[:2] == ["0", "1"] or labels.isdisjoint(top.filled)
        return is_new and len(top.filled) + 1 == len(body[0].filled)
    if top.cells in (["0", "1"], ["0", "1", "2"]):  # what pandas calls columns without names
        return not any(map(is_number, labels))
    if len(top.filled) != len(body[0].filled) or not labels.isdisjoint(top.filled[:2]):
        return False
    if any(map(is_number, top.filled)):
        return top.filled == ["level_0", "level_1", "0"]  # pandas' stacked matrix
    for place, cell in enumerate(top.filled):
        if cell not in NO_VALUE and all(is_number(row.filled[place]) for row in body):
            return True
    return _has_header_words(top, body)


def _has_header_words(top: Row, body: list[Row]) -> bool:
    """Whether a row starts with two words such as "user" and "friend", and the rows below it do not."""
    if len(top.filled) < 2 or not all(map(_is_header_word, top.filled[:2])):
        return False
    return not any(_is_header_word(cell) for row in body for cell in row.filled[:2])


def _is_header_word(cell: str) -> bool:
    return len(cell) < 40 and _HEADER_WORD.fullmatch(re.sub(r"[\W_]", "", cell)) is not None


def _below_header(header: Row, sample: list[Row]) -> list[Row]:
    rows = [row for row in sample if row.line > header.line and row.filled]
    if rows and re.fullmatch(r"[-=:+ ]{3,}", rows[0].text):  # Markdown and SQL consoles underline the header
        rows = rows[1:]
    if not rows:
        raise AbmError("The file has a header, but no edges.")
    return rows


def _header_names(header: Row, rows: list[Row], separator: str) -> list[str]:
    names = header.trimmed
    if all(map(is_number, names)):
        return []
    if not all(len(row.trimmed) == len(names) + 1 and row.cells[0].isdigit() for row in rows):
        return names
    # R writes row numbers without a name. Among commas, the extra cell may be half of a weight such as 0,5.
    if separator in (" ", "\t") and all(row.cells[0] == str(number) for number, row in enumerate(rows, 1)):
        return ["", *names]
    raise AbmError(
        f"line {rows[0].line}: expected {len(names)} columns, but found {len(names) + 1}: {str(rows[0].cells)[:100]}. "
        "If the first holds row names, give it a name in the header. Put quotes around a value with the separator."
    )


def _commented_names(table: Table, first: Row, width: int) -> list[str]:
    """Return the names in the last comment above the table, such as SNAP's "# FromNodeId ToNodeId"."""
    above = [row for row in table.comments + table.sample if row.line < first.line and row.marked]
    if not above:
        return []
    cells = max(above).filled
    names = [name for cell in cells if (name := cell.lstrip("#% "))]
    if len(names) == width - 1 and cells[0] == "#" and table.separator != " ":  # here "#" heads the row numbers
        names = cells
    return names if len(names) == width and names_the_ends(names) else []
