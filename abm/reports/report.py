"""A report on many runs: its tables, its figures, and the files that hold them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from io import BytesIO
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from abm.errors import AbmError
from abm.files import check_folder, fill_folder, read_checked
from abm.reports import page
from abm.reports.statistics import CONFIDENCE, Condition, head_to_head, policies_in, split_conditions
from abm.reports.tables import Table, interval_notes, mark_notes, tables_of, tournament_table
from abm.reports.text import csv_text, latex_text, plain_text
from abm.sweeps.store import FORMAT, MANIFEST, REPORTED_RUNS, check_format, load_results, parquet_bytes
from abm.sweeps.table import beside_groups

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_FIGURES = 12
"""Of each kind. A larger grid has all its tables, but figures only for its first settings."""

_Item = TypeVar("_Item")

_TABLES = ("summary", "differences", "lasting", "groups", "credits", "tournament*")
_FIGURES = ("over-time", "over-time-[0-9]*", "against-*", "tournament*")
_FILES = [
    *("report.html", "steps.csv", REPORTED_RUNS),
    *(f"{name}.{kind}" for name in _TABLES for kind in ("csv", "tex")),
    *(f"{name}.{kind}" for name in _FIGURES for kind in ("png", "svg", "pdf")),
]


class Report:
    """Means with confidence intervals, paired differences and figures for a table of runs.

    Attributes:
        table: One row per run and step.
        notes: Lines to show above the tables.
        failures: The runs that failed, and so are missing.
        source: The comparison's folder that it was read from, if any.
        seconds: The median time of a run without compiling, by policy, if it is known.
        keeps_runs: Whether `save` also writes the runs, from which `abm.report(folder)` makes the report again.
    """

    keeps_runs = False

    def __init__(
        self,
        table: pd.DataFrame,
        notes: Sequence[str] = (),
        hidden: Collection[str] = (),
        published: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self.conditions = [
            replace(condition, published={policy: figures[place] for policy, figures in (published or {}).items()})
            for place, condition in enumerate(split_conditions(table, hidden))
        ]
        self.table = table[~table["policy"].isin(hidden)].reset_index(drop=True)
        self.failures: list[dict[str, Any]] = list(table.attrs.get("failures", ()))
        self.notes = [*notes, *table.attrs.get("notes", ())]
        self.seconds: dict[str, float] = {}
        self.source: Path | None = None
        self._all_runs = table
        self._arguments = {"notes": list(notes), "hidden": list(hidden), "published": published}

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row per setting and policy, best first. A `_ci` column is half of a 95% interval."""
        return self._stacked("ranking")

    @cached_property
    def differences(self) -> pd.DataFrame:
        """One row per setting and pair of policies: the paired difference in mean adopters, and its `ci`."""
        table = self._stacked("differences")
        notes = self.summary.groupby("policy")["note"].first()
        return table.assign(note=table["policy"].map(notes), against_note=table["against"].map(notes))

    @cached_property
    def groups(self) -> pd.DataFrame:
        """One row per setting, policy and group of users, for runs that were made with `by`."""
        return self._stacked("groups")

    @cached_property
    def credits(self) -> pd.DataFrame:
        """The users who brought in most under each setting and policy, for runs that were made with `attribution`."""
        return self._stacked("credits")

    @cached_property
    def tournaments(self) -> dict[str, Table]:
        """Each policy's lead over each rival, by the title of the other settings, where the rivals are swept."""
        return {title: tournament_table(rows) for title, rows in self._head_to_head.items()}

    @cached_property
    def figures(self) -> dict[str, "Figure"]:
        """The matplotlib figures, by the name of their files."""
        from abm.reports import figures  # matplotlib is slow to import

        styles = figures.styles_for(self.conditions)
        drawn = {name: figures.over_time(each, styles) for name, each in _numbered("over-time", self.conditions)}
        for setting in self.conditions[0].settings:
            numeric = [each for each in self.conditions if isinstance(each.settings[setting], Real)]
            for name, series in _numbered(f"against-{setting.replace('_', '-')}", _series(numeric, setting).items()):
                drawn[name] = figures.against(setting, *series, styles)
        for name, (title, rows) in _numbered("tournament", self._head_to_head.items()):
            drawn[name] = figures.tournament(title, rows, styles)
        return drawn

    def shown(self) -> Iterator[tuple[str, Sequence[str], list[Table]]]:
        """Yield what a screen has room for: headings, each with lines on the people and some tables."""
        for title, table in self.tournaments.items():
            yield title, (), [table]
        for condition in [] if self.tournaments else self.conditions[:MAX_FIGURES]:
            tables = [table for name, table in tables_of(condition, self.seconds).items() if name != "differences"]
            yield condition.title, condition.people.get("about", ()), tables
        if len(self.conditions) > MAX_FIGURES and not self.tournaments:
            yield f"The report has {len(self.conditions) - MAX_FIGURES:,} more settings.", (), []

    def __repr__(self) -> str:
        lines = list(self.notes)
        for title, _, tables in self.shown():
            lines += ["", title]
            for table in tables:
                lines += [
                    *["", table.title] * bool(table.title),
                    plain_text(table.cells, table.text_columns),
                    *table.notes,
                ]
        return "\n".join([*lines, *self._failure_notes()]).strip()

    def _repr_html_(self) -> str:
        parts = [page.tag("p", note) for note in [*self.notes, *self._failure_notes()]]
        for title, _, tables in self.shown():
            parts += [page.tag("h4", title), *map(_table_html, tables)]
        return "\n".join(parts)

    def html(self) -> str:
        """Return the report as one self-contained page."""
        return page.page("Incentive policies compared", self._sections())

    def save(self, folder: str | Path) -> Path:
        """Write report.html, the tables as CSV and LaTeX, and the figures as PNG, SVG and PDF. Return the page.

        An earlier report there is replaced whole or not at all, and no other file is touched.
        """
        folder = Path(folder).expanduser()
        with_runs = self.keeps_runs or self.source == folder.resolve()
        _check_kind(folder, with_runs)
        tables = {"summary": self.summary, "differences": self.differences, "steps": self.table}
        tables |= {name: table for name in ("groups", "credits") if len(table := getattr(self, name))}
        tables |= dict(_numbered("tournament", self._head_to_head.values()))
        files = {f"{name}.csv": csv_text(table).encode() for name, table in tables.items()}
        files |= {f"{name}.tex": text.encode() for name, text in self._latex()}
        for name, figure in self.figures.items():
            files[f"{name}.svg"] = self._svgs[name]
            files |= {f"{name}.{kind}": _rendered(figure, kind) for kind in ("png", "pdf")}
        if with_runs:
            runs = self._all_runs.copy()
            runs.attrs |= {"format": FORMAT, "report": self._arguments}
            files[REPORTED_RUNS] = parquet_bytes(pq.read_table(pa.BufferReader(runs.to_parquet())))
        fill_folder(folder, files | {"report.html": self.html().encode()})
        return folder / "report.html"

    @cached_property
    def _svgs(self) -> dict[str, bytes]:
        return {name: _rendered(figure, "svg") for name, figure in self.figures.items()}

    @cached_property
    def _tables(self) -> list[dict[str, Table]]:
        return [tables_of(condition) for condition in self.conditions]

    @cached_property
    def _head_to_head(self) -> dict[str, pd.DataFrame]:
        contested = [each for each in self.conditions if each.rivals and "rivals" in each.settings]
        return {title: head_to_head(conditions) for title, conditions in _series(contested, "rivals").items()}

    def _failure_notes(self) -> list[str]:
        return [f"{len(self.failures):,} of the runs failed, and are missing"] if self.failures else []

    def _latex(self) -> Iterator[tuple[str, str]]:
        policies = policies_in(self.conditions)
        notes = (note for each in self.conditions for note in interval_notes(each))
        on_intervals = dict.fromkeys(note for note in notes if not note.startswith("abm "))  # a paper needs no hints
        headings = [each.title if len(self.conditions) > 1 else "" for each in self.conditions]
        for name in dict.fromkeys(name for tables in self._tables for name in tables):
            parts = {heading: each[name] for heading, each in zip(headings, self._tables, strict=True) if name in each}
            cells, first = {heading: table.cells for heading, table in parts.items()}, next(iter(parts.values()))
            yield name, latex_text(cells, first.text_columns, [*mark_notes(policies), *on_intervals])
        for name, table in _numbered("tournament", self.tournaments.values()):
            yield name, latex_text({"": table.cells}, 1, [*table.notes, *on_intervals])

    def _sections(self) -> Iterator[str]:
        yield from (page.tag("p", note) for note in self.notes)
        if self.summary["adopters_ci"].notna().any():
            yield page.tag("p", f"In the figures, bands and whiskers are {CONFIDENCE:.0%} confidence intervals.")
        yield from (page.tag("h2", line) for line in self._failure_notes())
        for failure in self.failures[:20]:
            yield page.tag("pre", "\n".join(f"{key}: {value}" for key, value in failure.items()))
        for title, table in self.tournaments.items():
            yield from (page.tag("h2", title), _table_html(table))
        over_time = [name for name, _ in _numbered("over-time", self.conditions)]
        for name, svg in self._svgs.items():
            if name not in over_time:
                yield page.image(svg, f"Mean adopters: {name.replace('-', ' ')}")
        if len(self.conditions) > MAX_FIGURES:
            yield page.tag("p", f"Only the first {MAX_FIGURES} of {len(self.conditions):,} settings have figures.")
        for place, condition in enumerate(self.conditions):
            ranking, *others = map(_table_html, self._tables[place].values())
            yield from (
                page.tag("h2", condition.title),
                page.tag("p", " ".join(condition.people.get("about", ()))),
                ranking,
            )
            if place < MAX_FIGURES:
                yield page.image(self._svgs[over_time[place]], "Each policy's course over time")
            yield from others

    def _stacked(self, part: str) -> pd.DataFrame:
        labels = [beside_groups(each.settings) if part == "groups" else each.settings for each in self.conditions]
        tables = [getattr(each, part).assign(**named) for each, named in zip(self.conditions, labels, strict=True)]
        stacked, settings = pd.concat(tables, ignore_index=True), list(labels[0])
        return stacked[[*settings, *stacked.columns.drop(settings)]]


