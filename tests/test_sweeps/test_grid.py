"""What a grid means, and the table that it gives."""

import threading
from typing import ClassVar

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import abm


class Flat(abm.Policy):
    def __init__(self, amount: float = 0.1, steps: int = 0, seed: int = 0, table: dict[str, float] | None = None):
        self.amount = amount + steps / 100 + seed / 1000 + sum((table or {}).values())

    def allocate(self, observation):
        return np.full(observation.network.n_users, self.amount)


def runs_in(table):
    return table.drop_duplicates([*table.attrs["parameters"], "iteration"])


@pytest.mark.filterwarnings("ignore:amount has no effect")
def test_every_row_is_that_of_a_single_run_with_its_seed(sweep):
    grid = {"policy": ["random", "high-degree"], "world": ["choice", "cascade"], "budget": [1, 3], "amount": [0.2]}
    table = sweep(grid, iterations=2, seed=7)
    assert list(table.columns) == [
        *["scenario", "policy", "steps", "world", "budget", "amount", "iteration"],
        *["seed", "variant", "privileged", "practice_steps", "note", "orders"],
        *["step", "adopters", "spent", "reward", "deadweight", "regret"],
    ]
    groups = table.groupby(["policy", "world", "budget", "seed"])
    assert len(groups) == 16
    for (policy, world, budget, seed), rows in groups:
        scenario = abm.load_scenario("karate", world=world, budget=budget, steps=4)
        alone = abm.run(scenario, f"{policy}:amount=0.2", seed).steps
        assert_frame_equal(rows[alone.columns].reset_index(drop=True), alone, check_dtype=False, check_exact=True)


def test_an_iteration_gives_every_policy_the_same_people_and_luck(sweep):
    table = sweep({"policy": ["none", Flat(amount=0)], "noise": 0.2}, iterations=3)
    curves = table.groupby(["iteration", "policy"])["adopters"].agg(tuple)
    assert (curves.groupby("iteration").nunique() == 1).all()
    assert curves.nunique() == 3


def test_a_run_does_not_depend_on_the_rest_of_the_grid(sweep):
    wide = sweep({"policy": ["k-mab", "random"], "budget": [3, 1]}, iterations=3)
    part = wide.query("policy == 'random' and budget == 1 and iteration < 2").reset_index(drop=True)
    assert_frame_equal(part, sweep({"policy": "random", "budget": 1}, iterations=2), check_exact=True)


@pytest.mark.parametrize("budgets", [[1, 2], (1, 2), range(1, 3), np.array([1, 2]), pd.Series([1, 2])], ids=type)
def test_lists_tuples_ranges_and_flat_arrays_are_swept(sweep, budgets):
    assert runs_in(sweep({"policy": "uniform", "budget": budgets}))["budget"].tolist() == [1, 2]


def test_text_dicts_graphs_and_tables_are_single_values(sweep):
    preferences = np.random.default_rng(0).random((6, 3))
    grid = {"network": nx.cycle_graph(6), "preferences": preferences, "order": "listed", "table": {"a": 0.1, "b": 0.2}}
    table = sweep({"policy": Flat} | grid)
    scenario = abm.Scenario(abm.Network.from_networkx(grid["network"]), preferences, budget=1, steps=4, order="listed")
    assert table["spent"].tolist() == abm.run(scenario, Flat(table=grid["table"])).steps["spent"].tolist()
    assert table.loc[0, ["network", "table"]].tolist() == ["Graph", "a=0.1, b=0.2"]


def test_networks_can_be_swept_with_no_scenario():
    networks = [{"generator": "communities", "users": users} for users in (50, 100)]
    table = abm.batch_run({"network": networks, "policy": Flat(amount=1), "budget": 100, "steps": 1}, workers=0)
    assert table["network"].unique().tolist() == ["generator=communities, users=50", "generator=communities, users=100"]
    assert 25 < table["adopters"].iloc[1] <= 50 < table["adopters"].iloc[3] <= 100


