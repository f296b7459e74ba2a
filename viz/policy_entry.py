"""A policy on the menu, and the controls for those of its options that have an effect."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import abm
from viz.controls import Control, controls_for, spelled
from viz.errors import CAUGHT
from viz.form import Form


@dataclass(frozen=True)
class PolicyEntry:
    """A policy as it is on the menu.

    Attributes:
        origin: What `abm.make_policy` takes for it, with any options given at launch.
        opening: What each control holds at first.
    """

    name: str
    origin: str
    kind: type[abm.Policy]
    controls: dict[str, Control]
    opening: dict[str, str]

    @classmethod
    def of(cls, name: str, origin: str, kind: type[abm.Policy], given: dict[str, object]) -> Self:
        controls = controls_for(kind)
        opening = {key: spelled(given[key]) if key in given else each.default for key, each in controls.items()}
        return cls(name, origin, kind, controls, opening)

    def address(self, form: Form, key: str, scenario: abm.Scenario) -> str:
        """Add the policy's options to a form, under `key`, and return its name with those that were changed.

        An option that has lost its effect is hidden, and goes back to its default unless it was set at launch.
        """
        form.note(inspect.cleandoc(self.kind.__doc__ or "").partition("\n\n")[0])
        values = dict(self.opening)
        for name, control in self.controls.items():
            with suppress(KeyError, abm.AbmError):  # its field says what is wrong
                values[name] = spelled(control.value(form.entries[f"{key}.{name}"], name))
        idle = self._idle(values, scenario)
        with form.within("fold", f"Options of {self.name}", f"{key} {self.name}"):
            for name, control in self.controls.items():
                if name in idle and self.opening[name] == control.default:
                    values[name] = control.default
                    form.drop(f"{key}.{name}")
                else:
                    form.control(f"{key}.{name}", name, control, self.opening[name])
        return self._with(values)

    def _with(self, values: Mapping[str, str]) -> str:
        changes = [f"{option}={value}" for option, value in values.items() if value != self.opening[option]]
        return ":".join([self.origin, *changes])

    def _idle(self, values: Mapping[str, str], scenario: abm.Scenario) -> list[str]:
        try:
            idle = abm.make_policy(self._with(values)).idle_options(abm.Rehearsal(scenario).campaign)
        except CAUGHT:  # the view says what, and any of the options may be the way out
            return []
        return [name for name, each in self.controls.items() if name in idle and not each.option.required]
