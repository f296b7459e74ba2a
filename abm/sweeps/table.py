"""What came of each run, and the table that they make together."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from abm.sweeps.grid import ABOUT, Label
from abm.sweeps.tasks import Record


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
    table = runs.take(np.repeat(np.arange(len(ran)), [record.n_rows for record in records])).reset_index(drop=True)
    for name in dict.fromkeys(name for record in records for name in record.columns):
        table[name] = np.concatenate(
            [record.columns[name] if name in record.columns else np.full(record.n_rows, np.nan) for record in records]
        )
    return table


def table_of(
    entries: Iterable[Entry], parameters: Sequence[str], scenarios: list[dict[str, Any]], notes: Sequence[str] = ()
) -> pd.DataFrame:
    """Return the table of a sweep or a comparison.

    Its `attrs` hold the `parameters`, what a report says of the `scenarios`, the `failures`, and `notes` on the runs
    that it lacks.
    """
    entries = sorted(entries, key=lambda entry: entry.place)
    failures = []
    unsuited: Counter[str] = Counter()
    for _, labels, seed, record, _ in entries:
        if record.error:
            failures.append(labels | {"seed": seed, "error": record.error, "traceback": record.traceback})
        elif record.unsuited:
            unsuited[f"{labels['policy']} on {labels['scenario']}: {record.unsuited}"] += 1
    notes = [*(f"Left out {count:,} of the runs of {which}" for which, count in unsuited.items()), *notes]
    table = rows_of(entries, parameters)
    table.attrs = {"parameters": list(parameters), "scenarios": scenarios, "failures": failures, "notes": notes}
    return table


def unfinished(done: int, total: int) -> list[str]:
    """Return a note on the runs that are still to do, if there are any."""
    return [f"The sweep is unfinished: {total - done:,} of its {total:,} runs are still to do."] if done < total else []
