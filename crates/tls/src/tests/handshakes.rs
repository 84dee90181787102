use std::fs;
use std::time::Duration;

use ferrymq_uri::Side;
use rcgen::{BasicConstraints, IsCa, KeyPair, date_time_ymd};
use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};

use super::{Authority, assert_has, request, settings};
use crate::{Acceptor, Connector};

const NEEDING: &str = "&needClientAuth=true&trustStorePath=@ca.pem";
const TRUSTING: &str = "trustStorePath=@ca.pem";

fn listen(authority: &Authority, more: &str) -> Acceptor {
    let query = format!("keyStorePath=@broker.pem{more}");
    Acceptor::start(&settings(authority, &query, Side::Listening), "the listener".into()).unwrap()
}

fn client(authority: &Authority, query: &str, host: &str) -> Connector {
    Connector::new(&settings(authority, query, Side::Dialling), host).unwrap()
}

/// What each side makes of the other.
async fn meet(acceptor: &Acceptor, connector: &Connector) -> String {
    let (near, far) = duplex(64 << 10);
    let accepting = async {
        let mut accepted = acceptor.accept(far).await?.unwrap();
        accepted.stream.write_all(b"welcome").await?;
        Ok(format!("in as {}", accepted.certificate_subject.as_deref().unwrap_or("nobody")))
    };
    let connecting = async {
        let mut heard = String::new();
        connector.connect(near).await?.read_to_string(&mut heard).await.map(|_| heard)
    };
    let words = |it: std::io::Result<String>| it.unwrap_or_else(|error| error.to_string());
    let (listener, client) = tokio::join!(accepting, connecting);
    format!("listener: {}; client: {}", words(listener), words(client))
}

