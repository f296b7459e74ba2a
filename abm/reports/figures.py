"""The figures of a report. They are drawn without pyplot, so they need no screen and share no state."""

from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from abm.model.plotting import NotebookFigure, plain
from abm.reports.statistics import BASELINE, REFERENCE, Condition, policies_in
from abm.reports.tables import marked_names, policy_by_rival

# From the palettes of Okabe and Ito and of Paul Tol, which colour-blind readers can tell apart.
_COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#332288", "#882255", "#999933", "#44AA99", "#AA4499", "#661100"),
)
_NEUTRAL = {BASELINE: "#999999", REFERENCE: "#222222"}
Styles = dict[str, dict[str, Any]]


def styles_for(conditions: Sequence[Condition]) -> Styles:
    """Give each policy one look for the whole report. Privileged ones are dashed."""
    policies = policies_in(conditions)
    colours = cycle(_COLOURS)
    styles, names = {}, marked_names(policies)
    for row in policies.itertuples():
        marks = names[row.policy].removeprefix(row.policy) + " (trained)" * bool(row.practice_steps and not row.note)
        label = _literal(row.policy) + _literal(marks)
        colour = _NEUTRAL.get(row.policy) or next(colours)
        styles[row.policy] = {"color": colour, "linestyle": "--" if row.privileged else "-", "label": label}
    return styles


def over_time(condition: Condition, styles: Styles) -> Figure:
    """Draw the course of each policy beside the ranking; in the cascade world, spread beside average regret."""
    figure = _figure(condition.title, condition.ranking)
    left, right = figure.subplots(1, 2, width_ratios=[1, 1] if condition.by_regret else [5, 3])
    if condition.by_regret:
        spread = condition.curves("adopters", running_mean=True)
        _lines(left, spread, styles, "round", "spread (average so far)")
        regret = condition.curves("regret", running_mean=True)
        _legend(figure, _lines(right, regret, styles, "round", "regret (average so far)"))
        if condition.ranking["regret"].max() > 50:  # or the worst policies would flatten all the good ones
            right.set_yscale("symlog", linthresh=10)
            right.yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    else:
        _lines(left, condition.curves("adopters"), styles, "step", "adopters")
        _bars(right, condition.ranking, styles)
    if condition.last_paid is not None:
        left.axvline(condition.last_paid, color="#999999", linestyle=":")
        left.annotate(
            " payment stops", (condition.last_paid, 0.02), xycoords=("data", "axes fraction"), color="#666666"
        )
    left.set_ylim(bottom=0)
    left.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    return figure


def against(setting: str, title: str, conditions: Sequence[Condition], styles: Styles) -> Figure:
    """Draw mean adopters against a numeric setting, for conditions that differ in nothing else."""
    rows = pd.concat([each.ranking.assign(value=each.settings[setting]) for each in reversed(conditions)])
    rows = rows.rename(columns={"adopters": "mean", "adopters_ci": "ci"}).set_index("value")
    curves = ((policy, curve.sort_index()) for policy, curve in rows.groupby("policy", sort=False))
    figure = _figure(title, rows)
    axes = figure.subplots()
    budget = "seeds per round" if conditions[0].by_regret else "budget per step"
    name = budget if setting == "budget" else setting.replace("_", " ")
    _legend(figure, _lines(axes, curves, styles, name, f"mean {conditions[0].noun}", marker="o"))
    axes.set_ylim(bottom=0)
    return figure


def tournament(title: str, rows: pd.DataFrame, styles: Styles) -> Figure:
    """Draw each policy's lead over each rival: blue where it wins, red where it loses."""
    leads = policy_by_rival(rows, "lead")
    figure = _figure(title, rows)
    axes, widest = figure.subplots(), leads.abs().max(axis=None) or 1
    image = axes.imshow(leads, "RdBu", aspect="auto", vmin=-widest, vmax=widest)
    for (row, column), lead in np.ndenumerate(leads):
        colour = "white" if abs(lead) > 0.6 * widest else "black"
        axes.text(column, row, "" if np.isnan(lead) else f"{lead:+,.0f}", ha="center", va="center", color=colour)
    axes.set_yticks(range(len(leads)), [styles[policy]["label"] for policy in leads.index])
    rivals = [styles[rival]["label"] if rival in styles else _literal(rival) for rival in leads.columns]
    axes.set_xticks(range(len(rivals)), rivals, rotation=25, ha="right")
    axes.set_xlabel("rival")
    figure.colorbar(image, label="lead in mean adopters")
    return figure


def _figure(title: str, policies: pd.DataFrame) -> Figure:
    figure = NotebookFigure(figsize=(11, 4.6), layout="constrained")
    figure.suptitle(_literal(title), x=0.01, ha="left", fontweight="bold")
    marks = {"privileged": "* privileged", "orders": "† chooses who is served first"}
    if key := [words for name, words in marks.items() if policies[name].astype(bool).any()]:
        figure.supxlabel("    ".join(key), x=0.99, ha="right", fontsize="small", color="#666666")
    return figure


def _lines(
    axes: Axes, curves: Iterable[tuple[str, pd.DataFrame]], styles: Styles, x: str, y: str, marker: str = ""
) -> list[Line2D]:
    lines = []
    for policy, curve in curves:
        style = styles[policy]
        lines += axes.plot(curve.index, curve["mean"], linewidth=1.5, marker=marker, **style)
        low, high = curve["mean"] - curve["ci"], curve["mean"] + curve["ci"]
        axes.fill_between(curve.index, low, high, color=style["color"], alpha=0.12, linewidth=0)
    axes.set(xlabel=x, ylabel=y)
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axes.grid(axis="y", color="#e6e6e6")
    axes.spines[["top", "right"]].set_visible(False)
    return lines


def _legend(figure: Figure, lines: list[Line2D]) -> None:
    figure.legend(lines, [str(line.get_label()) for line in lines], loc="outside right center", frameon=False)


def _bars(axes: Axes, ranking: pd.DataFrame, styles: Styles) -> None:
    """Draw the ranking, which is also the key to the lines' colours."""
    names = [styles[policy]["label"] for policy in ranking["policy"]]
    colours = [styles[policy]["color"] for policy in ranking["policy"]]
    intervals = ranking["adopters_ci"].fillna(0) if ranking["adopters_ci"].notna().any() else None
    bars = axes.barh(ranking.index, ranking["adopters"], 0.7, xerr=intervals, color=colours, ecolor="#666666")
    axes.bar_label(bars, [f"{mean:,.0f}" if mean >= 100 else f"{mean:.1f}" for mean in ranking["adopters"]], padding=4)
    axes.set_yticks(ranking.index, names)
    axes.set(xticks=[], xlabel="mean adopters", ylim=(max(len(ranking), 6) - 0.4, -0.6))
    axes.margins(x=0.15)
    axes.tick_params(length=0)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def _literal(text: str) -> str:
    """Keep matplotlib from reading a name as mathematics, and a long one from crowding out the plot."""
    return plain(text if len(text) <= 64 else f"{text[:63]}…")
