"""The model as a Mesa user meets it, and what a policy may see of it."""

import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import mesa
import networkx as nx
import numpy as np
import pytest

import abm
from abm.model import memory


def test_the_model_steps_by_hand_with_a_data_collector():
    model = abm.IncentiveModel("karate", "uniform", seed=np.int64(3), engine="mesa")
    model.datacollector = mesa.DataCollector(
        {"adopters": "adopters", "spent": "spent"}, agenttype_reporters={abm.UserAgent: {"adopted": "adopted"}}
    )
    for _ in range(5):
        model.step()
    expected = abm.run("karate", "uniform", seed=3, steps=5).steps[1:]
    collected = model.datacollector.get_model_vars_dataframe()
    by_agent = model.datacollector.get_agenttype_vars_dataframe(abm.UserAgent)
    assert isinstance(model, mesa.Model)
    assert (model.steps, len(model.agents)) == (5, 35)
    assert collected.to_numpy().tolist() == expected[["adopters", "spent"]].to_numpy().tolist()
    assert by_agent.groupby("Step")["adopted"].sum().tolist() == expected["adopters"].tolist()


def test_the_usual_agent_reporters_collect_from_the_users():
    model = abm.IncentiveModel("karate", "uniform", engine="mesa")
    collector = mesa.DataCollector(agent_reporters={"choice": "choice"})
    model.step()
    collector.collect(model)
    assert collector.get_agent_vars_dataframe()["choice"].dropna().tolist() == model.world.choices.tolist()


def test_the_numba_engine_has_only_the_provider():
    model = abm.IncentiveModel("karate", "none")
    assert [type(agent) for agent in model.agents] == [abm.ProviderAgent]


class Loner(abm.UserAgent):
    def utilities(self):
        return list(self.preferences)


class Spelled(abm.UserAgent):
    def utilities(self):
        return self.preferences + self.influence


class Greedy(abm.UserAgent):
    def choose(self, offer):
        return 0 if offer > 0 else 1


class Fickle(abm.UserAgent):
    def choose(self, offer):
        return self.random.randrange(4)


def test_overriding_utilities_changes_the_rule():
    without_influence = abm.run(abm.load_scenario("karate", influence=0), "k-mab", steps=9).steps
    assert abm.run("karate", "k-mab", steps=9, agent_class=Loner).steps.equals(without_influence)
    assert not abm.run("karate", "k-mab", steps=9).steps.equals(without_influence)


def test_the_standard_rule_is_preferences_plus_influence():
    assert abm.run("karate", "k-mab", steps=20, agent_class=Spelled).steps.equals(
        abm.run("karate", "k-mab", steps=20).steps
    )


def test_the_provider_still_caps_and_pays_when_choose_is_overridden():
    users = abm.run("karate", "high-degree:amount=0.5", budget=1.25, steps=1, agent_class=Greedy).users
    assert sorted(users.query("adopted")["paid"]) == [0.25, 0.5, 0.5]


def test_agents_that_draw_at_random_are_repeatable():
    first, again, other = (abm.run("karate", "none", seed, steps=3, agent_class=Fickle).users for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize(
    ("method", "value"),
    [("choose", 4), ("choose", None), ("choose", 0.5), ("utilities", [1, 2]), ("utilities", [0, np.nan, 0, 0])],
)
def test_a_faulty_agent_is_named(method, value):
    faulty = type("Faulty", (abm.UserAgent,), {method: lambda *_: value})
    with pytest.raises(abm.AbmError, match=f"Faulty.{method} returned"):
        abm.run("karate", "none", agent_class=faulty)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"engine": "numba", "agent_class": Loner}, "no agents"),
        ({"engine": "numbr"}, 'Did you mean "numba"'),
        ({"agent_class": dict}, "subclass of abm.UserAgent"),
        ({"seed": -1}, "seed is -1"),
        ({"seed": 0.5}, "seed is 0.5"),
        ({"budget": -1}, "budget is -1"),
        ({"budget": np.nan}, "budget is nan"),
        ({"steps": 2.5}, "steps is 2.5"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(abm.AbmError, match=message):
        abm.run("karate", "none", **arguments)


def test_history_is_kept_only_on_request_and_under_the_users_labels():
    scenario = abm.Scenario(abm.Network.from_networkx(nx.Graph([("a", 5), (5, (1, 2))])), steps=4)
    assert abm.run(scenario, "uniform", history=True).history["user"].tolist() == ["a", 5, (1, 2)] * 5
    result = abm.run(scenario, "uniform")
    assert len(result.snapshots) == 1
    with pytest.raises(abm.AbmError, match="history=True"):
        _ = result.history


def test_a_finished_model_is_freed():
    model = weakref.ref(abm.IncentiveModel("karate", "none", engine="mesa"))
    gc.collect()
    assert model() is None


def test_abandoned_models_do_not_pile_up(monkeypatch):
    """A model that has lived through a collection is among the objects that Python seldom looks at again."""
    model = abm.IncentiveModel("karate", "bayes")
    world = weakref.ref(model.world)
    gc.collect()
    del model
    monkeypatch.setattr(memory, "MOST_UNCOLLECTED", 100)
    abm.run("karate", "none", steps=1)
    assert world() is None


def test_a_run_frees_its_policy_without_the_garbage_collector():
    abm.run("karate", "bayes")  # numba's compiler leaves garbage that refers to its callers
    policy = abm.make_policy("bayes")
    kept = weakref.ref(policy)
    gc.disable()
    try:
        result = abm.run("karate", policy)
        del policy
        assert kept() is None
    finally:
        gc.enable()
    assert len(result.steps) == result.scenario.steps + 1


@pytest.mark.parametrize("policy", ["random", "dbp-ucb", "k-mab", "dgia-ipe"])
def test_a_policy_object_starts_each_run_afresh(policy):
    policy = abm.make_policy(policy)
    assert abm.run("karate", policy).steps.equals(abm.run("karate", policy).steps)


def test_runs_may_overlap_on_threads():
    scenario = abm.Scenario(abm.generate_network("random", 140_000, degree=2), budget=100, steps=3)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: abm.run(scenario, "uniform").steps, range(4)))
    assert all(result.equals(results[0]) for result in results)


