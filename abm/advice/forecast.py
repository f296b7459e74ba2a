"""Play a policy on many draws of a log's people, beside doing nothing on the same people with the same luck."""

import warnings
from contextlib import nullcontext
from dataclasses import dataclass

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
    """

    policy: str
    runs: int
    steps: pd.DataFrame
    unpaid: pd.DataFrame
    gain: pd.Series
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return "\n".join([self.steps.round(1).to_string(index=False), *self.notes])


def usual_runs(scenario: Scenario, pays: bool) -> int:
    """Return 199 runs for a village, falling to the least for a city."""
    work = scenario.steps * (scenario.network.n_users + 1000) * (3 if pays else 1)
    return int(np.clip(10_000_000 // max(work, 1), LEAST_RUNS, 199))


def forecast(
    model: FittedModel, scenario: Scenario, policy: PolicyLike, seed: int, runs: int | None, watch: Watcher
) -> Forecast:
    label = policy_label(make_policy(policy))
    pays = label != "none" and scenario.whole_budget > 0
    runs = usual_runs(scenario, pays) if runs is None else runs
    if not isinstance(runs, int | np.integer) or not LEAST_RUNS <= runs <= MOST_RUNS:
        raise AbmError(f"runs is {runs!r}, but a 90% interval takes from {LEAST_RUNS} to {MOST_RUNS:,} runs.")
    if not scenario.steps:
        raise AbmError("A forecast needs at least one step.")
    if pays and model.unpayable:
        raise AbmError(model.unpayable)

    def play(player: PolicyLike, number: int) -> FloatArray:
        with warnings.catch_warnings(action="ignore") if number else nullcontext():  # one warning is enough
            steps = run(scenario, player, seed + number, watch=watch).steps
        found: FloatArray = steps[["adopters", "spent"]].to_numpy(float)[1:]
        return found

    paid, unpaid = np.empty((2, runs, scenario.steps, 2))
    for number in range(runs):
        watch(Progress(number / runs))
        unpaid[number] = play("none", number)
        paid[number] = play(policy, number) if pays else unpaid[number]
    gain = pd.Series(_summary((paid - unpaid)[..., 0].sum(axis=1)), ["estimate", "low", "high"], name="gain")
    notes = [f"Doing nothing: {_span(_summary(unpaid[:, -1, 0]))} adopters after {counted(scenario.steps, 'step')}."]
    if pays:
        costs = paid[..., 1].sum(axis=1)
        notes += [
            f"Following {label}: {_span(_summary(paid[:, -1, 0]))}, "
            f"and {_span(gain.to_numpy())} more adopter-steps in all.",
            f"It spends {money(costs.mean())} of {money(scenario.whole_budget)}. That is overrun in "
            f"{(costs > scenario.whole_budget).mean():.0%} of {runs} runs, "
            f"and the dearest spends {money(costs.max())}.",
        ]
    return Forecast(label, runs, _table(paid), _table(unpaid), gain, tuple(notes))


def _summary(runs: FloatArray) -> FloatArray:
    """Return the mean, and the quantiles that hold one more run with a chance of 90%, however few there are."""
    return np.array([runs.mean(axis=0), *np.quantile(runs, [0.05, 0.95], axis=0, method="weibull")])


def _table(runs: FloatArray) -> pd.DataFrame:
    adopters = dict(zip(["adopters", "adopters_low", "adopters_high"], _summary(runs[..., 0]), strict=True))
    return pd.DataFrame({"step": np.arange(1, runs.shape[1] + 1), **adopters, "spent": runs[..., 1].mean(axis=0)})


def _span(summary: FloatArray) -> str:
    return "{:,.0f} (90%: {:,.0f} to {:,.0f})".format(*summary)
