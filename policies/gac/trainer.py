"""What the two trainers have in common."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import count
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

import abm
from abm.compute import random_key
from policies.gac.players import Player
from policies.gac.settings import Settings


class EndlessEpisode:
    """An episode of any length. With only a budget per step a campaign goes on; otherwise a new one follows it."""

    def __init__(self, practice: abm.Practice, seed: int) -> None:
        self._practice, self._seeds = practice, count(seed)
        plain = practice.population_id == practice.people_id
        self._length = math.inf if plain else practice.campaign.terms.steps_left
        self._episode = practice.begin(next(self._seeds))

    def observe(self) -> abm.Observation:
        return self._episode.observe()

    def settle(self, allocation: abm.Allocation) -> abm.Outcome:
        outcome = self._episode.settle(allocation)
        if outcome.step >= self._length:
            self._episode = self._practice.begin(next(self._seeds))
        return outcome


class Trainer(nn.Module, ABC):
    """Improves a player in rounds. No episode outlasts its round, so between rounds `saved` is the whole state.

    Attributes:
        updates: How many updates have been made.
        practice_steps: How many steps have been played, in evaluations too.
    """

    evaluations: ClassVar[int]
    """How many points the learning curve has."""

    optimizers: dict[str, torch.optim.Optimizer]

    def __init__(self, player: Player, practice: abm.Practice, settings: Settings) -> None:
        super().__init__()
        self.player, self.graph, self.practice, self.settings = player, player.graph, practice, settings
        self.updates = self.practice_steps = 0

    @abstractmethod
    def round(self, rng: np.random.Generator) -> Iterator[None]:
        """Practise and update, pausing after each step."""

    def begin(self, rng: np.random.Generator) -> abm.Episode:
        return EndlessEpisode(self.practice, random_key(rng))

    def settle(self, episode: abm.Episode, offers: abm.Offers) -> abm.Outcome:
        self.practice_steps += 1
        return episode.settle(offers)

    def saved(self) -> dict[str, Tensor]:
        moments = {
            f"{name}/{index}/{kind}": value
            for name, optimizer in self.optimizers.items()
            for index, state in optimizer.state_dict()["state"].items()
            for kind, value in state.items()
        }
        return self.state_dict() | moments

    def restore(self, saved: dict[str, Tensor]) -> None:
        self.load_state_dict({key: value for key, value in saved.items() if "/" not in key})
        for name, optimizer in self.optimizers.items():
            state: dict[int, dict[str, Tensor]] = {}
            for key in filter(lambda key: key.startswith(f"{name}/"), saved):
                _, index, kind = key.split("/")
                state.setdefault(int(index), {})[kind] = saved[key]
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
