"""Find out whether choices are noisy and whether preferences drift, and by how much."""

import numpy as np

from abm.arrays import FloatArray, IntArray
from abm.compute import USERS_PER_BLOCK, in_blocks, kernel
from abm.inference.posterior import Prediction
from abm.inference.update import evidence
from abm.log import TARGET, UNKNOWN

NOISE, DRIFT = range(2)
LEAST = np.array([0.002, 0.0003]) ** 2
"""Even a steady world is given these variances, which keep the beliefs clear of rounding errors."""

FIRST_GUESS = np.array([0.03, 0.01]) ** 2
MOST = np.array([1.0, 0.1])

TOLERATED = 0.005
"""The share of recent answers that may contradict earlier ones before the world is taken to be volatile."""

CONTRADICTION_MEMORY = 0.95
INFORMATION_MEMORY = 0.5
LEAST_INFORMATION = 5.0
LARGEST_LOG_STEP = 0.7


class Volatility:
    """The variances of the noise on a gap and of its drift per step.

    Without either, nobody refuses what they took before unless a neighbour's move explains it. Once enough do,
    the world is no longer `steady`, and both variances climb the likelihood of the answers by Fisher scoring.
    """

    def __init__(self, n_users: int) -> None:
        self.steady = True
        self.variances = LEAST
        self._excess_contradictions = 0.0
        self._information = np.zeros(2)
        self._sensitivities = np.zeros((n_users, 2, 2))

    def learn(self, prediction: Prediction, choices: IntArray, offers: FloatArray) -> None:
        """Compare the answers with the prediction that was made for them."""
        if self.steady:
            adopted, observed = choices == TARGET, choices != UNKNOWN
            enough, too_little = observed & (offers >= prediction.accepted), observed & (offers <= prediction.refused)
            contradictions = np.count_nonzero(enough & ~adopted | too_little & adopted)
            self._excess_contradictions *= CONTRADICTION_MEMORY
            self._excess_contradictions += contradictions - TOLERATED * np.count_nonzero(enough | too_little)
            if self._excess_contradictions > 0:
                self.steady, self.variances = False, FIRST_GUESS
            return
        answers = evidence(prediction, choices, offers, self.variances[NOISE])
        arguments = prediction, answers, self.variances, self._sensitivities
        score, information = np.sum(in_blocks(_score, len(offers), USERS_PER_BLOCK, *arguments), axis=0)
        self._information = INFORMATION_MEMORY * self._information + information
        step = np.clip(score / (self._information + LEAST_INFORMATION), -LARGEST_LOG_STEP, LARGEST_LOG_STEP)
        self.variances = np.clip(self.variances * np.exp(step), LEAST, MOST)


@kernel
def _score(
    start: int,
    stop: int,
    prediction: Prediction,
    answers: FloatArray,
    variances: FloatArray,
    sensitivities: FloatArray,
) -> FloatArray:
    """Return the sums of the slopes of the answers' log-likelihood in each log-variance, and of their squares.

    Each price is treated as a Kalman filter of one number. `sensitivities` carries the slopes of its mean and
    variance from step to step, and they tell drift, whose surprises persist, from noise, whose surprises do not.
    """
    sums = np.zeros((2, 2))
    for user in range(start, stop):
        slope, curvature, gain = answers[0, user], answers[1, user], answers[2, user]
        variance = prediction.deviation[user] ** 2
        for kind in range(2):
            of_mean, of_variance = sensitivities[user, kind, 0], sensitivities[user, kind, 1]
            noise, drift = variances[NOISE] * (kind == NOISE), variances[DRIFT] * (kind == DRIFT)
            wider = of_variance + noise
            score = slope * (of_mean + prediction.noise_effect[user] * wider) + (slope**2 - curvature) * wider / 2
            sums[0, kind] += score
            sums[1, kind] += score**2
            sensitivities[user, kind, 0] = (1 - gain) * (of_mean + slope * of_variance) - slope * gain * noise
            sensitivities[user, kind, 1] = min((1 - gain) ** 2 * of_variance + gain**2 * noise + drift, variance)
    return sums
