import queue
import re
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

AXE = "axe-core@4.14.1"


@pytest.fixture(scope="session")
def scripts():
    pytest.importorskip("playwright")
    from solara.server import settings

    from viz import assets

    cache = settings.assets.proxy_cache_dir
    assets.fill_cache(cache)
    if not all((cache / package).is_dir() for package in assets.packages()):
        pytest.skip("the page's scripts are not cached; run `python -m viz.assets` where npm is online")


@pytest.fixture(scope="session")
def address(scripts):
    """The app as `solara run viz/app.py` serves it."""
    from tests.test_viz.driver import serving

    with serving("solara", "run", "viz/app.py", "--no-check-version", cwd=Path(__file__).parents[2]) as address:
        yield address


@pytest.fixture(scope="module")
def browser(scripts):
    from tests.test_viz.driver import NoBrowser, chromium

    with ExitStack() as stack:
        try:
            yield stack.enter_context(chromium())
        except NoBrowser as error:
            pytest.skip(str(error))


@pytest.fixture(scope="module")
def context(browser):
    from tests.test_viz.driver import LAPTOP

    with browser.new_context(viewport=LAPTOP, reduced_motion="reduce") as context:
        yield context


@pytest.fixture
def visit(context, address):
    """Open tabs on the module's app. None may log an error, or reach for another site.

    Tests share their tabs, as a new one must compile Solara's scripts again.
    """
    from tests.test_viz.driver import Visitor

    visitors, free = [], context.pages

    def open_tab(at=address, **settings):
        page = free.pop(0) if free else context.new_page()
        page.bring_to_front()
        visitors.append(Visitor(page, at, settings))
        return visitors[-1]

    yield open_tab
    for visitor in visitors:
        visitor.leave()
    assert [fault for visitor in visitors for fault in visitor.faults if not re.search(visitor.expected, fault)] == []


@pytest.fixture
def karate(visit):
    return visit(scenario="karate", policy="high-degree")


@pytest.fixture(scope="session")
def axe(pytestconfig):
    """A function that returns what axe-core finds serious on a visitor's page."""
    from viz import assets

    cache = pytestconfig.cache.mkdir("npm")
    assets.fill_cache(cache, [AXE])
    if not (script := cache / AXE / "axe.min.js").is_file():
        pytest.skip(f"npm could not fetch {AXE}")

    def serious_faults(visitor):
        if not visitor.page.evaluate("'axe' in window"):
            visitor.page.add_script_tag(path=script)
        found = visitor.page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        return [(each["id"], node["html"][:200], node["failureSummary"]) for each in serious for node in each["nodes"]]

    return serious_faults


class Caller:
    """Asks a widget as its script in the browser would."""

    def __init__(self, widget):
        self.widget, self.answers = widget, queue.SimpleQueue()
        widget.send = lambda message, buffers=(): self.answers.put(_decoded(message, buffers))

    def tell(self, type, ticket="t", content=None, **fields):
        message = {"method": "custom", "content": {"type": type, "ticket": ticket, **fields}}
        self.widget.comm.handle_msg({"content": {"data": message}, "buffers": [] if content is None else [content]})

    def ask(self, type, **fields):
        self.tell(type, **fields)
        return self.answers.get(timeout=300)

    def open(self, plan=1, graph=None):
        self.plan = plan
        return self.ask("open", plan=plan, afresh=False, graph=graph)

    def frame(self, step, user=None, list=None, group=None):
        while True:
            frame = self.ask("show", plan=self.plan, step=step, user=user, list=list, group=group, rows=0)
            if frame["step"] == min(step, frame["last"]):
                return frame


def _decoded(value, buffers):
    if isinstance(value, dict):
        if "$buffer" in value:
            return np.frombuffer(buffers[value["$buffer"]], value["type"])
        return {key: _decoded(part, buffers) for key, part in value.items()}
    return [_decoded(part, buffers) for part in value] if isinstance(value, list) else value


@pytest.fixture
def call():
    callers = []
    yield lambda widget: callers.append(Caller(widget)) or callers[-1]
    for caller in callers:
        caller.widget.close()
