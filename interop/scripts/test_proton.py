"""Qpid Proton for Python."""

import uuid

import pytest
from proton import (
    ConnectionException,
    Delivery,
    Link,
    Message,
    Terminus,
    Timeout,
    char,
    float32,
    int32,
    short,
    symbol,
    timestamp,
    ubyte,
    ulong,
)
from proton.handlers import MessagingHandler, TransactionHandler
from proton.reactor import AtMostOnce, Container, Copy, DurableSubscription, ReceiverOption, Selector
from proton.utils import LinkDetached

from clients import Amqp, body_of

SCALARS = ["größe 🚢", True, -(2**63), 0.5, float32(1.5), int32(-7), short(3), ubyte(255), ulong(2**64 - 1), char("船")]
SCALARS += [symbol("name"), timestamp(1_700_000_000_000), uuid.UUID(int=7)]
SIGN_INS = {
    "PLAIN": {"user": "ann", "password": "secret", "allowed_mechs": "PLAIN", "allow_insecure_mechs": True},
    "ANONYMOUS": {"allowed_mechs": "ANONYMOUS"},
    "none": {"sasl_enabled": False},
}


@pytest.fixture
def client(broker):
    with Amqp(broker.ports["amqp"]) as client:
        yield client


def send(client, address, *messages, **options):
    sender = client.create_sender(address, **options)
    for message in messages:
        sender.send(message if isinstance(message, Message) else Message(message))
    sender.close()


def take(receiver):
    message = receiver.receive()
    receiver.accept()
    return message


def drain(client, queue):
    """The bodies in a queue. A last message marks the end, so that nothing waits for silence."""
    send(client, queue, "the end")
    receiver = client.create_receiver(queue)
    bodies = list(iter(lambda: body_of(take(receiver)), "the end"))
    receiver.close()
    return bodies


@pytest.mark.parametrize("sasl", SIGN_INS)
@pytest.mark.parametrize("port", ["amqp", "auto"])
@pytest.mark.artemis
def test_each_way_of_signing_in_works(broker, name, sasl, port):
    with Amqp(broker.ports[port], **SIGN_INS[sasl]) as client:
        send(client, name, "hello")
        assert drain(client, name) == ["hello"]


@pytest.mark.artemis
def test_bodies_keep_their_types(client, name):
    bodies = [*SCALARS, None, b"\0\xff", [1, ["nested"]], {"a": {symbol("b"): 2}}]
    send(client, name, *bodies)
    assert [(type(it), it) for it in drain(client, name)] == [(type(it), it) for it in bodies]


@pytest.mark.artemis
def test_headers_and_properties_pass_unchanged(client, name):
    fields = {
        "id": uuid.UUID(int=1),
        "correlation_id": ulong(9),
        "subject": "größe",
        "reply_to": "somewhere",
        "content_type": "text/plain",
        "group_id": "group",
        "group_sequence": 4,
        "creation_time": 1_700_000_000,
        "durable": True,
        "priority": 7,
    }
    properties = {f"p{index}": value for index, value in enumerate(SCALARS)}
    send(client, name, Message("", properties=properties, annotations={symbol("x-opt-colour"): "red"}, **fields))
    message = take(client.create_receiver(name))
    assert {field: getattr(message, field) for field in fields} == fields
    assert message.properties == properties
    assert [type(message.properties[key]) for key in properties] == [type(it) for it in SCALARS]
    assert message.annotations["x-opt-colour"] == "red"


@pytest.mark.artemis
def test_presettled_messages_are_gone_once_sent(client, name):
    send(client, name, "once", options=AtMostOnce())
    receiver = client.create_receiver(name, options=AtMostOnce())
    assert receiver.receive().body == "once"
    assert not receiver.fetcher.unsettled
    receiver.close()
    assert drain(client, name) == []


