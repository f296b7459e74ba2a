"""Say in sentences what a log shows, and what it cannot."""

import numpy as np
import pandas as pd

from abm.errors import counted
from abm.fitting.model import FittedModel


def findings(model: FittedModel, effects: pd.DataFrame, target: str) -> list[str]:
    said = [*_extent(model, target), *_money(model, effects.loc["money"]), *_influence(model, effects.loc["influence"])]
    if model.lasting:
        said.append("Habit: nobody who adopted went back, so adoption is taken to last.")
    elif model.design.repeated:
        said.append(f"Habit: having adopted at one step {_changes(effects.loc['habit'])} at the next.")
    else:
        said.append("Habit: users answer only once, so the log cannot tell. Forecasts assume that there is none.")
    return said


def money(amount: float) -> str:
    return f"{amount:,.0f}" if amount >= 100 else f"{amount:.4g}" if amount >= 10 else f"{amount:.3g}"


def _changes(effect: pd.Series) -> str:
    estimate, low, high = (f"{100 * value:+.1f}" for value in effect)
    return f"changes the chance of adopting by {estimate} points (90%: {low} to {high})"


def _extent(model: FittedModel, target: str) -> list[str]:
    known = model.choices >= 0
    last = model.choices[:, np.flatnonzero(known.any(axis=0))[-1]]
    share = model.beliefs().adopted[model.present].mean() if model.lasting else (last[last >= 0] == 1).mean()
    said = [
        f"The log follows {counted(int(known.any(axis=1).sum()), 'user')} over {counted(known.shape[1], 'step')}, "
        f'with {1 - known.mean():.0%} of answers unknown. At its end {share:.0%} chose "{target}".'
    ]
    if left := int((~model.present).sum()):
        said.append(f"{counted(left, 'user')} fell silent for so long that they count as gone, and get no offers.")
    if unseen := int((~known.any(axis=1)).sum()):
        said.append(f"{counted(unseen, 'user')} never answered, so only their columns and ties speak for them.")
    if not (model.choices == 0).any():
        said.append("The log has no refusal. A missing row is unknown, so list those who did not adopt too.")
    return said


def _money(model: FittedModel, effect: pd.Series) -> list[str]:
    if model.money_unknown:
        return [f"Money: not known. {model.money_unknown}"]
    design, assignment = model.design, model.design.assignment
    said = f"Money: an offer of {money(design.typical_offer)} {_changes(effect)}."
    if effect["low"] <= 0:
        said += " So the log does not show that paying helps."
    if model.randomised:
        return [said]
    if assignment.aimed.any():
        aimed = f"At {counted(int(assignment.aimed.sum()), 'step')} the offers were aimed by users' past choices"
        if by_lot := int(assignment.by_lot.sum()):
            return [said, f"{aimed}, so that figure rests on the {counted(by_lot, 'step')} at which they were not."]
        return [said, f"{aimed}. If whoever made them knew more than the log shows, that figure is wrong."]
    if not assignment.within_users:
        return [said, "That compares different users, so it holds only if the offers were drawn by lot."]
    return [said]


def _influence(model: FittedModel, effect: pd.Series) -> list[str]:
    if effect.isna().any():
        why = (
            "there is no network" if not model.network.n_edges else "the log does not show one step leading to the next"
        )
        return [f"Influence: not known, because {why}. Advice and forecasts assume that there is none."]
    verdict = "found" if effect["low"] > 0 else "not found"
    said = f"Influence: {verdict}. Having all of one's influencers adopt, rather than none, {_changes(effect)}."
    if effect["low"] > 0 and model.lasting:
        said += " Where nobody goes back, friends who are alike in ways that no column shows can look the same."
    return [said]
