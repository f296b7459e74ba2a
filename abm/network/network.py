"""A network as its owner knows it: the topology, and perhaps the weights."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from abm.arrays import FloatArray, IntArray, frozen
from abm.errors import AbmError, counted
from abm.network.edge_list import EdgeList, Origin, list_arrays, list_matrix, list_networkx
from abm.network.edge_table import list_table
from abm.network.edges import Repeats, count_mutual, pair, tidy_edges
from abm.network.tables import Column, read_table
from abm.network.tables.cells import find_labels
from abm.network.topology import Topology
from abm.network.users import drawing_columns, read_users


class HasUsers(Protocol):
    """A run's result."""

    @property
    def users(self) -> pd.DataFrame: ...


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """Users and the influence between them. Build one with a `from_` method or `abm.read_network`.

    Attributes:
        topology: The links alone.
        weights: One per edge, in the topology's order, or None if the network has none.
        listed: For each edge, its place in the list that it came from.
        notes: One line for each change made to the input.
        about: How the input was understood, by topic: "format", "direction" and so on.
        users: What is known of the users, by label and in their order, or None.
    """

    topology: Topology
    weights: FloatArray | None
    listed: IntArray
    notes: tuple[str, ...] = ()
    about: dict[str, str] = field(default_factory=dict)
    users: pd.DataFrame | None = None
    origin: Origin | None = None

    def __post_init__(self) -> None:
        frozen(self.listed)
        if self.weights is not None:
            frozen(self.weights)

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, tuple(getattr(self, each.name) for each in fields(self))

    def __repr__(self) -> str:
        return f"<Network of {self.n_users:,} users and {self.n_edges:,} edges>"

    @property
    def size_in_words(self) -> str:
        """The numbers of users and edges. Where every tie is mutual each counts once, as in the user's file."""
        n_mutual = self.n_mutual if np.array_equal(self.topology.in_degree, self.topology.out_degree) else 0
        is_mutual = 0 < self.n_edges == 2 * n_mutual
        ties = counted(n_mutual, "mutual tie") if is_mutual else counted(self.n_edges, "edge")
        return f"{counted(self.n_users, 'user')}, {ties}"

    @property
    def n_users(self) -> int:
        return self.topology.n_users

    @property
    def n_edges(self) -> int:
        """The number of directed edges: a mutual tie counts twice."""
        return self.topology.n_edges

    @cached_property
    def n_mutual(self) -> int:
        """The number of pairs who influence each other: half of `n_edges` if every tie is mutual."""
        return count_mutual(self.topology.in_starts, self.topology.sources, self.n_edges)

    @property
    def labels(self) -> pd.Index:
        return self.topology.labels

    def positions(self, labels: Iterable[Hashable]) -> IntArray:
        """Return the index of each labelled user."""
        wanted = list(labels)
        found: IntArray = self.labels.get_indexer(pd.Index(wanted, dtype=object, tupleize_cols=False))
        if (found < 0).any():
            unknown = wanted[int(found.argmin())]
            raise AbmError(f"No user is labelled {unknown!r}. Labels look like {self.labels[:3].tolist()}.")
        return found

    def where(self, edge: int) -> str:
        """Say where an edge came from: "edges.csv, line 212", "row 7", or else "the edge 'a' → 'b'"."""
        if self.origin is None:
            return f"the edge {pair(self.labels, self.topology.sources[edge], self.topology.targets[edge])}"
        return f"{self.origin.unit} {self.origin.rows[self.listed[edge] // self.origin.edges_per_row]}"

    def with_users(self, table: str | Path | pd.DataFrame) -> Network:
        """Return the network with a table of users, which `abm.read_users` reads and which must list them all.

        Those who are only in the table join the network without a tie. Its columns join any that the users have.
        """
        users = read_users(table, self.labels)
        joining = users.index[find_labels(self.labels, users.index) < 0]
        network = self
        if len(joining) and (find_labels(users.index, self.labels) >= 0).all():  # else `align` lists both kinds
            starts = np.pad(self.topology.in_starts, (0, len(joining)), "edge")
            note = f"Added {_some(joining)} from the table of users, without a tie."
            topology = Topology(self.labels.append(joining), starts, self.topology.sources)
            network = replace(self, topology=topology, notes=(*self.notes, note))
        users = network.align(users, "users")
        if self.users is not None:
            users = self.users.drop(columns=users.columns, errors="ignore").reindex(users.index).join(users)
        return replace(network, users=users)

    def align(self, table: pd.DataFrame, what: str) -> pd.DataFrame:
        """Put a table that is indexed by label into the users' order. It must have one row for each user.

        Args:
            what: What the table holds, for the error that names missing, extra and repeated users.
        """
        if table.index.equals(self.labels):
            return table
        labels, keys = self.labels, table.index.to_flat_index()
        places = find_labels(labels, keys)
        times = np.bincount(places[places >= 0], minlength=self.n_users)
        faults = {"no row for": labels[times == 0], "more than one row for": labels[times > 1]}
        faults["rows, though the network lacks them, for"] = keys[places < 0].unique()
        if listed := [f"{fault} {_some(users)}" for fault, users in faults.items() if len(users)]:
            raise AbmError(f"The {what} have {'; '.join(listed)}. Give each user one row, keyed by label.")
        return table.iloc[np.argsort(places)].set_axis(labels)

    @classmethod
    def from_edges(
        cls,
        source: ArrayLike,
        target: ArrayLike,
        weight: ArrayLike | None = None,
        n_users: int | None = None,
        *,
        labels: Iterable[Hashable] | None = None,
        directed: bool = True,
        self_loops: bool = False,
        repeats: Repeats = "merge",
    ) -> Network:
        """Build a network from integer arrays in which user i is index i.

        Args:
            source, target: The source of each edge influences its target.
            weight: The strength of each edge.
            n_users: By default the number of labels, or one more than the largest index.
            labels: The users' names; by default their indices.
            directed: If false, each edge also runs the other way.
            self_loops: Keep edges from a user to themself.
            repeats: "merge" refuses repeated edges whose weights differ; "sum" adds them up.
        """
        edges = list_arrays(source, target, weight, n_users, labels)
        edges.origin = Origin("row", pd.RangeIndex(len(edges.sources)))
        return replace(build(edges, bool(directed), False, self_loops, repeats), about={})

    @classmethod
    def from_dataframe(
        cls,
        table: pd.DataFrame,
        source: Column | None = None,
        target: Column | None = None,
        weight: Column | None = None,
        *,
        directed: bool | None = None,
        reverse: bool = False,
        self_loops: bool = False,
        repeats: Repeats = "merge",
    ) -> Network:
        """Build a network from a table with a row per edge. The arguments are those of `abm.read_network`."""
        if not isinstance(table, pd.DataFrame):
            raise AbmError(f"Expected a pandas DataFrame, not {type(table).__name__}.")
        edges = list_table(read_table(table), source, target, weight, directed)
        return build(edges, directed, reverse, self_loops, repeats)

    @classmethod
    def from_scipy(
        cls,
        matrix: Any,
        labels: Sequence[Hashable] | None = None,
        *,
        directed: bool | None = None,
        reverse: bool = False,
        self_loops: bool = False,
    ) -> Network:
        """Build a network from a sparse or dense matrix whose entry [i, j] is the influence of i on j.

        A matrix of zeros and ones gives a network without weights.
        """
        return build(list_matrix(matrix, labels), directed, reverse, self_loops, "merge")

    @classmethod
    def from_networkx(
        cls,
        graph: Any,
        weight: str | None = None,
        *,
        directed: bool | None = None,
        reverse: bool = False,
        self_loops: bool = False,
        repeats: Repeats = "merge",
    ) -> Network:
        """Build a network from any networkx graph.

        Args:
            weight: The edge attribute that holds the weights, or "none". By default "weight", if edges have it.
        """
        return build(list_networkx(graph, weight), directed, reverse, self_loops, repeats)

    def to_networkx(self, results: HasUsers | pd.DataFrame | None = None, **more: ArrayLike | pd.Series) -> Any:
        """Return a `networkx.DiGraph` whose attributes are plain values, which GEXF, GraphML and GML can hold.

        Args:
            results: A run's result, or a table indexed by label. Its columns become attributes of the nodes.
            more: Further attributes, each a Series indexed by label or an array in the users' order.
        """
        import networkx

        tables = [] if self.users is None else [self.users]
        if results is not None:
            tables.append(results if isinstance(results, pd.DataFrame) else results.users)
        for name, values in more.items():
            if not isinstance(values, pd.Series) and np.shape(values) != (self.n_users,):
                raise AbmError(f"{name} has shape {np.shape(values)}, but there are {self.n_users:,} users.")
            series = values if isinstance(values, pd.Series) else pd.Series(values, self.labels)
            tables.append(series.to_frame(name))
        graph = networkx.DiGraph()
        graph.add_nodes_from(self.labels.tolist())
        for table in tables:
            for name, column in self.align(table, "results").items():
                values = {label: _plain(value) for label, value in column.dropna().items()}
                networkx.set_node_attributes(graph, values, str(name))
        ends = [self.labels[places].tolist() for places in (self.topology.sources, self.topology.targets)]
        if self.weights is None:
            graph.add_edges_from(zip(*ends, strict=True))
        else:
            graph.add_weighted_edges_from(zip(*ends, self.weights.tolist(), strict=True))
        return graph


