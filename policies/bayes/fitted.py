"""`bayes` on a real campaign: it starts from the fit to the log, and knows nothing of the people who were drawn."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

import abm
from abm.arrays import FloatArray, IntArray
from abm.inference import ChanceTable, plan_offers

USUAL_VALUE = 25.0
"""Unless the provider says, an adopter-step is worth this many of the largest offer: a budget is to be spent."""

LOTTERY = 0.02
"""The share of each step's money that goes to users drawn by lot, so that later logs still show what money does."""

MOST_DRAWN, PILOT_SHARE = 0.05, 0.5
"""The largest share of the users who get an offer from that lottery, and from a pilot."""

LAST_STEP_SHARE = 0.4
"""The last step must be able to pay for every offer, so it can spend only about this much of its share of a total."""

SHARES = np.array([0, 0.125, 0.25, 0.375, 0.5, 0.75, 1])
"""Without vouchers, the amounts to choose among, as shares of the largest offer."""

MEMORY, MOST_REMEMBERED = 0.5, 1
"""Groups catch up on recent payments, the log's included: each step back counts for this share of the one after it,
and all together for no more than this many steps' budgets. So an old lottery does not decide the whole campaign."""

Revalue = Callable[[abm.Observation, ChanceTable, FloatArray], FloatArray]


class FittedAdviser:
    """Pays where the chance gained, times the user's reach, is greatest for the expected cost."""

    def __init__(self, fitted: abm.FittedPopulation, rng: np.random.Generator) -> None:
        self.beliefs, self._knows_money, self._rng = fitted.model.beliefs(), not fitted.model.money_unknown, rng
        recent = slice(-10, None)
        paid = fitted.model.offers[:, recent] * (fitted.model.choices[:, recent] == 1)
        self._paid: FloatArray = paid @ MEMORY ** np.arange(paid.shape[1])[::-1]

    def allocate(
        self,
        observation: abm.Observation,
        revalue: Revalue,
        adopter_value: float | None,
        groups: IntArray | None,
        floor: float,
    ) -> abm.Offers:
        terms, n_users = observation.terms, observation.network.n_users
        amounts = np.array([0, *terms.vouchers]) if terms.vouchers else terms.max_offer * SHARES
        if not terms.limit:
            return abm.Offers(np.zeros(n_users))
        if not self._knows_money:  # a pilot, counted at face value
            return abm.Offers(
                self._lottery(terms, amounts, np.ones((n_users, len(amounts))), terms.budget, PILOT_SHARE)
            )

        reach, mean_reaches = self.beliefs.reach(
            max(observation.campaign.steps - observation.step + 1, terms.steps_left)
        )
        # An early adoption has more steps in which to spread, so early steps get more of a total.
        pace = np.maximum(mean_reaches[-terms.steps_left :], 1e-9) ** 2
        pace[0] *= LAST_STEP_SHARE
        budget = min(max(terms.remaining * pace[-1] / pace.sum(), terms.budget), terms.limit)
        table = ChanceTable(amounts, np.column_stack([self.beliefs.chances(amount) for amount in amounts]))
        drawn = self._lottery(
            terms, amounts, np.maximum(table.chances, budget / terms.remaining), LOTTERY * budget, MOST_DRAWN
        )
        others = replace(
            terms,
            eligible=(drawn == 0) if terms.eligible is None else terms.eligible & (drawn == 0),
            face_limit=max(terms.remaining - drawn.sum(), 1e-9),
        )
        worth, rest = revalue(observation, table, reach), budget - float(drawn @ _chances_at(table, drawn))
        value = USUAL_VALUE * terms.max_offer if adopter_value is None else adopter_value
        paid = self._paid * min(MOST_REMEMBERED * budget / (self._paid.sum() or 1), 1)
        seen = replace(observation, terms=others)
        planned = plan_offers(
            seen, table, worth, budget=rest, adopter_value=value, groups=groups, floor=floor, paid=paid
        )
        # A plan can pass its limits a little. Even if all offers are taken, they must not cost more than is left.
        offers = drawn + others.send(replace(planned, chances=np.zeros(n_users)))
        return abm.Offers(offers, planned.order, _chances_at(table, offers), budget)

    def learn(self, outcome: abm.Outcome) -> None:
        self._paid = MEMORY * self._paid + outcome.paid
        self.beliefs.learn(np.where(outcome.observed, outcome.adopted, -1), outcome.offers)

    def _lottery(
        self, terms: abm.Terms, amounts: FloatArray, chances: FloatArray, budget: float, most: float
    ) -> FloatArray:
        """Draw offers of any size that should cost the budget, for at most a share of those who may get one."""
        undecided = ~self.beliefs.settled if terms.eligible is None else terms.eligible & ~self.beliefs.settled
        users = self._rng.choice(np.flatnonzero(undecided), int(most * undecided.sum() + 0.5), replace=False)
        sizes = self._rng.integers(1, len(amounts), len(users))
        offers = np.zeros(len(chances))
        costs = amounts[sizes] * chances[users, sizes]
        # The offer that straddles the budget goes out by lot too, or a small campaign would never explore.
        fits = (np.cumsum(costs) - costs * self._rng.random() <= budget) & (np.cumsum(costs) <= terms.budget)
        offers[users] = amounts[sizes] * fits
        return offers


def _chances_at(table: ChanceTable, offers: FloatArray) -> FloatArray:
    chances: FloatArray = table.chances[np.arange(len(offers)), np.searchsorted(table.amounts, offers)]
    return chances
