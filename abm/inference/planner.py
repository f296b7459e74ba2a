"""Choose the offers that gain the most adopters for a step's money, under the campaign's terms.

The problem is a knapsack with a choice of amounts for each user:

    maximise Σ reach_i chance_i   such that   Σ amount_i chance_i ≤ budget   and   Σ amount_i ≤ face limit

With a multiplier on each constraint it falls apart into one problem a user, which a `Response` solves:

    maximise chance_i (rate × reach_i − amount_i) − fee × amount_i

The rate is the money that one adopter is worth. The fee is 0 unless the face limit binds.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from abm.arrays import BoolArray, FloatArray, IntArray
from abm.inference.response import Response
from abm.inference.sampling import one_in_each
from abm.policy.observation import Observation
from abm.policy.offers import Offers

LEAST_RATE, MOST_RATE = 1e-6, 1e4
"""In units of the largest offer."""

TOLERANCE = 0.005
"""How near, as a share, the expected cost should come to the budget."""

FEES = (0.03, 0.1, 0.3, 1.0, 3.0)
"""Where the face limit binds, each of these is tried and the best plan is kept."""

OVERBOOKING = 0.3
"""Served in turn, offers near their user's worth come last and are missed little, so they count this much less."""

CATCH_UP_STEPS = 2
"""A group is paid what it is owed over about this many steps."""

FACE_ROUNDS = 3
"""How often a face limit is shared out among groups, each time by what the last sharing cost them."""

ORDER_LEVELS = 30_000
"""The serving order tells this many levels apart, since short integers sort far faster than floats."""

SAMPLE = 20_000
"""Among twice as many users or more, the search is made on about this many."""


def plan_offers(
    observation: Observation,
    response: Response,
    reach: FloatArray,
    *,
    budget: float | None = None,
    adopter_value: float = math.inf,
    groups: IntArray | None = None,
    floor: float = 0.0,
    paid: FloatArray | None = None,
) -> Offers:
    """Return this step's offers, with their order and their chances of being taken.

    Args:
        response: How each user responds to money, such as a `ChanceTable` over 0 and the vouchers.
        reach: What each user's adoption is worth, in adopters.
        budget: What to spend, if not the step's own budget. The terms limit it.
        adopter_value: The most money that one adopter is worth. Money that cannot be spent at that rate is kept.
        groups: A number for each user's group.
        floor: Each group gets at least this much of its share of the expected cost, going by its eligible users.
        paid: What each user has been paid so far. A group that has fallen below its floor then catches up.
    """
    terms, n_users = observation.terms, len(reach)
    budget = terms.budget if budget is None else min(budget, terms.limit)
    if budget <= 0 or (terms.eligible is not None and not terms.eligible.any()):
        return Offers(np.zeros(n_users), budget=0.0)
    together, turns = terms.delivery == "together", np.empty(n_users, dtype=np.int32)
    turns[observation.order] = np.arange(n_users)
    problem = _Problem(
        response,
        reach,
        turns,
        budget,
        face_limit=terms.face_limit if together else math.inf,
        rates=(LEAST_RATE * terms.max_offer, min(adopter_value, MOST_RATE * terms.max_offer)),
        overbooking=0.0 if together else OVERBOOKING,
    )
    eligible = slice(None) if terms.eligible is None else np.flatnonzero(terms.eligible)
    if not isinstance(eligible, slice):
        problem = problem.take(eligible)
    if groups is None or floor == 0:
        plan = problem.solve()
    else:
        so_far = (np.zeros(n_users) if paid is None else paid)[eligible]
        plan = _with_floors(replace(problem, face_limit=math.inf), groups[eligible], floor, so_far)
        _cut_face_values(problem, plan, groups[eligible])
    amounts, chances, lateness = np.zeros((3, n_users))
    amounts[eligible], chances[eligible] = plan.amounts, plan.chances
    # Served in turn, long shots go a little earlier: they rarely cost anything, and a capped offer teaches less.
    lateness[eligible] = plan.shares_of_worth() * (1 if together else np.sqrt(plan.chances))
    order = observation.ranked((-ORDER_LEVELS * lateness).astype(np.int16))
    return Offers(amounts, order, chances, budget)


class _Plan(NamedTuple):
    amounts: FloatArray
    chances: FloatArray
    worth: FloatArray

    def shares_of_worth(self) -> FloatArray:
        return np.minimum(self.amounts / np.maximum(self.worth, 1e-100), 1)

    def put(self, members: BoolArray, theirs: _Plan) -> None:
        for whole, part in zip(self, theirs, strict=True):
            whole[members] = part


