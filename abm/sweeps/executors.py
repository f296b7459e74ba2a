"""Where tasks run: in loky's processes on this machine, or on a Dask cluster."""

import os
import sys
import warnings
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

import loky
import psutil

from abm.compute import n_threads
from abm.errors import AbmError
from abm.sweeps import process
from abm.sweeps.plan import Plan
from abm.sweeps.worker import Reply, Task, work_on

IDLE_SECONDS = 120  # a process takes about two seconds to start, so it waits this long for another sweep
_ENVIRONMENT = {
    # These libraries add up in an order that depends on their threads, which would tie results to the workers.
    **dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"),
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # loky would take a large network for a leak
}


class Processes:
    """Processes that share out the cores: `workers` of them, or as many as the cores and the memory allow."""

    death = loky.BrokenProcessPool

    def __init__(self, plan: Plan) -> None:
        sizes = ((base.scenario.network.n_edges, base.scenario.network.n_users) for base in plan.bases)
        bytes_each = max(400_000_000 + 150 * edges + 400 * users for edges, users in sizes)
        cores, fit = min(n_threads(), loky.cpu_count()), psutil.virtual_memory().available // bytes_each
        self._count = min(plan.arguments.workers or min(cores, fit) or 1, plan.total)
        self._threads, self._pool, self._futures = max(1, cores // self._count), None, list[Future[Reply]]()
        # loky keeps the processes of the last sweep only if all of this is the same.
        self._setup = os.getpid(), Path.cwd(), list(sys.path), dict(os.environ), plan.changed

    def room(self) -> int:
        return self._count

    def submit(self, task: Task, scenario: bytes | None) -> Future[Reply]:
        self._pool = pool = loky.get_reusable_executor(
            self._count, timeout=IDLE_SECONDS, initializer=process.begin, initargs=self._setup, env=_ENVIRONMENT
        )
        self._futures = [future for future in self._futures if not future.done()]
        try:
            self._futures.append(pool.submit(process.serve, task, scenario, self._threads))
        except self.death:  # a worker died in this very moment
            return self.submit(task, scenario)
        return self._futures[-1]

    def close(self) -> None:
        if self._pool and not all(future.done() for future in self._futures):
            self._pool.shutdown(kill_workers=True)


class Cluster:
    """The threads of the workers of a `distributed.Client`."""

    def __init__(self, client: Any) -> None:
        if not hasattr(client, "get_executor"):
            raise AbmError(f"executor should be a distributed.Client, not a {type(client).__name__}.")
        self._client, self._executor = client, client.get_executor(pure=False)
        self.death = sys.modules["distributed"].KilledWorker

    def room(self) -> int:
        if self._client.status != "running":
            raise AbmError("The connection to the Dask scheduler is closed. Connect again, and repeat the sweep.")
        return 2 * max(1, sum(self._client.nthreads().values()))  # one task runs while the next travels

    def submit(self, task: Task, scenario: bytes | None) -> Future[Reply]:
        warnings.filterwarnings("ignore", "Sending large graph")  # each worker is sent a network about once
        return self._executor.submit(work_on, task, scenario, 1)  # type: ignore[no-any-return]

    def close(self) -> None:
        with suppress(OSError, RuntimeError):  # the scheduler is gone, and with it what there was to cancel
            self._executor.shutdown(wait=False)


Executor = Processes | Cluster
"""`room` says how many tasks to keep under way. The future of one whose worker died raises `death`."""
