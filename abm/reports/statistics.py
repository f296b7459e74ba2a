"""Means, intervals and paired differences from a table of runs."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from abm.errors import AbmError
from abm.sweeps.grid import OF_THE_SCENARIO
from abm.sweeps.table import beside_groups

CONFIDENCE = 0.95
BASELINE, REFERENCE = "none", "clairvoyant"
"""Gains are measured from the first of these policies, as shares of the second's."""

_SETTING_COLUMNS = {"scenario", "engine", "agent_class", "users_table", *OF_THE_SCENARIO}
_POLICY_COLUMNS = {"variant": "", "privileged": "", "note": "", "orders": False}
"""What a table says of each policy, and what stands for it where a cell is empty or an older table has no column."""


def half_width(deviation: Any, count: Any) -> Any:
    """Return half of Student's interval for a mean; NaN where there is one value, or they do not vary."""
    with np.errstate(invalid="ignore", divide="ignore"):
        quantile = stdtrit(count - 1, (1 + CONFIDENCE) / 2)
        return np.where(deviation > 1e-9, quantile * deviation / np.sqrt(count), np.nan)


@dataclass(frozen=True, eq=False)
class Condition:
    """The runs that share a scenario and its settings, and so can be compared seed by seed.

    Attributes:
        hidden: Policies that ran only so that the others can be measured against them.
        published: A paper's figure for some of the policies.
        people: The number of `users` and some lines `about` them, if the table says.
        details: Rows on groups and on single users, each with its run's policy, if the sweep asked for them.
    """

    settings: dict[str, Any]
    steps: pd.DataFrame
    runs: pd.DataFrame
    hidden: Collection[str] = ()
    published: Mapping[str, str] = field(default_factory=dict)
    people: Mapping[str, Any] = field(default_factory=dict)
    details: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def title(self) -> str:
        shown = ((name, value) for name, value in self.settings.items() if not pd.isna(value))
        return ", ".join(
            str(value) if name == "scenario" else f"{name.replace('_', ' ')} {_as_text(value)}" for name, value in shown
        )

    @property
    def by_regret(self) -> bool:
        return "regret" in self.runs and bool(self.runs["regret"].notna().any())

    @property
    def noun(self) -> str:
        return "spread" if self.by_regret else "adopters"

    @cached_property
    def rivals(self) -> list[str]:
        """The options that other providers promote."""
        spending = (name for name in self.runs if name.startswith("spent_") and self.runs[name].notna().any())
        return [name.removeprefix("spent_") for name in spending]

    @cached_property
    def leads(self) -> pd.Series:
        """By policy and seed, the mean adopters less those of the strongest rival."""
        runs = self.runs.set_index(["policy", "seed"])
        return runs["adopters"] - runs[[f"adopters_{option}" for option in self.rivals]].max(axis=1)

    @cached_property
    def last_paid(self) -> int | None:
        """The last step at which any policy paid, if the campaign goes on after it."""
        last = self.steps["step"][self.steps["spent"] > 0].max()
        return int(last) if last < self.steps["step"].max() and not self.by_regret else None

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """One row per policy, best first."""
        groups = self.runs.groupby("policy", sort=False)
        table = groups.agg(
            **{name: (name, "first") for name in _POLICY_COLUMNS},
            practice_steps=("practice_steps", "max"),
            runs=("adopters", "size"),
        )
        for measure in ["adopters", "regret"] if self.by_regret else ["adopters"]:
            table[measure] = groups[measure].mean()
            table[f"{measure}_ci"] = half_width(groups[measure].std(), table["runs"])
        table[["final_adopters", "spent"]] = groups[["final_adopters", "spent"]].mean()
        present = groups["present"].mean() if "present" in self.runs else pd.Series(np.nan, table.index)
        if (present := present.fillna(self.people.get("users", np.nan))).notna().any():
            table["final_share"] = table["final_adopters"] / present
        if "deadweight" in self.runs:
            table["deadweight"] = groups["deadweight"].mean()
            table["deadweight_share"] = table["deadweight"] / table["spent"].where(table["spent"] > 0)
        for name in (f"{measure}_{option}" for option in self.rivals for measure in ("adopters", "spent")):
            table[name] = groups[name].mean()
        if self.rivals:
            table[["lead", "lead_ci"]] = mean_and_interval(self.leads.groupby("policy"))
        if self.last_paid is not None:
            table = table.join(self._lasting())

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

    @cached_property
    def groups(self) -> pd.DataFrame:
        """For each policy and each group of users that was asked for, the means over the runs."""
        if "group" not in self.details:
            return pd.DataFrame()
        rows = self._shown(self.details.dropna(subset="group")).dropna(axis="columns", how="all")
        groups = rows.groupby(["by", "policy", "group"], sort=False)
        table = groups.mean(numeric_only=True).drop(columns="seed")
        table["share_ci"] = mean_and_interval(groups["share"])["ci"]
        # An empty cell reaches here as text, and turns a column of whole numbers into floats.
        names = {r"^(nan|NaT|<NA>)$": "(empty)", r"^(-?\d+)\.0$": r"\1"}
        return table.reset_index().replace({"group": names}, regex=True)

    @cached_property
    def credits(self) -> pd.DataFrame:
        """For each policy, the users who brought in most in its first run."""
        if "user" not in self.details:
            return pd.DataFrame()
        rows = self._shown(self.details.dropna(subset="user"))[["policy", "seed", "user", "paid", "credit"]]
        return rows[rows["seed"] == rows.groupby("policy")["seed"].transform("first")].reset_index(drop=True)

    def _shown(self, rows: pd.DataFrame) -> pd.DataFrame:
        rank = rows["policy"].map({policy: rank for rank, policy in enumerate(self.ranking["policy"])})
        return rows.loc[rank.dropna().sort_values(kind="stable").index]

    def _lasting(self) -> pd.DataFrame:
        """Return the adopters at the last paid step, and how much of the gain on no incentive is left at the end."""
        last = self.steps[self.steps["step"] == self.last_paid].pivot(index="seed", columns="policy", values="adopters")
        table = pd.DataFrame({"last_paid_adopters": last.mean()})
        if BASELINE in last:
            then, left = (each.sub(each[BASELINE], axis=0) for each in (last, self._paired("final_adopters")))
            table["lasting_gain"], table["lasting_gain_ci"] = left.mean(), half_width(left.std(), left.count())
            table["lasting_share"] = _ratio(left, then)
        return table

    def _paired(self, measure: str) -> pd.DataFrame:
        return self.runs.pivot(index="seed", columns="policy", values=measure)


