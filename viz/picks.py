"""A policy with the values of its controls, and which of those controls are worth showing."""

import inspect
from dataclasses import dataclass, field, replace
from typing import Self

import abm
from viz.controls import Control, controls_for, spelled
from viz.problems import Problem


@dataclass(frozen=True)
class Pick:
    """A policy as it is on the menu, or as a visitor has set it.

    Attributes:
        origin: What `abm.make_policy` takes for it, with any options given at launch.
        opening: What each control holds at first.
        entered: What the visitor has put in its place.
    """

    name: str
    origin: str
    kind: type[abm.Policy]
    controls: dict[str, Control]
    opening: dict[str, str]
    entered: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, name: str, origin: str, kind: type[abm.Policy], given: dict[str, object]) -> Self:
        controls = controls_for(kind)
        opening = {key: spelled(given[key]) if key in given else each.default for key, each in controls.items()}
        return cls(name, origin, kind, controls, opening)

    @property
    def summary(self) -> str:
        return inspect.cleandoc(self.kind.__doc__ or "").partition("\n\n")[0]

    @property
    def values(self) -> dict[str, str]:
        return self.opening | self.entered

    @property
    def address(self) -> str:
        changes = [f"{option}={value}" for option, value in self.values.items() if value != self.opening[option]]
        return ":".join([self.origin, *changes])

    def with_value(self, option: str, value: str) -> Self:
        return replace(self, entered=self.entered | {option: value})

    def offered(self, scenario: abm.Scenario) -> list[str]:
        """Return the options that have an effect, or that hold a value from the launch."""
        idle = self._idle(scenario)
        return [name for name, each in self.controls.items() if name not in idle or self.values[name] != each.default]

    def fitted_to(self, scenario: abm.Scenario) -> Self:
        """Return each option that has lost its effect to its default."""
        defaults = {name: self.controls[name].default for name in self._idle(scenario)}
        return replace(self, entered=self.entered | defaults)

    def _idle(self, scenario: abm.Scenario) -> list[str]:
        try:
            idle = abm.make_policy(self.address).idle_options(abm.Rehearsal(scenario).campaign)
        except Problem:  # the view says what, and any of the options may be the way out
            return []
        return [name for name, each in self.controls.items() if name in idle and not each.option.required]
