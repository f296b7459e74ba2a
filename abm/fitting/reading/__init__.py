"""Read a campaign's log as people have it: long, wide, or one date of adoption for each user."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from abm.arrays import IntArray
from abm.errors import AbmError
from abm.fitting.reading.grids import Grids, StepReader, from_answers, from_dates
from abm.fitting.reading.layout import Layout, find_layout, heads_log
from abm.fitting.reading.records import Records
from abm.fitting.reading.steps import Period, Steps, read_steps
from abm.network.files import errors_in
from abm.network.tables import Column, Table, read_table
from abm.network.tables.table import as_text

__all__ = ["Records", "read_log"]


def read_log(
    source: str | Path | pd.DataFrame,
    target: object = None,
    *,
    user: Column | None = None,
    step: Column | None = None,
    choice: Column | None = None,
    offer: Column | None = None,
    group: Column | None = None,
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
        group: A column that gives each user's team or the like. It joins the users' columns, as it last stood.
        dayfirst: Whether 01/02/2024 is in February, where no other date tells.
        period: Gather dates by "day", "week", "month", "quarter" or "year". By default their rhythm decides.
        separator, decimal, sheet, encoding: As for `abm.read_network`.
    """
    if not isinstance(source, str | Path | pd.DataFrame):
        raise AbmError(f"A log is a file or a DataFrame, not {type(source).__name__}.")
    table = read_table(
        source, is_header=heads_log, separator=separator, decimal=decimal, sheet=sheet, encoding=encoding
    )

    def steps_of(texts: pd.Index, where: Callable[[int], str], collide: Callable[[IntArray], bool] | None) -> Steps:
        return read_steps(texts, where, dayfirst, period, collide)

    with errors_in(table.file):
        if not len(table):
            raise AbmError("The log has no rows.")
        name = None if target is None else as_text(target)
        layout = find_layout(table, name, user=user, step=step, choice=choice, offer=offer, group=group)
        records = _read(table, layout, steps_of)
        return records if target is None else records.aimed_at(target)


def _read(table: Table, layout: Layout, steps_of: StepReader) -> Records:
    (users,), labels = table.labels(layout.user)
    table.refuse(users < 0, layout.user, "the row names no user. Fill that in, or delete the row.")
    lasting = layout.kind == "dates of adoption"
    grids = (from_dates if lasting else from_answers)(table, layout, users, labels, steps_of)

    notes, used = [*table.notes, *grids.notes], {place for places in layout.roles().values() for place in places}
    if others := [f'"{name}"' for at, name in enumerate(table.names) if name and at not in used]:
        hint = "" if layout.offers or lasting else " `offer=` names a column of offers."
        hint += " `group=` names one of teams or the like." if layout.group is None else ""
        notes.append(f"Left out {', '.join(others[:8])}.{hint}")
    first_rows = np.zeros(len(labels), np.int64)
    first_rows[users[::-1]] = np.arange(len(users))[::-1]
    return Records(
        labels=labels,
        steps=grids.steps.labels,
        options=grids.options,
        choices=grids.choices,
        offers=grids.offers,
        groups=None if layout.group is None else _latest(table, layout.group, users, grids.row_steps).set_axis(labels),
        lasting=lasting,
        unit=table.unit,
        lines=table.cells.index[first_rows],
        about=_about(table, layout, grids),
        notes=tuple(notes),
    )


def _latest(table: Table, place: int, users: IntArray, steps: IntArray) -> pd.Series:
    """Return each user's text in a column, from the latest of their rows that has one."""
    order = np.argsort(steps, kind="stable")
    texts = table.text(place).mask(table.is_gap(place)).iloc[order]
    return texts.groupby(users[order]).last().astype(object).rename(table.names[place] or "group")


def _about(table: Table, layout: Layout, grids: Grids) -> dict[str, str]:
    ends = {role: dict.fromkeys([places[0], places[-1]]) for role, places in layout.roles().items() if places}
    counts = zip(["unknown", *grids.options[:12]], np.bincount(grids.choices.ravel() + 1), strict=False)
    steps, paid = grids.steps.labels, np.empty(0) if grids.offers is None else grids.offers[grids.offers > 0]
    return {
        "format": f"{table.format}; {layout.kind}",
        "columns": ", ".join(f"{role} = {' ... '.join(table.names[at] for at in ends[role])}" for role in ends),
        "users": f"{grids.choices.shape[1]:,}",
        "steps": f"{len(steps)}, from {steps[0]} to {steps[-1]} ({grids.steps.about})",
        "choices": ", ".join(f"{name} ({count:,})" for name, count in counts),
        "offers": f"{len(paid):,}, from {paid.min():,.10g} to {paid.max():,.10g}" if len(paid) else "none",
    }
