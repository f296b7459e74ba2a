"""What the networks read. No input names a user or an option, or grows with the network or the unit of money."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

import abm
from abm.arrays import FloatArray
from abm.inference import ChanceTable, NormalPrices

Singles = NDArray[np.float32]

SHARED = ("price", "price_for_worth", "adopted", "reach")
"""The features of a user that their neighbours see."""

USER = (*SHARED, "deviation", "local_lead", "influencers", "followers")
CAMPAIGN = ("rate", "last_step", "late", "early", "noise", "adoption", "vouchers", "together")

LEAD_MEMORY = 0.8
NOISY_DEVIATION = 0.3
"""The deviation of a price, in utility, among the noisier people that training covers."""

MARGINAL_OVER_MEAN = 1.5
"""The dearest adopter who is bought costs about this much more than the mean, for their reach."""


class Inputs(NamedTuple):
    """One step's inputs: a row per user of `USER`, its means over neighbours for `SHARED`, and `CAMPAIGN`."""

    users: Singles
    influencers: Singles
    followers: Singles
    campaign: Singles

    def take(self, rows: slice | NDArray[np.int64]) -> "Inputs":
        return Inputs(self.users[rows], self.influencers[rows], self.followers[rows], self.campaign)


class InputReader:
    """Turns beliefs into inputs, and remembers how far the target leads around each user."""

    def __init__(self, network: abm.Topology) -> None:
        self._matrix = network.matrix().astype(np.float32)
        degrees = np.array([network.in_degree, network.out_degree], dtype=np.float32)
        self._in_share, self._out_share = 1 / np.maximum(degrees, 1)
        self._degrees = np.minimum(np.log1p(degrees), 5) / 2 - 1
        self._lead = np.zeros(network.n_users, dtype=np.float32)
        self._steps_seen = 0

    def learn(self, outcome: abm.Outcome) -> None:
        """Spread the lead one edge further, so that in time it covers a user's whole community."""
        own = (outcome.adopted - _adoption(outcome)) * outcome.observed
        self._lead = (LEAD_MEMORY * self._in_share * (self._matrix @ self._lead) + 0.6 * own).astype(np.float32)
        self._steps_seen += 1

    def read(self, observation: abm.Observation, prices: NormalPrices, reach: FloatArray, unit: float) -> Inputs:
        """Count `unit` of money as 1, and hold each input to about the range that training covers."""
        terms, rate, left = (
            observation.terms,
            rate_of(observation, reach, unit),
            max(observation.campaign.steps - observation.step, 0),
        )
        price, deviation = prices.mean / unit, prices.deviation / unit
        shared = np.empty((len(reach), len(SHARED)), dtype=np.float32)
        shared[:, 0] = price.clip(-1, 1)
        shared[:, 1] = (price / (rate * reach + deviation)).clip(-1, 2)
        shared[:, 2] = observation.adopted
        shared[:, 3] = np.log(reach.clip(1, 100))
        users = np.column_stack([shared, np.minimum(4 * deviation, 2).astype(np.float32), self._lead, *self._degrees])
        campaign = [
            np.log(rate) / 2 + 0.5,
            1 / (1 + left),
            5 / (5 + left),
            3 / (3 + self._steps_seen),
            min(3 * prices.noise**0.5 / unit, 1.5),
            _adoption(observation),
            bool(terms.vouchers),
            terms.delivery == "together",
        ]
        influencers = (self._matrix @ shared) * self._in_share[:, None]  # Eq. 6 of the GAC paper
        followers = (self._matrix.T @ shared) * self._out_share[:, None]
        return Inputs(users, influencers, followers, np.array(campaign, dtype=np.float32))


def rate_of(observation: abm.Observation, reach: FloatArray, unit: float) -> float:
    """Return the units that an adopter is worth, going by the last step's payments or else by the budget."""
    paid, rate = observation.paid / unit, (observation.budget / unit / len(reach)) ** 0.5
    if spent := paid.sum():
        rate = MARGINAL_OVER_MEAN * (paid * paid / np.maximum(reach, 1)).sum() / spent
    return float(min(max(rate, 0.02), 3))


def prices_behind(table: ChanceTable) -> tuple[NormalPrices, float]:
    """Return the normal prices that give a table's first and last chances, and a unit that makes them look usual.

    A fit knows chances, and has no unit of utility. All of its doubt counts as noise.
    """
    unpaid, paid = ndtri(table.chances[:, [0, -1]].clip(1e-6, 1 - 1e-6)).T
    deviation = table.amounts[-1] / np.maximum(paid - unpaid, 0.05)
    usual, unbounded = float(np.median(deviation)), np.full(len(deviation), np.inf)
    return NormalPrices(-unpaid * deviation, deviation, -unbounded, unbounded, usual**2), usual / NOISY_DEVIATION


def _adoption(answers: abm.Observation | abm.Outcome) -> float:
    return int(np.count_nonzero(answers.adopted)) / max(int(np.count_nonzero(answers.observed)), 1)
