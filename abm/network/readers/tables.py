"""Read a table with a row per edge: delimited text in its many dialects, or a worksheet."""

from dataclasses import dataclass, field
from math import inf

import pandas as pd
import pyarrow as pa

from abm.arrays import IntArray
from abm.errors import AbmError
from abm.network.columns import Column, ignores_weights
from abm.network.edge_list import EdgeList, read_kinds
from abm.network.edges import first_true
from abm.network.readers.claims import Claims, check_claim, counts_agree, read_claims, read_sizes
from abm.network.readers.labels import Doubt, as_integers, doubt_labels, largest_id, number_users
from abm.network.readers.layout import Layout, find_layout
from abm.network.readers.matrix_market import read_matrix_market
from abm.network.readers.numbers import WEIGHT_ADVICE, Numbers
from abm.network.readers.rows import ANY_COMMENT, Rows, Table


@dataclass
class _Gathered:
    """The columns read so far, in blocks. `ends` has each row's source and then its target.

    Attributes:
        ragged: Whether a row may have any number of cells after its two users.
    """

    layout: Layout
    weights: Numbers
    ragged: bool
    ends: list[pa.Array] = field(default_factory=list)
    kinds: list[pa.Array] = field(default_factory=list)
    lines: list[IntArray | range] = field(default_factory=list)

    @property
    def n_rows(self) -> int:
        return sum(map(len, self.lines))

    def add(self, rows: Rows, at_start: bool = False) -> None:
        columns, width = self.layout.columns, len(self.layout.names)
        if self.ragged:
            rows.check_widths(max(columns.source, columns.target) + 1, inf)
        else:
            rows.check_widths(width, width, WEIGHT_ADVICE if columns.weight == width - 1 else "")
        place = 0 if at_start else len(self.ends)
        ends = rows.take(columns.source, columns.target)
        ids = as_integers(ends)
        self.ends.insert(place, ends if ids is None else ids)
        span = range(rows.lines[0], rows.lines[-1] + 1)  # which takes no memory
        self.lines.insert(place, span if len(span) == len(rows) else rows.lines)
        if columns.weight is not None:
            self.weights.add(rows.take(columns.weight), rows.lines, at_start)
        if columns.kind is not None:
            self.kinds.insert(place, rows.take(columns.kind).dictionary_encode())

    def line_of(self, row: int) -> int:
        for lines in self.lines:
            if row < len(lines):
                break
            row -= len(lines)
        return int(lines[row])


def read_table(
    table: Table,
    header: bool | None,
    source: Column | None,
    target: Column | None,
    weight: Column | None,
    decimal: str | None,
) -> EdgeList:
    claims = read_claims(table)
    if claims.dialect == "Matrix Market":
        return read_matrix_market(table, claims, weight, decimal)
    if weight is None and not claims.weighted:
        weight = "none"
    if table.has_dicts and weight is not None and not ignores_weights(weight):
        weight = 3  # the attribute of that name has become the third cell
    layout = find_layout(table, header, source, target, weight)
    first, notes = layout.first, list(layout.notes)
    ragged = ignores_weights(weight) and layout.comment == ANY_COMMENT and not layout.has_names
    edges = _Gathered(layout, Numbers("weight", WEIGHT_ADVICE, decimal, table.separator), ragged)

    # Only the rest of the file shows whether a first row of whole numbers is an edge or the sizes.
    sizes = read_sizes(first) if header is None and not layout.has_names and claims.n_rows is None else None
    for rows in table.blocks(first.line + 1 if sizes else first.line, layout.comment):
        edges.add(rows)
    if sizes and _are_sizes(*sizes, edges):
        claims = _claim_sizes(*sizes, edges, claims)
        notes.append(f"Took line {first.line} for the numbers of users and edges; --no-header (header=False) does not.")
    elif sizes:
        edges.add(Rows.of([first.line], [first.cells]), at_start=True)
    if not edges.n_rows:
        raise AbmError("The file has no edges.")
    if claims.n_rows is not None and not counts_agree(claims.n_rows, edges.n_rows):
        notes.append(
            f"The file says that it has {claims.n_rows:,} edges, but it lists {edges.n_rows:,}. Is it complete?"
        )

    codes, labels = number_users(edges.ends)
    notes += _check_labels(labels, codes, edges, header)
    weights = None if layout.columns.weight is None else edges.weights.values()
    if weights is not None and weight is None and not layout.has_names and weights.min() > 1e8:
        notes.append(f"The weights look like times.{WEIGHT_ADVICE}")
    mutual = None
    if edges.kinds:
        mutual = read_kinds(pa.chunked_array(edges.kinds).to_pandas(), lambda row: f"line {edges.line_of(row)}")
    return EdgeList(
        claims.with_isolated(labels, edges.n_rows),
        codes[::2],
        codes[1::2],
        weights,
        claims.mutual if mutual is None else mutual,
        table.notes + notes,
        {"format": f"{claims.dialect}, {table.kind}", "columns": layout.describe()},
    )


