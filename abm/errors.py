"""Errors that a user can mend."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class AbmError(Exception):
    """Something is wrong with the input. The message says what, where, and what to do."""


def reworded(text: str, wording: Callable[[str, object], str | None]) -> str:
    """Put the options that a message or a note names into the words of the command line or of a page.

    Messages name them as Python does, in backticks: `header=True`, or `sheet=` where any value may follow. Being
    plain text, they can be quoted, pickled and stored.

    Args:
        wording: Takes an option's name and its value, which is None for any. It returns None to leave the option be.
    """
    option = r'`([a-z_]+)=(True|False|"[\w.,]*")?`'
    return re.sub(option, lambda found: wording(found[1], ast.literal_eval(found[2] or "None")) or found[0], text)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Suggest the known name closest to `word`, or list them all if none is close."""
    names = list(known)
    close = get_close_matches(word.lower(), names, n=1) or [n for n in names if n.startswith(word.lower())]
    if close:
        return f'Did you mean "{close[0]}"?'
    return f"Choose from: {', '.join(names)}." if names else "There are none."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def explain(error: ValidationError, known: Iterable[str] = ()) -> str:
    """Put pydantic's complaints into sentences, one for each setting at fault."""
    sentences: dict[str, str] = {}
    for problem in error.errors():
        key = str(problem["loc"][0]) if problem["loc"] else "The value"
        inner = [part for part in problem["loc"][1:] if isinstance(part, str)]
        if inner and problem["type"] in ("extra_forbidden", "missing"):
            fault = "lacks" if problem["type"] == "missing" else "has the unknown key"
            sentences[key] = f'An entry of {key} {fault} "{inner[-1]}".'
        elif problem["type"] == "extra_forbidden":
            sentences[key] = f'No setting is called "{key}". {did_you_mean(key, known)}'
        elif problem["type"] == "missing":
            sentences[key] = f'"{key}" is missing.'
        else:
            rule = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
            sentences.setdefault(key, f"{key} is {problem['input']!r}, but {rule}.")
    return " ".join(sentences.values())
