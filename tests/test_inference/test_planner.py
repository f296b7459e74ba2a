"""The planner, against a linear program and the terms that it has to keep."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.sparse import eye, kron
from scipy.special import expit

import abm
from abm.inference import ChanceTable, plan_offers, planner

AMOUNTS = np.array([0.0, 5, 10, 20])


def observation(n_users, budget, seed=0, **terms):
    network = abm.Network.from_edges([0], [1], n_users=n_users)
    seen = abm.IncentiveModel(abm.Scenario(network, budget=1), "none", seed=seed).world.observe()
    plain = abm.Terms(budget, budget, 100 * budget, 100, 100 * budget, 20.0, (5.0, 10.0, 20.0), "together")
    return replace(seen, terms=replace(plain, **terms))


def people(n_users):
    rng = np.random.default_rng(0)
    chances = expit(rng.normal(-1.5, 1.5, (n_users, 1)) + rng.uniform(0.02, 0.2, (n_users, 1)) * AMOUNTS)
    return ChanceTable(AMOUNTS, chances), 1 + rng.exponential(1, n_users)


def cost(offers):
    return offers.amounts * offers.chances


@pytest.mark.parametrize(("budget", "face_limit", "share"), [(100, 1e4, 0.99), (600, 1e4, 0.99), (300, 500, 0.95)])
def test_it_gains_nearly_as_much_as_the_linear_program(budget, face_limit, share):
    table, reach = people(200)
    gains = reach[:, None] * (table.chances - table.chances[:, :1])
    money = [(table.chances * AMOUNTS).ravel(), np.tile(AMOUNTS, 200)]
    best = -linprog(-gains.ravel(), money, [budget, face_limit], np.kron(np.eye(200), np.ones(4)), np.ones(200)).fun
    seen = observation(200, budget, face_limit=face_limit)
    offers = plan_offers(seen, table, reach)
    sent = np.searchsorted(AMOUNTS, seen.terms.send(offers))
    assert gains[np.arange(200), sent].sum() >= (share - 0.02) * best
    assert reach @ (offers.chances - table.chances[:, 0]) >= share * best
    assert cost(offers).sum() <= 1.02 * budget
    assert offers.amounts.sum() <= 1.01 * face_limit


def test_only_the_eligible_get_offers_and_they_get_all_the_money():
    eligible = np.arange(300) % 3 == 0
    offers = plan_offers(observation(300, 200, eligible=eligible), *people(300))
    assert not offers.amounts[~eligible].any()
    assert cost(offers).sum() == pytest.approx(200, rel=0.03)


@pytest.mark.parametrize("terms", [{"budget": 0}, {"budget": 50, "eligible": np.zeros(30, dtype=bool)}])
def test_with_no_money_or_nobody_eligible_nothing_is_offered(terms):
    assert not plan_offers(observation(30, **terms), *people(30)).amounts.any()


def test_a_pace_of_its_own_stops_at_the_limit():
    offers = plan_offers(observation(300, 100, limit=250), *people(300), budget=400)
    assert offers.budget == 250
    assert cost(offers).sum() == pytest.approx(250, rel=0.03)


def test_no_offer_costs_more_than_the_adopters_that_it_adds_are_worth():
    table, reach = people(300)
    offers = plan_offers(observation(300, 1e4), table, reach, adopter_value=10)
    assert 0 < cost(offers).sum() < 1000
    assert (cost(offers) <= 10 * reach * (offers.chances - table.chances[:, 0])).all()


def test_among_users_who_are_all_alike_the_seed_decides_and_not_the_row():
    table = ChanceTable(AMOUNTS[:2], np.tile([0.1, 0.5], (200, 1)))
    picks = np.array([plan_offers(observation(200, 100, seed), table, np.ones(200)).amounts > 0 for seed in range(10)])
    assert picks.sum(axis=1).tolist() == [40] * 10
    assert picks[:, :100].mean() == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize("floor", [0.5, 1.0])
def test_a_floor_holds_each_groups_share_of_the_same_money(floor):
    groups, seen = np.repeat([7, -1, 3], [300, 200, 100]), observation(600, 800)
    table, reach = people(600)
    reach[groups != 7] /= 4
    free, fair = (cost(plan_offers(seen, table, reach, groups=groups, floor=each)) for each in (0, floor))
    assert fair.sum() == pytest.approx(free.sum(), rel=0.02)
    for members in (groups == -1, groups == 3):
        assert free[members].sum() < 0.4 * members.mean() * 800
        assert fair[members].sum() == pytest.approx(floor * members.mean() * 800, rel=0.05)


def test_a_rate_found_on_a_sample_serves_for_all(monkeypatch):
    monkeypatch.setattr(planner, "SAMPLE", 10_000)
    offers = plan_offers(observation(50_000, 60_000), *people(50_000))
    assert cost(offers).sum() == pytest.approx(60_000, rel=0.04)


@pytest.mark.parametrize("face_limit", [1e9, 20_000])
def test_rows_that_alternate_between_two_kinds_are_planned_as_well_as_shuffled_ones(face_limit):
    n_users, budget = 2 * planner.SAMPLE, 8000
    table, reach = people(n_users)
    alternating = np.argsort(table.chances[:, 1]).reshape(2, -1).T.ravel()
    gains = []
    for rows in (np.arange(n_users), alternating, alternating[::-1]):
        seen, theirs = observation(n_users, budget, face_limit=face_limit), table.take(rows)
        sent = np.searchsorted(AMOUNTS, seen.terms.send(plan_offers(seen, theirs, reach[rows])))
        gains.append(reach[rows] @ (theirs.chances[np.arange(n_users), sent] - theirs.chances[:, 0]))
    assert gains[1:] == pytest.approx([gains[0]] * 2, rel=0.05)


def test_a_group_that_seldom_accepts_keeps_its_floor_where_face_value_is_short():
    table, reach = people(600)
    seldom = np.arange(600) < 200
    table = ChanceTable(AMOUNTS, table.chances * np.where(seldom, 0.15, 1)[:, None])
    offers = plan_offers(observation(600, 600, face_limit=1500), table, reach, groups=seldom.astype(int), floor=0.8)
    assert offers.amounts.sum() <= 1.01 * 1500
    assert cost(offers)[seldom].sum() / cost(offers).sum() >= 0.95 * 0.8 / 3


@pytest.mark.parametrize("left", range(61, 400, 37))
def test_the_last_of_the_money_goes_on_likely_offers_even_if_a_voucher_is_left_over(left):
    rng = np.random.default_rng(left)
    table = ChanceTable(AMOUNTS, expit(rng.normal(-4, 2, (1000, 1)) + 0.1 * AMOUNTS))
    gains = table.chances - table.chances[:, :1]
    each_once = kron(eye(1000), np.ones((1, 4)))
    best = -linprog(-gains.ravel(), [np.tile(AMOUNTS, 1000)], [left], each_once, np.ones(1000)).fun
    offers = plan_offers(observation(1000, left, face_limit=left), table, np.ones(1000))
    assert (offers.chances - table.chances[:, 0]).sum() >= 0.8 * best
