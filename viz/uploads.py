"""A tab's uploaded files, and the controls for reading them. They are kept in memory, and go with the tab."""

import os
import re
import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Generic, TypeVar, cast

from pydantic import NonNegativeInt

import abm
from viz.channel import Message
from viz.errors import CAUGHT, error_message
from viz.form import Form
from viz.readers import ABOUT_QUESTIONS, Options, Questions, in_page_words

MOST_BYTES = 100_000_000
MOST_UNNAMED = 4
"""How many files may be on their way at once."""

_GONE = "{} is not here, as an upload stays with its tab. Upload it again."

Content = TypeVar("Content")


@dataclass(frozen=True)
class Slot(Generic[Content]):
    """A place on the page for one file.

    Its entry is the file's id, "TOKEN:NAME", and its answers are the entries under that. A file arrives as
    "new.KEY", and replaces the one in use only once it can be read.

    Attributes:
        read: Takes a path, whatever else the reading depends on, and the options.
        describe: Says how the file was understood.
    """

    key: str
    label: str
    hint: str
    questions: Questions
    read: Callable[..., Content]
    describe: Callable[[Content], list[str]]


class Uploads:
    def __init__(self) -> None:
        self._files: dict[str, bytearray | None] = {}  # None for one that was too large
        self._named: set[str] = set()
        self._readings: dict[str, tuple[object, Any]] = {}
        self._lock = threading.Lock()

    def receive(
        self, watch: abm.Watcher, id: str, size: NonNegativeInt, start: NonNegativeInt, content: bytes = b""
    ) -> Message:
        """Take a piece of a file. The same piece may come twice."""
        with self._lock:
            for abandoned in [each for each in self._files if each not in self._named][:-MOST_UNNAMED]:
                del self._files[abandoned]
            file = self._files.setdefault(id, bytearray())
            if file is None or max(size, start + len(content)) > MOST_BYTES:
                self._files[id] = None
                return {"refused": True}
            file[start:] = content
        return {}

    def keep_only(self, ids: Collection[str]) -> None:
        """Forget the files that the entries once named, and no longer do."""
        with self._lock:
            for gone in self._named.difference(ids):
                self._files.pop(gone, None)
                self._readings.pop(gone, None)
            self._named = self._files.keys() & ids

    def accept_new(self, form: Form, slot: Slot[Any], *given: object) -> bool:
        """Put a new file in the place of the one in use if it can be read, and return whether it did."""
        new = f"new.{slot.key}"
        if new not in form.entries or isinstance(self._reading(form, slot, new, given), abm.AbmError):
            return False
        form.drop(slot.key)
        form.entries |= {slot.key + rest: text for rest, text in form.drop(new).items()}
        return True

    def name_in(self, form: Form, slot: Slot[Any]) -> str | None:
        """Return the name of the file in use."""
        return _name(form.entries[slot.key]) if form.entries.get(slot.key) in self._files else None

    def ask_for(self, form: Form, slot: Slot[Content], *given: object, used: bool = True) -> Content | None:
        """Add a slot's controls to a form, and return what its file holds, if it has one that can be read."""
        self.accept_new(form, slot, *given)
        form.add("file", key=(new := f"new.{slot.key}"), label=slot.label, hint=slot.hint)
        if new in form.entries:
            with form.within("part", key=new):
                form.add("error", text=str(self._reading(form, slot, new, given)))
                self._ask_questions(form, slot, new, unfolded=True)
                form.button(f"Discard {_name(form.entries[new])}", "discard", clears=[new])
        if slot.key in form.entries and self.name_in(form, slot) is None:
            form.note(_GONE.format(_name(form.drop(slot.key)[""])))
        if slot.key not in form.entries or not used:
            return None
        reading = self._reading(form, slot, slot.key, given)
        with form.within("part", key=slot.key):
            if isinstance(reading, abm.AbmError):
                form.fault(str(reading))
            else:
                first, *more = (in_page_words(line, slot.questions) for line in slot.describe(reading))
                form.note(f"{self.name_in(form, slot)}: {first}", *more)
            self._ask_questions(form, slot, slot.key, unfolded=isinstance(reading, abm.AbmError))
            form.button(f"Remove {self.name_in(form, slot)}", "remove", clears=[slot.key])
        return None if isinstance(reading, abm.AbmError) else reading

    def _ask_questions(self, form: Form, slot: Slot[Any], key: str, unfolded: bool) -> None:
        if not self._files.get(form.entries[key]):
            return
        with form.within("fold", f"How to read {_name(form.entries[key])}", "questions", unfolded):
            with form.within("row", key="questions"):
                for name, question in slot.questions.items():
                    if question.answers:
                        form.menu(f"{key}.{name}", question.label, question.answers.keys())
                    else:
                        form.text(f"{key}.{name}", question.label)
            form.note(ABOUT_QUESTIONS)

    def _reading(self, form: Form, slot: Slot[Content], key: str, given: tuple[object, ...]) -> Content | abm.AbmError:
        """Read a file as the form's answers say. The last reading is kept, so that it is the same object next time."""
        id, options = form.entries[key], _options(form, slot.questions, key)
        asked = slot.key, options, given
        if id in self._readings and self._readings[id][0] == asked:
            return cast("Content | abm.AbmError", self._readings[id][1])
        reading: Content | abm.AbmError
        try:
            reading = self._read(id, slot, given, options)
        except CAUGHT as error:
            reading = abm.AbmError(in_page_words(error_message(error), slot.questions))
        if id in self._files:
            self._readings[id] = asked, reading
        return reading

    def _read(self, id: str, slot: Slot[Content], given: tuple[object, ...], options: Options) -> Content:
        name = _name(id)
        if id not in self._files:
            raise abm.AbmError(_GONE.format(name))
        if (content := self._files[id]) is None:
            raise abm.AbmError(f"{name} is over {MOST_BYTES // 10**6} MB. Compress it, or give it to the abm command.")
        if name.lower().endswith(".toml"):  # it could name any path or address
            raise abm.AbmError(f"{name} is a scenario file. Open it with `abm app {name}`.")
        plain = re.sub(r"[^\w .-]", "_", name)[-60:].strip(". ") or "upload"  # its ending tells the format
        with TemporaryDirectory() as folder:
            path = Path(folder, plain)
            path.write_bytes(content)
            try:
                return slot.read(path, *given, **options)
            except abm.AbmError as error:
                raise abm.AbmError(str(error).replace(folder + os.sep, "").replace(plain, name)) from None


def _name(id: str) -> str:
    return id.partition(":")[2]


def _options(form: Form, questions: Questions, key: str) -> Options:
    options: Options = {}
    for name, question in questions.items():
        if answer := form.entries.get(f"{key}.{name}"):
            options |= question.answers.get(answer, {}) if question.answers else {name: answer}
    return options
