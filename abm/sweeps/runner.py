"""The one runner: hand out the runs that are not saved yet, retry those whose worker died, and save what comes back."""

import sys
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, count, islice
from pathlib import Path
from statistics import fmean

import pandas as pd

from abm.errors import AbmError
from abm.policy.plugins import FIRST_LOADED
from abm.sweeps.executors import Executor, Processes
from abm.sweeps.plan import Plan, Run
from abm.sweeps.store import Store
from abm.sweeps.table import Entry, Record, table_of
from abm.sweeps.worker import TASK_SECONDS, Reply, work

SHORT_SECONDS, SHORT_RUN = 5, 10_000_000
"""Built-in policies start no workers for a sweep of this many seconds, whose runs have this many user-steps."""

_sweeps_so_far = count()


@dataclass(frozen=True)
class SweepProgress:
    """How far a sweep has come. `done` counts the `reused` and `failed` runs too; `message` is for the user."""

    done: int
    total: int
    reused: int
    failed: int
    message: str = ""
    seconds: Mapping[object, list[float]] = field(default_factory=dict, repr=False)
    """By policy, how long each finished run took, without compiling."""


class Runner:
    """Plays a plan. `entries` has what came of each run so far, by its place in the table."""

    def __init__(self, plan: Plan, out: Path | None, progress: Callable[[SweepProgress], None]) -> None:
        self.plan, self._progress = plan, progress
        self._store = None if out is None else Store(out, plan.manifest())
        self._saved = self._store.records if self._store else {}
        self.entries, self._unsaved = dict[int, Entry](), list[Entry]()
        self._reused = self._failed = self._lacking = 0
        self._to_do, self._put_back = self._runs_to_do(), deque[Run]()
        self._under_way: dict[Future[Reply], list[Run]] = {}
        self._pace, self._suspects = dict[object, float](), set[int]()
        self._times = defaultdict[object, list[float]](list)

    def finish(self, executor: Executor) -> None:
        """Go on until every run has ended. Whatever stops that, the runs that have finished are saved."""
        plan, workers, training = self.plan, self.plan.arguments.workers, self.plan.training_notice(self._saved)
        if workers == 0 and self._store and plan.changed > FIRST_LOADED:
            raise AbmError("Installed code has changed since this process loaded it. Restart Python, or use workers.")
        if self._store:
            self._store.begin()
        notes = [f"{base.scenario.name}: {note}" for base in plan.bases for note in base.scenario.network.notes]
        self.tell(*notes, *(self._store.notes if self._store else ()), *filter(None, [training]))
        repeated = workers and next(_sweeps_so_far)  # workers are kept, so they pay where sweeps follow each other
        plain = plan.is_built_in and plan.changed < FIRST_LOADED and not training
        try:
            if workers == 0 or (plain and isinstance(executor, Processes) and not repeated):
                self._play_here(None if workers == 0 else executor)
            while self._fill(executor):
                for future in wait(self._under_way, 1, FIRST_COMPLETED).done:
                    self._gather(future, executor)
                self._save()
                self.tell()
        except BaseException:
            for future in wait(self._under_way, 4 * TASK_SECONDS).done:
                with suppress(Exception, KeyboardInterrupt):  # the first error is the one to tell
                    self._gather(future, executor)
            raise
        finally:
            executor.close()
            self._save()

    def table(self) -> pd.DataFrame:
        return table_of(self.entries.values(), self.plan.columns, self.plan.about, self.plan.total)

    def tell(self, *messages: str) -> None:
        """Give the caller the counts, once with each message."""
        for message in dict.fromkeys(messages or [""]):
            counts = len(self.entries), self.plan.total, self._reused, self._failed
            self._progress(SweepProgress(*counts, message, self._times))

    def _play_here(self, workers: Executor | None) -> None:
        """Play in this process until the workers, if any, are ready. They start only if they would be worth it."""
        started, patience = None, time.monotonic() + 1  # the first runs load much, and say little of the rest
        while not (started and started.done()) and (runs := self._next_runs()):
            if workers and runs[0].scenario.size > SHORT_RUN:
                return self._put_back.extendleft(reversed(runs))
            task = self.plan.task(runs)
            try:
                self._enter_all(runs, work(task if self._store else task._replace(code={}), runs[0].base.scenario))
            except KeyboardInterrupt as interruption:
                self._enter_all(runs, getattr(interruption, "reply", []))
                raise
            self._save()
            self.tell()
            left = fmean(self._pace.values()) * (self.plan.total - len(self.entries))
            if workers and not started and left > SHORT_SECONDS and time.monotonic() > patience and workers.room() > 1:
                started = workers.submit(task._replace(jobs=[]), None)

    def _fill(self, executor: Executor) -> bool:
        """Give the executor as many tasks as it has room for, and return whether it has any."""
        room = executor.room()
        while len(self._under_way) < room and (runs := self._next_runs()):
            if self._under_way and any(each[0].place in self._suspects for each in [runs, *self._under_way.values()]):
                self._put_back.extendleft(reversed(runs))  # a suspect runs alone, so that no other is blamed
                break
            base = runs[0].base  # a large one goes only in answer to a worker that lacked it
            payload = base.payload if self._lacking or len(base.payload) < 100_000 else None
            self._lacking = max(0, self._lacking - 1)
            self._under_way[executor.submit(self.plan.task(runs), payload)] = runs
        return bool(self._under_way)

    def _next_runs(self) -> list[Run]:
        """Return a task's worth of runs. One goes alone if its like has not been timed, or it is a suspect."""
        runs: list[Run] = []
        expected = 0.0
        while run := self._put_back.popleft() if self._put_back else next(self._to_do, None):
            pace = self._pace.get((run.base, run.labels["policy"]), TASK_SECONDS)
            expected += TASK_SECONDS if run.place in self._suspects else pace
            if runs and (expected >= TASK_SECONDS or run.base is not runs[0].base):
                self._put_back.appendleft(run)
                break
            runs.append(run)
        return runs

    def _gather(self, future: Future[Reply], executor: Executor) -> None:
        runs, error = self._under_way.pop(future), future.exception()
        if not isinstance(error, executor.death):
            self._enter_all(runs, getattr(error, "reply", []) if error else future.result())
            self._lacking += not error and not future.result()
            if isinstance(error, AbmError | KeyboardInterrupt):
                raise error
            if error:
                raise AbmError(f"A task was lost: {error!r}") from error
        elif runs[0].place in self._suspects:
            death = f"The worker died: {' '.join(str(error).split())}"
            self._enter(runs[0], Record(error=death, traceback=death))
        else:  # it may have been killed from outside, so each of its runs gets another chance
            self._suspects.update(run.place for run in runs)
            self._enter_all(runs, [])

    def _enter_all(self, runs: list[Run], reply: Reply) -> None:
        self._put_back.extendleft(reversed(runs[len(reply) :]))
        for run, (record, seconds) in zip(runs, reply, strict=False):
            self._pace[run.base, run.labels["policy"]] = seconds
            self._enter(run, record)

    def _enter(self, run: Run, record: Record) -> None:
        self.entries[run.place] = entry = Entry(run.place, run.labels, run.seed, record, run.key)
        self._unsaved.append(entry)
        self._times[run.labels["policy"]].append(record.seconds)
        self._failed += bool(record.error)
        if record.error and self._failed == 1:  # so that nobody waits a night to hear of it
            self.tell(f"A run failed, and the rest go on. {run.labels['policy']}: {record.error}")

    def _runs_to_do(self) -> Iterator[Run]:
        # Saved runs are listed first, so that a widened sweep that is stopped early still has them.
        first = islice(self.plan.runs(), 100_000 + len(self._saved) if self._saved else 0)
        for run in chain((run for run in first if run.key in self._saved), self.plan.runs()):
            if run.key not in self._saved:
                yield run
            elif run.place not in self.entries:
                self._reused += 1
                self._enter(run, self._saved[run.key])

    def _save(self) -> None:
        if self._store:
            self._store.save(self._unsaved)
        self._unsaved = []


def print_message(progress: SweepProgress) -> None:
    if progress.message:
        print(progress.message, file=sys.stderr)
