"""The default trainer. The reward is a sum over users, so each step gives a training sample for each of them."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

import abm
from policies.gac.graph import State, money_unit
from policies.gac.players import LargePlayer, PerUserPlayer
from policies.gac.replay import Replay
from policies.gac.settings import Settings, critic_batch
from policies.gac.trainer import Trainer
from policies.gac.user_critic import UserCritic

EXPLORATION = (0, 1 / 3, 2 / 3, 1)  # how much each of a round's episodes explores
ROUND_STEPS = 30
ACTOR_BATCH, LARGE_ACTOR_BATCH = 8, 4
RECENT_ROUNDS = 4  # the actor learns from the states that it now meets
USERS_PER_UPDATE = 1024  # a shared head learns as much from a sample of users as from all

# Each pair is a value's start and end; it moves geometrically between them.
CRITIC_RATE = 0.03, 0.003
OFFER_NOISE = 0.15, 0.025
ACTOR_TEMPERATURE = 0.08, 0.02  # at first, high enough that an offer far from its price still has a gradient

ACTOR_RATE = 3e-3  # for half of the training, and then falling
SHARPENING = 0.6  # the critic's temperature includes its errors about users whom the actor would not pay
LEAST_VALUE_OF_MONEY = 0.5


class PerUserTrainer(Trainer):
    """Fits a `UserCritic` to the choices seen, and moves the actor up that critic's gradient, user by user."""

    evaluations = 10
    player: PerUserPlayer

    def __init__(self, player: PerUserPlayer, practice: abm.Practice, settings: Settings) -> None:
        super().__init__(player, practice, settings)
        self._budget = practice.campaign.budget / money_unit(practice.campaign.terms)
        self._eligible = torch.ones(self.graph.n_users, 1, device=self.graph.device)
        self.replay = Replay(self.graph, len(EXPLORATION) * settings.updates, megabytes=400)
        self.optimizers = {
            # With Adam's usual epsilon, a user who has never been won would grow dearer without end.
            "critic": torch.optim.Adam(player.critic.parameters(), eps=1e-3, fused=True),
            "actor": torch.optim.Adam(player.actor.parameters(), fused=True),
        }

    def round(self, rng: np.random.Generator) -> Iterator[None]:
        episodes = [self.begin(rng) for _ in EXPLORATION]
        for _ in range(ROUND_STEPS):
            self._practise(episodes, rng)
            self._update_critic(rng)
            self._descend("actor", self._actor_loss(rng), ACTOR_RATE * min(1, 2.02 - 2 * self._share_done))
            self.updates += 1
            yield

    def restore(self, saved: dict[str, Tensor]) -> None:
        super().restore(saved)
        self.player.critic.update_reach()

    def _practise(self, episodes: list[abm.Episode], rng: np.random.Generator) -> None:
        seen = [episode.observe() for episode in episodes]
        if (eligible := seen[0].terms.eligible) is not None:
            self._eligible = torch.tensor(eligible, device=self.graph.device).unsqueeze(1)
        with torch.no_grad():
            actions, reach = (
                each.numpy(force=True).T for each in self._practice_actions(State.of(seen, self.graph.device))
            )
        for episode, observation, exploration, planned, worth in zip(
            episodes, seen, EXPLORATION, actions, reach, strict=True
        ):
            # Shuffling the order a little lets money reach users whose price has been overestimated.
            noise, shuffle = exploration * rng.standard_normal((2, len(planned)), dtype=np.float32)
            offers = self.player.offers(
                planned + self._annealed(OFFER_NOISE) * noise, observation, worth * np.exp(shuffle)
            )
            self.replay.add(observation, self.settle(episode, offers))

    def _practice_actions(self, state: State) -> tuple[Tensor, Tensor]:
        """Return each user's action and reach in each episode."""
        return self.player.actions(state), self.player.critic.reach.unsqueeze(1).expand_as(state.offers)

    def _update_critic(self, rng: np.random.Generator) -> None:
        critic = self.player.critic
        before, after, _ = self.replay.sample(critic_batch(self.practice.campaign), rng)
        self._descend("critic", critic.negative_log_likelihood(before.choices, after), self._annealed(CRITIC_RATE))
        critic.keep_in_bounds()
        if (self.updates + 1) % 10 == 0 or self.updates + 1 == self.settings.updates:
            critic.update_reach()

    def _actor_loss(self, rng: np.random.Generator) -> Tensor:
        state = self._recent_states(ACTOR_BATCH, rng)
        return self._loss(self.player.actions(state), state, slice(None))

    def _recent_states(self, size: int, rng: np.random.Generator) -> State:
        return self.replay.sample(size, rng, latest=RECENT_ROUNDS * ROUND_STEPS * len(EXPLORATION)).before

    def _loss(self, actions: Tensor, state: State, users: Tensor | slice) -> Tensor:
        """Return a loss whose descent raises Σ P(adopts) × (reach − the value of money × offer) over `users`."""
        critic = self.player.critic
        offers, prices, reach = actions.relu(), critic.prices(state.choices)[users], critic.reach[users].unsqueeze(1)
        temperature = (SHARPENING * critic.log_temperature.detach().exp()).clamp(min=self._annealed(ACTOR_TEMPERATURE))
        log_chance = logsigmoid((actions - prices) / temperature)
        with torch.no_grad():
            spending = log_chance.exp() * offers * self._eligible[users]
            money = value_of_money(offers / reach, spending, self._budget * len(offers) / self.graph.n_users)
            gain = torch.maximum(reach - money * offers, 0.2 * reach)
            # The exact gradient has no floor on the gain and the whole chance here, so it gives up on refusers.
            user_weight = (0.3 * log_chance).exp()
        return -(user_weight * (gain * log_chance - money * offers)).mean()

    def _descend(self, name: str, loss: Tensor, rate: float) -> None:
        optimizer = self.optimizers[name]
        optimizer.param_groups[0]["lr"] = rate
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    @property
    def _share_done(self) -> float:
        return self.updates / self.settings.updates

    def _annealed(self, schedule: tuple[float, float]) -> float:
        start, end = schedule
        return float(start * (end / start) ** self._share_done)


