import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import abm
from abm.scenario.downloads import fetch

CONTENT = b"ann,bo\nbo,cy\n"


@pytest.fixture
def download(tmp_path, monkeypatch):
    """Fetch from a loopback server that first fails in the given ways. Return the file and the number of requests."""
    monkeypatch.setenv("ABM_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("ABM_DATA_DIR", raising=False)
    monkeypatch.setattr("time.sleep", lambda seconds: None)

    def run(*faults):
        requests = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                fault = [*faults, None][len(requests)]
                requests.append(fault)
                if fault != "hang up":
                    self.send_response(503 if fault == "busy" else 200)
                    self.send_header("Content-Length", len(CONTENT))
                    self.end_headers()
                    self.wfile.write({"cut short": CONTENT[:5], "damaged": CONTENT.upper()}.get(fault, CONTENT))

        with HTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            try:
                url = f"http://127.0.0.1:{server.server_port}/e.csv"
                return fetch("e.csv", url, hashlib.sha256(CONTENT).hexdigest()), len(requests)
            finally:
                server.shutdown()

    return run


@pytest.mark.parametrize("fault", ["busy", "hang up", "cut short", "damaged"])
def test_a_download_that_fails_twice_is_tried_again(download, fault):
    path, n_requests = download(fault, fault)
    assert (path.read_bytes(), n_requests) == (CONTENT, 3)


def test_the_third_failure_is_reported_and_leaves_no_file(download, tmp_path):
    with pytest.raises(abm.AbmError, match=r"Could not download e\.csv"):
        download("busy", "hang up", "cut short")
    assert not list(tmp_path.glob("data/*"))
