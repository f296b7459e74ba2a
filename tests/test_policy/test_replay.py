"""Policies learn from a log alone, whoever made its offers."""

import numpy as np
import pytest

import abm


def after_a_log(name, price, lost=0.2):
    """Return the mean offer of a policy that has seen only random offers to people with this price."""
    rng = np.random.default_rng(0)
    offers = rng.integers(1, 101, (60, 400)) / 100
    choices = np.where(rng.random(offers.shape) < lost, abm.UNKNOWN, (offers < price).astype(int))
    network = abm.Network.from_edges([], [], n_users=400)
    scenario = abm.Scenario(network, [[0, price]] * 400, budget=200, steps=1)
    policy, episode = abm.make_policy(name), abm.Rehearsal(scenario).begin(0)
    observation = abm.replay(policy, abm.Log(choices, offers), abm.Rehearsal(scenario).campaign, rng)
    return episode.settle(policy.allocate(observation))


@pytest.mark.parametrize("name", ["dbp-ucb", "k-mab", "dbp-ucb:variant=original", "k-mab:variant=original", "haggle"])
def test_offers_follow_the_price_that_anothers_log_shows(name):
    cheap, dear = (np.median(after_a_log(name, price).offers) for price in (0.105, 0.705))
    assert cheap <= 0.5  # the budget for each user
    assert dear == pytest.approx(0.705, abs=0.1)


def test_a_gap_is_not_a_refusal():
    policy, campaign = abm.make_policy("haggle"), abm.Rehearsal(abm.load_scenario("karate")).campaign
    log = abm.Log(np.full((5, 34), abm.UNKNOWN), np.ones((5, 34)))
    assert (policy.allocate(abm.replay(policy, log, campaign, np.random.default_rng(0))).amounts == 0.3).all()


@pytest.mark.parametrize("name", ["haggle", "bayes"])
def test_a_policys_own_log_brings_a_new_one_to_the_same_offers(name):
    model = abm.IncentiveModel("karate", name, history=True)
    for _ in range(10):
        model.step()
    fresh, now = abm.make_policy(name), model.world.observe()
    abm.replay(fresh, model.log, now, np.random.default_rng(0))
    assert fresh.allocate(now).amounts == pytest.approx(model.provider.allocate().amounts, abs=0.05)


def test_a_quoting_policy_hears_the_known_answers():
    class Listener(abm.Policy):
        def start(self, observation, rng):
            self.heard = []

        def hear(self, user, offer, adopted):
            self.heard.append((user, offer, adopted))

    campaign = abm.Rehearsal(abm.Scenario(abm.Network.from_edges([0], [2]), budget=1)).campaign
    abm.replay(policy := Listener(), abm.Log([[0, -1, 2]], [[0.5, 1, 0]]), campaign, np.random.default_rng(0))
    assert sorted(policy.heard) == [(0, 0.5, True), (2, 0, False)]


@pytest.mark.parametrize(("choices", "offers"), [([0, 1], None), ([[0.5]], None), ([[-2]], None), ([[0]], [[-1]])])
def test_a_bad_log_is_refused(choices, offers):
    with pytest.raises(abm.AbmError, match="A log's"):
        abm.Log(choices, offers)


def test_a_choice_too_large_to_hold_is_refused_and_not_read_as_the_target():
    with pytest.raises(abm.AbmError, match="32,767"):
        abm.Log([[1, 2**16]])
