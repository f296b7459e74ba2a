"""The policy: `bayes`'s beliefs and planner, with a learned actor between them."""

from functools import cache
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, Field

import abm
from abm.arrays import FloatArray
from abm.inference import ChanceTable
from policies.bayes.policy import AdopterValue, Bayes, FairBy, Floor
from policies.gac.general.inputs import InputReader, Inputs, normal_prices_from
from policies.gac.general.networks import actor, new_weights
from policies.gac.library import SHIPPED
from policies.gac.weights import Arrays, Weights, read_weights


class Schedule(BaseModel):
    """How long a training is.

    Attributes:
        critic_campaigns: How many campaigns the critic learns from, before the actor starts.
        actor_campaigns: How many the actor does. Each is played twice.
    """

    seed: int = Field(ge=0)
    critic_campaigns: int = Field(ge=1)
    actor_campaigns: int = Field(ge=0)


def read_general(path: Path) -> Weights[Schedule]:
    weights, expected = read_weights(path, Schedule), new_weights(np.random.default_rng(0))
    if any(name not in weights.arrays or weights.arrays[name].shape != each.shape for name, each in expected.items()):
        raise abm.AbmError(f"The tensors in {path} are not those of this version's gac-general. Train it again.")
    return weights


@cache
def _shipped() -> Weights[Schedule]:
    return read_general(SHIPPED / "gac-general.safetensors")


class GacGeneral(Bayes):
    """A GAC trained once on generated campaigns, which learns about new people as it goes and needs no practice."""

    note = "trained our way"

    def __init__(
        self,
        checkpoint: Annotated[Path | None, Field(description="Weights to use in place of the shipped ones.")] = None,
        adopter_value: AdopterValue = None,
        fair_by: FairBy = None,
        floor: Floor = 0.8,
    ) -> None:
        super().__init__(adopter_value, fair_by, floor)
        self._weights = (_shipped() if checkpoint is None else read_general(Path(checkpoint).expanduser())).arrays

    def start(self, observation: abm.Observation, rng: np.random.Generator) -> None:
        super().start(observation, rng)
        self._reader = InputReader(observation.network)
        if fitted := observation.campaign.fitted:
            for outcome in fitted.log.outcomes():
                self._reader.learn(outcome)

    def learn(self, outcome: abm.Outcome) -> None:
        super().learn(outcome)
        self._reader.learn(outcome)

    def valuation(self, observation: abm.Observation) -> tuple[FloatArray, FloatArray | float, float | None]:
        reach, probing, budget = super().valuation(observation)
        return *self._revalued(self.inputs(observation, reach), reach, probing), budget

    def fitted_valuation(self, observation: abm.Observation, table: ChanceTable, reach: FloatArray) -> FloatArray:
        prices, unit = normal_prices_from(table)
        return self._revalued(self._reader.read(observation, prices, reach, unit), reach, 0.0)[0]

    def _revalued(
        self, inputs: Inputs, reach: FloatArray, probing: FloatArray | float
    ) -> tuple[FloatArray, FloatArray]:
        reach_factor, probing_factor = actor(self._weights, inputs)
        worth, steps = reach * reach_factor, (1.0 + np.asarray(probing)) * probing_factor - 1
        if self.adopter_value is None:
            return worth, steps
        return np.minimum(worth, reach), np.maximum(steps, 0)  # the provider's limit is not the actor's to raise

    def inputs(self, observation: abm.Observation, reach: FloatArray) -> Inputs:
        return self._reader.read(observation, self.beliefs.prices, reach, observation.terms.money_scale)

    def train(
        self, practice: abm.Practice, out: Path, *, seed: int, time_limit: float | None, watch: abm.Watcher
    ) -> None:
        raise abm.AbmError(
            "gac-general needs no training for a scenario. To train it anew, on generated campaigns, run: "
            "python -m policies.gac.general FILE"
        )

    @classmethod
    def with_weights(cls, weights: Arrays) -> Self:
        """Return the policy with weights that are in no file."""
        policy = cls.__new__(cls)
        Bayes.__init__(policy)
        policy._weights = weights
        return policy
