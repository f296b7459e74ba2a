"""Pace a total budget: early where adoption would then sustain itself, evenly where it would not.

The campaign is played ahead in a model with one state, x: the share of all influence that lies with adopters.

    (1)  price_i(x) = price_i − fall_i (x − x now)
    (2)  the next x = Σ influence_i chance_i / Σ influence_i,   with each user's best offer at price_i(x)

fall_i grows with the user's in-weights, and influence_i is their reach less 1. Each schedule that is tried spends a
share of the money over the first steps and the rest evenly. Only the first step of the best one is taken.
"""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

import abm
from abm.arrays import FloatArray, IntArray
from abm.compute import kernel
from abm.inference import Beliefs, NormalPrices, Response

SAMPLE = 500
STATES = np.linspace(0, 1, 11)
RATES = np.array([0, *np.geomspace(0.001, 1, 10)])
"""As shares of the most that an adopter is worth."""

EARLY_SHARES = (0.2, 0.4, 0.6, 0.8, 0.95)
EARLY_STEPS = (5, 7, 10, 14, 20, 30, 50)

FALLBACK_SUPPORT = 0.5
"""A new adopter adds their weight to the target, and takes it from a follower's fallback with about this chance."""

CLUSTERING = 1.25
"""Adopters cluster and hold one another, so prices fall this much faster than in a well-mixed population.

It is left out at the first step, when the strength of influence is only a guess.
"""

FIRST_SPEED = 5.0
"""On that guess, no more than this many even shares are spent."""


class Outlook(NamedTuple):
    """What a step would bring, with a row for each of the `states` and a column for each rate."""

    states: FloatArray
    costs: FloatArray
    adopters: FloatArray
    next_states: FloatArray


def paced_budget(
    observation: abm.Observation, beliefs: Beliefs, respond: Callable[[NormalPrices], Response], adopter_value: float
) -> float:
    """Return what to spend at this step."""
    terms = observation.terms
    if terms.limit <= terms.budget:
        return terms.budget
    influence = beliefs.reach - 1 + 1e-9
    now = float(np.average(observation.adopted, weights=influence))
    outlook = _outlook(observation, beliefs, respond, adopter_value, now)
    steps, best, pace = observation.campaign.steps - observation.step + 1, -np.inf, 1.0
    for share, early in [(1.0, terms.steps_left), *product(EARLY_SHARES, EARLY_STEPS)]:
        speed = share * terms.steps_left / early
        if speed >= 1 and (observation.step > 1 or speed <= FIRST_SPEED):
            budget = min(speed * terms.remaining / terms.steps_left, terms.limit)
            adopters = _simulate(outlook, now, budget, early, terms.remaining, terms.steps_left, steps)
            if adopters > best:
                best, pace = adopters, speed
    return pace * terms.budget


def _outlook(
    observation: abm.Observation,
    beliefs: Beliefs,
    respond: Callable[[NormalPrices], Response],
    adopter_value: float,
    now: float,
) -> Outlook:
    users, counts = _sample(beliefs.reach)
    states, prices, reach = np.union1d(STATES, now), beliefs.prices.take(users), beliefs.reach[users]
    support = 1.0 if observation.campaign.n_options == 2 else FALLBACK_SUPPORT
    clustering = CLUSTERING if observation.step > 1 else 1.0
    fall = clustering * (1 + support) * observation.campaign.money_scale * beliefs.susceptibility[users]
    means = (prices.mean - np.outer(states - now, fall)).ravel()  # Eq. 1
    deviations = np.tile(prices.deviation, len(states))
    response = respond(NormalPrices.unbounded(means, deviations, prices.noise))
    eligible = observation.terms.eligible
    worth = adopter_value * np.tile(reach if eligible is None else reach * eligible[users], len(states))
    plans = np.array([response.best_offers(rate * worth, 0.0) for rate in RATES])
    amounts, chances = plans.reshape(len(RATES), 2, len(states), len(users)).transpose(1, 2, 0, 3)
    next_states = np.average(chances, axis=2, weights=counts * (reach - 1 + 1e-9))  # Eq. 2
    return Outlook(states, (amounts * chances * counts).sum(axis=2), (chances * counts).sum(axis=2), next_states)


def _sample(reach: FloatArray) -> tuple[IntArray, FloatArray]:
    """Return users picked in proportion to their reach, so that no hub is missed, and how many each stands for."""
    if len(reach) <= SAMPLE:
        return np.arange(len(reach)), np.ones(len(reach))
    spacing = reach.sum() / SAMPLE
    users, picks = np.unique(np.searchsorted(reach.cumsum(), (np.arange(SAMPLE) + 0.5) * spacing), return_counts=True)
    return users, np.where(reach[users] > spacing, 1, picks * spacing / reach[users])


@kernel
def _simulate(
    outlook: Outlook, state: float, budget: float, early: int, money: float, paid_steps: int, steps: int
) -> float:
    """Return the adopter-steps from spending `budget` at each of the `early` steps, and then what is left evenly."""
    states, total = outlook.states, 0.0
    for step in range(steps):
        allowed = 0.0 if step >= paid_steps else min(budget, money) if step < early else money / (paid_steps - step)
        below = min(max(int(np.searchsorted(states, state)) - 1, 0), len(states) - 2)
        fraction, state = (state - states[below]) / (states[below + 1] - states[below]), 0.0
        for row, weight in ((below, 1 - fraction), (below + 1, fraction)):
            spent = min(allowed, float(outlook.costs[row, -1]))
            total += weight * _interpolate(spent, outlook.costs[row], outlook.adopters[row])
            state += weight * _interpolate(spent, outlook.costs[row], outlook.next_states[row])
            money -= weight * spent
    return total


@kernel
def _interpolate(cost: float, costs: FloatArray, values: FloatArray) -> float:
    """Interpolate in the root of the cost, which gains follow more nearly than the cost itself."""
    for at in range(1, len(costs)):
        if costs[at - 1] < cost <= costs[at]:
            fraction = (cost**0.5 - costs[at - 1] ** 0.5) / (costs[at] ** 0.5 - costs[at - 1] ** 0.5)
            return float(values[at - 1] + fraction * (values[at] - values[at - 1]))
    return float(values[0])