def mean_and_interval(groups: Any) -> pd.DataFrame:
    return pd.DataFrame({"mean": groups.mean()}).assign(ci=half_width(groups.std(), groups.count()))


def policies_in(conditions: Sequence[Condition]) -> pd.DataFrame:
    """Return the first row of a ranking that each policy has, for its marks and notes."""
    return pd.concat([each.ranking for each in conditions]).drop_duplicates("policy")


def head_to_head(conditions: Sequence[Condition]) -> pd.DataFrame:
    """Return each policy's `lead` over each `rival`, best policy first, for conditions that differ only in rivals.

    If every pair has played on `both_sides`, a seed's two leads are averaged, so a favoured option helps neither.
    """
    leads = pd.concat({str(each.settings["rivals"]): each.leads for each in conditions}, names=["rival"])
    swapped = leads.rename_axis(["policy", "rival", "seed"]).reorder_levels(leads.index.names)
    if both_sides := set(leads.index.unique("rival")) == set(leads.index.unique("policy")):
        leads = (leads - swapped) / 2
    table = mean_and_interval(leads.groupby(["policy", "rival"])).set_axis(["lead", "lead_ci"], axis=1).reset_index()
    policies = policies_in(conditions)[["policy", *_POLICY_COLUMNS]]
    table = table.merge(policies).assign(both_sides=both_sides)
    return table.iloc[np.argsort(-table.groupby("policy")["lead"].transform("mean").to_numpy(), kind="stable")]


