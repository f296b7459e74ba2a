"""`abm train`: train a policy beforehand, and keep its weights."""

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
from abm.cli.output import progress_bar, save_csv, say, training_watcher
from abm.files import check_outputs


@grouped
def train(
    policy: Annotated[str, typer.Argument(help=POLICY_HELP)],
    scenario: ScenarioName = "communities",
    *,
    out: Annotated[Path, typer.Option(dir_okay=False, help="The file for the best weights.")],
    seed: Seed = 0,
    time_limit: Annotated[float | None, typer.Option(help="Stop after this many seconds.")] = None,
    curve: Annotated[Path | None, typer.Option(dir_okay=False, help="Save the learning curve as a CSV.")] = None,
    agent: Agent = None,
    changes: Changes,
    reading: Reading,
) -> None:
    """Train a policy, such as `gac`, and keep its best weights. The same command again resumes the training."""
    loaded, done = open_scenario(scenario, changes, reading), 0.0
    check_outputs([out, curve], input_files(scenario, changes, policy, agent))
    with progress_bar() as show:
        watch = training_watcher(show)

        def note(progress: "abm.Progress") -> None:
            nonlocal done
            done = progress.share
            if progress.score is not None:
                say(f"{done:4.0%}  {progress.practice_steps:>9,} steps of practice  {progress.score:>9,.2f} adopters")
            watch(progress)

        try:
            points = abm.train(
                policy, loaded, out, seed=seed, time_limit=time_limit, agent_class=agent_class(agent), watch=note
            )
        except KeyboardInterrupt:
            say("Interrupted. Repeat the command to resume.", stderr=True)
            raise
    if curve:
        save_csv(points, curve)
    say(f"Saved {out}" + (f", whose weights scored {points['adopters'].max():,.2f}." if len(points) else ""))
    if time_limit is not None and done < 1:
        say(f"The time ran out at {done:.0%}. Repeat the command to go on.")
