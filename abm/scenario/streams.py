"""The independent random streams that a run's seed gives rise to."""

from enum import IntEnum
from numbers import Integral

import numpy as np

from abm.errors import AbmError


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


def stream(seed: int, use: Stream, *more: int) -> np.random.Generator:
    """Return the generator for one use of a seed."""
    if not isinstance(seed, Integral) or seed < 0:
        raise AbmError(f"seed is {seed!r}, but it should be a whole number, 0 or more.")
    return np.random.default_rng(np.random.SeedSequence(int(seed), spawn_key=(int(use), *more)))


def iteration_seed(seed: int, iteration: int) -> int:
    """Return the seed of one repeat of an experiment. The first repeat has the experiment's own seed."""
    derived = int(stream(seed, Stream.ITERATIONS, iteration).integers(1 << 48))
    return derived if iteration else int(seed)
