"""The page that plans a real campaign, in a real browser."""

import re

import numpy as np
import pandas as pd
import pytest

import abm

expect = pytest.importorskip("playwright.sync_api").expect

TERMS = {"total_budget": 600, "steps": 3, "vouchers": [5, 10]}


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    """Six weeks of vouchers by lot for 150 people on a ring, with some answers lost."""
    folder, rng = tmp_path_factory.mktemp("town"), np.random.default_rng(0)
    names, leaning = np.array([f"u{user:03}" for user in range(150)]), rng.normal(-1, 1, 150)
    offers = rng.choice([0, 0, 5, 10], (6, 150))
    choices = np.where(leaning + offers / 5 + rng.normal(size=offers.shape) > 0, "bus", "car")
    log = pd.DataFrame({"user": np.tile(names, 6), "week": np.repeat(range(1, 7), 150), "choice": choices.ravel()})
    log.assign(offer=offers.ravel())[rng.random(900) > 0.05].to_csv(folder / "log.csv", index=False)
    # Only the log shows that these two words are a header.
    pd.DataFrame({"Rider": names, "Buddy": np.roll(names, 1)}).to_csv(folder / "edges.csv", index=False)
    pd.DataFrame({"user": names, "team": rng.choice(["red", "blue"], 150)}).to_csv(folder / "people.csv", index=False)
    return folder


def test_uploads_give_the_offers_of_abm_advise_a_forecast_and_a_replay(visit, town, command, tmp_path):
    visitor = visit()
    page = visitor.page
    visitor.press("Plan a campaign")
    expect(visitor.status).to_contain_text("Upload the log of a campaign")
    for button, name in {"a log": "log.csv", "a network": "edges.csv", "a table of people": "people.csv"}.items():
        visitor.upload(f"Upload {button}", name, (town / name).read_bytes())
    expect(page.get_by_label("Settings")).to_contain_text(
        re.compile("step = week.*150 edges.*Columns: team", re.DOTALL)
    )
    visitor.set("Pay for", "bus")
    fit = abm.fit(town / "log.csv", town / "edges.csv", town / "people.csv", "bus")
    expect(page.get_by_label("What the log shows").locator("p")).to_have_text(fit.findings)

    visitor.set("Total budget", 600)
    expect(page.get_by_label("Advice", exact=True)).to_contain_text("is to last, with “Steps”")
    visitor.set("Steps", 3)
    visitor.set("Vouchers", "5, 10")
    files = [town / "log.csv", "--network", town / "edges.csv", "--users", town / "people.csv", "--target", "bus"]
    command("advise", *files, "--total-budget", 600, "--steps", 3, "--vouchers", "5,10", "--runs", 19, "--out", "o.csv")
    assert visitor.download("the offers").read_text() == (tmp_path / "o.csv").read_text()

    paid = pd.read_csv(tmp_path / "o.csv").query("offer > 0")
    assert visitor.figures("offered") == [len(paid)] != [0]
    expect(page.locator(".abm-legend")).to_contain_text("Last chose bus")
    table = page.get_by_label("People to pay")
    for labels in (sorted(paid["user"]), sorted(paid["user"], reverse=True)):
        visitor.press("Person")
        assert [row[0] for row in visitor.rows(table)] == labels[:50]
    table.get_by_role("button", name=labels[0]).click()
    visitor.inspects(labels[0])
    expect(visitor.inspector).to_contain_text(f"Offer {paid.set_index('user')['offer'][labels[0]]:.2f}")

    forecast = fit.forecast(**TERMS)
    expect(page.get_by_label("Forecast").locator("polygon")).to_have_count(2)
    shown = visitor.numbers("[data-line='with the advice'], [data-line='doing nothing']")
    assert shown == pytest.approx([each["adopters"].iloc[-1] for each in (forecast.steps, forecast.unpaid)], abs=0.51)
    assert forecast.notes[0] in visitor.download("the report").read_text()

    page.get_by_label("Timeline").fill("1")
    expect(visitor.clock).to_have_text("Step 2 of 6")
    expect(page.locator(".abm-legend")).not_to_contain_text("To be offered")
    week = pd.read_csv(town / "log.csv").query("week == 2")
    assert visitor.figures("adopters") == [(week["choice"] == "bus").sum()]
    assert visitor.figures("spent") == [week.query("choice == 'bus'")["offer"].sum()]
    expect(page.locator(".abm-figures")).to_contain_text(f"adopters of {len(week)}")


def test_a_log_without_offers_gets_a_pilot_and_a_slip_in_a_name_gives_its_line(visit, town):
    visitor = visit(page="campaign", **{"campaign.total_budget": 600, "campaign.steps": 3, "campaign.vouchers": 5})
    log = pd.read_csv(town / "log.csv").drop(columns="offer").replace({"bus": "yes", "car": "no"})
    visitor.upload("Upload a log", "our weeks.csv", log.to_csv(index=False).encode())
    expect(visitor.page.get_by_label("Advice", exact=True)).to_contain_text("This is a pilot.")
    expect(visitor.page.get_by_label("Forecast").locator("polygon")).to_have_count(1)

    people = (town / "people.csv").read_text().replace(f"{log['user'][0]},", "u00O,")
    visitor.upload("Upload a table of people", "people.csv", people.encode())
    expect(visitor.status).to_contain_text(f'our weeks.csv, line 2: user "{log["user"][0]}" is not in')
    expect(visitor.page.get_by_label("Advice", exact=True)).to_have_count(0)


def test_the_example_opens_with_advice_and_its_forecast_can_be_cancelled(visit, axe):
    visitor = visit(page="campaign")
    assert axe(visitor) == []
    visitor.press("Open the example")
    forecast = visitor.page.get_by_label("Forecast")
    expect(forecast.get_by_role("progressbar")).to_have_attribute("value", re.compile("0"))
    forecast.get_by_role("button", name="Cancel").click()
    expect(forecast).to_contain_text("cancelled")
    expect(visitor.clock).to_have_text("Next step: the advice")
    expect(visitor.field("Total budget")).to_have_value("18000")
    assert axe(visitor) == []
