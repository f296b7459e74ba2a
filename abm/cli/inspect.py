"""`abm inspect`: how a network file was understood."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import abm
from abm.cli.arguments import Reading, grouped
from abm.cli.output import say, show_table

if TYPE_CHECKING:
    from abm.network.network import Network

File = Annotated[Path, typer.Argument(metavar="FILE", help="A network file, plain or compressed.")]


@grouped
def inspect(file: File, reading: Reading) -> None:
    """Show how a network file is understood: format, direction, counts, degrees, weights and changes."""
    network = abm.read_network(file, **reading.options)
    facts = network.about | _counts(network)
    width = max(map(len, facts))
    for topic, fact in facts.items():
        say(f"{topic.capitalize():<{width}}  {fact}")
    say()
    show_table(["", "Least", "Median", "Mean", "Most"], _ranges(network))
    say()
    # Each world's scenario repeats the network's notes, and adds its own on fitting the weights.
    notes = list(network.notes)
    for world in ("choice", "cascade"):
        try:
            notes += abm.Scenario(network, world=world, budget=1).notes
        except abm.AbmError as error:
            notes.append(f"The {world} world would refuse this network. {error}")
    for note in dict.fromkeys(notes) or ["Nothing was changed."]:
        say(note)


def _counts(network: "Network") -> dict[str, str]:
    topology = network.topology
    isolated = int((topology.in_degree + topology.out_degree == 0).sum())
    labels = ", ".join(repr(label) for label in network.labels[:4].tolist())
    counts = {
        "users": f"{network.n_users:,}, of whom {isolated:,} isolated",
        "labels": f"{labels}, ..." if network.n_users > 4 else labels,
        "edges": f"{network.n_edges:,} directed, of which {2 * network.n_mutual:,} have their reverse",
        "weights": "none, so a scenario sets them" if network.weights is None else "from the file",
    }
    return counts if network.users is None else counts | {"attributes": ", ".join(network.users.columns)}


def _ranges(network: "Network") -> list[list[str]]:
    import numpy as np

    topology = network.topology
    measures: dict[str, np.ndarray] = {"In-degree": topology.in_degree, "Out-degree": topology.out_degree}
    if network.weights is not None and network.n_edges:
        measures |= {"Weight": network.weights, "Sum of in-weights": topology.matrix(network.weights).sum(axis=1)}
    summaries = (np.min, np.median, np.mean, np.max)
    return [[name, *(f"{summary(values):,.6g}" for summary in summaries)] for name, values in measures.items()]
