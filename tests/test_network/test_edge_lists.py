"""Delimited text: its dialects and its labels."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

import abm
from abm.network.tables import text

CLEAN = {("Zoë A", "bob"): 0.25, ("bob", "cy"): 1234.5, ("cy", "Zoë A"): 2.0}
NUMBERED = {(30, 7): 0.5, (7, 100): 0.25, (100, 30): 2.0}


@pytest.mark.parametrize(
    "content",
    [
        "source,target,weight\nZoë A,bob,0.25\nbob,cy,1234.5\ncy,Zoë A,2",
        "\ufeffSOURCE,TARGET,WEIGHT\r\nZoë A,bob,0.25\r\nbob,cy,1234.5\r\ncy,Zoë A,2\r\n",
        "source,target,weight\rZoë A,bob,0.25\rbob,cy,1234.5\rcy,Zoë A,2\r",
        "sep=;\nFrom;To;Weight\nZoë A;bob;0,25\nbob;cy;1.234,5\ncy;Zoë A;2\n",
        "src|dst|prob\nZoë A|bob|25%\nbob|cy|1\u00a0234,5\ncy|Zoë A|2e0\n",
        'source,target,weight\nZoë A,bob,.25\nbob,cy,"1,234.5"\ncy,Zoë A,2\n',
        ' Source , Target , Weight \n "Zoë A" , bob , 0.25 \n\n,,\nbob,cy ,1234.5,\ncy,Zoë A,2\n\n',
        "Ties from 2020 to 2024,,\nExported by us, in May\n\nsource,target,weight\n"
        "Zoë A,bob,0.25\nbob,cy,1234.5\ncy,Zoë A,2\n",
        "Weight,Id,Target,Year,Source\n0.25,1,bob,2020,Zoë A\n1234.5,2,cy,2020,bob\n2,3,Zoë A,,cy\n",
        ",person,friend,edge_weight\n0,Zoë A,bob,0.25\n1,bob,cy,1234.5\n2,cy,Zoë A,2\n",
        ",0,1,2\n0,Zoë A,bob,0.25\n1,bob,cy,1234.5\n2,cy,Zoë A,2\n",
        "0,1,2\nZoë A,bob,0.25\nbob,cy,1234.5\ncy,Zoë A,2\n",
        '"from" "to" "weight"\n"1" "Zoë A" "bob" 0.25\n"2" "bob" "cy" 1234.5\n"3" "cy" "Zoë A" 2\n',
        'source,target,weight,remark\nZoë A,bob,0.25,"two\n# lines"\nbob,cy,1234.5,\ncy,Zoë A,2,"a ""b"""\n',
        'Zoë A\tbob\t0.25\n# a 5" comment\nbob\tcy\t1234.5\ncy\tZoë A\t2\n',
        '"","from","to","weight"\n"1","Zoë A","bob",0.25\n"2","bob","cy",1234.5\n"3","cy","Zoë A",2\n',
        "| source | target | weight |\n|:--|---|--:|\n|Zoë A|bob|0.25|\n|bob|cy|1234.5|\n|cy|Zoë A|2|",
        "target_firm,source_firm,weight\nbob,Zoë A,0.25\ncy,bob,1234.5\nZoë A,cy,2\n",
        "Vertex 1,Vertex 2,Weight,Color\nZoë A,bob,0.25,\nbob,cy,1234.5,\ncy,Zoë A,2,\n",
        '"Zoë A" bob 0,25\nbob   cy 1234,5\ncy\t"Zoë A" 2\n',
    ],
)
def test_every_spelling_of_a_table_gives_the_same_network(read, edges, content):
    assert edges(read(content)) == CLEAN


