//! `/api/message`.

use std::net::TcpStream;

use base64::Engine;

use super::application::{Application, STOMP};
use super::http::{Answer, Http};
use crate::process::{ADMIN_PASSWORD, Broker};
use crate::strangers::Stranger;

const QUEUE: &str = "/api/message/q?type=queue&readTimeout=0";

fn start() -> (Broker, Http) {
    let mut broker = Broker::start(&format!("admin.message_api = true\n{STOMP}"));
    let http = Http::admin(&mut broker);
    (broker, http)
}

fn post(http: &Http, path: &str, form: &str) -> Answer {
    http.with("Content-Type", "application/x-www-form-urlencoded").send(
        "POST",
        path,
        form.as_bytes(),
    )
}

/// Sends the request, and reads nothing.
fn begin_get(http: &Http, path: &str) -> Stranger {
    let login = base64::engine::general_purpose::STANDARD.encode(format!("admin:{ADMIN_PASSWORD}"));
    let mut it = Stranger(TcpStream::connect(http.address).unwrap());
    it.0.set_read_timeout(Some(crate::process::PATIENCE)).unwrap();
    it.say(
        format!("GET {path} HTTP/1.1\r\nHost: h\r\nAuthorization: Basic {login}\r\n\r\n")
            .as_bytes(),
    );
    it
}

fn wait_for_consumers(http: &Http, count: u64) {
    http.get_when("/api/v1/consumers", |it| it["total"] == count);
}

#[test]
fn it_is_off_unless_enabled_and_only_for_admins_on_this_site() {
    let mut broker = Broker::start(STOMP);
    let message = Http::admin(&mut broker).get(QUEUE).refused(404, "turned_off");
    assert!(message.contains("message_api = true"), "{message}");
    let users = "user = [{ name = 'v', password = 'v', role = 'viewer' }, \
                 { name = 'a', password = 'a', role = 'admin' }]";
    let mut broker = Broker::start(&format!("[admin]\nmessage_api = true\n{users}\n{STOMP}"));
    let http = Http::anonymous(&mut broker);
    let (viewer, admin) = (http.as_user("v", "v"), http.as_user("a", "a"));
    assert_eq!(post(&admin, QUEUE, "body=kept").text(), "Message sent");
    for method in ["GET", "DELETE", "POST"] {
        http.send(method, QUEUE, b"").refused(401, "login_needed");
        viewer.send(method, QUEUE, b"").refused(403, "viewer");
        let lured = admin.with("Sec-Fetch-Site", "cross-site");
        lured.send(method, QUEUE, b"").refused(403, "cross_site");
    }
    assert_eq!(admin.send("HEAD", QUEUE, b"").status, 405);
    assert_eq!((admin.get(QUEUE).text(), admin.get(QUEUE).status), ("kept".into(), 204));
}

#[test]
fn parameters_become_a_message_and_its_properties_headers() {
    let (mut broker, http) = start();
    let form = "body=gr%C3%B6%C3%9Fe&colour=red&JMSCorrelationID=c&JMSType=t&JMSReplyTo=topic://r";
    let sent = [(); 2].map(|()| post(&http, "/api/message/a/b?type=queue", form));
    let answer = http.delete("/api/message?destination=queue://a.b&json=true");
    assert_eq!(answer.text(), "größe");
    assert_eq!(answer.header("id").unwrap(), sent[0].header("messageid").unwrap());
    let headers = ["destination", "colour", "content-type"].map(|it| answer.header(it).unwrap());
    assert_eq!(headers, ["queue://a.b", "red", "application/json"]);
    let mut stomp = Application::connect(&mut broker, "c");
    let selector = "JMSCorrelationID = 'c' AND JMSType = 't' AND JMSPriority = 5 \
                    AND JMSDeliveryMode = 'PERSISTENT' AND colour = 'red'";
    stomp.0.say(
        format!("SUBSCRIBE\nid:1\ndestination:/queue/a.b\nselector:{selector}\n\n\0").as_bytes(),
    );
    stomp.0.hear(b"reply-to:/topic/r");
    for (path, words) in [
        ("/api/message", "names no destination"),
        ("/api/message/a,b", "is a list"),
        ("/api/message/q?JMSPriority=10", "from 0 to 9"),
        ("/api/message/q?JMSTimeToLive=soon", "milliseconds"),
    ] {
        assert!(post(&http, path, "body=x").refused(400, "bad_request").contains(words), "{path}");
    }
    http.with("Content-Type", "text/plain")
        .send("POST", QUEUE, b"\xff")
        .refused(400, "bad_request");
    http.with("selector", "a = = 1").get(QUEUE).refused(400, "bad_request");
}

