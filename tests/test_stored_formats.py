"""Files as each format version saved them. They must open, whole, in every later release: never regenerate them."""

from pathlib import Path

import pandas as pd
import pytest

import abm

STORED = Path(__file__).parent / "stored"


def test_a_format_1_sweep_opens_whole():
    expected = pd.read_csv(STORED / "sweep-1.csv", keep_default_na=False, na_values={"regret": "", "reward": ""})
    table = abm.load_results(STORED / "sweep-1")
    pd.testing.assert_frame_equal(table, expected, check_dtype=False)
    assert len(abm.report(table).summary) == 4


def test_a_format_1_comparison_opens_whole():
    summary = abm.report(STORED / "compare-1").summary
    assert summary["policy"].tolist() == ["high-degree", "uniform"]
    assert summary["adopters"].tolist() == pytest.approx([55 / 6, 34 / 6])
    assert summary["share_of_reference"].tolist() == pytest.approx([24 / 61, 3 / 61])


def test_a_comparison_with_checksums_and_groups_opens_whole():
    report, runs = abm.report(STORED / "compare-2"), abm.load_results(STORED / "compare-2/runs")
    expected = pd.read_csv(STORED / "compare-2/summary.csv")
    assert report.summary["adopters"].tolist() == pytest.approx(expected["adopters"].tolist())
    assert report.groups["users"].tolist() == [17, 17]
    assert abm.report(runs).groups.query("policy == 'uniform'")["share"].tolist() == report.groups["share"].tolist()


def test_a_sweep_of_built_in_parts_stands_on_no_file_that_an_upgrade_replaces(tmp_path):
    abm.batch_run({"scenario": "karate", "policy": "k-mab", "steps": 1}, workers=0, out=tmp_path)
    assert str(Path(abm.__file__).parents[1]) not in (tmp_path / "manifest.json").read_text()


def test_a_format_1_scenario_opens_whole():
    scenario = abm.load_scenario(STORED / "scenario-1.toml")
    assert (scenario.budget, scenario.steps, scenario.habit, scenario.option_names) == (0.5, 4, 0.1, ("bus", "car"))
    assert list(scenario.network.to_networkx().edges(data="weight")) == [("a", 7, 0.5), (7, "c", 0.25)]
    assert scenario.given_preferences.tolist() == [[0.2, 0.1], [0.4, 0.3], [0.6, 0.5]]


@pytest.mark.parametrize("version", [1, 2])
def test_weights_still_score_what_their_training_recorded(version):
    pytest.importorskip("torch")
    result = abm.run("karate", abm.make_policy("gac-large", checkpoint=STORED / f"weights-{version}.safetensors"))
    assert "transferred" not in result.variant
    assert result.steps["adopters"][1:].mean() == pytest.approx(30.4, abs=0.5)


def test_a_scenario_with_terms_people_and_a_rival_opens_whole():
    scenario = abm.load_scenario(STORED / "scenario-1-terms.toml")
    assert (scenario.budget, scenario.total_budget, scenario.vouchers) == ((20, 10), 25, (5, 10))
    assert scenario.rivals == (abm.Rival(option="car", policy="haggle", budget=10),)
    assert scenario.users["adult"].to_dict() == {"a": "yes", "b": "no", "c": "yes"}
    assert abm.run(scenario, "none").steps["present"].tolist() == [2, 2, 3, 3]
