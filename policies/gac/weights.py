"""Weights files: safetensors, with a checksum and a record of the training in their header. They need no torch."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load, save

import abm
from policies.gac.settings import Settings

FORMAT = 2
KEY = "incentive-abm/gac"

FORMAT_1_NAMES = {"leanings": "preferences", "pulls": "influence", "inertia": "habit", "log_blur": "log_temperature"}
"""What format 1 calls the critic's tensors."""

Arrays = dict[str, NDArray[Any]]
_Record = TypeVar("_Record", bound=BaseModel)


class Subject(BaseModel):
    """What a training practises on, and so what its weights memorise.

    Attributes:
        population: The `people_id` of the practice.
        terms: Its `population_id`, if the terms are more than the same budget at each step.
    """

    model_config = ConfigDict(frozen=True)

    network: str
    population: str
    budget: float
    users: int
    options: int
    terms: str = ""

    @classmethod
    def of(cls, practice: abm.Practice) -> Self:
        campaign = practice.campaign
        return cls(
            network=campaign.network.fingerprint,
            population=practice.people_id,
            budget=campaign.budget,
            users=campaign.network.n_users,
            options=campaign.n_options,
            terms="" if practice.population_id == practice.people_id else practice.population_id,
        )

    def has_people_of(self, other: Self) -> bool:
        return (self.network, self.population) == (other.network, other.population)


class Point(NamedTuple):
    """One point of the learning curve."""

    updates: int
    practice_steps: int
    score: float


class Header(BaseModel):
    """The checksum covers the whole file. Format 1 has none."""

    format: int
    checksum: str = ""


class Record(BaseModel):
    """How a file's weights came about, and how far their training has got."""

    settings: Settings
    subject: Subject
    seed: int
    updates: int = 0
    practice_steps: int = 0
    curve: list[Point] = []

    @property
    def finished(self) -> bool:
        return bool(self.curve) and self.curve[-1].updates >= self.settings.updates

    @property
    def plan(self) -> "Record":
        """This record as it was before the training began."""
        return Record(settings=self.settings, subject=self.subject, seed=self.seed)

    def report_curve(self, watch: abm.Watcher) -> None:
        """Show a watcher the learning curve so far."""
        for point in self.curve:
            watch(abm.Progress(point.updates / self.settings.updates, point.practice_steps, point.score))


@dataclass(frozen=True, eq=False)
class Weights(Generic[_Record]):
    path: Path | None
    record: _Record
    arrays: Arrays


def resume_path(out: Path) -> Path:
    """Return where an unfinished training keeps the rest of its state."""
    return out.with_name(f"{out.name}.resume")


def write_weights(path: Path, record: BaseModel, arrays: Arrays) -> None:
    header = Header(format=FORMAT, checksum=abm.BLANK_CHECKSUM).model_dump() | record.model_dump(mode="json")
    content = abm.with_checksum(save(arrays, {KEY: json.dumps(header, separators=(",", ":"))}))
    try:
        with abm.atomic_path(path) as draft:
            draft.write_bytes(content)
    except OSError as error:
        raise abm.AbmError(f"Could not save {path}: {error.strerror}. What was saved before is unharmed.") from None


def read_record(path: Path, kind: type[_Record]) -> _Record:
    """Read a file's header alone, which does not show whether the rest is undamaged."""
    if not path.is_file():
        raise abm.AbmError(f"There is no weights file at {path}. `abm train` makes one.")
    try:
        with safe_open(path, "numpy") as file:
            return kind.model_validate_json((file.metadata() or {}).get(KEY, ""))
    except SafetensorError as error:
        raise abm.AbmError(
            f"{path} is cut short, or is no safetensors file ({error}). Copy or train it again."
        ) from None
    except ValidationError:
        raise abm.AbmError(
            f"{path} has no record of a GAC training for this policy. Give a file that its training wrote."
        ) from None


def read_weights(path: Path, kind: type[_Record]) -> Weights[_Record]:
    """Read and check a file whose record is of this `kind`."""
    header = read_record(path, Header)
    if header.format not in (1, FORMAT):
        raise abm.AbmError(f"{path} has format {header.format}, but this version reads 1 and {FORMAT}. Train it again.")
    damaged = abm.AbmError(f"{path} is damaged: it does not match its checksum. Copy or train it again.")
    if header.format == FORMAT and not re.fullmatch("abm-sha256:[0-9a-f]{64}", header.checksum):
        raise damaged
    try:
        arrays = load(abm.read_checked(path))
    except ValueError:
        raise damaged from None
    except (SafetensorError, KeyError, TypeError) as error:  # a type of number that NumPy lacks
        raise abm.AbmError(f"The tensors in {path} cannot be read ({error}). Train it again.") from None
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise abm.AbmError(f"{path} is damaged: some of its weights are not numbers. Copy or train it again.")
    if header.format == 1:
        arrays = {_renamed(name): array for name, array in arrays.items()}
    return Weights(path, read_record(path, kind), arrays)


def _renamed(name: str) -> str:
    module, dot, last = name.rpartition(".")
    return module + dot + FORMAT_1_NAMES.get(last, last)
