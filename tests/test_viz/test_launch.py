"""The page as `abm app` serves it, with a teacher's own classes."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import abm

expect = pytest.importorskip("playwright.sync_api").expect

SNOBS = str(Path(__file__).parents[2] / "examples" / "agent_snobs.py")
PLUGINS = """
import time
from pathlib import Path

import numpy as np

import abm

class Flat(abm.Policy):
    def __init__(self, amount: float = 0.1, log: Path | None = None, note: str = ""):
        self.amount = amount

    def allocate(self, observation):
        return np.full(observation.network.n_users, self.amount)

class Fussy(Flat):
    def __init__(self, amount: float = 0.1, most: float = 0.5):
        if amount > most:
            raise abm.AbmError("amount should be no more than most.")
        self.amount = amount

class Breaks(Flat):
    def allocate(self, observation):
        return super().allocate(observation) if observation.step < 3 else {}["<b>lost</b>"]

class Slow(Flat):
    def allocate(self, observation):
        time.sleep(0.05)
        return super().allocate(observation)

class Stubborn(abm.load_class(SNOBS, abm.UserAgent)):
    def choose(self, offer):
        return super().choose(0)

class Trains(Flat):
    def prepare(self, practice, watch):
        try:
            while not Path("enough").exists():
                watch(abm.Progress(0.25, message="Still practising."))
                time.sleep(0.05)
        finally:
            Path("stopped").touch()
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A folder whose own files have the names of our packages."""
    folder = tmp_path_factory.mktemp("teacher")
    (folder / "policies.py").write_text(PLUGINS.replace("SNOBS", repr(SNOBS)))
    (folder / "viz").mkdir()
    for name in ("__init__.py", "app.py"):
        (folder / "viz" / name).write_text("raise SystemExit('the wrong viz')")
    return folder


@pytest.fixture(scope="module")
def address(scripts, folder):
    from tests.test_viz.driver import serving

    policies = ["-p", "policies.py:Flat:amount=0.2", "-p", "uniform", "-p", "policies.py:Breaks"]
    policies += ["-p", "policies.py:Fussy", "-p", "policies.py:Trains", "-p", "policies.py:Slow"]
    arguments = ["karate", "--budget", 2, "--seed", 5, "--agent", "policies.py:Stubborn", *policies]
    with serving("abm", "app", *arguments, cwd=folder) as address:
        yield address


def test_the_launch_gives_the_scenario_policies_seed_and_agent(visit, folder):
    visitor = visit()
    visitor.go_to(6)
    snobs = abm.load_class(f"{folder}/policies.py:Stubborn", abm.UserAgent)
    policies = [f"{folder}/policies.py:Flat:amount=0.2", "uniform"]
    results = [abm.run("karate", policy, seed=5, budget=2, steps=6, agent_class=snobs) for policy in policies]
    assert visitor.figures("adopters") == [result.steps["adopters"][6] for result in results]
    visitor.inspect(5)
    influence = visitor.numbers("[data-part=influence]")
    assert sum(influence) > 0
    assert visitor.numbers("[data-part=other]") == pytest.approx([-2 * each for each in influence], abs=0.016)
    users = results[0].users
    visitor.inspect(users.index[~users["adopted"] & (users["offer"] == 0)][0])
    expect(visitor.inspector).to_contain_text("no offer is sure to win them")
    expect(visitor.inspector).not_to_contain_text("would have won")

    visitor.unfold("Options of Flat:amount=0.2")
    expect(visitor.field("amount")).to_have_value("0.2")
    assert visitor.page.locator("details[open] input").count() == 1


def test_a_policy_that_raises_gives_a_message_and_the_app_goes_on(visit):
    visitor = visit()
    visitor.set("Compare with", "Breaks")
    visitor.press("Play")
    message = visitor.status
    line = 1 + next(at for at, text in enumerate(PLUGINS.splitlines()) if "lost" in text)
    where = f"Breaks failed at step 3. policies.py, line {line}, in allocate"
    expect(message).to_contain_text(f"{where}: KeyError: '<b>lost</b>'")
    visitor.press("Dismiss")
    expect(visitor.clock).to_have_text("Step 2 of 2")
    assert len(visitor.download("CSV").read_text().splitlines()) == 1 + 2 * 3
    visitor.go_to(1)
    expect(message).to_be_hidden()
    visitor.set("Compare with", "nothing")
    visitor.go_to(5)


def test_a_long_jump_on_the_timeline_can_be_stopped(visit):
    visitor = visit(policy="Slow", steps=10_000)
    visitor.page.get_by_label("Timeline").fill("10000")
    expect(visitor.clock).not_to_contain_text(" 0 of")
    visitor.press("Pause")
    expect(visitor.button("Play")).to_be_visible()
    stopped = visitor.step
    visitor.inspect(0)  # a whole trip to the server and back, in which the jump would go on
    assert visitor.step == stopped < 10_000


def test_options_that_the_policy_refuses_give_its_reason_and_can_be_mended(visit):
    visitor = visit()
    visitor.set("Policy", "Fussy")
    visitor.unfold("Options of Fussy")
    visitor.enter("amount", 0.7)
    message = visitor.status
    expect(message).to_contain_text("Fussy could not start. amount should be no more than most.")
    expect(visitor.button("Play")).to_be_disabled()
    visitor.enter("most", 0.8)
    expect(visitor.page.locator(".abm-tag").first).to_have_text("Fussy:amount=0.7:most=0.8")
    expect(message).to_be_hidden()
    visitor.set("amount", "")
    expect(visitor.field("amount")).to_have_value("0.1")


def test_a_run_that_cannot_start_shows_nothing_of_the_run_before(visit):
    visitor = visit()
    visitor.go_to(2)
    visitor.enter("World", "cascade")
    expect(visitor.status).to_contain_text("runs in the choice world only")
    expect(visitor.page.locator(".abm-legend > *, .abm-figures > *, .abm-chart h2")).to_have_count(0)
    expect(visitor.inspector).to_be_hidden()
    visitor.enter("World", "choice")
    expect(visitor.page.locator(".abm-legend")).to_contain_text("Refused an offer")
    visitor.go_to(1)


def test_training_shows_progress_and_can_be_cancelled_and_taken_up_again(visit, folder):
    def wait_until_stopped():
        deadline = time.monotonic() + 180
        while not (folder / "stopped").exists() and time.monotonic() < deadline:
            visitor.page.wait_for_timeout(50)
        (folder / "stopped").unlink()

    visitor = visit()
    visitor.enter("Policy", "Trains")
    message = visitor.status
    expect(message).to_contain_text("Still practising.")
    expect(message.get_by_role("progressbar")).to_have_attribute("value", "0.25")
    visitor.press("Cancel")
    expect(message).to_contain_text("cancelled")
    wait_until_stopped()

    visitor.press("Try again")
    expect(message).to_contain_text("Still practising.")
    visitor.page.reload()  # nothing goes on training for a tab that is gone
    wait_until_stopped()

    expect(message).to_contain_text("Still practising.")
    (folder / "enough").touch()
    visitor.reaches(0)
    visitor.go_to(2)


def test_a_page_of_another_origin_is_shown_nothing(browser, address):
    with browser.new_context() as context:
        # To a browser, localhost and 127.0.0.1 are two sites.
        context.add_init_script(
            "window.WebSocket = class extends WebSocket {"
            " constructor(url, ...more) { super(url.replace('localhost', '127.0.0.1'), ...more) } }"
        )
        page = context.new_page()
        page.goto(address.replace("127.0.0.1", "localhost"))
        expect(page.get_by_text("The app answers only its own page.")).to_be_visible()
        assert page.locator(".abm-view").count() == 0


def test_ctrl_c_ends_the_app_without_a_traceback():
    from tests.test_viz.driver import listening

    line = [Path(sys.executable).with_name("abm"), "app", "karate", "--no-open", "--port", "0"]
    with subprocess.Popen(
        line,
        env=os.environ | {"PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job would ignore it
    ) as server:
        try:
            port = int(re.search(r"http://127\.0\.0\.1:(\d+)", server.stdout.readline())[1])
            while server.poll() is None and not listening(port):  # the address is printed before that
                time.sleep(0.05)
            server.send_signal(signal.SIGINT)
            assert "Traceback" not in server.communicate(timeout=180)[0]
        finally:
            server.kill()


def test_a_policy_that_does_not_suit_is_told_in_the_terminal(command):
    done = command("app", "karate", "--world", "cascade", "-p", "uniform", "--no-open", status=1)
    assert "uniform cannot play karate: it does not work in the cascade world" in done.stderr


def test_a_port_in_use_is_told_in_the_terminal(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = command("app", "karate", "--no-open", "--port", taken.getsockname()[1], status=1)
    assert "Cannot listen on 127.0.0.1" in done.stderr
    assert "Traceback" not in done.stderr
