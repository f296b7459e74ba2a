"""Load a class from a user's Python file, and tell a user's own code from what is installed."""

import atexit
import hashlib
import importlib
import sys
import sysconfig
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from importlib.metadata import entry_points
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import TypeVar

from abm.errors import AbmError, did_you_mean
from abm.files import file_hash
from abm.policy.sources import text_hash

_Base = TypeVar("_Base")

FIRST_LOADED = time.time()
"""An installed policy whose files are older than this is, in this process, as they say."""

_sources: dict[str, dict[Path, str]] = {}  # for each loaded file's module, the hash of it and of the files it imports
_sibling_modules: set[str] = set()
_folders: list[str] = []
_loading = threading.RLock()


def load_class(address: str, base: type[_Base]) -> type[_Base]:
    """Return the subclass of `base` at `file.py:Class`. A file with only one needs no class name."""
    stem, _, name = address.rpartition(".py")
    path, name = Path(f"{stem}.py").expanduser(), name.removeprefix(":")
    if not stem or not path.is_file():
        raise AbmError(f'There is no Python file at "{address}". Write it as file.py:ClassName.')
    with _loading:
        module = _load_module(path.resolve())
    classes = {
        key: value
        for key, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, base) and (name or value.__module__ == module.__name__)
    }
    if not name and len(classes) == 1:
        return classes.popitem()[1]
    if not name and classes:
        raise AbmError(f"{path} needs a class name. Choose from: {', '.join(classes)}.")
    if name not in classes:
        called = f' called "{name}". {did_you_mean(name, classes)}' if name else "."
        raise AbmError(f"{path} has no subclass of {base.__name__}{called}")
    return classes[name]


def plugin_sources(module: str) -> dict[Path, str]:
    """Return the files that a plugin file's module was made from, each with its hash at the time."""
    return _sources.get(module, {})


def is_own(module: ModuleType | None) -> bool:
    """Whether a module is a user's script, notebook or loose file, which another machine would not have."""
    if module is None or module.__name__ == "__main__" or module.__name__ in _sources:
        return True
    return is_own_file(module.__name__, getattr(module, "__file__", None))


@lru_cache(4096)
def is_own_file(module: str, file: str | None) -> bool:
    if file is None or not file.endswith(".py") or module.partition(".")[0] in _policy_packages():
        return False
    path = Path(file)
    return not (path.is_relative_to(sysconfig.get_path("stdlib")) or {"site-packages", "dist-packages"} & {*path.parts})


@cache
def _policy_packages() -> set[str]:
    """Return the packages that count as installed wherever they lie, as they may in an editable install."""
    return {"abm", *(entry.value.replace(":", ".").partition(".")[0] for entry in entry_points(group="abm.policies"))}


def _load_module(path: Path) -> ModuleType:
    """Run a file under a private name, so that it hides no installed package. After an edit it runs afresh."""
    source = path.read_bytes()
    name = "_abm_plugin_" + text_hash(str(path), source)[:16]
    if name in _sources and all(file.is_file() and file_hash(file) == was for file, was in _sources[name].items()):
        return sys.modules[name]
    _sources.pop(name, None)
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    try:
        with _importing_from(path.parent) as imported, _temporary_numba_cache():
            exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        where = f"{path}, line {lines[-1]}," if lines else path
        raise AbmError(f"{where} could not be loaded: {type(error).__name__}: {error}") from error
    _sources[name] = {path: hashlib.sha256(source).hexdigest()} | {file: file_hash(file) for file in imported}
    return module


@contextmanager
def _temporary_numba_cache() -> Iterator[None]:
    """numba would save a file's own `cache=True` functions with its private name, and fail to load them elsewhere."""
    from numba import config

    usual, config.CACHE_DIR = config.CACHE_DIR, scratch_folder()
    try:
        yield
    finally:
        config.CACHE_DIR = usual


@cache
def scratch_folder() -> str:
    """Return a temporary folder that lasts as long as this process."""
    folder = TemporaryDirectory(prefix="abm-")
    atexit.register(folder.cleanup)
    return folder.name


@contextmanager
def _importing_from(folder: Path) -> Iterator[list[Path]]:
    """Let a file import others in its folder, as they are now, and list afterwards those that it did."""
    while _sibling_modules:
        sys.modules.pop(_sibling_modules.pop(), None)
    if str(folder) not in sys.path or str(folder) in _folders:
        # After the installed packages, so as to shadow none, but before the folders of other plugins.
        _folders[:] = [str(folder), *(other for other in _folders if other != str(folder))]
        sys.path[:] = [entry for entry in sys.path if entry not in _folders] + _folders
    importlib.invalidate_caches()
    before, imported = set(sys.modules), list[Path]()
    # Python would trust its bytecode over an edit of the same length made within the same second.
    usual, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield imported
    finally:
        sys.dont_write_bytecode = usual
        for name in sorted(sys.modules.keys() - before - _sources.keys()):
            file = getattr(sys.modules[name], "__file__", None)
            if file and is_own_file(name, file) and Path(file).resolve().is_relative_to(folder):
                _sibling_modules.add(name)
                imported.append(Path(file).resolve())
