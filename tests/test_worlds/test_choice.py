"""The choice world against a plain transcription of Algorithm 1."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import abm

pytestmark = pytest.mark.filterwarnings("ignore:.*can never be spent")

BASELINES = [
    *("none", "uniform", "random", "high-degree", "dgia-ipe", "dgia-ipe:pairs=edges"),
    *("haggle", "clairvoyant"),
    *("dbp-ucb", "dbp-ucb:variant=original", "k-mab", "k-mab:variant=original"),
]


class Scripted(abm.Policy):
    def __init__(self, script):
        self.script = script

    def allocate(self, observation):
        return self.script[(observation.step - 1) % len(self.script)]


def best(utilities, offer, tie_break):
    tied = [z for z, utility in enumerate(utilities) if utility >= max(utilities) - 1e-9]
    return 0 if offer > 1e-9 and utilities[0] >= max(utilities) - 1e-13 else tie_break if tie_break in tied else tied[0]


def algorithm_1(edges, preferences, budget, habit, script, tie_breaks):
    """Return the choices, payments and reward of each step, from lists and loops alone."""
    n = len(preferences)
    choices = [best(row, 0, tie_breaks[0][i]) for i, row in enumerate(preferences)]
    steps = []
    for (amounts, order), tie_break in zip(script, tie_breaks[1:], strict=True):
        last, choices, paid, remaining, reward = choices, [0] * n, [0.0] * n, budget, 0
        for i in order:
            offer = min(amounts[i], 1, remaining)
            utilities = [
                liking
                + sum(w for (j, to), w in sorted(edges.items()) if to == i and last[j] == z)
                + habit * (last[i] == z)
                for z, liking in enumerate(preferences[i])
            ]
            utilities[0] += offer
            choices[i] = best(utilities, offer, tie_break[i])
            alpha = 1 if choices[i] == 0 else -1
            if alpha == 1:
                paid[i] = offer
                remaining -= offer
            balance = sum(j == i for j, _ in edges) - sum(to == i for _, to in edges)
            reward += alpha * (1 + balance / n) + (alpha + 1) / 2 * ((budget - offer) / budget if budget else 1)
        steps.append((choices, paid, reward))
    return steps


# Tenths make ties that rounding decides, and quarters make exact ones.
shares = st.integers(0, 10).map(lambda k: k / 10) | st.integers(0, 4).map(lambda k: k / 4) | st.floats(0, 1)


@st.composite
def campaigns(draw):
    n, n_options = draw(st.integers(1, 7)), draw(st.integers(2, 4))
    user = st.integers(0, n - 1)
    edges = {pair: share / n for pair, share in draw(st.dictionaries(st.tuples(user, user), shares)).items()}
    preferences = [[draw(shares) for _ in range(n_options)] for _ in range(n)]
    script = [([1.5 * draw(shares) for _ in range(n)], draw(st.permutations(range(n)))) for _ in range(5)]
    return edges, preferences, draw(st.sampled_from([0, 0.3, 1, 2.5, 100])), draw(st.sampled_from([0, 0.25])), script


def check_against_algorithm_1(edges, preferences, budget, habit, script, engine):
    sources, targets = [j for j, _ in edges], [i for _, i in edges]
    network = abm.Network.from_edges(sources, targets, list(edges.values()), len(preferences), self_loops=True)
    scenario = abm.Scenario(network, preferences, budget=budget, habit=habit, steps=len(script))
    result = abm.run(scenario, Scripted([abm.Offers(*step) for step in script]), engine=engine, history=True)
    expected = algorithm_1(edges, preferences, budget, habit, script, result.log.choices.tolist())
    for step, (choices, paid, reward) in enumerate(expected, 1):
        users, row = result.history.query(f"step == {step}"), result.steps.iloc[step]
        assert users["choice"].cat.codes.tolist() == choices
        assert users["paid"].tolist() == paid
        assert (row.adopters, row.spent, row.reward) == pytest.approx((choices.count(0), sum(paid), reward))


@pytest.mark.parametrize("engine", ["numba", "mesa"])
@given(campaigns())
def test_each_engine_follows_algorithm_1(engine, campaign):
    check_against_algorithm_1(*campaign, engine)


@pytest.mark.parametrize("habit", [0, 0.1])
def test_updating_only_the_touched_users_changes_nothing(habit):
    rng = np.random.default_rng(0)
    edges = {tuple(pair): 0.1 * rng.random() for pair in rng.integers(100, size=(200, 2)).tolist()}
    # One user at a time is paid, so few change at each step.
    script = [(np.eye(100)[rng.integers(100)].tolist(), list(range(100))) for _ in range(25)]
    check_against_algorithm_1(edges, rng.random((100, 3)).tolist(), 2, habit, script, "numba")


@pytest.mark.parametrize("policy", BASELINES)
@given(
    users=st.integers(1, 40),
    degree=st.sampled_from([0, 2, 6]),
    settings=st.fixed_dictionaries(
        {
            "budget": st.sampled_from([0, 0.004, 0.7, 3, 1000]),
            "options": st.sampled_from([2, 4, 1000]),
            **{name: st.sampled_from([0, 0, 0.1]) for name in ("noise", "drift", "habit")},
        }
    ),
    seed=st.integers(0, 99),
)
def test_engines_agree_and_no_policy_overspends(policy, users, degree, settings, seed):
    scenario = abm.Scenario(abm.generate_network("random", users, degree=degree, seed=seed), steps=6, **settings)
    fast, agents = (abm.run(scenario, policy, seed, engine, history=True) for engine in ("numba", "mesa"))
    assert fast.steps.equals(agents.steps)
    for ours, theirs in zip(fast.snapshots, agents.snapshots, strict=True):
        assert np.array_equal(ours.choices, theirs.choices)
        assert np.array_equal(ours.offers, theirs.offers)
        assert ours.offers[ours.choices == 0].sum() <= scenario.budget * (1 + 1e-12)
        assert 0 <= ours.offers.min() <= ours.offers.max() <= 1


@pytest.mark.skipif(numba.config.NUMBA_NUM_THREADS < 2, reason="needs two threads")
@pytest.mark.parametrize("policy", ["uniform", "dgia-ipe:pairs=edges"])
def test_the_number_of_threads_changes_nothing(policy):
    scenario = abm.Scenario(abm.generate_network("scale-free", 300_000, degree=4), budget=9000, steps=4)
    try:
        numba.set_num_threads(1)
        one = abm.run(scenario, policy)
    finally:
        numba.set_num_threads(numba.config.NUMBA_NUM_THREADS)
    many = abm.run(scenario, policy)
    assert one.steps.equals(many.steps)
    assert one.users.equals(many.users)


def strangers(n_users, preferences, **settings):
    return abm.Scenario(abm.Network.from_edges([], [], n_users=n_users), [preferences] * n_users, **settings)


def test_noise_gives_logit_choices():
    liking = np.array([0.2, 0.5, 0.6])
    choices = abm.run(strangers(40_000, liking, noise=0.3, steps=1), "none").snapshots[-1].choices
    assert np.bincount(choices) / 40_000 == pytest.approx(np.exp(liking / 0.3) / np.exp(liking / 0.3).sum(), abs=0.01)


def test_drift_is_a_random_walk_that_stays_in_bounds():
    model = abm.IncentiveModel(strangers(20_000, [0.5, 1.0], drift=0.02, steps=8), "none")
    model.run_model()
    middle, edge = model.world.preferences.T
    assert middle.std() == pytest.approx(0.02 * 9**0.5, rel=0.03)
    assert edge.max() <= 1
    assert (1 - edge).mean() == pytest.approx(0.06 * (2 / np.pi) ** 0.5, rel=0.03)  # the mean of a half-normal


def test_policies_meet_the_same_noise_whatever_they_draw():
    scenario = strangers(200, [0.5, 0.5], noise=0.2, drift=0.1, budget=0, steps=5)
    assert abm.run(scenario, "random").users.equals(abm.run(scenario, "none").users)


def test_the_default_order_favours_no_one_and_listed_serves_the_first():
    def served(order, seed):
        result = abm.run(strangers(10, [0, 0.5], budget=1, steps=1, order=order), Scripted([np.ones(10)]), seed)
        return result.users["paid"].idxmax()

    assert {served("listed", seed) for seed in range(5)} == {0}
    assert {served("shuffled", seed) for seed in range(80)} == set(range(10))


@pytest.mark.parametrize("engine", ["numba", "mesa"])
@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ([0, np.nan, 0], "offered NaN to user 1"),
        ([0, 0, -0.5], "offered -0.5 to user 2"),
        ([np.inf, 0, 0], "offered inf to user 0"),
        ([0, 0], r"shape \(2,\)"),
        ([[0], [0], [0]], r"shape \(3, 1\)"),
        (0.5, r"shape \(\)"),
        (None, "returned None"),
        (["a", "b", "c"], "should be numbers"),
        *((abm.Offers([0, 0, 0], order), "permutation") for order in ([0, 0, 1], [0, 1], [0, 1, 3], [-1, 0, 1])),
        (abm.Offers([0, 0, 0], [0.0, 1.0, 2.0]), "permutation"),
        (abm.Quotes(lambda user, remaining: -1, print), "offered -1.0"),
        (abm.Quotes(lambda user, remaining: None, print), "offered None"),
    ],
)
def test_a_bad_answer_from_a_policy_is_named(engine, answer, message):
    with pytest.raises(abm.AbmError, match=message):
        abm.run(strangers(3, [0, 1]), Scripted([answer]), engine=engine)


def test_a_policy_may_reuse_the_array_it_returns():
    amounts = np.full(3, 5.0)
    result = abm.run(strangers(3, [0, 0.5], budget=1.5, steps=2, order="listed"), Scripted([amounts]))
    amounts += 1
    assert amounts.tolist() == [6, 6, 6]
    assert result.users["paid"].tolist() == [1, 0.5, 0]
