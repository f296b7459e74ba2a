"""Every option of a built-in policy and every setting of a scenario changes something, or says that it does not."""

import numpy as np
import pandas as pd
import pytest

import abm
from abm.scenario.settings import Settings

PAPER = {"trainer": "paper", "updates": 4}

# For each option: another value than its default, and the options or world that it needs.
POLICY_OPTIONS = {
    ("bayes", "adopter_value"): (0.05, {}),
    ("cmab-im", "strategy"): ("thompson", {}),
    ("cmab-im", "feedback"): ("node", {}),
    ("cmab-im", "prior"): ("none", {}),
    ("cmab-im", "cap"): (0.9, {"strategy": "cucb"}),
    ("cmab-im", "exploration"): (0, {"strategy": "epsilon-greedy"}),
    ("dbp-ucb", "variant"): ("original", {}),
    ("k-mab", "variant"): ("original", {}),
    ("dgia-ipe", "pairs"): ("edges", {}),
    ("high-degree", "amount"): (0.1, {}),
    ("haggle", "opening"): (0.1, {}),
    ("haggle", "cut"): (0.3, {}),
    ("haggle", "rise"): (0.1, {}),
    ("random", "amount"): (0.1, {}),
    ("gac", "trainer"): ("paper", {"updates": 4}),
    ("gac", "towers"): ("in", {"updates": 4}),
    ("gac", "updates"): (5, {"updates": 4}),
    ("gac", "noise"): ("narrow", PAPER),
    ("gac", "discount"): (0.01, PAPER),
    ("gac", "training_seed"): (1, {"updates": 4}),
    ("gac-large", "training_seed"): (1, {"updates": 4}),
    ("gac-large", "towers"): ("in", {"updates": 4}),
    ("gac-large", "updates"): (5, {"updates": 4}),
}
POLICY_OPTIONS |= {("gac-general", option): case for (name, option), case in POLICY_OPTIONS.items() if name == "bayes"}
TESTED_ELSEWHERE = {"checkpoint", "device", "fair_by", "floor"}  # a file of weights, a GPU, and groups of users

SETTINGS = {
    "world": "cascade",
    "budget": 1,
    "steps": 3,
    "order": "listed",
    "weights": "in-degree",
    "influence": 0.2,
    "population_seed": 1,
    "options": 3,
    "target": "option 2",
    "noise": 0.1,
    "drift": 0.1,
    "habit": 0.1,
    "diffusion": "threshold",
    "total_budget": 5,
    "paid_steps": 3,
    "money_scale": 2,
    "vouchers": [0.25, 0.5],
    "delivery": "together",
    "reorder": "forbidden",
    "eligible": "odd",
    "joins": "odd",
    "leaves": "odd",
    "rivals": [{"option": "option 1"}],
}


def course(policy, **settings):
    scenario = abm.Scenario(abm.generate_network("scale-free", 40, degree=4), **{"budget": 2, "steps": 12} | settings)
    result = abm.run(scenario, policy, history=True, watch=lambda progress: None)
    return np.array([[each.offers, each.choices] for each in result.snapshots])


def test_no_option_or_setting_is_left_out():
    built_in = [name for name in abm.policy_names() if abm.policy_class(name).__module__.startswith("policies.")]
    options = {(name, option) for name in built_in for option in abm.policy_options(abm.policy_class(name))}
    assert {each for each in options if each[1] not in TESTED_ELSEWHERE} == set(POLICY_OPTIONS)
    assert set(Settings.model_fields) - {"name", "description"} == set(SETTINGS)


@pytest.mark.parametrize(("name", "option"), POLICY_OPTIONS)
@pytest.mark.filterwarnings("error:.*has no effect")
def test_a_policys_option_changes_the_run(name, option):
    if name.startswith("gac"):
        pytest.importorskip("torch")
    value, others = POLICY_OPTIONS[name, option]
    usual, changed = abm.make_policy(name, **others), abm.make_policy(name, **others | {option: value})
    steps = 60 if option == "cap" else 12  # until then, every edge stands at the cap
    assert not np.array_equal(course(usual, steps=steps), course(changed, steps=steps))


@pytest.mark.parametrize("setting", SETTINGS)
def test_a_setting_changes_the_run(setting):
    needs = {"diffusion": {"world": "cascade"}, "target": {"preferences": np.random.default_rng(0).random((40, 4))}}
    others = needs.get(setting, {"users": pd.DataFrame({"user": range(40), "odd": np.arange(40) % 2})})
    policy = "dbp-ucb" if setting == "order" else "high-degree"
    assert not np.array_equal(course(policy, **others), course(policy, **others | {setting: SETTINGS[setting]}))


@pytest.mark.parametrize("policy", ["cmab-im:cap=0.5", "cmab-im:strategy=cucb:exploration=1", "random:amount=0.1"])
def test_an_option_that_does_not_apply_says_so(policy):
    with pytest.warns(UserWarning, match="has no effect"):
        changed = course(policy, world="cascade")
    assert np.array_equal(changed, course(policy.rpartition(":")[0], world="cascade"))


def test_a_default_given_as_another_kind_of_number_is_no_change():
    assert abm.policy_label(abm.make_policy("cmab-im:exploration=5")) == "cmab-im"
