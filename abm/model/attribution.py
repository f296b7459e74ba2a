"""Who brought in whom: share what a run gained on no incentive among the users who were paid.

In the choice world, each choice that differs from the unpaid run's is traced back to its causes, in proportion to
the utility that each added in its favour: the user's own offer, as far as it was needed; each in-neighbour whose last
choice differed; and, by habit, their own last choice. In the cascade world, a seed is credited with its tree.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from abm.arrays import FloatArray, IntArray
from abm.compute import inlined, kernel
from abm.errors import AbmError
from abm.influence.live_edges import cascade_parents, chances_of
from abm.log import TARGET, Log, Snapshot
from abm.model.agents import UserAgent
from abm.model.practice import add_rivals
from abm.model.users_model import UsersModel
from abm.scenario.population import draw_population
from abm.scenario.scenario import Scenario

FITTED_HABIT = 1e-6
"""Fitted people's habit is not known here. One this small gets credit only where a choice has no other cause."""


class Causes(NamedTuple):
    """What attribution needs of a run beside its log.

    Attributes:
        prices: For each step of the choice world, the price of each user who was paid; NaN where it is not known.
        draws: For each cascade, the key of its live edges.
    """

    agent_class: type[UserAgent] | None
    prices: tuple[FloatArray | None, ...]
    draws: tuple[int, ...]


def credits(scenario: Scenario, seed: int, log: Log, causes: Causes) -> FloatArray:
    """Return each user's part of the adopter-steps gained."""
    n_users = scenario.network.n_users
    if causes.draws:
        roots = (roots[roots >= 0] for _, _, roots in _trees(scenario, seed, log, causes))
        return np.zeros(n_users) + sum(np.bincount(each, minlength=n_users) for each in roots)

    population, network = draw_population(scenario, seed), scenario.network.topology
    model = UsersModel(scenario, population, seed, agent_class=causes.agent_class)
    add_rivals(model, seed, seed, lambda progress: None)
    unpaid = [model.world.choices, *(model.settle(np.zeros(n_users)).choices for _ in causes.prices)]
    model.discard()

    habit = FITTED_HABIT if population.behaviour else float(scenario.habit)
    credit, unassigned, all_paid, gain = np.zeros(n_users), np.zeros(n_users), np.zeros(n_users), 0
    for step in range(len(causes.prices), 0, -1):
        now, before = log.snapshots[step], log.snapshots[step - 1]
        needed = now.offers * (now.choices == TARGET)
        all_paid += needed
        needed[needed > 0] = np.fmin(needed[needed > 0], np.asarray(causes.prices[step - 1]))
        gained = (now.choices == TARGET).astype(np.int64) - (unpaid[step] == TARGET)
        gain += int(gained.sum())
        choices = now.choices, unpaid[step], before.choices, unpaid[step - 1]
        links = network.in_starts, network.sources, population.weights, habit
        unassigned = _share_among_causes(unassigned + gained, needed / scenario.money_scale, *choices, *links, credit)
    # An agent's own rule, or a rival's reply, can change a choice for a cause that is not traced here.
    untraced = gain - credit.sum()
    return credit + untraced * all_paid / all_paid.sum() if abs(untraced) > 1e-6 and all_paid.any() else credit


@kernel
def _share_among_causes(
    unassigned: FloatArray,
    needed: FloatArray,
    paid_now: IntArray,
    unpaid_now: IntArray,
    paid_before: IntArray,
    unpaid_before: IntArray,
    in_starts: IntArray,
    sources: IntArray,
    weights: FloatArray,
    habit: float,
    credit: FloatArray,
) -> FloatArray:
    """Share the credit for each user's choice among its causes. Return the part that goes to the step before."""
    earlier = np.zeros(len(unassigned))
    for user in np.flatnonzero(unassigned):
        taken, forgone = paid_now[user], unpaid_now[user]
        own = _added_lead(habit, paid_before[user], unpaid_before[user], taken, forgone)
        neighbours = sources[in_starts[user] : in_starts[user + 1]]
        parts = weights[in_starts[user] : in_starts[user + 1]].copy()
        for at, neighbour in enumerate(neighbours):
            parts[at] = _added_lead(parts[at], paid_before[neighbour], unpaid_before[neighbour], taken, forgone)
        total = needed[user] + own + parts.sum()
        if total > 0:
            credit[user] += unassigned[user] * needed[user] / total
            earlier[user] += unassigned[user] * own / total
            for at, neighbour in enumerate(neighbours):
                earlier[neighbour] += unassigned[user] * parts[at] / total
    return earlier


@inlined
def _added_lead(weight: float, paid: int, unpaid: int, taken: int, forgone: int) -> float:
    """Return what someone's choosing `paid`, not `unpaid`, added to the lead of `taken` over `forgone`, if anything."""
    return max(weight * (int(paid == taken) - int(paid == forgone) - int(unpaid == taken) + int(unpaid == forgone)), 0)


def cascade_tree(scenario: Scenario, seed: int, log: Log, causes: Causes) -> pd.DataFrame:
    if not causes.draws:
        raise AbmError("Only cascades have a tree. In the choice world, see attribution().")
    labels, tables = scenario.network.labels.to_numpy(dtype=object), []
    for snapshot, parents, roots in _trees(scenario, seed, log, causes):
        users, times = np.flatnonzero(roots >= 0), np.asarray(snapshot.times)
        users = users[np.argsort(times[users], kind="stable")]
        parent = pd.Series(np.where(parents[users] >= 0, labels[parents[users]], np.array(None)), dtype=object)
        ends = {"user": labels[users], "time": times[users], "parent": parent, "seed": labels[roots[users]]}
        tables.append(pd.DataFrame({"step": snapshot.step} | ends))
    return pd.concat(tables, ignore_index=True)


def _trees(scenario: Scenario, seed: int, log: Log, causes: Causes) -> Iterator[tuple[Snapshot, IntArray, IntArray]]:
    """Yield each round with every user's parent and seed, or -1."""
    chances = chances_of(scenario.network.topology, draw_population(scenario, seed).weights, scenario.diffusion)
    for snapshot, draw in zip(log.snapshots[1:], causes.draws, strict=True):
        times = np.asarray(snapshot.times)
        parents = cascade_parents(chances, draw, times)
        roots = np.where(times == 0, np.arange(len(times)), parents)
        while (times[roots[roots >= 0]] > 0).any():
            roots = np.where(roots >= 0, roots[roots], -1)
        yield snapshot, parents, roots
