"""An actor with the rule that turns its actions into offers: all that a weights file holds."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn

import abm
from abm.arrays import FloatArray
from policies.gac.graph import Graph, State, money_unit, one_thread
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
    def offers(self, actions: FloatArray, observation: abm.Observation) -> abm.Offers:
        """Turn one state's actions into offers."""

    def act(self, observation: abm.Observation) -> FloatArray:
        with one_thread(), torch.no_grad():
            return self.actions(State.of([observation], self.graph.device))[:, 0].numpy(force=True)

    def allocate(self, observation: abm.Observation) -> abm.Offers:
        return self.offers(self.act(observation), observation)


class PaperPlayer(Player):
    def offers(self, actions: FloatArray, observation: abm.Observation) -> abm.Offers:
        """Algorithm 2, line 13, or the nearest voucher. Users are served in the scenario's order."""
        terms = observation.terms
        return abm.Offers(nearest_vouchers((actions + 1) / 2 * money_unit(terms), terms))


def nearest_vouchers(amounts: FloatArray, terms: abm.Terms) -> FloatArray:
    """Round each amount to the nearest voucher or to 0, if there are vouchers."""
    if not terms.vouchers:
        return amounts
    allowed = np.array([0, *terms.vouchers])
    return allowed[np.digitize(amounts, (allowed[:-1] + allowed[1:]) / 2)]


class PerUserPlayer(Player):
    """Offers the positive part of each action, and serves first those who cost least for their reach."""

    def __init__(self, graph: Graph, actor: nn.Module) -> None:
        super().__init__(graph, actor)
        self.critic = UserCritic(graph)

    def offers(self, actions: FloatArray, observation: abm.Observation, reach: FloatArray | None = None) -> abm.Offers:
        terms, unit = observation.terms, money_unit(observation.terms)
        reach = self.critic.reach.numpy(force=True) if reach is None else reach
        amounts = np.clip(actions.astype(np.float64) * unit, 0, terms.max_offer)
        if terms.vouchers:  # rounded down, an offer that just meets a price would miss it
            allowed = np.array([0, *terms.vouchers])
            amounts = allowed[np.searchsorted(allowed, amounts)]
        elif terms.delivery == "in-turn":
            return abm.Offers(amounts, observation.ranked(-amounts / reach))
        # Rounded up or sent blind, an offer can be cheap and yet change nothing, so the critic says what each buys.
        choices = State.of([observation], self.graph.device).choices
        unpaid, paid = self.critic.chances(choices, np.stack([np.zeros_like(amounts), amounts / unit], axis=1)).T
        gained = reach * (paid - unpaid) / np.maximum(paid * amounts, np.finfo(float).eps)
        return abm.Offers(amounts, observation.ranked(gained), paid)


class LargePlayer(PerUserPlayer):
    """`familiar` says whether the critic has practised on these people."""

    familiar = True

    def actions(self, state: State) -> Tensor:
        actions: Tensor = self.actor(state, self.critic, self.familiar)
        return actions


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
