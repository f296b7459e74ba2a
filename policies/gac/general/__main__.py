"""`python -m policies.gac.general FILE`: train gac-general's weights."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import abm
from policies.gac.general.policy import Schedule
from policies.gac.general.training import train


def main(
    out: Path,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    critic_campaigns: Annotated[int, typer.Option(min=1, max=20_000)] = 300,
    actor_campaigns: Annotated[int, typer.Option(min=0, max=10_000_000)] = 2000,
) -> None:
    """Train on one core. The same command again resumes, and more campaigns for the actor lengthen it."""
    plan = Schedule(seed=seed, critic_campaigns=critic_campaigns, actor_campaigns=actor_campaigns)
    try:
        train(out, plan, lambda progress: print(f"{progress.share:.0%}", file=sys.stderr))
    except abm.AbmError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    typer.run(main)
