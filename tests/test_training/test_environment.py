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
