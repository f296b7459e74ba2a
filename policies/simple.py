"""Policies that learn nothing."""

from typing import Annotated

import numpy as np
from pydantic import Field

import abm
from abm.arrays import FloatArray

USUAL_AMOUNT = 0.3

Amount = Annotated[
    float | None,
    Field(ge=0, description="The offer to each user in the choice world. By default 0.3 of money_scale."),
]


class NoIncentive(abm.Policy):
    """Offers nothing."""

    worlds = ("choice", "cascade")

    def allocate(self, observation: abm.Observation) -> FloatArray:
        return np.zeros(observation.network.n_users)


class Uniform(abm.Policy):
    """Offers everyone an equal share of the budget; with vouchers, a lottery whose average prize is that share."""

    def start(self, observation: abm.Observation, rng: np.random.Generator) -> None:
        self._shares = np.zeros(observation.network.n_users)

    def allocate(self, observation: abm.Observation) -> FloatArray:
        terms, n_users = observation.terms, observation.network.n_users
        share = terms.budget / max(n_users if terms.eligible is None else terms.eligible.sum(), 1)
        if not terms.vouchers or share >= terms.max_offer:
            if self._shares[0] != share:
                self._shares = np.full(n_users, share)
            return self._shares
        low = max(amount for amount in (0.0, *terms.vouchers) if amount <= share)
        high = min(amount for amount in terms.vouchers if amount > share)
        drawn = self.rng.permutation(n_users if terms.eligible is None else np.flatnonzero(terms.eligible))
        amounts = np.full(n_users, low)
        amounts[drawn[: int((share - low) / (high - low) * len(drawn) + 1e-9)]] = high
        return amounts


class _FixedAmount(abm.Policy):
    """Offers the same amount to one user after another until the budget is gone."""

    worlds = ("choice", "cascade")
    orders = True

    def __init__(self, amount: Amount = None) -> None:
        self.amount = amount
        self._description = ""

    def idle_options(self, campaign: abm.Campaign) -> list[str]:
        return ["amount"] if campaign.world == "cascade" else []  # a seed costs 1

    def start(self, observation: abm.Observation, rng: np.random.Generator) -> None:
        terms, amount = observation.terms, self.amount
        if amount is None:
            usual = USUAL_AMOUNT * terms.money_scale
            amount = min(terms.vouchers, key=lambda voucher: abs(voucher - usual), default=usual)
        self._seeding = bool(self.idle_options(observation.campaign))
        self._description = "" if self._seeding else f"amount={amount:g}"
        self._amounts = np.full(observation.network.n_users, 1.0 if self._seeding else amount)

    def describe(self) -> str:
        return self._description


class HighDegree(_FixedAmount):
    """Offers a fixed amount, or a seed, to the users with the most followers first."""

    def start(self, observation: abm.Observation, rng: np.random.Generator) -> None:
        super().start(observation, rng)
        self._order = observation.ranked(observation.network.out_degree)

    def allocate(self, observation: abm.Observation) -> abm.Offers:
        return abm.Offers(self._amounts, self._order)


class RandomOrder(_FixedAmount):
    """Offers a fixed amount, or a seed, to users in a fresh random order each step."""

    def allocate(self, observation: abm.Observation) -> abm.Offers:
        n_users = observation.network.n_users
        if self._seeding and observation.terms.eligible is None:
            k = min(int(observation.budget), n_users)
            return abm.Offers.to_seeds(self.rng.choice(n_users, k, replace=False), n_users)
        return abm.Offers(self._amounts, self.rng.permutation(n_users))
