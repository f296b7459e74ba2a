"""What is known of each user before the log: their columns, and their place in the network."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array

from abm.arrays import FloatArray, IntArray
from abm.inference.columns import indicators, standardised
from abm.network.topology import Topology

MOST_NUMBERS = 40
MOST_LEVELS = 600
"""Over all columns. With `MOST_CELLS` it bounds the matrices that each round of the fit inverts."""

MOST_CELLS = 600
"""Groups times steps."""


@dataclass(frozen=True)
class Traits:
    """The users' columns as the model takes them.

    Attributes:
        numbers: [users, columns], standardised.
        bends: The squares of those columns, and marks for their blanks.
        levels: For each column that names groups, each user's group.
        unused: The columns that say nothing, such as names, or for which there was no room.
    """

    numbers: FloatArray
    bends: FloatArray
    levels: dict[str, IntArray]
    unused: list[str]


def read_traits(users: pd.DataFrame) -> Traits:
    """Sort the columns into numbers and groups. Whole numbers may be either, so the fit gets them as both."""
    n_users = len(users)
    numbers: list[FloatArray] = []
    bends: list[FloatArray] = []
    levels: dict[str, IntArray] = {}
    unused, room = [], MOST_LEVELS
    users = users.astype({name: str for name, kind in users.dtypes.items() if kind.kind == "O"})  # lists, too
    for name in users.nunique().sort_values(kind="stable").index:
        column = users[name]
        if pd.api.types.is_datetime64_any_dtype(column):
            column = (column - column.min()).dt.days + 0.5
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        count = len(distinct)
        numeric = pd.api.types.is_numeric_dtype(column)
        values = column.to_numpy(float, na_value=np.nan) if numeric else np.zeros(n_users)
        known = np.isfinite(values)
        is_number = numeric and count > 1 and known.any() and len(numbers) < MOST_NUMBERS
        is_group = 1 + numeric < count <= n_users / (5 if numeric else 2) and bool((values[known] % 1 == 0).all())
        if is_number:
            scores = standardised(values)
            numbers.append(scores)
            bends += [standardised(scores**2)] if count > 2 else []
            bends += [] if known.all() else [standardised(known.astype(float))]
        if is_group and (count <= room or (not numeric and room > 1)):
            by_size = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
            levels[str(name)] = np.minimum(by_size[codes], room - 1)  # the rarest share a level
            room -= min(count, room)
        elif not is_number:
            unused.append(str(name))
    return Traits(side_by_side(numbers, n_users), side_by_side(bends, n_users), levels, unused)


def side_by_side(columns: list[FloatArray], n_users: int) -> FloatArray:
    return np.column_stack(columns) if columns else np.empty((n_users, 0))


def embedding(topology: Topology, size: int) -> FloatArray:
    """Return [users, size] coordinates that vary slowly along ties: the regularised adjacency's leading eigenvectors.

    Friends who are merely alike lie close in them, so they take up likeness that would pass for influence.
    """
    if not topology.n_edges or not size:
        return np.empty((topology.n_users, 0))
    ties = topology.matrix()
    ties = ties + ties.T
    degree = ties.sum(axis=1)
    scale = diags_array((degree + degree.mean() / 2) ** -0.5)
    smooth = csr_array(scale @ ties @ scale + diags_array(np.full(len(degree), 0.25)), dtype=np.float32)
    vectors = np.random.default_rng(0).standard_normal((topology.n_users, size), dtype=np.float32)
    for _ in range(3):
        for _ in range(8):
            vectors = smooth @ vectors
        spread, axes = np.linalg.eigh(vectors.T.astype(float) @ vectors)
        vectors = vectors @ (axes / np.sqrt(np.maximum(spread, 1e-9 * spread[-1]))).astype(np.float32)
    return standardised(scale @ vectors[:, ::-1])


def main_groups(traits: Traits, coordinates: FloatArray, topology: Topology, n_steps: int) -> IntArray:
    """Return the grouping whose members share good and bad weeks.

    It is the column that best follows the ties, or else circles found in the network, because a shock that
    friends share would otherwise pass for influence.
    """
    most, nobody = MOST_CELLS // n_steps, np.zeros(topology.n_users, dtype=np.int64)
    columns = [codes for codes in traits.levels.values() if codes.max() < most]
    if n_steps < 3 or most < 2:
        return nobody
    if not coordinates.shape[1]:
        return columns[0] if columns else nobody
    circles = _clusters(coordinates, min(most, coordinates.shape[1]))
    best = max(columns, key=lambda codes: _modularity(codes, topology), default=nobody)
    return best if _modularity(best, topology) > 0.7 * _modularity(circles, topology) else circles


def _clusters(coordinates: FloatArray, count: int) -> IntArray:
    """Run a few rounds of k-means on the directions of the coordinates."""
    points = coordinates / np.maximum(np.linalg.norm(coordinates, axis=1, keepdims=True), 1e-9)
    centres = points[np.random.default_rng(0).choice(len(points), count, replace=False)]
    for _ in range(5):
        codes = (points @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
        members = indicators(codes).T
        centres = members @ points / np.maximum(members.sum(axis=1), 1)[:, None]
    return np.unique(codes, return_inverse=True)[1]


def _modularity(codes: IntArray, topology: Topology) -> float:
    sent, received = (np.bincount(codes, degree) for degree in (topology.out_degree, topology.in_degree))
    inside = np.mean(codes[topology.sources] == codes[topology.targets])
    return float(inside - sent @ received / topology.n_edges**2)
