"""Every protocol to every other, through one topic."""

import contextlib
from functools import partial

import paho.mqtt.client as paho
import pytest
from proton import Message

from clients import Amqp, Mqtt, Stomp, body_of, case

CONTENTS = {
    "text": "plain",
    "non-ASCII": "größe 船 🚢",
    "binary": bytes(range(256)),
    "large text": "é🚢" * 400_000,
    "large binary": bytes(range(256)) * 10_000,
}


class ByJms:
    tells_text_from_bytes = True

    def __init__(self, fixture, request, name, stack):
        self.topic, self.stack = f"topic://{name}.a", stack
        self.client = request.getfixturevalue(fixture)

    def subscribe(self):
        self.client.do("subscribe", self.topic)
        self.stack.callback(self.client.do, "unsubscribe", self.topic)

    def send(self, content):
        self.client.send(self.topic, content)

    def receive(self):
        return self.client.receive(self.topic)


class ByAmqp:
    tells_text_from_bytes = True

    def __init__(self, request, name, stack):
        self.topic = f"topic://{name}.a"
        self.client = stack.enter_context(Amqp(port_of(request, "amqp")))

    def subscribe(self):
        self.receiver = self.client.create_receiver(self.topic, credit=10)

    def send(self, content):
        sender = self.client.create_sender(self.topic)
        # With `inferred`, bytes go in a data section.
        sender.send(Message(content, inferred=True))
        sender.close()

    def receive(self):
        body = body_of(self.receiver.receive())
        self.receiver.accept()
        return body


class ByStomp:
    tells_text_from_bytes = True

    def __init__(self, request, name, stack):
        self.topic = f"/topic/{name}.a"
        self.client = stack.enter_context(Stomp(port_of(request, "stomp"), auto_content_length=False))

    def subscribe(self):
        self.client.do("subscribe", self.topic, "1")

    def send(self, content):
        headers = {"content-length": len(content)} if isinstance(content, bytes) else {}
        self.client.do("send", self.topic, content, **headers)

    def receive(self):
        frame = self.client.receive()
        return frame.body if "content-length" in frame.headers else frame.body.decode()


class ByMqtt:
    tells_text_from_bytes = False

    def __init__(self, version, port, transport, request, name, stack):
        self.topic = f"{name}/a"
        self.client = stack.enter_context(Mqtt(port_of(request, port), version, transport))

    def subscribe(self):
        self.client.subscribe(self.topic)

    def send(self, content):
        self.client.publish(self.topic, content)

    def receive(self):
        return self.client.receive().payload


def port_of(request, listener):
    return request.getfixturevalue("broker").ports[listener]


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


IN_CLASSIC = {
    "OpenWire": partial(ByJms, "openwire"),
    "AMQP": ByAmqp,
    "STOMP": ByStomp,
    "MQTT 3.1.1": partial(ByMqtt, paho.MQTTv311, "mqtt", "tcp"),
}
PROTOCOLS = IN_CLASSIC | {
    "Core": partial(ByJms, "core"),
    "MQTT 5": partial(ByMqtt, paho.MQTTv5, "mqtt", "tcp"),
    "MQTT 5 over WebSocket": partial(ByMqtt, paho.MQTTv5, "ws", "websockets"),
}
PAIRS = [
    case(sender, receiver, classic={sender, receiver} <= IN_CLASSIC.keys())
    for sender in PROTOCOLS
    for receiver in PROTOCOLS
]


@pytest.mark.parametrize(("sender", "receiver"), PAIRS)
def test_every_content_arrives(request, name, sender, receiver):
    with contextlib.ExitStack() as stack:
        source, sink = (PROTOCOLS[protocol](request, name, stack) for protocol in (sender, receiver))
        sink.subscribe()
        for kind, content in CONTENTS.items():
            source.send(content)
            keeps_text = source.tells_text_from_bytes and sink.tells_text_from_bytes
            expected, received = content if keeps_text else as_bytes(content), sink.receive()
            assert type(received) is type(expected), kind
            # Not in the assertion, whose report would compare megabytes.
            is_equal = received == expected
            assert is_equal, kind


def test_one_message_reaches_every_protocol_at_once(request, name):
    with contextlib.ExitStack() as stack:
        clients = [client(request, name, stack) for client in PROTOCOLS.values()]
        for client in clients:
            client.subscribe()
        for protocol, source in zip(PROTOCOLS, clients, strict=True):
            text = f"{protocol} 🚢"
            source.send(text)
            assert [as_bytes(client.receive()) for client in clients] == [text.encode()] * len(clients)


@pytest.mark.classic
def test_a_request_by_amqp_is_answered_by_stomp(broker, name):
    with Amqp(broker.ports["amqp"]) as amqp, Stomp(broker.ports["stomp"]) as stomp:
        replies = amqp.create_receiver(None, dynamic=True)
        fields = {"correlation_id": "c1", "priority": 7, "reply_to": replies.remote_source.address}
        amqp.create_sender(name).send(Message("ping", properties={"place": "größe", "count": 3}, **fields))

        stomp.do("subscribe", f"/queue/{name}", "1")
        headers = stomp.receive().headers
        assert [headers[key] for key in ["correlation-id", "priority", "place", "count"]] == ["c1", "7", "größe", "3"]
        stomp.do("send", headers["reply-to"], "pong", **{"correlation-id": "c1", "priority": "2", "place": "船"})

        reply = replies.receive()
        assert (body_of(reply), reply.correlation_id, reply.priority) == (b"pong", "c1", 2)
        assert reply.properties["place"] == "船"
