"""stomp.py, Paho, Qpid Proton and Classic's Java client, with calls that wait for the broker's answers."""

import base64
import itertools
import os
import queue
import subprocess

import paho.mqtt.client as paho
import pytest
import stomp
from proton.utils import BlockingConnection

PATIENCE = 30
RECEIPTS = itertools.count()


def case(*values, classic):
    """A test's parameters, and whether Classic passes with them too."""
    return pytest.param(*values, marks=[pytest.mark.classic] if classic else [])


class Stomp(stomp.ConnectionListener):
    def __init__(self, port, kind=stomp.Connection12, **options):
        self.messages, self.answers = queue.Queue(), queue.Queue()
        self.connection = kind([("127.0.0.1", port)], auto_decode=False, **options)
        self.connection.set_listener("test", self)
        self.connection.connect(wait=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.connection.is_connected():
            self.connection.disconnect()

    def on_message(self, frame):
        self.messages.put(frame)

    def on_receipt(self, frame):
        self.answers.put(frame)

    def on_error(self, frame):
        self.answers.put(frame)

    def ask(self, method, *arguments, **headers):
        """Gives the RECEIPT or the ERROR."""
        getattr(self.connection, method)(*arguments, receipt=str(next(RECEIPTS)), **headers)
        return self.answers.get(timeout=PATIENCE)

    def do(self, method, *arguments, **headers):
        answer = self.ask(method, *arguments, **headers)
        assert answer.cmd == "RECEIPT", answer

    def receive(self):
        return self.messages.get(timeout=PATIENCE)


class Mqtt:
    def __init__(self, port, version=paho.MQTTv5, transport="tcp", client_id="", keeps=False, will=None):
        self.messages, self.answers = queue.Queue(), queue.Queue()
        is_five = version == paho.MQTTv5
        self.client = paho.Client(
            paho.CallbackAPIVersion.VERSION2,
            client_id=client_id,
            clean_session=None if is_five else not keeps,
            protocol=version,
            transport=transport,
            reconnect_on_failure=False,
        )
        self.client.on_message = lambda _client, _data, message: self.messages.put(message)
        self.client.on_connect = self.client.on_subscribe = lambda *answer: self.answers.put(answer[2:4])
        if will:
            self.client.will_set(*will)
        options = {}
        if is_five and keeps:
            options = {"clean_start": False, "properties": paho.Properties(paho.PacketTypes.CONNECT)}
            options["properties"].SessionExpiryInterval = 600
        self.client.connect("127.0.0.1", port, **options)
        self.client.loop_start()
        flags, reason = self.answers.get(timeout=PATIENCE)
        assert not reason.is_failure, reason
        self.has_resumed = flags.session_present

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def subscribe(self, topic, qos=1):
        self.client.subscribe(topic, qos)
        _, [reason] = self.answers.get(timeout=PATIENCE)
        assert reason.value == qos

    def publish(self, topic, payload, qos=1, **options):
        sending = self.client.publish(topic, payload, qos, **options)
        sending.wait_for_publish(PATIENCE)
        assert sending.is_published()

    def receive(self):
        return self.messages.get(timeout=PATIENCE)


class Amqp(BlockingConnection):
    def __init__(self, port, **options):
        super().__init__(f"amqp://127.0.0.1:{port}", timeout=PATIENCE, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def body_of(message):
    # Proton gives binary data as a view of memory that it frees with the message.
    return bytes(message.body) if isinstance(message.body, memoryview) else message.body


class Jms:
    """Talks to `JmsPeer.java`, over OpenWire or Core. Text is `str`, and the body of a bytes message is `bytes`."""

    def __init__(self, protocol, port):
        java = ["java", "-XX:TieredStopAtLevel=1", "-cp", os.environ["FERRYMQ_TEST_CLASSPATH"]]
        command = [*java, "org.ferrymq.interop.scripts.JmsPeer", protocol, f"tcp://127.0.0.1:{port}"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate(timeout=PATIENCE)

    def ask(self, *words):
        print(*words, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().removesuffix("\n")

    def do(self, *words):
        assert self.ask(*words) == "ok"

    def send(self, destination, content):
        kind, body = ("bytes", content) if isinstance(content, bytes) else ("text", content.encode())
        self.do("send", destination, kind, base64.b64encode(body).decode())

    def receive(self, destination):
        kind, _, encoded = self.ask("receive", destination).partition(" ")
        assert kind in ("text", "bytes")
        body = base64.b64decode(encoded)
        return body.decode() if kind == "text" else body