class LargeTrainer(PerUserTrainer):
    """Also teaches the actor to do without the per-user vectors, as it must on a network it has not seen."""

    player: LargePlayer

    def __init__(self, player: LargePlayer, practice: abm.Practice, settings: Settings) -> None:
        super().__init__(player, practice, settings)
        self.untrained_critic = UserCritic(self.graph).to(self.graph.device)

    def _practice_actions(self, state: State) -> tuple[Tensor, Tensor]:
        """The last episode is played without the vectors."""
        actions, reach = super()._practice_actions(state.part(slice(-1)))
        blind = self.player.actor(state.part(slice(-1, None)), self.untrained_critic, False)
        return torch.cat([actions, blind], dim=1), torch.cat([reach, self.untrained_critic.reach.unsqueeze(1)], dim=1)

    def _actor_loss(self, rng: np.random.Generator) -> Tensor:
        state, critic, n_users = self._recent_states(LARGE_ACTOR_BATCH, rng), self.player.critic, self.graph.n_users
        users = torch.tensor(
            rng.choice(n_users, min(n_users, USERS_PER_UPDATE), replace=False), device=self.graph.device
        )
        familiar = self.updates % 2 == 0
        actions = self.player.actor(state, critic if familiar else self.untrained_critic, familiar, users)
        return self._loss(actions, state, users)


def value_of_money(costs: Tensor, spending: Tensor, budget: float) -> Tensor:
    """Return, for each state, the reach that a unit of money buys at the point where the budget runs out.

    Args:
        costs: Each user's offer over their reach, which is the order of serving.
        spending: What each user is expected to be paid.
    """
    costs, order = costs.sort(dim=0)
    unaffordable = spending.gather(0, order).cumsum(dim=0) > budget
    return 1 / torch.where(unaffordable, costs, 1 / LEAST_VALUE_OF_MONEY).amin(dim=0).clamp(min=1e-3)
