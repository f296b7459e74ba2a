"""The least budget for a share of the users."""

import numpy as np
import pandas as pd
import pytest

import abm


def strangers(prices, **terms):
    preferences = np.column_stack([np.zeros(len(prices)), prices])
    return abm.Scenario(abm.Network.from_edges([], [], n_users=len(prices)), preferences, steps=2, **terms)


QUICK = {"confidence": 0.5, "iterations": 1, "workers": 0}


@pytest.mark.parametrize(("terms", "least"), [({"budget": 1}, 2.1), ({"budget": 9}, 2.1), ({"total_budget": 1}, 4.2)])
def test_the_budget_is_the_sum_of_the_lowest_prices(terms, least):
    found = abm.cheapest_budget(strangers(np.arange(1, 11) / 10, **terms), "clairvoyant", 0.6, **QUICK)
    # With a total, what is left of the first step's half goes to the second.
    assert least * (1 if "budget" in terms else 0.85) - 1e-9 <= found.budget <= least * 1.04
    assert found.setting in terms
    assert found.curve["budget"].is_monotonic_increasing


def test_no_money_may_be_needed():
    assert abm.cheapest_budget("karate", "uniform", 0.01, steps=1, **QUICK).budget == 0


def test_it_says_so_when_no_budget_is_enough():
    users = pd.DataFrame({"user": range(10), "ok": [1] * 4 + [0] * 6})
    found = abm.cheapest_budget(strangers([0.5] * 10, users=users, eligible="ok"), "uniform", 0.6, **QUICK)
    assert found.budget is None
    assert "No budget" in repr(found)
    assert "is 40.0%" in found.answer


def test_the_confidence_holds_on_other_seeds():
    found = abm.cheapest_budget("karate", "uniform", 0.5, 0.8, steps=5, workers=0)
    fresh = [abm.run("karate", "uniform", seed, budget=found.budget, steps=5) for seed in range(1, 201)]
    assert 0.72 <= np.mean([run.columns["adopters"][-1] >= 17 for run in fresh]) <= 0.95


@pytest.mark.parametrize(
    ("asked", "message"),
    [({"share": 60}, "give 0.6"), ({"confidence": 1}, "give 0.9"), ({"iterations": 5}, "at least 9")],
)
def test_a_bad_question_is_refused(asked, message):
    with pytest.raises(abm.AbmError, match=message):
        abm.cheapest_budget("karate", "uniform", **asked)


def test_the_command_prints_the_answer_and_saves_the_curve(command, tmp_path):
    terms = ["--steps", 3, "--money-scale", 20, "--vouchers", "5,10", "--total-budget", 100, "--workers", 0]
    done = command("budget", "karate", "--share", 0.5, "-p", "uniform", *terms, "--out", "c.csv", "--figure", "c.png")
    least = pd.read_csv(tmp_path / "c.csv").query("sure >= 0.5")["budget"].min()
    assert f"uniform needs a budget of {least:g} in all" in done.stdout
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")


def test_payment_still_ends_where_a_list_of_budgets_does():
    assert abm.cheapest_budget(strangers([0.1, 0.2], budget=[1]), "clairvoyant", 0.5, **QUICK).budget is None


def test_a_note_on_the_network_is_given_once(capsys):
    network = abm.Network.from_edges([0, 0, 1, 2, 3], [1, 1, 2, 3, 0])
    found = abm.cheapest_budget(abm.Scenario(network, steps=2), "uniform", 1)
    assert len(found.curve) > 2
    assert capsys.readouterr().err.count("repeated edge") == 1
