"""Read Pajek's .net files. networkx's reader skips lines that it does not understand, and so loses edges."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from abm.errors import AbmError
from abm.network.columns import Column, ignores_weights
from abm.network.edge_list import EdgeList
from abm.network.readers.claims import check_claim, is_count
from abm.network.readers.labels import choose_labels
from abm.network.readers.numbers import parse_weights
from abm.network.readers.text import open_text

_WORD = re.compile(r'"([^"]*)"|(\S+)')
_ZERO = re.compile(r"[0.,]*([eE][+-]?\d+)?")
_SECTIONS = ("*network", "*vertices", "*arcs", "*edges", "*arcslist", "*edgeslist", "*matrix")
_BESIDE_THE_NETWORK = ("*partition", "*vector", "*permutation", "*cluster", "*hierarchy")
_DRAWING = {"c", "p", "w", "l", "s", "a", "ap", "lp", "lr", "lc", "la", "lphi", "fos", "font", "h1", "h2", "k1", "k2"}


class _Edge(NamedTuple):
    source: int
    target: int
    weight: str
    mutual: bool
    line: int


class _Parser:
    """What the lines so far have given."""

    def __init__(self) -> None:
        self.line = 0
        self.section = "*network"
        self.n_users: int | None = None
        self.matrix_rows = 0
        self.names: dict[int, str] = {}
        self.edges: list[_Edge] = []

    def read(self, text: str) -> None:
        self.line += 1
        words = [quoted or bare for quoted, bare in _WORD.findall(text)]
        if not words or text.lstrip().startswith(("%", "#")):
            return
        if self.section in _BESIDE_THE_NETWORK and words[0].lower() != "*network":
            return
        if words[0].startswith("*"):
            self._start_section(words)
        elif self.section == "*vertices":
            if self._user(words[0]) in self.names or re.match(r'\s*\d+\s+"[^"]*$', text):
                raise self._error(f"vertex {words[0]} is listed twice, or its quote is not closed")
            self.names[self._user(words[0])] = words[1] if len(words) > 1 else ""
        elif self.section.endswith("list"):
            for target in words[1:]:
                self._add(words[0], target, "")
        elif self.section == "*matrix":
            if len(words) != self.n_users:
                raise self._error(f"expected {self.n_users} entries, but found {len(words)}")
            self.matrix_rows += 1
            for target, weight in enumerate(words, 1):
                if not _ZERO.fullmatch(weight):
                    self._add(str(self.matrix_rows), str(target), weight)
        elif self.section == "*network" or len(words) < 2:
            raise self._error(f'expected a section or an edge, but found "{text.strip()[:50]}"')
        else:
            has_weight = len(words) > 2 and words[2].lower() not in _DRAWING
            self._add(words[0], words[1], words[2] if has_weight else "")

    def end_section(self) -> None:
        if self.section == "*matrix" and self.matrix_rows != self.n_users:
            raise self._error(f"the matrix should have {self.n_users} rows, but it has {self.matrix_rows}")
        self.matrix_rows = 0

    def _start_section(self, words: list[str]) -> None:
        self.end_section()
        self.section = words[0].lower()
        if self.section not in _SECTIONS + _BESIDE_THE_NETWORK:
            raise self._error(f"{words[0][:50]} is not one of {', '.join(_SECTIONS)}")
        if self.section == "*network" and self.n_users is not None:
            raise self._error("a second network starts here. Save each in a file of its own")
        if self.section == "*vertices":
            if self.n_users is not None or len(words) < 2 or not is_count(words[1]):
                raise self._error('the file should count its vertices once, as in "*Vertices 62"')
            self.n_users = int(words[1])

    def _add(self, source: str, target: str, weight: str) -> None:
        mutual = self.section.startswith("*edges")
        self.edges.append(_Edge(self._user(source), self._user(target), weight, mutual, self.line))

    def _user(self, word: str) -> int:
        if not is_count(word) or not 1 <= int(word) <= (self.n_users or 0):
            raise self._error(f'"{word[:50]}" is not a vertex from 1 to {self.n_users or 0:,}')
        return int(word) - 1

    def _error(self, fault: str) -> AbmError:
        return AbmError(f"line {self.line}: {fault}.")


def read_pajek(path: Path, weight: Column | None, decimal: str | None) -> EdgeList:
    parser = _Parser()
    with open_text(path) as stream:
        for text in stream:
            parser.read(text)
    parser.end_section()
    if parser.n_users is None:
        raise AbmError("The file has no *Vertices line.")
    edges, names = parser.edges, parser.names
    check_claim(parser.n_users, len(names) + 2 * len(edges))

    notes: list[str] = []
    labels = pd.RangeIndex(1, parser.n_users + 1)
    if names:
        ids = [str(number) for number in labels]
        labels = choose_labels(ids, [names.get(place) or number for place, number in enumerate(ids)], notes)
    cells, weights = [edge.weight for edge in edges], None
    if any(cells) and not ignores_weights(weight):
        weights = parse_weights(cells, [edge.line for edge in edges], "1", decimal, notes)
    sources, targets = [edge.source for edge in edges], [edge.target for edge in edges]
    mutual = np.array([edge.mutual for edge in edges], bool)
    return EdgeList(labels, sources, targets, weights, mutual, notes, {"format": "Pajek"})
