"""Reports, on tables whose figures SciPy can check."""

import csv
import io
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import abm


def table_of(levels, **settings):
    """Return runs in which adopters average the given level over steps 1 and 2, at a cost of 2 a step."""
    about = {"variant": "", "privileged": "", "practice_steps": 0}
    rows = [
        {"scenario": "toy", "policy": policy, **settings, "iteration": iteration, "seed": iteration, **about}
        | {"step": step, "adopters": adopters, "spent": 2.0 * (step > 0 and policy != "none")}
        for policy, means in levels.items()
        for iteration, mean in enumerate(means)
        for step, adopters in enumerate([999, mean - 1, mean + 1])
    ]
    return pd.DataFrame(rows)


LEVELS = {"none": [10, 20, 30], "mine": [15, 24, 36], "clairvoyant": [20, 30, 40]}


def test_the_summary_has_students_intervals_and_leaves_out_step_0():
    summary = abm.report(table_of(LEVELS)).summary.set_index("policy")
    low, high = stats.ttest_1samp(LEVELS["mine"], 0).confidence_interval()
    mine = summary.loc["mine"]
    assert list(summary.index) == ["clairvoyant", "mine", "none"]
    assert (mine.adopters - mine.adopters_ci, mine.adopters + mine.adopters_ci) == pytest.approx((low, high))
    assert (mine.final_adopters, mine.cost_per_extra_adopter, mine.share_of_reference) == (26, 2 / 5, 5 / 10)


def test_differences_are_paired_by_iteration_whatever_the_order_of_the_rows():
    shuffled = table_of(LEVELS).sample(frac=1, random_state=0)
    row = abm.report(shuffled).differences.set_index(["policy", "against"]).loc["mine", "none"]
    expected = stats.ttest_rel(LEVELS["mine"], LEVELS["none"]).confidence_interval()
    assert (row.difference - row.ci, row.difference + row.ci) == pytest.approx(expected)


def test_a_failed_run_is_shown_and_drops_only_its_own_pair():
    table = table_of(LEVELS).query("not (policy == 'mine' and iteration == 2)")
    table.attrs["failures"] = [{"policy": "mine", "traceback": "ZeroDivisionError"}]
    report = abm.report(table)
    row = report.differences.set_index(["policy", "against"]).loc["none", "mine"]
    assert (row.runs, row.difference) == (2, -4.5)
    assert "did not all meet the same people" in report.html()
    assert "ZeroDivisionError" in report.html()


def test_ratios_are_taken_over_the_seeds_that_both_sides_have():
    levels = {"none": [10, 10], "mine": [15], "clairvoyant": [20, 90], "late": [12, 14, 50]}
    table = table_of(levels)
    table.loc[table["seed"] == 2, "spent"] = 100
    summary = abm.report(table).summary.set_index("policy")
    assert summary.loc["mine", "share_of_reference"] == 5 / 10
    assert summary.loc["late", "cost_per_extra_adopter"] == 2 / 3


def test_joined_tables_never_pass_off_one_run_for_another():
    first, second = table_of({"a": [1, 2]}), table_of({"a": [5, 6]}, budget=9)
    assert abm.report(pd.concat([first, second, first])).summary["adopters"].tolist() == [1.5, 5.5]
    with pytest.raises(abm.AbmError, match="different runs of a with the same settings and seed"):
        abm.report(pd.concat([first, second.drop(columns="budget")]))


def test_where_nothing_is_random_the_report_says_so_instead_of_an_interval():
    report = abm.report(table_of({"a": [0.1] * 3, "b": [7] * 3}))
    assert report.summary["adopters_ci"].isna().all()
    assert "All 3 runs of each policy gave the same" in report.html()
    assert "±" not in report.html()


def test_swept_options_tell_policies_apart_and_swept_budgets_are_plotted():
    table = pd.concat(
        table_of({policy: [level * budget]}, budget=budget, amount=amount)
        for budget in (3, 1)
        for policy, amount, level in [("random", 0.1, 10), ("random", 0.2, 20), ("uniform", np.nan, 5)]
    )
    report = abm.report(table)
    assert report.summary["policy"].tolist() == ["random:amount=0.2", "random:amount=0.1", "uniform"] * 2
    lines = report.figures["against-budget"].axes[0].lines
    assert [line.get_xydata().tolist() for line in lines] == [[[1, n], [3, 3 * n]] for n in (20, 10, 5)]


def test_each_swept_number_has_a_figure_and_other_settings_have_none():
    table = pd.concat(
        table_of({"a": [100 * noise + steps]}, noise=noise, paid_steps=steps, delivery=delivery)
        for noise in (0.1, 0.2)
        for steps, delivery in [(1, "together"), (2, "together"), (2, "in-turn")]
    )
    figures = {name: figure for name, figure in abm.report(table).figures.items() if name.startswith("against")}
    assert set(figures) == {*(f"against-noise-{n}" for n in "123"), *(f"against-paid-steps-{n}" for n in "12")}
    assert figures["against-paid-steps-2"].axes[0].lines[0].get_xydata().tolist() == [[1, 21], [2, 22]]


