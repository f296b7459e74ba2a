"""gac-general's tables in docs/reference/gac.md: `python -m benchmarks.studies.gac_general STUDY`."""

import os
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path

import numpy as np
import pandas as pd
import typer

import abm
from benchmarks.studies.advisers import Adviser, lottery, nothing, play
from benchmarks.studies.campaigns import HELD_OUT, HUBS, MONEY_EACH, WEEKS, fit_of
from benchmarks.studies.towns import VOUCHERS, Town
from policies.gac import GacGeneral
from policies.gac.general.networks import FEATURES
from policies.gac.general.policy import read_general
from policies.gac.general.populations import draw_scenario
from policies.gac.library import SHIPPED

REAL = ("polblogs.gml", "fb-pages-food.edges", "ca-GrQc.txt", "LesMiserables.gexf", "quakers-network.graphml")


class Study(StrEnum):
    papers = "papers"
    unseen = "unseen"
    real = "real"
    communities = "communities"
    towns = "towns"


def critic_alone() -> GacGeneral:
    """Return the fixed rule with the critic's worth in place of its reach, and no actor."""
    weights, worth = read_general(SHIPPED / "gac-general.safetensors").arrays, FEATURES.index("worth")
    weights["actor.weight"] = np.zeros_like(weights["actor.weight"])
    weights["actor.weight"][worth, 0] = weights["actor.scale"][worth]
    return GacGeneral.with_weights(weights)


def adopters(scenarios: Iterable[abm.Scenario], *more: str | abm.Policy) -> pd.DataFrame:
    def mean(scenario: abm.Scenario, policy: str | abm.Policy, seed: int) -> float:
        return float(abm.run(scenario, policy, seed).steps["adopters"][1:].mean())

    policies = {
        each if isinstance(each, str) else "critic alone": each for each in ("none", "bayes", "gac-general", *more)
    }
    return pd.DataFrame(
        {name: mean(scenario, policy, seed) for name, policy in policies.items()}
        for seed, scenario in enumerate(scenarios)
    )


def shares(table: pd.DataFrame) -> pd.DataFrame:
    """Return each policy's gain on no incentive as a share of bayes's: its mean, standard error and least value."""
    gains = table.drop(columns="none").sub(table["none"], axis=0)
    return gains.div(gains.pop("bayes"), axis=0).agg(["mean", "sem", "min"]).round(3)


def advice_of(policy: str) -> Adviser:
    """Fit the whole log again each week, as an analyst would."""

    def advise(town: Town, left: float, weeks: int) -> np.ndarray:
        if left < VOUCHERS[-1]:
            return nothing(town, left, weeks)
        return (
            fit_of(town)
            .advise(policy, total_budget=left, steps=weeks, vouchers=VOUCHERS)["offer"][town.names]
            .to_numpy()
        )

    return advise


def rehearsed_once(town: Town, total: float) -> Adviser:
    """Train gac-large on the fit to the first weeks, and show it each week's log."""
    fit, policy = fit_of(town), abm.make_policy("gac-large:device=cpu")
    policy.prepare(abm.Rehearsal(fit.scenario(total_budget=total, steps=WEEKS, vouchers=VOUCHERS)), lambda _: None)

    def advise(town: Town, left: float, weeks: int) -> np.ndarray:
        if left < VOUCHERS[-1]:
            return nothing(town, left, weeks)
        choices, offers, heard = (np.stack(part) for part in zip(*town.weeks, strict=True))
        rows = town.names.get_indexer(fit.network.labels)
        log = abm.Log(np.where(heard, np.minimum(choices, 1), abm.UNKNOWN)[:, rows], offers[:, rows])
        campaign = abm.Rehearsal(fit.scenario(total_budget=left, steps=weeks, vouchers=VOUCHERS)).campaign
        now = abm.replay(policy, log, campaign, np.random.default_rng(weeks))
        return now.terms.send(policy.allocate(now))[np.argsort(rows)]

    return advise


def town_gains(seed: int) -> dict[str, float]:
    town = Town(HUBS, seed).pilot()
    total, unpaid = MONEY_EACH * town.plan.people, play(town, nothing, 0, WEEKS)[0]
    advisers = {"lottery": lottery, "gac-large": rehearsed_once(town, total)}
    advisers |= {name: advice_of(name) for name in ("bayes", "gac-general")}
    gains = {name: float((play(town, each, total, WEEKS)[0] - unpaid).sum()) for name, each in advisers.items()}
    print(gains, flush=True)
    return gains


def main(study: Study, draws: int = typer.Option(10, help="How many populations or towns for each figure.")) -> None:
    match study:
        case Study.papers:
            for name in ("dolphins", "twitter", "wiki-vote"):
                print(name, adopters([abm.load_scenario(name)], "haggle").iloc[0].round(1).to_dict())
        case Study.unseen:
            rng = np.random.default_rng(2**40)
            print(shares(adopters((draw_scenario(rng) for _ in range(draws)), "haggle", critic_alone())))
        case Study.real:
            networks = [abm.read_network(Path(os.environ["ABM_NETWORKS_DIR"], name)) for name in REAL]
            for steps in (12, 100):
                scenarios = [
                    abm.Scenario(each, budget=each.n_users / 50, steps=steps, weights="random") for each in networks
                ]
                print(steps, "steps\n", shares(adopters(scenarios * draws, "haggle", critic_alone())))
        case Study.communities:
            for steps in (12, 26):
                table = adopters(
                    [abm.load_scenario("communities", steps=steps).redrawn()] * draws,
                    "haggle",
                    "clairvoyant",
                    critic_alone(),
                )
                print(steps, "steps", table.mean().round(1).to_dict(), "\n", shares(table))
        case Study.towns:
            print(pd.DataFrame(map(town_gains, range(HELD_OUT, HELD_OUT + draws))).agg(["mean", "sem"]).round())


if __name__ == "__main__":
    typer.run(main)
