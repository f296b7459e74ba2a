"""`batch_run`: every combination of some parameters, several times over."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from abm.errors import AbmError
from abm.policy.plugins import FIRST_LOADED
from abm.sweeps.pools import LocalProcesses, OwnProcess, Pool
from abm.sweeps.processes import check_code, start_early
from abm.sweeps.tasks import SweepProgress as SweepProgress

if TYPE_CHECKING:
    import pandas as pd

    from abm.model.agents import UserAgent
    from abm.model.users_model import Engine


class SweepError(AbmError):
    """Some runs failed, or the sweep could not go on.

    Attributes:
        table: The runs that finished.
        failures: For each failed run its parameters, `iteration`, `seed`, `error` and `traceback`.
    """

    def __init__(self, message: str, table: pd.DataFrame) -> None:
        super().__init__(message)
        self.table = table
        self.failures: list[dict[str, Any]] = table.attrs["failures"]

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
    progress: Callable[[SweepProgress], None] | None = None,
) -> pd.DataFrame:
    """Run every combination of the parameters, and return one row per run and step.

    Args:
        parameters: "scenario", "policy", and any scenario settings and policy options. Lists, tuples, ranges and
            1-D arrays are swept; anything else is a single value.
        iterations: How often to repeat each combination. Each iteration has one seed, the same for all of them.
        workers: How many processes to use; by default one per core. 0 runs in this process, with no guard
            against a crash.
        out: A folder in which to save runs as they finish. Runs that it already holds are not repeated.
        executor: A `distributed.Client`, to run on its cluster.
        redraw: Draw new weights and preferences for each iteration, even where the scenario gives its own.
        progress: Is told how far the sweep has come, and stops it by raising. By default, messages go to
            standard error.

    Raises:
        SweepError: If any run failed, once the rest have finished. It holds their table.
        KeyboardInterrupt: On Ctrl-C. It too holds the finished runs, as `table`.
    """
    if workers is not None and (not isinstance(workers, int | Integral) or workers < 0):
        raise AbmError(f"workers is {workers!r}, but it should be a whole number, 0 or more.")
    if executor is not None and not isinstance(executor, getattr(sys.modules.get("distributed"), "Client", ())):
        raise AbmError(f"executor should be a distributed.Client, not a {type(executor).__name__}.")
    if executor is not None and workers is not None:
        raise AbmError("A cluster has workers of its own. Leave out either the workers or the cluster.")
    if executor is None and workers != 0:
        start_early()
    # These load the model, which a worker is now doing too.
    from abm.sweeps.dispatch import Dispatcher
    from abm.sweeps.ledger import Ledger, describe_run
    from abm.sweeps.plan import Plan

    plan = Plan(parameters, iterations, seed, engine, agent_class, redraw)
    if workers == 0 and out is not None and check_code(plan.stamps) > FIRST_LOADED:
        raise AbmError("Installed code has changed since this process loaded it. Restart Python, or use workers.")
    ledger = Ledger(plan, None if out is None else Path(out).expanduser(), progress or _print_message)
    try:
        Dispatcher(plan, ledger, _pool(workers, executor, plan.total)).finish()
    except KeyboardInterrupt as interruption:
        interruption.table = ledger.table()  # type: ignore[attr-defined]
        raise
    except AbmError as error:
        raise SweepError(str(error), ledger.table()) from error.__cause__
    table = ledger.table()
    ledger.tell(*table.attrs["notes"])
    if failures := table.attrs["failures"]:
        first = dict(failures[0])
        _, trace = first.pop("error"), first.pop("traceback")
        summary = f"{len(failures):,} of {plan.total:,} runs failed. The first was {describe_run(first)}:"
        raise SweepError(f"{summary}\n{trace.rstrip()}", table)
    return table


def _pool(workers: int | None, executor: Any, runs: int) -> Pool:
    if executor is not None:
        from abm.sweeps.cluster import Cluster

        return Cluster(executor)
    return OwnProcess() if workers == 0 else LocalProcesses(workers, runs)


def _print_message(progress: SweepProgress) -> None:
    if progress.message:
        print(progress.message, file=sys.stderr)
