"""A scenario as a Gymnasium environment."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from abm.compute import random_key
from abm.errors import AbmError
from abm.model.agents import UserAgent
from abm.model.practice import Rehearsal
from abm.policy.observation import Observation
from abm.policy.offers import Offers
from abm.policy.practice import Episode
from abm.scenario.loading import DEFAULT_SCENARIO, load_scenario
from abm.scenario.scenario import Scenario

Values = NDArray[np.float32]


class IncentiveEnv(gymnasium.Env[Values, Values]):
    """One episode is one campaign, on the engine that `abm.run` uses. It is truncated at the scenario's last step.

    An observation has a row for each user: their last offer, then their last choice, one-hot. An action has a
    number in [0, 1] for each user: their offer or, in the cascade world, their rank as a seed, highest first.
    The reward is Eq. 4 of the GAC paper, or the spread. `info` holds `adopters` and `spent`.

    Args:
        seed: Decides the people, as it does in `abm.run`. The seed of `reset` decides only their luck.
        settings: Changes to the scenario, such as `budget=5`.

    Attributes:
        campaign: What a policy may know of the scenario, including its topology.
    """

    def __init__(
        self,
        scenario: Scenario | str | Path = DEFAULT_SCENARIO,
        seed: int = 0,
        agent_class: type[UserAgent] | None = None,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self.render_mode = None  # It draws nothing, and Stable-Baselines3 asks every environment for pictures.
        self._practice = Rehearsal(load_scenario(scenario, **settings), seed, agent_class)
        self._episode: Episode | None = None
        self.campaign = campaign = self._practice.campaign
        if campaign.steps == 0:
            raise AbmError("This scenario has 0 steps, but an episode needs at least one. Give steps=150, say.")
        self.observation_space = Box(0, 1, (campaign.network.n_users, 1 + campaign.n_options))
        self.action_space = Box(0, 1, (campaign.network.n_users,))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Values, dict[str, Any]]:
        super().reset(seed=seed)
        self._episode = self._practice.begin(random_key(self.np_random))
        observation = self._episode.observe()
        return _features(observation), {"adopters": int(observation.adopted.sum()), "spent": 0.0}

    def step(self, action: Values) -> tuple[Values, float, bool, bool, dict[str, Any]]:
        if self._episode is None:
            raise AbmError("No campaign is under way. Call reset first.")
        cascade = self.campaign.world == "cascade"
        outcome = self._episode.settle(self._seeds(action) if cascade else action)
        features, over = _features(self._episode.observe()), outcome.step >= self.campaign.steps
        if over:
            self._episode = None
        return features, float(outcome.reward), False, over, {"adopters": outcome.adopters, "spent": outcome.spent}

    def _seeds(self, action: Values) -> Offers:
        ranks, n_users = np.asarray(action, dtype=np.float64), self.campaign.network.n_users
        if ranks.shape != (n_users,) or not np.isfinite(ranks).all():
            raise AbmError(f"An action should be one finite number for each of the {n_users:,} users.")
        return Offers.to_seeds(np.argsort(-ranks, kind="stable")[: int(self.campaign.budget)], n_users)


def _features(observation: Observation) -> Values:
    n_users = observation.network.n_users
    features = np.zeros((n_users, 1 + observation.campaign.n_options), dtype=np.float32)
    features[:, 0] = observation.offers
    features[np.arange(n_users), 1 + observation.choices] = 1
    return features


gymnasium.register("Incentive-v0", entry_point=f"{__name__}:IncentiveEnv")
