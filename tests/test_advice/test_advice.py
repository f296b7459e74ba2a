import codecs
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import abm
from benchmarks.studies.advisers import all_knowing, lottery, nothing, play
from benchmarks.studies.campaigns import advice
from benchmarks.studies.towns import Plan, Town

TERMS = {"total_budget": 3000, "steps": 6, "vouchers": [5, 10, 20]}


def test_advice_keeps_the_terms_and_gives_the_fits_own_chances(fit):
    advised = fit.advise(budget=500, vouchers=[5, 10, 20])
    assert list(advised) == ["offer", "chance", "chance_unpaid", "reach"]
    assert set(advised["offer"]) == {0, 5, 10, 20}
    assert 480 < advised["offer"] @ advised["chance"] <= 500
    assert advised["chance"].equals(fit.chances(advised["offer"]))
    assert advised["chance_unpaid"].equals(fit.chances())
    assert np.corrcoef(advised["reach"], fit.network.topology.out_degree)[0, 1] > 0.8


def test_the_last_step_cannot_overrun_the_total_even_if_all_accept(fit):
    assert 0 < fit.advise(total_budget=400, steps=1)["offer"].sum() <= 400 + 1e-9


@pytest.mark.parametrize(("total", "n_offers"), [(20, 1), (60, 3), (79.9, 3), (3999, 199)])
def test_the_last_voucher_that_the_total_covers_is_offered(fit, total, n_offers):
    assert (fit.advise(total_budget=total, steps=1, vouchers=[20])["offer"] > 0).sum() == n_offers


@pytest.mark.parametrize(
    ("terms", "note"),
    [
        ({"budget": [0, 500], "steps": 2}, "no money for this step"),
        ({"total_budget": 400, "steps": 1}, "some money may stay unspent"),
        ({"budget": 500, "steps": 4}, "give that much less next time"),
    ],
)
def test_the_notes_say_why_money_is_left_and_what_to_do_about_an_overrun(fit, terms, note):
    assert note in " ".join(fit.advise(**terms).attrs["notes"])


def test_a_seed_decides_the_few_offers_that_explore(town, fit, fit_of):
    first, again, other = (each.advise(**TERMS)["offer"] for each in (fit, fit_of(town), fit_of(town, seed=1)))
    assert first.equals(again)
    assert 0 < (first != other).sum() < 0.3 * (first > 0).sum()


def test_only_the_eligible_get_offers(town):
    users = town.users().assign(staff=np.arange(1000) % 2)
    offers = abm.fit(town.log(), town.edges(), users, "bus").advise(budget=500, eligible="staff")["offer"]
    assert offers[town.names].to_numpy().reshape(-1, 2).any(axis=0).tolist() == [False, True]


def test_leavers_get_no_offer_and_are_not_counted_but_newcomers_are(town, fit_of):
    log, number = town.log(), np.tile(np.arange(1000), 8)
    fit = fit_of(town, log[~((number < 300) & (log["step"] > 4)) & ~((number >= 900) & (log["step"] < 8))])
    advised = fit.advise(**TERMS).loc[town.names]
    assert not advised[:300].any(axis=None)
    assert advised["offer"][900:].any()
    present = abm.run(fit.scenario(steps=1), "none").steps["present"].iloc[-1]
    assert 685 <= present <= 700


def test_without_evidence_on_money_the_advice_is_a_lottery_that_then_gives_some(town, fit_of):
    quiet = type(town)(town.plan, 1).pilot(4, share=0)
    for _ in range(2):
        pilot = fit_of(quiet).advise(budget=2000, vouchers=[5, 10, 20]).loc[quiet.names]
        if len(quiet.weeks) == 4:
            assert "pilot" in pilot.attrs["notes"][0]
            assert 1950 < pilot["offer"].sum() <= 2000
            assert pilot["chance"].isna().equals(pilot["offer"] > 0)
            assert abs(np.corrcoef(pilot["offer"], pilot["chance_unpaid"])[0, 1]) < 0.1
        quiet.week(pilot["offer"].to_numpy())
    assert fit_of(quiet).effects.loc["money", "low"] > 0


def test_another_policy_advises_from_a_replay_of_the_log(fit):
    class PaysLastRefusers(abm.Policy):
        def learn(self, outcome):
            self.refused = outcome.observed & ~outcome.adopted

        def allocate(self, observation):
            return 0.01 * self.refused

    offers = fit.advise(PaysLastRefusers, budget=100)["offer"]
    assert ((offers > 0) == (fit.log.choices[-1] == 1)).all()


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({}, "needs money"),
        ({"total_budget": 100}, "how many steps"),
        ({"budget": 100, "policy": "clairvoyant"}, "nobody knows"),
        ({"budget": 100, "noise": 0.1}, "from their log"),
        ({"budget": 100, "vouchers": [500]}, "voucher"),
        ({"budgt": 100}, "budget"),
    ],
)
def test_bad_terms_are_refused(fit, terms, message):
    with pytest.raises(abm.AbmError, match=message):
        fit.advise(**terms)


