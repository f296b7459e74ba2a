"""The bandit's loop: pick seeds by a strategy, see a feedback, update the arms."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

import abm
from abm.arrays import FloatArray, IntArray
from policies.cmab_im import feedback as mechanisms
from policies.cmab_im import strategies
from policies.cmab_im.arms import Arms
from policies.cmab_im.exposure import Exposure
from policies.cmab_im.pooling import Pooling
from policies.cmab_im.pricing import Market
from policies.reach import within_one

Strategy = Annotated[
    Literal["optimistic", "exploit", "epsilon-greedy", "cucb", "thompson", "explore"],
    Field(description="How to pick seeds. Optimistic is ours; the rest are the paper's."),
]
Feedback = Annotated[
    Literal["shared", "edge", "node", "likelihood"],
    Field(description="Edge sees which edges were live, which is privileged. The rest see only activation times."),
]
Count = Annotated[float, Field(gt=0, le=1e9)]
Prior = Annotated[
    Literal["learned", "none"] | tuple[Count, Count],
    Field(description="Learned from the counts, none, or a Beta pair such as [1, 19]."),
]

OWN_OPTIONS = {"cap": "cucb", "exploration": "epsilon-greedy"}
"""The options that only one strategy reads."""

REVIEW_GROWTH = 0.05
"""The prior is refitted, and the optimistic seeds chosen again, when the rounds played have grown by this much."""

EPSILON, FINEST_EPSILON, RANKING_EPSILON = 0.1, 0.03, 0.3
"""The oracle's accuracy: for one round, for seeds that stay for many, and for the choice world's serving order."""

DRAWS = 20_000_000
"""The most work for the oracle at `EPSILON`, but never less than one draw for each user and edge."""


class CmabIm(abm.Policy):
    """Learns each edge's influence from the cascades that its own seeds start."""

    worlds = ("choice", "cascade")

    def __init__(
        self,
        strategy: Strategy = "optimistic",
        feedback: Feedback = "shared",
        prior: Prior = "learned",
        cap: Annotated[float, Field(gt=0, le=1, description="The highest probability that cucb assumes.")] = 0.2,
        exploration: Annotated[
            float, Field(ge=0, description="In round s, epsilon-greedy explores with probability exploration / s.")
        ] = 5,
    ) -> None:
        self.strategy, self.feedback, self.prior = strategy, feedback, prior
        self.cap, self.exploration = cap, exploration
        self.needs = ("live_edges",) if feedback == "edge" else ()

    def refusal(self, campaign: abm.Campaign) -> str | None:
        if self.feedback == "edge" and campaign.world == "choice":
            return "the choice world has no live edges to show. Use another feedback, such as the default."
        return None

    def idle_options(self, campaign: abm.Campaign) -> list[str]:
        return [option for option, owner in OWN_OPTIONS.items() if owner != self.strategy]

    def describe(self) -> str:
        own = {owner: f", {option}={getattr(self, option):g}" for option, owner in OWN_OPTIONS.items()}
        prior = self.prior if isinstance(self.prior, str) else "Beta({:g}, {:g})".format(*self.prior)
        return f"strategy={self.strategy}{own.get(self.strategy, '')}, feedback={self.feedback}, prior={prior}"

    def start(self, observation: abm.Observation, rng: np.random.Generator) -> None:
        self._campaign, network = observation.campaign, observation.network
        self._oracle = abm.SeedOracle(network, self._campaign.diffusion)
        self._arms = Arms(network.n_edges)
        if not isinstance(self.prior, str):
            self._arms.set_prior(self.prior[0] / sum(self.prior), sum(self.prior))
        self._pooling = Pooling(network) if self.prior == "learned" else None
        threshold = self._campaign.diffusion == "threshold"
        self._shared = mechanisms.SharedCredit(self._arms, threshold) if self.feedback == "shared" else None
        self._likelihood = mechanisms.Likelihood(network.n_edges) if self.feedback == "likelihood" else None
        self._market = Market(observation) if self._campaign.world == "choice" else None
        self._k = self._market.n_seeds if self._market else int(observation.budget)
        self._next_review = 1

    def allocate(self, observation: abm.Observation) -> abm.Offers:
        step = observation.step
        review = step >= self._next_review
        if review:
            self._next_review = step + 1 + int(step * REVIEW_GROWTH)
            if self._shared:
                self._shared.reconsider()
            if self._pooling:
                self._pooling.refit(self._arms)
        if review or self.strategy != "optimistic":
            weights = self._assumed_weights(step)
            self._seeds, gains = self._pick(weights, step)
            if self._market:
                self._market.appraise(weights, self._seeds, gains)
        if self._market:
            return self._market.offers()
        return abm.Offers.to_seeds(self._seeds, observation.network.n_users)

    def _assumed_weights(self, step: int) -> FloatArray:
        arms, network = self._arms, self._campaign.network
        match self.strategy:
            case "cucb":
                weights = strategies.upper_bounds(arms, step, self.cap)
            case "thompson":
                weights = strategies.posterior_draw(arms, self.rng)
            case "optimistic":
                weights = strategies.optimistic(arms, network, max(1 - step / max(self._campaign.steps, 1), 0))
            case _:
                weights = arms.estimates
        return within_one(network, weights) if self._campaign.diffusion == "threshold" else weights

    def _pick(self, weights: FloatArray, step: int) -> tuple[IntArray, FloatArray]:
        """Return the strategy's seeds, and how many users each is expected to add."""
        network = self._campaign.network
        if self.strategy == "epsilon-greedy" and self.rng.random() < self.exploration / step:
            return self.rng.choice(network.n_users, self._k, replace=False), np.full(self._k, np.inf)
        values = strategies.novelty(self._arms, network) if self.strategy == "explore" and network.n_edges else None
        epsilon = RANKING_EPSILON if self._market else EPSILON
        if self.strategy == "optimistic" and not self._market:
            epsilon = max(EPSILON / np.sqrt(self._next_review - step), FINEST_EPSILON)
        # A guarantee for mere estimates is not worth its cost, which on large networks is many times this.
        draws = max(DRAWS * (EPSILON / epsilon) ** 2, network.n_users + network.n_edges)
        seeds = self._oracle.select(weights, self._k, self.rng, values=values, epsilon=epsilon, most_draws=draws)
        return seeds, self._oracle.gains * network.n_users

    def learn(self, outcome: abm.Outcome) -> None:
        arms = self._arms
        if self._market:
            exposure = self._market.learn(outcome)
        else:
            assert outcome.times is not None
            exposure = Exposure.of(self._campaign.network, outcome.times, outcome.times)
        if self._shared:
            self._shared.add(exposure)
        elif self._likelihood:
            arms.add_rates(exposure.edges, self._likelihood.ascend(exposure, arms.trials))
        elif self.feedback == "edge":
            arms.add(exposure.edges, *mechanisms.edge_level(exposure, outcome.privileged["live_edges"]))
        else:
            arms.add(exposure.edges, *mechanisms.random_credit(exposure, self.rng))

    def estimated_weights(self) -> FloatArray:
        return self._arms.estimates
