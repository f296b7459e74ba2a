"""The tables as people read them, the same in the terminal, the page and LaTeX."""

from collections.abc import Callable, Sequence
from math import floor, log10

import pandas as pd

from abm.reports.statistics import CONFIDENCE, REFERENCE, Condition

BLANK = "–"


def with_interval(mean: float, half_width: float) -> str:
    if pd.isna(half_width):
        return f"{mean:,.1f}"
    places = max(1, -floor(log10(half_width)))  # enough that no interval rounds to nothing
    return f"{mean:,.{places}f} ± {half_width:,.{places}f}"


def ranking_table(condition: Condition) -> pd.DataFrame:
    """Return the ranking as text, without the columns that are empty for every policy."""
    ranking = condition.ranking
    table = pd.DataFrame({"policy": ranking["policy"].where(ranking["privileged"] == "", ranking["policy"] + "*")})
    if condition.by_regret:
        table["mean regret"] = list(map(with_interval, ranking["regret"], ranking["regret_ci"]))
    table[f"mean {condition.noun}"] = list(map(with_interval, ranking["adopters"], ranking["adopters_ci"]))
    if condition.published:
        table.insert(2, "published", ranking["published"].fillna(BLANK))
    figures = {
        "final": (ranking["final_adopters"], "{:,.0f}"),
        "of users": (ranking.get("final_share", pd.Series()), "{:.0%}"),
        "spend per step": (ranking["spent"], "{:,.2f}"),
        "cost per extra adopter": (ranking["cost_per_extra_adopter"], "{:.3f}"),
        "share of reference": (ranking["share_of_reference"], "{:.0%}"),
        "practice steps": (ranking["practice_steps"].where(ranking["practice_steps"] > 0), "{:,.0f}"),
    }
    for title, (values, form) in figures.items():
        if values.notna().any():
            table[title] = [BLANK if pd.isna(value) else form.format(value) for value in values]
    return table


def differences_table(condition: Condition) -> pd.DataFrame:
    """Return as text how each policy differs from the best, and from the next in rank."""
    ranked = list(condition.ranking["policy"])
    table = condition.differences
    rank, other_rank = table["policy"].map(ranked.index), table["against"].map(ranked.index)
    shown = table[(rank == 0) | (other_rank == rank + 1)]
    verdicts = [
        BLANK if pd.isna(ci) else "yes" if abs(gap) > ci else "no"
        for gap, ci in zip(shown["difference"], shown["ci"], strict=True)
    ]
    gaps = list(map(with_interval, shown["difference"], shown["ci"]))
    return shown[["policy", "against"]].assign(**{f"more {condition.noun}": gaps, "interval excludes 0": verdicts})


def stacked(conditions: Sequence[Condition], table_of: Callable[[Condition], pd.DataFrame]) -> pd.DataFrame:
    """Return one table of text for all conditions. If there are several, its first column names them."""
    tables = [table_of(condition) for condition in conditions]
    if len(tables) > 1:
        tables = [
            pd.DataFrame({"setting": each.title, **table}) for each, table in zip(conditions, tables, strict=True)
        ]
    return pd.concat(tables).astype(object).fillna(BLANK)


def footnotes(condition: Condition) -> list[str]:
    """Return what a reader must know to read the ranking fairly."""
    ranking = condition.ranking
    notes = []
    if reads := [f"{row.policy} reads {row.privileged}" for row in ranking.itertuples() if row.privileged]:
        notes.append(f"* Privileged: {'; '.join(reads).replace('_', ' ')}.")
    if ranking["share_of_reference"].notna().any():
        notes.append(
            f"Share of reference: the gain over no incentive, as a share of {REFERENCE}'s. That is no optimum."
        )
    if variants := [f"{row.policy} ({row.variant})" for row in ranking.itertuples() if _adds(row.variant, row.policy)]:
        notes.append(f"Variants: {'; '.join(variants)}.")

    fewest, most = ranking["runs"].min(), ranking["runs"].max()
    no_interval = ranking.filter(like="_ci").isna()
    if most == 1:
        notes.append("One run each, so there are no intervals.")
        notes.append("abm compare and abm sweep give them with --iterations, and with --redraw over new people.")
    elif fewest > 1 and no_interval.all(axis=None):
        notes.append(f"Nothing is random here: all {most} runs of each policy are the same, so there are no intervals.")
        notes.append("abm compare and abm sweep give them over new people with --redraw (redraw=True).")
    else:
        count = most if fewest == most else f"{fewest} to {most}"
        notes.append(f"± is a {CONFIDENCE:.0%} confidence interval over {count} runs.")
        if no_interval.any(axis=None):
            notes.append("A mean has no interval where all its runs gave the same.")
    if condition.runs["seed"].nunique() > fewest:
        notes.append(
            "Runs are missing, so the policies did not all meet the same people. Go by the paired differences."
        )
    return notes


def _adds(variant: str, name: str) -> bool:
    """Whether a policy's variant says anything that the options in its name do not."""
    return bool(variant) and not set(variant.split(", ")) <= set(name.split(":"))
