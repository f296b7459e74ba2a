"""Seeded random networks, built in time linear in their edges."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from abm.arrays import IntArray
from abm.compute import kernel, random_key, random_share
from abm.errors import AbmError, explain
from abm.network.edge_list import check_size
from abm.network.network import Network


class Recipe(BaseModel):
    """What to generate. The same recipe always gives the same network."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    generator: Literal["scale-free", "small-world", "communities", "random"]
    users: int
    degree: float = Field(10, ge=0, description="Mean in-degree, before the few repeated edges are merged.")
    seed: int = Field(0, ge=0)
    directed: bool = Field(False, description="If false, every tie is mutual.")
    mixing: float = Field(0.1, ge=0, le=1, description="Share of ties that leave the ring or the community.")
    communities: int = Field(10, ge=1)


def generate_network(generator: str, users: int, **settings: object) -> Network:
    """Generate a network without weights.

    Args:
        generator: "scale-free" (Barabási and Albert), "small-world" (Watts and Strogatz), "communities"
            (a planted partition) or "random" (Erdős and Rényi).
        users: How many users.
        settings: `degree`, `seed`, `directed`, `mixing` and `communities`; see `Recipe`.
    """
    try:
        recipe = Recipe.model_validate({"generator": generator, "users": users, **settings})
    except ValidationError as error:
        raise AbmError(explain(error, Recipe.model_fields)) from None
    users_of = {"mixing": ("small-world", "communities"), "communities": ("communities",)}
    for setting in users_of.keys() & settings.keys():
        if generator not in users_of[setting]:
            raise AbmError(f'The {generator} generator has no setting "{setting}".')
    n_edges = round(recipe.users * min(recipe.degree, recipe.users - 1))
    check_size(recipe.users, n_edges)

    rng = np.random.default_rng(recipe.seed)
    n_ties = n_edges if recipe.directed else n_edges // 2
    owners = (np.arange(n_ties) * recipe.users // max(n_ties, 1)).astype(np.int32)
    match recipe.generator:
        case "scale-free":
            others = _attach_by_degree(owners, random_key(rng))
        case "small-world":
            others = _mixed(_ring_neighbours(owners, recipe), recipe, rng)
        case "communities":
            others = _mixed(_fellow_members(owners, recipe, rng), recipe, rng)
        case "random":
            owners, others = rng.integers(recipe.users, size=(2, n_ties), dtype=np.int32)
    network = Network.from_edges(others, owners, n_users=recipe.users, directed=recipe.directed)
    return replace(network, notes=())


@kernel
def _attach_by_degree(owners: IntArray, key: int) -> IntArray:
    """Join each tie to a random end of an earlier one, which picks users in proportion to their degree."""
    others = np.zeros_like(owners)
    earlier = 0
    for tie in range(1, len(owners)):
        if owners[tie] != owners[tie - 1]:
            earlier = tie
        end = int(random_share(key, tie) * 2 * earlier)
        others[tie] = owners[end // 2] if end % 2 else others[end // 2]
    return others


def _ring_neighbours(owners: IntArray, recipe: Recipe) -> IntArray:
    rank = np.arange(len(owners)) - np.searchsorted(owners, np.arange(recipe.users))[owners]
    distance = (rank // 2 + 1) * (1 - 2 * (rank % 2)) if recipe.directed else rank + 1
    neighbours: IntArray = ((owners + distance) % recipe.users).astype(np.int32)
    return neighbours


def _fellow_members(owners: IntArray, recipe: Recipe, rng: np.random.Generator) -> IntArray:
    count = min(recipe.communities, recipe.users)
    bounds = np.arange(count + 1) * recipe.users // count
    community = np.repeat(np.arange(count, dtype=np.int32), np.diff(bounds))[owners]
    return rng.integers(bounds[community], bounds[community + 1], dtype=np.int32)


def _mixed(others: IntArray, recipe: Recipe, rng: np.random.Generator) -> IntArray:
    rewired = rng.random(len(others), dtype=np.float32) < recipe.mixing
    others[rewired] = rng.integers(recipe.users, size=int(rewired.sum()))
    return others
