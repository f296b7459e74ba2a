"""The source files behind a module, and their hashes."""

import ast
import hashlib
import threading
from functools import lru_cache
from importlib.util import find_spec, resolve_name
from pathlib import Path

from abm.files import file_hash as file_hash

_parsing = threading.Lock()  # in Python 3.11, ast.parse raises SystemError when two threads overlap


def text_hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def source_files(module: str) -> list[Path]:
    """Return the files of a module and of all that it imports from its own package, without running any."""
    top = module.partition(".")[0]
    spec = find_spec(top)
    if spec is None:
        return []
    root = Path(next(iter(spec.submodule_search_locations or [str(spec.origin)]))).parent
    found: dict[str, Path] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name in found or name.partition(".")[0] != top:
            continue
        stem, parent = root.joinpath(*name.split(".")), name.rpartition(".")[0]
        waiting.append(parent)
        for path, package in ((stem.with_suffix(".py"), parent), (stem / "__init__.py", name)):
            if path.is_file():
                found[name] = path
                waiting += _imports(path.read_bytes(), package)
    return [found[name] for name in sorted(found)]


@lru_cache(1024)
def _imports(source: bytes, package: str) -> list[str]:
    names = []
    with _parsing:
        tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{origin}.{alias.name}" for alias in node.names]
    return sorted(set(names))


def stamp(files: list[Path]) -> str:
    """Return a hash of source files, whatever their line endings."""
    return text_hash(*(path.read_bytes().splitlines() for path in files))
