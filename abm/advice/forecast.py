"""Play a policy on many draws of a log's people, beside doing nothing on the same people with the same luck."""

import warnings
from contextlib import nullcontext
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
import pandas as pd

from abm.advice.findings import money
from abm.arrays import FloatArray
from abm.errors import AbmError, counted
from abm.fitting.model import FittedModel
from abm.model.run import run
from abm.policy.practice import Progress, Watcher
from abm.policy.registry import PolicyLike, make_policy, policy_label
from abm.scenario.scenario import Scenario

LEAST_RUNS, MOST_RUNS = 19, 10_000
"""The least and the greatest of 19 runs hold a twentieth with a chance of 90%."""


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """What is expected of the steps to come. Intervals are 90%, and hold the doubt in the fit as well as luck.

    Attributes:
        steps: A row for each step from 1: `adopters`, `adopters_low`, `adopters_high`, and the money `spent`.
        unpaid: The same table for doing nothing.
        gain: The adopter-steps gained on doing nothing: `estimate`, `low` and `high`.
        notes: The above in sentences, with the cost.
        groups: If `by` names a column, a row for each group: its `users`, and its mean `spent` and `gain`. With
            `against`, that policy's are `against_spent` and `against_gain`.
    """

    policy: str
    runs: int
    steps: pd.DataFrame
    unpaid: pd.DataFrame
    gain: pd.Series
    notes: tuple[str, ...]
    groups: pd.DataFrame | None = None

    def __repr__(self) -> str:
        return "\n".join([self.steps.round(1).to_string(index=False), *self.notes])


class _Runs(NamedTuple):
    """One policy's [runs, steps] adopters and money, and each run's table of groups if any was asked for."""

    adopters: FloatArray
    spent: FloatArray
    groups: list[pd.DataFrame]


def _usual_runs(scenario: Scenario, n_payers: int) -> int:
    """Return 199 runs for a village, falling to the least for a city."""
    work = scenario.steps * (scenario.network.n_users + 1000) * (1 + 2 * n_payers)
    return int(np.clip(10_000_000 // max(work, 1), LEAST_RUNS, 199))


def forecast(
    model: FittedModel,
    scenario: Scenario,
    policy: PolicyLike,
    seed: int,
    runs: int | None,
    against: PolicyLike | None,
    by: str | None,
    watch: Watcher,
) -> Forecast:
    label = policy_label(make_policy(policy))
    other = None if against is None else policy_label(make_policy(against))
    payers = {
        name: player
        for name, player, called in (("policy", policy, label), ("against", against, other))
        if player is not None and called != "none" and scenario.whole_budget > 0
    }
    runs = _usual_runs(scenario, len(payers)) if runs is None else runs
    if not isinstance(runs, int | np.integer) or not LEAST_RUNS <= runs <= MOST_RUNS:
        raise AbmError(f"runs is {runs!r}, but a 90% interval takes from {LEAST_RUNS} to {MOST_RUNS:,} runs.")
    if not scenario.steps:
        raise AbmError("A forecast needs at least one step.")
    if payers and model.unpayable:
        raise AbmError(model.unpayable)

    played = _play(scenario, payers | {"none": "none"}, range(seed, seed + runs), by, watch)
    paid, rival, unpaid = (played.get(name, played["none"]) for name in ("policy", "against", "none"))
    gain = pd.Series(_gain(paid, unpaid), ["estimate", "low", "high"], name="gain")
    notes = [
        f"Doing nothing: {_span(_summary(unpaid.adopters[:, -1]))} adopters after {counted(scenario.steps, 'step')}."
    ]
    if "policy" in payers:
        costs, overruns = paid.spent.sum(axis=1), (paid.spent.sum(axis=1) > scenario.whole_budget).mean()
        notes += [
            f"Following {label}: {_span(_summary(paid.adopters[:, -1]))}, "
            f"and {_span(gain.to_numpy())} more adopter-steps in all.",
            f"It spends {money(costs.mean())} of {money(scenario.whole_budget)}. That is overrun in "
            f"{overruns:.0%} of {runs} runs, and the dearest spends {money(costs.max())}.",
        ]
    groups = None if by is None else _groups(paid, unpaid)
    if other is not None:
        notes.append(
            f"Against {other}, which gains {_gain(rival, unpaid)[0]:,.0f} for {money(rival.spent.sum(axis=1).mean())}, "
            f"that is {_span(_gain(paid, rival), '+')} adopter-steps."
        )
        if groups is not None:
            groups = groups.join(_groups(rival, unpaid).drop(columns="users").add_prefix("against_"))
    return Forecast(label, runs, _table(paid), _table(unpaid), gain, tuple(notes), groups)


def _play(
    scenario: Scenario, players: dict[str, PolicyLike], seeds: range, by: str | None, watch: Watcher
) -> dict[str, _Runs]:
    shape = len(seeds), scenario.steps
    played = {name: _Runs(np.empty(shape), np.empty(shape), []) for name in players}
    for number, seed in enumerate(seeds):
        watch(Progress(number / len(seeds)))
        for name, player in players.items():
            with warnings.catch_warnings(action="ignore") if number else nullcontext():  # one warning is enough
                result = run(scenario, player, seed, watch=watch)
            adopters, spent, groups = played[name]
            adopters[number], spent[number] = result.columns["adopters"][1:], result.columns["spent"][1:]
            if by is not None:
                groups.append(result.by(by))
    return played


def _gain(paid: _Runs, unpaid: _Runs) -> FloatArray:
    return _summary((paid.adopters - unpaid.adopters).sum(axis=1))


def _groups(paid: _Runs, unpaid: _Runs) -> pd.DataFrame:
    ours, theirs = (reduce(add, each.groups) / len(each.groups) for each in (paid, unpaid))
    gain = (ours["adopters"] - theirs["adopters"]) * paid.adopters.shape[1]
    return paid.groups[0][["users"]].assign(spent=ours["spent"], gain=gain)


def _summary(runs: FloatArray) -> FloatArray:
    """Return the mean, and the quantiles that hold one more run with a chance of 90%, however few there are."""
    return np.array([runs.mean(axis=0), *np.quantile(runs, [0.05, 0.95], axis=0, method="weibull")])


def _table(runs: _Runs) -> pd.DataFrame:
    adopters = dict(zip(["adopters", "adopters_low", "adopters_high"], _summary(runs.adopters), strict=True))
    return pd.DataFrame({"step": np.arange(1, runs.spent.shape[1] + 1), **adopters, "spent": runs.spent.mean(axis=0)})


def _span(summary: FloatArray, sign: str = "") -> str:
    mean, low, high = (f"{value:{sign}z,.0f}" for value in summary)
    return f"{mean} (90%: {low} to {high})"
