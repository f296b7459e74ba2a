"""What decides a training, and how large it is. Nothing here needs torch."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

import abm

MOST_UPDATES = 10_000_000
"""A hundred times the paper's schedule."""

Trainer = Annotated[
    Literal["per-user", "paper"],
    Field(description="per-user takes seconds. paper is Algorithm 2 of the GAC paper, and takes hours."),
]
Towers = Annotated[Literal["both", "in", "out"], Field(description="GAC, GAC-IN or GAC-OUT.")]
Noise = Annotated[
    Literal["adaptive", "narrow", "wide"],
    Field(description="The paper trainer's exploration: N(−adoption, 1), N(0, 0.2) or N(0, 1)."),
]
Discount = Annotated[float, Field(ge=0, lt=1, description="The paper trainer's discount factor.")]
Updates = Annotated[
    Annotated[int, Field(ge=1, le=MOST_UPDATES)] | None,
    Field(description="The length of a training. By default, the trainer's own."),
]
Device = Annotated[Literal["auto", "cpu"], Field(description="Where to train. auto takes a GPU if there is one.")]

USUAL_UPDATES = {"per-user": 600, "paper": 90_000}
IMPORT_SECONDS = 4


class Settings(BaseModel):
    """The options that shape the weights."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    policy: Literal["gac", "gac-large"]
    trainer: Trainer = "per-user"
    towers: Towers = "both"
    noise: Noise = "adaptive"
    discount: Discount = 0.99
    updates: int = Field(ge=1, le=MOST_UPDATES)

    def __str__(self) -> str:
        words = f"{self.trainer} trainer, {'both towers' if self.towers == 'both' else f'{self.towers} tower'}"
        return words + (f", {self.noise} noise, discount {self.discount:g}" if self.trainer == "paper" else "")

    def seconds(self, campaign: abm.Campaign) -> float:
        """Estimate how long the training takes on one core of a laptop. The rates are fitted to timings."""
        users, edges, options = campaign.network.n_users, campaign.network.n_edges, campaign.n_options
        if self.trainer == "paper":
            update = 0.03 + 2e-3 * users + 2e-5 * edges + 3e-5 * users * options
        else:
            actor = 9e-3 + 2e-5 * users + 2e-7 * users * options if self.policy == "gac" else 8e-3 + 2.5e-6 * users
            update = actor + (critic_batch(campaign) + 16) * 1e-8 * options * (users + edges / 10)
        return IMPORT_SECONDS + self.updates * update


def critic_batch(campaign: abm.Campaign) -> int:
    """Return how many states the per-user critic learns from at once: fewer where each is large."""
    return min(max(8_000_000 // (campaign.network.n_users * campaign.n_options), 2), 16)
