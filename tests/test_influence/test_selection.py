import itertools
from collections import Counter
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare

import abm
from abm.influence import search
from abm.influence.sample import Roots, Sample
from abm.influence.sparse_cascades import fanout_of


def stars(sizes, probabilities):
    """Users 0, 1, ... each have followers of their own."""
    hubs = np.repeat(np.arange(len(sizes)), sizes)
    return abm.Network.from_edges(hubs, len(sizes) + np.arange(len(hubs)), np.repeat(probabilities, sizes))


def rings(sizes):
    """Each ring is certain to be reached whole from any of its users. Also return each user's ring."""
    graph = nx.disjoint_union_all([nx.cycle_graph(size, nx.DiGraph) for size in sizes])
    return abm.Network.from_networkx(graph), np.repeat(np.arange(len(sizes)), sizes)


@pytest.mark.parametrize("diffusion", ["independent", "threshold"])
@pytest.mark.parametrize("values", [None, [5, 0, 1, 0.5, 0, 3]])
@pytest.mark.parametrize("case", range(3))
def test_each_seed_adds_most_and_the_guarantee_holds(exact, tiny, case, values, diffusion):
    network = tiny(case, diffusion)
    moments, oracle = exact(network, diffusion, values), abm.SeedOracle(network.topology, diffusion)
    seeds = oracle.select(network.weights, 2, np.random.default_rng(case), values=values, epsilon=0.02).tolist()
    for count in (1, 2):
        best_next = max(moments([*seeds[: count - 1], user])[0] for user in range(6))
        assert moments(seeds[:count])[0] >= 0.99 * best_next
        assert oracle.gains[:count].sum() * moments(range(6))[0] == pytest.approx(moments(seeds[:count])[0], rel=0.01)
    best = max(moments(pair)[0] for pair in itertools.combinations(range(6), 2))
    assert 1 - 1 / np.e - 0.02 <= oracle.guarantee <= moments(seeds)[0] / best + 1e-9


def test_seeds_come_best_first_by_probability_not_degree():
    assert abm.select_seeds(stars([400, 100, 30, 60], [0.01, 0.2, 0.4, 0.9]), 4) == [3, 1, 2, 0]


def test_a_user_whose_followers_are_covered_is_passed_over():
    graph = nx.DiGraph([(hub, fan) for hub in "ab" for fan in range(20)] + [("c", fan) for fan in range(20, 30)])
    nx.set_edge_attributes(graph, 1.0, "weight")
    assert abm.select_seeds(abm.Network.from_networkx(graph), 2) in (["a", "c"], ["b", "c"])


@pytest.mark.parametrize("kind", [dict, pd.Series])
def test_values_may_be_given_by_label(kind):
    network = abm.Network.from_networkx(nx.DiGraph([("a", "x"), ("a", "y"), ("b", "z"), ("b", "w")]))
    assert abm.select_seeds(network, 1, values=kind({"z": 2, "w": 2, "x": 3})) == ["b"]


@pytest.mark.parametrize("k", [0, 3, 40])
def test_seeds_are_distinct_even_where_they_add_nothing(k):
    for network in (rings([40])[0], abm.Network.from_edges([], [], n_users=40)):
        assert len(set(abm.select_seeds(network, k))) == k


@pytest.mark.parametrize("diffusion", ["independent", "threshold"])
@pytest.mark.parametrize("case", range(3))
def test_seeds_and_the_guarantee_are_the_best_among_the_eligible(exact, tiny, case, diffusion):
    network = tiny(case, diffusion)
    moments, oracle = exact(network, diffusion), abm.SeedOracle(network.topology, diffusion)
    weakest = sorted(range(6), key=lambda user: moments([user])[0])[:4]
    eligible = np.isin(range(6), weakest)
    seeds = oracle.select(network.weights, 2, np.random.default_rng(case), eligible=eligible, epsilon=0.02)
    assert eligible[seeds].all()
    assert moments(seeds)[0] >= 0.99 * max(moments([seeds[0], user])[0] for user in weakest)
    best = max(moments(pair)[0] for pair in itertools.combinations(weakest, 2))
    assert 1 - 1 / np.e - 0.02 <= oracle.guarantee <= moments(seeds)[0] / best + 1e-9


@pytest.mark.filterwarnings("error")
def test_those_who_are_not_eligible_are_reached_but_never_picked():
    network = stars([4000, 1000, 300, 600], [0.01, 0.2, 0.4, 0.9])
    assert abm.select_seeds(network, 2, eligible=[0, 2, *range(4, 5000)]) == [2, 0]
    network, ring_of = rings([900, 300, 100, 30])
    assert abm.select_seeds(network, 2, eligible=[5, *np.flatnonzero(ring_of == 2)[:1]]) == [5, 1200]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("eligible", [[], [3], [1, 3]])
