"""How soon the app is ready in a real browser, and how fast it plays with every step drawn."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import abm
from benchmarks.harness import Figure, seconds

LARGE = 50_000

# The clock's text changes in the same paint as the canvas, so each step that it names is a step drawn.
NOTE_STEPS_DRAWN = """
window.drawnAt = {};
new MutationObserver(() => {
    const step = document.querySelector("[data-figure=step]")?.textContent.split(" ")[1];
    if (step) drawnAt[step.replace(",", "")] ??= Date.now() / 1000;
}).observe(document, {childList: true, subtree: true});
"""


@dataclass(frozen=True)
class Visit:
    """When the app was launched, when Play was pressed, and when each step from 0 was drawn, in seconds."""

    launched: float
    pressed: float
    drawn: list[float]


def visit(scenario: str | Path, steps: int, *arguments: object) -> Visit:
    """Launch `abm app` and play to the end at the fastest speed, in a laptop's window without a GPU."""
    from tests.test_viz.driver import LAPTOP, Visitor, chromium, serving

    with chromium() as browser:
        context = browser.new_context(viewport=LAPTOP)
        context.add_init_script(NOTE_STEPS_DRAWN)
        launched = time.time()
        with serving("abm", "app", scenario, "--steps", steps, *arguments) as address:
            visitor = Visitor(context.new_page(), address)
            visitor.page.get_by_label("Speed").select_option(label="Fastest")
            pressed = time.time()
            visitor.press("Play")
            visitor.reaches(steps)
            drawn = visitor.page.evaluate("Object.values(drawnAt)")
    if len(drawn) != steps + 1:
        raise RuntimeError(f"The page drew {len(drawn) - 1} of {steps} steps.")
    return Visit(launched, pressed, drawn)


def seconds_to_open_and_play(edges: Path, budget: float, policy: str = "bayes", steps: int = 10) -> tuple[float, float]:
    """Return the seconds from launching `abm app` on a file until step 0 is drawn, and from Play to the last step."""
    times = visit(edges, steps, "--budget", budget, "--policy", policy)
    return times.drawn[0] - times.launched, times.drawn[-1] - times.pressed


def seconds_to_advise_and_forecast(log: Path, edges: Path, total: float, steps: int) -> tuple[float, float]:
    """Return the seconds from uploading a campaign's files until its offers are shown, and until its forecast is."""
    from tests.test_viz.driver import Visitor, chromium, serving

    terms = {"campaign.total_budget": total, "campaign.steps": steps, "campaign.vouchers": 10}
    with chromium() as browser, serving("abm", "app", "karate") as address:
        visitor = Visitor(browser.new_page(), address, terms)
        visitor.press("Plan a campaign")
        start = time.time()
        for button, file in {"Upload a network": edges, "Upload a log": log}.items():
            visitor.upload(button, file.name, file.read_bytes())
        visitor.page.get_by_label("People to pay").wait_for()
        advised = time.time()
        visitor.page.get_by_label("Forecast").locator("polygon").nth(1).wait_for()
        return advised - start, time.time() - start


def seconds_per_step(scenario: str | Path, steps: int) -> float:
    """Time the app's usual policy, after the two steps at which kernels are loaded."""
    drawn = visit(scenario, 2 + steps).drawn
    return (drawn[-1] - drawn[2]) / steps


def measure() -> Iterator[Figure]:
    for generator in ("communities", "scale-free"):
        topology = abm.generate_network(generator, LARGE, degree=10).topology
        taken = seconds(lambda topology=topology: abm.layout_of(topology), repeats=1)
        yield Figure(f"layout of {LARGE:,} users ({generator})", taken, 15, "limit")
    with TemporaryDirectory() as folder:
        path = Path(folder, "large.toml")
        path.write_text(f'[network]\ngenerator = "communities"\nusers = {LARGE}\ndegree = 10\n')
        yield Figure(f"a step of {LARGE:,} users, drawn", seconds_per_step(path, 40), 1 / 5, "5 a second")
    yield Figure("a step of wiki-vote, drawn", seconds_per_step("wiki-vote", 150), 1 / 20, "20 a second")
