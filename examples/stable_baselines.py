"""Train PPO on ever new people in the karate club's network, then compare it on people that it has not met.

It needs `pip install stable-baselines3`. Give a number of steps to train for longer: python stable_baselines.py 200000
"""

import sys

from stable_baselines3 import PPO

import abm

scenario = abm.load_scenario("karate", steps=20)
env = abm.IncentiveEnv(scenario, people="training", reward="adopters", ordered=True)
agent = PPO("MlpPolicy", env, n_steps=512, seed=0).learn(int(sys.argv[1]) if len(sys.argv) > 1 else 512)
print(abm.compare(scenario, [env.as_policy(agent, "ppo"), "uniform", "haggle"]).summary)
