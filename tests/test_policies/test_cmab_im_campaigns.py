"""cmab-im on other people's logs, under the terms, and on networks listed in any order."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import abm

STRATEGIES = ["optimistic", "exploit", "epsilon-greedy", "cucb", "thompson", "explore"]
NETWORK = abm.generate_network("scale-free", 400, degree=6)


def people(**settings):
    return abm.Scenario(NETWORK, **{"steps": 30, "population_seed": 0} | settings)


def taught(scenario, log, policy="cmab-im"):
    """Return a policy that has seen nothing but the log, and its first offers."""
    policy, campaign = abm.make_policy(policy), abm.IncentiveModel(scenario, "none").world.campaign
    observation = abm.replay(policy, log, campaign, np.random.default_rng(0))
    return policy, np.asarray(policy.allocate(observation).amounts)


def with_gaps(log, share, times=True):
    """Lose some answers, and step 0."""
    steps = [snapshot for snapshot in log.snapshots if snapshot.step > 0]
    choices, offers = np.array([step.choices for step in steps]), [step.offers for step in steps]
    lost = np.random.default_rng(0).random(choices.shape) < share
    waves = np.where(lost, -1, [step.times for step in steps]) if times else None
    return abm.Log(np.where(lost, abm.UNKNOWN, choices), offers, times=waves)


@pytest.mark.parametrize("world", ["choice", "cascade"])
@pytest.mark.parametrize("feedback", ["shared", "likelihood"])
def test_a_replay_of_its_own_log_teaches_it_the_same(world, feedback):
    scenario, played = people(world=world, budget=4), abm.make_policy("cmab-im", feedback=feedback)
    replayed, _ = taught(scenario, abm.run(scenario, played, history=True).log, f"cmab-im:feedback={feedback}")
    assert np.array_equal(replayed.estimated_weights(), played.estimated_weights())


@pytest.mark.parametrize(
    ("ties", "times", "gaps"),
    [("cycles", True, 0.3), ("acyclic", False, 0), ("tree", False, 0), ("tree", False, 0.2)],
)
def test_finds_the_probabilities_in_a_log_of_random_seeds(ties, times, gaps):
    edges = {
        "cycles": [(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (4, 3)],
        "acyclic": [(0, 1), (0, 2), (1, 2), (1, 3), (2, 3), (3, 4)],
        "tree": [(0, 1), (1, 0), (1, 2), (2, 1), (2, 3), (3, 2)],
    }[ties]
    network = abm.Network.from_edges(*zip(*edges, strict=True), [0.7, 0.2, 0.5, 0.6, 0.1, 0.4])
    scenario = abm.Scenario(network, world="cascade", budget=1, steps=4000)
    policy, _ = taught(scenario, with_gaps(abm.run(scenario, "random", history=True).log, gaps, times))
    assert policy.estimated_weights() == pytest.approx(network.weights, abs=0.06)


@pytest.mark.parametrize("feedback", ["shared", "edge", "node", "likelihood"])
@pytest.mark.parametrize("times", [True, False])
def test_picks_the_stronger_hub_from_a_log_with_gaps(feedback, times):
    hubs = np.repeat([0, 1], [30, 10])
    network = abm.Network.from_edges(hubs, np.arange(2, 42), np.where(hubs, 0.9, 0.02))
    scenario = abm.Scenario(network, world="cascade", budget=1)
    log = abm.run(scenario, "high-degree", budget=2, steps=60, history=True).log
    _, offers = taught(scenario, with_gaps(log, 0.3, times), f"cmab-im:feedback={feedback}")
    assert np.flatnonzero(offers).tolist() == [1]


@pytest.mark.parametrize("world", ["choice", "cascade"])
def test_a_lost_answer_is_no_refusal(world):
    scenario, offers = people(world=world, budget=4), np.ones((3, 400))
    favourites = abm.Log(np.ones((1, 400), int), first_step=0)
    silence = abm.Log([[1] * 400, *[[abm.UNKNOWN] * 400] * 3], [np.zeros(400), *offers], first_step=0)
    (before, first), (after, second) = (taught(scenario, log, "cmab-im:prior=[1,19]") for log in (favourites, silence))
    assert np.array_equal(before.estimated_weights(), after.estimated_weights())
    assert world == "cascade" or np.array_equal(first, second)


def test_learns_prices_from_another_providers_offers():
    rng = np.random.default_rng(0)
    prices, offers = rng.uniform(0, 0.8, 400), rng.random((60, 400))
    log = with_gaps(abm.Log((offers < prices).astype(int), offers), 0.2, times=False)
    _, quotes = taught(people(budget=400), log)
    assert np.median(np.abs(quotes - prices)) < 0.03


@pytest.mark.parametrize("terms", [{}, {"vouchers": np.array([0.125, 0.5])}, {"delivery": "together"}])
def test_the_unit_of_money_changes_nothing(terms):
    def play(scale):
        vouchers = {"vouchers": tuple(terms["vouchers"] * scale)} if "vouchers" in terms else {}
        return abm.run(people(budget=8 * scale, money_scale=scale, **terms | vouchers), "cmab-im").steps

    units, money = play(1), play(64)
    assert money.adopters.equals(units.adopters)
    assert money.spent.tolist() == pytest.approx(64 * units.spent)


@pytest.mark.parametrize(
    "terms",
    [
        {"budget": 8, "vouchers": (0.125, 0.25, 0.5)},
        {"budget": 8, "vouchers": (0.5, 2)},
        {"budget": 8, "delivery": "together"},
        {"total_budget": 240, "delivery": "together", "vouchers": (0.125, 0.25, 0.5)},
        {"budget": (0, 0, 20, 0, 4, *[8] * 25)},
        {"budget": 8, "eligible": "staff", "users": pd.DataFrame({"staff": np.arange(400) % 3 == 0})},
    ],
    ids=str,
)
def test_beats_paying_the_most_followed_under_each_term(terms):
    rivals = [f"high-degree:amount={amount}" for amount in (0.25, 0.5)]
    ours, *theirs = (abm.run(people(**terms), policy).steps.adopters.mean() for policy in ["cmab-im", *rivals])
    assert ours > 1.05 * max(theirs)


def test_offers_that_go_out_together_use_the_budget():
    spent = abm.run(people(budget=3, delivery="together", steps=60), "cmab-im").steps.spent[1:]
    assert 0.85 * 3 < spent.mean() <= 1.01 * 3  # an overrun comes off later budgets, but what is left is not kept


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("delivery", ["in-turn", "together"])
def test_a_budget_without_end_buys_nearly_everyone(delivery):
    assert abm.run(people(budget=1e308, delivery=delivery), "cmab-im").steps.adopters[10:].mean() > 380


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_seeds_follow_a_changing_budget_and_are_all_eligible(strategy):
    staff, budget = np.arange(400) % 50 == 49, (2, 0, 5, 1, 12, 3) * 8
    scenario = people(world="cascade", budget=budget, steps=48, users=pd.DataFrame({"staff": staff}), eligible="staff")
    assert abm.run(scenario, f"cmab-im:strategy={strategy}").steps.spent.tolist() == np.minimum(budget, 8).tolist()


@pytest.mark.parametrize(("world", "budget"), [("choice", 3), ("cascade", 20)])
def test_the_first_offers_favour_no_rows(world, budget):
    """All users of a ring are alike, so whoever is paid first may be listed anywhere."""
    ring = abm.Network.from_networkx(nx.cycle_graph(600))
    scenario = abm.Scenario(ring, world=world, budget=budget, steps=1, weights=0.4)
    paid = [np.flatnonzero(abm.run(scenario, "cmab-im", seed, history=True).log.offers[-1]) for seed in range(15)]
    thirds = np.bincount(np.concatenate(paid) // 200, minlength=3)
    assert thirds / thirds.sum() == pytest.approx([1 / 3] * 3, abs=0.08)
