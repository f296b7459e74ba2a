"""The policy as its users see it."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import abm
from policies.bayes import Bayes

BASELINES = ("haggle", "uniform", "dgia-ipe", "dbp-ucb", "dbp-ucb:variant=original", "k-mab", "k-mab:variant=original")


def population(generator="scale-free", users=200, degree=6, **settings):
    return abm.Scenario(abm.generate_network(generator, users, degree=degree, seed=3), population_seed=3, **settings)


def adopters(scenario, policy, **terms):
    return abm.run(scenario, policy, **terms).steps["adopters"][1:].mean()


def finished(scenario):
    policy = Bayes()
    model = abm.IncentiveModel(scenario, policy)
    model.run_model()
    return policy, model.world


def test_it_keeps_the_contract():
    abm.testing.check_policy("bayes")


@pytest.mark.parametrize("terms", [{"budget": 3}, {"total_budget": 60, "delivery": "together", "vouchers": (0.1, 0.3)}])
def test_from_the_log_alone_it_makes_the_offers_that_it_would_have_made_live(terms):
    live, replayed = Bayes(), Bayes()
    model = abm.IncentiveModel(population(steps=20, **terms), live, history=True)
    for _ in range(4):
        model.step()
    now = model.world.observe()
    abm.replay(replayed, model.log, now, np.random.default_rng(0))
    assert live.allocate(now).amounts.any()
    for part in ("amounts", "order", "chances", "budget"):
        assert np.array_equal(getattr(replayed.allocate(now), part), getattr(live.allocate(now), part))


@pytest.mark.parametrize(
    ("name", "least"), [("dolphins", (59, 54, 47)), ("twitter", (232, 229, 223)), ("wiki-vote", (815, 735, 660))]
)
def test_on_the_papers_networks_at_a_whole_a_half_and_a_quarter_of_the_budget(paper_data, name, least):
    budget = abm.load_scenario(name).budget
    for part, target in zip((1, 2, 4), least, strict=True):
        assert adopters(name, "bayes", budget=budget / part) >= target


@pytest.mark.parametrize("weights", ["random", "in-degree", "random-listed", "trivalency"])
@pytest.mark.parametrize(("generator", "options", "influence"), [("small-world", 8, 0.3), ("scale-free", 2, 0.7)])
def test_it_comes_close_to_the_clairvoyant_however_weights_were_drawn(generator, options, influence, weights):
    scenario = population(generator, options=options, influence=influence, weights=weights, budget=4)
    assert adopters(scenario, "bayes") >= 0.93 * adopters(scenario, "clairvoyant")


@pytest.mark.parametrize(
    "setting", [{"noise": 0.03}, {"noise": 0.15}, {"drift": 0.01}, {"drift": 0.05}, {"habit": 0.1}, {"habit": 0.4}]
)
def test_it_beats_every_baseline_in_worlds_that_break_its_model(setting):
    scenario = population(budget=4, influence=0.6, **setting)
    assert adopters(scenario, "bayes") > max(adopters(scenario, baseline) for baseline in BASELINES)


@pytest.mark.parametrize("rival", ["haggle", "high-degree", "k-mab", "cmab-im"])
def test_it_wins_more_users_than_a_rival_with_the_same_budget(rival):
    scenario = population("random", options=["bus", "car", "walk"], budget=4, steps=30)
    means = abm.run(scenario, "bayes", rivals=[{"option": "car", "policy": rival}]).steps[1:].mean()
    assert means["adopters"] > means["adopters_car"]


@pytest.mark.parametrize("options", [9, 1000])
def test_it_copes_with_more_options_than_it_tracks(options):
    scenario = population(options=options, influence=0.3, budget=5)
    assert adopters(scenario, "bayes") >= 0.88 * adopters(scenario, "clairvoyant")


def test_it_finds_the_prices_of_those_it_pays():
    policy, world = finished(population(influence=0.5, budget=10))
    paid = (world.offers > 0) & (world.choices == abm.TARGET)
    error = np.abs(policy.prices["price"] - world.reveal("prices", world.provider))
    assert paid.sum() > 30
    assert error[paid].median() < 0.01
    assert (error <= 3 * policy.prices["uncertainty"]).mean() > 0.9
    assert policy.prices["uncertainty"][paid].median() < 0.02


def test_it_learns_more_of_the_weights_than_the_topology_tells():
    policy, world = finished(population(degree=4, weights="random-listed", budget=2, influence=0.8))
    truth, even = world.population.weights, 0.8 * world.network.inverse_in_degree()
    assert np.square(policy.influence["influence"] - truth).mean() < 0.6 * np.square(even - truth).mean()


def test_the_tables_carry_the_users_labels():
    network = abm.Network.from_edges([0, 0], [1, 2], labels=["hub", "left", "right"])
    policy, _ = finished(abm.Scenario(network, [[0.3, 0.5]] * 3, budget=0.3, steps=5))
    assert policy.prices.index.tolist() == ["hub", "left", "right"]
    assert policy.prices["reach"].idxmax() == "hub"
    assert policy.influence[["source", "target"]].to_numpy().tolist() == [["hub", "left"], ["hub", "right"]]


def test_printed_or_saved_the_tables_say_that_their_people_are_simulated():
    policy, _ = finished(population(users=30, budget=1, steps=2))
    for table in (policy.prices, policy.influence):
        assert "simulated" in str(table.head())
        assert table.to_csv().startswith("simulated")


@pytest.mark.parametrize("table", ["prices", "influence"])
def test_the_tables_say_so_if_there_has_been_no_run(table):
    with pytest.raises(abm.AbmError, match="learned nothing yet"):
        getattr(Bayes(), table)


def test_spare_budget_is_kept_unless_an_adopter_is_said_to_be_worth_more():
    lavish, thrifty = (
        abm.run(population(budget=100), policy).steps[1:].mean() for policy in ("bayes:adopter_value=1000", "bayes")
    )
    assert thrifty["spent"] < lavish["spent"] / 2
    assert thrifty["adopters"] > 0.99 * lavish["adopters"]


@pytest.mark.parametrize(("hubs", "options"), [(1, 4), (4, 4), (1, 1000)])
def test_memory_is_linear_with_huge_in_degrees_and_many_options(hubs, options):
    fans = 100_000 if options == 4 else 5000
    network = abm.Network.from_edges(np.tile(np.arange(fans) + hubs, hubs), np.arange(hubs).repeat(fans))
    model = abm.IncentiveModel(abm.Scenario(network, options=options, budget=500, steps=2), "bayes")
    model.run_model()  # so that compiling is not measured
    policy, observation = Bayes(), model.world.observe()
    tracemalloc.start()
    try:
        policy.start(observation, np.random.default_rng(0))
        policy.learn(model.world.settle(policy.allocate(observation))[0])
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 700 * network.n_users + 50 * network.n_edges


def test_results_do_not_depend_on_the_engine():
    scenario = population(users=60, budget=1, steps=20, noise=0.05)
    assert abm.run(scenario, "bayes", engine="mesa").steps.equals(abm.run(scenario, "bayes", engine="numba").steps)


def test_results_do_not_depend_on_the_number_of_threads(monkeypatch):
    scenario, tables = population(users=70_000, degree=2, budget=1000, steps=5, noise=0.1), []
    for threads in (1, 3):
        monkeypatch.setattr("abm.compute.n_threads", lambda threads=threads: threads)
        tables.append(finished(scenario)[0].prices)
    assert tables[0].equals(tables[1])


def test_a_long_campaign_does_not_wear_the_beliefs_out():
    scenario = population("random", users=80, degree=10, influence=0.6, budget=0.6, steps=1500)
    ours, reference = (abm.run(scenario, policy).steps["adopters"][-500:].mean() for policy in ("bayes", "clairvoyant"))
    assert ours >= 0.9 * reference


@pytest.mark.filterwarnings("ignore:.*money_scale")
@given(
    edges=st.sets(st.tuples(st.integers(0, 7), st.integers(0, 7)), max_size=40),
    options=st.sampled_from([2, 3, 8, 12]),
    budget=st.sampled_from([0, 1e-300, 1e-6, 0.3, 2, 1e300]),
    setting=st.sampled_from([{}, {"noise": 0.05}, {"noise": 50.0}, {"drift": 2.0}, {"habit": 20.0}, {"influence": 0}]),
    tied=st.booleans(),
)
def test_any_small_campaign_ends_with_sound_estimates(edges, options, budget, setting, tied):
    source, target = np.array(sorted(edges), dtype=int).reshape(-1, 2).T
    network = abm.Network.from_edges(source, target, n_users=8, self_loops=True)
    preferences = np.tile(np.arange(options) > 0, (8, 1)) * 0.5 if tied else None
    policy, _ = finished(abm.Scenario(network, preferences, options=options, budget=budget, steps=40, **setting))
    assert np.isfinite(policy.prices).all(axis=None)
    assert (policy.prices >= 0).all(axis=None)
    assert (policy.influence["influence"] >= 0).all()
    assert (policy.influence.groupby("target")["influence"].sum() <= 1 + 1e-9).all()
