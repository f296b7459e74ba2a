"""A log's answers and their circumstances, as the arrays that the likelihood reads."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from abm.arrays import BoolArray, FloatArray, IntArray
from abm.fitting.traits import Traits
from abm.network.network import Network

Float32Array = NDArray[np.float32]

HABIT, INFLUENCE, CROWDING, SELECTION, TRENDS = range(5)
"""Where the first coefficients lie. After the trends come the response's knots, the rates, and the traits."""

MOST_KNOTS = 7
MOST_TRENDS = 6


class Rows(NamedTuple):
    """What the likelihood reads. Arrays of two dimensions are [users, steps].

    Attributes:
        choices: 1 for adopted, 0 for not, and -1 for unknown.
        starts: Each user's first step that the model explains. The choice before it is taken as given.
        positions: Each offer on the scale of the knots: 1.5 is halfway from the first to the second.
        ties: How much more influence a user is under than the mean user, as a share.
        trending: [users, trends]; the numbers whose effect may change with time.
        suspect: The steps at which having been picked for an offer may say something of the user.
        first_rates: Where the rates of each user's group begin among the coefficients.
        lasting: Adoption is never undone.
    """

    choices: NDArray[np.int8]
    starts: IntArray
    exposure: Float32Array
    positions: Float32Array
    ties: FloatArray
    trending: FloatArray
    suspect: BoolArray
    first_rates: IntArray
    n_knots: int
    lasting: bool


def influence_shares(network: Network) -> tuple[csr_array, FloatArray]:
    """Return each influencer's share of a user's attention, and `Rows.ties`."""
    shares = network.topology.matrix(network.weights)
    total = shares.sum(axis=1)
    shares.data = shares.data / np.where(total > 0, total, 1).repeat(network.topology.in_degree)
    ties = np.minimum(total / total[total > 0].mean() - 1, 3) if total.any() else total
    return shares, np.where(total > 0, ties, 0).round(9)


def imputed(choices: NDArray[np.int8], lasting: bool) -> Float32Array:
    """Replace each unknown choice by its chance, given the user's last known one and how often others switch."""
    filled = np.empty(choices.shape, np.float32)
    for step in range(choices.shape[1]):
        now = choices[:, step].copy()
        known = now >= 0
        guess: FloatArray | float = (now == 1).sum() / max(known.sum(), 1)
        if step:
            before = filled[:, step - 1].astype(float)
            was, was_not = before * known, (1 - before) * known
            stay = 1 if lasting else (was @ (now == 1) + 0.9) / (was.sum() + 1)
            guess = before * stay + (1 - before) * (was_not @ (now == 1) + 0.1) / (was_not.sum() + 1)
        filled[:, step] = np.where(known, now, guess)
    return filled


def on_knots(offers: FloatArray, counted: BoolArray) -> tuple[FloatArray, float, Float32Array]:
    """Return the knots, the median offer, and `Rows.positions`. The knots are the amounts, or quantiles of many."""
    paid = offers[counted & (offers > 0)]
    knots = np.unique(paid)
    if len(knots) > MOST_KNOTS:
        knots = np.unique(np.quantile(paid, np.linspace(0.02, 0.99, MOST_KNOTS), method="nearest"))
    positions = np.interp(offers, np.append(0, knots), np.arange(len(knots) + 1)).astype(np.float32)
    return knots, float(np.quantile(paid, 0.5, method="lower")) if len(paid) else 0.0, positions


def trending_traits(traits: Traits, guesses: Float32Array, lasting: bool) -> FloatArray:
    """Return the numbers that say most about adopting. Who adopts early is not who adopts late, so they may drift."""
    if guesses.shape[1] < 3:
        return np.empty((len(guesses), 0))
    telling = np.argsort(-np.abs(guesses.mean(axis=1) @ traits.numbers))[:MOST_TRENDS]
    return np.ascontiguousarray(np.column_stack([np.ones((len(guesses), int(lasting))), traits.numbers[:, telling]]))