def _ratio(above: pd.DataFrame, below: pd.DataFrame) -> pd.Series:
    """Divide each policy's means, over the seeds that it has in both tables. NaN unless the divisor is positive."""
    both = above.notna() & below.notna()
    divisor = below[both].mean()
    return above[both].mean() / divisor.where(divisor > 0)


def split_conditions(table: pd.DataFrame, hidden: Collection[str] = ()) -> list[Condition]:
    """Split a table from `batch_run` by scenario and setting. Swept options become part of the policy's name."""
    if missing := {"policy", "iteration", "seed", "practice_steps", "step", "adopters", "spent"} - set(table.columns):
        raise AbmError(f"This is not a table of runs: it has no column {', '.join(sorted(missing))}.")
    scenarios = table.attrs.get("scenarios", ())
    settings = [name for name in table.columns if name in _SETTING_COLUMNS]
    texts = {
        name: table[name].astype(object).fillna(blank) if name in table else blank
        for name, blank in _POLICY_COLUMNS.items()
    }
    details = pd.DataFrame(table.attrs.get("details", ()))
    if len(details):
        details = details.assign(policy=_full_names(details)).drop(columns=_options(details))
    table = _without_repeated_runs(table.assign(policy=_full_names(table), **texts), settings)
    table.attrs = {}  # or pandas would copy them at every step

    groups = table.groupby(settings, sort=False, dropna=False, observed=True) if settings else [((), table)]
    of_steps = table.columns.drop(_options(table))
    measures = [name for name in of_steps if name.partition("_")[0] in ("adopters", "spent", "deadweight", "regret")]
    conditions = []
    for values, steps in groups:
        played = steps[steps["step"] > 0].sort_values("step", kind="stable")  # step 0 is before any offer
        means = {name: (name, "mean") for name in measures}
        firsts = {name: (name, "first") for name in (*_POLICY_COLUMNS, "practice_steps")}
        present = {"present": ("present", "last")} if "present" in played else {}
        by_run = played.groupby(["policy", "seed"], sort=False)
        runs = by_run.agg(**means, **firsts, final_adopters=("adopters", "last"), **present)
        if len(runs):
            where = dict(zip(settings, values, strict=True))
            people: Mapping[str, Any] = next((each for each in scenarios if each["where"].items() <= where.items()), {})
            theirs = _rows_of(details, beside_groups(where))
            conditions.append(Condition(where, steps, runs.reset_index(), hidden, people=people, details=theirs))
    if not conditions:
        raise AbmError("There is nothing to report: no run has a finished step.")
    return conditions


def _options(table: pd.DataFrame) -> list[str]:
    """Return the swept options, which are among the columns before `iteration`."""
    before = table.columns[: table.columns.get_loc("iteration")]
    return [name for name in before if name != "policy" and name not in _SETTING_COLUMNS]


def _full_names(table: pd.DataFrame) -> pd.Series:
    """Return each row's policy with its swept options."""
    names = table["policy"].astype(str)
    for option in _options(table):
        spelled = f":{option.removeprefix('policy.')}=" + table[option].map(_as_text, na_action="ignore").astype(str)
        names = names + spelled.where(table[option].notna(), "")
    return names


def _rows_of(details: pd.DataFrame, where: dict[str, Any]) -> pd.DataFrame:
    for name in details.columns.intersection(list(where)):
        details = details[details[name].isna() if pd.isna(where[name]) else details[name] == where[name]]
    return details.drop(columns=["iteration", *where], errors="ignore")


def _without_repeated_runs(table: pd.DataFrame, settings: list[str]) -> pd.DataFrame:
    """Drop the runs that joined tables share. They number their iterations alike, so runs go by their seeds."""
    key = [*settings, "policy", "seed", "step"]
    table = table.drop_duplicates([*key, "adopters", "spent"])
    if len(clashes := table[table.duplicated(key)]):
        raise AbmError(
            f"The table has different runs of {clashes['policy'].iloc[0]} with the same settings and seed. "
            'Before joining tables, give each its own name in the "scenario" or "policy" column.'
        )
    return table


def _as_text(value: object) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)
