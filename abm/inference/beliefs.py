"""Each user's price and reach, as far as a log shows them."""

import numpy as np

from abm.arrays import FloatArray, IntArray, frozen
from abm.compute import in_blocks
from abm.inference.covariates import ColumnEffects, design_matrix
from abm.inference.posterior import Prediction, blank_posterior, fill_weights, shift_gaps, total_weights
from abm.inference.predict import Transition, advance
from abm.inference.prior import BLOCK, Prior
from abm.inference.reach import next_reach
from abm.inference.response import NormalPrices
from abm.inference.update import observe
from abm.inference.volatility import DRIFT, NOISE, Volatility
from abm.log import TARGET, UNKNOWN, Outcome
from abm.policy.observation import Observation

FIRST_REACH_ROUNDS = 8
"""Later steps start from the reach of the step before, and need one round each."""

LONGEST_GAP = 3
"""A user who is not observed is taken to keep their last choice for this many steps, and then to have left."""

FIRST_RATE, LEAST_RATE, MOST_RATE = 0.1, 0.01, 100.0
RATE_MEMORY = 0.5
RATE_FACTOR = 1.6
"""The rate is the utility paid for an adopter at the margin, which is about this many times that paid on average."""


class Beliefs:
    """What is believed of the users, from their choices and the offers that they had, whoever made those.

    Start from the observation of step 1, whose choices are the unpaid favourites or unknown, and pass each step's
    outcome to `learn`. Everything else describes the next step, has one value per user, and is in money.

    Attributes:
        prices: All that is known of the prices.
        reach: What each user's adoption is worth in adopters: 1, plus what it saves on their followers.
    """

    def __init__(self, observation: Observation) -> None:
        campaign, favourites = observation.campaign, observation.choices
        self._network = network = campaign.network
        self._scale, n_users = campaign.money_scale, network.n_users
        self._posterior = blank_posterior(network, campaign.n_options, favourites)
        self._prior = Prior(self._posterior, network, campaign.n_options, favourites)
        self._prediction = Prediction.blank(n_users)
        self._volatility = Volatility(n_users)
        design = design_matrix(campaign.users)
        self._effects = ColumnEffects(design) if design.shape[1] else None
        self._choices = np.full(n_users, UNKNOWN, dtype=np.int16)  # the last that is known of each user
        self._unseen_steps = np.zeros(n_users, dtype=np.int32)
        self._rate = FIRST_RATE
        self._per_edge = np.empty(network.n_edges)
        self.reach: FloatArray = np.ones(n_users)
        self._advance(favourites)
        self._update_reach(FIRST_REACH_ROUNDS)

    def learn(self, outcome: Outcome) -> None:
        """Take in one step's offers and choices. A user whose choice is unknown teaches nothing."""
        choices, offers = outcome.choices, frozen(outcome.offers / self._scale)
        from_nothing = self._choices.max() == UNKNOWN
        if from_nothing:  # these choices were made under influence too, and they are the best guess at whose
            self._advance(choices)
        self._volatility.learn(self._prediction, choices, offers)
        noise = self._volatility.variances[NOISE]
        shifts = self._effects.learn(self._prediction, choices, offers, noise) if self._effects else None
        in_blocks(observe, len(choices), BLOCK, self._posterior, self._prediction, choices, offers, noise)
        if shifts is not None:
            shift_gaps(self._posterior, shifts)
        self._prior.refit()
        self._track_rate(choices, offers)
        self._advance(choices)
        self._update_reach(FIRST_REACH_ROUNDS if from_nothing else 1)

    @property
    def price(self) -> FloatArray:
        """The mean of the offer that would just win each user. It is negative for those who would adopt unpaid."""
        return self.prices.mean

    @property
    def deviation(self) -> FloatArray:
        """The standard deviation of each price, with any noise in the user's choices."""
        return self.prices.deviation

    @property
    def susceptibility(self) -> FloatArray:
        """The sum of each user's in-weights and habit, in utility."""
        return total_weights(self._posterior)

    def chances(self, offers: FloatArray) -> FloatArray:
        """Return each user's chance of adopting with these offers."""
        return self.prices.chances(offers)

    def weights(self) -> FloatArray:
        """Return each edge's estimated weight."""
        weights = np.empty(self._network.n_edges)
        fill_weights(self._posterior, self._network, weights)
        return weights

    def _track_rate(self, choices: IntArray, offers: FloatArray) -> None:
        """Estimate what the provider pays for an adopter at the margin, which reach depends on, from what was paid."""
        paid = offers * (choices == TARGET)
        if spent := paid.sum():
            rate = np.clip(RATE_FACTOR * (paid**2 / self.reach).sum() / spent, LEAST_RATE, MOST_RATE)
            self._rate = self._rate**RATE_MEMORY * rate ** (1 - RATE_MEMORY)

    def _advance(self, choices: IntArray) -> None:
        """Predict the step after these choices."""
        network, volatility, unseen = self._network, self._volatility, choices == UNKNOWN
        self._unseen_steps = (self._unseen_steps + 1) * unseen
        now = np.where(unseen & (self._unseen_steps <= LONGEST_GAP), self._choices, choices)
        moves, self._choices = np.column_stack([self._choices, now]), now
        variances = volatility.variances[NOISE], volatility.variances[DRIFT]
        transition = Transition(network.in_starts, network.sources, moves, self._prior.unevenness, *variances)
        in_blocks(advance, network.n_users, BLOCK, self._posterior, self._prediction, transition)
        if not volatility.steady:
            self._prediction.refused.fill(-np.inf)
            self._prediction.accepted.fill(np.inf)
        prediction, scale = self._prediction, self._scale
        in_utility = prediction.price, prediction.deviation, prediction.refused, prediction.accepted
        self.prices = NormalPrices._make(
            [*(frozen(each * scale) for each in in_utility), float(variances[0]) * scale**2]
        )

    def _update_reach(self, rounds: int) -> None:
        for _ in range(rounds):
            fill_weights(self._posterior, self._network, self._per_edge)
            arguments = self._network, self._per_edge, self._prediction, self._choices, float(self._rate)
            self.reach = next_reach(self.reach, *arguments)
