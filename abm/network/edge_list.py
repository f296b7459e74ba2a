"""Edges as a file, a table, a matrix or a networkx graph lists them, before they become a `Network`."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import coo_array

from abm.arrays import BoolArray, FloatArray
from abm.errors import AbmError, did_you_mean
from abm.network.edges import check_size
from abm.network.tables import Column, Table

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

    labels: Sequence[Hashable] | pd.Index
    sources: ArrayLike
    targets: ArrayLike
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


def check_claim(n_users: int, n_named: int) -> None:
    if n_users > n_named + MAX_UNSEEN_USERS:
        raise AbmError(f"The file claims {n_users:,} users, but the limit is {MAX_UNSEEN_USERS:,} more than it names.")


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


def list_networkx(graph: Any, weight: Column | None) -> EdgeList:
    if not hasattr(graph, "is_directed"):
        raise AbmError(f"Expected a networkx graph, not {type(graph).__name__}.")
    index = {label: position for position, label in enumerate(graph)}
    rows = list(graph.edges(data=True))
    key = weight_attribute({key for _, _, data in rows for key in data}, weight, ["weight"])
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
