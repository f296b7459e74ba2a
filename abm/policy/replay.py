"""Teach a policy from a log, whoever made its offers."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from abm.arrays import IntArray
from abm.errors import AbmError
from abm.log import Answers, Log, Privileged
from abm.policy.contract import Policy
from abm.policy.observation import Campaign, Observation, ServingOrder


def replay(policy: Policy, log: Log, campaign: Campaign | Observation, rng: np.random.Generator) -> Observation:
    """Start a policy and let it learn each step of a log. It is asked for no offers.

    Args:
        campaign: What is to follow the log, or its first observation.

    Returns:
        The observation with which to ask the policy for the campaign's first offers.
    """
    if not log.snapshots or not log.keeps_all:
        raise AbmError("This log does not hold its steps. Make the run with history=True.")
    first, last, n_users = log.start(), log.snapshots[-1], campaign.network.n_users
    if isinstance(campaign, Observation):
        now = campaign
    else:
        order = ServingOrder(n_users, rng.spawn(1)[0])
        now = Observation(campaign, 1, last.choices, last.offers, Privileged(), campaign.terms, order)
    if len(last.choices) != n_users or max(each.choices.max() for each in log.snapshots) >= now.campaign.n_options:
        raise AbmError(f"The log should hold {n_users:,} users and at most {now.campaign.n_options} options.")
    policy.rng = rng
    policy.start(replace(now, choices=first.choices, offers=first.offers), rng)
    for outcome in log.outcomes():
        if type(policy).hear is not Policy.hear:
            tell(policy.hear, outcome, now.order)
        policy.learn(outcome)
    return now


def tell(hear: Callable[[int, float, bool], None], answers: Answers, users: IntArray) -> None:
    """Pass on those answers of `users` that are known, one by one."""
    users = users[answers.observed[users]]
    for answer in zip(users.tolist(), answers.offers[users].tolist(), answers.adopted[users].tolist(), strict=True):
        hear(*answer)
