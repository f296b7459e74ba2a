"""Answer a view's requests about the plan that it shows."""

import gc
import threading
from typing import Literal, Protocol

from pydantic import NonNegativeInt

import abm
from viz.channel import Handler, Message
from viz.playback import Playback


class Plan(Protocol):
    """All that decides what is shown. Equal plans show the same."""

    def start(self, watch: abm.Watcher) -> Playback: ...


class PlanRunner:
    """The current plan, and its playback once the browser has asked for that.

    Attributes:
        number: Counts the plans. A request names the one that it is about.
    """

    def __init__(self) -> None:
        self.number = 0
        self._plan: Plan | None = None
        self._playback: Playback | None = None
        self._lock = threading.Lock()

    @property
    def handlers(self) -> dict[str, Handler]:
        handlers = self.open, self.show, self.find, self.file, self.credit, self.forecast
        return {handler.__name__: handler for handler in handlers}

    def set(self, plan: Plan | None) -> None:
        with self._lock:
            if plan != self._plan:
                self._plan, self._playback = plan, None
                self.number += 1

    def open(self, watch: abm.Watcher, plan: int, afresh: bool, graph: str | None) -> Message:
        """Describe the run, and the network too unless the browser holds it already, as `graph`."""
        with self._lock:
            current, playback = self._current(plan), None if afresh else self._playback
            self._playback = playback
        if playback is None:
            gc.collect()  # a Mesa model and its agents refer to each other, and Python would free them many runs later
            playback = current.start(watch)
        with self._lock:
            self._current(plan)
            self._playback = playback
        return {"run": playback.description(), "graph": None if graph == playback.layout.key else playback.graph()}

    def show(
        self,
        watch: abm.Watcher,
        plan: int,
        step: NonNegativeInt,
        user: NonNegativeInt | None,
        list: Literal["now", "total", "credit", "groups"] | None,
        group: str | None,
        rows: NonNegativeInt,
    ) -> Message:
        return self._started(plan).frame(step, user, list, group, rows)

    def find(self, watch: abm.Watcher, plan: int, text: str) -> Message:
        return self._started(plan).find(text)

    def file(
        self, watch: abm.Watcher, plan: int, kind: str, until: NonNegativeInt, policy: Literal[0, 1] = 0
    ) -> Message:
        return {"content": self._started(plan).file(kind, policy, until)}

    def credit(self, watch: abm.Watcher, plan: int, step: NonNegativeInt) -> Message:
        return self._started(plan).credit(step, watch)

    def forecast(self, watch: abm.Watcher, plan: int) -> Message:
        return self._started(plan).forecast(watch)

    def _current(self, number: int) -> Plan:
        if number != self.number or self._plan is None:
            raise abm.AbmError("The settings have changed since this run began.")
        return self._plan

    def _started(self, number: int) -> Playback:
        with self._lock:
            self._current(number)
            if self._playback is None:
                raise abm.AbmError("This run is starting again. Press Reset.")
            return self._playback
