"""What the browser is sent: the graph once, a description for each run, and a frame for each step.

Per-user arrays cover the drawn users only, and the browser knows a user by their place among those.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import abm
from abm.arrays import IntArray
from viz.layout import Layout
from viz.playback import Playback

MOST_LINES = 4_000
"""How many of a cascade's edges, or of one user's influencers, are drawn."""

MOST_HISTORY = 300
"""How many steps of a user's history are shown, around the current one: about one to a pixel."""

MOST_NAMED = 6
"""How many of a user's influencers the inspector lists."""

Message = dict[str, Any]


def _packed(values: ArrayLike, dtype: str) -> bytes:
    return np.ascontiguousarray(values, dtype=dtype).tobytes()


def graph_message(network: abm.Network, layout: Layout) -> Message:
    return {
        "points": _packed(layout.points, "<c8"),
        "ties": _packed(layout.ties, "<i4"),
        "labels": list(map(str, network.labels[layout.users])),
    }


def run_message(playback: Playback, layout: Layout) -> Message:
    scenario, world = playback.plan.scenario, playback.journals[0].model.world
    influence = np.bincount(world.network.sources, world.population.weights, world.network.n_users)
    results = [journal.model.result() for journal in playback.journals]
    return {
        "name": scenario.name,
        "world": scenario.world,
        "users": scenario.network.n_users,
        "budget": scenario.budget,
        "seed": playback.plan.seed,
        "last": playback.last,
        "options": [f"option {name}" if name.isdecimal() else name for name in scenario.option_names],
        "policies": [{"label": result.policy, "privileged": list(result.privileged)} for result in results],
        "influence": _packed(influence[layout.users], "<f4"),
        "notes": _notes(playback, layout),
        "about": [*abm.describe_scenario(scenario), *how_read(scenario.network)],
    }


def _notes(playback: Playback, layout: Layout) -> list[str]:
    plan, scenario = playback.plan, playback.plan.scenario
    notes = []
    if len(layout.users) < scenario.network.n_users:
        notes.append(
            f"Drawing a sample: the {len(layout.users):,} users nearest to the best-linked one. "
            f"The figures and charts count all {scenario.network.n_users:,}."
        )
    if len(layout.ties) < layout.n_ties:
        notes.append(f"Drawing {len(layout.ties):,} of {layout.n_ties:,} ties, picked at random.")
    if playback.last < scenario.steps:
        notes.append(f"There is room to keep {playback.last:,} of the {scenario.steps:,} steps; `abm run` plays all.")
    if plan.agent_class is not None:
        notes.append(f"Users follow the rule of {plan.agent_class.__name__}.")
    return notes


def how_read(network: abm.Network) -> list[str]:
    """Return a line on how a network's file was understood, or none if it has no file."""
    return [f"Read as {'; '.join(network.about.values())}."] if network.about else []


def frame_message(
    playback: Playback, layout: Layout, step: int, place: int | None, rows_known: int
) -> tuple[Message, list[bytes]]:
    """Return one step, with the inspector's facts on the user at `place`, and three arrays for each policy."""
    panes, arrays = [], []
    for journal in playback.journals:
        snapshot = journal.snapshots[step]
        adopted, offered = snapshot.choices == abm.TARGET, snapshot.offers > 0
        counts = {"paid": adopted & offered, "free": adopted & ~offered, "refused": offered & ~adopted}
        pane: Message = {name: int(np.count_nonzero(users)) for name, users in counts.items()}
        if playback.plan.scenario.world == "choice":
            states, lines = snapshot.choices[layout.users], np.empty(0, dtype=np.int32)
        else:
            waves = _waves(snapshot)
            states = waves[layout.users]
            lines = _passed_on(states, layout)
            pane["waves"] = np.bincount(waves[waves >= 0]).tolist()
        if place is not None:
            pane["user"] = _inspect(journal, layout, step, int(layout.users[place]), playback.played)
        # The narrowest signed type that holds them, since the websocket is slow to compress more.
        narrowest = np.min_scalar_type(-1 - int(states.max(initial=0)))
        panes.append(pane | {"state_bytes": narrowest.itemsize})
        arrays += [
            _packed(states, f"<i{narrowest.itemsize}"),
            _packed(snapshot.offers[layout.users], "<f4"),
            _packed(lines, "<i4"),
        ]
    rows = playback.rows[rows_known:]
    return {"step": step, "last": playback.last, "place": place, "rows": rows, "panes": panes}, arrays


def _waves(snapshot: abm.Snapshot) -> IntArray:
    """Return the wave that reached each user, or -1. Before round 1 no one is reached."""
    return np.broadcast_to(-1, snapshot.choices.shape) if snapshot.times is None else snapshot.times


def _passed_on(waves: IntArray, layout: Layout) -> IntArray:
    """Return the edges from each wave to the next, earliest first, as rows of source and target."""
    reached = np.flatnonzero(waves > 0)
    rows, sources = layout.links[reached].tocoo().coords
    targets = reached[rows]
    edges = np.column_stack([sources, targets])[waves[sources] + 1 == waves[targets]]
    earliest: IntArray = edges[np.argsort(waves[edges[:, 1]], kind="stable")[:MOST_LINES]]
    return earliest


def _inspect(journal: abm.Journal, layout: Layout, step: int, user: int, played: int) -> Message:
    world, now = journal.model.world, journal.snapshots[step]
    since = max(0, min(step - MOST_HISTORY // 2, played - MOST_HISTORY))
    history = journal.snapshots[since : min(since + MOST_HISTORY, played) + 1]
    edges = slice(*world.network.in_starts[user : user + 2])
    influencers, weights = world.network.sources[edges], world.population.weights[edges]
    why: Message
    if world.campaign.world == "choice":
        # JSON has no infinity, which an agent may give as the utility of an option that it rules out.
        why = {name: np.nan_to_num(part).tolist() for name, part in journal.explain(step, user)._asdict().items()}
        states = [int(snapshot.choices[user]) for snapshot in history]
        their_states = journal.snapshots[max(step - 1, 0)].choices[influencers]
    else:
        states = [int(_waves(snapshot)[user]) for snapshot in history]
        wave, their_states = _waves(now)[user], _waves(now)[influencers]
        # Those who could have passed it on: the wave before, or anyone reached if the user never was.
        tried = their_states == wave - 1 if wave > 0 else their_states >= 0
        why = {"tried": int(tried.sum())}
    strongest = np.argsort(-weights, kind="stable")[:MOST_LINES]
    return why | {
        "since": since,
        "states": states,
        "offers": [float(snapshot.offers[user]) for snapshot in history],
        "followers": int(world.network.out_degree[user]),
        "followed": len(influencers),
        "influencers": {
            "places": layout.places(influencers[strongest]).tolist(),
            "labels": list(map(str, world.network.labels[influencers[strongest[:MOST_NAMED]]])),
            "weights": weights[strongest].tolist(),
            "states": their_states[strongest].tolist(),
        },
    }
