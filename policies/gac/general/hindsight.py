"""What the critic learns to predict: each user's worth and regret, worked out backwards from a finished campaign.

This reads the true utilities and weights, which only training has. The policy that plays reads neither.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

import abm
from abm.arrays import FloatArray, IntArray

DISCOUNT = 0.9
LEAST_REGRET = 0.02

MARKUP = 0.7
"""A user costs about this many standard deviations of the belief more than their price."""

SMOOTHING = 0.01


class Step(NamedTuple):
    """One step as it went. `utilities` are before any offer, and `rate` is the money that an adopter was worth."""

    utilities: FloatArray
    deviation: FloatArray
    rate: float
    choices: IntArray
    offers: FloatArray


def values(steps: Sequence[Step], network: abm.Topology, weights: FloatArray, habit: float) -> Iterator[FloatArray]:
    """Yield each user's worth and regret, in adopters, for each step from the last to the first."""
    everyone = np.arange(network.n_users)  # a habit is an edge from a user to themself
    sources, targets = np.append(network.sources, everyone), np.append(network.targets, everyone)
    weights = np.append(weights, np.full(network.n_users, habit))
    worth, regret, later = np.ones(network.n_users), np.zeros(network.n_users), None
    for step in reversed(steps):
        if later is not None:
            worth = 1 + np.bincount(sources, _savings(step, later, worth, sources, targets, weights)) / later.rate
        price = np.maximum(_gaps(step.utilities.T), 0)
        earned = (step.choices == abm.TARGET) * (worth - step.offers / step.rate)
        regret = DISCOUNT * regret + np.maximum(worth - price / step.rate, 0) - earned
        yield np.column_stack([worth, np.maximum(regret, 0) + LEAST_REGRET])
        later = step


def _savings(
    step: Step, later: Step, worth: FloatArray, sources: IntArray, targets: IntArray, weights: FloatArray
) -> FloatArray:
    """Return the money that each edge's source, by adopting and not taking their fallback, saves on its target.

    A price counts between 0, below which the target comes free, and their worth, above which they are not bought.
    """
    edges, fallbacks = np.arange(len(sources)), 1 + step.utilities[:, 1:].argmax(axis=1)
    utilities = later.utilities.T[:, targets]
    utilities[step.choices[sources], edges] -= weights
    if_adopts = _gaps(utilities) - weights
    utilities[fallbacks[sources], edges] += weights
    prices = np.array([_gaps(utilities), if_adopts]) + MARKUP * later.deviation[targets]
    most = np.minimum(later.rate * worth, 1)[targets]
    not_adopting, adopting = (np.sqrt(prices**2 + SMOOTHING) - np.sqrt((prices - most) ** 2 + SMOOTHING)) / 2
    savings: FloatArray = not_adopting - adopting
    return savings


def _gaps(utilities: FloatArray) -> FloatArray:
    """Return how far the target is behind the best other option, for utilities with a row per option."""
    gaps: FloatArray = utilities[1:].max(axis=0) - utilities[abm.TARGET]
    return gaps
