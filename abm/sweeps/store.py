"""A sweep's folder: `manifest.json`, which describes the latest sweep, and Parquet files under `runs/`.

A file is written whole under a new name and never changed, so neither a kill nor a second sweep can harm one.
Its rows are those of the table. Its metadata says which run they belong to, and lists the runs that failed or
were taken over from an earlier sweep.
"""

import json
import platform
import time
import uuid
import warnings
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from abm.errors import AbmError
from abm.files import BLANK_CHECKSUM, atomic_path, check_outputs, file_hash, read_checked, with_checksum
from abm.sweeps.table import Entry, Record, rows_of, table_of

FORMAT = 1
MANIFEST, REPORTED_RUNS = "manifest.json", "report.parquet"
_STORED = {"about", "unsuited", "seconds", "details"}
_PACKAGES = ("incentive-abm", "mesa", "networkx", "numba", "numpy", "pandas", "pyarrow", "scipy", "torch")


class Store:
    """What a folder holds, as far as the sweep with this manifest is concerned.

    Attributes:
        records: Every finished run by its key, whichever sweep it came from.
        listed: This sweep's entries by their place, failures included.
        notes: A line for each file that could not be read.
    """

    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        self.folder, self._manifest = folder.resolve(), manifest
        self.records: dict[str, Record] = {}
        self.listed: dict[int, Entry] = {}
        self.notes: list[str] = []
        for path in sorted(self.folder.glob("runs/*.parquet")):  # oldest first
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
        """Make this sweep the folder's latest, and clear what a killed one half wrote."""
        if (self.folder / MANIFEST).exists():
            read_manifest(self.folder)  # refuses to overwrite a stranger's
        elif (self.folder / REPORTED_RUNS).exists():
            raise AbmError(f"{self.folder} holds a comparison. Save the sweep to another folder.")
        check_outputs([self.folder / MANIFEST, self.folder / "runs" / uuid.uuid4().hex])
        for draft in [*self.folder.glob(f".{MANIFEST}.*.part"), *self.folder.glob("runs/.*.parquet.*.part")]:
            draft.unlink(missing_ok=True)
        manifest = {"format": FORMAT, **self._manifest, "versions": _versions(), "checksum": BLANK_CHECKSUM}
        self._write(MANIFEST, with_checksum(json.dumps(manifest, indent=2, default=str).encode()))

    def save(self, entries: Iterable[Entry]) -> None:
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
                item |= {"rows": len(record.columns.get("step", ())), "columns": columns}
                item |= {name: getattr(record, name) for name in _STORED}
            listing.append(item)
        if not listing:
            return
        rows = pa.Table.from_pandas(rows_of(list(fresh.values()), self._manifest["parameters"]), preserve_index=False)
        about = {"format": FORMAT, "sweep": self._manifest["id"], "versions": _versions(), "runs": listing}
        content = parquet_bytes(rows.replace_schema_metadata({"abm": json.dumps(about)}))
        self._write(f"runs/{time.time_ns()}-{uuid.uuid4().hex[:12]}.parquet", content)
        self.records |= {key: entry.record for key, entry in fresh.items()}

    def _write(self, name: str, content: bytes, tries: int = 3) -> None:
        try:
            with atomic_path(self.folder / name) as draft:
                draft.write_bytes(content)
        except OSError as error:
            if isinstance(error, FileNotFoundError) and tries > 1:  # a sweep that has just begun cleared the draft
                return self._write(name, content, tries - 1)
            raise AbmError(f"Cannot save results in {self.folder}: {error.strerror}. Mend that, and resume.") from error

    def _read(self, path: Path) -> None:
        with pq.ParquetFile(pa.BufferReader(read_checked(path)), page_checksum_verification=True) as file:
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
                self.records[item["key"]] = Record(columns=columns, **{key: item[key] for key in _STORED & item.keys()})
                start = stop
            if about["sweep"] == self._manifest["id"]:
                record = Record(**item.get("failure", {}))
                self.listed[item["place"]] = Entry(item["place"], item["labels"], item["seed"], record, item["key"])


def parquet_bytes(table: pa.Table) -> bytes:
    """Return a table as a Parquet file with a checksum over all of it, which `read_checked` verifies."""
    with pq.ParquetWriter(sink := pa.BufferOutputStream(), table.schema) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"checksum": BLANK_CHECKSUM})
    return with_checksum(sink.getvalue().to_pybytes())


def read_manifest(folder: Path) -> dict[str, Any]:
    if not (path := folder / MANIFEST).is_file():
        raise AbmError(f"{folder} holds no sweep: it has no {MANIFEST}. Give the `out` folder of a sweep.")
    with suppress(ValueError, KeyError, TypeError):
        check_format(json.loads(path.read_bytes()), path)
        manifest: dict[str, Any] = json.loads(read_checked(path, text=True))
        if manifest.keys() >= {"id", "parameters", "runs", "scenarios", "files"}:
            return manifest
    raise AbmError(
        f"{path} is not a sweep's manifest. Use another folder or, if it is damaged, delete it and "
        "run the sweep again: the saved runs will be kept."
    )


def check_format(about: dict[str, Any], path: Path) -> None:
    if (found := about["format"]) != FORMAT:
        raise AbmError(f"{path} has format {found!r}, but this version reads {FORMAT}. Upgrade incentive-abm.")


@cache
def _versions() -> dict[str, str]:
    installed = {package: next(iter(distributions(name=package)), None) for package in _PACKAGES}
    return {"python": platform.python_version()} | {name: found.version for name, found in installed.items() if found}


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
    entries, notes = list(store.listed.values()), store.notes
    now = {path: file_hash(Path(path)) for path in {file["path"] for file in manifest["files"]} if Path(path).is_file()}
    if changed := [file for file in manifest["files"] if now.get(file["path"], file["sha256"]) != file["sha256"]]:
        since = f"{', '.join(sorted({file['path'] for file in changed}))} changed since this sweep ran"
        current = [run for run in entries if not any(file["where"].items() <= run.labels.items() for file in changed)]
        if not stale and not current:
            raise AbmError(f"The results in {folder} are stale: {since}. Run the sweep again.")
        fate = "are stale" if stale else "are left out"
        notes.append(f"{len(entries) - len(current):,} of the runs {fate}: {since}. Run the sweep again.")
        entries = entries if stale else current
    people = [{key: each[key] for key in each if key != "settings"} for each in manifest["scenarios"]]
    total = manifest["runs"] - len(store.listed) + len(entries)
    table = table_of(entries, list(manifest["parameters"]), people, total)
    table.attrs["notes"] += notes
    failed = len(table.attrs["failures"])
    for note in table.attrs["notes"] + [f'{failed:,} of the runs failed: see attrs["failures"].'] * bool(failed):
        warnings.warn(note, IncompleteResults, stacklevel=2)
    return table
