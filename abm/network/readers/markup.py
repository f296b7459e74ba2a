"""Read GraphML and GEXF.

networkx's readers refuse graphs with edges of both kinds, give no line numbers and expand entities,
so this stands directly on the XML parser.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn
from xml.parsers import expat

import numpy as np
import pandas as pd

from abm.arrays import FloatArray
from abm.errors import AbmError
from abm.network.columns import Column
from abm.network.edge_list import KINDS, EdgeList, weight_attribute
from abm.network.readers.labels import choose_labels
from abm.network.readers.numbers import parse_weights

_FORMATS = {"graphml": "GraphML", "gexf": "GEXF"}
_KINDS = KINDS | {"true": False, "1": False, "false": True, "0": True}  # GraphML's directed="true"


@dataclass(slots=True)
class _Element:
    """A node, an edge or the declaration of an attribute. `data` has the values within it, by attribute."""

    line: int
    tag: dict[str, str]
    data: dict[str, str] = field(default_factory=dict)

    def value(self, keys: list[str], in_tag: str) -> str:
        """Return the value under the first of `keys` that is present, or else the one in the tag itself."""
        return next((self.data[key] for key in keys if key in self.data), self.tag.get(in_tag, "").strip())


class _Graph:
    """What the parser has met so far."""

    def __init__(self, path: Path) -> None:
        self.format, self.kind, self.scope = "", "", ""
        self.nodes: list[_Element] = []
        self.edges: list[_Element] = []
        self.keys: dict[tuple[str, str], _Element] = {}
        self._open: list[_Element] = []
        self._text: list[str] = []
        self._key = ""
        self._parser = parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._text.append
        parser.EntityDeclHandler = lambda *_: self._refuse("the file declares an XML entity, which no network needs")
        parser.AttlistDeclHandler = lambda *_: self._refuse("the file declares XML attributes, which no network needs")
        try:
            with path.open("rb") as stream:
                while block := stream.read(1 << 24):  # expat scans a token again for each block that it spans
                    parser.Parse(block)
                parser.Parse(b"", True)
        except (expat.ExpatError, LookupError, ValueError) as error:
            self._refuse(f"the XML is malformed ({str(error).partition(': line')[0]})")

    def _refuse(self, fault: str) -> NoReturn:
        raise AbmError(f"line {self._parser.CurrentLineNumber}: {fault}. Export the network again.")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        name = name.rpartition(":")[2].lower()
        tag = {key.lower(): value for key, value in attributes.items()}
        self._text.clear()
        if not self.format:
            if name not in _FORMATS:
                raise AbmError(f"This is <{name}> markup, not GraphML or GEXF. If it is a web page, get the raw file.")
            self.format = _FORMATS[name]
        elif name == "node":
            self.nodes.append(self._enter(tag))
        elif name == "edge":
            tag.setdefault("type", tag.get("directed", self.kind))
            self.edges.append(self._enter(tag))
        elif name in ("key", "attribute"):
            declaration = self._enter(tag)
            scope = tag.get("for", self.scope or "all").lower()
            for owner in ("node", "edge") if scope == "all" else (scope,):
                self.keys[owner, tag.get("id", "")] = declaration
        elif name == "graph":
            if self.kind and not self._open:
                self._refuse("the file holds a second graph, but a network is one")
            usual = "undirected" if self.format == "GEXF" else "directed"
            self.kind = tag.get("edgedefault") or tag.get("defaultedgetype") or self.kind or usual
        elif name == "attributes":
            self.scope = tag.get("class", "")
        elif name == "data":
            self._key = tag.get("key", "")
        elif name == "attvalue" and self._open:
            key, value = tag.get("for", tag.get("id", "")), tag.get("value", "").strip()
            if self._open[-1].data.setdefault(key, value) != value:
                self._open[-1].data[key] = "several values over time"
        elif name == "hyperedge":
            self._refuse("a hyperedge joins more than two users")

    def _enter(self, tag: dict[str, str]) -> _Element:
        self._open.append(_Element(self._parser.CurrentLineNumber, tag))
        return self._open[-1]

    def _end(self, name: str) -> None:
        name = name.rpartition(":")[2].lower()
        if name in ("node", "edge", "key", "attribute"):
            self._open.pop()
        elif name in ("data", "default") and self._open:
            self._open[-1].data[self._key if name == "data" else "default"] = "".join(self._text).strip()
        elif name == "nodelabel" and self._open:  # yEd's
            self._open[-1].tag.setdefault("label", "".join(self._text).strip())

    def ids_by_name(self, scope: str) -> dict[str, list[str]]:
        """Return the ids of the declared attributes. networkx declares a name once for each type of value."""
        ids: dict[str, list[str]] = {}
        for (each, key), element in self.keys.items():
            if each == scope:
                ids.setdefault(element.tag.get("attr.name", element.tag.get("title", key)), []).append(key)
        return ids


def read_markup(path: Path, weight: Column | None, decimal: str | None) -> EdgeList:
    graph = _Graph(path)
    index: dict[str, int] = {}
    for node in graph.nodes:
        node_id = node.tag.get("id", "")
        if not node_id or node_id in index:
            raise AbmError(f'line {node.line}: each node needs an id of its own, but this has "{node_id}".')
        index[node_id] = len(index)
    for edge in graph.edges:
        for end in ("source", "target"):
            if edge.tag.get(end) not in index:
                raise AbmError(f'line {edge.line}: the {end} "{edge.tag.get(end, "")}" is not among the nodes.')
        if edge.tag["type"].lower() not in _KINDS:
            raise AbmError(f'line {edge.line}: the edge is "{edge.tag["type"]}", not directed or undirected.')
    sources = [index[edge.tag["source"]] for edge in graph.edges]
    targets = [index[edge.tag["target"]] for edge in graph.edges]
    mutual = np.array([_KINDS[edge.tag["type"].lower()] for edge in graph.edges], bool)

    notes: list[str] = []
    labels = _labels(graph, list(index), notes)
    weights, about = None, {"format": graph.format}
    attributes = set(graph.ids_by_name("edge"))
    if any("weight" in edge.tag or "weight" in edge.data for edge in graph.edges):
        attributes.add("weight")
    if (name := weight_attribute(attributes, weight, ["weight"])) is not None:
        weights = _weights(graph, name, decimal, notes)
    elif weight is None and attributes:
        about["edge attributes"] = ", ".join(graph.ids_by_name("edge"))
    return EdgeList(labels, sources, targets, weights, mutual, notes, about)


def _labels(graph: _Graph, ids: list[str], notes: list[str]) -> pd.Index:
    """Ids that only count the nodes are the writing program's, and the user's own are then in an attribute."""
    numbers = {re.sub(r"^n|\.0$", "", node_id) for node_id in ids}
    only_count = any(numbers == set(map(str, range(first, first + len(ids)))) for first in (0, 1))
    declared = graph.ids_by_name("node")
    keys = [key for name in declared if name.lower() in ("name", "label") for key in declared[name]]
    names = [node.value(keys, "label") for node in graph.nodes] if only_count else []
    return choose_labels(ids, names, notes)


def _weights(graph: _Graph, name: str, decimal: str | None, notes: list[str]) -> FloatArray | None:
    keys = graph.ids_by_name("edge").get(name, [])
    cells = [edge.value(keys or [name], name.lower()) for edge in graph.edges]
    defaults = [default for key in keys if (default := graph.keys["edge", key].data.get("default"))]
    if not any(cells) and not defaults:
        return None
    usual = "1" if graph.format == "GEXF" and name.lower() == "weight" else ""
    lines = [edge.line for edge in graph.edges]
    return parse_weights(cells, lines, defaults[0] if defaults else usual, decimal, notes)
