"""Show logs step by step: what the browser is sent of a run, and of each of its steps.

Per-user arrays cover the drawn users only. A "user" is an index into the network, and a "place" one into those arrays.
"""

import threading
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import abm
from abm.arrays import FloatArray, IntArray
from viz.channel import Message
from viz.search import NameSearch

MOST_LINES = 4_000
"""How many of a cascade's edges, or of one user's influencers, are drawn."""

MOST_HISTORY = 300
"""How many steps of a user's history are shown, around the current one: about one to a pixel."""

MOST_NAMED = 6
"""How many of a user's influencers the inspector lists."""

MOST_LEADERS = 10
MOST_GROUPS = 100
"""A column with more values than this does not make groups."""


def group_columns(users: pd.DataFrame | None) -> list[str]:
    return [] if users is None else [str(name) for name, column in users.items() if column.nunique() <= MOST_GROUPS]


class Playback(ABC):
    """One log for each pane, of the same users.

    Attributes:
        logs: The steps played so far.
        rows: For each of those, the measures of each pane under "policies", and any that they are held against.
        last: The last step that can be played.
        weights: Each edge's weight, where that is known.
        failure: Why the run ended early.
    """

    logs: list[list[abm.Snapshot]]
    rows: list[Message]
    last: int
    weights: FloatArray | None = None
    failure = ""

    def __init__(self, network: abm.Network) -> None:
        self.network, self.layout = network, abm.layout_of(network.topology)
        self._lock = threading.Lock()
        self._sums: dict[int, tuple[int, FloatArray]] = {}
        self._groups: dict[str, tuple[IntArray, list[str]]] = {}

    @property
    def played(self) -> int:
        return len(self.rows) - 1

    def graph(self) -> Message:
        layout = self.layout
        points = layout.points.astype(np.complex64).view(np.float32)
        arrays = {"users": layout.users.astype(np.int32), "points": points, "ties": layout.ties.astype(np.int32)}
        return arrays | {"key": layout.key, "labels": self.labels(layout.users)}

    def description(self) -> Message:
        """Return what holds for the whole run. Each kind of playback adds to this."""
        layout, n_users = self.layout, self.network.n_users
        notes = []
        if len(layout.users) < n_users:
            notes.append(
                f"Drawing a sample: the {len(layout.users):,} users nearest to the best-linked one. "
                f"The figures and charts count all {n_users:,}."
            )
        if len(layout.ties) < layout.n_ties:
            notes.append(f"Drawing {len(layout.ties):,} of {layout.n_ties:,} ties, picked at random.")
        influence = np.bincount(self.network.topology.sources, self.weights, n_users).clip(0)
        return {
            "users": n_users,
            "last": self.last,
            "influence": influence[layout.users].astype(np.float32),
            "linked": self.network.n_edges > 0,
            "sized_by": "More followers" if self.weights is None else "More influence",
            "notes": notes,
        }

    def frame(self, step: int, user: int | None, listed: str | None, group: str | None, rows_known: int) -> Message:
        """Return a step, or the furthest that could be played towards it in a moment."""
        with self._lock:
            self.advance(step)
            step = min(step, self.played)
            panes = [self.pane(side, step) for side in range(len(self.logs))]
            grouping = self._grouping(group)
            for side, pane in enumerate(panes):
                if user is not None:
                    pane["inspected"] = self._inspect(side, step, user)
                elif listed in ("now", "total"):
                    amounts = self.paid_at(side, step) if listed == "now" else self.paid_until(side, step)
                    pane["leaders"] = self.leaders(amounts)
                elif listed == "groups" and grouping:
                    pane["totals"] = self._totals(side, step, *grouping)
            asked = {"step": step, "user": user, "list": listed, "group": group}
            groups = grouping and {"codes": grouping[0][self.layout.users].astype(np.uint8), "names": grouping[1]}
            rows = self.rows[rows_known : step + 1]
            return asked | {"last": self.last, "failure": self.failure, "rows": rows, "panes": panes, "groups": groups}

    def pane(self, side: int, step: int) -> Message:
        snapshot, drawn = self.logs[side][step], self.layout.users
        adopted, offered, present = snapshot.choices == abm.TARGET, snapshot.offers > 0, snapshot.choices != abm.UNKNOWN
        counts = {
            "present": present,
            "paid": adopted & offered,
            "free": adopted & ~offered,
            "refused": offered & present & ~adopted,
        }
        states = self.states(snapshot)[drawn]
        # The narrowest signed type that holds them, since the websocket is slow to compress more.
        narrowest = np.min_scalar_type(-1 - int(states.max(initial=0)))
        arrays = {"states": states.astype(narrowest), "offers": snapshot.offers[drawn].astype(np.float32)}
        measures: Message = self.rows[step]["policies"][side]
        return measures | {name: np.count_nonzero(users) for name, users in counts.items()} | arrays

    def leaders(self, values: FloatArray) -> Message:
        """Return the users with the highest of these values above 0."""
        positive = np.flatnonzero(values > 0)
        users = pd.Series(values[positive], positive).nlargest(MOST_LEADERS).index.to_numpy()
        return self.listed(users) | {"values": values[users].tolist(), "count": len(positive)}

    def find(self, text: str) -> Message:
        users, count = self._search.find(text)
        return self.listed(np.array(users, dtype=int)) | {"count": count}

    def listed(self, users: IntArray) -> Message:
        """Return what the page needs to name users and to open the inspector on them."""
        return {"users": users.tolist(), "labels": self.labels(users)}

    def labels(self, users: IntArray) -> list[str]:
        return list(map(str, self.network.labels[users]))

    def advance(self, step: int) -> None:  # noqa: B027
        """Play towards a step. A real log has nothing left to play."""

    def states(self, snapshot: abm.Snapshot) -> NDArray[Any]:
        """Return what each user is coloured by."""
        return snapshot.choices

    def influencing(self, side: int, step: int) -> NDArray[Any]:
        """Return the states that swayed users at a step."""
        return self.logs[side][max(step - 1, 0)].choices

    def paid_at(self, side: int, step: int) -> FloatArray:
        snapshot = self.logs[side][step]
        return np.where(snapshot.choices == abm.TARGET, snapshot.offers, 0.0)

    def paid_until(self, side: int, step: int) -> FloatArray:
        """Return what each user has been paid so far. The last sum is kept, so playing on adds one step to it."""
        summed, total = self._sums.get(side, (step + 1, np.empty(0)))
        if summed > step:
            summed, total = -1, np.zeros(self.network.n_users)
        for snapshot in self.logs[side][summed + 1 : step + 1]:
            np.add(total, snapshot.offers, out=total, where=snapshot.choices == abm.TARGET)
        self._sums[side] = step, total
        return total

    @abstractmethod
    def reasons(self, side: int, step: int, user: int) -> Message:
        """Return what the inspector needs to say why a user did as they did."""

    @abstractmethod
    def file(self, kind: str, side: int, until: int) -> str:
        """Return the text of one of the files that the description offers, as far as the step `until`."""

    def credit(self, step: int, watch: abm.Watcher) -> Message:
        raise abm.AbmError("Only a simulation can tell who brought in whom.")

    def forecast(self, watch: abm.Watcher) -> Message:
        raise abm.AbmError("Only a real campaign has a forecast.")

    @cached_property
    def _search(self) -> NameSearch:
        return NameSearch(self.network.labels)

    def _grouping(self, column: str | None) -> tuple[IntArray, list[str]] | None:
        """Return each user's group, and the groups' names."""
        users = self.network.users
        if column is None or users is None:
            return None
        if column not in self._groups:
            if column not in group_columns(users):
                raise abm.AbmError(f'The users have no column "{column}" to group them by.')
            codes, names = pd.factorize(users.rename(columns=str)[column], sort=True, use_na_sentinel=False)
            self._groups[column] = codes, [_cell(name) for name in names]
        return self._groups[column]

    def _totals(self, side: int, step: int, codes: IntArray, names: list[str]) -> Message:
        choices = self.logs[side][step].choices
        parts = {"present": choices != abm.UNKNOWN, "adopters": choices == abm.TARGET}
        parts["paid"] = self.paid_until(side, step)
        return {name: np.bincount(codes, values, len(names)).tolist() for name, values in parts.items()}

    def _inspect(self, side: int, step: int, user: int) -> Message:
        topology, users = self.network.topology, self.network.users
        since = max(0, min(step - MOST_HISTORY // 2, self.played - MOST_HISTORY))
        history = self.logs[side][since : min(since + MOST_HISTORY, self.played) + 1]
        edges = slice(*topology.in_starts[user : user + 2])
        influencers = topology.sources[edges]
        weights = np.zeros(len(influencers)) if self.weights is None else self.weights[edges]
        strongest = np.argsort(-weights, kind="stable")[:MOST_LINES]
        cells = {} if users is None else users.iloc[[user]].to_dict("records")[0]
        return self.reasons(side, step, user) | {
            "label": str(self.network.labels[user]),
            "drawn": self.layout.places(np.array([user]))[0] >= 0,
            "since": since,
            "states": [self.states(snapshot)[user] for snapshot in history],
            "offers": [snapshot.offers[user] for snapshot in history],
            "attributes": [(str(name), _cell(value)) for name, value in cells.items()],
            "followers": topology.out_degree[user],
            "followed": len(influencers),
            "influencers": {
                "places": self.layout.places(influencers[strongest]).tolist(),
                **self.listed(influencers[strongest[:MOST_NAMED]]),
                "weights": None if self.weights is None else weights[strongest].tolist(),
                "states": self.influencing(side, step)[influencers[strongest]].tolist(),
            },
        }


def _cell(value: object) -> str:
    return "(empty)" if pd.isna(value) is True else f"{value:.15g}" if isinstance(value, float) else str(value)
