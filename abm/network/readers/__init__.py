"""Read networks and preferences from the files that people have."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from abm.errors import AbmError
from abm.network.columns import Column, ignores_weights
from abm.network.edge_list import EdgeList, list_dataframe
from abm.network.edges import Repeats
from abm.network.network import Network, build
from abm.network.readers.dialect import Dialect
from abm.network.readers.gml import read_gml
from abm.network.readers.markup import read_markup
from abm.network.readers.numbers import WEIGHT_ADVICE
from abm.network.readers.pajek import read_pajek
from abm.network.readers.parquet import read_parquet
from abm.network.readers.preferences import read_preferences
from abm.network.readers.tables import read_table
from abm.network.readers.unpacking import Content, unpacked

__all__ = ["read_network", "read_preferences"]

# A file is known by how it starts, since names such as "out.ego-facebook" or "network.txt" say nothing.
_COMMENTS = rb"(?i)(\xef\xbb\xbf)?(\s|[#%][^\r\n]*+)*+"
_SIGNS = {
    "Parquet": rb"PAR1\x15",
    "XML": rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!|(\w+:)?(graphml|gexf|html)\b)",
    "Pajek": _COMMENTS + rb"\*(vertices|network)\b",
    "GML": _COMMENTS + rb'([a-z]+\s+("[^"]*"|[\d.]+)\s+){0,9}graph\s*\[',
    "JSON": rb'(\xef\xbb\xbf)?\s*(\[\s*[\[{]|\{\s*")',
    "DOT": rb"(strict )?(di)?graph\b[^\n]*\{",
    "UCINET DL": rb"(?i)dl[\s,]+n ?=",
    "Gephi GDF": rb"nodedef>",
    "Excel 97-2003": rb"\xd0\xcf\x11\xe0",
    "Git LFS pointer": rb"version https://git-lfs",
    "Zstandard": rb"\x28\xb5\x2f\xfd",
}
_BY_SUFFIX = {".graphml": "XML", ".gexf": "XML", ".gml": "GML", ".paj": "Pajek", ".parquet": "Parquet"}


def read_network(
    path: str | Path,
    directed: bool | None = None,
    *,
    reverse: bool = False,
    self_loops: bool = False,
    repeats: Repeats = "merge",
    source: Column | None = None,
    target: Column | None = None,
    weight: Column | None = None,
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Network:
    """Read an edge list (text, xlsx, Parquet), Matrix Market, GraphML, GEXF, GML or Pajek, plain or compressed.

    The network's `about` says how the file was understood, and its `notes` what was changed.

    Args:
        directed: Overrule the file. If it does not say either, the edges are directed.
        reverse: An edge means "A follows B", so that B influences A.
        self_loops: Keep edges from a user to themself.
        repeats: "merge" refuses repeated edges whose weights differ; "sum" adds them up.
        source, target: The columns of influencers and of those influenced, by name or by number from 1.
        weight: The column or edge attribute of weights, or "none" to ignore them.
        header: Whether a row names the columns, where the file leaves that in doubt.
        separator: What separates the columns: a character, "tab" or "space".
        decimal: The decimal mark, "." or ",", where a number such as 1,234 leaves it in doubt.
        sheet: The sheet of a workbook.
    """
    dialect = Dialect(separator, decimal, sheet)
    for name, flag in {"directed": directed, "reverse": reverse, "self_loops": self_loops, "header": header}.items():
        if flag is not None and not isinstance(flag, bool | np.bool_):
            raise AbmError(f"{name} is {flag!r}, but it should be true or false.")
    with unpacked(path) as content:
        edges = _read_edges(content, dialect, header, source, target, weight)
        edges.about["format"] += "".join(f", in {wrapper}" for wrapper in content.wrappers)
        network = build(edges, directed, reverse, self_loops, repeats)
    notes = list(network.notes)
    if weight is None and network.weights is not None and network.n_edges > 2 and (network.weights == 1).all():
        notes.append(f"Every weight is 1, which in the cascade world is certain influence.{WEIGHT_ADVICE}")
    if not reverse and re.match(r"(?i)source = follower", network.about.get("columns", "")):
        notes.append("Followers were read as influencing those whom they follow; --reverse (reverse=True) turns that.")
    return replace(network, notes=tuple(notes))


def _read_edges(
    content: Content,
    dialect: Dialect,
    header: bool | None,
    source: Column | None,
    target: Column | None,
    weight: Column | None,
) -> EdgeList:
    by_name = _BY_SUFFIX.get(Path(content.name).suffix.lower())
    kind = next((kind for kind, sign in _SIGNS.items() if re.match(sign, content.start)), by_name)
    if kind is None:
        table = dialect.open(content, of_edges=True, attribute="weight" if weight is None else str(weight))
        return read_table(table, header, source, target, weight, dialect.decimal)
    if kind == "Git LFS pointer":
        raise AbmError("This is a Git LFS pointer, not the network itself. Fetch that with `git lfs pull`.")
    if kind not in _BY_SUFFIX.values():
        raise AbmError(f"This is a {kind} file, which cannot be read. Save the network as CSV, xlsx or GraphML.")

    unsuited: dict[str, object] = {"header": header, "separator": dialect.separator, "sheet": dialect.sheet}
    if kind != "Parquet":
        unsuited |= {"source": source, "target": target}
    if kind == "Pajek" and not ignores_weights(weight):
        unsuited["weight"] = weight
    if given := [name for name, value in unsuited.items() if value is not None]:
        raise AbmError(f"The option {given[0]} does not apply to {kind} files. Leave it out.")
    if kind == "XML":
        return read_markup(content.path, weight, dialect.decimal)
    if kind == "GML":
        return read_gml(content.path, weight)
    if kind == "Pajek":
        return read_pajek(content.path, weight, dialect.decimal)
    edges = list_dataframe(read_parquet(content.path), source, target, weight)
    edges.about["format"] = "edge list, Parquet"
    return edges
