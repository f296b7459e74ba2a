"""A log as it was read: who chose what at each step, under the file's own names."""

from dataclasses import dataclass, field, replace
from difflib import get_close_matches

import numpy as np
import pandas as pd

from abm.arrays import FloatArray, IntArray
from abm.errors import AbmError, counted, did_you_mean
from abm.fitting.reading.choices import NO, YES, plain
from abm.network.tables.table import as_text


@dataclass(frozen=True, eq=False, repr=False)
class Records:
    """What `abm.read_log` returns, and `abm.fit` takes.

    Attributes:
        labels: The users, in the order of their first rows.
        steps: Each step's number or date.
        options: The choices that occur, the commonest first. In a log of yes and no they are "yes" and "no".
        choices: [steps, users]; a place among the options, or -1 where the answer is unknown.
        offers: [steps, users], or None if the log has no column for them.
        lasting: The log gave dates of adoption, so adoption is never undone.
        unit, lines: Where each user's first row is, as in "log.csv, line" and 12.
        target: The option that is paid for, once it is known.
        groups: Each user's team or the like, under the name of its column, if the log has one.
        about: How the file was understood, by topic.
        notes: One line for each doubt or change.
    """

    labels: pd.Index
    steps: pd.Index
    options: tuple[str, ...]
    choices: IntArray
    offers: FloatArray | None
    lasting: bool
    unit: str
    lines: pd.Index
    target: str | None = None
    about: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    groups: pd.Series | None = None

    def __repr__(self) -> str:
        return f"<Records of {counted(len(self.labels), 'user')} over {counted(len(self.steps), 'step')}>"

    def where(self, user: int) -> str:
        return f"{self.unit} {self.lines[user]}"

    def groups_beside(self, users: pd.DataFrame | None) -> pd.Series | None:
        """Return the log's groups, unless a table of users has that column already."""
        known = [] if users is None else [str(name).casefold() for name in users]
        return None if self.groups is None or str(self.groups.name).casefold() in known else self.groups

    def aimed_at(self, target: object) -> "Records":
        """Return the records with a target. In a log of yes and no it may be left out, or give the yes a name."""
        name = self.target if target is None else as_text(target)
        wanted, options = plain(name or "yes"), [plain(option) for option in self.options]
        if options == ["yes", "no"] and (wanted in ("0", "1") or not wanted.lstrip("-").isdigit()):
            if wanted in YES or wanted in NO:
                return replace(self, target="yes" if wanted in YES else "no")
            note = f'The log says only yes or no, so yes was taken to mean "{name}".'
            return replace(self, options=(str(name), "no"), target=name, notes=(*self.notes, note))
        if name is None:
            raise AbmError(f"Say which choice is paid for with `target=`. The log has: {', '.join(self.options[:20])}.")
        if wanted not in options:
            hint = did_you_mean(name, self.options[:50])
            raise AbmError(f'{self.unit}s {self.lines.min()} and on: nobody chose the target "{name}". {hint}')
        near = {*get_close_matches(wanted, options, cutoff=0.8), *(option for option in options if wanted in option)}
        notes = [f'"{option}" was taken for another option than "{wanted}".' for option in sorted(near - {wanted})]
        return replace(
            self, target=self.options[options.index(wanted)], notes=tuple(dict.fromkeys([*self.notes, *notes]))
        )

    def adoptions(self) -> np.ndarray:
        """Return [steps, users]: 1 for the target, 0 for any other choice, and -1 for unknown."""
        assert self.target is not None
        return np.append([option == self.target for option in self.options], -1).astype(np.int8)[self.choices]
