"""Understand a table with a row per edge: plain, a survey's, or as SNAP, KONECT and Matrix Market write it."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from abm.arrays import BoolArray, IntArray
from abm.errors import AbmError, counted
from abm.network.columns import Columns, find_columns
from abm.network.edge_list import KINDS, EdgeList, Origin, check_claim, ignores_weights, read_weights
from abm.network.lookalikes import check_columns, check_labels, check_not_matrix
from abm.network.tables import Column, Table
from abm.network.tables.header import ROW_NAMES, SAMPLE


class Claims(NamedTuple):
    """What a file says above its edges. If it counts its users, they may be numbered from `first_id` on."""

    dialect: str
    mutual: bool | None
    n_users: int = 0
    first_id: int = 1


def list_table(
    table: Table,
    source: Column | None,
    target: Column | None,
    weight: Column | None,
    directed: bool | None,
    header: bool | None = None,
) -> EdgeList:
    comments = "\n".join(" ".join(" ".join(cells).lower().split()) for cells in table.preamble.values())
    if banner := re.match(r"%+ ?matrixmarket\b ?(.*)", comments):
        return _list_matrix_market(table, banner[1], weight)
    if table.n_index == 1 and len(table.names) > 2:  # it seldom holds users, so it comes last
        order = [*range(1, len(table.names)), 0] if table.names[0] else list(range(1, len(table.names)))
        cells = table.cells[order].set_axis(range(len(order)), axis=1)
        table = replace(table, names=[table.names[at] for at in order], cells=cells, n_index=int(0 in order))
    used = [at for at, name in enumerate(table.names) if name or (table.text(at, SAMPLE) != "").any()]
    used = used[1:] if table.names[:2] == ["", "0"] else used  # pandas' row numbers, beside columns without names
    if source is None and header is not False and not table.typed:
        check_not_matrix(table, used)
    notes, claims = table.notes, _read_comments(comments, table)
    may_be_header = header is None and not any(table.names) and not table.typed
    if may_be_header and (sizes := _take_sizes(table, used, may_be_first_row=claims.dialect == "edge list")):
        table, claims = sizes[0], Claims("edge list with sizes", claims.mutual, *sizes[1:])
        notes.append("Took the first row for the numbers of users and edges; `header=False` does not.")

    columns = find_columns(table, used, source, target, weight)
    if len(table) and not columns.is_survey:
        notes += check_columns(table, used, columns, are_named=source is not None and target is not None)
    table, labels, sources, targets = _read_ends(table, columns, may_be_header)
    if claims.n_users > len(labels) and labels.dtype.kind == "i":
        check_claim(claims.n_users, 2 * len(table))
        everyone = pd.RangeIndex(claims.first_id, claims.first_id + claims.n_users)
        labels = labels.append(everyone.difference(labels)) if labels.isin(everyone).all() else labels
    weights = None if columns.weight is None else read_weights(table, columns.weight)
    kinds = None if columns.kind is None or directed is not None else _read_kinds(table, columns.kind)

    titles = [name or f"column {number}" for number, name in enumerate(table.names, 1)]
    left = [titles[at] for at in used if at not in (*columns.sources, columns.target, columns.weight, columns.kind)]
    left = [title for title in left if title.lower() not in ("id", "label", "column 1", "#", ROW_NAMES)]
    if weight is None and left and (weights is None or not any(table.names)) and not columns.is_survey:
        notes.append(f"Did not use {', '.join(map(repr, left[:5]))}; `weight=` takes the weights from a column.")
    if weight is None and weights is not None and not any(table.names) and weights.min(initial=np.inf) > 1e8:
        notes.append('The weights look like times; `weight="none"` ignores them.')
    roles = f"source = {' and '.join(titles[at] for at in columns.sources)}, target = {titles[columns.target]}"
    roles += "" if columns.weight is None else f", weight = {titles[columns.weight]}"
    about = {"format": f"{claims.dialect}, {table.format}", "columns": roles}
    mutual, origin = claims.mutual if kinds is None else kinds, Origin(table.unit, table.cells.index)
    return EdgeList(labels, sources, targets, weights, mutual, notes, about, origin=origin)


def _read_comments(comments: str, table: Table) -> Claims:
    """Read the direction and the sizes that KONECT and SNAP write above the edges."""
    if re.match(r"% ?bip\b", comments):
        raise AbmError("line 1: the network is bipartite, so its two columns number different things, not users.")
    said = re.search(r"^% ?(a?sym)\b|(?m:^[#%] ?((un)?directed)( graph| network|$))", comments)
    mutual = None if said is None else (said[1] or said[2]) in ("sym", "undirected")
    sizes = re.search(r"^% ?a?sym\b.*\n% ?(\d{1,18}) (\d{1,18})|nodes: ?\d+,? edges: ?(\d{1,18})\b", comments)
    if sizes and not _counts_agree(n_rows := int(sizes[1] or sizes[3]), len(table)):
        table.notes.append(f"The file says that it has {n_rows:,} edges, but it lists {len(table):,}. Is it complete?")
    return (
        Claims("KONECT" if sizes[1] else "SNAP", mutual, int(sizes[2] or 0)) if sizes else Claims("edge list", mutual)
    )


def _read_ends(table: Table, columns: Columns, may_be_header: bool) -> tuple[Table, pd.Index, IntArray, IntArray]:
    """Return the table with one row for each edge, the users' labels, and the edges' sources and targets."""
    places = [columns.target, *columns.sources] if columns.is_survey else [*columns.sources, columns.target]
    for place in columns.sources if columns.is_survey and not table.typed else ():  # R writes NA for nobody
        table.cells[place] = table.text(place).mask(table.is_gap(place), "")
    codes, labels = table.labels(*places)
    table.refuse(codes[0] < 0, 0, "a user is missing. Fill that in, or delete the row.")
    if table.typed and labels.dtype == object and len(twins := labels[labels.map(str).duplicated()]):
        raise AbmError(f"{twins[0]} is a number in one column and text in the other. Give both columns one type.")
    if not table.typed and labels.dtype.kind != "i":
        heads = labels.get_indexer([table.names[place] for place in places])
        table.refuse(np.equal(codes.T, heads).all(axis=1), 0, "the header is repeated. Delete this line.")
        table.notes += check_labels(table, codes, labels, may_be_header)
    if not columns.is_survey and codes[1].min(initial=0) >= 0:
        return table, labels, codes[0], codes[1]

    rows, others = np.nonzero(codes[1:].T >= 0)
    edges, first, second = replace(table, cells=table.cells.iloc[rows]), codes[0, rows], codes[others + 1, rows]
    if columns.is_survey:
        table.notes.append("Read as a survey: those named influence whoever named them; `reverse=True` turns that.")
        return edges, labels, second, first
    if columns.weight is not None:
        table.refuse((codes[1] < 0) & ~table.is_gap(columns.weight), 0, "a user is missing, though there is a weight.")
    table.notes.append(f"Read {counted(len(table) - len(rows), 'row')} without a target as naming a user alone.")
    return edges, labels, first, second


def _read_kinds(table: Table, place: int) -> BoolArray | None:
    """Return which edges run both ways by Gephi's Type column, or None if the column means something else."""
    codes, kinds = pd.factorize(table.text(place))
    words = [kind.lower() for kind in kinds]
    if not KINDS.keys() & words and not ("type" in table.names[place].lower() and any(words)):
        return None
    is_unknown = np.array([word not in (*KINDS, "") for word in words], bool)
    fault = f'the types {kinds[is_unknown][:5].tolist()} are not "Directed" or "Undirected".'
    table.refuse(is_unknown[codes], place, f"{fault} Give the direction with `directed=True` or `directed=False`.")
    return np.isin(codes, [code for code, word in enumerate(words) if KINDS.get(word)])