def test_an_option_applies_to_the_policies_that_have_it_and_the_rest_run_once(sweep):
    runs = runs_in(sweep({"policy": ["uniform", "k-mab:variant=paper"], "variant": ["paper", "original"]}))
    assert runs["policy"].tolist() == ["uniform", "k-mab", "k-mab"]
    assert runs["policy.variant"].fillna("-").tolist() == ["-", "paper", "original"]
    assert runs["variant"].tolist() == ["", "variant=paper", "variant=original"]


def test_a_bare_name_is_the_scenarios_and_a_prefixed_one_the_policys(sweep):
    table = sweep({"policy": Flat(amount=0.2, seed=9), "steps": 2, "policy.steps": [3], "policy.seed": 4})
    assert table["step"].tolist() == [0, 1, 2]
    assert table.loc[0, ["policy", "variant"]].tolist() == ["Flat:amount=0.2", "amount=0.2, steps=3, seed=4"]


def test_a_required_option_may_come_from_the_grid(sweep):
    class Needy(Flat):
        def __init__(self, share: float):
            self.amount = share

    assert runs_in(sweep({"policy": Needy, "share": [0.1, 0.2]}))["variant"].tolist() == ["share=0.1", "share=0.2"]


def test_what_belongs_to_one_world_is_not_run_in_the_other(sweep):
    table = sweep({"policy": ["none", "uniform"], "world": ["choice", "cascade"], "noise": [0, 0.1]})
    assert runs_in(table).groupby(["world", "policy"]).size().to_dict() == {
        ("cascade", "none"): 1,
        ("choice", "none"): 2,
        ("choice", "uniform"): 2,
    }
    assert table.attrs["notes"] == [sweep.reports[-1].message]
    assert "uniform on karate: it does not work in the cascade world" in sweep.reports[-1].message


