//! TLS between the broker and the Rust client, and on the admin port.

#[path = "../../../tls/src/tests/authority.rs"]
mod authority;

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Command;

use authority::{Authority, request};
use ferrymq::client::{Destination, Message, connect};
use ferrymq_tls::{Connector, TlsSettings};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::instance::{check, ferrymq};
use crate::process::{ADMIN_PASSWORD, Broker, PATIENCE};

/// A broker with each kind of port, which lets in `app` and has revoked `thief`.
struct Scene {
    authority: Authority,
    broker: Broker,
}

impl Scene {
    fn new() -> Self {
        let authority = Authority::new("ca");
        ["app", "thief"].iter().for_each(|it| drop(authority.issue(it, request(it, &[]))));
        let toml = format!(
            "admin.address = 'https://127.0.0.1:0'\n\
             tls = {{key_store = '{}', trust_store = '{}', revocation_list = '{}'}}\n\
             listener = [{{uri = 'tcp://127.0.0.1:0?sslEnabled=true&needClientAuth=true'}},\
             {{uri = 'https://127.0.0.1:0?needClientAuth=true'}}, {{uri = 'stomp://127.0.0.1:0'}}]",
            authority.path("broker.pem"),
            authority.path("ca.pem"),
            authority.revoke(&["thief"], 2999)
        );
        let mut broker = Broker::spawn("ferrymq.toml", &toml, &[]);
        broker.line_with("is ready");
        Self { authority, broker }
    }

    fn address(&mut self, scheme: &str) -> SocketAddr {
        self.broker.address(&format!("listening on {scheme}://"))
    }

    fn url(&mut self, scheme: &str, holder: &str) -> String {
        let [trust, key] = ["ca.pem", holder].map(|it| self.authority.path(it));
        let port = self.address(scheme).port();
        format!("{scheme}://localhost:{port}?trustStorePath={trust}&keyStorePath={key}")
    }
}

async fn assert_carries_messages(url: &str) {
    let connection = connect(url).await.unwrap();
    let session = connection.session().await.unwrap();
    let mut consumer = session.consumer(Destination::queue("Q")).await.unwrap();
    for text in ["small".to_owned(), "large".repeat(300_000)] {
        session.send(Destination::queue("Q"), Message::text(&text)).await.unwrap();
        let message = consumer.receive_timeout(PATIENCE).await.unwrap().unwrap();
        assert!(message.as_text() == Some(&text));
    }
    connection.close().await.unwrap();
}

async fn refusal(url: &str) -> String {
    connect(url).await.err().unwrap().to_string()
}

/// Serves CONNECT to one address, for as many sockets as a tunnel has.
fn start_proxy(to: SocketAddr) -> u16 {
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = proxy.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut near in proxy.incoming().flatten().take(2) {
            let lines = BufReader::new(&near).lines().map(Result::unwrap);
            let head: Vec<String> = lines.take_while(|it| !it.is_empty()).collect();
            assert_eq!(head[0], format!("CONNECT localhost:{} HTTP/1.1", to.port()));
            near.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let far = TcpStream::connect(to).unwrap();
            for ends in [[&near, &far], [&far, &near]] {
                let [mut from, mut to] = ends.map(|it| it.try_clone().unwrap());
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    port
}

#[tokio::test]
async fn the_client_speaks_each_secure_scheme() {
    let mut scene = Scene::new();
    let (ssl, https) = (scene.url("ssl", "app"), scene.url("https", "app"));
    let failover = format!("failover:({}", ssl.replace('?', ")?nested.").replace('&', "&nested."));
    let port = start_proxy(scene.address("https"));
    let proxied = format!("{https}&proxyHost=127.0.0.1&proxyPort={port}");
    for url in [&ssl, &https, &failover, &proxied] {
        assert_carries_messages(url).await;
    }
}

#[tokio::test]
async fn both_ends_say_why_they_refuse() {
    let mut scene = Scene::new();
    for scheme in ["ssl", "https"] {
        let elsewhere = scene.url(scheme, "app").replace("localhost", "127.0.0.1");
        assert!(refusal(&elsewhere).await.contains("is not for the host `127.0.0.1`"));
        assert_carries_messages(&format!("{elsewhere}&verifyHostName=false")).await;
        refusal(&scene.url(scheme, "thief")).await;
    }
    scene.broker.line_with("its certificate `CN=thief` is revoked");

    refusal(&format!("tcp://{}", scene.address("ssl"))).await;
    scene.broker.line_with("it speaks without TLS");
    refusal(&format!("ssl://{}", scene.address("stomp"))).await;
    scene.broker.line_with("it speaks TLS, and this port does not");
}

#[test]
fn the_commands_take_a_secure_url() {
    let mut scene = Scene::new();
    let url = scene.url("ssl", "app");
    let run = |arguments: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ferrymq"));
        let output = command.args(arguments.split(' ')).env("FERRYMQ_URL", &url).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        output.stdout
    };
    run("send Q sealed");
    assert_eq!(run("receive Q --count 1"), b"sealed\n");
}

#[test]
fn the_commands_manage_it_under_tls() {
    let mut scene = Scene::new();
    let port = scene.broker.address("health check at https://").port();
    let store = |flags: &[&str]| {
        let mut command = ferrymq(&scene.broker.directory);
        command.arg("store").args(flags).env("FERRYMQ_ADMIN_PASSWORD", ADMIN_PASSWORD);
        command.env("FERRYMQ_ADMIN_ADDRESS", format!("https://127.0.0.1:{port}"));
        command
    };
    let url = format!("https://localhost:{port}");
    let trusting = format!("{url}?trustStorePath={}", scene.authority.path("ca.pem"));
    check(&mut store(&["--admin", &trusting]), 0, &["journal"]);
    check(&mut store(&["--config", "ferrymq.toml"]), 0, &["journal"]);
    check(&mut store(&["--admin", &url]), 1, &["there is no TLS", "trustStorePath"]);
}

#[tokio::test]
async fn the_admin_port_answers_under_tls() {
    let mut scene = Scene::new();
    let mut settings = TlsSettings::default();
    settings.stores.trust_store = Some(scene.authority.path("ca.pem").into());
    let address = scene.broker.address("health check at https://");
    let socket = tokio::net::TcpStream::connect(address).await.unwrap();
    let mut stream = Connector::new(&settings, "localhost").unwrap().connect(socket).await.unwrap();

    stream.write_all(b"GET /healthz HTTP/1.1\r\nHost: test\r\n\r\n").await.unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).await.unwrap();
    assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
}
