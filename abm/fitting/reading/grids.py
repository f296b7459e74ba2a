"""Put a table's rows into arrays of steps by users."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from abm.arrays import FloatArray, IntArray
from abm.errors import AbmError, counted
from abm.fitting.reading.choices import NEVER, YES, is_binary, is_unknown, plain
from abm.fitting.reading.layout import Layout
from abm.fitting.reading.steps import Steps
from abm.network.tables import Table
from abm.network.tables.table import as_text

MOST_SPELLINGS = 500
MOST_ANSWERS = 100_000_000
"""Users times steps."""

StepReader = Callable[[pd.Index, Callable[[int], str], Callable[[IntArray], bool] | None], Steps]
"""`read_steps`, with the user's options filled in."""


class Grids(NamedTuple):
    """The parts of `Records` that depend on the layout, and each row's step: 0 where a row has no one step."""

    steps: Steps
    options: tuple[str, ...]
    choices: IntArray
    offers: FloatArray | None
    notes: list[str]
    row_steps: IntArray


def from_answers(table: Table, layout: Layout, users: IntArray, labels: pd.Index, steps_of: StepReader) -> Grids:
    """Read a long or a wide log, in which `users` holds each row's user."""
    steps, of_choices, of_offers = _steps(table, layout, users, steps_of)
    shape = _checked_shape(steps, labels)
    options, answers = _answers(table, list(layout.choices.values()))
    choices, offers = np.full(shape, -1, np.int16), np.full(shape, np.nan)
    for place, at, values in zip(layout.choices.values(), of_choices, answers, strict=True):
        _enter(table, place, choices, at * len(labels) + users, values, values >= 0, layout)
    for place, at in zip(layout.offers.values(), of_offers, strict=True):
        amounts = _amounts(table, place)
        _enter(table, place, offers, at * len(labels) + users, amounts, ~np.isnan(amounts), layout)
    offers[np.isnan(offers)] = 0
    if not (choices >= 0).any():
        raise AbmError("The log has no known choice.")

    to_come = int(np.any((choices >= 0) | (offers > 0), axis=1)[::-1].argmax())
    notes = [f"Took the last {counted(to_come, 'step')}, with no answer or offer, as still to come."] * bool(to_come)
    past = slice(len(choices) - to_come)
    steps = steps._replace(labels=steps.labels[past])
    row_steps = np.broadcast_to(of_choices[0], users.shape)
    return Grids(steps, options, choices[past], offers[past] if layout.offers else None, notes, row_steps)


def from_dates(table: Table, layout: Layout, users: IntArray, labels: pd.Index, steps_of: StepReader) -> Grids:
    """Read one date of adoption for each user."""
    assert layout.step is not None
    codes, texts = _distinct(table, layout.step)
    dated = np.array([not (plain(text) in NEVER or is_unknown(text)) for text in texts])
    if not dated.any():
        raise AbmError("Nobody has a date of adoption.")
    steps = steps_of(texts[dated], lambda text: table.where(int((codes == np.flatnonzero(dated)[text]).argmax())), None)
    n_steps, _ = _checked_shape(steps, labels)
    times, adopted_at = np.full(len(texts), n_steps), np.full(len(labels), -1)
    times[dated] = steps.codes
    _enter(table, layout.step, adopted_at, users, times[codes], np.ones(len(users), bool), layout)
    note = f"Users with no date were taken not to have adopted by step {steps.labels[-1]}, the last date."
    if dated.all():
        note = "Every user has a date. A missing row is unknown, so list those who have not adopted, with no date."
    choices = (np.arange(n_steps)[:, None] < adopted_at).astype(np.int16)
    return Grids(steps, ("yes", "no"), choices, None, [note], np.zeros_like(users))


def _distinct(table: Table, place: int) -> tuple[IntArray, pd.Index]:
    """Return a column's distinct texts, and each row's place among them."""
    column = table.cells[place]
    codes, values = pd.factorize(column.map(as_text) if column.dtype == object else column, use_na_sentinel=False)
    return codes, pd.Index([as_text(value) for value in values], dtype=object)


def _checked_shape(steps: Steps, labels: pd.Index) -> tuple[int, int]:
    if len(steps.labels) * len(labels) > MOST_ANSWERS:
        size = f"{counted(len(labels), 'user')} by {counted(len(steps.labels), 'step')}"
        raise AbmError(f"The log has {size}, but the limit is {MOST_ANSWERS:,} answers. Keep the latest steps.")
    return len(steps.labels), len(labels)


