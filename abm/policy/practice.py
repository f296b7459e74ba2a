"""What a policy that trains beforehand is given."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from abm.log import Outcome
from abm.policy.observation import Campaign, Observation
from abm.policy.offers import Allocation


class Episode(Protocol):
    """One practice run. It shows what a real run would show, and no more."""

    def observe(self) -> Observation: ...

    def settle(self, allocation: Allocation) -> Outcome: ...


class Practice(Protocol):
    """Rehearsals on the people of a run, with other luck than the run's own."""

    @property
    def campaign(self) -> Campaign: ...

    @property
    def people_id(self) -> str:
        """An opaque hash of the people and their rule: equal where what was learned of them still holds."""

    @property
    def population_id(self) -> str:
        """A hash of those and of the terms. It is `people_id` if the terms are only the same budget at each step."""

    def begin(self, seed: int) -> Episode:
        """Start an episode at step 0. Any number may be under way at once."""


@dataclass(frozen=True)
class Progress:
    """How far a training has come.

    Attributes:
        share: The part that is done, from 0 to 1.
        practice_steps: The steps practised so far.
        score: Mean adopters in an evaluation, if one has just been made: a point of the learning curve.
        message: Something to tell the user, such as how long this will take.
    """

    share: float
    practice_steps: int = 0
    score: float | None = None
    message: str = ""


Watcher = Callable[[Progress], None]
"""Is told of a training's progress several times a second. It cancels the training by raising."""


class ProgressLines:
    """Reports a training on standard error, a line for each tenth."""

    tenths = 0

    def __call__(self, progress: Progress) -> None:
        if progress.message:
            print(progress.message, file=sys.stderr)
        before, self.tenths = self.tenths, int(progress.share * 10)
        if self.tenths > before:
            print(f"Training: {progress.share:.0%}", file=sys.stderr)
