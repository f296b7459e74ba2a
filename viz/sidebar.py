"""The settings, as Solara components. Each calls `change` with the `Form` method that checks its value."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import solara

from viz.controls import NOTHING
from viz.form import NO_RIVAL, WORLDS, Form
from viz.messages import how_read
from viz.upload_button import UploadButton
from viz.uploads import QUESTIONS, Upload

ABOUT_WORLD = {
    "choice": "Everyone chooses anew at each step, swayed by neighbours and offers.",
    "cascade": "Each round, a few seeds set off a cascade that spreads by chance.",
}
ABOUT_READING = (
    'A column goes by its name, or its number from 1; the weight column "none" ignores the weights. '
    'A separator is a character, "tab" or "space".'
)


class Sidebar:
    """Lays out one form.

    Args:
        edition: Fields are keyed by it, so that when it changes they forget what was typed, and show the form again.
    """

    def __init__(self, form: Form, change: Callable[..., None], edition: int) -> None:
        self.form, self.change, self.edition = form, change, edition

    def people(self, upload_button: UploadButton) -> None:
        form, network = self.form, self.form.scenario.network
        with _section("Network"):
            self._field("Scenario", form.source, form.sources, Form.with_source)
            _hint(form.original.description or f"{network.n_users:,} users and {network.n_edges:,} edges")
            solara.Div(children=[upload_button])
            if form.upload and (form.upload_error or form.source == form.upload_source):
                self._reading(form.upload)
            self._field("World", form.scenario.world, WORLDS, Form.with_world)
            _hint(ABOUT_WORLD[form.scenario.world])

    def policies(self) -> None:
        form = self.form
        names = form.menu.policies_in(form.scenario.world)
        comparing = len(form.picks) > 1
        with _section("Who is paid"):
            self._field("Policy", form.picks[0].name, names, Form.with_policy, 0)
            self._policy_details(0)
            rival = form.picks[1].name if comparing else NO_RIVAL
            self._field("Compare with", rival, [NO_RIVAL, *names], Form.with_policy, 1)
            if comparing:
                self._policy_details(1)
            if form.menu.broken:
                with _folded(f"{len(form.menu.broken)} could not be loaded", key="broken"):
                    for reason in form.menu.broken:
                        _hint(reason)

    def terms(self) -> None:
        scenario = self.form.scenario
        seeding = scenario.world == "cascade"
        with _section("Campaign"):
            with solara.Div(classes=["abm-fields"]):
                self._field("Budget", f"{scenario.budget:.15g}", (), Form.with_budget)
                self._field("Rounds" if seeding else "Steps", str(scenario.steps), (), Form.with_steps)
                self._field("Seed", str(self.form.seed), (), Form.with_seed)
            budget = "is the number of users seeded each round" if seeding else "is refilled at every step"
            _hint(f"The budget {budget}. The seed decides all that is left to chance.")

    def _reading(self, upload: Upload) -> None:
        error, network = self.form.upload_error, self.form.scenario.network
        with solara.Div():  # always there, so that the fields below keep their place, and the cursor
            if error:
                solara.v.Html(tag="p", class_="abm-unread", attributes={"role": "alert"}, children=[error])
            else:
                for note in [*how_read(network), *network.notes]:
                    _hint(note)
        with _folded("How to read the file", key="reading", unfolded=bool(error or upload.answers)):
            with solara.Div(classes=["abm-questions"]):
                for label, question in QUESTIONS.items():
                    answer = upload.answers.get(label, question.default)
                    self._field(label, answer, question.answers, Form.with_answer, label)
            _hint(ABOUT_READING)

    def _policy_details(self, side: int) -> None:
        pick = self.form.picks[side]
        _hint(pick.summary)
        offered = pick.offered(self.form.scenario)
        if not offered:
            return
        with _folded(f"Options of {pick.name}", key=f"{side} {pick.name}"):
            for option in offered:
                control, value = pick.controls[option], pick.values[option]
                blank = not control.choices and value == control.default == NOTHING
                self._field(option, "" if blank else value, control.choices, Form.with_option, side, option)
                _hint(control.hint)

    def _field(self, label: str, value: str, choices: Iterable[str], edit: Callable[..., Form], *which: Any) -> None:
        """Show a menu or, without choices, a text box. A new value is given to `edit`, after `which`."""
        on_value = partial(self.change, edit, *which)
        if choices:
            field = solara.Select(label, value=value, values=list(choices), on_value=on_value, dense=True)
        else:
            field = solara.InputText(label, value, on_value=on_value, dense=True)
        field.key(f"{label} {which} {self.edition}")


def _section(title: str) -> Any:
    return solara.v.Html(tag="section", children=[solara.v.Html(tag="h2", children=[title])])


def _folded(title: str, key: str, unfolded: bool = False) -> Any:
    summary = solara.v.Html(tag="summary", children=[title])
    return solara.v.Html(tag="details", attributes={"open": unfolded}, children=[summary]).key(key)


def _hint(text: str) -> None:
    if text:
        solara.Text(text, classes=["abm-hint"])
