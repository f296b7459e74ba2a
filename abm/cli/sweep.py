"""`abm sweep`: run the grid in a TOML file, and save it as it goes."""

import shlex
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

import abm
from abm.cli.arguments import agent_class
from abm.cli.output import SweepWatcher, progress_bar, say
from abm.errors import AbmError


def sweep(
    file: Annotated[Path, typer.Argument(metavar="FILE.toml", help="The grid, in a [parameters] table.")],
    out: Annotated[Path | None, typer.Option(help="The results' folder. By default FILE-results.")] = None,
    iterations: Annotated[int | None, typer.Option(min=1, help="Overrule the file.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Overrule the file.")] = None,
    redraw: Annotated[bool, typer.Option("--redraw", help="Draw new people for each iteration.")] = False,
    workers: Annotated[int | None, typer.Option(min=0, help="Processes to use. By default one per core.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
) -> None:
    """Run every combination of some parameters. Run it again to resume, or after widening the grid."""
    from abm.scenario.loading import read_toml
    from abm.sweeps.arguments import SweepFile

    if "parameters" not in (document := read_toml(file)):
        raise AbmError(f"{file} has no [parameters] table. Put the scenario, the policies and what to sweep in one.")
    try:
        given = SweepFile.checked(**document)
    except AbmError as error:
        raise AbmError(f"{file}: {error}") from None
    folder = out or file.parent / Path(given.out or f"{file.stem}-results").expanduser()
    absolute = folder.resolve()
    with _client(scheduler) as client, chdir(file.parent), progress_bar() as show:
        watch = SweepWatcher(show)
        try:
            abm.batch_run(
                given.parameters,
                iterations or given.iterations,
                given.seed if seed is None else seed,
                given.workers if workers is None and client is None else workers,
                absolute,
                client,
                agent_class=agent_class(given.agent_class),
                engine=given.engine,
                redraw=redraw or given.redraw,
                by=given.by,
                attribution=given.attribution,
                progress=watch,
            )
        except KeyboardInterrupt:
            say(f"Stopped. The finished runs are in {folder}: run the same command to resume.", stderr=True)
            raise typer.Exit(130) from None
        except abm.SweepError as error:
            if error.failures:
                say(f"{watch.tally} They are in {folder}, with each failure's traceback.", stderr=True)
            raise
    say(f"{watch.tally} Next: abm report {shlex.quote(str(folder))}")


@contextmanager
def _client(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client
        from distributed.comm.addressing import resolve_address
    except ModuleNotFoundError:
        raise AbmError("--scheduler needs Dask. Install it with: pip install distributed") from None
    try:
        resolve_address(address)  # given a malformed one, the client would hang for a minute
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise AbmError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        if not client.nthreads():
            say("The cluster has no workers yet. The sweep will begin when one joins.", stderr=True)
        yield client