def _are_sizes(n_users: int, n_rows: int, edges: _Gathered) -> bool:
    """Whether the numbers in the first row count the users and the rows below it, rather than being an edge."""
    cells, largest = edges.layout.first.filled, largest_id(edges.ends)
    if largest is None:
        return False
    counts_rows, covers_ids = n_rows == edges.n_rows, n_users >= largest
    if len(cells) != edges.layout.width:  # it cannot be an edge
        return counts_rows or covers_ids
    if len(cells) > 2:
        return len(cells) == 3 and cells[0] == cells[1] and counts_rows and covers_ids
    if counts_rows and covers_ids:
        return True
    if edges.n_rows < 20:  # a looser fit could be chance
        return False
    if counts_rows:  # the ids may have gaps
        _, labels = number_users(edges.ends.copy())
        return n_users == len(labels)
    is_far_from_ids = n_rows > n_users + 1
    return n_users - largest in (0, 1) and (is_far_from_ids or counts_agree(n_rows, edges.n_rows))


def _claim_sizes(n_users: int, n_rows: int, edges: _Gathered, claims: Claims) -> Claims:
    check_claim(n_users, 2 * edges.n_rows)
    if not counts_agree(n_rows, edges.n_rows):
        raise AbmError(
            f"line {edges.layout.first.line}: this seems to announce {n_users:,} users and {n_rows:,} edges, "
            f"but {edges.n_rows:,} follow. "
            "Is the file complete? --header (header=True) skips the line, and --no-header reads it as an edge."
        )
    first_id = 1 if largest_id(edges.ends) == n_users else 0
    return Claims("edge list with sizes", claims.mutual, n_users=n_users, first_id=first_id)


def _check_labels(labels: pd.Index, codes: IntArray, edges: _Gathered, header: bool | None) -> list[str]:
    """Raise if a label shows that a row is malformed. Return notes on lesser doubts."""
    if labels.dtype.kind == "i":
        return []
    layout, doubts = edges.layout, doubt_labels(labels)
    names = [layout.names[layout.columns.source], layout.names[layout.columns.target]]
    if all(names):
        source, target = labels.get_indexer(names)
        if (row := first_true((codes[::2] == source) & (codes[1::2] == target))) is not None:
            raise AbmError(f"line {edges.line_of(row)}: the header is repeated. Delete this line.")
    elif header is None and not layout.has_names:
        if len(codes) > 4 and codes[2:].min() > 1:
            doubts.append(Doubt(0, "these users appear nowhere else. If this is a header, use --header (header=True)."))
        if (at := first_true(labels.str.match(ANY_COMMENT))) is not None:
            doubts.append(Doubt(at, f'"{labels[at]}" was read as a user. A comment needs a space after its mark.'))
    notes = []
    for doubt in doubts:
        line = edges.line_of(int((codes == doubt.user).argmax()) // 2)
        if doubt.fatal:
            raise AbmError(f"line {line}: {doubt.text}")
        notes.append(f"Line {line}: {doubt.text}")
    return notes
