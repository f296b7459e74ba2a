"""The source files of a package, and their hash."""

import hashlib
import re
from importlib.util import find_spec
from pathlib import Path

OUR_PACKAGES = {"abm", "policies"}
_NOT_IN_A_RUN = re.compile(
    r"abm/(cli/|experiments/|reports/|fitting/reading/|network/(?!(network|topology|edges)\.py))"
)
"""What these read is hashed by its content, and what they show is not saved with a run."""


def text_hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def source_files(package: str) -> list[Path]:
    """Return the code and the shipped weights of a top-level package or module, without importing it."""
    if (spec := find_spec(package)) is None:
        return []
    if not spec.submodule_search_locations:
        return [Path(spec.origin)] if spec.origin and spec.has_location else []
    root = Path(next(iter(spec.submodule_search_locations)))
    files = sorted([*root.rglob("*.py"), *root.rglob("*.safetensors")], key=Path.as_posix)
    return [path for path in files if not _NOT_IN_A_RUN.match(path.relative_to(root.parent).as_posix())]


def package_hash(package: str) -> str:
    """Return a hash of a package's files, whatever their line endings."""
    contents = (path.read_bytes().replace(b"\r\n", b"\n") for path in source_files(package))
    return text_hash(*(hashlib.sha256(content).hexdigest() for content in contents))
