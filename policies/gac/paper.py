"""The paper's trainer: Algorithm 2 (TD3), with the hyperparameters of table 3."""

from collections.abc import Callable, Iterator
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

import abm
from abm.arrays import FloatArray
from abm.compute import in_blocks
from policies.gac.graph import one_thread
from policies.gac.networks import Critic
from policies.gac.players import Player
from policies.gac.replay import Replay
from policies.gac.settings import Settings
from policies.gac.trainer import Trainer

ACTOR_RATE, CRITIC_RATE = 3e-4, 3e-3
BATCH, REPLAY_SIZE = 256, 100_000
UPDATE_FREQUENCY = 2
SOFT_UPDATE_RATE = 1e-3
EXPLORATION_STEPS, EPISODE_STEPS = 10_000, 10
TARGET_NOISE = 0.1


class PaperTrainer(Trainer):
    """Twin critics of the total reward, delayed updates of the actor, and soft target networks."""

    evaluations = 20

    def __init__(self, player: Player, practice: abm.Practice, settings: Settings, rng: np.random.Generator) -> None:
        super().__init__(player, practice, settings)
        graph = self.graph
        self.critics = nn.ModuleList([Critic(graph, settings.towers, rng) for _ in range(2)]).to(graph.device)
        self.target_actor, self.target_critics = deepcopy((player.actor, self.critics), {id(graph): graph})
        self.optimizers = {
            "actor": torch.optim.Adam(player.actor.parameters(), ACTOR_RATE, fused=True),
            "critic": torch.optim.Adam(self.critics.parameters(), CRITIC_RATE, fused=True),
        }
        self.exploration_steps = min(EXPLORATION_STEPS, 10 * settings.updates)
        capacity = min(REPLAY_SIZE, self.exploration_steps + settings.updates)
        self.replay = Replay(graph, capacity, megabytes=1000, extras=1 + graph.n_users)
        # A batch goes through in parts: on a CPU, small enough for its cache; on a GPU, for its memory.
        floats = 2**20 if graph.device.type == "cpu" else 2**26
        self.states_per_pass = max(floats // (graph.n_users * (128 + graph.n_options)), 1)

    def round(self, rng: np.random.Generator) -> Iterator[None]:
        """Play one episode: lines 5 to 24."""
        episode = self.begin(rng)
        exploring = int(self.replay.count) < self.exploration_steps
        for _ in range(EPISODE_STEPS):
            observation = episode.observe()
            if exploring:
                actions = rng.standard_normal(self.graph.n_users)
            else:
                actions = self.player.act(observation) + exploration_noise(self.settings.noise, observation, rng)
            actions = actions.clip(-1, 1)
            outcome = self.settle(episode, self.player.offers(actions, observation))
            self.replay.add(observation, outcome, np.append(outcome.reward / self.graph.n_users, actions))
            if not exploring:
                self.update(rng)
            yield

    def update(self, rng: np.random.Generator) -> None:
        """Lines 20 to 24."""
        before, after, extras = self.replay.sample(BATCH, rng)
        rewards, actions = extras[0], extras[1:]
        noise = torch.tensor(TARGET_NOISE * rng.standard_normal(actions.shape, np.float32), device=actions.device)

        def critic_loss(part: slice) -> Tensor:
            with torch.no_grad():
                next_actions = (self.target_actor(after.part(part)) + noise[:, part]).clamp(-1, 1)
                next_values = torch.minimum(*(critic(after.part(part), next_actions) for critic in self.target_critics))
                target = rewards[part] + self.settings.discount * next_values  # Eq. 14
            values = torch.stack([critic(before.part(part), actions[:, part]) for critic in self.critics])
            return mse_loss(values, target.expand_as(values), reduction="sum")  # Eq. 15

        def actor_loss(part: slice) -> Tensor:
            values: Tensor = self.critics[0](before.part(part), self.player.actions(before.part(part)))
            return -values.sum()  # Eq. 16

        self._descend("critic", critic_loss)
        self.updates += 1
        if self.updates % UPDATE_FREQUENCY == 0:
            self._descend("actor", actor_loss)
            learners: list[Tensor] = [*self.player.actor.parameters(), *self.critics.parameters()]
            targets: list[Tensor] = [*self.target_actor.parameters(), *self.target_critics.parameters()]
            with torch.no_grad():
                for target, learner in zip(targets, learners, strict=True):
                    target.lerp_(learner, SOFT_UPDATE_RATE)  # Eq. 17, 18

    def _descend(self, name: str, loss: Callable[[slice], Tensor]) -> None:
        """Take one step on the batch's mean loss. Its parts run on all threads, and are added up in order."""
        optimizer = self.optimizers[name]
        parameters = optimizer.param_groups[0]["params"]

        def gradients(start: int, stop: int) -> tuple[Tensor, ...]:
            with one_thread():
                return tuple(torch.autograd.grad(loss(slice(start, stop)) / BATCH, parameters))

        first, *others = in_blocks(gradients, BATCH, self.states_per_pass)
        for index, parameter in enumerate(parameters):
            parameter.grad = sum((part[index] for part in others), first[index]).contiguous()
        optimizer.step()


def exploration_noise(kind: str, observation: abm.Observation, rng: np.random.Generator) -> FloatArray:
    """Return N(−ω, 1), where ω is the share of adopters, or one of the fixed noises of section 6.2."""
    mean, deviation = {"adaptive": (-observation.adopted.mean(), 1), "narrow": (0, 0.2), "wide": (0, 1)}[kind]
    return rng.normal(mean, deviation, observation.network.n_users)
