"""The likelihood of the coefficients, with each user's own two effects integrated out by expectation propagation.

Each answer's probit factor is stood in for by a normal one in that answer's utility: its *site*. Given the sites, a
user's leaning and sensitivity are jointly normal, and the log likelihood is a quadratic in the coefficients.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from abm.arrays import FloatArray, IntArray
from abm.compute import inlined, kernel
from abm.fitting.rows import CROWDING, HABIT, INFLUENCE, SELECTION, TRENDS, Float32Array, Rows
from abm.inference.normal import cdf, truncation


class Sites(NamedTuple):
    """[users, steps]: the factor exp(shift · utility − precision · utility² / 2), and the chance of having adopted.

    `before` has one more column, which is about the log's last step.
    """

    precision: Float32Array
    shift: Float32Array
    before: Float32Array


class Point(NamedTuple):
    """A value of the coefficients, with the [users, 2] prior means and the two variances of the users' own effects."""

    coefficients: FloatArray
    means: FloatArray
    variances: FloatArray


class Sparse(NamedTuple):
    """A matrix in CSR form."""

    starts: IntArray
    columns: IntArray
    values: Float32Array


@inlined
def evidence(adopted: bool, mean: float, variance: float, already: float) -> tuple[float, float]:
    """Return the slope and curvature of an answer's log chance, when its utility with noise is N(mean, variance).

    Args:
        already: The chance that the user had adopted for good, so that a yes says nothing.
    """
    sign = 1.0 if adopted else -1.0
    slope, curvature = truncation(max(sign * mean, -30.0), variance)
    if adopted and already > 0:
        fresh = (1 - already) * cdf(mean / math.sqrt(variance))
        share = fresh / (fresh + already)
        return share * slope, max(share * curvature - share * (1 - share) * slope**2, 0.0)
    return sign * slope, curvature


@inlined
def _terms(rows: Rows, sites: Sites, point: Point, user: int, utility: FloatArray, money: FloatArray) -> None:
    """Fill in each step's response to the offer, and its utility for a user with no effects of their own."""
    beta = point.coefficients
    influence = beta[INFLUENCE] + beta[CROWDING] * rows.ties[user]
    habit, trend, response = 0.0 if rows.lasting else beta[HABIT], 0.0, TRENDS + rows.trending.shape[1]
    for column in range(TRENDS, response):
        trend += beta[column] * rows.trending[user, column - TRENDS]
    for step in range(rows.starts[user], len(utility)):
        money[step] = 0.0
        position = rows.positions[user, step]
        if position > 0:
            knot = math.ceil(position)
            lower = beta[response + knot - 2] if knot > 1 else 0.0
            money[step] = lower + (position - knot + 1) * (beta[response + knot - 1] - lower)
        utility[step] = (
            point.means[user, 0]
            + trend * (step + 1 - len(utility))
            + beta[rows.first_rates[user] + step]
            + habit * sites.before[user, step]
            + influence * rows.exposure[user, step]
            + point.means[user, 1] * money[step]
            + beta[SELECTION] * (rows.suspect[step] and position > 0)
        )


@inlined
def _own_effects(
    rows: Rows, sites: Sites, point: Point, user: int, utility: FloatArray, money: FloatArray
) -> tuple[float, float, float, float, float]:
    """Return the means of a user's two own effects, then the first's variance, their covariance, and the second's."""
    p00, p01, p11, h0, h1 = 1 / point.variances[0], 0.0, 1 / point.variances[1], 0.0, 0.0
    for step in range(rows.starts[user], len(utility)):
        precision = sites.precision[user, step]
        pull = sites.shift[user, step] - precision * utility[step]
        p00 += precision
        p01 += precision * money[step]
        p11 += precision * money[step] ** 2
        h0 += pull
        h1 += pull * money[step]
    inverse = 1 / (p00 * p11 - p01 * p01)
    s00, s01, s11 = p11 * inverse, -p01 * inverse, p00 * inverse
    return s00 * h0 + s01 * h1, s01 * h0 + s11 * h1, s00, s01, s11


@kernel
def fill_people(start: int, stop: int, rows: Rows, sites: Sites, point: Point, people: FloatArray) -> None:
    """Fill in [users, 5]: the mean leaning and sensitivity, then their variances as `_own_effects` orders them."""
    utility, money = np.empty((2, rows.choices.shape[1]))
    for user in range(start, stop):
        _terms(rows, sites, point, user, utility, money)
        u0, u1, s00, s01, s11 = _own_effects(rows, sites, point, user, utility, money)
        people[user] = point.means[user, 0] + u0, point.means[user, 1] + u1, s00, s01, s11


@kernel
def refine_sites(start: int, stop: int, rows: Rows, sites: Sites, point: Point) -> None:
    """Make one pass of expectation propagation over each user's answers."""
    utility, money = np.empty((2, rows.choices.shape[1]))
    habit = 0.0 if rows.lasting else point.coefficients[HABIT]
    for user in range(start, stop):
        _terms(rows, sites, point, user, utility, money)
        u0, u1, s00, s01, s11 = _own_effects(rows, sites, point, user, utility, money)
        for step in range(rows.starts[user], len(utility)):
            choice, before = rows.choices[user, step], sites.before[user, step]
            already = before if rows.lasting else 0.0
            if already == 1:
                break
            link0, link1 = s00 + s01 * money[step], s01 + s11 * money[step]
            mean, variance = utility[step] + u0 + u1 * money[step], link0 + link1 * money[step]
            noise = 1 + habit**2 * before * (1 - before)
            if choice < 0:
                sites.before[user, step + 1] = already + (1 - already) * cdf(mean / math.sqrt(variance + noise))
                continue
            # Take this answer's site out, match the moments with its true factor, and put the new site in.
            old_precision, old_shift = sites.precision[user, step], sites.shift[user, step]
            widening = 1 / (1 - old_precision * variance)
            cavity_mean, cavity_variance = (mean - old_shift * variance) * widening, variance * widening
            slope, curvature = evidence(choice == 1, cavity_mean, cavity_variance + noise, already)
            scale = 1 / (1 - curvature * cavity_variance)
            precision, shift = curvature * scale, (slope + curvature * cavity_mean) * scale
            sites.precision[user, step], sites.shift[user, step] = precision, shift
            gain = 1 / (1 + (precision - old_precision) * variance)
            move, shrink = (
                (shift - old_shift - (precision - old_precision) * mean) * gain,
                (precision - old_precision) * gain,
            )
            u0, u1 = u0 + move * link0, u1 + move * link1
            s00, s01, s11 = s00 - shrink * link0**2, s01 - shrink * link0 * link1, s11 - shrink * link1**2