@pytest.mark.parametrize(
    "content",
    [
        "30 7 0.5\n7 100 0.25\n100 30 2\n",
        "  30   7  0,5 \n   7 100  0,25\n 100  30  2\n",
        "30\t7 0.5\n7\t100 0.25\n100\t30 2\n",
        "30;7;0,5\n7;100;0,25\n100;30;2\n",
        ",30,7,0.5\n,7,100,0.25\n,100,30,2\n",
        "%made by hand\n30 7 0.5\n#7 30 1\n7 100 0.25\n100 30 2\n",
        "Links from one to another\nMay\n30,7,0.5\n7,100,0.25\n100,30,2\n",
        "My network\n30 7 0.5\n7 100 0.25\n100 30 2\n",
        "Links from one to another\n30 7 0.5\n7 100 0.25\n100 30 2\n",
        "# weight\ttarget\tsource\n0.5\t7\t30\n0.25\t100\t7\n2\t30\t100\n",
        "weight target source\n0,5 7 30\n0,25 100 7\n2 30 100\n",
        "user,influencer,value\n7,30,0.5\n100,7,0.25\n30,100,2\n",
        "end,start,weight\n7,30,0.5\n100,7,0.25\n30,100,2\n",
        "source target weight\n------ ------ ------\n30 7 0.5\n7 100 0.25\n100 30 2\n",
        "#\tsource\ttarget\tweight\n1\t30\t7\t0.5\n2\t7\t100\t0.25\n3\t100\t30\t2\n",
        "u,v,w\n30,7,0.5\n7,100,0.25\n100,30,2\n",
        "30 7 {'weight': 0.5}\n7 100 {'a': 1, 'weight': np.float64(0.25)}\n100 30 {'weight': 2, 'b': 'x y'}\n",
    ],
)
def test_every_spelling_of_numbered_users_gives_the_same_network(read, edges, content):
    network = read(content)
    assert edges(network) == NUMBERED
    assert network.labels.tolist() == [30, 7, 100]


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        ("0 1\n5 10\n10 a\n", ["0", "1", "5", "10", "a"]),
        ("a 0\n1 5\n5 10\n", ["a", "0", "1", "5", "10"]),
        ("0 2\n0 11\n1 2\n", [0, 2, 11, 1]),
        ("a#1,New York\nNew York,b\n", ["a#1", "New York", "b"]),
        ("1 2 3\n2 3 1\n3 1 2\n", [1, 2, 3]),
        ("a#1 b\nb c\n", ["a#1", "b", "c"]),
        ("source,target\n#tag,%x\nNA,None\n", ["#tag", "%x", "NA", "None"]),
        ("007,7\n7,0x1f\n", ["007", "7", "0x1f"]),
        ("1.1 1.10\n1.10 2\n", ["1.1", "1.10", "2"]),
        ("source,target\n11,12.0\n12,1e+05\n", [11, 12, 100000]),
        ("Zoe\u0308 A,b\nb,Zoë\u00a0A\n", ["Zoë A", "b"]),
        ("-1 5\n5 0\n", [-1, 5, 0]),
        ("1 1000000000000\n9007199254740993 1\n", [1, 10**12, 2**53 + 1]),
        ("1 99999999999999999999\n2 1\n", ["1", "99999999999999999999", "2"]),
        ("node1,node2\nnode3,node4\n", ["node1", "node2", "node3", "node4"]),
        ("a,b\nc,d\n", ["a", "b", "c", "d"]),
    ],
)
def test_labels_come_back_unchanged_in_order_of_appearance(read, content, labels):
    assert read(content).labels.tolist() == labels


@pytest.mark.parametrize(
    "content",
    [
        '"V1" "V2"\n"1" 30 7\n"2" 7 10\n',  # R's write.table
        '"","V1","V2"\n"1",30,7\n"2",7,10\n',  # R's write.csv
        ",30,7\n,7,10\n",
        "level_0,level_1,0\n30,7,1\n7,10,1\n",
        "SOURCE_SITE\tTARGET_SITE\tPOST\n30\t7\tx\n7\t10\ty\n",
    ],
)
def test_row_numbers_and_other_columns_are_not_taken_for_users(read, edges, content):
    assert edges(read(content)) == {(30, 7): None, (7, 10): None}


def test_gaps_in_ids_move_no_edge(read, edges):
    assert set(edges(read("0 2\n0 11\n1 2\n"))) == {(0, 2), (0, 11), (1, 2)}


def test_loops_are_dropped_and_repeats_merged_with_a_line_each(read, edges):
    network = read("0 0\n0 1\n0 1\n1 0\n")
    assert set(edges(network)) == {(0, 1), (1, 0)}
    assert network.notes == (
        "Dropped 1 self-loop; `self_loops=True` keeps them.",
        "Merged 1 repeated edge.",
    )
    assert set(edges(read("0 0\n0 1\n0 1\n1 0\n", self_loops=True))) == {(0, 0), (0, 1), (1, 0)}


def test_the_two_directions_of_a_pair_keep_their_own_weights(read, edges):
    assert edges(read("a b 0.2\nb a 0.7\n")) == {("a", "b"): 0.2, ("b", "a"): 0.7}
    with pytest.raises(abm.AbmError, match=r"'b' → 'a' is listed with weights 0.2 and 0.7.*`repeats="):
        read("a b 0.2\nb a 0.7\n", directed=False)
    assert edges(read("a b 1\na b 2\n", repeats="sum")) == {("a", "b"): 3}


