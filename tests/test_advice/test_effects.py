"""What a fit says of towns that its model did not generate."""

import numpy as np
import pandas as pd
import pytest

import abm
from benchmarks.studies.towns import Plan, Town


def true_effect_of_ten(town):
    return (town.chances(10.0) - town.chances(0.0))[:, 0].mean()


def test_chances_match_the_towns_own(town, fit):
    for offer in (0, 5, 20):
        chances, truth = fit.chances(offer)[town.names], town.chances(float(offer))[:, 0]
        assert chances.mean() == pytest.approx(truth.mean(), abs=0.04)
        assert np.corrcoef(chances, truth)[0, 1] > 0.75
    assert (fit.effects["low"] > 0).all()
    assert fit.effects.loc["money", "estimate"] == pytest.approx(true_effect_of_ten(town), abs=0.03)


def test_offers_go_by_name_and_others_get_none(fit):
    chances = fit.chances(pd.Series({"u0007": 20}))
    assert chances["u0007"] == fit.chances(20)["u0007"]
    assert chances.drop("u0007").equals(fit.chances().drop("u0007"))
    for offers in (pd.Series({"nobody": 5}), -1, np.nan, "five"):
        with pytest.raises(abm.AbmError):
            fit.chances(offers)


def test_friends_who_are_merely_alike_do_not_pass_for_influence(fit_of):
    towns = [Town(Plan(people=1000, influence=0, homophily=True), seed).pilot() for seed in range(10)]
    found = pd.DataFrame([fit_of(town).effects.loc["influence"] for town in towns])
    assert (found["low"] > 0).sum() <= 1
    assert abs(found["estimate"].mean()) < 0.02
    riding = towns[0].choices == 0
    assert np.corrcoef(riding, towns[0].weights @ riding)[0, 1] > 0.3


@pytest.mark.parametrize(
    "aim",
    [
        lambda town: town.choices == 0,
        lambda town: town.tastes[:, 0] + town.lottery.normal(0, 0.5, 2000) > 0,
        lambda town: town.lottery.random(2000) < town.chances(0.0)[:, 0],
    ],
)
def test_offers_aimed_at_the_likeliest_show_nothing_until_a_pilot_follows(fit_of, aim):
    town = Town(Plan(), 0)
    for _ in range(8):
        town.week(10.0 * aim(town))
    aimed = fit_of(town)
    assert "aimed at those likeliest" in str(aimed)
    assert aimed.effects.loc["money"].isna().all()
    assert fit_of(town.pilot(2)).effects.loc["money", "estimate"] == pytest.approx(true_effect_of_ten(town), abs=0.04)


@pytest.mark.parametrize(
    ("offers", "why"),
    [
        (lambda town, log: 0.0, "no offer"),
        (lambda town, log: 10.0, "same offer"),
        (lambda town, log: 10.0 * (log["step"] > 4), "same offer"),
        (lambda town, log: np.tile(10.0 * (town.tastes[:, 0] > 0), 8), "ever changed"),
        (lambda town, log: log["offer"] * (log["choice"] == "bus"), "list payments"),
        (lambda town, log: 10.0 * (log["choice"] != "bus").shift(1000, fill_value=False), "so closely"),
    ],
)
def test_no_number_is_invented_for_money(town, fit_of, offers, why):
    log = town.log()
    fit = fit_of(town, log.assign(offer=offers(town, log)))
    assert fit.effects.loc["money"].isna().all()
    assert why in str(fit)
    for ask in (lambda: fit.chances(5), lambda: fit.forecast(budget=50), lambda: fit.scenario().replace(budget=50)):
        with pytest.raises(abm.AbmError, match="not known"):
            ask()


def test_fixed_offers_that_were_drawn_by_lot_do_show_money(fit_of):
    town = Town(Plan(), 0)
    arms = np.random.default_rng(0).choice([0, 10.0], 2000)
    for _ in range(6):
        town.week(arms)
    money = fit_of(town, randomised=True).effects.loc["money"]
    assert money["estimate"] == pytest.approx(true_effect_of_ten(town), abs=0.04)


def test_one_step_without_a_network_gives_what_can_be_known(town):
    log = town.log().query("step == 1").dropna()
    fit = abm.fit(log, target="bus")
    assert fit.effects["estimate"].isna().tolist() == [False, True, True]
    assert fit.chances().mean() == pytest.approx((log["choice"][log["offer"] == 0] == "bus").mean(), abs=0.03)
    assert fit.backtest().empty
    assert fit.advise(budget=200)["offer"].any()


@pytest.mark.parametrize(("people", "weeks"), [(60, 120), (400, 2)])
def test_a_long_thin_log_and_a_short_one_both_show_money(fit_of, people, weeks):
    town = Town(Plan(people=people), 0).pilot(weeks)
    assert fit_of(town).effects.loc["money", "estimate"] == pytest.approx(true_effect_of_ten(town), abs=0.08)


def test_lost_answers_are_not_refusals(town, fit, fit_of):
    thinned = town.log().sample(frac=0.6, random_state=0)
    assert fit_of(town, thinned).chances().mean() == pytest.approx(fit.chances().mean(), abs=0.03)


def test_adoption_that_lasts_is_the_same_whether_or_not_adopters_stay_in_the_log(fit_of):
    town = Town(Plan(people=600, lasting=True, lost=0), 0).pilot()
    log = town.log()
    earlier = (log["choice"] == "bus").shift(600, fill_value=False)
    whole, cut = fit_of(town), fit_of(town, log[~earlier])
    assert (whole.chances()[town.names[town.choices == 0]] == 1).all()
    assert cut.chances().to_numpy() == pytest.approx(whole.chances().to_numpy(), abs=1e-3)
    assert not whole.advise(budget=300)["offer"][town.names[town.choices == 0]].any()
    assert abm.run(whole.scenario(steps=5), "none").steps["adopters"].is_monotonic_increasing


def test_the_backtest_sees_only_earlier_steps_and_beats_plain_rivals(town, fit, fit_of):
    tested, log = fit.backtest(2), town.log()
    last = log.query("step == 8").dropna().set_index("user")
    chances = fit_of(town, log.query("step < 8")).chances(last["offer"])[last.index].to_numpy()
    assert tested["step"].tolist() == [7, 8]
    assert tested["log_loss"].iloc[-1] == pytest.approx(
        -np.log(np.where(last["choice"] == "bus", chances, 1 - chances)).mean(), abs=1e-3
    )
    assert tested[["log_loss", "plain_logit", "last_choice", "constant_rate"]].mean().is_monotonic_increasing


def test_a_watcher_cancels_by_raising(town, fit_of):
    def cancel(progress):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        fit_of(town, watch=cancel)


def test_the_mean_sensitivity_is_one_so_that_it_cannot_trade_with_the_response(fit):
    model = fit.scenario().fitted.model
    by_traits = model.design.sensitivity @ model.posterior.mean
    assert abs(by_traits.mean()) < 0.02 * by_traits.std()
