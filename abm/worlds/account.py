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
        self._scenario, self._budgets = scenario, scenario.budgets
        self._total = math.inf if scenario.total_budget is None else float(scenario.total_budget)
        self._spent = self._overrun = 0.0

    def terms(self, step: int, eligible: BoolArray | None) -> Terms:
        scenario, budgets = self._scenario, self._budgets
        allowance, steps_left = budgets.at(step), budgets.steps_from(step)
        planned = budgets.sum_from(step)
        remaining = min(self._total - self._spent, planned - self._overrun)
        budget = limit = max(min(allowance - self._overrun, remaining), 0.0)
        if limit and scenario.total_budget is not None:
            share = remaining / steps_left if planned == math.inf else remaining * allowance / planned
            budget = min(limit, float(math.ceil(share)) if scenario.kind.whole_budgets else share)
        face_limit = max(remaining + MOST_OVERRUN * scenario.whole_budget, 0.0)
        offering = float(scenario.money_scale), scenario.vouchers or (), scenario.delivery, eligible
        return Terms(budget, limit, max(remaining, 0.0), steps_left, face_limit, *offering)

    def charge(self, step: int, spent: float) -> None:
        self._spent += spent
        self._overrun = max(self._overrun + spent - self._budgets.at(step), 0.0)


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
