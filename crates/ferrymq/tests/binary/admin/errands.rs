//! What an operator does to messages, over REST.

use ferrymq_openwire::codec::{TransactionId, TransactionInfo, WireMessage, XaTransactionId};
use serde_json::{Value, json};

use super::http::Http;
use crate::client::{ANSWER_ME, Client, message};
use crate::process::{Broker, LISTENER};
use crate::strangers::Stranger;

const SETTINGS: &str = "[[listener]]\nuri = 'stomp://127.0.0.1:0'\n\
    [log]\naudit = true\n[scheduler]\nenabled = true\n\
    [[admin.user]]\nname = 'watcher'\npassword = 'w'\nrole = 'viewer'\n";
const DEAD: &str = "/api/v1/queues/ActiveMQ.DLQ";
const WAIT: &str = "wait_ms=30000";

fn start() -> (Broker, Http) {
    start_with("")
}

fn start_with(more: &str) -> (Broker, Http) {
    let mut broker = Broker::start(&format!("{LISTENER}{SETTINGS}{more}"));
    let http = Http::admin(&mut broker);
    (broker, http)
}

/// Has heard the receipt of the frame.
fn stomp(broker: &mut Broker, head: &str, body: &str) -> Stranger {
    let (mut client, length) = (Stranger::dial(broker, "stomp"), body.len());
    client.say(b"CONNECT\naccept-version:1.2\nhost:a\n\n\0");
    client.say(format!("{head}\nreceipt:r\ncontent-length:{length}\n\n{body}\0").as_bytes());
    client.hear(b"receipt-id:r");
    client
}

fn send(http: &Http, address: &str, message: Value) -> Value {
    http.post(&format!("/api/v1/addresses/{address}/messages"), message).ok()["message_id"].clone()
}

fn send_numbers(http: &Http, queue: &str, count: u32) {
    for number in 0..count {
        let (text, properties) = (format!("m{number}"), json!({ "n": number }));
        send(http, queue, json!({ "text": text, "properties": properties }));
    }
}

fn texts_in(http: &Http, queue: &str) -> String {
    previews(&http.get(&format!("/api/v1/queues/{queue}/messages")).ok())
}

fn previews(page: &Value) -> String {
    let items = page["items"].as_array().unwrap().iter();
    Vec::from_iter(items.map(|it| it["preview"].as_str().unwrap())).join(" ")
}

/// Returns the operation that has ended.
fn operate(http: &Http, queue: &str, action: &str, selection: Value) -> Value {
    http.post(&format!("/api/v1/queues/{queue}/{action}?{WAIT}"), selection).ok()
}

#[test]
fn a_sent_message_is_shown_whole_and_reaches_a_consumer_once_its_queue_is_resumed() {
    let (mut broker, http) = start();
    let properties = json!({ "big": 5_000_000_000_u64, "rate": 0.5, "tag": "<b>" });
    let message = json!({ "map": { "lines": [1, { "a": null }] }, "properties": properties,
        "priority": 7, "correlation_id": "c", "type": "order", "reply_to": "topic://back" });
    let message_id = send(&http, "q", message);
    let shown =
        http.get(&format!("/api/v1/queues/q/messages/{}", message_id.as_str().unwrap())).ok();
    assert_eq!(http.get(&format!("/api/v1/queues/q/messages/{}", shown["id"])).ok(), shown);
    let headers = ["priority", "correlation_id", "type", "reply_to", "is_durable", "dead_letter"];
    assert_eq!(
        json!(headers.map(|it| &shown[it])),
        json!([7, "c", "order", "topic://back", true, null])
    );
    assert_eq!(
        shown["properties"][0],
        json!({ "name": "big", "type": "long", "value": properties["big"] })
    );
    let lines = json!([{ "name": "lines", "type": "list", "value": [1, { "a": null }] }]);
    assert_eq!(shown["body"]["entries"], lines);

    operate(&http, "q", "purge", Value::Null);
    http.post("/api/v1/queues/q/pause", Value::Null).ok();
    let mut consumer = stomp(&mut broker, "SUBSCRIBE\nid:1\ndestination:/queue/q", "");
    send(&http, "q", json!({ "text": "héllo" }));
    let queue = http.get("/api/v1/queues/q").ok();
    assert_eq!(
        json!([queue["is_paused"], queue["messages"], queue["in_flight"]]),
        json!([true, 1, 0])
    );
    http.post("/api/v1/queues/q/resume", Value::Null).ok();
    consumer.hear("\n\nhéllo\0".as_bytes());
    for deed in ["sent the message", "to purge messages of the queue `q`", "paused", "resumed"] {
        assert!(broker.line_with(deed).contains("the operator `admin`"));
    }
}

