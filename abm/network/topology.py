"""Who is linked to whom: all that a policy knows of a network."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from abm.arrays import FloatArray, IntArray, frozen


@dataclass(frozen=True, eq=False, repr=False)
class Topology:
    """A directed graph without weights. An edge j → i means that j influences i.

    Edges are numbered by target, then by source, and every per-edge array in the package follows that order.
    User i's influencers are `sources[in_starts[i]:in_starts[i + 1]]`. The users whom j influences are
    `out_targets[out_starts[j]:out_starts[j + 1]]`, and `out_edges` holds the numbers of those edges.
    All arrays are read-only.
    """

    labels: pd.Index
    in_starts: IntArray
    sources: IntArray

    def __post_init__(self) -> None:
        frozen(self.in_starts)
        frozen(self.sources)

    def __reduce__(self) -> tuple[Any, ...]:
        return Topology, (self.labels, self.in_starts, self.sources)

    def __repr__(self) -> str:
        return f"<Topology of {self.n_users:,} users and {self.n_edges:,} edges>"

    @cached_property
    def n_users(self) -> int:
        return len(self.in_starts) - 1

    @property
    def n_edges(self) -> int:
        return len(self.sources)

    @cached_property
    def targets(self) -> IntArray:
        return frozen(np.repeat(np.arange(self.n_users, dtype=np.int32), self.in_degree))

    @cached_property
    def in_degree(self) -> IntArray:
        return frozen(np.diff(self.in_starts))

    @cached_property
    def out_degree(self) -> IntArray:
        return frozen(np.diff(self.out_starts))

    @property
    def out_starts(self) -> IntArray:
        return self._by_source[0]

    @property
    def out_targets(self) -> IntArray:
        return self._by_source[1]

    @property
    def out_edges(self) -> IntArray:
        return self._by_source[2]

    def inverse_in_degree(self) -> FloatArray:
        """Return, for each edge, 1 / the in-degree of its target."""
        return (1 / np.maximum(self.in_degree, 1)).repeat(self.in_degree)

    def matrix(self, values: FloatArray | IntArray | None = None) -> csr_array:
        """Return the sparse matrix whose entry [i, j] is the value of edge j → i; 1 by default."""
        entries = np.ones(self.n_edges) if values is None else values
        # With 64-bit starts, SciPy would copy the sources to match them.
        starts = self.in_starts.astype(np.int32)
        return csr_array((entries, self.sources, starts), shape=(self.n_users, self.n_users))

    def path_sums(self, weights: FloatArray, hops: int, values: FloatArray | float = 1) -> FloatArray:
        """Return what each user is worth with those downstream: `hops` rounds of v[j] ← value[j] + Σ w(j → i) v[i]."""
        forwards, sums = self.matrix(weights).T, np.full(self.n_users, values, dtype=weights.dtype)
        for _ in range(hops):
            sums = values + forwards @ sums
        return sums

    def label_of(self, user: int) -> Hashable:
        """Return a user's label as a plain Python value."""
        label: Hashable = self.labels[[user]].tolist()[0]
        return label

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the links, whatever the users are called."""
        digest = hashlib.sha256(self.in_starts.data)
        digest.update(self.sources.data)
        return digest.hexdigest()

    @cached_property
    def _by_source(self) -> tuple[IntArray, IntArray, IntArray]:
        columns = self.matrix(np.arange(self.n_edges, dtype=np.int32)).tocsc()
        return frozen(columns.indptr.astype(np.int64)), frozen(columns.indices), frozen(columns.data)
