"""Delimited text that is refused: malformed files, look-alikes and bad options."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import abm


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# c\n\n1 2\n3\n4 5\n", "edges.txt, line 4: expected 2 columns, but found 1"),
        ("1 2\n3 4 5\n6 7\n", "line 2: expected 2 columns, but found 3"),
        ("1 9\n2 30 0.5\n3 4 0.5\n", "line 1: expected 3 columns"),
        ("7\n1 2\n2 3\n", "line 1: expected 2 columns"),
        (",1\n0,2\n1,2\n", "line 1: a user is missing"),
        ("source,target,weight\na,b,1\nc,,2\n", "line 3: a user is missing, though there is a weight"),
        ("source,target\n1,2\n3,NA\n", 'line 3: a user is missing: "NA"'),
        ("source,target\na,b\nc,#REF!\n", "line 3: a user is missing: #REF!"),
        ("source,target\na,b\nsource,target\nc,d\n", "line 3: the header is repeated"),
        ("source,target\n1,1.23457E+17\n", "line 2: a spreadsheet has rounded the id"),
        ("source,target,weight\na,b,0,5\n", "line 2: expected 3 columns, but found 4"),
        ("a,b,0,5\nb,c,0,25\n", "commas seem to mark both columns and decimals"),
        ("a b 0.1\nb c -0.4\n", "line 2: weight is -0.4, but influence cannot be negative"),
        ("a,b,0.1\nb,c,\n", "line 2: weight is missing"),
        ("a b 0.1\nb c strong\n", 'line 2: weight is "strong", which is not a number'),
        ("a b 0.1\nb c 1e999\n", "line 2: weight is 1e999, but it should be finite"),
        ("a;b;2\nb;c;1,234\n", r'line 2: weight is "1,234", whose mark may be for decimals or thousands.*`decimal=`'),
        ("a;b;2\nb;c;1.234\n", "decimals or thousands"),
        ("x|1,x|2\nx|2,x|3\n", "Both bars and commas could separate the columns"),
        ('source,target,remark\na,b,"open\nc,d,e\n', "line 2: a quote is not closed"),
        ('source,target\n"a,b\nc",d\n', "line 2: a label runs over several lines"),
        ("Source,Target,Type\na,b,Directed\nb,c,Both\n", r"line 3: the types \['Both'\]"),
        ('"Source","Destination","Type"\n"p1","p2","Orienté"\n"p2","p3","Non orienté"', "'Orienté', 'Non orienté'"),
        ("My ties\na,b\nb,c\n", "line 1: .* If it is a title"),
        ("day,caller,callee\n1,a,b\n2,b,c\n", "not clear which of the columns .* `source=`"),
        ("source,target,weight,weight\na,b,1,2\n", 'Two columns are called "weight"'),
        ("source,target\n#DIV/0!,1\n1,2\n", "line 2: a user is missing: #DIV/0!"),
        ("source;target\na;b\nc;#BEZUG!\n", "line 3: a user is missing: #BEZUG!"),
        ("\ufeff1,2\n2,3\n\ufeff3,4\n", "line 3: .* byte-order mark"),
        ('"V1" "V2"\n"3" 10 20\n"8" 20 30\n', "line 2: there is a column more .* row names"),
        ("source,target,weight\n1,2,0,5\n2,3,0,25\n", "line 2: expected 3 columns, but found 4"),
        ("No.,caller,callee\n1,3,2\n2,2,1\n3,1,3\n4,1,2\n", "not clear which of the columns"),
        ("time,caller,callee\n1,1,2\n1,2,3\n2,3,1\n", "not clear which of the columns"),
        ("name,friend,follower\nAnn,Bo,Cy\nBo,Ann,Cy\nCy,Ann,Bo\n", "not clear which of the columns"),
        ("id,author1,author2\n1,2,3\n2,3,1\n", "If this is a survey"),
        ("0,1,2\n5,6,1\n6,7,3\n7,5,1\n8,5,1\n9,5,1\n", "line 1: is this pandas' header, or an edge"),
        ("5 5\n2 5\n1 3\n2 4\n3 5\n1 4\n", "METIS"),
        ("4 4\n2 3\n1 3\n1 2 4\n3\n", "line 4: expected 2 columns"),
        ("1 Ann\n2 Bo\n#\n1 2\n", "TGF file"),
        ("# a\nb 0.5\nc 0.5\n# b\nc 2\n", "LGL file"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a network"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF\0", "not a network"),
        (b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n1 0 obj\n", "not a network"),
        ("1 knows 2\n2 knows 3\n3 knows 1\n", "not clear which of the 3 columns"),
        ("p sp 3 3\na 1 2 5\na 2 3 7\na 3 1 7\n", "not clear which of the 4 columns"),
        ("1 0.5\n2 0.25\n", "The targets look like weights"),
        ("(1, 2)\n(2, 3)\n", "line 1: each edge stands in brackets"),
        ("1: 2\n2: 3\n", "adjacency list"),
        ("1 - 2\n2 - 3\n", "Replace the arrows"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n", "Git LFS pointer"),
        ("Id,Label,size\n1,a,5\n2,b,5\n", "a table of users"),
        ("% bip unweighted\n1 1\n", "bipartite"),
        ("4 9\n0 1 0.5\n1 2 0.5\n", "The first row seems to announce 4 users and 9 edges, but 2 follow"),
        ("150 900\n" + "".join(f"{n} {n + 1}\n" for n in range(149)), "900 edges, but 149 follow"),
        ("a:b\nb:c\n", "`separator=`"),
        ("", "no rows"),
        ("source,target\n", "a header, but no rows"),
        ("é,b\n".encode("cp1252"), "not UTF-8.*`encoding=`"),
        ("a,b\n".encode("utf-16"), "not UTF-8"),
        ('{"nodes": [], "links": []}', "JSON file"),
        ("<!DOCTYPE html>\n<html><body>", "web page"),
    ],
)
def test_a_malformed_or_ambiguous_file_is_refused_with_its_cause(read, content, message):
    with pytest.raises(abm.AbmError, match=message):
        read(content)


@pytest.mark.parametrize("size", [4, 7, 400])
@pytest.mark.parametrize("kind", ["binary", "weighted", "symmetric"])
@pytest.mark.parametrize(("header", "index"), list(product([True, False], repeat=2)))
def test_an_adjacency_matrix_is_never_taken_for_edges(read, size, kind, header, index):
    counts = np.random.default_rng(0).integers(9, size=(size, size))
    matrices = {"binary": counts % 2, "weighted": counts * (1 - np.eye(size)), "symmetric": counts + counts.T}
    table = pd.DataFrame(matrices[kind], range(1, size + 1)).add_prefix("V")
    with pytest.raises(abm.AbmError, match="adjacency matrix"):
        read(table.to_csv(header=header, index=index))


@pytest.mark.parametrize(
    "content",
    [
        ",a,b\na,0,1\nb,1,0\n",
        "0 1 1\n1 0 0\n0 1 0\n",
        "0 2 1\n2 0 3\n1 3 0\n",
        "Survey\n\n0,1,1,\n1,0,0,\n0,1,0,\n",
        ",A,B,C\nA,,x,\nB,x,,x\nC,,x,\n",
        "0,1,2\n0,1,1\n1,0,0\n0,1,0\n",
    ],
)
def test_a_small_matrix_typed_by_hand_is_refused_too(read, content):
    with pytest.raises(abm.AbmError, match="adjacency matrix"):
        read(content)


def test_naming_the_columns_overrules_a_likeness_to_another_kind_of_table(read, edges):
    assert edges(read("0 2 1\n2 0 3\n1 3 0\n", source=1, target=2)) == {(0, 2): 1, (2, 0): 3, (1, 3): 0}
    assert edges(read("1 0.5\n", source=1, target=2)) == {("1", "0.5"): None}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"directed": "no"}, "directed is 'no', but it should be true or false"),
        ({"repeats": "add"}, 'should be "merge" or "sum"'),
        ({"weight": "wieght"}, 'No column is called "wieght". Did you mean "weight"'),
        ({"source": "target", "target": "target"}, "a column each"),
        ({"separator": "ab"}, "separator is 'ab'"),
        ({"decimal": ";"}, "decimal is ';'"),
        ({"encoding": "ansi-ish"}, "No encoding is called 'ansi-ish'"),
        ({"sheet": "Edges"}, "not an xlsx workbook"),
    ],
)
def test_bad_options_are_refused(read, options, message):
    with pytest.raises(abm.AbmError, match=message):
        read("source,target,weight\na,b,1\n", **options)
