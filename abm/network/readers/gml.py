"""Read GML through networkx, once the spellings that it would refuse or misread are put right."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from abm.errors import AbmError
from abm.network.columns import Column
from abm.network.edge_list import EdgeList, list_networkx
from abm.network.readers.labels import choose_labels
from abm.network.readers.text import open_text

_TOKEN = re.compile(
    r'(?P<text>"[^"]*")'
    r"|(?P<comment>#.*)"
    r"|(?<![\w.])(?P<mantissa>\d+)(?=[eE][+-]?\d)"
    r"|(?<![\w.+-])(?P<key>[A-Za-z]\w*)(?P<value>\s*\[|\s+[A-Za-z]\w*)?"
)


def read_gml(path: Path, weight: Column | None) -> EdgeList:
    with open_text(path) as stream:
        text = stream.read()
    graph = _parse(text, "multigraph 1")  # so that repeated edges are left for `tidy_edges` to judge
    usual = graph.is_directed()
    # Gephi gives each edge of a mixed graph its own direction, and only a directed graph keeps an edge's ends in order.
    if not usual and any(directed for _, _, directed in graph.edges(data="directed")):
        graph = _parse(text, "multigraph 1 directed 1")
    edges = list_networkx(graph, weight, usual=["weight", "value"])
    edges.mutual = np.array([not directed for _, _, directed in graph.edges(data="directed", default=usual)], bool)
    if stray := [key for _, _, data in graph.edges(data=True) for key in ("node", "edge") if key in data]:
        raise AbmError(f"The GML is malformed: an edge's brackets enclose a further {stray[0]}.")
    names = [str(data.get("label", data.get("name", ""))) for _, data in graph.nodes(data=True)]
    edges.labels = choose_labels([str(node) for node in graph], names, edges.notes)
    edges.about["format"] = "GML"
    return edges


def _parse(text: str, settings: str) -> Any:
    """Return the networkx graph, with `settings` added to the file's own."""
    import networkx

    def respell(token: re.Match[str]) -> str:
        if token["text"]:  # networkx loses its place at a text of several lines
            return token["text"].replace("\n", " ") + "\n" * token["text"].count("\n")
        if token["comment"]:  # and at a lone quote in a comment
            return ""
        if token["mantissa"]:  # it would take 1e-05 for 1
            return token["mantissa"] + ".0"
        key, value = token["key"].lower(), token["value"] or ""
        if key in ("multigraph", "key"):  # with these it may refuse a repeated edge
            return f"was_{key}{value}"
        return f"{key}{value} {settings} " if key == "graph" and value.endswith("[") else key + value

    try:
        return networkx.parse_gml(_TOKEN.sub(respell, text).split("\n"), label=None)
    except (networkx.NetworkXError, TypeError, ValueError, AttributeError, LookupError, RecursionError) as error:
        if placed := re.fullmatch(r"(?s)(.*) at \((\d+), \d+\)", str(error)):
            raise AbmError(f"line {placed[2]}: the GML is malformed: {placed[1][:100]}.") from None
        raise AbmError(f"The GML is malformed: {str(error)[:100]}.") from None
