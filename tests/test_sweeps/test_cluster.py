"""A real Dask scheduler and two worker processes, all on loopback."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import abm

distributed = pytest.importorskip("distributed")

LOOPBACK = "127.0.0.1"


@pytest.fixture
def cluster(tmp_path):
    """Yield a client and its workers. One has a nanny, and the other has none to restart it."""
    (elsewhere := tmp_path / "elsewhere").mkdir()
    options = {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0", "allowed_failures": 0}
    with (
        distributed.LocalCluster(n_workers=0, host=LOOPBACK, scheduler_kwargs=options) as scheduler,
        distributed.Client(scheduler, set_as_default=False) as client,
    ):
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address, "--nthreads=1"]
        command += [f"--host={LOOPBACK}", "--no-dashboard", f"--dashboard-address={LOOPBACK}:0"]
        environment = os.environ | {"SLOW_LOG": str(tmp_path / "log")}
        workers = [
            subprocess.Popen([*command, nanny], cwd=elsewhere, env=environment, process_group=0)
            for nanny in ("--no-nanny", "--nanny")
        ]
        try:
            client.wait_for_workers(2, timeout=300)
            yield client, workers
        finally:
            for worker in workers:
                with suppress(ProcessLookupError):
                    os.killpg(worker.pid, signal.SIGKILL)
                worker.wait()


def test_a_sweep_outlives_a_killed_worker_and_resumes_when_killed_itself(
    tmp_path, slow_sweep, cluster, launch, wait_until
):
    (client, workers), log = cluster, tmp_path / "log"
    first = launch("--scheduler", client.scheduler.address)
    wait_until(lambda: any(tmp_path.glob("out/runs/*.parquet")) and len(set(log.read_text().split())) == 2)
    first.kill()
    first.communicate()

    before, second = len(list(tmp_path.glob("out/runs/*.parquet"))), launch("--scheduler", client.scheduler.address)
    wait_until(lambda: len(list(tmp_path.glob("out/runs/*.parquet"))) > before)
    workers[0].kill()
    assert second.poll() is None
    output, _ = second.communicate()
    assert second.returncode == 0, output
    assert " 0 reused" not in output
    assert_frame_equal(abm.load_results(tmp_path / "out"), slow_sweep, check_exact=True)


@dataclass(frozen=True)
class Witness:
    """A user's label, which notes each time that its network is unpickled."""

    log: str

    def __setstate__(self, state):
        vars(self).update(state)
        with Path(self.log).open("a") as file:
            print(os.getpid(), file=file)


PLUGIN = """
import os
from pathlib import Path
import numpy as np
import abm
from abm.compute import kernel
from neighbour import FACTOR

@kernel
def scaled(amount):
    return amount * FACTOR

class Mine(abm.Policy):
    def __init__(self, checkpoint: Path):
        self.checkpoint = checkpoint

    def allocate(self, observation):
        if observation.budget == 13:
            os._exit(1)
        return np.full(observation.network.n_users, scaled(np.load(self.checkpoint)[0]))
"""


def test_workers_need_no_shared_disk_get_a_network_once_and_survive_a_crash(sweep, tmp_path, cluster, monkeypatch):
    client, _ = cluster
    (tmp_path / "mine.py").write_text(PLUGIN)
    (tmp_path / "neighbour.py").write_text("FACTOR = 0.5")
    np.save(tmp_path / "weights.npy", np.full(10_000, 0.4))
    labels = [Witness(str(tmp_path / "loads")), *range(1, 5000)]
    network = abm.Network.from_edges(*np.random.default_rng(0).integers(5000, size=(2, 100_000)), labels=labels)
    grid = {"scenario": network, "policy": f"{tmp_path}/mine.py", "checkpoint": tmp_path / "weights.npy"}
    expected = sweep(grid | {"budget": range(13)})

    def remove_files(progress):
        for name in ("mine.py", "neighbour.py", "weights.npy"):
            (tmp_path / name).unlink(missing_ok=True)

    sent, submit = [], client.submit
    monkeypatch.setattr(client, "submit", lambda *call, **options: sent.append(call) or submit(*call, **options))
    with pytest.raises(abm.SweepError, match=r"(?s)1 of 14 runs failed.*budget=13.*died") as failed:
        sweep(grid | {"budget": range(14)}, executor=client, progress=remove_files)

    assert_frame_equal(failed.value.table, expected, check_exact=True)
    loads = (tmp_path / "loads").read_text().split()
    assert 2 <= len(loads) == len(set(loads))
    assert sum(payload is not None for _, _, payload, _ in sent) < len(sent) * 0.6
