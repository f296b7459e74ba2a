import numpy as np
import pandas as pd
import pytest

from abm.errors import AbmError
from abm.fitting.matching import match
from abm.fitting.reading import read_log

ADOPTIONS = {"a": [1, 0, 1], "b": [0, -1, 1]}
OFFERS = {"a": [5, 0, 0], "b": [0, 12.5, 0]}


@pytest.fixture
def read(tmp_path):
    def read(text, *args, **options):
        (tmp_path / "log.csv").write_text(text.replace(" / ", "\n") + "\n", encoding="utf-8")
        return read_log(tmp_path / "log.csv", *args, **options)

    return read


def by_user(records, grid):
    return dict(zip(records.labels, grid.T.tolist(), strict=True))


def long_log(steps=(1, 2, 3), yes="bus", no="car", header="user,step,choice,offer"):
    first, second, third = steps
    rows = [f"a,{first},{yes},5", f"b,{first},{no},", f"a,{second},{no},0", f"b,{second},,12.5"]
    return " / ".join([header, *rows, f"b,{third},{yes},0", f"a,{third},{yes},0"])


@pytest.mark.parametrize(
    ("text", "target"),
    [
        (long_log(), "bus"),
        (long_log(), "BUS"),
        (long_log(yes="yes", no="No"), None),
        (long_log(yes="1", no="0.0"), 1),
        (long_log(yes="TRUE", no="FALSE"), "bus"),
        (long_log(yes="0", no="1"), 0),
        (long_log(header="Employee ID,Week,Mode,Voucher (EUR)"), "bus"),
        (long_log(header="who,when,bus,discount", yes="y", no="n"), "bus"),
        (long_log().replace(",12.5", ",€12.50").replace(",5 ", ",$5 ").replace("car, ", "car,- "), "bus"),
        (long_log().replace("a,1,bus,5", "a,1,,5 / a,1, Bus,NA / a,1,bus,5"), "bus"),
        ("user,1,2,3,offer_1,offer_2 / a,bus,car,bus,5, / b,car,?,bus,0,12.5", "bus"),
        ("id,choice_w1,offer_w1,choice_w2,offer_w2,choice_w3,choice_w4 / a,1,5,0,,1, / b,0,0,,12.5,1,", None),
        ("name,Nov,Dec,Jan / a,yes,no,yes / b,no,,yes", None),
        ("user,2024-01-01,2024-01-08,2024-01-15,offer 2024-01-01,offer 2024-01-08 / a,1,0,1,5,0 / b,0,,1,0,12.5", None),
    ],
)
def test_every_spelling_of_a_log_gives_the_same_answers(read, text, target):
    records = read(text).aimed_at(target)
    assert by_user(records, records.adoptions()) == ADOPTIONS
    assert "Nov" in text or by_user(records, records.offers) == OFFERS


@pytest.mark.parametrize(
    "steps",
    [
        (0, 1, 2),
        (1998, 2000, 2002),
        ("week 9", "week 10", "Week 11"),
        (202451, 202452, 202501),
        ("2024-12-23", "2024-12-30", "2025-01-06"),
        ("2024-12-23T23:30:00+01:00", "2024-12-30T08:00:00Z", "2025-01-06 09:15"),
        ("23/12/2024", "30/12/2024", "06/01/2025"),
        ("12/23/24", "12/30/24", "1/6/25"),
        ("23.12.2024", "30.12.2024", "06.01.2025"),
        ("01/02/2024", "01/03/2024", "01/04/2024"),
        ("2024-11-30", "2024-12-31", "2025-01-31"),
        ("2024-01-05", "2024-01-08", "2024-01-09"),
        ("2024-11", "2024-12", "2025-01"),
        ("2024-W51", "2024-W52", "2025-W01"),
        ("2024Q3", "2024Q4", "2025Q1"),
        ("Nov 2024", "Dec 2024", "January 2025"),
        (20241223, 20241230, 20250106),
    ],
)
def test_steps_are_put_in_the_order_of_time(read, steps):
    header, *rows = long_log(steps).split(" / ")
    records = read(" / ".join([header, *reversed(rows)]), "bus")
    assert by_user(records, records.adoptions()) == ADOPTIONS


@pytest.mark.parametrize("steps", [(1, 2, 4), ("2024-01-01", "2024-01-08", "2024-01-22")])
def test_a_step_without_rows_is_unknown(read, steps):
    assert read(long_log(steps), "bus").adoptions()[:, 0].tolist() == [1, 0, -1, 1]


