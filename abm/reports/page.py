"""A report as one HTML page that needs nothing else. It has no script, and all text is escaped."""

from base64 import b64encode
from collections.abc import Iterable
from html import escape

import pandas as pd

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 68rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d5dae1 }
img { max-width: 100%; margin-top: 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin: 1rem 0 }
th, td { padding: .25rem .75rem; text-align: right; border-bottom: 1px solid #e8ebef }
th { vertical-align: bottom; border-color: #1c2430 }
tr > :first-child, .pairs tr > :nth-child(2) { text-align: left }
td:first-child { min-width: 9rem }
p { color: #4b5563; margin: .25rem 0 }
pre { background: #fdf0ee; border-left: 4px solid #c0392b; padding: .75rem; overflow-x: auto }
"""


def page(title: str, parts: Iterable[str]) -> str:
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style></head>\n<body>{tag('h1', title)}\n"
        + "\n".join(parts)
        + "\n</body></html>\n"
    )


def tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"


def table(cells: pd.DataFrame, kind: str | None = None) -> str:
    return str(cells.to_html(index=False, border=0, classes=kind, escape=True))


def image(svg: bytes, description: str) -> str:
    return f'<img alt="{escape(description)}" src="data:image/svg+xml;base64,{b64encode(svg).decode()}">'
