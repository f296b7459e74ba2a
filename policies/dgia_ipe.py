"""DGIA-IPE (Wu, Bai and Kang 2019): pay by sensitivity to incentives and by estimated influence."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

import abm
from abm.arrays import FloatArray, IntArray
from abm.compute import USERS_PER_BLOCK, in_blocks, inlined, kernel

MAX_USERS_FOR_ALL_PAIRS = 5_000
LEARNING_RATE = 0.1
"""β in the paper."""


class DgiaIpe(abm.Policy):
    """Reads users' true preferences, and estimates influence from who follows whom."""

    needs = ("preferences",)
    orders = True

    def __init__(
        self,
        pairs: Annotated[
            Literal["all", "edges"],
            Field(description="Between whom to estimate influence. All is quadratic."),
        ] = "all",
    ) -> None:
        self.pairs = pairs

    def refusal(self, campaign: abm.Campaign) -> str | None:
        if self.pairs == "all" and campaign.network.n_users > MAX_USERS_FOR_ALL_PAIRS:
            return (
                f"it compares all pairs of users, and stops at {MAX_USERS_FOR_ALL_PAIRS:,} users. "
                'Use pairs="edges" (on the command line, dgia-ipe:pairs=edges).'
            )
        return None

    def start(self, observation: abm.Observation, rng: np.random.Generator) -> None:
        self._network = network = observation.network
        n_users = network.n_users
        self._sensitivity = np.full(n_users, 0.5)  # ρ
        self._influence = np.zeros(n_users)  # θ
        self._adoption = 0.0  # μ
        self._links = np.zeros((n_users, n_users) if self.pairs == "all" else network.n_edges)  # x
        self._order = observation.order
        self._preferences: FloatArray | None = None
        self._read(observation)

    def _read(self, observation: abm.Observation) -> None:
        preferences = observation.privileged.get("preferences")
        if preferences is None:  # a log comes without them
            self._liking = np.full(observation.network.n_users, 1 / observation.campaign.n_options)
        elif preferences is not self._preferences:  # they are new only where they drift
            self._preferences = preferences
            self._gap = preferences.max(axis=1) - preferences[:, abm.TARGET]  # Δ
            liked = np.maximum(preferences, 0)  # as fitted preferences may not be
            total = liked.sum(axis=1)
            self._liking = np.divide(liked[:, abm.TARGET], total, out=np.zeros_like(total), where=total > 0)  # ω

    def allocate(self, observation: abm.Observation) -> abm.Offers:
        if "preferences" not in observation.privileged:
            raise abm.AbmError("dgia-ipe reads users' true preferences, which a real campaign does not show.")
        self._read(observation)
        priority = (self._sensitivity + self._influence)[self._order]
        self._order = self._order[np.argsort(-priority, kind="stable")]
        amounts = (1 - self._sensitivity) * (self._gap**self._adoption + self._influence**self._adoption)
        return abm.Offers(amounts * observation.terms.money_scale, self._order)

    def learn(self, outcome: abm.Outcome) -> None:
        network, sensitivity = self._network, self._sensitivity
        scale = sensitivity + self._liking * (1 - sensitivity)
        raised = np.divide(sensitivity, scale, out=np.ones_like(scale), where=scale > 0)
        self._sensitivity = np.where(outcome.adopted, raised, np.where(outcome.observed, 0.8, 1) * sensitivity)
        arrays = outcome.previous_choices, outcome.choices, self._links, self._influence
        if self.pairs == "all":
            in_blocks(_credit_all_pairs, network.n_users, 128, *arrays)
        else:
            in_blocks(
                _credit_edges,
                network.n_users,
                USERS_PER_BLOCK,
                network.out_starts,
                network.out_targets,
                *arrays,
            )
        self._adoption = outcome.adopters / max(int(outcome.observed.sum()), 1)


@inlined
def _credit(link: float, led: int, then: int) -> float:
    """Return the new estimate of one user's influence on another, from the one's choice and then the other's."""
    followed = led == then
    if link == followed or min(led, then) == abm.UNKNOWN:
        return link  # already at the bound that it would be clipped to, or nothing was seen
    if followed:
        return min(link + (float(np.exp(link - 1)) - LEARNING_RATE) * LEARNING_RATE, 1.0)
    return max(link - (float(np.exp(-link)) - LEARNING_RATE) * LEARNING_RATE, 0.0)


@kernel
def _credit_all_pairs(
    start: int, stop: int, before: IntArray, now: IntArray, links: FloatArray, influence: FloatArray
) -> None:
    for leader in range(start, stop):
        total = 0.0
        for other in range(len(now)):
            if other != leader:
                links[leader, other] = _credit(links[leader, other], before[leader], now[other])
                total += links[leader, other]
        influence[leader] = total / len(now)


@kernel
def _credit_edges(
    start: int,
    stop: int,
    out_starts: IntArray,
    out_targets: IntArray,
    before: IntArray,
    now: IntArray,
    links: FloatArray,
    influence: FloatArray,
) -> None:
    for leader in range(start, stop):
        total = 0.0
        for slot in range(out_starts[leader], out_starts[leader + 1]):
            if out_targets[slot] != leader:
                links[slot] = _credit(links[slot], before[leader], now[out_targets[slot]])
                total += links[slot]
        influence[leader] = total / len(now)