def test_answers_on_different_days_of_a_week_share_a_step(read):
    records = read("user,date,adopted / a,2024-01-01,1 / b,2024-01-03,0 / a,2024-01-11,0 / b,2024-01-09,1", 1)
    assert records.adoptions().tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    "text",
    [
        "user,adopted / a,1 / b,3 / c,",
        "user,first ride / a,2024-01-01 / b,2024-01-15 / c,",
        "user,toa / a,1 / b,3 / c,never",
        "id,Adoption date,team / a,2024-01-01,x / b,2024-01-15,x / c,NA,y",
    ],
)
def test_dates_of_adoption_give_adoption_that_lasts(read, text):
    records = read(text, 1)
    assert records.lasting
    assert by_user(records, records.adoptions()) == {"a": [1, 1, 1], "b": [0, 0, 1], "c": [0, 0, 0]}


def test_a_log_without_steps_is_one_step(read):
    assert read("user,choice,offer / a,1,2 / b,0,0", 1).adoptions().tolist() == [[1, 0]]


def test_a_dataframe_may_hold_dates_booleans_and_gaps():
    dates = pd.to_datetime(["2024-01-08", "2024-01-01", "2024-01-01"])
    frame = pd.DataFrame({"user": [7, 7, 9], "step": dates, "choice": [True, None, False], "offer": [np.nan, 2, 0]})
    records = read_log(frame, True)
    assert by_user(records, records.adoptions()) == {7: [-1, 1], 9: [0, -1]}
    assert records.offers.tolist() == [[2, 0], [0, 0]]


@pytest.mark.parametrize(
    ("text", "target", "message"),
    [
        (long_log() + " / a,2,bus,0", "bus", r'line 8: "choice" is "bus" for user "a", but log.csv, line 4 has "car"'),
        (long_log() + " / a,1,bus,7", "bus", r'line 8: "offer" is "7" .* line 2 has "5"'),
        (long_log(), "buss", r'log.csv.*nobody chose the target "buss". Did you mean "bus"'),
        (long_log(yes="1", no="0"), 2, "nobody chose"),
        (long_log().replace("12.5", "-3"), "bus", "line 5: the offer is -3"),
        (long_log().replace("12.5", "ten"), "bus", 'line 5: the offer is "ten"'),
        (long_log((1, "soon", 3)), "bus", 'line 4: the step is "soon"'),
        (long_log((1, "", 3)), "bus", "line 4: the row names no step"),
        (long_log(("01/02/2024", "02/01/2024", "03/01/2024")), "bus", "line 2: .*dayfirst"),
        (long_log(header="user,step,choice,mode").replace("choice", "answer"), "bus", "Several columns .*`choice=`"),
        ("user,adopted_on / a,1 / a,2 / b,", None, "line 3: .* line 2"),
        ("user,step,choice / " + " / ".join(f"u{n},1,yes" for n in range(50)) + " / v,1,yess", None, "line 52"),
        ("user,step,choice / " + " / ".join(f"u,{n},yes" for n in range(500)), None, "limit is 400"),
        ("user,step,choice / a,1, / b,1,", None, "no known choice"),
    ],
)
def test_a_fault_is_named_with_its_line(read, text, target, message):
    with pytest.raises(AbmError, match=message):
        read(text, target)


def test_doubtful_dates_are_read_as_told(read):
    text = long_log(("01/02/2024", "02/01/2024", "03/01/2024"))
    assert read(text, "bus", dayfirst=False).adoptions()[:, 0].tolist() == [1, 0, 1]
    assert read(text, "bus", dayfirst=True).adoptions()[:, 0].tolist() == [0, 1, 1]


def test_names_need_a_target(read):
    with pytest.raises(AbmError, match="bus, car"):
        read(long_log()).aimed_at(None)


EDGES = pd.DataFrame({"source": ["a", "c"], "target": ["b", "a"]})


def test_users_who_are_only_in_the_log_have_no_tie(read):
    network, places = match(read(long_log() + " / d,3,bus,0"), EDGES, None)
    assert network.labels[places].tolist() == ["a", "b", "d"]
    assert (network.n_users, network.n_edges) == (4, 2)


@pytest.mark.parametrize(
    ("text", "users", "message"),
    [
        (long_log() + " / d,3,bus,0", pd.DataFrame({"user": list("abc")}), 'line 8: user "d" is not in the table'),
        (long_log() + " / C,3,bus,0", None, 'line 8: user "C" is not in the network'),
        (long_log().replace("/ a", "/ x").replace("/ b", "/ y"), None, 'line 2: user "x" is not in the network'),
    ],
)
def test_unmatched_names_are_errors_with_their_line(read, text, users, message):
    with pytest.raises(AbmError, match=message):
        match(read(text), EDGES, users)


