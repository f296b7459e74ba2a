"""An actor with the rule that turns its actions into offers: all that a weights file holds."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn

import abm
from abm.arrays import FloatArray
from policies.gac.graph import Graph, State, one_thread
from policies.gac.large import LargeActor
from policies.gac.settings import Settings
from policies.gac.user_critic import UserCritic
from policies.gac.weights import Record, Weights


class Player(nn.Module, ABC):
    def __init__(self, graph: Graph, actor: nn.Module) -> None:
        super().__init__()
        self.graph, self.actor = graph, actor

    def actions(self, state: State) -> Tensor:
        """Return an action for each user, as [users, batch]."""
        actions: Tensor = self.actor(state)
        return actions

    @abstractmethod
    def offers(self, actions: FloatArray) -> abm.Offers:
        """Turn one state's actions into offers."""

    def act(self, observation: abm.Observation) -> FloatArray:
        with one_thread(), torch.no_grad():
            return self.actions(State.of([observation], self.graph.device))[:, 0].numpy(force=True)

    def allocate(self, observation: abm.Observation) -> abm.Offers:
        return self.offers(self.act(observation))


class PaperPlayer(Player):
    def offers(self, actions: FloatArray) -> abm.Offers:
        """Algorithm 2, line 13. Users are served in the scenario's order."""
        return abm.Offers((actions + 1) / 2)


class PerUserPlayer(Player):
    """Offers the positive part of each action, and serves first those who cost least for their reach."""

    def __init__(self, graph: Graph, actor: nn.Module) -> None:
        super().__init__(graph, actor)
        self.critic = UserCritic(graph)

    def offers(self, actions: FloatArray) -> abm.Offers:
        return cheapest_first(actions, self.critic.reach.numpy(force=True))


class LargePlayer(PerUserPlayer):
    """`familiar` says whether the critic has practised on these people."""

    familiar = True

    def actions(self, state: State) -> Tensor:
        actions: Tensor = self.actor(state, self.critic, self.familiar)
        return actions


def cheapest_first(actions: FloatArray, worth: FloatArray) -> abm.Offers:
    amounts = actions.clip(0, 1)
    # A float's bits sort as it does. With the user's index below them no two keys tie, so the fast sort will do.
    costs = np.abs(amounts / worth, dtype=np.float32)
    keys = costs.view(np.int32).astype(np.int64) << 32 | np.arange(len(costs))
    return abm.Offers(amounts, np.sort(keys).astype(np.int32))


def new_player(settings: Settings, graph: Graph, rng: np.random.Generator) -> Player:
    """Return an untrained player."""
    if settings.policy == "gac-large":
        return LargePlayer(graph, LargeActor(graph, settings.towers, rng)).to(graph.device)
    from policies.gac.networks import Actor  # torch-geometric takes seconds to import

    kind = PaperPlayer if settings.trainer == "paper" else PerUserPlayer
    return kind(graph, Actor(graph, settings.towers, rng)).to(graph.device)


def trained_player(weights: Weights[Record], campaign: abm.Campaign, familiar: bool) -> Player:
    """Return a player on the CPU. Unless it is `familiar` with these people, it leaves the per-user vectors out."""
    player = new_player(weights.record.settings, Graph(campaign, torch.device("cpu")), np.random.default_rng(0))
    tensors = {name: torch.tensor(array) for name, array in weights.arrays.items()}
    if isinstance(player, PerUserPlayer) and not familiar:
        tensors |= player.critic.state_dict(prefix="critic.")
    try:
        player.load_state_dict(tensors)
    except RuntimeError:
        raise abm.AbmError(f"The tensors in {weights.path} are not those that it describes. Train it again.") from None
    if isinstance(player, PerUserPlayer) and familiar:
        player.critic.update_reach()
    if isinstance(player, LargePlayer):
        player.familiar = familiar
    return player
