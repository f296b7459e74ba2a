"""Read Pajek's .net files. networkx's reader skips lines that it does not understand, and so loses edges."""

import re
from collections.abc import Iterator

from abm.errors import AbmError
from abm.network.edge_list import check_claim
from abm.network.readers.graph import Edge, Graph, Node

_Line = tuple[int, list[str]]
"""A line's number, and its words."""

_WORD = re.compile(r'"([^"]*)"|(\S+)')
_SECTIONS = ("*network", "*vertices", "*arcs", "*edges", "*arcslist", "*edgeslist", "*matrix")
_BESIDE_THE_NETWORK = ("*partition", "*vector", "*permutation", "*cluster", "*hierarchy")
_DRAWING = re.compile(r"(?i)[cpwlsa]|[ahk][12]|ap|l[prca]|lphi|fos|font")


def read_pajek(text: str) -> Graph:
    sizes: list[int] = []  # of all the vertices and, in a two-mode network, of the first mode
    names: dict[str, str] = {}
    edges: list[Edge] = []
    for (line, (section, *counts)), rows in _sections(text):
        if section == "*vertices":
            if sizes or not (counted := re.match(r"([0-9]{1,18})\b ?([0-9]{0,18})", " ".join(counts))):
                raise AbmError(f'line {line}: the file should count its vertices once, as in "*Vertices 62".')
            sizes = [int(count or 0) for count in counted.groups()]
            for line, (number, *name) in rows:
                is_vertex = re.fullmatch("0*[1-9][0-9]{0,17}", number) and int(number) <= sizes[0]
                if not is_vertex or number.lstrip("0") in names or "".join(name[:1]).startswith('"'):
                    raise AbmError(f"line {line}: expected a new vertex up to {sizes[0]:,}, with any quote closed.")
                names[number.lstrip("0")] = name[0] if name else ""
        elif section == "*matrix" and sizes:
            edges += _matrix_edges(line, rows, *sizes)
        elif section != "*network":
            is_list, mutual = section.endswith("list"), section.startswith("*edges")
            for line, (first, *rest) in rows:
                if not rest and not is_list:
                    raise AbmError(f'line {line}: expected a section or an edge, but found "{first[:50]}".')
                data = {} if is_list or len(rest) < 2 or _DRAWING.fullmatch(rest[1]) else {"weight": rest[1]}
                for other in rest if is_list else rest[:1]:
                    edges.append(Edge(line, first.lstrip("0") or first, other.lstrip("0") or other, mutual, data))
        elif sizes:
            raise AbmError(f"line {line}: a second network starts here. Save each in a file of its own.")
    if not sizes:
        raise AbmError("The file has no *Vertices line.")
    check_claim(sizes[0], len(names) + 2 * len(edges))
    nodes = [Node(0, number, {"label": names.get(number) or number}) for number in map(str, range(1, sizes[0] + 1))]
    return Graph("Pajek", nodes, edges, {})


def _matrix_edges(line: int, rows: list[_Line], n_users: int, n_first: int) -> Iterator[Edge]:
    """A two-mode matrix has the first mode down and the second across, and its ties are mutual."""
    if len(rows) != (n_first or n_users) or any(len(row) != n_users - n_first for _, row in rows):
        raise AbmError(f"line {line}: the matrix should have {n_first or n_users:,} rows of {n_users - n_first:,}.")
    is_binary = all({*row} <= {"0", "1"} for _, row in rows)
    for source, (line, row) in enumerate(rows, 1):
        for target, weight in enumerate(row, n_first + 1):
            if not re.fullmatch(r"[0.,]*([eE][+-]?\d+)?", weight):
                yield Edge(line, str(source), str(target), n_first > 0, {} if is_binary else {"weight": weight})


def _sections(text: str) -> list[tuple[_Line, list[_Line]]]:
    """Return the heading and the rows of each of the network's sections, as lines of words. Any title is left out."""
    sections: list[tuple[_Line, list[_Line]]] = []
    is_beside = False
    for number, line in enumerate(text.split("\n"), 1):
        words = [quoted or bare for quoted, bare in _WORD.findall(line)] if '"' in line else line.split()
        mark = line.lstrip()[:1]
        if mark == "*" and (sections or words[0].lower() in _SECTIONS + _BESIDE_THE_NETWORK):
            if (section := words[0].lower()) not in _SECTIONS + _BESIDE_THE_NETWORK:
                raise AbmError(f"line {number}: {section[:50]} is not one of {', '.join(_SECTIONS)}.")
            is_beside = section in _BESIDE_THE_NETWORK or (is_beside and section != "*network")
            sections += [] if is_beside else [((number, [section, *words[1:]]), [])]
        elif mark not in "%#" and sections and not is_beside:
            sections[-1][1].append((number, words))
    return sections
