"""One provider's money over a campaign, and the terms that it leaves at each step."""

import math

from abm.arrays import BoolArray
from abm.policy.observation import Campaign
from abm.policy.terms import Terms
from abm.scenario.scenario import Scenario

MOST_OVERRUN = 0.01
"""Even if every offer that goes out together is taken, a campaign passes its whole budget by no more than this."""


class Account:
    """What has been spent, and what may be."""

    def __init__(self, scenario: Scenario) -> None:
        self._budgets, self._whole_budgets = scenario.budgets, scenario.kind.whole_budgets
        self._left = math.inf if scenario.total_budget is None else float(scenario.total_budget)
        self._slack = MOST_OVERRUN * scenario.whole_budget
        self._offering = float(scenario.money_scale), scenario.vouchers or (), scenario.delivery
        self._overrun = self._allowance = 0.0

    def terms(self, step: int, eligible: BoolArray | None) -> Terms:
        steps_left, self._allowance, planned = self._budgets.from_step(step)
        remaining = min(self._left, planned - self._overrun)
        budget = limit = max(min(self._allowance - self._overrun, remaining), 0.0)
        if limit and self._left < math.inf:
            share = remaining / steps_left if planned == math.inf else remaining * self._allowance / planned
            budget = min(limit, float(math.ceil(share)) if self._whole_budgets else share)
        face_limit = max(remaining + self._slack, 0.0)
        return Terms(budget, limit, max(remaining, 0.0), steps_left, face_limit, *self._offering, eligible)

    def charge(self, spent: float) -> None:
        """Pay for the step whose terms were given last."""
        self._left -= spent
        self._overrun = max(self._overrun + spent - self._allowance, 0.0)


def campaign_of(scenario: Scenario) -> Campaign:
    """Return what a policy may know of a scenario."""
    return Campaign(
        scenario.network.topology,
        scenario.world,
        scenario.step_budget,
        scenario.steps,
        scenario.n_options,
        scenario.diffusion,
        Account(scenario).terms(1, scenario.roster.eligible_at(1)),
        scenario.fitted,
        scenario.users,
    )
