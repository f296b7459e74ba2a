import networkx as nx
import numpy as np
import pandas as pd
import pytest

import abm

DIFFUSIONS = ["independent", "threshold"]


class Seeder(abm.Policy):
    """Plays the given seeds, or the best ones, and keeps what it is shown."""

    worlds = ("cascade",)

    def __init__(self, seeds=None, needs=()):
        self.seeds, self.needs, self.outcomes = seeds, needs, []

    def allocate(self, observation):
        self.played = observation.privileged["best_seeds"] if self.seeds is None else self.seeds
        return abm.Offers.to_seeds(self.played, observation.network.n_users)

    def learn(self, outcome):
        self.outcomes.append(outcome)


def scenario(**settings):
    network = abm.generate_network("scale-free", 120, degree=4)
    return abm.Scenario(network, **{"world": "cascade", "budget": 3, "steps": 25, "weights": "random"} | settings)


def outcomes_of(scenario, seeds, needs=(), seed=0):
    policy = Seeder(seeds, needs)
    abm.run(scenario, policy, seed)
    return policy.outcomes


@pytest.mark.parametrize("diffusion", DIFFUSIONS)
def test_times_are_distances_over_the_live_edges_of_active_users(diffusion):
    links = scenario().network.topology
    for outcome in outcomes_of(scenario(diffusion=diffusion), [0, 7, 90], ["live_edges"]):
        live = outcome.privileged["live_edges"]
        graph = nx.DiGraph(zip(links.sources[live], links.targets[live], strict=True))
        graph.add_nodes_from([0, 7, 90])
        distances = nx.multi_source_dijkstra_path_length(graph, {0, 7, 90})
        assert outcome.times.tolist() == [distances.get(user, -1) for user in range(120)]
        assert outcome.adopted[links.sources[live]].all()
        assert outcome.adopters == outcome.adopted.sum() == len(distances)


@pytest.mark.parametrize(("diffusion", "both"), [("independent", 0.2 * 0.5), ("threshold", 0)])
def test_edges_are_live_as_often_as_their_weights_say(diffusion, both):
    network = abm.Network.from_edges([0, 1, 0], [2, 2, 3], [0.2, 0.5, 0.9])
    rounds = abm.Scenario(network, world="cascade", budget=2, steps=4000, diffusion=diffusion)
    live = np.array([outcome.privileged["live_edges"] for outcome in outcomes_of(rounds, [0, 1], ["live_edges"])])
    assert live.mean(axis=0) == pytest.approx([0.2, 0.5, 0.9], abs=0.03)
    assert (live[:, 0] & live[:, 1]).mean() == pytest.approx(both, rel=0.2)


@pytest.mark.parametrize("diffusion", DIFFUSIONS)
@pytest.mark.parametrize("policy", ["random", "cmab-im", "cmab-im:feedback=edge:strategy=thompson"])
def test_both_engines_agree(policy, diffusion):
    mesa, numba = (
        abm.run(scenario(diffusion=diffusion), policy, 4, engine, history=True) for engine in ("mesa", "numba")
    )
    pd.testing.assert_frame_equal(mesa.steps, numba.steps, check_exact=True)
    pd.testing.assert_frame_equal(mesa.history, numba.history)


def test_agents_carry_the_waves():
    class Silent(abm.UserAgent):
        def step(self):
            if self.index != 2:
                super().step()

    path = abm.Scenario(abm.Network.from_edges([0, 1, 2, 3], [1, 2, 3, 4]), world="cascade", budget=1, steps=1)
    assert abm.run(path, Seeder([0]), agent_class=Silent).users["time"].tolist() == [0, 1, 2, -1, -1]


def test_agents_know_their_last_offer():
    model = abm.IncentiveModel(scenario(steps=3), "random", engine="mesa")
    model.run_model()
    assert [user.offer for user in model.users] == model.result().users["offer"].tolist()


def test_regret_is_measured_on_the_same_draw():
    best, other = abm.run(scenario(), Seeder(needs=["best_seeds"])).steps, abm.run(scenario(), "random").steps
    assert best.step.tolist() == list(range(1, 26))
    assert best.adopters.nunique() > 5
    assert not best.regret.any()
    assert other.regret.tolist() == (best.adopters - other.adopters).tolist()


def test_the_best_seeds_depend_on_the_people_alone(monkeypatch):
    def best_seeds(seed, **settings):
        monkeypatch.setattr("abm.worlds.cascade._best_seeds", {})
        policy = Seeder(needs=["best_seeds"])
        abm.run(scenario(steps=1, budget=30, **settings), policy, seed)
        return policy.played.tolist()

    assert best_seeds(1, population_seed=5) == best_seeds(2, population_seed=5) != best_seeds(1, population_seed=6)


def test_the_best_seeds_on_nethept_are_as_good_as_those_of_imm(paper_data):
    """964.4 is the spread of the 50 seeds of PyNetIM 0.5.5's IMM at epsilon 0.1."""
    nethept, policy = abm.load_scenario("nethept", steps=1), Seeder(needs=["best_seeds"])
    abm.run(nethept, policy)
    assert abm.spread(nethept.network, nethept.network.labels[policy.played], 50_000).mean >= 964.4


def test_an_offer_of_one_buys_a_seed_in_serving_order_while_the_budget_lasts():
    class Generous(Seeder):
        def allocate(self, observation):
            return abm.Offers([1, 1, 7, 0.99, 1], order=[3, 4, 2, 1, 0])

    nobody_linked = abm.Scenario(abm.Network.from_edges([], [], n_users=5), world="cascade", budget=2, steps=1)
    result = abm.run(nobody_linked, Generous())
    assert result.users["paid"].tolist() == [0, 0, 1, 0, 1]
    assert result.steps.iloc[0].to_dict() == {"step": 1, "adopters": 2, "spent": 2, "regret": 0}


def test_live_edges_reach_only_a_policy_that_asks_and_mark_it():
    with pytest.raises(abm.AbmError, match="hidden"):
        outcomes_of(scenario(), [0])[0].privileged["live_edges"]
    assert abm.run(scenario(steps=1), "cmab-im").privileged == ()
    assert abm.run(scenario(steps=1), "cmab-im:feedback=edge").privileged == ("live_edges",)


def test_quotes_are_refused():
    class Haggler(abm.Policy):
        worlds = ("cascade",)

        def quote(self, user, remaining):
            return 1

    with pytest.raises(abm.AbmError, match="all seeds are chosen at once"):
        abm.run(scenario(), Haggler())


def test_regret_is_measured_against_an_even_pace_whatever_the_policys_own():
    class AllAtOnce(abm.Policy):
        worlds = ("cascade",)

        def allocate(self, observation):
            return abm.Offers(np.ones(observation.network.n_users), budget=observation.terms.limit)

    best = abm.run(scenario(budget=2, steps=5), "clairvoyant").steps["adopters"]
    for policy in AllAtOnce, "none", "high-degree":
        steps = abm.run(scenario(budget=None, total_budget=10, steps=5), policy).steps
        assert (steps["adopters"] + steps["regret"]).equals(best)
