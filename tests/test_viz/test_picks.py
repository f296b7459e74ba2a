"""Which of a policy's options the page offers, and what becomes of one that loses its effect."""

import pytest

import abm
from viz.form import Form
from viz.launch import Launch
from viz.menu import Menu

PLUGINS = """
from typing import Literal

import abm

class Fussy(abm.Policy):
    worlds = ("choice", "cascade")

    def __init__(self, cap: float = 5, mode: Literal["plain", "capped"] = "plain", amount: float = 0.3):
        self.mode = mode

    def idle_options(self, campaign):
        return ["cap"] * (self.mode != "capped") + ["amount"] * (campaign.world == "cascade")

class Range(abm.Policy):
    def __init__(self, low: int = 1, high: int = 10):
        if low >= high:
            raise abm.AbmError("low should be below high.")
"""


@pytest.fixture
def launch(tmp_path):
    (tmp_path / "plugins.py").write_text(PLUGINS)

    def opening(policy, world="choice"):
        scenario = abm.load_scenario("karate", world=world)
        return Form.opening(Menu(Launch(scenario, (f"{tmp_path}/plugins.py:{policy}",))))

    return opening


def offered(form):
    return form.picks[0].offered(form.scenario)


def played(form):
    return abm.policy_label(abm.make_policy(form.plan.policies[0]))


def test_an_option_is_offered_only_where_it_has_an_effect(launch):
    form = launch("Fussy")
    assert offered(form) == ["mode", "amount"]
    assert offered(form.with_option(0, "mode", "capped")) == ["cap", "mode", "amount"]
    assert offered(form.with_world("cascade")) == ["mode"]

    gac = form.with_policy(0, "gac")
    assert set(offered(gac.with_option(0, "trainer", "paper"))) - set(offered(gac)) == {"noise", "discount"}
    assert offered(form.with_policy(0, "cmab-im")) == ["strategy", "feedback", "prior"]


def test_an_option_that_loses_its_effect_goes_back_to_its_default_and_the_rest_stay(launch):
    form = launch("Fussy:mode=capped:amount=0.1").with_option(0, "cap", "2")
    assert played(form.with_option(0, "mode", "plain")) == "Fussy:amount=0.1"
    assert played(form.with_world("cascade")) == "Fussy:cap=2.0:mode=capped"


def test_values_that_clash_are_left_for_the_visitor_to_mend(launch):
    clash = launch("Range").with_option(0, "high", "3").with_option(0, "low", "5")
    with pytest.raises(abm.AbmError, match="below high"):
        played(clash)
    assert offered(clash) == ["low", "high"]
    assert played(clash.with_option(0, "high", "7")) == "Range:low=5:high=7"


def test_an_idle_option_set_at_launch_is_shown_and_a_blank_restores_its_default(launch):
    form = launch("Fussy:amount=0.1", world="cascade")
    assert played(form) == "Fussy:amount=0.1"
    assert "amount" in offered(form)
    assert played(form.with_option(0, "amount", " ")) == "Fussy"


def test_a_default_spelled_another_way_is_no_change(launch):
    form = launch("Fussy:mode=capped")
    assert form.with_option(0, "cap", "5.0").plan == form.plan
