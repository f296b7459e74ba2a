"""Formats other than delimited text, archives, limits, and real files."""

import bz2
import gzip
import io
import lzma
import tarfile
import tracemalloc
import zipfile

import networkx as nx
import openpyxl
import pandas as pd
import pytest

import abm

GRAPHML = """<?xml version="1.0"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="w" for="edge" attr.name="Weight" attr.type="double">{default}</key>
<key id="n" for="node" attr.name="name"/>
<graph edgedefault="undirected">
<node id="n0"><data key="n">alone</data></node><node id="n1"><data key="n">a</data></node>
<node id="n2"><data key="n">b</data></node><node id="n3"><data key="n">c</data></node>
<edge source="n1" target="n2"><data key="w">0.5</data></edge>
<edge source="n2" target="n3" directed="true"/>
</graph></graphml>"""
GEXF = """\ufeff<gexf><graph><nodes>
<node id="0.0" label="alone"/><node id="1.0" label="a"/><node id="2.0" label="b"/><node id="3.0" label="c"/>
</nodes><edges><edge source="1.0" target="2.0" weight="0.5"/>
<edge source="2.0" target="3.0" type="directed"/></edges></graph></gexf>"""
PAJEK = '% about\n*vertices 4\n1 "alone" 0.1 0.2\n2 a\n3 "b"\n4 "c"\n*Edges\n2 3 0,5\n*ARCS\n3 4 c Blue\n'
GML = """Creator "x"
Graph [ Directed 1  # a 5" comment
node [ id 9 label "alone" ] node [ id 1 label "a" ] node [ id 2 label b ] node [ id 3 label "c" ]
edge [ source 1 target 2 value 5e-1 ] edge [ source 2 target 1 value 0.5 ]
edge [ source 2 target 3 value 1 ] edge [ source 2 target 3 value 1 ] ]"""
MATRIX = "%%MatrixMarket matrix coordinate real general\n"


@pytest.mark.parametrize("content", [GRAPHML.format(default="<default>1</default>"), GEXF, PAJEK, GML])
def test_a_format_that_lists_nodes_is_known_by_its_content_and_keeps_their_order(read, edges, content):
    network = read(content, "download")
    assert network.labels.tolist() == ["alone", "a", "b", "c"]
    assert edges(network) == {("a", "b"): 0.5, ("b", "a"): 0.5, ("b", "c"): 1}
    assert network.notes in [("Gave the default weight, 1, to 1 of the edges.",), ("Merged 1 repeated edge.",)]
    assert read(content, weight="none").weights is None


def test_users_whose_names_repeat_keep_their_ids(read):
    network = read(GEXF.replace('"alone"', '"a"'))
    assert network.labels.tolist() == [0, 1, 2, 3]
    assert "by their ids" in network.notes[0]


def test_pajek_lists_and_matrices_are_read(read, edges):
    assert set(edges(read("*Vertices 4\n*Arcslist\n1 2 3\n*Edgeslist\n3 4\n"))) == {(1, 2), (1, 3), (3, 4), (4, 3)}
    assert edges(read("*Vertices 2\n*Matrix\n0 0.5\n0.0 0\n")) == {(1, 2): 0.5}


def test_a_zero_in_a_pajek_matrix_is_no_edge_however_it_is_written(read, edges):
    assert edges(read("*Vertices 2\n*Matrix\n0.0e+00 5.0e-01\n0.0e+00 0.0e+00\n")) == {(1, 2): 0.5}


def test_what_a_pajek_project_holds_beside_its_network_is_passed_over(read, edges):
    partition, network = "*Partition p\n*Vertices 2\n1\n2\n", "*Network n\n*Vertices 2\n*Arcs\n2 1\n"
    assert edges(read(partition + network, "a.paj")) == edges(read(network + partition)) == {(2, 1): None}
    with pytest.raises(abm.AbmError, match="line 9: a second network"):
        read(network + partition + network)


