"""What a Mesa user would try."""

import mesa
import numpy as np
import pandas as pd
import pytest

import abm


def test_mesas_own_batch_run_sweeps_settings_and_has_step_0():
    grid = {"scenario": "karate", "policy": "uniform", "budget": [1, 2], "steps": 5}
    table = pd.DataFrame(mesa.batch_run(abm.IncentiveModel, grid, data_collection_period=1, display_progress=False))
    for budget, rows in table.groupby("budget"):
        expected = abm.run("karate", "uniform", budget=budget, steps=5).steps
        assert rows["adopters"].tolist()[:5] == expected["adopters"].tolist()[:5]
    assert table["budget"].nunique() == 2


def test_the_default_collector_has_the_results():
    model = abm.IncentiveModel("karate", "uniform", steps=4)
    model.run_model()
    assert model.datacollector.get_model_vars_dataframe().equals(model.result().steps)


def test_users_are_an_agent_set_with_their_attributes():
    model = abm.IncentiveModel("karate", "uniform", engine="mesa")
    model.step()
    assert len(model.users.select(lambda user: user.adopted)) == model.users.agg("adopted", sum) == model.adopters
    assert model.users.groupby(lambda user: user.attributes["club"]).count() == {"Mr. Hi": 17, "Officer": 17}


def test_asking_the_numba_engine_for_agents_says_which_engine_has_them():
    model = abm.IncentiveModel("karate", "uniform")
    with pytest.raises(abm.AbmError, match='engine="mesa"'):
        _ = model.users
    for reporters in {"agent_reporters": {"c": "choice"}}, {"agenttype_reporters": {abm.UserAgent: {"c": "choice"}}}:
        with pytest.raises(abm.AbmError, match='engine="mesa"'):
            model.datacollector = mesa.DataCollector(**reporters)


def test_removing_agents_is_the_same_as_their_leaving():
    users = pd.DataFrame({"user": range(34), "out": [3 if user % 2 else None for user in range(34)]})
    model = abm.IncentiveModel("karate", "haggle", engine="mesa", steps=8)
    model.step()
    model.step()
    model.users.select(lambda user: user.index % 2).do("remove")
    model.run_model()
    assert len(model.users) == 17
    assert model.result().steps.equals(abm.run("karate", "haggle", steps=8, users=users, leaves="out").steps)


def test_with_every_user_removed_nobody_adopts_or_is_paid():
    model = abm.IncentiveModel("karate", "random", engine="mesa", budget=30)
    model.users.do("remove")
    model.step()
    assert (model.adopters, model.spent) == (0, 0)


def test_an_agent_can_leave_in_its_own_step():
    class Quitter(abm.UserAgent):
        def step(self):
            return self.remove() if self.index < self.model.steps else super().step()

    assert abm.run("karate", "uniform", steps=3, agent_class=Quitter).steps["present"].tolist() == [34, 33, 32, 31]


def test_newcomers_become_agents_when_they_join():
    users = pd.DataFrame({"user": range(34), "in": np.arange(34) // 10})
    model = abm.IncentiveModel("karate", "none", engine="mesa", users=users, joins="in")
    counts = [len(model.users)]
    for _ in range(3):
        model.step()
        counts.append(len(model.users))
    assert counts == [10, 20, 30, 34]


def test_a_change_that_could_not_take_effect_raises():
    model = abm.IncentiveModel("karate", "uniform", engine="mesa")
    user = next(iter(model.users))
    changes = [
        lambda: user.influencers.clear(),
        lambda: user.preferences.fill(0),
        lambda: user.attributes.update(club="none"),
        lambda: setattr(user, "choice", 0),
        lambda: setattr(model.world.scenario, "budget", 5),
        lambda: abm.UserAgent(model, 34),
        model.provider.remove,
        next(iter(abm.IncentiveModel("karate", "random", engine="mesa", world="cascade").users)).remove,
    ]
    for change in changes:
        with pytest.raises((abm.AbmError, AttributeError, ValueError)):
            change()


def test_an_agents_own_rule_gets_offers_in_units_of_utility():
    class Plain(abm.UserAgent):
        def choose(self, offer):
            return int(np.argmax(self.utilities() + np.eye(4)[0] * offer))

    terms = {"budget": 40, "money_scale": 20, "steps": 10}
    own = abm.run("karate", "haggle", agent_class=Plain, **terms).steps
    assert own["adopters"].equals(abm.run("karate", "haggle", **terms).steps["adopters"])
    assert own["deadweight"].isna().all()
    stopped = abm.load_scenario("karate", paid_steps=2, **terms)
    report = abm.compare(stopped, "haggle", iterations=1, agent_class=Plain, workers=0)
    assert report.summary["deadweight_share"].isna().all()
