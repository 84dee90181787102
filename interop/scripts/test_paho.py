"""Paho's Python client."""

import socket

import paho.mqtt.client as paho
import pytest

from clients import Mqtt, case

VERSIONS = [paho.MQTTv31, paho.MQTTv311, paho.MQTTv5]
WAYS = [("mqtt", "tcp"), ("auto", "tcp"), ("ws", "websockets"), ("auto", "websockets")]
# Classic has no MQTT 5, and no WebSocket on an auto port.
CONNECTIONS = [
    case(version, *way, classic=version != paho.MQTTv5 and way != ("auto", "websockets"))
    for version in VERSIONS
    for way in WAYS
]


@pytest.mark.parametrize(("version", "port", "transport"), CONNECTIONS)
def test_each_quality_arrives(broker, name, version, port, transport):
    with Mqtt(broker.ports[port], version, transport, client_id=name) as client:
        client.subscribe(f"{name}/+", 2)
        for qos in range(3):
            client.publish(f"{name}/{qos}", "🚢", qos)
            message = client.receive()
            assert (message.topic, message.qos, message.payload.decode()) == (f"{name}/{qos}", qos, "🚢")


# Classic keeps the session, but does not say so in its CONNACK.
@pytest.mark.parametrize("version", VERSIONS[1:])
def test_a_kept_session_gets_what_it_missed(broker, name, version):
    with Mqtt(broker.ports["mqtt"], version, client_id=name, keeps=True) as client:
        assert not client.has_resumed
        client.subscribe(name)
    with Mqtt(broker.ports["mqtt"], version) as sender:
        sender.publish(name, "missed")
    with Mqtt(broker.ports["mqtt"], version, client_id=name, keeps=True) as client:
        assert client.has_resumed
        assert client.receive().payload == b"missed"


@pytest.mark.parametrize("version", [case(paho.MQTTv311, classic=True), paho.MQTTv5])
def test_a_will_is_published_and_retained(broker, name, version):
    with Mqtt(broker.ports["mqtt"], version) as watcher:
        watcher.subscribe(name)
        with Mqtt(broker.ports["mqtt"], version, will=(name, "gone", 1, True)) as dying:
            dying.client.socket().shutdown(socket.SHUT_RDWR)
            assert watcher.receive().payload == b"gone"
    with Mqtt(broker.ports["mqtt"], version) as latecomer:
        latecomer.subscribe(name)
        message = latecomer.receive()
    assert (message.payload, message.retain) == (b"gone", True)


def test_properties_pass_unchanged(broker, name):
    properties = paho.Properties(paho.PacketTypes.PUBLISH)
    properties.UserProperty = [("b", "1"), ("a", "2"), ("b", "3")]
    properties.ResponseTopic, properties.CorrelationData, properties.ContentType = "reply/to", b"\xff\0", "a/b"
    with Mqtt(broker.ports["mqtt"]) as client:
        client.subscribe(name)
        client.publish(name, "", properties=properties)
        assert client.receive().properties.json() == properties.json()
