"""mosquitto_pub and mosquitto_sub."""

import subprocess

import pytest

from clients import case


@pytest.mark.parametrize("version", [case(version, classic=version != "5") for version in ["31", "311", "5"]])
@pytest.mark.parametrize("qos", ["0", "1", "2"])
def test_retained_and_live_messages_arrive(broker, name, version, qos):
    common = ["-h", "127.0.0.1", "-p", str(broker.ports["mqtt"]), "-V", version, "-q", qos]
    subprocess.run(["mosquitto_pub", *common, "-t", f"{name}/a.b", "-m", "retained", "-r", "-q", "1"], check=True)

    command = ["mosquitto_sub", *common, "-t", f"{name}/#", "-C", "4", "-W", "60", "-F", "%t %r %p"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as subscriber:
        # With this one there, it has subscribed.
        assert subscriber.stdout.readline() == f"{name}/a.b 1 retained\n"
        subprocess.run(["mosquitto_pub", *common, "-t", f"{name}//", "-l"], input="1\n2\né\n".encode(), check=True)
        assert subscriber.stdout.read().splitlines() == [f"{name}// 0 {text}" for text in "12é"]
    assert subscriber.returncode == 0
