"""Turn the users' columns into predictors."""

import numpy as np
from scipy.sparse import csr_array

from abm.arrays import FloatArray, IntArray


def standardised(values: FloatArray, limit: float = 4.0) -> FloatArray:
    """Centre and scale each column, and hold outliers at `limit` standard deviations. What is not finite becomes 0."""
    known = np.isfinite(values)
    values, count = np.where(known, values, 0), known.sum(axis=0, dtype=values.dtype)
    values = values / np.maximum(np.abs(values).max(axis=0), np.finfo(values.dtype).tiny)  # or squares could overflow
    centred = known * (values - values.sum(axis=0) / np.maximum(count, 1))
    deviation = np.sqrt((centred**2).sum(axis=0) / np.maximum(count - 1, 1))
    scores: FloatArray = np.clip(centred / np.maximum(deviation, 1e-12), -limit, limit)
    return scores


def indicators(codes: IntArray) -> csr_array:
    """Return [users, categories], with a 1 at each user's code. A code of -1 is in no category."""
    members = np.flatnonzero(codes >= 0)
    return csr_array((np.ones(len(members)), (members, codes[members])), (len(codes), codes.max(initial=-1) + 1))