def check_report_folder(folder: Path, inputs: Iterable[Path | None] = (), *, with_runs: bool) -> None:
    """Refuse, before anything runs, a folder where a report could not be saved or would do harm."""
    _check_kind(folder, with_runs)
    check_folder(folder, _FILES, inputs)


def _check_kind(folder: Path, with_runs: bool) -> None:
    """Keep two experiments out of one folder, where `abm report` would find only one."""
    if (folder / (MANIFEST if with_runs else REPORTED_RUNS)).exists():
        found = f"a sweep's {MANIFEST}" if with_runs else f"a comparison's {REPORTED_RUNS}"
        raise AbmError(f"{folder} holds {found}. Save to another folder.")


def _series(conditions: Iterable[Condition], setting: str) -> dict[str, list[Condition]]:
    """Return the sets of conditions that differ only in one setting, by the title of their other settings."""
    series = defaultdict(list)
    for condition in conditions:
        if pd.notna(condition.settings[setting]):
            others = {name: value for name, value in condition.settings.items() if name != setting}
            series[replace(condition, settings=others).title].append(condition)
    return {title: found for title, found in series.items() if len(found) > 1}


def _numbered(name: str, items: Collection[_Item]) -> Iterator[tuple[str, _Item]]:
    """Yield the first few items, each with the name of its files."""
    for number, item in zip(range(1, MAX_FIGURES + 1), items, strict=False):
        yield f"{name}-{number}" if len(items) > 1 else name, item


