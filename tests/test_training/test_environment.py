import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import abm


@pytest.mark.parametrize("settings", [{}, {"noise": 0.1, "drift": 0.02}, {"world": "cascade", "budget": 2}], ids=str)
def test_it_passes_gymnasiums_check_without_a_warning(settings):
    env = gymnasium.make("abm.training.environment:Incentive-v0", scenario="karate", render_mode=None, **settings)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env.unwrapped)


def test_an_episode_is_the_run_that_the_same_offers_make():
    expected = abm.run("karate", "uniform", seed=4, budget=4.25, steps=6, history=True)
    env = abm.IncentiveEnv("karate", seed=4, budget=4.25, steps=6)
    _, info = env.reset()
    assert info["adopters"] == expected.steps["adopters"][0]
    for row in expected.steps[1:].itertuples():
        features, reward, terminated, truncated, info = env.step(np.full(34, 0.125, dtype=np.float32))
        assert (reward, info["adopters"], info["spent"]) == (row.reward, row.adopters, row.spent)
        assert (terminated, truncated) == (False, row.step == 6)
        np.testing.assert_array_equal(features[:, 1:], np.eye(4)[expected.snapshots[row.step].choices])
        np.testing.assert_array_equal(features[:, 0], 0.125)
    with pytest.raises(abm.AbmError, match="reset"):
        env.step(np.zeros(34))


def test_in_the_cascade_world_the_highest_actions_are_the_seeds():
    chain = abm.Network.from_edges(np.arange(4), np.arange(1, 5))
    env = abm.IncentiveEnv(abm.Scenario(chain, world="cascade", budget=1, weights=1.0))
    env.reset(seed=0)
    features, reward, *_ = env.step(np.array([0.1, 0.2, 0.6, 0.3, 0]))
    assert reward == 3
    assert features[:, 0].tolist() == [0, 0, 1, 0, 0]


@pytest.mark.parametrize("world", ["choice", "cascade"])
@pytest.mark.parametrize("action", [np.zeros(3), np.full(34, np.nan)], ids=["short", "nan"])
def test_a_bad_action_is_refused(world, action):
    env = abm.IncentiveEnv("karate", world=world)
    env.reset(seed=0)
    with pytest.raises(abm.AbmError):
        env.step(action)


def test_stable_baselines_can_make_copies_of_it():
    env_util = pytest.importorskip("stable_baselines3.common.env_util")
    copies = env_util.make_vec_env("abm.training.environment:Incentive-v0", 2, env_kwargs={"scenario": "karate"})
    assert copies.reset().shape == (2, 34, 5)
    assert copies.step(np.zeros((2, 34)))[1].shape == (2,)


def first_choices(env, seed=None):
    return env.reset(seed=seed)[0][:, 1:].argmax(axis=1).tolist()


def test_people_for_training_are_new_each_time_and_never_those_of_a_run():
    training, testing = (abm.IncentiveEnv("karate", people=people) for people in ("training", "testing"))
    of_runs = [abm.run("karate", "none", seed, steps=0, history=True).log.choices[0].tolist() for seed in range(3)]
    assert [first_choices(testing) for _ in range(3)] == of_runs
    assert [first_choices(testing, 1), first_choices(testing)] == of_runs[1:]
    drawn = [first_choices(training, seed) for seed in (0, 1, 2, None, None)]
    assert len({tuple(each) for each in drawn + of_runs}) == 8
    assert first_choices(training, 0) == drawn[0]


def test_new_people_replace_those_that_a_scenario_fixes():
    env = abm.IncentiveEnv("communities", people="training")
    assert first_choices(env) != first_choices(env)


def test_the_second_column_of_an_action_decides_who_is_served_first():
    env = abm.IncentiveEnv("karate", ordered=True, reward="adopters", budget=20, money_scale=10, influence=0)
    env.reset(seed=0)
    features, reward, *_, info = env.step(np.column_stack([np.ones(34), np.linspace(0, 1, 34)]))
    assert np.flatnonzero(features[:, 0]).tolist() == [32, 33]
    assert (reward, info["spent"]) == (features[:, 1].sum(), 20)


@pytest.mark.parametrize(
    "settings",
    [{}, {"world": "cascade"}, {"total_budget": 400, "money_scale": 40, "vouchers": [5, 20], "delivery": "together"}],
    ids=str,
)
def test_an_agent_as_a_policy_repeats_its_episode(settings):
    def agent(features):
        return (features[:, 0] + 0.3 * features[:, 1] + np.linspace(0, 0.9, 34)) % 1

    network = abm.generate_network("random", 34, degree=1.2, directed=True)
    scenario = abm.Scenario(network, steps=8, weights=1.0, **settings)
    env = abm.IncentiveEnv(scenario, people="testing", reward="adopters", order="listed")
    features, rewards = env.reset(seed=5)[0], []
    for _ in range(8):
        features, reward, *_ = env.step(agent(features))
        assert features in env.observation_space
        rewards.append(reward)
    result = abm.run(scenario, env.as_policy(agent, "mine"), seed=5, order="listed")
    assert result.steps["adopters"].tolist()[-8:] == rewards
    assert len(set(rewards)) > 1
    assert result.policy == "mine"
    with pytest.raises(abm.AbmError, match="34 users"):
        abm.run(abm.load_scenario("communities", world=scenario.world), env.as_policy(agent))


@pytest.mark.parametrize("options", [{"people": "train"}, {"reward": "spread"}, {"world": "cascade", "ordered": True}])
def test_a_bad_option_is_refused(options):
    with pytest.raises(abm.AbmError, match=list(options)[-1]):
        abm.IncentiveEnv("karate", **options)
