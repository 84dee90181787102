"""stomp.py."""

import pytest
import stomp

from clients import Stomp

VERSIONS = [stomp.Connection10, stomp.Connection11, stomp.Connection12]


@pytest.mark.parametrize("kind", VERSIONS)
@pytest.mark.parametrize("port", ["stomp", "auto"])
@pytest.mark.classic
def test_each_version_sends_and_receives(broker, name, kind, port):
    with Stomp(broker.ports[port], kind) as client:
        client.do("send", f"/queue/{name}", "größe 🚢", persistent="true", colour="red")
        client.do("subscribe", f"/queue/{name}", "1")
        message = client.receive()
    assert (message.body.decode(), message.headers["colour"]) == ("größe 🚢", "red")
    assert message.headers["destination"] == f"/queue/{name}"


@pytest.mark.classic
def test_headers_are_escaped(broker, name):
    with Stomp(broker.ports["stomp"]) as client:
        client.do("subscribe", f"/queue/{name}", "1")
        client.do("send", f"/queue/{name}", "", note="line\nbreak: \r")
        assert client.receive().headers["note"] == "line\nbreak: \r"


@pytest.mark.classic
def test_what_is_not_acknowledged_comes_again(broker, name):
    with Stomp(broker.ports["stomp"]) as client:
        for text in "abc":
            client.do("send", f"/queue/{name}", text)
        client.do("subscribe", f"/queue/{name}", "1", "client-individual")
        client.do("ack", [client.receive() for _ in "abc"][1].headers["ack"])
        client.do("unsubscribe", "1")

        client.do("subscribe", f"/queue/{name}", "2")
        again = [client.receive(), client.receive()]
    assert [(it.body, it.headers["redelivered"]) for it in again] == [(b"a", "true"), (b"c", "true")]


@pytest.mark.classic
def test_only_a_committed_transaction_is_seen(broker, name):
    with Stomp(broker.ports["stomp"]) as client:
        client.do("subscribe", f"/queue/{name}", "1")
        for outcome in ["abort", "commit"]:
            transaction = client.connection.begin()
            client.connection.send(f"/queue/{name}", outcome, transaction=transaction)
            client.do(outcome, transaction)
        assert client.receive().body == b"commit"


def test_an_error_names_its_cause(broker, name):
    with Stomp(broker.ports["stomp"]) as client:
        answer = client.ask("subscribe", f"/queue/{name}", "1", selector="a = = 1")
    assert answer.cmd == "ERROR"
    assert "selector" in answer.headers["message"]
