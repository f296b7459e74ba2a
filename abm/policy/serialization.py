"""Pickle a policy for a worker that may have none of the user's files."""

import hashlib
import io
import marshal
import sys
import threading
from abc import ABCMeta
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import cache, cached_property, lru_cache
from pathlib import Path
from types import CodeType, FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any

import cloudpickle

from abm.files import atomic_path
from abm.policy.plugins import is_own, scratch_folder

COPIES: dict[str, str] = {}
"""The true path of each file that this process reads from a copy, by the copy's path."""

_CachedFunction = type(cache(len))
_INTERPRETER_ATTRIBUTES = ("_abc_impl", "__slotnames__", "__firstlineno__")
_registry_lock = threading.Lock()


def pack(
    value: Any, files: Mapping[Path, bytes] | None = None, substitute: Callable[[Any], Any] | None = None
) -> bytes:
    """Pickle a value with the user's own code in it, and with the content of those of its paths that are in `files`.

    Each `pickle.loads` gives new copies of the user's classes and globals, so no run sees what another left there.
    With `substitute`, a `persistent_id`, the pickle is only for hashing.
    """
    pickler = _Pickler(buffer := io.BytesIO())
    pickler.files, pickler.substitute = files or {}, substitute
    with _registry_lock, ExitStack() as pickler.cleanup:
        pickler.dump(value)
    return buffer.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def persistent_id(self, value: Any) -> Any:
        return self.substitute and self.substitute(value)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Path) and value in self.files:
            return _file_with, (str(value), self.files[value])
        if isinstance(value, CodeType):  # cloudpickle would drop the file's name, which a traceback needs
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, cached_property):  # before Python 3.12 it holds a lock
            return cached_property, (value.func,), {"attrname": value.attrname}
        if isinstance(value, ModuleType | type | FunctionType | _CachedFunction):
            module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
            if is_own(module):
                if isinstance(value, _CachedFunction):
                    return _cached, (value.__wrapped__, value.cache_parameters())
                if isinstance(value, type) and (type(value) in (type, ABCMeta) or self.substitute):
                    return _reduce_class(value)
                loaded = module and sys.modules.get(module.__name__) is module
                if module and loaded and module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                    cloudpickle.register_pickle_by_value(module)
                    self.cleanup.callback(cloudpickle.unregister_pickle_by_value, module)
        return super().reducer_override(value)


def _reduce_class(kind: type) -> tuple[Any, ...]:
    """Have each load build the class anew, where cloudpickle would hand back the one that it knows."""
    members = {
        name: member
        for name, member in sorted(vars(kind).items())
        if name not in _INTERPRETER_ATTRIBUTES and not isinstance(member, GetSetDescriptorType | MemberDescriptorType)
    }
    first = {name: members.pop(name) for name in ("__slots__", "__orig_bases__") if name in members}
    return type(kind), (kind.__name__, kind.__bases__, first), members, None, None, _set_members


def _set_members(kind: type, members: dict[str, Any]) -> None:
    for name, member in members.items():
        setattr(kind, name, member)


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def _file_with(name: str, content: bytes) -> Path:
    """Return the file of this name or, if it is absent or has changed, a copy with the content that it had."""
    if (path := Path(name)).is_file() and path.read_bytes() == content:
        return path
    copy = Path(scratch_folder(), hashlib.sha256(content).hexdigest(), path.name)
    if not copy.exists():
        with atomic_path(copy) as draft:
            draft.write_bytes(content)
    COPIES[str(copy)] = name
    return copy
