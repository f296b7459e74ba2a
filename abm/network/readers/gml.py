"""Read GML. networkx's reader takes 1e-05 for 1, and refuses mixed directions and attributes that it finds odd."""

import re
from contextlib import suppress
from html import unescape

from abm.errors import AbmError
from abm.network.readers.graph import Graph, Node

_KEYWORDS = ("id", "source", "target", "directed", "weight", "value")
_TOKEN = re.compile(r'#.*|(?P<key>[^\W\d][\w.-]*+)\s*(?P<value>\[|"[^"]*"|[^\s\[\]"]+)|(?P<other>\S)')


def read_gml(text: str) -> Graph:
    nodes, edges = [], []
    opened: list[tuple[int, str, dict[str, str]]] = []  # each list's line, key and values
    graphs: list[dict[str, str]] = []
    line, counted = 1, 0
    for token in _TOKEN.finditer(text):
        line, counted = line + text.count("\n", counted, token.start()), token.start()
        key = (token["key"] or "").lower()
        if token["value"] == "[":
            if key in ("node", "edge") and len(opened) != 1:
                raise AbmError(f"line {line}: the GML is malformed: this {key} stands in the wrong brackets.")
            opened.append((line, key, {}))
        elif key and opened:
            opened[-1][2][key if key in _KEYWORDS else token["key"]] = token["value"]
        elif token["other"] == "]" and opened:
            start, key, values = opened.pop()
            if key == "node":
                nodes.append(Node(start, _text(values.pop("id", "")), {name: _typed(values[name]) for name in values}))
            elif key == "edge":
                edges.append((start, {name: _text(value) for name, value in values.items()}))
            elif key == "graph":
                graphs.append(values)
        elif token["other"]:
            raise AbmError(f'line {line}: the GML is malformed at "{token["other"]}".')
    if opened or len(graphs) != 1:
        raise AbmError(f"line {line}: the GML is malformed: it should end here, having held one graph.")
    graph, usual = Graph("GML", nodes, [], {}), _text(graphs[0].get("directed", "0"))
    for line, data in edges:
        is_mutual = data.pop("directed", usual).lower() in ("0", "false")
        graph.edges.append((line, data.pop("source", ""), data.pop("target", ""), is_mutual, data))
    return graph


def _text(value: str) -> str:
    return unescape(value.strip('"').replace("\n", " "))


def _typed(value: str) -> object:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(value)
    return _text(value)
