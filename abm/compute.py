"""Compiled kernels and the threads that run them. Plugins may use all of this.

Kernels release the GIL and run on ordinary Python threads. numba's own `parallel=True` is avoided: its
fallback threading layer aborts the process when two callers, such as two browser tabs, overlap.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from abm.intrinsics import address, prefetch_at
from abm.kernel_cache import cache_on_disk

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def kernel(function: _Function) -> _Function:
    """Compile a function on first use, and keep the machine code on disk."""
    return _compiled(function, inline="never")


def inlined(function: _Function) -> _Function:
    """Like `kernel`, for a small function that is pasted into each kernel that calls it."""
    return _compiled(function, inline="always")


def _compiled(function: _Function, inline: str) -> _Function:
    compiled = numba.njit(nogil=True, error_model="numpy", inline=inline)(function)
    if compiled is not function:  # as it is under NUMBA_DISABLE_JIT
        cache_on_disk(compiled)
    return cast(_Function, compiled)


def n_threads() -> int:
    """Return how many threads to use: all cores, or as `NUMBA_NUM_THREADS` or `numba.set_num_threads` say."""
    return int(numba.get_num_threads())


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="abm")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a forked child has none of the pool's threads


def in_blocks(
    work: Callable[Concatenate[int, int, _Arguments], _Result],
    total: int,
    block: int,
    *args: _Arguments.args,
    **kwargs: _Arguments.kwargs,
) -> list[_Result]:
    """Call `work(start, stop, *args)` for each block of `range(total)`, on threads; return the results in order.

    The blocks do not depend on the number of threads, so neither does a sum over their results.
    """
    if total <= block:
        return [work(0, total, *args, **kwargs)]

    def one(start: int) -> _Result:
        return work(start, min(start + block, total), *args, **kwargs)

    threads = n_threads()
    return list((_pool(threads).map if threads > 1 else map)(one, range(0, total, block)))


USERS_PER_BLOCK = 1 << 16
"""Enough users that handing a block to a thread costs little beside the work on it."""

_CACHE_LINE_BYTES = 64


@inlined
def prefetch(array: NDArray[Any], first: int, count: int) -> None:
    """Inside a kernel, have the processor start to load `array.flat[first:first + count]`, which need not exist."""
    for at in range(first, first + count, _CACHE_LINE_BYTES // array.itemsize):
        prefetch_at(address(array, at))


@inlined
def random_bits(key: int, index: int) -> np.uint64:
    """Return output number `index` of the SplitMix64 generator seeded with `key`.

    Any draw can be had without the ones before it, so results do not depend on who asks first.
    """
    bits = np.uint64(key) + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def random_share(key: int, index: int) -> float:
    """Return `random_bits` as a uniform draw from [0, 1)."""
    return float(np.int64(random_bits(key, index) >> np.uint64(11))) * 2.0**-53


def random_key(rng: np.random.Generator) -> int:
    """Draw a key for `random_bits`."""
    return int(rng.integers(1 << 63))