def test_cascades_are_ranked_by_regret_and_plot_its_running_mean():
    table = table_of({"far": [10], "near": [20]}).query("step > 0").assign(regret=[8, 4, 3, 1])
    report = abm.report(table)
    assert report.summary[["policy", "regret"]].to_numpy().tolist() == [["near", 2], ["far", 6]]
    assert "more spread" in report.html()
    assert [list(line.get_ydata()) for line in report.figures["over-time"].axes[1].lines] == [[3, 2], [8, 6]]


def test_names_stay_text_in_every_file(tmp_path):
    name = r"=<script>x</script> $\bad{ 50%_&"
    abm.report(table_of({name: [1, 2], "_b": [3, 5]}).assign(scenario=name), tmp_path)
    tags, text, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, attributes: tags.append((tag, attributes)), text.append
    parser.feed((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert name in text
    assert "script" not in dict(tags)
    assert all(value.startswith("data:") for _, pairs in tags for key, value in pairs if key in ("src", "href"))
    assert pd.read_csv(tmp_path / "summary.csv")["policy"].tolist() == ["_b", f"'{name}"]
    latex = r"=\textless{}script\textgreater{}x\textless{}/script\textgreater{} \$\textbackslash{}bad\{ 50\%\_\& & 1.5"
    assert latex in (tmp_path / "summary.tex").read_text()
    assert (tmp_path / "over-time.pdf").read_bytes().startswith(b"%PDF")


def test_csv_defuses_formulas_and_leaves_numbers_and_other_text_alone():
    labels = ["=1+1", "@x", "-2+3", "-5", -5, "a,b", "a\r=1", "New York"]
    text = abm.csv_text(pd.DataFrame({"+user": labels, "regret": -1}))
    header, *rows = csv.reader(io.StringIO(text, newline=""))
    assert header == ["'+user", "regret"]
    assert rows == [[label, "-1"] for label in ["'=1+1", "'@x", "'-2+3", "-5", "-5", "a,b", "a\r=1", "New York"]]


def test_a_table_that_holds_no_runs_is_refused():
    with pytest.raises(abm.AbmError, match="not a table of runs"):
        abm.report(pd.DataFrame({"a": [1]}))


def test_a_table_read_back_from_csv_gives_the_same_report(tmp_path):
    first = abm.report(table_of(LEVELS), tmp_path)
    assert abm.report(pd.read_csv(tmp_path / "steps.csv")).summary.equals(first.summary)


def test_joined_tables_keep_all_their_runs_and_pair_only_equal_seeds():
    other = table_of({"none": [1, 2, 3], "new": [4, 4, 4]})
    report = abm.report(pd.concat([table_of(LEVELS), other.assign(seed=other["seed"] + 10)]))
    assert report.summary.set_index("policy")["runs"].to_dict() == {"clairvoyant": 3, "mine": 3, "none": 6, "new": 3}
    pairs = report.differences.set_index(["policy", "against"])["runs"]
    assert (pairs["mine", "none"], pairs["mine", "new"]) == (3, 0)


def test_a_new_report_removes_the_last_ones_figures_and_nothing_else(tmp_path):
    (tmp_path / "over-time-9.png").write_text("mine")
    abm.report(pd.concat(table_of(LEVELS, budget=budget) for budget in (1, 2)), tmp_path)
    assert (tmp_path / "summary.tex").read_text().count("toy, budget 2") == 1
    abm.report(table_of(LEVELS, budget=1), tmp_path)
    assert {path.name for path in tmp_path.glob("*.png")} == {"over-time.png", "over-time-9.png"}


def test_a_sweeps_report_says_how_its_network_was_read_and_how_many_it_won(tmp_path):
    (tmp_path / "edges.csv").write_text("a,b\nb,c\nc,d\nd,d\n")
    network = {"file": str(tmp_path / "edges.csv"), "directed": False}
    table = abm.batch_run({"network": network, "policy": "high-degree:amount=1", "budget": 4}, workers=0, out=tmp_path)
    for report in (abm.report(table), abm.report(tmp_path)):
        assert report.summary["final_share"].tolist() == [table["adopters"].iloc[-1] / 4]
        for phrase in ("4 users, 3 mutual ties", "Preferences: drawn", "Dropped 1 self-loop"):
            assert phrase in report.html()


def test_a_group_called_none_stays_apart_from_those_whose_cell_is_empty():
    users = pd.DataFrame({"user": range(4), "car": ["None", "None", "van", None], "floor": [1, 2, 2, None]})
    scenario = abm.Scenario(abm.generate_network("random", 4, degree=1), users=users, steps=1)
    groups = abm.report(abm.batch_run({"scenario": scenario, "policy": "none"}, by=["car", "floor"], workers=0)).groups
    assert groups.set_index(["by", "group"])["users"].to_dict() == {
        **{("car", "None"): 2, ("car", "van"): 1, ("car", "(empty)"): 1},
        **{("floor", "1"): 1, ("floor", "2"): 2, ("floor", "(empty)"): 1},
    }
