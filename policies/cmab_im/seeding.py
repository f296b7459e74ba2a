"""The cascade world, which is the paper's: the oracle picks seeds, and a round is a cascade."""

import numpy as np

import abm
from abm.arrays import BoolArray, IntArray
from policies.cmab_im.exposure import Exposure, timed_cascade, untimed_cascade
from policies.cmab_im.player import Guess, Player

REVIEW_GROWTH = 0.05
"""A review falls when the rounds seen have grown by this much."""

EPSILON, FINEST_EPSILON = 0.1, 0.03
"""The oracle's accuracy for seeds that stand one round, and for those that stand many."""

DRAWS = 20_000_000
"""The most work for the oracle at `EPSILON`, but never less than one draw for each user and edge."""


class Seeding(Player):
    """Keeps its seeds while the guess stands, unless more are wanted or other users are eligible."""

    def __init__(self, observation: abm.Observation, rng: np.random.Generator) -> None:
        super().__init__(observation, rng)
        self._oracle = abm.SeedOracle(self.network, observation.campaign.diffusion)

    def next_review(self, rounds: int) -> int:
        return rounds + 1 + int((rounds + 1) * REVIEW_GROWTH)

    def learn(self, outcome: abm.Outcome) -> Exposure:
        if outcome.times is None:
            return untimed_cascade(self.network, outcome.offers > 0, outcome.adopted, outcome.observed)
        return timed_cascade(self.network, outcome.times, outcome.observed)

    def assume(self, guess: Guess) -> None:
        self._guess = guess
        self._seeds: IntArray = np.empty(0, dtype=np.int64)
        self._eligible: BoolArray = np.empty(0, dtype=bool)

    def offers(self, observation: abm.Observation) -> abm.Offers:
        n_users, eligible = self.network.n_users, observation.terms.eligible
        eligible = np.ones(n_users, dtype=bool) if eligible is None else eligible
        k = min(int(observation.budget), int(np.count_nonzero(eligible)))
        if k > len(self._seeds) or (k and not np.array_equal(eligible, self._eligible)):
            self._seeds, self._eligible = self._select(k, eligible), eligible
        return abm.Offers.to_seeds(self._seeds[:k], n_users)  # greedy picks: the first k are the best k

    def _select(self, k: int, eligible: BoolArray) -> IntArray:
        weights, values, rounds = self._guess
        if weights is None:
            return self.rng.choice(np.flatnonzero(eligible), k, replace=False)
        epsilon = max(EPSILON / np.sqrt(rounds), FINEST_EPSILON)
        # A guarantee for mere estimates is not worth its cost, which on large networks is many times this.
        draws = max(DRAWS * (EPSILON / epsilon) ** 2, self.network.n_users + self.network.n_edges)
        return self._oracle.select(
            weights, k, self.rng, values=values, eligible=eligible, epsilon=epsilon, most_draws=draws
        )
