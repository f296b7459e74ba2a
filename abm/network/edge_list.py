"""Edges as a file, a table, arrays, a matrix or a networkx graph lists them, before they become a `Network`."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import coo_array

from abm.arrays import BoolArray, FloatArray, IntArray
from abm.errors import AbmError, did_you_mean
from abm.network.tables import Column, Table
from abm.network.tables.cells import as_index

MAX_USERS = 200_000_000
MAX_EDGES = 2_000_000_000
"""Users and edges are numbered with 32-bit integers."""
MAX_UNSEEN_USERS = 1_000_000
"""How many users a file may claim beyond those that it lists or its edges could name."""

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

    labels: pd.Index
    sources: IntArray
    targets: IntArray
    weights: ArrayLike | None
    mutual: bool | BoolArray | None
    notes: list[str] = field(default_factory=list)
    about: dict[str, str] = field(default_factory=dict)
    users: pd.DataFrame | None = None
    origin: Origin | None = None


def ignores_weights(weight: Column | None) -> bool:
    return weight is not None and str(weight).lower() == "none"


def read_weights(table: Table, place: int) -> FloatArray:
    weights = table.numbers(place, "weight", advice := ' To ignore the weights, use `weight="none"`.')
    table.refuse(weights < 0, place, "weight is {}, but influence cannot be negative." + advice)
    return weights


def check_size(n_users: int, n_edges: int = 0) -> None:
    """Refuse a network that is empty, or too large to hold, before anything is allocated for it."""
    if n_users < 1:
        raise AbmError("The network has no users.")
    for count, limit, what in (n_users, MAX_USERS, "users"), (n_edges, MAX_EDGES, "edges"):
        if count > limit:
            raise AbmError(f"The network would have {count:,} {what}, but the limit is {limit:,}.")


def check_claim(n_users: int, n_named: int) -> None:
    if n_users > n_named + MAX_UNSEEN_USERS:
        raise AbmError(f"The file claims {n_users:,} users, but the limit is {MAX_UNSEEN_USERS:,} more than it names.")


def list_arrays(
    source: ArrayLike,
    target: ArrayLike,
    weight: ArrayLike | None,
    n_users: int | None,
    labels: Iterable[Hashable] | None,
) -> EdgeList:
    """The arguments are those of `Network.from_edges`."""
    sources, targets = np.asarray(source), np.asarray(target)
    for role, array in ("source", sources), ("target", targets):
        if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
            raise AbmError(f"{role} should be a flat list of integers, but it is {array.dtype} of shape {array.shape}.")
        if array.min(initial=0) < 0:
            raise AbmError(f"{role} holds {array.min()}, but users are numbered from 0.")
    if len(sources) != len(targets):
        raise AbmError(f"There are {len(sources):,} sources but {len(targets):,} targets.")
    largest = int(max(sources.max(), targets.max())) if len(sources) else -1
    if labels is None:
        check_size(n_users := largest + 1 if n_users is None else n_users)
        labels = pd.RangeIndex(n_users)
    index = as_index(labels)
    if n_users not in (None, len(index)):
        raise AbmError(f"There are {len(index):,} labels for {n_users:,} users.")
    if largest >= len(index):
        raise AbmError(f"An edge names user {largest}, but there are only {len(index):,} users.")
    return EdgeList(index, sources, targets, weight, None)


def list_matrix(matrix: Any, labels: Sequence[Hashable] | None) -> EdgeList:
    try:
        entries = coo_array(matrix, copy=True)
    except (TypeError, ValueError) as error:
        raise AbmError(f"Expected a SciPy sparse matrix or a NumPy array of numbers: {error}.") from None
    if entries.ndim != 2 or entries.shape[0] != entries.shape[1] or entries.dtype.kind == "c":
        raise AbmError(f"The matrix should be square and real, but it is {entries.dtype} of shape {entries.shape}.")
    entries.sum_duplicates()  # which is what SciPy means by them
    entries.eliminate_zeros()
    weights = None if (entries.data == 1).all() else entries.data
    return list_arrays(entries.row, entries.col, weights, entries.shape[0], labels)


def list_networkx(graph: Any, weight: Column | None) -> EdgeList:
    if not hasattr(graph, "is_directed"):
        raise AbmError(f"Expected a networkx graph, not {type(graph).__name__}.")
    index = {label: position for position, label in enumerate(graph)}
    rows = list(graph.edges(data=True))
    key = weight_attribute({key for _, _, data in rows for key in data}, weight, ["weight"])
    return EdgeList(
        as_index(index),
        np.array([index[source] for source, _, _ in rows]),
        np.array([index[target] for _, target, _ in rows]),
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