def build(edges: EdgeList, directed: bool | None, reverse: bool, self_loops: bool, repeats: Repeats) -> Network:
    """Settle the direction of listed edges, and tidy them into a network."""
    if reverse:
        edges = replace(edges, sources=edges.targets, targets=edges.sources)
    mutual = np.asarray(edges.mutual if directed is None else not directed, bool)
    direction = "directed" if not mutual.any() else "undirected" if mutual.all() else "mixed"
    origin = edges.origin and edges.origin._replace(edges_per_row=2 if mutual.any() else 1)
    topology, weights, listed, changes = tidy_edges(edges, mutual, self_loops, repeats)
    notes = [*edges.notes, *changes]
    unsaid = directed is None and edges.mutual is None
    if unsaid and topology.n_edges and not count_mutual(topology.in_starts, topology.sources, 1):
        notes.append("Read as directed, but no edge has its reverse. For mutual ties use `directed=False`.")
    why = "by default" if unsaid else "as the input says" if directed is None else "as asked"
    about = edges.about | {"direction": f"{direction}, {why}{'; reversed' if reverse else ''}"}
    users = edges.users
    if users is not None and (drawing := drawing_columns(users.columns)):
        notes.append(f"Left out the nodes' {', '.join(drawing)}, which seem to describe a drawing.")
        users = users.drop(columns=drawing)
    users = None if users is None or users.empty else users.set_axis(topology.labels)
    return Network(topology, weights, listed, tuple(notes), about, users, origin)


def _some(users: pd.Index) -> str:
    shown = ", ".join(map(repr, users[:5].tolist()))
    return f"{counted(len(users), 'user')} ({shown}{', ...' if len(users) > 5 else ''})" if shown else ""


def _plain(value: Any) -> bool | int | float | str:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, bool | int | float) else str(value)