def _steps(table: Table, layout: Layout, users: IntArray, steps_of: StepReader) -> tuple[Steps, IntArray, IntArray]:
    """Return the steps, and those of the rows in each column of choices, and in each of offers."""
    if layout.kind == "wide":
        names = pd.Index([*layout.choices, *layout.offers], dtype=object)
        codes, texts = pd.factorize(names)
        steps = steps_of(texts, lambda _: "the header", lambda ordinals: len(set(ordinals)) < len(ordinals))
        at = steps.codes[codes][:, None]
        return steps, at[: len(layout.choices)], at[len(layout.choices) :]
    if layout.step is None:
        steps, codes = Steps(np.zeros(1, np.int64), pd.Index([1]), "no column of steps"), np.zeros(1, np.int64)
    else:
        codes, texts = _distinct(table, layout.step)
        table.refuse(
            texts.map(is_unknown).to_numpy(bool)[codes],
            layout.step,
            "the row names no step. Fill that in, or delete the row.",
        )

        def collide(ordinals: IntArray) -> bool:
            some = users < 20_000
            pairs = pd.DataFrame({"user": users[some], "time": codes[some]}).drop_duplicates()
            return bool(pairs.assign(time=ordinals[pairs["time"]]).duplicated().any())

        steps = steps_of(texts, lambda text: table.where(int((codes == text).argmax())), collide)
    at = steps.codes[codes][None]
    return steps, at, at[: len(layout.offers)]


def _answers(table: Table, places: list[int]) -> tuple[tuple[str, ...], list[IntArray]]:
    """Return the options, and each column's places among them."""
    columns = [_distinct(table, place) for place in places]
    for place, (_, texts) in zip(places, columns, strict=True):
        if len(texts) > MOST_SPELLINGS:
            raise AbmError(
                f'"{table.names[place]}" has {len(texts):,} different values, so it holds no choices. '
                "Name the column that does with `choice=`."
            )
    counts = pd.concat([pd.Series(np.bincount(codes), texts) for codes, texts in columns]).groupby(level=0).sum()
    counts = counts[[not is_unknown(text) for text in counts.index]].sort_values(ascending=False, kind="stable")
    others = counts[[not is_binary(text) for text in counts.index]].sum()
    options: tuple[str, ...]
    if others <= min(max(2, 0.003 * counts.sum()), 0.1 * counts.sum()):  # so few are slips, and no third option
        for place, (codes, texts) in zip(places, columns, strict=True):
            table.refuse(
                ~texts.map(is_binary).to_numpy(bool)[codes],
                place,
                'the choice is "{}", but the others are yes or no. Leave an unknown answer blank.',
            )
        options, code_of = ("yes", "no"), {text: int(plain(text) not in YES) for text in counts.index}
    else:
        spelled = {plain(text): text for text in counts.index[::-1]}
        keys = list(dict.fromkeys(map(plain, counts.index)))
        options, code_of = tuple(spelled[key] for key in keys), {text: keys.index(plain(text)) for text in counts.index}
    return options, [np.array([code_of.get(text, -1) for text in texts], np.int16)[codes] for codes, texts in columns]


def _amounts(table: Table, place: int) -> FloatArray:
    """Return a column of offers, with NaN where none is given."""
    if table.cells[place].dtype.kind not in "biuf":
        texts = table.text(place)
        table.cells[place] = texts.mask(texts.str.lower().isin(["-", "–", "—", "none", "no"]), "")
    amounts = (
        table.parse(place)[0] if table.cells[place].dtype.kind == "f" else table.numbers(place, "the offer", gaps=True)
    )
    table.refuse((amounts < 0) | (amounts > 1e15), place, "the offer is {}, but it should be money from 0 up.")
    return amounts


def _enter(
    table: Table, place: int, grid: np.ndarray, cells: IntArray, values: np.ndarray, given: np.ndarray, layout: Layout
) -> None:
    """Put a column's values into their cells. Rows may repeat or complete each other, but not disagree."""
    flat, rows = grid.reshape(-1), np.flatnonzero(given)[::-1]
    earlier = flat[cells[rows]]
    flat[cells[rows]] = np.where(earlier >= 0, earlier, values[rows])
    if (differs := given & (flat[cells] != values)).any():
        row = int(differs.argmax())
        first = int((given & (cells == cells[row])).argmax())
        user, here, there = (as_text(table.cells.iat[at]) for at in [(row, layout.user), (row, place), (first, place)])
        other = f'{table.where(first)} has "{there}"' if first != row else "another column differs"
        advice = (
            "Name the column of steps with `step=`" if layout.kind == "long" and layout.step is None else "Keep one"
        )
        raise AbmError(
            f'{table.where(row)}: "{table.names[place]}" is "{here}" for user "{user}", '
            f"but {other} for the same step. {advice}."
        )
