"""The critic and the actor, as functions of their weights. The critic runs on NumPy arrays and torch tensors alike."""

from typing import Any

import numpy as np

from abm.arrays import Float32Array
from abm.compute import in_blocks
from policies.gac.general.inputs import CAMPAIGN, SHARED, USER, Inputs
from policies.gac.weights import Arrays

UNITS = 16
ROWS_PER_PASS = 4096  # few enough that the hidden layers stay in the processor's cache

VALUES = ("worth", "regret")
"""The critic's two values for a user, as logarithms of adopters.

worth: what their adoption now will bring, over their reach. regret: what not knowing their price has yet to cost.
"""

FEATURES = (*VALUES, *USER, *CAMPAIGN, "constant")
ACTIONS = {
    "worth": (
        "worth",
        "regret",
        "reach",
        "price_for_worth",
        "adopted",
        "deviation",
        "local_lead",
        "influencers",
        "followers",
        "price",
    ),
    "probing": (
        "constant",
        "regret",
        "reach",
        "price_for_worth",
        "adopted",
        "deviation",
        "late",
        "early",
        "rate",
        "vouchers",
        "together",
    ),
}
"""The actor's two actions, each the logarithm of a factor on the fixed rule's, and the features that each reads."""

FEATURE_MASK = np.array([[feature in read for read in ACTIONS.values()] for feature in FEATURES])
LARGEST_ACTION = 2.0


def new_weights(rng: np.random.Generator) -> Arrays:
    """Return an untrained critic, and an actor that leaves the fixed rule as it is."""
    tower = len(USER) + len(SHARED), UNITS
    head = {"hidden": (2 * UNITS, UNITS), "values": (UNITS, len(VALUES))}
    layers = {"in": tower, "out": tower, "whole": (len(CAMPAIGN), 2 * UNITS)} | head
    weights: Arrays = {"actor.weight": np.zeros(FEATURE_MASK.shape), "actor.latest": np.zeros(FEATURE_MASK.shape)}
    weights |= {"actor.centre": np.zeros(len(FEATURES)), "actor.scale": np.ones(len(FEATURES))}
    for name, (inputs, outputs) in layers.items():
        weights[f"critic.{name}.weight"] = rng.uniform(-1, 1, (inputs, outputs)) / inputs**0.5
        weights[f"critic.{name}.bias"] = np.zeros(outputs)
    return {name: each.astype(np.float32) for name, each in weights.items()}


def critic(weights: dict[str, Any], inputs: Inputs, join: Any = np.hstack) -> Any:
    """Return `VALUES` for each user: GraphSAGE towers over influencers and followers, under a head that all share."""

    def layer(name: str, values: Any) -> Any:
        across = weights[f"critic.{name}.weight"].T @ values.swapaxes(0, -1)  # so each column stays together in memory
        return across.swapaxes(0, -1) + weights[f"critic.{name}.bias"]

    towers = layer("in", join([inputs.users, inputs.influencers])), layer("out", join([inputs.users, inputs.followers]))
    local = (join(towers) + layer("whole", inputs.campaign)).clip(min=0)  # Eq. 7, and the campaign as a whole
    return layer("values", layer("hidden", local).clip(min=0))


def features(weights: Arrays, inputs: Inputs) -> Float32Array:
    """Return `FEATURES` for each user."""
    n_users = len(inputs.users)
    campaign = np.broadcast_to(inputs.campaign, (n_users, len(CAMPAIGN)))
    return np.vstack([critic(weights, inputs).T, inputs.users.T, campaign.T, np.ones(n_users, dtype=np.float32)]).T


def actor(weights: Arrays, inputs: Inputs) -> tuple[Float32Array, Float32Array]:
    """Return the factors on each user's reach, and on the number of steps that an offer to them is priced for."""

    def of_block(start: int, stop: int) -> Float32Array:
        centred = features(weights, inputs.take(slice(start, stop))) - weights["actor.centre"]
        return np.asarray((weights["actor.weight"].T / weights["actor.scale"]) @ centred.T, dtype=np.float32)

    actions = np.hstack(in_blocks(of_block, len(inputs.users), ROWS_PER_PASS))
    actions[0] -= actions[0].mean()  # the level of worth is the provider's to set, as `adopter_value`
    worth, probing = np.exp(actions.clip(-LARGEST_ACTION, LARGEST_ACTION))
    return worth, probing