def _first_counts(table: Table, used: list[int]) -> tuple[list[int], Table]:
    """Return the whole numbers, if any, of the first row or of a row of another width above it, and the rest."""
    cells = next(reversed(table.preamble.values()), [])
    if len(cells) in (0, len(used)) or not all(map(str.isdigit, cells)):
        cells, table = [table.text(at, 1).iloc[0] for at in used], replace(table, cells=table.cells.iloc[1:])
    are_counts = len(cells) > 1 and all(re.fullmatch("[0-9]{1,18}", cell) for cell in cells)
    return list(map(int, cells)) if are_counts else [], table


def _take_sizes(table: Table, used: list[int], may_be_first_row: bool) -> tuple[Table, int, int] | None:
    """If a first row `n m` or `n n m` counts the users and the rows, return the rest, n and the least id."""
    counts, rest = _first_counts(table, used)
    could_be_edge, line, ids = len(rest) < len(table), max(table.preamble, default=1), rest.cells[used[:2]]
    has_ids = len(rest) > 0 and all(kind.kind == "i" for kind in ids.dtypes)
    if counts and has_ids and (may_be_first_row or not could_be_edge):
        is_matrix = len(counts) == 3 and counts[0] == counts[1]
        n_users, n_rows, largest = counts[0], counts[1 + is_matrix], int(ids.max().max())
        counts_rows, covers_ids = n_rows == len(rest), n_users >= largest
        if not could_be_edge:
            are_sizes = counts_rows or covers_ids
        elif len(counts) > 2 or len(rest) < 20:  # a looser fit could be chance
            are_sizes = counts_rows and covers_ids and (is_matrix or len(counts) == 2)
        elif counts_rows:  # the ids may have gaps
            are_sizes = covers_ids or n_users == len(rest.labels(*used)[1])
        else:
            are_sizes = n_users - largest in (0, 1) and (n_rows > n_users + 1 or _counts_agree(n_rows, len(rest)))
        if n_users == len(rest) and 2 * n_rows == len(rest) * len(used):
            listed = {(user, other) for at in used for user, other in enumerate(rest.cells[at].tolist(), 1)}
            if all(user != other and (other, user) in listed for user, other in listed):
                raise AbmError("This is METIS's adjacency list. Give each edge a row, or use `header=True` if it has.")
        if are_sizes and not _counts_agree(n_rows, len(rest)):
            raise AbmError(
                f"The first row seems to announce {n_users:,} users and {n_rows:,} edges, but {len(rest):,} follow. "
                "Is the file complete? `header=True` skips the row, and `header=False` reads it as an edge."
            )
        if are_sizes:
            return rest, n_users, int(largest == n_users)
    if not could_be_edge:
        raise AbmError(f"line {line}: expected {len(used)} columns, but found {table.preamble[line]}.")
    if counts == [0, 1, 2] and may_be_first_row:
        raise AbmError(f"{table.where(0)}: is this pandas' header, or an edge? Use `header=True` or `header=False`.")
    return None


