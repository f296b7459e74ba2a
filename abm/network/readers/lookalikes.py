"""Recognise the tables that would pass for an edge list, and give the wrong network."""

import re

import pandas as pd

from abm.errors import AbmError
from abm.network.columns import NAME_THE_ENDS, Columns, check_guess, counts_rows, names_the_ends
from abm.network.readers.numbers import is_number
from abm.network.readers.rows import MAX_TITLE_ROWS, Row

_ARROW = re.compile(r"<?[-=]+>|<[-=]+|[-–—]+|[<>→←↔]")
_FRACTION = re.compile(r"0[.,]\d*[1-9]\d*|\d\.\d+[eE]-\d+")
_NO_TIE = re.compile(r"(0([.,]0*)?([eE]\+0+)?|-|NA|FALSE|False)?")
_TIE = re.compile(r"1([.,]0*)?([eE]\+0+)?|[xX]|TRUE|True")


def check_not_matrix(rows: list[Row]) -> None:
    """Refuse an adjacency matrix, with or without a title, a header and a column of names."""
    for start, top in enumerate(rows[:MAX_TITLE_ROWS]):
        if names_the_ends(top.cells):
            return
        left = min(row.cells.index(row.filled[0]) for row in rows[start:])
        right = max(len(row.trimmed) for row in rows[start:])
        grid = [row.cells[left:right] for row in rows[start:]]
        is_header = start == 0 or not any(map(is_number, top.filled[1:])) or len(rows[start - 1].filled) < 2
        if _is_square(grid) or (is_header and (_is_square(grid[1:]) or _has_same_sides(grid))):
            raise AbmError(
                "This is an adjacency matrix, not a list of edges. Load it with abm.Network.from_scipy. "
                f"Or does each row hold two users? {NAME_THE_ENDS}"
            )
        if any(map(is_number, top.filled[:2])) and len(top.filled) > 1:  # no title is left to skip
            return


def _is_square(grid: list[list[str]]) -> bool:
    """Whether the rows, less any names before them, are a square that is binary, symmetric or without loops."""
    size = len(grid)
    for n_names in (0, 1):
        rows = [row[n_names:] for row in grid]
        # Of a large matrix, only the first rows are at hand.
        if size < 3 or not all(len(row) == size or len(row) > size > 20 for row in rows):
            continue
        square = [tuple(row[:size]) for row in rows]
        values = {cell for row in square for cell in row}
        weights = [cell for cell in values if not _NO_TIE.fullmatch(cell) and not _TIE.fullmatch(cell)]
        has_no_loops = all(_NO_TIE.fullmatch(row[at]) for at, row in enumerate(square))
        is_symmetric = size > 3 and square == list(zip(*square, strict=True))  # three weighted edges may be by chance
        if all(map(is_number, weights)) and (not weights or has_no_loops or is_symmetric):
            return True
    return False


def _has_same_sides(grid: list[list[str]]) -> bool:
    """Whether the header and the first column bear the same names, around numbers."""
    corner, *across = grid[0]
    across = [name for name in across if name]
    down = [row[0] for row in grid[1:]]
    if len(down) > 20:
        across = across[: len(down)]
    if len(down) < 2 or across != down or is_number(corner):
        return False
    return all(is_number(cell) for row in grid[1:] for cell in row[1:] if cell)


def check_users(rows: list[Row], names: list[str], columns: Columns, are_named: bool) -> None:
    """Refuse columns that hold something other than users. The caller is trusted on those that `are_named`."""
    line = rows[0].line
    sources, targets = _column(rows, columns.source), _column(rows, columns.target)
    if 2 * sum(bool(_ARROW.fullmatch(cell)) for cell in targets) > len(rows):
        raise AbmError(f"line {line}: an arrow stands where the target should. Replace the arrows with commas.")
    if are_named:
        return
    if all(re.fullmatch(r"[(\[][^)\]]+ [^(\[]+[)\]]", row.text) for row in rows):
        raise AbmError(f"line {line}: each edge stands in brackets. Delete the brackets.")
    if all(cell.endswith(":") for cell in sources):
        raise AbmError(f'line {line}: "{sources[0][:50]}" starts an adjacency list. Give each edge a row of two users.')
    lowered = [name.lower() for name in names]
    has_labels = not {"label", "name"}.isdisjoint([lowered[columns.source], lowered[columns.target]])
    if "id" in lowered and has_labels and set(sources).isdisjoint(targets):
        raise AbmError("This is a table of users, not of edges. Give the file that has a source and a target.")
    if any(names):
        check_guess(names, columns, lambda place: pd.Series(_column(rows, place)))
    elif columns.rivals and (len(rows[0].filled) > 4 or _has_relation(rows[1:], columns)):
        raise AbmError(f"It is not clear which of the {len(rows[0].filled)} columns hold the users. {NAME_THE_ENDS}")
    for role, cells in (("targets", targets), ("sources", sources)):
        if all(map(is_number, cells)) and any(map(_FRACTION.fullmatch, cells)):
            raise AbmError(f"The {role} look like weights: {cells[:3]}. Is a column missing? {NAME_THE_ENDS}")


def _has_relation(rows: list[Row], columns: Columns) -> bool:
    """Whether the rows read "1 knows 2" or "edge 1 2": one end is words, and the other shares ids with column 3."""
    if columns.weight is None:
        return False
    ends = _column(rows, columns.source), _column(rows, columns.target)
    third = _column(rows, columns.weight)
    return any(
        all(map(str.isalpha, words)) and all(map(str.isdigit, ids + third)) and not set(ids).isdisjoint(third)
        for words, ids in (ends, ends[::-1])
    )


def doubt_weights(rows: list[Row], columns: Columns, separator: str) -> list[str]:
    """Check the third column of a table without a header. Return a note if it may hold the targets."""
    if columns.weight is None:
        return []
    sources, targets, third = (_column(rows, place) for place in (columns.source, columns.target, columns.weight))
    if separator == "," and len(rows[0].filled) == 4 and set(third) == {"0"}:
        raise AbmError(f'line {rows[0].line}: commas seem to mark both columns and decimals. Write 0.5, or "0,5".')
    values = set(third)
    looks_like_users = len(values) > 2 and 2 * len(values & set(targets)) > len(values)
    is_apart = len(set(sources)) > 2 and set(sources).isdisjoint(targets)
    if looks_like_users and (counts_rows(sources) or is_apart):
        return [f"Column 1 may hold row numbers or times, and columns 2 and 3 the users. {NAME_THE_ENDS}"]
    return []


def _column(rows: list[Row], place: int) -> list[str]:
    return [row.cells[place] if place < len(row.cells) else "" for row in rows]
