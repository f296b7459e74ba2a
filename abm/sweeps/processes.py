"""Worker processes on this machine. Each has an executor to itself, so one that dies takes no other with it.

This imports little, so that a worker can load the model while its parent does.
"""

from __future__ import annotations

import faulthandler
import gc
import os
import re
import signal
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import loky
from loky.backend import get_context

from abm.errors import AbmError
from abm.policy.sources import source_files, stamp
from abm.sweeps.tasks import Reply, Setup, Task

if TYPE_CHECKING:
    from multiprocessing.synchronize import Semaphore

    from abm.sweeps.worker import Worker

IDLE_SECONDS = 120
"""A process takes over a second to start, so it waits this long for another sweep."""

_ENVIRONMENT = {
    # These libraries add up in an order that depends on their threads, which would tie results to the workers.
    **dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"),
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # loky would take a large network for a leak
}

_idle: list[Process] = []
_idle_lock = threading.Lock()


class Process:
    """One worker process, which is started again when it has died or its code has changed on disk.

    Attributes:
        ready: A future that is done once the process has loaded the model.
        setup: None if it was started early, and has not been taken yet.
    """

    def __init__(self, setup: Setup | None) -> None:
        self.setup = setup
        self._origin = os.getpid(), dict(os.environ)
        self._executor: Any = None
        self._checked: dict[str, str] = {}
        handle, name = tempfile.mkstemp(prefix="abm-crash-")
        os.close(handle)
        self._crash_log = Path(name)
        weakref.finalize(self, self._crash_log.unlink, missing_ok=True)
        self._start()

    @classmethod
    def take(cls, threads: int) -> Process:
        """Return an idle process that a new one would be just like, or else a new one."""
        setup = Setup(threads, Path.cwd(), list(sys.path))
        with _idle_lock:
            while _idle and not _idle[-1]._suits(setup):
                _idle.pop().kill()
            process = _idle.pop() if _idle else cls(setup)
        process.setup = setup
        return process

    def _suits(self, setup: Setup) -> bool:
        return self._origin == (os.getpid(), dict(os.environ)) and self.setup in (None, setup)

    def release(self) -> None:
        with _idle_lock:
            _idle.append(self)

    def run(self, task: Task, parcels: Mapping[str, bytes]) -> Reply:
        outdated = task.stamps != self._checked and check_code(task.stamps) > self._started
        if outdated or self._executor is None:
            self._start()
        self._checked = task.stamps
        sent: dict[str, bytes] = {}
        try:
            while True:
                answer = self._executor.submit(_work, self.setup, task, list(parcels), sent).result()
                if isinstance(answer, Reply):
                    return answer
                sent = {name: parcels[name] for name in answer}
        except loky.BrokenProcessPool as error:
            self._executor = None
            code = re.search(r"exit codes of the workers are \{(.+)\}", str(error))
            stack = self._crash_log.read_text(errors="replace")
            return Reply(death=f"The worker died: {code[1] if code else error}\n{stack}".strip())

    def interrupt(self) -> None:
        """Have the process give up its run, and hand back those that it has finished."""
        self._stop.release()

    def kill(self) -> None:
        if executor := self._executor:
            executor.shutdown(kill_workers=True)

    def _start(self) -> None:
        self.kill()
        context = get_context("loky")
        self._started, self._stop = time.time(), context.Semaphore(0)
        self._executor = loky.ProcessPoolExecutor(
            1,
            timeout=IDLE_SECONDS,
            context=context,
            initializer=_begin,
            initargs=(os.getpid(), self._stop, self._crash_log),
            env=_ENVIRONMENT | ({"NUMBA_NUM_THREADS": str(self.setup.threads)} if self.setup else {}),
        )
        self.ready = self._executor.submit(_load)
        # loky waits for its processes in a hook of this kind, which runs before those of `atexit`. The last goes first.
        threading._register_atexit(_kill_unready)  # type: ignore[attr-defined]


def start_early() -> None:
    """Have a process load the model for a sweep that is still to be planned."""
    if not _idle:
        Process(None).release()


def _kill_unready() -> None:
    for process in _idle:
        if not process.ready.done():
            process.kill()


def check_code(stamps: dict[str, str]) -> float:
    """Make sure that this machine has the code that a sweep began with, and return when that last changed."""
    changed = 0.0
    for module, expected in stamps.items():
        files = source_files(module)
        if stamp(files) != expected:
            raise AbmError(
                f"A worker's copy of {module} is not the one that this sweep began with. "
                "Install the same version on every machine, and run the sweep again."
            )
        changed = max([changed, *(path.stat().st_mtime for path in files)])
    return changed


# The rest runs in the worker process.

_parcels: dict[str, bytes] = {}


def _begin(parent: int, stop: Semaphore, crash_log: Path) -> None:
    faulthandler.enable(os.open(crash_log, os.O_WRONLY | os.O_TRUNC), all_threads=False)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_mind_parent, args=(parent, stop, crash_log), daemon=True).start()


def _mind_parent(parent: int, stop: Semaphore, crash_log: Path) -> None:
    """Pass on the parent's interruptions, and do not outlive it."""
    while os.name != "posix" or os.getppid() == parent:
        if stop.acquire(timeout=0.2):
            os.kill(os.getpid(), signal.SIGINT)
    crash_log.unlink(missing_ok=True)
    os._exit(1)


def _load() -> None:
    _worker()


@cache
def _worker() -> Worker:
    # Modules are never garbage, yet searching them for it would take a third of a short-lived process's time.
    gc.disable()
    from abm.sweeps.worker import Worker

    gc.freeze()
    gc.enable()
    return Worker()


def _work(setup: Setup, task: Task, needed: list[str], sent: dict[str, bytes]) -> Reply | list[str]:
    """Return a task's reply, or the names of the parcels that must be sent first. The last task's are still here."""
    for name in _parcels.keys() - needed:
        del _parcels[name]
    _parcels.update(sent)
    if missing := [name for name in needed if name not in _parcels]:
        return missing
    worker = _worker()
    worker.adopt(setup)
    signal.signal(signal.SIGINT, _interrupt_once)
    try:
        return worker.work(task, _parcels)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def _interrupt_once(*_: object) -> None:
    """Ctrl-C comes both from the terminal and from the parent, and the second must not cost the reply."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt
