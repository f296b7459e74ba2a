"""Read an uploaded file as a network, with the options of `abm.read_network` in the page's words."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import abm

Options = dict[str, Any]


@dataclass(frozen=True)
class Question:
    """One thing that a file may leave in doubt.

    Attributes:
        answers: Those to pick from, with the options that they stand for. The first is the default.
        keyword: The option that takes the answer, if it is typed in instead.
    """

    answers: dict[str, Options] = field(default_factory=dict)
    keyword: str = ""

    @property
    def default(self) -> str:
        return next(iter(self.answers), "")

    def options(self, answer: str) -> Options:
        if self.keyword:
            return {self.keyword: answer} if answer else {}
        return self.answers[answer]


# They are named after the command line's options, to which the reader's messages refer.
QUESTIONS = {
    "Direction": Question(
        {
            "as the file says": {},
            "directed: A influences B": {"directed": True},
            "reverse: A follows B": {"directed": True, "reverse": True},
            "undirected: mutual": {"directed": False},
        }
    ),
    "Source column": Question(keyword="source"),
    "Target column": Question(keyword="target"),
    "Weight column": Question(keyword="weight"),
    "Header": Question({"detect": {}, "yes": {"header": True}, "no": {"header": False}}),
    "Separator": Question(keyword="separator"),
    "Decimal": Question({"detect": {}, "point": {"decimal": "."}, "comma": {"decimal": ","}}),
    "Repeats": Question({"merge": {}, "sum": {"repeats": "sum"}}),
    "Self-loops": Question({"drop": {}, "keep": {"self_loops": True}}),
    "Sheet": Question(keyword="sheet"),
}


@dataclass(frozen=True)
class Upload:
    """A file, and the visitor's answers to `QUESTIONS` about it."""

    name: str
    content: bytes = field(repr=False)
    answers: dict[str, str] = field(default_factory=dict)

    def with_answer(self, question: str, answer: str) -> Self:
        if QUESTIONS[question].answers and answer not in QUESTIONS[question].answers:
            raise abm.AbmError(f"{answer!r} is not one of the answers on offer.")
        return replace(self, answers=self.answers | {question: answer.strip()})

    def scenario(self) -> abm.Scenario:
        """Read the file as a network, and never as a scenario file, which could name any path or address."""
        options: Options = {}
        for question, answer in self.answers.items():
            options |= QUESTIONS[question].options(answer)
        plain = "upload-" + re.sub(r"[^A-Za-z0-9._-]", "_", self.name)[-100:]  # its ending tells the format
        with TemporaryDirectory() as folder:
            path = Path(folder, plain)
            path.write_bytes(self.content)
            try:
                network = abm.read_network(path, **options)
            except abm.AbmError as error:
                raise abm.AbmError(str(error).replace(folder + os.sep, "").replace(plain, self.name)) from None
        return abm.load_scenario(network, name=self.name)
