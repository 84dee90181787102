"""One broker for the whole run, and names that no two tests share."""

import itertools
import os
import re
import secrets
import subprocess
import threading
from dataclasses import dataclass

import pytest

from clients import Jms

LISTENERS = {
    "tcp": "tcp://127.0.0.1:0",
    "amqp": "amqp://127.0.0.1:0",
    "impatient": "amqp://127.0.0.1:0?amqpIdleTimeout=2000",
    "stomp": "stomp://127.0.0.1:0",
    "mqtt": "mqtt://127.0.0.1:0",
    "ws": "ws://127.0.0.1:0",
    "auto": "auto://127.0.0.1:0",
    "guarded": "ws://127.0.0.1:0?websocket.allowedOrigins=https://shop.example.com",
}


@dataclass
class Broker:
    ports: dict


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    # A real broker has one port for every protocol, and one for WebSocket.
    if peer := os.environ.get("FERRYMQ_TEST_PEER"):
        port, websocket_port = map(int, peer.split(":"))
        yield Broker(dict.fromkeys(LISTENERS, port) | {"ws": websocket_port})
    else:
        yield from run_ferrymq(tmp_path_factory.mktemp("broker") / "ferrymq.toml")


def run_ferrymq(file):
    file.write_text("".join(f"[[listener]]\nuri = '{uri}'\n" for uri in LISTENERS.values()))
    command = [os.environ["FERRYMQ_BINARY"], "run", "--config", file, "--admin", "off"]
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


@pytest.fixture(scope="session")
def openwire(broker):
    with Jms("OpenWire", broker.ports["tcp"]) as client:
        yield client


@pytest.fixture(scope="session")
def core(broker):
    with Jms("Core", broker.ports["tcp"]) as client:
        yield client


@pytest.fixture
def name():
    return f"test{secrets.token_hex(6)}"
