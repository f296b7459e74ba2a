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
    agent_class,
    grouped,
    input_files,
    open_scenario,
)
from abm.cli.campaign import Fitting, fit_files, log_flags
from abm.cli.output import progress_bar, save_csv, say, show_scenario, show_table
from abm.errors import AbmError, counted
from abm.files import check_outputs

USUAL_SCENARIO = "communities"
FIGURE_FORMATS = (".png", ".pdf", ".svg")


@grouped
def budget(
    scenario: ScenarioName = USUAL_SCENARIO,
    *,
    share: Annotated[float, typer.Option(help="The share of the users to have at the last step, as in 0.6.")],
    log: Annotated[
        Path | None, typer.Option(help="A real campaign's log, in place of a scenario, as for `abm advise`.")
    ] = None,
    confidence: Annotated[float, typer.Option(help="The chance that a campaign gets them.")] = 0.9,
    policy: Annotated[
        str | None, typer.Option("--policy", "-p", help=f"{POLICY_HELP} By default `bayes`, or `cmab-im` for cascades.")
    ] = None,
    iterations: Annotated[int | None, typer.Option(min=1, help="Runs at each budget; usually 39.")] = None,
    workers: Annotated[int | None, typer.Option(min=0, help="Processes to use. By default one per core.")] = None,
    agent: Agent = None,
    out: Annotated[Path | None, typer.Option(dir_okay=False, help="Save the curve as a CSV.")] = None,
    figure: Annotated[Path | None, typer.Option(dir_okay=False, help="Save the curve as a PNG, PDF or SVG.")] = None,
    fitting: Fitting,
    changes: Changes,
    reading: Reading,
) -> None:
    """Find the least budget that wins a share of the users: for each step or, given a total, in all."""
    if figure and figure.suffix.lower() not in FIGURE_FORMATS:
        raise AbmError(f"The figure's name should end in one of {', '.join(FIGURE_FORMATS)}, unlike {figure}.")
    if log is None and fitting != Fitting(seed=fitting.seed):
        raise AbmError("Options for a real campaign were given, but no log. Put --log before its name.")
    if log is not None and (scenario != USUAL_SCENARIO or changes.preferences):
        raise AbmError("With --log the people come from the log, so give no scenario and no preferences.")
    with progress_bar() as show:
        if log is None:
            check_outputs([out, figure], input_files(scenario, changes, policy, agent))
            loaded = open_scenario(scenario, changes, reading)
            show_scenario(loaded)
        else:
            fit, terms = fit_files(log, fitting, changes, reading, [policy, agent], [out, figure], show)
            with log_flags():
                loaded = fit.scenario(**terms)
            say(f"\nThe least budget, {counted(loaded.steps, 'step')} from now", style="bold")
        found = abm.cheapest_budget(
            loaded,
            policy or loaded.kind.usual_policy,
            share,
            confidence,
            iterations=iterations,
            seed=fitting.seed,
            workers=workers,
            agent_class=agent_class(agent),
            progress=lambda news: show("Trying a budget", news.done / news.total),
        )
    header = [f"budget {found.unit}", "mean share", f"{confidence:.0%} sure of", "runs that reach it", "spent in all"]
    forms = "{:,.10g}", "{:.1%}", "{:.1%}", "{:.0%}", "{:,.2f}"
    show_table(header, ([*map(str.format, forms, row)] for row in found.curve.to_numpy()), text_columns=0)
    say(found.answer, style="bold")
    if loaded.fitted is not None and found.setting == "total_budget":
        say(
            "A total is paced for adopters at all steps, so little is left for the last. A budget a step may cost less."
        )
    if out:
        save_csv(found.curve, out)
    if figure:
        with abm.atomic_path(figure) as draft:
            found.plot().savefig(draft, format=figure.suffix[1:].lower())
