use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ferrymq_broker::{Broker, BrokerSettings};
use ferrymq_store::MemoryStore;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::routes::router;
use crate::server::{Limits, run};
use crate::{Admin, Facts, Operators};

const PROBE: &str = "GET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n";
const HANGS: Result<(), &str> = Err("never given");
const ABSENT: Result<(), &str> = Err("another broker is active");
const SHORT: Duration = Duration::from_millis(200);

async fn start(health: Result<(), &'static str>, limits: Limits) -> (SocketAddr, JoinHandle<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let check = move || async move {
        if health == HANGS { std::future::pending().await } else { health.map_err(str::to_owned) }
    };
    let start = Box::new(|| Err("there are no users".to_owned()));
    let admin = Admin::new(Operators {
        start,
        admits: Box::new(|_| true),
        admin_roles: vec![],
        viewer_roles: vec![],
    });
    let (settings, store) = (BrokerSettings::default(), Arc::new(MemoryStore::default()));
    let broker = Broker::recover(settings, store, None, &[], Box::new(drop)).unwrap();
    admin.stage().present(broker, Facts::default(), Arc::new(move || Box::pin(check())));
    if health == ABSENT {
        admin.stage().clear(health.unwrap_err());
    }
    (address, tokio::spawn(run(listener, None, move || router(admin, SHORT), limits)))
}

async fn send(address: SocketAddr, request: &str) -> TcpStream {
    let mut socket = TcpStream::connect(address).await.unwrap();
    socket.write_all(request.as_bytes()).await.unwrap();
    socket
}

/// Waits for less than the default time limits, so those cannot be what closes the connection.
async fn read_until_closed(mut socket: TcpStream) -> String {
    let mut answer = Vec::new();
    let closed = timeout(Duration::from_secs(4), socket.read_to_end(&mut answer)).await;
    // A reset closes it too: the server may have left part of the request unread.
    assert!(closed.is_ok(), "the connection stayed open");
    String::from_utf8(answer).unwrap()
}

async fn check(health: Result<(), &'static str>, request: &str, status: &str, body: &str) {
    let (address, _server) = start(health, Limits::default()).await;
    let answer = read_until_closed(send(address, request).await).await;
    let (head, actual_body) = answer.split_once("\r\n\r\n").expect("an HTTP answer");
    assert_eq!((head.split(' ').nth(1), actual_body), (Some(status), body), "{head}");
    assert!(body.is_empty() || head.contains("content-type: text/plain"), "{head}");
}

#[tokio::test]
async fn health_is_reported_with_its_reason() {
    check(Ok(()), PROBE, "200", "ok").await;
    check(Ok(()), "GET /healthz?verbose HTTP/1.0\r\n\r\n", "200", "ok").await;
    check(Ok(()), "HEAD /healthz HTTP/1.0\r\n\r\n", "200", "").await;
    check(Err("the disk is full"), PROBE, "503", "the disk is full").await;
    check(Err("the disk is full"), "HEAD /healthz HTTP/1.0\r\n\r\n", "503", "").await;
    check(HANGS, PROBE, "503", "the broker gave no answer in 200ms; check its store").await;
}

#[tokio::test]
async fn a_port_without_a_broker_is_healthy_and_says_why_it_is_not_ready() {
    const READY: &str = "GET /readyz HTTP/1.0\r\n\r\n";
    check(ABSENT, PROBE, "200", "ok").await;
    check(ABSENT, READY, "503", "another broker is active").await;
    check(Err("the disk is full"), READY, "503", "the disk is full").await;
    check(Ok(()), READY, "200", "ok").await;
}

#[tokio::test]
async fn what_is_not_http_is_refused() {
    check(Ok(()), "\0\0\0\x0e\x01ActiveMQ\r\n\r\n", "400", "").await;
    let large = format!("GET /healthz HTTP/1.1\r\nCookie: {}\r\n\r\n", "x".repeat(40 << 10));
    check(Ok(()), &large, "431", "").await;
}

#[tokio::test]
async fn client_that_has_finished_sending_gets_its_answer() {
    let (address, _server) = start(Ok(()), Limits::default()).await;
    let mut socket = send(address, PROBE).await;
    socket.shutdown().await.unwrap();
    assert!(read_until_closed(socket).await.ends_with("ok"));
}

#[tokio::test]
async fn slow_clients_are_closed() {
    let defaults = Limits::default();
    for limits in [
        Limits { header_time: SHORT, ..defaults },
        Limits { connection_time: SHORT, stranger_time: SHORT, ..defaults },
    ] {
        let (address, _server) = start(Ok(()), limits).await;
        for request in ["", "GET /healthz HTTP/1.1\r\n"] {
            assert_eq!(read_until_closed(send(address, request).await).await, "");
        }
    }
}

#[tokio::test]
async fn connection_beyond_the_limit_waits_for_its_turn() {
    let limits = Limits { connections: 2, header_time: SHORT, ..Limits::default() };
    let (address, _server) = start(Ok(()), limits).await;
    let started_at = Instant::now();
    let _silent = [send(address, "").await, send(address, "").await];
    assert!(read_until_closed(send(address, PROBE).await).await.ends_with("ok"));
    assert!(started_at.elapsed() >= SHORT);
}

#[tokio::test]
async fn dropping_the_server_ends_its_connections() {
    let (address, server) = start(Ok(()), Limits::default()).await;
    let silent = send(address, "").await;
    // Connections are accepted in order, so this answer shows that the silent one is being served.
    read_until_closed(send(address, PROBE).await).await;
    server.abort();
    assert_eq!(read_until_closed(silent).await, "");
}
