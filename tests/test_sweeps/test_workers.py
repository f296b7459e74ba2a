"""Real worker processes: how they share the machine, and what happens when they or their parent die."""

import ctypes
import os
import random
import signal
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from pandas.testing import assert_frame_equal

import abm
from abm.compute import n_threads
from abm.sweeps.executors import Processes


class Quiet(abm.Policy):
    def allocate(self, observation):
        return np.zeros(observation.network.n_users)


class Faulty(Quiet):
    """Goes wrong at a budget of 2, for as long as the file `while_exists` does."""

    def __init__(self, fault: str, while_exists: str = "/"):
        self.fault, self.while_exists = fault, Path(while_exists)

    def start(self, observation, rng):
        if observation.budget == 2 and self.while_exists.exists():
            if self.fault == "raise":
                raise ValueError("a fault of the policy's")
            if self.fault == "exit":
                sys.exit("giving up")
            if self.fault == "crash":
                ctypes.string_at(0)
            if self.fault == "killed once":
                self.while_exists.unlink()
                os.kill(os.getpid(), signal.SIGKILL)
            if self.fault == "hang":
                self.while_exists.write_text("hanging")
                time.sleep(600)


def test_the_table_is_the_same_on_any_number_of_workers(sweep):
    grid = {"policy": ["random", "k-mab", Quiet], "world": ["choice", "cascade"], "budget": [1, 2]}
    assert_frame_equal(sweep(grid, 5, workers=2), sweep(grid, 5), check_exact=True)


def test_a_worker_knows_an_agent_class_by_its_code_as_its_parent_does(sweep, tmp_path):
    class Namer(Quiet):
        def prepare(self, practice, watch):
            self.population_id = practice.population_id

        def describe(self):
            return self.population_id

    names = set()
    for option in (0, 1):
        (tmp_path / "agent.py").write_text(
            f"import abm\nOPTION = {option}\nclass Set(abm.UserAgent):\n    def choose(self, offer): return OPTION"
        )
        agent = abm.load_class(f"{tmp_path}/agent.py", abm.UserAgent)
        name = sweep({"policy": Namer}, workers=1, agent_class=agent)["variant"][0]
        assert name == abm.Rehearsal(abm.load_scenario("karate"), 0, agent).population_id
        names.add(name)
    assert len(names) == 2


