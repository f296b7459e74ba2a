"""What `abm advise` and `abm forecast` share: the files of a real campaign, and its fit."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import abm
from abm.cli.output import say

Log = Annotated[
    Path, typer.Argument(help="Who chose what at each step, and what they were offered. `abm example` gives one.")
]
Runs = Annotated[int | None, typer.Option(help="How many futures to play. By default 19 to 199, as the size allows.")]


def _log(*names: str, help: str) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Reading the log", show_default=False)