def test_the_oracle_returns_all_the_eligible_if_they_are_few_even_if_they_reach_no_value(eligible):
    network, mask = stars([4], [0.5]), np.isin(range(5), eligible)
    oracle, rng = abm.SeedOracle(network.topology), np.random.default_rng(0)
    seeds = oracle.select(network.weights, 3, rng, values=[1, 0, 0, 0, 0], eligible=mask, most_draws=1e5)
    assert sorted(seeds) == eligible


@pytest.mark.parametrize("most_draws", [20, 150, 1e9])
@pytest.mark.parametrize("probability", [0, 0.3, 1])
def test_users_who_are_alike_are_picked_alike_wherever_they_are_listed(probability, most_draws):
    oracle, rng = abm.SeedOracle(rings([12])[0].topology), np.random.default_rng(0)
    picks = [oracle.select([probability] * 12, 2, rng, epsilon=0.5, most_draws=most_draws) for _ in range(500)]
    assert chisquare(np.bincount(np.ravel(picks), minlength=12)).pvalue > 0.001


def test_large_cascades_get_one_seed_each():
    network, ring_of = rings([900, 300, 100, 30, *[2] * 50])
    assert ring_of[abm.select_seeds(network, 5)].tolist()[:4] == [0, 1, 2, 3]


@pytest.mark.filterwarnings("error")
def test_memory_stays_bounded_where_every_set_is_large(monkeypatch):
    held, cover = [], search.best_cover
    monkeypatch.setattr(search, "MAX_MEMBERS", 200_000)
    monkeypatch.setattr(
        search, "best_cover", lambda sample, *more: held.append(len(sample.members)) or cover(sample, *more)
    )
    network, ring_of = rings([500, 500, 500])
    assert sorted(ring_of[abm.select_seeds(network, 3)]) == [0, 1, 2]
    assert max(held) < 1.2 * 200_000


def test_a_search_that_is_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(search, "MAX_WORK", 2000)
    with pytest.warns(UserWarning, match="not the 53% asked for"):
        assert len(abm.select_seeds(abm.generate_network("random", 3000), 10)) == 10


def weak_tree(n_users=20_000):
    """Return a random tree's edges, each of probability 0.2, and each user's exact spread."""
    children = np.arange(1, n_users)
    parents = (np.random.default_rng(0).random(n_users - 1) * children).astype(int)
    spreads = np.ones(n_users)
    for child, parent in zip(children[::-1], parents[::-1], strict=True):
        spreads[parent] += 0.2 * spreads[child]
    return abm.Network.from_edges(parents, children, np.full(n_users - 1, 0.2)), spreads


def test_a_small_sample_does_not_pick_the_merely_lucky():
    """Most users are in only a set or two."""
    network, spreads = weak_tree()
    oracle = abm.SeedOracle(network.topology)
    picks = [oracle.select(network.weights, 1, np.random.default_rng(seed), most_draws=50_000)[0] for seed in range(8)]
    assert spreads[picks].mean() > 0.9 * spreads.max()


@pytest.mark.parametrize("lure", ["pairs", "chains"])
def test_paths_that_mislead_are_overruled_by_the_sample(lure):
    """A sure pair has many paths and a spread of 2. A chain that starts at odds of 0.2 has few, and a spread of 5."""
    hubs = stars([15] * 300, [0.1] * 300)  # each has a spread of 2.5
    first = hubs.n_users
    if lure == "pairs":
        sources = first + np.arange(4000)
        targets, weights, best = sources ^ 1, np.ones(4000), 2.5
    else:
        sources = first + np.arange(20)
        targets, weights, best = sources + 1, np.append(0.2, np.ones(19)), 20
    links = hubs.topology
    network = abm.Network.from_edges(
        np.append(links.sources, sources), np.append(links.targets, targets), np.append(hubs.weights, weights)
    )
    assert abm.spread(network, abm.select_seeds(network, 1), 50_000).mean == pytest.approx(best, rel=0.02)


@pytest.mark.filterwarnings("error")
def test_seeds_are_certified_past_the_limit_on_memory(monkeypatch):
    monkeypatch.setattr(search, "MAX_MEMBERS", 40_000)
    network = abm.generate_network("small-world", 5000)
    by_degree = np.argsort(-network.topology.out_degree)[:5]
    ours, simple = (abm.spread(network, seeds, 50_000).mean for seeds in (abm.select_seeds(network, 5), by_degree))
    assert ours > 0.98 * simple


