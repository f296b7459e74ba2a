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

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from abm.arrays import BoolArray, FloatArray, IntArray
from abm.fitting.assignment import Assignment, examine
from abm.fitting.controls import log_controls
from abm.fitting.priors import Block, Component, shared_priors, stack_blocks
from abm.fitting.rows import TRENDS, Float32Array, Rows, imputed, influence_shares, on_knots, trending_traits
from abm.fitting.traits import embedding, main_groups, read_traits, side_by_side
from abm.inference.columns import indicators
from abm.network.network import Network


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
    guesses: Float32Array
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


def build_design(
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

    shares, ties = influence_shares(network)
    guesses = imputed(choices, lasting)
    guesses[~present] *= np.maximum.accumulate(known[~present, ::-1], axis=1)[:, ::-1]
    exposure = np.zeros((n_users, n_steps), np.float32)
    exposure[:, 1:] = shares.astype(np.float32) @ guesses[:, :-1]
    assignment = examine(choices, offers, counted, randomised)
    knots, typical_offer, positions = on_knots(offers, counted)

    traits = read_traits(users)
    coordinates = embedding(network.topology, min(32 if lasting else 8, n_users // 40) if repeated else 0)
    groups = main_groups(traits, coordinates, network.topology, n_steps)
    trending = trending_traits(traits, guesses, lasting)
    response_end = TRENDS + trending.shape[1] + len(knots)
    rates = slice(response_end, response_end + (int(groups.max()) + 1) * n_steps)
    first_rates, suspect = rates.start + groups * n_steps, assignment.aimed & assignment.by_lot.any()
    rows = Rows(choices, starts, exposure, positions, ties, trending, suspect, first_rates, len(knots), lasting)

    controls = [(network.topology.in_degree == 0).astype(float), ties]
    if repeated:
        controls += log_controls(rows, shares, guesses, counted, None if randomised else assignment)
    varied = side_by_side([control - control.mean() for control in controls if np.ptp(control) > 0], n_users)
    levels = [indicators(codes) for codes in traits.levels.values()]
    if groups.any() and not any(codes is groups for codes in traits.levels.values()):
        levels.append(indicators(groups))
    of_leaning = [
        Block("mean", np.ones((n_users, 1)), 2.0, log_sd=0),
        Block("controls", varied, 2.0, log_sd=0),
        Block("numbers", traits.numbers, 0.1),
        Block("bends", traits.bends, 0.03),
        Block("coordinates", coordinates, 0.02),
        *(Block("levels", each, 0.1) for each in levels),
    ]
    of_sensitivity = [
        Block("numbers", traits.numbers, 0.05),
        *(Block("levels", each, 0.06, centred=True) for each in levels if each.shape[1] <= 30),
    ]
    leaning, leaning_priors = stack_blocks(of_leaning, rates.stop, n_users)
    sensitivity, sensitivity_priors = stack_blocks(of_sensitivity if len(knots) else [], leaning.shape[1], n_users)
    leaning.resize(sensitivity.shape)
    return Design(
        rows=rows,
        shares=shares,
        leaning=leaning,
        sensitivity=sensitivity,
        components=[*shared_priors(rows, knots, rates, repeated), *leaning_priors, *sensitivity_priors],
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