def _counts_agree(claimed: int, n_rows: int) -> bool:
    """Whether a claimed number of edges fits the rows. Either may count a mutual tie once or twice."""
    return claimed in (n_rows, 2 * n_rows, n_rows / 2)


def _list_matrix_market(table: Table, banner: str, weight: Column | None) -> EdgeList:
    """SciPy's reader takes "0,5" for 0, and allocates whatever the header claims."""
    kind = re.match("matrix coordinate (pattern|real|double|integer|unsigned-integer) (general|symmetric)", banner)
    if not kind:
        raise AbmError(f'line 1: a network is a real, general or symmetric coordinate matrix, not "{banner[:80]}".')
    sizes, table = _first_counts(table, list(range(len(table.names))))
    if len(sizes) != 3 or sizes[0] != sizes[1]:
        raise AbmError('The first row should hold the sizes of a square matrix, as in "62 62 159".')
    check_claim(sizes[0], 2 * len(table))
    if (len(table), len(table.names)) != (sizes[2], width := 3 - (kind[1] == "pattern")) and (len(table) or sizes[2]):
        raise AbmError(f"{sizes[2]:,} rows of {width} are announced, but {len(table):,} of {len(table.names)} follow.")
    ends = [table.numbers(place, "a user") for place in (0, 1)]
    for place, ids in enumerate(ends):
        table.refuse(
            (ids < 1) | (ids > sizes[0]) | (ids % 1 > 0), place, f'"{{}}" is not a user from 1 to {sizes[0]:,}.'
        )
    sources, targets = (ids.astype(np.int32) - 1 for ids in ends)
    weights = None if width == 2 or ignores_weights(weight) else read_weights(table, 2)
    edges = EdgeList(pd.RangeIndex(1, sizes[0] + 1), sources, targets, weights, kind[2] == "symmetric", table.notes)
    return replace(edges, about={"format": "Matrix Market"}, origin=Origin(table.unit, table.cells.index))
