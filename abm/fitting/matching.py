"""Match the names in a log with those in its network and its table of users."""

import unicodedata
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from abm.arrays import IntArray
from abm.errors import AbmError, counted
from abm.fitting.reading import Records
from abm.network.network import Network
from abm.network.readers import read_network
from abm.network.tables.cells import find_labels
from abm.network.topology import Topology
from abm.network.users import read_users

Source: TypeAlias = str | Path | pd.DataFrame


def match(records: Records, network: Any, users: Source | None) -> tuple[Network, IntArray]:
    """Return a network of everyone, with their table, and the place in it of each of the log's users.

    A table of users says who exists. Without one, a user who is only in the log has no tie, unless their name
    looks like a typo. The log's groups join the table, unless it has that column already.
    """
    network, places = _everyone(records, network, users)
    table = pd.DataFrame(index=network.labels) if network.users is None else network.users
    if (groups := records.groups_beside(table)) is None:
        return network, places
    groups = groups.set_axis(network.labels[places])
    return replace(network, users=table.assign(**{str(groups.name): groups})), places


def read_ties(path: str | Path, records: Records | None, **options: Any) -> Network:
    """Read a log's network as `read_network` does. A doubtful first row is a header if the log has neither name."""
    network = read_network(path, **options)
    if records is not None and options.get("header") is None and any("`header=True`" in note for note in network.notes):
        options["header"] = True
        headed = read_network(path, **options)
        dropped = network.labels[find_labels(headed.labels, network.labels) < 0]
        if len(dropped) == 2 and (find_labels(records.labels, dropped) < 0).all():
            return headed
    return network


def _everyone(records: Records, network: Any, users: Source | None) -> tuple[Network, IntArray]:
    if users is not None and not isinstance(users, Source):
        raise AbmError(f"The users are a file or a DataFrame, not {type(users).__name__}.")
    if network is None and users is None:
        _refuse_respellings(records)
    if network is None:
        labels = records.labels if users is None else read_users(users, records.labels).index
        network = Network.from_edges([], [], labels=labels)
    network = _as_network(network, records)
    if users is not None:
        network = network.with_users(users)
    places = find_labels(network.labels, records.labels)
    strangers = np.flatnonzero(places < 0)
    if not len(strangers):
        return network, places
    if users is not None:
        raise _unmatched(records, strangers, "the table of users", "Correct the name, or give them a row there.")
    _refuse_typos(records, strangers, network.labels)
    places[strangers] = network.n_users + np.arange(len(strangers))
    labels, topology = network.labels.append(records.labels[strangers]), network.topology
    topology = Topology(labels, np.pad(topology.in_starts, (0, len(strangers)), "edge"), topology.sources)
    note = f"Added {counted(len(strangers), 'user')} from the log without a tie: {_listed(records.labels[strangers])}."
    table = None if network.users is None else network.users.reindex(labels)
    return replace(network, topology=topology, users=table, notes=(*network.notes, note)), places


def _as_network(network: Any, records: Records) -> Network:
    if isinstance(network, Network):
        return network
    if isinstance(network, pd.DataFrame):
        return Network.from_dataframe(network)
    if isinstance(network, str | Path):
        return read_ties(network, records)
    if hasattr(network, "is_directed"):
        return Network.from_networkx(network)
    raise AbmError(f"A network is an abm.Network, a file or a DataFrame of edges, not {type(network).__name__}.")


def _refuse_typos(records: Records, strangers: IntArray, labels: pd.Index) -> None:
    advice = "Correct the name. If they have no tie, list everyone in a table of users."
    known = records.choices >= 0
    shared = len(records.labels) - len(strangers)
    if 2 * shared < min(len(labels), len(records.labels)):
        raise _unmatched(records, strangers, f"the network, whose names are like {_listed(labels)}", advice)
    respelled = records.labels[strangers].map(_normalised).isin(labels.map(_normalised))
    # Where nearly everyone answers many times, a name that came once and never again was mistyped.
    answers = known.sum(axis=0)
    passing = (answers[strangers] <= 1) & ~known[-1, strangers] & (np.quantile(answers, 0.05) > 2)
    if (typos := strangers[respelled | passing]).size:
        raise _unmatched(records, typos, "the network", advice)


def _refuse_respellings(records: Records) -> None:
    """With no other list of names, two that are nearly the same and never answer at one step are one user."""
    if pd.api.types.is_numeric_dtype(records.labels):
        return
    codes = pd.factorize(records.labels.map(_normalised))[0]
    for later in np.flatnonzero(pd.Index(codes).duplicated())[:1000]:
        first = int((codes == codes[later]).argmax())
        if not (records.choices[:, [first, later]] >= 0).all(axis=1).any():
            raise AbmError(
                f'{records.where(later)}: is "{records.labels[later]}" the same user as "{records.labels[first]}"? '
                "Spell them alike. If they are two people, list everyone in a table of users."
            )


def _normalised(label: object) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", str(label)).casefold())).lstrip("0")


def _unmatched(records: Records, users: IntArray, where: str, advice: str) -> AbmError:
    others = f", nor are {len(users) - 1:,} more ({_listed(records.labels[users[1:]])})" if len(users) > 1 else ""
    return AbmError(f'{records.where(users[0])}: user "{records.labels[users[0]]}" is not in {where}{others}. {advice}')


def _listed(labels: pd.Index) -> str:
    return ", ".join([*(f'"{label}"' for label in labels[:5]), *["..."] * (len(labels) > 5)])
