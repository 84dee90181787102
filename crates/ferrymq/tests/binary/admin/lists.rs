//! What the API shows of known traffic, and its changes to addresses, queues and clients.

use serde_json::{Value, json};

use super::http::Http;
use crate::managing::Stomp;
use crate::process::Broker;

const LISTENER: &str = "[[listener]]\nuri = 'stomp://127.0.0.1:0'\n";

/// Those fields of each item, in a line.
fn rows(list: &Value, fields: &[&str]) -> Vec<String> {
    let line =
        |it: &Value| Vec::from_iter(fields.iter().map(|field| it[field].to_string())).join(" ");
    let items = list.as_array().or(list["items"].as_array()).unwrap();
    items.iter().map(|it| line(it).replace('"', "")).collect()
}

#[test]
fn the_figures_are_those_of_the_traffic_and_totals_outlive_their_queue() {
    let mut broker = Broker::start(LISTENER);
    let (http, mut stomp) = (Http::admin(&mut broker), Stomp::connect(&mut broker));
    for queue in ["a/b", "a/b", "a/b", "done"] {
        stomp.ask(&format!("SEND\ndestination:/queue/{queue}\npersistent:true"), "x", 0);
    }
    stomp.ask(
        "SUBSCRIBE\nid:1\ndestination:/queue/a/b\nack:client\nactivemq.prefetchSize:2",
        "",
        2,
    );
    stomp.ask("SUBSCRIBE\nid:2\ndestination:/queue/done", "", 1);
    stomp.ask("UNSUBSCRIBE\nid:2", "", 0);
    let fields = ["key", "messages", "in_flight", "consumers", "enqueued", "acknowledged"];
    let queues = http.get("/api/v1/queues?sort=messages").ok();
    assert_eq!(rows(&queues, &fields), ["done 0 0 0 1 1", "a/b 3 2 1 3 0"]);
    let page = http.get("/api/v1/queues?offset=1&limit=1").ok();
    assert_eq!((rows(&page, &["key"]), &page["total"]), (vec!["done".into()], &json!(2)));
    assert_eq!(http.get("/api/v1/queues/a%2Fb").ok()["settings"]["is_auto_created"], true);
    let consumers = http.get("/api/v1/consumers?queue=a%2Fb").ok();
    assert_eq!(rows(&consumers, &["protocol", "prefetch", "in_flight"]), ["stomp 2 2"]);

    http.delete("/api/v1/queues/a%2Fb").refused(409, "in_use");
    http.delete("/api/v1/queues/done").ok();
    let overview = json!([http.get("/api/v1/overview").ok()]);
    assert_eq!(rows(&overview, &["queues", "messages", "enqueued", "acknowledged"]), ["1 3 4 1"]);
    assert_eq!(overview[0]["store"]["kind"], "journal");
    let history = http.get("/api/v1/history?queue=a%2Fb").ok();
    assert_eq!(rows(&history["samples"], &["messages", "enqueued"])[0], "3 3");
    let later = format!("/api/v1/history?queue=a%2Fb&since={}", history["samples"][0]["at"]);
    http.get_when(&later, |it| it["samples"] != json!([]));

    let connection = &consumers["items"][0]["connection"];
    assert_eq!(http.get(&format!("/api/v1/connections/{connection}")).ok()["consumers"], 1);
    http.delete(&format!("/api/v1/connections/{connection}")).ok();
    http.get_when("/api/v1/queues/a%2Fb", |it| it["in_flight"] == 0 && it["messages"] == 3);
    http.get_when("/api/v1/connections", |it| it["total"] == 0);
    http.delete(&format!("/api/v1/connections/{connection}")).refused(404, "no_such_connection");
    http.get("/api/v1/history?queue=done").refused(404, "no_such_queue");
    http.get("/api/v1/connections/first").refused(400, "bad_request");
}

#[test]
fn addresses_queues_and_subscriptions_are_created_drawn_and_deleted() {
    let divert = "[[divert]]\nname = 'd'\naddress = 'news'\nforwarding-address = 'archive'\nfilter = 'n > 1'\n";
    let mut broker = Broker::start(&format!("{LISTENER}{divert}"));
    let (http, mut stomp) = (Http::admin(&mut broker), Stomp::connect(&mut broker));
    http.post("/api/v1/addresses", json!({ "name": "news", "routing": ["multicast"] })).ok();
    let sport =
        json!({ "name": "sport", "address": "news", "routing": "multicast", "filter": "n = 2" });
    assert_eq!(http.post("/api/v1/queues", sport.clone()).ok()["filter"], "n = 2");
    http.post("/api/v1/queues", sport).refused(409, "exists");
    http.post("/api/v1/queues", json!({ "name": "q", "filter": "n =" }))
        .refused(400, "bad_request");
    http.post("/api/v1/queues", json!({ "name": "archive" })).ok();
    assert_eq!(http.post("/api/v1/queues", json!({ "name": ".." })).ok()["key"], "..::..");
    stomp.ask("SUBSCRIBE\nid:1\ndestination:/topic/news", "", 0);
    stomp.ask("SEND\ndestination:/topic/news", "x", 1);

    let subscriptions = http.get("/api/v1/subscriptions").ok();
    let fields = ["key", "topic", "is_durable", "is_active", "enqueued"];
    assert_eq!(
        rows(&subscriptions, &fields),
        ["sport news true false 0", "null news false true 1"]
    );
    let addresses = http.get("/api/v1/addresses?search=NEW").ok();
    assert_eq!(rows(&addresses, &["name", "queues", "consumers", "routed"]), ["news 2 1 1"]);
    let diagram = http.get("/api/v1/addresses/news/routes").ok();
    let edges =
        ["multicast n = 2", "multicast null", "delivers null", "forward n > 1", "anycast null"];
    assert_eq!(rows(&diagram["edges"], &["kind", "filter"]), edges);
    assert_eq!(
        http.get("/api/v1/addresses/archive/routes").ok()["edges"][0]["from"],
        "address:news"
    );

    http.delete("/api/v1/addresses/news").refused(409, "in_use");
    http.delete("/api/v1/subscriptions/archive").refused(404, "no_such_subscription");
    http.delete("/api/v1/subscriptions/sport").ok();
    let consumer = http.get("/api/v1/consumers").ok()["items"][0]["id"].clone();
    http.delete(&format!("/api/v1/consumers/{consumer}")).ok();
    http.get_when("/api/v1/subscriptions", |it| it["total"] == 0);
    http.delete("/api/v1/addresses/news").ok();
    http.get("/api/v1/addresses/news").refused(404, "no_such_address");
}
