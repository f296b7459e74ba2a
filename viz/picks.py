"""A policy with the values of its controls, and which of those controls are worth showing.

A policy refuses an option that would do nothing, in its constructor or its `refusal`. So we find out by asking it.
"""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import combinations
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
        """Return the options that can be changed. While the policy is refused, any of them may be the way out."""
        if not self._runs(scenario):
            return list(self.controls)
        return [option for option in self.controls if self._can_change(option, scenario)]

    def fitted_to(self, scenario: abm.Scenario, keep: str | None = None) -> Self:
        """Return to its default each option but `keep` that has lost its effect, if that is all that is wrong."""
        changed = [
            option
            for option, control in self.controls.items()
            if option != keep and not control.option.required and self.values[option] != control.default
        ]
        if self._runs(scenario) or not self._without(changed)._runs(scenario):
            return self
        fewest_first = (some for count in range(1, len(changed) + 1) for some in combinations(changed, count))
        idle = next(some for some in fewest_first if self._without(some)._runs(scenario))
        fitted = self._without(idle)
        # No value is changed before the visitor's eyes: only one whose control goes with it.
        return self if any(fitted._can_change(option, scenario) for option in idle) else fitted

    def _without(self, options: Iterable[str]) -> Self:
        return replace(self, entered=self.entered | {option: self.controls[option].default for option in options})

    def _can_change(self, option: str, scenario: abm.Scenario) -> bool:
        control = self.controls[option]
        alternatives = control.alternatives()
        if self.values[option] != control.default or not alternatives:
            return True
        return any(self.with_value(option, value)._runs(scenario) for value in alternatives)

    def _runs(self, scenario: abm.Scenario) -> bool:
        try:
            return abm.why_unsuited(abm.make_policy(self.address), scenario) is None
        except Problem:  # the view says what, if this comes to be played
            return False
