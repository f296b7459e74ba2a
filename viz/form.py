"""What a visitor has chosen. Each change takes what the page sent, checks it, and returns a new form."""

from __future__ import annotations

from dataclasses import dataclass, replace

import abm
from viz.menu import Menu
from viz.picks import Pick
from viz.playback import Plan
from viz.uploads import Upload

WORLDS = ("choice", "cascade")
NO_RIVAL = "nothing"
MOST_SEED_DIGITS = 15
"""The browser holds no longer number exactly."""


@dataclass(frozen=True)
class Form:
    """One tab's settings.

    Attributes:
        source: The scenario's name on the menu.
        original: The scenario as it was loaded.
        scenario: The same, with the visitor's changes.
        picks: The policy, and perhaps a second to compare it with.
        upload_error: Why the upload cannot be read as it stands. It is kept, since it may take several answers.
    """

    menu: Menu
    source: str
    original: abm.Scenario
    scenario: abm.Scenario
    picks: tuple[Pick, ...]
    seed: int
    upload: Upload | None = None
    upload_error: str = ""

    @classmethod
    def opening(cls, menu: Menu) -> Form:
        source = menu.scenarios[0]
        scenario = menu.scenario(source)
        # What was asked for at launch is played as it is, so that a mistake in it is told.
        names = menu.launched[:2] or menu.policies_in(scenario.world)[:1]
        return cls(menu, source, scenario, scenario, tuple(menu.policies[name] for name in names), menu.seed)

    @property
    def plan(self) -> Plan:
        return Plan(self.scenario, tuple(pick.address for pick in self.picks), self.seed, self.menu.agent_class)

    @property
    def upload_source(self) -> str | None:
        return f"{self.upload.name} (uploaded)" if self.upload else None

    @property
    def sources(self) -> list[str]:
        """The names of the scenarios on offer. An upload that is drawn stays while the next cannot be read."""
        names = [self.upload_source, *self.menu.scenarios, self.source]
        return [name for name in dict.fromkeys(names) if name]

    def with_source(self, name: str) -> Form:
        if self.upload and name == self.upload_source:
            return self.with_upload(self.upload)
        return self._opened(name, self.menu.scenario(name))

    def with_upload(self, upload: Upload) -> Form:
        if upload.name.lower().endswith(".toml"):
            raise abm.AbmError(f"{upload.name} is a scenario file. Open it with `abm app {upload.name}`.")
        form = replace(self, upload=upload)
        try:
            scenario = upload.scenario()
        except abm.AbmError as error:
            return replace(form, upload_error=str(error))
        return form._opened(str(form.upload_source), scenario)

    def with_answer(self, question: str, answer: str) -> Form:
        """Read the upload in another way. If it is drawn already, the visitor's other settings stay."""
        assert self.upload is not None
        form = self.with_upload(self.upload.with_answer(question, answer))
        if form.upload_error or self.source != self.upload_source:
            return form
        return replace(form, picks=self.picks)._moved_to(self.scenario.replace(network=form.original.network))

    def with_world(self, world: str) -> Form:
        """Take the network into the other world, where the scenario's other settings have no meaning."""
        original = self.original
        if world == original.world:
            return self._moved_to(original)
        kept = {"name": original.name, "population_seed": original.population_seed}
        return self._moved_to(abm.load_scenario(original.network, world=world, **kept))

    def with_budget(self, text: str) -> Form:
        return self._moved_to(self.scenario.replace(budget=text.strip()))

    def with_steps(self, text: str) -> Form:
        return self._moved_to(self.scenario.replace(steps=text.strip()))

    def with_seed(self, text: str) -> Form:
        text = text.strip()
        if not text.isdecimal() or len(text) > MOST_SEED_DIGITS:
            rule = f"a whole number, 0 or more, of up to {MOST_SEED_DIGITS} digits"
            raise abm.AbmError(f"seed is {text!r}, but it should be {rule}.")
        return replace(self, seed=int(text))

    def with_policy(self, side: int, name: str) -> Form:
        """Choose the policy on side 0, or the one that it is compared with on side 1."""
        if side == 1 and name == NO_RIVAL:
            return replace(self, picks=self.picks[:1])
        if name not in self.menu.policies_in(self.scenario.world):
            raise abm.AbmError(f"{name!r} is not one of the policies on offer.")
        return self._with_pick(side, self.menu.policies[name])

    def with_option(self, side: int, option: str, text: str) -> Form:
        pick = self.picks[side]
        changed = pick.with_value(option, pick.controls[option].checked(text))
        return self._with_pick(side, changed.fitted_to(self.scenario))

    def _with_pick(self, side: int, pick: Pick) -> Form:
        return replace(self, picks=(*self.picks[:side], pick, *self.picks[side + 1 :]))

    def _opened(self, source: str, scenario: abm.Scenario) -> Form:
        return replace(self, source=source, original=scenario, upload_error="")._moved_to(scenario)

    def _moved_to(self, scenario: abm.Scenario) -> Form:
        """Move to a scenario, keeping the policies and the options that work in its world."""
        names = self.menu.policies_in(scenario.world)
        if self.picks[0].name in names:
            picks = tuple(pick.fitted_to(scenario) for pick in self.picks if pick.name in names)
        else:
            picks = (self.menu.policies[names[0]],)
        return replace(self, scenario=scenario, picks=picks)
