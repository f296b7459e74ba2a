"""The page as `solara run viz/app.py` serves it, in a real browser."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import abm

expect = pytest.importorskip("playwright.sync_api").expect

ORANGE = np.array([0xF5, 0x7C, 0x00]) / 255


@pytest.fixture(scope="module")
def address(browser):
    from tests.test_viz.driver import serving

    with serving("solara", "run", "viz/app.py", "--no-check-version", cwd=Path(__file__).parents[2]) as address:
        yield address


@pytest.fixture
def karate(visit):
    visitor = visit()
    visitor.set("Policy", "high-degree")
    visitor.set("Scenario", "karate")
    return visitor


def assert_shows(visitor, step, *results):
    visitor.reaches(step)
    rows = [result.steps.set_index("step").loc[step] for result in results]
    assert visitor.figures("adopters") == [row["adopters"] for row in rows]
    assert visitor.figures("spent") == pytest.approx([row["spent"] for row in rows], abs=0.00501)


def point_at_a_user(page):
    """Move the pointer from the middle of the picture to the right, until it names someone."""
    picture = page.get_by_role("img", name="The network")
    picture.scroll_into_view_if_needed()
    box = picture.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    while not page.locator(".abm-tip").is_visible():
        x += 6
        assert x < box["x"] + box["width"]
        page.mouse.move(x, y)
    return x, y


def test_it_opens_drawn_and_steps_plays_and_goes_back_with_the_numbers_of_a_run(visit):
    visitor = visit()
    result = abm.run(abm.DEFAULT_SCENARIO, visitor.page.locator(".abm-tag").inner_text(), history=True)
    assert_shows(visitor, 0, result)
    orange_at_first = np.isclose(imread(visitor.download("PNG"), "png")[..., :3], ORANGE).all(axis=2).sum()
    assert orange_at_first > 10 * result.steps["adopters"][0]

    for _ in range(3):
        visitor.press("Step")
    assert_shows(visitor, 3, result)
    users = result.history.query("step == 3")
    assert visitor.figures("paid") == [(users["paid"] > 0).sum()]
    assert visitor.figures("free") == [(users["adopted"] & (users["offer"] == 0)).sum()]
    assert visitor.figures("refused") == [(~users["adopted"] & (users["offer"] > 0)).sum()]

    visitor.page.get_by_label("Speed").select_option(label="Fastest")
    visitor.press("Play")
    assert_shows(visitor, 150, result)
    expect(visitor.button("Play")).to_be_visible()
    expect(visitor.button("Step")).to_be_disabled()
    assert np.isclose(imread(visitor.download("PNG"), "png")[..., :3], ORANGE).all(axis=2).sum() > orange_at_first

    visitor.go_to(7)
    assert_shows(visitor, 7, result)
    unpaid = abm.run(abm.DEFAULT_SCENARIO, "none", steps=7)
    assert visitor.numbers("[data-line='no incentive']") == [unpaid.steps["adopters"][7]]
    visitor.press("Step")
    assert_shows(visitor, 8, result)


def test_change_the_budget_and_reset_twice(karate):
    karate.go_to(5)
    karate.set("Budget", 2.5)
    karate.press("Reset")
    karate.press("Reset")
    karate.reaches(0)
    expect(karate.field("Budget")).to_have_value("2.5")
    karate.go_to(4)
    assert_shows(karate, 4, abm.run("karate", "high-degree", budget=2.5))

    # A click that itself ends the typing must count for the new run.
    karate.field("Seed").fill("3")
    karate.press("Step")
    assert_shows(karate, 1, abm.run("karate", "high-degree", budget=2.5, seed=3))


def test_play_move_a_slider_reset_and_pause(karate):
    karate.set("Steps", 5000)
    karate.page.get_by_label("Speed").select_option(label="20 a second")
    karate.press("Play")
    expect(karate.clock).not_to_contain_text(" 0 of")
    karate.go_to(40)
    karate.press("Play")
    expect(karate.clock).not_to_contain_text(" 40 of")
    with karate.restarting():
        karate.press("Reset")
    karate.press("Play")
    expect(karate.clock).not_to_contain_text(" 0 of")
    karate.press("Pause")
    expect(karate.button("Play")).to_be_visible()
    paused = karate.step
    karate.inspect(0)  # a whole trip to the server and back, in which a stray step would arrive
    assert_shows(karate, paused, abm.run("karate", "high-degree", steps=paused))
    karate.press("Step")
    karate.reaches(paused + 1)


def test_two_tabs_play_at_once_and_keep_their_own_state(karate, visit):
    other = visit()
    other.set("Policy", "uniform")
    other.set("Seed", 4)
    for visitor in (karate, other):
        visitor.page.get_by_label("Speed").select_option(label="Fastest")
        visitor.set("Steps", 40)
    karate.press("Play")
    other.press("Play")
    assert_shows(other, 40, abm.run("communities", "uniform", seed=4, steps=40))
    with other.restarting():
        other.press("Reset")
    karate.page.bring_to_front()  # a tab in the background plays one step a second
    assert_shows(karate, 40, abm.run("karate", "high-degree", steps=40))
    expect(karate.field("Seed")).to_have_value("0")


def test_two_policies_run_in_step_and_their_downloads_repeat_them(karate, command, tmp_path):
    karate.set("Seed", 2)
    karate.page.get_by_text("Options of high-degree").click()
    karate.set("amount", 0.15)
    karate.set("Compare with", "uniform")
    karate.go_to(12)
    results = [abm.run("karate", policy, seed=2) for policy in ("high-degree:amount=0.15", "uniform")]
    assert_shows(karate, 12, *results)

    table = pd.read_csv(karate.download("CSV"))
    for result in results:
        rows = table[table["policy"] == result.policy][result.steps.columns].reset_index(drop=True)
        pd.testing.assert_frame_equal(rows, result.steps[:13], rtol=1e-14)
    (tmp_path / "saved.toml").write_bytes(karate.download("TOML (left)").read_bytes())
    command("run", "saved.toml", "--out", "again.csv")
    again = pd.read_csv(tmp_path / "again.csv")
    pd.testing.assert_frame_equal(again, results[0].steps, rtol=1e-14)


def test_an_upload_is_drawn_with_its_labels_as_text_and_each_user_can_be_asked_why(karate, tmp_path):
    karate.upload("bad.csv", b"source,target,weight\na,b,0.2\nb,c,-0.4\n")
    alert = karate.page.get_by_role("alert").filter(visible=True)
    expect(alert).to_contain_text("bad.csv")
    expect(alert).to_contain_text("negative")
    karate.enter("Budget", -1)
    expect(alert.last).to_contain_text("budget is")
    expect(karate.field("Budget")).to_have_value("1")
    karate.press("Step")
    assert_shows(karate, 1, abm.run("karate", "high-degree"))

    markup = "<img src=x onerror=alert(1)>{{7*7}}"
    path = tmp_path / "star.csv"
    path.write_text(f"source,target,weight\n{markup},ann,0.3\nbob,ann,0.5\ncat,ann,0.1\nann,bob,0.9\n")
    with karate.restarting():
        karate.upload("<b>{{7*7}}.csv", path.read_bytes())
    expect(alert).to_have_count(0)
    expect(karate.page.get_by_text("<b>{{7*7}}.csv (uploaded)")).to_be_visible()
    karate.go_to(3)
    karate.go_to(1)
    result = abm.run(path, "high-degree", history=True)
    assert_shows(karate, 1, result)

    karate.inspect("ann")
    before, now = (result.history.query(f"step == {step}").set_index("user") for step in (0, 1))
    influence = np.zeros(4)
    for name, weight in {markup: 0.3, "bob": 0.5, "cat": 0.1}.items():
        influence[before["choice"].cat.codes[name]] += weight
    world = abm.IncentiveModel(path, "none").world
    preference, offer = world.population.preferences[world.network.labels.get_loc("ann")], now["offer"]["ann"]
    shown = {part: karate.numbers(f"[data-part={part}]") for part in ("preference", "influence", "offer", "total")}
    assert shown["preference"] == pytest.approx(preference, abs=0.00501)
    assert shown["influence"] == pytest.approx(influence)
    assert shown["offer"] == pytest.approx([offer], abs=0.00501)
    assert shown["total"] == pytest.approx(preference + influence + np.eye(4)[0] * offer, abs=0.00501)
    expect(karate.inspector.locator(".chosen th")).to_have_text(now["choice"]["ann"])
    expect(karate.inspector.locator("li button")).to_have_text(["bob", markup, "cat"])
    karate.press(markup)
    expect(karate.inspector.get_by_role("heading", level=3)).to_have_text(f"User {markup}")
    assert karate.page.locator(".abm-page img").count() == 0


def test_an_ambiguous_upload_is_settled_on_the_page(karate, tmp_path):
    path = tmp_path / "calls.csv"
    path.write_text("source;target;weight\nann;bob;1,125\nann;bob;1,250\ncat;bob;2,375\n")
    karate.upload(path.name, path.read_bytes())
    error = karate.page.locator(".abm-unread")
    expect(error).to_contain_text("--decimal")
    karate.choose("Decimal", "comma")
    expect(error).to_contain_text("--repeats")
    karate.set("Repeats", "sum")
    expect(error).to_have_count(0)
    expect(karate.field("Weight column")).to_be_visible()
    karate.go_to(2)
    assert_shows(
        karate, 2, abm.run(abm.load_scenario(abm.read_network(path, decimal=",", repeats="sum")), "high-degree")
    )
    karate.inspect("bob")
    expect(karate.inspector.locator("li")).to_contain_text(["0.50", "0.50"])


@pytest.mark.parametrize(("width", "height"), [(768, 1024), (1024, 768), (390, 844)])
def test_a_users_figures_come_into_view_on_a_small_screen(karate, width, height):
    karate.page.set_viewport_size({"width": width, "height": height})
    karate.go_to(2)
    point_at_a_user(karate.page)
    karate.page.mouse.down()
    karate.page.mouse.up()
    expect(karate.inspector.get_by_role("table")).to_be_in_viewport(ratio=1)


def test_hovering_names_a_user_and_clicking_inspects_them_wherever_the_view_is_moved(karate):
    page = karate.page
    x, y = point_at_a_user(page)
    label = page.locator(".abm-tip b").inner_text()
    page.mouse.wheel(0, -50)
    page.mouse.down()
    page.mouse.move(x - 150, y + 90, steps=2)
    page.mouse.up()
    expect(karate.button("Close the inspector")).to_be_hidden()
    page.mouse.click(x - 148, y + 90)
    expect(karate.inspector.get_by_role("heading", level=3)).to_have_text(f"User {label}")


def test_the_cascade_world_shows_each_wave_and_the_regret(visit):
    visitor = visit()
    visitor.set("Policy", "random")
    visitor.set("Scenario", "cascade")
    result = abm.run("cascade", "random", steps=6, history=True)
    visitor.go_to(5)
    visitor.press("Step")
    visitor.reaches(6)
    users = result.history.query("step == 6")
    last = users["time"].max()
    expect(visitor.page.locator("[data-figure=wave]")).to_have_text(f"Wave {last} of {last}")
    assert_shows(visitor, 6, result)
    assert visitor.figures("regret") == [result.steps["regret"].iloc[-1]]
    assert visitor.numbers("[data-line=random]")[1] == pytest.approx(result.steps["regret"].mean(), abs=0.0501)

    visitor.page.get_by_label("Wave").fill("1")
    expect(visitor.page.locator("[data-figure=wave]")).to_have_text(f"Wave 1 of {last}")
    assert visitor.figures("adopters") == [users["time"].isin([0, 1]).sum()]
    visitor.inspect(users.query("time == 1")["user"].iloc[0])
    expect(visitor.inspector).to_contain_text("Reached in wave 1")

    visitor.set("World", "choice")
    visitor.press("Step")
    network = abm.load_scenario("cascade").network
    assert_shows(visitor, 1, abm.run(abm.load_scenario(network, population_seed=0), "random", steps=1))
