"""Read a table with a row per user and a column per option."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from abm.errors import AbmError
from abm.network.files import errors_in
from abm.network.network import Network
from abm.network.tables import Column, Table, read_table
from abm.network.tables.cells import NO_VALUE
from abm.network.tables.header import SAMPLE
from abm.network.users import ROW_NUMBERS, USER, find_users, heads_users

_ADVICE = " If the column is not an option, delete it, or list the others in `options=`."


def read_preferences(
    path: str | Path,
    network: Network,
    *,
    user: Column | None = None,
    options: Sequence[Column] | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Return each user's preference for each option, in [0, 1], indexed by the network's labels.

    Args:
        path: Delimited text, xlsx or Parquet, plain or compressed, with exactly one row for each user.
        user: The column of labels. By default, the one that has most of the network's.
        options: The columns of preferences. By default, all the others.
        separator, decimal, sheet, encoding: As for `read_network`.
    """
    if not isinstance(network, Network):
        raise AbmError(f"Preferences are read for an abm.Network, not for a {type(network).__name__}.")
    if options is not None and (isinstance(options, str) or not isinstance(options, Sequence)):
        raise AbmError(f"options is {options!r}, but it should be a list of columns.")
    table = read_table(
        path, header=None, is_header=_is_header, separator=separator, decimal=decimal, sheet=sheet, encoding=encoding
    )
    with errors_in(table.file):
        key, users = find_users(table, user, network.labels)
        others = [place for place in range(len(table.names)) if place != key and _is_option(table, place)]
        places = others if options is None else [table.place(option) for option in options]
        titles = [table.names[place] or str(number) for number, place in enumerate(places, 1)]
        if len(titles) < 2 or len(set(titles)) < len(titles):
            raise AbmError(f"The options are {titles[:20]}, but there should be two or more, each with its own name.")
        columns = {}
        for title, place in zip(titles, places, strict=True):
            columns[title] = values = table.numbers(place, what := f'the preference for "{title}"', _ADVICE)
            table.refuse((values < 0) | (values > 1), place, f"{what} is {{}}, but it should be in [0, 1].{_ADVICE}")
        return network.align(pd.DataFrame(columns, users), "preferences")


def _is_header(cells: list[str]) -> bool:
    """Options may be called 1, 2, 3, and pandas calls them 0, 1, 2 under an empty corner."""
    return len(cells) > 1 and (heads_users(cells) or cells[1:3] == ["1", "2"] or cells[:3] == ["", "0", "1"])


def _is_option(table: Table, place: int) -> bool:
    """Leave out a column that is empty, numbers the rows, names the users in a second way, or holds remarks."""
    name, sample = table.names[place], table.text(place, SAMPLE).tolist()
    values = set(sample) - {""}
    is_count = len(values) in (0, len(sample)) and all(map(str.isdigit, values))
    if (is_count and ROW_NUMBERS.fullmatch(name)) or USER.fullmatch(name[:40]):
        return False
    has_words = any(re.search(r"[^\W\d]{2}", value) for value in values.difference(NO_VALUE))
    return not has_words or any(re.match(r"\W?\d", value) for value in values)
