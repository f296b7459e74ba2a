"""The actor and the critic of the GAC paper (section 4.2, figure 3), with the sizes of its table 3."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from torch_geometric.nn.dense import DenseSAGEConv

from policies.gac.graph import Direction, Graph, State, one_hot, tower_names
from policies.gac.layers import drawn, linear, perceptron

UNITS, CLUSTERS, DENSE_UNITS = 32, 16, 64


class Tower(nn.Module):
    """GraphSAGE, DiffPool, GraphSAGE and DiffPool over one adjacency matrix, then the global-local product."""

    def __init__(self, n_features: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.sage = linear(2 * n_features, UNITS, rng)
        self.embed = linear(2 * UNITS, UNITS, rng)
        self.pool = linear(2 * UNITS, CLUSTERS, rng)
        with torch.device("meta"):
            coarse = DenseSAGEConv(UNITS, UNITS), DenseSAGEConv(UNITS, UNITS)
        self.cluster_sage, self.cluster_embed = (drawn(layer, 2 * UNITS, rng) for layer in coarse)

    def forward(self, features: Tensor, adjacency: Direction) -> Tensor:
        """Map features [users, batch, 1 + options] to one number for each user, as [batch, users]."""
        local = self.sage(torch.cat([features, adjacency.mean(features)], dim=2)).relu_()  # Eq. 6, 7
        with_neighbours = torch.cat([local, adjacency.mean(local)], dim=2)
        embedded = self.embed(with_neighbours).relu_()  # Eq. 8
        assignment = self.pool(with_neighbours).relu_().softmax(dim=2)  # Eq. 9

        members = assignment.permute(1, 2, 0)
        clusters = members @ embedded.transpose(0, 1)  # Eq. 10
        ties = members @ adjacency.total(assignment).transpose(0, 1)  # Eq. 11, which should read Vᵀ A V
        clusters = self.cluster_sage(clusters, ties).relu()
        whole = self.cluster_embed(clusters, ties).relu().sum(dim=1)  # pooling into one cluster is a sum
        return normalize((local * whole).sum(dim=2).T, dim=1)  # Eq. 12, 13


class Encoder(nn.Module):
    """The graph learning module: the towers' outputs side by side, as [batch, width]."""

    def __init__(self, graph: Graph, towers: str, rng: np.random.Generator) -> None:
        super().__init__()
        self.graph = graph
        self.towers = nn.ModuleDict({name: Tower(1 + graph.n_options, rng) for name in tower_names(towers)})
        self.width = len(self.towers) * graph.n_users

    def forward(self, state: State) -> Tensor:
        features = torch.cat([state.offers.unsqueeze(2), one_hot(state.choices, self.graph.n_options, 2)], dim=2)
        return torch.cat([tower(features, self.graph.directions[name]) for name, tower in self.towers.items()], dim=1)


class Actor(nn.Module):
    """Maps a state to an action in [−1, 1] for each user, as [users, batch]."""

    def __init__(self, graph: Graph, towers: str, rng: np.random.Generator) -> None:
        super().__init__()
        self.encoder = Encoder(graph, towers, rng)
        self.dense = perceptron(self.encoder.width, DENSE_UNITS, DENSE_UNITS, graph.n_users, rng=rng)

    def forward(self, state: State) -> Tensor:
        actions: Tensor = self.dense(self.encoder(state)).tanh().T
        return actions


class Critic(nn.Module):
    """Maps a state and its actions to one value, Q, as [batch]."""

    def __init__(self, graph: Graph, towers: str, rng: np.random.Generator) -> None:
        super().__init__()
        self.encoder = Encoder(graph, towers, rng)
        self.dense = perceptron(self.encoder.width + graph.n_users, DENSE_UNITS, DENSE_UNITS, 1, rng=rng)

    def forward(self, state: State, actions: Tensor) -> Tensor:
        values: Tensor = self.dense(torch.cat([self.encoder(state), actions.T], dim=1)).squeeze(1)
        return values
