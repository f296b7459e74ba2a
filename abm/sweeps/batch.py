"""`batch_run`: every combination of some parameters, several times over."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from abm.errors import AbmError
from abm.model.agents import UserAgent
from abm.model.users_model import Engine
from abm.sweeps.arguments import Arguments
from abm.sweeps.executors import Cluster, Processes
from abm.sweeps.plan import Plan
from abm.sweeps.runner import Runner, SweepProgress, print_message


class SweepError(AbmError):
    """Some runs failed, or the sweep could not go on.

    Attributes:
        table: The runs that finished.
        failures: For each failed run its parameters, `iteration`, `seed`, `error` and `traceback`.
    """

    def __init__(self, message: str, table: pd.DataFrame) -> None:
        super().__init__(message)
        self.table, self.failures = table, table.attrs["failures"]

    def __reduce__(self) -> tuple[Any, ...]:
        return SweepError, (str(self), self.table)


def batch_run(
    parameters: Mapping[str, Any],
    iterations: int = 1,
    seed: int = 0,
    workers: int | None = None,
    out: str | Path | None = None,
    executor: Any = None,
    *,
    agent_class: type[UserAgent] | None = None,
    engine: Engine = "auto",
    redraw: bool = False,
    by: str | Sequence[str] = (),
    attribution: bool = False,
    progress: Callable[[SweepProgress], None] | None = None,
) -> pd.DataFrame:
    """Run every combination of the parameters, and return one row per run and step.

    Args:
        parameters: "scenario", "policy", and any scenario settings and policy options. Lists, tuples, ranges and
            1-D arrays are swept; anything else is a single value. Of `vouchers` and `rivals`, a list of lists is swept.
        iterations: How often to repeat each combination. Each iteration has one seed, the same for all of them.
        workers: Processes to use; by default one per core. 0 runs in this process, with no guard against a crash.
        out: A folder in which to save runs as they finish. Runs that it already holds are not repeated.
        executor: A `distributed.Client`, to run on its cluster.
        redraw: Draw new weights and preferences for each iteration, even where the scenario gives its own.
        by: Columns of the users' table. A report shows how each of their groups fared.
        attribution: Have a report show who brought in most.
        progress: Is told how far the sweep has come, and stops it by raising. By default, messages go to
            standard error.

    Raises:
        SweepError: If any run failed, once the rest have finished. It holds their table.
        KeyboardInterrupt: On Ctrl-C. It too holds the finished runs, as `table`.
    """
    if executor is not None and workers is not None:
        raise AbmError("A cluster has workers of its own. Leave out either the workers or the cluster.")
    repeats = {"iterations": iterations, "seed": seed, "redraw": redraw}
    arguments = Arguments.checked(**repeats, workers=workers, engine=engine, by=by, attribution=attribution)
    plan = Plan(parameters, arguments, agent_class)
    runner = Runner(plan, None if out is None else Path(out).expanduser(), progress or print_message)
    try:
        runner.finish(Processes(plan) if executor is None else Cluster(executor))
    except KeyboardInterrupt as interruption:
        interruption.table = runner.table()  # type: ignore[attr-defined]
        raise
    except AbmError as error:
        raise SweepError(str(error), runner.table()) from error.__cause__
    table = runner.table()
    runner.tell(*table.attrs["notes"])
    if failures := table.attrs["failures"]:
        *labels, _, (_, trace) = failures[0].items()
        first = ", ".join(f"{name}={label}" for name, label in labels if label is not None)
        raise SweepError(f"{len(failures):,} of {plan.total:,} runs failed. The first was {first}:\n{trace}", table)
    return table
