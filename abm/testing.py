"""Try a policy against the contract, before a night's sweep does."""

import pickle
import sys
import traceback
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np

from abm.arrays import FloatArray
from abm.errors import AbmError
from abm.log import TARGET, UNKNOWN, Log
from abm.model.practice import Rehearsal
from abm.model.run import run
from abm.model.suitability import why_unsuited
from abm.model.users_model import UsersModel
from abm.network.network import Network
from abm.policy.contract import Policy
from abm.policy.registry import PolicyLike, make_policy, policy_label
from abm.policy.replay import replay
from abm.policy.serialization import pack
from abm.scenario.population import draw_population
from abm.scenario.scenario import Scenario


class ContractError(AbmError, AssertionError):
    """A policy breaks the contract. `problems` says how, by the name of each check that it failed."""

    problems: dict[str, str]


def check_policy(policy: PolicyLike, /, **options: Any) -> None:
    """Raise a `ContractError` that lists every check that a policy fails, in each world that it declares.

    The checks are short runs on about 30 users: shapes, zero budget, isolated users, repeatability, reset and
    pickling. A campaign that the policy declines in `refusal` is not held against it.

    It also tries the policy on someone else's log with gaps, as a real campaign would. Trouble with that breaks no
    contract, and is only reported on standard error.

    Args:
        policy: A class, an instance or a name.
        options: Passed to its constructor. Give a policy that trains the options that make it brief.
    """
    sample = make_policy(policy, **options)

    def fresh() -> Policy:
        return deepcopy(sample) if sample is policy else make_policy(policy, **options)

    usual = [_scenario(world) for world in ("choice", "cascade")]
    suited = [scenario for scenario in usual if why_unsuited(sample, scenario) is None]
    problems = {}
    if not suited:
        problems["worlds"] = "; ".join(f"{each.world}: {why_unsuited(sample, each)}" for each in usual)
    for scenario in suited:
        for name, check in _CHECKS.items():
            try:
                check(fresh, scenario)
            except Exception as error:
                problems[f"{name} ({scenario.world} world)"] = _explained(error, type(sample))
                if name in ("shapes", "repeatability"):  # the later checks would fail for the same reason
                    break
    if problems:
        lines = [f"- {name}: {problem}" for name, problem in problems.items()]
        broken = ContractError("\n".join([f"{policy_label(sample)} breaks the policy contract:", *lines]))
        broken.problems = problems
        raise broken
    for scenario in suited:
        if trouble := _trouble_with_logs(fresh, scenario):
            print(f"{policy_label(sample)} keeps the contract, but {trouble}", file=sys.stderr)


def _trouble_with_logs(fresh: Callable[[], Policy], scenario: Scenario) -> str | None:
    kind, where = type(fresh()), f"someone else's log in the {scenario.world} world"
    try:
        first, second = (_offers_after_log(fresh(), scenario, generous) for generous in (False, True))
    except Exception as error:
        return f"it fails on {where}: {_explained(error, kind)}"
    learns = kind.learn is not Policy.learn or kind.hear is not Policy.hear
    return f"it seems to learn nothing from {where}." if learns and np.array_equal(first, second) else None


def _offers_after_log(policy: Policy, scenario: Scenario, generous: bool) -> FloatArray:
    """Return a policy's first offers after a log of random ones, in which a fifth of the answers are lost."""
    rng, shape = np.random.default_rng(int(generous)), (20, scenario.network.n_users)
    offers, times = rng.random(shape), None
    choices = np.where(offers > (0.1 if generous else 0.9), TARGET, rng.integers(1, scenario.n_options, shape))
    if not scenario.kind.has_preferences:
        offers = (offers > 0.9).astype(np.float64)
        times = np.where(choices == TARGET, 1 - offers, -1)
    log = Log(np.where(rng.random(shape) < 0.2, UNKNOWN, choices), offers, times=times)
    world = UsersModel(scenario, draw_population(scenario, 0), 0, policy.needs).world
    policy.prepare(Rehearsal(scenario), lambda progress: None)
    observation = replay(policy, log, world.observe(), np.random.default_rng(0))
    return world.settle(policy.allocate(observation))[0].offers


def _shapes(fresh: Callable[[], Policy], scenario: Scenario) -> None:
    _offers(fresh(), scenario)
    _offers(fresh(), _other(scenario))


def _zero_budget(fresh: Callable[[], Policy], scenario: Scenario) -> None:
    _offers(fresh(), scenario.replace(budget=0))


def _isolated_users(fresh: Callable[[], Policy], scenario: Scenario) -> None:
    _offers(fresh(), _scenario(scenario.world, isolated=5))


def _pickling(fresh: Callable[[], Policy], scenario: Scenario) -> None:
    policy = fresh()
    copy = pickle.loads(pack(policy))
    _offers(copy, scenario)


def _repeatability(fresh: Callable[[], Policy], scenario: Scenario) -> None:
    if not np.array_equal(_offers(fresh(), scenario), _offers(fresh(), scenario)):
        raise AbmError(
            "Two new policies made different offers from the same seed. Draw only from self.rng, "
            "and keep no state on the class or in globals."
        )


def _reset(fresh: Callable[[], Policy], scenario: Scenario) -> None:
    expected = _offers(fresh(), scenario)
    for earlier in (scenario, _other(scenario)):
        used = fresh()
        _offers(used, earlier, seed=1)
        if not np.array_equal(_offers(used, scenario), expected):
            raise AbmError("A second run depended on the first. Set all that changes in start(), not in __init__.")


_CHECKS = {
    "shapes": _shapes,
    "zero budget": _zero_budget,
    "isolated users": _isolated_users,
    "pickling": _pickling,
    "repeatability": _repeatability,
    "reset": _reset,
}


def _scenario(world: str, users: int = 30, isolated: int = 0) -> Scenario:
    """Return a campaign in which all but the `isolated` have an influencer and a follower, and labels are text."""
    rng, ring = np.random.default_rng(0), np.arange(users)
    source = np.concatenate([ring, rng.integers(users // 3, size=2 * users)])
    target = np.concatenate([np.roll(ring, 1), rng.integers(users, size=2 * users)])
    network = Network.from_edges(source, target, labels=[f"user {index}" for index in range(users + isolated)])
    return Scenario(network, world=world, budget=3, steps=8, population_seed=0)


def _other(scenario: Scenario) -> Scenario:
    """Return a campaign of another size, with another number of options."""
    other = _scenario(scenario.world, users=17)
    return other.replace(options=3) if other.world == "choice" else other


def _offers(policy: Policy, scenario: Scenario, seed: int = 0) -> FloatArray:
    """Return what each user was offered at each step."""
    if why_unsuited(policy, scenario):
        return np.empty(0)
    result = run(scenario, policy, seed, history=True, watch=lambda progress: None)
    return np.array([snapshot.offers for snapshot in result.snapshots])


def _explained(error: Exception, kind: type[Policy]) -> str:
    """Return an error's message, with the line of the policy that led to it."""
    if isinstance(error, AbmError):
        return str(error)
    homes = {base.__module__ for base in kind.__mro__}
    places = [
        f" ({frame.f_code.co_filename}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__") in homes
    ]
    return "".join([f"{type(error).__name__}: {error}", *places[-1:]])
