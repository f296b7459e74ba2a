"""Keep what came of each run of a sweep, save it, and tell the caller."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from abm.errors import AbmError
from abm.sweeps.manifest import manifest_of
from abm.sweeps.plan import Plan, Run
from abm.sweeps.store import Store
from abm.sweeps.table import Entry, table_of, unfinished
from abm.sweeps.tasks import Record, SweepProgress

_RUNS_PER_FILE = 5000


class Ledger:
    def __init__(self, plan: Plan, out: Path | None, progress: Callable[[SweepProgress], None]) -> None:
        self._plan, self._progress = plan, progress
        self._store = None if out is None else Store(out, manifest_of(plan))
        self._saved = self._store.records if self._store else {}
        self._entries: dict[int, Entry] = {}
        self._unsaved: list[Entry] = []
        self._reused = self._failed = 0
        self._news = [f"{cases.base.name}: {note}" for cases in plan.scenarios for note in cases.base.network.notes]
        if self._store:
            self._store.begin()
            self._news += self._store.notes
        if notice := plan.training_notice(self._saved):
            self._news.append(notice)
        self.tell()

    def runs_to_do(self) -> Iterator[Run]:
        if self._saved:
            # Saved runs come first, so that a widened sweep that is stopped early still lists them.
            for run in islice(self._plan.runs(), 100_000 + len(self._saved)):
                self._reuse(run)
        for run in self._plan.runs():
            self._reuse(run)
            if run.place not in self._entries:
                yield run

    def _reuse(self, run: Run) -> None:
        if run.key in self._saved and run.place not in self._entries:
            self._reused += 1
            self.enter(run, self._saved[run.key])
            if len(self._unsaved) >= _RUNS_PER_FILE:
                self.save()
                self.tell()

    def enter(self, run: Run, record: Record) -> None:
        entry = Entry(run.place, run.labels, run.seed, record, run.key)
        self._unsaved.append(entry)
        self._entries[run.place] = entry
        if record.error:
            self._failed += 1
            if self._failed == 1:  # so that nobody waits a night to hear of it
                self._news.append(f"A run failed, and the rest go on. {describe_run(run.labels)}: {record.error}")

    def save(self, *, last_chance: bool = False) -> None:
        if self._store:
            try:
                self._store.save(self._unsaved)
            except OSError as error:
                fate = f"{len(self._unsaved):,} finished runs are only in this error's `table`"
                if last_chance:
                    with suppress(OSError):
                        self._store.save(self._unsaved, in_spare=True)
                        fate = f"No finished run is lost: the last are in {self._store.spare} for now"
                raise AbmError(
                    f"Cannot save results in {self._store.folder}: {error.strerror}. {fate}. "
                    "Make room, and run the sweep again to resume."
                ) from error
        self._unsaved = []

    def tell(self, *messages: str) -> None:
        """Give the caller the counts, once with each message that it has not had."""
        news, self._news = dict.fromkeys([*self._news, *messages]), []
        for message in news or [""]:
            self._progress(SweepProgress(len(self._entries), self._plan.total, self._reused, self._failed, message))

    def table(self) -> pd.DataFrame:
        scenarios = [cases.about() for cases in self._plan.scenarios]
        notes = unfinished(len(self._entries), self._plan.total)
        return table_of(self._entries.values(), self._plan.columns, scenarios, notes)


def describe_run(labels: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={label}" for name, label in labels.items() if label is not None)
