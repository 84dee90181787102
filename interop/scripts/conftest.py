"""One broker for the whole run, and names that no two tests share."""

import itertools
import os
import re
import subprocess
import threading
from dataclasses import dataclass

import pytest

BINARY = os.environ["FERRYMQ_BINARY"]
LISTENERS = {
    "tcp": "tcp://127.0.0.1:0",
    "stomp": "stomp://127.0.0.1:0",
    "mqtt": "mqtt://127.0.0.1:0",
    "ws": "ws://127.0.0.1:0",
    "auto": "auto://127.0.0.1:0",
    "guarded": "ws://127.0.0.1:0?websocket.allowedOrigins=https://shop.example.com",
}
NUMBERS = itertools.count()


@dataclass
class Broker:
    ports: dict

    def command(self, *arguments):
        return [BINARY, *arguments, "--url", f"tcp://127.0.0.1:{self.ports['tcp']}"]


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    file = tmp_path_factory.mktemp("broker") / "ferrymq.toml"
    file.write_text("".join(f"[[listener]]\nuri = '{uri}'\n" for uri in LISTENERS.values()))
    command = [BINARY, "run", "--config", file, "--admin", "off"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            log = "".join(itertools.takewhile(lambda line: "is ready" not in line, process.stdout))
            ports = map(int, re.findall(r"listening on \S+:(\d+)", log))
            # Its log is shown with a test that fails.
            threading.Thread(target=lambda: [print(line, end="") for line in process.stdout], daemon=True).start()
            yield Broker(dict(zip(LISTENERS, ports, strict=True)))
        finally:
            process.terminate()
            assert process.wait() == 0


@pytest.fixture
def name():
    return f"test{next(NUMBERS)}"
