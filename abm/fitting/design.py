"""The model of a log, laid out as arrays: what is explained, by what, and with which prior.

User i adopts at step t if this, plus a standard normal, is above 0:

    leaning[i] + trend[i] · (t − last step) + rate[group[i], t] + habit · adopted[i, t−1]
               + (influence + crowding · ties[i]) · exposure[i, t] + sensitivity[i] · response(offer[i, t])

`exposure` is the share of i's influencers who had adopted at the step before. `leaning` and `sensitivity` are
normal about a linear function of what is known of i, and `trend` is one of i's numbers. `response` is piecewise
linear, and 0 at 0. Where some steps' offers were aimed and others drawn by lot, an offer at an aimed step also adds
`selection`, which is no effect of money.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from abm.arrays import BoolArray, FloatArray, IntArray
from abm.fitting.assignment import Assignment, examine
from abm.fitting.traits import Traits, embedding, main_groups, read_traits, side_by_side
from abm.network.network import Network

Singles = NDArray[np.float32]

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
    exposure: Singles
    positions: Singles
    ties: FloatArray
    trending: FloatArray
    suspect: BoolArray
    first_rates: IntArray
    n_knots: int
    lasting: bool


class Component(NamedTuple):
    """A part of the coefficients' prior covariance: scale² · pattern. The scale's log is normal about log(typical)."""

    name: str
    columns: slice
    pattern: NDArray[np.floating[Any]]
    typical: float
    doubt: float = 1.0


@dataclass(frozen=True, eq=False)
class Design:
    """All that the fit needs.

    Attributes:
        shares: [users, users]; each row holds the influencers' shares of that user's attention.
        leaning, sensitivity: [users, coefficients]; they give the means of those two, less 1 for the sensitivity.
        knots: The offers at which the response bends.
        rates: Where the [groups, steps] general rates lie among the coefficients.
        counted: [users, steps]; the answers that the fit learns from.
        guesses: [users, steps]; the choices, with a rough chance in place of each that is unknown.
        repeated: Users answer more than once, so that the log can show how one step leads to the next.
        unused: The users' columns that were left out.
    """

    rows: Rows
    shares: csr_array
    leaning: csr_array
    sensitivity: csr_array
    components: list[Component]
    knots: FloatArray
    typical_offer: float
    groups: IntArray
    rates: slice
    counted: BoolArray
    guesses: Singles
    assignment: Assignment
    repeated: bool
    unused: list[str]

    @property
    def n_steps(self) -> int:
        return int(self.rows.choices.shape[1])

    @property
    def response(self) -> slice:
        return slice(self.rates.start - len(self.knots), self.rates.start)

    def trends(self, coefficients: FloatArray) -> FloatArray:
        """Return how much each user's utility was changing at each step."""
        return self.rows.trending @ coefficients[TRENDS : self.response.start]


