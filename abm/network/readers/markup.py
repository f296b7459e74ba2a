"""Read GraphML and GEXF. networkx's readers refuse mixed directions, give no line numbers and expand entities."""

from collections.abc import Callable
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from abm.errors import AbmError
from abm.network.edge_list import KINDS
from abm.network.readers.graph import Graph, Node

_KINDS = KINDS | {"true": False, "1": False, "false": True, "0": True}  # GraphML's directed="true"
_TYPES: dict[str, Callable[[str], object]] = {"int": int, "integer": int, "long": int, "float": float, "double": float}
_TYPES["boolean"] = lambda text: text.lower() in ("true", "1")


def read_markup(path: Path) -> Graph:
    root = _parse(path)
    if len(root.findall("graph")) != 1 or list(root.iter("hyperedge")):
        raise AbmError("The file should hold one graph, and no hyperedges. Export the network again.")
    keys, defaults = _declarations(root, "node")
    nodes = [
        Node(int(node.attrib["#"]), node.get("id", ""), defaults | _values(node, keys)) for node in root.iter("node")
    ]
    keys, defaults = _declarations(root, "edge")
    edges, is_gexf = [], root.tag == "gexf"
    usual = root.findall("graph")[0].get("edgedefault", "undirected" if is_gexf else "directed")
    for graph in list(root.iter("graph")):  # a node may hold a graph, with a direction of its own
        default = graph.get("edgedefault", graph.get("defaultedgetype", usual))
        for edge in graph.iter("edge") if is_gexf else graph.findall("edge"):
            line, kind = int(edge.attrib["#"]), edge.get("type") or edge.get("directed") or default
            if (mutual := _KINDS.get(kind.lower())) is None:
                raise AbmError(f'line {line}: the edge is "{kind[:50]}", not directed or undirected.')
            edges.append((line, edge.get("source", ""), edge.get("target", ""), mutual, _values(edge, keys)))
            edge.clear()  # or the tree and the edges would both be in memory
    return Graph("GEXF" if is_gexf else "GraphML", nodes, edges, defaults)


def _parse(path: Path) -> Element:
    """Return the tree, with names in lower case and without prefixes, and each element's line under "#"."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    plain = cache(lambda name: name.rpartition(":")[2].lower())

    def start(name: str, attributes: dict[str, str]) -> None:
        if not "".join(attributes).islower():
            attributes = {key.lower(): value for key, value in attributes.items()}
        attributes["#"] = str(parser.CurrentLineNumber)
        builder.start(plain(name), attributes)

    def refuse(fault: str) -> NoReturn:
        raise AbmError(f"line {parser.CurrentLineNumber}: {fault}. If this is a web page, get the raw file.")

    parser.StartElementHandler, parser.CharacterDataHandler, parser.buffer_text = start, builder.data, True
    parser.EndElementHandler = lambda name: builder.end(plain(name))
    parser.EntityDeclHandler = lambda *_: refuse("the file declares XML entities")
    parser.AttlistDeclHandler = lambda *_: refuse("the file declares XML attributes")
    try:
        parser.Parse(path.read_bytes(), True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        refuse(f"the XML is malformed ({str(error).partition(': line')[0]})")
    if (root := builder.close()).tag not in ("graphml", "gexf"):
        raise AbmError(f"This is <{root.tag}> markup, not a network. If it is a web page, get the raw file.")
    return root


def _declarations(root: Element, owner: str) -> tuple[dict[str, tuple[str, str]], dict[str, Any]]:
    """Return the name and the type of each attribute by its id, and the defaults by name. Edges' values stay text."""
    keys, defaults = {}, {}
    declared = [key for key in root.iter("key") if key.get("for", "all") in (owner, "all")]
    for key in declared + root.findall(f"graph/attributes[@class='{owner}']/attribute"):
        name = key.get("attr.name") or key.get("title") or key.get("id", "")
        kind = key.get("attr.type", key.get("type", "")) if owner == "node" else ""
        keys[key.get("id", "")] = name, kind
        if default := key.findtext("default", "").strip():
            defaults[name] = _typed(default, kind)
    return keys, defaults


def _values(element: Element, keys: dict[str, tuple[str, str]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for each in chain(element.findall("data"), *element.findall("attvalues")) if len(element) else ():
        key = each.get("key") or each.get("for") or each.get("id", "")
        name, kind = keys.get(key, (key, ""))
        if len(each) and (label := next(each.iter("nodelabel"), None)) is not None:  # yEd's
            name, each = "label", label
        if text := each.get("value", each.text or "").strip():
            value = _typed(text, kind)
            values[name] = value if values.get(name, value) == value else "several values over time"
    for name in "label", "weight":
        if (given := element.get(name)) is not None:
            values.setdefault(name, given.strip())
    return values


def _typed(text: str, kind: str) -> object:
    try:
        return _TYPES.get(kind, str)(text)
    except ValueError:
        return text
