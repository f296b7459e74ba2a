"""Search for the least budget that wins a share of the users."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from abm.errors import AbmError
from abm.experiments.compare import MANY_USERS
from abm.model.agents import UserAgent
from abm.policy.registry import PolicyLike, make_policy, policy_label
from abm.scenario.loading import load_scenario
from abm.scenario.scenario import Scenario
from abm.sweeps.batch import batch_run
from abm.sweeps.runner import SweepProgress, print_message

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TOLERANCE = 0.03
"""The search ends when a budget that is enough is within this share of one that is not."""

LEAST_RUNS, LEAST_MISSES = 39, 3
MOST_BUDGETS = 40

MOST_GROWTH = 8
"""Until a budget is enough, each is from twice to this many times the last."""


@dataclass(frozen=True, eq=False, repr=False)
class CheapestBudget:
    """The answer of `cheapest_budget`.

    Attributes:
        budget: The least that was enough, or None if no budget is.
        setting: "budget" if that is for each step, or "total_budget".
        curve: For each budget tried: the mean `share` at the last step, the share that is `sure` with the
            confidence asked for, the part of the runs that `reached` the goal, and the mean money `spent`.
        runs: For each budget and run: the `seed`, the `adopters` and `share` at the last step, and the money `spent`.
    """

    budget: float | None
    setting: str
    policy: str
    share: float
    confidence: float
    curve: pd.DataFrame
    runs: pd.DataFrame = field(repr=False)

    @property
    def unit(self) -> str:
        return "in all" if self.setting == "total_budget" else "a step"

    @property
    def answer(self) -> str:
        goal = f"{100 * self.share:.4g}% of the users at the last step with {100 * self.confidence:.4g}% confidence"
        if self.budget is not None:
            spent = self.curve.set_index("budget")["spent"][self.budget]
            cost = f" On average it spends {spent:,.{0 if spent >= 100 else 2}f} in all." if self.budget else ""
            return f"{self.policy} needs a budget of {self.budget:,.10g} {self.unit} to have {goal}.{cost}"
        best = self.curve.loc[self.curve["sure"].idxmax()]
        return (
            f"No budget gets {self.policy} {goal}. The most that it is that sure of is {best['sure']:.1%}, "
            f"for {best['budget']:,.10g} {self.unit}."
        )

    def plot(self) -> "Figure":
        """Return a figure of the share that each budget wins."""
        from abm.model.plotting import NotebookFigure, plain

        figure = NotebookFigure((6, 4), layout="constrained")
        axes, curve = figure.subplots(), self.curve
        axes.plot(curve["budget"], 100 * curve["share"], marker=".", label="mean")
        axes.plot(curve["budget"], 100 * curve["sure"], marker=".", label=f"with {self.confidence:.0%} confidence")
        axes.axhline(100 * self.share, color="0.5", linestyle=":", label="goal")
        if self.budget is not None:
            axes.axvline(self.budget, color="0.2", linestyle="--", label=f"{self.budget:,.10g} is enough")
        axes.set(title=plain(self.policy), xlabel=f"Budget {self.unit}", ylabel="Adopters at the last step (%)")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False)
        return figure

    def __repr__(self) -> str:
        return f"{self.answer}\n{self.curve.to_string(index=False, float_format='{:,.3f}'.format)}"

    def _repr_html_(self) -> str:
        return f"<p>{escape(self.answer)}</p>{self.curve.to_html(index=False, float_format='{:,.3f}'.format)}"


def cheapest_budget(
    scenario: Scenario | str | Path,
    policy: PolicyLike = "bayes",
    share: float = 0.6,
    confidence: float = 0.9,
    *,
    iterations: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    agent_class: type[UserAgent] | None = None,
    progress: Callable[[SweepProgress], None] | None = None,
    **settings: Any,
) -> CheapestBudget:
    """Return the least budget with which a policy has a share of the users at the last step.

    It is a total if the scenario has a `total_budget`, and otherwise for each step. The search brackets the budget
    and then narrows in, with the same seeds at each, and so assumes that more money does no harm.

    Args:
        confidence: The chance that one campaign reaches the share. Of n runs, the ⌊(1 − confidence)(n + 1)⌋-th worst
            must reach it: a new run does better than that one with at least this chance.
        iterations: The runs at each budget: 39, or more for a higher confidence. Past 100,000 users it is the
            fewest that can show the confidence.
        settings: Changes to the scenario, such as `steps=26`.
    """
    scenario, label = load_scenario(scenario, **settings), policy_label(make_policy(policy))
    if not 0 < share <= 1:
        raise AbmError(f"share is {share}, but it should be above 0 and at most 1. For 60%, give 0.6.")
    if not 0 < confidence <= 0.999:
        raise AbmError(f"confidence is {confidence}, but it should be above 0 and at most 0.999. For 90%, give 0.9.")
    if not scenario.budgets.last:
        raise AbmError("This scenario has no paid steps, so no budget makes a difference.")
    doubt = 1 - confidence + 1e-9
    least, usual = math.ceil(1 / doubt) - 1, max(LEAST_RUNS, math.ceil(LEAST_MISSES / doubt) - 1)
    n_runs = (usual if scenario.network.n_users <= MANY_USERS else max(least, 1)) if iterations is None else iterations
    if (rank := math.floor(doubt * (n_runs + 1))) < 1:
        raise AbmError(f"{n_runs} runs cannot show a confidence of {confidence:g}. It takes at least {least}.")

    setting = "budget" if scenario.total_budget is None else "total_budget"
    if setting == "budget" and isinstance(scenario.budget, tuple):  # payment still ends where the list does
        scenario = scenario.replace(paid_steps=scenario.budgets.last)
    if scenario.rivals:  # their money must not grow with ours
        sums = (
            {"budget": each.budget, "total_budget": each.total_budget} for each in scenario.rival_scenarios.values()
        )
        scenario = scenario.replace(
            rivals=[dict(rival) | own for rival, own in zip(scenario.rivals, sums, strict=True)]
        )
    tried, told = dict[float, pd.DataFrame](), set[str]()

    def print_once(news: SweepProgress) -> None:
        if news.message not in told:
            print_message(news)
        told.add(news.message)

    def sure_share(shares: Any) -> float:
        return float(np.sort(shares)[rank - 1])

    @cache
    def surplus(budget: float) -> float:
        grid = {"scenario": scenario.replace(**{setting: budget}), "policy": policy}
        table = batch_run(grid, n_runs, seed, workers, agent_class=agent_class, progress=progress or print_once)
        tried[budget] = _endings(table, scenario.network.n_users).assign(budget=budget)
        return sure_share(tried[budget]["share"]) - share

    budget = _search(surplus, *_range(scenario), scenario.kind.whole_budgets)
    runs = pd.concat(tried[each] for each in sorted(tried))[["budget", "seed", "adopters", "share", "spent"]]
    measures = {"sure": ("share", sure_share), "reached": ("share", lambda shares: (shares >= share).mean())}
    curve = runs.groupby("budget").agg(share=("share", "mean"), **measures, spent=("spent", "mean")).reset_index()
    return CheapestBudget(budget, setting, label, share, confidence, curve, runs.reset_index(drop=True))


def _endings(table: pd.DataFrame, n_users: int) -> pd.DataFrame:
    last = table[table["step"] == table["step"].max()].set_index("seed")
    present = last["present"].clip(lower=1) if "present" in last else n_users
    spent = table.groupby("seed")["spent"].sum()
    return last[["adopters"]].assign(share=last["adopters"] / present, spent=spent).reset_index()


def _range(scenario: Scenario) -> tuple[float, float, float]:
    """Return the least budget above 0 that the terms allow, a first guess, and one that pays everyone the most."""
    most, guess = scenario.max_step_cost, scenario.step_budget
    if scenario.total_budget is not None:
        most, guess = most * scenario.budgets.last, scenario.total_budget
    least = scenario.max_offer if scenario.vouchers or scenario.kind.whole_budgets else most * 1e-6
    return least, min(max(guess or most / 100, least), most), most


def _search(surplus: Callable[[float], float], least: float, guess: float, most: float, whole: bool) -> float | None:
    """Return the least budget at which `surplus` is not negative, by the secant method within a bracket."""

    def rounded(budget: float) -> float:
        return max(float(round(budget)) if whole else float(f"{budget:.3g}"), least)

    def crossing(low: float, high: float) -> float:
        rise = surplus(high) - surplus(low)
        return low - surplus(low) * (high - low) / rise if rise > 0 else math.inf

    if surplus(0) >= 0:
        return 0.0
    low, high = 0.0, guess
    while surplus(high) < 0:
        if high >= most:
            return None
        low, high = high, min(rounded(min(max(1.2 * crossing(low, high), 2 * high), MOST_GROWTH * high)), most)
    widths = [math.inf, math.inf]
    while high - low > TOLERANCE * high and len(widths) < MOST_BUDGETS:
        # Bisect where the curve is flat at the goal, or has a jump so that two trials did not halve the bracket.
        aim = crossing(low, high) if surplus(high) and high - low < widths[-2] / 2 else (low + high) / 2
        margin = min(max(0.8 * TOLERANCE * high, whole), (high - low) / 2)  # nearer an end, a trial gains nothing
        widths.append(high - low)
        middle = rounded(min(max(aim, low + margin), high - margin))
        if not low < middle < high:
            break
        low, high = (low, middle) if surplus(middle) >= 0 else (middle, high)
    return float(high)