@inlined
def _list_traits(
    traits: Sparse,
    user: int,
    precision: float,
    effect: float,
    count: int,
    columns: NDArray[np.uint64],
    score: FloatArray,
    own: FloatArray,
    other: FloatArray,
) -> int:
    """List the coefficients behind the mean of one of a user's effects, from place `count` on. Return the next place.

    Args:
        precision, effect: That effect's prior precision, and its posterior mean.
        own, other: The coefficients' precisions with that effect, and with the user's other one.
    """
    first, last = traits.starts[user], traits.starts[user + 1]
    for entry in range(first, last):
        at, weighted = count + entry - first, traits.values[entry] * precision
        columns[at], score[at], own[at], other[at] = traits.columns[entry], weighted * effect, -weighted, 0
    return int(count + last - first)


@kernel
def derivatives(
    start: int, stop: int, rows: Rows, sites: Sites, point: Point, leaning: Sparse, sensitivity: Sparse
) -> tuple[FloatArray, FloatArray]:
    """Return the log likelihood's gradient, and the upper triangle of its information.

    The last two entries are for the logs of the standard deviations of the users' own effects. Their information
    is the outer product of the users' scores.
    """
    size, n_steps, response = len(point.coefficients), rows.choices.shape[1], TRENDS + rows.trending.shape[1]
    n_shared = response + rows.n_knots
    gradient, information = np.zeros(size + 2), np.zeros((size + 2, size + 2))
    utility, money = np.empty((2, n_steps))
    shared, w0, w1 = np.empty(n_shared), 1 / point.variances[0], 1 / point.variances[1]
    # For each coefficient that touches a user: its place, its score, and its precision with each own effect.
    columns = np.empty(size, np.uint64)
    score, cross0, cross1 = np.empty((3, size))
    for user in range(start, stop):
        if rows.starts[user] >= n_steps:
            continue
        _terms(rows, sites, point, user, utility, money)
        u0, u1, s00, s01, s11 = _own_effects(rows, sites, point, user, utility, money)
        for column in range(n_shared):
            columns[column], score[column], cross0[column], cross1[column] = column, 0, 0, 0
        count = n_shared
        for step in range(rows.starts[user], n_steps):
            precision, position = sites.precision[user, step], rows.positions[user, step]
            if precision == 0 and sites.shift[user, step] == 0:
                continue
            residual = sites.shift[user, step] - precision * (utility[step] + u0 + u1 * money[step])
            shared[HABIT] = 0 if rows.lasting else sites.before[user, step]
            shared[INFLUENCE] = rows.exposure[user, step]
            shared[CROWDING] = rows.exposure[user, step] * rows.ties[user]
            shared[SELECTION] = rows.suspect[step] and position > 0
            for column in range(TRENDS, response):
                shared[column] = rows.trending[user, column - TRENDS] * (step + 1 - n_steps)
            used = response + math.ceil(position)
            for column in range(response, used):
                part = max(1 - abs(position - (column - response + 1)), 0)
                shared[column] = part * (point.means[user, 1] + u1)
                score[column] -= part * precision * (s01 + s11 * money[step])
            rate = rows.first_rates[user] + step
            for column in range(used):
                weighted = precision * shared[column]
                score[column] += residual * shared[column]
                cross0[column] += weighted
                cross1[column] += weighted * money[step]
                information[column, rate] += weighted
                for other in range(column, used):
                    information[column, other] += weighted * shared[other]
            information[rate, rate] += precision
            columns[count], score[count] = rate, residual
            cross0[count], cross1[count] = precision, precision * money[step]
            count += 1
        first_leaning = count
        first_sensitivity = _list_traits(leaning, user, w0, u0, first_leaning, columns, score, cross0, cross1)
        count = _list_traits(sensitivity, user, w1, u1, first_sensitivity, columns, score, cross1, cross0)

        spread0, spread1 = (u0**2 + s00) * w0 - 1, (u1**2 + s11) * w1 - 1
        for entry in range(count):
            # The Schur complement, which integrates the own effects out.
            link0, link1 = s00 * cross0[entry] + s01 * cross1[entry], s01 * cross0[entry] + s11 * cross1[entry]
            if entry >= first_sensitivity:
                link1 -= cross1[entry] / w1
            elif entry >= first_leaning:
                link0 -= cross0[entry] / w0
            row = information[columns[entry]]
            for other in range(np.uint64(entry), np.uint64(count)):
                row[columns[other]] -= link0 * cross0[other] + link1 * cross1[other]
            gradient[columns[entry]] += score[entry]
            row[size] += score[entry] * spread0
            row[size + 1] += score[entry] * spread1
        gradient[size] += spread0
        gradient[size + 1] += spread1
        information[size, size] += spread0**2
        information[size, size + 1] += spread0 * spread1
        information[size + 1, size + 1] += spread1**2
    return gradient, information
