"""Where tasks run: in processes on this machine, or in the caller's own. For a cluster, see `cluster`.

Like `processes`, this is imported before the model is, so it imports the model only as it needs it.
"""

import queue
from abc import ABC, abstractmethod
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor

import loky

from abm.sweeps.processes import Process
from abm.sweeps.tasks import Reply, Task


class Pool(ABC):
    """Somewhere to run tasks."""

    def room(self) -> int:
        """Return how many tasks to keep under way."""
        return 1

    @abstractmethod
    def submit(self, task: Task, parcels: Mapping[str, bytes]) -> Future[Reply]: ...

    def reply(self, future: Future[Reply]) -> Reply:
        """Return what came of a task that has ended."""
        return future.result()

    def interrupt(self) -> None:  # noqa: B027
        """Ask the tasks under way to end early."""

    def close(self) -> None:  # noqa: B027
        """Let go of the workers, and of any tasks still under way."""


class OwnProcess(Pool):
    def __init__(self) -> None:
        from abm.sweeps.worker import Worker

        self._worker = Worker()

    def submit(self, task: Task, parcels: Mapping[str, bytes]) -> Future[Reply]:
        future: Future[Reply] = Future()
        future.set_result(self._worker.work(task, parcels))
        return future


class LocalProcesses(Pool):
    """Processes that share out the cores. A task starts another if it may, but goes to whichever is free first."""

    def __init__(self, workers: int | None, runs: int) -> None:
        from abm.compute import n_threads

        cores = min(n_threads(), loky.cpu_count())
        self._workers = min(int(workers or cores), runs)
        self._threads_each = max(1, cores // self._workers)
        self._processes: list[Process] = []
        self._free: queue.SimpleQueue[Process] = queue.SimpleQueue()
        self._waiters = ThreadPoolExecutor(self._workers, thread_name_prefix="abm-sweep")
        self._interrupted = False

    def room(self) -> int:
        return self._workers

    def submit(self, task: Task, parcels: Mapping[str, bytes]) -> Future[Reply]:
        if len(self._processes) < self._workers:
            process = Process.take(self._threads_each)
            self._processes.append(process)
            process.ready.add_done_callback(lambda _: self._free.put(process))
        return self._waiters.submit(self._run, task, parcels)

    def _run(self, task: Task, parcels: Mapping[str, bytes]) -> Reply:
        process = self._free.get()
        try:
            return Reply() if self._interrupted else process.run(task, parcels)
        finally:
            self._free.put(process)

    def interrupt(self) -> None:
        self._interrupted = True
        for process in self._processes:
            process.interrupt()

    def close(self) -> None:
        for process in reversed(self._processes):
            if self._interrupted:
                process.kill()
            else:
                process.release()
        self._waiters.shutdown(wait=False, cancel_futures=True)
