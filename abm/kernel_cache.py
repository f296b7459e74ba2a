"""Keep a kernel's machine code on disk for as long as all the code that went into it stays the same.

numba watches only the kernel's own file, although it also compiles in the functions, constants and named tuples of
other files. It names a cache file after the function, so we add a hash of all those to the function's name.
"""

import dis
import hashlib
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.extending import is_jitted

_lock = threading.Lock()


def cache_on_disk(kernel: Any) -> None:
    """Switch a kernel's cache on at its first compilation, when all that it refers to has been defined."""
    function, compile_kernel = kernel.py_func, kernel.compile
    if function.__globals__.get("__spec__") is None:  # a script or plugin file, which no other process can import
        return

    def compile_cached(signature: Any) -> Any:
        with _lock:
            if "compile" in vars(kernel):
                _enable_cache(kernel, function)
                del kernel.compile  # any sooner, and another thread would pass by and compile with no cache
        return compile_kernel(signature)

    kernel.compile = compile_cached


def _enable_cache(kernel: Any, function: FunctionType) -> None:
    name, version = function.__qualname__, _hash(function)
    function.__qualname__ = f"{name}_v{version}"
    with suppress(RuntimeError, OSError):  # with nowhere to write, each process compiles for itself
        kernel.enable_caching()
        pattern = f"{Path(function.__code__.co_filename).stem}.{name}_v{'?' * len(version)}-*.nb[ic]"
        for path in Path(kernel.stats.cache_path).glob(pattern):
            if version not in path.name:
                path.unlink(missing_ok=True)


def _hash(function: FunctionType) -> str:
    digest, seen, waiting = hashlib.sha256(), dict[int, Any](), list[Any]([function])
    while waiting:
        value = waiting.pop()
        if isinstance(value, FunctionType | type):
            if id(value) in seen:
                continue
            seen[id(value)] = value
        content, parts = _split(value)
        digest.update(content if isinstance(content, bytes) else repr(content).encode())
        waiting += parts
    return digest.hexdigest()[:16]


def _split(value: Any) -> tuple[Any, list[Any]]:
    """Return a value's own content, and the values that it refers to."""
    if is_jitted(value):
        return sorted(value.targetoptions.items()), [value.py_func]
    value = getattr(value, "__wrapped__", value)  # as a numba intrinsic has
    if isinstance(value, FunctionType) and not value.__module__.startswith(("numpy", "numba")):
        records = filter(_is_record, [*value.__annotations__.values(), *value.__globals__.values()])
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return "function", [value.__code__, value.__defaults__, *cells, *records, *_globals_read(value)]
    if isinstance(value, CodeType):
        return (value.co_code, value.co_names, value.co_varnames), [value.co_consts]
    if _is_record(value):
        return value._fields, list(filter(_is_record, value.__annotations__.values()))
    if isinstance(value, np.ndarray):
        return value.tobytes(), [value.shape, str(value.dtype)]
    if isinstance(value, tuple):
        return len(value), list(value)
    return getattr(value, "__name__", value), []


def _is_record(value: Any) -> bool:
    return isinstance(value, type) and hasattr(value, "_fields") and issubclass(value, tuple)


def _globals_read(function: FunctionType) -> Iterator[Any]:
    for name, *attributes in _dotted_names(function.__code__):
        value = function.__globals__.get(name)
        for attribute in attributes:
            value = getattr(value, attribute, None) if isinstance(value, ModuleType | type) else value
        yield value


@cache
def _dotted_names(code: CodeType) -> list[list[str]]:
    """Return each global name that the code reads, with the attributes that it then takes, as in `rule.respond`."""
    names, chain = [], []
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            names.append(chain := [instruction.argval])
        elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            chain.append(instruction.argval)
        elif instruction.opname != "EXTENDED_ARG":
            chain = []
    return names + [name for inner in code.co_consts if isinstance(inner, CodeType) for name in _dotted_names(inner)]
