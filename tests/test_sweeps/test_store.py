"""Saved runs: reused while they hold, and never lost."""

import errno
import json
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import abm
from abm.policy.sources import package_hash

GRID = {"policy": ["random", "k-mab"], "budget": [1, 2]}

PLUGIN = """
from pathlib import Path
import numpy as np
import abm
from neighbour import FACTOR

class Mine(abm.Policy):
    def __init__(self, checkpoint: Path):
        self.amount = float(checkpoint.read_text()) * FACTOR * 1.0

    def allocate(self, observation):
        return np.full(observation.network.n_users, self.amount)
"""


def counts(sweep):
    """Return how many runs the last sweep played, and how many it reused."""
    last = sweep.reports[-1]
    return last.done - last.reused, last.reused


@pytest.mark.filterwarnings("ignore:amount has no effect")
def test_a_folder_gives_the_very_table_of_its_sweep(sweep, tmp_path):
    grid = {"policy": ["none", "high-degree", "uniform"], "world": ["choice", "cascade"], "amount": [0.1, 1]}
    table = sweep(grid, 2, out=tmp_path)
    with pytest.warns(UserWarning, match="Left out 2 of the runs of uniform"):
        loaded = abm.load_results(tmp_path)
    assert_frame_equal(loaded, table, check_exact=True)
    assert loaded.attrs == table.attrs
    assert_frame_equal(sweep(grid, 2), table, check_exact=True)


def test_the_files_are_plain_parquet_with_a_manifest(sweep, tmp_path):
    table = sweep(GRID, 2, seed=3, out=tmp_path)
    parts = pd.concat(map(pd.read_parquet, sorted(tmp_path.glob("runs/*"))), ignore_index=True)
    assert len(parts) == len(parts.merge(table)) == len(table)
    assert list(parts.columns) == list(table.columns)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    assert manifest["format"] == 1
    assert manifest["parameters"] == {"scenario": ["karate"], "steps": [4]} | GRID
    assert manifest["scenarios"][0]["settings"]["order"] == "shuffled"
    assert (manifest["seed"], manifest["iterations"]) == (3, 2)
    assert manifest["versions"]["numpy"] == np.__version__


def test_a_finished_sweep_runs_and_writes_nothing_again(sweep, tmp_path):
    first = sweep(GRID, 2, out=tmp_path)
    files = set(tmp_path.rglob("*"))
    assert_frame_equal(sweep(GRID, 2, out=tmp_path), first, check_exact=True)
    assert counts(sweep) == (0, 8)
    assert set(tmp_path.rglob("*")) == files


def test_a_wider_grid_computes_only_what_is_new(sweep, tmp_path):
    sweep(GRID, 2, out=tmp_path)
    # The new axes each hold the value that the first sweep had by default.
    wider = {"policy": ["none", "k-mab", "random"], "budget": [2.0, 1.0], "noise": [0, 0.1], "amount": [None, 0.5]}
    table = sweep(wider, 3, out=tmp_path)
    assert counts(sweep) == (4 * 2 * 2 * 3 - 8, 8)
    assert_frame_equal(table, sweep(wider, 3), check_exact=True)
    assert_frame_equal(abm.load_results(tmp_path), table, check_exact=True)


def test_a_widened_sweep_that_is_stopped_early_still_lists_the_saved_runs(sweep, tmp_path):
    def stop_soon(progress):
        if progress.done > progress.reused:
            raise KeyboardInterrupt

    sweep(GRID, out=tmp_path)
    with pytest.raises(KeyboardInterrupt):
        sweep(GRID | {"budget": [5, 6, 1, 2]}, out=tmp_path, progress=stop_soon)
    with pytest.warns(UserWarning, match="unfinished"):
        assert len(abm.load_results(tmp_path).query("budget < 5")) == 4 * 5


