"""How the policy plays money, vouchers, delivery, a total budget and fairness."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import abm
from abm.inference import NormalPrices
from policies.bayes import pricing

TOGETHER = {"steps": 26, "delivery": "together"}


def steps(scenario, policy="bayes", **terms):
    return abm.run(scenario, policy, **terms).steps[1:]


def town(users=400, **settings):
    return abm.Scenario(abm.generate_network("random", users, degree=8, seed=5), population_seed=5, **settings)


def test_it_keeps_most_of_twitters_budget(paper_data):
    means = steps("twitter").mean()
    assert means["adopters"] >= 232
    assert means["spent"] <= 5


@pytest.mark.parametrize(("vouchers", "least"), [(None, 760), ((1 / 8, 1 / 4, 1 / 2), 660)])
def test_offers_that_go_out_together_on_wiki_vote(paper_data, vouchers, least):
    table = steps("wiki-vote", vouchers=vouchers, **TOGETHER)
    assert table["adopters"].mean() >= least
    assert table["spent"].sum() <= 1.01 * 26 * 40


@pytest.mark.parametrize(("terms", "least"), [({"steps": 26}, 720), (TOGETHER | {"total_budget": 260}, 815)])
def test_a_short_campaign_on_communities(terms, least):
    assert steps("communities", **terms)["adopters"].mean() >= least


@pytest.mark.parametrize(("influence", "least", "most"), [(0.2, 0.45, 0.65), (1.0, 0.75, 1.0)])
def test_a_total_is_spent_early_only_where_the_population_can_be_tipped(influence, least, most):
    scenario = town(influence=influence, weights="in-degree", **TOGETHER)
    own = steps(scenario, total_budget=104)
    assert least < own["spent"][:13].sum() / own["spent"].sum() <= most
    fixed = (steps(scenario, budget=[104 / length] * length)["adopters"].mean() for length in (26, 13, 6))
    assert own["adopters"].mean() >= 0.95 * max(fixed)


def test_it_follows_a_schedule_and_stops_when_payment_does():
    schedule = [2, 0, 8, 4, 4]
    assert steps(town(), steps=6, budget=schedule)["spent"].tolist() == pytest.approx([*schedule, 0], rel=0.35)
    spent = steps(town(influence=0.3), steps=20, paid_steps=8, total_budget=40)["spent"]
    assert spent[:8].sum() == pytest.approx(40, rel=0.05)


@pytest.mark.parametrize("vouchers", [(), (0.125, 0.25)])
def test_the_unit_of_money_changes_nothing(vouchers):
    plain, euros = (
        steps(
            town(), money_scale=scale, total_budget=50 * scale, vouchers=[scale * v for v in vouchers] or None, steps=12
        )
        for scale in (1, 32)
    )
    assert euros["adopters"].mean() == pytest.approx(plain["adopters"].mean(), rel=0.01)
    assert euros["spent"].sum() == pytest.approx(32 * plain["spent"].sum(), rel=0.01)


def test_vouchers_that_are_large_beside_money_scale_are_still_used():
    assert steps(town(influence=0.3), steps=5, budget=200, vouchers=[10])["spent"].mean() > 150


@pytest.mark.filterwarnings("ignore:.*money_scale")
@pytest.mark.parametrize("total", [1e-9, 0.7, 1e6])
@pytest.mark.parametrize("terms", [{}, {"budget": 0.1}, {"paid_steps": 1}, {"noise": 1.0, "delivery": "together"}])
def test_any_total_is_paced_on_a_network_with_no_ties(total, terms):
    scenario = abm.Scenario(abm.Network.from_edges([], [], n_users=5), total_budget=total, steps=8, **terms)
    assert 0 <= steps(scenario)["spent"].sum() <= 1.01 * total


@pytest.fixture(scope="module")
def two_teams():
    """The far team is much dearer to win."""
    far = np.arange(400) >= 300
    preferences = np.random.default_rng(0).uniform(0, 0.6, (400, 3)) + np.outer(0.4 * far, [0, 1, 1])
    users = pd.DataFrame({"user": range(400), "team": np.where(far, "far", "near"), "far": far})
    return abm.Scenario(town().network, preferences, users=users, influence=0.3, budget=8, steps=26)


@pytest.mark.parametrize("terms", [{}, {"delivery": "together"}, {"delivery": "together", "vouchers": (0.2, 0.4, 0.6)}])
def test_a_floor_gives_a_dear_group_its_share(two_teams, terms):
    free, fair = (abm.run(two_teams, each, **terms).by("team") for each in ("bayes", "bayes:fair_by=team:floor=1"))
    assert free.loc["far", "spent_share"] < 0.17
    assert fair.loc["far", "spent_share"] == pytest.approx(1 / 4, abs=0.015)
    assert fair.loc["far", "adopters"] > free.loc["far", "adopters"]


def test_a_floor_holds_for_what_is_in_fact_paid_when_payments_are_few():
    runs = (abm.run("karate", "bayes:fair_by=club:floor=1", budget=1, seed=seed, **TOGETHER) for seed in range(12))
    assert np.mean([run.by("club")["spent_share"].min() for run in runs]) > 0.46  # without catching up it is 0.44


def test_a_floor_on_a_column_that_is_not_there_is_refused(two_teams):
    with pytest.raises(abm.AbmError, match=r'"tean".*"team"'):
        abm.run(two_teams, "bayes:fair_by=tean")


def test_the_budget_goes_to_the_eligible_however_dear(two_teams):
    assert steps(two_teams, eligible="far", delivery="together")["spent"].mean() > 0.85 * 8


def test_the_order_of_a_rings_rows_does_not_matter():
    users, means = np.arange(600), []
    for names in (users, np.random.default_rng(0).permutation(600)):
        ring = abm.Network.from_edges(names, np.roll(names, 1), n_users=600)
        scenario = abm.Scenario(ring, [[0.3, 0.6]] * 600, weights="in-degree", influence=0.2, budget=3, steps=8)
        runs = [steps(scenario, vouchers=[0.5], budget=10, seed=seed)["adopters"].mean() for seed in range(3)]
        means.append(np.mean(runs))
    assert means[0] == pytest.approx(means[1], rel=0.05)
    assert means[0] > 10


@pytest.mark.parametrize(("fee", "probing"), [(0.0, 0.0), (0.0, 2.0), (0.3, 0.0)])
@pytest.mark.parametrize(("mean", "deviation"), [(0.1, 0.01), (0.3, 0.1), (-0.1, 0.2), (0.45, 0.05), (0.8, 0.2)])
def test_an_offer_is_the_best_on_a_fine_grid(mean, deviation, fee, probing):
    worth, grid = 0.5, np.linspace(0, 1, 10_001)
    chances = norm.cdf(grid, mean, deviation)
    earnings = chances * (worth - grid) - fee * grid
    best = (earnings + probing * chances * (grid[earnings.argmax()] - grid)).argmax()
    prices = NormalPrices(*np.array([[mean], [deviation], [-np.inf], [np.inf]]), 0.0)
    response = pricing.response_to(abm.Terms(1, 1, 1, 1, 1), prices, probing, calibration=1.0)
    (amount,), (chance,) = response.best_offers(np.array([worth]), fee)
    assert amount == pytest.approx(grid[best], abs=0.03 * deviation)
    assert chance == pytest.approx(chances[best], abs=0.01)
