"""Read a tab's settings and lay out their controls in one pass, so that the two cannot differ."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import abm
from viz.channel import Message
from viz.controls import NOTHING, Control


class Form:
    """Each method adds an item for `static/sidebar.js` to show, and returns the value that the item states.

    Attributes:
        entries: What the visitor has entered, as text by key. A key that is missing has its default.
        faults: What is wrong with the entries. While there is any, nothing is played.
        waiting_for: What the visitor has yet to give.
        group: The column to colour users by.
    """

    def __init__(self, entries: dict[str, str]) -> None:
        self.entries = {key: text for key, text in entries.items() if text}
        self.items: list[Message] = []
        self.faults: list[str] = []
        self.waiting_for = ""
        self.group: str | None = None
        self._open = self.items
        self._added: list[Message] = []

    def add(self, kind: str, **item: object) -> Message:
        self._open.append(added := {"kind": kind, **item})
        self._added.append(added)
        return added

    @contextmanager
    def within(self, kind: str, title: str = "", key: str = "", unfolded: bool = False) -> Iterator[None]:
        """Put what the block adds into a section, a row or a fold. A fold opens by itself if it holds an entry."""
        outer, first = self._open, len(self._added)
        items: list[Message] = []
        self._open = items
        try:
            yield
        finally:
            self._open = outer
            entered = any(item.get("key") in self.entries for item in self._added[first:] if "value" in item)
            if items:
                self.add(kind, key=key or title or None, title=title, items=items, unfolded=unfolded or entered)

    def note(self, *texts: str) -> None:
        for text in filter(None, texts):
            self.add("note", text=text)

    def fault(self, text: str, item: Message | None = None) -> None:
        """Say what is wrong, under the control at fault if that is known."""
        self.faults.append(text)
        if item is None:
            self.add("error", text=text)
        else:
            item["error"] = text

    def button(self, label: str, key: str, sets: dict[str, str] | None = None, clears: Iterable[str] = ()) -> None:
        self.add("button", key=key, label=label, sets=sets or {}, clears=list(clears))

    def menu(
        self,
        key: str,
        label: str,
        choices: Iterable[str] | Mapping[str, str],
        default: str | None = None,
        hint: str = "",
        clears: Iterable[str] = (),
    ) -> str:
        """Return one of the choices: by default, the first. A new choice drops the keys that start with `clears`."""
        texts = dict(choices) if isinstance(choices, Mapping) else {choice: choice for choice in choices}
        default = next(iter(texts)) if default is None else default
        value = self.entries.get(key, default)
        if value == default:
            self.entries.pop(key, None)
        # A blank entry stands for the default, so "" cannot be a choice unless it is the default.
        listed = list((texts if value in texts else texts | {value: value}).items())
        item = self.add(
            "menu", key=key, label=label, choices=listed, value=value, hint=hint, error="", clears=[*clears]
        )
        if value in texts:
            return value
        self.fault(f'{label} cannot be "{value}" here. Choose another.', item)
        return default

    def text(self, key: str, label: str, default: str = "", hint: str = "") -> Message:
        value = self.entries.get(key, default)
        return self.add("text", key=key, label=label, value=value, hint=hint, error="")

    def control(self, key: str, label: str, control: Control, default: str, hinted: bool = True) -> Any:
        """Return a value of the control's type: None for an empty field, and the type's default for a wrong one."""
        hint = control.hint if hinted else ""
        if control.choices:
            choices = {choice: "none" if choice == NOTHING else choice for choice in (*control.choices, default)}
            return control.value(self.menu(key, label, choices, default, hint), label)
        item = self.text(key, label, "" if default == NOTHING else default, hint)
        try:
            return control.value(item["value"], label) if item["value"] else None
        except abm.AbmError as error:
            self.fault(str(error), item)
            return control.option.default

    def drop(self, start: str) -> dict[str, str]:
        """Remove the entry `start` and those under it, and return them by the rest of their keys."""
        keys = [key for key in self.entries if key == start or key.startswith(f"{start}.")]
        return {key.removeprefix(start): self.entries.pop(key) for key in keys}
