"""Several providers, and users who come and go."""

import numpy as np
import pandas as pd
import pytest

import abm


class Spy(abm.Policy):
    """Offers everyone the same, and keeps what it is shown."""

    def __init__(self, amount=0.3):
        self.amount = amount

    def allocate(self, observation):
        return np.full(observation.network.n_users, self.amount)

    def learn(self, outcome):
        self.outcome = outcome


def market(preferences, rival, **terms):
    network = abm.Network.from_edges([], [], n_users=len(preferences))
    rivals = [{"option": "car", "policy": rival}]
    return abm.Scenario(network, preferences, options=["bus", "walk", "car"], rivals=rivals, **terms)


@pytest.mark.parametrize("engine", ["numba", "mesa"])
@pytest.mark.parametrize("seed", range(4))
def test_each_user_takes_the_best_offer_whoever_goes_first(engine, seed):
    preferences = [[0.5, 0, 0.45], [0.5, 0, 0.2], [0, 0.9, 0.1], [0.5, 0.4, 0]]
    model = abm.IncentiveModel(market(preferences, Spy(0.4), budget=4), Spy(0.2), seed, engine)
    model.step()
    assert model.result().users["choice"].tolist() == ["car", "bus", "walk", "bus"]
    row = model.result().steps.iloc[1]
    assert row[["adopters", "spent", "adopters_car", "spent_car"]].tolist() == [2, 0.4, 1, 0.4]
    assert row["deadweight"] == 0.2  # the second user would have gone to the rival


def test_a_rival_sees_its_own_option_as_the_target_and_only_its_own_offers():
    model = abm.IncentiveModel(market([[0.9, 0, 0], [0, 0.9, 0], [0, 0, 0.9]], Spy(0.125), budget=3), Spy(0.25))
    model.step()
    (rival,) = model.rivals
    assert isinstance(rival, abm.ProviderAgent)
    assert rival.policy.outcome.choices.tolist() == [2, 1, 0]
    assert rival.policy.outcome.offers.tolist() == [0.125] * 3
    assert model.provider.policy.outcome.offers.tolist() == [0.25] * 3


@pytest.mark.parametrize("policy", ["random", "haggle", "clairvoyant"])
def test_two_equal_providers_split_an_even_market_evenly(policy):
    half = np.random.default_rng(0).random((500, 3))
    scenario = market(np.vstack([half, half[:, ::-1]]), policy, budget=40, steps=4)
    means = pd.concat(abm.run(scenario, policy, seed).steps[1:] for seed in range(60)).mean()
    assert means["adopters"] == pytest.approx(means["adopters_car"], rel=0.015)
    assert means["adopters"] > 340


@pytest.mark.parametrize("seed", range(4))
def test_money_that_is_outbid_goes_to_the_next_on_the_list(seed):
    scenario = market([[0.4, 0.5, 0.45], [0.4, 0.5, 0]], Spy(0.25), budget=0.25, order="listed", steps=1)
    assert abm.run(scenario, Spy(0.25), seed).users["choice"].tolist() == ["car", "bus"]


def test_among_rivals_an_agent_still_takes_one_step():
    class Ageing(abm.UserAgent):
        age = 0

        def step(self):
            self.age += 1
            super().step()

    model = abm.IncentiveModel(market([[0.4, 0.5, 0.45]] * 5, Spy(), budget=0.5, steps=3), Spy(), agent_class=Ageing)
    model.run_model()
    assert model.users.get("age") == [3] * 5


def test_a_rival_is_there_in_practice_too():
    scenario = market([[0.5, 0, 0.4]], Spy(0.3), budget=1)
    assert abm.Rehearsal(scenario).begin(0).settle([0]).choices.tolist() == [2]


@pytest.mark.parametrize("engine", ["numba", "mesa"])
def test_an_absent_user_neither_chooses_nor_influences(engine):
    users = pd.DataFrame({"user": [0, 1], "from": [2, None], "until": [5, None]})
    scenario = abm.Scenario(
        abm.Network.from_edges([0], [1], [0.5]), [[1, 0], [0.4, 0.6]], steps=6, budget=0, users=users
    )
    result = abm.run(scenario, "none", engine=engine, history=True, joins="from", leaves="until")
    assert result.log.choices.T.tolist() == [[-1, -1, 0, 0, 0, -1, -1], [1, 1, 1, 0, 0, 1, 1]]
    assert result.steps["present"].tolist() == [1, 1, 2, 2, 2, 1, 1]
    assert result.by("from")["share"].tolist() == pytest.approx([1, 2 / 6])
