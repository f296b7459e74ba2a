"""What runs in a worker process on this machine. It imports little, so as to be deaf to Ctrl-C while it loads."""

import gc
import os
import signal
import threading
import time
from typing import Any

import psutil


def begin(parent: int, *_surroundings: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    gc.disable()  # modules are never garbage, yet searching them for it would take a third of the start
    import abm.sweeps.worker  # noqa: F401

    gc.freeze()
    gc.enable()


def _end_with(parent: int) -> None:
    while os.getppid() == parent if os.name == "posix" else psutil.pid_exists(parent):
        time.sleep(0.2)
    os._exit(1)


def serve(*task: Any) -> Any:
    """Do a task, which Ctrl-C cuts short."""
    from abm.sweeps.worker import work_on

    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return work_on(*task)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
