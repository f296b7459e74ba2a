"""The replay buffer."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

import abm
from abm.arrays import FloatArray
from policies.gac.graph import Graph, State, money_unit


class Transitions(NamedTuple):
    before: State
    after: State
    extras: Tensor


class Replay(nn.Module):
    """The latest transitions, on the CPU in 16 bits a number. It is a module so that it is saved with its trainer.

    Args:
        megabytes: A bound on its memory, which overrules `capacity`.
        extras: How many other numbers to keep with each transition, such as its actions.
    """

    def __init__(self, graph: Graph, capacity: int, megabytes: int, extras: int = 0) -> None:
        super().__init__()
        self.device = graph.device
        self.capacity = max(min(capacity, megabytes * 10**6 // (8 * graph.n_users + 2 * extras)), 8)
        self.count = nn.Buffer(torch.tensor(0))
        self.offers = nn.Buffer(torch.zeros(self.capacity, 2, graph.n_users, dtype=torch.float16))
        self.choices = nn.Buffer(torch.zeros(self.capacity, 2, graph.n_users, dtype=torch.int16))
        self.extras = nn.Buffer(torch.zeros(self.capacity, extras, dtype=torch.float16))

    def add(self, before: abm.Observation, after: abm.Outcome, extras: FloatArray | None = None) -> None:
        row = int(self.count) % self.capacity
        self.offers[row] = torch.from_numpy(np.stack([before.offers, after.offers]) / money_unit(before.terms))
        self.choices[row] = torch.from_numpy(np.stack([before.choices, after.choices]))
        if extras is not None:
            self.extras[row] = torch.from_numpy(extras)
        self.count.add_(1)

    def sample(self, size: int, rng: np.random.Generator, latest: int | None = None) -> Transitions:
        """Draw a batch from all that is held, or from the `latest` transitions."""
        count = int(self.count)
        ages = rng.integers(min(count, self.capacity, latest or count), size=size)
        rows = torch.from_numpy((count - 1 - ages) % self.capacity)
        offers, choices, extras = (
            held[rows].to(self.device).movedim(0, -1).contiguous() for held in (self.offers, self.choices, self.extras)
        )
        before, after = (State(offers[side].float(), choices[side].long()) for side in range(2))
        return Transitions(before, after, extras.float())
