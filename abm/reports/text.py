"""Keep users' text as text in spreadsheets and LaTeX."""

import re
import textwrap
from collections.abc import Iterable, Mapping

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # or, like the star, it would be read as an argument of the row end before it
    "*": "{*}",
    "±": r"$\pm$",
    "†": r"\dag{}",
    "–": "--",
    "\n": " ",
    "\r": " ",
}


def csv_text(table: pd.DataFrame) -> str:
    """Return a table as CSV, without its index. Text that a spreadsheet would run gets a leading apostrophe."""
    safe = table.rename(columns=_escape_formula)
    for place in range(safe.shape[1]):
        column = safe.iloc[:, place]
        if not pd.api.types.is_numeric_dtype(column):
            safe.isetitem(place, column.astype(object).map(_escape_formula))
    return str(safe.to_csv(index=False, lineterminator="\r\n"))


def _escape_formula(value: object) -> object:
    risky = isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if risky else value


def latex_text(tables: Mapping[str, pd.DataFrame], text_columns: int, notes: Iterable[str] = ()) -> str:
    """Return tables of strings as one booktabs `tabular`, each under its heading if it has one."""
    escapes = str.maketrans(_LATEX)
    columns = list(dict.fromkeys(name for table in tables.values() for name in table))

    def row(cells: Iterable[object]) -> str:
        return " & ".join(str(cell).translate(escapes) for cell in cells) + r" \\"

    layout = "l" * text_columns + "r" * (len(columns) - text_columns)
    lines = [rf"\begin{{tabular}}{{{layout}}}", r"\toprule", row(columns)]
    for heading, table in tables.items():
        lines.append(r"\midrule")
        if heading:
            lines.append(rf"\multicolumn{{{len(columns)}}}{{l}}{{\emph{{{heading.translate(escapes)}}}}} \\")
        lines += map(row, table.reindex(columns=columns, fill_value="–").to_numpy())
    below = (rf"\par{{\footnotesize {note.translate(escapes)}}}" for note in notes)
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", *below, ""])


def plain_text(table: pd.DataFrame, text_columns: int) -> str:
    """Return a table of strings in aligned columns, whose titles wrap so as not to widen them."""
    widths = [max(map(len, [*title.split(), *cells])) for title, cells in table.items()]
    titles = [textwrap.wrap(title, width) for title, width in zip(table.columns, widths, strict=True)]
    height = max(map(len, titles))
    header = zip(*([""] * (height - len(lines)) + lines for lines in titles), strict=True)
    forms = [f"{{:{'<' if place < text_columns else '>'}{width}}}" for place, width in enumerate(widths)]
    return "\n".join("  ".join(forms).format(*row).rstrip() for row in [*header, *table.to_numpy()])
