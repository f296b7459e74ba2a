import networkx as nx
import numpy as np
import pytest

import abm
from abm.influence.live_edges import cascade, cascade_parents, chances_of, live_out_of


def play(network, diffusion, key, seeds):
    links, n_users = network.topology, network.n_users
    chances, times = chances_of(links, network.weights, diffusion), np.full(n_users, -1, dtype=np.int32)
    cascade(chances, key, np.array(seeds), times, np.empty(n_users + 1, dtype=np.int32))
    live = live_out_of(chances, key, np.arange(n_users), links.out_edges)
    return cascade_parents(chances, key, times), zip(links.sources[live], links.targets[live], strict=True)


@pytest.mark.parametrize("diffusion", ["independent", "threshold"])
def test_each_parent_is_one_live_edge_nearer_to_the_seeds(tiny, diffusion):
    for key in range(30):
        parents, live = play(tiny(key, diffusion), diffusion, key, [0, 1])
        graph = nx.DiGraph([*live, ("start", 0), ("start", 1)])
        nearer = nx.predecessor(graph, "start")
        for user in range(6):
            assert parents[user] in (nearer.get(user, [-1]) if user > 1 else [-1])


def test_parents_who_tie_are_credited_alike():
    network = abm.Network.from_edges([0, 1, 2], [3, 3, 3], [1.0, 1.0, 0.5])
    credited = [play(network, "independent", key, [0, 1, 2])[0][3] for key in range(3000)]
    assert np.bincount(credited) / 3000 == pytest.approx([5 / 12, 5 / 12, 1 / 6], abs=0.03)
