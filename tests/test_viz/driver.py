"""Start the app and a real browser, and use the page as a visitor would. The app's benchmark shares this."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from playwright.sync_api import expect, sync_playwright

import abm

PATIENCE = 180
"""Seconds to wait for anything: a first run compiles kernels, perhaps on a busy machine."""

MS_PER_KEY = 70
LAPTOP = {"width": 1366, "height": 768}

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]

expect.set_options(timeout=PATIENCE * 1000)


class NoBrowser(abm.AbmError):
    pass


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or shutil.which("chromium-browser") or playwright.chromium.executable_path
        if not Path(path).exists():
            raise NoBrowser("Chromium is not on PATH, and `playwright install chromium` has not been run.")
        with playwright.chromium.launch(executable_path=path, args=QUIET) as browser:
            yield browser


@contextmanager
def serving(command, *arguments, cwd=None):
    """Run `abm app` or `solara run` on a free port of this machine, and yield its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    line = [Path(sys.executable).with_name(command), *arguments, "--host", "127.0.0.1", "--port", port, "--no-open"]
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile("w+") as log:
        # Solara reports to its makers only from a new home, and never under pytest. We want to see it try.
        env = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
        server = subprocess.Popen(
            list(map(str, line)), cwd=cwd, env=env | {"SOLARA_HOME": home}, stdout=log, stderr=log
        )
        try:
            deadline = time.monotonic() + PATIENCE
            while not listening(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"The app did not start:\n{log.read()}")
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()
            server.wait()


def listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


class Proxy:
    """Stands between the browser and the app on this machine, so that a test can cut the connection.

    Attributes:
        losing: Whether the app's answers vanish on the way.
        lost: Is set when some have.
        refusing: Whether new connections are turned away, as by a server that has stopped.
    """

    def __init__(self, address):
        self.losing = self.refusing = False
        self.lost = threading.Event()
        self._app, self._sockets = ("127.0.0.1", urlsplit(address).port), []
        self._server = socket.create_server(("127.0.0.1", 0))
        self.address = f"http://127.0.0.1:{self._server.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        sockets, self._sockets = self._sockets, []
        for each in sockets:
            with suppress(OSError), each:
                each.shutdown(socket.SHUT_RDWR)
        self.losing = False

    def close(self):
        self._sockets.append(self._server)
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                browser, _ = self._server.accept()
                if self.refusing:
                    browser.close()
                    continue
                app = socket.create_connection(self._app)
                self._sockets += [browser, app]
                for ends in ((browser, app, False), (app, browser, True)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink, answers):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if answers and self.losing:
                    self.lost.set()
                else:
                    sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


class Visitor:
    """One tab, opened with these settings in its address.

    Attributes:
        faults: Errors in the console, and requests for anything but the app.
        expected: A pattern for the faults that the test brings about. At first it matches none.
    """

    def __init__(self, page, address, settings=None):
        self.page, self.faults, self.expected = page, [], "(?!)"
        page.set_default_timeout(PATIENCE * 1000)
        self._listeners = {
            "console": lambda message: message.type == "error" and self.faults.append(message.text),
            "pageerror": lambda error: self.faults.append(str(error)),
            "request": lambda request: address in request.url or self.faults.append(request.url),
        }
        for event, listener in self._listeners.items():
            page.on(event, listener)
        page.goto(f"{address}/?{urlencode(settings or {})}")
        self.clock = page.locator("[data-figure=step]")
        self.inspector = page.get_by_label("Inspector", exact=True)
        self.status = page.locator(".abm-network > .abm-status")
        self.picture = page.get_by_role("img", name="The network").first
        self.settles()

    def leave(self):
        """Leave the tab blank and as it was at first, for another visitor."""
        for event, listener in self._listeners.items():
            self.page.remove_listener(event, listener)
        self.page.evaluate("localStorage.clear()")
        self.page.goto("about:blank")
        self.page.emulate_media(color_scheme="light")
        self.page.set_viewport_size(LAPTOP)

    def settles(self):
        """Wait until the server has answered the last edit, and its run is drawn or the page says why not."""
        expect(self.page.locator(".abm-page[aria-busy=false]")).to_be_attached()
        told = self.page.locator(".abm-network > .abm-status:not([data-kind=busy]):visible")
        expect(self.clock.filter(has_text=re.compile(r"\w")).or_(told).first).to_be_attached()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).click()

    def unfold(self, title):
        fold = self.page.locator("details", has=self.page.get_by_text(title, exact=True)).last
        if fold.get_attribute("open") is None:
            fold.locator("summary").first.click()

    def field(self, label):
        return self.page.get_by_label(label, exact=True).filter(visible=True).last

    def type(self, text):
        """Replace the text of the field that has the focus, key by key."""
        self.page.keyboard.press("ControlOrMeta+a")
        self.page.keyboard.press("Delete")
        self.page.keyboard.type(str(text), delay=MS_PER_KEY)

    def enter(self, label, value):
        """Choose from a menu, or type into a field and press Enter."""
        field = self.field(label)
        if field.evaluate("field => field.tagName") == "SELECT":
            field.select_option(label=value)
        else:
            field.click()
            self.type(value)
            self.page.keyboard.press("Enter")

    def set(self, label, value):
        self.enter(label, value)
        self.settles()

    def upload(self, button, name, content):
        with self.page.expect_file_chooser() as chooser:
            self.press(button)
        old = self.page.url
        chooser.value.set_files({"name": name, "mimeType": "", "buffer": content})
        expect(self.page).not_to_have_url(old)
        self.settles()

    def reaches(self, step):
        expect(self.clock).to_contain_text(f" {step:,} of ")

    def go_to(self, step):
        self.page.get_by_label("Timeline").fill(str(step))
        self.reaches(step)

    def inspects(self, label):
        expect(self.inspector.get_by_role("heading", level=2)).to_have_text(f"User {label}")

    def inspect(self, label):
        self.page.get_by_label("Find a user").fill(str(label))
        self.page.keyboard.press("Enter")
        self.inspects(label)

    def point_at_a_user(self):
        """Move the pointer from the middle of the picture to the right, until it names someone."""
        self.picture.scroll_into_view_if_needed()
        box = self.picture.bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        while not self.page.locator(".abm-tip").first.is_visible():
            x += 6
            assert x < box["x"] + box["width"]
            self.page.mouse.move(x, y)
        return x, y

    def download(self, what):
        with self.page.expect_download() as download:
            self.press(f"Download {what}")
        return Path(download.value.path())

    @property
    def step(self):
        return int(self.clock.inner_text().split()[1].replace(",", ""))

    def numbers(self, selector):
        texts = self.page.locator(selector).all_inner_texts()
        return [number(text) for text in texts if text]

    def figures(self, name):
        """Return one of the figures above the network, for each policy."""
        return self.numbers(f"[data-figure='{name}']")

    def rows(self, within):
        """Return the text of each cell of a table's body."""
        return within.locator("tbody tr").evaluate_all("rows => rows.map(row => [...row.cells].map(c => c.innerText))")


def number(text):
    return float(text.replace(",", "").replace("−", "-").removesuffix("%"))
