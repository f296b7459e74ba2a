"""`abm reproduce`: a paper's comparisons, with our figures beside the published ones."""

from pathlib import Path
from typing import Annotated

import typer

from abm.cli.output import SweepWatcher, progress_bar, say, show_rankings


def reproduce(
    paper: Annotated[str, typer.Argument(help="`gac` or `cmab-im`.")],
    quick: Annotated[bool, typer.Option("--quick", help="A smaller form that trains nothing.")] = False,
    study: Annotated[list[str] | None, typer.Option(help="Run only this study. Repeat it for several.")] = None,
    out: Annotated[Path | None, typer.Option(file_okay=False, help="By default results/reproduce-PAPER.")] = None,
) -> None:
    """Regenerate a paper's comparisons, and add our own policies. Run it again to resume."""
    from abm.experiments.reproduce import studies_of

    for name, each in studies_of(paper, study or [], quick).items():
        folder = (out or Path("results", f"reproduce-{paper}")) / (f"{name}-quick" if quick else name)
        say(f"\n{each.title} (--study {name})", style="bold underline")
        with progress_bar() as show:
            watch = SweepWatcher(show)
            report = each.run(folder, quick, watch)
        show_rankings(report, watch.said)
        notes = [note for note in report.notes if note != each.title and note not in watch.said]
        say("\n".join(["", *notes, f"Report: {folder / 'report.html'}"]))
