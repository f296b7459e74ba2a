"""Hash a policy, an agent class or an option by what a worker would be sent, so that saved work is reused safely.

That is a user's own code as it stands in memory, with the globals that it reads, and installed code by its files.
A value whose pickle differs from one process to the next is only computed again.
"""

import dis
import hashlib
import sys
import uuid
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, TypeVar

from numba.extending import is_jitted

from abm.policy.plugins import is_own, is_own_file, plugin_sources
from abm.policy.serialization import pack
from abm.policy.sources import OUR_PACKAGES, package_hash, source_files


class Identity:
    """Hashes values, and notes the `packages` (with their hashes) and the source `files` that they stand on.

    Installed subclasses of `bases` go by their package's hash, and other installed things by name.
    """

    def __init__(self, bases: tuple[type, ...]) -> None:
        self._bases, self.packages, self.files = bases, dict[str, str](), set[Path]()

    def of(self, value: Any) -> str:
        try:
            return hashlib.sha256(pack(value, substitute=self._substitute)).hexdigest()
        except Exception:  # it cannot be pickled, so nothing is known to equal it
            return uuid.uuid4().hex

    def _substitute(self, value: Any) -> Any:
        """Return what to pickle in place of a value whose own pickle would say too much or too little."""
        if type(value) in (str, tuple):  # pickle tells equal ones apart by their address
            return value.encode(errors="surrogatepass") if isinstance(value, str) else list(value)
        if type(value) in (set, frozenset, TypeVar):  # their pickles hold an order or an id that varies
            return [type(value), *([] if isinstance(value, TypeVar) else sorted(value, key=repr))]
        if isinstance(value, CodeType):  # without its line numbers
            imports = [each.argval for each in dis.get_instructions(value) if each.opname == "IMPORT_NAME"]
            own = [self.of_package(name) for name in imports if _is_own_import(name.partition(".")[0])]
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_exceptiontable, own]
        if isinstance(value, type | FunctionType) and is_own(module := sys.modules.get(value.__module__)):
            if value.__module__ != "__main__" and (file := getattr(module, "__file__", None)):
                self.files |= {Path(file), *plugin_sources(value.__module__)}
        elif isinstance(value, type) and issubclass(value, self._bases):
            return [value.__module__, value.__qualname__, self.of_package(value.__module__), value.__bases__]
        elif hasattr(type(value), "__torch_function__"):
            return value.detach().cpu().double().numpy()
        elif is_jitted(value):
            return [value.py_func]
        return None

    def of_package(self, module: str) -> str:
        if (name := module.partition(".")[0]) not in self.packages:
            self.packages[name] = package_hash(name)
        if name not in OUR_PACKAGES:  # an upgrade must not close the results made before it
            self.files.update(source_files(name))
        return self.packages[name]


def _is_own_import(name: str) -> bool:
    spec = None if name in ("", "__main__") else find_spec(name)
    return spec is not None and is_own_file(name, spec.origin)
