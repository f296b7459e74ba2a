"""Typing, the address, uploads and a cut connection, in a real browser."""

import io
import re

import matplotlib.image
import numpy as np
import pandas as pd
import pytest

import abm

expect = pytest.importorskip("playwright.sync_api").expect

# The page waits 5 seconds before it reports silence, and Jupyter's client 10 to 30 before it tries a dead server again.
SHORTEN_WAITS = """() => {
    const now = performance.now.bind(performance), later = setTimeout;
    performance.now = () => 3 * now();
    window.setTimeout = (work, ms, ...rest) => later(work, ms >= 10000 ? 1000 : ms, ...rest);
}"""


def assert_plays(visitor, scenario, policy, **settings):
    """Check the whole run, as its downloads give it."""
    visitor.settles()
    result = abm.run(scenario, policy, **settings)
    expect(visitor.clock).to_contain_text(f" of {result.scenario.steps}")
    visitor.go_to(4)
    table = pd.read_csv(visitor.download("CSV"))
    assert table["seed"][0] == result.seed
    pd.testing.assert_frame_equal(table[result.steps.columns], result.steps[:5], rtol=1e-14)


@pytest.fixture
def behind_a_proxy(address, visit):
    from tests.test_viz.driver import Proxy

    proxy = Proxy(address)
    visitor = visit(proxy.address, scenario="karate", policy="high-degree", steps=10_000)
    yield visitor, proxy
    proxy.close()
    # The browser logs each failed connection, and Solara's own notice of it throws.
    visitor.expected = "WebSocket|net::|solara-vuetify"


def test_the_run_is_the_one_that_the_fields_state_however_fast_they_are_typed(karate):
    keyboard = karate.page.keyboard
    for budget, steps, seed in [(14, 70, 63), (2.5, 81, 107), (12, 35, 20)]:
        karate.field("Budget").click()
        for text, keys in ((budget, ["Tab"]), (steps, ["Enter", "Tab"]), (seed, ["Enter"])):
            karate.type(text)
            for key in keys:
                keyboard.press(key)
        assert_plays(karate, "karate", "high-degree", budget=budget, steps=steps, seed=seed)
        assert [karate.field(label).input_value() for label in ("Budget", "Steps", "Seed")] == [
            str(each) for each in (budget, steps, seed)
        ]

    # A click that itself ends the typing counts for the new run.
    karate.field("Seed").fill("3")
    karate.press("Step")
    karate.reaches(1)
    assert pd.read_csv(karate.download("CSV"))["seed"].tolist() == [3, 3]


def test_a_wrong_value_stops_the_run_and_leaves_the_next_field_alone(karate):
    karate.field("Budget").click()
    karate.type("-1")
    karate.page.keyboard.press("Tab")
    karate.type("7")
    expect(karate.field("Budget")).to_have_accessible_description(re.compile('Budget is "-1", but it should be'))
    karate.page.keyboard.type("0")
    karate.page.keyboard.press("Enter")
    expect(karate.field("Steps")).to_be_focused()
    expect(karate.button("Play")).to_be_disabled()
    expect(karate.page.locator(".abm-figures > *, .abm-legend > *")).to_have_count(0)
    karate.enter("Budget", 2)
    assert_plays(karate, "karate", "high-degree", budget=2, steps=70)


def test_settings_survive_the_other_world_a_reload_and_a_link(karate, visit):
    karate.unfold("Options of high-degree")
    for label, value in {"Budget": 2.5, "Seed": 8, "amount": 0.2, "World": "cascade", "Rounds": 12}.items():
        karate.set(label, value)
    expect(karate.clock).to_have_text("Round 0 of 12")
    karate.set("World", "choice")
    karate.page.reload()
    expect(karate.field("amount")).to_have_value("0.2")
    assert_plays(karate, "karate", "high-degree:amount=0.2", budget=2.5, seed=8)

    other = visit()
    other.page.goto(karate.page.url)
    expect(other.field("Budget")).to_have_value("2.5")
    other.set("World", "cascade")
    expect(other.clock).to_have_text("Round 0 of 12")
    other.set("Scenario", "communities")
    assert other.page.url.endswith("?policy=high-degree&seed=8&policy.amount=0.2")


