"""Policies that learn nothing."""

from typing import Annotated

import numpy as np
from pydantic import Field

import abm
from abm.arrays import FloatArray, IntArray

Amount = Annotated[float, Field(ge=0, le=1, description="The offer to each user in the choice world.")]


class NoIncentive(abm.Policy):
    """Offers nothing."""

    worlds = ("choice", "cascade")

    def allocate(self, observation: abm.Observation) -> FloatArray:
        return np.zeros(observation.network.n_users)


class Uniform(abm.Policy):
    """Offers everyone an equal share of the budget."""

    def start(self, observation: abm.Observation, rng: np.random.Generator) -> None:
        n_users = observation.network.n_users
        self._shares = np.full(n_users, observation.budget / n_users)

    def allocate(self, observation: abm.Observation) -> FloatArray:
        return self._shares


class _FixedAmount(abm.Policy):
    """Offers the same amount to one user after another until the budget is gone."""

    worlds = ("choice", "cascade")

    def __init__(self, amount: Amount = 0.3) -> None:
        self.amount = amount

    def idle_options(self, campaign: abm.Campaign) -> list[str]:
        return ["amount"] if campaign.world == "cascade" else []  # a seed costs 1

    def start(self, observation: abm.Observation, rng: np.random.Generator) -> None:
        self._seeding = observation.campaign.world == "cascade"
        self._amounts = np.full(observation.network.n_users, 1 if self._seeding else self.amount)

    def describe(self) -> str:
        return "" if self._seeding else super().describe()


class HighDegree(_FixedAmount):
    """Offers a fixed amount to the users with the most followers first."""

    def start(self, observation: abm.Observation, rng: np.random.Generator) -> None:
        super().start(observation, rng)
        self._order: IntArray = np.argsort(-observation.network.out_degree, kind="stable")

    def allocate(self, observation: abm.Observation) -> abm.Offers:
        return abm.Offers(self._amounts, self._order)


class RandomOrder(_FixedAmount):
    """Offers a fixed amount to users in a fresh random order each step."""

    def allocate(self, observation: abm.Observation) -> abm.Offers:
        n_users = observation.network.n_users
        if self._seeding:
            return abm.Offers.to_seeds(self.rng.choice(n_users, int(observation.budget), replace=False), n_users)
        return abm.Offers(self._amounts, self.rng.permutation(n_users))
