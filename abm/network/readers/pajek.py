"""Read Pajek's .net files. networkx's reader skips lines that it does not understand, and so loses edges."""

import re
from collections.abc import Iterator

from abm.errors import AbmError
from abm.network.edge_list import check_claim
from abm.network.readers.graph import Edge, Graph, Node

_Line = tuple[int, str]
"""A line's number, and its text."""

_WORD = re.compile(r'"([^"]*)"|(\S+)')
_SECTIONS = ("*network", "*vertices", "*arcs", "*edges", "*arcslist", "*edgeslist", "*matrix")
_BESIDE_THE_NETWORK = ("*partition", "*vector", "*permutation", "*cluster", "*hierarchy")
_DRAWING = {*"cpwlsa", "a1", "a2", "h1", "h2", "k1", "k2", "ap", "lp", "lr", "lc", "la", "lphi", "fos", "font"}


def read_pajek(text: str) -> Graph:
    sizes: list[int] = []  # of all the vertices and, in a two-mode network, of the first mode
    names: dict[str, str] = {}
    edges: list[Edge] = []
    for (line, heading), rows in _sections(text):
        section, *counts = heading.split()
        if section == "*vertices":
            if sizes or not (counted := re.match(r"([0-9]{1,18})\b ?([0-9]{0,18})", " ".join(counts))):
                raise AbmError(f'line {line}: the file should count its vertices once, as in "*Vertices 62".')
            sizes = [int(count or 0) for count in counted.groups()]
            for line, row in rows:
                number, *name = _words(row)
                is_vertex = re.fullmatch("0*[1-9][0-9]{0,17}", number) and int(number) <= sizes[0]
                if not is_vertex or number.lstrip("0") in names or "".join(name[:1]).startswith('"'):
                    raise AbmError(f"line {line}: expected a new vertex up to {sizes[0]:,}, with any quote closed.")
                names[number.lstrip("0")] = name[0] if name else ""
        elif section == "*matrix" and sizes:
            edges += _matrix_edges(line, rows, *sizes)
        elif section != "*network":
            edges += _listed_edges(rows, section.endswith("list"), section.startswith("*edges"))
        elif sizes:
            raise AbmError(f"line {line}: a second network starts here. Save each in a file of its own.")
    if not sizes:
        raise AbmError("The file has no *Vertices line.")
    check_claim(sizes[0], len(names) + 2 * len(edges))
    nodes = [Node(0, number, {"label": names.get(number) or number}) for number in map(str, range(1, sizes[0] + 1))]
    return Graph("Pajek", nodes, edges, {})


def _listed_edges(rows: list[_Line], is_list: bool, mutual: bool) -> Iterator[Edge]:
    """A row is a source and all its targets if `is_list`, and otherwise one edge, its weight and its drawing."""
    for line, row in rows:
        source, *rest = _words(row)
        if not rest and not is_list:
            raise AbmError(f'line {line}: expected a section or an edge, but found "{source[:50]}".')
        data = {} if is_list or len(rest) < 2 or rest[1].lower() in _DRAWING else {"weight": rest[1]}
        for target in rest if is_list else rest[:1]:
            yield line, source.lstrip("0") or source, target.lstrip("0") or target, mutual, data


def _matrix_edges(line: int, rows: list[_Line], n_users: int, n_first: int) -> Iterator[Edge]:
    """A two-mode matrix has the first mode down and the second across, and its ties are mutual."""
    matrix = {at: _words(row) for at, row in rows}
    if len(matrix) != (n_first or n_users) or any(len(row) != n_users - n_first for row in matrix.values()):
        raise AbmError(f"line {line}: the matrix should have {n_first or n_users:,} rows of {n_users - n_first:,}.")
    is_binary = all({*row} <= {"0", "1"} for row in matrix.values())
    for source, (line, row) in enumerate(matrix.items(), 1):
        for target, weight in enumerate(row, n_first + 1):
            if not re.fullmatch(r"[0.,]*([eE][+-]?\d+)?", weight):
                yield line, str(source), str(target), n_first > 0, {} if is_binary else {"weight": weight}


def _sections(text: str) -> list[tuple[_Line, list[_Line]]]:
    """Return the heading and the rows of each of the network's sections. Any title is left out."""
    sections: list[tuple[_Line, list[_Line]]] = []
    is_beside = False
    for number, line in enumerate(text.split("\n"), 1):
        mark = line.lstrip()[:1]
        section = line.split()[0].lower() if mark == "*" else ""
        if section and section in _SECTIONS + _BESIDE_THE_NETWORK:
            is_beside = section in _BESIDE_THE_NETWORK or (is_beside and section != "*network")
            sections += [] if is_beside else [((number, line.lower()), [])]
        elif section and sections:
            raise AbmError(f"line {number}: {section[:50]} is not one of {', '.join(_SECTIONS)}.")
        elif mark not in "%#" and sections and not is_beside:
            sections[-1][1].append((number, line))
    return sections


def _words(row: str) -> list[str]:
    return [quoted or bare for quoted, bare in _WORD.findall(row)] if '"' in row else row.split()
