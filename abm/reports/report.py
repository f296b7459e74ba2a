"""A report on many runs: its tables, its figures, and the files that hold them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from abm.errors import AbmError
from abm.files import atomic_path
from abm.reports import page
from abm.reports.statistics import CONFIDENCE, Condition, split_conditions
from abm.reports.tables import differences_table, footnotes, ranking_table, stacked
from abm.reports.text import csv_text, latex_text
from abm.sweeps.manifest import FORMAT, check_format
from abm.sweeps.store import load_results

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_FIGURES = 12
"""Of each kind. A larger grid has all its tables, but figures only for its first settings."""

_RUNS_FILE = "report.parquet"


class Report:
    """Means with confidence intervals, paired differences and figures for a table of runs.

    Attributes:
        table: One row per run and step.
        notes: Lines to show above the tables.
        failures: The runs that failed, and so are missing.
    """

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
        self._all_runs = table
        self._arguments = {"notes": list(notes), "hidden": list(hidden), "published": published}

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row per setting and policy, best first. A `_ci` column is half of a 95% interval."""
        return self._stacked("ranking")

    @cached_property
    def differences(self) -> pd.DataFrame:
        """One row per setting and pair of policies: the paired difference in mean adopters, and its `ci`."""
        return self._stacked("differences")

    @cached_property
    def figures(self) -> dict[str, "Figure"]:
        """The matplotlib figures, by the name of their files."""
        from abm.reports import figures  # matplotlib is slow to import

        styles = figures.styles_for(self.conditions)
        drawn = {
            _numbered("over-time", place, len(self.conditions)): figures.over_time(condition, styles)
            for place, condition in enumerate(self.conditions[:MAX_FIGURES])
        }
        series = list(self._budget_series().items())[:MAX_FIGURES]
        for place, (title, conditions) in enumerate(series):
            drawn[_numbered("against-budget", place, len(series))] = figures.against_budget(title, conditions, styles)
        return drawn

    def html(self) -> str:
        """Return the report as one self-contained page."""
        return page.page("Incentive policies compared", self._sections())

    def save(self, folder: str | Path) -> Path:
        """Write report.html, the tables as CSV and LaTeX, and the figures as PNG, SVG and PDF. Return the page."""
        tables = {"summary": self.summary, "differences": self.differences, "steps": self.table}
        files = {f"{name}.csv": csv_text(table).encode() for name, table in tables.items()}
        setting_columns = 1 if len(self.conditions) > 1 else 0
        all_notes = dict.fromkeys(note for each in self.conditions for note in footnotes(each))
        notes = [note for note in all_notes if note.startswith(("*", "±"))]  # those that explain a sign in the table
        files["summary.tex"] = latex_text(stacked(self.conditions, ranking_table), 1 + setting_columns, notes).encode()
        files["differences.tex"] = latex_text(stacked(self.conditions, differences_table), 2 + setting_columns).encode()
        for name, figure in self.figures.items():
            files[f"{name}.svg"] = self._svgs[name]
            files |= {f"{name}.{kind}": _rendered(figure, kind) for kind in ("png", "pdf")}
        files["report.html"] = self.html().encode()
        listing = Path(folder) / ".report-files"
        earlier = listing.read_text().split() if listing.is_file() else []
        for name, content in (files | {listing.name: "\n".join(files).encode()}).items():
            with atomic_path(Path(folder) / name) as draft:
                draft.write_bytes(content)
        for name in set(earlier).difference(files):  # figures of an earlier report would pass for this one's
            listing.with_name(Path(name).name).unlink(missing_ok=True)
        return Path(folder) / "report.html"

    def save_runs(self, folder: str | Path) -> None:
        """Write all that this report was made from, for runs that no sweep's folder describes."""
        runs = self._all_runs.copy()
        runs.attrs |= {"format": FORMAT, "report": self._arguments}
        with atomic_path(Path(folder) / _RUNS_FILE) as draft:
            runs.to_parquet(draft)

    @cached_property
    def _svgs(self) -> dict[str, bytes]:
        return {name: _rendered(figure, "svg") for name, figure in self.figures.items()}

    def _sections(self) -> Iterator[str]:
        yield from (page.tag("p", note) for note in self.notes)
        if self.summary["adopters_ci"].notna().any():
            yield page.tag("p", f"In the figures, bands and whiskers are {CONFIDENCE:.0%} confidence intervals.")
        if self.failures:
            yield page.tag("h2", f"{len(self.failures):,} of the runs failed, and are missing below")
            for failure in self.failures[:20]:
                yield page.tag("pre", "\n".join(f"{key}: {value}" for key, value in failure.items()))
        for name, svg in self._svgs.items():
            if name.startswith("against-budget"):
                yield page.image(svg, "Mean adopters against the budget")
        if len(self.conditions) > MAX_FIGURES:
            yield page.tag("p", f"Only the first {MAX_FIGURES} of {len(self.conditions):,} settings have figures.")
        for place, condition in enumerate(self.conditions):
            yield page.tag("h2", condition.title)
            yield page.tag("p", " ".join(condition.people.get("about", ())))
            yield page.table(ranking_table(condition))
            yield from (page.tag("p", note) for note in footnotes(condition))
            if place < MAX_FIGURES:
                svg = self._svgs[_numbered("over-time", place, len(self.conditions))]
                yield page.image(svg, "Each policy's course over time")
            if len(condition.ranking) > 1:
                yield page.tag("h3", "Paired differences, on the same people and luck")
                yield page.table(differences_table(condition), "pairs")

    def _budget_series(self) -> dict[str, list[Condition]]:
        series = defaultdict(list)
        for condition in self.conditions:
            if pd.notna(condition.settings.get("budget")):
                others = {name: value for name, value in condition.settings.items() if name != "budget"}
                series[replace(condition, settings=others).title].append(condition)
        return {title: conditions for title, conditions in series.items() if len(conditions) > 1}

    def _stacked(self, part: str) -> pd.DataFrame:
        tables = [getattr(condition, part).assign(**condition.settings) for condition in self.conditions]
        stacked, settings = pd.concat(tables, ignore_index=True), list(self.conditions[0].settings)
        return stacked[[*settings, *stacked.columns.drop(settings)]]


def _numbered(name: str, place: int, count: int) -> str:
    return f"{name}-{place + 1}" if count > 1 else name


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
    path = folder / _RUNS_FILE
    if (folder / "manifest.json").exists():
        return Report(load_results(folder))
    if not path.is_file():
        raise AbmError(f"{folder} holds no results. Give a folder that `abm sweep`, `compare` or `reproduce` wrote.")
    try:
        table = pd.read_parquet(path)
        check_format(table.attrs, path)
        arguments = table.attrs.pop("report")
    except (OSError, ValueError, KeyError) as error:
        raise AbmError(f"{path} cannot be read as saved runs. Run the command that wrote it again.") from error
    return Report(table, **arguments)
