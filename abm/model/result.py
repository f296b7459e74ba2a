"""What happened in one run, and the answers that it holds for whoever pays."""

from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from abm.arrays import FloatArray, IntArray
from abm.errors import AbmError
from abm.log import TARGET, Log, Snapshot
from abm.model.attribution import Causes, cascade_tree, credits
from abm.scenario.roster import column
from abm.scenario.scenario import Scenario

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What happened in one run.

    Attributes:
        policy: The policy's name, with any options that differ from their defaults.
        variant: Which form of the policy ran, in its own words.
        privileged: The hidden facts that it read.
        practice_steps: How many steps it had practised on these people.
        rivals: Each rival's policy, by its option; a star marks a privileged one.
        columns: The columns of `steps`, as arrays.
        log: Every step with `history=True`, and otherwise the last.
    """

    scenario: Scenario
    seed: int
    policy: str
    variant: str
    privileged: tuple[str, ...]
    practice_steps: int
    rivals: dict[str, str]
    columns: dict[str, FloatArray | IntArray]
    log: Log
    _totals: FloatArray | None = field(compare=False)
    _causes: Causes = field(compare=False)

    @cached_property
    def steps(self) -> pd.DataFrame:
        """One row per step: step, adopters and spent, with reward and deadweight (choice) or regret (cascade).

        `deadweight` is the money paid to users who would have adopted at that step anyway. `present` counts the
        users if they come and go, and each rival has `adopters_OPTION` and `spent_OPTION`. In the cascade world,
        `error` is the relative L2 error of the policy's estimated weights, if it has any.
        """
        return pd.DataFrame(self.columns)

    @property
    def snapshots(self) -> tuple[Snapshot, ...]:
        """The steps of the log that the results show."""
        first = self.scenario.kind.first_step
        return tuple(each for each in self.log.snapshots if each.step >= first) or tuple(self.log.snapshots)

    @property
    def about(self) -> dict[str, str | int]:
        """What a table of several runs says of this one, beside its steps."""
        return {
            "seed": self.seed,
            "variant": self.variant,
            "privileged": ", ".join(self.privileged),
            "practice_steps": self.practice_steps,
        }

    @cached_property
    def users(self) -> pd.DataFrame:
        """Each user's state after the last step, indexed by label."""
        return self._table(self.log.snapshots[-1]).drop(columns="step").set_index("user")

    @cached_property
    def history(self) -> pd.DataFrame:
        """One row per step and user. It is recorded only with `history=True`."""
        self._need_history()
        return pd.concat([self._table(snapshot) for snapshot in self.snapshots], ignore_index=True)

    def by(self, name: str) -> pd.DataFrame:
        """Return how each value of a column of the users' table fared, over the steps from 1 on.

        The columns are `users`; mean `adopters`, and their `share` of those present; `final_adopters`; and the
        money `spent`, with its `spent_share` of all. Users whose cell is empty are a group too.
        """
        groups = column(self.scenario.users, name)
        assert self._totals is not None
        (adopted, present, paid), last = self._totals, self.log.snapshots[-1]
        each = {"users": 1, "adopters": adopted, "present": present, "final_adopters": last.choices == TARGET}
        table = pd.DataFrame(each | {"spent": paid}, groups.index).groupby(groups, dropna=False, observed=True).sum()
        table.insert(2, "share", table["adopters"] / table.pop("present"))
        return table.assign(adopters=table["adopters"] / last.step, spent_share=table["spent"] / (paid.sum() or 1))

    def attribution(self) -> pd.DataFrame:
        """Return, by user, the money `paid` and their `credit`: their part of the adopter-steps gained on no incentive.

        The credits add up to that gain, which is measured under the same luck. It needs `history=True`.
        """
        self._need_history()
        paid = sum(each.offers * (each.choices == TARGET) for each in self.log.snapshots)
        credit = credits(self.scenario, self.seed, self.log, self._causes)
        return pd.DataFrame({"paid": paid, "credit": credit}, self.scenario.network.labels.rename("user"))

    def tree(self) -> pd.DataFrame:
        """Return who reached whom in each cascade: `step`, `user`, `time`, `parent` (none for a seed) and `seed`."""
        self._need_history()
        return cascade_tree(self.scenario, self.seed, self.log, self._causes)

    def plot(self) -> "Figure":
        """Return a figure of the adopters and the money at each step."""
        from abm.model.plotting import plot_steps

        return plot_steps(self.steps, self.scenario, self.policy, self.rivals)

    def animate(self, path: str | Path, fps: float = 4) -> Path:
        """Save the run on its network as a GIF or, with ffmpeg, an MP4. It needs `history=True`.

        A run of more than 200 steps is thinned to that many frames.
        """
        from abm.model.animation import animate

        self._need_history()
        animate(self.scenario, self.snapshots, self.steps, self.policy, path := Path(path).expanduser(), fps)
        return path

    def summary(self) -> list[str]:
        """Return the run in a few sentences."""
        scenario, played = self.scenario, self.steps[self.steps["step"] > 0]
        step = scenario.kind.step_name
        facts = [
            f"seed {self.seed}",
            self.variant,
            f"privileged: reads {', '.join(self.privileged)}" if self.privileged else "",
            f"{self.practice_steps:,} steps of practice" if self.practice_steps else "",
        ]
        lines = [f"Policy: {self.policy} ({'; '.join(filter(None, facts))})"]
        if played.empty:
            return lines
        adopters, spent = played["adopters"], played["spent"].sum()
        users = played["present"].mean() if "present" in played else scenario.network.n_users
        lines.append(
            f"Adopters: {adopters.mean():,.1f} a {step} on average, {adopters.mean() / (users or 1):.1%} of the users; "
            f"{adopters.iloc[-1]:,} at the end."
        )
        lines.append(f"Spent: {spent:,.2f} of {scenario.whole_budget:,.2f}.")
        if spent and "deadweight" in played and played["deadweight"].notna().all():
            lines[-1] += f" {played['deadweight'].sum() / spent:.0%} of it went to users who would have adopted anyway."
        if 0 < (last := scenario.budgets.last) < len(played):
            lines.append(
                f"Payment stopped after {step} {last:,}, with {adopters.iloc[last - 1]:,} adopters; "
                f"the {step}s after it averaged {adopters.iloc[last:].mean():,.1f}."
            )
        for option, policy in self.rivals.items():
            theirs, money = played[f"adopters_{option}"].mean(), played[f"spent_{option}"].sum()
            lines.append(f'Rival {policy} for "{option}": {theirs:,.1f} adopters on average, for {money:,.2f}.')
        return lines

    def __repr__(self) -> str:
        return "\n".join([f"Run of {self.scenario.name}", *self.summary()])

    def _repr_html_(self) -> str:
        lines = "<br>".join(map(escape, repr(self).splitlines()))
        return f"<p>{lines}</p>{self.steps.to_html(index=False, max_rows=10, float_format='{:,.2f}'.format)}"

    def _need_history(self) -> None:
        if not self.log.keeps_all:
            raise AbmError("This run kept no per-user history. Run it with history=True.")

    def _table(self, snapshot: Snapshot) -> pd.DataFrame:
        adopted = np.equal(snapshot.choices, TARGET)
        columns = {
            "step": snapshot.step,
            "user": self.scenario.network.labels,
            "choice": pd.Categorical.from_codes(snapshot.choices, self.scenario.option_names),
            "adopted": adopted,
            "offer": snapshot.offers,
            "paid": snapshot.offers * adopted,
        }
        return pd.DataFrame(columns if snapshot.times is None else columns | {"time": snapshot.times})
