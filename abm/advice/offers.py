"""The next step's offers: what a policy sends at the first step of the fitted scenario."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from abm.advice.effects import COLUMNS
from abm.advice.findings import money
from abm.arrays import FloatArray
from abm.errors import AbmError, counted
from abm.fitting.model import FittedModel
from abm.model.model import IncentiveModel
from abm.policy.practice import Watcher
from abm.policy.registry import PolicyLike, make_policy
from abm.scenario.scenario import Scenario
from abm.worlds.account import campaign_of


def next_offers(
    model: FittedModel, scenario: Scenario, policy: PolicyLike, seed: int, watch: Watcher | None
) -> pd.DataFrame:
    if not scenario.steps or not scenario.whole_budget:
        raise AbmError("Advice needs money and a step to spend it in. Give `budget=`, or `total_budget=` and `steps=`.")
    if scenario.delivery != "together":
        raise AbmError('A list of offers goes out together, so there is no advice for delivery "in-turn".')
    player = make_policy(policy)
    if player.needs:
        raise AbmError(f"This policy reads people's {', '.join(player.needs)}, which nobody knows of real people.")
    if model.money_unknown and not player.reads_fit:
        raise AbmError(f"{model.money_unknown} Only the default policy runs the pilot that this calls for.")
    campaign = IncentiveModel(scenario, player, seed, watch=watch)
    campaign.step()
    offers = np.array(campaign.log.snapshots[-1].offers)
    campaign.discard()

    beliefs, here = model.beliefs(), scenario.roster.present_at(1)
    present = model.present if here is None else here
    chances = beliefs.chances(offers) * present
    table = pd.DataFrame(
        {
            "offer": offers,
            "chance": np.where(offers > 0, np.nan, chances) if model.money_unknown else chances,
            "chance_unpaid": beliefs.chances() * present,
            "reach": beliefs.reach(scenario.steps)[0] * present,
        },
        index=scenario.network.labels.rename("user"),
    )
    if not offers.any():
        has_money = campaign_of(scenario).terms.limit > 0
        note = "No offer is worth its cost at this step." if has_money else "There is no money for this step."
        table.attrs = {"notes": [note], "cost": dict.fromkeys(COLUMNS, 0.0)}
    elif model.money_unknown:
        table.attrs = {"notes": _pilot(model, offers), "cost": {"estimate": np.nan, "low": 0.0, "high": offers.sum()}}
    else:
        table.attrs = _outlook(model, scenario, offers, chances)
    return table


def _pilot(model: FittedModel, offers: FloatArray) -> list[str]:
    return [
        f"This is a pilot. {model.money_unknown}",
        f"{counted(len(offers[offers > 0]), 'user')} get an offer, and it costs at most {money(offers.sum())}. "
        "Send the offers as they are, log every answer, paid or not, and ask again.",
    ]


def _outlook(model: FittedModel, scenario: Scenario, offers: FloatArray, chances: FloatArray) -> dict[str, Any]:
    expected, sd = float(offers @ chances), _cost_deviation(model, offers, chances)
    gain = (chances - model.beliefs().chances())[offers > 0].sum()
    low, high = max(expected - 1.645 * sd, 0), min(expected + 1.645 * sd, offers.sum())
    terms = campaign_of(scenario).terms
    risk = ndtr((expected - terms.limit) / max(sd, 1e-12)) * (offers.sum() > terms.limit)
    what = "the total" if terms.limit == terms.remaining else "this step's budget"
    notes = [
        f"{counted(len(offers[offers > 0]), 'offer')}, worth {money(offers.sum())} if all were taken, should win "
        f"{gain:,.0f} more adopters at the next step.",
        f"Expected cost: {money(expected)} (90%: {money(low)} to {money(high)}).",
        f"The risk that it overruns {what} of {money(terms.limit)} is {risk:.0%}.",
    ]
    if terms.limit < terms.remaining:
        notes[-1] += " If it does, give that much less next time: advice knows nothing of past budgets."
    if offers.sum() > 0.97 * terms.remaining > expected:
        notes.append("Not all offers will be taken, but the total must cover them all, so some money may stay unspent.")
    if offers.max() > 1.001 * model.offers.max():
        notes.append(f"The log has no offer above {money(model.offers.max())}, so what larger ones do is a guess.")
    return {"notes": notes, "cost": dict(zip(COLUMNS, (expected, low, high), strict=True))}


def _cost_deviation(model: FittedModel, offers: FloatArray, chances: FloatArray) -> float:
    """Add to each user's own luck what all share: the step's general rate, and the doubt in what money does."""
    slope = float(offers @ model.beliefs().slopes(offers))
    usual = min(float(np.median(offers[offers > 0])), model.design.knots[-1])
    shared = model.posterior.town_rate.next_variance + model.money_at(usual)[1] ** 2
    return float(np.sqrt(offers**2 @ (chances * (1 - chances)) + slope**2 * shared))
