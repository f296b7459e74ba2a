"""Networks from and to Python objects, and their weights in a scenario."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import abm


@given(
    rows=st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(0, 9)), max_size=60),
    directed=st.booleans(),
    self_loops=st.booleans(),
)
def test_edges_are_sorted_and_summed_as_a_dictionary_would(edges, rows, directed, self_loops):
    sums, listed = {}, {}
    for place, (source, target, weight) in enumerate(rows):
        for turn, pair in enumerate(dict.fromkeys([(source, target), (target, source)][: 2 - directed])):
            if source != target or self_loops:
                sums[pair] = sums.get(pair, 0) + weight
                listed.setdefault(pair, place if directed else 2 * place + turn)
    columns = np.array(rows, int).reshape(-1, 3).T
    network = abm.Network.from_edges(*columns, 6, directed=directed, self_loops=self_loops, repeats="sum")
    order = sorted(sums, key=lambda pair: pair[::-1])
    assert list(edges(network).items()) == [(pair, sums[pair]) for pair in order]
    assert network.listed.tolist() == [listed[pair] for pair in order]


def test_any_labels_and_an_isolated_user_survive_a_run_and_a_round_trip():
    graph = nx.DiGraph([(0, 1), (5, 10), (10, "a"), ("a", (1, 2))])
    graph.add_node("alone")
    network = pickle.loads(pickle.dumps(abm.Network.from_networkx(graph)))
    result = abm.run(abm.Scenario(network, steps=2), "uniform")
    back = network.to_networkx(result)
    assert result.users.index.tolist() == list(back) == [0, 1, 5, 10, "a", (1, 2), "alone"]
    assert set(back.edges) == set(graph.edges)


def test_a_multigraph_gives_the_weights_that_the_caller_names(edges):
    graph = nx.MultiDiGraph([("a", "b", {"calls": 2}), ("a", "b", {"calls": 3})])
    assert edges(abm.Network.from_networkx(graph)) == {("a", "b"): None}
    assert edges(abm.Network.from_networkx(graph, "calls", repeats="sum", reverse=True)) == {("b", "a"): 5}
    with pytest.raises(abm.AbmError, match='Did you mean "calls"'):
        abm.Network.from_networkx(graph, "call")
    graph.add_edge("b", "c")
    with pytest.raises(abm.AbmError, match="'b' → 'c' has no weight"):
        abm.Network.from_networkx(graph, "calls")


def test_a_dataframe_goes_by_its_column_names_or_else_by_position(edges):
    table = pd.DataFrame({"Weight": [2, 3], "Target": ["b", "c"], "Source": ["a", "b"], "Type": ["Undirected", None]})
    assert edges(abm.Network.from_dataframe(table)) == {("a", "b"): 2, ("b", "a"): 2, ("b", "c"): 3}
    for names in (None, ["0", "1", "2"]):
        assert edges(abm.Network.from_dataframe(pd.DataFrame([(7, 3, 0.5)], columns=names))) == {(7, 3): 0.5}
    large = pd.DataFrame({"x": np.array([2**63 + 1], np.uint64), "y": [-1], "n": [4]})
    assert edges(abm.Network.from_dataframe(large, "x", "y", "n")) == {(2**63 + 1, -1): 4}


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"source": ["a", None], "target": ["b", "a"]}, "row 1: a user is missing"),
        ({"source": [1, 2], "target": ["2", "a"]}, "a number in one column and text in the other"),
        ({"source": ["a"], "target": ["b"], "weight": pd.array([None], "Int64")}, "row 0: weight is missing"),
        ({"call": [1, 2, 3, 4], "caller": [2, 3, 1, 2], "callee": [3, 1, 2, 1]}, "not clear which of the columns"),
        ({"day": [1], "caller": ["a"], "callee": ["b"]}, "not clear which of the columns"),
    ],
)
def test_a_faulty_dataframe_is_refused(columns, message):
    with pytest.raises(abm.AbmError, match=message):
        abm.Network.from_dataframe(pd.DataFrame(columns))


def test_an_index_holds_users_only_where_its_name_says_so(edges):
    table = pd.DataFrame({"call": [2, 3, 4], "x": [1, 1, 2], "y": [2, 3, 3], "n": [3, 2, 9]})
    pairs = {(1, 2), (1, 3), (2, 3)}
    assert set(edges(abm.Network.from_dataframe(table.set_index("call")))) == pairs
    assert edges(abm.Network.from_dataframe(table.set_index("call"), 1, 2, 3)) == {(1, 2): 3, (1, 3): 2, (2, 3): 9}
    named = table.rename(columns={"x": "from", "y": "to"}).set_index("from")
    assert set(edges(abm.Network.from_dataframe(named))) == pairs
    with pytest.raises(abm.AbmError, match="not clear which"):
        abm.Network.from_dataframe(table[["x", "y", "n"]].assign(x=[1, 2, 2]).set_index("x"))


def test_a_matrix_is_read_as_networkx_writes_it(edges):
    graph = nx.DiGraph([("a", "b", {"weight": 0.2}), ("b", "a", {"weight": 0.7}), ("c", "a", {"weight": 1})])
    matrix = nx.to_scipy_sparse_array(graph)
    for form in (matrix, matrix.toarray()):
        assert edges(abm.Network.from_scipy(form, list(graph))) == nx.get_edge_attributes(graph, "weight")
    assert edges(abm.Network.from_scipy(np.array([[0, 1], [0, 0]]))) == {(0, 1): None}
    with pytest.raises(abm.AbmError, match="square"):
        abm.Network.from_scipy(np.ones((2, 3)))
    with pytest.raises(abm.AbmError, match="the limit is"):
        abm.Network.from_scipy(scipy.sparse.coo_array((10**12, 10**12)))


@pytest.mark.parametrize("format", ["gexf", "graphml", "gml"])
def test_results_go_into_the_formats_that_gephi_opens(tmp_path, format):
    network = abm.Network.from_edges([0, 1], [1, 2], [0.5, 0.25], labels=["a", "b", "c"])
    result = abm.run(abm.Scenario(network, budget=1, steps=3), "uniform")
    score = pd.Series({"c": np.float32(1.5), "b": np.nan, "a": 2})
    graph = network.to_networkx(result, score=score, followers=network.topology.out_degree)
    getattr(nx, f"write_{format}")(graph, path := tmp_path / "out")
    back = getattr(nx, f"read_{format}")(path)
    assert nx.get_node_attributes(back, "score") == {"a": 2, "c": 1.5}
    assert nx.get_node_attributes(back, "followers") == {"a": 1, "b": 1, "c": 0}
    for column in ("choice", "adopted", "paid"):
        assert nx.get_node_attributes(back, column) == result.users[column].to_dict()
    assert nx.get_edge_attributes(back, "weight") == {("a", "b"): 0.5, ("b", "c"): 0.25}


@pytest.mark.parametrize(
    ("world", "weights", "fitted"),
    [
        ("choice", [0.2, 0.3, 0.4], [0.2, 0.3, 0.4]),
        ("choice", [0.50001, 0.50001, 1], [0.50001, 0.50001, 1]),
        ("choice", [6, 2, 0.4], [0.75, 0.25, 0.4]),
        ("choice", [0.9, 0.9, 0.4], [0.5, 0.5, 0.4]),
        ("cascade", [0.9, 0.9, 0.4], [0.9, 0.9, 0.4]),
        ("cascade", [6, 2, 5], [0.75, 0.25, 1]),
    ],
)
def test_a_scenario_leaves_valid_weights_alone_and_scales_others_per_user(world, weights, fitted):
    network = abm.Network.from_edges([1, 2, 0], [0, 0, 1], weights)
    scenario = abm.Scenario(network, world=world, budget=1)
    assert abm.IncentiveModel(scenario, "none").world.population.weights.tolist() == fitted
    assert [note[:6] for note in scenario.notes] == ["Scaled"] * (weights != fitted)
    assert network.weights.tolist() == weights
