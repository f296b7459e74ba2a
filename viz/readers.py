"""The options of the file readers, as questions in the page's words."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

import abm

Options = dict[str, Any]


@dataclass(frozen=True)
class Question:
    """One thing that a file may leave in doubt.

    Attributes:
        answers: Those to pick from, with the options that they stand for. The first is the default. If there are
            none, the answer is typed in, and is the value of the option with the question's name.
    """

    label: str
    answers: dict[str, Options] = field(default_factory=dict)


Questions = dict[str, Question]

_FILE = {"sheet": Question("Sheet"), "encoding": Question("Encoding")}
_TEXT = {
    "separator": Question("Separator"),
    "decimal": Question("Decimal", {"detect": {}, "point": {"decimal": "."}, "comma": {"decimal": ","}}),
}
NETWORK_QUESTIONS = {
    "direction": Question(
        "Direction",
        {
            "as the file says": {},
            "A influences B": {"directed": True},
            "A follows B": {"directed": True, "reverse": True},
            "mutual": {"directed": False},
        },
    ),
    "source": Question("Source column"),
    "target": Question("Target column"),
    "weight": Question("Weight column"),
    "header": Question("Header", {"detect": {}, "yes": {"header": True}, "no": {"header": False}}),
    "repeats": Question("Repeats", {"merge": {}, "sum": {"repeats": "sum"}}),
    "self_loops": Question("Self-loops", {"drop": {}, "keep": {"self_loops": True}}),
    **_TEXT,
    **_FILE,
}
USERS_QUESTIONS = {"user": Question("User column"), **_TEXT, **_FILE}
LOG_QUESTIONS = {
    "user": Question("Person column"),
    "step": Question("Step column"),
    "choice": Question("Choice column"),
    "offer": Question("Offer column"),
    "group": Question("Group column"),
    "dayfirst": Question("Dates", {"detect": {}, "day first": {"dayfirst": True}, "month first": {"dayfirst": False}}),
    "period": Question(
        "One step", {"detect": {}} | {name: {"period": name} for name in ("day", "week", "month", "quarter", "year")}
    ),
    **_TEXT,
    **_FILE,
}

ABOUT_QUESTIONS = (
    'A column goes by its name, or its number from 1. A separator is a character, "tab" or "space". '
    'An encoding is a name such as "cp1252".'
)


def in_page_words(text: str, questions: Questions) -> str:
    """Replace the reader's options in a message by the labels of their controls."""

    def control(option: str, value: object) -> str | None:
        for name, question in questions.items():
            answers = [answer for answer, options in question.answers.items() if options.get(option, ...) == value]
            if answers:
                return f"“{question.label}: {answers[0]}”"
            if option == name or any(option in options for options in question.answers.values()):
                return f"“{question.label}{'' if value is None else f': {value}'}”"
        return None

    return abm.reworded(text, control)


def describe_network(network: abm.Network) -> list[str]:
    """Return a network's size, how its file was understood, and what was changed in it."""
    return [f"{network.size_in_words}.", *how_read(network), *network.notes]


def about_people(lines: list[str]) -> list[str]:
    """Put a description of a scenario or a fit into the page's words."""
    return [in_page_words(line, NETWORK_QUESTIONS) for line in lines]


def how_read(network: abm.Network) -> list[str]:
    return [f"Read as {'; '.join(network.about.values())}."] if network.about else []


def describe_log(records: abm.Records) -> list[str]:
    return [*(f"{topic.capitalize()}: {text}." for topic, text in records.about.items()), *records.notes]


def describe_users(users: pd.DataFrame) -> list[str]:
    return [f"{len(users):,} people. Columns: {', '.join(map(str, users.columns)) or 'none'}."]
