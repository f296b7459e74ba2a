"""Means, intervals and paired differences from a table of runs."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from abm.errors import AbmError
from abm.scenario.settings import Settings
from abm.sweeps.grid import ABOUT

CONFIDENCE = 0.95
BASELINE, REFERENCE = "none", "clairvoyant"
"""Gains are measured from the first of these policies, as shares of the second's."""

_OF_THE_WORLD = {"scenario", "network", "preferences", "engine", "agent_class", *Settings.model_fields}


def half_width(spread: Any, count: Any) -> Any:
    """Return half of Student's interval for a mean; NaN where there is one value, or they do not vary."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(spread > 1e-9, stdtrit(count - 1, (1 + CONFIDENCE) / 2) * spread / np.sqrt(count), np.nan)


@dataclass(frozen=True, eq=False)
class Condition:
    """The runs that share a scenario and its settings, and so can be compared seed by seed.

    Attributes:
        hidden: Policies that ran only so that the others can be measured against them.
        published: A paper's figure for some of the policies.
        people: The number of `users` and some lines `about` them, if the table says.
    """

    settings: dict[str, Any]
    steps: pd.DataFrame
    runs: pd.DataFrame
    hidden: Collection[str] = ()
    published: Mapping[str, str] = field(default_factory=dict)
    people: Mapping[str, Any] = field(default_factory=dict)

    @property
    def title(self) -> str:
        shown = ((name, value) for name, value in self.settings.items() if not pd.isna(value))
        return ", ".join(str(value) if name == "scenario" else f"{name} {_plain(value)}" for name, value in shown)

    @property
    def by_regret(self) -> bool:
        return "regret" in self.runs and bool(self.runs["regret"].notna().any())

    @property
    def noun(self) -> str:
        return "spread" if self.by_regret else "adopters"

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """One row per policy, best first."""
        groups = self.runs.groupby("policy", sort=False)
        table = groups.agg(
            variant=("variant", "first"),
            privileged=("privileged", "first"),
            practice_steps=("practice_steps", "max"),
            runs=("adopters", "size"),
        )
        for measure in ["adopters", "regret"] if self.by_regret else ["adopters"]:
            table[measure] = groups[measure].mean()
            table[f"{measure}_ci"] = half_width(groups[measure].std(), table["runs"])
        table[["final_adopters", "spent"]] = groups[["final_adopters", "spent"]].mean()
        if "users" in self.people:
            table["final_share"] = table["final_adopters"] / self.people["users"]

        adopters = self._paired("adopters").reindex(columns=table.index.union([BASELINE, REFERENCE], sort=False))
        gains = adopters.sub(adopters[BASELINE], axis=0)
        reference_gains = pd.DataFrame(dict.fromkeys(gains.columns, gains[REFERENCE]))
        table["cost_per_extra_adopter"] = _ratio(self._paired("spent").reindex_like(gains), gains)
        table["share_of_reference"] = _ratio(gains, reference_gains)
        if self.published:
            table["published"] = pd.Series(self.published)
        measure = "regret" if self.by_regret else "adopters"
        return (
            table.drop(index=list(self.hidden), errors="ignore")
            .sort_values(measure, ascending=self.by_regret, kind="stable")
            .reset_index()
        )

    @cached_property
    def differences(self) -> pd.DataFrame:
        """For each two policies, how many more adopters the better has on the same people and luck."""
        adopters = self._paired("adopters")
        pairs = list(combinations(self.ranking["policy"], 2))
        table = pd.DataFrame(pairs, columns=["policy", "against"])
        gaps = pd.DataFrame(adopters[table["policy"]].to_numpy() - adopters[table["against"]].to_numpy())
        return table.assign(runs=gaps.count(), difference=gaps.mean(), ci=half_width(gaps.std(), gaps.count()))

    def curves(self, measure: str, *, running_mean: bool = False) -> Iterator[tuple[str, pd.DataFrame]]:
        """Yield each policy, best first, with its mean and interval at each step."""
        for policy in self.ranking["policy"]:
            rows = self.steps[self.steps["policy"] == policy]
            values = rows.pivot(index="step", columns="seed", values=measure)
            values = values.expanding().mean() if running_mean else values
            interval = half_width(values.std(axis=1), values.count(axis=1))
            yield policy, pd.DataFrame({"mean": values.mean(axis=1), "ci": interval})

    def _paired(self, measure: str) -> pd.DataFrame:
        return self.runs.pivot(index="seed", columns="policy", values=measure)


def _ratio(above: pd.DataFrame, below: pd.DataFrame) -> pd.Series:
    """Divide each policy's means, over the seeds that it has in both tables. NaN unless the divisor is positive."""
    both = above.notna() & below.notna()
    divisor = below[both].mean()
    return above[both].mean() / divisor.where(divisor > 0)


def split_conditions(table: pd.DataFrame, hidden: Collection[str] = ()) -> list[Condition]:
    """Split a table from `batch_run` by scenario and setting. Swept options become part of the policy's name."""
    if missing := {"policy", "iteration", *ABOUT, "step", "adopters", "spent"}.difference(table.columns):
        raise AbmError(f"This is not a table of runs: it has no column {', '.join(sorted(missing))}.")
    scenarios = table.attrs.get("scenarios", ())
    settings = [name for name in table.columns if name in _OF_THE_WORLD]
    texts = {name: table[name].astype(object).fillna("") for name in ("variant", "privileged")}
    table = _each_run_once(table.assign(policy=_full_names(table), **texts), settings)
    table.attrs = {}  # or pandas would copy them at every step

    groups = table.groupby(settings, sort=False, dropna=False, observed=True) if settings else [((), table)]
    conditions = []
    for values, steps in groups:
        played = steps[steps["step"] > 0].sort_values("step", kind="stable")  # step 0 is before any offer
        means = {name: (name, "mean") for name in ("adopters", "spent", "regret") if name in played}
        firsts = {name: (name, "first") for name in ("variant", "privileged", "practice_steps")}
        by_run = played.groupby(["policy", "seed"], sort=False)
        runs = by_run.agg(**means, **firsts, final_adopters=("adopters", "last"))
        if len(runs):
            where = dict(zip(settings, values, strict=True))
            people: Mapping[str, Any] = next((each for each in scenarios if each["where"].items() <= where.items()), {})
            conditions.append(Condition(where, steps, runs.reset_index(), hidden, people=people))
    if not conditions:
        raise AbmError("There is nothing to report: no run has a finished step.")
    return conditions


def _full_names(table: pd.DataFrame) -> pd.Series:
    """Return each row's policy with its swept options, which are among the columns before `iteration`."""
    names = table["policy"].astype(str)
    for option in table.columns[: table.columns.get_loc("iteration")]:
        if option != "policy" and option not in _OF_THE_WORLD:
            spelled = f":{option.removeprefix('policy.')}=" + table[option].map(_plain, na_action="ignore").astype(str)
            names = names + spelled.where(table[option].notna(), "")
    return names


def _each_run_once(table: pd.DataFrame, settings: list[str]) -> pd.DataFrame:
    """Drop the runs that joined tables share. They number their iterations alike, so runs go by their seeds."""
    key = [*settings, "policy", "seed", "step"]
    table = table.drop_duplicates([*key, "adopters", "spent"])
    if len(clashes := table[table.duplicated(key)]):
        raise AbmError(
            f"The table has different runs of {clashes['policy'].iloc[0]} with the same settings and seed. "
            'Before joining tables, give each its own name in the "scenario" or "policy" column.'
        )
    return table


def _plain(value: object) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)
