"""Sweeps: against `mesa.batch_run`, on two workers against one, and the cost of each of 10,000 small runs."""

import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mesa
import numpy as np

import abm
from abm.scenario.streams import iteration_seed
from benchmarks.harness import Figure, in_fresh_process, seconds

POLICIES = ["uniform", "high-degree", "random"]
SMALL_RUNS = 10_000


class CollectingModel(abm.IncentiveModel):
    """Our model on the Mesa engine, with the data collector that `mesa.batch_run` reads."""

    def __init__(self, base: list[abm.Scenario], policy: str, budget: float, run_seed: int) -> None:
        super().__init__(base[0].replace(budget=budget), policy, run_seed, engine="mesa")
        self.datacollector = mesa.DataCollector({"adopters": "adopters", "spent": "spent"})
        self.datacollector.collect(self)


class Weighing(abm.Policy):
    """Offers nothing, and describes itself by its process and that process's memory in MB (Linux only)."""

    def allocate(self, observation: abm.Observation) -> Any:
        return np.zeros(observation.network.n_users)

    def describe(self) -> str:
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        return f"{os.getpid()} {pages * os.sysconf('SC_PAGE_SIZE') / 1e6}"


def against_mesa(name: str, iterations: int) -> Iterator[Figure]:
    """Both sides get two cores. Mesa is given the better of one process and two."""
    scenario = abm.load_scenario(name)
    grid = {"policy": POLICIES, "budget": [scenario.budget / 2, scenario.budget]}
    runs, seeds = 6 * iterations, [iteration_seed(0, iteration) for iteration in range(iterations)]
    theirs = grid | {"base": [[scenario]], "run_seed": seeds}
    options = {"data_collection_period": 1, "display_progress": False}
    abm.run(scenario, "high-degree", engine="mesa", steps=2)
    baseline = min(seconds(lambda n=n: mesa.batch_run(CollectingModel, theirs, n, **options), 1) for n in (1, 2))

    what = f"{runs:,} runs on {name}"
    abm.batch_run({"scenario": scenario, "policy": [*POLICIES, Weighing]}, 20, workers=2)  # starts the workers
    ours = seconds(lambda: abm.batch_run(grid | {"scenario": scenario}, iterations, workers=2))
    yield Figure(what, ours, baseline, "mesa.batch_run", target=20)
    first, _ = in_fresh_process(
        "import time, abm, abm.sweeps.batch\n"  # Mesa's side is timed without this process's imports too
        f"scenario = abm.load_scenario({name!r}); start = time.perf_counter()\n"
        f"abm.batch_run({grid} | {{'scenario': scenario}}, {iterations}, workers=2); print(time.perf_counter() - start)"
    )
    yield Figure(f"{what}, in a new process", float(first), baseline, "mesa.batch_run", target=20)


def scaling() -> Iterator[Figure]:
    scenario = abm.load_scenario("communities")
    per_step = seconds(lambda: abm.run(scenario, "random", steps=1000)) / 1000
    grid = {"scenario": scenario, "policy": "random", "steps": int(1.2 / per_step)}
    times = {}
    for workers in (1, 2):
        abm.batch_run(grid, 4, workers=workers)  # long enough for every worker to have started
        times[workers] = seconds(lambda n=workers: abm.batch_run(grid, 10, workers=n), 1)
    yield Figure(f"10 runs of {times[1] / 10:.1f} s on two workers", times[2], times[1], "one worker", target=1.7)


def small_runs() -> Iterator[Figure]:
    scenario = abm.load_scenario("karate", steps=5)
    seeds = [iteration_seed(0, iteration) for iteration in range(SMALL_RUNS)]
    bare = seconds(lambda: [abm.run(scenario, "uniform", seed).columns for seed in seeds], 1)
    grids = {
        "iterations": ({}, SMALL_RUNS),
        "budgets": ({"budget": np.linspace(1, 2, SMALL_RUNS)}, 1),
    }
    abm.batch_run({"scenario": scenario, "policy": "uniform"}, workers=1)
    for name, (grid, iterations) in grids.items():
        with tempfile.TemporaryDirectory() as out:
            start = time.perf_counter()
            abm.batch_run(grid | {"scenario": scenario, "policy": "uniform"}, iterations, workers=1, out=out)
            extra = (time.perf_counter() - start - bare) / SMALL_RUNS * 1000
        yield Figure(f"Overhead per run, {SMALL_RUNS:,} {name}, saved", max(extra, 0.01), 2, "the limit", unit="ms")

    table = abm.batch_run({"scenario": scenario, "policy": Weighing}, SMALL_RUNS, workers=1)
    processes, memory = np.array(table["variant"].str.split().tolist(), dtype=float).T
    assert len(set(processes)) == 1, "a new process would hide a leak"
    early = memory[: len(memory) // 10].max()
    yield Figure("A worker's peak memory", memory.max(), early, "in its first 1,000 runs", target=0.98, unit="MB")


def measure() -> Iterator[Figure]:
    yield from against_mesa("communities", 10)
    yield from against_mesa("karate", 60)
    yield from scaling()
    yield from small_runs()
