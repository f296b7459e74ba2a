"""`abm compare`: rank policies on one scenario."""

import re
import shlex
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

import abm
from abm.cli.arguments import (
    POLICY_HELP,
    Agent,
    Changes,
    Reading,
    ScenarioName,
    Seed,
    agent_class,
    grouped,
    input_files,
    open_scenario,
)
from abm.cli.output import SweepWatcher, progress_bar, say, show_scenario, show_tables


@grouped
def compare(
    scenario: ScenarioName = "communities",
    *,
    policy: Annotated[
        list[str] | None,
        typer.Option("--policy", "-p", help=f"{POLICY_HELP} Repeat it for each. By default, all that suit."),
    ] = None,
    iterations: Annotated[
        int | None,
        typer.Option(min=1, help="Runs of each policy. By default 5, or 1 for more than 100,000 users."),
    ] = None,
    seed: Seed = 0,
    redraw: Annotated[bool, typer.Option("--redraw", help="Draw new weights and preferences for each run.")] = False,
    out: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="Where to save, or to resume. By default a new folder in results/."),
    ] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Show how each group of the users' table fared.")
    ] = None,
    attribution: Annotated[bool, typer.Option("--attribution", help="Show who brought in most.")] = False,
    tournament: Annotated[bool, typer.Option("--tournament", help="Play every policy against every other.")] = False,
    workers: Annotated[int | None, typer.Option(min=0, help="Processes to use. By default one per core.")] = None,
    agent: Agent = None,
    changes: Changes,
    reading: Reading,
) -> None:
    """Run policies on the same people, rank them, and save the tables and a figure."""
    from abm.reports.report import check_report_folder

    loaded = open_scenario(scenario, changes, reading)
    loaded = loaded.redrawn() if redraw else loaded
    folder = out or _new_folder(loaded.name)
    check_report_folder(folder, input_files(scenario, changes, *policy or (), agent), with_runs=True)
    show_scenario(loaded)
    try:
        with progress_bar() as show:
            comparison = abm.compare(
                loaded,
                policy or None,
                iterations=iterations,
                seed=seed,
                agent_class=agent_class(agent),
                by=by or (),
                attribution=attribution,
                tournament=tournament,
                workers=workers,
                out=folder,
                progress=SweepWatcher(show, loaded.notes),
            )
    except KeyboardInterrupt as interruption:
        say(f"Stopped. To resume, repeat the command with --out {shlex.quote(str(folder))}", stderr=True)
        if so_far := getattr(interruption, "comparison", None):
            # Part of a comparison must not replace a whole one.
            _show(so_far, so_far.save(_new_folder(loaded.name) if (folder / "report.html").exists() else folder).parent)
        raise typer.Exit(130) from None
    _show(comparison, folder)


def _show(comparison: "abm.Comparison", folder: Path) -> None:
    for _, _, tables in comparison.shown():
        show_tables(tables)
    for name, reason in comparison.left_out.items():
        say(f"Left out {name}: {reason}", style="yellow")
    figure = folder / f"{list(comparison.figures)[-1]}.png"
    say(f"\nFigure: {figure}\nTable:  {folder / 'summary.csv'}\nReport: {folder / 'report.html'}")


def _new_folder(name: str) -> Path:
    """Return a folder that does not exist yet, so that no earlier comparison is overwritten."""
    stem = re.sub(r"[^\w-]+", "-", name).strip("-")[:80] or "scenario"
    folders = (Path("results", f"{stem}-{number}" if number > 1 else stem) for number in count(1))
    return next(folder for folder in folders if not folder.exists())