def test_workers_share_out_the_threads(sweep):
    class Counter(Quiet):
        def describe(self):
            return f"{n_threads()} {os.environ['OMP_NUM_THREADS']} {os.environ['MKL_NUM_THREADS']}"

    numba, *others = map(int, sweep({"policy": Counter}, 2, workers=2)["variant"][0].split())
    assert 1 <= numba <= max(1, n_threads() // 2)
    assert others == [1, 1]


def test_a_worker_takes_the_sweeps_folder_and_finds_a_plugins_neighbours(command, tmp_path):
    (study := tmp_path / "study").mkdir()
    (study / "late.py").write_text("WORD = 'found'")
    (study / "mine.py").write_text(
        "import abm, importlib, pathlib\n"
        "class Mine(abm.Policy):\n"
        "    def quote(self, user, remaining): return 0\n"
        "    def describe(self): return f\"{pathlib.Path.cwd().name} {importlib.import_module('late').WORD}\"\n"
    )
    (study / "grid.toml").write_text('[parameters]\nscenario = "karate"\npolicy = "mine.py"\nsteps = 1')
    command("sweep", "study/grid.toml")
    assert set(abm.load_results(study / "grid-results")["variant"]) == {"study found"}


def test_a_run_that_raises_or_crashes_is_recorded_and_the_rest_go_on(sweep, tmp_path):
    grid = {"policy": Faulty, "budget": [1, 2, 3], "fault": ["none", "raise", "exit", "crash"]}
    with pytest.raises(abm.SweepError, match=r"(?s)3 of 12 runs failed.*a fault of the policy's") as failed:
        sweep(grid, workers=2, out=tmp_path)
    assert len(failed.value.table) == 9 * 5
    raised, exited, crashed = failures = failed.value.failures
    assert {(failure["budget"], failure["iteration"], failure["seed"]) for failure in failures} == {(2, 0, 0)}
    assert 'raise ValueError("a fault' in raised["traceback"]
    assert exited["error"] == "SystemExit: giving up"
    assert "SIGSEGV" in crashed["error"]
    assert any("A run failed" in report.message for report in sweep.reports)
    with pytest.warns(UserWarning, match="3 of the runs failed"):
        assert abm.load_results(tmp_path).attrs["failures"] == failures


def test_a_failed_run_is_tried_again_on_resuming(sweep, tmp_path):
    (flag := tmp_path / "flag").touch()
    grid = {"policy": Faulty("raise", str(flag)), "budget": [1, 2]}
    with pytest.raises(abm.SweepError):
        sweep(grid, out=tmp_path)
    flag.unlink()
    table = sweep(grid, out=tmp_path)
    assert sweep.reports[-1].reused == 1
    assert abm.load_results(tmp_path).attrs["failures"] == []
    assert_frame_equal(abm.load_results(tmp_path), table)


def test_a_worker_killed_from_outside_costs_no_run(sweep, tmp_path):
    (flag := tmp_path / "flag").touch()
    table = sweep({"policy": Faulty("killed once", str(flag)), "budget": [1, 2, 3]}, 4, workers=2)
    assert not flag.exists()
    assert len(table) == 12 * 5


def test_an_interruption_does_not_wait_for_a_run_that_hangs(sweep, tmp_path):
    (flag := tmp_path / "flag").touch()

    def interrupt_once_hanging(progress):
        if flag.read_text():
            raise KeyboardInterrupt

    grid = {"policy": Faulty("hang", str(flag)), "budget": [1, 2]}
    with pytest.raises(KeyboardInterrupt):
        sweep(grid, workers=1, out=tmp_path, progress=interrupt_once_hanging)
    with pytest.warns(UserWarning, match="1 of its 2 runs are still to do"):
        assert set(abm.load_results(tmp_path)["budget"]) == {1}


def test_a_short_sweep_of_built_in_policies_starts_no_worker_and_a_long_one_gets_the_same_table(sweep, monkeypatch):
    grid, submitted, submit = {"policy": ["random", "k-mab"]}, [], Processes.submit
    monkeypatch.setattr(Processes, "submit", lambda *call: submitted.append(call) or submit(*call))
    monkeypatch.setattr("abm.sweeps.runner.SHORT_SECONDS", 1e9)
    short = sweep(grid, 3, workers=None)
    assert not submitted
    monkeypatch.setattr("abm.sweeps.runner.SHORT_RUN", 100)
    assert_frame_equal(sweep(grid, 3, workers=None), short, check_exact=True)
    assert submitted


def test_a_worker_keeps_nothing_of_its_runs(sweep):
    class Census(Quiet):
        def describe(self):
            import gc

            if self.rng.random() > 0.02:
                return "0"
            gc.collect()
            return str(len(gc.get_objects()))

    objects = sweep({"policy": Census, "steps": 1}, 400, workers=1, engine="mesa")["variant"].astype(int)
    early, *_, late = objects[objects > 0]
    assert late - early < 2000  # to keep a model would be to keep 34 agents, and so 14,000 objects at least


def saved(tmp_path):
    return len(list(tmp_path.glob("out/runs/*.parquet")))


def test_a_sweep_killed_at_random_moments_resumes_to_the_same_table(tmp_path, slow_sweep, launch, wait_until):
    moments = random.Random(0)
    for whole_group in (True, False):
        before, process = saved(tmp_path), launch("--workers", "1")
        wait_until(lambda before=before: saved(tmp_path) > before)
        time.sleep(moments.uniform(0, 0.4))
        (os.killpg if whole_group else os.kill)(process.pid, signal.SIGKILL)
        process.communicate(timeout=300)  # its output ends only once the workers have gone too
        with pytest.warns(UserWarning, match="unfinished"):
            kept = len(abm.load_results(tmp_path / "out")) // 5
    output, _ = launch("--workers", "2").communicate()
    assert f"{180 - kept} new, {kept} reused, 0 failed" in output
    assert_frame_equal(abm.load_results(tmp_path / "out"), slow_sweep, check_exact=True)


@pytest.mark.parametrize(("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_ctrl_c_and_sigterm_lose_no_finished_run(tmp_path, slow_sweep, launch, wait_until, send, number):
    process, log = launch("--workers", "1"), tmp_path / "log"
    wait_until(lambda: len(log.read_text().split()) >= 10)
    send(process.pid, number)
    output, _ = process.communicate()
    assert process.returncode == 130
    assert output.startswith("Stopped.")
    begun = log.read_text().split()
    assert not psutil.pid_exists(int(begun[0]))
    with pytest.warns(UserWarning, match="unfinished"):
        kept = abm.load_results(tmp_path / "out")
    assert len(kept.query("policy == 'Slow'")) // 5 >= len(begun) - 1
    assert len(kept.merge(slow_sweep)) == len(kept)


def test_a_notebook_can_sweep_a_policy_that_it_defines_and_redefines(tmp_path):
    manager = pytest.importorskip("jupyter_client.manager")
    cell = (
        "import abm, numpy as np\n"
        "class Mine(abm.Policy):\n"
        "    def allocate(self, observation): return np.full(34, {amount})\n"
        "table = abm.batch_run({{'scenario': 'karate', 'policy': Mine}}, workers=1, out='out')\n"
        "assert table.spent.equals(abm.run('karate', Mine).steps.spent)\n"
    )
    kernel, client = manager.start_new_kernel(startup_timeout=300, cwd=tmp_path)
    try:
        for amount in (0.01, 0.02):
            reply = client.execute_interactive(cell.format(amount=amount), timeout=300)["content"]
            assert reply["status"] == "ok", reply
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
