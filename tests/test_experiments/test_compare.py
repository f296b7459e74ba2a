"""Comparing policies from Python."""

import errno
import os
import random
import time
from typing import ClassVar

import numba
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
    (row,) = abm.compare(abm.load_scenario("communities", steps=9), "k-mab", iterations=1).summary.itertuples()
    assert (row.cost_per_extra_adopter, row.share_of_reference) == pytest.approx(
        (runs["k-mab"].spent / gain, gain / best_gain)
    )


def test_policies_that_refuse_the_size_or_must_train_are_left_out_unless_named():
    scenario = abm.Scenario(abm.generate_network("random", 5001, degree=2), budget=50, steps=2)
    comparison = abm.compare(scenario, iterations=1)
    assert {"dgia-ipe", "gac", "gac-large"} <= set(comparison.left_out)
    assert "haggle" in set(comparison.summary["policy"])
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
    comparison = abm.compare(
        abm.load_scenario("karate", steps=1), Trainee, iterations=2, progress=said.append, workers=0
    )
    assert (said[0].done, said[0].message) == (0, "This needs 2 trainings first, about 20 s in all.")
    assert comparison.summary["practice_steps"].tolist() == [70]
    assert "The luck of training is left out: all runs of Trainee" in repr(comparison)


def test_a_policys_own_luck_is_repeated_where_the_people_are_fixed():
    preferences = np.random.default_rng(0).random((34, 3))
    scenario = abm.load_scenario("karate", steps=3, order="listed", weights="in-degree", preferences=preferences)
    intervals = abm.compare(scenario, ["random", "uniform"]).summary.set_index("policy")["adopters_ci"]
    assert intervals["random"] > 0
    assert np.isnan(intervals["uniform"])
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
    def stop_after(runs):
        def watch(progress):
            if progress.done >= runs:
                raise KeyboardInterrupt

        return watch

    scenario = abm.load_scenario("karate", steps=3)
    with pytest.raises(KeyboardInterrupt) as stopped:
        abm.compare(scenario, ["k-mab", "random", "uniform"], iterations=1, workers=0, progress=stop_after(4))
    kept = stopped.value.comparison
    assert_frame_equal(kept.summary, abm.compare(scenario, ["k-mab", "random"], iterations=1).summary)
    assert kept.left_out == {"uniform": "the comparison was stopped."}
    with pytest.raises(KeyboardInterrupt) as stopped:
        abm.compare(scenario, "uniform", progress=stop_after(1))
    assert stopped.value.comparison is None


class Tiring(abm.Policy):
    """Offers less with each run that its class has seen."""

    runs: ClassVar = []

    def start(self, observation, rng):
        self.runs.append(1)
        type(self).added = getattr(self, "added", 0) + 1

    def allocate(self, observation):
        return np.full(observation.network.n_users, 0.4 / len(self.runs) / self.added)


@pytest.mark.parametrize("workers", [0, 2])
def test_a_policy_with_state_on_its_class_scores_as_it_does_in_a_sweep_and_alone(workers):
    scenario = abm.load_scenario("karate", steps=3)
    compared = abm.compare(scenario, Tiring, iterations=3, workers=workers).table
    swept = abm.batch_run({"scenario": scenario, "policy": Tiring}, 3, workers=workers)
    assert_frame_equal(compared, swept, check_exact=True)
    for seed, rows in compared.groupby("seed"):
        alone = abm.run(scenario, type("Fresh", (Tiring,), {"runs": []}), seed)
        assert rows["spent"].tolist() == alone.steps["spent"].tolist()


def test_times_leave_out_compiling():
    class Compiling(abm.Policy):
        def allocate(self, observation):
            return numba.njit(lambda users: np.sort(np.zeros(users)))(observation.network.n_users)

    started = time.perf_counter()
    comparison = abm.compare(abm.load_scenario("karate", steps=1), Compiling, iterations=1, workers=0)
    assert 0 < comparison.seconds["Compiling"] < (time.perf_counter() - started) / 2


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """Compare into a folder, with no figures since they are slow, and return how many runs were reused."""
    monkeypatch.setattr(abm.Report, "figures", {})
    monkeypatch.setattr(abm.Report, "html", lambda self: repr(self))

    def compare(*policies, out=tmp_path):
        said = []
        abm.compare(abm.load_scenario("karate", steps=2), policies, iterations=2, out=out, progress=said.append)
        return said[-1].reused

    return compare


def test_a_comparison_resumes_and_its_folder_shows_the_latest(saved, tmp_path):
    assert (saved("random"), saved("random", "uniform")) == (0, 6)
    assert set(abm.report(tmp_path).summary["policy"]) == {"random", "uniform"}
    abm.report(tmp_path, out=tmp_path)
    assert len(abm.report(tmp_path).summary) == 2


def test_two_experiments_never_share_a_folder(saved, tmp_path):
    grid = {"scenario": "karate", "policy": "none", "steps": 1}
    table = abm.batch_run(grid, out=tmp_path / "sweep")
    saved("uniform", out=tmp_path / "comparison")
    with pytest.raises(abm.AbmError, match="holds a sweep"):
        saved("uniform", out=tmp_path / "sweep")
    with pytest.raises(abm.AbmError, match="holds a comparison"):
        abm.batch_run(grid, out=tmp_path / "comparison")
    with pytest.raises(abm.AbmError, match="holds a comparison"):
        abm.report(table, tmp_path / "comparison")


def test_a_strangers_file_is_found_before_anything_runs(saved, tmp_path):
    (tmp_path / "summary.tex").write_text("my thesis")
    with pytest.raises(abm.AbmError, match=r"would replace summary\.tex"):
        saved("uniform")
    assert [path.name for path in tmp_path.iterdir()] == ["summary.tex"]


