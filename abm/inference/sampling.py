"""Samples of the users that no pattern in the order of their rows can bias."""

import numpy as np

from abm.arrays import IntArray


def one_in_each(stride: int, n_users: int) -> IntArray:
    """Return a user drawn from each `stride` rows, the same at every call. Every k-th could all be of one kind."""
    firsts = np.arange(0, n_users, stride)
    users = firsts if stride == 1 else firsts + np.random.default_rng(0).integers(stride, size=len(firsts))
    return users[users < n_users]