@pytest.mark.parametrize("change", [{"seed": 1}, {"redraw": True}, {"engine": "mesa"}])
def test_other_arguments_reuse_nothing(sweep, tmp_path, change):
    sweep(GRID, out=tmp_path)
    sweep(GRID, out=tmp_path, **change)
    assert counts(sweep) == (4, 0)


@pytest.mark.parametrize(
    ("file", "old", "new", "runs_affected"),
    [
        ("edges.csv", "c,a", "a,c", 2),
        ("scenario.toml", "9", "0", 2),
        ("weights.txt", "0.9", "0.1", 1),
        ("mine.py", "1.0", "0.1", 1),
        ("neighbour.py", "1.0", "0.1", 1),
    ],
)
def test_results_from_a_changed_file_are_not_passed_off_as_current(sweep, tmp_path, file, old, new, runs_affected):
    files = {
        "edges.csv": "source,target\na,b\nb,c\nc,a\nc,d\n",
        "scenario.toml": 'budget = 9\nnetwork = "edges.csv"\n',
        "weights.txt": "0.9",
        "mine.py": PLUGIN,
        "neighbour.py": "FACTOR = 1.0",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    grid = {
        "scenario": tmp_path / "scenario.toml",
        "policy": ["uniform", f"{tmp_path}/mine.py:Mine"],
        "checkpoint": tmp_path / "weights.txt",
    }
    out = tmp_path / "out"
    before = sweep(grid, out=out)
    (tmp_path / file).write_text(files[file].replace(old, new))

    if runs_affected == 2:
        with pytest.raises(abm.AbmError, match=f"stale: .*{file} changed"):
            abm.load_results(out)
    else:
        with pytest.warns(UserWarning, match=f"1 of the runs are left out: .*{file} changed"):
            assert set(abm.load_results(out)["policy"]) == {"uniform"}
    with pytest.warns(UserWarning, match="are stale"):
        assert_frame_equal(abm.load_results(out, stale=True), before)

    after = sweep(grid, out=out)
    assert counts(sweep) == (runs_affected, 2 - runs_affected)
    assert not after["reward"].equals(before["reward"])
    assert_frame_equal(abm.load_results(out), after, check_exact=True)


def test_changing_one_of_several_checkpoints_leaves_the_others_current(sweep, tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    (tmp_path / "neighbour.py").write_text("FACTOR = 1")
    checkpoints = [tmp_path / "a.txt", tmp_path / "b.txt"]
    for path in checkpoints:
        path.write_text("0.5")
    sweep({"policy": f"{tmp_path}/mine.py", "checkpoint": checkpoints}, out=tmp_path / "out")
    checkpoints[0].write_text("0.1")
    with pytest.warns(UserWarning, match="a.txt changed"):
        assert set(abm.load_results(tmp_path / "out")["checkpoint"]) == {str(checkpoints[1])}


SCRIPT = """
import dataclasses, enum, functools
import numpy as np
import abm

class Mood(enum.Enum):
    CALM = 1

SHARE, NAMES = {share}, {{"a", "b", "c", "d"}}

@functools.cache
def share():
    return SHARE * len(NAMES)

@dataclasses.dataclass
class Mine(abm.Policy):
    mood: Mood = Mood.CALM

    @functools.cached_property
    def amount(self):
        return share() * (self.mood is Mood.CALM)

    def allocate(self, observation):
        return np.full(observation.network.n_users, self.amount)

reports = []
grid = {{"scenario": "karate", "policy": [Mine, "none"], "steps": 1, "budget": {budgets}}}
table = abm.batch_run(grid, workers=1, out="out", progress=reports.append)
print(reports[-1].reused, table["spent"][1] == abm.run("karate", Mine, budget=30).steps["spent"][1] > 0)
"""


def test_a_script_with_no_main_guard_resumes_until_its_policy_changes(tmp_path):
    def run(share, budgets, heading=""):
        (tmp_path / "script.py").write_text(heading + SCRIPT.format(share=share, budgets=budgets))
        return subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True).split()

    assert run(0.1, [30, 1]) == ["0", "True"]
    assert run(0.1, [30], heading="# an edit that moves every line\nUNUSED = 1\n") == ["2", "True"]
    assert run(0.2, [30]) == ["1", "True"]


def test_an_instance_with_other_weights_is_another_policy(sweep, tmp_path):
    torch = pytest.importorskip("torch")

    class Neural(abm.Policy):
        def allocate(self, observation):
            return np.full(observation.network.n_users, self.layer.bias.item())

    for bias, expected in [(0.1, (1, 0)), (0.1, (0, 1)), (0.2, (1, 0))]:
        policy = Neural()
        policy.layer = torch.nn.Linear(1, 1)
        policy.layer.load_state_dict({"weight": torch.ones(1, 1), "bias": torch.tensor([bias])})
        sweep({"policy": policy}, out=tmp_path)
        assert counts(sweep) == expected


def test_two_sweeps_at_once_in_one_folder_keep_all_their_runs(sweep, tmp_path):
    grids = [GRID | {"budget": budgets} for budgets in ([1, 2], [2, 3])]
    with ThreadPoolExecutor(2) as threads:
        tables = list(threads.map(lambda grid: sweep(grid, 10, out=tmp_path), grids))
    assert any(abm.load_results(tmp_path).equals(table) for table in tables)
    both = sweep(GRID | {"budget": [1, 2, 3]}, 10, out=tmp_path)
    assert counts(sweep) == (0, 60)
    assert_frame_equal(both, sweep(GRID | {"budget": [1, 2, 3]}, 10), check_exact=True)


def test_a_damaged_file_is_named_and_its_runs_are_done_again(sweep, tmp_path):
    table = sweep(GRID, out=tmp_path)
    damaged = min(tmp_path.glob("runs/*"))
    damaged.write_bytes(damaged.read_bytes()[:100])
    with pytest.warns(UserWarning, match=f"{damaged.name}|unfinished"):
        assert len(abm.load_results(tmp_path)) < len(table)
    assert_frame_equal(sweep(GRID, out=tmp_path), table, check_exact=True)
    assert counts(sweep) == (1, 3)


def test_a_sweep_clears_the_drafts_that_a_killed_one_left_and_nothing_else(sweep, tmp_path):
    code = (
        "import abm, os, pathlib\n"
        "drafts = [abm.atomic_path(pathlib.Path(name)) for name in ('manifest.json', 'runs/1-a.parquet')]\n"
        "for draft in drafts: draft.__enter__().touch()\n"
        "os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    (mine := tmp_path / ".thesis.part").touch()
    assert len(list(tmp_path.rglob("*.part"))) == 3
    sweep(GRID, out=tmp_path)
    assert list(tmp_path.rglob("*.part")) == [mine]


def test_a_sweep_loses_nothing_if_another_begins_while_it_writes(sweep, tmp_path, monkeypatch):
    write, others = Path.write_bytes, [GRID | {"budget": 3}]

    def write_and_meet_another(path, content):
        write(path, content)
        if others and ".parquet" in path.name:
            sweep(others.pop(), out=tmp_path)

    monkeypatch.setattr(Path, "write_bytes", write_and_meet_another)
    sweep(GRID, out=tmp_path)
    sweep(GRID | {"budget": [1, 2, 3]}, out=tmp_path)
    assert counts(sweep) == (0, 6)


def test_a_full_disk_stops_the_sweep_which_then_resumes(sweep, tmp_path, monkeypatch):
    write, out = Path.write_bytes, tmp_path / "out"
    grid = {"policy": [f"random:amount={tenths / 10}" for tenths in range(8)]}

    def write_until_full(path, content):
        if any(out.glob("runs/*.parquet")):
            write(path, b"PAR1")
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_until_full)
        with pytest.raises(abm.SweepError, match="No space left") as stopped:
            sweep(grid, out=out)
    assert len(stopped.value.table) == 2 * 5
    assert len(list(out.glob("runs/*"))) == 1
    table = sweep(grid, out=out)
    assert counts(sweep) == (7, 1)
    assert_frame_equal(abm.load_results(out.rename(tmp_path / "moved")), table, check_exact=True)


@pytest.mark.filterwarnings("ignore::abm.sweeps.store.IncompleteResults")
@pytest.mark.parametrize("pattern", ["runs/*.parquet", "manifest.json"])
def test_a_flipped_bit_never_changes_a_result_unseen(sweep, tmp_path, pattern):
    table = sweep({"policy": "random"}, out=tmp_path)
    (path,) = tmp_path.glob(pattern)
    whole, rng = path.read_bytes(), random.Random(0)
    for place in rng.sample(range(len(whole)), 60):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << rng.randrange(8)]) + whole[place + 1 :])
        try:
            loaded = abm.load_results(tmp_path)
        except abm.AbmError:
            continue
        assert "cannot be read" in str(loaded.attrs["notes"]) or (loaded.equals(table) and loaded.attrs == table.attrs)


