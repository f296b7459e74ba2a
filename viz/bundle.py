"""Gather the browser's side of a widget from `static/`."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

STATIC = Path(__file__).parent / "static"
_IMPORT = re.compile(r'^import .* from "\./(\w+)\.js";$', re.MULTILINE)


def bundle(entry: str) -> str:
    """Join an ES module and all that it imports into one, so their top-level names must differ.

    anywidget loads its code from a blob, where relative imports cannot work.
    """
    code: dict[str, str] = {}
    waiting = [entry]
    while waiting:
        name = waiting.pop()
        if name not in code:
            code[name] = (STATIC / f"{name}.js").read_text(encoding="utf-8")
            waiting += _IMPORT.findall(code[name])
    order = TopologicalSorter({name: _IMPORT.findall(text) for name, text in code.items()}).static_order()
    return "\n".join(_IMPORT.sub("", code[name]) for name in order)
