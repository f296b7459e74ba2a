"""The widget without a browser."""

import gc
import io
import os
import queue
import subprocess
import sys
import threading
import weakref

import pandas as pd
import pytest

import abm
from abm import layout
from viz import channel, playback, simulation
from viz.view import NetworkView


@pytest.fixture
def ready(call):
    def open_view(*arguments):
        view = call(NetworkView(*arguments))
        view.opened = view.open()
        return view

    return open_view


def test_past_its_limits_it_draws_a_sample_says_so_and_counts_everyone(ready, monkeypatch):
    monkeypatch.setattr(layout, "MOST_USERS", 50)
    monkeypatch.setattr(simulation, "MOST_STEPS", 4)
    network = abm.generate_network("random", 400, degree=4)
    view = ready(network, "high-degree")
    notes = " ".join(view.opened["run"]["notes"])
    assert "sample: the 50 users" in notes
    assert "4 of the 150 steps" in notes

    (pane,) = view.frame(9, user=int(view.opened["graph"]["users"][7]))["panes"]
    result = abm.run(abm.load_scenario(network), "high-degree", steps=4)
    drawn = result.users.loc[list(map(int, view.opened["graph"]["labels"]))]
    assert pane["states"].tolist() == drawn["choice"].cat.codes.tolist()
    assert pane["offers"] == pytest.approx(drawn["offer"].to_numpy())
    assert pane["paid"] + pane["free"] == result.steps["adopters"][4]
    assert pane["inspected"]["states"][4] == drawn["choice"].cat.codes.iloc[7]


def test_a_user_who_is_not_drawn_can_be_found_and_inspected(ready, monkeypatch):
    monkeypatch.setattr(layout, "MOST_USERS", 50)
    network = abm.generate_network("random", 400, degree=4)
    view = ready(network, "high-degree")
    user = min(set(range(10, 40)) - set(view.opened["graph"]["users"]))
    found = view.ask("find", plan=1, text=str(user))
    assert found["users"] == [user, *range(10 * user, 10 * user + 4)]
    assert found["count"] == sum(str(user) in str(other) for other in range(400))
    inspected = view.frame(2, user=user)["panes"][0]["inspected"]
    assert (inspected["label"], inspected["drawn"]) == (str(user), False)
    assert inspected["states"][2] == abm.run(network, "high-degree", steps=2).users["choice"].cat.codes[user]


