import pandas as pd
import pytest

import abm

NETWORK = abm.Network.from_edges([0, 1], [1, 2], labels=[2, 0, 1])
EXPECTED = {"tea": {2: 0.1, 0: 1.0, 1: 0.25}, "coffee": {2: 0.9, 0: 0.0, 1: 0.5}}


@pytest.fixture
def read(tmp_path):
    def read(content, network=NETWORK, **options):
        (path := tmp_path / "tastes.csv").write_bytes(content.encode())
        return abm.read_preferences(path, network, **options)

    return read


@pytest.mark.parametrize(
    "content",
    [
        "user,tea,coffee\n0,1,0\n1,0.25,0.5\n2,0.1,0.9\n",
        "\ufeffTastes in 2024;;\r\n\r\n ID ; tea ; coffee\r\n2;0,1;0,9\r\n;;\r\n1;0,25;0,5\r\n0;1;0\r\n",
        ",tea,coffee\n2.0,10%,90%\n1.0,25%,50%\n0.0,100%,0%\n",
        ",user,tea,coffee\n0,2,0.1,0.9\n1,0,1,0\n2,1,0.25,0.5\n",
        '"tea" "coffee"\n"0" 1 0\n"1" 0.25 0.5\n"2" 0.1 0.9\n',
        "tea\tcoffee\twho\tremark\n1\t0\t0\tnew\n0.25\t0.5\t1\t\n0.1\t0.9\t2\tasked twice\n",
    ],
)
def test_every_spelling_of_a_table_gives_the_same_preferences(read, content):
    table = read(content)
    assert table.to_dict() == EXPECTED
    assert table.index.tolist() == [2, 0, 1]


def test_options_may_be_numbered_or_unnamed(read):
    for header in ("ID,1,2\n", ""):
        table = read(header + "0,1,0\n1,0.25,0.5\n2,0.1,0.9\n")
        assert table.to_dict() == {"1": EXPECTED["tea"], "2": EXPECTED["coffee"]}


def test_the_caller_names_the_columns(read):
    content = "age,key,coffee,tea\n2,0,0,1\n1,1,0.5,0.25\n0,2,0.9,0.1\n"
    assert read(content, user="key", options=["tea", "Coffee"]).to_dict() == EXPECTED


def test_a_workbook_and_parquet_are_read(tmp_path):
    with pd.ExcelWriter(workbook := tmp_path / "all.xlsx") as sheets:
        pd.DataFrame({"source": [2, 0], "target": [0, 1], "weight": 0.5}).to_excel(sheets, sheet_name="Ties")
        pd.DataFrame(EXPECTED).to_excel(sheets, sheet_name="Tastes")
    pd.DataFrame(EXPECTED).to_parquet(parquet := tmp_path / "tastes.parquet")
    for path in (workbook, parquet):
        assert abm.read_preferences(path, abm.read_network(workbook)).to_dict() == EXPECTED


def test_a_files_text_finds_labels_of_any_type(read):
    network = abm.Network.from_edges([0], [1], labels=[7, "007", "New York"])
    assert read("id,a,b\nNew York,0,0\n007,0.5,0\n7,1,0\n", network)["a"].tolist() == [1, 0.5, 0]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,1,0\n1,0,1\n", r"tastes.csv: The preferences have no row for 1 user \(2\)"),
        ("0,1,0\n1,0,1\n2,0,1\n9,0,1\n", r"though the network lacks them, for 1 user \(9\)"),
        ("0,1,0\n1,0,1\n2,0,1\n1,1,1\n", r"more than one row for 1 user \(1\)"),
        ("0,1,0\n1,0,5\n2,0,1\n", r'line 3: the preference for "coffee" is 5, but it should be in \[0, 1\]'),
        ("0,,0\n1,0,1\n2,0,1\n", 'line 2: the preference for "tea" is missing'),
        ("0,1,0\n1,0\n2,0,1\n", "line 3: expected 3 columns"),
        ("", "a header, but no rows"),
    ],
)
def test_a_faulty_table_is_refused_with_the_user_or_the_line(read, rows, message):
    with pytest.raises(abm.AbmError, match=message):
        read("user,tea,coffee\n" + rows)


def test_a_scenario_lines_a_dataframe_up_by_label_with_the_target_first():
    table = pd.DataFrame(EXPECTED).sort_index()
    for settings in ({"target": "coffee"}, {"options": ("coffee", "tea")}):
        scenario = abm.Scenario(NETWORK, table, **settings)
        assert scenario.option_names == ("coffee", "tea")
        assert scenario.given_preferences.tolist() == [[0.9, 0.1], [0, 1], [0.5, 0.25]]
    with pytest.raises(abm.AbmError, match='Did you mean "coffee"'):
        abm.Scenario(NETWORK, table, target="cofee")


def test_a_scenario_names_missing_repeated_and_extra_users_at_once():
    table = pd.DataFrame(0.5, [0, 0, 1, "x"], ["tea", "coffee"])
    with pytest.raises(abm.AbmError, match=r"no row for 1 user \(2\); more than one .* \(0\); .* \('x'\)"):
        abm.Scenario(NETWORK, table)
