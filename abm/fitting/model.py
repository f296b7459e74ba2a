"""A log with its network, its posterior, and the limits of what it can show."""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from abm.arrays import FloatArray
from abm.errors import AbmError
from abm.fitting.assignment import correlation
from abm.fitting.beliefs import FittedBeliefs
from abm.fitting.design import build_design
from abm.fitting.matching import Source, match
from abm.fitting.posterior import Posterior
from abm.fitting.presence import leavers, never_undone
from abm.fitting.reading import Records
from abm.network.network import Network

OnProgress = Callable[[float], None]

AIMED = 0.3
"""Offers that correlate this much with the leaning that users' columns foretell were not drawn by lot."""


class FittedModel:
    """The model fitted to [users, steps] choices and offers.

    Attributes:
        choices: 1 for the target, 0 for any other choice, and -1 for unknown.
        present: The users who had not left by the log's end.
    """

    def __init__(
        self,
        choices: NDArray[np.int8],
        offers: FloatArray,
        network: Network,
        lasting: bool,
        randomised: bool,
        progress: OnProgress = lambda share: None,
    ) -> None:
        self.choices, self.offers, self.network = choices, offers, network
        self.lasting, self.randomised = lasting, randomised
        self.present = ~leavers(choices, lasting)
        users = pd.DataFrame(index=network.labels) if network.users is None else network.users
        self.design = build_design(choices, offers, network, users, self.present, lasting, randomised)
        self.posterior = Posterior(self.design, progress)

    @classmethod
    def of(
        cls, records: Records, network: Any, users: Source | None, randomised: bool, progress: OnProgress
    ) -> "FittedModel":
        """Fit records that have a target."""
        if not isinstance(randomised, bool):
            raise AbmError(f"randomised is {randomised!r}, but it should be true or false.")
        network, places = match(records, network, users)
        shape = network.n_users, len(records.steps)
        choices, offers = np.full(shape, -1, np.int8), np.zeros(shape)
        choices[places] = records.adoptions().T
        if records.offers is not None:
            offers[places] = records.offers.T
        return cls(choices, offers, network, records.lasting or never_undone(choices), randomised, progress)

    def before(self, step: int) -> "FittedModel":
        """Fit again to the steps before this one, counting from 0."""
        choices, offers = np.ascontiguousarray(self.choices[:, :step]), self.offers[:, :step]
        return FittedModel(choices, offers, self.network, self.lasting, self.randomised)

    def beliefs(self) -> FittedBeliefs:
        """Return beliefs about the step after the log's last. They are the caller's own, to go on learning with."""
        return copy(self._beliefs)

    @cached_property
    def _beliefs(self) -> FittedBeliefs:
        return FittedBeliefs(self.posterior, self.present)

    def adopters(self) -> FloatArray:
        """Return the expected adopters at each step, among the users who had not yet left."""
        known = self.choices >= 0
        later = np.maximum.accumulate(known[:, ::-1], axis=1)[:, ::-1] | self.present[:, None]
        expected: FloatArray = np.sum(self.posterior.sites.before[:, 1:], axis=0, dtype=float, where=later)
        return expected

    def money_at(self, offer: float) -> tuple[float, float]:
        """Return the mean and the standard deviation of what an offer within the log's range adds to utility."""
        response, weights = self.design.response, self._knot_weights(offer)
        variance = weights @ self.posterior.covariance[response, response] @ weights
        return float(weights @ self.posterior.mean[response]), float(np.sqrt(variance))

    @cached_property
    def money_unknown(self) -> str | None:
        """Why the log cannot show what money does, or None if it can."""
        design, assignment = self.design, self.design.assignment
        by_lot = " If they were drawn by lot, say so with `randomised=True`."
        if not assignment.made:
            if self.offers.any() and design.repeated:
                return "The log's only offers came with users' first answers, or have none."
            return "The log has no offer with a known answer."
        if not assignment.between_users:
            return "At each step everyone had the same offer, so money cannot be told from a good week."
        answers = self.choices[design.counted & (self.offers > 0)]
        if len(answers) >= 20 and answers.all():
            return "Every offer in the log was taken, so it seems to list payments. List the refused offers too."
        if not self.randomised:
            if design.repeated and not self.lasting and not assignment.within_users:
                return f"Nobody's offer ever changed, so money cannot be told from who was picked for it.{by_lot}"
            if not assignment.by_lot.any() and assignment.aim > 0.05:
                return "The offers were aimed at those likeliest to adopt, so money cannot be told from who got it."
            if not assignment.by_lot.any() and assignment.foretold > 0.6:
                return "The offers were aimed so closely by users' past choices that money cannot be told from habit."
            if (self.lasting or not design.repeated) and self._aim_by_traits() > AIMED:
                return f"The offers were aimed by the users' columns, so money cannot be told from who got it.{by_lot}"
        weights = self._knot_weights(design.typical_offer)
        prior = weights @ self.posterior.prior()[design.response, design.response] @ weights
        if self.money_at(design.typical_offer)[1] ** 2 > 0.3 * prior:
            return "The offers were too few, or changed too little, to tell what money does."
        return None

    @property
    def unpayable(self) -> str | None:
        """The error for whoever asks what offers would do, if the log cannot show it."""
        return (
            self.money_unknown
            and f"What offers would do is not known. {self.money_unknown} Advice proposes a pilot that will tell."
        )

    def _knot_weights(self, offer: float) -> FloatArray:
        knots = np.append(0, self.design.knots)
        return np.array([np.interp(offer, knots, unit) for unit in np.eye(len(knots))[1:]])

    def _aim_by_traits(self) -> float:
        """Return how closely offers follow the leaning that traits foretell, at the step where they do so least."""
        leaning, correlations = self.design.leaning @ self.posterior.mean, []
        for step in np.flatnonzero(self.design.assignment.by_lot):
            users = self.design.counted[:, step]
            found = correlation(self.design.rows.positions[users, step].astype(float), leaning[users])
            correlations.append(abs(found) - 2 / users.sum() ** 0.5)
        return float(min(correlations, default=0))
