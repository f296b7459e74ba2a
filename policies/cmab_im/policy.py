"""The bandit's loop: a strategy guesses the probabilities, an oracle acts on them, a feedback updates the arms.

Now and then a review revises the shared credit and the prior, and the optimistic strategy guesses again.
"""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

import abm
from abm.arrays import FloatArray
from policies.cmab_im.arms import Arms, same_prior
from policies.cmab_im.exposure import Exposure
from policies.cmab_im.feedback import Likelihood, SharedCredit, edge_level, random_credit
from policies.cmab_im.player import Guess, Player
from policies.cmab_im.pricing import Pricing
from policies.cmab_im.prior import PriorLearner
from policies.cmab_im.seeding import Seeding
from policies.cmab_im.strategies import exploration_values, optimistic, posterior_draw, upper_bounds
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

PLAYERS: dict[str, type[Player]] = {"cascade": Seeding, "choice": Pricing}


class CmabIm(abm.Policy):
    """Learns each edge's influence from the cascades that its own seeds start."""

    worlds = tuple(PLAYERS)
    orders = True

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
        network, campaign = observation.network, observation.campaign
        self._player = PLAYERS[campaign.world](observation, rng)
        self._threshold = campaign.diffusion == "threshold"
        self._learner = PriorLearner(network) if self.prior == "learned" else None
        counts = (0.0, 0.0) if isinstance(self.prior, str) else self.prior
        self._arms = Arms(network, self._learner.first() if self._learner else same_prior(network.n_users, *counts))
        self._shared = SharedCredit(self._arms, self._threshold) if self.feedback == "shared" else None
        self._likelihood = Likelihood(network.n_edges) if self.feedback == "likelihood" else None
        self._rounds, self._next_review, self._guess_is_due = 0, self._player.next_review(0), True

    def allocate(self, observation: abm.Observation) -> abm.Offers:
        if not observation.budget:
            return abm.Offers(np.zeros(observation.network.n_users))
        if self._guess_is_due:
            self._player.assume(self._guess(observation.terms.steps_left))
            self._guess_is_due = False
        return self._player.offers(observation)

    def learn(self, outcome: abm.Outcome) -> None:
        self._credit(self._player.learn(outcome), outcome)
        self._rounds += 1
        review = self._rounds == self._next_review
        if review:
            self._next_review = self._player.next_review(self._rounds)
            if self._shared:
                self._shared.revise()
            if self._learner:
                self._arms.prior = self._learner.refit(self._arms)
        self._guess_is_due |= review or self.strategy != "optimistic"

    def estimated_weights(self) -> FloatArray:
        return self._arms.estimates()

    def _guess(self, rounds_left: int) -> Guess:
        arms, round_ = self._arms, self._rounds + 1  # the paper's s
        values, stands = None, 1
        match self.strategy:
            case "epsilon-greedy" if self.rng.random() < self.exploration / round_:
                return Guess(None)
            case "exploit" | "epsilon-greedy":
                weights = arms.estimates()
            case "cucb":
                weights = upper_bounds(arms, round_, self.cap)
            case "thompson":
                weights = posterior_draw(arms, self.rng)
            case "explore":
                weights, values = arms.estimates(), exploration_values(arms) if arms.network.n_edges else None
            case "optimistic":
                later = max(rounds_left - 1, 0)
                weights, stands = optimistic(arms, later / (round_ + later)), self._next_review - self._rounds
        return Guess(within_one(arms.network, weights) if self._threshold else weights, values, stands)

    def _credit(self, exposure: Exposure, outcome: abm.Outcome) -> None:
        arms, edges = self._arms, exposure.edges
        if self._shared:
            self._shared.add(exposure)
        elif self._likelihood:
            arms.add_rates(edges, self._likelihood.ascend(exposure, arms.trials[edges].astype(np.float64)))
        elif "live_edges" in outcome.privileged:
            arms.add(edges, *edge_level(exposure, outcome.privileged["live_edges"]))
        else:  # node feedback, and edge feedback from a log, which holds no live edges
            arms.add(edges, *random_credit(exposure, self.rng))