def test_there_is_room_for_a_million_users_usual_150_steps(ready, monkeypatch):
    monkeypatch.setattr(simulation, "MOST_BYTES", simulation.MOST_BYTES // 1000)
    assert ready(abm.generate_network("random", 1000, degree=4), "uniform").opened["run"]["last"] == 150


def test_the_layout_is_not_sent_to_a_browser_that_holds_it(ready):
    view = ready("karate", "uniform")
    assert view.open(graph=view.opened["graph"]["key"])["graph"] is None
    assert view.open(graph="another")["graph"]["labels"] == view.opened["graph"]["labels"]


def test_a_cascades_lines_run_from_each_wave_to_the_next(ready):
    chain = abm.Network.from_edges([0, 0, 1, 1, 3], [1, 2, 2, 3, 0], [1] * 5, n_users=5)
    (pane,) = ready(abm.Scenario(chain, world="cascade", budget=1, order="listed"), "high-degree").frame(1)["panes"]
    assert pane["states"].tolist() == [0, 1, 1, 2, -1]
    assert pane["lines"].reshape(-1, 2).tolist() == [[0, 1], [0, 2], [1, 3]]
    assert pane["waves"] == [1, 2, 1]


def test_a_hubs_verdict_counts_all_its_influencers_and_not_only_those_drawn(ready, monkeypatch):
    monkeypatch.setattr(playback, "MOST_LINES", 2)
    # User 0 reaches 1 to 4 for certain, and each of those reaches 5.
    star = abm.Network.from_edges([0, 0, 0, 0, 1, 2, 3, 4], [1, 2, 3, 4, 5, 5, 5, 5], [1] * 8)
    user = ready(abm.Scenario(star, world="cascade", budget=1), "high-degree").frame(1, user=5)["panes"][0]["inspected"]
    assert (user["states"][1], user["tried"], len(user["influencers"]["places"])) == (2, 4, 2)


@pytest.mark.parametrize(("step", "since"), [(0, 0), (6, 4), (12, 8)])
def test_a_long_history_is_sent_only_around_the_step_shown(ready, monkeypatch, step, since):
    monkeypatch.setattr(playback, "MOST_HISTORY", 4)
    view = ready("karate", "random")
    view.frame(12)
    user = view.frame(step, user=3)["panes"][0]["inspected"]
    history = abm.run("karate", "random", steps=12, history=True).history
    shown = history[(history["user"] == 3) & history["step"].between(since, since + 4)]
    assert user["since"] == since
    assert user["states"] == shown["choice"].cat.codes.tolist()
    assert user["offers"] == shown["offer"].tolist()


def test_the_lists_are_those_of_a_run_that_ends_at_the_step_shown(ready):
    view = ready("karate", "random")
    for step in (9, 4, 7):  # on, back and on again
        result = abm.run("karate", "random", steps=step, history=True)
        totals = view.frame(step, list="groups", group="club")["panes"][0]["totals"]
        assert totals["adopters"] == result.by("club")["final_adopters"].tolist()
        assert totals["paid"] == pytest.approx(result.by("club")["spent"].tolist())
        lists = {
            "credit": view.ask("credit", plan=1, step=step)["panes"][0],
            "paid": view.frame(step, list="total")["panes"][0]["leaders"],
        }
        for column, leaders in lists.items():
            values = result.attribution()[column].rename(str)
            assert leaders["values"] == pytest.approx(values[values > 0].nlargest(10).tolist())
            assert leaders["values"] == pytest.approx(values[leaders["labels"]].tolist())


def test_a_run_that_is_replaced_gives_its_memory_back_at_once(ready):
    freed = queue.SimpleQueue()

    class Watched(abm.policy_class("uniform")):
        def start(self, observation, rng):
            super().start(observation, rng)
            weakref.finalize(self, freed.put, "freed")

    gc.disable()  # in a process as large as the app's, Python seldom collects of its own accord
    try:
        view = ready("karate", Watched)
        view.frame(2)
        view.ask("open", plan=1, afresh=True, graph=None)
        assert freed.get(timeout=60) == "freed"
    finally:
        gc.enable()


def test_one_policy_object_can_play_both_sides_and_the_csv_ends_where_it_is_told(ready):
    policy = abm.make_policy("dbp-ucb")
    view = ready("karate", policy, policy)
    view.frame(6)
    table = pd.read_csv(io.StringIO(view.ask("file", plan=1, kind="csv", until=5)["content"]))
    assert table["adopters"].tolist() == 2 * abm.run("karate", "dbp-ucb", steps=5).steps["adopters"].tolist()


def test_a_policy_that_does_not_suit_gives_its_reason(ready):
    view = ready(abm.load_scenario("karate", world="cascade"), "uniform")
    assert "does not work in the cascade world" in view.opened["error"]


@pytest.mark.parametrize("ending", ["cancelled", "abandoned"])
def test_a_ping_names_the_work_under_way_which_ends_unanswered_when_nobody_waits(call, monkeypatch, ending):
    started, stopped = threading.Event(), threading.Event()

    class Trains(abm.policy_class("uniform")):
        def prepare(self, practice, watch):
            try:
                while True:
                    watch(abm.Progress(0.25, message="Practising."))
                    started.set()
                    stopped.wait(0.01)
            finally:
                stopped.set()

    view = call(NetworkView("karate", Trains))
    view.tell("open", "slow", plan=1, afresh=False, graph=None)
    assert started.wait(300)
    assert view.ask("ping", number=1)["working"] == {"slow": {"share": 0.25, "message": "Practising."}}
    if ending == "cancelled":
        view.tell("cancel", "slow")
    else:
        monkeypatch.setattr(channel, "MOST_SILENCE", 0)
    assert stopped.wait(300)
    assert view.ask("ping", number=2) == {"ticket": "t", "number": 2, "working": {}}


def test_a_notebook_kernel_shows_the_view_and_answers_it():
    from jupyter_client.manager import start_new_kernel

    manager, client = start_new_kernel(startup_timeout=300)

    def first(wanted):
        while True:
            message = client.get_iopub_msg(timeout=300)
            assert message["msg_type"] != "error", message["content"]
            if wanted(data := message["content"].get("data", {})):
                return data

    def ask(**request):
        message = {"comm_id": widget, "data": {"method": "custom", "content": {"plan": 1, "ticket": "t"} | request}}
        client.shell_channel.send(client.session.msg("comm_msg", message))
        return first(lambda data: data.get("method") == "custom")["content"]

    try:
        client.execute("from viz.view import NetworkView\ndisplay(NetworkView('karate', 'uniform'))")
        view = "application/vnd.jupyter.widget-view+json"
        widget = first(lambda data: view in data)[view]["model_id"]
        ask(type="open", afresh=False, graph=None)
        frame = ask(type="show", step=1, user=None, list=None, group=None, rows=0)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    adopters = [row["policies"][0]["adopters"] for row in frame["rows"]]
    assert adopters == abm.run("karate", "uniform", steps=1).steps["adopters"].tolist()


@pytest.mark.parametrize("npm", [None, "#!/bin/sh\nexit 1"], ids=["missing", "failing"])
def test_filling_the_script_cache_does_no_harm_without_a_working_npm(tmp_path, npm):
    if npm:
        (tmp_path / "npm").write_text(npm)
        (tmp_path / "npm").chmod(0o755)
    env = os.environ | {"PATH": str(tmp_path), "SOLARA_ASSETS_PROXY_CACHE_DIR": str(tmp_path / "cache")}
    done = subprocess.run([sys.executable, "-m", "viz.assets"], env=env, capture_output=True, text=True, check=True)
    assert ("will need internet" in done.stderr) == bool(npm)
    assert not list(tmp_path.glob("cache/*"))
