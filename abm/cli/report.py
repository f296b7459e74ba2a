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
    from abm.sweeps.store import IncompleteResults

    with warnings.catch_warnings(action="ignore", category=IncompleteResults):  # they are among the notes
        made = abm.report(folder)
    show_rankings(made)
    say(f"\nReport: {made.save(out or folder / 'report')}")
    for note in made.notes:
        say(note, style="yellow", stderr=True)
    if made.failures:
        say(f"{len(made.failures):,} of the runs failed. The report shows why.", style="red", stderr=True)
