"""Comparing policies from Python."""

from types import SimpleNamespace

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import abm


def test_each_row_of_a_comparison_is_a_run_that_can_be_repeated():
    table = abm.compare(abm.load_scenario("karate", steps=5), ["random", "k-mab"], seed=3).table
    assert set(table["policy"]) == {"random", "k-mab"}
    assert table.groupby("iteration")["seed"].nunique().tolist() == [1] * 5
    assert table["seed"].nunique() == 5
    for (policy, seed), rows in table.groupby(["policy", "seed"]):
        assert rows["adopters"].tolist() == abm.run("karate", policy, seed, steps=5).steps["adopters"].tolist()


def test_gains_are_measured_even_if_the_baseline_and_reference_are_not_named():
    runs = {name: abm.run("communities", name, steps=9).steps[1:].mean() for name in ("none", "k-mab", "clairvoyant")}
    gain, best_gain = (runs[name].adopters - runs["none"].adopters for name in ("k-mab", "clairvoyant"))
    (row,) = abm.compare(abm.load_scenario("communities", steps=9), "k-mab").summary.itertuples()
    assert row.runs == 1
    assert (row.cost_per_extra_adopter, row.share_of_reference) == pytest.approx(
        (runs["k-mab"].spent / gain, gain / best_gain)
    )


def test_policies_that_refuse_the_size_or_must_train_are_left_out_unless_named():
    scenario = abm.Scenario(abm.generate_network("random", 5001, degree=2), budget=50, steps=2)
    comparison = abm.compare(scenario, iterations=1)
    assert set(comparison.left_out) == {"dgia-ipe", "gac", "gac-authors", "gac-large"}
    assert "train" in comparison.left_out["gac-large"]
    assert set(comparison.summary["policy"]) == set(abm.policy_names()) - set(comparison.left_out)
    with pytest.raises(abm.AbmError, match='pairs="edges"'):
        abm.compare(scenario, ["uniform", "dgia-ipe"])


def test_trainings_are_announced_before_any_run():
    class Trainee(abm.Policy):
        def training_seconds(self, practice):
            return 10

        def prepare(self, practice, watch):
            watch(abm.Progress(1, message="trained"))
            self.practice_steps = 70

        def quote(self, user, remaining):
            return 0

    said = []
    comparison = abm.compare(abm.load_scenario("karate", steps=1), Trainee, iterations=2, watch=said.append)
    each_run = ["Trainee is new to these people and this budget, so it trains first: about 10 s.", "trained"]
    assert [each.message for each in said] == ["This needs 2 trainings first, about 20 s in all.", *each_run * 2]
    assert comparison.summary["practice_steps"].tolist() == [70]


def test_redrawing_gives_intervals_where_the_people_are_fixed():
    scenario = abm.load_scenario("communities", steps=2, order="listed")
    assert abm.compare(scenario, "uniform", iterations=3).summary["adopters_ci"].isna().all()
    assert abm.compare(scenario, "uniform", redraw=True).summary["adopters_ci"].gt(0).all()


def test_a_comparison_has_the_table_that_a_sweep_gives():
    scenario, policies = abm.load_scenario("karate", steps=3, world="cascade"), ["random", "cmab-im"]
    swept = abm.batch_run({"scenario": scenario, "policy": policies}, 2, seed=4, workers=0)
    assert_frame_equal(abm.compare(scenario, policies, iterations=2, seed=4).table, swept, check_exact=True)


@pytest.mark.parametrize(("users", "draws"), [(100_000, 5), (100_001, 1)])
def test_very_many_users_are_drawn_once_by_default(users, draws):
    scenario = abm.Scenario(abm.Network.from_edges([0], [1], n_users=users), steps=1)
    assert abm.compare(scenario, "uniform").summary["runs"].tolist() == [draws]


def test_ctrl_c_keeps_the_runs_that_had_finished():
    def stop_at_the_last(label, share):
        if label == "uniform":
            raise KeyboardInterrupt

    scenario = abm.load_scenario("karate", steps=3)
    with pytest.raises(KeyboardInterrupt) as stopped:
        abm.compare(scenario, ["k-mab", "random", "uniform"], progress=stop_at_the_last)
    kept = stopped.value.comparison
    assert_frame_equal(kept.summary, abm.compare(scenario, ["k-mab", "random"], iterations=1).summary)
    assert kept.left_out == {"uniform": "the comparison was stopped."}
    with pytest.raises(KeyboardInterrupt) as stopped:
        abm.compare(scenario, "uniform", progress=stop_at_the_last)
    assert stopped.value.comparison is None


def test_a_long_comparison_says_how_long_and_takes_the_quickest_first(monkeypatch):
    clock = [0.0]

    class Slow(abm.Policy):
        seconds = 9

        def allocate(self, observation):
            clock[0] += self.seconds
            return np.zeros(observation.network.n_users)

    class Quick(Slow):
        seconds = 3

    monkeypatch.setattr("abm.experiments.contest.time", SimpleNamespace(perf_counter=lambda: clock[0]))
    scenario = abm.Scenario(abm.Network.from_edges([0], [1], n_users=200_000), steps=50)
    said, begun = [], {}
    abm.compare(scenario, [Slow, Quick], progress=begun.setdefault, watch=said.append)
    assert said[0].message.startswith("This will take about 10 min, 75% of it for Slow.")
    assert (begun["Quick"], begun["Slow"]) == (0, 0.25)


def test_a_policy_that_fails_on_a_later_draw_is_left_out_whole(monkeypatch):
    starts = []

    def prepare(self, practice, watch):
        starts.append(self)
        assert len(starts) < 2, "worn out"

    monkeypatch.setattr(abm.policy_class("uniform"), "prepare", prepare)
    monkeypatch.setattr("abm.experiments.compare.policy_names", lambda: ["random", "uniform"])
    comparison = abm.compare(abm.load_scenario("karate", steps=1))
    assert comparison.summary[["policy", "runs"]].to_numpy().tolist() == [["random", 5]]
    assert "worn out" in comparison.left_out["uniform"]