#[test]
fn a_message_is_neither_markup_nor_an_order_to_the_client() {
    let (_broker, http) = start();
    let path = "/api/message/q?type=queue&Content-Type=text/html&Set-Cookie=a&order-id=1%0D%0Ax:+y";
    http.with("Content-Type", "text/xml").send("POST", path, b"<?xml version='1.0'?><script/>");
    let answer = http.get(&format!("{QUEUE}&xml=true"));
    assert_eq!(answer.text(), "<script/>");
    let headers = ["content-type", "set-cookie", "property-set-cookie", "order-id", "x"];
    let expected = [Some("text/plain; charset=utf-8"), None, Some("a"), Some("1  x: y"), None];
    assert_eq!(headers.map(|it| answer.header(it)), expected);
}

#[test]
fn a_consumer_lives_on_by_its_client_id_or_its_cookie() {
    let (_broker, http) = start();
    let (topic, named) =
        ("/api/message/t?readTimeout=0", "/api/message/t?readTimeout=0&clientId=c");
    assert_eq!(http.with("selector", "n <> '1'").get(named).status, 204);
    let first = http.get(topic);
    let session =
        http.with("Cookie", first.header("set-cookie").unwrap().split(';').next().unwrap());
    for n in 1..=3 {
        post(&http, "/api/message/t", &format!("body={n}&n={n}"));
    }
    assert_eq!([http.get(named).text(), http.get(named).text()], ["2", "3"]);
    assert_eq!(session.get(topic).text(), "1");
    assert_eq!(session.get(&format!("{topic}&oneShot=true")).text(), "2");
    wait_for_consumers(&http, 1);
    assert_eq!(post(&http, "/api/message", "clientId=c&action=unsubscribe").status, 200);
    wait_for_consumers(&http, 0);
    // An idle one takes nothing, and an operator can close it.
    assert_eq!(http.get(&format!("{QUEUE}&clientId=idle")).status, 204);
    post(&http, QUEUE, "body=free");
    assert_eq!(http.get(QUEUE).text(), "free");
    let idle = http.get_when("/api/v1/consumers", |it| it["total"] == 1);
    http.delete(&format!("/api/v1/consumers/{}", idle["items"][0]["id"])).ok();
    wait_for_consumers(&http, 0);
}

#[test]
fn a_request_waits_for_a_message_and_takes_none_once_its_client_has_left() {
    let (_broker, http) = start();
    let path = "/api/message/q?type=queue&clientId=c";
    let leaving = begin_get(&http, path);
    wait_for_consumers(&http, 1);
    http.get(&format!("{path}&readTimeout=0")).refused(409, "in_use");
    drop(leaving);
    let started_at = std::time::Instant::now();
    wait_for_consumers(&http, 0);
    assert!(started_at.elapsed().as_secs() < 15, "it has waited out its readTimeout");
    let mut waiting = begin_get(&http, path);
    wait_for_consumers(&http, 1);
    post(&http, QUEUE, "body=awaited");
    waiting.hear(b"awaited\r\n0\r\n\r\n");
    http.get_when("/api/v1/queues/q", |it| it["acknowledged"] == 1 && it["messages"] == 0);
}

#[test]
fn a_message_whose_answer_was_cut_off_comes_again() {
    let (mut broker, http) = start();
    // It is more than the sockets' buffers hold.
    let body = "x".repeat(24 << 20);
    let head =
        format!("SEND\ndestination:/queue/q\npersistent:true\ncontent-length:{}", body.len());
    Application::connect(&mut broker, "p").ask(&head, &body);
    begin_get(&http, QUEUE).hear(b"xxxx");
    let queue = http.get_when("/api/v1/queues/q", |it| it["consumers"] == 0);
    assert_eq!((queue["messages"].as_u64(), queue["acknowledged"].as_u64()), (Some(1), Some(0)));
    let answer = http.get(QUEUE);
    assert_eq!(answer.header("content-type"), Some("application/octet-stream"));
    assert!(answer.body == body.as_bytes());
    http.get_when("/api/v1/queues/q", |it| it["messages"] == 0);
}

#[test]
fn a_consumer_whose_cookie_never_comes_back_ends_by_itself() {
    let (_broker, http) = start();
    http.get("/api/message/t?readTimeout=0");
    http.get("/api/message/t?readTimeout=0&clientId=c");
    wait_for_consumers(&http, 2);
    if std::env::var_os("FERRYMQ_TEST_FULL").is_some() {
        std::thread::sleep(std::time::Duration::from_secs(25));
        wait_for_consumers(&http, 1);
    }
}