@pytest.mark.parametrize("setting", ["", "directed 0", "directed 1"])
def test_a_gml_edge_may_have_a_direction_of_its_own(read, edges, setting):
    nodes = "node [ id 0 ] node [ id 1 ] node [ id 2 ]"
    links = "edge [ source 1 target 0 directed 1 ] edge [ source 1 target 2 directed 0 ]"
    assert set(edges(read(f"graph [ {setting} {nodes} {links} ]"))) == {(1, 0), (1, 2), (2, 1)}


def test_matrix_market_numbers_its_users_from_one(read, edges):
    network = read("%MatrixMarket matrix coordinate pattern symmetric\n% c\n4 4 1\n3 1\n")
    assert (network.labels.tolist(), set(edges(network))) == ([1, 2, 3, 4], {(1, 3), (3, 1)})
    assert edges(read(MATRIX + "2 2 1\n1 2 0,5\n")) == {(1, 2): 0.5}
    assert edges(read(MATRIX.replace("real", "unsigned-integer") + "2 2 1\n1 2 3\n")) == {(1, 2): 3}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GRAPHML.format(default=""), "line 9: weight is missing"),
        (GEXF.replace('target="3.0"', 'target="7"'), 'line 4: "7" is not among the nodes'),
        (GEXF.replace('id="3.0"', 'id="2.0"'), "line 2: each node needs an id of its own"),
        (GEXF[:-5], "line 4: the XML is malformed"),
        (GML.replace("value 5e-1", ""), "line 4: weight is missing"),
        (GML.replace("5e-1", "5 ;"), "line 4: the GML is malformed"),
        (PAJEK + "3\n", "line 11: expected a section or an edge"),
        (PAJEK + "3 5\n", 'line 11: "5" is not among the nodes'),
        (PAJEK + "3 1 heavy\n", 'line 11: weight is "heavy"'),
        ("*Vertices 3\n*Matrix\n0 1 0\n1 0 1\n", "line 2: the matrix should have 3 rows"),
        (MATRIX + "2 3 1\n1 2 1\n", "the sizes of a square matrix"),
        (MATRIX + "2 2 2\n1 2 1\n", "2 rows of 3 are announced, but 1 of 3 follow"),
        (MATRIX + "2 2 1\n0 2 1\n", 'line 3: "0" is not a user from 1 to 2'),
        (MATRIX.replace("real", "complex") + "2 2 1\n1 2 1 0\n", "line 1"),
    ],
)
def test_a_fault_is_reported_with_its_place(read, content, message):
    with pytest.raises(abm.AbmError, match=message):
        read(content)


def test_an_option_that_a_format_has_no_use_for_is_refused(read):
    with pytest.raises(abm.AbmError, match="`source=` does not apply to GML"):
        read(GML, source="a")


def test_a_workbook_is_read_from_the_sheet_that_has_the_edges(tmp_path, edges):
    book = openpyxl.Workbook()
    for row in [("x", "y"), ("y", "z")]:
        book.active.append(row)
    sheet = book.create_sheet("Ties")
    for row in [("Survey",), (), (None, "Source", "Target", "Weight"), (None, 1, 2.0, 0.1), (None, "2", 3, "0,5")]:
        sheet.append(row)
    book.save(path := tmp_path / "survey.xlsx")
    assert edges(abm.read_network(path)) == {(1, 2): 0.1, (2, 3): 0.5}
    assert set(edges(abm.read_network(path, sheet="Sheet"))) == {("x", "y"), ("y", "z")}
    sheet.append((None, 3, 1))
    book.save(path)
    with pytest.raises(abm.AbmError, match="line 6: weight is missing"):
        abm.read_network(path)


def test_parquet_keeps_the_types_of_its_labels(tmp_path, edges):
    for labels in (["1", "2"], [1, 2**60 + 1]):
        pd.DataFrame({"weight": [3, 4], "to": labels, "from": labels[::-1]}).to_parquet(path := tmp_path / "e.parquet")
        assert edges(abm.read_network(path)) == {tuple(labels[::-1]): 3, tuple(labels): 4}


