"""What a policy is shown. Nothing here leads back to the world, and every array is read-only."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from abm.arrays import FloatArray, IntArray, frozen
from abm.log import Answers, Privileged
from abm.network.topology import Topology
from abm.policy.terms import Terms
from abm.population import PopulationModel


@dataclass(frozen=True, eq=False)
class Campaign:
    """What is known before anyone has chosen anything.

    Attributes:
        budget: The money for a typical step. Each observation has its own step's.
        terms: What may be offered at step 1.
        fitted: In a fitted scenario, the model of its people. It knows only their log.
    """

    network: Topology
    world: Literal["choice", "cascade"]
    budget: float
    steps: int
    n_options: int
    diffusion: Literal["independent", "threshold"]
    terms: Terms
    fitted: PopulationModel | None = None
    _users: pd.DataFrame | None = field(default=None, repr=False)

    @property
    def money_scale(self) -> float:
        return self.terms.money_scale

    @cached_property
    def users(self) -> pd.DataFrame:
        """A copy of the users' table, in their order and indexed by label. It may have no columns."""
        return pd.DataFrame(index=self.network.labels) if self._users is None else self._users.copy()


class ServingOrder:
    """The scenario's order of the users: shuffled by `rng` when it is first needed or, without one, as listed."""

    def __init__(self, n_users: int, rng: np.random.Generator | None) -> None:
        self._n_users, self._rng = n_users, rng

    @cached_property
    def users(self) -> IntArray:
        order = np.arange(self._n_users, dtype=np.int32)
        if self._rng is not None:
            self._rng.shuffle(order)
        return frozen(order)


@dataclass(frozen=True, eq=False)
class Observation(Answers):
    """The state of the campaign when offers are due.

    Attributes:
        step: The step to make offers for, from 1.
        choices: Each user's option at the last step, or `UNKNOWN`.
        offers: What each user was offered at the last step, after capping.
        terms: What may be offered now.
    """

    campaign: Campaign
    step: int
    choices: IntArray
    offers: FloatArray
    privileged: Privileged
    terms: Terms
    _order: ServingOrder = field(repr=False)

    @property
    def network(self) -> Topology:
        return self.campaign.network

    @property
    def budget(self) -> float:
        return self.terms.budget

    @property
    def order(self) -> IntArray:
        """The order in which users are served if the policy gives none."""
        return self._order.users

    def ranked(self, scores: ArrayLike) -> IntArray:
        """Return the users from the highest score to the lowest. Ties follow `order`, not the rows of a file."""
        given = np.asarray(scores)
        keys = ~given if given.dtype.kind in "iub" else -given  # short integers sort far faster than floats
        return self.order[np.argsort(keys[self.order], kind="stable")]
