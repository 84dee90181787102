"""A broker with its admin port, its STOMP clients, and a browser's tab on its console."""

import base64
import itertools
import json
import os
import queue
import re
import subprocess
import threading
import time
import urllib.request
from urllib.parse import quote

import stomp

PASSWORDS = {"admin": "admin's password", "watcher": "watcher's password"}
PATIENCE_S = 30
CONFIGURATION = f"""
name = "payments-eu"

[[listener]]
uri = "stomp://127.0.0.1:0"

[[address_setting]]
match = "narrow"
max_size_messages = 2
address_full_policy = "block"

[[admin.user]]
name = "admin"
password = "{PASSWORDS["admin"]}"
role = "admin"

[[admin.user]]
name = "watcher"
password = "{PASSWORDS["watcher"]}"
role = "viewer"
"""


class Broker:
    def __init__(self, directory):
        self.file = directory / "ferrymq.toml"
        self.file.write_text(CONFIGURATION)
        self.admin_port = 0
        self.clients = []

    def start(self):
        """After a stop, its admin port is the same."""
        options = ["--config", self.file, "--admin", f"127.0.0.1:{self.admin_port}"]
        command = [os.environ["FERRYMQ_BINARY"], "run", *options]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=self.file.parent)
        log = "".join(itertools.takewhile(lambda line: "is ready" not in line, self.process.stdout))
        threading.Thread(target=lambda: [print(line, end="") for line in self.process.stdout], daemon=True).start()
        self.stomp_port = int(re.search(r"listening on \S+:(\d+)", log)[1])
        self.admin_port = int(re.search(r"console at \S+:(\d+)", log)[1])
        self.url = f"http://127.0.0.1:{self.admin_port}/"

    def stop(self):
        while self.clients:
            self.clients.pop().close()
        self.process.terminate()
        assert self.process.wait() == 0

    def api(self, method, path, body=None):
        login = base64.b64encode(f"admin:{PASSWORDS['admin']}".encode()).decode()
        headers = {"Authorization": f"Basic {login}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}api/v1/{path}", data, headers, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return json.loads(answer.read() or "null")

    def wait_for(self, path, **fields):
        deadline = time.monotonic() + PATIENCE_S
        while not fields.items() <= (found := self.api("GET", path)).items():
            assert time.monotonic() < deadline, f"{path} stays at {found}"
            time.sleep(0.02)

    def send(self, address, **message):
        self.api("POST", f"addresses/{segment(address)}/messages", {"routing": "anycast"} | message)

    def connect(self, client_id):
        self.clients.append(Client(self.stomp_port, client_id))
        return self.clients[-1]


class Client(stomp.ConnectionListener):
    def __init__(self, port, client_id):
        self.frames, self.receipts = queue.Queue(), queue.Queue()
        self.connection = stomp.Connection12([("127.0.0.1", port)], auto_content_length=False)
        self.connection.set_listener("", self)
        self.connection.connect(wait=True, headers={"client-id": client_id})

    def on_message(self, frame):
        self.frames.put(frame)

    def on_receipt(self, frame):
        self.receipts.put(frame)

    def send(self, name, text, **headers):
        self.connection.send(f"/queue/{name}", text, headers={"persistent": "true"} | headers)

    def subscribe(self, destination, headers=None):
        self.connection.subscribe(destination, destination, "client-individual", headers, receipt="subscribed")
        self.receipts.get(timeout=PATIENCE_S)

    def receive(self):
        return self.frames.get(timeout=PATIENCE_S)

    def reject(self):
        """Makes a dead letter of the next message."""
        self.connection.nack(self.receive().headers["ack"])

    def close(self):
        if self.connection.is_connected():
            self.connection.disconnect()


class Tab:
    """It notes whatever no page should do: an error, a breach of the policy, or a request to another site."""

    def __init__(self, context, url):
        self.url = url
        self.faults = []
        self.page = context.new_page()
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.on("dialog", lambda dialog: self.faults.append(f"a script said {dialog.message}"))
        self.page.on("request", lambda it: it.url.startswith(url) or self.faults.append(f"a request for {it.url}"))
        self.page.on("console", self.note)
        self.expected = ["401"]
        self.main = self.page.get_by_role("main")
        self.dialog = self.page.get_by_role("dialog")
        self.reports = self.page.get_by_role("log")

    def note(self, message):
        # Chromium reports each request that fails, and each breach of the policy, here.
        if not any(f"status of {it}" in message.text or f"net::{it}" in message.text for it in self.expected):
            self.faults.append(f"{message.text} ({message.location['url']})")

    def open(self, place):
        self.page.goto(f"{self.url}#/{place}")

    def log_in(self, user, password=None):
        self.page.get_by_label("User").fill(user)
        self.page.get_by_label("Password").fill(password or PASSWORDS[user])
        self.page.keyboard.press("Enter")

    def heading(self):
        return self.main.get_by_role("heading", level=1)

    def row(self, text):
        return self.main.locator("tbody tr").filter(has_text=text)

    def press(self, name, within=None):
        (within or self.main).get_by_role("button", name=name, exact=True).click()

    def follow(self, name, within=None):
        (within or self.main).get_by_role("link", name=name).first.click()

    def confirm(self, verb):
        # The dialog's cross is also called Close.
        self.press(verb, self.dialog.locator("form"))


def segment(name):
    return quote(name, safe="")
