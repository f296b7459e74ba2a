"""Read a campaign's log as people have it: long, wide, or one date of adoption for each user."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from abm.arrays import FloatArray, IntArray
from abm.errors import AbmError, counted
from abm.fitting.reading.choices import NEVER, YES, is_binary, is_unknown, plain
from abm.fitting.reading.layout import Layout, find_layout, heads_log
from abm.fitting.reading.records import Records
from abm.fitting.reading.steps import Period, Steps, read_steps
from abm.network.files import errors_in
from abm.network.tables import Column, Table, read_table
from abm.network.tables.table import as_text

__all__ = ["Records", "read_log"]

MOST_OPTIONS = 200
MOST_ANSWERS = 100_000_000
"""Users times steps."""

StepReader = Callable[[pd.Index, Callable[[int], str], Callable[[IntArray], bool] | None], Steps]


def read_log(
    source: str | Path | pd.DataFrame,
    target: object = None,
    *,
    user: Column | None = None,
    step: Column | None = None,
    choice: Column | None = None,
    offer: Column | None = None,
    dayfirst: bool | None = None,
    period: Period | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Records:
    """Read a log. `abm.fit` calls this itself; call it first to pass options, or to see how a file is understood.

    Args:
        source: A DataFrame, or a file of delimited text, xlsx or Parquet, plain or compressed.
        target: The choice that is paid for. It may wait until `abm.fit`.
        user, step, choice, offer: Those columns, by name or by number from 1, where their names do not tell.
        dayfirst: Whether 01/02/2024 is in February, where no other date tells.
        period: Gather dates by "day", "week", "month", "quarter" or "year". By default their rhythm decides.
        separator, decimal, sheet, encoding: As for `abm.read_network`.
    """
    if not isinstance(source, str | Path | pd.DataFrame):
        raise AbmError(f"A log is a file or a DataFrame, not {type(source).__name__}.")
    dialect = {"separator": separator, "decimal": decimal, "sheet": sheet, "encoding": encoding}
    table = read_table(source, is_header=heads_log, **dialect)

    def steps_of(texts: pd.Index, where: Callable[[int], str], collide: Callable[[IntArray], bool] | None) -> Steps:
        return read_steps(texts, where, dayfirst, period, collide)

    with errors_in(table.file):
        if not len(table):
            raise AbmError("The log has no rows.")
        name = None if target is None else as_text(target)
        records = _read(table, find_layout(table, name, user=user, step=step, choice=choice, offer=offer), steps_of)
        return records if target is None else records.aimed_at(target)


def _read(table: Table, layout: Layout, steps_of: StepReader) -> Records:
    (users,), labels = table.labels(layout.user)
    table.refuse(users < 0, layout.user, "the row names no user. Fill that in, or delete the row.")
    notes, lasting = list(table.notes), layout.kind == "dates of adoption"
    if lasting:
        steps, choices = _from_dates(table, layout, users, labels, steps_of)
        options, offers = ("yes", "no"), None
        notes.append(f"Users with no date were taken not to have adopted by step {steps.labels[-1]}, the last date.")
    else:
        steps, of_choices, of_offers = _steps(table, layout, users, steps_of)
        shape = _checked_shape(steps, labels)
        options, answers = _answers(table, list(layout.choices.values()))
        choices, offers = np.full(shape, -1, np.int16), np.full(shape, np.nan) if layout.offers else None
        for place, at, values in zip(layout.choices.values(), of_choices, answers, strict=True):
            _enter(table, place, choices, at * len(labels) + users, values, values >= 0, layout)
        for place, at in zip(layout.offers.values(), of_offers, strict=True):
            assert offers is not None
            amounts = _amounts(table, place)
            _enter(table, place, offers, at * len(labels) + users, amounts, ~np.isnan(amounts), layout)
        offers = None if offers is None else np.nan_to_num(offers, copy=False)
        filled = (choices >= 0).any(axis=1) | (offers is not None and offers.any(axis=1))
        if to_come := int(filled[::-1].argmax()):
            notes.append(f"Took the last {counted(to_come, 'step')}, with no answer or offer, as still to come.")
            choices, offers = choices[:-to_come], None if offers is None else offers[:-to_come]
            steps = steps._replace(labels=steps.labels[:-to_come])

    used = {layout.user, layout.step, *layout.choices.values(), *layout.offers.values()}
    if others := [f'"{name}"' for at, name in enumerate(table.names) if name and at not in used]:
        notes.append(f"Left out {', '.join(others[:8])}.{' `offer=` names a column of offers.' * (not layout.offers)}")
    counts = np.bincount(choices.ravel() + 1, minlength=len(options) + 1)
    if not counts[1:].any():
        raise AbmError("The log has no known choice.")
    roles = {
        "user": [layout.user],
        "step": [layout.step],
        "choice": layout.choices.values(),
        "offer": layout.offers.values(),
    }
    named = {role: [table.names[at] for at in places if at is not None] for role, places in roles.items()}
    about = {
        "format": f"{table.format}; {layout.kind}",
        "columns": ", ".join(
            f"{role} = {' ... '.join(dict.fromkeys([names[0], names[-1]]))}" for role, names in named.items() if names
        ),
        "users": f"{len(labels):,}",
        "steps": f"{len(steps.labels)}, from {steps.labels[0]} to {steps.labels[-1]} ({steps.about})",
        "choices": ", ".join(
            f"{name} ({count:,})" for name, count in zip(["unknown", *options[:12]], counts, strict=False)
        ),
        "offers": "none"
        if offers is None or not offers.any()
        else f"{np.count_nonzero(offers):,}, from {offers[offers > 0].min():g} to {offers.max():g}",
    }
    lines = table.cells.index[_first_rows(users, len(labels))]
    return Records(
        labels, steps.labels, options, choices, offers, lasting, table.unit, lines, None, about, tuple(notes)
    )


def _distinct(table: Table, place: int) -> tuple[IntArray, pd.Index]:
    """Return a column's distinct texts, and each row's place among them."""
    column = table.cells[place]
    codes, values = pd.factorize(column.map(as_text) if column.dtype == object else column, use_na_sentinel=False)
    return codes, pd.Index([as_text(value) for value in values], dtype=object)


def _first_rows(codes: IntArray, count: int) -> IntArray:
    rows = np.zeros(count, np.int64)
    rows[codes[::-1]] = np.arange(len(codes))[::-1]
    return rows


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
        if len(texts) > 3 * MOST_OPTIONS:
            raise AbmError(
                f'"{table.names[place]}" has {len(texts):,} different values, so it holds no choices. '
                "Name the column that does with `choice=`."
            )
    counts = pd.concat([pd.Series(np.bincount(codes), texts) for codes, texts in columns]).groupby(level=0).sum()
    counts = counts[[not is_unknown(text) for text in counts.index]].sort_values(ascending=False, kind="stable")
    if counts[[is_binary(text) for text in counts.index]].sum() > 0.97 * counts.sum():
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


def _from_dates(
    table: Table, layout: Layout, users: IntArray, labels: pd.Index, steps_of: StepReader
) -> tuple[Steps, IntArray]:
    assert layout.step is not None
    codes, texts = _distinct(table, layout.step)
    dated = np.array([text not in NEVER and not (plain(text) in NEVER or is_unknown(text)) for text in texts])
    if not dated.any():
        raise AbmError("Nobody has a date of adoption.")
    steps = steps_of(texts[dated], lambda text: table.where(int((codes == np.flatnonzero(dated)[text]).argmax())), None)
    n_steps, _ = _checked_shape(steps, labels)
    times, adopted_at = np.full(len(texts), n_steps), np.full(len(labels), -1)
    times[dated] = steps.codes
    _enter(table, layout.step, adopted_at, users, times[codes], np.ones(len(users), bool), layout)
    return steps, (np.arange(n_steps)[:, None] < adopted_at).astype(np.int16)
