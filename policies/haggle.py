"""A rule of thumb that any claim of a lead should be set beside."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

import abm


class Haggle(abm.Policy):
    """Lowers each user's offer after a yes, raises it after a no, and serves the cheapest per follower first."""

    orders = True

    def __init__(
        self,
        opening: Annotated[float, Field(ge=0, le=1, description="The first offer, as a share of money_scale.")] = 0.3,
        concession: Annotated[float, Field(gt=0, le=1, description="How far an offer moves, in the same unit.")] = 0.05,
    ) -> None:
        self.opening, self.concession = opening, concession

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
        change = self.concession * self._terms.money_scale * (1.0 * too_low - enough)
        self._bids = np.clip(self._bids + change, 0, self._terms.max_offer)
