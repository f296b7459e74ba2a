import itertools

import numpy as np
import pandas as pd
import pytest

import abm
from policies.cmab_im import feedback, strategies
from policies.cmab_im.arms import Arms, same_prior
from policies.cmab_im.exposure import timed_cascade
from policies.cmab_im.prior import PriorLearner

STRATEGIES = ["optimistic", "exploit", "epsilon-greedy", "cucb", "thompson", "explore"]


def cascades(users=300, **settings):
    network = abm.generate_network("communities", users, degree=4, directed=True)
    return abm.Scenario(network, **{"world": "cascade", "budget": 5, "weights": "random"} | settings)


def fan_in(times):
    """Every user but the last leads to the last."""
    n_parents, times = len(times) - 1, np.array(times)
    network = abm.Network.from_edges(range(n_parents), [n_parents] * n_parents).topology
    return timed_cascade(network, times, np.ones(len(times), dtype=bool))


def arms_with(successes, trials, network=None):
    network = network or abm.Network.from_edges([0] * len(trials), range(1, len(trials) + 1)).topology
    arms = Arms(network, same_prior(network.n_users, 0, 0))
    arms.add(np.arange(len(trials)), np.array(successes, float), np.array(trials, float))
    arms.squares[:] = successes
    return arms


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.filterwarnings("error")
def test_every_combination_spends_its_budget_and_estimates_probabilities(strategy):
    scenarios = [cascades(30, steps=7), cascades(30, steps=7, diffusion="threshold")]
    scenarios.append(cascades(30, steps=7, world="choice"))
    for scenario, kind, prior in itertools.product(
        scenarios, ["shared", "edge", "node", "likelihood"], ["learned", "none", (1, 19)]
    ):
        if (scenario.world, kind) != ("choice", "edge"):
            policy = abm.make_policy("cmab-im", strategy=strategy, feedback=kind, prior=prior)
            spent = abm.run(scenario, policy).steps.spent
            assert (spent == 5).all() if scenario.world == "cascade" else spent.max() > 0
            assert 0 <= policy.estimated_weights().min() <= policy.estimated_weights().max() <= 1


@pytest.mark.parametrize("world", ["cascade", "choice"])
@pytest.mark.parametrize("budget", [0, 3])
@pytest.mark.parametrize("weights", [[], [0, 0], [1, 1]])
@pytest.mark.filterwarnings("error")
def test_runs_without_edges_budget_or_doubt(weights, budget, world):
    network = abm.Network.from_edges([0, 1][: len(weights)], [1, 2][: len(weights)], weights, n_users=3)
    for strategy in STRATEGIES:
        steps = abm.run(
            abm.Scenario(network, world=world, budget=budget, steps=4), f"cmab-im:strategy={strategy}"
        ).steps
        assert steps.spent.between(0, budget).all()


def test_edge_feedback_counts_the_rounds_in_which_the_source_was_active():
    scenario, policy = cascades(40, steps=30), abm.make_policy("cmab-im:feedback=edge:prior=[2,6]")
    model, (live, tried) = abm.IncentiveModel(scenario, policy), np.zeros((2, scenario.network.n_edges))
    while model.running:
        model.step()
        live += model.provider.outcome.privileged["live_edges"]
        tried += model.provider.outcome.adopted[scenario.network.topology.sources]
    estimates, truth = (live + 2) / (tried + 8), model.world.population.weights
    assert policy.estimated_weights() == pytest.approx(estimates)
    assert model.result().steps.error.iloc[-1] == pytest.approx(
        np.linalg.norm(estimates - truth) / np.linalg.norm(truth)
    )


def test_random_credit_goes_to_one_timely_parent():
    exposure, rng = fan_in([0, 1, 1, 2, 2]), np.random.default_rng(0)
    successes, trials = np.transpose([feedback.random_credit(exposure, rng) for _ in range(1000)], (1, 0, 2))
    assert (successes.sum(axis=1) == 1).all()
    assert successes.mean(axis=0) == pytest.approx([0, 0.5, 0.5, 0], abs=0.06)
    assert (trials == 1).all()