def test_a_column_of_teams_joins_the_users_as_it_last_stood(read):
    text = "name,Team,week,choice / b,new,2,yes / a,red,1,no / b,old,1,no / a,,2,no / c,,1,no"
    teams = match(read(text), None, None)[0].users["Team"]
    assert teams.fillna("blank").to_dict() == {"b": "new", "a": "red", "c": "blank"}
    own = pd.DataFrame({"user": list("abc"), "team": list("xyz")})
    assert list(match(read(text), None, own)[0].users) == ["team"]
    assert read(text.replace("Team", "Group")).groups is None
    assert read(text.replace("Team", "Group"), group="group").groups["a"] == "red"


@pytest.mark.parametrize(("first", "n_edges"), [("Owner,Buddy", 3), ("d,e", 4)])
def test_the_log_tells_whether_a_network_has_a_header(read, tmp_path, first, n_edges):
    (tmp_path / "ties.csv").write_text(f"{first}\na,b\nb,c\nc,a\n")
    network, _ = match(read("user,choice / a,1 / b,0 / c,1 / d,0 / e,0"), tmp_path / "ties.csv", None)
    assert (network.n_edges, sorted(network.labels)) == (n_edges, list("abcde"))


def test_a_respelled_name_is_no_new_user_even_without_a_network(read):
    with pytest.raises(AbmError, match='line 3: is "zoe lee" the same user as "Zoë Lee"'):
        match(read("user,step,choice / Zoë Lee,1,yes / zoe lee,2,no"), None, None)
    assert match(read("user,step,choice / aB,1,yes / Ab,1,no"), None, None)[0].n_users == 2


@pytest.mark.parametrize(
    ("text", "users", "options", "group"),
    [
        ("school,week,choice,pupils / a,1,yes,20 / b,1,no,30 / a,2,no,21 / b,2,no,31", "ab", ("yes", "no"), None),
        ("village,week,solar / a,1,yes / b,1,no / a,2,no / b,2,no", "ab", ("yes", "no"), None),
        ("village,adopted_on,population / a,1,500 / b,2,700 / c,,900", "abc", ("yes", "no"), None),
        ("village,week,choice,region / a,1,yes,x / b,1,no,x / a,2,no,x / b,2,no,x", "ab", ("yes", "no"), "region"),
        ("team,rider,week,bus / red,a,1,yes / red,b,1,no / red,a,2,no / red,b,2,no", "ab", ("yes", "no"), "team"),
        ("team,rider,adopted_on / red,a,1 / red,b,2 / red,c,3", "abc", ("yes", "no"), "team"),
        ("team,rider,day / red,a,2025-01-06 / red,b,2025-01-13 / tan,c,2025-01-20", "abc", ("yes", "no"), "team"),
        (
            "office,rider,week,bus / p,a,1,no / q,b,1,no / r,c,1,yes / s,d,1,no / s,e,1,no",
            "abcde",
            ("yes", "no"),
            "office",
        ),
        ("user,village,week / a,0,1 / b,1,3 / c,1,2", "abc", ("yes", "no"), "village"),
        ("user,team,week,rode / a,0,1,yes / b,1,1,no / a,0,2,no / b,1,2,no", "ab", ("yes", "no"), "team"),
        ("user,team,week,rode / a,,1,yes / b,,1,no", "ab", ("yes", "no"), "team"),
        ("user,week,office / a,1,home / b,1,home / a,2,desk / b,2,home", "ab", ("home", "desk"), None),
    ],
)
def test_a_word_for_a_group_may_also_name_the_user_or_the_choice(read, text, users, options, group):
    records = read(text)
    assert (list(records.labels), records.options) == (list(users), options)
    assert (None if records.groups is None else records.groups.name) == group


@pytest.mark.parametrize("values", [("yes", "no", "no", "yes"), ("office", "home", "home", "office")])
def test_a_column_called_office_that_holds_answers_is_not_passed_over(read, values):
    text = "user,week,office,sick / a,1,{},no / b,1,{},no / a,2,{},yes / b,2,{},no".format(*values)
    with pytest.raises(AbmError, match='Several columns could hold the choice: "office", "sick"'):
        read(text)
    assert "choice = office" in read(text, "office").about["columns"]
