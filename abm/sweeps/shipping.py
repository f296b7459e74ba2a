"""Pack what a run needs for a worker that may have none of the user's files."""

import hashlib
import io
import marshal
import pickle
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from abm.policy.plugins import is_own

_CachedFunction = type(cache(len))
_registry = threading.Lock()


@dataclass(frozen=True, eq=False)
class Parcel:
    """Bytes that go by their hash, so that a worker who has them need not be sent them again."""

    data: bytes

    @cached_property
    def name(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


def pack(value: Any, files: Mapping[Path, Parcel] | None = None) -> Parcel:
    """Pickle a value with the user's own code in it. Each of the `files` is left for `unpack` to find."""
    buffer = io.BytesIO()
    pickler = _Packer(buffer, files or {})
    with _registry:
        try:
            pickler.dump(value)
        finally:
            for module in pickler.registered:
                cloudpickle.unregister_pickle_by_value(module)
    return Parcel(buffer.getvalue())


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, buffer: io.BytesIO, files: Mapping[Path, Parcel]) -> None:
        super().__init__(buffer)
        self.files = files
        self.registered: list[ModuleType] = []

    def persistent_id(self, value: Any) -> tuple[str, str] | None:
        return (str(value), self.files[value].name) if isinstance(value, Path) and value in self.files else None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # cloudpickle would drop the file's name, which a traceback needs
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, cached_property):  # before Python 3.12 it holds a lock
            return cached_property, (value.func,), {"attrname": value.attrname}
        if isinstance(value, ModuleType | type | FunctionType | _CachedFunction):
            module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
            if is_own(module):
                if isinstance(value, _CachedFunction):
                    return _cached, (value.__wrapped__, value.cache_parameters())
                self._send_whole(module)
        reduced = super().reducer_override(value)
        if isinstance(value, type) and isinstance(reduced, tuple) and "skeleton" in reduced[0].__name__:
            # Without its tracking id a class is built anew at each load, so no run sees what another left on it.
            make_class, (*definition, _tracking_id, extra), *state = reduced
            return make_class, (*definition, None, extra), *state
        return reduced

    def _send_whole(self, module: ModuleType | None) -> None:
        loaded = module is not None and sys.modules.get(module.__name__) is module
        if module and loaded and module.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            self.registered.append(module)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def unpack(data: bytes, parcels: Mapping[str, bytes]) -> tuple[Any, dict[str, str]]:
    """Return a packed value, and the true path of each file for which a copy stands in."""
    originals = {}

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, file: tuple[str, str]) -> Path:
            path, name = Path(file[0]), file[1]
            if path.is_file() and path.read_bytes() == parcels[name]:
                return path
            copy = Path(_scratch().name, name, path.name)
            if not copy.exists():
                copy.parent.mkdir(exist_ok=True)
                copy.write_bytes(parcels[name])
            originals[str(copy)] = file[0]
            return copy

    return Unpacker(io.BytesIO(data)).load(), originals


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="abm-")
