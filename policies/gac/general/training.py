"""Train gac-general on generated campaigns: first the critic, by regression, and then the actor, on adopters.

The actor follows a policy gradient in its own weights (Sehnke et al. 2010; Salimans et al. 2017). Each campaign is
played twice, with the weights perturbed one way and the other, so that all luck but that of the perturbation cancels.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch

import abm
from abm.arrays import Float32Array, FloatArray
from policies.gac.general import hindsight
from policies.gac.general.inputs import Inputs, rate_of
from policies.gac.general.networks import FEATURE_MASK, critic, features, new_weights
from policies.gac.general.policy import GacGeneral, Schedule, read_general
from policies.gac.general.populations import draw_scenario
from policies.gac.graph import one_thread
from policies.gac.weights import Arrays, write_weights

CRITIC, ACTOR = range(2)

ROWS_PER_CAMPAIGN = 2000
CRITIC_RATE, CRITIC_BATCH, CRITIC_UPDATES_PER_CAMPAIGN = 0.01, 1024, 12

PERTURBATION = np.array([0.09, 0.16])
"""The standard deviation of the perturbation of each action's weights, whose features have a deviation of 1."""

ACTOR_RATE = 0.025
"""The share of a perturbation that is kept after a usual difference."""

USUAL_DIFFERENCE = 0.05
"""Between the two plays, as a share of their gain on no incentive. One campaign counts for at most twice this."""

CAMPAIGNS_BETWEEN_SAVES = 50


def train(out: Path, plan: Schedule, watch: abm.Watcher) -> None:
    """Keep the weights in `out`. Another call resumes or lengthens the training, as if it had not been broken."""
    if out.exists():
        saved = read_general(out)
        weights, done = saved.arrays, saved.record.actor_campaigns
        if saved.record != plan.model_copy(update={"actor_campaigns": min(done, plan.actor_campaigns)}):
            raise abm.AbmError(f"{out} holds another training ({saved.record}). Train into another file.")
    else:
        weights, done = _trained_critic(plan), 0
        write_weights(out, plan.model_copy(update={"actor_campaigns": 0}), weights)
    for number in range(done + 1, plan.actor_campaigns + 1):
        rng = np.random.default_rng([plan.seed, ACTOR, number])
        weights["actor.latest"] += ACTOR_RATE * _actor_gradient(weights, draw_scenario(rng), rng)
        # The latest weights wander, so the actor plays with their mean, in which later ones count for more.
        weights["actor.weight"] += (weights["actor.latest"] - weights["actor.weight"]) * 3 / (number + 2)
        if number % CAMPAIGNS_BETWEEN_SAVES == 0 or number == plan.actor_campaigns:
            write_weights(out, plan.model_copy(update={"actor_campaigns": number}), weights)
            watch(abm.Progress(number / plan.actor_campaigns))


def _actor_gradient(weights: Arrays, scenario: abm.Scenario, rng: np.random.Generator) -> FloatArray:
    """Return a perturbation of the actor's weights, times how much better than its opposite it did."""
    perturbation = PERTURBATION * rng.standard_normal(FEATURE_MASK.shape) * FEATURE_MASK
    perturbed = [
        weights | {"actor.weight": (weights["actor.latest"] + sign * perturbation).astype(np.float32)}
        for sign in (1, -1)
    ]
    up, down = (_adopters(scenario, GacGeneral.with_weights(each)) for each in perturbed)
    difference = (up - down) / max((up + down) / 2 - _adopters(scenario, "none"), 1)
    gradient: FloatArray = perturbation * np.clip(difference / USUAL_DIFFERENCE, -2, 2)
    return gradient


def _adopters(scenario: abm.Scenario, policy: abm.Policy | str) -> float:
    return float(abm.run(scenario, policy).steps["adopters"][1:].mean())


def _trained_critic(plan: Schedule) -> Arrays:
    """Fit the critic to campaigns that the fixed rule plays, and standardise the actor's features on them."""
    rng = np.random.default_rng([plan.seed, CRITIC])
    weights = new_weights(rng)
    rows = [_training_rows(draw_scenario(rng), weights, rng) for _ in range(plan.critic_campaigns)]
    *columns, targets = (torch.from_numpy(np.vstack(parts)) for parts in zip(*rows, strict=True))
    learned = {name: torch.tensor(each, requires_grad=True) for name, each in weights.items() if "critic" in name}
    optimizer, updates = torch.optim.Adam(learned.values()), CRITIC_UPDATES_PER_CAMPAIGN * plan.critic_campaigns
    with one_thread():
        for update in range(updates):
            batch = torch.from_numpy(rng.integers(len(targets), size=CRITIC_BATCH))
            logs = critic(learned, Inputs._make(column[batch] for column in columns), torch.hstack)
            optimizer.param_groups[0]["lr"] = CRITIC_RATE * (1 - update / updates)
            optimizer.zero_grad()
            (logs + targets[batch] / logs.exp()).mean().backward()  # least where exp(logs) is the targets' mean
            optimizer.step()
    weights |= {name: each.numpy(force=True) for name, each in learned.items()}
    seen = features(weights, Inputs(*(column[::10].numpy() for column in columns)))[:, :-1]
    weights["actor.centre"][:-1], weights["actor.scale"][:-1] = seen.mean(axis=0), seen.std(axis=0) + 0.01
    return weights


def _training_rows(scenario: abm.Scenario, weights: Arrays, rng: np.random.Generator) -> list[Float32Array]:
    """Play a campaign. Return some rows of the critic's inputs, and last the values that it should give them."""
    policy = GacGeneral.with_weights(weights)
    model = abm.IncentiveModel(scenario, policy)
    world: Any = model.world  # a choice world
    steps, seen = [], []
    while model.running:
        reach = policy.valuation(now := world.observe())[0]
        before = world.utilities(), policy.beliefs.deviation
        users = rng.integers(len(reach), size=ROWS_PER_CAMPAIGN // scenario.steps)
        seen.append((users, reach[users], policy.inputs(now, reach).take(users)))
        model.step()
        now = world.observe()
        steps.append(hindsight.Step(*before, rate_of(now, reach, 1), now.choices, now.offers))
    rows = []
    backwards = hindsight.values(steps, now.network, world.population.weights, scenario.habit)
    for (users, reach, inputs), values in zip(reversed(seen), backwards, strict=True):
        targets = values[users] / np.column_stack([reach, np.ones_like(reach)])
        rows.append([*inputs[:-1], np.tile(inputs.campaign, (len(users), 1)), targets.astype(np.float32)])
    return [np.vstack(parts) for parts in zip(*rows, strict=True)]
