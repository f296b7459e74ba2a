"""A real campaign: its log, replayed, with the advice as a last step, and the forecast."""

import threading
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

import abm
from abm.arrays import FloatArray
from viz.channel import Message
from viz.playback import Playback
from viz.readers import about_people
from viz.terms import in_labels

NO_BUDGET = "Give a total budget and the steps that it is to last, or a budget for each step, to get advice."


@dataclass
class Fitting:
    """The arguments of `abm.fit`. The fit is made once, however often the terms change."""

    records: abm.Records
    network: abm.Network | None
    users: pd.DataFrame | None = field(compare=False)
    target: str
    seed: int
    randomised: bool
    _users_id: int = field(init=False)  # a DataFrame has no plain equality
    _fit: abm.Fit | None = field(default=None, compare=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, compare=False)

    def __post_init__(self) -> None:
        self._users_id = id(self.users)

    def fit(self, watch: abm.Watcher) -> abm.Fit:
        with self._lock:
            if self._fit is None:
                watch(abm.Progress(0, message="Fitting the log…"))
                files = self.records, self.network, self.users
                self._fit = abm.fit(*files, self.target, self.seed, randomised=self.randomised, watch=watch)
            return self._fit


@dataclass(frozen=True)
class CampaignPlan:
    """A fit, and the terms and the policy's options to advise under."""

    fitting: Fitting
    terms: dict[str, Any]
    options: dict[str, Any]

    def start(self, watch: abm.Watcher) -> Playback:
        try:
            return Replay(self, self.fitting.fit(watch), watch)
        except abm.AbmError as error:
            raise abm.AbmError(in_labels(str(error))) from None

    @property
    def policy(self) -> abm.Policy:
        return abm.make_policy("bayes", **self.options)


class Replay(Playback):
    def __init__(self, plan: CampaignPlan, fit: abm.Fit, watch: abm.Watcher) -> None:
        super().__init__(fit.network)
        self.plan, self.fit, self.answered = plan, fit, len(fit.log)
        steps = list(fit.log.snapshots)
        self.rows = [{"policies": [{"adopters": each.adopters, "spent": each.spent}]} for each in fit.log.outcomes()]
        self.advice: pd.DataFrame | None = None
        self.why_no_advice = NO_BUDGET
        self._forecast: abm.Forecast | None = None
        if plan.terms.get("budget") is not None or plan.terms.get("total_budget") is not None:
            try:
                self.advice = fit.advise(plan.policy, watch=watch, **plan.terms)
            except abm.AbmError as error:
                self.why_no_advice = in_labels(str(error))
        if self.advice is not None:
            # People are drawn as they last were, under the offers to come.
            offers = self.advice["offer"].reindex(self.network.labels, fill_value=0).to_numpy(float)
            steps.append(abm.Snapshot(steps[-1].step + 1, steps[-1].choices, offers))
            self.rows.append({"policies": [{"adopters": None, "spent": None}]})
        self.logs, self.last = [steps], len(steps) - 1

    def description(self) -> Message:
        fit = self.fit
        names = [
            f"Step {step} of {self.answered}" + ("" if str(label) == str(step) else f" ({label})")
            for step, label in enumerate(fit.steps, 1)
        ]
        # The sidebar says how each file was read. This adds what matching them changed, and the columns that count.
        about = [f"{fit.network.size_in_words}.", *fit.network.notes]
        if fit.users is not None:
            about.append(f"Of the people's table, {'; '.join(fit.understood['users'])}.")
        return super().description() | {
            "name": "campaign",
            "world": "log",
            "terms": f"Target: {fit.options[0]}",
            "opening": self.last,
            "step_names": [*names, "Next step: the advice"],
            "options": fit.options,
            "policies": [{"label": "the log", "privileged": []}],
            "largest_offer": max(snapshot.offers.max(initial=0) for snapshot in self.logs[0]) or 1,
            "rivals": [],
            "gaps": not all(np.all(snapshot.choices != abm.UNKNOWN) for snapshot in self.logs[0]),
            "about": about_people(about),
            "files": [],
            "findings": list(map(in_labels, fit.findings)),
            "advice": None if self.advice is None else self._offers(self.advice),
            "why_no_advice": self.why_no_advice,
        }

    def frame(self, step: int, user: int | None, listed: str | None, group: str | None, rows_known: int) -> Message:
        return super().frame(step, user, listed, group, rows_known) | {"unanswered": step >= self.answered}

    def pane(self, side: int, step: int) -> Message:
        offers = self.logs[side][step].offers
        return super().pane(side, step) | {"offered": np.count_nonzero(offers), "face_value": offers.sum()}

    def paid_at(self, side: int, step: int) -> FloatArray:
        return super().paid_at(side, step) if step < self.answered else self.logs[side][step].offers

    def paid_until(self, side: int, step: int) -> FloatArray:
        return super().paid_until(side, min(step, self.answered - 1))

    def reasons(self, side: int, step: int, user: int) -> Message:
        if self.advice is None or step < self.answered:
            return {"answered": self.answered}
        row = self.advice.loc[self.network.labels[user]]
        return {"answered": self.answered, "chance": row["chance"], "chance_unpaid": row["chance_unpaid"]}

    def file(self, kind: str, side: int, until: int) -> str:
        if kind == "csv" and self.advice is not None:
            return abm.advice_csv(self.advice)
        if kind == "html" and self._forecast is not None:
            return abm.advice_page(self.fit, self.advice, self._forecast)
        raise abm.AbmError("That file is not ready yet.")

    def forecast(self, watch: abm.Watcher) -> Message:
        """Until a pilot has shown what money does, only doing nothing can be forecast."""
        fit = self.fit
        self._forecast = forecast = fit.forecast(
            self.plan.policy if fit.knows_money else "none", watch=watch, **self.plan.terms
        )

        logged = fit.adopters.tolist()
        start = [None] * (len(logged) - 1) + logged[-1:]

        def line(steps: pd.DataFrame) -> Message:
            columns = {"values": "adopters", "low": "adopters_low", "high": "adopters_high"}
            return {name: start + steps[column].tolist() for name, column in columns.items()}

        sentences = list(map(in_labels, forecast.notes))
        return {
            "logged": logged,
            "advised": line(forecast.steps) if fit.knows_money else None,
            "nothing": line(forecast.unpaid),
            "sentences": sentences,
        }

    def _offers(self, advice: pd.DataFrame) -> Message:
        paid = advice[advice["offer"] > 0]
        users = self.network.labels.get_indexer(paid.index)
        columns = {name: paid[name].tolist() for name in ("offer", "chance", "chance_unpaid", "reach")}
        return {
            "sentences": list(map(in_labels, advice.attrs["notes"])),
            "offers": columns | self.listed(users),
        }