@pytest.mark.parametrize("chances", [[0.1, 0.1], [0.02, 0.05, 0.1], [0.05, 0.3, 0.3, 0.2, 0.1], [0.3] * 4, [0.4]])
def test_random_credit_errs_within_the_papers_bound(chances):
    """Many separate users, each with K seeded parents, in one round of the real world."""
    copies, k, low, high = 20_000, len(chances), min(chances), max(chances)
    parents = np.arange(copies * k)
    network = abm.Network.from_edges(parents, copies * k + parents // k, np.tile(chances, copies))

    class Parents(abm.Policy):
        worlds, needs = ("cascade",), ("live_edges",)

        def allocate(self, observation):
            return abm.Offers.to_seeds(parents, network.n_users)

    model = abm.IncentiveModel(abm.Scenario(network, world="cascade", budget=copies * k), Parents())
    (outcome,) = model.world.settle(Parents().allocate(None))
    exposure = timed_cascade(network.topology, outcome.times, outcome.observed)
    credited, _ = feedback.random_credit(exposure, np.random.default_rng(0))
    wrong = (credited != outcome.privileged["live_edges"][exposure.edges]).reshape(copies, k).mean(axis=0)
    bound = (1 - low) * (1 - (1 - high) ** (k - 1)) / k + (1 - 1 / k) * high
    noise = 3 * np.sqrt(bound / copies)
    assert wrong.max() <= bound + noise
    assert wrong.min() >= bound - noise or low < high  # with equal probabilities, the bound is exact


def test_shared_credit_is_the_chance_of_being_the_only_live_parent():
    star = abm.Network.from_edges(range(4), [4] * 4).topology
    arms = arms_with([9, 5, 2, 9], [10] * 4, star)
    feedback.SharedCredit(arms, threshold=False).add(fan_in([0, 1, 1, 2, 2]))
    successes, trials = arms.successes - [9, 5, 2, 9], arms.trials - 10
    only_live = np.array([0.5 * 0.8, 0.2 * 0.5]) / (1 - 0.5 * 0.8)
    assert successes == pytest.approx([0, *only_live, 0], abs=1e-5)
    assert trials == pytest.approx([1, *only_live, 0], abs=1e-5)


@pytest.mark.parametrize("diffusion", ["independent", "threshold"])
def test_shared_credit_finds_the_weights_of_parents_who_often_act_together(diffusion):
    weights = [0.7, 0.6, 0.8, 0.1, 0.5, 0.3]
    network = abm.Network.from_edges([0, 0, 0, 1, 2, 3], [1, 2, 3, 4, 4, 4], weights)
    policy = abm.make_policy("cmab-im")
    abm.run(abm.Scenario(network, world="cascade", budget=1, steps=3000, diffusion=diffusion), policy)
    assert policy.estimated_weights() == pytest.approx(weights, abs=0.07)


def test_likelihood_takes_adagrad_steps_up_the_papers_objective():
    def objective(rates, times):
        early, timely = times[:-1] < times[-1] - 1, times[:-1] == times[-1] - 1
        return -rates.sum() if times[-1] < 0 else -rates[early].sum() + np.log(1 - np.exp(-rates[timely].sum()))

    learner, rng = feedback.Likelihood(3), np.random.default_rng(0)
    rates, squares = np.full(3, 0.85), np.full(3, np.expm1(0.1) ** -2)
    trials = np.full(3, 998)  # after which the slope is exact down to a rate of 0.1
    assert learner.ascend(fan_in([0, 0, 0, 1]), trials) == pytest.approx(1 - np.exp(-rates))
    for _ in range(25):
        times = np.array([*rng.permutation([0, 1, 1]), rng.choice([-1, 1, 2, 2])])
        slope = np.array(
            [objective(rates + nudge, times) - objective(rates - nudge, times) for nudge in 1e-7 * np.eye(3)]
        )
        squares += (slope / 2e-7) ** 2
        rates = np.maximum(rates + 0.85 * slope / 2e-7 / np.sqrt(squares), 0)
        assert learner.ascend(fan_in(times), trials) == pytest.approx(1 - np.exp(-rates), rel=1e-4)


def test_cucb_adds_the_confidence_radius_up_to_the_cap():
    bounds = strategies.upper_bounds(arms_with([10, 0, 3], [1000, 0, 4]), round_=50, cap=0.2)
    assert bounds == pytest.approx([0.01 + np.sqrt(3 * np.log(50) / 2000), 0.2, 0.2])


def test_thompson_draws_from_the_beta_posterior():
    arms = arms_with([3] * 20_000 + [0, 0, 5], [10] * 20_000 + [0, 5, 5])
    drawn = strategies.posterior_draw(arms, np.random.default_rng(0))
    assert (drawn[:-3].mean(), drawn[:-3].var()) == pytest.approx((0.3, 0.3 * 0.7 / 11), rel=0.03)
    assert drawn[-3:].tolist() == [0, 0, 1]


def test_exploration_values_users_with_untried_edges():
    network = abm.Network.from_edges([0, 0, 1], [1, 2, 2]).topology
    assert strategies.exploration_values(arms_with([0, 0, 0], [0, 3, 1], network)).tolist() == [1.25, 0.5, 0]


def test_epsilon_greedy_explores_at_first_and_ever_less():
    star = abm.Network.from_edges([0] * 199, range(1, 200))
    rounds = abm.Scenario(star, world="cascade", budget=1, steps=200)
    explored = abm.run(rounds, "cmab-im:strategy=epsilon-greedy:exploration=20").steps.regret > 0
    assert explored[:20].sum() >= 19
    assert explored[20:].sum() == pytest.approx(20 * np.log(10), abs=18)


@pytest.mark.parametrize("pattern", ["in-degree", "out-degree", "by source", "by target", "constant", "none"])
def test_the_learned_prior_finds_whatever_pattern_there_is(pattern):
    links, rng = abm.generate_network("scale-free", 1500).topology, np.random.default_rng(0)
    truth = {
        "in-degree": 1 / links.in_degree[links.targets],
        "out-degree": np.where(links.out_degree[links.sources] % 64 < 12, 0.02, 0.2),
        "by source": rng.choice([0.01, 0.3], 1500)[links.sources],
        "by target": rng.choice([0.01, 0.3], 1500)[links.targets],
        "constant": np.full(links.n_edges, 0.2),
        "none": rng.beta(1, 4, links.n_edges),
    }[pattern]
    trials = rng.integers(0, 12, links.n_edges)
    successes = rng.binomial(trials, truth)
    arms, learner = arms_with(successes, trials, links), PriorLearner(links)
    for _ in range(4):
        arms.prior = learner.refit(arms)
    # The best that one Beta prior for all edges could do, if it were told their true mean and variance.
    strength = truth.mean() * (1 - truth.mean()) / max(truth.var(), 1e-4) - 1
    one_prior = (successes + strength * truth.mean()) / (trials + strength)
    allowed = {"constant": 0.01**2, "none": 1.03 * np.mean((one_prior - truth) ** 2)}
    assert np.mean((arms.estimates() - truth) ** 2) < allowed.get(pattern, 0.5 * np.mean((one_prior - truth) ** 2))


@pytest.mark.parametrize("diffusion", ["independent", "threshold"])
def test_the_default_beats_high_degree_and_the_papers_node_learner(diffusion):
    rivals = ["high-degree", "cmab-im:strategy=exploit:feedback=node:prior=[1,19]"]
    ours, *theirs = (
        pd.concat(abm.run(cascades(diffusion=diffusion), policy, seed).steps for seed in range(2))
        for policy in ["cmab-im", *rivals]
    )
    assert ours.regret.mean() < 0.6 * min(steps.regret.mean() for steps in theirs)
    assert ours.error.iloc[-1] < 0.8 * theirs[1].error.iloc[-1]


def test_the_default_has_little_regret_on_nethept(paper_data):
    assert abm.run("nethept", "cmab-im", steps=60).steps.regret.mean() < 25  # high degree has about 120


@pytest.mark.parametrize(("name", "best_baseline"), [("dolphins", 40.48), ("twitter", 161.29), ("wiki-vote", 416.70)])
def test_beats_the_gac_papers_baselines_in_the_choice_world(paper_data, name, best_baseline):
    assert abm.run(name, "cmab-im").steps.adopters[1:].mean() > best_baseline


def test_in_the_choice_world_it_learns_a_price_and_credits_the_follower():
    pair = abm.Network.from_edges([0, 0], [1, 2], [0.9, 0.01])
    scenario, policy = abm.Scenario(pair, [[0.2, 0.5], [0.1, 0.9], [0, 1]], budget=0.5), abm.make_policy("cmab-im")
    history = abm.run(scenario, policy, history=True).history.query("step > 100 and user == 0")
    assert history.adopted.mean() > 0.5
    assert history.offer.mean() == pytest.approx(0.3, abs=0.05)
    assert policy.estimated_weights()[0] > 0.5 > policy.estimated_weights()[1]


def test_a_policy_can_be_run_again():
    policy = abm.make_policy("cmab-im")
    pd.testing.assert_frame_equal(*(abm.run(cascades(50, steps=30), policy).steps for _ in range(2)), check_exact=True)


@pytest.mark.parametrize(
    ("policy", "complaint"),
    [
        ("cmab-im:feedback=edge", "no live edges"),
        ("cmab-im:prior=[0,1]", "prior"),
        ("cmab-im:strategy=greedy", "strategy"),
        ("cmab-im:strategy=cucb:cap=2", "cap"),
    ],
)
def test_bad_options_are_explained(policy, complaint):
    with pytest.raises(abm.AbmError, match=complaint):
        abm.run("karate", policy)