#[test]
fn a_large_body_is_cut_to_be_shown_and_whole_as_a_download() {
    let (mut broker, http) = start();
    let body = String::from_iter((0..400_000).map(|number| format!("{number:07} ")));
    stomp(&mut broker, "SEND\ndestination:/queue/q\npersistent:true", &body);
    let id = &http.get("/api/v1/queues/q/messages").ok()["items"][0]["id"];
    let shown = &http.get(&format!("/api/v1/queues/q/messages/{id}")).ok()["body"];
    assert_eq!((&shown["kind"], &shown["is_cut"]), (&json!("bytes"), &json!(true)));
    assert_eq!(shown["base64"].as_str().unwrap().len(), (256_usize << 10).div_ceil(3) * 4);

    http.post("/api/v1/queues", json!({ "name": "other" })).ok();
    operate(&http, "q", "messages/move", json!({ "ids": [id], "to": "other" }));
    let id = &http.get("/api/v1/queues/other/messages").ok()["items"][0]["id"];
    let download = http.get(&format!("/api/v1/queues/other/messages/{id}/body"));
    assert!(download.header("content-disposition").unwrap().starts_with("attachment"));
    assert!(download.body == body.as_bytes());
}

#[test]
fn messages_are_searched_counted_copied_moved_and_deleted() {
    let (_broker, http) = start();
    send_numbers(&http, "q", 8);
    http.post("/api/v1/queues", json!({ "name": "other" })).ok();
    let (viewer, search) =
        (http.as_user("watcher", "w"), "/api/v1/queues/q/messages?selector=n%3E2&limit=3");
    let first = viewer.get(search).ok();
    let second = viewer.get(&format!("{search}&after={}", first["next"].as_str().unwrap())).ok();
    assert_eq!([previews(&first), previews(&second)], ["m3 m4 m5", "m6 m7"]);
    assert_eq!(second["next"], Value::Null);
    let counted =
        viewer.get(&format!("/api/v1/queues/q/messages/count?selector=n%3E2&{WAIT}")).ok();
    assert_eq!(
        json!([counted["state"], counted["examined"], counted["affected"]]),
        json!(["done", 8, 5])
    );
    viewer.post("/api/v1/queues/q/messages/delete", json!({ "all": true })).refused(403, "viewer");

    operate(&http, "q", "messages/copy", json!({ "selector": "n < 2", "to": "other" }));
    operate(&http, "q", "messages/move", json!({ "selector": "n > 4", "to": "other", "max": 2 }));
    operate(&http, "q", "messages/delete", json!({ "ids": [first["items"][0]["id"]] }));
    assert_eq!([texts_in(&http, "q"), texts_in(&http, "other")], ["m0 m1 m2 m4 m7", "m0 m1 m5 m6"]);
    assert_eq!(operate(&http, "other", "purge", Value::Null)["affected"], 4);
    assert_eq!(http.get("/api/v1/operations?sort=id&order=desc").ok()["items"][0]["kind"], "purge");
}

#[test]
fn a_move_into_a_full_queue_fails_or_waits_until_it_is_cancelled() {
    let (mut broker, http) = start_with(
        "[[address_setting]]\nmatch = 'small'\nmax_size_messages = 2\naddress_full_policy = 'block'\n",
    );
    send_numbers(&http, "q", 5);
    http.post("/api/v1/queues", json!({ "name": "small" })).ok();
    let all = json!({ "all": true, "to": "small" });
    let failed = operate(&http, "q", "messages/move", all.clone());
    assert_eq!((&failed["state"], &failed["affected"]), (&json!("failed"), &json!(2)));
    assert!(failed["error"].as_str().unwrap().contains("max-size-messages"), "{failed}");
    http.post("/api/v1/addresses/small/messages", json!({})).refused(507, "no_room");

    let _stalled = stomp(&mut broker, "SUBSCRIBE\nid:1\ndestination:/queue/small\nack:client", "");
    let started = http.post("/api/v1/queues/q/messages/move", all).ok();
    let path = format!("/api/v1/operations/{}", started["id"]);
    assert_eq!(http.get_when(&path, |it| it["held_back"].is_string())["state"], "running");
    assert_eq!(http.delete(&path).ok()["state"], "cancelled");
    assert_eq!([texts_in(&http, "q"), texts_in(&http, "small")], ["m2 m3 m4", "m0 m1"]);
}

