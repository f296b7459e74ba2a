"""The shipped weights. If a scenario's people or their hash change, delete them and see docs/reference/gac.md."""

import pytest

import abm
from policies.gac.library import SHIPPED

pytest.importorskip("torch")

BOTH = pytest.mark.parametrize("name", ["gac", "gac-large"])


def never_trains(progress):
    pytest.fail("No shipped weights matched.")


def adopters(scenario, policy, seed=0):
    return abm.run(scenario, policy, seed, watch=never_trains).steps["adopters"][1:].mean()


@BOTH
@pytest.mark.parametrize(("scenario", "least"), [("dolphins", 57), ("twitter", 230), ("wiki-vote", 770)])
def test_they_beat_the_authors_weights_on_the_papers_networks(paper_data, name, scenario, least):
    assert adopters(scenario, name) >= least


@BOTH
def test_they_serve_the_default_scenario_under_any_seed(name):
    assert adopters(abm.DEFAULT_SCENARIO, name, seed=11) > 1.3 * adopters(abm.DEFAULT_SCENARIO, "dgia-ipe:pairs=edges")


def test_gac_large_beats_the_price_bandits_on_a_network_it_has_not_seen():
    scenario = abm.Scenario(abm.generate_network("random", 500, degree=6, seed=21), budget=10, options=3)
    carried = abm.make_policy("gac-large", checkpoint=SHIPPED / "communities.gac-large.safetensors")
    assert adopters(scenario, carried) > 1.1 * max(adopters(scenario, name) for name in ("dbp-ucb", "k-mab"))


@pytest.mark.parametrize(("scenario", "expected"), [("dolphins", 52.68), ("twitter", 213.43), ("wiki-vote", 577.27)])
def test_the_authors_weights_score_what_they_do_in_the_authors_code(paper_data, scenario, expected):
    assert adopters(scenario, "gac-authors") == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("scenario", "settings", "reason"),
    [
        ("karate", {}, "only for dolphins, twitter and wiki-vote"),
        ("dolphins", {"noise": 0.1}, "the paper's own people"),
    ],
)
def test_elsewhere_the_authors_weights_say_why_they_cannot_run(paper_data, scenario, settings, reason):
    with pytest.raises(abm.AbmError, match=reason):
        abm.run(abm.load_scenario(scenario, **settings), "gac-authors")


@pytest.mark.parametrize(
    "terms", [{"budget": 2}, {"vouchers": [0.1, 0.25, 0.5], "rivals": [{"option": "2", "policy": "uniform"}]}], ids=str
)
def test_under_other_terms_the_authors_weights_run_and_say_so(paper_data, terms):
    scenario = abm.load_scenario("dolphins", steps=10, **terms)
    assert "paper's budget and terms" in abm.run(scenario, "gac-authors").variant
    assert adopters(scenario, "gac-authors") > adopters(scenario, "none")
    assert abm.run("dolphins", "gac-authors", steps=1).variant == ""


@pytest.mark.parametrize("vouchers", [[0.1, 0.2, 0.3], [0.25, 0.5, 1, 2]], ids=str)
def test_the_authors_weights_give_the_voucher_nearest_to_their_usual_offer(paper_data, vouchers):
    usual, rounded = (
        abm.run("dolphins", "gac-authors", steps=1, **terms).users["offer"]
        for terms in ({"budget": 62}, {"budget": 62 * vouchers[-1], "vouchers": vouchers})  # enough for everyone
    )
    assert rounded.tolist() == [min([0, *vouchers], key=lambda voucher: abs(voucher - offer)) for offer in usual]


def test_the_authors_file_is_checked_before_it_is_read(paper_data, tmp_path, monkeypatch):
    scenario = abm.load_scenario("dolphins")
    (tmp_path / "GAC_3_321_actor").write_bytes((paper_data / "GAC_20_321_actor").read_bytes())
    monkeypatch.setenv("ABM_DATA_DIR", str(tmp_path))
    with pytest.raises(abm.AbmError, match="checksum"):
        abm.run(scenario, "gac-authors")
