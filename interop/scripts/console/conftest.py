"""Playwright drives the system's Chromium. The tests of a file share it, and each has a broker of its own."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from rig import PATIENCE_S, Broker, Tab

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

expect.set_options(timeout=PATIENCE_S * 1000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture
def broker(tmp_path):
    broker = Broker(tmp_path)
    broker.start()
    yield broker
    broker.stop()


@pytest.fixture
def tab(browser, broker):
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        tab = Tab(context, broker.url)
        yield tab
    assert tab.faults == []


@pytest.fixture
def admin(tab):
    tab.open("")
    tab.log_in("admin")
    expect(tab.heading()).to_have_text("Overview")
    return tab
