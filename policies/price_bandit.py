"""What DBP-UCB and K-MAB share: a bandit over 100 posted prices, quoted one user at a time."""

from collections.abc import Callable
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

import abm
from abm.arrays import FloatArray
from abm.compute import inlined

N_PRICES = 100
PRICES = 0.01 * np.arange(1, N_PRICES + 1)
"""In units of utility, as are the budget and what remains of it below."""

# A compiled policy keeps all it knows in one flat array. These are the places in it.
BUDGET, USERS, SCALE, ORIGINAL, ROUNDS, PICK, OFFERED, QUOTED, HEARD = range(9)
RATES = 9
COUNTS = RATES + N_PRICES

Variant = Annotated[
    Literal["paper", "original"],
    Field(description="As the GAC paper ran it, or as its inventors defined it."),
]


class PriceBandit(abm.Policy):
    """Keeps, for each price, the rate at which it was accepted and a count of its trials."""

    first_rate: float
    kernels: tuple[Callable[[FloatArray, int, float], float], Callable[[FloatArray, int, float, bool], None]]

    def __init__(self, variant: Variant = "paper") -> None:
        self.variant = variant

    def start(self, observation: abm.Observation, rng: np.random.Generator) -> None:
        self.state = np.zeros(COUNTS + N_PRICES)
        self.state[[SCALE, QUOTED]] = observation.terms.money_scale, -1
        self.state[ORIGINAL] = self.variant == "original"
        self.state[RATES:COUNTS] = self.first_rate
        self.state[COUNTS:] = 1

    def allocate(self, observation: abm.Observation) -> abm.CompiledQuotes:
        terms, n_users = observation.terms, observation.network.n_users
        self.state[BUDGET] = terms.budget / terms.money_scale
        self.state[USERS] = n_users if terms.eligible is None else terms.eligible.sum()
        return abm.CompiledQuotes(*self.kernels, self.state)

    def learn(self, outcome: abm.Outcome) -> None:
        """Learn from the answers to offers that someone else made. Our own were heard one by one."""
        if not self.state[HEARD]:
            offered = self.rng.permutation(np.flatnonzero(outcome.observed & (outcome.offers > 0)))
            for user, offer, adopted in zip(offered, outcome.offers[offered], outcome.adopted[offered], strict=True):
                self.kernels[1](self.state, user, offer, adopted)
        self.state[HEARD] = False


@inlined
def price_tried(state: FloatArray, user: int, offer: float) -> int:
    """Return the price that an answer speaks of, or -1: that just picked for this user, or the nearest to the offer."""
    quoted, state[QUOTED], state[HEARD] = state[QUOTED], -1, True
    if quoted == user:
        return int(state[PICK]) if state[OFFERED] or not state[ORIGINAL] else -1
    return min(max(round(offer / state[SCALE] * N_PRICES), 1), N_PRICES) - 1 if offer > 0 else -1
