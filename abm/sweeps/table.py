"""What came of each run, and the table that they make together."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from abm.sweeps.grid import ABOUT, Label


@dataclass(frozen=True, eq=False, slots=True)
class Record:
    """A run's `Result.about` and `Result.columns`; or why its policy did not suit it; or how it failed."""

    about: dict[str, Any] = field(default_factory=dict)
    columns: dict[str, Any] = field(default_factory=dict)
    unsuited: str = ""
    error: str = ""
    traceback: str = ""
    seconds: float = 0.0
    details: Sequence[dict[str, Any]] = ()


class Entry(NamedTuple):
    """A run as one sweep lists it. Sweeps that label a run differently still share its `key` and `record`."""

    place: int
    labels: dict[str, Label]
    seed: int
    record: Record
    key: str = ""


def rows_of(entries: Sequence[Entry], parameters: Sequence[str]) -> pd.DataFrame:
    """Return one row per run and step. A measure that only some runs have is NaN for the rest."""
    ran = [entry for entry in entries if entry.record.columns]
    if not ran:
        return pd.DataFrame(columns=[*parameters, "iteration", *ABOUT, "step", "adopters", "spent"])
    records = [entry.record for entry in ran]
    runs = pd.DataFrame([entry.labels | entry.record.about for entry in ran])
    sizes = [len(record.columns["step"]) for record in records]
    table = runs.take(np.repeat(np.arange(len(ran)), sizes)).reset_index(drop=True)
    for name in dict.fromkeys(name for record in records for name in record.columns):
        parts = zip((record.columns.get(name) for record in records), sizes, strict=True)
        table[name] = np.concatenate([np.full(size, np.nan) if part is None else part for part, size in parts])
    return table


def table_of(
    entries: Iterable[Entry], parameters: Sequence[str], scenarios: list[dict[str, Any]], total: int
) -> pd.DataFrame:
    """Return the table of a sweep that has `total` runs in all. Its `attrs` hold what else a report needs."""
    entries = sorted(entries, key=lambda entry: entry.place)
    failures = []
    unsuited: Counter[str] = Counter()
    for _, labels, seed, record, _ in entries:
        if record.error:
            failures.append(labels | {"seed": seed, "error": record.error, "traceback": record.traceback})
        elif record.unsuited:
            unsuited[f"{labels['policy']} on {labels['scenario']}: {record.unsuited}"] += 1
    notes = [f"Left out {count:,} of the runs of {which}" for which, count in unsuited.items()]
    if len(entries) < total:
        notes.append(f"The sweep is unfinished: {total - len(entries):,} of its {total:,} runs are still to do.")
    table = rows_of(entries, parameters)
    table.attrs = {"parameters": list(parameters), "scenarios": scenarios, "failures": failures, "notes": notes}
    if rows := [beside_groups(run.labels) | {"seed": run.seed} | row for run in entries for row in run.record.details]:
        table.attrs["details"] = rows
    return table


def beside_groups(labels: dict[str, Any]) -> dict[str, Any]:
    """Rename the parameter `users` for a table of groups, where that column is each group's size."""
    return {"users_table" if name == "users" else name: label for name, label in labels.items()}
