"""The money that a scenario allows each step, before any total."""

import math
from itertools import accumulate

from abm.errors import AbmError, counted
from abm.scenario.settings import Settings


class Budgets:
    """A budget for each step. It is infinite where only a total limits the campaign.

    Attributes:
        last: The last paid step of the scenario.
    """

    def __init__(self, settings: Settings) -> None:
        budget, self._schedule = settings.budget, None
        self._each = float(budget) if isinstance(budget, int | float) else math.inf
        self.last = settings.steps if settings.paid_steps is None else min(settings.steps, settings.paid_steps)
        # A Mesa model can be stepped past the scenario's end, and a plain budget then goes on.
        self._endless = self._each < math.inf and settings.paid_steps is None
        if isinstance(budget, tuple):
            self._schedule = budget = budget[: self.last]
            self._sums = list(accumulate(reversed(budget)))[::-1]
            self.last = len(budget)

    def from_step(self, step: int) -> tuple[int, float, float]:
        """Return how many paid steps are left with this one, its budget, and the sum of theirs."""
        steps = max(self.last - step + 1, int(self._endless))
        if not steps:
            return 0, 0.0, 0.0
        if self._schedule is None:
            return steps, self._each, self._each * steps
        return steps, self._schedule[step - 1], self._sums[step - 1]

    @property
    def largest(self) -> float:
        return self._each if self._schedule is None else max(self._schedule, default=0.0)


def check_budgets(settings: Settings, n_users: int) -> None:
    """Refuse terms that contradict each other."""
    budget, total = settings.budget, settings.total_budget
    if budget is None and total is None:
        raise AbmError("A campaign needs a budget for each step, a total_budget, or both.")
    if isinstance(budget, tuple) and len(budget) > settings.steps:
        raise AbmError(
            f"budget lists {counted(len(budget), 'step')}, but the campaign has {settings.steps:,}. "
            "Shorten the list, or raise steps."
        )
    each = budget if isinstance(budget, tuple) else () if budget is None else (budget,)
    for name, amount in [*(("budget", amount) for amount in each), ("total_budget", total or 0)]:
        if settings.kind.whole_budgets and (amount % 1 or (name == "budget" and amount > n_users)):
            raise AbmError(
                f"{name} is {amount:g}, but in the {settings.world} world it is a whole number of seeds, "
                f"at most the {n_users:,} users in a round."
            )
    for name, most in (("a step's budget", max(each, default=0)), ("total_budget", total)):
        if settings.vouchers and most and settings.vouchers[-1] > most:
            raise AbmError(
                f"The voucher of {settings.vouchers[-1]:g} is above {name} of {most:g}, so it could never be "
                "offered. Drop it, or raise the budget."
            )
