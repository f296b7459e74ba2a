"""The page by touch, by keyboard and to a screen reader, in a real browser."""

import pytest

expect = pytest.importorskip("playwright.sync_api").expect

SIZES = {"phone": (390, 844), "tablet": (768, 1024), "laptop": (1366, 768)}


def resize(visitor, size):
    visitor.page.set_viewport_size(dict(zip(("width", "height"), SIZES[size], strict=True)))


@pytest.mark.parametrize(("theme", "size"), [("light", "laptop"), ("dark", "phone")])
def test_axe_finds_nothing_serious(visit, axe, theme, size):
    visitor = visit(
        scenario="karate", policy="high-degree", compare="clairvoyant", group="club", **{"rival.option 1": "random"}
    )
    visitor.page.emulate_media(color_scheme=theme)
    resize(visitor, size)
    visitor.go_to(3)
    visitor.unfold("More terms")
    visitor.unfold("About these people")
    visitor.press("Paid so far")
    expect(visitor.inspector.get_by_role("table").first).to_be_visible()
    assert axe(visitor) == []
    visitor.inspect(0)
    visitor.page.keyboard.type("1")
    assert axe(visitor) == []
    visitor.set("Budget", "x")
    assert axe(visitor) == []


@pytest.mark.parametrize("size", ["phone", "tablet"])
def test_on_a_small_screen_nothing_is_covered_cramped_or_out_of_sight(karate, size):
    resize(karate, size)
    page = karate.page
    karate.go_to(2)
    assert page.get_by_label("Timeline").bounding_box()["width"] > 200
    assert page.evaluate("document.documentElement.scrollWidth") <= SIZES[size][0]
    for visible in (True, False):
        page.get_by_text("About these people").click()  # Playwright refuses to click what is covered
        expect(page.locator(".abm-facts")).to_be_visible(visible=visible)
    karate.point_at_a_user()
    page.mouse.down()
    page.mouse.up()
    expect(karate.inspector.get_by_role("table")).to_be_in_viewport(ratio=1)


def test_a_swipe_on_the_picture_scrolls_the_page(karate):
    resize(karate, "phone")
    touch = karate.page.context.new_cdp_session(karate.page)
    touch.send("Emulation.setTouchEmulationEnabled", {"enabled": True})

    def swipe_scrolls():
        karate.picture.evaluate("picture => picture.scrollIntoView({block: 'center'})")
        karate.page.evaluate(next_frame)
        box, before = karate.picture.bounding_box(), karate.page.evaluate("scrollY")
        for kind, drop in [("touchStart", 0), *(("touchMove", drop) for drop in range(20, 160, 20))]:
            point = {"x": 200, "y": box["y"] + 60 + drop}
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
            karate.page.evaluate(next_frame)
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        karate.page.evaluate(next_frame)
        return karate.page.evaluate("scrollY") < before - 50

    # Chromium can drop a touch that comes while it is still laying out the resized page.
    next_frame = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
    assert any(swipe_scrolls() for _ in range(10))
    touch.detach()


def test_by_keyboard_every_stop_shows_its_focus_the_picture_moves_and_escape_closes(karate):
    page, keyboard = karate.page, karate.page.keyboard
    names = []
    while "Find a user" not in names:
        keyboard.press("Tab")
        name, outline = page.evaluate(
            "(at => [at.ariaLabel ?? at.innerText, getComputedStyle(at).outlineStyle])(document.activeElement)"
        )
        assert outline == "solid", name
        names.append(name)
    assert {"Switch to the dark theme", "Upload a network", "More terms", "About these people"} < set(names)

    keyboard.type("33")
    keyboard.press("Enter")
    karate.inspects(33)
    expect(karate.field("Find a user")).to_be_focused()
    keyboard.press("Escape")
    expect(karate.button("Close the inspector")).to_be_hidden()
    for title in ("More terms", "About these people"):
        page.get_by_text(title).focus()
        keyboard.press("Enter")
        keyboard.press("Tab")
        keyboard.press("Escape")
        expect(page.get_by_text(title)).to_be_focused()
        expect(page.locator("details[open]")).to_have_count(0)

    x, y = karate.point_at_a_user()
    label = page.locator(".abm-tip b").inner_text()
    karate.picture.press("ArrowLeft")
    page.mouse.click(x + 40, y)
    karate.inspects(label)

    light = karate.picture.evaluate_handle("picture => picture.toDataURL()")
    karate.press("Switch to the dark theme")
    page.wait_for_function("light => document.querySelector('canvas[role=img]').toDataURL() !== light", arg=light)
    page.reload()
    expect(karate.button("Switch to the light theme")).to_be_visible()
