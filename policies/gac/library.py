"""Find weights for a population: among those shipped, in the cache, or by training them once.

Weights for a real campaign describe real people, so they are only held in memory.
"""

import hashlib
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

import abm
from policies.gac.settings import Settings
from policies.gac.weights import Record, Subject, Weights, read_record, read_weights, resume_path

SHIPPED = Path(__file__).with_name("shipped")

_held: deque[Weights[Record]] = deque(maxlen=4)


@cache
def _shipped() -> dict[tuple[Settings, Subject], Path]:
    records = {path: read_record(path, Record) for path in SHIPPED.glob("*.*.safetensors")}
    return {(record.settings, record.subject): path for path, record in records.items()}


def _cache_path(plan: Record) -> Path:
    name = hashlib.sha256(plan.model_dump_json().encode()).hexdigest()[:32]
    return abm.cache_dir() / "weights" / f"{plan.settings.policy}-{name}.safetensors"


def find(plan: Record) -> Path | None:
    """Return fully trained weights with the plan's settings, network, population and budget, if there are any."""
    if plan.seed == 0 and (shipped := _shipped().get((plan.settings, plan.subject))):
        return shipped
    path = _cache_path(plan)
    return path if (record := _record_if_valid(path)) and record.finished and record.plan == plan else None


def held(plan: Record) -> Weights[Record] | None:
    return next((weights for weights in list(_held) if weights.record.plan == plan), None)


def hold(weights: Weights[Record]) -> Weights[Record]:
    _held.append(weights)
    return weights


def find_or_train(plan: Record, train: Callable[[Path], None], watch: abm.Watcher) -> Path:
    """Return the weights that `find` does, after calling `train` if need be. Runs in parallel train once."""
    if found := find(plan):
        return found
    path = _cache_path(plan)
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_suffix(".lock"), timeout=0.2)
    message = "Another run is training these weights. Waiting for it."
    while True:
        try:
            lock.acquire()
            break
        except Timeout:
            record = _record_if_valid(path) or plan
            watch(abm.Progress(record.updates / plan.settings.updates, record.practice_steps, message=message))
            message = ""
    try:
        if not find(plan):
            for file in (path, resume_path(path)):
                if not _record_if_valid(file):
                    file.unlink(missing_ok=True)
            train(path)
    finally:
        lock.release()
    return path


def _record_if_valid(path: Path) -> Record | None:
    """A cached file that is damaged counts as missing, since it can be made again."""
    with suppress(abm.AbmError):
        return read_weights(path, Record).record
    return None
