"""How commands print. Nothing is read as markup, and output to a pipe is plain."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console

import abm
from abm.cli.arguments import as_flag

if TYPE_CHECKING:
    import pandas as pd

    from abm.policy.practice import Progress
    from abm.reports.report import Report
    from abm.reports.tables import Table
    from abm.scenario.scenario import Scenario
    from abm.sweeps.runner import SweepProgress

# Users' labels may hold control characters, which a terminal would obey.
_VISIBLE = {code: f"\\x{code:02x}" for code in [*range(10), *range(11, 32), *range(127, 160)]}


def _console(*, stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 1000  # a pipe has no edge to wrap at
    return console


def say(text: str = "", *, style: str | None = None, stderr: bool = False) -> None:
    _console(stderr=stderr).print(abm.reworded(text, as_flag).translate(_VISIBLE), style=style, soft_wrap=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, text_columns: int = 1) -> None:
    """Print a table whose first `text_columns` columns are text, and the rest figures.

    Figures that a terminal has no room for go into further tables below, beside the same text.
    """
    from rich import box
    from rich.table import Table

    console = _console()
    columns = [[cell.translate(_VISIBLE) for cell in column] for column in zip(header, *rows, strict=True)]
    widths = [max(map(len, [*title.split(), *cells]), default=0) for title, *cells in columns]
    repeated = range(max(text_columns, 1))
    parts = [list(repeated)]
    for place in range(len(repeated), len(columns)):
        if (
            len(parts[-1]) > len(repeated)
            and sum(widths[each] + 3 for each in parts[-1]) + widths[place] > console.width
        ):
            parts.append(list(repeated))
        parts[-1].append(place)
    for part in parts:
        table = Table(box=box.SIMPLE_HEAD if console.is_terminal else None, pad_edge=False, show_edge=False)
        for place in part:
            if place < text_columns:
                longest_word = max(map(len, " ".join(columns[place]).split()), default=0)
                table.add_column(columns[place][0], overflow="fold", min_width=min(longest_word, 30))
            else:
                table.add_column(
                    columns[place][0], justify="right", width=widths[place] if console.is_terminal else None
                )
        for row in zip(*(columns[place][1:] for place in part), strict=True):
            table.add_row(*row)
        if part is not parts[0]:
            console.print()
        console.print(table, crop=False)


def save_csv(table: "pd.DataFrame", path: Path) -> None:
    with abm.atomic_path(path) as draft:
        draft.write_bytes(abm.csv_text(table).encode())
    say(f"Saved {path}")


def show_scenario(scenario: "Scenario") -> None:
    from abm.scenario.summary import describe_scenario

    headline, *details = describe_scenario(scenario)
    say(headline, style="bold")
    say("\n".join(details))


def show_tables(tables: "Iterable[Table]") -> None:
    for title, cells, text_columns, notes in tables:
        say(f"\n{title}\n" if title else "", style="bold")
        show_table(list(cells.columns), cells.to_numpy().tolist(), text_columns=text_columns)
        if notes:
            say("\n" + "\n".join(notes), style="dim")


def show_rankings(report: "Report", said: Collection[str] = ()) -> None:
    """Print the tables of each setting, and what is known of the people unless it has just been `said`."""
    previous: Sequence[str] = ()
    for title, about, tables in report.shown():
        say(f"\n{title}", style="bold")
        for line in about if about != previous else ():
            if not any(message.endswith(f": {line}") for message in said):
                say(line)
        previous = about
        show_tables(tables)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Yield `show(what, share)`, which moves a bar on standard error. Without a terminal it shows nothing."""
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    console = _console(stderr=True)
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        TextColumn("left"),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        speed_estimate_period=24 * 3600,  # by default 30 s, in which a long run would show no progress at all
    )
    task = bar.add_task("", total=1)

    def show(what: str, share: float) -> None:
        if share < bar.tasks[0].completed:  # another stage, such as the run after a training, has a pace of its own
            bar.reset(task, completed=share)  # type: ignore[arg-type]  # a share works as well as a count
        bar.update(task, description=what, completed=share)

    with bar:
        yield show


def training_watcher(show: Callable[[str, float], None]) -> "Callable[[Progress], None]":
    """Return a watcher that moves a progress bar, and prints what a training has to say."""

    def watch(progress: "Progress") -> None:
        if progress.message:
            say(progress.message, stderr=True)
        show("Training", progress.share)

    return watch


class SweepWatcher:
    """Moves a progress bar for a sweep, and prints what it has to say.

    Attributes:
        said: The messages so far. None is printed that ends with one of the `lines` that the command has printed.
        tally: A sentence that counts the runs so far.
    """

    def __init__(self, show: Callable[[str, float], None], lines: Collection[str] = ()) -> None:
        self._show, self._lines = show, lines
        self.said: list[str] = []
        self.tally = ""

    def __call__(self, progress: "SweepProgress") -> None:
        if progress.message and not progress.message.endswith(tuple(self._lines)):
            self.said.append(progress.message)
            say(progress.message, stderr=True)
        played = progress.done - progress.reused
        self.tally = f"Runs: {played - progress.failed:,} new, {progress.reused:,} reused, {progress.failed:,} failed."
        # Reused runs take no time, so counting them would make the rest look quick.
        self._show(f"{progress.done:,} of {progress.total:,} runs", played / max(1, progress.total - progress.reused))