def test_the_index_of_a_parquet_file_may_hold_the_users(tmp_path, edges):
    table = pd.DataFrame({"source": [101, 102], "target": [102, 103], "calls": [1, 2], "texts": [2, 1]})
    table.set_index(["source", "target"]).to_parquet(path := tmp_path / "e.parquet")
    assert set(edges(abm.read_network(path))) == {(101, 102), (102, 103)}


@pytest.mark.parametrize(
    ("content", "labels", "pairs"),
    [
        (
            '<graphml><graph edgedefault="directed"><node id="a"/><node id="g"><graph edgedefault="undirected">'
            '<node id="b"/><node id="c"/><edge source="b" target="c"/></graph></node><edge source="a" target="b"/>'
            "</graph></graphml>",
            ["a", "g", "b", "c"],
            {("a", "b"), ("b", "c"), ("c", "b")},
        ),
        (
            '<graphml><key for="node" id="d" yfiles.type="nodegraphics"/><graph edgedefault="directed">'
            '<node id="n0"><data key="d"><y:Shape><y:NodeLabel>Ann<y:Model/></y:NodeLabel></y:Shape></data></node>'
            '<node id="n1"><data key="d"><y:Shape><y:NodeLabel>Bo<y:Model/></y:NodeLabel></y:Shape></data></node>'
            '<edge source="n0" target="n1"/></graph></graphml>',
            ["Ann", "Bo"],
            {("Ann", "Bo")},
        ),
        (
            'graph [ directed 1 node [ id 0 label "Oak" age NaN _pos "1, 2" ] node [ id 1 label "Elm" age Inf ]'
            " edge [ source 0 target 1 graphics [ value 3 ] ] ]",
            ["Oak", "Elm"],
            {("Oak", "Elm")},
        ),
        ("*Vertices 3\n*Arcs\n1 2 a1 10 c Blue\n2 3 c Red\n", [1, 2, 3], {(1, 2), (2, 3)}),
        ("*Vertices 4 1\n*Matrix\n0 0 1\n", [1, 2, 3, 4], {(1, 4), (4, 1)}),
        ('Friends in 2024\n\n*Vertices 2\n1 "a"\n2 "b"\n*Arcs\n2 1\n', ["a", "b"], {("b", "a")}),
    ],
)
def test_nesting_drawing_and_titles_change_no_edge(read, edges, content, labels, pairs):
    network = read(content)
    assert (network.labels.tolist(), set(edges(network))) == (labels, pairs)


@pytest.mark.parametrize("write", [nx.write_graphml, nx.write_gexf, nx.write_gml])
def test_node_attributes_become_typed_columns(tmp_path, write):
    graph = nx.DiGraph([("a", "b")])
    graph.add_nodes_from([("a", {"zip": "007", "age": 30, "car": True, "pay": 0.5}), ("b", {"age": 4, "car": False})])
    write(graph, path := tmp_path / "download")
    back = abm.read_network(path).to_networkx()
    assert dict(back.nodes(data=True)) == dict(graph.nodes(data=True))


@pytest.mark.parametrize(
    ("attributes", "kept"),
    [
        ({"age": 30, "x": 0.5, "y": 2.0, "size": 10.0, "r": 9, "g": 9, "b": 9}, ["age"]),
        ({"age": 30, "size": 4, "x": 0.5, "b": 1}, ["age", "b", "size", "x"]),
    ],
)
def test_a_drawing_says_nothing_about_the_users(tmp_path, attributes, kept):
    graph = nx.Graph([("a", "b")])
    graph.add_nodes_from("ab", **attributes)
    nx.write_graphml(graph, path := tmp_path / "download")
    for network in (abm.read_network(path), abm.Network.from_networkx(graph)):
        assert sorted(network.users) == kept
        assert any("drawing" in note for note in network.notes) == (len(kept) < len(attributes))


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def as_konect_packs(content):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:bz2") as archive:
        for name in ("x/README.x", "x/meta.x", "x/out.x"):
            member = tarfile.TarInfo(name)
            member.size = len(content) if "out" in name else 0
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