@pytest.mark.artemis
def test_only_a_failed_delivery_counts_and_a_rejected_one_is_a_dead_letter(client, name):
    send(client, name, Message("poison", durable=True, properties={"test": name}))
    receiver = client.create_receiver(name)
    counts = []
    for outcome in [Delivery.RELEASED, Delivery.MODIFIED, Delivery.REJECTED]:
        counts.append(receiver.receive().delivery_count)
        receiver.fetcher.unsettled[0].local.failed = outcome == Delivery.MODIFIED
        receiver.settle(outcome)
    receiver.close()
    assert counts == [0, 0, 1]
    assert take(client.create_receiver("ActiveMQ.DLQ", options=Selector(f"test = '{name}'"))).body == "poison"
    assert drain(client, name) == []


@pytest.mark.artemis
def test_what_is_unsettled_at_the_close_comes_again(broker, client, name):
    send(client, name, "a", "b")
    with Amqp(broker.ports["amqp"]) as other:
        receiver = other.create_receiver(name)
        assert (take(receiver).body, receiver.receive().body) == ("a", "b")
    assert drain(client, name) == ["b"]


@pytest.mark.parametrize(("size", "frame_size"), [(20_000, 512), (8_000_000, 65_536)])
@pytest.mark.artemis
def test_a_message_spans_frames(broker, name, size, frame_size):
    body = bytes(range(250)) * (size // 250)
    with Amqp(broker.ports["amqp"], max_frame_size=frame_size) as client:
        send(client, name, Message(body, inferred=True, durable=True))
        is_equal = drain(client, name) == [body]
    assert is_equal


@pytest.mark.artemis
def test_an_aborted_transfer_leaves_nothing(client, name):
    sender = client.create_sender(name)
    client.wait(lambda: sender.credit)
    delivery = sender.delivery("aborted")
    sender.stream(Message(bytes(300_000), inferred=True).encode()[:200_000])
    client.wait(lambda: not delivery.pending)
    delivery.abort()
    sender.send(Message("whole"))
    sender.close()
    assert drain(client, name) == ["whole"]


@pytest.mark.artemis
def test_a_selector_leaves_the_rest(client, name):
    send(client, name, *(Message(size, properties={"size": size}) for size in range(4)))
    receiver = client.create_receiver(name, options=Selector("size > 1"))
    assert [take(receiver).body, take(receiver).body] == [2, 3]
    receiver.close()
    assert drain(client, name) == [0, 1]


@pytest.mark.artemis
def test_a_browser_takes_nothing(client, name):
    send(client, name, "a", "b")
    browser = client.create_receiver(name, options=Copy())
    assert [take(browser).body, take(browser).body] == ["a", "b"]
    browser.close()
    assert drain(client, name) == ["a", "b"]


@pytest.mark.artemis
def test_a_reply_reaches_a_dynamic_address_through_the_anonymous_relay(broker, client, name):
    replies = client.create_receiver(None, dynamic=True)
    send(client, name, Message("ping", id="1", reply_to=replies.remote_source.address))
    with Amqp(broker.ports["amqp"]) as server:
        assert "ANONYMOUS-RELAY" in server.conn.remote_offered_capabilities
        request = take(server.create_receiver(name))
        send(server, None, Message("pong", address=request.reply_to, correlation_id=request.id))
    reply = take(replies)
    assert (reply.body, reply.correlation_id) == ("pong", "1")


@pytest.mark.artemis
def test_a_durable_subscription_collects_until_its_link_is_closed(broker, client, name):
    topic = f"topic://{name}"

    def subscriber():
        container = Container()
        container.container_id = name
        return Amqp(broker.ports["amqp"], container=container)

    def subscribe(connection):
        return connection.create_receiver(topic, name="news", options=DurableSubscription())

    with subscriber() as first:
        receiver = subscribe(first)
        assert receiver.remote_source.durability != Terminus.NONDURABLE
        receiver.detach()
    send(client, topic, Message("kept", durable=True))
    with subscriber() as second:
        receiver = subscribe(second)
        assert take(receiver).body == "kept"
        receiver.close()
    send(client, topic, Message("missed", durable=True))
    with subscriber() as third:
        receiver = subscribe(third)
        send(client, topic, "new")
        assert take(receiver).body == "new"
        receiver.close()


class Mover(MessagingHandler, TransactionHandler):
    """Moves one message from a queue to another in a transaction."""

    def __init__(self, port, source, target, commits):
        super().__init__(prefetch=0, auto_accept=False)
        self.port, self.source, self.target, self.commits, self.outcome = port, source, target, commits, None

    def on_start(self, event):
        self.connection = event.container.connect(f"amqp://127.0.0.1:{self.port}", reconnect=False)
        self.receiver = event.container.create_receiver(self.connection, self.source)
        self.sender = event.container.create_sender(self.connection, self.target)
        event.container.declare_transaction(self.connection, handler=self, settle_before_discharge=True)

    def on_transaction_declared(self, event):
        self.transaction = event.transaction
        self.receiver.flow(1)

    def on_message(self, event):
        self.transaction.accept(event.delivery)
        self.transaction.send(self.sender, event.message)

    def on_settled(self, event):
        if event.link == self.sender:
            (self.transaction.commit if self.commits else self.transaction.abort)()

    def on_transaction_committed(self, _event):
        self.finish("committed")

    def on_transaction_aborted(self, _event):
        self.finish("aborted")

    def finish(self, outcome):
        self.outcome = outcome
        self.connection.close()


@pytest.mark.parametrize(("outcome", "left", "moved"), [("committed", [], ["a"]), ("aborted", ["a"], [])])
@pytest.mark.artemis
def test_a_transaction_moves_all_or_nothing(broker, client, name, outcome, left, moved):
    send(client, name, Message("a", durable=True))
    mover = Mover(broker.ports["amqp"], name, f"{name}.moved", outcome == "committed")
    Container(mover).run()
    assert (mover.outcome, drain(client, name), drain(client, f"{name}.moved")) == (outcome, left, moved)


@pytest.mark.artemis
def test_a_refused_link_says_why_and_leaves_the_connection(client, name):
    with pytest.raises(LinkDetached) as refusal:
        client.create_receiver(name, name="refused", options=Selector("a = = 1"))
    assert refusal.value.condition == "amqp:invalid-field"
    assert refusal.value.link.remote_condition.description
    assert drain(client, name) == []


@pytest.mark.artemis
def test_an_idle_connection_is_kept_alive(broker, name):
    with Amqp(broker.ports["amqp"], heartbeat=2) as client:
        assert client.conn.transport.remote_idle_timeout > 0
        with pytest.raises(Timeout):
            client.wait(lambda: False, timeout=3)
        assert drain(client, name) == []


def test_a_silent_client_is_dropped_and_an_idle_one_is_not(broker, name):
    # A blocking connection sends heartbeats only while it is being waited on.
    with Amqp(broker.ports["impatient"]) as silent:
        send(silent, name, "held")
        silent.create_receiver(name).receive()
        with Amqp(broker.ports["impatient"]) as idle:
            with pytest.raises(Timeout):
                idle.wait(lambda: False, timeout=3)
            assert take(idle.create_receiver(name)).delivery_count == 1
        with pytest.raises(ConnectionException):
            silent.wait(lambda: False)


class SettleSecond(ReceiverOption):
    def apply(self, link):
        link.rcv_settle_mode = Link.RCV_SECOND


# Artemis does not offer this mode.
def test_a_receiver_may_leave_settling_to_the_broker(client, name):
    send(client, name, Message("a", durable=True))
    receiver = client.create_receiver(name, options=SettleSecond())
    assert receiver.remote_rcv_settle_mode == Link.RCV_SECOND
    receiver.receive()
    [delivery] = receiver.fetcher.unsettled
    delivery.update(Delivery.ACCEPTED)
    client.wait(lambda: delivery.settled)
    receiver.close()
    assert drain(client, name) == []
