use std::io::ErrorKind;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::rig::{Client, Server, hello, message, read_http, soon};
use crate::body::deflate;
use crate::codec::{
    Command, ConnectionError, DataArrayResponse, ShutdownInfo, Throwable, XaTransactionId,
};

/// Gives one answer to HEAD and another to GET, and none to anything else.
struct Impostor {
    address: SocketAddr,
    requests: mpsc::UnboundedReceiver<String>,
    _task: JoinSet<()>,
}

impl Impostor {
    async fn start(to_head: Vec<u8>, to_get: Vec<u8>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let ((report, requests), mut task) = (mpsc::unbounded_channel(), JoinSet::new());
        task.spawn(async move {
            let mut sockets = JoinSet::new();
            loop {
                let mut socket = BufReader::new(listener.accept().await.unwrap().0);
                let (to_head, to_get, report) = (to_head.clone(), to_get.clone(), report.clone());
                sockets.spawn(async move {
                    loop {
                        let (head, _) = read_http(&mut socket).await;
                        let answer = match head.split(' ').next() {
                            Some("HEAD") => &to_head[..],
                            Some("GET") => &to_get,
                            Some("POST") => &[],
                            _ => return,
                        };
                        let _either_may_be_gone =
                            (report.send(head), socket.write_all(answer).await);
                    }
                });
            }
        });
        Self { address, requests, _task: task }
    }
}

fn answer(headers: &str, body: &[u8]) -> Vec<u8> {
    let head = format!("HTTP/1.1 200 OK\r\n{headers}Content-Length: {}\r\n\r\n", body.len());
    [head.as_bytes(), body].concat()
}

#[tokio::test]
async fn commands_cross_in_order_both_ways() {
    let server = Server::start("");
    let exception = Some(Throwable { class: Some("a.Class".into()), message: Some("why".into()) });
    let error = Command::ConnectionError(ConnectionError { exception, ..Default::default() });
    let commands: Vec<_> =
        [hello(), error, message(1 << 20)].into_iter().chain((0..50).map(message)).collect();
    for (local, options) in
        [("", ""), ("/127.0.0.2:0", "useCompression=true&minSendAsCompressedSize=600")]
    {
        let mut client = Client::dial(format!("{}{local}", server.address), options).await.unwrap();
        for command in &commands {
            client.send(command).await.unwrap();
        }
        for command in &commands {
            assert!(client.receive().await.unwrap() == *command);
        }
    }
}

#[tokio::test]
async fn a_long_list_of_prepared_branches_crosses() {
    let server = Server::start("");
    let data = Some(vec![XaTransactionId::default(); 5000]);
    let list = Command::DataArrayResponse(DataArrayResponse { data, ..Default::default() });
    let mut client = Client::dial(server.address, "").await.unwrap();
    for command in [hello(), list] {
        client.send(&command).await.unwrap();
        assert!(client.receive().await.unwrap() == command);
    }
}

#[tokio::test]
async fn an_idle_channel_stays_open() {
    let server = Server::start("readCheckTime=900");
    let mut client =
        Client::dial(server.address, "readCheckTime=900&initialDelayTime=0").await.unwrap();
    assert!(tokio::time::timeout(Duration::from_secs(2), client.receive()).await.is_err());
    client.send(&hello()).await.unwrap();
    assert_eq!(client.receive().await.unwrap(), hello());
}

#[tokio::test]
async fn a_goodbye_ends_the_stream_cleanly() {
    let server = Server::start("");
    let mut client = Client::dial(server.address, "").await.unwrap();
    client.send(&Command::ShutdownInfo(ShutdownInfo::default())).await.unwrap();
    assert_eq!(client.receive().await.unwrap_err().kind(), ErrorKind::UnexpectedEof);
    server.await_sessions(0).await;
}

#[tokio::test]
async fn shutting_down_waits_for_what_was_written() {
    let server = Server::start("");
    let mut client = Client::dial(server.address, "").await.unwrap();
    for _ in 0..20 {
        client.send(&message(10)).await.unwrap();
    }
    soon(client.stream.shutdown()).await.unwrap();
    drop(client);
    server.await_sessions(0).await;
    assert_eq!(*server.sessions.commands_taken.borrow(), 20);
}

#[tokio::test]
async fn a_server_that_does_not_open_the_channel_fails_the_dial() {
    for (to_head, expected) in [
        (&b""[..], "no answer within 500 ms (connectAttemptTimeout)"),
        (b"\0\0\x01\x52\x01ActiveMQ", "the answer is not HTTP"),
        (b"HTTP/1.1 404 Not Found\r\n\r\n", "HTTP 404 Not Found: check the URI"),
    ] {
        let impostor = Impostor::start(to_head.to_vec(), Vec::new()).await;
        let failure =
            Client::dial(impostor.address, "connectAttemptTimeout=500").await.err().unwrap();
        assert!(failure.to_string().contains(expected), "{failure}");
    }
}

#[tokio::test]
async fn silence_or_garbage_fails_the_stream_with_the_reason() {
    let options = "readCheckTime=600&initialDelayTime=0&wireFormat.maxFrameSize=64kb";
    for (to_get, expected) in [
        (Vec::new(), "no answer within 600 ms (readCheckTime)"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n1234".to_vec(), "stalled after 4 bytes"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n".to_vec(), "longer than 65536"),
        (b"garbage\r\n".to_vec(), "the answer is not HTTP"),
        (answer("", b""), "the broker has closed the channel"),
        (answer("", b"<html>hello</html>"), "not from ActiveMQ's HTTP tunnel"),
        (answer("", b"\0\0\0\x06<date>"), "not well-formed"),
        (answer("", b"\0\0\0\x07<date/>"), "the class `date`"),
        (answer("Content-Encoding: gzip\r\n", &deflate(&[0; 1 << 20])), "longer than 65536"),
    ] {
        let impostor = Impostor::start(answer("", b""), to_get).await;
        let failure = async { Client::dial(impostor.address, options).await?.receive().await };
        let failure = failure.await.unwrap_err();
        assert!(failure.to_string().contains(expected), "{failure}");
    }
}

#[tokio::test]
async fn a_post_that_is_never_answered_fails_reads_and_writes() {
    let impostor = Impostor::start(answer("", b""), answer("", b"\0\0\0\x07<null/>")).await;
    let mut client = Client::dial(impostor.address, "soTimeout=500").await.unwrap();
    client.send(&hello()).await.unwrap();
    let expected = "no answer within 500 ms (soTimeout)";
    assert_eq!(client.receive().await.unwrap_err().to_string(), expected);
    assert_eq!(client.send(&hello()).await.unwrap_err().to_string(), expected);
}

#[tokio::test]
async fn a_proxy_gets_the_whole_uri_and_the_credentials() {
    let mut proxy = Impostor::start(answer("", b""), Vec::new()).await;
    let server = Server::start("");
    let port = proxy.address.port();
    let options = format!("proxyHost=127.0.0.1&proxyPort={port}&proxyUser=me&proxyPassword=pw");
    Client::dial(format!("{}/path", server.address), &options).await.unwrap();
    let head = proxy.requests.recv().await.unwrap();
    assert!(head.starts_with(&format!("HEAD http://{}/path HTTP/1.1", server.address)), "{head}");
    assert!(head.contains("proxy-authorization: Basic bWU6cHc="), "{head}");

    let mut direct = Client::dial(server.address, &format!("{options}&nonProxyHosts=a|127.0.0.1"))
        .await
        .unwrap();
    direct.send(&hello()).await.unwrap();
    assert_eq!(direct.receive().await.unwrap(), hello());
}
