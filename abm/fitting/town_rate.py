"""The town's general rate: fresh noise at each step, plus a level that drifts and may fall back.

A few weeks say little about how far it moves, and that doubt decides how wide a forecast must be. So its three
parameters are not estimated but averaged over, on a grid.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from abm.arrays import FloatArray

NOISES = np.geomspace(0.008, 0.5, 7)
DRIFTS = np.geomspace(0.002, 0.3, 9)
PERSISTENCES = (0.5, 0.85, 1.0)
GRID = np.array(list(product(NOISES, DRIFTS, PERSISTENCES)))


@dataclass(frozen=True)
class TownRate:
    """One course of the general rate: its values at the log's steps, and how it goes on."""

    past: FloatArray
    level: float
    noise: float
    drift: float
    persistence: float


class TownRatePosterior:
    """The posterior of the general rate, given a normal likelihood exp(shift · w − w · precision · w / 2).

    Attributes:
        mean, covariance: Of the rate at the log's steps.
        next_mean, next_variance: Of the rate at the step after.
        gain: The share of a surprise at one step that is expected to last to the next.
    """

    def __init__(self, precision: FloatArray, shift: FloatArray, typical_drift: float) -> None:
        self._precision, self._shift, n_steps = precision, shift, len(shift)
        noise, drift, persistence = GRID.T
        # Moves that fade are commonly larger than moves that last.
        logs = -((np.log(noise / 0.06) / 1.2) ** 2 + np.log(drift * persistence**2 / typical_drift) ** 2) / 2
        chunks = np.array_split(np.arange(len(GRID)), 1 + n_steps**2 // 5000)
        for chunk in chunks:
            prior = self._prior(GRID[chunk])
            system = np.eye(n_steps) + precision @ prior[:, :-1, :-1]
            means = prior[:, :-1, :-1] @ np.linalg.solve(system, shift[:, None])
            logs[chunk] += (means[..., 0] @ shift - np.linalg.slogdet(system)[1]) / 2
        weights = np.exp(logs - logs.max())
        self._weights = weights / weights.sum()

        mean, square, levels = np.zeros(n_steps + 1), np.zeros((n_steps + 1, n_steps + 1)), np.empty((2, len(GRID)))
        for chunk in chunks:
            means, covariances = self._given(GRID[chunk])
            mean += self._weights[chunk] @ means
            square += np.tensordot(self._weights[chunk], covariances + means[:, :, None] * means[:, None], 1)
            levels[:, chunk] = means[:, -1], covariances[:, -1, -1]
        self.mean, self.covariance = mean[:-1], (square - np.outer(mean, mean))[:-1, :-1]
        self.next_mean = float(self._weights @ (persistence * levels[0]))
        spread = persistence**2 * (levels[0] ** 2 + levels[1]) + drift**2 + noise**2
        self.next_variance = float(self._weights @ spread - self.next_mean**2)
        self.gain = float(self._weights @ (persistence * drift / np.hypot(drift, noise)))

    def draw(self, rng: np.random.Generator) -> TownRate:
        parameters = GRID[rng.choice(len(GRID), p=self._weights)]
        means, covariances = self._given(parameters[None])
        values = rng.multivariate_normal(means[0], covariances[0], method="eigh", check_valid="ignore")
        return TownRate(values[:-1], values[-1], *parameters)

    def _prior(self, parameters: FloatArray) -> FloatArray:
        """Return, for each row of parameters, the covariance of the rates at the log's steps and the last level."""
        noise, drift, persistence = parameters.T[:, :, None, None]
        n_steps = len(self._shift)
        steps = np.append(np.arange(n_steps), n_steps - 1)
        powers = persistence[:, 0] ** np.arange(n_steps)
        # A level that falls back starts from its long-run spread. One that does not is pinned by the intercept.
        variances = np.where(persistence[:, 0] < 1, 1 / np.maximum(1 - persistence[:, 0] ** 2, 1e-9), steps + 1)
        level = powers[:, np.abs(steps[:, None] - steps)] * variances[:, np.minimum.outer(steps, steps)]
        prior: FloatArray = drift**2 * level + noise**2 * np.diag(np.append(np.ones(n_steps), 0))
        return prior

    def _given(self, parameters: FloatArray) -> tuple[FloatArray, FloatArray]:
        prior = self._prior(parameters)
        precision = np.pad(self._precision, (0, 1))
        covariances = np.asarray(np.linalg.solve(np.eye(len(precision)) + prior @ precision, prior), float)
        return covariances[:, :, :-1] @ self._shift, covariances
