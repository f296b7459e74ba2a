"""Fit the model: Newton's method on the coefficients and their prior scales, then a normal about the top."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from abm.arrays import FloatArray
from abm.compute import in_blocks
from abm.errors import AbmError
from abm.fitting.design import Design
from abm.fitting.likelihood import Point, Sites, Sparse, derivatives, fill_people, refine_sites
from abm.fitting.town_rate import TownRate, TownRatePosterior

MOST_ROUNDS = 40

PRECISE_ENOUGH = 10_000
"""The fit stops within a tenth of a standard error, or of the error that this many users would leave."""

SPREAD_PRIOR_SDS = np.array([0.7, 0.5])
"""The prior standard deviations of the logs of the spreads of the users' own leanings and sensitivities."""


@dataclass(frozen=True)
class Draw:
    """One value of everything unknown, from the posterior.

    Attributes:
        group_levels: Where each group's own rate stands at the log's last step.
    """

    coefficients: FloatArray
    leaning: FloatArray
    sensitivity: FloatArray
    trend: FloatArray
    town_rate: TownRate
    group_levels: FloatArray


class Posterior:
    """What a log says of the model's unknowns.

    Attributes:
        mean, covariance: Of the coefficients, with the doubt in the spreads and in the town's rate.
        spreads: The standard deviations of the users' own leanings and sensitivities.
        group_noise, group_drift: How far a group's own rate moves for one step, and for good.
    """

    def __init__(self, design: Design, progress: Callable[[float], None] = lambda share: None) -> None:
        self._block = max(4096, len(design.counted) // 16 + 1)
        self._n_informative = max(int(design.counted.any(axis=1).sum()), 1)
        # Sensitivity times response has no clear top where offers say little. With one sensitivity for all, it has.
        personal = design.assignment.between_users and self._optimise(design, 0.35, progress)
        if not personal and not self._optimise(replace(design, sensitivity=design.sensitivity * 0), 1e-3, progress):
            raise AbmError("The fit did not settle on this log. Try it with fewer steps, or fewer columns of users.")
        self._summarise()

    def _optimise(self, design: Design, sensitivity_spread: float, progress: Callable[[float], None]) -> bool:
        """Go from the prior to the top of the posterior. Return whether that was reached."""
        self.design, exposure = design, design.rows.exposure
        self.sites = Sites(np.zeros_like(exposure), np.zeros_like(exposure), np.pad(design.guesses, ((0, 0), (1, 0))))
        self.mean = np.zeros(design.leaning.shape[1])
        self._scales = np.array([component.typical for component in design.components], float)
        self._typical_spreads = np.log([0.35 if design.rows.lasting else 0.6, sensitivity_spread])
        self._log_spreads = self._typical_spreads.copy()
        self._damping, self._last_spread_step = np.ones(2), np.zeros(2)
        self._step_length, self._last_move = 1.0, np.inf
        for self.rounds in range(1, MOST_ROUNDS + 1):
            progress(1 - 0.8**self.rounds)
            if self._newton_step() or self._step_length < 0.2:
                break
        return bool(self._last_move < 1)

    @property
    def spreads(self) -> FloatArray:
        return np.exp(self._log_spreads)

    def people(self, coefficients: FloatArray, spreads: FloatArray) -> FloatArray:
        """Return each user's mean leaning and sensitivity, then the variance, covariance and variance of those."""
        people, point = np.empty((len(self.sites.before), 5)), self._point(coefficients, spreads)
        in_blocks(fill_people, len(people), self._block, self.design.rows, self.sites, point, people)
        return people

    def draw(self, rng: np.random.Generator) -> Draw:
        town_rate = self.town_rate.draw(rng)
        change = rng.multivariate_normal(np.zeros(2), self._spread_covariance)
        coefficients = (
            self.mean
            + self._by_town_rate @ (town_rate.past - self.town_rate.mean)
            + self._by_spreads @ change
            + self._root @ rng.standard_normal(len(self.mean))
        )
        leaning, sensitivity, s00, s01, s11 = self.people(coefficients, self.spreads * np.exp(change)).T
        first, second = rng.standard_normal((2, len(leaning)))
        sensitivity += s01 / np.sqrt(s00) * first + np.sqrt(np.maximum(s11 - s01**2 / s00, 0)) * second
        levels, sd = self.group_levels(coefficients, town_rate.past)
        levels += sd * rng.standard_normal(len(levels))
        leaning += np.sqrt(s00) * first
        return Draw(coefficients, leaning, sensitivity, self.design.trends(coefficients), town_rate, levels)

    def group_levels(self, coefficients: FloatArray, town_rate: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the mean and deviation of where each group's own walk stands, given the rates and the town's part."""
        own = (coefficients[self.design.rates].reshape(-1, len(town_rate)) - town_rate).ravel()
        return self._level_filter[0] @ own, self._level_filter[1]

    def scale_of(self, name: str) -> float:
        """Return the fitted scale of a part of the prior, or 0 if the model has no such part."""
        return float(self._scales[[component.name == name for component in self.design.components]].sum())

    def prior(self, keep: Callable[[str], bool] = lambda name: True) -> FloatArray:
        """Return the coefficients' prior covariance, from the parts whose names are kept."""
        prior = np.zeros((len(self.mean), len(self.mean)))
        for component, scale in zip(self.design.components, self._scales, strict=True):
            if keep(component.name):
                prior[component.columns, component.columns] += scale**2 * component.pattern
        return prior

    def _point(self, coefficients: FloatArray, spreads: FloatArray) -> Point:
        singles = coefficients.astype(np.float32)
        means = np.column_stack([self.design.leaning @ singles, 1 + self.design.sensitivity @ singles])
        return Point(coefficients, means.astype(float), spreads**2)

    def _newton_step(self) -> bool:
        """Refine the sites and take one Newton step. Return whether the step was too small to matter."""
        design, point, n_users = self.design, self._point(self.mean, self.spreads), len(self.sites.before)
        in_blocks(refine_sites, n_users, self._block, design.rows, self.sites, point)
        traits = _sparse(design.leaning), _sparse(design.sensitivity)
        parts = in_blocks(derivatives, n_users, self._block, design.rows, self.sites, point, *traits)
        gradient, upper = (np.sum(part, axis=0) for part in zip(*parts, strict=True))
        full = upper + np.triu(upper, 1).T
        self._information = information = full[:-2, :-2]
        self._shift = gradient[:-2] + information @ self.mean

        covariance = _covariance(self.prior(), information)
        best = covariance @ self._shift
        scale_step = self._scale_step(
            self._shift - information @ best, information - information @ covariance @ information
        )

        spread_step = self._spread_step(gradient[-2:], full, covariance, best - self.mean)

        step = best + self._by_spreads @ spread_step - self.mean
        moves = np.append(step, spread_step) ** 2 / np.append(covariance.diagonal(), self._spread_covariance.diagonal())
        moves /= max(self._n_informative / PRECISE_ENOUGH, 1)
        # Steps should shrink. One that grows has overshot, so it and all later ones are shortened.
        if self.rounds > 3 and moves.max() > max(2 * self._last_move, 1):
            self._step_length /= 2
        self._last_move = moves.max()
        self.mean = self.mean + self._step_length * step
        self._log_spreads += self._step_length * spread_step
        self._scales *= np.exp(scale_step)
        self._shift += self._step_length * information @ self._by_spreads @ spread_step
        return bool(self.rounds > 3 and moves.max() < 0.1**2 and np.abs(scale_step).max() < 0.1)

    def _spread_step(
        self, gradient: FloatArray, full: FloatArray, covariance: FloatArray, step: FloatArray
    ) -> FloatArray:
        """Return the change in the logs of the spreads, given the coefficients' step; and note how the two covary."""
        # The spread of leanings trades off against habit and the scale of all else. That of sensitivities does not:
        # it only seems to, because the response's information leaves out what the two have in common.
        own, cross = full.diagonal()[-2:], full[:-2, -2:] * [1, 0]
        # The cross terms are sums over users, and mostly noise where those are few beside the coefficients.
        explained = np.maximum((cross * (covariance @ cross)).sum(axis=0), 1e-300)
        noise = 2 * (covariance * self._information).sum() * own / self._n_informative
        kept = np.clip(
            1 - noise / np.maximum(explained, noise + 1e-300), 0, np.sqrt(np.minimum(own, explained) / explained)
        )
        cross = cross * kept
        self._by_spreads = -covariance @ cross
        self._spread_covariance = np.diag(1 / (own - kept**2 * explained + SPREAD_PRIOR_SDS**-2))
        slope = gradient - cross.T @ step - (self._log_spreads - self._typical_spreads) / SPREAD_PRIOR_SDS**2
        # The sites lag a round behind the spreads, which makes full steps swing. The first rounds start too far off.
        change = np.clip(self._spread_covariance @ slope, -0.4, 0.4) * (self.rounds > 2)
        self._damping = np.minimum(self._damping * np.where(change * self._last_spread_step < 0, 0.5, 1.2), 1)
        damped: FloatArray = change * self._damping
        self._last_spread_step = damped
        return damped

    def _scale_step(self, pull: FloatArray, marginal_precision: FloatArray) -> FloatArray:
        """Return the change in the log of each prior scale that raises the evidence (MacKay's update, with a prior)."""
        changes = np.zeros(len(self._scales))
        for index, (component, scale) in enumerate(zip(self.design.components, self._scales, strict=True)):
            if component.log_sd:
                part, pattern = component.columns, component.pattern * scale**2
                found, expected = pull[part] @ pattern @ pull[part], (pattern * marginal_precision[part, part]).sum()
                slope = found - expected - np.log(scale / component.typical) / component.log_sd**2
                changes[index] = slope / (found + expected + component.log_sd**-2)
        return np.clip(changes, -0.7, 0.7)

    def _summarise(self) -> None:
        """Swap the one best guess at how the town's rate moves for an average over all of them."""
        design, information = self.design, self._information
        to_groups = np.zeros((len(self.mean), design.n_steps))
        to_groups[design.rates] = np.tile(np.eye(design.n_steps), (design.groups.max() + 1, 1))
        self._given_town_rate = covariance = _covariance(self.prior(lambda name: "town" not in name), information)
        self._by_town_rate = to_groups - covariance @ information @ to_groups
        precision, shift = to_groups.T @ information @ self._by_town_rate, self._by_town_rate.T @ self._shift
        self.town_rate = TownRatePosterior(precision, shift, 0.03 if design.rows.lasting else 0.007)
        self.mean = covariance @ self._shift + self._by_town_rate @ self.town_rate.mean
        self.covariance = (
            covariance
            + self._by_town_rate @ self.town_rate.covariance @ self._by_town_rate.T
            + self._by_spreads @ self._spread_covariance @ self._by_spreads.T
        )
        self.group_noise, self.group_drift = self.scale_of("group noise"), self.scale_of("group walk")

    @cached_property
    def _root(self) -> FloatArray:
        values, axes = np.linalg.eigh(self._given_town_rate)
        root: FloatArray = axes * np.sqrt(np.maximum(values, 0))
        return root

    @cached_property
    def _level_filter(self) -> tuple[FloatArray, FloatArray]:
        rates, last = self.design.rates, slice(self.design.n_steps - 1, None, self.design.n_steps)
        own = self.prior(lambda name: "town" not in name)[rates, rates]
        walks = self.prior(lambda name: name == "group walk")[rates, rates][last]
        weights = np.asarray(np.linalg.solve(own + 1e-9 * np.eye(len(own)), walks.T).T, float)
        return weights, np.sqrt(np.maximum((walks[:, last] - weights @ walks.T).diagonal(), 0))


def _covariance(prior: FloatArray, information: FloatArray) -> FloatArray:
    """Return (prior⁻¹ + information)⁻¹, also where the prior has no inverse."""
    return np.linalg.solve(np.eye(len(prior)) + prior @ information, prior).astype(float, copy=False)


def _sparse(matrix: csr_array) -> Sparse:
    return Sparse(matrix.indptr, matrix.indices, matrix.data)