#[test]
fn dead_letters_are_grouped_and_a_group_is_retried_as_it_was() {
    let (mut broker, http) = start();
    let mut consumers = Vec::new();
    for (queue, count) in [("a", 3), ("b", 1)] {
        for number in 0..count {
            send(&http, queue, json!({ "text": format!("{queue}{number}"), "time_to_live_ms": 1 }));
        }
        let path = format!("/api/v1/queues/{queue}/messages");
        http.get_when(&path, |it| {
            it["items"][count - 1]["expires_at"].as_u64().is_none_or(|it| it < now_ms())
        });
        consumers.push(stomp(
            &mut broker,
            &format!("SUBSCRIBE\nid:1\ndestination:/queue/{queue}\nack:client"),
            "",
        ));
    }
    assert_eq!(http.get_when(DEAD, |it| it["messages"] == 4)["is_dead_letter_queue"], true);
    assert_eq!(http.get("/api/v1/queues/a").ok()["is_dead_letter_queue"], false);
    let cause = "the message expired before it was consumed";
    let groups = &http.get(&format!("{DEAD}/dead-letters/summarize?{WAIT}")).ok()["groups"];
    let group = |origin, count| json!({ "cause": cause, "origin": origin, "count": count });
    assert_eq!(*groups, json!([group("a", 3), group("b", 1)]));

    let retried =
        operate(&http, "ActiveMQ.DLQ", "messages/retry", json!({ "cause": cause, "origin": "a" }));
    assert_eq!(retried["affected"], 3);
    consumers[0].hear(b"\n\na2\0");
    assert_eq!([texts_in(&http, "a"), texts_in(&http, "ActiveMQ.DLQ")], ["a0 a1 a2", "b0"]);
    let id = &http.get("/api/v1/queues/a/messages").ok()["items"][0]["id"];
    let shown = http.get(&format!("/api/v1/queues/a/messages/{id}")).ok();
    assert_eq!(json!([shown["properties"], shown["expires_at"]]), json!([[], null]));
}

#[test]
fn a_letter_at_a_dead_letter_address_returns_to_the_one_queue_that_it_came_from() {
    let (mut broker, http) = start_with(
        "[[address_setting]]\nmatch = 'news'\ndead_letter_address = 'dead'\n\
         auto_create_dead_letter_resources = true\nmax_delivery_attempts = 1\n",
    );
    for name in ["one", "two"] {
        let queue = json!({ "name": name, "address": "news", "routing": "multicast" });
        http.post("/api/v1/queues", queue).ok();
    }
    let mut consumer = stomp(&mut broker, "SUBSCRIBE\nid:1\ndestination:news::one\nack:client", "");
    send(&http, "news", json!({ "text": "m" }));
    consumer.hear(b"\n\nm\0");
    drop(consumer);
    let dead = http.get_when("/api/v1/queues/DLQ.news", |it| it["messages"] == 1);
    assert_eq!(dead["is_dead_letter_queue"], true);
    let letter = &http.get("/api/v1/queues/DLQ.news/messages").ok()["items"][0];
    assert_eq!(letter["dead_letter"]["origin"], "one");

    operate(&http, "DLQ.news", "messages/retry", json!({ "ids": [letter["id"]] }));
    assert_eq!(["one", "two", "DLQ.news"].map(|it| texts_in(&http, it)), ["m", "m", ""]);
}

#[test]
fn dead_letters_that_share_an_id_are_told_apart_by_their_origin() {
    let (mut broker, http) = start_with(
        "[[address_setting]]\nmatch = 'news'\ndead_letter_address = 'dead'\nmax_delivery_attempts = 1\n",
    );
    for name in ["one", "two"] {
        http.post(
            "/api/v1/queues",
            json!({ "name": name, "address": "news", "routing": "multicast" }),
        )
        .ok();
    }
    let id = send(&http, "news", json!({ "text": "m" }));
    for (name, count) in [("one", 1), ("two", 2)] {
        let head = format!("SUBSCRIBE\nid:1\ndestination:news::{name}\nack:client");
        drop(stomp(&mut broker, &head, ""));
        http.get_when("/api/v1/queues/dead", |it| it["messages"] == count);
    }
    let path = format!("/api/v1/queues/dead/messages/{}", id.as_str().unwrap());
    let second = http.get(&format!("{path}?origin=two")).ok();
    assert_eq!(second["dead_letter"]["origin"], "two");
    operate(&http, "dead", "messages/retry", json!({ "ids": [second["id"]], "origin": "two" }));
    assert_eq!(["one", "two", "dead"].map(|it| texts_in(&http, it)), ["", "m", "m"]);
}

fn now_ms() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64
}

#[test]
fn jobs_are_listed_by_when_they_are_due_and_removed() {
    let (_broker, http) = start();
    send(&http, "later", json!({ "delay_ms": 7_200_000 }));
    let repeating = json!({ "AMQ_SCHEDULED_PERIOD": 3_600_000, "AMQ_SCHEDULED_REPEAT": 2 });
    send(&http, "sooner", json!({ "properties": repeating }));
    let jobs = http.get("/api/v1/jobs?limit=1").ok();
    let job = &jobs["items"][0];
    assert_eq!(
        json!([jobs["total"], job["address"], job["period_ms"], job["repeats"]]),
        json!([2, "sooner", 3_600_000, 2])
    );
    assert_eq!(http.get("/api/v1/jobs?offset=1").ok()["items"][0]["address"], "later");
    assert_eq!(http.get("/api/v1/jobs?search=LATE").ok()["total"], 1);

    let path = format!("/api/v1/jobs/{}", job["id"].as_str().unwrap());
    http.delete(&path).ok();
    http.delete(&path).refused(404, "no_such_job");
    assert_eq!(http.get("/api/v1/jobs").ok()["total"], 1);
}

