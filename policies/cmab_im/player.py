"""What the bandit needs of each world."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

import abm
from abm.arrays import FloatArray
from policies.cmab_im.exposure import Exposure


class Guess(NamedTuple):
    """What a strategy hands to the oracle.

    Attributes:
        weights: A probability for each edge, or None to explore at random.
        values: What reaching each user is worth, if not the same for all.
        rounds: How many rounds the guess will stand.
    """

    weights: FloatArray | None
    values: FloatArray | None = None
    rounds: int = 1


class Player(ABC):
    """Reads one world's rounds as exposures of edges, and is its oracle."""

    def __init__(self, observation: abm.Observation, rng: np.random.Generator) -> None:
        self.network, self.rng = observation.network, rng

    @abstractmethod
    def next_review(self, rounds: int) -> int:
        """Return how many rounds will have been seen at the next review, if one falls after this many."""

    @abstractmethod
    def learn(self, outcome: abm.Outcome) -> Exposure:
        """Take note of a round, and return what it says about the edges."""

    @abstractmethod
    def assume(self, guess: Guess) -> None:
        """Act on this guess until the next."""

    @abstractmethod
    def offers(self, observation: abm.Observation) -> abm.Offers:
        """Return the best offers that the terms allow, if the guess is right."""
