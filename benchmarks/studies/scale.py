"""Time each feature through each interface, from 100 users to a million: `python -m benchmarks.studies.scale`.

Each network has about ten edges per user. In "hubs", ten users each follow and are followed by a tenth of the rest.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import abm
from benchmarks.app import seconds_to_open_and_play
from benchmarks.harness import seconds

STEPS, UPDATES = 10, 10
BUDGET_PER_USER = 0.02
COMMAND = Path(sys.executable).with_name("abm")
CHOICE = ["uniform", "random", "dbp-ucb", "k-mab", "dgia-ipe:pairs=edges", "clairvoyant", "cmab-im", "bayes"]


def with_hubs(users: int) -> abm.Network:
    rest = abm.generate_network("random", users, degree=8, seed=77).topology
    fans = np.arange(10, users)
    return abm.Network.from_edges(np.r_[rest.sources, fans, fans % 10], np.r_[rest.targets, fans % 10, fans])


NETWORKS: dict[str, Callable[[], abm.Network]] = {
    "100": partial(abm.generate_network, "small-world", 100, seed=77),
    "10,000": partial(abm.generate_network, "small-world", 10_000, seed=77),
    "1,000,000": partial(abm.generate_network, "small-world", 1_000_000, seed=77),
    "1,000,000, hubs": partial(with_hubs, 1_000_000),
}


def jobs(network: abm.Network, folder: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    file, budget = folder / "edges.csv", BUDGET_PER_USER * network.n_users
    pd.DataFrame({"source": network.topology.sources, "target": network.topology.targets}).to_csv(file, index=False)
    choice = abm.Scenario(network, budget=budget, steps=STEPS)
    cascade = abm.Scenario(network, world="cascade", budget=10, steps=STEPS)

    yield "`read_network`, CSV", partial(abm.read_network, file)
    for policy in CHOICE:
        yield f"`run`, {policy}", partial(abm.run, choice, policy)
    for policy in ("gac", "gac-large"):
        if abm.why_unsuited(abm.make_policy(policy), choice) is None:
            weights = folder / f"{policy}.safetensors"
            yield (
                f"`train`, {policy}, {UPDATES} updates",
                partial(abm.train, f"{policy}:updates={UPDATES}", choice, weights),
            )
            yield f"`run`, {policy}, trained", partial(abm.run, choice, f"{policy}:checkpoint={weights}")
    yield "`run`, uniform, Mesa engine", partial(abm.run, choice, "uniform", engine="mesa")
    yield "`select_seeds`, 10 seeds", partial(abm.select_seeds, network, 10)
    yield "`spread`, 10 seeds, 1,000 cascades", partial(abm.spread, network, range(10, 20), runs=1000)
    for policy in ("high-degree", "cmab-im"):
        yield f"`run`, cascades, {policy}", partial(abm.run, cascade, policy)
    yield "`batch_run`, 4 runs of uniform", partial(abm.batch_run, {"scenario": choice, "policy": "uniform"}, 4)

    def command(line: str) -> Callable[[], object]:
        return partial(subprocess.run, [COMMAND, *line.split()], cwd=folder, check=True, capture_output=True)

    terms = f"edges.csv --budget {budget} --steps {STEPS}"
    grid = f'scenario = "edges.csv"\npolicy = ["uniform", "k-mab"]\nbudget = {budget}\nsteps = {STEPS}'
    (folder / "grid.toml").write_text(f"iterations = 2\n[parameters]\n{grid}")
    yield "`abm inspect`", command("inspect edges.csv")
    yield "`abm run`, uniform", command(f"run {terms} -p uniform")
    yield "`abm compare`, uniform and k-mab, one draw", command(f"compare {terms} -p uniform -p k-mab --iterations 1")
    yield "`abm sweep`, 4 runs", command("sweep grid.toml")
    yield "`abm report`", command("report grid-results")


def timings(network: abm.Network) -> Iterator[tuple[str, float]]:
    with tempfile.TemporaryDirectory() as folder:
        for what, job in jobs(network, Path(folder)):
            yield what, seconds(job, 1)
        opening, playing = seconds_to_open_and_play(Path(folder, "edges.csv"), BUDGET_PER_USER * network.n_users)
    yield "`abm app`, until the network is drawn", opening
    yield "The app, playing bayes", playing


def main(names: list[str]) -> None:
    names = names or list(NETWORKS)
    list(timings(abm.generate_network("scale-free", 3000)))  # compiles
    table: dict[str, dict[str, str]] = {}
    for name in names:
        for what, taken in timings(NETWORKS[name]()):
            table.setdefault(what, {})[name] = f"{taken:.2g}" if taken < 10 else f"{taken:.0f}"
            print(f"{name}: {what}: {taken:.3f} s", file=sys.stderr, flush=True)
    print("| Users |", " | ".join(names), "|")
    print("|---|" + "---:|" * len(names))
    for what, cells in table.items():
        print("|", what, "|", " | ".join(cells.get(name, "too large") for name in names), "|")


if __name__ == "__main__":
    main(sys.argv[1:])
