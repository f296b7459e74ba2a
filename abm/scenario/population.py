"""The hidden side of a scenario: its weights and preferences, given or drawn."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from abm.arrays import FloatArray, frozen
from abm.scenario.scenario import Scenario
from abm.scenario.streams import Stream, stream
from abm.scenario.weights import fit_weights, make_weights


@dataclass(frozen=True, eq=False)
class Population:
    """The weight of each edge and, in the choice world, each user's preference for each option."""

    weights: FloatArray
    preferences: FloatArray

    @cached_property
    def fingerprint(self) -> str:
        """A hash in single precision, so that a difference in the last digit between machines leaves it alone."""
        digest = hashlib.sha256(self.weights.astype(np.float32).data)
        digest.update(self.preferences.astype(np.float32).data)
        return digest.hexdigest()


def people_seed(scenario: Scenario, seed: int) -> int:
    return seed if scenario.population_seed is None else scenario.population_seed


def draw_population(scenario: Scenario, seed: int) -> Population:
    """Fill in whatever the scenario does not give."""
    seed = people_seed(scenario, seed)
    network, scheme = scenario.network, scenario.weight_scheme
    weights = network.weights if scheme is None else make_weights(network, scheme, stream(seed, Stream.WEIGHTS))
    assert weights is not None
    if scheme not in ("random", "random-listed", "in-degree"):  # these suit every world as they are
        weights, _ = fit_weights(network.topology, weights, scenario.bounds_in_weights)
    if scenario.influence != 1:
        weights = weights * scenario.influence

    preferences = scenario.given_preferences
    if preferences is None:
        n_options = scenario.n_options if scenario.world == "choice" else 0
        preferences = stream(seed, Stream.PREFERENCES).random((network.n_users, n_options))
    return Population(frozen(weights), frozen(preferences))