def test_weights_are_parsed_to_the_last_bit(read):
    weights = np.random.default_rng(0).random(500) ** 9
    for separator, mark in [(",", "."), (";", ",")]:
        rows = [f"u{i}{separator}x{separator}{w!r}".replace(".", mark) for i, w in enumerate(weights.tolist())]
        assert np.array_equal(read("\n".join(rows)).weights, weights)


@pytest.mark.parametrize(
    ("content", "options", "pairs"),
    [
        ("1 2\n", {"directed": False}, {(1, 2), (2, 1)}),
        ("1 2\n", {"reverse": True}, {(2, 1)}),
        ("# Undirected graph: x.txt\n1\t2\n", {}, {(1, 2), (2, 1)}),
        ("% sym unweighted\n1 2\n", {}, {(1, 2), (2, 1)}),
        ("% sym unweighted\n1 2\n", {"directed": True}, {(1, 2)}),
        ("% asym unweighted\n1 2 1 1700000000\n", {}, {(1, 2)}),
        ("Source,Target,Type\n1,2,Undirected\n2,3,directed\n", {}, {(1, 2), (2, 1), (2, 3)}),
        ("Source,Target,Kind,Type\n1,2,friend,Undirected\n", {}, {(1, 2), (2, 1)}),
        ("Source,Target,Kind\n1,2,friend\n", {}, {(1, 2)}),
        ("Source,Target,Type\n1,2,Non orienté\n", {"directed": False}, {(1, 2), (2, 1)}),
    ],
)
def test_direction_follows_the_file_unless_the_caller_overrules_it(read, edges, content, options, pairs):
    assert edges(read(content, **options)) == dict.fromkeys(pairs)


def test_a_list_without_any_reverse_edge_is_pointed_out_only_if_nobody_gave_the_direction(read):
    assert "`directed=False`" in read("1 2\n2 3\n").notes[0]
    assert read("1 2\n2 3\n3 2\n").notes == read("1 2\n2 3\n", directed=True).notes == ()
    assert read("# Directed graph\n1 2\n2 3\n").notes == ()


@pytest.mark.parametrize(
    ("content", "labels", "n_edges"),
    [
        ("5 2\n0 1\n3 1\n", [0, 1, 3, 2, 4], 2),
        ("4 2\n1 4 0.5\n2 4 0.5\n", [1, 4, 2, 3], 2),
        ("3 2 0 0 1\n0 1\n1 2\n", [0, 1, 2], 2),
        ("4 4 2\n1 4\n2 4\n", [1, 4, 2, 3], 2),
        ("% asym unweighted\n% 2 4 4\n3 1\n1 2\n", [3, 1, 2, 4], 2),
        ("3 1\n0 1\n1 2\n", [3, 1, 0, 2], 3),  # an edge, since two rows follow
    ],
)
def test_a_first_line_of_sizes_is_no_edge_and_brings_isolated_users(read, content, labels, n_edges):
    network = read(content)
    assert (network.labels.tolist(), network.n_edges) == (labels, n_edges)


def test_sizes_may_count_pairs_or_users_whose_ids_have_gaps(read):
    assert read("21 20\n" + "".join(f"{n} {n + 1}\n{n + 1} {n}\n" for n in range(20))).n_users == 21
    assert read("21 20\n" + "".join(f"{n}00 {n + 1}00\n" for n in range(1, 21))).n_users == 21


def test_the_caller_settles_what_a_first_line_is(read, edges):
    assert set(edges(read("5 2\n0 1\n3 1\n", header=False))) == {(5, 2), (0, 1), (3, 1)}
    assert set(edges(read("9 9\n0 1\n", header=True))) == {(0, 1)}
    assert set(edges(read("cat,dog\na,b\n", header=True))) == {("a", "b")}


def test_the_caller_names_columns_by_name_or_number(read, edges):
    calls = "day,Caller,callee,minutes\n1,a,b,5\n2,b,c,7\n"
    expected = {("a", "b"): 5, ("b", "c"): 7}
    assert edges(read(calls, source="caller", target="callee", weight="minutes")) == expected
    assert edges(read(calls, source=2, target="3", weight=4)) == expected
    assert edges(read("a b {'p': 5, 'weight': 1}\nb c {'p': 7}\n", weight="p")) == expected
    assert edges(read("b a 5\nc b 7\n", source=2, target=1)) == expected
    assert edges(read("a:b:5\nb:c:7\n", separator=":")) == expected
    assert edges(read("1 2 x\n2 3\n", weight="none")) == {(1, 2): None, (2, 3): None}


