"""The record of a campaign, simulated or real: what each user was offered and chose, step by step."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from abm.arrays import BoolArray, FloatArray, IntArray, frozen
from abm.errors import AbmError

TARGET = 0
"""The option that the provider pays for. In the cascade world, being reached."""

UNKNOWN = -1
"""The choice of a user who was absent, or whose answer was lost. It is not a refusal."""


class Privileged(dict[str, NDArray[Any]]):
    """The hidden facts that a policy named in its `needs`, and no others."""

    def __missing__(self, name: str) -> NDArray[Any]:
        raise AbmError(f'"{name}" is hidden here. A policy that reads it must declare needs = ("{name}",).')


class Answers:
    """What follows from users' `choices` and `offers`."""

    choices: IntArray
    offers: FloatArray

    @property
    def adopted(self) -> BoolArray:
        return np.equal(self.choices, TARGET)

    @property
    def observed(self) -> BoolArray:
        return np.not_equal(self.choices, UNKNOWN)

    @property
    def paid(self) -> FloatArray:
        return self.offers * self.adopted


class Snapshot(NamedTuple):
    """Every user's state after one step."""

    step: int
    choices: IntArray
    offers: FloatArray
    times: IntArray | None = None


@dataclass(frozen=True, eq=False)
class Outcome(Answers):
    """What came of one step's offers.

    Attributes:
        choices: Each user's option, or `UNKNOWN`.
        offers: The money that each user was offered, under the terms. In the cascade world, 1 for the seeds.
        previous_choices: Each user's option at the step before.
        reward: Eq. 4 of the GAC paper in the choice world. In the cascade world, and from a log, the adopters.
        times: In the cascade world, the wave that reached each user: 0 for seeds, -1 if none did.
    """

    step: int
    choices: IntArray
    offers: FloatArray
    previous_choices: IntArray
    adopters: int
    spent: float
    reward: float
    privileged: Privileged
    times: IntArray | None = None


class Log:
    """Offers and choices, with a row per step and a column per user.

    Args:
        choices: Options by number, with 0 for the target and `UNKNOWN` for a gap.
        offers: Money; none by default.
        first_step: Step 0, if there is one, holds the users' favourites before any offer or influence.
        times: In the cascade world, the waves.

    Attributes:
        snapshots: The steps in order.
        keeps_all: If false, each new step replaces the ones before it.
    """

    def __init__(
        self,
        choices: ArrayLike | None = None,
        offers: ArrayLike | None = None,
        first_step: int = 1,
        times: ArrayLike | None = None,
    ) -> None:
        self.snapshots: list[Snapshot] = []
        self.keeps_all = True
        if choices is None:
            return
        given = np.asarray(choices)
        if given.ndim != 2 or given.dtype.kind not in "iu" or ((given < UNKNOWN) | (given >= 2**15)).any():
            raise AbmError(
                "A log's choices are whole numbers from -1 to 32,767, with a row per step and a column per user."
            )
        amounts = np.zeros(given.shape) if offers is None else np.array(offers, dtype=np.float64, order="C")
        if amounts.shape != given.shape or not (np.isfinite(amounts) & (amounts >= 0)).all():
            raise AbmError(f"A log's offers are numbers from 0 up, in the shape of its choices, {given.shape}.")
        waves = [None] * len(given) if times is None else frozen(np.array(times, dtype=np.int32, order="C"))
        rows = zip(frozen(given.astype(np.int16, order="C")), frozen(amounts), waves, strict=True)
        self.snapshots = [Snapshot(step, *row) for step, row in enumerate(rows, first_step)]

    def __len__(self) -> int:
        return len(self.snapshots)

    def append(self, snapshot: Snapshot) -> None:
        if not self.keeps_all:
            self.snapshots.clear()
        self.snapshots.append(snapshot)

    def copy(self) -> "Log":
        """Return a log that later steps do not reach. The arrays are read-only, and shared."""
        copied = Log()
        copied.snapshots, copied.keeps_all = list(self.snapshots), self.keeps_all
        return copied

    @property
    def choices(self) -> IntArray:
        return np.stack([snapshot.choices for snapshot in self.snapshots])

    @property
    def offers(self) -> FloatArray:
        return np.stack([snapshot.offers for snapshot in self.snapshots])

    @property
    def observed(self) -> BoolArray:
        return np.not_equal(self.choices, UNKNOWN)

    def start(self) -> Snapshot:
        """Return step 0 if the log has it, and otherwise a step of which nothing is known."""
        first = self.snapshots[0]
        if first.step == 0:
            return first
        return Snapshot(0, frozen(np.full_like(first.choices, UNKNOWN)), frozen(np.zeros_like(first.offers)))

    def outcomes(self) -> Iterator[Outcome]:
        """Yield each step after step 0, as a policy learns from it."""
        previous = self.start().choices
        for step, choices, offers, times in self.snapshots:
            if step != 0:
                paid = offers[choices == TARGET]
                totals = len(paid), float(paid.sum()), float(len(paid))
                yield Outcome(step, choices, offers, previous, *totals, Privileged(), times)
            previous = choices
