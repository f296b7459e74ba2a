"""What knowing everyone's price would achieve: a reference for other policies, not an optimum."""

import numpy as np

import abm
from abm.arrays import FloatArray
from policies.reach import reach_of


class Clairvoyant(abm.Policy):
    """Knows every price and weight, and pays each user exactly their price, best value first."""

    worlds = ("choice", "cascade")
    needs = ("prices", "weights", "best_seeds")

    def start(self, observation: abm.Observation, rng: np.random.Generator) -> None:
        self._reach: FloatArray | None = None

    def allocate(self, observation: abm.Observation) -> abm.Offers:
        facts, terms = observation.privileged, observation.terms
        if "best_seeds" in facts:
            return abm.Offers.to_seeds(facts["best_seeds"], observation.network.n_users)
        if self._reach is None:  # fitted weights can be negative, and nobody is worth nothing
            self._reach = np.maximum(reach_of(observation.network, facts["weights"]), 0.01)
        prices = facts["prices"]
        if terms.vouchers:  # the least that is enough, rounding aside
            enough = np.searchsorted(terms.vouchers, prices * (1 - 1e-13))
            prices = np.array([*terms.vouchers, np.inf])[enough] * (prices > 0)
        wanted = (prices > 0) & (prices <= terms.max_offer) & (True if terms.eligible is None else terms.eligible)
        for_sale = observation.order[wanted[observation.order]]
        queue = for_sale[np.argsort(prices[for_sale] / self._reach[for_sale], kind="stable")]
        bought = queue[np.cumsum(prices[queue]) <= observation.budget]
        amounts = np.zeros(len(prices))
        amounts[bought] = prices[bought]
        return abm.Offers(amounts)
