"""A scenario as a Gymnasium environment."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Protocol

import gymnasium
from numpy.typing import ArrayLike

from abm.compute import random_key
from abm.errors import AbmError, did_you_mean
from abm.model.agents import UserAgent
from abm.model.practice import Rehearsal
from abm.policy.contract import Policy
from abm.policy.observation import Campaign, Observation
from abm.policy.offers import Offers
from abm.policy.practice import Episode
from abm.scenario.loading import DEFAULT_SCENARIO, load_scenario
from abm.scenario.population import draw_population
from abm.scenario.scenario import Scenario
from abm.scenario.streams import Stream, stream
from abm.training.spaces import Spaces, Values


class Agent(Protocol):
    """A trained agent, as Stable-Baselines3 has them."""

    def predict(self, observation: Values, *, deterministic: bool) -> tuple[ArrayLike, Any]: ...


class IncentiveEnv(gymnasium.Env[Values, Values]):
    """One episode is one campaign, on the engine that `abm.run` uses. It is truncated at the scenario's last step.

    An observation has a row for each user: their last offer, then their last choice, one-hot. An action has a
    number in [0, 1] for each user: their offer or, in the cascade world, their rank as a seed, highest first.
    Offers are shares of the largest one allowed. `info` holds `adopters`, `spent` and the next step's `budget`.

    Args:
        seed: Decides the people if they stay the same, as it does in `abm.run`.
        people: "same" keeps them, and the seed of `reset` decides only their luck. "training" draws new people at
            each reset, whom no run meets. "testing" draws those of the run with the seed of `reset`, or else with
            the seed after the last one.
        reward: "paper" is Eq. 4 of the GAC paper, or the spread. "adopters" is what reports rank.
        ordered: Give actions a second column, by which users are served, highest first.
        render_mode: Has no effect, since the environment draws nothing.
        settings: Changes to the scenario, such as `budget=5`.

    Attributes:
        campaign: What a policy may know of the scenario, including its topology.
    """

    def __init__(
        self,
        scenario: Scenario | str | Path = DEFAULT_SCENARIO,
        seed: int = 0,
        agent_class: type[UserAgent] | None = None,
        *,
        people: Literal["same", "training", "testing"] = "same",
        reward: Literal["paper", "adopters"] = "paper",
        ordered: bool = False,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        _check_choice("people", people, ("same", "training", "testing"))
        _check_choice("reward", reward, ("paper", "adopters"))
        scenario = load_scenario(scenario, **settings)
        self._scenario = scenario if people == "same" else scenario.redrawn()
        self._people, self._reward, self._next_seed, self._agent_class = people, reward, seed, agent_class
        self._practice = self._practice_for(seed)
        self._episode: Episode | None = None
        self.campaign = campaign = self._practice.campaign
        if campaign.steps == 0:
            raise AbmError("This scenario has 0 steps, but an episode needs at least one. Give steps=150, say.")
        seeds = scenario.kind.whole_budgets
        if seeds and ordered:
            raise AbmError("Here an action already ranks the users as seeds. Leave ordered out.")
        self._spaces = Spaces(campaign.network.n_users, campaign.n_options, seeds, ordered)
        self.observation_space, self.action_space = self._spaces.observation_space(), self._spaces.action_space()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Values, dict[str, Any]]:
        super().reset(seed=seed)
        key = random_key(self.np_random)
        if self._people == "training":
            self._practice = self._practice_for(random_key(stream(key, Stream.PRACTICE, 1)))
        elif self._people == "testing":
            seed = self._next_seed if seed is None else seed
            self._practice, self._next_seed = self._practice_for(seed), seed + 1
        self._episode = self._practice.begin(key)
        now = self._episode.observe()
        return self._spaces.features(now), {"adopters": int(now.adopted.sum()), "spent": 0.0, "budget": now.budget}

    def step(self, action: Values) -> tuple[Values, float, bool, bool, dict[str, Any]]:
        if self._episode is None:
            raise AbmError("No campaign is under way. Call reset first.")
        outcome = self._episode.settle(self._spaces.offers(action, self._episode.observe()))
        now, over = self._episode.observe(), outcome.step >= self.campaign.steps
        if over:
            self._episode = None
        reward = outcome.adopters if self._reward == "adopters" else outcome.reward
        info = {"adopters": outcome.adopters, "spent": outcome.spent, "budget": now.budget}
        return self._spaces.features(now), float(reward), False, over, info

    def _practice_for(self, seed: int) -> Rehearsal:
        return Rehearsal(self._scenario, seed, self._agent_class, draw_population(self._scenario, seed))

    def as_policy(self, agent: Agent | Callable[[Values], ArrayLike], name: str = "agent") -> Policy:
        """Return an agent that was trained here as a policy, for `abm.run` and `abm.compare`.

        Args:
            agent: A Stable-Baselines3 model, or any function from an observation to an action.
            name: What results call it.
        """
        act = (lambda seen: agent.predict(seen, deterministic=True)[0]) if hasattr(agent, "predict") else agent
        if not callable(act):
            raise AbmError(f"{agent!r} is no agent. Give a model with a predict method, or a function.")
        members = {
            "act": staticmethod(act),
            "spaces": self._spaces,
            "worlds": (self.campaign.world,),
            "orders": self._spaces.ordered,
        }
        policy: Policy = type(name, (_AgentPolicy,), members)()
        return policy


class _AgentPolicy(Policy):
    """Shows an agent what the environment would, and makes the offers that the environment would."""

    act: Callable[[Values], ArrayLike]
    spaces: Spaces

    def refusal(self, campaign: Campaign) -> str | None:
        users, options = self.spaces.n_users, self.spaces.n_options
        if (campaign.network.n_users, campaign.n_options) != (users, options):
            return f"it was trained for {users:,} users with {options:,} options."
        return None

    def allocate(self, observation: Observation) -> Offers:
        return self.spaces.offers(self.act(self.spaces.features(observation)), observation)


def _check_choice(name: str, value: str, known: tuple[str, ...]) -> None:
    if value not in known:
        raise AbmError(f"{name} cannot be {value!r}. {did_you_mean(str(value), known)}")


gymnasium.register("Incentive-v0", entry_point=f"{__name__}:IncentiveEnv")