def test_a_bad_upload_loses_nothing_and_an_ambiguous_one_is_settled_on_the_page(karate, tmp_path):
    ring = tmp_path / "ring.csv"
    ring.write_text("source,target\n" + "".join(f"u{user},u{(user + 1) % 150}\n" for user in range(150)))
    karate.upload("Upload a network", ring.name, ring.read_bytes())
    karate.unfold("How to read ring.csv")
    for label, value in {"Direction": "mutual", "Budget": 2.5, "Steps": 33}.items():
        karate.set(label, value)
    sidebar = karate.page.get_by_label("Settings")
    expect(sidebar).to_contain_text("150 users, 150 mutual ties")
    expect(karate.page.locator(".abm-facts")).to_contain_text("150 users, 150 mutual ties")
    karate.go_to(2)

    matplotlib.image.imsave(picture := io.BytesIO(), np.eye(9))
    karate.upload("Upload a network", "ring.png", picture.getvalue())
    expect(sidebar.get_by_role("alert").filter(has_text="ring.png")).to_be_visible()
    karate.reaches(2)
    karate.press("Discard ring.png")
    assert_plays(karate, abm.read_network(ring, directed=False), "high-degree", budget=2.5, steps=33)

    calls = tmp_path / "calls.csv"
    calls.write_text("source;target;weight\nann;bob;1,125\nann;bob;1,250\ncat;bob;2,375\n")
    karate.upload("Upload a network", calls.name, calls.read_bytes())
    new = sidebar.locator("[data-key='new.network']")
    for label, answer in {"Decimal": "comma", "Repeats": "sum"}.items():
        expect(new.get_by_role("alert").first).to_contain_text(f"“{label}")
        new.get_by_label(label).select_option(answer)
    expect(new).to_have_count(0)
    assert_plays(karate, abm.read_network(calls, decimal=",", repeats="sum"), "high-degree", budget=2.5, steps=33)

    karate.page.reload()
    expect(sidebar).to_contain_text("calls.csv is not here")


def test_answers_lost_in_a_brief_cut_are_asked_for_again(behind_a_proxy):
    visitor, proxy = behind_a_proxy
    visitor.press("Play")
    expect(visitor.clock).not_to_contain_text(" 0 of")
    proxy.losing = True
    assert proxy.lost.wait(180)
    frozen = visitor.step
    proxy.cut()
    visitor.page.wait_for_function(
        f"() => +document.querySelector('[data-figure=step]').value.split(' ')[1] > {frozen + 2}"
    )
    visitor.press("Pause")

    proxy.losing = True
    visitor.enter("Steps", 12)
    proxy.cut()
    assert_plays(visitor, "karate", "high-degree", steps=12)


def test_the_page_says_when_the_server_is_gone_and_goes_on_when_it_is_back(behind_a_proxy):
    visitor, proxy = behind_a_proxy
    visitor.press("Play")
    expect(visitor.button("Pause")).to_be_visible()
    visitor.page.evaluate(SHORTEN_WAITS)
    proxy.refusing = True
    proxy.cut()
    notice = visitor.page.get_by_role("alert").filter(has_text="The server is not answering")
    expect(notice).to_be_in_viewport()
    expect(visitor.button("Play")).to_be_disabled()
    frozen = visitor.clock.inner_text()
    proxy.refusing = False
    expect(notice).to_be_hidden()
    expect(visitor.clock).not_to_have_text(frozen)


def test_play_can_be_pressed_at_every_moment_between_two_runs(karate):
    karate.button("Play").evaluate("""(button) => {
        window.states = [];
        new MutationObserver(() => states.push(button.ariaDisabled)).observe(button, { attributes: true });
    }""")
    karate.enter("Seed", 5)
    assert_plays(karate, "karate", "high-degree", seed=5)
    assert set(karate.page.evaluate("states")) == {"false"}
