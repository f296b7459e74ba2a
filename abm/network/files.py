"""Get at a file's content, whether it is plain, compressed or in an archive."""

import bz2
import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple, TextIO

from abm.errors import AbmError

MAX_BYTES = 64 * 10**9
MAX_GROWTH = 200
ANY_GROWTH_UP_TO = 50 * 10**6
"""A small file may unpack to this many bytes, and a larger one to `MAX_GROWTH` times its size."""

_COMPRESSORS: dict[str, Callable[[Path], Any]] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.error, tarfile.TarError)
_PAPERWORK = re.compile(r"(?i)(^|/)(\.[^/]|__MACOSX|(readme|licen[cs]e|meta\.|ent\.|rel\.)[^/]*$)|/$")
_BINARY = re.compile(rb"%PDF-|(?!\xff\xfe|\xfe\xff|\0?([^\0]\0){3})[^\0-\x08]{0,999}[\0-\x08]")  # UTF-16 is not


class File(NamedTuple):
    """A plain file, the name that the user knows it by, its first bytes, and the wrappers that it came in."""

    path: Path
    name: str
    start: bytes
    wrappers: list[str]
    encoding: str | None

    @property
    def is_workbook(self) -> bool:
        return self.start.startswith(b"PK\x03\x04")

    @property
    def is_parquet(self) -> bool:
        return self.start.startswith(b"PAR1\x15")

    def read(self, size: int = -1) -> str:
        with self.text() as stream:
            return stream.read(size)

    def text(self) -> TextIO:
        if _BINARY.match(self.start):
            raise AbmError(
                "This is not a network or a table, but a picture, a document, an old .xls or a damaged archive."
            )
        try:
            return self.path.open(encoding=self.encoding or "utf-8-sig")
        except (LookupError, TypeError):
            raise AbmError(f'No encoding is called {self.encoding!r}. Western Windows uses "cp1252".') from None


@contextmanager
def errors_in(name: str) -> Iterator[None]:
    """Start the message of any error that is raised in the block with a file's name."""
    try:
        yield
    except (AbmError, OSError) as error:
        if not name or str(error).startswith(name):
            raise
        raise AbmError(f"{name}{',' if str(error).startswith('line ') else ':'} {error}") from None


@contextmanager
def opened(source: str | Path, encoding: str | None) -> Iterator[File]:
    if not isinstance(source, str | PathLike):
        raise AbmError(f"Expected the path of a file, not {type(source).__name__}.")
    path = Path(source).expanduser()
    if not path.is_file():
        raise AbmError(f"{path} is a folder, not a file." if path.is_dir() else f"There is no file at {path}.")
    with errors_in(path.name), ExitStack() as stack:
        try:
            plain, wrappers = _unpack(path, stack)
        except _DAMAGE as error:
            raise AbmError(f"The file cannot be unpacked ({error}). Download or save it again.") from None
        try:
            yield File(plain, path.name, stack.enter_context(plain.open("rb")).read(1 << 16), wrappers, encoding)
        except UnicodeError:
            raise AbmError(
                f"{path.name} is not {encoding or 'UTF-8'} text. Save it again as UTF-8 (in Excel, as CSV UTF-8), "
                "or name its encoding, such as cp1252, with `encoding=`."
            ) from None


def _unpack(path: Path, stack: ExitStack) -> tuple[Path, list[str]]:
    if (size := path.stat().st_size) > MAX_BYTES:
        raise AbmError(f"The file has {size:,} bytes, but the limit is {MAX_BYTES:,}.")
    wrappers: list[str] = []
    while inner := _inside(path, size, stack):
        wrappers.insert(0, inner[0])
        if len(wrappers) > 3:
            raise AbmError("The file is packed more than three times over. Unpack it first.")
        path = Path(stack.enter_context(TemporaryDirectory()), "content")
        with path.open("wb") as plain:
            while block := inner[1].read(1 << 20):
                plain.write(block)
                check_growth(plain.tell(), size)
    return path, wrappers


def _inside(path: Path, size: int, stack: ExitStack) -> tuple[str, IO[bytes]] | None:
    """Return the first of Python's wrappers that opens the file, and a stream of what it holds."""
    for wrapper, opener in _COMPRESSORS.items():
        with suppress(*_DAMAGE):
            if (stream := stack.enter_context(opener(path))).peek(1):
                return wrapper, stream
    if tarfile.is_tarfile(path):
        bundle = stack.enter_context(tarfile.TarFile(path))
        if stream := bundle.extractfile(_data_file([member.name for member in bundle if member.isfile()])):
            return "tar", stream
    if zipfile.is_zipfile(path):
        archive = stack.enter_context(zipfile.ZipFile(path))
        check_growth(sum(member.file_size for member in archive.infolist()), size)
        if "[Content_Types].xml" not in archive.namelist():  # which marks a workbook
            return "zip", stack.enter_context(archive.open(_data_file(archive.namelist())))
    return None


def _data_file(names: list[str]) -> str:
    data = [name for name in names if not _PAPERWORK.search(name)]
    data = [name for name in data if re.search(r"(?i)(^|/)out\.|edges[^/]*$|\.mtx$", name)] or data
    if len(data) != 1:
        raise AbmError(f"The archive should hold one data file, but it has {data[:8]}. Unpack the one you want.")
    return data[0]


def check_growth(unpacked_size: int, size: int) -> None:
    if unpacked_size > (limit := min(max(ANY_GROWTH_UP_TO, MAX_GROWTH * size), MAX_BYTES)):
        raise AbmError(f"The file unpacks to more than {limit:,} bytes, the limit for its size. Unpack it first.")
