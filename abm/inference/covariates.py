"""Learn what the users' columns say of their prices, so that one user's answer tells of others like them.

Before any answer, each of user i's gaps is higher by x_i · β, where x_i is their row of the design matrix less the
mean row. Their own answers wear that away, so their expected price holds only s_i × x_i · β, with s_i falling from 1.
β is estimated beside the users' own filters, which never need its covariance with them (Friedland 1969).
"""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack

from abm.arrays import FloatArray, IntArray
from abm.inference.columns import indicators, standardised
from abm.inference.posterior import Prediction
from abm.inference.update import evidence

EFFECT_VARIANCE = 0.12**2
"""The prior variance of what a category, or one standard deviation of a number, adds to a price."""

MOST_CODES = 12
"""A column of numbers with no more values than this is read as categories, as a team's number should be."""

MOST_CATEGORIES = 50
LEAST_MEMBERS = 3
"""Only the commonest categories of a column get an effect, so names and addresses get none."""

LARGEST_Z = 3.0


def design_matrix(users: pd.DataFrame) -> csr_array:
    """Return a row per user, with each number standardised and each category as 0 or 1. What is missing is 0."""
    blocks = [csr_array((len(users), 0))]
    for _, column in users.items():
        if pd.api.types.is_numeric_dtype(column) and column.nunique() > MOST_CODES:
            blocks.append(csr_array(standardised(column.to_numpy(float, na_value=np.nan), LARGEST_Z)[:, None]))
        else:
            codes, _ = pd.factorize(column.astype("string"), sort=True)
            counts = np.bincount(codes[codes >= 0])
            common = np.argsort(-counts, kind="stable")[: min(MOST_CATEGORIES, np.sum(counts >= LEAST_MEMBERS))]
            blocks.append(indicators(codes)[:, common])
    return csr_array(hstack(blocks, format="csr"))


class ColumnEffects:
    """The precision of β, and each user's s."""

    def __init__(self, design: csr_array) -> None:
        self._design, self._centre = design, design.mean(axis=0)  # subtracted beforehand, it would fill the matrix
        self._precision = np.eye(design.shape[1]) / EFFECT_VARIANCE
        self._sensitivity = np.ones(design.shape[0])

    def learn(self, prediction: Prediction, choices: IntArray, offers: FloatArray, noise: float) -> FloatArray:
        """Take one Newton step on β from a step's answers. Return what that adds to each user's gaps."""
        design, centre, sensitivity = self._design, self._centre, self._sensitivity
        slope, curvature, gain = evidence(prediction, choices, offers, noise)
        weights, scores = curvature * sensitivity**2, slope * sensitivity
        cross = np.outer(design.T @ weights - centre * weights.sum() / 2, centre)
        self._precision += (design.T @ design.multiply(weights[:, None])).toarray() - cross - cross.T
        change = np.linalg.solve(self._precision, design.T @ scores - centre * scores.sum())
        sensitivity *= 1 - gain
        shift: FloatArray = sensitivity * (design @ change - centre @ change)
        return shift
