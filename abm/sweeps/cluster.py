"""Run tasks on a Dask cluster.

Each thread of a Dask worker hands its tasks to a process of its own. So a run that crashes costs the cluster no
worker, threads do not wait on each other's Python, and a run meets the same conditions as on one machine.
"""

import multiprocessing
import time
import uuid
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import distributed

from abm.errors import AbmError
from abm.sweeps.pools import Pool
from abm.sweeps.processes import Process
from abm.sweeps.tasks import Reply, Task

_LARGE_BYTES = 50_000
"""A parcel larger than this is sent to each worker once. The rest travel with every task that needs them."""


class Cluster(Pool):
    def __init__(self, client: distributed.Client) -> None:
        self._client, self._prefix = client, f"abm-{uuid.uuid4().hex}-"
        self._executor = client.get_executor(pure=False)
        self._shelved: set[str] = set()
        self._threads, self._counted = 0, -float("inf")

    def room(self) -> int:
        if self._client.status != "running":
            raise AbmError("The connection to the Dask scheduler is closed. Connect again, and repeat the sweep.")
        if time.monotonic() - self._counted > 2:  # workers come and go
            self._threads, self._counted = sum(self._client.nthreads().values()), time.monotonic()
        return 2 * max(1, self._threads)  # one task runs while the next travels

    def submit(self, task: Task, parcels: Mapping[str, bytes]) -> Future[Reply]:
        small = {name: data for name, data in parcels.items() if len(data) <= _LARGE_BYTES}
        large = parcels.keys() - small.keys()
        for name in large - self._shelved:
            self._shelved.add(name)
            self._client.register_plugin(_Shelf(parcels[name]), name=self._prefix + name)
        future: Future[Reply] = self._executor.submit(_run_abm_task, task, small, large, self._prefix)
        return future

    def reply(self, future: Future[Reply]) -> Reply:
        try:
            return future.result()
        except distributed.KilledWorker as error:
            return Reply(death=f"The worker died: {error}")
        except AbmError:
            raise
        except Exception as error:
            raise AbmError(f"The cluster lost a task: {type(error).__name__}: {error}") from error

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(OSError):  # the scheduler is gone, and with it what there was to tidy
                self._executor.shutdown(wait=False)
                for name in self._shelved:
                    self._client.unregister_worker_plugin(self._prefix + name)


class _Shelf(distributed.WorkerPlugin):
    """Holds a large parcel. Unlike scattered data, a plugin reaches late workers, and outlives those that die."""

    def __init__(self, data: bytes) -> None:
        self.data = data


def _run_abm_task(task: Task, small: dict[str, bytes], large: set[str], prefix: str) -> Reply:
    plugins: dict[str, Any] = distributed.get_worker().plugins
    parcels = small | {name: plugins[prefix + name].data for name in large}
    # A daemon may have no children, lest it leave orphans. Ours end when their parent does.
    multiprocessing.current_process().daemon = False
    process = Process.take(threads=1)
    try:
        return process.run(task, parcels)
    finally:
        process.release()
