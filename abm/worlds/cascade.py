"""The cascade world: each round, seeds reach whom they can over a fresh draw of live edges."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abm.arrays import FloatArray, IntArray, frozen
from abm.compute import random_key
from abm.errors import AbmError
from abm.influence.live_edges import cascade, chances_of, live_out_of
from abm.influence.selection import SeedOracle
from abm.log import TARGET, Outcome, Privileged, Snapshot
from abm.policy.contract import Policy
from abm.policy.offers import Allocation, CompiledQuotes, Quotes
from abm.population import Population
from abm.scenario.scenario import Scenario
from abm.worlds.account import Account
from abm.worlds.provider import Provider
from abm.worlds.world import World

BEST_SEEDS_EPSILON = 0.03
"""Draws about three times as many sets as IMM does at its usual 0.1."""

_best_seeds: dict[tuple[Any, ...], IntArray] = {}  # an entry is only k numbers


class CascadeWorld(World):
    """The cascade world on arrays alone. The Mesa engine subclasses it to let agents carry the waves.

    Attributes:
        draws: The key of each round's live edges.
    """

    secrets = ("weights", "best_seeds", "live_edges")

    def __init__(self, scenario: Scenario, population: Population, seed: int, needs: Collection[str] = ()) -> None:
        super().__init__(scenario, population, seed, needs)
        self.chances = chances_of(self.network, population.weights, scenario.diffusion)
        self.draws: list[int] = []
        self._even_pace, self._seeds_due = Account(scenario), 0
        self._begin(frozen(np.ones(self.network.n_users, dtype=np.int16)))

    @property
    def draw(self) -> int:
        return self.draws[-1]

    def best_seeds(self, k: int) -> IntArray:
        """Return the seeds chosen with the true probabilities. They depend on the people, not on the run's seed."""
        # The best seeds for a smaller budget are the first of those for the largest.
        scenario, eligible = self.scenario, self.campaign.terms.eligible
        usual = scenario.budgets.largest if scenario.total_budget is None else scenario.step_budget
        most = min(max(k, int(usual)), self.network.n_users)
        if (name := (*self._people, most)) not in _best_seeds:
            oracle, rng = SeedOracle(self.network, scenario.diffusion), np.random.default_rng(0)
            seeds = oracle.select(self.population.weights, most, rng, epsilon=BEST_SEEDS_EPSILON, eligible=eligible)
            _best_seeds[name] = frozen(seeds)
        return _best_seeds[name][:k]

    @cached_property
    def _people(self) -> tuple[Any, ...]:
        scenario = self.scenario
        eligible = scenario.eligible and (scenario.eligible, scenario.users_fingerprint)
        return self.network.fingerprint, self.population.fingerprint, scenario.diffusion, eligible

    def reveal(self, name: str, provider: Provider) -> NDArray[Any] | None:
        if name == "live_edges":
            return None
        return self.best_seeds(int(provider.terms.budget)) if name == "best_seeds" else self.population.weights

    def settle(self, *allocations: Allocation) -> list[Outcome]:
        seeds, previous, step = self._bought(allocations[0]), self.choices, self.step + 1
        self.draws.append(random_key(self.rng))
        times = frozen(self._waves(seeds))
        offers = np.zeros(self.network.n_users)
        offers[seeds] = 1
        choices = frozen((times < 0).astype(np.int16))
        reached, facts = np.flatnonzero(times >= 0), Privileged()
        if "live_edges" in self.needs:
            facts["live_edges"] = frozen(live_out_of(self.chances, self.draw, reached, self.network.out_edges))
        self.provider.note(Snapshot(step, choices, frozen(offers), times), len(seeds))
        self.provider.open_step(None)
        # Policies are ranked by regret, so the seeds that it is measured against must not follow a policy's own pace.
        self._seeds_due = int(self._even_pace.terms(step, None).budget)
        self._even_pace.charge(self._seeds_due)
        totals = len(reached), float(len(seeds)), float(len(reached))
        return [Outcome(step, choices, offers, previous, *totals, facts, times)]

    def measures(self, policy: Policy) -> dict[str, float]:
        adopters = int(np.count_nonzero(self.choices == TARGET))
        row = {"step": self.step, "adopters": adopters, "spent": float(self.offers.sum()), "regret": 0}
        if self.step:
            row["regret"] = self._cascade(self.best_seeds(self._seeds_due))[0] - adopters
            if (estimate := policy.estimated_weights()) is not None and self.population.weights.any():
                row["error"] = _relative_error(estimate, self.population.weights)
        return row

    def _bought(self, allocation: Allocation) -> IntArray:
        """Return the users who are offered 1, in serving order, as far as the budget goes."""
        if isinstance(allocation, Quotes | CompiledQuotes):
            raise AbmError(
                "The policy quotes user by user, but in the cascade world all seeds are chosen at once. "
                "Return abm.Offers.to_seeds(seeds, n_users) from allocate."
            )
        offers = self.provider.checked_offers(allocation)
        wanted = np.equal(offers.amounts, 1)
        k = int(min(self.provider.terms.budget_for(offers), self.network.n_users))
        if np.count_nonzero(wanted) <= k:
            return np.flatnonzero(wanted)
        order = self.provider.or_usual(offers.order)
        seeds: IntArray = order[wanted[order]][:k].astype(np.int64)
        return seeds

    def _waves(self, seeds: IntArray) -> IntArray:
        """Return the wave that reaches each user, or -1."""
        return self._cascade(seeds)[1]

    def _cascade(self, seeds: IntArray) -> tuple[int, IntArray]:
        n_users = self.network.n_users
        times = np.full(n_users, -1, dtype=np.int32)
        return cascade(self.chances, self.draw, frozen(seeds), times, np.empty(n_users + 1, dtype=np.int32)), times


def _relative_error(estimate: FloatArray, truth: FloatArray) -> float:
    if np.shape(estimate) != truth.shape:
        raise AbmError(f"estimated_weights has shape {np.shape(estimate)}, but there are {len(truth):,} edges.")
    # Not np.linalg.norm: BLAS would start threads of its own, and sum in an order that depends on them.
    return float(np.sqrt(np.square(estimate - truth).sum() / np.square(truth).sum()))
