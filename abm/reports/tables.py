"""The tables as people read them, the same in the terminal, the page and LaTeX."""

from collections.abc import Iterator, Mapping, Sequence
from math import floor, log10
from typing import NamedTuple

import pandas as pd

from abm.reports.statistics import BASELINE, CONFIDENCE, REFERENCE, Condition

BLANK = "–"
CREDITS_SHOWN = 3


class Table(NamedTuple):
    """A table of text, whose first `text_columns` columns are words and the rest figures."""

    title: str
    cells: pd.DataFrame
    text_columns: int = 1
    notes: Sequence[str] = ()


def tables_of(condition: Condition, seconds: Mapping[str, float] | None = None) -> dict[str, Table]:
    """Return the ranking, and whichever of the other answers these runs give, by the name of their files."""
    tables = {"summary": _ranking(condition, seconds)}
    if condition.last_paid is not None:
        tables["lasting"] = _lasting(condition)
    if len(condition.groups):
        tables["groups"] = _groups(condition)
    if len(condition.credits):
        tables["credits"] = _credits(condition)
    if len(condition.ranking) > 1:
        tables["differences"] = _differences(condition)
    return tables


def marked_names(ranking: pd.DataFrame) -> dict[str, str]:
    """Return each policy's name with its marks: * if privileged, † if it chooses the order, and its own note."""
    return {
        row.policy: row.policy + "*" * bool(row.privileged) + "†" * bool(row.orders) + f" ({row.note})" * bool(row.note)
        for row in ranking.itertuples()
    }


def mark_notes(ranking: pd.DataFrame) -> Iterator[str]:
    if reads := [f"{row.policy} reads {row.privileged}" for row in ranking.itertuples() if row.privileged]:
        yield f"* Privileged: {'; '.join(reads).replace('_', ' ')}."
    if ranking["orders"].any():
        yield "† Chooses who is served first."


def with_interval(mean: float, half_width: float) -> str:
    if pd.isna(half_width):
        return f"{mean:,.1f}"
    places = max(1, -floor(log10(half_width)))  # enough that no interval rounds to nothing
    return f"{mean:,.{places}f} ± {half_width:,.{places}f}"


def _ranking(condition: Condition, seconds: Mapping[str, float] | None) -> Table:
    """Return the ranking, without the columns that are empty for every policy."""
    ranking = condition.ranking
    table = pd.DataFrame({"policy": list(marked_names(ranking).values())})
    if condition.by_regret:
        table["mean regret"] = list(map(with_interval, ranking["regret"], ranking["regret_ci"]))
    table[f"mean {condition.noun}"] = list(map(with_interval, ranking["adopters"], ranking["adopters_ci"]))
    if condition.published:
        table.insert(2, "published", ranking["published"].fillna(BLANK))
    for option in condition.rivals:
        table[f"rival's adopters ({option})"] = _formatted(ranking[f"adopters_{option}"], "{:,.1f}")
        table[f"rival's spend ({option})"] = _formatted(ranking[f"spent_{option}"], "{:,.2f}")
    figures = {
        "final": (ranking["final_adopters"], "{:,.0f}"),
        "of users": (ranking.get("final_share", pd.Series()), "{:.0%}"),
        "spend per step": (ranking["spent"], "{:,.2f}"),
        "deadweight": (ranking.get("deadweight_share", pd.Series()), "{:.0%}"),
        "cost per extra adopter": (ranking["cost_per_extra_adopter"], "{:,.3f}"),
        "share of reference": (ranking["share_of_reference"], "{:.0%}"),
        "practice steps": (ranking["practice_steps"].where(ranking["practice_steps"] > 0), "{:,.0f}"),
        "time": (ranking["policy"].map(seconds or {}), "{:.2f} s"),
    }
    for title, (values, form) in figures.items():
        if values.notna().any():
            table[title] = _formatted(values, form)
    return Table("", table, 1, _footnotes(condition))


def _lasting(condition: Condition) -> Table:
    ranking, last = condition.ranking, condition.last_paid
    table = pd.DataFrame({"policy": list(marked_names(ranking).values())})
    table[f"adopters at step {last}"] = _formatted(ranking["last_paid_adopters"], "{:,.1f}")
    table["at the end"] = _formatted(ranking["final_adopters"], "{:,.1f}")
    notes = [f'Add the policy "{BASELINE}" to see how much of this is a gain on no incentive.']
    if "lasting_gain" in ranking:
        table["gain at the end"] = list(map(with_interval, ranking["lasting_gain"], ranking["lasting_gain_ci"]))
        table["share that lasts"] = _formatted(ranking["lasting_share"], "{:.0%}")
        notes = [f"The gain is on no incentive, and its share is of the gain at step {last}."]
    return Table(f"Does the change last? Nothing is paid after step {last}", table, 1, notes)


