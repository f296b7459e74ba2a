import networkx as nx
import numpy as np
import pytest
from scipy.spatial import KDTree

import abm
from abm import layout
from abm.layout import layout_of


def nearest_other(points):
    xy = np.column_stack([points.real, points.imag])
    distances, users = KDTree(xy).query(xy, [2])
    return distances[:, 0], users[:, 0]


def test_communities_lie_apart_dots_do_not_pile_up_and_the_picture_is_stable():
    one, again = (abm.generate_network("communities", 1200, communities=6, degree=8) for _ in range(2))
    points = layout_of(one.topology).points
    distances, nearest = nearest_other(points)
    assert (nearest // 200 == np.arange(1200) // 200).mean() > 0.95
    assert np.quantile(distances, 0.01) > 0.6
    assert np.array_equal(points, layout_of(again.topology).points)


@pytest.mark.parametrize(
    ("source", "target", "n_users"),
    [([], [], 1), ([], [], 5), ([0], [1], 2), ([0] * 99, range(1, 100), 100), (range(0, 60, 2), range(1, 60, 2), 70)],
    ids=["alone", "strangers", "pair", "star", "islands"],
)
def test_odd_networks_give_everyone_a_place_of_their_own(source, target, n_users):
    network = abm.Network.from_edges(list(source), list(target), n_users=n_users)
    points = layout_of(network.topology).points
    assert np.isfinite(points).all()
    assert nearest_other(points)[0].min() > 0.5
    assert np.abs(points).max() < 100


def test_a_sample_keeps_its_ties_and_knows_who_is_in_it(monkeypatch):
    monkeypatch.setattr(layout, "MOST_USERS", 100)
    topology = abm.generate_network("small-world", 3000, degree=6, mixing=0.02).topology
    sample = layout_of(topology)
    assert len(set(sample.users)) == 100
    assert len(sample.ties) > 200  # 100 users taken at random would have about 10
    assert topology.matrix().toarray()[*sample.users[sample.ties].T].all()
    places = sample.places(np.arange(3000))
    assert np.array_equal(np.flatnonzero(places >= 0), sample.users[places[places >= 0]])


def test_small_communities_are_drawn_as_clusters():
    classes = nx.connected_caveman_graph(10, 8)
    points = abm.layout_of(abm.Network.from_networkx(classes).topology).points
    nearest = np.argsort(np.abs(points - points[:, None]), axis=1)[:, 1:4]
    assert (nearest // 8 == np.arange(80)[:, None] // 8).mean() > 0.9
