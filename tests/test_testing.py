"""`check_policy` passes sound policies, and names the fault of each unsound one."""

import threading
from typing import ClassVar

import numpy as np
import pytest

import abm
from abm.testing import ContractError, check_policy


class FollowersFirst(abm.Policy):
    def allocate(self, observation):
        degree = observation.network.out_degree
        return observation.budget * degree / degree.sum()


class Picky(FollowersFirst):
    def refusal(self, campaign):
        return None if campaign.budget else "it needs a budget."

    def start(self, observation, rng):
        self.scale = 1 / observation.budget


class Quoting(abm.Policy):
    def __init__(self, share: float):
        self.share = share

    def quote(self, user, remaining):
        return self.share * remaining * self.rng.random()


@pytest.mark.parametrize(
    "policy",
    [FollowersFirst, Picky, Quoting(0.1), "none", "uniform", "random", "high-degree", "dbp-ucb", "k-mab", "dgia-ipe"],
)
def test_a_sound_policy_passes(policy):
    assert check_policy(policy) is None


class FixedSize(abm.Policy):
    def allocate(self, observation):
        return np.zeros(30)


class DividesByBudget(abm.Policy):
    def allocate(self, observation):
        return np.full(observation.network.n_users, 1 / observation.budget)


class DividesByDegree(abm.Policy):
    def allocate(self, observation):
        with np.errstate(divide="ignore"):
            return 1 / observation.network.in_degree


class OwnRandomness(abm.Policy):
    def allocate(self, observation):
        return np.random.default_rng().random(observation.network.n_users)


class StateOnTheClass(abm.Policy):
    calls: ClassVar = []

    def allocate(self, observation):
        self.calls.append(None)
        return np.full(observation.network.n_users, 0.1 / len(self.calls))


class NeverResets(abm.Policy):
    amount = 0.1

    def allocate(self, observation):
        self.amount *= 0.9
        return np.full(observation.network.n_users, self.amount)


class HoldsALock(FollowersFirst):
    def __init__(self):
        self.lock = threading.Lock()


class QuotesInBothWorlds(abm.Policy):
    worlds = ("choice", "cascade")

    def quote(self, user, remaining):
        return 0.1


class Peeks(abm.Policy):
    def allocate(self, observation):
        return observation.privileged["prices"]


class Homeless(FollowersFirst):
    worlds = ("choise",)


@pytest.mark.parametrize(
    ("policy", "check", "message"),
    [
        (FixedSize, "shapes (choice world)", "one for each of the 17 users"),
        (DividesByBudget, "zero budget (choice world)", r"ZeroDivisionError.*test_testing.py, line \d+"),
        (DividesByDegree, "isolated users (choice world)", "offered inf to user 'user 30'"),
        (OwnRandomness, "repeatability (choice world)", "self.rng"),
        (StateOnTheClass, "repeatability (choice world)", "on the class"),
        (NeverResets, "reset (choice world)", r"in start\(\)"),
        (HoldsALock, "pickling (choice world)", "cannot pickle"),
        (QuotesInBothWorlds, "shapes (cascade world)", "chosen at once"),
        (Peeks, "shapes (choice world)", "must declare"),
        (Homeless, "worlds", "does not work in the choice world"),
    ],
)
def test_an_unsound_policy_fails_the_one_check_that_it_should(policy, check, message):
    with pytest.raises(ContractError, match=f"(?s){policy.__name__} breaks.*{message}") as broken:
        check_policy(policy)
    assert list(broken.value.problems) == [check]


def test_options_reach_the_policy():
    with pytest.raises(ContractError, match="cannot be negative"):
        check_policy(Quoting, share=-1)


class OwnOffersOnly(abm.Policy):
    def start(self, observation, rng):
        self.bid = 0.3

    def allocate(self, observation):
        self.offered = np.full(observation.network.n_users, self.bid)
        return self.offered

    def learn(self, outcome):
        self.bid *= 0.9 if self.offered[outcome.adopted].any() else 1.1


class Deaf(OwnOffersOnly):
    def learn(self, outcome):
        pass


@pytest.mark.parametrize(("policy", "trouble"), [(OwnOffersOnly, "AttributeError"), (Deaf, "learn nothing")])
def test_trouble_with_anothers_log_is_reported_and_fails_nothing(policy, trouble, capsys):
    abm.testing.check_policy(policy)
    assert trouble in capsys.readouterr().err


@pytest.mark.parametrize("name", ["uniform", "haggle", "dbp-ucb", "k-mab", "dgia-ipe", "bayes", "cmab-im"])
def test_built_in_policies_learn_from_a_log_alone(name, capsys):
    abm.testing.check_policy(name)
    assert not capsys.readouterr().err