#[test]
fn a_prepared_transaction_is_committed_or_rolled_back() {
    let (mut broker, http) = start();
    let mut client = Client::connect(&mut broker, "manager");
    for (number, decision, depth) in [(1, "rollback", 0), (2, "commit", 1)] {
        let (global, branch) = (Some(vec![0xab, number].into()), Some(vec![7].into()));
        let transaction = Some(TransactionId::Xa(XaTransactionId { format: 5, global, branch }));
        let step = |operation| {
            let transaction = transaction.clone();
            TransactionInfo { header: ANSWER_ME, transaction, operation, ..Default::default() }
        };
        client.ask(&step(TransactionInfo::BEGIN)).unwrap();
        let (transaction, plain) = (transaction.clone(), message("q", number.into()));
        client.ask(&WireMessage { is_persistent: true, transaction, ..plain }).unwrap();
        assert_eq!(http.get("/api/v1/transactions").ok()["total"], 0);
        client.ask(&step(TransactionInfo::PREPARE)).unwrap();

        let row = &http.get("/api/v1/transactions").ok()["items"][0];
        assert_eq!(json!([row["global_id"], row["sends"]]), json!([format!("ab0{number}"), 1]));
        let path = format!("/api/v1/transactions/{}/{decision}", row["id"]);
        http.post(&path, Value::Null).ok();
        http.post(&path, Value::Null).refused(404, "no_such_transaction");
        assert_eq!(http.get("/api/v1/queues/q").ok()["messages"], depth);
    }
    broker.line_with("has committed the prepared XA transaction 5:ab02:07");
}

#[test]
fn a_bad_request_is_refused_with_its_cause_and_changes_nothing() {
    let (_broker, http) = start();
    send_numbers(&http, "q", 1);
    let (delete, send) = ("queues/q/messages/delete", "addresses/q/messages");
    for (path, body, status, code, cause) in [
        (delete, json!({}), 400, "bad_request", "set `all`"),
        (delete, json!({ "selector": " " }), 400, "bad_request", "set `all`"),
        (delete, json!({ "selector": "", "origin": "q" }), 400, "bad_request", "is blank"),
        (delete, json!({ "cause": "" }), 400, "bad_request", "set `all`"),
        (delete, json!({ "cause": "", "origin": "" }), 400, "bad_request", "set `all`"),
        (delete, json!({ "ids": [], "all": true }), 400, "bad_request", "`ids` must have"),
        (delete, json!({ "selecter": "n = 9", "all": true }), 400, "bad_request", "selecter"),
        (delete, json!({ "all": true, "to": "q" }), 400, "bad_request", "only for a move"),
        (delete, json!({ "selector": "n =" }), 400, "bad_selector", "selector"),
        ("queues/q/messages/move", json!({ "all": true }), 400, "bad_request", "`to` is missing"),
        (
            "queues/q/messages/move",
            json!({ "all": true, "to": "typo" }),
            404,
            "no_such_queue",
            "typo",
        ),
        ("queues/typo/pause", json!({}), 404, "no_such_queue", "typo"),
        (send, json!({ "text": "a", "map": {} }), 400, "bad_request", "only one of"),
        (send, json!({ "base64": "?" }), 400, "bad_request", "Base64"),
        (send, json!({ "priority": 10 }), 400, "bad_request", "from 0 to 9"),
        (send, json!({ "properties": { "p": [] } }), 400, "bad_request", "the property `p`"),
        (send, json!({ "group": "g".repeat(2000) }), 400, "bad_request", "2000 bytes"),
    ] {
        let message = http.post(&format!("/api/v1/{path}"), body).refused(status, code);
        assert!(message.contains(cause), "{message}");
    }
    http.get("/api/v1/queues/q/messages?after=x").refused(400, "bad_request");
    http.get("/api/v1/queues/q/messages?limit=0").refused(400, "bad_request");
    http.get("/api/v1/queues/q/messages/1").refused(404, "no_such_message");
    http.get("/api/v1/operations/99").refused(404, "no_such_operation");
    let retried = operate(&http, "q", "messages/retry", json!({ "all": true }));
    assert!(retried["skip_cause"].as_str().unwrap().contains("where it came from"), "{retried}");
    assert_eq!(texts_in(&http, "q"), "m0");
}
