"""Drawing the weights and preferences that a scenario does not give."""

import numpy as np
import pytest

import abm
from abm.scenario.population import draw_population

# Each of 5,000 users has three influencers, listed in the order 2, 0, 1.
FANS = abm.Network.from_edges(np.tile([2, 0, 1], 5000), np.repeat(np.arange(3, 5003), 3))


def weights_of(seed=0, **settings):
    return draw_population(abm.Scenario(FANS, **settings), seed).weights.reshape(-1, 3)


def test_by_default_the_order_of_the_file_makes_no_one_influential():
    assert weights_of().mean(axis=0) == pytest.approx([1 / 4] * 3, abs=0.01)
    assert weights_of().sum(axis=1).max() <= 1


def test_the_authors_scheme_halves_the_mean_weight_down_the_list():
    assert weights_of(weights="random-listed").mean(axis=0) == pytest.approx([1 / 4, 1 / 8, 1 / 2], abs=0.01)


@pytest.mark.parametrize(
    ("settings", "values"),
    [
        ({"weights": "in-degree", "influence": 0.6}, [0.2]),
        ({"world": "cascade"}, [1 / 3]),
        ({"world": "cascade", "weights": "trivalency"}, [0.001, 0.01, 0.1]),
        ({"world": "cascade", "weights": 0.5}, [0.5]),
        ({"world": "cascade", "weights": 0.5, "diffusion": "threshold"}, [1 / 3]),
    ],
)
def test_fixed_schemes_give_their_values(settings, values):
    assert np.unique(weights_of(**settings)) == pytest.approx(values)


def test_a_range_is_uniform():
    assert np.quantile(weights_of(weights=(0.1, 0.3)), [0, 0.25, 1]) == pytest.approx([0.1, 0.15, 0.3], abs=0.005)


def test_the_seed_draws_the_people_unless_the_scenario_fixes_them():
    assert not np.array_equal(weights_of(1), weights_of(2))
    assert np.array_equal(weights_of(1, population_seed=2), weights_of(2))


def test_redrawing_keeps_the_options_and_drops_the_people():
    given = abm.Scenario(abm.Network.from_edges([0], [1], [0.5]), [[0, 1], [1, 0]], options=["a", "b"], target="b")
    assert (given.drawn, given.redrawn().drawn) == ((), ("weights", "preferences"))
    assert given.redrawn().option_names == ("b", "a")


def test_a_scenario_is_not_changed_by_later_edits_to_its_preferences():
    preferences = np.array([[0.0, 1], [1, 0]])
    scenario = abm.Scenario(abm.Network.from_edges([0], [1]), preferences)
    preferences[:] = 0.5
    assert scenario.replace(budget=1).given_preferences.tolist() == [[0, 1], [1, 0]]


def cascade_weights(weights):
    network = abm.Network.from_edges([0, 1, 2, 0, 1], [3, 3, 3, 2, 2], weights)
    return sorted(draw_population(abm.Scenario(network, world="cascade", budget=1), 0).weights)


def test_rounding_past_1_changes_no_other_probability():
    assert cascade_weights([1.0000001, 0.9, 0.8, 0.7, 0.6]) == [0.6, 0.7, 0.8, 0.9, 1]


def test_an_outlier_among_probabilities_is_refused_by_its_row():
    with pytest.raises(abm.AbmError, match=r"row 2.*the weight is 80"):
        cascade_weights([0.9, 0.9, 80, 0.7, 0.6])


@pytest.mark.parametrize("counts", [[1, 1, 2, 1, 1], [2.5, 2.5, 5, 0.75, 0.75]])
def test_plain_counts_are_scaled(counts):
    assert cascade_weights(counts) == [0.25, 0.25, 0.5, 0.5, 0.5]


def test_the_description_says_where_a_constant_weight_was_not_used():
    network = abm.generate_network("small-world", 50, degree=4, mixing=0)
    assert abm.describe_scenario(abm.Scenario(network, weights=0.25))[1].startswith("Weights: 0.25. ")
    _, origin, note = abm.describe_scenario(abm.Scenario(network, weights=0.5))
    assert origin.startswith("Weights: 0.5, or less where")
    assert note.startswith("Scaled the in-weights of 50 of the users")


def test_a_file_nested_too_deeply_gets_a_message(tmp_path):
    (tmp_path / "deep.toml").write_text("budget = " + "[" * 5000 + "]" * 5000)
    with pytest.raises(abm.AbmError, match="nested too deeply"):
        abm.load_scenario(tmp_path / "deep.toml")


def test_a_copy_of_a_scenario_has_its_fingerprint():
    scenario = abm.Scenario(abm.Network.from_edges([0], [1]))
    assert scenario.replace(name="other").fingerprint == scenario.fingerprint
