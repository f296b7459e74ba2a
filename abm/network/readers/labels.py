"""Turn cells of text into users: type their labels, number them, and find those that are not what they seem."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from abm.arrays import IntArray
from abm.network.edges import first_true
from abm.network.readers.numbers import NO_VALUE, NUMBER
from abm.network.readers.rows import matches

_LEAST_OF_LENGTH = np.append([0, 0], 10 ** np.arange(1, 19))
"""By number of digits, the least whole number that needs no leading zero."""

_NOT_LABELS = {
    "^$": "a user is missing. Every row needs a source and a target.",
    r"^#(N/\pL|[¡¿]?\p{Lu}[\p{Lu}/0]+[!?])$": "a user is missing: {} is a spreadsheet's error.",  # in any language
    r"\n": "a label runs over several lines. Is a quote not closed?",
    r"^\d[.,]\d{1,5}E\+[1-9]\d$": "a spreadsheet has rounded the id {}. Enter and export the ids as text.",
    r"^\x{feff}": "{!r} starts with a byte-order mark, as where two files were joined. Delete the mark.",
}


class Doubt(NamedTuple):
    """What is odd about a user's label. A fatal doubt shows that the file is malformed."""

    user: int
    text: str
    fatal: bool = False


def as_integers(cells: pa.Array) -> pa.Array | None:
    """Return the cells as whole numbers if that loses nothing. "007" is not 7."""
    lengths = pc.binary_length(cells).to_numpy()
    longest = lengths.max(initial=0)
    if longest > 19 or not pc.all(pc.ascii_is_decimal(cells), min_count=0).as_py():
        return None
    try:
        values = pc.cast(cells, pa.int32() if longest < 10 else pa.int64())
    except pa.ArrowInvalid:
        return None
    return None if (values.to_numpy() < _LEAST_OF_LENGTH[lengths]).any() else values


def as_labels(texts: pa.Array | list[str]) -> pd.Index:
    """Return a file's labels: integers if all of them are, and otherwise the text itself."""
    cells = pa.array(texts, pa.string()) if isinstance(texts, list) else texts
    unsigned = pc.replace_substring_regex(cells, "^-([1-9])", r"\1")
    return pd.Index((cells if as_integers(unsigned) is None else cells.cast(pa.int64())).to_pandas())


def choose_labels(ids: list[str], names: list[str], notes: list[str]) -> pd.Index:
    """Label the nodes of a file by their names if each has one of its own, and otherwise by their ids."""
    if all(names) and len(set(names)) == len(ids):
        return as_labels(names)
    if any(names):
        notes.append("Labelled the users by their ids, since their names are repeated or missing.")
    return as_labels(ids)


def largest_id(blocks: list[pa.Array]) -> int | None:
    """Return the largest label, or None if some are text."""
    is_text = not blocks or any(block.type == pa.string() for block in blocks)
    return None if is_text else max(pc.max(block).as_py() for block in blocks)


def number_users(blocks: list[pa.Array]) -> tuple[IntArray, pd.Index]:
    """Number labels by first appearance. Return each cell's number, and the labels. This empties `blocks`."""
    codes = np.empty(sum(map(len, blocks)), np.int32)
    largest = largest_id(blocks)
    if largest is None:
        labels = as_labels(_number_by_hashing(blocks, pa.string(), codes))
    elif largest > 4 * len(codes):
        labels = pd.Index(_number_by_hashing(blocks, pa.int64(), codes).to_numpy())
    else:
        labels = pd.Index(_number_by_table(blocks, largest, codes))
    blocks.clear()
    pa.default_memory_pool().release_unused()  # for the sorting that follows
    return codes, labels


def _number_by_hashing(blocks: list[pa.Array], kind: pa.DataType, codes: IntArray) -> pa.Array:
    """Fill `codes` and return the labels. To lower the peak of memory, work in four rounds and free each one's text."""
    labels = pa.array([], kind)
    done, per_round = 0, len(blocks) // 4 + 1
    while blocks:
        # The labels found so far go first, and so keep their numbers.
        cells = pa.chunked_array([labels, *(block.cast(kind) for block in blocks[:per_round])])
        for chunk in cells.dictionary_encode()[len(labels) :].chunks:
            codes[done : done + len(chunk)] = chunk.indices
            done += len(chunk)
            labels = chunk.dictionary
        del blocks[:per_round], cells
        pa.default_memory_pool().release_unused()
    return labels


