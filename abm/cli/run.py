"""`abm run`: one policy on one scenario."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
    policies_and_seed,
)
from abm.cli.output import progress_bar, save_csv, say, show_scenario, show_table, training_watcher
from abm.files import check_outputs

if TYPE_CHECKING:
    import pandas as pd

STEPS_SHOWN = USERS_SHOWN = 10


@grouped
def run(
    scenario: ScenarioName = "communities",
    *,
    policy: Annotated[
        str | None, typer.Option("--policy", "-p", help=f"{POLICY_HELP} By default `bayes`, or `cmab-im` for cascades.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="By default the scenario file's, or 0.")] = None,
    engine: Annotated[str, typer.Option(help="`numba`, `mesa` or `auto`. The results are the same.")] = "auto",
    agent: Agent = None,
    out: Annotated[Path | None, typer.Option(dir_okay=False, help="Save a CSV with a row per step.")] = None,
    history: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Save a CSV with a row per step and user.")
    ] = None,
    by: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Show how each group of users fared.")] = None,
    attribution: Annotated[bool, typer.Option("--attribution", help="Show who brought in most.")] = False,
    changes: Changes,
    reading: Reading,
) -> None:
    """Run one policy and show how the campaign went."""
    from abm.scenario.roster import column

    loaded = open_scenario(scenario, changes, reading)
    named, seed = policies_and_seed(scenario, [policy] if policy else None, seed)
    policy = named[0] if named else loaded.kind.usual_policy
    check_outputs([out, history], input_files(scenario, changes, policy, agent))
    for name in by or ():
        column(loaded.users, name)
    show_scenario(loaded)
    with progress_bar() as show:
        model = abm.IncentiveModel(
            loaded,
            policy,
            seed,
            engine,  # type: ignore[arg-type]  # the model checks it
            agent_class(agent),
            history=history is not None or attribution,
            watch=training_watcher(show),
        )
        while model.running:
            model.step()
            show(policy, model.world.step / loaded.steps)
    result = model.result()
    _show(result)
    for name in by or ():
        _show_frame(result.by(name))
    if attribution:
        _show_frame(result.attribution().query("paid > 0").nlargest(USERS_SHOWN, "credit"))
    if out:
        save_csv(result.steps, out)
    if history:
        save_csv(result.history, history)


def _show(result: "abm.Result") -> None:
    policy, *findings = result.summary()
    say(f"{policy}\n")
    steps = result.steps
    played = steps[steps["step"] > 0]
    shown = steps[(steps["step"] % max(len(played) // STEPS_SHOWN, 1) == 0) | (steps["step"] == len(played))]
    forms = ["{:,.0f}" if kind.kind == "i" else "{:,.2f}" for kind in steps.dtypes]
    rows = [[form.format(value) for form, value in zip(forms, row, strict=True)] for row in shown.to_numpy()]
    if len(played):
        rows.append(["mean", *(f"{value:,.2f}" for value in played.mean().iloc[1:])])
    show_table(list(steps.columns), rows, text_columns=0)
    say("\n".join(findings))


def _show_frame(table: "pd.DataFrame") -> None:
    forms = [
        "{:.1%}" if "share" in name else "{:,.0f}" if table[name].dtype.kind == "i" else "{:,.2f}" for name in table
    ]
    labels = table.index.astype(object).fillna("(empty)").map(str)
    rows = ([label, *map(str.format, forms, row)] for label, row in zip(labels, table.to_numpy(), strict=True))
    say()
    show_table([str(table.index.name), *(name.replace("_", " ") for name in table)], rows)
