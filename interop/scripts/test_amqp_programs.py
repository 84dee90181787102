"""Runs the AMQP tests that are written in other languages. `cargo xtask scripts` has built them."""

import os
import subprocess
from pathlib import Path

import pytest

PROGRAMS = Path(os.environ["FERRYMQ_TEST_PROGRAMS"])
RHEA = ["node", Path(__file__).parent / "rhea" / "rhea.test.js"]

pytestmark = pytest.mark.artemis


@pytest.mark.parametrize(
    ("command", "scheme", "listener"),
    [
        pytest.param(RHEA, "amqp", "amqp", id="rhea"),
        pytest.param(RHEA, "ws", "ws", id="rhea-websocket"),
        pytest.param([PROGRAMS / "go-amqp", "-test.v"], "amqp", "amqp", id="go-amqp"),
        pytest.param([PROGRAMS / "proton-cpp"], "amqp", "amqp", id="proton-cpp"),
        pytest.param([PROGRAMS / "fe2o3-amqp", "--test-threads=4"], "amqp", "auto", id="fe2o3-amqp"),
    ],
)
def test_program_passes(broker, name, command, scheme, listener):
    settings = {"AMQP_URL": f"{scheme}://127.0.0.1:{broker.ports[listener]}", "AMQP_PREFIX": name}
    assert subprocess.run(command, env=os.environ | settings, timeout=100).returncode == 0
