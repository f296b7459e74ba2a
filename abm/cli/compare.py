"""`abm compare`: rank policies on one scenario."""

import re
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
    open_scenario,
)
from abm.cli.output import progress_bar, say, show_ranking, show_scenario, training_watcher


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
        typer.Option(min=1, help="Runs of each policy. By default 5 if up to 100,000 people are drawn, else 1."),
    ] = None,
    seed: Seed = 0,
    redraw: Annotated[bool, typer.Option("--redraw", help="Draw new weights and preferences for each run.")] = False,
    out: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="Where to save the results. By default a new folder in results/."),
    ] = None,
    agent: Agent = None,
    changes: Changes,
    reading: Reading,
) -> None:
    """Run policies on the same people, rank them, and save the tables and a figure."""
    loaded = open_scenario(scenario, changes, reading)
    loaded = loaded.redrawn() if redraw else loaded
    show_scenario(loaded)
    try:
        with progress_bar() as show:
            comparison = abm.compare(
                loaded,
                policy or None,
                iterations=iterations,
                seed=seed,
                agent_class=agent_class(agent),
                progress=show,
                watch=training_watcher(show),
            )
    except KeyboardInterrupt as interruption:
        if so_far := getattr(interruption, "comparison", None):
            say("Stopped. Saving the runs that had finished.", stderr=True)
            # Part of a comparison must not replace a whole one.
            _show_and_save(so_far, out if out and not (out / "report.html").exists() else _new_folder(loaded.name))
        raise typer.Exit(130) from None
    _show_and_save(comparison, out or _new_folder(loaded.name))


def _show_and_save(comparison: "abm.Comparison", folder: Path) -> None:
    show_ranking(comparison.conditions[0], comparison.seconds)
    for name, reason in comparison.left_out.items():
        say(f"Left out {name}: {reason}", style="yellow")
    page = comparison.save(folder)
    say(f"\nFigure: {folder / 'over-time.png'}\nTable:  {folder / 'summary.csv'}\nReport: {page}")


def _new_folder(name: str) -> Path:
    """Return a folder that does not exist yet, so that no earlier comparison is overwritten."""
    stem = re.sub(r"[^\w-]+", "-", name).strip("-")[:80] or "scenario"
    folders = (Path("results", f"{stem}-{number}" if number > 1 else stem) for number in count(1))
    return next(folder for folder in folders if not folder.exists())
