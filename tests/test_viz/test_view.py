"""The widget without a browser."""

import gc
import io
import os
import queue
import subprocess
import sys
import time
import weakref

import numpy as np
import pandas as pd
import pytest

import abm
from viz import layout, messages, playback
from viz.view import NetworkView


def ready(*arguments):
    view = NetworkView(*arguments)
    while view.status.get("kind") == "busy":
        time.sleep(0.01)
    return view


def ask(view, **request):
    answers = queue.SimpleQueue()
    view.send = lambda *answer: answers.put(answer)
    view._handle_custom_msg({"run": view.run["number"], "ticket": "t"} | request, [])
    return answers.get(timeout=300)


def frame_at(view, step, place=None):
    while True:
        frame, arrays = ask(view, type="show", step=step, place=place, rows=0)
        if frame["step"] == min(step, frame["last"]):
            return frame, arrays


def test_past_its_limits_it_draws_a_sample_says_so_and_counts_everyone(monkeypatch):
    monkeypatch.setattr(layout, "MOST_USERS", 50)
    monkeypatch.setattr(playback, "MOST_STEPS", 4)
    network = abm.generate_network("random", 400, degree=4)
    view = ready(network, "high-degree")
    notes = " ".join(view.run["notes"])
    assert "sample: the 50 users" in notes
    assert "4 of the 150 steps" in notes

    frame, (choices, offers, _) = frame_at(view, 9, place=7)
    result = abm.run(abm.load_scenario(network), "high-degree", steps=4)
    drawn = result.users.loc[list(map(int, view.graph["labels"]))]
    assert np.frombuffer(choices, "i1").tolist() == drawn["choice"].cat.codes.tolist()
    assert np.frombuffer(offers, "<f4") == pytest.approx(drawn["offer"].to_numpy())
    assert frame["panes"][0]["paid"] + frame["panes"][0]["free"] == result.steps["adopters"][4]
    assert frame["panes"][0]["user"]["states"][4] == drawn["choice"].cat.codes.iloc[7]


def test_the_layout_is_sent_once_however_often_the_run_changes():
    scenario = abm.load_scenario("karate")
    view, sent = ready(scenario, "uniform"), []
    graph = view.graph
    view.observe(sent.append, "run")
    view.play(playback.Plan(scenario.replace(budget=2), ("none",), seed=1))
    while len(sent) < 2:
        time.sleep(0.01)
    assert view.run["budget"] == 2
    assert view.graph is graph


def test_a_cascades_lines_run_from_each_wave_to_the_next():
    chain = abm.Network.from_edges([0, 0, 1, 1, 3], [1, 2, 2, 3, 0], [1] * 5, n_users=5)
    view = ready(abm.Scenario(chain, world="cascade", budget=1), "high-degree")
    frame, (waves, _, lines) = frame_at(view, 1)
    assert np.frombuffer(waves, "i1").tolist() == [0, 1, 1, 2, -1]
    assert np.frombuffer(lines, "<i4").reshape(-1, 2).tolist() == [[0, 1], [0, 2], [1, 3]]
    assert frame["panes"][0]["waves"] == [1, 2, 1]


def test_a_hubs_verdict_counts_all_its_influencers_and_not_only_those_drawn(monkeypatch):
    monkeypatch.setattr(messages, "MOST_LINES", 2)
    # User 0 reaches 1 to 4 for certain, and each of those reaches 5.
    star = abm.Network.from_edges([0, 0, 0, 0, 1, 2, 3, 4], [1, 2, 3, 4, 5, 5, 5, 5], [1] * 8)
    view = ready(abm.Scenario(star, world="cascade", budget=1), "high-degree")
    user = frame_at(view, 1, place=5)[0]["panes"][0]["user"]
    assert (user["states"][1], user["tried"], len(user["influencers"]["places"])) == (2, 4, 2)


@pytest.mark.parametrize(("step", "since"), [(0, 0), (6, 4), (12, 8)])
def test_a_long_history_is_sent_only_around_the_step_shown(monkeypatch, step, since):
    monkeypatch.setattr(messages, "MOST_HISTORY", 4)
    view = ready("karate", "random")
    frame_at(view, 12)
    user = frame_at(view, step, place=3)[0]["panes"][0]["user"]
    history = abm.run("karate", "random", steps=12, history=True).history
    shown = history[(history["user"] == 3) & history["step"].between(since, since + 4)]
    assert user["since"] == since
    assert user["states"] == shown["choice"].cat.codes.tolist()
    assert user["offers"] == shown["offer"].tolist()


def test_a_run_that_is_replaced_gives_its_memory_back_at_once():
    freed = queue.SimpleQueue()

    class Watched(abm.policy_class("uniform")):
        def start(self, observation, rng):
            super().start(observation, rng)
            weakref.finalize(self, freed.put, "freed")

    gc.disable()  # in a process as large as the app's, Python seldom collects of its own accord
    try:
        view = ready("karate", Watched)
        frame_at(view, 2)
        view.play(playback.Plan(abm.load_scenario("karate"), ("none",)))
        assert freed.get(timeout=60) == "freed"
    finally:
        gc.enable()


def test_one_policy_object_can_play_both_sides():
    policy = abm.make_policy("dbp-ucb")
    view = ready("karate", policy, policy)
    frame_at(view, 5)
    table = pd.read_csv(io.BytesIO(ask(view, type="csv")[1][0]))
    assert table["adopters"].tolist() == 2 * abm.run("karate", "dbp-ucb", steps=5).steps["adopters"].tolist()


def test_a_policy_that_does_not_suit_gives_its_reason():
    view = ready(abm.load_scenario("karate", world="cascade"), "uniform")
    assert view.status["kind"] == "error"
    assert "does not work in the cascade world" in view.status["text"]


def test_a_notebook_kernel_shows_the_view_and_answers_it():
    from jupyter_client.manager import start_new_kernel

    manager, client = start_new_kernel(startup_timeout=300)

    def first(wanted):
        while True:
            message = client.get_iopub_msg(timeout=300)
            assert message["msg_type"] != "error", message["content"]
            if wanted(data := message["content"].get("data", {})):
                return message["content"], data

    try:
        client.execute("from viz.view import NetworkView\ndisplay(NetworkView('karate', 'uniform'))")
        content, _ = first(lambda data: data.get("state", {}).get("run"))
        request = {"type": "show", "run": 1, "ticket": "t", "step": 1, "place": None, "rows": 0}
        message = {"comm_id": content["comm_id"], "data": {"method": "custom", "content": request}}
        client.shell_channel.send(client.session.msg("comm_msg", message))
        _, answer = first(lambda data: data.get("method") == "custom")
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    adopters = [row[0]["adopters"] for row in answer["content"]["rows"]]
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
