"""Draw whatever a scenario does not say of its people."""

from abm.arrays import frozen
from abm.population import Population
from abm.scenario.scenario import Scenario
from abm.scenario.streams import Stream, stream
from abm.scenario.weights import fitted_weights


def people_seed(scenario: Scenario, seed: int) -> int:
    return seed if scenario.population_seed is None else scenario.population_seed


def draw_population(scenario: Scenario, seed: int) -> Population:
    seed, network = people_seed(scenario, seed), scenario.network
    if scenario.fitted is not None:
        drawn = scenario.fitted.draw(stream(seed, Stream.PREFERENCES))
        return Population(frozen(drawn.weights * scenario.influence), frozen(drawn.preferences), drawn.behaviour)

    rng = stream(seed, Stream.WEIGHTS)
    weights, _ = fitted_weights(network, scenario.weight_scheme, scenario.bounds_in_weights, rng)
    if scenario.influence != 1:
        weights = weights * scenario.influence
    preferences = scenario.given_preferences
    if preferences is None:
        n_options = scenario.n_options if scenario.kind.has_preferences else 0
        preferences = stream(seed, Stream.PREFERENCES).random((network.n_users, n_options))
    return Population(frozen(weights), frozen(preferences))