@pytest.mark.parametrize("as_file", [False, True])
def test_a_table_of_users_reaches_the_workers_and_goes_by_its_content(sweep, tmp_path, as_file):
    for may, expected in [(3, (1, 0)), (3, (0, 1)), (5, (1, 0))]:
        users = pd.DataFrame({"may": np.arange(34) < may}).rename_axis("user")
        users.to_csv(tmp_path / "users.csv")
        grid = {"users": tmp_path / "users.csv" if as_file else users, "eligible": "may", "budget": may}
        table = sweep(grid | {"policy": "high-degree:amount=1"}, workers=1, out=tmp_path / "out")
        assert counts(sweep) == expected
        assert table["spent"].max() == may


def test_a_rivals_code_is_part_of_a_runs_key(sweep, tmp_path):
    for amount, expected in [(0, (1, 0)), (0, (0, 1)), (0.5, (1, 0))]:
        (tmp_path / "rival.py").write_text(f"import abm\nclass R(abm.Policy):\n def quote(*_): return {amount}")
        rivals = [{"option": "car", "policy": f"{tmp_path}/rival.py"}]
        table = sweep({"policy": "none", "options": [["bus", "car"]], "rivals": rivals}, out=tmp_path / "out")
        assert counts(sweep) == expected
        assert (table["spent_car"].sum() > 0) == (amount > 0)


