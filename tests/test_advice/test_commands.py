import re
import shlex
from itertools import pairwise

import pandas as pd
import pytest

import abm
from benchmarks.studies.towns import Plan, Town


def test_the_example_ends_in_offers_and_a_report(command, tmp_path):
    suggested = shlex.split(command("example").stdout.splitlines()[-1])
    before = set(tmp_path.iterdir())
    printed = command(*suggested[1:], "--runs", 19, env={"ABM_CACHE_DIR": str(tmp_path / "cache")}).stdout
    assert {path.name for path in set(tmp_path.iterdir()) - before} == {"monday.csv", "monday.html"}

    example = abm.example_campaign()
    advised = abm.fit(example.log, example.network, example.users, "bus").advise(**example.terms)
    assert pd.read_csv(tmp_path / "monday.csv", index_col="user")["offer"][advised.index].eq(advised["offer"]).all()
    page = (tmp_path / "monday.html").read_text(encoding="utf-8")
    for words in ("Influence: found", "Expected cost", "risk", "Doing nothing"):
        assert words in printed
        assert words in page
    assert "log loss" in page
    assert "u0001" not in page


def test_names_stay_text_and_a_log_without_offers_gets_a_pilot(command, tmp_path):
    rows = [
        f"=user{user},{step},{'<b>bus' if (user + step) % 3 else 'car'}" for user in range(30) for step in (1, 2, 3)
    ]
    (tmp_path / "log.csv").write_text("\n".join(["user,step,choice", *rows]))
    done = command(
        "advise", "log.csv", "--target", "<b>bus", "--budget", 50, "--vouchers", 5, "--out", "o.csv", "--runs", 19
    )
    assert "pilot" in done.stdout
    assert pd.read_csv(tmp_path / "o.csv")["user"].str.startswith("'=").all()
    assert "<b>" not in (tmp_path / "o.html").read_text(encoding="utf-8")
    command("forecast", "log.csv", "--target", "car", "--steps", 2, "--runs", 19, "--out", "f.csv")
    assert pd.read_csv(tmp_path / "f.csv")["step"].tolist() == [1, 2]


@pytest.mark.parametrize(("more", "message"), [(["--out", "log.csv"], "already reads"), ([], "with --target.")])
def test_faults_are_worded_for_the_command_line_and_harm_nothing(command, tmp_path, more, message):
    (tmp_path / "log.csv").write_text(text := "user,step,choice\na,1,bus\nb,1,car\n")
    assert message in command("advise", "log.csv", "--budget", 5, *more, status=1).stderr
    assert (tmp_path / "log.csv").read_text() == text


def test_the_example_replaces_no_file(tmp_path):
    (tmp_path / "people.csv").write_text("mine")
    with pytest.raises(abm.AbmError, match="exists already"):
        abm.example_campaign(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["people.csv"]


def test_one_sheet_with_teams_gives_the_least_budget_and_each_teams_money(command, tmp_path):
    town = Town(Plan(people=120, teams=2), 0).pilot(share=0.6)
    log = town.log().merge(town.users()[["user", "team"]])
    log.assign(offer=1000 * log["offer"]).to_csv(tmp_path / "log.csv", index=False)
    (tmp_path / "ties.csv").write_text("\n".join(["source,target", *(f"{a},{b}" for a, b in pairwise(town.names))]))
    given = ["log.csv", "--network", "ties.csv", "--undirected", "--target", "bus", "--steps", 1, "--vouchers", 20_000]
    printed = command("advise", *given, "--budget", 400_000, "--by", "team", "--runs", 19).stdout
    assert "120 users, 119 mutual ties" in printed
    assert re.search(r"^ *20,000 ", printed, re.MULTILINE)
    assert re.search(rf"team 2 +{(town.team == 1).sum()} ", printed)

    share = log["choice"].eq("bus").mean()
    command("budget", "--log", *given, "--share", share, "--iterations", 9, "--workers", 0, "--out", "c.csv")
    assert pd.read_csv(tmp_path / "c.csv")["sure"].ge(share).iloc[[0, -1]].tolist() == [False, True]
    assert "--log" in command("budget", *given, "--share", 0.5, status=1).stderr
