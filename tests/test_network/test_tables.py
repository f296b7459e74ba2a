"""The reader that every table comes through, and the table of users."""

import pickle
from datetime import datetime

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import abm
from abm.network.tables import read_table

NETWORK = abm.Network.from_edges([0, 1], [1, 2], labels=[12, 10, 11])


@pytest.fixture
def saved(tmp_path):
    def saved(content):
        (path := tmp_path / "table.csv").write_bytes(content.encode())
        return path

    return saved


def test_a_log_with_a_title_dates_money_and_gaps_keeps_its_lines(saved):
    rows = "Campaign;;;\n\nWho;2024-01-01;2024-01-08;Paid\n7.0;yes;;€5,00\n\n8;;;\n# checked\n9;no;yes;1.234,5 EUR\n"
    table = read_table(saved(rows))
    assert table.names == ["Who", "2024-01-01", "2024-01-08", "Paid"]
    assert [table.where(row) for row in range(3)] == [f"table.csv, line {line}" for line in (4, 6, 8)]
    assert table.text(1).tolist() == ["yes", "", "no"]
    assert table.labels(0)[1].tolist() == [7, 8, 9]
    np.testing.assert_array_equal(table.numbers(3, "the offer", gaps=True), [5, np.nan, 1234.5])
    with pytest.raises(abm.AbmError, match=r"table\.csv, line 6: the offer is missing"):
        table.numbers(table.place("paid"), "the offer")


@pytest.mark.parametrize("corner", ["user", ""])
def test_a_header_may_be_numbers(saved, corner):
    table = read_table(saved(f"Weeks\n{corner},1,2,3\n1,0,0,1\n2,0,,1\n3,1,1,1\n"))
    assert (table.names, len(table)) == ([corner, "1", "2", "3"], 3)


@pytest.mark.parametrize("kind", ["frame", "csv", "xlsx", "parquet"])
def test_every_container_gives_the_same_cells(tmp_path, kind):
    frame = pd.DataFrame({"user": [11, None, 13], "day": datetime(2024, 1, 8), "paid": [0.5, 2, None], "to": "bus"})
    path = tmp_path / f"log.{kind}"
    if kind != "frame":
        getattr(frame, f"to_{kind.replace('xlsx', 'excel')}")(path, index=False)
    table = read_table(frame if kind == "frame" else path)
    (codes,), labels = table.labels(0)
    assert (codes.tolist(), labels.tolist(), labels.dtype) == ([0, -1, 1], [11, 13], np.int64)
    assert (table.text(1).tolist(), table.text(3).tolist()) == (["2024-01-08"] * 3, ["bus"] * 3)
    np.testing.assert_array_equal(table.numbers(2, "paid", gaps=True), [0.5, 2, np.nan])


@pytest.mark.parametrize(
    "source",
    [
        "user,team,age\n10,red,30\n11,blue,\n12,red,41.5\n",
        "Staff in May;;\n\nteam;age;Employee ID\nred;41,5;12.0\nred;30;10.0\nblue;NA;11.0\n",
        ",team,badge,age\n0,red,10,30\n1,blue,11,\n2,red,12,41.5\n",
        pd.DataFrame({"team": ["red", "blue", "red"], "age": [30, None, 41.5]}, [10, 11, 12]),
        pd.DataFrame({"team": ["red", "blue", "red"], "age": [30, None, 41.5], "id": ["10", "11", "12"]}),
    ],
)
def test_users_are_found_by_name_or_content_and_put_in_the_networks_order(saved, source):
    users = NETWORK.with_users(saved(source) if isinstance(source, str) else source).users
    pd.testing.assert_frame_equal(
        users, pd.DataFrame({"team": ["red", "red", "blue"], "age": [41.5, 30, None]}, [12, 10, 11])
    )


def test_codes_and_answers_stay_text(saved):
    users = abm.read_users(saved("name,id,zip,car,kids\nAnn,7,01234,yes,2\nBo,9,99999,no,0\n"))
    assert users.loc[7].tolist() == ["Ann", "01234", "yes", 2]
    assert abm.read_users(saved("name\nAnn Lee\nBo Kim\n")).index.tolist() == ["Ann Lee", "Bo Kim"]


def test_a_value_such_as_member_is_no_header(saved):
    for rows in ("10,member\n11,guest\n", "a,member\nb,member\nc,user\n"):
        assert abm.read_users(saved("Users\nbadge,role\n" + rows)).columns.tolist() == ["role"]


def test_a_table_adds_users_without_a_tie(edges):
    network = NETWORK.with_users(pd.DataFrame({"user": [13, 10, 11, 12], "age": [1, 2, 3, 4]}))
    assert network.users["age"].to_dict() == {12: 4, 10: 2, 11: 3, 13: 1}
    assert (network.labels.tolist(), edges(network)) == ([12, 10, 11, 13], edges(NETWORK))
    assert "Added 1 user (13)" in network.notes[-1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("user,age\n10,1\n11,2\n21,3\n", r"no row for 1 user \(12\); rows, though .* for 1 user \(21\)"),
        ("user,age\n10,1\n11,2\n12,3\n10,4\n", "table.csv, line 5: this user has a row already"),
        ("user,age\n10,1\n,2\n12,3\n", "line 3: the row names no user"),
        ("user,age\n10,1\n11,2\n12,3\nTotal,6\n", "line 5: this seems to be a row of totals"),
        ("user,age,age\n10,1,1\n11,2,1\n12,3,1\n", "have the same name"),
        ("badge,buddy\n10,11\n11,12\n12,10\n", "Several of the columns .* `user=`"),
        ("user;pay\n10;1.234\n11;2\n12;3\n", "line 2: .* decimals or thousands"),
    ],
)
def test_a_faulty_table_of_users_is_refused(saved, content, message):
    with pytest.raises(abm.AbmError, match=message):
        NETWORK.with_users(saved(content))


def test_node_attributes_survive_a_table_pickling_and_the_way_back():
    graph = nx.karate_club_graph()
    network = abm.Network.from_networkx(graph).with_users(pd.DataFrame({"age": np.arange(34) / 2}))
    back = pickle.loads(pickle.dumps(network)).to_networkx()
    assert dict(back.nodes(data=True)) == {node: {"club": club, "age": node / 2} for node, club in graph.nodes("club")}
    assert abm.Network.from_networkx(nx.path_graph(3)).users is None


def test_an_edge_knows_its_row():
    network = abm.Network.from_edges([2, 0], [1, 1], directed=False)
    assert [network.where(edge) for edge in range(4)] == ["row 1", "row 1", "row 0", "row 0"]
    assert abm.Network.from_networkx(nx.DiGraph([("a", "b")])).where(0) == "the edge 'a' → 'b'"
