"""Playing and inspecting a run, in a real browser."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import abm

expect = pytest.importorskip("playwright.sync_api").expect

ORANGE = np.array([0xF5, 0x7C, 0x00]) / 255
NOTE_CAPTIONS = """() => {
    const { prototype } = CanvasRenderingContext2D, { fillText } = prototype;
    window.captions = [];
    prototype.fillText = function (text, ...rest) { captions.push(text); fillText.call(this, text, ...rest); };
}"""


def assert_shows(visitor, step, *results):
    visitor.reaches(step)
    rows = [result.steps.set_index("step").loc[step] for result in results]
    assert visitor.figures("adopters") == [row["adopters"] for row in rows]
    assert visitor.figures("spent") == pytest.approx([row["spent"] for row in rows], abs=0.00501)


def test_it_opens_drawn_and_steps_plays_and_goes_back_with_the_numbers_of_a_run(visit):
    visitor = visit(steps=40)
    result = abm.run(abm.DEFAULT_SCENARIO, visitor.page.locator(".abm-tag").inner_text(), steps=40, history=True)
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
    assert_shows(visitor, 40, result)
    expect(visitor.button("Play")).to_be_visible()
    expect(visitor.button("Step")).to_be_disabled()
    assert np.isclose(imread(visitor.download("PNG"), "png")[..., :3], ORANGE).all(axis=2).sum() > orange_at_first

    visitor.go_to(7)
    assert_shows(visitor, 7, result)
    unpaid = abm.run(abm.DEFAULT_SCENARIO, "none", steps=7)
    assert visitor.numbers("[data-line='no incentive']") == [unpaid.steps["adopters"][7]]
    visitor.press("Step")
    assert_shows(visitor, 8, result)


def test_after_a_pause_at_speed_nothing_holds_a_step_that_was_not_shown(visit):
    visitor = visit(scenario="karate", policy="high-degree", steps=10_000)
    visitor.page.get_by_label("Speed").select_option(label="Fastest")
    for _ in range(2):
        visitor.press("Reset")
        visitor.reaches(0)
        visitor.press("Play")
        expect(visitor.clock).to_have_text(re.compile(r"Step \d\d"))
        visitor.press("Pause")
        expect(visitor.button("Play")).to_be_visible()
        paused = visitor.step
        assert pd.read_csv(visitor.download("CSV"))["step"].tolist() == list(range(paused + 1))
        assert_shows(visitor, paused, abm.run("karate", "high-degree", steps=paused))
    visitor.press("Step")
    visitor.reaches(paused + 1)


def test_two_tabs_play_at_once_and_keep_their_own_state(visit):
    one, other = visit(scenario="karate", policy="high-degree", steps=30), visit(policy="uniform", seed=4, steps=30)
    for visitor in (one, other):
        visitor.page.get_by_label("Speed").select_option(label="Fastest")
        visitor.press("Play")
    assert_shows(other, 30, abm.run("communities", "uniform", seed=4, steps=30))
    other.press("Reset")
    one.page.bring_to_front()  # a tab in the background plays one step a second
    assert_shows(one, 30, abm.run("karate", "high-degree", steps=30))


def test_two_policies_run_in_step_in_panes_of_one_size_and_their_downloads_repeat_them(karate, command, tmp_path):
    karate.page.set_viewport_size({"width": 1280, "height": 720})
    karate.set("Seed", 2)
    karate.unfold("Options of high-degree")
    karate.set("amount", 0.15)
    karate.set("Compare with", "uniform")
    karate.go_to(12)
    results = [abm.run("karate", policy, seed=2) for policy in ("high-degree:amount=0.15", "uniform")]
    assert_shows(karate, 12, *results)
    karate.page.locator(".abm-figures").first.evaluate("figures => figures.style.width = '100px'")  # so they wrap
    left, right = (picture.bounding_box() for picture in karate.page.get_by_role("img", name="The network").all())
    assert (left["y"], left["height"], left["width"]) == (right["y"], right["height"], right["width"])

    table = pd.read_csv(karate.download("CSV"))
    for result in results:
        rows = table[table["policy"] == result.policy][result.steps.columns].reset_index(drop=True)
        pd.testing.assert_frame_equal(rows, result.steps[:13], rtol=1e-14)
    (tmp_path / "saved.toml").write_bytes(karate.download("TOML (left)").read_bytes())
    command("run", "saved.toml", "--out", "again.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "again.csv"), results[0].steps, rtol=1e-14)


def test_the_offer_that_would_have_won_does_and_each_row_of_utilities_adds_up(visit):
    class Only(abm.Policy):
        def __init__(self, user, amount):
            self.offers = amount * (np.arange(34) == user)

        def allocate(self, observation):
            return self.offers

    visitor = visit(scenario="karate", policy="none")
    visitor.go_to(1)
    unpaid = abm.run("karate", "none", steps=1).users
    for user in unpaid.index[~unpaid["adopted"]][:8]:
        visitor.inspect(user)
        for row in visitor.rows(visitor.inspector.locator(".abm-utilities"))[::2]:
            *parts, total = (round(1e4 * float(cell or 0)) for cell in row[1:])
            assert sum(parts) == total
        if found := re.search(r"An offer of (\S+) would", visitor.inspector.inner_text()):
            for amount, wins in ((float(found[1]), True), (float(found[1]) - 0.001, False)):
                assert abm.run("karate", Only(user, amount), steps=1).users["adopted"][user] == wins
            promised = True
    assert promised

    visitor.set("Budget", 0.004)
    visitor.go_to(1)
    expect(visitor.page.locator("[data-line=budget]")).to_have_text("0.004")


def test_find_lists_the_matches_with_the_very_name_first_and_brings_the_user_into_view(karate):
    markup, long = "<img src=x onerror=alert(1)>{{7*7}}", "Maria " + "Wolfeschlegelsteinhausen " * 3 + "Sr"
    names = ["Tom Smithson", "Tom Smith", "José García", markup, long]
    rows = "".join(f"{one},{other}\n" for one, other in zip(names, names[1:] + names[:1], strict=True))
    karate.upload("Upload a network", "<b>{{7*7}}.csv", f"source,target\n{rows}".encode())
    expect(karate.field("Scenario").locator(":checked")).to_have_text("<b>{{7*7}}.csv (uploaded)")
    keyboard, matches = karate.page.keyboard, karate.page.get_by_role("listbox").get_by_role("option")
    for _ in range(9):
        karate.press("Zoom in")
    karate.field("Find a user").click()
    karate.type("tom smith")
    expect(matches).to_have_text(["Tom Smith", "Tom Smithson"])
    keyboard.press("Enter")
    karate.inspects("Tom Smith")
    karate.picture.hover()
    expect(karate.page.locator(".abm-tip b")).to_have_text("Tom Smith")

    karate.type("Jose Garcia")
    keyboard.press("Enter")
    karate.inspects("José García")
    karate.type("sr maria")
    matches.click()
    karate.inspects(long)
    assert karate.inspector.get_by_role("heading", level=2).evaluate("h => h.scrollWidth <= h.clientWidth")
    karate.press(markup)
    karate.inspects(markup)
    assert karate.page.locator(".abm-page img").count() == 0


def test_hovering_names_a_user_and_clicking_inspects_them_wherever_the_view_is_moved(karate):
    page = karate.page
    x, y = karate.point_at_a_user()
    label = page.locator(".abm-tip b").inner_text()
    page.mouse.wheel(0, -50)
    page.mouse.down()
    page.mouse.move(x - 150, y + 90, steps=2)
    page.mouse.up()
    expect(karate.button("Close the inspector")).to_be_hidden()
    page.mouse.click(x - 148, y + 90)
    karate.inspects(label)


def test_the_lists_name_who_is_paid_most_and_who_brought_in_most_and_open_the_inspector(visit):
    visitor = visit(scenario="karate", policy="random", group="club")
    visitor.go_to(6)
    result = abm.run("karate", "random", steps=6, history=True)
    expect(visitor.page.locator(".abm-legend")).to_contain_text("Officer")
    visitor.press("Groups")
    expect(visitor.inspector.locator("tbody th")).to_have_text(["Mr. Hi", "Officer"])
    assert [int(row[2]) for row in visitor.rows(visitor.inspector)] == result.by("club")["final_adopters"].tolist()

    users = result.attribution().assign(now=result.users["paid"])
    for tab, column in (("Paid now", "now"), ("Paid so far", "paid"), ("Brought in", "credit")):
        visitor.press(tab)
        expect(visitor.inspector.get_by_role("heading", level=2)).to_have_text(tab)
        expect(visitor.inspector.get_by_role("table")).to_be_visible()
        label, shown = visitor.rows(visitor.inspector)[0]
        assert users[column][int(label)] == users[column].max() == pytest.approx(float(shown), abs=0.0501)
    visitor.press(label)
    visitor.inspects(label)


def test_terms_rivals_and_absent_users_are_played_as_abm_run_plays_them(karate, tmp_path):
    people = tmp_path / "people.csv"
    people.write_text("user,gone\n" + "".join(f"{user},{'3' * (user < 10)}\n" for user in range(34)))
    karate.upload("Upload a table of people", people.name, people.read_bytes())
    karate.unfold("More terms")
    karate.unfold("Rivals")
    entries = {"Money scale": 20, "Total budget": 900, "Steps": 9, "Vouchers": "5, 10", "Delivery": "together"}
    for label, value in (entries | {"Leaves": "gone", "Rival for option 2": "random", "Its budget": 30}).items():
        karate.enter(label, value)
    karate.settles()
    karate.go_to(5)
    terms = {"money_scale": 20, "total_budget": 900, "steps": 9, "vouchers": [5, 10], "delivery": "together"}
    rivals = [{"option": "option 2", "policy": "random", "budget": 30}]
    result = abm.run("karate", "high-degree", users=people, leaves="gone", rivals=rivals, **terms)
    assert_shows(karate, 5, result)
    assert (
        karate.figures("adopters_option 2") + karate.figures("spent_option 2")
        == result.steps.loc[5, ["adopters_option 2", "spent_option 2"]].tolist()
    )
    expect(karate.page.locator(".abm-figures")).to_contain_text("adopters of 24")
    left = 900 - result.steps["spent"][:5].sum()
    assert karate.numbers("[data-line='even share']") == pytest.approx([left / 5], abs=0.00501)
    karate.inspect(0)
    expect(karate.inspector).to_contain_text("Absent at this step")


def test_partway_through_a_cascade_everything_describes_the_waves_shown(visit):
    visitor = visit(scenario="cascade", **{"cascade.policy": "random"})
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
    expect(visitor.page.locator(".abm-notes")).to_contain_text("in a lucky round the regret is negative")

    visitor.inspect(users.query("time == 2")["user"].iloc[0])
    expect(visitor.inspector).to_contain_text("Reached in wave 2")
    visitor.page.get_by_label("Wave").fill("1")
    expect(visitor.inspector).to_contain_text("Not reached by wave 1")
    so_far = users["time"].isin([0, 1]).sum()
    assert visitor.figures("adopters") == [so_far]
    expect(visitor.page.locator("[data-figure=regret], [data-line=random]")).to_have_text(["–"] * 3)
    visitor.page.evaluate(NOTE_CAPTIONS)
    visitor.download("PNG")
    assert visitor.page.evaluate("captions[0]") == f"random: {so_far} of {len(users):,} reached by wave 1"
