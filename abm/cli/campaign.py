"""What `abm advise`, `abm forecast` and `abm budget` share: a real campaign's files, its terms, and its fit."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import abm
from abm.cli.arguments import POLICY_HELP, Changes, Reading, files_named
from abm.cli.output import say, show_table
from abm.errors import AbmError, reworded
from abm.files import check_outputs

if TYPE_CHECKING:
    import pandas as pd

Log = Annotated[
    Path, typer.Argument(help="Who chose what at each step, and what they were offered. `abm example` gives one.")
]
Policy = Annotated[str, typer.Option("--policy", "-p", help=POLICY_HELP)]
Show = Callable[[str, float], None]

_COLUMNS = ("user", "step", "choice", "offer", "group")


def _log(*names: str, help: str) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Reading the log", show_default=False)


@dataclass(frozen=True)
class Terms(Changes):
    """The flags of a scenario, without those that a log settles."""

    world: None = field(default=None, init=False)
    preferences: None = field(default=None, init=False)


@dataclass(frozen=True)
class Fitting:
    """The options of `abm.fit` and `abm.read_log`. `--decimal` and `--encoding` hold for all the files."""

    network: Annotated[Path | None, typer.Option(help="The ties: each source influences its target.")] = None
    randomised: Annotated[bool, typer.Option("--randomised", help="The log's offers were drawn by lot.")] = False
    seed: Annotated[int, typer.Option(min=0, help="Decides all random draws.")] = 0
    user_column: Annotated[str | None, _log(help="The column of users, by name or number.")] = None
    step_column: Annotated[str | None, _log(help="The column of steps or dates.")] = None
    choice_column: Annotated[str | None, _log(help="The column of choices.")] = None
    offer_column: Annotated[str | None, _log(help="The column of offers.")] = None
    group_column: Annotated[str | None, _log(help="A column of teams or the like.")] = None
    dayfirst: Annotated[bool | None, _log("--dayfirst/--monthfirst", help="How to read 01/02/2024.")] = None
    period: Annotated[str | None, _log(help="Gather dates by `day`, `week`, `month`, `quarter` or `year`.")] = None
    log_separator: Annotated[str | None, _log(help="What separates the columns.")] = None
    log_sheet: Annotated[str | None, _log(help="The sheet of an xlsx workbook.")] = None


@dataclass(frozen=True)
class Forecasting:
    """The options of `Fit.forecast`."""

    runs: Annotated[
        int | None, typer.Option(help="How many futures to play. By default 19 to 199, as the size allows.")
    ] = None
    against: Annotated[str | None, typer.Option(help="Another policy, to see what yours gains or loses on it.")] = None
    by: Annotated[str | None, typer.Option(help="A column of the users, to see what each group is paid and gains.")] = (
        None
    )


def fit_files(
    log: Path,
    fitting: Fitting,
    changes: Changes,
    reading: Reading,
    policies: list[str | None],
    outputs: list[Path | None],
    show: Show,
) -> "tuple[abm.Fit, dict[str, Any]]":
    """Check the outputs, fit the files, and say what they show. Return the fit, and the terms."""
    terms = changes.settings
    check_outputs(outputs, files_named(log, fitting.network, terms, policies))
    users, target = terms.pop("users", None), terms.pop("target", None)
    dialect: dict[str, Any] = {"decimal": reading.decimal, "encoding": reading.encoding}
    if fitting.network is None and reading.options.keys() - dialect.keys():
        raise AbmError("Options for reading a network were given, but no --network.")
    options = {name: getattr(fitting, f"{name}_column") for name in _COLUMNS}
    options |= {"dayfirst": fitting.dayfirst, "period": fitting.period, **dialect}
    show("Reading", 0)
    with log_flags():
        records = abm.read_log(log, separator=fitting.log_separator, sheet=fitting.log_sheet, **options)
        records = records.aimed_at(target)
    network = None if fitting.network is None else abm.read_ties(fitting.network, records, **reading.options)
    table = None if users is None else abm.read_users(users, records.labels, **dialect)
    fit = abm.fit(
        records, network, table, seed=fitting.seed, randomised=fitting.randomised, watch=watcher(show, "Fitting")
    )
    for name, lines in fit.understood.items():
        say(
            f"{name.capitalize()}: " + "\n  ".join(worded(line) if name == "log" else line for line in lines),
            style="dim",
        )
    say_all("What the log shows", fit.findings)
    return fit, terms


def watcher(show: Show, what: str) -> "abm.Watcher":
    return lambda progress: show(what, progress.share)


def say_all(title: str, lines: "list[str] | tuple[str, ...]") -> None:
    say(f"\n{title}", style="bold")
    say(worded("\n".join(lines)))


def show_cells(cells: "pd.DataFrame", text_columns: int = 0) -> None:
    if len(cells):
        show_table(list(cells.columns), cells.to_numpy().tolist(), text_columns=text_columns)


def show_forecast(forecast: "abm.Forecast") -> None:
    from abm.advice.page import groups_table

    say_all("Forecast", [*forecast.notes, ""])
    if forecast.groups is not None:
        show_cells(groups_table(forecast.groups), text_columns=1)
        say()


def save_page(path: Path, fit: "abm.Fit", advice: "pd.DataFrame | None", forecast: "abm.Forecast", show: Show) -> None:
    save(path, worded(abm.advice_page(fit, advice, forecast, fit.backtest(watch=watcher(show, "Backtest")))))


def save(path: Path, text: str) -> None:
    with abm.atomic_path(path) as draft:
        draft.write_bytes(text.encode())
    say(f"Saved {path}")


def worded(text: str) -> str:
    """Word the options of a log and of the terms as flags."""

    def flag(option: str, value: object) -> str | None:
        if option in _COLUMNS:
            return f"--{option}-column"
        if option in ("separator", "sheet"):
            return f"--log-{option}"
        if option in ("dayfirst", "period", "randomised", "target", "budget", "total_budget", "steps"):
            return "--monthfirst" if value is False else f"--{option.replace('_', '-')}"
        return None

    return reworded(text, flag)


@contextmanager
def log_flags() -> Iterator[None]:
    try:
        yield
    except AbmError as error:
        raise AbmError(worded(str(error))) from None
