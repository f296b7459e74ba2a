"""Edges as a file, a table, a matrix or a networkx graph lists them, before they become a `Network`."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import coo_array

from abm.arrays import BoolArray
from abm.errors import AbmError, did_you_mean
from abm.network.columns import Column, check_guess, find_columns, ignores_weights, unused_columns
from abm.network.edges import check_size, first_true

KINDS = {"directed": False, "undirected": True, "mutual": True}
"""Gephi's words for an edge's type, and whether such an edge runs both ways."""


class Origin(NamedTuple):
    """Where edges were listed: a `unit` such as "edges.csv, line", and the number of each row."""

    unit: str
    rows: pd.Index
    edges_per_row: int = 1


@dataclass
class EdgeList:
    """Edges between the places of `labels`.

    Attributes:
        mutual: Whether the edges run both ways: all of them, or each one. None if the input does not say.
        about: How the input was understood, by topic.
        users: The nodes' attributes, in the order of `labels`.
    """

    labels: Sequence[Hashable] | pd.Index
    sources: ArrayLike
    targets: ArrayLike
    weights: ArrayLike | None
    mutual: bool | BoolArray | None
    notes: list[str] = field(default_factory=list)
    about: dict[str, str] = field(default_factory=dict)
    users: pd.DataFrame | None = None
    origin: Origin | None = None


def list_dataframe(
    table: pd.DataFrame, source: Column | None, target: Column | None, weight: Column | None
) -> EdgeList:
    if not isinstance(table, pd.DataFrame):
        raise AbmError(f"Expected a pandas DataFrame, not {type(table).__name__}.")
    names, used = list(table.columns), range(table.shape[1])
    columns = find_columns(names, used, source, target, weight)
    if not all(str(name).isdigit() for name in names):
        check_guess(names, columns, lambda place: table.iloc[:, place].reset_index(drop=True))
    first, second = table.iloc[:, columns.source], table.iloc[:, columns.target]
    for column in (first, second):
        if rows := table.index[column.isna()].tolist():
            raise AbmError(f"Row {rows[0]!r} has no user in column {column.name!r}. Fill it in, or drop the row.")
    # Columns of two types meet as objects, or NumPy would round large integers to floats.
    dtype = None if first.dtype == second.dtype else object
    try:
        codes, labels = pd.factorize(np.column_stack([first.to_numpy(dtype), second.to_numpy(dtype)]).ravel())
    except TypeError as error:
        raise AbmError(f"A user's label should be a number or a text: {error}.") from None
    if dtype and len(twins := labels[pd.Index(list(map(str, labels))).duplicated()]):
        raise AbmError(f"{twins[0]} is a number in one column and text in the other. Give both columns one type.")
    edges = EdgeList(
        labels.tolist() if labels.dtype == object else pd.Index(labels), codes[::2], codes[1::2], None, None
    )
    if columns.weight is not None:
        edges.weights = table.iloc[:, columns.weight].astype(object).to_numpy(na_value=np.nan)
    if columns.kind is not None:
        edges.mutual = read_kinds(table.iloc[:, columns.kind], lambda row: f"Row {table.index[row]}")
    if weight is None:
        edges.notes += unused_columns(names, used, columns)
    return edges


def read_kinds(column: pd.Series, where: Callable[[int], str]) -> BoolArray | None:
    """Return which edges run both ways by Gephi's Type column, or None if the column means something else."""
    codes, kinds = pd.factorize(column)
    words = [*(str(kind).strip().lower() for kind in kinds), ""]  # a missing value has the code -1
    if not KINDS.keys() & words:
        return None
    is_unknown = np.array([word not in (*KINDS, "") for word in words])
    if (row := first_true(is_unknown[codes])) is not None:
        raise AbmError(f'{where(row)}: the type is "{column.iloc[row]}", but it should be "Directed" or "Undirected".')
    mutual: BoolArray = np.array([KINDS.get(word, False) for word in words])[codes]
    return mutual


def list_matrix(matrix: Any, labels: Sequence[Hashable] | None) -> EdgeList:
    try:
        entries = coo_array(matrix, copy=True)
    except (TypeError, ValueError) as error:
        raise AbmError(f"Expected a SciPy sparse matrix or a NumPy array of numbers: {error}.") from None
    if entries.ndim != 2 or entries.shape[0] != entries.shape[1] or entries.dtype.kind == "c":
        raise AbmError(f"The matrix should be square and real, but it is {entries.dtype} of shape {entries.shape}.")
    n_users = entries.shape[0]
    check_size(n_users)
    if labels is not None and len(labels) != n_users:
        raise AbmError(f"There are {len(labels):,} labels for {n_users:,} users.")
    entries.sum_duplicates()  # which is what SciPy means by them
    entries.eliminate_zeros()
    weights = None if (entries.data == 1).all() else entries.data
    return EdgeList(pd.RangeIndex(n_users) if labels is None else labels, entries.row, entries.col, weights, None)


def list_networkx(graph: Any, weight: Column | None, usual: Sequence[str] = ("weight",)) -> EdgeList:
    """List a graph's edges. Unless `weight` names an attribute, the weights are the first `usual` one in use."""
    if not hasattr(graph, "is_directed"):
        raise AbmError(f"Expected a networkx graph, not {type(graph).__name__}.")
    index = {label: position for position, label in enumerate(graph)}
    rows = list(graph.edges(data=True))
    key = weight_attribute({key for _, _, data in rows for key in data}, weight, usual)
    return EdgeList(
        list(index),
        [index[source] for source, _, _ in rows],
        [index[target] for _, target, _ in rows],
        None if key is None else [data.get(key, np.nan) for _, _, data in rows],
        not graph.is_directed(),
        users=pd.DataFrame([data for _, data in graph.nodes(data=True)]).rename(columns=str),
    )


def weight_attribute(present: set[Any], weight: Column | None, usual: Sequence[str]) -> Any:
    """Return the edge attribute that holds the weights, or None."""
    if ignores_weights(weight):
        return None
    known = {str(key).casefold(): key for key in sorted(present, key=str)} | {key: key for key in present}
    if weight is None:
        return next((known[name] for name in usual if name in known), None)
    if (key := known.get(weight, known.get(str(weight).casefold()))) is None:
        raise AbmError(f'No edge has an attribute "{weight}". {did_you_mean(str(weight), sorted(map(str, present)))}')
    return key
