"""The tables of docs/reference/fit.md: `python -m benchmarks.studies.campaigns STUDY`."""

import os
from dataclasses import replace
from enum import StrEnum
from pathlib import Path

import numpy as np
import pandas as pd
import typer

import abm
from benchmarks.studies.advisers import all_knowing, lottery, nothing, play, uplift
from benchmarks.studies.towns import VOUCHERS, Plan, Town

HELD_OUT = 1000
"""The model's constants were chosen on towns with smaller seeds than this."""

WEEKS, MONEY_EACH = 18, 9

HUBS, EVEN, ALIKE = Plan(), Plan(hubs=False), Plan(influence=0, homophily=True)
PLANS = {
    "hubs": HUBS,
    "no hubs": EVEN,
    "no influence": replace(EVEN, influence=0),
    "no influence, friends alike": ALIKE,
    "aimed at riders": replace(HUBS, aim="riders"),
    "aimed by secret taste": replace(HUBS, aim="taste"),
    "300 people": replace(HUBS, people=300),
    "weather that wanders": replace(EVEN, persistence=1),
    "never undone": replace(EVEN, lasting=True),
    "never undone, no influence, friends alike": replace(ALIKE, lasting=True),
}


class Study(StrEnum):
    gains = "gains"
    forecasts = "forecasts"
    influence = "influence"
    real = "real"


def fit_of(town: Town) -> abm.Fit:
    return abm.fit(town.log(), town.edges(), town.users(), "bus")


def advice(town: Town, left: float, weeks: int) -> np.ndarray:
    """Fit the whole log again each week, as an analyst would."""
    if left < VOUCHERS[-1]:
        return nothing(town, left, weeks)
    return fit_of(town).advise(total_budget=left, steps=weeks, vouchers=VOUCHERS)["offer"][town.names].to_numpy()


def gains(town: Town) -> dict[str, float]:
    total, unpaid = MONEY_EACH * town.plan.people, play(town, nothing, 0, WEEKS)[0]
    rivals = {"lottery": lottery, "logit": uplift(False), "boosting": uplift(True), "all-knowing": all_knowing}
    if town.plan.lasting:
        rivals |= {"covered logit": uplift(False, covered=True), "covered boosting": uplift(True, covered=True)}
    found = {name: play(town, adviser, total, WEEKS) for name, adviser in {"advice": advice, **rivals}.items()}
    fit, terms = fit_of(town), {"total_budget": total, "steps": WEEKS, "vouchers": VOUCHERS}
    foretold, low, high = fit.forecast(runs=19, **terms).gain if fit.knows_money else [np.nan] * 3
    gained = {name: (riders - unpaid).sum() for name, (riders, _) in found.items()}
    held = low <= gained["advice"] <= high if fit.knows_money else np.nan
    return gained | {"forecast": foretold, "held": held, "spent": found["advice"][1] / total}


def forecasts(town: Town) -> dict[str, float]:
    last = fit_of(town).forecast("none", steps=12, runs=59).steps.iloc[-1]
    truth, people = play(town, nothing, 0, 12)[0][-1], town.plan.people
    held, width = last["adopters_low"] <= truth <= last["adopters_high"], last["adopters_high"] - last["adopters_low"]
    return {"held": held, "width": width / people, "error": (last["adopters"] - truth) / people}


def influence(town: Town) -> dict[str, float]:
    fit, chances = fit_of(town), [town.chances(offer)[:, 0] for offer in (0.0, 10.0)]
    truth = np.average(chances[1] - chances[0], weights=(town.choices > 0) | (not town.plan.lasting))
    money, total = fit.effects.loc["money"], MONEY_EACH * town.plan.people
    advised = fit.advise(total_budget=total, steps=WEEKS, vouchers=VOUCHERS)
    _, cost = town.week(advised["offer"][town.names].to_numpy())
    _, least, most = advised.attrs["cost"].values()
    return {
        "influence found": fit.effects.loc["influence", "low"] > 0,
        "money": money["estimate"],
        "true money": truth,
        "money held": money["low"] <= truth <= money["high"],
        "cost held": least <= cost <= most,
    }


def real(folder: Path) -> None:
    for name, first in (("korea", 6), ("medical", 8)):
        log, *others = pd.read_csv(folder / name / "log.csv"), folder / name / "edges.csv", folder / name / "users.csv"
        whole, last = abm.fit(log, *others), log["step"].max()
        tested = whole.backtest(last - first + 1)
        print(name, tested.iloc[:, 4:].mul(tested["users"], axis=0).sum().div(tested["users"].sum()).round(3).to_dict())
        forecast = abm.fit(log[log["step"] <= last // 2], *others).forecast("none", steps=last - last // 2)
        print(forecast.notes[0], "True:", whole.adopters.iloc[-1], "\n", whole.effects.round(3))

    from sklearn.linear_model import LogisticRegression

    log, users = pd.read_csv(folder / "thornton" / "log.csv").set_index("user"), folder / "thornton" / "users.csv"
    log["fitted"] = abm.fit(log, users=users).chances(log["offer"])
    print(log.groupby(pd.cut(log["offer"], [-1, 0, 0.5, 1, 9]), observed=True)[["choice", "fitted"]].mean().round(3))
    folds = np.random.default_rng(0).integers(5, size=len(log))
    for fold in range(5):
        seen, held = log[folds != fold], log.index[folds == fold]
        log.loc[held, "ours"] = abm.fit(seen[["step", "choice", "offer"]], users=users).chances(log["offer"])
        logit = LogisticRegression(C=1e6).fit(seen[["offer"]], seen["choice"])
        log.loc[held, "logit"] = logit.predict_proba(log.loc[held, ["offer"]])[:, 1]
    print({name: -np.log(np.where(log["choice"], log[name], 1 - log[name])).mean() for name in ("ours", "logit")})


def main(study: Study, towns: int = 10, first_seed: int = HELD_OUT, only: list[str] | None = None) -> None:
    if study is Study.real:
        return real(Path(os.environ["ABM_CAMPAIGNS_DIR"]))
    for number, (name, plan) in enumerate(PLANS.items()):
        if not only or name in only:
            seeds = range(first_seed + number * towns, first_seed + (number + 1) * towns)
            measure = {Study.gains: gains, Study.forecasts: forecasts, Study.influence: influence}[study]
            found = pd.DataFrame([measure(Town(plan, seed).pilot()) for seed in seeds]).astype(float)
            most = {"most spent": round(float(found["spent"].max()), 4)} if "spent" in found else {}
            print(name, found.mean().round(3).to_dict() | most, flush=True)


if __name__ == "__main__":
    typer.run(main)