@pytest.mark.parametrize("overlap", [False, True])
def test_a_shortlist_changes_no_pick(overlap):
    """With overlap, the 1,000 users in the most sets are all in the same ring, and the shortlist must be given up."""
    network = abm.generate_network("scale-free", 4000, degree=2).topology
    weights = np.full(network.n_edges, 0.1)
    if overlap:
        network, weights = rings([1000, *[3] * 1000])[0].topology, np.ones(4000)
    sample = Sample(fanout_of(network.in_starts, network.sources, weights), Roots(np.arange(1.0, 4001), 17))
    sample.grow(3000, np.random.default_rng(0))
    sets = [set(each) for each in np.split(sample.members, sample.sizes.cumsum())[:-1]]
    sets += [{user} for user in np.repeat(np.arange(4000), sample.singletons)]
    cover = search.best_cover(sample, 4, np.arange(4000))
    for seed, gain in zip(cover.seeds, cover.gains, strict=True):
        counts = Counter(user for each in sets for user in each)
        assert (gain, seed) == max((count, user) for user, count in counts.items())
        sets = [each for each in sets if seed not in each]


def test_the_seed_decides_the_result_and_threads_do_not(threads):
    network = abm.generate_network("small-world", 2000)
    threads(1)
    alone = abm.select_seeds(network, 10, seed=1)
    threads(3)
    assert abm.select_seeds(network, 10, seed=1) == alone
    assert abm.select_seeds(network, 10, seed=2) != alone


def test_matches_greedy_choice_by_simulation():
    network = abm.generate_network("scale-free", 60, degree=4)
    network = replace(network, weights=np.random.default_rng(0).uniform(0, 0.5, network.n_edges))
    greedy = []
    for _ in range(4):
        greedy.append(max(range(60), key=lambda user: abm.spread(network, [*greedy, user], 4000).mean))
    ours, theirs = (abm.spread(network, seeds, 200_000).mean for seeds in (abm.select_seeds(network, 4), greedy))
    assert ours >= 0.99 * theirs


def test_reaches_the_spread_of_imm_on_nethept(paper_data):
    """964.4 is the spread of the 50 seeds of PyNetIM 0.5.5's IMM at epsilon 0.1."""
    network = abm.load_scenario("nethept").network
    assert abm.spread(network, abm.select_seeds(network, 50), 20_000).mean >= 0.99 * 964.4


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"k": 6}, "k is 6, but it should be a whole number from 0 to 5, the number of users"),
        ({"k": 1.5}, "k is 1.5"),
        ({"epsilon": 0}, "epsilon is 0"),
        ({"values": [1, 2]}, "one for each of 5 users"),
        ({"values": [1, -1, 1, 1, 1]}, "not negative"),
        ({"values": [0] * 5}, "above 0"),
        ({"k": 3, "eligible": [0, 1]}, "from 0 to 2, the number of eligible users"),
        ({"eligible": np.arange(5) > 1}, "not of True and False"),
        ({"values": {"nobody": 1}}, "No user is labelled 'nobody'"),
        ({"network": stars([4, 1], [0.5, 2.5])}, "a probability is at most 1"),
    ],
)
def test_bad_input_is_explained(arguments, complaint):
    with pytest.raises(abm.AbmError, match=complaint):
        abm.select_seeds(**{"network": stars([4], [0.5]), "k": 1} | arguments)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"weights": [0.5, 1.5]}, r"1 → 2 has weight 1.5, but a probability lies in \[0, 1\]"),
        ({"weights": [0.6, 0.6]}, "user 2 sum to 1.2"),
        ({"eligible": [0, 1, 2]}, "True or False for each of 3 users"),
    ],
)
def test_the_oracle_explains_bad_input(arguments, complaint):
    oracle = abm.SeedOracle(abm.Network.from_edges([0, 1], [2, 2]).topology, "threshold")
    with pytest.raises(abm.AbmError, match=complaint):
        oracle.select(**{"weights": [0.5, 0.5], "k": 1, "rng": np.random.default_rng(0)} | arguments)


def test_an_oracle_short_of_draws_gives_all_its_seeds_and_certifies_less():
    network = abm.generate_network("small-world", 2000).topology
    oracle, weights = abm.SeedOracle(network), network.inverse_in_degree()
    hurried = oracle.select(weights, 20, np.random.default_rng(0), most_draws=1000)
    assert len(set(hurried)) == 20
    assert oracle.guarantee < 0.3
    oracle.select(weights, 20, np.random.default_rng(0))
    assert oracle.guarantee >= 1 - 1 / np.e - 0.1
