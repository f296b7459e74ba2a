"""Traits, taken from the log itself, that keep differences between users from passing for effects."""

import numpy as np
from scipy.sparse import csr_array

from abm.arrays import BoolArray, FloatArray
from abm.fitting.assignment import Assignment
from abm.fitting.rows import Float32Array, Rows


def log_controls(
    rows: Rows, shares: csr_array, guesses: Float32Array, counted: BoolArray, assignment: Assignment | None
) -> list[FloatArray]:
    """Return the traits that keep differences between users from passing for habit, influence or money.

    Args:
        assignment: How the offers were handed out, unless they are known to have been drawn by lot.
    """
    if rows.lasting:  # any later exposure or offer depends on when the user adopted
        return [rows.positions[:, 0].astype(float)] if assignment and assignment.within_users else []
    # The first choice and its circumstances stand for all that went before the log.
    first = np.arange(len(guesses)), np.minimum(rows.starts, guesses.shape[1]) - 1
    first_offer = _mean(rows.positions[first][:, None], rows.choices[first][:, None] >= 0)
    controls = [guesses[first].astype(float), first_offer, rows.exposure[:, 1].astype(float)]
    if not assignment:  # a lot says nothing of a leaning, so only its part in the first choice is taken out
        lot = controls.pop(1) - first_offer.mean()
        controls[0] -= lot * (lot @ controls[0]) / max(lot @ lot, 1e-300)
    # With the usual exposure among a user's traits, only changes in it can count as influence.
    usual = rows.exposure[:, 1:].mean(axis=1, dtype=float) - _own_feedback(rows, shares, guesses)
    controls += [usual, usual * rows.ties]
    # Likewise for offers; but the mean of offers that follow choices would leak those choices.
    if assignment and not assignment.aimed.any() and counted.any(axis=0).sum() > 1:
        controls += [_mean(rows.positions, counted), _mean(rows.positions > 0, counted)]
    return controls


def _own_feedback(rows: Rows, shares: csr_array, guesses: Float32Array) -> FloatArray | float:
    """Return roughly the part of each user's mean exposure that is their own adoption, come back along mutual ties.

    Left in the usual exposure, it would credit likeness with a tenth of what influence does. Its size comes from
    a linear regression of each user's changes.
    """
    n_steps, some = guesses.shape[1], slice(None, None, 1 + len(guesses) // 20_000)
    if n_steps < 4:
        return 0.0
    series = np.array([guesses[some, 1:], rows.exposure[some, 1:], guesses[some, :-1]], float)
    series -= series.mean(axis=1, keepdims=True)
    series -= series.mean(axis=2, keepdims=True)
    choice, *causes = series.reshape(3, -1)
    pull, habit = np.linalg.lstsq(np.transpose(causes), choice)[0]
    habit = np.clip(habit + (1 + habit) / (n_steps - 2), 0, 0.95)  # short series understate it by this much
    heard = np.cumsum(habit ** np.arange(n_steps - 2))[::-1]
    echo: FloatArray = pull * shares.multiply(shares.T).sum(axis=1) * (guesses[:, :-2] @ heard) / (n_steps - 1)
    return echo


def _mean(values: Float32Array | BoolArray, where: BoolArray) -> FloatArray:
    """Return each user's mean of the marked values; for a user with none, everyone's."""
    totals, counts = (values * where).sum(axis=1, dtype=float), where.sum(axis=1)
    means: FloatArray = np.where(counts > 0, totals / np.maximum(counts, 1), totals.sum() / max(counts.sum(), 1))
    return means
