"""The hidden side of a campaign: the people of one run, and a fitted model that draws them."""

import hashlib
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from abm.arrays import FloatArray, IntArray
from abm.log import Log


class Behaviour(Protocol):
    """How fitted people depart from the plain utility rule."""

    @property
    def first_choices(self) -> IntArray:
        """The choices at step 0, which is where their log ends. None is `UNKNOWN`."""

    def tastes(self, step: int, choices: IntArray, rng: np.random.Generator) -> FloatArray:
        """Return each user's utility for each option at a step, but for their neighbours and offers.

        `choices` are those of the step before. The draws from `rng` must not depend on them.
        """

    def prices(self, gaps: FloatArray) -> FloatArray:
        """Return the least money that closes each user's gap in utility; infinity if none does."""


@dataclass(frozen=True, eq=False)
class Population:
    """The weight of each edge and, in the choice world, each user's preference for each option."""

    weights: FloatArray
    preferences: FloatArray
    behaviour: Behaviour | None = None

    @cached_property
    def fingerprint(self) -> str:
        """A hash in single precision, so that a difference in the last digit between machines leaves it alone."""
        digest = hashlib.sha256(self.weights.astype(np.float32, order="C").data)
        digest.update(self.preferences.astype(np.float32, order="C").data)
        return digest.hexdigest()


class PopulationModel(ABC):
    """What a log says of its people.

    Attributes:
        fingerprint: A hash of all that `draw` depends on.
        unpayable: Why no campaign with a budget can be played on these people, if none can.
    """

    log: Log
    fingerprint: str
    unpayable: str | None = None

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> Population:
        """Return people who could have given the log. Their weights are used as they are."""
