"""The app. Start it with `abm app`, or with `solara run viz/app.py`."""

import threading
from typing import Any

import solara
import solara.lab

import abm
from viz import server
from viz.launch import launched
from viz.menu import Menu
from viz.tab import Tab

server.configure()
MENU = Menu(launched())
# The first picture is laid out while the server starts and the browser loads the page.
threading.Thread(target=abm.layout_of, args=[MENU.scenario(MENU.scenarios[0]).network.topology], daemon=True).start()


@solara.component
def App() -> None:
    tab = solara.use_memo(lambda: Tab(MENU), [])
    solara.use_effect(lambda: tab.close, [])
    solara.Div(children=[tab])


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
