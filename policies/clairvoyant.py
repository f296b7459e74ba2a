"""What knowing everyone's price would achieve: a reference for other policies, not an optimum."""

import numpy as np

import abm
from policies.reach import reach_of


class Clairvoyant(abm.Policy):
    """Knows every price and weight, and pays each user exactly their price, best value first."""

    worlds = ("choice", "cascade")
    needs = ("prices", "weights", "best_seeds")

    def start(self, observation: abm.Observation, rng: np.random.Generator) -> None:
        if observation.campaign.world == "choice":
            self._reach = reach_of(observation.network, observation.privileged["weights"])

    def allocate(self, observation: abm.Observation) -> abm.Offers:
        if observation.campaign.world == "cascade":
            return abm.Offers.to_seeds(observation.privileged["best_seeds"], observation.network.n_users)
        prices = observation.privileged["prices"]
        for_sale = np.flatnonzero((prices > 0) & (prices <= 1))  # no offer can be above 1
        queue = for_sale[np.argsort(prices[for_sale] / self._reach[for_sale], kind="stable")]
        bought = queue[np.cumsum(prices[queue]) <= observation.budget]
        amounts = np.zeros(len(prices))
        amounts[bought] = prices[bought]
        return abm.Offers(amounts)
