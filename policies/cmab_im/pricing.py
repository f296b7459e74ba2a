"""The choice world (ours): users have prices, and influence shows as who follows whom."""

import numpy as np

import abm
from abm.arrays import FloatArray
from policies.cmab_im.exposure import Exposure, one_wave
from policies.cmab_im.player import Guess, Player
from policies.cmab_im.staircase import Staircase
from policies.reach import reach_of

FIRST_REVIEW = 4
"""Reviews fall after 4, 8, 16, ... steps. They decide only the serving order, which changes little."""

_LEVELS_PER_DOUBLING = 512
_TINY = 2.0**-30  # keeps each reach above 0, and each cost's level within 16 bits


class Pricing(Player):
    """Offers everyone their price, and serves first those who bring the most adopters for it.

    Influence adds up in this world, where in a cascade it overlaps. So the oracle is a sum over paths: reach.
    """

    def __init__(self, observation: abm.Observation, rng: np.random.Generator) -> None:
        super().__init__(observation, rng)
        self._staircase = Staircase(observation)
        self._converts = observation.adopted

    def next_review(self, rounds: int) -> int:
        return max(2 * rounds, FIRST_REVIEW)

    def learn(self, outcome: abm.Outcome) -> Exposure:
        """Those who had just taken up the target are active, and their followers who had not may follow."""
        self._staircase.learn(outcome)
        adopted, unconverted = outcome.adopted, outcome.previous_choices > abm.TARGET
        exposure = one_wave(self.network, self._converts, unconverted & outcome.observed, adopted)
        self._converts = adopted & unconverted
        return exposure

    def assume(self, guess: Guess) -> None:
        if guess.weights is None:  # a long tail, so that a few users at random are served first
            self._reach = 1 / (1 - self.rng.random(self.network.n_users))
        else:
            values = 1 if guess.values is None else guess.values / guess.values.mean() + _TINY
            self._reach = reach_of(self.network, _in_shares(self.network, guess.weights), values)

    def offers(self, observation: abm.Observation) -> abm.Offers:
        quotes, terms = self._staircase.quotes.copy(), observation.terms
        costs = (quotes / terms.money_scale / self._reach).astype(np.float32).clip(_TINY, 1 / _TINY)
        levels = (np.log2(costs) * -_LEVELS_PER_DOUBLING).astype(np.int16)  # which sort far faster than floats
        chances = self._staircase.chances() if terms.delivery == "together" else None
        return abm.Offers(quotes, observation.ranked(levels), chances)


def _in_shares(network: abm.Topology, weights: FloatArray) -> FloatArray:
    """Scale each user's in-weights to sum to 1. Offers convert people too, so only the ratios tell of influence."""
    sums = network.matrix(weights) @ np.ones(network.n_users)
    shares: FloatArray = np.divide(1, sums, out=sums, where=sums > 0).repeat(network.in_degree)
    shares *= weights
    return shares