class Spy(abm.Policy):
    def start(self, observation, rng):
        self.shown = [observation]

    def allocate(self, observation):
        self.shown.append(observation)
        return np.full(observation.network.n_users, 0.1)

    def learn(self, outcome):
        self.shown.append(outcome)


def arrays_within(value):
    if isinstance(value, np.ndarray):
        yield value
        yield from arrays_within(value.base)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from arrays_within(item)
    elif type(value).__module__.startswith("abm"):
        yield from arrays_within(vars(value))


@pytest.mark.parametrize("engine", ["numba", "mesa"])
@pytest.mark.parametrize("needs", [(), ("weights",), ("preferences",)])
def test_a_policy_can_reach_only_the_hidden_facts_it_declares(engine, needs):
    spy = Spy()
    spy.needs = needs
    model = abm.IncentiveModel("karate", spy, engine=engine)
    model.step()
    reached = list(arrays_within(spy.shown))
    for name in ("weights", "preferences"):
        hidden = getattr(model.world.population, name)
        assert any(np.array_equal(array, hidden) for array in reached) == (name in needs)
    assert model.result().privileged == needs
    with pytest.raises(abm.AbmError, match="must declare"):
        spy.shown[0].privileged["prices"]


def test_what_a_policy_is_shown_is_read_only_even_after_pickling():
    spy = Spy()
    abm.run(pickle.loads(pickle.dumps(abm.load_scenario("karate"))), spy, steps=2)
    observation, outcome = spy.shown[-2:]
    network = observation.network
    for array in (observation.choices, outcome.offers, network.sources, network.out_degree, network.out_targets):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_practice_is_on_the_runs_people_with_other_luck():
    class Practiser(Spy):
        def prepare(self, practice, watch):
            episode = practice.begin(0)
            self.identity, self.first = practice.population_id, episode.observe().choices
            self.second = episode.settle(np.full(34, 0.1)).choices

    scenario, policies = abm.load_scenario("karate", noise=0.5, steps=1), [Practiser() for _ in range(3)]
    results = [abm.run(scenario, policy, seed, history=True) for policy, seed in zip(policies, (0, 0, 1), strict=True)]
    assert np.array_equal(policies[0].first, results[0].snapshots[0].choices)
    assert not np.array_equal(policies[0].second, results[0].snapshots[1].choices)
    assert policies[0].identity == policies[1].identity != policies[2].identity


class Moody(abm.UserAgent):
    def __init__(self, model, index):
        super().__init__(model, index)
        self.leaning = self.rng.random(4)

    def utilities(self):
        return self.leaning + self.rng.normal(0, 0.05, 4)


def test_a_revealed_price_wins_an_agent_whose_utilities_are_random():
    history = abm.run("karate", "clairvoyant", budget=100, steps=5, agent_class=Moody, history=True).history
    assert history.query("offer > 0")["adopted"].tolist() == [True] * (history["offer"] > 0).sum() != []


def test_practice_is_on_agents_with_the_runs_own_traits():
    class Settled(Moody):
        def utilities(self):
            return self.leaning

    scenario = abm.load_scenario("karate", steps=1)
    practised = abm.Rehearsal(scenario, 3, Settled).begin(0).settle(np.zeros(34)).choices
    assert np.array_equal(practised, abm.run(scenario, "none", 3, agent_class=Settled).snapshots[-1].choices)


@pytest.mark.parametrize(
    ("members", "message"),
    [({"influence": property(lambda _: 0)}, "Override utilities too"), ({"step": lambda _: None}, "made no decision")],
)
def test_an_override_that_would_do_nothing_is_refused(members, message):
    with pytest.raises(abm.AbmError, match=message):
        abm.run("karate", "none", agent_class=type("Mine", (abm.UserAgent,), members))


@pytest.mark.parametrize(("seeds", "bought"), [([7, 7, 3, 5, 1], [3, 7]), (np.arange(34) > 31, [32, 33]), ([], [])])
def test_seeds_are_bought_best_first_or_by_mask(seeds, bought):
    class Seeder(abm.Policy):
        worlds = ("cascade",)

        def allocate(self, observation):
            return abm.Offers.to_seeds(seeds, 34)

    users = abm.run(abm.load_scenario("karate", world="cascade", budget=2, steps=1), Seeder).users
    assert users.query("paid > 0").index.tolist() == bought


@pytest.mark.parametrize("seeds", [[-1], [3], [0.5], [True], ["a"]])
def test_seeds_that_are_not_indices_are_refused(seeds):
    with pytest.raises(abm.AbmError, match="indices from 0 to 2"):
        abm.Offers.to_seeds(seeds, 3)
