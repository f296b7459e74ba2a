"""The tables of docs/reference/gac.md: `python -m benchmarks.studies.gac STUDY`. Run it again to resume."""

from concurrent.futures import ProcessPoolExecutor
from enum import StrEnum
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import typer

import abm
from policies.gac import GacLarge
from policies.gac.library import SHIPPED

PAPERS = ("dolphins", "twitter", "wiki-vote")
BASELINES = ("dgia-ipe:pairs=edges", "dbp-ucb", "dbp-ucb:variant=original", "k-mab", "k-mab:variant=original")
GENERATED = {
    "random-800": ({"generator": "random", "users": 800, "degree": 5, "directed": True}, {"budget": 16}),
    "ring-600": ({"generator": "small-world", "users": 600, "degree": 4}, {"budget": 20, "influence": 0.5}),
    "hubs-2000": ({"generator": "scale-free", "users": 2000, "degree": 8}, {"budget": 40, "options": 6}),
    "noisy-500": ({"generator": "communities", "users": 500, "degree": 12}, {"budget": 20, "noise": 0.05}),
    "hubs-100000": ({"generator": "scale-free", "users": 100_000, "degree": 10}, {"budget": 2000}),
}
IN_ORDER = "-in-order"
VARIANTS = ("towers=both", "towers=in", "towers=out", "noise=narrow", "noise=wide")


class Study(StrEnum):
    papers = "papers"
    generated = "generated"
    large = "large"
    transfer = "transfer"
    variants = "variants"
    order = "order"
    critic = "critic"
    ship = "ship"


class CriticAlone(GacLarge):
    """gac-large with no actor: it offers its critic's price and a little more."""

    def start(self, observation: abm.Observation, rng: np.random.Generator) -> None:
        super().start(observation, rng)
        critic = self._player.critic
        self._player.actions = lambda state: critic.prices(state.choices) + 0.05


def scenario_of(name: str) -> abm.Scenario:
    if name.endswith(IN_ORDER):
        return scenario_of(name.removesuffix(IN_ORDER)).replace(reorder="forbidden")
    if name not in GENERATED:
        return abm.load_scenario(name)
    recipe, settings = GENERATED[name]
    return abm.Scenario(abm.generate_network(**recipe, seed=7), population_seed=7, **settings)


def adopters(scenario: str, policy: str | abm.Policy) -> float:
    return float(abm.run(scenario_of(scenario), policy, seed=1).steps["adopters"][1:].mean())


def trained_adopters(out: Path, scenario: str, policy: str, seed: int) -> float:
    file = out / f"{scenario}.{policy.replace(':', '.')}.{seed}.safetensors"
    abm.train(policy, scenario_of(scenario), file, seed=seed)
    score = adopters(scenario, abm.make_policy(policy, checkpoint=file))
    print(f"{file.stem}: {score:.2f}", flush=True)
    return score


def trainings(scenarios: list[str], policies: list[str], seeds: int, out: Path, workers: int) -> pd.DataFrame:
    """Return the median, lowest and highest adopters over the training seeds."""
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        jobs = {job: pool.submit(trained_adopters, out, *job) for job in product(scenarios, policies, range(seeds))}

    def cell(scenario: str, policy: str) -> str:
        scores = [jobs[scenario, policy, seed].result() for seed in range(seeds)]
        return f"{median(scores):.1f}" + f" ({min(scores):.1f} to {max(scores):.1f})" * (seeds > 1)

    return pd.DataFrame({scenario: {policy: cell(scenario, policy) for policy in policies} for scenario in scenarios})


def untrained(scenarios: list[str], policies: dict[str, str | abm.Policy]) -> pd.DataFrame:
    return pd.DataFrame(
        {name: {row: f"{adopters(name, policy):.1f}" for row, policy in policies.items()} for name in scenarios}
    )


def main(
    study: Study,
    scenario: list[str] | None = None,
    seeds: int = 3,
    updates: int = typer.Option(3000, help="The schedule of the paper's trainer, in the variants study."),
    workers: int = 1,
    out: Path = Path("results/gac"),
) -> None:
    """Print one table of mean adopters or, with `ship`, train any shipped weights that have been deleted."""
    train = partial(trainings, seeds=seeds, out=out, workers=workers)
    others = {name: name for name in (*BASELINES, "clairvoyant")}
    carried = {
        f"gac-large from {name}": abm.make_policy("gac-large", checkpoint=SHIPPED / f"{name}.gac-large.safetensors")
        for name in (*PAPERS, abm.DEFAULT_SCENARIO)
        if study in (Study.transfer, Study.large)
    }
    match study:
        case Study.papers:
            tables = [train(scenario or [*PAPERS, abm.DEFAULT_SCENARIO], ["gac", "gac-large"])]
        case Study.generated:
            names = scenario or list(GENERATED)[:-1]
            tables = [train(names, ["gac", "gac-large"]), untrained(names, others)]
        case Study.large:
            names = scenario or ["hubs-100000"]
            tables = [train(names, ["gac-large"]), untrained(names, carried | others)]
        case Study.transfer:
            tables = [untrained(scenario or [*PAPERS, *list(GENERATED)[:-1]], carried)]
        case Study.variants:
            policies = [f"gac:trainer=paper:updates={updates}:{variant}" for variant in VARIANTS]
            tables = [train(scenario or ["dolphins", "twitter"], policies)]
        case Study.order:
            names = [name + IN_ORDER for name in scenario or PAPERS]
            unpractised = {name: name for name in ("gac-general", "bayes")}
            tables = [train(names, ["gac", "gac-large"]), untrained(names, unpractised)]
            for policy in ("gac", "gac-large"):
                files = {name: SHIPPED / f"{name.removesuffix(IN_ORDER)}.{policy}.safetensors" for name in names}
                scores = {name: adopters(name, abm.make_policy(policy, checkpoint=files[name])) for name in names}
                tables.append(pd.DataFrame(scores, index=[f"{policy}, shipped"]).round(1))
        case Study.critic:
            names = scenario or [*PAPERS, abm.DEFAULT_SCENARIO]
            tables = [untrained(names, {"gac-large": "gac-large", "its critic's price + 0.05": CriticAlone()})]
        case Study.ship:
            for name, policy in product(scenario or [*PAPERS, abm.DEFAULT_SCENARIO], ("gac", "gac-large")):
                file = SHIPPED / f"{name}.{policy}.safetensors"
                print(f"{file.name}: {abm.train(f'{policy}:device=cpu', name, file)['adopters'].max():.2f}")
            return
    print(pd.concat(tables).to_string())


if __name__ == "__main__":
    typer.run(main)
