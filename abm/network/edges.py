"""Check a list of edges, drop its loops, merge its repeats and put it in the topology's order."""

from typing import Literal, get_args

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from abm.arrays import BoolArray, FloatArray, IntArray
from abm.compute import kernel
from abm.errors import AbmError, counted
from abm.network.edge_list import EdgeList, check_size
from abm.network.topology import Topology

Repeats = Literal["merge", "sum"]


def tidy_edges(
    edges: EdgeList, mutual: BoolArray, self_loops: bool, repeats: Repeats
) -> tuple[Topology, FloatArray | None, IntArray, list[str]]:
    """Return a `Network`'s topology, weights and listed places, and a note on each change.

    If any row is `mutual`, row r has the places 2r and 2r + 1, of which the second is for its reverse.
    """
    if repeats not in get_args(Repeats):
        raise AbmError(f'repeats is {repeats!r}, but it should be "merge" or "sum".')
    labels, per_row = edges.labels, 2 if mutual.any() else 1
    check_size(len(labels), per_row * len(edges.sources))
    sources, targets = np.asarray(edges.sources, np.int32), np.asarray(edges.targets, np.int32)
    weights = None if edges.weights is None else _checked_weights(edges)

    notes, is_kept = [], (sources != targets) | bool(self_loops)
    if not is_kept.all():
        notes.append(f"Dropped {counted((~is_kept).sum(), 'self-loop')}; `self_loops=True` keeps them.")
    if per_row == 2:
        is_kept = np.column_stack([is_kept, mutual & (sources != targets)]).ravel()
        sources, targets = np.column_stack([sources, targets]).ravel(), np.column_stack([targets, sources]).ravel()
    starts, sources, listed = _sort_edges(sources, targets, is_kept, len(labels))

    is_repeat = np.concatenate([[False], sources[1:] == sources[:-1], [False]])
    is_repeat[starts] = False
    repeated = np.flatnonzero(is_repeat)
    firsts = repeated - np.arange(1, len(repeated) + 1)  # the edge that each repeats, once the repeats are gone
    rows = listed[repeated] // per_row
    sources = np.delete(sources, repeated)
    listed = np.delete(listed, repeated)
    if not labels.is_unique:  # past the peak of memory, since pandas keeps the hash table
        raise AbmError(f"Two users are labelled {labels[labels.duplicated()].tolist()[0]!r}.")
    topology = Topology(labels, starts - np.searchsorted(repeated, starts), sources)
    if len(repeated):
        verb = "Summed" if weights is not None and repeats == "sum" else "Merged"
        notes.append(f"{verb} {counted(len(pd.unique(rows)), 'repeated edge')}.")
    if weights is not None:
        weights = _merge_weights(weights[listed // per_row], firsts, weights[rows], topology, repeats)
    return topology, weights, listed, notes


def _sort_edges(
    sources: IntArray, targets: IntArray, is_kept: BoolArray, n_users: int
) -> tuple[IntArray, IntArray, IntArray]:
    """Sort the kept edges by target, source and listed place. Return the in-starts, the sources and the places.

    Going from rows to columns is a stable counting sort, so two such turns sort by source and then by target.
    """
    n_edges = len(sources)
    by_source = csr_array((is_kept, sources, np.arange(n_edges + 1, dtype=np.int32)), (n_edges, n_users)).tocsc()
    by_source.eliminate_zeros()
    by_target = csr_array((by_source.indices, targets[by_source.indices], by_source.indptr), (n_users, n_users))
    del by_source  # the next turn is the peak of memory
    by_target = by_target.tocsc()
    return by_target.indptr.astype(np.int64), by_target.indices, by_target.data


def _merge_weights(
    weights: FloatArray, edges: IntArray, further: FloatArray, topology: Topology, repeats: Repeats
) -> FloatArray:
    """Add the `further` weights with which some `edges` are listed, or check that they agree with the first."""
    if repeats == "sum":
        with np.errstate(over="ignore"):
            np.add.at(weights, edges, further)
        if not np.isfinite(weights).all():
            raise AbmError("The weights of a repeated edge add up to infinity. Scale them down.")
    elif (clashes := weights[edges] != further).any():
        edge = edges[clashes.argmax()]
        raise AbmError(
            f"The edge {pair(topology.labels, topology.sources[edge], topology.targets[edge])} is listed with weights "
            f'{weights[edge]} and {further[clashes.argmax()]}. Keep one, or add them up with `repeats="sum"`.'
        )
    return weights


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


def _checked_weights(edges: EdgeList) -> FloatArray:
    try:
        weights = np.asarray(edges.weights, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise AbmError(f"Weights should be numbers: {error}.") from None
    if weights.shape != (len(edges.sources),):
        raise AbmError(f"There are {len(edges.sources):,} edges, but the weights have shape {weights.shape}.")
    for bad in np.flatnonzero(~np.isfinite(weights) | (weights < 0))[:1]:
        edge, value = pair(edges.labels, edges.sources[bad], edges.targets[bad]), weights[bad]
        if np.isnan(value):
            raise AbmError(f"The edge {edge} has no weight (NaN). Give every edge a weight, or none.")
        rule = "influence cannot be negative" if value < 0 else "it should be finite"
        raise AbmError(f"The weight of the edge {edge} is {value:g}, but {rule}.")
    return weights


def pair(labels: pd.Index, source: int, target: int) -> str:
    return " → ".join(map(repr, labels[[source, target]].tolist()))