def lay_out(
    choices: NDArray[np.int8],
    offers: FloatArray,
    network: Network,
    users: pd.DataFrame,
    present: BoolArray,
    lasting: bool,
    randomised: bool,
) -> Design:
    """Lay out [users, steps] choices and offers.

    Args:
        present: The users who have not left. The others influence nobody after their last answer.
        randomised: The offers are known to have been drawn by lot, so users may be compared with each other.
    """
    (n_users, n_steps), known = choices.shape, choices >= 0
    first = np.where(known.any(axis=1), known.argmax(axis=1), n_steps)
    repeated = bool(known.sum() > 1.1 * known.any(axis=1).sum())
    # A first choice has no known past, so it is a trait and not an answer, unless there is little else to go by.
    starts = np.where(first == 0, 0, first + 1) if lasting else first + repeated
    counted = known & (np.arange(n_steps) >= starts[:, None])
    if lasting:
        counted[:, 1:] &= np.maximum.accumulate(choices, axis=1)[:, :-1] < 1

    shares, ties = _attention(network)
    guesses = _filled(choices, lasting)
    guesses[~present] *= np.maximum.accumulate(known[~present, ::-1], axis=1)[:, ::-1]
    exposure = np.zeros((n_users, n_steps), np.float32)
    exposure[:, 1:] = shares.astype(np.float32) @ guesses[:, :-1]
    assignment = examine(choices, offers, counted, randomised)
    knots, typical_offer, positions = _on_knots(offers, counted)

    traits = read_traits(users)
    places = embedding(network.topology, min(32 if lasting else 8, n_users // 40) if repeated else 0)
    groups = main_groups(traits, places, network.topology, n_steps)
    trending = _trending(traits, guesses, lasting)
    response_end = TRENDS + trending.shape[1] + len(knots)
    rates = slice(response_end, response_end + (int(groups.max()) + 1) * n_steps)
    first_rates, suspect = rates.start + groups * n_steps, assignment.aimed & assignment.by_lot.any()
    rows = Rows(choices, starts, exposure, positions, ties, trending, suspect, first_rates, len(knots), lasting)

    controls = [(network.topology.in_degree == 0).astype(float), ties]
    if repeated:
        controls += _controls(rows, shares, guesses, counted, None if randomised else assignment)
    varied = side_by_side([control - control.mean() for control in controls if np.ptp(control) > 0], n_users)
    levels = [_indicators(codes) for codes in traits.levels.values()]
    if groups.any() and not any(codes is groups for codes in traits.levels.values()):
        levels.append(_indicators(groups))
    of_leaning = [
        _Block("mean", np.ones((n_users, 1)), 2.0, doubt=0),
        _Block("controls", varied, 2.0, doubt=0),
        _Block("numbers", traits.numbers, 0.1),
        _Block("bends", traits.bends, 0.03),
        _Block("places", places, 0.02),
        *(_Block("levels", each, 0.1) for each in levels),
    ]
    of_sensitivity = [
        _Block("numbers", traits.numbers, 0.05),
        *(_Block("levels", each, 0.06, centred=True) for each in levels if each.shape[1] <= 30),
    ]
    leaning, leaning_priors = _stacked(of_leaning, rates.stop, n_users)
    sensitivity, sensitivity_priors = _stacked(of_sensitivity if len(knots) else [], leaning.shape[1], n_users)
    leaning.resize(sensitivity.shape)
    return Design(
        rows=rows,
        shares=shares,
        leaning=leaning,
        sensitivity=sensitivity,
        components=[*_shared_priors(rows, knots, rates, repeated), *leaning_priors, *sensitivity_priors],
        knots=knots,
        typical_offer=typical_offer,
        groups=groups,
        rates=rates,
        counted=counted,
        guesses=guesses,
        assignment=assignment,
        repeated=repeated,
        unused=traits.unused,
    )


def _controls(
    rows: Rows, shares: csr_array, guesses: Singles, counted: BoolArray, doubted: Assignment | None
) -> list[FloatArray]:
    """Return the traits that keep differences between users from passing for habit, influence or money.

    Args:
        doubted: How the offers were handed out, unless they are known to have been drawn by lot.
    """
    if rows.lasting:  # any later exposure or offer depends on when the user adopted
        return [rows.positions[:, 0].astype(float)] if doubted and doubted.within_users else []
    # The first choice and its circumstances stand for all that went before the log.
    first = np.arange(len(guesses)), np.minimum(rows.starts, guesses.shape[1]) - 1
    first_offer = _mean(rows.positions[first][:, None], rows.choices[first][:, None] >= 0)
    controls = [guesses[first].astype(float), first_offer, rows.exposure[:, 1].astype(float)]
    if not doubted:  # a lot says nothing of a leaning, so only its part in the first choice is taken out
        lot = controls.pop(1) - first_offer.mean()
        controls[0] -= lot * (lot @ controls[0]) / max(lot @ lot, 1e-300)
    # With the usual exposure among a user's traits, only changes in it can count as influence.
    usual = rows.exposure[:, 1:].mean(axis=1, dtype=float) - _own_echo(rows, shares, guesses)
    controls += [usual, usual * rows.ties]
    # Likewise for offers; but the mean of offers that follow choices would leak those choices.
    if doubted and not doubted.aimed.any() and counted.any(axis=0).sum() > 1:
        controls += [_mean(rows.positions, counted), _mean(rows.positions > 0, counted)]
    return controls


def _own_echo(rows: Rows, shares: csr_array, guesses: Singles) -> FloatArray | float:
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


def _trending(traits: Traits, guesses: Singles, lasting: bool) -> FloatArray:
    """Return the numbers that say most about adopting. Who adopts early is not who adopts late, so they may drift."""
    if guesses.shape[1] < 3:
        return np.empty((len(guesses), 0))
    telling = np.argsort(-np.abs(guesses.mean(axis=1) @ traits.numbers))[:MOST_TRENDS]
    return np.ascontiguousarray(np.column_stack([np.ones((len(guesses), int(lasting))), traits.numbers[:, telling]]))


class _Block(NamedTuple):
    """[users, columns] traits whose coefficients share a prior, as in `Component`.

    The effects of a `centred` block average 0 over users. Sensitivity needs that, or it could trade with the response.
    """

    name: str
    traits: FloatArray | csr_array
    typical: float
    doubt: float = 1.0
    centred: bool = False


def _stacked(blocks: list[_Block], start: int, n_users: int) -> tuple[csr_array, list[Component]]:
    """Return the blocks side by side from column `start`, and their priors."""
    matrices, priors = [csr_array((n_users, start), dtype=np.float32)], []
    for name, traits, typical, doubt, centred in blocks:
        if width := traits.shape[1]:
            matrices.append(csr_array(traits.astype(np.float32)))
            sizes = traits.sum(axis=0)
            pattern = np.eye(width) - (np.outer(sizes, sizes) / (sizes @ sizes) if centred else 0)
            priors.append(Component(name, slice(start, start + width), pattern, typical, doubt))
            start += width
    return hstack(matrices, format="csr"), priors


def _walk(n_steps: int) -> FloatArray:
    """Return the covariance of a random walk with steps of variance 1."""
    steps = np.arange(1.0, n_steps + 1)
    covariance: FloatArray = np.minimum.outer(steps, steps)
    return covariance


def _shared_priors(rows: Rows, knots: FloatArray, rates: slice, repeated: bool) -> list[Component]:
    """Return the priors of all but the traits."""
    n_steps, n_trends = rows.choices.shape[1], rows.trending.shape[1]
    n_groups = (rates.stop - rates.start) // n_steps
    everyone, each, steps = np.ones((n_groups, n_groups)), np.eye(n_groups), np.eye(n_steps)
    components = [
        Component("dynamics", slice(0, SELECTION), np.diag([1.5, 1.5, 0.3]) ** 2, 1 if repeated else 1e-6, 0),
        Component("selection", slice(SELECTION, TRENDS), np.eye(1), 0.15, 1.5),
        Component("town noise", rates, np.kron(everyone, steps), 0.07),
        Component("town walk", rates, np.kron(everyone, _walk(n_steps)), 0.04),
    ]
    if n_groups > 1:
        components.append(Component("group noise", rates, np.kron(each, steps), 0.03))
        components.append(Component("group walk", rates, np.kron(each, _walk(n_steps)), 0.01))
    if n_trends:
        components.append(
            Component("trends", slice(TRENDS, TRENDS + n_trends), np.eye(n_trends), 0.15 / max(n_steps, 8))
        )
    if rows.lasting and n_steps > 1:  # the first step's adopters may have gathered over years
        components.append(Component("backlog", rates, np.kron(everyone, np.outer(steps[0], steps[0])), 1, 0))
    if len(knots):
        sizes, response = knots / knots[-1], slice(rates.start - len(knots), rates.start)
        components.append(Component("slope and jump", response, np.outer(sizes, sizes) + 0.25, 1, 0))
        components.append(Component("bend", response, np.minimum.outer(sizes, sizes), 0.3, 0.7))
    return components


def _attention(network: Network) -> tuple[csr_array, FloatArray]:
    """Return each influencer's share of a user's attention, and `Rows.ties`."""
    shares = network.topology.matrix(network.weights)
    total = shares.sum(axis=1)
    shares.data = shares.data / np.where(total > 0, total, 1).repeat(network.topology.in_degree)
    ties = np.minimum(total / total[total > 0].mean() - 1, 3) if total.any() else total
    return shares, np.where(total > 0, ties, 0).round(9)


def _filled(choices: NDArray[np.int8], lasting: bool) -> Singles:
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


def _on_knots(offers: FloatArray, counted: BoolArray) -> tuple[FloatArray, float, Singles]:
    """Return the knots, the median offer, and `Rows.positions`. The knots are the amounts, or quantiles of many."""
    paid = offers[counted & (offers > 0)]
    knots = np.unique(paid)
    if len(knots) > MOST_KNOTS:
        knots = np.unique(np.quantile(paid, np.linspace(0.02, 0.99, MOST_KNOTS), method="nearest"))
    positions = np.interp(offers, np.append(0, knots), np.arange(len(knots) + 1)).astype(np.float32)
    return knots, float(np.quantile(paid, 0.5, method="lower")) if len(paid) else 0.0, positions


def _mean(values: Singles | BoolArray, where: BoolArray) -> FloatArray:
    """Return each user's mean of the marked values; for a user with none, everyone's."""
    totals, counts = (values * where).sum(axis=1, dtype=float), where.sum(axis=1)
    means: FloatArray = np.where(counts > 0, totals / np.maximum(counts, 1), totals.sum() / max(counts.sum(), 1))
    return means


def _indicators(codes: IntArray) -> csr_array:
    return csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))
