"""The app's page. Start it with `abm app`, or with `solara run viz/app.py`."""

import threading
from collections.abc import Callable
from typing import Any

import solara
import solara.lab

from viz import server
from viz.bundle import STATIC
from viz.form import Form
from viz.launch import launched
from viz.layout import layout_of
from viz.menu import Menu
from viz.problems import Problem, sentence_for
from viz.sidebar import Sidebar
from viz.upload_button import UploadButton
from viz.view import NetworkView

server.configure()
MENU = Menu(launched())
# The first picture is laid out while the server starts and the browser loads the page.
threading.Thread(target=layout_of, args=[MENU.scenario(MENU.scenarios[0]).network.topology], daemon=True).start()


class Tab:
    """The state of one browser tab."""

    def __init__(self) -> None:
        self.form = solara.reactive(Form.opening(MENU))
        self.refusal = solara.reactive("")
        self.edition = solara.reactive(0)
        plan = self.form.peek().plan
        self.view = NetworkView(plan.scenario, *plan.policies, seed=plan.seed, agent_class=plan.agent_class)
        self.upload_button = UploadButton(lambda upload: self.change(Form.with_upload, upload), self.refuse)

    def change(self, edit: Callable[..., Form], *values: Any) -> None:
        """Apply a change and start the run afresh, or else say what is wrong and leave all as it is."""
        before = self.form.peek()
        try:
            form = edit(before, *values)
        except Problem as error:
            self.refuse(sentence_for(error))
            return
        if form.plan != before.plan:
            self.view.play(form.plan)
        self.form.value = form
        self.dismiss()
        if form.plan == before.plan and form.upload is before.upload:  # as when a blank stands for the default
            self._reset_fields()

    def refuse(self, reason: str) -> None:
        self.refusal.value = reason
        self._reset_fields()

    def dismiss(self) -> None:
        self.refusal.value = ""

    def close(self) -> None:
        self.view.close()
        self.upload_button.close()

    def _reset_fields(self) -> None:
        self.edition.value = self.edition.peek() + 1


@solara.component
def App() -> None:
    tab = solara.use_memo(Tab, [])
    solara.use_effect(lambda: tab.close, [])
    solara.use_memo(lambda: setattr(solara.lab.theme, "dark", None), [])  # follow the system until told otherwise
    sidebar = Sidebar(tab.form.value, tab.change, tab.edition.value)

    with solara.Div(classes=["abm-page"]):
        solara.Style(STATIC / "page.css")
        with solara.v.Html(tag="aside"):
            with solara.v.Html(tag="header"):
                solara.v.Html(tag="h1", children=[server.TITLE])
                solara.lab.ThemeToggle()
                solara.Text("Whom to pay, and how much, so that a choice spreads?", classes=["abm-hint"])
            sidebar.people(tab.upload_button)
            sidebar.policies()
            sidebar.terms()
        with solara.v.Html(tag="main"):
            with solara.Div():
                if tab.refusal.value:
                    with solara.v.Html(tag="div", class_="abm-refusal", attributes={"role": "alert"}):
                        solara.Text(tab.refusal.value)
                        solara.Button("Dismiss", on_click=tab.dismiss, text=True)
            solara.Div(children=[tab.view])


@solara.component
def Page() -> None:
    solara.Title(server.TITLE)
    if server.is_own_page(solara.lab.headers.value or {}):
        App()
    else:
        solara.Error("The app answers only its own page. To serve it under another name, give `abm app` a --host.")


@solara.component
def Layout(children: list[Any]) -> None:
    """Stands in for Solara's own frame and app bar."""
    solara.Div(children=children)
