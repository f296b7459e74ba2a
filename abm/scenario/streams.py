"""The independent random streams that a run's seed gives rise to."""

from enum import IntEnum
from numbers import Integral

import numpy as np

from abm.errors import AbmError

MAX_SEED = 2**63 - 1
"""The largest that tables and files can hold."""


class Stream(IntEnum):
    """Independent uses of one seed. A policy's draws disturb neither the people nor their luck."""

    WEIGHTS = 0
    PREFERENCES = 1
    ORDER = 2
    WORLD = 3
    POLICY = 4
    AGENTS = 5
    ITERATIONS = 6
    PRACTICE = 7
    TIES = 8
    RIVALS = 9


def stream(seed: int, use: Stream, *more: int) -> np.random.Generator:
    """Return the generator for one use of a seed."""
    return np.random.default_rng(np.random.SeedSequence(checked_seed(seed), spawn_key=(int(use), *more)))


def checked_seed(seed: object) -> int:
    if not isinstance(seed, Integral) or not 0 <= int(seed) <= MAX_SEED:
        raise AbmError(f"seed is {seed!r}, but it should be a whole number, 0 or more and below 2**63.")
    return int(seed)


def iteration_seed(seed: int, iteration: int) -> int:
    """Return the seed of one repeat of an experiment. The first repeat has the experiment's own seed."""
    derived = int(stream(seed, Stream.ITERATIONS, iteration).integers(1 << 48))
    return derived if iteration else int(seed)
