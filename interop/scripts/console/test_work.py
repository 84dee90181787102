"""What an operator gets done in the console."""

import base64
import re

from playwright.sync_api import expect


def test_an_operators_day(broker, tab):
    shop = broker.connect("shop")
    shop.subscribe("/queue/payments")
    for order in (1041, 1042):
        shop.send("payments", f'{{"order":{order},"cents":12345678901234567890}}', region="EU")
        shop.reject()
    broker.send("invoices", text="invoice 7")
    broker.wait_for("queues/payments", dead_lettered=2)
    broker.api("POST", "queues/invoices/pause")

    tab.page.goto(f"{broker.url}admin/")
    tab.log_in("admin", "a guess")
    expect(tab.page.get_by_role("alert")).to_contain_text("password")
    tab.log_in("admin")

    tab.follow("invoices", tab.main.get_by_role("region", name="Needs attention"))
    diagnosis = tab.main.get_by_role("region", name="Diagnosis")
    expect(diagnosis).to_contain_text("Paused")
    expect(diagnosis).to_contain_text("What to do")
    tab.press("Resume the queue")
    expect(diagnosis).not_to_contain_text("Paused")
    expect(diagnosis).to_contain_text("No consumer")

    tab.follow("Dead letters", tab.page.get_by_role("navigation", name="Pages"))
    expect(tab.row("payments").locator("[data-label=Messages]")).to_have_text("2")
    tab.follow("Inspect", tab.row("payments"))
    tab.follow("1042")
    expect(tab.main.get_by_role("region", name="Why it failed")).to_contain_text("It failed in payments")
    expect(tab.main.locator("pre")).to_contain_text('"cents": 12345678901234567890')
    expect(tab.row("region")).to_contain_text("EU")
    tab.press("Retry")
    tab.confirm("Retry")
    expect(tab.reports).to_contain_text("Retried 1 message.")
    assert "1042" in shop.receive().body

    tab.open("dead-letters")
    tab.press("Retry", tab.row("payments"))
    tab.confirm("Retry")
    assert "1041" in shop.receive().body
    expect(tab.row("payments")).to_have_count(0)


def test_messages_are_searched_selected_moved_and_purged(broker, admin):
    for number in range(52):
        broker.send("parcels", text=f"parcel {number}.", properties={"kilos": number}, is_durable=False)
    admin.open("queues")
    admin.press("New queue")
    admin.dialog.get_by_label("Name").fill("heavy parcels")
    admin.confirm("Create")
    expect(admin.heading()).to_have_text("heavy parcels")

    admin.open("queues/parcels/messages")
    expect(admin.row("parcel")).to_have_count(50)
    admin.press("Next page")
    expect(admin.row("parcel")).to_have_count(2)
    admin.expected.append("400")
    selector = admin.main.get_by_label("Selector")
    selector.fill("kilos >")
    selector.press("Enter")
    expect(admin.main.get_by_role("alert")).to_contain_text("selector")
    selector.fill("kilos > 48")
    selector.press("Enter")
    expect(admin.row("parcel")).to_have_count(3)

    admin.row("parcel 50.").get_by_role("checkbox").check()
    admin.press("Delete", admin.main.get_by_role("region", name="Messages"))
    admin.confirm("Delete")
    expect(admin.row("parcel")).to_have_text([re.compile("parcel 49"), re.compile("parcel 51")])
    admin.press("Move all")
    admin.dialog.get_by_label("To the queue").fill("heavy parcels")
    admin.confirm("Move")
    expect(admin.reports).to_contain_text("Moved 2 messages to heavy parcels.")

    admin.press("Purge")
    admin.page.keyboard.press("Enter")
    expect(admin.dialog).to_have_count(0)
    assert broker.api("GET", "queues/parcels")["messages"] == 49
    admin.press("Purge")
    admin.confirm("Purge")
    expect(admin.reports).to_contain_text("Purged 49 messages.")

    admin.open("queues/heavy%20parcels")
    admin.expected.append("404")
    expect(admin.heading()).to_have_text("heavy parcels")
    admin.press("Delete")
    admin.confirm("Delete")
    expect(admin.heading()).to_have_text("Queues")
    assert broker.api("GET", "queues?search=heavy")["total"] == 0


