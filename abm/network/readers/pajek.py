"""Read Pajek's .net files. networkx's reader skips lines that it does not understand, and so loses edges."""

import re

from abm.errors import AbmError
from abm.network.edge_list import check_claim
from abm.network.readers.graph import Edge, Graph, Node

_WORD = re.compile(r'"([^"]*)"|(\S+)')
_SECTIONS = ("*network", "*vertices", "*arcs", "*edges", "*arcslist", "*edgeslist", "*matrix")
_BESIDE_THE_NETWORK = ("*partition", "*vector", "*permutation", "*cluster", "*hierarchy")
_DRAWING = re.compile(r"(?i)[cpwlsa]|[ahk][12]|ap|l[prca]|lphi|fos|font")


def read_pajek(text: str) -> Graph:
    sizes: list[int] = []  # of all the vertices and, in a two-mode network, of the first mode
    names: dict[str, str] = {}
    edges: list[Edge] = []
    for heading, rows in _sections(text):
        line, (section, *counts) = heading
        section = section.lower()
        if section == "*vertices":
            if sizes or not re.fullmatch(r"[0-9]{1,18}( [0-9]{1,18})?", " ".join(counts)):
                raise AbmError(f'line {line}: the file should count its vertices once, as in "*Vertices 62".')
            sizes = list(map(int, counts))
            for line, (number, *name) in rows:
                is_new = re.fullmatch("[1-9][0-9]{0,17}", number) and int(number) <= sizes[0] and number not in names
                if not is_new or "".join(name[:1]).startswith('"'):
                    raise AbmError(f"line {line}: expected a new vertex up to {sizes[0]:,}, with any quote closed.")
                names[number] = name[0] if name else ""
        elif section == "*matrix" and sizes:
            offset = sum(sizes[1:])
            if (shape := (offset or sizes[0], sizes[0] - offset))[0] != len(rows) or any(
                len(row) != shape[1] for _, row in rows
            ):
                raise AbmError(f"line {line}: the matrix should have {shape[0]:,} rows of {shape[1]:,} entries.")
            is_binary = all({*row} <= {"0", "1"} for _, row in rows)
            for source, (line, row) in enumerate(rows, 1):
                ties = [each for each in enumerate(row, offset + 1) if not re.fullmatch(r"[0.,]*([eE].*)?", each[1])]
                edges += [
                    Edge(line, str(source), str(to), offset > 0, {} if is_binary else {"weight": w}) for to, w in ties
                ]
        elif section != "*network":
            for line, (first, *rest) in rows:
                if not rest and not section.endswith("list"):
                    raise AbmError(f'line {line}: expected a section or an edge, but found "{first[:50]}".')
                has_weight = len(rest) > 1 and not section.endswith("list") and not _DRAWING.fullmatch(rest[1])
                for other in rest if section.endswith("list") else rest[:1]:
                    edges.append(
                        Edge(line, first, other, "edges" in section, {"weight": rest[1]} if has_weight else {})
                    )
        elif sizes:
            raise AbmError(f"line {line}: a second network starts here. Save each in a file of its own.")
    if not sizes:
        raise AbmError("The file has no *Vertices line.")
    check_claim(sizes[0], len(names) + 2 * len(edges))
    nodes = [Node(0, number, {"label": names.get(number) or number}) for number in map(str, range(1, sizes[0] + 1))]
    return Graph("Pajek", nodes, edges, {"weight": "1"})


_Line = tuple[int, list[str]]


def _sections(text: str) -> list[tuple[_Line, list[_Line]]]:
    """Return the heading and the rows of each of the network's sections, as lines of words. Any title is left out."""
    sections: list[tuple[_Line, list[_Line]]] = []
    is_beside = False
    for number, line in enumerate(text.split("\n"), 1):
        words = [quoted or bare for quoted, bare in _WORD.findall(line)] if '"' in line else line.split()
        if line.lstrip().startswith("*") and (sections or words[0].lower() in _SECTIONS + _BESIDE_THE_NETWORK):
            if words[0].lower() not in _SECTIONS + _BESIDE_THE_NETWORK:
                raise AbmError(f"line {number}: {words[0][:50]} is not one of {', '.join(_SECTIONS)}.")
            is_beside = words[0].lower() in _BESIDE_THE_NETWORK or (is_beside and words[0].lower() != "*network")
            sections += [] if is_beside else [((number, words), [])]
        elif words and sections and not is_beside and not line.lstrip().startswith(("%", "#")):
            sections[-1][1].append((number, words))
    return sections
