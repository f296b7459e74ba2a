"""Where the package keeps files, and how it writes them without harming any."""

import hashlib
import os
import re
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from abm.errors import AbmError

BLANK_CHECKSUM = "abm-sha256:" + "0" * 64
"""Put this text anywhere in a file's content, and `with_checksum` fills it in."""

_CHECKSUM = re.compile(rb"abm-sha256:[0-9a-f]{64}")
_LISTING = ".report-files"


def cache_dir() -> Path:
    """Return the folder for downloads and trained weights: `ABM_CACHE_DIR`, or the user's cache."""
    return Path(os.environ.get("ABM_CACHE_DIR") or user_cache_path("incentive-abm"))


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def with_checksum(content: bytes) -> bytes:
    """Replace the `BLANK_CHECKSUM` in a file's content by the hash of that content."""
    return content.replace(BLANK_CHECKSUM.encode(), f"abm-sha256:{hashlib.sha256(content).hexdigest()}".encode())


def read_checked(path: Path, *, text: bool = False) -> bytes:
    """Return a file's content. Raise `ValueError` if it has a checksum that it does not match."""
    content = path.read_bytes().replace(b"\r\n", b"\n") if text else path.read_bytes()  # git may change line endings
    if with_checksum(_CHECKSUM.sub(BLANK_CHECKSUM.encode(), content)) != content:
        raise ValueError(f"{path} does not match its checksum")
    return content


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None] = ()) -> None:
    """Refuse to save over an input, to save two things as one file, or to save where nothing can be written.

    Call it before the work begins. It leaves nothing behind.
    """
    taken = {_identity(path): "reads" for path in inputs if path}
    for path in filter(None, outputs):
        if (identity := _identity(path)) in taken:
            raise AbmError(f"This command already {taken[identity]} {path}. Save to another file.")
        taken[identity] = "writes"
        if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
            raise AbmError(f"Cannot save as {path}: it is {'read-only' if path.is_file() else 'not a plain file'}.")
        _check_writable(path.parent)


def check_folder(folder: Path, patterns: Iterable[str], inputs: Iterable[Path | None] = ()) -> None:
    """Refuse to fill a folder where that could replace an input, or a file that `fill_folder` did not leave there.

    Args:
        patterns: The names of the files to come, with wildcards where they are not known yet.
    """
    _check_writable(folder)
    ours = _written(folder)
    at_risk = sorted({path for pattern in patterns for path in folder.glob(pattern)})
    check_outputs({*at_risk, *ours}, inputs)
    if others := [path.name for path in at_risk if path not in ours]:
        raise AbmError(
            f"Saving in {folder} would replace {', '.join(others)}, which incentive-abm did not write or which "
            "changed since. Save to another folder, or move what is in the way."
        )


def fill_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Replace what the last call left in a folder by these files: all of them or, if one cannot be written, none."""
    check_folder(folder, files)
    outdated = _written(folder).difference(folder / name for name in files)
    listing = "".join(f"{hashlib.sha256(content).hexdigest()}  {name}\n" for name, content in files.items())
    drafts: dict[Path, Path] = {}
    try:
        for name, content in {**files, _LISTING: listing.encode()}.items():
            draft = drafts[folder / name] = _draft_of(folder / name)
            draft.write_bytes(content)
            _flush(draft)
        try:
            _put_in_place(drafts, outdated)
        except KeyboardInterrupt:  # too late to keep the old files
            _put_in_place(drafts, outdated)
            raise
    except OSError as error:
        raise AbmError(f"Cannot save in {folder}: {error.strerror}.") from error
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a path to write to. It replaces `path` whole when the block succeeds, and otherwise vanishes."""
    draft = _draft_of(path)
    try:
        yield draft
        _flush(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _draft_of(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{uuid.uuid4().hex}.part")


def _flush(path: Path) -> None:
    with path.open("rb+") as written:
        os.fsync(written.fileno())


def _put_in_place(drafts: Mapping[Path, Path], outdated: Iterable[Path]) -> None:
    for path in outdated:
        path.unlink(missing_ok=True)
    for path, draft in drafts.items():
        if draft.exists():
            draft.replace(path)


def _written(folder: Path) -> set[Path]:
    """Return the files that are still as `fill_folder` left them."""
    listing = folder / _LISTING
    lines = listing.read_text("utf-8", "replace").splitlines() if listing.is_file() else []
    hashes = {folder / Path(name).name: sha256 for sha256, _, name in (line.rpartition("  ") for line in lines)}
    if hashes and not any(hashes.values()):  # release 0.2.0 listed bare names, and not the runs
        hashes[folder / "report.parquet"] = ""
    return {path for path, sha256 in hashes.items() if path.is_file() and sha256 in ("", file_hash(path))}


def _identity(path: Path) -> object:
    """Return what all names of a file have in common, whether they differ by a link or by case."""
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()


def _check_writable(folder: Path) -> None:
    nearest = next(each for each in [folder, *folder.absolute().parents] if os.path.lexists(each))
    try:
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as trial:
            trial.write(b"room")
    except OSError as error:
        raise AbmError(f"Cannot save in {folder}: {error.strerror}.") from error
