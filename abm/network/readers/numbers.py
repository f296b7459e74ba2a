"""Turn a column of text into numbers, however its country writes them."""

import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from abm.arrays import FloatArray, IntArray
from abm.errors import AbmError
from abm.network.edges import first_true
from abm.network.readers.rows import matches

WEIGHT_ADVICE = ' To ignore the weights, use --weight-column none (weight="none").'
NO_VALUE = ["NA", "N/A", "n/a", "NaN", "nan", "inf", "NULL", "null", "None", r"\N"]
NUMBER = r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?"
_GAP = " \u00a0\u202f'’"  # besides a point or a comma, these may stand between thousands


def is_number(cell: str) -> bool:
    # The pattern's time grows with the square of the length, and no double needs 400 digits.
    return len(cell) < 400 and re.fullmatch(NUMBER + " ?%?", cell) is not None


class _Unparsed(NamedTuple):
    cells: pa.Array
    lines: IntArray


class Numbers:
    """Gathers a column's numbers block by block, since only the whole column shows what its commas mean.

    Args:
        what, advice: How an error names a value, and how it ends.
        separator: The table's. Semicolons suggest a country where 1.234 may be a thousand.
        most: The largest value allowed. The least is 0.
    """

    def __init__(self, what: str, advice: str, decimal: str | None, separator: str = "", most: float = np.inf) -> None:
        self.what, self.advice, self.decimal, self.most = what, advice, decimal, most
        self._doubtful_marks = ",." if separator == ";" else ","
        self._blocks: list[FloatArray | _Unparsed] = []

    def add(self, cells: pa.Array, lines: IntArray, at_start: bool = False) -> None:
        block: FloatArray | _Unparsed = _Unparsed(cells, lines)
        if self.decimal == "." or (self.decimal is None and "." not in self._doubtful_marks):
            with suppress(pa.ArrowInvalid):
                block = self._checked(pc.cast(cells, pa.float64()), cells, lines)
        self._blocks.insert(0 if at_start else len(self._blocks), block)

    def values(self) -> FloatArray:
        decimal = self.decimal or self._evident_decimal()
        parts = [self._parse(*block, decimal) if isinstance(block, _Unparsed) else block for block in self._blocks]
        return np.concatenate(parts or [np.empty(0)])

    def _evident_decimal(self) -> str | None:
        """Return the decimal mark, if the numbers show just one. 1,234 does not show it."""
        unparsed = [block.cells for block in self._blocks if isinstance(block, _Unparsed)]
        evident = []
        for mark, other in (".,", ",."):
            by_head = rf"^([+-]?0?|\d{{4,}}|.*[{other}{_GAP}]\d{{3}})[{mark}]\d+[^.,]*$"  # 0,234 1234,567 1.234,567
            by_tail = rf"^\d+[{mark}](\d{{1,2}}|\d{{4,}}|\d+[eE].*)( ?%)?$"  # 1,23 1,2345 1,234e5
            if any(matches(cells, f"{by_head}|{by_tail}").any() for cells in unparsed):
                evident.append(mark)
        return evident[0] if len(evident) == 1 else None

    def _parse(self, cells: pa.Array, lines: IntArray, decimal: str | None) -> FloatArray:
        doubtful = rf"^[1-9]\d{{0,2}}[{self._doubtful_marks}]\d{{3}}( ?%)?$"
        if not decimal and (bad := first_true(matches(cells, doubtful))) is not None:
            raise AbmError(
                f'line {lines[bad]}: {self.what} is "{cells[bad]}", whose mark may be for decimals or thousands. '
                'Give the decimal mark with --decimal (decimal="," or ".").'
            )
        thousands = {".": f"[,{_GAP}]", ",": f"[.{_GAP}]", None: f"[{_GAP}]"}[decimal]
        grouped = pc.if_else(matches(cells, rf"^[1-9]\d{{0,2}}({thousands}\d{{3}})+([.,]\d*)?$"), cells, None)
        plain = pc.coalesce(pc.replace_substring_regex(grouped, thousands, ""), cells)
        plain = pc.replace_substring(plain, ",", ".")
        plain = pc.replace_substring_regex(plain, " ?%$", "e-2")
        plain = pc.if_else(matches(plain, f"^{NUMBER}$"), plain, "nan")
        return self._checked(pc.cast(plain, pa.float64()), cells, lines)

    def _checked(self, parsed: pa.Array, cells: pa.Array, lines: IntArray) -> FloatArray:
        values: FloatArray = np.array(parsed)
        if (bad := first_true(~np.isfinite(values) | (values < 0) | (values > self.most))) is None:
            return values
        cell = cells[bad].as_py()[:50]
        if np.isnan(values[bad]):
            fault = f'"{cell}", which is not a number' if cell else "missing"
        elif self.most < np.inf:
            fault = f"{cell}, but it should be in [0, {self.most:g}]"
        else:
            fault = f"{cell}, but {'influence cannot be negative' if values[bad] < 0 else 'it should be finite'}"
        raise AbmError(f"line {lines[bad]}: {self.what} is {fault}.{self.advice}")


def parse_weights(
    cells: list[str], lines: list[int], default: str, decimal: str | None, notes: list[str]
) -> FloatArray:
    """Return the weights in `cells`. An empty one takes the format's `default`, if that is not empty too."""
    if default and (missing := cells.count("")):
        notes.append(f"Gave the default weight, {default}, to {missing:,} of the edges.")
    numbers = Numbers("weight", WEIGHT_ADVICE, decimal)
    numbers.add(pa.array([cell or default for cell in cells], pa.string()), np.array(lines))
    return numbers.values()
