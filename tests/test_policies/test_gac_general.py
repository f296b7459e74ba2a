"""gac-general: its networks, its critic's targets, its training and its shipped weights."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import abm
from abm.inference import ChanceTable, NormalPrices
from policies.gac import GacGeneral
from policies.gac.general import hindsight
from policies.gac.general.inputs import InputReader, normal_prices_from
from policies.gac.general.networks import FEATURE_MASK, critic, new_weights
from policies.gac.general.policy import Schedule, read_general
from policies.gac.library import SHIPPED

TERMS = {"money_scale": 40, "vouchers": [5, 10, 20], "delivery": "together", "budget": None, "total_budget": 2400}


def scenario_of(generator="scale-free", size=300, **settings):
    network = abm.generate_network(generator, size, degree=6, seed=31)
    return abm.Scenario(network, **{"budget": 5, "steps": 12} | settings)


def adopters(scenario, policy, seeds=(0,)):
    return np.mean([abm.run(scenario, policy, seed).steps["adopters"][1:].mean() for seed in seeds])


def offers(scenario, policy):
    return abm.run(scenario, policy, history=True).log.offers


@pytest.mark.parametrize(("scenario", "least"), [("dolphins", 57), ("twitter", 228), ("wiki-vote", 780)])
def test_with_no_practice_it_beats_the_authors_weights_on_the_papers_networks(paper_data, scenario, least):
    result = abm.run(scenario, "gac-general")
    assert result.steps["adopters"][1:].mean() >= least
    assert (result.practice_steps, result.privileged) == (0, ())


@pytest.mark.parametrize("settings", [{"options": 9}, {"noise": 0.1, "habit": 0.2, "options": 2}, TERMS], ids=str)
def test_it_gains_about_what_bayes_does_and_more_than_haggle(settings):
    none, haggle, bayes, general = (
        adopters(scenario_of(**settings), name, range(4)) for name in ("none", "haggle", "bayes", "gac-general")
    )
    assert general - none > 0.95 * (bayes - none)
    assert general > haggle


def test_it_is_bayes_with_an_untrained_actor_and_not_with_the_shipped_one():
    untrained = GacGeneral.with_weights(new_weights(np.random.default_rng(0)))
    expected = offers(scenario_of(steps=4), "bayes")
    np.testing.assert_allclose(offers(scenario_of(steps=4), untrained), expected, atol=1e-5)
    assert np.abs(offers(scenario_of(steps=4), "gac-general") - expected).max() > 0.01


def test_the_unit_of_money_changes_no_offer():
    in_cents = offers(scenario_of(budget=5 * 128, money_scale=128, steps=4), "gac-general")
    np.testing.assert_allclose(in_cents / 128, offers(scenario_of(steps=4), "gac-general"), atol=1e-6)


def test_it_keeps_the_contract():
    abm.testing.check_policy("gac-general")


def test_a_comparison_on_ones_own_network_shows_it_without_torch(tmp_path):
    (tmp_path / "edges.csv").write_text("".join(f"{user},{(3 * user + 1) % 20}\n" for user in range(20)))
    code = """
import sys, abm
assert "gac-general" in " ".join(abm.compare(abm.load_scenario("edges.csv", steps=3), iterations=1).summary["policy"])
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)


def test_its_towers_are_pytorch_geometrics_graphsage():
    torch, geometric = pytest.importorskip("torch"), pytest.importorskip("torch_geometric.nn")
    rng = np.random.default_rng(0)
    network = abm.generate_network("random", 30, degree=2, directed=True)
    observation, weights = abm.Rehearsal(abm.Scenario(network)).begin(0).observe(), new_weights(rng)
    prices = NormalPrices(rng.normal(0, 0.3, 30), rng.random(30) / 4, np.zeros(30), np.ones(30), 0.01)
    inputs = InputReader(observation.network).read(observation, prices, 1 + rng.random(30), 1)

    edges = torch.tensor(np.array([observation.network.sources, observation.network.targets]), dtype=torch.long)
    own, towers = torch.tensor(inputs.users), []
    for name, flow in (("in", "source_to_target"), ("out", "target_to_source")):
        root, neighbours = torch.tensor(weights[f"critic.{name}.weight"]).split(own.shape[1])
        layer = geometric.SAGEConv(own.shape[1], root.shape[1], bias=False, flow=flow)
        padded = torch.vstack([neighbours, torch.zeros(len(root) - len(neighbours), root.shape[1])])
        layer.load_state_dict({"lin_r.weight": root.T, "lin_l.weight": padded.T})
        towers.append(layer(own, edges).numpy(force=True))
    local = np.maximum(np.hstack(towers) + inputs.campaign @ weights["critic.whole.weight"], 0)
    expected = np.maximum(local @ weights["critic.hidden.weight"], 0) @ weights["critic.values.weight"]
    np.testing.assert_allclose(critic(weights, inputs), expected, atol=1e-6)


def test_in_hindsight_an_adopter_is_worth_what_they_save_on_a_follower(monkeypatch):
    """User 0 sways user 1 by 0.2 and adopts, so user 1's price is 0.3 and not 0.7. User 1 is overpaid by 0.1."""
    monkeypatch.setattr(hindsight, "SMOOTHING", 0)
    network, sure = abm.Network.from_edges([0], [1]).topology, np.zeros(2)
    first = hindsight.Step(np.array([[0.9, 0.1], [0.1, 0.8]]), sure, 0.8, np.array([0, 1]), np.zeros(2))
    second = hindsight.Step(np.array([[0.9, 0.1], [0.3, 0.6]]), sure, 0.8, np.array([0, 0]), np.array([0, 0.4]))
    last, before = hindsight.values([first, second], network, np.array([0.2]), habit=0)
    assert last[:, 0].tolist() == [1, 1]
    assert before[:, 0] == pytest.approx([1 + 0.4 / 0.8, 1])
    missed, overpaid = 1 - 0.7 / 0.8, 0.1 / 0.8
    assert before[:, 1] - hindsight.LEAST_REGRET == pytest.approx([0, missed + 0.9 * overpaid])