@pytest.mark.parametrize(
    "pack",
    [gzip.compress, bz2.compress, lzma.compress, as_konect_packs, lambda b: zipped({"readme.html": "", "x.edges": b})],
)
def test_a_packed_file_reads_like_a_plain_one_and_a_cut_one_is_refused(read, edges, pack):
    for content in ("a b\nb c\n", GEXF):
        packed = pack(content.encode())
        assert edges(read(packed, "download")) == edges(read(content))
    with pytest.raises(abm.AbmError, match=r"cannot be unpacked|damaged"):
        read(packed[:-20])


def test_an_archive_of_several_tables_lists_them(read):
    with pytest.raises(abm.AbmError, match=r"\['a.csv', 'b.csv'\]"):
        read(zipped({"a.csv": "1,2", "b.csv": "2,3"}))


@pytest.mark.parametrize(
    "content",
    [
        "1000000000000 1\n0 1 0.5\n",
        "100000000 1\n0 1 0.5\n",
        "% sym unweighted\n% 1 1000000000000 1000000000000\n1 2\n",
        MATRIX + "1000000000000 1000000000000 1\n1 2 1\n",
        "*Vertices 1000000000000\n1 a\n*Arcs\n1 2\n",
    ],
)
def test_a_claim_of_very_many_users_is_refused_without_allocating_for_them(read, content):
    tracemalloc.start()
    try:
        with pytest.raises(abm.AbmError, match="users, but the limit is"):
            read(content)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


def test_files_past_the_other_limits_are_refused(read, tmp_path):
    huge = b"1 2\n" * 13_000_000
    for content in (gzip.compress(huge), zipped({"[Content_Types].xml": huge})):
        with pytest.raises(abm.AbmError, match="unpacks to more than 50,000,000 bytes"):
            read(content)
    pd.DataFrame({"source": 0, "target": 1}, range(7_000_000)).to_parquet(path := tmp_path / "e.parquet")
    with pytest.raises(abm.AbmError, match="unpacks to more than"):
        abm.read_network(path)
    with pytest.raises(abm.AbmError, match="packed more than three times"):
        read(gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"1 2")))))
    with pytest.raises(abm.AbmError, match="longer than the limit"):
        read("a" * 2_000_000)
    with pytest.raises(abm.AbmError, match="20,000 columns, but the limit"):
        read("1 " * 20_000)
    with pytest.raises(abm.AbmError, match="line 1: the file declares XML entities"):
        read('<!DOCTYPE gexf [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><gexf>&b;</gexf>')


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(abm.AbmError, match=r"There is no file at .*absent\.csv"):
        abm.read_network(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("name", "directed", "n_users", "n_edges"),
    [
        ("wiki-Vote.txt.gz", None, 7_115, 103_689),
        ("soc-Epinions1-lcc.txt.gz", None, 75_877, 508_836),
        ("ca-GrQc.txt", None, 5_242, 28_968),
        ("facebook_combined.txt", False, 4_039, 176_468),
        ("fb-pages-food.edges", False, 620, 4_182),
        ("NetHEPT-wc.txt", None, 15_233, 32_213),
        ("out.ego-facebook", None, 2_888, 5_962),
        ("soc-dolphins.mtx", None, 62, 318),
        ("dolphins.net", None, 62, 318),
        ("marsden-edges.csv", None, 269, 4_348),
        ("quakers-network.graphml", None, 96, 324),
        ("polblogs.gml", None, 1_490, 19_022),
        ("LesMiserables.gexf", None, 77, 254),
    ],
)
def test_real_files_give_their_known_counts_and_run(real_networks, name, directed, n_users, n_edges):
    network = abm.read_network(real_networks / name, directed)
    assert (network.n_users, network.n_edges) == (n_users, n_edges)
    result = abm.run(abm.Scenario(network, budget=20, steps=2), "uniform")
    assert result.users.index.equals(network.labels)
    assert 0 < result.steps["spent"].iloc[-1] <= 20
