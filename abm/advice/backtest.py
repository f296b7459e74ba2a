"""Foretell a log's last steps from the ones before them, beside plain rivals."""

import numpy as np
import pandas as pd
from scipy.special import expit

from abm.arrays import FloatArray
from abm.fitting.model import FittedModel, OnProgress

COLUMNS = ["step", "users", "adopters", "foretold", "log_loss", "constant_rate", "last_choice", "plain_logit"]

MOST_ROWS = 500_000
"""The plain logit is fitted to no more answers than this."""


def backtest(model: FittedModel, labels: pd.Index, steps: int, progress: OnProgress) -> pd.DataFrame:
    rows, n_steps = [], len(labels)
    for done, step in enumerate(range(n_steps - steps, n_steps)):
        progress(done / steps)
        scored = model.choices[:, step] >= 0
        if model.lasting:
            scored &= model.choices[:, :step].max(axis=1) < 1
        if not scored.any() or (model.choices[:, :step] < 0).all():
            continue
        earlier, offers, answers = model.before(step), model.offers[:, step], model.choices[scored, step]
        chances = [each[scored] for each in (earlier.beliefs().chances(offers), *_rivals(earlier, offers))]
        losses = [-np.log(np.where(answers, each, 1 - each).clip(1e-9)).mean() for each in chances]
        rows.append([labels[step], len(answers), int(answers.sum()), chances[0].sum(), *losses])
    return pd.DataFrame(rows, columns=COLUMNS)


def _rivals(model: FittedModel, offers: FloatArray) -> list[FloatArray]:
    """Return the chances by three logits: a constant; the last choice too; and exposure and the offer too."""
    design, beliefs = model.design, model.beliefs()
    users, steps = (index[:: 1 + design.counted.sum() // MOST_ROWS] for index in np.nonzero(design.counted))
    unit = model.offers.max() or 1
    past = [
        model.posterior.sites.before[users, steps],
        design.rows.exposure[users, steps],
        model.offers[users, steps] / unit,
    ]
    known = np.column_stack([np.ones(len(users)), *past])
    coming = np.column_stack([np.ones(len(offers)), beliefs.adopted, beliefs.exposure, offers / unit])
    return [expit(coming[:, :width] @ _logit(known[:, :width], model.choices[users, steps])) for width in (1, 2, 4)]


def _logit(features: FloatArray, answers: np.ndarray) -> FloatArray:
    """Fit by Newton's method, with a slight ridge so that there is always a top."""
    coefficients, ridge = np.zeros(features.shape[1]), 0.1
    for _ in range(8):
        chances = expit(features @ coefficients)
        information = (features.T * chances * (1 - chances)) @ features + ridge * np.eye(len(coefficients))
        coefficients += np.linalg.solve(information, features.T @ (answers - chances) - ridge * coefficients)
    return coefficients
