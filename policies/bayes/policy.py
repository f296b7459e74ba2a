"""The policy: learn from each step, then spend the next one's money where it gains the most."""

import math
from functools import partial
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

import abm
from abm.arrays import FloatArray, IntArray
from abm.compute import USERS_PER_BLOCK, in_blocks
from abm.inference import Beliefs, ChanceTable, plan_offers
from policies.bayes.fitted import FittedAdviser
from policies.bayes.pacing import paced_budget
from policies.bayes.pricing import probing_now, reach_now, response_to

DEFAULT_ADOPTER_VALUE = 2.0
"""What an adopter is worth per step unless the provider says, in units of utility or, if they are larger, vouchers."""

CALIBRATION_RATE = 0.7
FIRST_CALIBRATION, LEAST_CALIBRATION, MOST_CALIBRATION = 0.82, 0.1, 2.0
"""A factor on every chance. It starts low: a normal's tail overstates how many of those who refuse are cheap."""

AdopterValue = Annotated[
    Annotated[float, Field(ge=0.001)] | None,
    Field(description="The most money that one adopter is worth per step. Raise it to spend spare budget."),
]
FairBy = Annotated[str | None, Field(description="A column of the users, whose groups each get a share of the money.")]
Floor = Annotated[float, Field(ge=0, le=1, description="How much of its share by head count each group gets at least.")]


class Bayes(abm.Policy):
    """Learns each user's price and influence from the choices it sees, and pays where that gains the most."""

    orders = True
    reads_fit = True
    _beliefs: Beliefs | None = None
    _fitted: FittedAdviser | None = None

    def __init__(self, adopter_value: AdopterValue = None, fair_by: FairBy = None, floor: Floor = 0.8) -> None:
        self.adopter_value = adopter_value
        self.fair_by = fair_by
        self.floor = floor

    def refusal(self, campaign: abm.Campaign) -> str | None:
        if self.fair_by is None or self.fair_by in campaign.users.columns:
            return None
        columns = ", ".join(f'"{name}"' for name in campaign.users.columns) or "none"
        return f'fair_by is "{self.fair_by}", but the users have no such column. Their columns are: {columns}.'

    def idle_options(self, campaign: abm.Campaign) -> tuple[str, ...]:
        return ("floor",) if self.fair_by is None else ()

    def describe(self) -> str:
        shown = abm.chosen_options(self) | ({"floor": None} if self.fair_by is None else {})
        return ", ".join(f"{name}={value}" for name, value in shown.items() if value is not None)

    def start(self, observation: abm.Observation, rng: np.random.Generator) -> None:
        self._campaign = campaign = observation.campaign
        fitted = campaign.fitted if self.reads_fit and isinstance(campaign.fitted, abm.FittedPopulation) else None
        self._fitted = None if fitted is None else FittedAdviser(fitted, rng)
        self._beliefs = None if self._fitted else Beliefs(observation)
        self._calibration = FIRST_CALIBRATION
        unit = max(campaign.money_scale, campaign.terms.max_offer)
        self._most_per_adopter = self.adopter_value or DEFAULT_ADOPTER_VALUE * unit
        self._paid = np.zeros(campaign.network.n_users)
        self._groups: IntArray | None = None
        if self.fair_by is not None:
            self._groups = pd.factorize(campaign.users[self.fair_by])[0]  # those with no value are one more group

    def allocate(self, observation: abm.Observation) -> abm.Offers:
        if self._fitted:
            return self._fitted.allocate(
                observation, self.fitted_valuation, self.adopter_value, self._groups, self.floor
            )
        terms, (reach, probing, budget) = observation.terms, self.valuation(observation)
        response = response_to(terms, self.beliefs.prices, probing, self._calibration)
        return plan_offers(
            observation,
            response,
            reach,
            budget=budget,
            adopter_value=self._most_per_adopter,
            groups=self._groups,
            floor=self.floor,
            paid=self._paid,
        )

    def valuation(self, observation: abm.Observation) -> tuple[FloatArray, FloatArray | float, float | None]:
        """Return what each adoption is worth now, how far to probe below the best offers, and what to spend."""
        probing = probing_now(observation.terms)
        respond = partial(response_to, observation.terms, probing=probing, calibration=1.0)
        budget = paced_budget(observation, self.beliefs, respond, self._most_per_adopter)
        return reach_now(observation, self.beliefs.reach), probing, budget

    def fitted_valuation(self, observation: abm.Observation, table: ChanceTable, reach: FloatArray) -> FloatArray:
        """Return what each adoption is worth in a real campaign, given the chances and the reach that its fit finds."""
        return reach

    def learn(self, outcome: abm.Outcome) -> None:
        if self._fitted:
            return self._fitted.learn(outcome)
        self._paid += outcome.paid
        self._calibrate(outcome)
        self.beliefs.learn(outcome)

    def _calibrate(self, outcome: abm.Outcome) -> None:
        """Correct for any lasting difference between what offers were expected to cost and what they did."""

        def expected_cost(start: int, stop: int) -> float:
            offers, chances = outcome.offers[start:stop], self.beliefs.prices.take(slice(start, stop)).chances
            return float((offers * np.minimum(self._calibration * chances(offers), 1) * observed[start:stop]).sum())

        observed = outcome.observed
        expected, actual = sum(in_blocks(expected_cost, len(observed), USERS_PER_BLOCK)), outcome.paid.sum()
        if expected + actual > 0:
            change = math.exp(CALIBRATION_RATE * (actual - expected) / (actual + expected))
            self._calibration = min(max(self._calibration * change, LEAST_CALIBRATION), MOST_CALIBRATION)

    def estimated_weights(self) -> FloatArray:
        return (self._fitted or self).beliefs.weights()

    @property
    def prices(self) -> pd.DataFrame:
        """One row per user: the `price` expected at the next step, its `uncertainty`, and the user's `reach`.

        The index says that these people are simulated, so that neither a printed table nor a saved one passes for
        advice about real people who share their names. That comes from `abm.fit`.
        """
        beliefs = self.beliefs
        mean, deviation, refused, most, _ = beliefs.prices
        least = np.maximum(refused, 0)
        price, uncertainty = np.clip(mean, least, most), np.minimum(deviation, (most - least) / 2)
        users = self._campaign.network.labels.rename("simulated user")
        return pd.DataFrame({"price": price, "uncertainty": uncertainty, "reach": beliefs.reach}, index=users)

    @property
    def influence(self) -> pd.DataFrame:
        """One row per edge: its `source`, its `target` and the estimated `influence` of the one on the other."""
        weights, network = self.estimated_weights(), self._campaign.network
        ends = {"source": network.labels[network.sources], "target": network.labels[network.targets]}
        return pd.DataFrame(ends | {"influence": weights}).rename_axis(None if self._fitted else "simulated tie")

    @property
    def beliefs(self) -> Beliefs:
        if self._fitted:
            raise abm.AbmError("On a real campaign, ask the fit: it has `chances`, `effects` and `advise`.")
        if self._beliefs is None:
            raise abm.AbmError("This bayes policy has learned nothing yet. Pass it to abm.run first.")
        return self._beliefs