def test_the_prices_behind_a_table_give_its_chances():
    table = ChanceTable(np.array([0, 5, 20.0]), np.array([[0.1, 0.2, 0.6], [0.5, 0.7, 0.8]]))
    prices, _ = normal_prices_from(table)
    np.testing.assert_allclose([prices.chances(0.0), prices.chances(20.0)], table.chances[:, [0, 2]].T)


def test_a_stopped_training_resumes_to_the_same_file_and_spares_others(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    from policies.gac.general import training

    def stop(progress):
        raise KeyboardInterrupt

    monkeypatch.setattr(training, "CAMPAIGNS_BETWEEN_SAVES", 1)
    plan = Schedule(seed=1, critic_campaigns=2, actor_campaigns=2)
    training.train(tmp_path / "whole", plan, print)
    with pytest.raises(KeyboardInterrupt):
        training.train(tmp_path / "parts", plan, stop)
    assert read_general(tmp_path / "parts").record.actor_campaigns == 1
    training.train(tmp_path / "parts", plan, print)
    assert (tmp_path / "parts").read_bytes() == (tmp_path / "whole").read_bytes()
    with pytest.raises(abm.AbmError, match="another training"):
        training.train(tmp_path / "parts", plan.model_copy(update={"seed": 2}), print)
    trained = abm.make_policy("gac-general", checkpoint=tmp_path / "whole")
    assert not np.array_equal(offers(scenario_of(), trained), offers(scenario_of(), "bayes"))


def test_the_actors_training_finds_a_known_best(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    from policies.gac.general import training

    rng = np.random.default_rng(0)
    best = rng.choice([-0.2, 0.2], FEATURE_MASK.shape) * FEATURE_MASK

    def noisy_score(scenario, policy):
        return (
            0 if policy == "none" else 100 - 20 * np.square(policy._weights["actor.weight"] - best).sum() + rng.normal()
        )

    monkeypatch.setattr(training, "_trained_critic", lambda plan: new_weights(rng))
    monkeypatch.setattr(training, "draw_scenario", lambda rng: None)
    monkeypatch.setattr(training, "_adopters", noisy_score)
    training.train(tmp_path / "weights", Schedule(seed=0, critic_campaigns=1, actor_campaigns=1500), lambda _: None)
    np.testing.assert_allclose(read_general(tmp_path / "weights").arrays["actor.weight"], best, atol=0.06)


def test_the_weights_of_one_kind_of_gac_are_refused_by_the_other():
    for name, file in (("gac-general", "dolphins.gac-large"), ("gac-large", "gac-general")):
        with pytest.raises(abm.AbmError, match="for this policy"):
            abm.make_policy(name, checkpoint=SHIPPED / f"{file}.safetensors")


@pytest.fixture(scope="module")
def fit():
    from benchmarks.studies.campaigns import Plan, Town, fit_of

    return fit_of(Town(Plan(people=300), 0).pilot())


@pytest.mark.parametrize("policy", ["gac-general", "gac-large:updates=60"])
def test_it_advises_a_real_campaign_better_than_a_lottery(fit, policy, tmp_path, monkeypatch):
    monkeypatch.setenv("ABM_CACHE_DIR", str(tmp_path))
    if "large" in policy:
        pytest.importorskip("torch")
    terms = {"total_budget": 1800, "steps": 6, "vouchers": [5, 10, 20]}
    advice = fit.advise(policy, **terms)
    assert set(advice["offer"]) <= {0, 5, 10, 20}
    assert abm.make_policy(policy).training_seconds(abm.Rehearsal(fit.scenario(**terms), 1)) is None
    assert not list(tmp_path.rglob("*.safetensors*")), "nothing about real people is left behind"
    assert not advice["offer"].equals(fit.advise("bayes", **terms)["offer"])

    def gain_for_money(offers):
        chances = fit.chances(offers)
        return ((chances - advice["chance_unpaid"]) * advice["reach"]).sum() / (chances * offers).sum()

    assert gain_for_money(advice["offer"]) > 1.3 * gain_for_money(pd.Series(10, advice.index))


def test_practice_on_a_fitted_scenario_meets_new_people_in_each_episode(fit):
    scenario = fit.scenario(budget=100, steps=4, population_seed=3)
    practice = abm.Rehearsal(scenario, 0)
    assert practice.population_id == abm.Rehearsal(scenario.replace(population_seed=None), 1).population_id
    # Where the log's last answers were lost, they are drawn along with the people.
    starts = [practice.begin(seed).observe().choices.tolist() for seed in (0, 0, 1)]
    assert starts[0] == starts[1] != starts[2]


def test_no_offer_is_above_what_the_provider_says_that_an_adopter_is_worth():
    strangers = abm.Scenario(abm.Network.from_edges([0], [1], n_users=500), budget=100, steps=30)
    offers = abm.run(strangers, "gac-general:adopter_value=0.1", history=True).log.offers[:, 1:]  # who reach nobody
    assert 0.05 < offers.max() <= 0.1
