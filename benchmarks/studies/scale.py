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
from benchmarks.app import seconds_to_advise_and_forecast, seconds_to_open_and_play
from benchmarks.harness import seconds
from viz.uploads import MOST_BYTES

STEPS, UPDATES = 10, 10
BUDGET_PER_USER, TOTAL_PER_USER = 0.02, 5
COMMAND = Path(sys.executable).with_name("abm")
CHOICE = [
    "uniform",
    "random",
    "dbp-ucb",
    "k-mab",
    "dgia-ipe:pairs=edges",
    "clairvoyant",
    "haggle",
    "cmab-im",
    "bayes",
    "gac-general",
]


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


Job = tuple[str, Callable[[], object]]


def simulation_jobs(network: abm.Network, folder: Path) -> Iterator[Job]:
    choice = abm.Scenario(network, budget=BUDGET_PER_USER * network.n_users, steps=STEPS)
    cascade = abm.Scenario(network, world="cascade", budget=10, steps=STEPS)

    yield "`read_network`, CSV", partial(abm.read_network, folder / "edges.csv")
    for policy in CHOICE:
        yield f"`run`, {policy}", partial(abm.run, choice, policy)
    terms = {"total_budget": STEPS * choice.budget, "vouchers": [0.1, 0.2, 0.4], "delivery": "together"}
    yield "`run`, bayes, with a total and vouchers", partial(abm.run, choice, "bayes", **terms)
    rival = {"option": choice.option_names[1], "policy": "haggle"}
    yield "`run`, haggle against haggle", partial(abm.run, choice, "haggle", rivals=[rival])
    yield "`attribution`, of haggle's run", abm.run(choice, "haggle", history=True).attribution
    yield "`cheapest_budget`, uniform", partial(abm.cheapest_budget, choice, "uniform")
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


def command(folder: Path, line: str) -> Callable[[], object]:
    return partial(subprocess.run, [COMMAND, *line.split()], cwd=folder, check=True, capture_output=True)


def command_jobs(network: abm.Network, folder: Path) -> Iterator[Job]:
    budget, shell = BUDGET_PER_USER * network.n_users, partial(command, folder)
    terms = f"edges.csv --budget {budget} --steps {STEPS}"
    grid = f'scenario = "edges.csv"\npolicy = ["uniform", "k-mab"]\nbudget = {budget}\nsteps = {STEPS}'
    (folder / "grid.toml").write_text(f"iterations = 2\n[parameters]\n{grid}")
    yield "`abm inspect`", shell("inspect edges.csv")
    yield "`abm run`, uniform", shell(f"run {terms} -p uniform")
    yield "`abm compare`, uniform and k-mab, one draw", shell(f"compare {terms} -p uniform -p k-mab --iterations 1")
    yield "`abm sweep`, 4 runs", shell("sweep grid.toml")
    yield "`abm report`", shell("report grid-results")


def write_log(network: abm.Network, file: Path) -> None:
    """Save eight steps in which noisy users are offered vouchers by lot."""
    n_users = network.n_users
    scenario = abm.Scenario(network, budget=2 * n_users, steps=8, money_scale=40, vouchers=[10], noise=0.2)
    log = abm.run(scenario, "uniform", history=True).log
    steps, users = np.indices((8, n_users)).reshape(2, -1)
    columns = {"choice": (log.choices[1:] == 0).astype(int).ravel(), "offer": log.offers[1:].ravel()}
    pd.DataFrame({"user": users, "step": steps + 1} | columns).to_csv(file, index=False)


def campaign_jobs(network: abm.Network, folder: Path) -> Iterator[Job]:
    write_log(network, folder / "log.csv")
    fits, total = list[abm.Fit](), TOTAL_PER_USER * network.n_users
    terms = {"total_budget": total, "steps": STEPS, "vouchers": [10]}
    yield "`fit`, 8 steps, from CSVs", lambda: fits.append(abm.fit(folder / "log.csv", folder / "edges.csv"))
    yield "`advise`", partial(fits[0].advise, **terms)
    yield "`forecast`", partial(fits.pop().forecast, **terms)
    line = f"advise log.csv --network edges.csv --total-budget {total} --steps {STEPS} --vouchers 10 --out offers.csv"
    yield "`abm advise`, with its report", command(folder, line)


def timings(network: abm.Network) -> Iterator[tuple[str, float]]:
    with tempfile.TemporaryDirectory() as name:
        folder, links = Path(name), network.topology
        pd.DataFrame({"source": links.sources, "target": links.targets}).to_csv(folder / "edges.csv", index=False)
        for jobs in (simulation_jobs, command_jobs, campaign_jobs):
            for what, job in jobs(network, folder):
                yield what, seconds(job, 1)
        opening, playing = seconds_to_open_and_play(folder / "edges.csv", BUDGET_PER_USER * network.n_users)
        yield "`abm app`, until the network is drawn", opening
        yield "The app, playing bayes", playing
        files = folder / "log.csv", folder / "edges.csv"
        if max(file.stat().st_size for file in files) <= MOST_BYTES:
            advice, forecast = seconds_to_advise_and_forecast(*files, TOTAL_PER_USER * network.n_users, STEPS)
            yield "The campaign page, from upload to offers", advice
            yield "The same, to the forecast", forecast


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
