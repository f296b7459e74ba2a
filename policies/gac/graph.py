"""The topology and the state as tensors.

Users run along the first axis of every tensor and the states of a batch along the second, so that one pass over
the edges serves the whole batch.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

import abm
from abm.arrays import IntArray


def money_unit(terms: abm.Terms) -> float:
    """Return the money that the networks count as 1, so that every offer lies between 0 and 1."""
    return max(terms.money_scale, terms.max_offer)


def one_hot(choices: Tensor, n_options: int, dim: int) -> Tensor:
    """Spread choices over a new axis of options. An unknown choice is all zeros."""
    choices = choices.unsqueeze(dim)
    shape = [*choices.shape[:dim], n_options, *choices.shape[dim + 1 :]]
    return torch.zeros(shape, device=choices.device).scatter_(dim, choices.relu(), (choices != abm.UNKNOWN).float())


class State(NamedTuple):
    """Each user's last offer, in units of `money_unit`, and last choice, which may be unknown, as [users, batch]."""

    offers: Tensor
    choices: Tensor

    @classmethod
    def of(cls, seen: Sequence[abm.Observation], device: torch.device) -> "State":
        offers = np.stack([each.offers / money_unit(each.terms) for each in seen], axis=1, dtype=np.float32)
        choices = np.stack([each.choices for each in seen], axis=1, dtype=np.int64)
        return cls(torch.from_numpy(offers).to(device), torch.from_numpy(choices).to(device))

    def part(self, batch: slice) -> "State":
        return State(self.offers[:, batch], self.choices[:, batch])


class Links:
    """Each user's neighbours in one direction: the rows of a sparse adjacency matrix."""

    def __init__(self, starts: IntArray, neighbours: IntArray, device: torch.device) -> None:
        self._starts = torch.tensor(starts, dtype=torch.int32, device=device)
        self._neighbours = torch.tensor(neighbours, dtype=torch.int32, device=device)
        self.degree = self._starts.diff().float()

    def total(self, values: Tensor, weights: Tensor | None = None) -> Tensor:
        """Sum `values` over each user's neighbours, with an optional weight for each edge."""
        rows = values.reshape(len(values), -1).contiguous()
        sums = embedding_bag(
            self._neighbours, rows, self._starts, mode="sum", per_sample_weights=weights, include_last_offset=True
        )
        return sums.view(values.shape)


class Direction:
    """One of the two adjacency matrices, with its transpose for the backward pass."""

    def __init__(self, links: Links, transposed: Links) -> None:
        self.links, self.transposed = links, transposed
        self._share = 1 / links.degree.clamp(min=1).view(-1, 1, 1)

    def total(self, values: Tensor) -> Tensor:
        """Return A · values."""
        product: Tensor = _Product.apply(values, self)  # type: ignore[no-untyped-call]
        return product

    def mean(self, values: Tensor) -> Tensor:
        """Eq. 6, for values of shape [users, batch, width]. A user without neighbours gets zeros."""
        return self.total(values) * self._share


class _Product(torch.autograd.Function):
    """A sparse product. torch's own backward pass would sort the edges on every call."""

    @staticmethod
    def forward(context: Any, values: Tensor, direction: Direction) -> Tensor:
        context.transposed = direction.transposed
        return direction.links.total(values.detach())

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return context.transposed.total(gradients[0]), None


class Graph:
    """A campaign's network on a device."""

    def __init__(self, campaign: abm.Campaign, device: torch.device) -> None:
        self.topology = network = campaign.network
        self.n_users, self.n_options, self.device = network.n_users, campaign.n_options, device
        self.influencers = Links(network.in_starts, network.sources, device)
        self.followers = Links(network.out_starts, network.out_targets, device)
        self.directions = {
            "in": Direction(self.influencers, self.followers),
            "out": Direction(self.followers, self.influencers),
        }


def tower_names(towers: str) -> tuple[str, ...]:
    return ("in", "out") if towers == "both" else (towers,)


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep the calling thread's torch work on that thread: how torch rounds a sum depends on its thread count."""
    usual = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(usual)