def test_the_form_sends_a_message_and_says_what_is_wrong_with_one(broker, admin):
    client = broker.connect("reader")
    client.subscribe("/queue/letters", {"selector": "pages = 9007199254740993"})
    admin.open("send?address=letters")
    admin.main.get_by_role("textbox", name="Body").fill("größe 🚢")
    admin.main.get_by_label("Correlation id").fill("c-1")
    admin.press("Add a property")
    admin.main.get_by_label("Property name").fill("pages")
    admin.main.get_by_label("Property type").select_option("Number")
    admin.main.get_by_label("Property value").fill("many")
    admin.press("Send")
    expect(admin.main.get_by_role("alert")).to_contain_text("“pages” is not a number")
    admin.main.get_by_label("Property value").fill("9007199254740993")
    admin.press("Send")
    frame = client.receive()
    assert (frame.body, frame.headers["correlation-id"]) == ("größe 🚢", "c-1")


def test_each_kind_of_body_is_shown_and_downloaded(broker, admin):
    data = bytes([0, 255, 65, 66])
    broker.send("bodies", text='<a n="1"><b>two</b><c/></a>')
    broker.send("bodies", map={"long": 9007199254740993})
    broker.send("bodies", base64=base64.b64encode(data).decode())
    xml, mapped, binary = (
        f"queues/bodies/messages/{it['id']}" for it in broker.api("GET", "queues/bodies/messages")["items"]
    )

    admin.open(xml)
    assert admin.main.locator("pre").text_content() == '<a n="1">\n  <b>two</b>\n  <c/>\n</a>'
    admin.press("Text")
    assert admin.main.locator("pre").text_content() == '<a n="1"><b>two</b><c/></a>'
    admin.open(mapped)
    expect(admin.row("long")).to_contain_text("9007199254740993")
    admin.open(binary)
    expect(admin.main.locator("pre")).to_have_text("00000000 00 ff 41 42 ··AB")
    with admin.page.expect_download() as download:
        admin.follow("Download")
    assert download.value.path().read_bytes() == data


def test_a_connection_is_closed_and_a_job_and_a_subscription_are_deleted(broker, admin):
    broker.connect("leaver").subscribe("/topic/prices", {"activemq.subscriptionName": "ticker"})
    broker.send("reminders", text="later", delay_ms=3_600_000)
    for place, text, verb in [
        ("connections", "leaver", "Close"),
        ("subscriptions", "ticker", "Delete"),
        ("jobs", "reminders", "Delete"),
    ]:
        admin.open(place)
        if place == "subscriptions":
            expect(admin.row(text)).to_contain_text("Offline")
        admin.press(verb, admin.row(text))
        admin.confirm(verb)
        expect(admin.row(text)).to_have_count(0)


def test_a_move_that_waits_for_room_shows_its_progress_and_is_cancelled(broker, admin):
    # A move waits only for a queue that has a consumer. This one acknowledges nothing.
    broker.connect("idler").subscribe("/queue/narrow")
    for _ in range(8):
        broker.send("wide", text="parcel", is_durable=False)
    admin.open("queues/wide/messages")
    admin.press("Move all")
    admin.dialog.get_by_label("To the queue").fill("narrow")
    admin.confirm("Move")
    expect(admin.reports).to_contain_text("of 8 examined")
    admin.open("operations")
    expect(admin.row("wide").get_by_role("progressbar")).to_be_visible()
    admin.press("Cancel", admin.reports)
    expect(admin.row("wide")).to_contain_text("Cancelled")
    left, moved = (broker.api("GET", f"queues/{name}")["messages"] for name in ("wide", "narrow"))
    assert left == 8 - moved > 0


def test_a_prepared_transaction_is_decided_as_confirmed(admin):
    # STOMP has no XA, so the list is made up, and the broker does not know its row.
    row = {"id": 7, "format_id": 1, "global_id": "c0ffee", "branch": "01", "state": "prepared", "prepared_at": None}
    rows = {"items": [row | {"sends": 2, "acknowledgements": 0}], "total": 1, "offset": 0}
    admin.page.route(re.compile(r"/transactions\?"), lambda route: route.fulfill(json=rows))
    admin.expected.append("404")
    admin.open("transactions")
    for verb, path in [("Commit", "commit"), ("Roll back", "rollback")]:
        admin.press(verb, admin.row("c0ffee"))
        with admin.page.expect_request(f"**/transactions/7/{path}"):
            admin.confirm(verb)
        expect(admin.dialog.get_by_role("alert")).to_contain_text("no prepared transaction 7")
        admin.confirm("Cancel")
