"""Recognise the tables and labels that would pass for an edge list's, and give the wrong network."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from abm.arrays import IntArray
from abm.errors import AbmError
from abm.network.columns import NAME_THE_ENDS, Columns
from abm.network.tables import Table
from abm.network.tables.cells import NO_VALUE, NUMBER, is_number, matches
from abm.network.tables.header import ROW_NAMES, SAMPLE, counts_rows

_NOT_LABELS = {
    r"^#(N/\pL|[¡¿]?\p{Lu}[\p{Lu}/0]+[!?])$": "a user is missing: {} is a spreadsheet's error.",  # in any language
    r"\n": "a label runs over several lines. Is a quote not closed?",
    r"^\d[.,]\d{1,5}E\+[1-9]\d$": "a spreadsheet has rounded the id {}. Enter and export the ids as text.",
    r"^\x{feff}": "a label starts with a byte-order mark, as where two files were joined. Delete the mark.",
}


def check_not_matrix(table: Table, used: list[int]) -> None:
    """Refuse an adjacency matrix, with or without a header and a column of names."""
    if len(used) < 3 or abs(len(table) - len(used)) > 1:
        return
    grid = np.column_stack([table.text(place, SAMPLE) for place in used[:SAMPLE]])
    names = np.array(table.names, object)[used[:SAMPLE]]
    for top, left in np.ndindex(1 if any(names) else 2, 2):
        if (size := len(table) - top) != len(used) - left:
            continue
        square = grid[top:, left:][: SAMPLE - 1, : SAMPLE - 1]
        no_tie = {cell for cell in set(square.flat) if re.fullmatch(r"(?i)(0([.,]0*)?(e\+0+)?|-|NA|false)?", cell)}
        weights = [
            cell for cell in set(square.flat) - no_tie if not re.fullmatch(r"(?i)1([.,]0*)?(e\+0+)?|x|true", cell)
        ]
        across = grid[0] if top else names
        has_same_sides = left and not is_number(across[0]) and list(across[1:20]) == list(grid[top:, 0][:19])
        is_symmetric = size > 3 and (square == square.T).all()  # three weighted edges may be so by chance
        is_plain = size > 2 and (not weights or no_tie.issuperset(square.diagonal()) or is_symmetric)
        if all(map(is_number, weights)) and (has_same_sides or is_plain):
            raise AbmError(
                f"This is an adjacency matrix: load it with abm.Network.from_scipy. Or is it edges? {NAME_THE_ENDS}"
            )


def check_columns(table: Table, used: list[int], columns: Columns, are_named: bool) -> list[str]:
    """Refuse columns that hold something other than users, unless they `are_named`. Return a note on a lesser doubt."""
    places = (columns.sources[0], columns.target, *columns.rivals, columns.target)
    sources, targets, third = (table.text(place, SAMPLE).tolist() for place in places[:3])
    names, first = [name.lower() for name in table.names], table.where(0)
    if 2 * sum(bool(re.fullmatch(r"<?[-=]+>|<[-=]+|[-–—]+|[<>→←↔]", cell)) for cell in targets) > len(targets):
        raise AbmError(f"{first}: an arrow stands where the target should. Replace the arrows with commas.")
    if names[0] == ROW_NAMES and not counts_rows(table.text(0, SAMPLE).tolist()):
        raise AbmError(f"{first}: there is a column more than the header names. If it holds row names, name it.")
    if are_named:
        return []
    ends = [names[place] for place in places[:2]]
    if "id" in names and {"label", "name"} & {*ends} and set(sources).isdisjoint(targets) and not table.typed:
        raise AbmError("This is a table of users, not of edges. Give the file that has a source and a target.")
    if all(re.fullmatch(r"[(\[][^)\]]*", cell) for cell in sources) and not table.typed:
        raise AbmError(f"{first}: each edge stands in brackets. Delete the brackets.")
    if all(cell.endswith(":") for cell in sources):
        raise AbmError(f'{first}: "{sources[0][:50]}" starts an adjacency list. Give each edge a row of two users.')
    for role, cells in (("targets", targets), ("sources", sources)):
        if all(map(is_number, cells)) and any(re.fullmatch(r"0[.,]0*[1-9]\d*|\d\.\d+[eE]-\d+", cell) for cell in cells):
            raise AbmError(f"The {role} look like weights: {cells[:3]}. Is a column missing? {NAME_THE_ENDS}")
    if not columns.rivals:
        return []

    is_counted = len(sources) > 3 and counts_rows(sources)
    if not all(name.isdigit() or not name for name in names):
        is_time = any(re.fullmatch("time|timestamp|date|datetime|day|week|month|year", name) for name in ends)
        # A third column may hold users too. Numbers do not show it, since a weight may equal an id.
        has_more_users = not any(map(is_number, third)) and not set(third).isdisjoint(sources)
        is_apart = not table.text(places[0]).isin(table.text(places[1])).any()
        has_more_users |= (
            table.n_index == 1
            and table.cells.index.has_duplicates
            and table.cells.index.isin(table.cells[places[0]]).any()
        )
        if is_time or has_more_users or is_apart or (is_counted and not set(third).isdisjoint(targets)):
            raise AbmError(f"It is not clear which of the columns {table.names[:12]} hold the users. {NAME_THE_ENDS}")
        return []
    for words, ids in ((sources[1:], targets[1:]), (targets[1:], sources[1:])):  # "1 knows 2", or "edge 1 2"
        is_relation = all(map(str.isalpha, words)) and all(map(str.isdigit, ids)) and set(ids) & set(third[1:])
        if is_relation or (len(used) > 4 and not table.typed):
            raise AbmError(f"It is not clear which of the {len(used)} columns hold the users. {NAME_THE_ENDS}")
    if table.separator == "," and len(used) == 4 and set(third) == {"0"} and columns.weight is not None:
        raise AbmError(f'{first}: commas seem to mark both columns and decimals. Write 0.5, or "0,5".')
    looks_like_users = 2 * len(set(third) & set(targets)) > len(set(third)) > 2
    if looks_like_users and (is_counted or (len(set(sources)) > 2 and set(sources).isdisjoint(targets))):
        return [f"Column 1 may hold row numbers or times, and columns 2 and 3 the users. {NAME_THE_ENDS}"]
    return []


def check_labels(table: Table, codes: IntArray, labels: pd.Index, may_be_header: bool) -> list[str]:
    """Raise if a label of text shows that a row is malformed, and return notes on those that look odd."""
    cells = pa.array(labels, pa.string())
    is_word, is_no_value = ~matches(cells, f"^{NUMBER}$"), labels.isin(NO_VALUE)
    is_stray = is_word & (is_word.sum() <= min(3, len(labels) // 2))
    faults = {fault: matches(cells, pattern) for pattern, fault in _NOT_LABELS.items()}
    faults['a user is missing: "{}" stands among numbers.'] = is_stray & is_no_value
    # What a reader overlooks: letter case, forms of one character, invisible ones, a full stop, and the end of 12.0.
    plain = pc.replace_substring_regex(pc.utf8_lower(pc.utf8_normalize(cells, "NFKC")), r"\p{Cf}|\.+0*$", "")
    is_list = matches(cells, "[,;|]")
    if is_list.any():
        parts = pc.split_pattern_regex(cells.filter(is_list), r"\s*[,;|]\s*")
        strangers = pc.list_parent_indices(parts).filter(pc.invert(pc.is_in(parts.flatten(), cells)))
        is_list[np.flatnonzero(is_list)[strangers]] = False
    is_alone = may_be_header and len(table) > 2 and codes[:, 1:].min() > 1
    doubts = {
        '"{}" was read as a user. A comment needs a line of its own.': matches(cells, r"\s[#%]\s"),
        '"{}" was read as a user. A comment needs a space after its mark.': matches(cells, "^[#%]") & may_be_header,
        '"{}" was read as one user. If it lists several, give each a row.': is_list,
        '"{}" was read as a user, though most are numbers.': is_stray,
        '"{}" was read as a user. If it marks a missing one, delete its rows.': is_no_value,
        '"{}" and an earlier spelling of it count as two users.': pd.Index(plain.to_pandas()).duplicated(),
        "these users appear nowhere else. If this is a header, use `header=True`.": np.array([is_alone]),
    }
    notes = []
    for text, marked in (faults | doubts).items():
        if marked.any():
            row = int((codes == marked.argmax()).any(axis=0).argmax())
            notes.append(f"{table.where(row)}: {text.format(labels[marked.argmax()])}")
            if text in faults:
                raise AbmError(notes[0])
    return notes
