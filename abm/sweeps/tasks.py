"""What passes between a sweep, its workers and its caller. This imports little, since a Dask worker only relays it."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from abm.model.users_model import Engine

TASK_SECONDS = 0.25
"""Short runs go out in tasks of about this length, so that the trip costs little and a kill loses little."""


class Setup(NamedTuple):
    """What a process is told with each task, since it may start before the sweep has been planned."""

    threads: int
    folder: Path
    import_path: list[str]


class Job(NamedTuple):
    """One run, as a worker is told of it. `people` and `policy` are the names of parcels."""

    people: str
    settings: dict[str, Any]
    policy: str
    seed: int


class Task(NamedTuple):
    """A few runs. `stamps` has the hash of each module that the worker imports, which must be the sender's."""

    jobs: list[Job]
    engine: Engine
    stamps: dict[str, str]


@dataclass(frozen=True, eq=False, slots=True)
class Record:
    """A run's `Result.about` and `Result.columns`; or why its policy did not suit it; or how it failed."""

    about: dict[str, str | int] = field(default_factory=dict)
    columns: dict[str, NDArray[Any]] = field(default_factory=dict)
    unsuited: str = ""
    error: str = ""
    traceback: str = ""

    @property
    def n_rows(self) -> int:
        return len(self.columns.get("step", ()))


@dataclass
class Reply:
    """What came of a task's first runs and how long each took; or, in `death`, how its worker ended."""

    records: list[Record] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    interrupted: bool = False
    death: str = ""


@dataclass(frozen=True)
class SweepProgress:
    """How far a sweep has come. `done` counts the `reused` and `failed` runs too; `message` is for the user."""

    done: int
    total: int
    reused: int
    failed: int
    message: str = ""

    @property
    def share(self) -> float:
        return self.done / self.total
