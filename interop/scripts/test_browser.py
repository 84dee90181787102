"""stomp.js in headless Chromium, over WebSocket."""

import http.server
import json
import os
import queue
import shutil
import signal
import subprocess
import threading
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import pytest

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    # Chromium does not start as root with its sandbox.
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]


class Pages(http.server.SimpleHTTPRequestHandler):
    def do_POST(self):
        self.server.results.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()


@pytest.fixture
def run_page(tmp_path):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), partial(Pages, directory=Path(__file__).parent))
    server.results = queue.Queue()
    threading.Thread(target=server.serve_forever, daemon=True).start()

    def run(port, destination):
        query = urlencode({"url": f"ws://127.0.0.1:{port}/any/path", "queue": destination, "subprotocol": "v12.stomp"})
        page = f"http://127.0.0.1:{server.server_port}/browser/index.html?{query}"
        command = [shutil.which("chromium") or "chromium-browser", *FLAGS, f"--user-data-dir={tmp_path}", page]
        with subprocess.Popen(command, start_new_session=True) as browser:
            try:
                return server.results.get(timeout=90)
            finally:
                os.killpg(browser.pid, signal.SIGKILL)

    yield run
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("port", ["ws", "auto"])
def test_a_page_sends_and_receives(broker, openwire, name, run_page, port):
    openwire.send(name, "from OpenWire é")

    assert run_page(broker.ports[port], f"/queue/{name}") == {
        "subprotocol": "v12.stomp",
        "version": "1.2",
        "received": ["from OpenWire é", "größe 🚢", [0, 255, 10], "x" * 300_000],
    }


def test_a_page_of_another_origin_is_kept_out(broker, name, run_page):
    assert run_page(broker.ports["guarded"], f"/queue/{name}") == {"error": "the socket failed"}