def test_things_of_one_name_are_told_apart(sweep):
    scenarios = [abm.Scenario(abm.Network.from_networkx(nx.path_graph(size))) for size in (4, 5)]
    runs = runs_in(sweep({"scenario": scenarios, "policy": "none", "weights": ["in-degree", 0.1, (0, 0.2)]}))
    assert runs["scenario"].unique().tolist() == ["custom", "custom (2)"]
    assert runs["weights"].unique().tolist() == ["in-degree", "0.1", "[0, 0.2]"]


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ({"budget": []}, {}, '"budget" is empty'),
        ({"policy": ()}, {}, '"policy" is empty'),
        ({"budgit": [1]}, {}, 'Did you mean "budget"'),
        ({"policy": "uniform", "amount": 0.1}, {}, "nor an option of these policies"),
        ({"policy": [Flat, "unifrm"]}, {}, 'Did you mean "uniform"'),
        ({"scenario": ["karate", "karat"]}, {}, 'Did you mean "karate"'),
        ({"budget": [1, -1]}, {}, "budget is -1"),
        ({"steps": [1, 10**9]}, {}, "steps is 1000000000"),
        ({"amount": [0.1, "much"]}, {}, "amount is 'much'"),
        ({"budget": {1, 2}}, {}, "is a set"),
        ({"budget": [1, 1.0]}, {}, "lists 1 twice"),
        ({"weights": [(0, 0.1), [0, 0.1]]}, {}, r"lists \[0, 0.1\] twice"),
        ({"population_seed": range(10**30)}, {}, "more than 100,000 values"),
        ({"budget": range(1000), "steps": range(1000)}, {}, "more than 100,000 combinations"),
        ({}, {"iterations": 10**12}, "iterations is 1000000000000"),
        ({}, {"seed": 10**30}, "seed is 1000"),
        ({}, {"by": "clubs"}, 'Did you mean "club"'),
        ({}, {"seed": 2**63}, "seed is 9223"),
        ({"policy": ["none", "none"]}, {}, "lists none twice"),
        ({"seed": [1, 2]}, {}, 'write "policy.seed"'),
        ({"amount": 0.1, "policy.amount": 0.2}, {}, '"amount" twice'),
        ({"world": "cascade"}, {}, "Flat cannot run any scenario"),
        ({"diffusion": "threshold"}, {}, "a setting of the cascade world"),
        ({"population_seed": 1}, {"redraw": True}, "would have no effect"),
        ({}, {"iterations": 0}, "iterations is 0"),
        ({}, {"seed": -1}, "seed is -1"),
        ({}, {"workers": -1}, "workers is -1"),
        ({}, {"engine": "numpy"}, "engine is 'numpy'"),
        ({}, {"executor": "a cluster"}, "distributed.Client"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(sweep, tmp_path, grid, options, message):
    with pytest.raises(abm.AbmError, match=message):
        sweep({"policy": Flat} | grid, out=tmp_path / "out", **options)
    assert not sweep.reports
    assert not (tmp_path / "out").exists()


def test_a_policy_that_cannot_be_sent_is_refused_by_name(sweep):
    policy = Flat()
    policy.lock = threading.Lock()
    with pytest.raises(abm.AbmError, match="Flat cannot be sent to a worker"):
        sweep({"policy": policy})


def test_a_sweep_too_long_to_list_starts_at_once(sweep, tmp_path):
    def stop_soon(progress):
        assert progress.total == 10**13
        if progress.done:
            raise KeyboardInterrupt

    grid = {"policy": Flat, "budget": range(1, 101), "policy.steps": range(100)}
    with pytest.raises(KeyboardInterrupt) as stopped:
        sweep(grid, iterations=10**9, out=tmp_path, progress=stop_soon)
    with pytest.warns(UserWarning, match="unfinished"):
        assert_frame_equal(abm.load_results(tmp_path), stopped.value.table)
    assert len(stopped.value.table)


def test_a_sweep_that_is_stopped_early_has_tried_its_combinations_equally_often(sweep):
    def stop_soon(progress):
        if progress.done >= 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as stopped:
        sweep({"policy": ["none", "random"], "budget": [1, 2]}, iterations=10**6, progress=stop_soon)
    tries = runs_in(stopped.value.table).groupby(["policy", "budget"]).size()
    assert len(tries) == 4
    assert tries.max() - tries.min() <= 1


def test_redraw_gives_a_fixed_scenario_new_people_in_each_iteration(sweep):
    fixed = abm.load_scenario("karate", preferences=np.random.default_rng(0).random((34, 4)), steps=4)
    grid = {"scenario": fixed, "policy": "none"}
    assert sweep(grid, 4).groupby("seed")["reward"].agg(tuple).nunique() == 1
    redrawn = sweep(grid, 4, redraw=True).groupby("seed")["reward"].agg(tuple)
    assert redrawn.nunique() == 4
    assert redrawn[0] == tuple(abm.run(fixed.redrawn(), "none").steps["reward"])


HOARD = []


class Hoarder(abm.Policy):
    """Never resets, and keeps state in every place that it can."""

    on_class: ClassVar = []

    def __init__(self, given: list[int] = []):  # noqa: B006
        self.given, self.own = given, []

    def allocate(self, observation):
        for hoard in (HOARD, self.on_class, self.given, self.own):
            hoard.append(0)
            assert len(hoard) == observation.step
        return np.zeros(observation.network.n_users)

    def describe(self):
        return ""


@pytest.mark.parametrize("policy", [Hoarder, Hoarder()], ids=["class", "instance"])
def test_no_state_passes_from_one_run_to_the_next(sweep, policy):
    assert len(runs_in(sweep({"policy": policy}, iterations=3))) == 3
    assert HOARD == Hoarder.on_class == Hoarder().given == []


def test_functions_can_be_swept_and_the_table_still_repeats(sweep):
    class Shaped(Flat):
        def __init__(self, shape):
            self.amount = shape(0.1)

    grid = {"policy": Shaped, "shape": [lambda amount: 0, lambda amount: amount]}
    table = sweep(grid)
    assert (table.groupby("shape")["spent"].sum() > 0).to_dict() == {"<lambda>": False, "<lambda> (2)": True}
    assert not table["variant"].str.contains("0x").any()


def test_an_instance_runs_as_it_stands(sweep):
    policy = Flat()
    policy.amount = 0.0
    assert sweep({"policy": policy})["spent"].sum() == 0


def test_an_agent_class_goes_to_every_run(sweep):
    class Loyal(abm.UserAgent):
        def choose(self, offer):
            return 0

    assert set(sweep({"policy": "none"}, 2, agent_class=Loyal).query("step > 0")["adopters"]) == {34}


def test_the_trainings_are_announced_before_the_first_run(sweep):
    class Learner(Flat):
        def training_seconds(self, practice):
            return 60

    sweep({"policy": [Learner, "none"], "budget": [1, 2], "population_seed": [0, 1]}, iterations=3)
    assert sweep.reports[0].done == 0
    assert "4 trainings first, about 4 min" in sweep.reports[0].message


def test_a_list_is_swept_unless_the_setting_is_always_a_list(sweep):
    one = sweep({"policy": Flat(amount=0.4), "vouchers": [0.1, 0.3], "budget": [[3, 0, 0.6]]})
    assert len(runs_in(one)) == 1
    assert one["spent"].tolist() == pytest.approx(
        abm.run("karate", Flat(amount=0.4), steps=4, vouchers=[0.1, 0.3], budget=[3, 0, 0.6]).steps["spent"].tolist()
    )
    many = runs_in(sweep({"policy": "none", "vouchers": [[0.1, 0.3], [0.2]], "budget": [1, [3, 1]]}))
    assert set(many["vouchers"]) == {"[0.1, 0.3]", "[0.2]"}
    assert many["budget"].tolist() == ["1", "[3, 1]"] * 2


def test_a_total_replaces_the_scenarios_budget_but_not_a_swept_one(sweep):
    def spent(grid):
        return sweep({"policy": Flat(amount=1), "total_budget": 20} | grid)["spent"].sum()

    assert (spent({}), spent({"budget": 2})) == pytest.approx((20, 8))


def test_groups_are_reported_for_each_users_table_of_a_grid():
    tables = [pd.DataFrame({"user": range(34), "team": ["a"] * size + ["b"] * (34 - size)}) for size in (4, 10)]
    grid = {"scenario": "karate", "policy": "uniform", "steps": 2, "users": tables}
    groups = abm.report(abm.batch_run(grid, workers=0, by="team", attribution=True)).groups
    assert groups["users"].tolist() == [4, 30, 10, 24]
    assert groups["users_table"].tolist() == ["DataFrame"] * 2 + ["DataFrame (2)"] * 2


@pytest.mark.parametrize(
    ("grid", "budgets"),
    [
        ({"network": nx.empty_graph(100), "vouchers": [5]}, [4 * 10, 4 * 40]),
        ({"network": nx.empty_graph(100), "total_budget": 7}, [7, 7]),
        ({"scenario": abm.Scenario(abm.Network.from_edges([], [], n_users=100), budget=4)}, [4, 4]),
    ],
)
def test_only_a_budget_that_nobody_gave_follows_the_money_scale(grid, budgets):
    table = abm.batch_run(grid | {"policy": "high-degree", "steps": 1, "money_scale": [10, 40]}, workers=0)
    assert table.query("step == 1")["spent"].tolist() == pytest.approx(budgets)


@pytest.mark.parametrize("terms", [{"budget": [[5, 5, 5]]}, {"budget": 5}])
def test_a_grids_budget_is_checked_against_its_own_steps_and_vouchers(terms):
    scenario = abm.load_scenario("karate", budget=20, vouchers=[10], money_scale=20, steps=1)
    table = abm.batch_run({"scenario": scenario, "policy": "none", "vouchers": [5], "steps": 3} | terms, workers=0)
    assert table["step"].tolist() == [0, 1, 2, 3]
