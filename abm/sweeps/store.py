"""A sweep's folder: `manifest.json`, which describes the latest sweep, and Parquet files under `runs/`.

A file is written whole under a new name and never changed, so neither a kill nor a second sweep can harm one.
Its rows are those of the table. Its metadata says which run they belong to, and lists the runs that failed or
were taken over from an earlier sweep.
"""

import json
import shutil
import time
import uuid
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from abm.errors import AbmError
from abm.files import atomic_path, cache_dir
from abm.policy.sources import text_hash
from abm.sweeps.manifest import FORMAT, Manifest, changed_files, check_format, read_manifest, versions
from abm.sweeps.table import Entry, rows_of, table_of, unfinished
from abm.sweeps.tasks import Record


class Store:
    """What a folder holds, as far as the sweep with this manifest is concerned.

    Attributes:
        spare: Where runs wait if the folder has no room for them.
        records: Every finished run by its key, whichever sweep it came from.
        listed: This sweep's entries by their place, failures included.
        notes: A line for each file that could not be read.
    """

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder, self._manifest = folder.resolve(), manifest
        self.spare = cache_dir() / "sweeps" / text_hash(str(self.folder))
        self.records: dict[str, Record] = {}
        self.listed: dict[int, Entry] = {}
        self.notes: list[str] = []
        files = [*self.folder.glob("runs/*.parquet"), *self.spare.glob("*.parquet")]
        for path in sorted(files, key=lambda path: path.name):  # oldest first
            try:
                self._read(path)
            except (OSError, ValueError, KeyError, TypeError, pa.ArrowException):
                self.notes.append(f"{path} cannot be read as saved runs, so it was passed over.")
        # A run's rows may be in another file than its listing, and that file may be lost.
        for place, entry in list(self.listed.items()):
            if entry.key in self.records:
                self.listed[place] = entry._replace(record=self.records[entry.key])
            elif not entry.record.error:
                del self.listed[place]

    def begin(self) -> None:
        """Make this sweep the folder's latest, bring home the spare runs, and clear what a killed one half wrote."""
        if (self.folder / "manifest.json").exists():
            read_manifest(self.folder)  # refuses to overwrite a stranger's
        try:
            drafts = [*self.folder.glob(".manifest.json.*.part"), *self.folder.glob("runs/.*.parquet.*.part")]
            for draft in [*drafts, *self.spare.glob(".*.part")]:
                draft.unlink(missing_ok=True)
            for path in self.spare.glob("*.parquet"):
                _write(self.folder / "runs" / path.name, partial(shutil.copyfile, path))
                path.unlink(missing_ok=True)
            _write(self.folder / "manifest.json", lambda draft: draft.write_text(json.dumps(self._manifest, indent=2)))
        except OSError as error:
            raise AbmError(f"Cannot save results in {self.folder}: {error.strerror}.") from error

    def save(self, entries: Iterable[Entry], *, in_spare: bool = False) -> None:
        """Write those of the entries that the folder lacks."""
        fresh: dict[str, Entry] = {}
        listing = []
        for entry in entries:
            place, labels, seed, record, key = entry
            if place in self.listed and self.listed[place].record is record:
                continue
            item: dict[str, Any] = {"place": place, "key": key, "labels": labels, "seed": seed}
            if record.error:
                item["failure"] = {"error": record.error, "traceback": record.traceback}
            elif key not in self.records and key not in fresh:
                fresh[key] = entry
                columns = {name: column.dtype.name for name, column in record.columns.items()}
                item |= {"about": record.about, "unsuited": record.unsuited, "rows": record.n_rows, "columns": columns}
            listing.append(item)
        if not listing:
            return
        rows = pa.Table.from_pandas(rows_of(list(fresh.values()), self._manifest["parameters"]), preserve_index=False)
        about = {"format": FORMAT, "sweep": self._manifest["id"], "versions": versions(), "runs": listing}
        rows = rows.replace_schema_metadata({"abm": json.dumps(about)})
        folder = self.spare if in_spare else self.folder / "runs"
        name = f"{time.time_ns()}-{uuid.uuid4().hex[:12]}.parquet"
        _write(folder / name, partial(pq.write_table, rows, write_page_checksum=True))
        self.records |= {key: entry.record for key, entry in fresh.items()}

    def _read(self, path: Path) -> None:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            about = json.loads(file.schema_arrow.metadata[b"abm"])
            check_format(about, path)
            names = list({name for item in about["runs"] for name in item.get("columns", ())})
            rows = file.read(names, use_threads=False)
        arrays = {name: rows[name].to_numpy() for name in names}
        start = 0
        for item in about["runs"]:
            if "rows" in item:
                stop = start + item["rows"]
                columns = {name: np.asarray(arrays[name][start:stop], kind) for name, kind in item["columns"].items()}
                self.records[item["key"]] = Record(item["about"], columns, item["unsuited"])
                start = stop
            if about["sweep"] == self._manifest["id"]:
                record = Record(**item.get("failure", {}))
                self.listed[item["place"]] = Entry(item["place"], item["labels"], item["seed"], record, item["key"])


def _write(path: Path, write: Callable[[Path], object]) -> None:
    """Write a file whole. A sweep that begins in the same folder at that moment clears the draft, so try again."""
    for tries_left in (2, 1, 0):
        try:
            with atomic_path(path) as draft:
                write(draft)
            return
        except FileNotFoundError:
            if not tries_left:
                raise


class IncompleteResults(UserWarning):
    """A saved table lacks some of its sweep's runs."""


def load_results(folder: str | Path, *, stale: bool = False) -> pd.DataFrame:
    """Return the table of the latest sweep in a folder, as far as it has come, running none of its code.

    Runs that stood on a file that has since changed are left out, unless `stale` is true. `table.attrs` holds the
    `failures`, and `notes` on anything else that the table lacks. Each is also given as a warning.
    """
    folder = Path(folder).expanduser()
    manifest = read_manifest(folder)
    store = Store(folder, manifest)
    entries = list(store.listed.values())
    notes = store.notes + unfinished(len(entries), manifest["runs"])
    if changed := changed_files(manifest):
        since = f"{', '.join(sorted({file['path'] for file in changed}))} changed since this sweep ran"
        current = [entry for entry in entries if not any(_stands_on(entry, file) for file in changed)]
        if not stale and not current:
            raise AbmError(f"The results in {folder} are stale: {since}. Run the sweep again.")
        fate = "are stale" if stale else "are left out"
        notes.append(f"{len(entries) - len(current):,} of the runs {fate}: {since}. Run the sweep again.")
        entries = entries if stale else current
    for scenario in manifest["scenarios"]:
        del scenario["settings"]  # they are there for a person to read
    table = table_of(entries, list(manifest["parameters"]), manifest["scenarios"], notes)
    lacks = list(table.attrs["notes"])
    if failures := table.attrs["failures"]:
        lacks.append(f'{len(failures):,} of the runs failed: see attrs["failures"].')
    for note in lacks:
        warnings.warn(note, IncompleteResults, stacklevel=2)
    return table


def _stands_on(entry: Entry, file: dict[str, Any]) -> bool:
    return bool(file["where"].items() <= entry.labels.items())
