"""What GraphML, GEXF, GML and Pajek files have in common: nodes and edges, each with attributes."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from abm.errors import AbmError
from abm.network.edge_list import EdgeList, Origin, read_weights, weight_attribute
from abm.network.tables.cells import as_labels
from abm.network.tables.header import counts_rows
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
    """`defaults` are the file's values for the attributes that an edge lacks."""

    format: str
    nodes: list[Node]
    edges: list[Edge]
    defaults: dict[str, str]


def list_graph(graph: Graph, file: str, weight: Column | None, decimal: str | None) -> EdgeList:
    index: dict[str, int] = {}
    for place, node in enumerate(graph.nodes):
        if not node.id or index.setdefault(node.id, place) != place:
            raise AbmError(f'line {node.line}: each node needs an id of its own, but this has "{node.id[:50]}".')
    sources = [index.get(edge.source, -1) for edge in graph.edges]
    targets = [index.get(edge.target, -1) for edge in graph.edges]
    if -1 in sources or -1 in targets:
        line, end = next(
            (edge.line, end) for edge in graph.edges for end in (edge.source, edge.target) if end not in index
        )
        raise AbmError(f'line {line}: "{end[:50]}" is not among the nodes.')
    lines = pd.Index(np.array([edge.line for edge in graph.edges], np.int64))
    mutual = np.array([edge.mutual for edge in graph.edges], bool)
    edges = EdgeList(as_labels(list(index)), sources, targets, None, mutual, about={"format": graph.format})
    edges.users, edges.origin = pd.DataFrame([node.data for node in graph.nodes]), Origin(f"{file}, line", lines)
    _use_names(graph, edges)

    present = {key for edge in graph.edges for key in edge.data} | graph.defaults.keys()
    if (
        key := weight_attribute(present, weight, ["weight", "value"] if graph.format == "GML" else ["weight"])
    ) is not None:
        usual = "1" if graph.format in ("GEXF", "Pajek") and key == "weight" else ""
        cells, default = [edge.data.get(key, "") for edge in graph.edges], graph.defaults.get(key, usual)
        if default and "" in cells:
            edges.notes.append(f"Gave the default weight, {default}, to {cells.count(''):,} of the edges.")
        column = pd.Series([cell or default for cell in cells], lines, TEXT)
        edges.weights = read_weights(Table([key], column.to_frame(0), file, decimal=decimal), 0)
    elif weight is None and present:
        edges.about["edge attributes"] = ", ".join(sorted(present))
    return edges


def _use_names(graph: Graph, edges: EdgeList) -> None:
    """Label users by name where the ids are the writing program's: in GML, and where they only count the nodes."""
    ids = [node.id for node in graph.nodes]
    numbers = sorted((re.sub(r"^n|\.0$", "", each) for each in ids), key=lambda number: (len(number), number))
    are_made_up = graph.format == "GML" or counts_rows(numbers)
    for key in sorted({key for node in graph.nodes for key in node.data if key.lower() in ("label", "name")}):
        names = [str(node.data.get(key, "")) for node in graph.nodes]
        if names == ids or (are_made_up and len(set(names) - {""}) == len(names)):
            edges.labels, edges.users, edges.notes = as_labels(names), pd.DataFrame(edges.users).drop(columns=key), []
            if names != ids or graph.format == "GML":  # a GEXF label that repeats the id gives way to a name
                return
        elif are_made_up:
            edges.notes = ["Labelled the users by their ids, since their names are repeated or missing."]
