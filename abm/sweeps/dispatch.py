"""Hand runs to workers a few at a time, and gather what comes back."""

from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress

from abm.sweeps.cases import PolicyCases, ScenarioCases
from abm.sweeps.ledger import Ledger
from abm.sweeps.plan import Plan, Run
from abm.sweeps.pools import Pool
from abm.sweeps.tasks import TASK_SECONDS, Record, Reply, Task

_GRACE_SECONDS = 2


class Dispatcher:
    """Plays on a pool the runs that a ledger lacks, and enters what came of each."""

    def __init__(self, plan: Plan, ledger: Ledger, pool: Pool) -> None:
        self._plan, self._ledger, self._pool = plan, ledger, pool
        self._to_do = ledger.runs_to_do()
        self._put_back: deque[Run] = deque()
        self._under_way: dict[Future[Reply], list[Run]] = {}
        self._seconds: dict[tuple[ScenarioCases, PolicyCases], float] = {}
        self._suspects: set[int] = set()

    def finish(self) -> None:
        """Go on until every run has ended. Whatever stops that, the runs that have finished are saved."""
        try:
            while self._fill():
                self._ledger.save()
                self._ledger.tell()
                for future in wait(self._under_way, 1, FIRST_COMPLETED).done:
                    reply = self._pool.reply(future)
                    self._gather(future, reply)
                    if reply.interrupted:
                        raise KeyboardInterrupt
        except BaseException:
            self._pool.interrupt()
            for future in wait(self._under_way, _GRACE_SECONDS).done:
                with suppress(Exception, KeyboardInterrupt):  # the first error is the one to tell
                    if (reply := future.result()).records:
                        self._gather(future, reply)
            raise
        finally:
            try:
                self._ledger.save(last_chance=True)
            finally:
                self._pool.close()

    def _fill(self) -> bool:
        """Give the pool as many tasks as it has room for, and return whether it has any."""
        while len(self._under_way) < self._pool.room() and (runs := self._next_runs()):
            task = Task([run.job for run in runs], self._plan.engine, self._plan.stamps)
            parcels = {parcel.name: parcel.data for run in runs for parcel in run.parcels}
            self._under_way[self._pool.submit(task, parcels)] = runs
        return bool(self._under_way)

    def _next_runs(self) -> list[Run]:
        """Return a task's worth of runs. One goes alone if its like has not been timed, or it may be a killer."""
        runs: list[Run] = []
        expected = 0.0
        while run := self._put_back.popleft() if self._put_back else next(self._to_do, None):
            seconds = self._seconds.get((run.scenarios, run.policies), TASK_SECONDS)
            expected += TASK_SECONDS if run.place in self._suspects else seconds
            if runs and expected >= TASK_SECONDS:
                self._put_back.appendleft(run)
                break
            runs.append(run)
        return runs

    def _gather(self, future: Future[Reply], reply: Reply) -> None:
        runs, records = self._under_way[future], reply.records
        if reply.death and runs[0].place in self._suspects:
            records = [Record(error=reply.death.partition("\n")[0], traceback=reply.death)]
        elif reply.death:  # it may have been killed from outside, so each of its runs gets a chance alone
            self._suspects.update(run.place for run in runs)
        for run, seconds in zip(runs, reply.seconds, strict=False):
            self._seconds[run.scenarios, run.policies] = seconds
        for run, record in zip(runs, records, strict=False):
            self._ledger.enter(run, record)
        self._put_back.extendleft(reversed(runs[len(records) :]))
        del self._under_way[future]
