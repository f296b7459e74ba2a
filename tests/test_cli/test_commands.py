"""`abm run`, `list`, `compare` and `report`, as a user types them."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import abm
from abm.files import fill_folder


def test_compare_ranks_every_policy_and_saves_the_table_and_the_figure(command, tmp_path):
    pytest.importorskip("torch")
    shown = command("compare", "--steps", 20, "--iterations", 1).stdout
    summary = pd.read_csv(tmp_path / "results/communities/summary.csv")
    assert sorted([*summary["policy"], "gac-authors"]) == abm.policy_names()
    assert summary["adopters"].is_monotonic_decreasing
    assert (tmp_path / "results/communities/over-time.png").read_bytes().startswith(b"\x89PNG")
    for phrase in ("Weights: drawn", "Preferences: drawn", "k-mab (variant=paper)", "dgia-ipe reads preferences"):
        assert phrase in shown
    assert "practice steps" in shown
    assert "\x1b" not in shown
    assert set(shown).isdisjoint("─━│")


def test_compare_takes_a_network_file_and_overwrites_no_earlier_result(command, tmp_path):
    (tmp_path / "[my].csv").write_text("from,to,weight\na,b,0.5\nb,c,0.5\n")
    (tmp_path / "likes.csv").write_text("user,car,bus\na,0.6,0.2\nb,0.6,0.5\nc,0.6,0.5\n")
    for budget in (0, 3):
        arguments = "--preferences", "likes.csv", "--target", "bus", "--budget", budget, "--undirected"
        shown = command("compare", "[my].csv", "-p", "uniform", *arguments).stdout
    assert "[my].csv: 3 users, 2 mutual ties" in shown
    assert 'Weights: given. Preferences: given. Target: "bus".' in shown
    folders = sorted((tmp_path / "results").iterdir())
    assert [pd.read_csv(folder / "summary.csv")["final_adopters"][0] for folder in folders] == [0, 3]


def test_no_command_replaces_an_input_or_a_strangers_file(command, tmp_path):
    files = {"edges.csv": "a,b\nb,c\n", "summary.csv": "user,x,y\na,1,0\nb,1,0\nc,1,0\n", "w.safetensors": "weights"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    for line in [
        "compare edges.csv --preferences summary.csv --out .",
        "run karate -p gac-large:checkpoint=w.safetensors --out w.safetensors",
    ]:
        done = command(*line.split(), status=1)
        assert "already reads" in done.stderr
        assert not done.stdout
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_run_repeats_an_exported_run_and_saves_it(command, tmp_path):
    scenario = abm.load_scenario("karate", steps=12, noise=0.1)
    (tmp_path / "saved.toml").write_text(abm.scenario_toml(scenario, "random:amount=0.2", 7))
    command("run", "saved.toml", "--out", "steps.csv", "--history", "users.csv", "--set", "habit=0.1")
    expected = abm.run(scenario.replace(habit=0.1), "random:amount=0.2", 7)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "steps.csv"), expected.steps, rtol=1e-12)
    assert len(pd.read_csv(tmp_path / "users.csv")) == 34 * 13


@pytest.mark.parametrize("outputs", [["--out", "e.csv"], ["--out", "x.csv", "--history", "./x.csv"]])
def test_run_overwrites_neither_its_input_nor_its_own_output(command, tmp_path, outputs):
    (tmp_path / "e.csv").write_text("a,b\n")
    (tmp_path / "mine.toml").write_text('network = "e.csv"')
    assert "Save to another file" in command("run", "mine.toml", "-p", "none", *outputs, status=1).stderr
    assert (tmp_path / "e.csv").read_text() == "a,b\n"


def test_a_name_that_the_terminal_cannot_show_is_escaped(command):
    shown = command("run", "karate", "-p", "none", "--set", "name=café", env={"PYTHONIOENCODING": "ascii"}).stdout
    assert shown.startswith(r"caf\xe9: 34 users")


def test_a_scenario_file_cannot_run_code(command, tmp_path):
    (tmp_path / "mine.py").write_text("open('ran', 'w')")
    (tmp_path / "saved.toml").write_text(abm.scenario_toml(abm.load_scenario("karate"), "mine.py:Mine"))
    assert "--policy" in command("run", "saved.toml", status=1).stderr
    assert not (tmp_path / "ran").exists()


def test_list_shows_policies_with_options_and_scenarios(command):
    shown = command("list").stdout
    for name in [*abm.policy_names(), *abm.built_in_scenarios(), "variant=paper|original"]:
        assert name in shown


def test_report_reads_a_sweeps_folder(command, tmp_path):
    grid = {"scenario": "karate", "policy": ["none", "k-mab"], "budget": [1, 2], "steps": 5, "variant": "original"}
    table = abm.batch_run(grid, iterations=3, workers=1, out=tmp_path / "sweep")
    assert "k-mab:variant=original" in command("report", "sweep").stdout
    summary = pd.read_csv(tmp_path / "sweep/report/summary.csv")
    expected = table.query("step > 0").groupby(["budget", "policy"])["adopters"].mean()
    assert summary["adopters"].tolist() == pytest.approx(expected.tolist())
    assert (tmp_path / "sweep/report/against-budget.svg").exists()


def test_report_makes_a_comparisons_report_again_from_its_folder(command, tmp_path):
    command("compare", "karate", "-p", "k-mab", "-p", "random", "--steps", 5, "--out", "out")
    assert "share of reference" in command("report", "out").stdout
    for name in ("summary.csv", "differences.csv", "steps.csv", "summary.tex"):
        assert (tmp_path / "out/report" / name).read_text() == (tmp_path / "out" / name).read_text()
    (tmp_path / "out/report.parquet").write_text("damaged")
    assert "cannot be read" in command("report", "out", status=1).stderr
    assert "holds no results" in command("report", "out/report", status=1).stderr


def test_ctrl_c_saves_the_policies_of_a_comparison_that_had_finished(command, tmp_path):
    (tmp_path / "stop.py").write_text(
        "import abm\nclass Stop(abm.Policy):\n    def allocate(self, observation): raise KeyboardInterrupt"
    )
    fill_folder(tmp_path, {"report.html": b"a whole comparison"})
    earlier, more = tmp_path / "report.html", ["--iterations", 1, "--workers", 1]
    done = command("compare", "karate", "-p", "uniform", "-p", "stop.py", "--steps", 5, "--out", ".", *more, status=130)
    assert earlier.read_text() == "a whole comparison"
    assert "Left out Stop: the comparison was stopped" in done.stdout
    (adopters,) = pd.read_csv(tmp_path / "results/karate/summary.csv")["adopters"]
    assert adopters == pytest.approx(abm.run("karate", "uniform", steps=5).steps["adopters"][1:].mean())


def test_a_note_on_the_network_is_printed_once(command, tmp_path):
    (tmp_path / "edges.csv").write_text("a,b\nb,c\nc,c\n")
    (tmp_path / "grid.toml").write_text('[parameters]\nnetwork = "edges.csv"\npolicy = "none"\nbudget = [1, 2, 3]')
    for arguments in (["sweep", "grid.toml"], ["report", "grid-results"]):
        done = command(*arguments)
        assert (done.stdout + done.stderr).count("Dropped 1 self-loop") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["run", "-p", "dgia"], 'Did you mean "dgia-ipe"'), (["compare", "--set", "nois=1"], 'Did you mean "noise"')],
)
def test_a_mistake_gets_a_message_and_no_traceback(command, arguments, message):
    error = command(*arguments, status=1).stderr
    assert message in error
    assert "Traceback" not in error


def python(code):
    return subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()


def test_heavy_libraries_load_only_when_needed():
    assert {"numpy", "pandas", "pydantic"}.isdisjoint(python("import sys, abm.cli; print(*sys.modules)"))
    loaded = python("import sys, abm; [*map(abm.policy_class, abm.policy_names())]; abm.run; print(*sys.modules)")
    assert {"torch", "solara", "dask", "distributed"}.isdisjoint(loaded)


def test_a_second_process_compiles_nothing():
    code = """
