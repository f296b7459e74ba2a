"""Ties go by seed: not to the target, and not to the first row."""

import numpy as np
import pandas as pd
import pytest

import abm

OPTIONS = ["bus", "car", "bike", "foot"]


@pytest.fixture(scope="module")
def rated():
    ratings = pd.DataFrame(np.random.default_rng(0).integers(5, size=(1000, 4)) / 4, columns=OPTIONS)
    return abm.Scenario(abm.generate_network("small-world", 1000, degree=4), ratings, weights=0.25, steps=4)


@pytest.mark.parametrize("engine", ["numba", "mesa"])
def test_unpaid_users_choose_the_same_whichever_option_is_the_target(rated, engine):
    runs = [abm.run(rated, "none", engine=engine, target=option, history=True) for option in OPTIONS]
    assert (sum(run.steps["adopters"] for run in runs) == 1000).all()
    assert len({tuple(run.history["choice"].astype(str)) for run in runs}) == 1


def test_the_indifferent_split_evenly_and_by_seed():
    scenario = abm.Scenario(abm.Network.from_edges([], [], n_users=8000), np.full((8000, 4), 0.5), steps=0)
    first, second = (abm.run(scenario, "none", seed).log.choices[0] for seed in (0, 1))
    assert np.bincount(first) == pytest.approx([2000] * 4, abs=150)
    assert (first == second).mean() == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize("engine", ["numba", "mesa"])
@pytest.mark.parametrize("scale", [1, 30])
def test_an_offer_of_exactly_the_price_wins(rated, engine, scale):
    class Exact(abm.Policy):
        needs = ("prices",)

        def allocate(self, observation):
            return observation.privileged["prices"]

    terms = {"influence": 0, "budget": 1000 * scale, "money_scale": scale}
    assert abm.run(rated, Exact, engine=engine, **terms).steps["adopters"][1] == 1000


@pytest.mark.parametrize("policy", ["high-degree", "haggle", "dgia-ipe", "clairvoyant"])
def test_equal_users_are_not_served_by_their_row(policy):
    ring = np.arange(600)
    network = abm.Network.from_edges(ring, np.roll(ring, 1), directed=False)
    scenario = abm.Scenario(network, [[0.4, 0.6]] * 600, weights=0.01, budget=12, steps=1)
    served = [np.flatnonzero(abm.run(scenario, policy, seed).users["paid"]) for seed in range(5)]
    assert np.concatenate(served).mean() == pytest.approx(300, abs=70)


def test_a_ring_spreads_as_far_listed_in_order_as_shuffled():
    def spread(rows):
        network = abm.Network.from_dataframe(pd.DataFrame({"source": rows, "target": (rows + 1) % 600}), directed=False)
        return np.mean(
            [
                abm.run(network, "high-degree", seed, "auto", 20, 20, world="cascade").steps["adopters"]
                for seed in range(4)
            ]
        )

    assert spread(np.arange(600)) == pytest.approx(spread(np.random.default_rng(0).permutation(600)), rel=0.08)
