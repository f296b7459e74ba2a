"""A rule of thumb that any claim of a lead should be set beside."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

import abm

LEAST_BID = 0.01


class Haggle(abm.Policy):
    """Lowers each user's offer after a yes, raises it after a no, and serves the cheapest per follower first."""

    orders = True

    def __init__(
        self,
        opening: Annotated[float, Field(gt=0, le=1, description="The first offer, as a share of money_scale.")] = 0.3,
        cut: Annotated[float, Field(ge=0, lt=1, description="The share by which an offer falls after a yes.")] = 0.1,
        rise: Annotated[float, Field(ge=0, le=10, description="The share by which it rises after a no.")] = 0.3,
    ) -> None:
        self.opening, self.cut, self.rise = opening, cut, rise

    def start(self, observation: abm.Observation, rng: np.random.Generator) -> None:
        self._terms = terms = replace(observation.terms, eligible=None)
        self._bids = np.full(observation.network.n_users, min(self.opening * terms.money_scale, terms.max_offer))

    def allocate(self, observation: abm.Observation) -> abm.Offers:
        amounts, _ = observation.terms.capped(self._bids)
        return abm.Offers(amounts, observation.ranked(-amounts / (1 + observation.network.out_degree)))

    def learn(self, outcome: abm.Outcome) -> None:
        # A no to less than the bid, or a yes to more, says nothing of the bid.
        meant, _ = self._terms.capped(self._bids)
        too_low = outcome.observed & ~outcome.adopted & (outcome.offers >= meant)
        enough = outcome.adopted & (outcome.offers <= self._bids)
        bids = self._bids * (1 + self.rise * too_low - self.cut * enough)
        self._bids = np.clip(bids, LEAST_BID * self._terms.max_offer, self._terms.max_offer)
