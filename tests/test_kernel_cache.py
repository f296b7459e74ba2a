"""No compiled kernel outlives any code that went into it."""

import subprocess
import sys

HELPERS = """
from typing import NamedTuple

from numba.extending import intrinsic

from abm.compute import inlined

SHIFT = 1


class Pair(NamedTuple):
    first: float
    second: float


@inlined
def scaled(value):
    return 10 * value


@intrinsic
def with_itself(context, value):
    return value(value), lambda context, builder, signature, given: builder.add(given[0], given[0])
"""

KERNELS = """
import helpers
from abm.compute import kernel
from helpers import Pair, scaled


@kernel
def by_function(value):
    return defined_later(value)


@kernel
def by_constant(value):
    return value + helpers.SHIFT


@kernel
def by_field(pair: Pair):
    return pair.first


@kernel
def by_intrinsic(value):
    return helpers.with_itself(value)


@kernel
def defined_later(value):
    return scaled(value)
"""

SCRIPT = """
import kernels as k
print(k.by_function(2), k.by_constant(2), k.by_field(k.Pair(first=3.0, second=4.0)), k.by_intrinsic(3))
print(sum(len(each.stats.cache_hits) for each in (k.by_function, k.by_constant, k.by_field, k.by_intrinsic)))
"""


def test_kernels_are_loaded_from_disk_until_another_file_changes_what_went_into_them(tmp_path):
    def results_and_hits():
        command = [sys.executable, "-B", "-c", SCRIPT]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout.splitlines()

    (tmp_path / "helpers.py").write_text(HELPERS)
    (tmp_path / "kernels.py").write_text(KERNELS)
    assert results_and_hits() == ["20 3 3.0 6", "0"]
    assert results_and_hits() == ["20 3 3.0 6", "4"]
    swapped = HELPERS.replace("first: float\n    second: float", "second: float\n    first: float")
    swapped = swapped.replace("builder.add", "builder.mul")
    (tmp_path / "helpers.py").write_text(swapped.replace("10 *", "100 *").replace("SHIFT = 1", "SHIFT = 5"))
    assert results_and_hits() == ["200 7 3.0 9", "0"]
    assert len(list(tmp_path.rglob("*by_constant*.nbi"))) == 1


AT_ONCE = """
import sys
import numba
import kernels
from abm.compute import in_blocks

numba.set_num_threads(4)
sys.setswitchinterval(1e-6)
in_blocks(lambda start, stop: kernels.by_function(start), 4, 1)
print(len(kernels.by_function.stats.cache_hits), len(kernels.by_function.stats.cache_misses))
"""


def test_a_kernel_that_threads_first_call_at_once_is_loaded_from_disk(tmp_path, monkeypatch):
    (tmp_path / "helpers.py").write_text(HELPERS)
    (tmp_path / "kernels.py").write_text(KERNELS)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "4")
    first, second = (subprocess.check_output([sys.executable, "-c", AT_ONCE], cwd=tmp_path).split() for _ in range(2))
    assert (first, second) == ([b"0", b"1"], [b"1", b"0"])
