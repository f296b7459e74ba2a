"""The tables of docs/reference/bayes.md: `python -m benchmarks.studies.bayes STUDY`. Run it again to resume."""

from collections.abc import Sequence
from enum import StrEnum
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import typer

import abm

PAPERS = ("dolphins", "twitter", "wiki-vote")
BASELINES = ("uniform", "dgia-ipe", "dbp-ucb", "dbp-ucb:variant=original", "k-mab", "k-mab:variant=original")
COMPARED = ("bayes", "haggle", "clairvoyant")

TOGETHER = {"steps": 26, "delivery": "together"}
TERMS = {
    "twitter, 150 steps": ("twitter", {}),
    "communities, 26 steps": ("communities", {"steps": 26}),
    "wiki-vote, 26 steps, together": ("wiki-vote", TOGETHER),
    "the same, with vouchers": ("wiki-vote", TOGETHER | {"vouchers": (1 / 8, 1 / 4, 1 / 2)}),
    "communities, 26 steps, together, a total of 260": ("communities", TOGETHER | {"total_budget": 260}),
}
SCHEDULE_LENGTHS = (26, 20, 15, 11, 8, 6, 4, 3)
"""A fixed schedule spreads the total evenly over this many first steps."""

VIOLATIONS = {"noise": (0.03, 0.15), "drift": (0.01, 0.05), "habit": (0.1, 0.4)}

HELD_OUT = 20_000_000
"""The policy's constants were chosen on populations with smaller seeds than this."""

FACTORS = {
    "network": ("scale-free", "ring", "communities", "random"),
    "options": (2, 4, 8),
    "influence": (0.25, 0.6, 1.0),
    "budget per user": (0.01, 0.05),
    "weights": ("random", "in-degree", "random-listed"),
}


class Study(StrEnum):
    papers = "papers"
    terms = "terms"
    pacing = "pacing"
    generated = "generated"
    violations = "violations"


def populations(users: int) -> list[abm.Scenario]:
    """Return a population for each combination of the factors, with a random degree and kind of tie."""
    rng, scenarios = np.random.default_rng(HELD_OUT), []
    for number, (kind, options, influence, budget, weights) in enumerate(product(*FACTORS.values())):
        recipe = {"generator": "small-world", "mixing": 0.02} if kind == "ring" else {"generator": kind}
        ties = {"degree": int(rng.choice([4, 8, 16])), "directed": bool(rng.integers(2))}
        network = abm.generate_network(**recipe, **ties, users=users, seed=HELD_OUT + number)
        settings = {"options": options, "influence": influence, "budget": budget * users, "weights": weights}
        scenarios.append(abm.Scenario(network, name=f"{kind} {number}", population_seed=HELD_OUT + number, **settings))
    return scenarios


def adopters(scenarios: Sequence[abm.Scenario], policies: Sequence[str], seeds: int, out: Path) -> pd.DataFrame:
    """Return the mean adopters, with a row per scenario and a column per policy."""
    table = abm.batch_run({"scenario": scenarios, "policy": policies}, seeds, HELD_OUT, out=out)
    means = table[table["step"] > 0].groupby(["scenario", "policy"], observed=True)["adopters"].mean()
    return means.unstack().loc[[scenario.name for scenario in scenarios], list(policies)]


def papers(out: Path) -> None:
    scenarios = [
        scenario.replace(name=f"{scenario.name}, budget {scenario.budget / part:g}", budget=scenario.budget / part)
        for part, scenario in product((1, 2, 4), map(abm.load_scenario, PAPERS))
    ]
    print(adopters(scenarios, COMPARED, 1, out).round(1).to_string())


def terms(out: Path) -> None:
    scenarios = [abm.load_scenario(name, **given).replace(name=row) for row, (name, given) in TERMS.items()]
    table = abm.batch_run({"scenario": scenarios, "policy": COMPARED}, 1, HELD_OUT, out=out)
    runs = table[table["step"] > 0].groupby(["scenario", "policy"], observed=True)
    print(runs[["adopters", "spent", "deadweight"]].mean().unstack().loc[list(TERMS)].round(1).to_string())


def pacing(out: Path) -> None:
    held_out = [each.replace(**TOGETHER) for each in populations(500)[::5]]
    own = [each.replace(total_budget=26 * each.budget) for each in held_out]
    table = adopters(own, ("bayes",), 1, out / "own")
    for length in SCHEDULE_LENGTHS:
        fixed = [each.replace(budget=[26 * each.budget / length] * length) for each in held_out]
        table[length] = adopters(fixed, ("bayes",), 1, out / str(length))["bayes"]
    shares = 100 * table.div(table[list(SCHEDULE_LENGTHS)].max(axis=1), axis=0)
    print("Per cent of each population's best fixed schedule")
    print(shares.rename(columns={"bayes": "own pace"}).describe().round(1).to_string())


def generated(out: Path) -> None:
    means = adopters(populations(500), COMPARED, 1, out)
    table = pd.DataFrame(product(*FACTORS.values()), means.index, list(FACTORS))
    table["share"] = 100 * means["bayes"] / means["clairvoyant"]
    for factor in FACTORS:
        print(table.groupby(factor, sort=False)["share"].agg(["mean", "min"]).round(1).to_string(), end="\n\n")
    print(table["share"].describe().round(1).to_string(), end="\n\n")
    print(table.nsmallest(8, "share").round(2).to_string(), end="\n\n")
    print(f"haggle's mean share is {(100 * means['haggle'] / means['clairvoyant']).mean():.1f}.", end=" ")
    print(f"It is ahead of bayes on {(means['haggle'] > means['bayes']).sum()} populations.")


def violations(out: Path) -> None:
    held_out, usual = populations(300)[::13], [abm.load_scenario(name) for name in PAPERS]
    rows, losses = {}, []
    for setting, value in ((setting, value) for setting, values in VIOLATIONS.items() for value in values):
        folder, policies = out / f"{setting}-{value}", (*COMPARED, *BASELINES)
        of_papers = adopters([each.replace(**{setting: value}) for each in usual], policies, 3, folder / "papers")
        others = adopters([each.replace(**{setting: value}) for each in held_out], policies, 1, folder / "generated")
        for name, row in [*of_papers.iterrows(), (f"mean of {len(others)} generated", others.mean())]:
            rows[f"{setting} {value}", name] = row
        each = pd.concat([of_papers, others])
        each["margin"] = 100 * (each["bayes"] / each[["haggle", *BASELINES]].max(axis=1) - 1)
        losses.append(each[each["margin"] <= max(each["margin"].min(), 0)].assign(setting=f"{setting} {value}"))
    print(pd.DataFrame(rows).T.round(1).to_string(), end="\n\n")
    print("Every loss, or else the narrowest win. The margin is over the best baseline, in per cent.")
    print(pd.concat(losses).round(1).to_string())


def main(study: Study, out: Path = Path("results/bayes")) -> None:
    """Print one table of mean adopters."""
    dict(zip(Study, (papers, terms, pacing, generated, violations), strict=True))[study](out / study)


if __name__ == "__main__":
    typer.run(main)
