"""What the posterior expects of each user at the next step, kept up to date as further steps pass."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr

from abm.arrays import BoolArray, FloatArray, IntArray
from abm.compute import kernel
from abm.fitting.likelihood import evidence
from abm.fitting.posterior import Posterior
from abm.fitting.response import MoneyCurve
from abm.fitting.rows import CROWDING, HABIT, INFLUENCE

LASTING_HABIT = 50.0
"""The habit that stands for adoption that is never undone."""

LEAST_SENSITIVITY = 0.05

FADING = 0.85
"""A trend goes on after the log ends, but at each step by this share of what it did at the step before."""

MOST_HOPS = 10
"""Later steps' echoes of an adoption are taken to fade as the last of these did."""


class FittedBeliefs:
    """Starts from the posterior, and learns on from each step by one pass of the fit's own moment matching.

    It relearns the general rate and each user's leaning and sensitivity. The shared coefficients stay as fitted.

    Attributes:
        adopted: The chance that each user adopted at the last step: 0 or 1 where it was observed.
        exposure: The share of each user's influencers who did.
        present: The users who have not left.
        influence: The utility to each user of having all their influencers adopt, and not none.
    """

    def __init__(self, posterior: Posterior, present: BoolArray) -> None:
        design, mean, town_rate = posterior.design, posterior.mean, posterior.town_rate
        self._lasting, self._shares, self._town_rate = design.rows.lasting, design.shares, town_rate
        self._people = np.ascontiguousarray(posterior.people(mean, posterior.spreads).T)
        levels, sds = posterior.group_levels(mean, town_rate.mean)
        self._people[0] += levels[design.groups] + town_rate.next_mean
        self._group_variance = float(np.mean(sds**2)) + posterior.group_noise**2 + posterior.group_drift**2
        self.habit = LASTING_HABIT if self._lasting else float(mean[HABIT])
        self.influence = mean[INFLUENCE] + mean[CROWDING] * design.rows.ties
        self.money = MoneyCurve.through(design.knots, mean[design.response], 0.5)
        self.present = present
        self._trend = design.trends(mean)
        self._look_ahead(posterior.sites.before[:, -1].astype(float))

    def chances(self, offers: FloatArray | float = 0.0) -> FloatArray:
        """Return each user's chance of adopting at the next step."""
        utility, deviation = self.utilities(offers)
        chances: FloatArray = ndtr((utility + self.habit * (self.adopted == 1)) / deviation)
        unsure = np.flatnonzero(self.adopted % 1)
        chances[unsure] += self.adopted[unsure] * (
            ndtr((utility[unsure] + self.habit) / deviation[unsure]) - chances[unsure]
        )
        return chances

    def slopes(self, offers: FloatArray | float = 0.0) -> FloatArray:
        """Return how fast each user's chance rises with their utility."""
        utility, deviation = self.utilities(offers)
        without, within = np.exp(-((np.array([utility, utility + self.habit]) / deviation) ** 2) / 2)
        slopes: FloatArray = (without + self.adopted * (within - without)) / (deviation * np.sqrt(2 * np.pi))
        return slopes

    @property
    def settled(self) -> BoolArray:
        """The users who have adopted for good."""
        return np.equal(self.adopted * self._lasting, 1)

    def utilities(self, offers: FloatArray | float = 0.0) -> tuple[FloatArray, FloatArray]:
        """Return the mean and the standard deviation of each user's utility at the next step, habit aside."""
        _, _, s00, s01, s11 = self._people
        money = self.money(np.asarray(offers, float))
        variance = 1 + self._town_rate.next_variance + self._group_variance + s00 + money * (2 * s01 + money * s11)
        return self._unpaid + self.sensitivity * money, np.sqrt(variance)

    def reach(self, steps: int) -> tuple[FloatArray, FloatArray]:
        """Return what each user's adoption at the next step is worth, in adopter-steps over `steps` steps.

        An adoption echoes through the user's habit and through their followers: reach = Σ_k (Jᵀ)^k 1 for k < steps,
        where J holds the slopes of one step's chances in the adoptions of the step before.

        Returns:
            The users' reach, and its mean over 1, 2, ... `steps` steps.
        """
        utility, deviation = self.utilities()
        stays = ndtr((utility + self.habit) / deviation) - ndtr(utility / deviation)
        slopes = self.influence * self.slopes()
        echo = self.present.astype(float)
        reach, sizes, forwards = echo.copy(), [echo.mean()], self._shares.T
        for _ in range(1, min(steps, MOST_HOPS)):
            echo = (stays * echo + forwards @ (slopes * echo)) * self.present
            # Slopes hold for small changes only: a town that can tip does not fill up faster and faster for ever.
            echo *= min(1, 1.05 * abs(sizes[-1]) / max(abs(echo.mean()), 1e-300))
            reach += echo
            sizes.append(echo.mean())
        ratio = np.clip(sizes[-1] / sizes[-2], 0, 1) if steps > MOST_HOPS and sizes[-2] else 0.0
        later = ratio ** np.arange(1, steps - len(sizes) + 1)
        return np.maximum(reach + echo * later.sum(), 0), np.cumsum(np.append(sizes, sizes[-1] * later))

    def weights(self) -> FloatArray:
        """Return each edge's expected weight."""
        return edge_weights(self._shares, self.influence)

    def learn(self, choices: IntArray, offers: FloatArray) -> None:
        """Take in a step. A choice is 1 for adopted, 0 for not, and -1 for unknown."""
        _, _, s00, s01, s11 = self._people
        money, (utility, deviation), before = self.money(offers), self.utilities(offers), self.adopted
        variance, already = deviation**2 - self._town_rate.next_variance, before * self._lasting
        if not self._lasting:
            utility, variance = utility + self.habit * before, variance + self.habit**2 * before * (1 - before)
        surprise = 0.0
        for _ in range(2):  # Newton's method on the step's general rate
            slope, curvature = _evidence(choices, utility + surprise, variance, already)
            prior = self._town_rate.next_variance
            change = (slope.sum() - surprise / prior) / (curvature.sum() + 1 / prior)
            surprise += change
        slope -= curvature * change
        link0, link1 = s00 + s01 * money, s01 + s11 * money
        moves = slope * link0, slope * link1, -curvature * link0**2, -curvature * link0 * link1, -curvature * link1**2
        self._people = self._people + np.array(moves)  # a new array, so that a copy of these beliefs keeps the old
        self._people[0] += self._town_rate.gain * surprise
        guesses = already + (1 - already) * ndtr((utility + surprise) / np.sqrt(variance))
        self._look_ahead(np.where(choices < 0, guesses, choices))

    def _look_ahead(self, adopted: FloatArray) -> None:
        self.adopted, self._trend = adopted, FADING * self._trend
        self._people[0] += self._trend
        self.exposure = self._shares @ (adopted * self.present)
        self.sensitivity = np.maximum(self._people[1], LEAST_SENSITIVITY)
        self._unpaid = self._people[0] + self.influence * self.exposure


def edge_weights(shares: csr_array, influence: FloatArray) -> FloatArray:
    """Return what each edge adds to its target's utility when its source adopts and does not refuse.

    With two options a source who adopts both adds to one and takes from the other, so each gets half.
    """
    weights: FloatArray = shares.data * influence.repeat(np.diff(shares.indptr)) / 2
    return weights


@kernel
def _evidence(choices: IntArray, means: FloatArray, variances: FloatArray, already: FloatArray) -> FloatArray:
    found = np.zeros((2, len(choices)))
    for user in range(len(choices)):
        if choices[user] >= 0 and already[user] < 1:
            found[0, user], found[1, user] = evidence(choices[user] == 1, means[user], variances[user], already[user])
    return found
