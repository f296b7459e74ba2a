from array import array
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import abm


def weighted(network, weights):
    return replace(network, weights=np.broadcast_to(weights, network.n_edges).astype(float))


@pytest.mark.parametrize("diffusion", ["independent", "threshold"])
@pytest.mark.parametrize("n_users", [6, 20_000], ids=["dense", "sparse"])
@pytest.mark.parametrize("case", range(4))
def test_mean_and_standard_error_match_enumeration(exact, tiny, case, n_users, diffusion):
    mean, variance = exact(tiny(case, diffusion), diffusion)([0, 1])
    found = abm.spread(tiny(case, diffusion, n_users), [0, 1], 200_001, case, diffusion=diffusion)
    assert found.mean == pytest.approx(mean, abs=4 * found.stderr + 1e-9)
    assert found.stderr == pytest.approx(np.sqrt(variance / 200_001), rel=0.03, abs=1e-9)


@pytest.mark.parametrize("highest", [1e-4, 0.002, 0.03, 0.6])
def test_a_hub_reaches_a_sum_of_coins(highest):
    weights = np.random.default_rng(0).uniform(0, highest, 5000)
    star = abm.Network.from_edges(np.zeros(5000, int), np.arange(1, 5001), weights, n_users=200_000)
    found = abm.spread(star, [0], 3000)
    assert found.mean == pytest.approx(1 + weights.sum(), abs=4 * found.stderr)
    assert found.stderr == pytest.approx(np.sqrt((weights * (1 - weights)).sum() / 3000), rel=0.1)


def test_certain_edges_carry_a_cascade_down_a_long_path():
    path = abm.Network.from_edges(np.arange(1, 100_000), np.arange(99_999), np.ones(99_999))
    assert abm.spread(path, [99_999], 70) == (100_000, 0)


@pytest.mark.parametrize(
    ("probability", "diffusion"),
    [(0.02, "independent"), (0.3, "independent"), (None, "independent"), (None, "threshold")],
)
def test_agrees_with_cynetdiff(probability, diffusion):
    models = pytest.importorskip("cynetdiff.models")
    network = abm.generate_network("scale-free", 1500, degree=6)
    links = network.topology
    weights = 1 / links.in_degree[links.out_targets] if probability is None else [probability] * network.n_edges
    arrays = array("I", links.out_starts[:-1].tolist()), array("I", links.out_targets.tolist())
    if diffusion == "threshold":
        peer = models.LinearThresholdModel(*arrays, influence=array("f", weights), rng=1)
    else:
        peer = models.IndependentCascadeModel(*arrays, activation_probs=array("f", weights), rng=1)
    theirs = peer.compute_marginal_gains([3, 40, 500], [], 4000)[0]
    network = network if probability is None else weighted(network, probability)
    ours = abm.spread(network, [3, 40, 500], 4000, diffusion=diffusion)
    assert ours.mean == pytest.approx(theirs, abs=4 * np.sqrt(2) * ours.stderr)


@pytest.mark.parametrize("probability", [0.01, 0.4])
def test_the_seed_decides_the_result_and_threads_do_not(threads, probability):
    network = weighted(abm.generate_network("scale-free", 2000), probability)
    threads(1)
    alone = abm.spread(network, [0, 5], 3000, seed=1)
    threads(3)
    assert abm.spread(network, [5, 0, 5], 3000, seed=1) == alone
    assert abm.spread(network, [0, 5], 3000, seed=2) != alone


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("diffusion", "other", "reached"), [("independent", 0.9, 2.9), ("threshold", 0.5, 2.5)])
def test_a_weight_above_1_by_rounding_leaves_the_others_alone(diffusion, other, reached):
    network = abm.Network.from_edges([0, 0, 3], [1, 2, 2], [1.0000001, other, other])
    assert abm.spread(network, [0], diffusion=diffusion).mean == pytest.approx(reached, abs=0.02)
    assert abm.select_seeds(network, 1, diffusion=diffusion) == [0]


@pytest.mark.parametrize(("weights", "diffusion"), [([1, 3], "independent"), ([0.3, 0.9], "threshold")])
def test_weights_are_scaled_where_the_cascade_world_scales_them(weights, diffusion):
    network = abm.Network.from_edges([0, 1], [2, 2], weights)
    with pytest.warns(UserWarning, match="in-weights of 1 of the users"):
        assert abm.spread(network, [0], diffusion=diffusion).mean == pytest.approx(1.25, abs=0.02)
    with pytest.warns(UserWarning, match="in-weights of 1 of the users"):
        assert abm.select_seeds(network, 1, diffusion=diffusion) == [1]


def test_seeds_are_labels():
    network = abm.Network.from_networkx(nx.DiGraph([("ann", "bo"), ("bo", "cy")]))
    assert [abm.spread(network, seeds).mean for seeds in (["ann"], {"bo"}, [])] == [3, 2, 0]


@pytest.mark.parametrize(
    ("weights", "arguments", "complaint"),
    [
        ([0.5, 1.5], {}, "the weight is 1.5, but a probability is at most 1"),
        (None, {"seeds": [7]}, "No user is labelled 7"),
        (None, {"seeds": 0}, "a list of labels"),
        (None, {"runs": 0}, "runs is 0"),
        (None, {"runs": 10**12}, "from 1 to 100,000,000"),
        (None, {"seed": -1}, "seed is -1"),
        (None, {"diffusion": "treshold"}, 'Did you mean "threshold"'),
        (None, {"network": nx.path_graph(3)}, "from_networkx"),
    ],
)
def test_bad_input_is_explained(weights, arguments, complaint):
    network = abm.Network.from_edges([0, 1], [2, 2], weights)
    with pytest.raises(abm.AbmError, match=complaint):
        abm.spread(**{"network": network, "seeds": [0]} | arguments)
