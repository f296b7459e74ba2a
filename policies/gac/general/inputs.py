"""What the networks read. No input names a user or an option, or grows with the network or the unit of money."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

import abm
from abm.arrays import Float32Array, FloatArray, IntArray
from abm.compute import USERS_PER_BLOCK, in_blocks, kernel, prefetch
from abm.inference import ChanceTable, NormalPrices

SHARED = ("price", "price_for_worth", "adopted", "reach")
"""The features of a user that their neighbours see. `_fill_means` is written for four."""

USER = (*SHARED, "deviation", "local_lead", "influencers", "followers")
CAMPAIGN = ("rate", "last_step", "late", "early", "noise", "adoption", "vouchers", "together")

EDGES_AHEAD = 48
"""How early a neighbour's row is asked for from memory."""

LEAD_MEMORY = 0.8
NOISY_DEVIATION = 0.3
"""The deviation of a price, in utility, among the noisier people that training covers."""

MARGINAL_OVER_MEAN = 1.5
"""The dearest adopter who is bought costs about this much more than the mean, for their reach."""


class Inputs(NamedTuple):
    """One step's inputs: a row per user of `USER`, its means over neighbours for `SHARED`, and `CAMPAIGN`.

    Each column lies together in memory, since NumPy is slow along rows this short.
    """

    users: Float32Array
    influencers: Float32Array
    followers: Float32Array
    campaign: Float32Array

    def take(self, rows: slice | NDArray[np.int64]) -> "Inputs":
        return Inputs(self.users[rows], self.influencers[rows], self.followers[rows], self.campaign)


class InputReader:
    """Turns beliefs into inputs, and remembers how far the target leads around each user."""

    def __init__(self, network: abm.Topology) -> None:
        self._network = network
        self._mean_over_influencers = network.matrix(network.inverse_in_degree()).astype(np.float32)
        degrees = np.array([network.in_degree, network.out_degree], dtype=np.float32)
        self._degrees = np.minimum(np.log1p(degrees), 5) / 2 - 1
        self._lead = np.zeros(network.n_users, dtype=np.float32)
        self._steps_seen = 0

    def learn(self, outcome: abm.Outcome) -> None:
        """Spread the lead one edge further, so that in time it covers a user's whole community."""
        own = (outcome.adopted - _adoption(outcome)) * outcome.observed
        self._lead = (LEAD_MEMORY * (self._mean_over_influencers @ self._lead) + 0.6 * own).astype(np.float32)
        self._steps_seen += 1

    def read(self, observation: abm.Observation, prices: NormalPrices, reach: FloatArray, unit: float) -> Inputs:
        """Count `unit` of money as 1, and hold each input to about the range that training covers."""
        network, terms, rate = self._network, observation.terms, rate_of(observation, reach, unit)
        left = max(observation.campaign.steps - observation.step, 0)
        price, deviation, worth = np.array([prices.mean / unit, prices.deviation / unit, reach], dtype=np.float32)
        price_for_worth = (price / (rate * worth + deviation)).clip(-1, 2)
        shared = price.clip(-1, 1), price_for_worth, observation.adopted, np.log(worth.clip(1, 100))
        users = np.array([*shared, np.minimum(4 * deviation, 2), self._lead, *self._degrees]).T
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
        rows = np.ascontiguousarray(users[:, : len(SHARED)])  # one look-up in memory then finds all of a neighbour's
        influencers = _neighbour_means(network.in_starts, network.sources, rows)
        followers = _neighbour_means(network.out_starts, network.out_targets, rows)
        return Inputs(users, influencers, followers, np.array(campaign, dtype=np.float32))


def _neighbour_means(starts: IntArray, neighbours: IntArray, rows: Float32Array) -> Float32Array:
    """Return the mean of the neighbours' rows for each user (Eq. 6 of the GAC paper), or 0 if they have none."""
    columns = np.empty(rows.T.shape, dtype=np.float32)
    in_blocks(_fill_means, len(rows), USERS_PER_BLOCK, starts, neighbours, rows, columns)
    return columns.T


@kernel
def _fill_means(
    start: int, stop: int, starts: IntArray, neighbours: IntArray, rows: Float32Array, columns: Float32Array
) -> None:
    for user in range(start, stop):
        first = second = third = fourth = np.float32(0)
        for slot in range(starts[user], starts[user + 1]):
            prefetch(rows, len(SHARED) * neighbours[min(slot + EDGES_AHEAD, len(neighbours) - 1)], 1)
            other = np.uint32(neighbours[slot])
            first, second = first + rows[other, 0], second + rows[other, 1]
            third, fourth = third + rows[other, 2], fourth + rows[other, 3]
        for feature, total in enumerate((first, second, third, fourth)):
            columns[feature, user] = total / max(starts[user + 1] - starts[user], 1)


def rate_of(observation: abm.Observation, reach: FloatArray, unit: float) -> float:
    """Return the units that an adopter is worth, going by the last step's payments or else by the budget."""
    paid, rate = observation.paid / unit, (observation.budget / unit / len(reach)) ** 0.5
    if spent := paid.sum():
        rate = MARGINAL_OVER_MEAN * (paid * paid / np.maximum(reach, 1)).sum() / spent
    return float(min(max(rate, 0.02), 3))


def normal_prices_from(table: ChanceTable) -> tuple[NormalPrices, float]:
    """Return the normal prices that give a table's first and last chances, and a unit that makes them look usual.

    A fit gives only chances, so the unit is chosen to match training, and all variance is treated as noise.
    """
    unpaid, paid = ndtri(table.chances[:, [0, -1]].clip(1e-6, 1 - 1e-6)).T
    deviation = table.amounts[-1] / np.maximum(paid - unpaid, 0.05)
    usual = float(np.median(deviation))
    return NormalPrices.unbounded(-unpaid * deviation, deviation, usual**2), usual / NOISY_DEVIATION


def _adoption(answers: abm.Observation | abm.Outcome) -> float:
    return int(np.count_nonzero(answers.adopted)) / max(int(np.count_nonzero(answers.observed)), 1)
