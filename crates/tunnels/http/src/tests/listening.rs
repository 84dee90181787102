use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::time::timeout;

use super::rig::{Client, Server, Socket, hello, message, read_http, soon};
use crate::body::deflate;
use crate::codec::{Command, KeepAliveInfo};

const GZIP: &str = "Content-Type: application/x-gzip\r\n";

#[track_caller]
fn assert_refusal(head: &str, status: u16, problem: &str) {
    assert!(head.starts_with(&format!("HTTP/1.1 {status}")) && head.contains(problem), "{head}");
}

#[tokio::test]
async fn a_request_outside_the_protocol_is_told_so() {
    let server = Server::start("");
    let mut browser = Socket::to(&server).await;
    browser.0.write_all(b"GET / HTTP/1.1\r\n\r\n").await.unwrap();
    assert_refusal(&soon(read_http(&mut browser.0)).await.0, 400, "needs a clientID header");
    assert_refusal(&Socket::to(&server).await.ask("TRACE", "", b"").await.0, 405, "takes HEAD");
    assert_refusal(&Socket::to(&server).await.post(&hello()).await, 410, "channel is closed");

    let mut socket = Socket::opening_channel(&server).await;
    assert_refusal(&socket.ask("HEAD", "", b"").await.0, 400, "open already");
    let padding = format!("a: {}\r\n", "x".repeat(200_000));
    let _may_be_reset = socket.0.write_all(format!("GET / HTTP/1.1\r\n{padding}").as_bytes()).await;
    socket.await_close().await;
}

#[tokio::test]
async fn a_body_that_is_refused_closes_the_channel() {
    let server = Server::start("wireFormat.maxFrameSize=1mb");
    let bomb = deflate(&vec![b' '; 2 << 20]);
    let mut understated = bomb.clone();
    understated.last_chunk_mut::<4>().unwrap().copy_from_slice(&100_u32.to_le_bytes());
    for (headers, body, status, problem) in [
        ("", &b"<java.util.Date/>"[..], 400, "`java.util.Date`"),
        (GZIP, &bomb, 413, "longer than 1048576 bytes"),
        (GZIP, &understated, 400, "not the gzip"),
    ] {
        let mut socket = Socket::opening_channel(&server).await;
        socket.post(&hello()).await;
        assert_refusal(&socket.ask("POST", headers, body).await.0, status, problem);
        server.await_sessions(0).await;
    }
}

#[tokio::test]
async fn a_body_is_small_until_the_client_has_connected() {
    let server = Server::start("");
    let mut socket = Socket::opening_channel(&server).await;
    let head = b"POST / HTTP/1.1\r\nclientID: c\r\nContent-Length: 100000\r\n\r\n";
    socket.0.write_all(head).await.unwrap();
    assert_refusal(&soon(read_http(&mut socket.0)).await.0, 413, "longer than 65536 bytes");
}

#[tokio::test]
async fn channels_are_limited_by_maximum_connections() {
    let server = Server::start("");
    let mut clients = Vec::new();
    for _ in 0..Server::MAX_CONNECTIONS {
        let mut client = Client::dial(server.address, "").await.unwrap();
        client.send(&hello()).await.unwrap();
        client.receive().await.unwrap();
        clients.push(client);
    }
    let refusal = Client::dial(server.address, "").await.err().unwrap().to_string();
    assert!(refusal.contains("503") && refusal.contains("maximumConnections"), "{refusal}");

    clients.pop();
    server.await_sessions(Server::MAX_CONNECTIONS - 1).await;
    Client::dial(server.address, "").await.unwrap();
}

#[tokio::test]
async fn an_idle_poll_is_answered_and_a_silent_client_is_dropped() {
    let keep_alive = Command::KeepAliveInfo(KeepAliveInfo::default());
    for (options, expected) in [("", Some(keep_alive)), ("useKeepAlive=false", None)] {
        let server = Server::start(&format!("transport.readCheckTime=600&{options}"));
        let mut socket = Socket::opening_channel(&server).await;
        for _ in 0..4 {
            assert_eq!(socket.poll("").await, expected);
        }
        server.await_sessions(0).await;
    }
}

#[tokio::test]
async fn a_socket_or_a_channel_that_is_never_used_is_closed() {
    let server =
        Server::start("connectAttemptTimeout=300&idleTimeout=600&useInactivityMonitor=false");
    Socket::to(&server).await.await_close().await;
    Socket::opening_channel(&server).await.await_close().await;
    server.await_sessions(0).await;
}

#[tokio::test]
async fn a_delivery_that_may_be_lost_closes_the_channel() {
    let server = Server::start("");
    for polls_again in [false, true] {
        let mut first = Socket::opening_channel(&server).await;
        first.post(&hello()).await;
        assert_eq!(first.poll("").await, Some(hello()));
        if polls_again {
            let (head, _) = Socket::to(&server).await.ask("GET", "", b"").await;
            assert_refusal(&head, 410, "may not have arrived");
        } else {
            drop(first);
        }
        server.await_sessions(0).await;
    }
}

#[tokio::test]
async fn a_proxy_may_bring_each_poll_on_a_new_socket() {
    let server = Server::start("");
    let mut posting = Socket::opening_channel(&server).await;
    for header in ["Via: 1.1 proxy\r\n", "Connection: close\r\n", "X-Forwarded-For: a\r\n", ""] {
        posting.post(&hello()).await;
        assert_eq!(Socket::to(&server).await.poll(header).await, Some(hello()));
    }
}

#[tokio::test]
async fn a_post_waits_while_the_session_is_paused() {
    let server = Server::start("");
    let mut socket = Socket::opening_channel(&server).await;
    socket.post(&hello()).await;
    server.sessions.are_paused.store(true, Ordering::SeqCst);
    let large = message(1 << 20);
    let mut posted = std::pin::pin!(socket.post(&large));
    assert!(timeout(Duration::from_secs(1), &mut posted).await.is_err());

    server.sessions.are_paused.store(false, Ordering::SeqCst);
    assert!(posted.await.starts_with("HTTP/1.1 200"));
}

#[tokio::test]
async fn dropping_the_listener_ends_its_sockets_and_sessions() {
    let mut server = Server::start("");
    let mut socket = Socket::opening_channel(&server).await;
    socket.request("GET", "", b"").await;
    server.task.shutdown().await;
    socket.await_close().await;
    server.await_sessions(0).await;
}
