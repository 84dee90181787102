"""Every protocol to every other, through one topic. OpenWire's client is the `ferrymq` command."""

import base64
import contextlib
import json
import subprocess
from functools import partial

import paho.mqtt.client as paho
import pytest

from clients import Mqtt, Stomp

CONTENTS = {
    "text": "plain",
    "non-ASCII": "größe 船 🚢",
    "binary": bytes(range(256)),
    "large text": "é🚢" * 400_000,
    "large binary": bytes(range(256)) * 10_000,
}


class ByOpenWire:
    def __init__(self, broker, name, stack):
        self.broker, self.name, self.stack = broker, name, stack

    def subscribe(self):
        command = self.broker.command("receive", f"topic://{self.name}.a", "--json")
        self.receiver = self.stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        self.stack.callback(self.receiver.terminate)

    def send(self, content):
        flags, body = (["--bytes"], content) if isinstance(content, bytes) else ([], content.encode())
        subprocess.run(self.broker.command("send", f"topic://{self.name}.a", "--whole", *flags), input=body, check=True)

    def receive(self):
        message = json.loads(self.receiver.stdout.readline())
        return message["body"].encode() if message["body_type"] == "text" else base64.b64decode(message["body"])


class ByStomp:
    def __init__(self, broker, name, stack):
        self.topic = f"/topic/{name}.a"
        self.client = stack.enter_context(Stomp(broker.ports["stomp"], auto_content_length=False))

    def subscribe(self):
        self.client.do("subscribe", self.topic, "1")

    def send(self, content):
        headers = {"content-length": len(content)} if isinstance(content, bytes) else {}
        self.client.do("send", self.topic, content, **headers)

    def receive(self):
        return self.client.receive().body


class ByMqtt:
    def __init__(self, version, port, transport, broker, name, stack):
        self.topic = f"{name}/a"
        self.client = stack.enter_context(Mqtt(broker.ports[port], version, transport))

    def subscribe(self):
        self.client.subscribe(self.topic)

    def send(self, content):
        self.client.publish(self.topic, content)

    def receive(self):
        return self.client.receive().payload


PROTOCOLS = {
    "OpenWire": ByOpenWire,
    "STOMP": ByStomp,
    "MQTT 3.1.1": partial(ByMqtt, paho.MQTTv311, "mqtt", "tcp"),
    "MQTT 5": partial(ByMqtt, paho.MQTTv5, "mqtt", "tcp"),
    "MQTT 5 over WebSocket": partial(ByMqtt, paho.MQTTv5, "ws", "websockets"),
}


@pytest.mark.parametrize("sender", PROTOCOLS)
def test_every_protocol_receives_every_content(broker, name, sender):
    with contextlib.ExitStack() as stack:
        # The command does not say when it has subscribed, but the broker does.
        advisories = stack.enter_context(Stomp(broker.ports["stomp"]))
        advisories.do("subscribe", f"/topic/ActiveMQ.Advisory.Consumer.Topic.{name}.a", "1")
        receivers = {protocol: client(broker, name, stack) for protocol, client in PROTOCOLS.items()}
        receivers["OpenWire"].subscribe()
        advisories.receive()
        for receiver in list(receivers.values())[1:]:
            receiver.subscribe()

        source = PROTOCOLS[sender](broker, name, stack)
        for kind, content in CONTENTS.items():
            source.send(content)
            expected = content if isinstance(content, bytes) else content.encode()
            wrong = [protocol for protocol, receiver in receivers.items() if receiver.receive() != expected]
            assert not wrong, kind
