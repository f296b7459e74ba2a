"""Choose the users to draw, and place them so that communities show. The same links always give the same picture."""

import math
import threading
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.sparse import coo_array, csgraph, csr_array, triu
from scipy.spatial import KDTree

from abm.arrays import FloatArray, IntArray
from abm.network.topology import Topology

MOST_USERS = 50_000
"""A larger network is drawn as a sample of this many."""

MOST_TIES = 30_000
"""More lines than this hide one another, and slow the browser."""

MOST_SPRINGS = 400_000
"""A random sample of this many ties holds communities together as well as all of them do."""

Points = NDArray[np.complexfloating[Any, Any]]
"""Places in the plane, as x + iy."""


@dataclass(frozen=True, eq=False)
class Layout:
    """Where to draw a network.

    Attributes:
        users: The indices of the users who are drawn, in rising order.
        points: Their places, in units of the usual distance between two neighbouring dots.
        links: Their part of `Topology.matrix`.
        ties: The lines to draw: a row for each, with the places in `users` of its ends.
        n_ties: How many pairs of the drawn users are linked, in either direction.
        key: Tells a browser whether it holds this layout already.
    """

    users: IntArray
    points: Points
    links: csr_array
    ties: IntArray
    n_ties: int
    key: str = field(default_factory=lambda: uuid4().hex)

    def places(self, users: IntArray) -> IntArray:
        """Return the place of each of these in `users`, or -1 for one who is not drawn."""
        places = np.searchsorted(self.users, users).clip(max=len(self.users) - 1)
        return np.where(self.users[places] == users, places, -1)


_layouts: WeakKeyDictionary[Topology, Layout] = WeakKeyDictionary()
_laying_out = threading.Lock()


def layout_of(topology: Topology) -> Layout:
    """Lay a network out once, however many tabs ask for it at the same time."""
    if topology not in _layouts:
        with _laying_out:
            if topology not in _layouts:
                _layouts[topology] = _lay_out(topology)
    return _layouts[topology]


def _lay_out(topology: Topology) -> Layout:
    rng = np.random.default_rng(0)
    links = topology.matrix()
    users = _sample(links, topology.in_degree + topology.out_degree)
    links = links[users][:, users]
    pairs = triu(links + links.T, k=1)
    ties = rng.permutation(np.column_stack(pairs.coords))
    points = _place(len(users), ties[:MOST_SPRINGS], rng)
    return Layout(users, points, links, ties[:MOST_TIES].copy(), len(ties))


def _sample(links: csr_array, degree: IntArray) -> IntArray:
    """Take the users nearest to the best-linked one. Users taken at random would hardly know each other."""
    if len(degree) <= MOST_USERS:
        return np.arange(len(degree))
    near = csgraph.breadth_first_order(links, degree.argmax(), directed=False, return_predecessors=False)
    rank = len(degree) + degree.max() - degree  # those out of reach come last, the best-linked first
    rank[near] = np.arange(len(near))
    return np.sort(np.argsort(rank, kind="stable")[:MOST_USERS])


def _place(n_users: int, ties: IntArray, rng: np.random.Generator) -> Points:
    """Let ties pull and all users push, from a start that has the overall shape right."""
    # In order, the ends are read from memory several times faster.
    first, second = ties[np.argsort(ties[:, 0], kind="stable")].T.astype(np.intp)
    degree = np.bincount(ties.ravel(), minlength=n_users)
    mass = (degree + 1.0) ** 0.6  # hubs are drawn larger, so they claim more room
    points = _rough_shape(n_users, first, second, rng)
    repulsion = _Repulsion(mass / mass.sum(), cells=int(np.clip(3 * math.sqrt(n_users), 48, 192)))
    # Many users must crowd together for their dots to be seen; a few can spread out and show their shape.
    crowding = 0.08 * min(1, math.sqrt(n_users / 1000))
    velocity = np.zeros_like(points)
    for _ in range(200):
        gap = points[second] - points[first]
        # Long ties pull hardly more than short ones, which lets communities part (Noack's LinLog model).
        pull = gap / (1 + np.abs(gap) / 0.8)
        attraction = _sum_by(first, pull, n_users) - _sum_by(second, pull, n_users)
        points -= points.mean()
        gravity = crowding * (points.real + 1.25j * points.imag)  # screens are wider than they are high
        velocity = 0.85 * velocity + attraction / (degree + 0.5) + repulsion(points) - gravity
        points = points + velocity
    radii = np.sqrt(0.14 * (degree + 1) / (degree.mean() + 1)).clip(0.5, 0.85)
    return _spread_out(points, radii)


