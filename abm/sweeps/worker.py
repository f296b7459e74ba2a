"""What a worker does: play a few runs, and say what came of each."""

import pickle
import sys
import time
import traceback
from typing import NamedTuple

import numba
from numba.core.event import install_timer

from abm.errors import AbmError
from abm.model.model import IncentiveModel
from abm.model.suitability import why_unsuited
from abm.policy.serialization import COPIES
from abm.policy.sources import package_hash
from abm.scenario.scenario import Scenario
from abm.sweeps.arguments import Arguments
from abm.sweeps.grid import without_addresses
from abm.sweeps.table import Record

TASK_SECONDS = 0.25
"""Short runs go out in tasks of about this length, so that the trip costs little and a kill loses little."""

_loaded: dict[str, str] = {}
_last: dict[str, Scenario] = {}


class Task(NamedTuple):
    """A few runs on the scenario called `name`. `code` has the hash of each package that the worker imports itself."""

    name: str
    jobs: list[tuple[bytes, bytes, int]]  # pickles of a run's settings and of its policy and agent class; its seed
    arguments: Arguments
    code: dict[str, str]


Reply = list[tuple[Record, float]]
"""What came of a task's first runs, each with the seconds that it took in all."""


def work(task: Task, scenario: Scenario) -> Reply:
    """Play a task's runs until they are done, or have taken much longer than was meant."""
    reply, modules, deadline = Reply(), len(sys.modules), time.perf_counter() + 2 * TASK_SECONDS
    for job in task.jobs:
        started = time.perf_counter()
        try:
            record = _play(*job, task.arguments, scenario)
        except KeyboardInterrupt as interruption:
            interruption.reply = reply  # type: ignore[attr-defined]
            raise
        except BaseException as error:
            record = Record(error=f"{type(error).__name__}: {error}", traceback=traceback.format_exc())
        reply.append((record, time.perf_counter() - started))
        if time.perf_counter() > deadline:
            break
    if len(sys.modules) != modules or not task.code.items() <= _loaded.items():
        _check_code(task.code)
    return reply


def work_on(task: Task, payload: bytes | None, threads: int) -> Reply:
    """Do a task in a worker, which keeps the last scenario. If it lacks this one and is not sent it, do nothing."""
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    if (scenario := _last.get(task.name)) is None and payload:
        _last.clear()
        scenario = _last[task.name] = pickle.loads(payload)
    return work(task, scenario) if scenario else []


def _play(settings: bytes, code: bytes, seed: int, arguments: Arguments, scenario: Scenario) -> Record:
    scenario = scenario.replace(**changes) if (changes := pickle.loads(settings)) else scenario
    scenario = scenario.redrawn() if arguments.redraw else scenario
    build, agent_class = pickle.loads(code)
    if reason := why_unsuited(policy := build(), scenario):
        return Record(unsuited=reason)
    history, quiet = arguments.attribution, lambda progress: None
    model = IncentiveModel(scenario, policy, seed, arguments.engine, agent_class, history=history, watch=quiet)
    model.datacollector = None
    started, compiling = time.perf_counter(), list[float]()
    with install_timer("numba:compiler_lock", compiling.append):  # numba holds it to compile, and to load from disk
        model.run_model()
    seconds, result = time.perf_counter() - started - sum(compiling), model.result()
    model.discard()
    variant = without_addresses(str(result.variant))
    for copy, original in COPIES.copy().items():
        variant = variant.replace(copy, original)
    orders = bool(policy.orders and scenario.reorder == "allowed" and scenario.kind.has_preferences)
    marks = {"variant": variant, "practice_steps": int(result.practice_steps), "note": policy.note, "orders": orders}
    groups = [result.by(name).rename(index=str).reset_index(names="group").assign(by=name) for name in arguments.by]
    details = [row for table in groups for row in table.to_dict("records")]
    if arguments.attribution:
        best = result.attribution().query("paid > 0").nlargest(10, "credit")
        details += best.rename(index=str).reset_index(names="user").to_dict("records")
    return Record(result.about | marks, result.columns, seconds=seconds, details=details)


def _check_code(code: dict[str, str]) -> None:
    """Make sure that all that this process has imported is the code under whose hash its runs will be saved."""
    for package, expected in code.items():
        now = package_hash(package)
        if not expected == now == _loaded.setdefault(package, now):
            raise AbmError(
                f'A worker\'s copy of "{package}" is not the one that this sweep began with. Install the same version '
                "on every machine, restart Python and any Dask workers, and run the sweep again."
            )
