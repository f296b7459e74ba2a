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


Edge = tuple[int, str, str, bool, dict[str, str]]
"""An edge's line, source and target, whether it is mutual, and its attributes. Named tuples are slow to make."""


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
    columns: list[list[Any]] = [[edge[field] for edge in graph.edges] for field in range(5)]
    lines, sources, targets, mutual, data = columns
    ends = np.array([[index.get(end, -1) for end in column] for column in (sources, targets)])
    for row, side in np.argwhere(ends.T < 0)[:1]:
        raise AbmError(f'line {lines[row]}: "{(sources, targets)[side][row][:50]}" is not among the nodes.')
    edges = EdgeList(as_labels(list(index)), ends[0], ends[1], None, np.array(mutual), about={"format": graph.format})
    edges.users = pd.DataFrame([node.data for node in graph.nodes])
    edges.origin = Origin(f"{file}, line", pd.Index(np.array(lines, np.int64)))
    _use_names(graph, edges)

    present = set(graph.defaults).union(*data)
    key = weight_attribute(present, weight, ["weight", "value"] if graph.format == "GML" else ["weight"])
    if key is not None:
        usual = "1" if graph.format in ("GEXF", "Pajek") and key == "weight" else ""
        cells, default = [each.get(key, "") for each in data], graph.defaults.get(key, usual)
        if default and "" in cells:
            edges.notes.append(f"Gave the default weight, {default}, to {cells.count(''):,} of the edges.")
        column = pd.Series([cell or default for cell in cells], edges.origin.rows, TEXT)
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
