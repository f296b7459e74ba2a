"""What the choice world adds (ours): users have prices, and influence shows as who follows whom."""

import numpy as np

import abm
from abm.arrays import FloatArray, IntArray
from policies.cmab_im.exposure import Exposure
from policies.reach import reach_of, within_one

FIRST_PRICE = 0.25
_STEPS = 0.005, 0.25
_DOWNWARD = 0.2  # a no loses an adopter, while too high a price loses only the excess
_BUDGET_PER_SEED = 0.2
_MOST_SEEDS = 200  # past these, the oracle's ranking is no better than the reach, and far dearer


class Market:
    """Tracks each user's price by a staircase: a little down after a yes, up after a no.

    The step halves when the answer flips, and grows while it repeats, so it both homes in on a price and follows
    one that the neighbours have moved.
    """

    def __init__(self, observation: abm.Observation) -> None:
        self._network = network = observation.network
        self.prices = np.where(observation.adopted, 0, FIRST_PRICE)
        self._steps = np.where(observation.adopted, -FIRST_PRICE, FIRST_PRICE)
        self._converts = observation.adopted
        self._worth = np.ones(network.n_users)
        self.n_seeds = min(network.n_users, _MOST_SEEDS, int(np.ceil(observation.budget / _BUDGET_PER_SEED)))

    def appraise(self, weights: FloatArray, seeds: IntArray, gains: FloatArray) -> None:
        """Value users by their reach over these weights, and seeds by what the oracle expects of them if more."""
        self._worth = reach_of(self._network, within_one(self._network, weights))
        self._worth[seeds] = np.maximum(self._worth[seeds], gains)

    def offers(self) -> abm.Offers:
        """Offer everyone their price, and serve first those who bring the most adopters for it."""
        return abm.Offers(self.prices, np.argsort(self.prices / self._worth, kind="stable"))

    def learn(self, outcome: abm.Outcome) -> Exposure:
        """Move the prices. Return what became of the followers of those who had just taken up the target."""
        adopted, before = outcome.adopted, outcome.previous_choices == abm.TARGET
        answered = adopted | (outcome.offers >= self.prices)  # a no to a capped offer says nothing of the price
        direction = np.where(adopted, -1, 1)
        size = np.abs(self._steps) * np.where(direction * self._steps > 0, 1.5, 0.5)
        self._steps = np.where(answered, direction * size.clip(*_STEPS), self._steps)
        moved = np.where(adopted, outcome.offers + _DOWNWARD * self._steps, self.prices + self._steps)
        self.prices = np.where(answered, moved.clip(0, 1), self.prices)

        # A follower who had adopted already is like a seed: there is nothing to credit.
        times = np.where(before, 0, np.where(adopted, 1, -1))
        exposure = Exposure.of(self._network, np.where(self._converts, 0, -1), times)
        self._converts = adopted & ~before
        return exposure