def _table_html(table: Table) -> str:
    heading = page.tag("h3", table.title) if table.title else ""
    notes = "".join(page.tag("p", note) for note in table.notes)
    return heading + page.table(table.cells, "pairs" if table.text_columns > 1 else None) + notes


def _rendered(figure: "Figure", kind: str) -> bytes:
    content = BytesIO()
    figure.savefig(content, format=kind, dpi=130)
    return content.getvalue()


def report(results: pd.DataFrame | str | Path, out: str | Path | None = None) -> Report:
    """Report on a table from `batch_run`, or on the folder of a sweep or a comparison. With `out`, save it there."""
    made = Report(results) if isinstance(results, pd.DataFrame) else _report_on(Path(results).expanduser())
    if out is not None:
        made.save(out)
    return made


def _report_on(folder: Path) -> Report:
    path = folder / REPORTED_RUNS
    if (folder / MANIFEST).exists():
        return Report(load_results(folder))
    if not path.is_file():
        raise AbmError(f"{folder} holds no results. Give a folder that `abm sweep`, `compare` or `reproduce` wrote.")
    try:
        table = pd.read_parquet(BytesIO(read_checked(path)))
        check_format(table.attrs, path)
        arguments = table.attrs.pop("report")
    except (OSError, ValueError, KeyError, pa.ArrowException) as error:
        raise AbmError(f"{path} cannot be read as saved runs. Run the command that wrote it again.") from error
    made = Report(table, **arguments)
    made.source = folder.resolve()
    return made
