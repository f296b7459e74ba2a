"""Turn cells of text into numbers and labels, however a country or a program writes them."""

import re
import unicodedata
from collections.abc import Hashable, Iterable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from abm.arrays import BoolArray, FloatArray, IntArray

NO_VALUE = ["NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", r"\N"]
NUMBER = r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?"
_NUMBER_OR_PERCENTAGE = re.compile(NUMBER + " ?%?")
_GAP = " \u00a0\u202f'’"  # besides a point or a comma, these may stand between thousands
_CURRENCY = rf"[{_GAP}]?(\p{{Sc}}|(?i:euros?|eur|usd|gbp|chf))[{_GAP}]?"
_LEAST_OF_LENGTH = np.append([0, 0], 10 ** np.arange(1, 19))
"""By number of digits, the least whole number that needs no leading zero."""


def is_number(cell: str) -> bool:
    # The pattern's time grows with the square of the length, and no double needs 400 digits.
    return len(cell) < 400 and _NUMBER_OR_PERCENTAGE.fullmatch(cell) is not None


def as_seen(text: str) -> str:
    """Write alike what looks alike: a no-break space, and an accent that macOS keeps apart from its letter."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ")


def matches(cells: pa.Array, pattern: str) -> BoolArray:
    return np.asarray(pc.match_substring_regex(cells, pattern), bool)


def parse_numbers(cells: pa.Array, decimal: str | None, doubtful_marks: str) -> tuple[FloatArray, BoolArray]:
    """Return the numbers, with NaN for other text, and which of them are in doubt, as 1,234 is if no other tells."""
    mark = decimal or _evident_decimal(cells[:100])
    with suppress(pa.ArrowInvalid):  # most columns need no patterns
        if mark == "," and not pc.any(pc.match_substring(cells, ".")).as_py():
            return np.array(pc.replace_substring(cells, ",", ".").cast(pa.float64())), np.zeros(len(cells), bool)
        if mark == "." or (mark is None and "." not in doubtful_marks):
            return np.array(cells.cast(pa.float64())), np.zeros(len(cells), bool)
    cells = pc.replace_substring_regex(cells, _CURRENCY, "")
    decimal = decimal or _evident_decimal(cells)
    in_doubt = matches(cells, rf"^-?[1-9]\d{{0,2}}[{doubtful_marks}]\d{{3}}( ?%)?$") & (decimal is None)
    thousands = {".": f"[,{_GAP}]", ",": f"[.{_GAP}]", None: f"[{_GAP}]"}[decimal]
    grouped = pc.if_else(matches(cells, rf"^-?[1-9]\d{{0,2}}({thousands}\d{{3}})+([.,]\d*)?$"), cells, None)
    plain = pc.coalesce(pc.replace_substring_regex(grouped, thousands, ""), cells)
    plain = pc.replace_substring_regex(pc.replace_substring(plain, ",", "."), " ?%$", "e-2")
    return np.array(pc.if_else(matches(plain, f"^{NUMBER}$"), plain, "nan").cast(pa.float64())), in_doubt


def _evident_decimal(cells: pa.Array) -> str | None:
    evident = []
    for mark, other in (".,", ",."):
        by_head = rf"^([+-]?0?|\d{{4,}}|.*[{other}{_GAP}]\d{{3}})[{mark}]\d+[^.,]*$"  # 0,234 1234,567 1.234,567
        by_tail = rf"^-?\d+[{mark}](\d{{1,2}}|\d{{4,}}|\d+[eE].*)( ?%)?$"  # 1,23 1,2345 1,234e5
        if matches(cells, rf"{by_head}|{by_tail}|^\d{{1,3}}([{other}]\d{{3}}){{2,}}$").any():  # 1.234.567
            evident.append(mark)
    return evident[0] if len(evident) == 1 else None


def as_integers(cells: pa.Array) -> pa.Array | None:
    """Return the cells as whole numbers if that loses nothing. "007" is not 7."""
    if not pc.all(pc.ascii_is_decimal(cells), min_count=0).as_py():
        return None
    lengths = np.asarray(pc.binary_length(cells))
    with suppress(pa.ArrowInvalid, IndexError):
        values = cells.cast(pa.int32() if lengths.max(initial=0) < 10 else pa.int64())
        return None if (np.asarray(values) < _LEAST_OF_LENGTH[lengths]).any() else values
    return None


def as_labels(texts: pa.Array | list[str]) -> pd.Index:
    """Return a file's labels: integers if all are, be it as pandas' 12.0 or R's 1e+05, and otherwise the text."""
    cells = pa.array(texts, pa.string())
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        return pd.Index(map(as_seen, cells.to_pylist()))
    powers = pc.if_else(matches(cells, r"^\d(\.\d+)?[eE]\+0\d$"), cells, None).cast(pa.float64())
    plain = pc.replace_substring_regex(pc.coalesce(powers.cast(pa.string()), cells), "[.,](00?|0000+)$", "")
    is_text = as_integers(pc.replace_substring_regex(plain, "^-([1-9])", r"\1")) is None
    return pd.Index((cells if is_text else plain.cast(pa.int64())).to_pandas())


def as_index(labels: Iterable[Hashable]) -> pd.Index:
    """Keep labels as they are. Left to itself, pandas would turn 1 and 2.5 into 1.0 and 2.5, and tuples into levels."""
    if isinstance(labels, pd.Index | np.ndarray):
        return pd.Index(labels)
    listed = list(labels)
    return pd.Index(listed, dtype=object if len(set(map(type, listed))) > 1 else None, tupleize_cols=False)


def find_labels(labels: pd.Index, keys: pd.Index) -> IntArray:
    """Return the place of each key among the labels, or -1. A file's "7" is user 7."""
    places: IntArray = labels.get_indexer(keys)
    if (places >= 0).all() or labels.dtype.kind == keys.dtype.kind == "i":
        return places
    texts, wanted = (pd.Index([as_seen(str(label)) for label in each.tolist()]) for each in (labels, keys))
    return np.where(places < 0, texts.get_indexer(wanted), places) if texts.is_unique else places
