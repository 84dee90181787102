"""What holds on every page."""

import re

import pytest
from playwright.sync_api import expect
from rig import segment

MARKUP = "<img src=x onerror=alert(1)>&amp;/%41#" + "w" * 60
CHANGES = re.compile(r"^(New|Send|Pause$|Resume|Purge|Delete|Move|Copy|Retry|Close|Commit|Roll back|Cancel)")


@pytest.fixture
def pages(broker):
    """Each page with a text that it has once it has loaded. Every name, header and body is markup."""
    name, client = MARKUP, broker.connect(MARKUP)
    client.subscribe(f"/queue/{name}", {"selector": f"note = '{MARKUP}'"})
    client.subscribe("/topic/news", {"activemq.subscriptionName": MARKUP})
    broker.send(name, text=MARKUP, properties={"note": MARKUP})
    client.reject()
    broker.send(name, text=MARKUP, properties={MARKUP: MARKUP}, correlation_id=MARKUP, type=MARKUP)
    broker.send(name, text=MARKUP, delay_ms=3_600_000)
    queue = f"queues/{segment(name)}"
    broker.api("GET", f"{queue}/messages/count")
    message = broker.api("GET", f"{queue}/messages?selector=note%20IS%20NULL")["items"][0]["id"]
    connection = broker.api("GET", "connections?search=onerror")["items"][0]["id"]
    marked = [
        "queues",
        f"{queue}/messages",
        f"{queue}/messages/{message}",
        f"{queue}/consumers",
        "dead-letters",
        "addresses",
    ]
    marked += [
        f"addresses/{segment(name)}",
        "subscriptions",
        "connections",
        f"connections/{connection}",
        "consumers",
        "jobs",
        "operations",
    ]
    return dict.fromkeys(marked, MARKUP) | {
        "": "Age of the oldest message",
        queue: "What to do",
        f"{queue}/routing": "Anycast: to one queue",
        f"{queue}/settings": "Max delivery attempts",
        "producers": "No producers",
        "transactions": "No transaction is in doubt",
        "store": "Survive a restart",
        "send": "Send a message",
        "nowhere": "No such page",
    }


def visit(tab, pages):
    for place, text in pages.items():
        tab.open(place)
        expect(tab.main).to_contain_text(text)
        expect(tab.main.get_by_role("status", name="Loading")).to_have_count(0)
        expect(tab.main.get_by_role("alert")).to_have_count(0)
        yield place


def test_markup_stays_text_and_nothing_is_wider_than_a_phone(admin, pages):
    admin.page.set_viewport_size({"width": 360, "height": 740})
    for place in visit(admin, pages):
        assert admin.main.locator("img").count() == 0, place
        too_wide = """[document.documentElement, ...document.querySelectorAll(".card, .why, .stats, .table")]
            .filter((it) => it.scrollWidth > it.clientWidth + 1).map((it) => it.className)"""
        assert admin.page.evaluate(too_wide) == [], place
    admin.press("Menu", admin.page)
    admin.follow("Store", admin.page)
    expect(admin.heading()).to_have_text("Store")
    expect(admin.page.get_by_role("navigation", name="Pages")).to_be_hidden()


def test_a_viewer_sees_every_page_and_no_action(tab, pages):
    tab.open("store")
    tab.log_in("watcher")
    expect(tab.heading()).to_have_text("Store")
    for place in visit(tab, pages):
        offered = tab.page.locator("button, a.button, nav a").all_inner_texts()
        assert [it for it in offered if CHANGES.match(it)] == [], place
        assert tab.page.get_by_role("checkbox").count() == 0, place


def test_the_keyboard_reaches_a_queue_and_an_update_keeps_the_focus(broker, admin):
    for name in ("keys.a", "keys.b"):
        broker.send(name, text="1")
    keys = admin.page.keyboard
    keys.press("?")
    expect(admin.dialog).to_contain_text("Keyboard shortcuts")
    keys.press("Escape")
    keys.type("gq")
    expect(admin.heading()).to_have_text("Queues")
    admin.press("Messages")
    keys.type("/keys.")
    expect(admin.row("")).to_have_text([re.compile("keys.a"), re.compile("keys.b")])
    keys.press("ArrowDown")
    keys.press("j")
    broker.send("keys.b", text="2")
    expect(admin.row("")).to_have_text([re.compile("keys.b"), re.compile("keys.a")])
    keys.press("Enter")
    expect(admin.heading()).to_have_text("keys.b")

    admin.page.go_back()
    expect(admin.main.get_by_role("searchbox")).to_have_value("keys.")
    keys.press("Control+k")
    keys.type("keys.a")
    expect(admin.dialog.get_by_role("option").first).to_contain_text("keys.a1 message")
    keys.press("Enter")
    expect(admin.heading()).to_have_text("keys.a")

    light = admin.page.evaluate("getComputedStyle(document.body).backgroundColor")
    keys.press("t")
    admin.page.reload()
    expect(admin.heading()).to_have_text("keys.a")
    expect(admin.page.locator("body")).not_to_have_css("background-color", light)


def test_a_long_list_is_sorted_and_paged_by_the_broker(broker, admin):
    for number in range(53):
        broker.api("POST", "addresses", {"name": f"many.{number:02}", "routing": ["multicast"]})
    admin.open("addresses?search=many.")
    expect(admin.row("many.")).to_have_count(50)
    admin.press("Name")
    expect(admin.row("many.").first).to_contain_text("many.52")
    admin.page.keyboard.press("]")
    expect(admin.main).to_contain_text("51–53 of 53")
    expect(admin.row("many.").last).to_contain_text("many.00")


def test_the_console_outlasts_a_restart_and_works_under_a_prefix(broker, tab):
    def strip_prefix(route):
        route.continue_(url=route.request.url.replace("/mq/", "/", 1))

    tab.page.route(lambda url: "/mq/" not in url, lambda route: route.abort())
    tab.page.route("**/mq/**", strip_prefix)
    tab.page.goto(f"{broker.url}mq/#/store")
    tab.log_in("admin")
    expect(tab.main).to_contain_text("Survive a restart")

    tab.expected += ["503", "ERR_CONNECTION", "ERR_EMPTY_RESPONSE"]
    broker.stop()
    try:
        expect(tab.main.get_by_role("alert")).to_contain_text("No connection")
    finally:
        broker.start()
    expect(tab.main).to_contain_text("Your session has ended")
    tab.log_in("admin")
    expect(tab.heading()).to_have_text("Store")

    standby = {"error": {"code": "not_active", "message": "another broker holds the lock"}}
    tab.page.route("**/api/**", lambda route: route.fulfill(status=503, json=standby))
    expect(tab.main.get_by_role("alert")).to_contain_text("not serving. Another broker holds the lock.")
