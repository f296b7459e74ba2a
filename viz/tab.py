"""One browser tab: its uploads, and the plan that its settings give."""

from typing import Annotated

from pydantic import Field

import abm
from viz.bundle import STATIC, bundle
from viz.campaign_form import CampaignForm
from viz.channel import Channel, Message
from viz.form import Form
from viz.menu import Menu
from viz.runner import PlanRunner
from viz.simulation_form import SimulationForm
from viz.uploads import Uploads

Entries = Annotated[dict[str, str], Field(max_length=500)]


class Tab(Channel):
    """The whole page. The browser keeps the settings, and sends them all whenever one changes."""

    _esm = bundle("page")
    _css = "".join((STATIC / name).read_text(encoding="utf-8") for name in ("view.css", "page.css"))

    def __init__(self, menu: Menu) -> None:
        state = _TabState(menu)
        super().__init__(state.runner.handlers | {"form": state.read, "upload": state.uploads.receive})


class _TabState:
    def __init__(self, menu: Menu) -> None:
        self.runner, self.uploads = PlanRunner(), Uploads()
        self._pages = {"": SimulationForm(menu, self.uploads).plan, "campaign": CampaignForm(self.uploads).plan}

    def read(self, watch: abm.Watcher, entries: Entries) -> Message:
        """Return the controls to show. There is a plan only if every one of them holds a valid value."""
        form = Form(entries)
        page = entries["page"] if entries.get("page") in self._pages else ""
        plan = self._pages[page](form)
        self.runner.set(None if form.faults else plan)
        self.uploads.keep_only(form.entries.values())
        number = None if form.faults or plan is None else self.runner.number
        why = " ".join(form.faults) or form.waiting_for
        return {
            "entries": form.entries,
            "items": form.items,
            "page": page,
            "group": form.group,
            "plan": number,
            "why": why,
        }