def _rough_shape(n_users: int, first: IntArray, second: IntArray, rng: np.random.Generator) -> Points:
    """Scale the distances from a few users down to the plane (Brandes and Pich's pivot MDS)."""
    ends = first.astype(np.int32), second.astype(np.int32)  # SciPy 1.14's shortest paths take no other
    graph = coo_array((np.ones(len(first)), ends), shape=(n_users, n_users)).tocsr()
    hops = csgraph.shortest_path(graph, "D", directed=False, unweighted=True, indices=rng.integers(n_users, size=24))
    hops[np.isinf(hops)] = hops[np.isfinite(hops)].mean()  # so that small islands drift out on all sides
    squares = hops**2 - (hops**2).mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    _, axes = np.linalg.eigh(squares @ squares.T)
    shape = (axes[:, -1] + 1j * axes[:, -2]) @ squares
    jitter = rng.normal(size=n_users) + 1j * rng.normal(size=n_users)
    points: Points = 4 * shape / (shape.std() or 1) + 0.2 * jitter
    return points


class _Repulsion:
    """Everyone's push on everyone, falling as 1 / distance. A convolution on a grid takes the place of N² pairs."""

    def __init__(self, mass: FloatArray, cells: int) -> None:
        self.mass, self.cells = mass, cells
        self.padded = (fft.next_fast_len(2 * cells),) * 2
        steps = fft.fftfreq(self.padded[0], 1 / self.padded[0])
        offsets = steps[:, None] + 1j * steps
        self.spectrum = fft.fft2((offsets / np.maximum(np.abs(offsets) ** 2, 1)).astype(np.complex64))

    def __call__(self, points: Points) -> Points:
        x, y = points.real - points.real.min(), points.imag - points.imag.min()
        cell = max(x.max(), y.max(), 1) / (self.cells - 2)
        right, column = np.modf(x / cell)
        up, row = np.modf(y / cell)
        # Each user's mass is shared among the four corners of their cell, and so is the push that they feel.
        corners = (column * self.cells + row).astype(np.intp) + np.array([[0], [1], [self.cells], [self.cells + 1]])
        shares = np.array([(1 - right) * (1 - up), (1 - right) * up, right * (1 - up), right * up])
        density = np.bincount(corners.ravel(), (shares * self.mass).ravel(), self.cells**2)
        grid = density.astype(np.float32).reshape(self.cells, self.cells)
        force = fft.ifft2(fft.fft2(grid, self.padded) * self.spectrum)[: self.cells, : self.cells]
        push: Points = (force.ravel()[corners] * shares).sum(axis=0) / cell
        return push


def _spread_out(points: Points, radii: FloatArray) -> Points:
    """Scale so that neighbouring dots lie about 1 apart, and nudge apart those that overlap."""
    n_users = len(points)
    if n_users > 1:
        tree, count = _tree(points), min(6, n_users)
        distances, _ = tree.query(tree.data, [count])  # the radius of a disc that holds so many dots
        points = points * (0.9 * math.sqrt(count / math.pi) / np.median(distances))
    for _ in range(30):
        first, second = _tree(points).query_pairs(2 * radii.max(), output_type="ndarray").T
        gap = points[second] - points[first]
        overlap = 0.4 * np.sign(gap) * (radii[first] + radii[second] - np.abs(gap)).clip(0)
        points = points + _sum_by(second, overlap, n_users) - _sum_by(first, overlap, n_users)
    return points


def _tree(points: Points) -> KDTree:
    return KDTree(np.column_stack([points.real, points.imag]), balanced_tree=False, compact_nodes=False)


def _sum_by(users: IntArray, values: Points, n_users: int) -> Points:
    sums = np.zeros(n_users, dtype=values.dtype)
    np.add.at(sums, users, values)
    return sums
