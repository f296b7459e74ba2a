"""Read networks and preferences from the files that people have."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from abm.errors import AbmError
from abm.network.columns import NAME_THE_ENDS, names_the_ends
from abm.network.edge_list import ignores_weights
from abm.network.edge_table import list_table
from abm.network.edges import Repeats
from abm.network.files import File, opened
from abm.network.network import Network, build
from abm.network.readers.gml import read_gml
from abm.network.readers.graph import Graph, list_graph
from abm.network.readers.markup import read_markup
from abm.network.readers.pajek import read_pajek
from abm.network.readers.preferences import read_preferences
from abm.network.tables import Column, parse_table

__all__ = ["read_network", "read_preferences"]

# A file is known by how it starts, since names such as "out.ego-facebook" or "network.txt" say nothing.
_XML = rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!|(\w+:)?(graphml|gexf|html|svg)\b)|(\xff\xfe|\xfe\xff\0)<"
_SIGNS = {
    "Pajek": r"(?i)(\s|[#%].*+)*+(.*+\n){0,20}?[ \t]*\*(vertices|network|partition)\b",
    "GML": r'(?i)(\s|#.*+)*+([a-z]+\s+("[^"]*"|[\d.]+)\s+){0,9}graph\s*\[',
    "JSON": r'\s*(\[\s*[\[{]|\{\s*")',
    "DOT": r"(strict )?(di)?graph\b.*\{",
    "UCINET DL": r"(?i)dl[\s,]+n ?=",
    "Gephi GDF": "nodedef>",
    "Git LFS pointer": "version https://git-lfs",
    "TGF": r"(\w+( [^\d\n].*)?\n)++#\n\w",
    "LGL": r"(# \S+\n([^#\s,;|]+( [\d.e+-]+)?\n)++){2}",
}
_DICT = r"(?m)[ \t,;|]\{('[^{\n]*)?\} *$"  # networkx.write_edgelist ends each line with the edge's attributes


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
    encoding: str | None = None,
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
        encoding: That of text which is not UTF-8, such as "cp1252".
    """
    for name, flag in {"directed": directed, "reverse": reverse, "self_loops": self_loops, "header": header}.items():
        if flag is not None and not isinstance(flag, bool | np.bool_):
            raise AbmError(f"{name} is {flag!r}, but it should be true or false.")
    asked = {str(name).casefold() for name in (source, target) if name is not None and not str(name).isdigit()}

    def is_header(cells: list[str]) -> bool:
        return asked <= {cell.casefold() for cell in cells} if asked else names_the_ends(cells)

    with opened(path, encoding) as file:
        start = "" if file.is_workbook or file.is_parquet or re.match(_XML, file.start) else file.read(1 << 16)
        if graph := _read_graph(file, start, are_edges=source is not None):
            unsuited = {"source": source, "target": target, "header": header, "separator": separator, "sheet": sheet}
            if given := [name for name, value in unsuited.items() if value is not None]:
                raise AbmError(f"`{given[0]}=` does not apply to {graph.format} files. Leave it out.")
            edges = list_graph(graph, file.name, weight, decimal)
        else:
            column = "none" if weight is None and re.match(r"% ?a?sym unweighted", start) else weight  # KONECT's
            edit = partial(_without_dicts, attribute=str(weight or "weight")) if re.search(_DICT, start) else str
            if edit is not str and column is not None and not ignores_weights(column):
                column = 3
            has_header = True if asked and header is None else header
            table = parse_table(file, has_header, is_header, separator, decimal, sheet, ignores_weights(column), edit)
            edges = list_table(table, source, target, column, directed, header)
            del table
            pa.default_memory_pool().release_unused()  # since sorting the edges is the peak of memory
        edges.about["format"] += "".join(f", in {wrapper}" for wrapper in file.wrappers)
        network = build(edges, directed, reverse, self_loops, repeats)
    notes = list(network.notes)
    if weight is None and network.weights is not None and network.n_edges > 2 and (network.weights == 1).all():
        notes.append(
            'Every weight is 1, which in the cascade world is certain influence; `weight="none"` ignores them.'
        )
    if not reverse and re.match(r"(?i)source = follower", network.about.get("columns", "")):
        notes.append("Followers were read as influencing those whom they follow; `reverse=True` turns that.")
    return replace(network, notes=tuple(notes))


def _read_graph(file: File, start: str, are_edges: bool) -> Graph | None:
    """Read a file that lists its nodes. Return None for a table, which TGF and LGL may be if the caller insists."""
    if re.match(_XML, file.start):
        return read_markup(file.path)
    kind = next((kind for kind, sign in _SIGNS.items() if re.match(sign, start)), None)
    if kind is None or (are_edges and kind in ("TGF", "LGL")):
        return None
    if kind not in ("Pajek", "GML"):
        otherwise = f" Or does each row hold an edge? {NAME_THE_ENDS}" if kind in ("TGF", "LGL") else ""
        raise AbmError(f"This is a {kind} file, which is not read. Get the network as CSV or GraphML.{otherwise}")
    return read_pajek(file.read()) if kind == "Pajek" else read_gml(file.read())


def _without_dicts(text: str, attribute: str) -> str:
    """Replace each line's dict by the value of the attribute: 0.5, '0.5' or np.float64(0.5)."""
    value = rf"(?im)([ \t,;|])\{{(?:'.*, )?'{re.escape(attribute)}': (?:np\.\w+\()?'?([^,')}}\n]*).*\}} *$"
    return str(pc.replace_substring_regex(pc.replace_substring_regex(text, value, r"\1\2"), _DICT, ""))
