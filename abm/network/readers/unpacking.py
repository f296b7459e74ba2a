"""Get at a file's content, whether it is plain, compressed or in an archive."""

import bz2
import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple

from abm.errors import AbmError

MAX_BYTES = 64 * 10**9
MAX_GROWTH = 200
ANY_GROWTH_UP_TO = 50 * 10**6
"""A small file may unpack to this many bytes, and a larger one to `MAX_GROWTH` times its size."""

_COMPRESSORS: dict[bytes, tuple[str, Any]] = {
    rb"\x1f\x8b": ("gzip", gzip.open),
    rb"BZh\d1AY&SY": ("bzip2", bz2.open),
    rb"\xfd7zXZ": ("xz", lzma.open),
}
_PAPERWORK = re.compile(r"(?i)(^|/)(\.[^/]|__MACOSX|(readme|licen[cs]e|meta\.|ent\.|rel\.)[^/]*$)")
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
)


class Content(NamedTuple):
    """A plain file, the name that it goes by, its first bytes, and the wrappers that it came in."""

    path: Path
    name: str
    start: bytes
    wrappers: tuple[str, ...]


@contextmanager
def unpacked(file: str | Path) -> Iterator[Content]:
    """Yield a file's content. Any error raised in the block is given the file's name."""
    if not isinstance(file, str | PathLike):
        raise AbmError(f"Expected the path of a file, not {type(file).__name__}.")
    path = Path(file).expanduser()
    if not path.is_file():
        raise AbmError(f"{path} is a folder, not a file." if path.is_dir() else f"There is no file at {path}.")
    try:
        with ExitStack() as stack:
            yield _unwrap(path, stack)
    except UnicodeDecodeError:
        raise AbmError(f"{path.name} is not UTF-8 text. Save it again as UTF-8 (in Excel, as CSV UTF-8).") from None
    except (AbmError, OSError) as error:
        raise AbmError(f"{path.name}{',' if str(error).startswith('line ') else ':'} {error}") from None


def _unwrap(path: Path, stack: ExitStack) -> Content:
    if (size := path.stat().st_size) > MAX_BYTES:
        raise AbmError(f"The file has {size:,} bytes, but the limit is {MAX_BYTES:,}.")
    name = path.name
    wrappers: tuple[str, ...] = ()
    while len(wrappers) <= 3:
        with path.open("rb") as stream:
            start = stream.read(1 << 16)
        try:
            if (inner := _open_inside(path, name, start, size, stack)) is None:
                return Content(path, name, start, wrappers)
            wrapper, name, packed = inner
            wrappers = (wrapper, *wrappers)
            path = Path(stack.enter_context(TemporaryDirectory())) / "content"
            with packed, path.open("wb") as plain:
                while block := packed.read(1 << 20):
                    plain.write(block)
                    check_growth(plain.tell(), size)
        except _DAMAGE as error:
            raise AbmError(f"The file cannot be unpacked ({error}). Download or save it again.") from None
    raise AbmError("The file is packed more than three times over. Unpack it first.")


def _open_inside(path: Path, name: str, start: bytes, size: int, stack: ExitStack) -> tuple[str, str, IO[bytes]] | None:
    """Return the kind of wrapper, the name of what it holds and a stream of that; None if there is no wrapper."""
    for magic, (wrapper, opener) in _COMPRESSORS.items():
        if re.match(magic, start):
            return wrapper, re.sub(r"(?i)\.(gz|bz2|xz)$", "", name), opener(path)
    if start.startswith(b"PK\x03\x04"):
        archive = stack.enter_context(zipfile.ZipFile(path))
        check_growth(sum(member.file_size for member in archive.infolist()), size)
        if "[Content_Types].xml" in archive.namelist():
            return None  # a workbook
        name = _only([member.filename for member in archive.infolist() if not member.filename.endswith("/")])
        return "zip", PurePosixPath(name).name, archive.open(name)
    if start[257:263] in (b"ustar\0", b"ustar ") and b"\0" in start[:257]:
        bundle = stack.enter_context(tarfile.TarFile(path))
        name = _only([member.name for member in bundle if member.isfile()])
        if stream := bundle.extractfile(name):
            return "tar", PurePosixPath(name).name, stream
    return None


def _only(names: list[str]) -> str:
    """Return the one data file of an archive."""
    data = [name for name in names if not _PAPERWORK.search(name)]
    if len(data) > 1:
        data = [name for name in data if re.search(r"(?i)(^|/)out\.|edges[^/]*$|\.mtx$", name)] or data
    if len(data) != 1:
        raise AbmError(f"The archive should hold one data file, but it has {data[:8]}. Unpack the one you want.")
    return data[0]


def check_growth(unpacked_size: int, size: int) -> None:
    if unpacked_size > (limit := min(max(ANY_GROWTH_UP_TO, MAX_GROWTH * size), MAX_BYTES)):
        raise AbmError(f"The file unpacks to more than {limit:,} bytes, the limit for its size. Unpack it first.")
