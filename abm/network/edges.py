"""Check a list of edges, drop its loops, merge its repeats and put it in the topology's order."""

from collections.abc import Hashable, Iterable
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from abm.arrays import FloatArray, IntArray
from abm.compute import kernel
from abm.errors import AbmError, counted
from abm.network.topology import Topology

Repeats = Literal["merge", "sum"]

MAX_USERS = 200_000_000
MAX_EDGES = 2_000_000_000
"""Users and edges are numbered with 32-bit integers."""


def check_size(n_users: int, n_edges: int = 0) -> None:
    """Refuse a network that is empty, or too large to hold, before anything is allocated for it."""
    if n_users < 1:
        raise AbmError("The network has no users.")
    if n_users > MAX_USERS:
        raise AbmError(f"The network would have {n_users:,} users, but the limit is {MAX_USERS:,}.")
    if n_edges > MAX_EDGES:
        raise AbmError(f"The network would have {n_edges:,} edges, but the limit is {MAX_EDGES:,}.")


def tidy_edges(
    source: ArrayLike,
    target: ArrayLike,
    weight: ArrayLike | None,
    n_users: int | None,
    labels: Iterable[Hashable] | None,
    directed: bool,
    self_loops: bool,
    repeats: Repeats,
) -> tuple[Topology, FloatArray | None, IntArray, tuple[str, ...]]:
    """Return the parts of a `Network`. The arguments are those of `Network.from_edges`."""
    if repeats not in get_args(Repeats):
        raise AbmError(f'repeats is {repeats!r}, but it should be "merge" or "sum".')
    sources, targets = _indices(source, "source"), _indices(target, "target")
    if len(sources) != len(targets):
        raise AbmError(f"There are {len(sources):,} sources but {len(targets):,} targets.")
    largest = int(max(sources.max(initial=-1), targets.max(initial=-1)))
    names = _names(labels, n_users, largest)
    check_size(len(names), len(sources) * (1 if directed else 2))
    sources, targets = sources.astype(np.int32, copy=False), targets.astype(np.int32, copy=False)
    weights = None if weight is None else _weights(weight, sources, targets, names)

    notes = []
    if not self_loops and (n_loops := int(np.count_nonzero(sources == targets))):
        notes.append(f"Dropped {counted(n_loops, 'self-loop')}; `self_loops=True` keeps them.")
    starts, sources, rows = _sort_edges(sources, targets, len(names), bool(directed), bool(self_loops))
    values = np.empty(0) if weights is None else weights[rows if directed else rows // 2]
    summed = weights is not None and repeats == "sum"
    n_repeats, clash, user = _merge_repeats(starts, sources, rows, values, bool(directed), summed)
    if clash >= 0:
        first, second = values[clash - 1 : clash + 1].tolist()
        raise AbmError(
            f"The edge {pair(names, sources[clash], user)} is listed with weights {first} and {second}. "
            'Keep one, or add them up with `repeats="sum"`.'
        )
    if n_repeats:
        notes.append(f"{'Summed' if summed else 'Merged'} {counted(n_repeats, 'repeated edge')}.")
    sources, rows, values = (_shortened(array, starts[-1]) for array in (sources, rows, values))
    if summed and not np.isfinite(values).all():
        raise AbmError("The weights of a repeated edge add up to infinity. Scale them down.")
    return Topology(names, starts, sources), None if weights is None else values, rows, tuple(notes)


def _shortened(array: NDArray[Any], length: int) -> NDArray[Any]:
    """A copy would raise the peak of memory, so make one only if it frees much."""
    return array[:length] if length > 0.9 * len(array) else array[:length].copy()


@kernel
def _merge_repeats(
    starts: IntArray, sources: IntArray, listed: IntArray, weights: FloatArray, directed: bool, summed: bool
) -> tuple[int, int, int]:
    """Merge sorted edges in place, and count the repeated rows. `weights` is empty if there are none.

    Also return the place and the target of an edge whose weight differs from the one before it, or -1.
    """
    kept = repeats = 0
    for user in range(len(starts) - 1):
        first, starts[user] = starts[user], kept
        for edge in range(first, starts[user + 1]):
            if kept == starts[user] or sources[edge] != sources[kept - 1]:
                sources[kept], listed[kept] = sources[edge], listed[edge]
                if len(weights):
                    weights[kept] = weights[edge]
                kept += 1
                continue
            repeats += directed or listed[edge] % 2 == 0
            if summed:
                weights[kept - 1] += weights[edge]
            elif len(weights) and weights[edge] != weights[kept - 1]:
                return repeats, edge, user
    starts[-1] = kept
    return repeats, -1, -1


@kernel
def _sort_edges(
    sources: IntArray, targets: IntArray, n_users: int, directed: bool, self_loops: bool
) -> tuple[IntArray, IntArray, IntArray]:
    """Sort edges by target, source and listed place. Return the in-starts, the sources and the listed places.

    Row r of an undirected list is edges 2r and 2r + 1, but a loop has no second direction.
    """
    starts = np.zeros(n_users + 1, np.int64)
    for row in range(len(sources)):
        is_loop = sources[row] == targets[row]
        starts[targets[row] + 1] += self_loops or not is_loop
        if not directed and not is_loop:
            starts[sources[row] + 1] += 1
    starts = np.cumsum(starts)
    free = starts.astype(np.int32)

    keys = np.empty(starts[-1], np.int64)  # a source in the high half and a listed place in the low, to sort by both
    for row in range(len(sources)):
        source, target = np.int64(sources[row]), np.int64(targets[row])
        if source != target or self_loops:
            keys[free[target]] = source << 32 | (row if directed else 2 * row)
            free[target] += 1
        if source != target and not directed:
            keys[free[source]] = target << 32 | 2 * row + 1
            free[source] += 1
    for user in range(n_users):
        keys[starts[user] : starts[user + 1]].sort()
    found, listed = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
    for edge, key in enumerate(keys):
        found[edge], listed[edge] = key >> 32, key & 0xFFFFFFFF
    return starts, found, listed


@kernel
def count_mutual(in_starts: IntArray, sources: IntArray, enough: int) -> int:
    """Count the pairs of users who influence each other, and stop at `enough`."""
    pairs = 0
    for user in range(len(in_starts) - 1):
        for other in sources[in_starts[user] : in_starts[user + 1]]:
            if other > user:
                theirs = sources[in_starts[other] : in_starts[other + 1]]
                at = np.searchsorted(theirs, user)
                pairs += 1 if at < len(theirs) and theirs[at] == user else 0
        if pairs >= enough:
            break
    return pairs


def _indices(values: ArrayLike, role: str) -> IntArray:
    array = np.asarray(values)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise AbmError(f"{role} should be a flat list of integers, but it is {array.dtype} of shape {array.shape}.")
    if array.size and array.min() < 0:
        raise AbmError(f"{role} holds {array.min()}, but users are numbered from 0.")
    if array.dtype.kind == "u":
        check_size(int(array.max(initial=0)) + 1)
    return array if array.dtype.kind == "i" else array.astype(np.int64)


def _names(labels: Iterable[Hashable] | None, n_users: int | None, largest: int) -> pd.Index:
    if labels is None:
        size = largest + 1 if n_users is None else n_users
        check_size(size)
        names = pd.RangeIndex(size)
    elif isinstance(labels, pd.Index | np.ndarray):
        names = pd.Index(labels)
    else:
        listed = list(labels)
        # Left to itself, pandas would turn the labels 1 and 2.5 into 1.0 and 2.5.
        names = pd.Index(listed, dtype=object if len(set(map(type, listed))) > 1 else None, tupleize_cols=False)
    if n_users is not None and n_users != len(names):
        raise AbmError(f"There are {len(names):,} labels for {n_users:,} users.")
    if not names.is_unique:
        raise AbmError(f"Two users are labelled {names[names.duplicated()].tolist()[0]!r}.")
    if largest >= len(names):
        raise AbmError(f"An edge names user {largest}, but there are only {len(names):,} users.")
    return names


def _weights(weight: ArrayLike, sources: IntArray, targets: IntArray, names: pd.Index) -> FloatArray:
    try:
        weights = np.asarray(weight, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise AbmError(f"Weights should be numbers: {error}.") from None
    if weights.shape != sources.shape:
        raise AbmError(f"There are {len(sources):,} edges, but the weights have shape {weights.shape}.")
    for bad in np.flatnonzero(~np.isfinite(weights) | (weights < 0))[:1]:
        edge, value = pair(names, sources[bad], targets[bad]), weights[bad]
        if np.isnan(value):
            raise AbmError(f"The edge {edge} has no weight (NaN). Give every edge a weight, or none.")
        rule = "influence cannot be negative" if value < 0 else "it should be finite"
        raise AbmError(f"The weight of the edge {edge} is {value:g}, but {rule}.")
    return weights


def pair(names: pd.Index, source: int, target: int) -> str:
    return " → ".join(repr(name) for name in names[[source, target]].tolist())
