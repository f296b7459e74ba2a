"""One pass of the main flow in the system's Firefox. Playwright cannot drive that, so this speaks WebDriver BiDi."""

import itertools
import json
import shutil
import subprocess

import pytest
from websockets.sync.client import connect

import abm

PATIENCE = 180
TAB, ENTER = "\ue004", "\ue006"
QUIET = {
    "app.update.auto": False,
    "app.normandy.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "extensions.update.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "toolkit.telemetry.enabled": False,
}


class Firefox:
    def __init__(self, socket):
        self.socket, self.numbers, self.errors = socket, itertools.count(), []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.tab = self.send("browsingContext.create", type="tab")["context"]
        self.send("browsingContext.setViewport", context=self.tab, viewport={"width": 1366, "height": 900})

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": (number := next(self.numbers)), "method": method, "params": params}))
        while (message := json.loads(self.socket.recv(PATIENCE))).get("id") != number:
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def until(self, expression):
        """Return the expression's value, as soon as it is one that counts as true."""
        script = f"""new Promise(function poll(done) {{
            const all = (selector) => [...document.querySelectorAll(selector)];
            const named = (selector, text) => all(selector).find((each) => each.textContent === text);
            const value = {expression};
            value ? done(value) : setTimeout(poll, 50, done);
        }})"""
        return self.send("script.evaluate", expression=script, target={"context": self.tab}, awaitPromise=True)[
            "result"
        ]

    def act(self, kind, *actions):
        self.send("input.performActions", context=self.tab, actions=[{"type": kind, "id": kind, "actions": actions}])

    def click(self, expression):
        element = self.until(f"({expression})?.scrollIntoView({{block: 'nearest'}}) ?? {expression}")
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": {"type": "element", "element": element}}
        self.act("pointer", move, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0})

    def type(self, text):
        for key in text:
            self.act("key", {"type": "keyDown", "value": key}, {"type": "keyUp", "value": key})


@pytest.fixture
def firefox(tmp_path):
    if (program := shutil.which("firefox-esr") or shutil.which("firefox")) is None:
        pytest.skip("Firefox is not on PATH")
    (profile := tmp_path / "profile").mkdir()
    (profile / "user.js").write_text("".join(f"user_pref({json.dumps(pair)[1:-1]});\n" for pair in QUIET.items()))
    line = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0", "about:blank"]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(each.split()[-1] for each in process.stderr if "BiDi listening" in each)
            with connect(f"{address}/session", proxy=None, open_timeout=PATIENCE, ping_interval=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


def test_the_main_flow_works_in_firefox(firefox, address, tmp_path):
    (ring := tmp_path / "ring.csv").write_text(
        "source,target\n" + "".join(f"u{n},u{(n + 1) % 40}\n" for n in range(40))
    )
    firefox.send("browsingContext.navigate", context=firefox.tab, url=f"{address}/?policy=uniform&compare=random")
    chooser = firefox.until("all('input[type=file]')[0]")
    firefox.send("input.setFiles", context=firefox.tab, element=chooser, files=[str(ring)])
    firefox.until("named('option', 'ring.csv (uploaded)')")
    firefox.click("named('label', 'Budget').control")
    firefox.type(f".5{TAB}12{TAB}63{ENTER}")  # after the usual budget of 2; Tab selects a field's text
    firefox.click("named('button', 'Play')")
    firefox.until("named('output', 'Step 12 of 12')")
    results = [abm.run(ring, policy, budget=2.5, steps=12, seed=63) for policy in ("uniform", "random")]
    shown = firefox.until("all('[data-figure=adopters]').map((each) => each.textContent).join()")["value"]
    assert shown == ",".join(str(result.steps["adopters"][12]) for result in results)
    firefox.until(
        "(({ width, height }) => all('canvas')[1].getContext('2d').getImageData(0, 0, width, height).data)"
        "(all('canvas')[1]).some((byte, at, pixels) => at % 4 === 0 && byte === 0xf5 && pixels[at + 1] === 0x7c)"
    )  # an adopter's orange

    firefox.click("all('[role=combobox]')[0]")
    firefox.type(f"U17{ENTER}")
    firefox.until("named('h2', 'User u17')")
    firefox.click("named('button', 'Plan a campaign')")
    firefox.click("named('button', 'Open the example')")
    firefox.until("named('button', 'Download the offers') && named('output', 'Next step: the advice')")
    firefox.click("named('button', 'Close the example')")
    firefox.until("named('button', 'Open the example')")
    assert firefox.errors == []
