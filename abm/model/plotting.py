"""Draw one run."""

from io import BytesIO

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from abm.scenario.scenario import Scenario


class NotebookFigure(Figure):
    """A figure that a notebook shows even if pyplot was never loaded."""

    def _repr_png_(self) -> bytes:
        self.savefig(picture := BytesIO(), format="png")
        return picture.getvalue()


def plain(text: str) -> str:
    """Keep matplotlib from reading a name as mathematics."""
    return text.replace("$", r"\$")


def plot_steps(steps: pd.DataFrame, scenario: Scenario, policy: str, rivals: dict[str, str]) -> Figure:
    figure = NotebookFigure((7, 5), layout="constrained")
    adopters, money = figure.subplots(2, sharex=True, height_ratios=[2, 1])
    names = {"": policy} | {f"_{option}": f"{theirs}, for {option}" for option, theirs in rivals.items()}
    played = steps[steps["step"] > 0]
    edges = np.arange(len(played) + 1) + 0.5
    for suffix, name in names.items():
        (line,) = adopters.plot(steps["step"], steps[f"adopters{suffix}"], label=f" {plain(name)}")
        money.stairs(played[f"spent{suffix}"], edges, color=line.get_color(), linewidth=line.get_linewidth())
    if "present" in steps:
        adopters.plot(steps["step"], steps["present"], color="0.6", linestyle=":", label=" users present")
    if "deadweight" in steps and played["deadweight"].notna().all():
        label = "to users who would have adopted anyway"
        money.stairs(played["deadweight"], edges, fill=True, color="C0", alpha=0.3, label=label)
        money.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0, frameon=False)
    if scenario.budgets.last < scenario.steps:
        adopters.axvline(scenario.budgets.last + 0.5, color="0.3", linestyle="--", label=" payment stops")
    adopters.set(title=plain(scenario.name), ylabel="Adopters", ylim=(0, None))
    money.set(xlabel=scenario.kind.step_name.capitalize(), ylabel="Spent", ylim=(0, None))
    money.xaxis.set_major_locator(MaxNLocator(integer=True))
    adopters.legend(frameon=False)
    for axes in (adopters, money):
        axes.spines[["top", "right"]].set_visible(False)
    return figure