def _groups(condition: Condition) -> Table:
    groups = condition.groups
    table = pd.DataFrame({"policy": groups["policy"].map(marked_names(condition.ranking))})
    table["group"] = groups["by"] + " " + groups["group"]
    forms = {"users": "{:,.0f}", "adopters": "{:,.1f}", "share": "{:.1%}", "spent": "{:,.2f}", "spent_share": "{:.0%}"}
    for name, form in forms.items():
        table[name] = _formatted(groups[name], form)
    table["share"] += ["" if pd.isna(ci) else f" ± {ci:.1%}" for ci in groups["share_ci"]]
    table.columns = ["policy", "group", "users", "mean adopters", "of the group", "spent in all", "of the money"]
    return Table("How each group fared", table, 2)


def _credits(condition: Condition) -> Table:
    top = condition.credits.groupby("policy", sort=False).head(CREDITS_SHOWN)
    table = top[["policy", "user"]].assign(
        paid=_formatted(top["paid"], "{:,.2f}"), credit=_formatted(top["credit"], "{:,.1f}")
    )
    note = "Credit is a user's part of the adopter-steps gained on no incentive, in the first run alone."
    return Table("Who brought in most", table.replace({"policy": marked_names(condition.ranking)}), 2, [note])


def _differences(condition: Condition) -> Table:
    """Return how each policy differs from the best, and from the next in rank."""
    ranked = list(condition.ranking["policy"])
    table = condition.differences
    rank, other_rank = table["policy"].map(ranked.index), table["against"].map(ranked.index)
    shown = table[(rank == 0) | (other_rank == rank + 1)]
    verdicts = [
        BLANK if pd.isna(ci) else "yes" if abs(gap) > ci else "no"
        for gap, ci in zip(shown["difference"], shown["ci"], strict=True)
    ]
    gaps = list(map(with_interval, shown["difference"], shown["ci"]))
    cells = shown[["policy", "against"]].map(marked_names(condition.ranking).get)
    cells = cells.assign(**{f"more {condition.noun}": gaps, "interval excludes 0": verdicts})
    return Table("Paired differences, on the same people and luck", cells, 2)


def _formatted(values: pd.Series, form: str) -> list[str]:
    return [BLANK if pd.isna(value) else form.format(value) for value in values]


def _footnotes(condition: Condition) -> list[str]:
    """Return what a reader must know to read the ranking fairly."""
    ranking = condition.ranking
    notes = list(mark_notes(ranking))
    if "deadweight_share" in ranking and ranking["deadweight_share"].notna().any():
        notes.append("Deadweight: the share of the money that went to users who would have adopted anyway.")
    if ranking["share_of_reference"].notna().any():
        notes.append(
            f"Share of reference: the gain over no incentive, as a share of {REFERENCE}'s. That is no optimum."
        )
    if variants := [
        f"{row.policy} ({row.variant})" for row in ranking.itertuples() if _says_more(row.variant, row.policy)
    ]:
        notes.append(f"Variants: {'; '.join(variants)}.")
    return [*notes, *interval_notes(condition)]


def interval_notes(condition: Condition) -> Iterator[str]:
    """Say what the intervals are, and what they leave out."""
    ranking = condition.ranking
    fewest, most = ranking["runs"].min(), ranking["runs"].max()
    no_interval = ranking["adopters_ci"].isna()
    if most == 1:
        yield "One run each, so there are no intervals, and policies that are close could swap places with the seed."
        yield "abm compare and abm sweep give intervals with --iterations, and with --redraw over new people."
    elif fewest > 1 and no_interval.all():
        yield f"All {most} runs of each policy gave the same, so there are no intervals."
        yield "abm compare and abm sweep give them over new people with --redraw (redraw=True)."
    else:
        count = most if fewest == most else f"{fewest} to {most}"
        yield f"± is a {CONFIDENCE:.0%} confidence interval over {count} runs."
        if no_interval.any():
            yield "A mean has no interval where all its runs gave the same."
    if trained := ", ".join(ranking["policy"][ranking["practice_steps"] > 0]):
        yield f"The luck of training is left out: all runs of {trained} on the same people share one training."
    if condition.runs["seed"].nunique() > fewest:
        yield "Runs are missing, so the policies did not all meet the same people. Go by the paired differences."


def policy_by_rival(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return a tournament's column as a matrix, with the rivals in the order that they have as policies."""
    rivals = [name for name in dict.fromkeys([*rows["policy"], *rows["rival"]]) if name in set(rows["rival"])]
    matrix = rows.pivot(index="policy", columns="rival", values=column)
    return matrix.reindex(index=rows["policy"].unique(), columns=rivals)


def tournament_table(rows: pd.DataFrame) -> Table:
    cells = rows.assign(text=list(map(with_interval, rows["lead"], rows["lead_ci"])))
    table, names = policy_by_rival(cells, "text").fillna(BLANK), marked_names(rows)
    table = table.rename(index=names, columns=names).rename_axis(columns=None).reset_index()
    sides = ", averaged over the two swapping options" if rows["both_sides"].all() else ""
    notes = [f"Each figure is the row's mean adopters less the column's{sides}."]
    notes += mark_notes(rows.drop_duplicates("policy"))
    return Table("Lead over each rival", table, 1, notes)


def _says_more(variant: str, name: str) -> bool:
    """Whether a policy's variant says anything that the options in its name do not."""
    return bool(variant) and not set(variant.split(", ")) <= set(name.split(":"))