def test_the_caller_settles_what_a_comma_marks(read):
    assert read("a;b;1,234\n", decimal=",").weights.tolist() == [1.234]
    assert read("a;b;1,234\n", decimal=".").weights.tolist() == [1234]


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("My ties\nsource,target\na,b\n", 'Skipped the title "My ties"'),
        ("cat,dog\na,b\nb,c\n", "If this is a header, use `header=True`"),
        ("person,friend\na,b\n", "`header=False`"),
        ("source,target,year\na,b,2020\n", "Did not use 'year'"),
        ("1 2 1700000000\n2 3 1700000001\n", "look like times"),
        ("follower,followee\n1,2\n", "`reverse=True`"),
        ("a,Bob\nbob,a\n", 'line 2: "bob" and an earlier spelling of it count as two users'),
        ("a b\n#b c\n", '"#b" was read as a user'),
        ("#1,2\n2,3\n", "Took line 1 for a comment"),
        ("".join(f"{n} {n + 1}\n" for n in range(20)) + "Other 20\n", 'line 21: "Other" was read as a user'),
        ("# Nodes: 9 Edges: 7\n1 2\n", "says that it has 7 edges, but it lists 1"),
        ('"from" "to"\n"1" "a" "b"\n', "Took column 1 for row numbers"),
        ("0,10,20\n1,20,30\n2,30,10\n3,10,30\n", "Column 1 may hold row numbers or times"),
        ("900 1 2\n920 2 3\n940 3 1\n", "Column 1 may hold row numbers or times"),
        ("source,target\nAnn,Bo\nBo,NA\n", 'line 3: "NA" was read as a user'),
        ('source,target\nBo,Cy\nAnn,"Bo, Cy"\n', 'line 3: "Bo, Cy" was read as one user'),
        ("a,b # first\nb,a\n", "A comment needs a line of its own"),
        ("source,target\nAnn,Bo\nBo\u200b,Cy\n", "count as two users"),
        ("a b 1\nb c 1\nc a 1\n", "Every weight is 1"),
    ],
)
def test_a_doubtful_reading_is_reported(read, content, note):
    assert note in "\n".join(read(content).notes)


def test_a_file_of_many_blocks_keeps_its_labels_and_line_numbers(read, edges, monkeypatch):
    monkeypatch.setattr(text, "BLOCK", 64)
    rows = [f"{n},{n + 1},{n}.5," for n in range(400)] + [f'"a, {n}",{n},"0,5","x\ny"' for n in range(20)]
    content = "source,target,weight,remark\n" + "\n".join(rows)
    expected = {(str(n), str(n + 1)): n + 0.5 for n in range(400)} | {(f"a, {n}", str(n)): 0.5 for n in range(20)}
    assert edges(read(content)) == expected
    with pytest.raises(abm.AbmError, match="line 442: weight is -1"):
        read(content + "\n1,3,-1,\n")


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL])
def test_quoted_blocks_give_what_the_csv_module_wrote(read, edges, monkeypatch, separator, quoting):
    monkeypatch.setattr(text, "BLOCK", 200)
    rows = [(f'Lee{separator}"{n}"', f"é {n % 7}", n, "two\nlines" if n % 40 == 0 else "x") for n in range(1, 201)]
    writer = csv.writer(content := io.StringIO(), delimiter=separator, quoting=quoting)
    writer.writerows([("source", "target", "weight", "remark"), *rows])
    assert edges(read(content.getvalue())) == {(source, target): weight for source, target, weight, _ in rows}
    for last, fault in [('"a",b,-1,x', "weight is -1"), ('"a",b', "expected 4 columns"), ('a,b,1,"x', "a quote")]:
        with pytest.raises(abm.AbmError, match=f"line 207: {fault}"):
            read(content.getvalue() + last.replace(",", separator))


def test_a_scenario_file_passes_its_options_to_the_reader(tmp_path, edges):
    (tmp_path / "follows.csv").write_text("fan;idol;n\na;b;0,5\n")
    (tmp_path / "s.toml").write_text('[network]\nfile = "follows.csv"\nreverse = true\nweight = "n"\n')
    assert edges(abm.load_scenario(tmp_path / "s.toml").network) == {("b", "a"): 0.5}