def test_a_full_disk_leaves_the_earlier_report_whole(saved, tmp_path, monkeypatch):
    saved("random")
    before, fsync = {path: path.read_bytes() for path in tmp_path.glob("*.*")}, os.fsync

    def fill_up(descriptor):
        if any(tmp_path.glob(".summary.tex.*")):
            raise OSError(errno.ENOSPC, "No space left on device")
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", fill_up)
    with pytest.raises(abm.AbmError, match="No space left"):
        saved("uniform")
    assert {path: path.read_bytes() for path in tmp_path.glob("*.*")} == before


def test_a_flipped_bit_in_the_saved_runs_is_found(saved, tmp_path):
    saved("random")
    whole, rng = (tmp_path / "report.parquet").read_bytes(), random.Random(0)
    label = whole.index(b"abm-sha256:")  # damage there harms nothing but the check
    for place in set(rng.sample(range(len(whole)), 40)).difference(range(label, label + 75)):
        damaged = whole[:place] + bytes([whole[place] ^ 1 << rng.randrange(8)]) + whole[place + 1 :]
        (tmp_path / "report.parquet").write_bytes(damaged)
        with pytest.raises(abm.AbmError, match="cannot be read"):
            abm.report(tmp_path)


def test_the_payers_answers_are_those_of_the_single_runs(tmp_path):
    scenario = abm.load_scenario("karate", steps=8, paid_steps=4, budget=3, habit=0.2)
    made = abm.compare(scenario, "high-degree", iterations=2, by="club", attribution=True, out=tmp_path)
    seeds = made.table["seed"].unique()
    paid, unpaid = ([abm.run(scenario, name, seed, history=True) for seed in seeds] for name in ("high-degree", "none"))
    gains = sum(a.steps["adopters"] - b.steps["adopters"] for a, b in zip(paid, unpaid, strict=True)) / 2
    money = sum(run.steps[["deadweight", "spent"]].sum() for run in paid)
    for report in (made, abm.report(tmp_path)):
        (row,) = report.summary.itertuples()
        assert (row.lasting_gain, row.lasting_share) == pytest.approx((gains[8], gains[8] / gains[4]))
        assert row.deadweight_share == pytest.approx(money["deadweight"] / money["spent"])
        shares = sum(run.by("club")["share"] for run in paid) / 2
        assert report.groups.set_index("group")["share"].to_dict() == pytest.approx(shares.to_dict())
        best = paid[0].attribution()["credit"]
        assert report.credits.loc[0, ["user", "credit"]].tolist() == [str(best.idxmax()), best.max()]
        for phrase in ("deadweight", "Nothing is paid after step 4", "club Officer", "Who brought in most"):
            assert phrase in repr(report)
            assert phrase in report._repr_html_()
    assert {"groups.csv", "credits.csv", "lasting.tex"} <= {path.name for path in tmp_path.iterdir()}


def test_marks_go_wherever_a_policy_is_named(tmp_path):
    class Ours(abm.Policy):
        note, orders = "trained our way", True

        def quote(self, user, remaining):
            return 0.2

    scenario = abm.load_scenario("karate", steps=2)
    comparison = abm.compare(scenario, [Ours, "uniform"], iterations=2, workers=0, out=tmp_path)
    for name in ("summary.tex", "differences.tex"):
        assert r"Ours\dag{} (trained our way)" in (tmp_path / name).read_text()
        assert "Chooses who is served first" in (tmp_path / name).read_text()
    for name in ("summary.csv", "differences.csv", "steps.csv", "report.html"):
        assert "trained our way" in (tmp_path / name).read_text(encoding="utf-8")
    bars = comparison.figures["over-time"].axes[1]
    assert "Ours† (trained our way)" in [label.get_text() for label in bars.get_yticklabels()]
    assert "†" not in repr(abm.compare(scenario.replace(reorder="forbidden"), Ours, iterations=1, workers=0))


def test_a_tournament_gives_each_policys_lead_over_each_rival():
    scenario = abm.load_scenario("karate", steps=4, options=["bus", "car"], budget=3)
    made = abm.compare(scenario, ["none", "high-degree"], iterations=1, tournament=True)
    leads = made.summary.set_index(["policy", "rivals"])["lead"]
    assert len(leads) == 4
    for (policy, rival), lead in leads.items():
        steps = abm.run(scenario, policy, rivals=[{"option": "car", "policy": rival}]).steps[1:]
        assert lead == pytest.approx((steps["adopters"] - steps["adopters_car"]).mean())
    (table,) = made.tournaments.values()
    assert table.cells["policy"].str.rstrip("†").tolist() == ["high-degree", "none"]
    assert made.figures["tournament"].axes[0].images[0].get_array()[0, 1] == pytest.approx(
        (leads["high-degree", "none"] - leads["none", "high-degree"]) / 2
    )


def test_a_policy_that_fails_on_a_later_draw_is_left_out_whole(monkeypatch):
    starts = []

    def prepare(self, practice, watch):
        starts.append(self)
        assert len(starts) < 2, "worn out"

    monkeypatch.setattr(abm.policy_class("uniform"), "prepare", prepare)
    monkeypatch.setattr("abm.experiments.compare.policy_names", lambda: ["random", "uniform"])
    comparison = abm.compare(abm.load_scenario("karate", steps=1), workers=0)
    assert comparison.summary[["policy", "runs"]].to_numpy().tolist() == [["random", 5]]
    assert "worn out" in comparison.left_out["uniform"]
