"""`abm budget`: the least budget that wins a share of the users."""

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
from abm.cli.output import progress_bar, save_csv, say, show_scenario, show_table
from abm.errors import AbmError
from abm.files import check_outputs

FIGURE_FORMATS = (".png", ".pdf", ".svg")


@grouped
def budget(
    scenario: ScenarioName = "communities",
    *,
    share: Annotated[float, typer.Option(help="The share of the users to have at the last step, as in 0.6.")],
    confidence: Annotated[float, typer.Option(help="The chance that a campaign gets them.")] = 0.9,
    policy: Annotated[
        str | None, typer.Option("--policy", "-p", help=f"{POLICY_HELP} By default `bayes`, or `cmab-im` for cascades.")
    ] = None,
    iterations: Annotated[int | None, typer.Option(min=1, help="Runs at each budget; by default 39 or more.")] = None,
    seed: Seed = 0,
    workers: Annotated[int | None, typer.Option(min=0, help="Processes to use. By default one per core.")] = None,
    agent: Agent = None,
    out: Annotated[Path | None, typer.Option(dir_okay=False, help="Save the curve as a CSV.")] = None,
    figure: Annotated[Path | None, typer.Option(dir_okay=False, help="Save the curve as a PNG, PDF or SVG.")] = None,
    changes: Changes,
    reading: Reading,
) -> None:
    """Find the least budget that wins a share of the users: for each step or, given a total, in all."""
    if figure and figure.suffix.lower() not in FIGURE_FORMATS:
        raise AbmError(f"The figure's name should end in one of {', '.join(FIGURE_FORMATS)}, unlike {figure}.")
    check_outputs([out, figure], input_files(scenario, changes, policy, agent))
    loaded = open_scenario(scenario, changes, reading)
    show_scenario(loaded)
    with progress_bar() as show:
        found = abm.cheapest_budget(
            loaded,
            policy or loaded.kind.usual_policy,
            share,
            confidence,
            iterations=iterations,
            seed=seed,
            workers=workers,
            agent_class=agent_class(agent),
            progress=lambda news: show("Trying a budget", news.done / news.total),
        )
    header = [f"budget {found.unit}", "mean share", f"{confidence:.0%} sure of", "runs that reach it", "spent in all"]
    forms = "{:,.10g}", "{:.1%}", "{:.1%}", "{:.0%}", "{:,.2f}"
    show_table(header, ([*map(str.format, forms, row)] for row in found.curve.to_numpy()), text_columns=0)
    say(found.answer, style="bold")
    if out:
        save_csv(found.curve, out)
    if figure:
        with abm.atomic_path(figure) as draft:
            found.plot().savefig(draft, format=figure.suffix[1:].lower())
