"""No policy can break a term, whatever it returns, and the engines agree under every one."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import abm

pytestmark = pytest.mark.filterwarnings("ignore:.*can never be spent")

STEPS = 6
LEARN_NOTHING_FIRST = ["uniform", "random", "high-degree", "haggle", "dbp-ucb", "k-mab", "dgia-ipe", "clairvoyant"]


class Wild(abm.Policy):
    """Asks for anything, in any form, and lies about its chances."""

    def allocate(self, observation):
        rng, n = self.rng, observation.network.n_users
        amounts = rng.choice([0, 0.3, 1, 7, 1e6]) * rng.random(n) ** rng.choice([0, 1, 4])
        order = rng.permutation(n) if rng.random() < 0.5 else None
        if rng.random() < 0.3:
            return abm.Quotes(lambda user, remaining: amounts[user], lambda *answer: None, order)
        chances = [None, np.zeros(n), rng.random(n)][rng.integers(3)]
        return abm.Offers(amounts, order, chances, [None, 0, 1e9, np.inf][rng.integers(4)])


class Fixed(abm.Policy):
    def __init__(self, amount, **more):
        self.amount, self.more, self.budgets = amount, more, []

    def allocate(self, observation):
        self.budgets.append(observation.budget)
        return abm.Offers(np.full(observation.network.n_users, self.amount), **self.more)


def strangers(n_users, price=0.25, **terms):
    network = abm.Network.from_edges([], [], n_users=n_users)
    return abm.Scenario(network, [[0.5, 0.5 + price]] * n_users, **{"order": "listed"} | terms)


@st.composite
def scenarios(draw):
    n, scale = draw(st.integers(2, 25)), draw(st.sampled_from([1, 1, 0.1, 30]))
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    joins = rng.integers(-3, 4, n).clip(0)
    users = pd.DataFrame(
        {"user": range(n), "ok": np.arange(n) % 3 != 1, "in": joins, "out": joins + rng.integers(9, size=n)}
    )
    sums = st.sampled_from([0.6 * scale, 2 * scale, 10 * scale])
    optional = {
        "total_budget": sums,
        "paid_steps": st.integers(0, STEPS + 1),
        "vouchers": st.sampled_from([[0.2 * scale], [0.1 * scale, 0.3 * scale, 0.6 * scale]]),
        "delivery": st.just("together"),
        "reorder": st.just("forbidden"),
        "eligible": st.just("ok"),
        "joins": st.just("in"),
        "leaves": st.just("out"),
        "noise": st.just(0.1),
        "habit": st.just(0.25),
        "preferences": st.just(rng.integers(5, size=(n, 4)) / 4),
        "rivals": st.sampled_from([[Wild], ["k-mab", "clairvoyant"]]).map(
            lambda policies: [{"option": f"option {at}", "policy": each} for at, each in enumerate(policies, 1)]
        ),
    }
    terms = draw(st.fixed_dictionaries({}, optional=optional))
    if "total_budget" not in terms or draw(st.booleans()):
        terms["budget"] = draw(sums | st.lists(sums | st.just(0), min_size=1, max_size=STEPS))
    network = abm.generate_network("random", n, degree=3, seed=n)
    return abm.Scenario(network, users=users, steps=STEPS, money_scale=scale, **terms)


def check_terms(result):
    scenario, users = result.scenario, result.scenario.users
    offers, choices, step = result.log.offers[1:], result.log.choices[1:], np.arange(1, STEPS + 1)
    present = np.ones(offers.shape, dtype=bool)
    if scenario.joins:
        present &= users["in"].to_numpy() <= step[:, None]
    if scenario.leaves:
        present &= step[:, None] < users["out"].to_numpy()
    assert np.array_equal(choices != abm.UNKNOWN, present)
    assert not offers[~present].any()
    assert not scenario.eligible or not offers[:, ~users["ok"].to_numpy()].any()
    assert set(offers.flat) <= {0, *scenario.vouchers} if scenario.vouchers else offers.max() <= scenario.money_scale

    budgets = np.full(STEPS, np.inf)
    if scenario.budget is not None:
        budgets = np.append(np.ravel(scenario.budget), np.zeros(STEPS))[:STEPS]
        budgets = budgets if isinstance(scenario.budget, tuple) else np.full(STEPS, scenario.budget)
    budgets[STEPS if scenario.paid_steps is None else scenario.paid_steps :] = 0
    whole = min(budgets.sum(), np.inf if scenario.total_budget is None else scenario.total_budget)
    spent = (offers * (choices == 0)).sum(axis=1)
    assert result.steps["spent"][1:].to_numpy() == pytest.approx(spent)
    assert not offers[budgets == 0].any()
    if scenario.delivery == "in-turn":
        assert (spent <= budgets * (1 + 1e-9)).all()
    assert spent.sum() <= whole * (1.01 if scenario.delivery == "together" else 1) * (1 + 1e-9)


def check_both_engines(scenario, policy, seed):
    fast, agents = (abm.run(scenario, policy, seed, engine, history=True) for engine in ("numba", "mesa"))
    check_terms(fast)
    pd.testing.assert_frame_equal(fast.steps, agents.steps, check_exact=True)
    assert np.array_equal(fast.log.choices, agents.log.choices)
    assert np.array_equal(fast.log.offers, agents.log.offers)


@settings(max_examples=150)
@given(scenarios(), st.integers(0, 99))
def test_no_answer_breaks_a_term_and_the_engines_agree(scenario, seed):
    check_both_engines(scenario, Wild, seed)


class Fickle(abm.UserAgent):
    def choose(self, offer):
        return self.random.randrange(4)


@given(scenarios())
def test_no_agent_breaks_a_term(scenario):
    check_terms(abm.run(scenario, Wild, agent_class=Fickle, history=True))


@pytest.mark.parametrize("policy", [*LEARN_NOTHING_FIRST, "bayes", "cmab-im"])
@settings(max_examples=15)
@given(scenarios())
def test_built_in_policies_work_under_every_term(policy, scenario):
    check_both_engines(scenario, policy, 0)


@settings(max_examples=15)
@given(scenarios())
def test_terms_survive_a_scenario_file_and_a_pickle(tmp_path_factory, scenario):
    scenario = scenario.replace(rivals=[{"option": "option 2", "policy": "haggle", "total_budget": 50}])
    path = tmp_path_factory.mktemp("terms") / "saved.toml"
    path.write_text(abm.scenario_toml(scenario), encoding="utf-8")
    for copy in abm.load_scenario(path), pickle.loads(pickle.dumps(scenario)):
        assert abm.run(copy, "haggle").steps.equals(abm.run(scenario, "haggle").steps)


def test_a_column_with_no_value_survives_a_scenario_file(tmp_path):
    scenario = strangers(2, users=pd.DataFrame({"user": [0, 1], "out": np.nan}), leaves="out", budget=1, steps=1)
    (tmp_path / "saved.toml").write_text(abm.scenario_toml(scenario), encoding="utf-8")
    assert abm.run(tmp_path / "saved.toml", "none").steps["present"].tolist() == [2, 2]


@pytest.mark.parametrize("policy", LEARN_NOTHING_FIRST)
def test_the_currency_changes_nothing_but_the_sums(policy):
    plain, euros = (abm.run("karate", policy, budget=scale, money_scale=scale, steps=20).steps for scale in (1, 32))
    assert euros["adopters"].equals(plain["adopters"])
    assert euros["spent"].to_numpy() == pytest.approx(32 * plain["spent"])


def test_a_voucher_is_paid_whole_or_not_offered():
    result = abm.run(strangers(4, budget=25, money_scale=20, vouchers="5, 10,20", steps=1), Fixed(19))
    assert result.users["paid"].tolist() == [10, 10, 5, 0]


def test_vouchers_that_add_up_to_the_budget_all_go_out():
    assert abm.run(strangers(4, 0.1, budget=0.3, vouchers=[0.1], steps=1), Fixed(1)).steps["adopters"][1] == 3


def test_offers_that_go_out_together_count_at_face_value_although_they_are_refused():
    scenario = strangers(5, 0.5, budget=0.5, steps=1)
    assert abm.run(scenario, Fixed(0.25)).users["offer"].tolist() == [0.25] * 5
    assert abm.run(scenario, Fixed(0.25), delivery="together").users["offer"].tolist() == [0.25, 0.25, 0, 0, 0]


def test_an_overrun_comes_off_later_budgets():
    hopeful = Fixed(0.5, chances=np.full(5, 0.4))
    result = abm.run(strangers(5, budget=1, steps=10, delivery="together"), hopeful)
    assert result.steps["spent"][1] == 2.5
    assert hopeful.budgets[:3] == [1, 0, 0.5]


def test_a_total_is_shared_evenly_unless_the_policy_sets_its_pace():
    scenario = strangers(40, steps=4, total_budget=8)
    assert abm.run(scenario, Fixed(0.5)).steps["spent"].tolist() == [0, 2, 2, 2, 2]
    assert abm.run(scenario, Fixed(0.5, budget=5)).steps["spent"].tolist() == [0, 5, 3, 0, 0]
    assert abm.run(scenario, Fixed(0.5, budget=5), budget=3).steps["spent"].tolist() == [0, 3, 3, 2, 0]
    assert abm.run(scenario, Fixed(0.5), paid_steps=2).steps["spent"].tolist() == [0, 4, 4, 0, 0]


def test_a_total_replaces_the_scenarios_own_budget_unless_both_are_given():
    assert abm.load_scenario("karate", total_budget=600).budget is None
    assert abm.load_scenario("karate", total_budget=600, budget=2).whole_budget == 300


def test_a_schedule_has_nothing_after_its_end():
    assert abm.run(strangers(9, steps=4, budget=[2, 1]), Fixed(0.5)).steps["spent"].tolist() == [0, 2, 1, 0, 0]


def test_a_scenario_can_forbid_the_policys_order():
    last_first = Fixed(0.5, order=[2, 1, 0])
    assert abm.run(strangers(3, budget=0.5, steps=1), last_first).users["paid"].idxmax() == 2
    assert abm.run(strangers(3, budget=0.5, steps=1, reorder="forbidden"), last_first).users["paid"].idxmax() == 0


@pytest.mark.parametrize("policy", ["random", "high-degree", "clairvoyant", "cmab-im"])
def test_cascades_keep_a_schedule_and_eligibility(policy):
    users = pd.DataFrame({"user": range(1000), "ok": ["yes", "No"] * 500})
    result = abm.run("cascade", policy, budget=[3, 0, 7], steps=4, users=users, eligible="ok", history=True)
    assert result.steps["spent"].tolist() == [3, 0, 7, 0]
    assert not result.log.offers[:, 1::2].any()
    assert policy != "clairvoyant" or not result.steps["regret"].any()


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"budget": 10, "vouchers": [5, 20]}, "voucher of 20 is above a step's budget of 10"),
        ({"total_budget": 10, "vouchers": [20]}, "voucher of 20 is above total_budget"),
        ({"vouchers": [0, 1]}, "worth more than 0"),
        ({"vouchers": "five"}, "a number from 0 up"),
        ({"budget": [1, 1, 1], "steps": 2}, "lists 3 steps, but the campaign has 2"),
        ({"budget": [1, -1]}, "a number from 0 up"),
        ({"budget": "20,000"}, "no commas"),
        ({"money_scale": 0}, "money_scale is 0"),
        ({"eligible": "clubs"}, 'Did you mean "club"'),
        ({"eligible": "club"}, '"club" is "Mr. Hi" for user 0, but it should be yes or no'),
        ({"joins": "club"}, "the number of a step"),
        ({"eligible": "ok", "users": pd.DataFrame({"user": range(34), "ok": 0})}, "Nobody is eligible"),
        ({"users": pd.DataFrame({"user": range(1, 35), "age": 3})}, r"\(0\)"),
        ({"rivals": [{"option": "target"}]}, "Two providers promote"),
        ({"rivals": [{"option": "car"}]}, 'No option is called "car"'),
        ({"rivals": [{"option": "option 1", "policy": "unifrom"}]}, 'Did you mean "uniform"'),
        ({"rivals": [{"option": "option 1", "budgte": 1}]}, "budgte"),
        ({"world": "cascade", "vouchers": [1]}, "a setting of the choice world"),
        ({"world": "cascade", "reorder": "forbidden"}, "a setting of the choice world"),
        ({"seed": 10**30}, "below 2"),
    ],
)
def test_bad_terms_are_named(terms, message):
    with pytest.raises(abm.AbmError, match=message):
        abm.run("karate", "uniform", **terms)


def test_a_budget_that_could_never_be_spent_points_to_the_money_scale():
    with pytest.warns(UserWarning, match="money_scale"):
        abm.run("karate", "uniform", budget=20_000, steps=1)
    assert "money_scale" in abm.describe_scenario(abm.load_scenario("karate", budget=20_000))[-1]
    assert "money_scale" not in abm.describe_scenario(abm.load_scenario("karate", budget=200, money_scale=50))[-1]


def test_vouchers_that_dwarf_every_price_point_to_the_money_scale():
    euros = abm.load_scenario("karate", total_budget=200, vouchers=[5, 10, 20], steps=2)
    with pytest.warns(UserWarning, match="voucher of 20 .* set money_scale"):
        abm.run(euros, "uniform")
    assert "money_scale" not in abm.describe_scenario(euros.replace(money_scale=10))[-1]


def test_a_scenario_file_cannot_run_a_rivals_python_file(tmp_path):
    (tmp_path / "s.toml").write_text(
        'rivals = [{option = "option 1", policy = "x.py"}]\n[network]\nnetworkx = "karate_club"'
    )
    with pytest.raises(abm.AbmError, match="only installed"):
        abm.load_scenario(tmp_path / "s.toml")
