"""The `abm` command. Its modules import the rest of the package only when they run, so `--help` is instant."""

import atexit
import gc
import signal
import sys
import warnings
from io import TextIOWrapper

import typer

from abm.cli import (
    advise,
    app,
    arguments,
    budget,
    compare,
    forecast,
    inspect,
    listing,
    report,
    reproduce,
    run,
    sweep,
    train,
)
from abm.errors import AbmError, reworded

commands = typer.Typer(
    help="Whom to pay, and how much, in a social network. Start with `abm compare`.",
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)
commands.command("compare")(compare.compare)
commands.command("run")(run.run)
commands.command("advise")(advise.advise)
commands.command("forecast")(forecast.forecast)
commands.command("example")(advise.example)
commands.command("budget")(budget.budget)
commands.command("list")(listing.list_all)
commands.command("inspect")(inspect.inspect)
commands.command("app")(app.app)
commands.command("sweep")(sweep.sweep)
commands.command("report")(report.report)
commands.command("train")(train.train)
commands.command("reproduce")(reproduce.reproduce)


def main() -> None:
    # Searching the libraries' modules for garbage, as they load and again at exit, would take a third of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it saves all that Ctrl-C does
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label that the terminal cannot show must not lose a run
    warnings.formatwarning = lambda message, *where, **more: f"Warning: {message}\n"
    try:
        commands(prog_name="abm")
    except (AbmError, OSError) as error:
        print(f"Error: {reworded(str(error), arguments.as_flag)}", file=sys.stderr)
        sys.exit(1)
    except MemoryError:
        sys.exit("Error: There is not enough memory for this. Use fewer users, options or steps.")
