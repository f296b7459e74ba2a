"""`abm report`: tables, figures and a page from a folder of results."""

import warnings
from pathlib import Path
from typing import Annotated

import typer

import abm
from abm.cli.output import say, show_rankings


def report(
    folder: Annotated[Path, typer.Argument(help="A folder that `abm sweep`, `compare` or `reproduce` saved to.")],
    out: Annotated[Path | None, typer.Option(file_okay=False, help="By default FOLDER/report.")] = None,
) -> None:
    """Report on saved runs: means with intervals, paired differences and figures, as HTML, CSV and LaTeX."""
    from abm.reports.report import check_report_folder
    from abm.sweeps.store import IncompleteResults

    with warnings.catch_warnings(action="ignore", category=IncompleteResults):  # they are among the notes
        made = abm.report(folder)
    out = out or folder / "report"
    check_report_folder(out, with_runs=made.source == out.resolve())
    show_rankings(made)
    say(f"\nReport: {made.save(out)}")
    for note in made.notes:
        say(note, style="yellow", stderr=True)
    if made.failures:
        say(f"{len(made.failures):,} of the runs failed. The report shows why.", style="red", stderr=True)
