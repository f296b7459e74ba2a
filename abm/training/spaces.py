"""How a campaign looks to a reinforcement learner, and how its actions become offers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Space
from numpy.typing import ArrayLike, NDArray

from abm.errors import AbmError
from abm.policy.observation import Observation
from abm.policy.offers import Offers

Values = NDArray[np.float32]


@dataclass(frozen=True)
class Spaces:
    """Observations and actions, with money as a share of the largest offer.

    Attributes:
        seeds: Whether an action ranks the users as seeds, rather than giving their offers.
        ordered: Whether it has a second column, by which users are served, highest first.
    """

    n_users: int
    n_options: int
    seeds: bool
    ordered: bool

    def observation_space(self) -> Space[Any]:
        return Box(0, 1, (self.n_users, 1 + self.n_options))

    def action_space(self) -> Space[Any]:
        return Box(0, 1, self._action_shape)

    def features(self, observation: Observation) -> Values:
        """Return a row per user: their last offer, then their last choice, one-hot, or zeros if it is unknown."""
        offers = np.minimum(observation.offers / observation.terms.max_offer, 1)  # a log may hold larger ones
        chosen = observation.choices[:, None] == np.arange(self.n_options)
        return np.hstack([offers[:, None], chosen], dtype=np.float32)

    def offers(self, action: ArrayLike, observation: Observation) -> Offers:
        values = np.asarray(action, dtype=np.float64)
        if values.shape != self._action_shape or not np.isfinite(values).all():
            count = "two finite numbers" if self.ordered else "one finite number"
            raise AbmError(f"An action should be {count} for each of the {self.n_users:,} users.")
        if self.seeds:
            return Offers(np.ones(self.n_users), observation.ranked(values))
        shares, order = (values[:, 0], observation.ranked(values[:, 1])) if self.ordered else (values, None)
        return Offers(shares * observation.terms.max_offer, order)

    @property
    def _action_shape(self) -> tuple[int, ...]:
        return (self.n_users, 2) if self.ordered else (self.n_users,)
