"""`abm reproduce`."""

import pandas as pd
import pytest

import abm
from abm.cli.reproduce import reproduce
from abm.experiments.reproduce import Study, studies_of


def test_the_quick_gac_study_stands_beside_the_published_means_and_resumes(paper_data, command, tmp_path):
    pytest.importorskip("torch")
    shown = command("reproduce", "gac", "--quick").stdout
    folder = tmp_path / "results/reproduce-gac/policies-quick"
    summary = pd.read_csv(folder / "summary.csv").set_index(["scenario", "policy"])
    curves = pd.read_csv(paper_data / "published_curves.csv").query("step > 0").replace({"gac": "gac-authors"})
    published = curves.groupby(["scenario", "policy"])["adopters"].mean()
    assert summary["published"].dropna().sort_index().to_dict() == pytest.approx(published.to_dict(), abs=0.051)
    best_published = published.groupby("scenario").max()
    for ours in ("gac", "gac-large", "gac-general", "bayes"):
        assert (summary.xs(ours, level="policy")["adopters"] > best_published).all()

    saved = {path: path.stat().st_mtime_ns for path in folder.glob("runs/**/*.parquet")}
    assert saved
    assert abm.csv_text(abm.report(folder).summary).encode() == (folder / "summary.csv").read_bytes()
    assert command("reproduce", "gac", "--quick").stdout == shown
    assert {path: path.stat().st_mtime_ns for path in folder.glob("runs/**/*.parquet")} == saved


def test_a_study_prints_each_note_once(tmp_path, monkeypatch, capsys):
    (tmp_path / "edges.csv").write_text("a,b\nb,c\nc,c\n")
    parameters = {"scenario": str(tmp_path / "edges.csv"), "policy": ["none", "uniform"], "steps": 1}
    study = Study(title="A title", source="A source", parameters=parameters | {"world": ["choice", "cascade"]})
    monkeypatch.setattr("abm.experiments.reproduce.studies_of", lambda *_: {"mine": study})
    reproduce("any", out=tmp_path)
    shown = "".join(capsys.readouterr())
    for phrase in ("Dropped 1 self-loop", "Left out 1 of the runs", "A title", "A source"):
        assert shown.count(phrase) == 1


@pytest.mark.parametrize("paper", ["gac", "cmab-im"])
def test_every_study_names_real_policies_and_publishes_only_for_those(paper):
    for study in studies_of(paper, [], quick=False).values():
        policies = study.parameters["policy"]
        labels = {
            abm.policy_label(abm.make_policy(each)) for each in ([policies] if isinstance(policies, str) else policies)
        }
        assert {abm.policy_label(abm.make_policy(each)) for each in study.published} <= labels


def test_an_unknown_paper_gets_a_suggestion(command):
    assert 'Did you mean "cmab-im"' in command("reproduce", "cmab", status=1).stderr