def test_an_edit_to_the_model_voids_saved_runs_but_one_to_a_reader_does_not(tmp_path):
    root = Path(abm.__file__).parent
    shutil.copytree(root, tmp_path / "abm", ignore=shutil.ignore_patterns("__pycache__"))

    def hash_after_editing(name):
        with (tmp_path / "abm" / name).open("a") as file:
            file.write("# a comment\n")
        code = "from abm.policy.sources import package_hash; print(package_hash('abm'))"
        return subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).strip()

    assert hash_after_editing("network/readers/gml.py") == package_hash("abm")
    assert hash_after_editing("worlds/rule.py") != package_hash("abm")


@pytest.mark.parametrize(
    ("text", "message"), [('{"name": "my app"}', "not a sweep's manifest"), ('{"format": 2}', "has format 2")]
)
def test_another_manifest_is_neither_read_nor_overwritten(sweep, tmp_path, text, message):
    (tmp_path / "manifest.json").write_text(text)
    for attempt in (lambda: sweep(GRID, out=tmp_path), lambda: abm.load_results(tmp_path)):
        with pytest.raises(abm.AbmError, match=message):
            attempt()
    assert (tmp_path / "manifest.json").read_text() == text


def test_a_folder_with_no_sweep_is_explained(tmp_path):
    with pytest.raises(abm.AbmError, match="holds no sweep"):
        abm.load_results(tmp_path)