def test_following_the_advice_gains_what_was_forecast_and_far_more_than_a_lottery(town, fit):
    unpaid, total = play(town, nothing, 0, 6)[0], 6000
    (ours, spent), (lucky, _), (best, _) = (play(town, each, total, 6) for each in (advice, lottery, all_knowing))
    gain = (ours - unpaid).sum()
    assert 0.97 * total < spent <= 1.01 * total
    assert gain > 1.8 * (lucky - unpaid).sum()
    assert gain > 0.8 * (best - unpaid).sum()
    forecast = fit.forecast(runs=19, **TERMS | {"total_budget": total})
    assert forecast.gain["estimate"] == pytest.approx(gain, rel=0.2)
    assert forecast.steps["step"].tolist() == [1, 2, 3, 4, 5, 6]
    assert forecast.unpaid["adopters_low"].iloc[-1] <= unpaid[-1] <= forecast.unpaid["adopters_high"].iloc[-1]


def test_the_scenario_starts_where_the_log_ends_and_plays_the_fits_chances(fit):
    scenario, last = fit.scenario(budget=10_000, steps=1, vouchers=[10]), fit.log.choices[-1]

    class TenForAll(abm.Policy):
        def allocate(self, observation):
            return np.full(1000, 10.0)

    logs = np.array([abm.run(scenario, TenForAll, seed, history=True).log.choices for seed in range(60)])
    assert (logs[:, 0, last >= 0] == last[last >= 0]).all()
    shares = (logs[:, 1] == 0).mean(axis=0)
    assert shares.mean() == pytest.approx(fit.chances(10).mean(), abs=0.015)
    assert np.corrcoef(shares, fit.chances(10))[0, 1] > 0.95


def test_bayes_knows_only_the_log_whoever_is_drawn(fit):
    scenario = fit.scenario(**TERMS)
    models = [abm.IncentiveModel(scenario, "bayes", population_seed=seed) for seed in (1, 2)]
    for model in models:
        model.step()
    first, second = (model.log.snapshots[-1] for model in models)
    assert (first.offers == second.offers).all()
    assert (first.choices != second.choices).any()


def test_the_engines_agree_on_a_fitted_scenario_that_has_been_pickled(fit):
    scenario = fit.scenario(**TERMS | {"steps": 3})
    copied = pickle.loads(pickle.dumps(scenario))
    assert copied.fingerprint == scenario.fingerprint
    pd.testing.assert_frame_equal(abm.run(scenario, "bayes", 1).steps, abm.run(copied, "bayes", 1, "mesa").steps)


def test_a_scenario_file_with_a_log_is_the_fitted_scenario():
    example = abm.example_campaign()
    scenario = abm.fit(example.log, example.network, example.users, example.target).scenario(**example.terms)
    assert abm.load_scenario(example.scenario).fingerprint == scenario.fingerprint
    assert abm.load_scenario(example.scenario, target="bike").option_names == ("bike", "not bike")


def test_a_stored_scenario_file_with_a_log_still_opens():
    scenario = abm.load_scenario(Path(__file__).parents[1] / "stored" / "campaign-1" / "campaign.toml")
    assert (scenario.step_budget, scenario.steps, scenario.money_scale, scenario.delivery) == (50, 3, 20, "together")
    assert scenario.fitted.log.choices.shape == (4, 40)


def test_a_team_that_seldom_accepts_gets_its_floor_and_the_forecast_says_what_that_costs(fit_of):
    town = Town(Plan(people=300, teams=5), 1)
    town.tastes[town.team == 0, 0] -= 2.5
    terms = {"total_budget": 1200, "steps": 6, "vouchers": [5, 10, 20], "runs": 19}
    fit = fit_of(town.pilot())
    fair, plain = fit.forecast("bayes:fair_by=team", against="bayes", by="team", **terms), fit.forecast(**terms)
    shares = fair.groups / fair.groups.sum()
    assert (shares["spent"] > 0.75 * shares["users"]).all()
    assert (shares["against_spent"] < 0.6 * shares["users"]).any()
    assert fair.steps["spent"].sum() <= 1200
    assert fair.groups[["gain", "against_gain"]].sum().tolist() == pytest.approx(
        [fair.gain.iloc[0], plain.gain.iloc[0]]
    )
    assert f"that is {fair.gain.iloc[0] - plain.gain.iloc[0]:+.0f} (" in fair.notes[-1]


def test_the_list_opens_in_excel_with_its_accents(fit):
    advised = fit.advise(budget=100)
    assert abm.advice_csv(advised).startswith("user,")
    assert abm.advice_csv(advised.rename({"u0001": "Zoë"})).encode().startswith(codecs.BOM_UTF8)
