"""A network as its owner knows it: the topology, and perhaps the weights."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from abm.arrays import FloatArray, IntArray, frozen
from abm.errors import AbmError, counted
from abm.network.columns import Column
from abm.network.edge_list import EdgeList, list_dataframe, list_matrix, list_networkx
from abm.network.edges import Repeats, count_mutual, tidy_edges
from abm.network.topology import Topology

if TYPE_CHECKING:
    from abm.model.recorder import Result


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """Users and the influence between them. Build one with a `from_` method or `abm.read_network`.

    Attributes:
        topology: The links alone.
        weights: One per edge, in the topology's order, or None if the network has none.
        listed: For each edge, its place in the list that it came from.
        notes: One line for each change made to the input.
        about: How the input was understood, by topic: "format", "direction" and so on.
    """

    topology: Topology
    weights: FloatArray | None
    listed: IntArray
    notes: tuple[str, ...] = ()
    about: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        frozen(self.listed)
        if self.weights is not None:
            frozen(self.weights)

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.topology, self.weights, self.listed, self.notes, self.about)

    def __repr__(self) -> str:
        return f"<Network of {self.n_users:,} users and {self.n_edges:,} edges>"

    @property
    def n_users(self) -> int:
        return self.topology.n_users

    @property
    def n_edges(self) -> int:
        """The number of directed edges: a mutual tie counts twice."""
        return self.topology.n_edges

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

    def align(self, table: pd.DataFrame, what: str) -> pd.DataFrame:
        """Put a table that is indexed by label into the users' order. It must have one row for each user.

        Args:
            what: What the table holds, for the error that names missing, extra and repeated users.
        """
        if table.index.equals(self.labels):
            return table
        labels, keys = self.labels, table.index.to_flat_index()
        places = labels.get_indexer(keys)
        if (places < 0).any() and (texts := labels.map(str)).is_unique:
            places = np.where(places < 0, texts.get_indexer(keys.map(str)), places)  # a file's "7" is user 7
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
        return cls(*tidy_edges(source, target, weight, n_users, labels, directed, self_loops, repeats))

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
        return build(list_dataframe(table, source, target, weight), directed, reverse, self_loops, repeats)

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

    def to_networkx(self, results: Result | pd.DataFrame | None = None, **more: ArrayLike | pd.Series) -> Any:
        """Return a `networkx.DiGraph` whose attributes are plain values, which GEXF, GraphML and GML can hold.

        Args:
            results: A run's result, or a table indexed by label. Its columns become attributes of the nodes.
            more: Further attributes, each a Series indexed by label or an array in the users' order.
        """
        import networkx

        tables = [] if results is None else [results if isinstance(results, pd.DataFrame) else results.users]
        for name, values in more.items():
            if not isinstance(values, pd.Series) and np.shape(values) != (self.n_users,):
                raise AbmError(f"{name} has shape {np.shape(values)}, but there are {self.n_users:,} users.")
            series = values if isinstance(values, pd.Series) else pd.Series(values, self.labels)
            tables.append(series.to_frame(name))
        graph, labels = networkx.DiGraph(), self.labels.tolist()
        graph.add_nodes_from(labels)
        for table in tables:
            for name, column in self.align(table, "results").items():
                for label, value, known in zip(labels, column.tolist(), column.notna(), strict=True):
                    if known:
                        graph.nodes[label][str(name)] = _plain(value)
        ends = [self.labels[places].tolist() for places in (self.topology.sources, self.topology.targets)]
        if self.weights is None:
            graph.add_edges_from(zip(*ends, strict=True))
        else:
            graph.add_weighted_edges_from(zip(*ends, self.weights.tolist(), strict=True))
        return graph


def build(edges: EdgeList, directed: bool | None, reverse: bool, self_loops: bool, repeats: Repeats) -> Network:
    """Settle the direction of listed edges, and tidy them into a network."""
    sources, targets, weights = np.asarray(edges.sources), np.asarray(edges.targets), edges.weights
    if reverse:
        sources, targets = targets, sources
    if directed is not None:
        mutual = np.asarray(not directed)
    elif edges.mutual is not None and np.size(edges.mutual):
        mutual = np.asarray(edges.mutual)
    else:
        mutual = np.asarray(False)
    direction = "undirected" if mutual.all() else "mixed" if mutual.any() else "directed"
    if direction == "mixed":
        back = mutual & (sources != targets)
        sources, targets = np.append(sources, targets[back]), np.append(targets, sources[back])
        weights = None if weights is None else np.append(weights, np.asarray(weights)[back])
    topology, weights, listed, changes = tidy_edges(
        sources, targets, weights, None, edges.labels, direction != "undirected", self_loops, repeats
    )
    notes = [*edges.notes, *changes]
    unsaid = directed is None and edges.mutual is None
    if unsaid and topology.n_edges and not count_mutual(topology.in_starts, topology.sources, 1):
        notes.append(
            "Read as directed, but no edge has its reverse. For mutual ties use --undirected (directed=False)."
        )
    why = "by default" if unsaid else "as the input says" if directed is None else "as asked"
    about = edges.about | {"direction": f"{direction}, {why}{'; reversed' if reverse else ''}"}
    return Network(topology, weights, listed, tuple(notes), about)


def _some(users: pd.Index) -> str:
    shown = ", ".join(map(repr, users[:5].tolist()))
    return f"{counted(len(users), 'user')} ({shown}{', ...' if len(users) > 5 else ''})"


def _plain(value: Any) -> bool | int | float | str:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, bool | int | float) else str(value)
