"""A user's class survives the trip to a worker, and its hash follows what it does."""

import os
import pickle
import subprocess
import sys

import pytest

import abm
from abm.policy.identity import Identity
from abm.policy.serialization import pack

SOURCE = """
import abc, dataclasses, enum, functools, typing
import numpy as np
import abm
from abm.compute import kernel

T = typing.TypeVar("T")
NAMES, TABLE = {"a", "b", "c"}, np.array([1.0, 2.0])

class Mood(enum.Enum):
    CALM = 3

class Pair(typing.NamedTuple):
    low: int
    high: int = 4

class Slotted:
    __slots__ = ("x",)

@dataclasses.dataclass(frozen=True)
class Rule:
    rate: int = 5

class Base(abc.ABC, typing.Generic[T]):
    @abc.abstractmethod
    def total(self): return 6

@kernel
def scaled(amount):
    return amount * 7

def adder(more):
    return lambda amount: amount + more

class Mine(Base[int], abm.Policy):
    rule, add = Rule(), staticmethod(adder(8))

    @classmethod
    def pair(cls, low=9): return Pair(low)

    @property
    def mood(self): return Mood.CALM.value

    @functools.cached_property
    def names(self): return len(NAMES)

    def total(self):
        slotted = Slotted()
        slotted.x = super().total() + self.rule.rate + sum(self.pair()) + self.mood + self.names
        return self.add(slotted.x) + TABLE[1] + scaled.py_func(1)
"""


def load(folder, source):
    (folder / "mine.py").write_text(source)
    return abm.load_class(f"{folder}/mine.py:Mine", abm.Policy)


def hash_of(kind):
    return Identity((abm.Policy,)).of(kind)


def test_a_copy_is_a_new_class_that_behaves_and_hashes_as_the_original(tmp_path):
    kind = load(tmp_path, SOURCE.replace("@kernel", "").replace(".py_func", ""))  # numba pickles its own globals
    copy = pickle.loads(pack(kind))
    assert copy is not kind
    assert hash_of(copy) == hash_of(kind)
    assert copy().total() == kind().total() == 6 + 5 + 13 + 3 + 3 + 8 + 2 + 7


def test_the_hash_is_the_same_in_another_process(tmp_path):
    code = (
        "import sys, abm; from abm.policy.identity import Identity\n"
        "print(Identity((abm.Policy,)).of(abm.load_class(sys.argv[1], abm.Policy)))"
    )
    expected, command = hash_of(load(tmp_path, SOURCE)), [sys.executable, "-c", code, f"{tmp_path}/mine.py:Mine"]
    assert subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": "1"}, text=True).strip() == expected


@pytest.mark.parametrize("old", ['"c"', "2.0", "= 3", "= 4", "= 5", "return 6", "* 7", "(8)", "=9"])
def test_the_hash_of_a_notebooks_class_follows_all_that_it_reads(old):
    def hashed(source):
        exec(source, cell := {"__name__": "__main__"})
        return hash_of(cell["Mine"])

    source = SOURCE.replace("@kernel", "@numba.njit").replace("import abc,", "import numba, abc,")
    edited = source.replace(old, "".join("0" if letter in "c23456789" else letter for letter in old))
    assert hashed(source) == hashed(f"UNUSED = 1\n{source}") != hashed(edited)
