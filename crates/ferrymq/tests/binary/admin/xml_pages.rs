//! The pages that Telegraf and Datadog read.

use super::application::STOMP;
use super::http::Http;
use super::known_traffic::{self, ODD_NAME};
use crate::process::Broker;

/// For each entry but the advisory topics: its attributes, and then those of its `<stats>`.
fn entries(http: &Http, root: &str) -> Vec<String> {
    let answer = http.get(&format!("/admin/xml/{root}.jsp"));
    assert_eq!(answer.header("content-type"), Some("text/xml;charset=utf-8"));
    let text = answer.text();
    let document = roxmltree::Document::parse(&text).unwrap();
    assert!(document.root_element().has_tag_name(root));
    let describe = |entry: roxmltree::Node| {
        assert!(entry.has_tag_name(root.trim_end_matches('s')));
        let stats = entry.children().find(|it| it.has_tag_name("stats")).unwrap();
        let spell = |it: roxmltree::Attribute| match it.value() {
            id if id.starts_with("ID:") => format!("{}=ID", it.name()),
            value => format!("{}={value}", it.name()),
        };
        Vec::from_iter(entry.attributes().chain(stats.attributes()).map(spell)).join("|")
    };
    let entries = document.root_element().children().filter(|it| it.is_element()).map(describe);
    entries.filter(|it| !it.contains("ActiveMQ.Advisory")).collect()
}

#[test]
fn the_pages_have_classics_shape_for_any_name() {
    let mut broker = Broker::start(STOMP);
    let _open = known_traffic::run(&mut broker);
    Http::anonymous(&mut broker).get("/admin/xml/queues.jsp").refused(401, "login_needed");
    let (http, odd) = (Http::admin(&mut broker), ODD_NAME.replace('\u{1}', "\u{FFFD}"));
    let queues = [
        &format!("name={odd}|size=1|consumerCount=0|enqueueCount=1|dequeueCount=0"),
        "name=done|size=0|consumerCount=1|enqueueCount=4|dequeueCount=4",
        "name=orders|size=3|consumerCount=0|enqueueCount=3|dequeueCount=0",
        "name=work|size=2|consumerCount=1|enqueueCount=2|dequeueCount=0",
    ];
    assert_eq!(entries(&http, "queues"), queues);
    let topic = "name=news |size=4|consumerCount=2|enqueueCount=2|dequeueCount=0";
    assert_eq!(entries(&http, "topics"), [topic]);
    let subscribers = [
        "clientId=on|subscriptionName=s|connectionId=ID|destinationName=news|\
         selector=convert_string_expressions:JMSPriority < 9|active=yes|pendingQueueSize=0|\
         dispatchedQueueSize=2|dispatchedCounter=2|enqueueCounter=2|dequeueCounter=0",
        "clientId=off|subscriptionName=s|connectionId=NOTSET|destinationName=news|selector=|\
         active=no|pendingQueueSize=2|dispatchedQueueSize=0|dispatchedCounter=0|enqueueCounter=2|\
         dequeueCounter=0",
    ];
    assert_eq!(entries(&http, "subscribers"), subscribers);
}
