"""What GraphML, GEXF, GML and Pajek files have in common: nodes and edges, each with attributes."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from abm.errors import AbmError
from abm.network.edge_list import EdgeList, Origin, read_weights, weight_attribute
from abm.network.tables.cells import as_labels
from abm.network.tables.table import TEXT, Column, Table


class Node(NamedTuple):
    line: int
    id: str
    data: dict[str, Any]


class Edge(NamedTuple):
    line: int
    source: str
    target: str
    mutual: bool
    data: dict[str, str]


class Graph(NamedTuple):
    """`defaults` are the values of the attributes that an edge lacks."""

    format: str
    nodes: list[Node]
    edges: list[Edge]
    defaults: dict[str, str]


def list_graph(graph: Graph, file: str, weight: Column | None, decimal: str | None) -> EdgeList:
    index: dict[str, int] = {}
    for place, node in enumerate(graph.nodes):
        if not node.id or index.setdefault(node.id, place) != place:
            raise AbmError(f'line {node.line}: each node needs an id of its own, but this has "{node.id[:50]}".')
    for edge in graph.edges:
        if strangers := [end for end in (edge.source, edge.target) if end not in index]:
            raise AbmError(f'line {edge.line}: "{strangers[0][:50]}" is not among the nodes.')
    sources, targets = [index[edge.source] for edge in graph.edges], [index[edge.target] for edge in graph.edges]
    lines = pd.Index([edge.line for edge in graph.edges])
    mutual = np.array([edge.mutual for edge in graph.edges], bool)
    edges = EdgeList(as_labels(list(index)), sources, targets, None, mutual, about={"format": graph.format})
    edges.users, edges.origin = pd.DataFrame([node.data for node in graph.nodes]), Origin(f"{file}, line", lines)

    # Ids that only count the nodes are the writing program's, and the user's own are then in an attribute.
    numbers = {re.sub(r"^n|\.0$", "", node_id) for node_id in index}
    only_count = any(numbers == set(map(str, range(first, first + len(index)))) for first in (0, 1))
    for key in sorted(
        (key for key in edges.users if key.lower() in ("label", "name")), key=str.lower, reverse=graph.format != "GML"
    ):
        names = [str(node.data.get(key, "")) for node in graph.nodes]
        if names == list(index) or ((only_count or graph.format == "GML") and len(set(names) - {""}) == len(names)):
            edges.labels, edges.users, edges.notes = as_labels(names), edges.users.drop(columns=key), []
            break
        if only_count or graph.format == "GML":
            edges.notes = ["Labelled the users by their ids, since their names are repeated or missing."]

    present = {key for edge in graph.edges for key in edge.data} | (
        graph.defaults.keys() if graph.format == "GraphML" else set()
    )
    if (key := weight_attribute(present, weight, ["weight", "value"][: 1 + (graph.format == "GML")])) is not None:
        cells, default = [edge.data.get(key, "") for edge in graph.edges], graph.defaults.get(key, "")
        if default and "" in cells:
            edges.notes.append(f"Gave the default weight, {default}, to {cells.count(''):,} of the edges.")
        column = pd.Series([cell or default for cell in cells], lines, TEXT)
        edges.weights = read_weights(Table([key], column.to_frame(0), file, decimal=decimal), 0)
    elif weight is None and present:
        edges.about["edge attributes"] = ", ".join(sorted(present))
    return edges