@dataclass(frozen=True, eq=False)
class _Problem:
    """The knapsack of some users. `turns` orders those who are otherwise alike, and `rates` bounds the rate."""

    response: Response
    reach: FloatArray
    turns: IntArray
    budget: float
    face_limit: float
    rates: tuple[float, float]
    overbooking: float

    def take(self, users: IntArray, share: float = 1.0) -> _Problem:
        """Return the problem of these users alone, with this share of the money."""
        theirs = replace(self, response=self.response.take(users), reach=self.reach[users], turns=self.turns[users])
        return replace(theirs, budget=self.budget * share, face_limit=self.face_limit * share)

    def solve(self) -> _Plan:
        n_users = len(self.reach)
        users = one_in_each(max(n_users // SAMPLE, 1), n_users)
        sample = self if len(users) == n_users else self.take(users, len(users) / n_users)
        fee, rates = 0.0, {0.0: sample._rates_around(0.0)}
        plans = {fee: sample._between(*rates[fee], fee)}
        # The plan itself can stop a whole voucher short of a limit that binds, so the next dearer one is asked.
        nearly = (1 - 4 * TOLERANCE) * sample.face_limit
        if nearly < math.inf and sample._at_rate(rates[fee][1], fee).amounts.sum() > nearly:
            rates |= {fee: sample._rates_around(fee) for fee in FEES}
            plans |= {fee: sample._between(*rates[fee], fee) for fee in FEES}
            fee = max(plans, key=lambda fee: (sample.reach * plans[fee].chances).sum())
        return plans[fee] if sample is self else self._between(*rates[fee], fee)

    def costs(self, plan: _Plan) -> FloatArray:
        """Return what each offer counts for against the budget."""
        costs = plan.amounts * plan.chances
        return costs * (1 - self.overbooking * plan.shares_of_worth() ** 2) if self.overbooking else costs

    def _between(self, low: float, high: float, fee: float) -> _Plan:
        """Return the plan between two rates that just meets a constraint."""
        cheaper = self._at_rate(low, fee)
        if low == high:
            return cheaper
        # The cost jumps here, as when many users are alike. Raise them to the dearer plan while money lasts.
        dearer = self._at_rate(high, fee)
        queue = np.flatnonzero(dearer.amounts != cheaper.amounts)
        queue = queue[np.argsort(self.turns[queue])]
        costs = self.costs(cheaper)
        extra = (self.costs(dearer) - costs)[queue]
        fits = costs.sum() + np.cumsum(extra) - extra / 2 <= self.budget
        fits &= cheaper.amounts.sum() + np.cumsum((dearer.amounts - cheaper.amounts)[queue]) <= self.face_limit
        for kept, raised in zip(cheaper, dearer, strict=True):
            kept[queue[fits]] = raised[queue[fits]]
        return cheaper

    def _at_rate(self, rate: float, fee: float) -> _Plan:
        worth = rate * self.reach
        return _Plan(*self.response.best_offers(worth, fee), worth)

    def _rates_around(self, fee: float) -> tuple[float, float]:
        """Return the rates on either side of the tighter constraint, or twice the same one if it will do."""
        tried: dict[float, float] = {}

        def excess(log_rate: float) -> float:
            if log_rate not in tried:
                plan = self._at_rate(math.exp(log_rate), fee)
                used = max(float(self.costs(plan).sum()) / self.budget, float(plan.amounts.sum()) / self.face_limit)
                tried[log_rate] = 0.0 if abs(used - 1) < TOLERANCE else math.log(min(max(used, 1e-6), 1e6))
            return tried[log_rate]

        most = math.log(self.rates[1])
        least = min(math.log(self.rates[0]), most)
        found = most if excess(most) <= 0 else least if excess(least) >= 0 else brentq(excess, least, most, xtol=0.01)
        if tried[found] == 0 or tried[most] < 0 or tried[least] > 0:
            return math.exp(found), math.exp(found)
        high = min(log_rate for log_rate, over in tried.items() if over > 0)
        return math.exp(max(log_rate for log_rate in tried if log_rate < high)), math.exp(high)


def _with_floors(problem: _Problem, groups: IntArray, floor: float, paid: FloatArray) -> _Plan:
    """Give each group that falls short just its floor, at a rate of its own, and plan again for the others."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    plan, floors, held = problem.solve(), floor * sizes / len(groups), np.zeros(len(sizes), dtype=bool)
    total = float(problem.costs(plan).sum())
    if total == 0:
        return plan
    floors += np.maximum(floors * paid.sum() - np.bincount(groups, paid), 0) / (CATCH_UP_STEPS * total)
    floors /= max(floors.sum(), 1)
    # A group that is dear to win must be paid more than an adopter is otherwise worth.
    uncapped = replace(problem, budget=total, rates=(problem.rates[0], problem.rates[0] * MOST_RATE / LEAST_RATE))
    while (short := ~held & (np.bincount(groups, problem.costs(plan)) < (1 - TOLERANCE) * floors * total)).any():
        held |= short
        parts = [(groups == group, floors[group]) for group in np.flatnonzero(short)]
        for members, share in [*parts, (~held[groups], 1 - floors[held].sum())]:
            if members.any():
                plan.put(members, uncapped.take(np.flatnonzero(members), share).solve())
    return plan


def _cut_face_values(problem: _Problem, plan: _Plan, groups: IntArray) -> None:
    """Share the face limit so that all groups' costs are cut alike. Those who seldom accept need more of it."""
    if plan.amounts.sum() <= problem.face_limit or not problem.face_limit:
        return
    groups = np.unique(groups, return_inverse=True)[1]
    wanted, faces = np.bincount(groups, problem.costs(plan)), np.bincount(groups, plan.amounts)
    for _ in range(FACE_ROUNDS):
        faces *= problem.face_limit / faces.sum()
        for group in np.flatnonzero(wanted):
            theirs = problem.take(np.flatnonzero(groups == group))
            plan.put(groups == group, replace(theirs, budget=wanted[group], face_limit=faces[group]).solve())
        faces *= np.clip(wanted / np.maximum(np.bincount(groups, problem.costs(plan)), 1e-100), 1, 10)