import abm
from numba.core import event
with event.install_recorder("numba:run_pass") as passes:
    for policy in ("uniform", "high-degree", "dbp-ucb", "k-mab", "dgia-ipe", "bayes", "cmab-im"):
        abm.run("communities", policy, steps=3)
    abm.run("karate", "dbp-ucb", steps=3, engine="mesa")
    abm.run("cascade", "cmab-im", steps=3)
print(len(passes.buffer))
"""
    python(code)
    assert python(code) == ["0"]


def test_the_terms_and_the_people_are_flags(command, tmp_path):
    (tmp_path / "edges.csv").write_text("source,target\nZoé,b\nb,c\nc,Zoé\n", encoding="cp1252")
    (tmp_path / "people.csv").write_text("id,team,ok\nZoé,Süd,yes\nb,Süd,no\nc,Nord,yes\nd,,yes\n", encoding="cp1252")
    terms = ["--total-budget", 90, "--money-scale", 20, "--vouchers", "5,20", "--delivery", "together", "--steps", 4]
    people = ["--users", "people.csv", "--eligible", "ok", "--encoding", "cp1252", "--by", "team", "--attribution"]
    done = command("run", "edges.csv", "-p", "random", *terms, *people, "--paid-steps", 3, "--history", "all.csv")
    history = pd.read_csv(tmp_path / "all.csv")
    assert set(history["offer"]) == {0, 5}
    assert not history.query("user == 'b' or step == 4")["offer"].any()
    assert all(text in done.stdout for text in ("Süd", "(empty)", "credit", "Payment stopped after step 3"))


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space as Linux does")
def test_running_out_of_memory_is_a_message(tmp_path):
    (tmp_path / "wide.toml").write_text('options = 10000\n[network]\ngenerator = "random"\nusers = 100000\ndegree = 1')
    capped = 'ulimit -v 6000000; exec "$0" run wide.toml -p uniform'
    program = Path(sys.executable).with_name("abm")
    done = subprocess.run(["sh", "-c", capped, program], cwd=tmp_path, capture_output=True, text=True)
    assert done.stderr.lstrip().startswith("Error: There is not enough memory for 100,000 users with 10,000 options.")


def test_a_rival_may_promote_a_column_of_the_preferences(command, tmp_path):
    (tmp_path / "edges.csv").write_text("from,to\na,b\nb,a\n")
    (tmp_path / "likes.csv").write_text("user,bus,car\na,0.6,0.2\nb,0.1,0.5\n")
    rivals = 'rivals=[{"option": "car"}]'
    shown = command("run", "edges.csv", "-p", "none", "--steps", 1, "--preferences", "likes.csv", "--set", rivals)
    assert 'Rival uniform for "car"' in shown.stdout