async fn await_outcome(acceptor: &Acceptor, connector: &Connector, expected: &str) {
    for _ in 0..20 {
        if meet(acceptor, connector).await.contains(expected) {
            return;
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    assert_has(meet(acceptor, connector).await, expected);
}

#[tokio::test]
async fn a_client_is_known_by_a_certificate_that_holds() {
    let (authority, stranger) = (Authority::new("ca"), Authority::new("stranger"));
    authority.issue("app.pem", request("app", &[]));
    authority.issue("thief.pem", request("thief", &[]));
    authority.write("foreign.pem", fs::read(stranger.path("broker.pem")).unwrap());
    let mut expired = request("old", &[]);
    expired.not_after = date_time_ymd(2001, 1, 1);
    authority.issue("old.pem", expired);
    authority.revoke(&["thief"], 2999);
    let revoking = format!("{NEEDING}&crlPath=@crl.pem");
    let uncovered = format!("{NEEDING}&crlPath={}", stranger.revoke(&[], 2999));
    let wanting = NEEDING.replace("need", "want");

    for version in ["TLSv1.2", "TLSv1.3"] {
        for (listener, store, expected) in [
            ("", "app", "in as nobody; client: welcome"),
            (NEEDING, "app", "in as CN=app; client: welcome"),
            (NEEDING, "", "listener: it showed no certificate"),
            (NEEDING, "", "client: it needs a client certificate"),
            (NEEDING, "foreign", "is from `CN=stranger`, which is not trusted"),
            (NEEDING, "foreign", "client: it refused this side's certificate"),
            (NEEDING, "old", "`CN=old` expired at 2001"),
            (&wanting, "", "in as nobody"),
            (&wanting, "app", "in as CN=app"),
            (&wanting, "foreign", "not trusted"),
            (&revoking, "app", "in as CN=app"),
            (&revoking, "thief", "`CN=thief` is revoked"),
            (&uncovered, "app", "of which there is no revocation list"),
        ] {
            let mut query = format!("{TRUSTING}&enabledProtocols={version}");
            if !store.is_empty() {
                query += &format!("&keyStorePath=@{store}.pem");
            }
            let connector = client(&authority, &query, "localhost");
            assert_has(meet(&listen(&authority, listener), &connector).await, expected);
        }
    }
}

#[tokio::test]
async fn a_broker_is_believed_for_its_own_names_only() {
    let authority = Authority::new("ca");
    for (name, hosts, query, host, expected) in [
        ("a", &["a.example"][..], TRUSTING, "a.example", "welcome"),
        ("a", &["127.0.0.1"], TRUSTING, "127.0.0.1", "welcome"),
        ("a", &["a.example"], TRUSTING, "b.example", "not for the host `b.example`"),
        ("a", &["a.example"], TRUSTING, "a", "not for the host"),
        ("a.example", &[], TRUSTING, "A.example", "welcome"),
        ("*.a.example", &[], TRUSTING, "b.a.example", "welcome"),
        ("*.a.example", &[], TRUSTING, "c.b.a.example", "not for the host"),
        ("a", &["a"], "trustStorePath=@ca.pem&socket.verifyHostName=false", "b", "welcome"),
        ("a", &["a"], "trustStorePath=@ca.pem&sniHost=a", "b", "welcome"),
        ("a", &["a"], "verifyHostName=false", "a", "which is not trusted"),
        ("a", &["a"], "trustAll=true", "a", "welcome"),
        ("a", &["a"], "trustAll=true", "b", "not for the host"),
    ] {
        authority.issue("broker.pem", request(name, hosts));
        assert_has(meet(&listen(&authority, ""), &client(&authority, query, host)).await, expected);
    }
}

#[tokio::test]
async fn a_certificate_that_is_itself_trusted_needs_no_issuer() {
    let authority = Authority::new("ca");
    let (mut own, key) = (request("localhost", &[]), KeyPair::generate().unwrap());
    (own.is_ca, own.not_after) =
        (IsCa::Ca(BasicConstraints::Unconstrained), date_time_ymd(2001, 1, 1));
    authority.write("broker.pem", key.serialize_pem() + &own.self_signed(&key).unwrap().pem());

    let acceptor = listen(&authority, "&needClientAuth=true&trustStorePath=@broker.pem");
    let connector = client(&authority, "keyStore=@broker.pem&trustStore=@broker.pem", "localhost");
    assert_has(meet(&acceptor, &connector).await, "in as CN=localhost; client: welcome");
}

#[tokio::test]
async fn only_what_is_enabled_is_spoken() {
    let authority = Authority::new("ca");
    let old_suite = "&enabledCipherSuites=TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256";
    for (listener, own, expected) in [
        ("&enabledProtocols=TLSv1.3", "&enabledProtocols=TLSv1.2", "shares no TLS version"),
        (old_suite, "", "welcome"),
        (old_suite, &old_suite.replace("128_GCM_SHA256", "256_GCM_SHA384"), "or cipher suite"),
    ] {
        let connector = client(&authority, &format!("{TRUSTING}{own}"), "localhost");
        assert_has(meet(&listen(&authority, listener), &connector).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn replaced_files_are_picked_up_and_bad_ones_keep_the_old() {
    let authority = Authority::new("ca");
    authority.issue("app.pem", request("app", &[]));
    authority.revoke(&[], 2999);
    let acceptor = listen(&authority, &format!("{NEEDING}&crlPath=@crl.pem"));
    let connector = client(&authority, &format!("{TRUSTING}&keyStorePath=@app.pem"), "renamed");
    assert_has(meet(&acceptor, &connector).await, "not for the host");

    authority.issue("broker.pem", request("broker", &["renamed"]));
    await_outcome(&acceptor, &connector, "in as CN=app").await;

    authority.write("crl.pem", "half a li");
    tokio::time::sleep(Duration::from_secs(10)).await;
    assert_has(meet(&acceptor, &connector).await, "in as CN=app");

    authority.revoke(&["app"], 2999);
    await_outcome(&acceptor, &connector, "is revoked").await;
    authority.issue("app.pem", request("successor", &[]));
    assert_has(meet(&acceptor, &connector).await, "in as CN=successor");
    authority.revoke(&[], 2001);
    await_outcome(&acceptor, &connector, "revocation list has run out").await;
}

#[tokio::test(start_paused = true)]
async fn a_revocation_ends_the_open_connections_of_that_certificate_alone() {
    let authority = Authority::new("ca");
    authority.revoke(&[], 2999);
    let acceptor = listen(&authority, &format!("{NEEDING}&crlPath=@crl.pem"));
    let open = async |name: &str| {
        authority.issue(name, request(name, &[]));
        let connector = client(&authority, &format!("{TRUSTING}&keyStore=@{name}"), "localhost");
        let (near, far) = duplex(64 << 10);
        let (accepted, connected) = tokio::join!(acceptor.accept(far), connector.connect(near));
        (accepted.unwrap().unwrap().stream, connected.unwrap())
    };
    let ((mut thief, _its_client), (mut app, mut client)) =
        (open("thief").await, open("app").await);

    authority.revoke(&["thief"], 2999);
    // In a task of its own, which only the revocation can wake.
    let reading = tokio::spawn(async move { (thief.read_u8().await, thief.write_u8(1).await) });
    let (read, written) =
        tokio::time::timeout(Duration::from_secs(60), reading).await.unwrap().unwrap();
    assert_has(read.unwrap_err().to_string(), "its certificate `CN=thief` has been revoked");
    assert!(written.is_err());
    client.write_u8(7).await.unwrap();
    assert_eq!(app.read_u8().await.unwrap(), 7);
}

#[tokio::test(start_paused = true)]
async fn a_client_without_tls_is_told_from_a_slow_one_and_from_a_probe() {
    let authority = Authority::new("ca");
    let acceptor = listen(&authority, "");
    for (sent, expected) in [
        (&b"CONNECT\n"[..], "it speaks without TLS"),
        (b"\x16\x03\x01", "did not finish the TLS handshake within 10000 ms"),
        (b"\x16\x03\x01\xff\xff", "TLS failed"),
    ] {
        let (mut near, far) = duplex(1024);
        near.write_all(sent).await.unwrap();
        assert_has(acceptor.accept(far).await.err().unwrap().to_string(), expected);
    }
    let (near, far) = duplex(1024);
    drop(near);
    assert!(acceptor.accept(far).await.unwrap().is_none());
}