def _number_by_table(blocks: list[pa.Array], largest: int, codes: IntArray) -> IntArray:
    """Fill `codes` and return the labels. Small ids can index a table, which is several times faster than hashing."""
    code_of = np.full(largest + 1, -1, np.int32)
    labels, n_labels, done = [], 0, 0
    for block in map(np.asarray, blocks):
        block_codes = code_of.take(block, out=codes[done : done + len(block)], mode="clip")
        unseen = np.flatnonzero(block_codes < 0)
        order, new_labels = pd.factorize(block[unseen])
        block_codes[unseen] = n_labels + order
        code_of[new_labels] = n_labels + np.arange(len(new_labels))
        labels.append(new_labels)
        n_labels += len(new_labels)
        done += len(block)
    return np.concatenate(labels).astype(np.int64)


def doubt_labels(labels: pd.Index) -> list[Doubt]:
    """Find text labels that may not be what they seem."""
    cells = pa.array(labels.tolist(), pa.large_string())
    doubts = []
    for pattern, fault in _NOT_LABELS.items():
        if (at := first_true(matches(cells, pattern))) is not None:
            doubts.append(Doubt(at, fault.format(labels[at]), fatal=True))
    if (at := first_true(matches(cells, r"\s[#%]\s"))) is not None:
        doubts.append(Doubt(at, f'"{labels[at]}" was read as a user. A comment needs a line of its own.'))
    if (at := _first_list_of_users(cells)) is not None:
        doubts.append(Doubt(at, f'"{labels[at]}" was read as one user. If it lists several, give each a row.'))

    words = np.flatnonzero(~matches(cells, f"^{NUMBER}$"))
    has_few_words = 0 < len(words) <= min(3, len(labels) // 2)
    if has_few_words and labels[words].isin(NO_VALUE).all():
        doubts.append(Doubt(words[0], f'a user is missing: "{labels[words[0]]}" stands among numbers.', fatal=True))
    elif has_few_words and len(labels) > 10:
        doubts.append(Doubt(words[0], f'"{labels[words[0]]}" was read as a user, though most are numbers.'))
    elif (at := first_true(labels.isin(NO_VALUE))) is not None:
        doubts.append(Doubt(at, f'"{labels[at]}" was read as a user. If it marks a missing one, delete its rows.'))

    spellings = pd.Index((_plain_words(cells) if len(words) else _plain_numbers(cells)).to_pandas())
    if (twin := first_true(spellings.duplicated())) is not None:
        first, second = labels[spellings == spellings[twin]][:2]
        text = f"{first!r} and {second!r} count as two users. Spell each label one way."
        doubts.append(Doubt(twin, text, fatal=not len(words)))
    return doubts


def _first_list_of_users(cells: pa.Array) -> int | None:
    """Find a label such as "Bo, Cy" whose parts are all labels too."""
    lists = np.flatnonzero(matches(cells, "[,;|]"))
    if not len(lists):
        return None
    parts = pc.split_pattern_regex(cells.take(lists), r"\s*[,;|]\s*")
    is_stranger = pc.invert(pc.is_in(parts.flatten(), cells))
    with_strangers = pc.list_parent_indices(parts).filter(is_stranger).to_numpy()
    of_users = np.delete(lists, with_strangers)
    return int(of_users[0]) if len(of_users) else None


def _plain_words(cells: pa.Array) -> pa.Array:
    """Drop what a reader overlooks: letter case, forms of one character, invisible ones and a full stop."""
    return pc.replace_substring_regex(pc.utf8_lower(pc.utf8_normalize(cells, "NFKC")), r"\p{Cf}|\.+$", "")


def _plain_numbers(cells: pa.Array) -> pa.Array:
    """Write 1.0 and 1e0 as 1, which is surely the same user. 1.1 and 1.10, or 7 and 007, need not be."""
    is_whole = matches(cells, r"^\d{1,15}\.0+$|^\d(\.\d+)?[eE]\+?0?\d$")
    values = pc.if_else(is_whole, cells, None).cast(pa.float64())
    return pc.coalesce(values.cast(cells.type), cells)