def test_a_scenario_files_errors_and_notes_name_its_keys(tmp_path):
    (tmp_path / "ties.csv").write_text("a,b,1\na,b,2\n")
    (tmp_path / "people.csv").write_text("user;pay\na;1.234\nb;2\n")
    (path := tmp_path / "s.toml").write_text(network := '[network]\nfile = "ties.csv"\n')
    with pytest.raises(abm.AbmError, match=r'with `repeats = "sum"` in \[network\]'):
        abm.load_scenario(path)
    path.write_text(network := network + 'repeats = "sum"\n')
    assert "use `directed = false` in [network]." in abm.load_scenario(path).network.notes[-1]
    path.write_text(network + '[users]\nfile = "people.csv"\n')
    with pytest.raises(abm.AbmError, match=r"with `decimal` in \[users\]"):
        abm.load_scenario(path)


def test_an_arrow_is_never_taken_for_a_user(tmp_path):
    (tmp_path / "arrows.txt").write_text("Ann -> Bo\nBo -> Cy\n")
    for weight in (None, "none"):
        with pytest.raises(abm.AbmError, match="Replace the arrows"):
            abm.read_network(tmp_path / "arrows.txt", weight=weight)


def test_naming_one_end_does_not_let_the_other_be_a_column_of_times(read, edges):
    calls = "when,caller,callee,mins\n" + "".join(f"{900 + at},{at},{(at + 1) % 5},3\n" for at in range(5))
    with pytest.raises(abm.AbmError, match="not clear which"):
        read(calls, source="caller")
    assert (0, 1) in edges(read(calls, source="caller", target="callee"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_the_caller_names_an_encoding(read, edges, encoding):
    for text_file in ("Von;Nach\nZoë;André\n", '*Vertices 2\n1 "Zoë"\n2 "André"\n*Arcs\n1 2\n'):
        assert edges(read(text_file.encode(encoding), encoding=encoding)) == {("Zoë", "André"): None}


def test_a_row_without_a_target_names_an_isolated_user(read, edges):
    content = "source,target,weight\n1,2,0.5\n4,,\n2,3,2\n"
    for network in (read(content), abm.Network.from_dataframe(pd.read_csv(io.StringIO(content)))):
        assert list(map(repr, network.labels.tolist())) == ["1", "2", "4", "3"]
        assert edges(network) == {(1, 2): 0.5, (2, 3): 2}


def test_in_a_survey_those_who_are_named_influence_whoever_named_them(read, edges):
    content = "id,age,Friend 1,Friend 2\n1,30,2,3\n2,41,1e+00,NA\n3,25,,4\n5,33,,\n"
    for network in (read(content), abm.Network.from_dataframe(pd.read_csv(io.StringIO(content)))):
        assert (network.labels.tolist(), set(edges(network))) == ([1, 2, 3, 4, 5], {(2, 1), (3, 1), (1, 2), (4, 3)})
    assert set(edges(read("id,node1,node2\n1,2,3\n2,3,1\n"))) == {(2, 3), (3, 1)}


def test_an_edge_knows_its_line(read, edges):
    content = "# about\nSource,Target,Type\na,b,Directed\n\nz,,\nb,c,Undirected\na,a,Directed\nc,a,Directed\n"
    lines = {("a", "b"): 3, ("b", "c"): 6, ("c", "b"): 6, ("c", "a"): 8}
    for directed, expected in [(None, lines), (False, lines | {("b", "a"): 3, ("a", "c"): 8})]:
        network = read(content, directed=directed)
        places = {pair: network.where(edge) for edge, pair in enumerate(edges(network))}
        assert places == {pair: f"edges.txt, line {line}" for pair, line in expected.items()}


@pytest.mark.parametrize("header", ["Person,Colleague", "Student,Classmate", "Employee,Mentor"])
def test_a_header_in_the_words_of_a_workplace_or_school_is_no_tie(read, header):
    assert sorted(read(f"{header}\nAna,Bo\nBo,Cy\n").labels) == ["Ana", "Bo", "Cy"]


@pytest.mark.parametrize("header", ["name,friend\n", "student,friend\n", "person1,person2\n", "student8,student9\n"])
def test_numbered_users_do_not_hide_a_header(read, header):
    network = read(f"{header}student1,student2\nstudent2,student3\n")
    assert network.n_users == (5 if header.startswith("student8") else 3)
