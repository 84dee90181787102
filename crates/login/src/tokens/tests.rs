//! These sign with ring. `interop/` has tokens of every algorithm from another library.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use ferrymq_broker::Authenticator;
use parking_lot::Mutex;
use ring::hmac;
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde_json::{Value, json};

use super::*;
use crate::tests::{log_in, shown, start};
use crate::{Control, Logins};

const SECRET: &str = "0123456789abcdef0123456789abcdef";
const NOT_SIGNED: &str = "its token is not signed by a known key, in a way that fits it";

fn settings(keys: KeySource) -> TokenSettings {
    let role_claims = ["realm.roles", "scope", "https://a.example/roles"].map(Into::into).into();
    let (issuer, audiences) = ("idp".into(), vec!["mq".into()]);
    TokenSettings { keys, issuer, audiences, role_claims, ..TokenSettings::default() }
}

fn logins(settings: TokenSettings) -> Logins {
    start([(Control::Sufficient, UserSource::Tokens(Box::new(settings)))])
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

fn token(header: Value, changes: Value, sign: impl Fn(&[u8]) -> Vec<u8>) -> String {
    let mut claims = json!({"iss": "idp", "aud": "mq", "sub": "ann", "exp": now() + 600});
    claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    claims.as_object_mut().unwrap().retain(|_, it| !it.is_null());
    let signed = [header, claims].map(|it| BASE64.encode(it.to_string())).join(".");
    format!("{signed}.{}", BASE64.encode(sign(signed.as_bytes())))
}

fn mac(secret: &[u8]) -> impl Fn(&[u8]) -> Vec<u8> {
    move |signed| hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret), signed).as_ref().into()
}

fn by_secret(changes: Value) -> String {
    token(json!({"alg": "HS256"}), changes, mac(SECRET.as_bytes()))
}

fn pair(number: u8) -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[number; 32]).unwrap()
}

fn by_key(number: u8, changes: Value) -> String {
    let header = json!({"alg": "EdDSA", "kid": number.to_string()});
    token(header, changes, |signed| pair(number).sign(signed).as_ref().into())
}

fn key_set(numbers: &[u8]) -> String {
    let jwk = |number: &u8| {
        let x = BASE64.encode(pair(*number).public_key());
        json!({"kty": "OKP", "crv": "Ed25519", "kid": number.to_string(), "x": x})
    };
    json!({"keys": Vec::from_iter(numbers.iter().map(jwk))}).to_string()
}

fn verdict(settings: &TokenSettings, keys: &KeySet, token: &str) -> String {
    let mut proof = TokenProof::default();
    match Verifier(None).ask(settings, keys, &mut proof, Some(token.as_bytes())) {
        Ok(Some((user, roles))) => format!("{user} {}", roles.join(",")),
        Ok(None) => "no token".into(),
        Err(cause) => cause.into(),
    }
}

fn accepts(logins: &Logins, token: &str) -> bool {
    log_in(logins, &format!(":{token}")).is_ok()
}

fn wait_until(condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(30), "it did not happen");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn claims_decide_who_gets_in_with_which_roles() {
    let mut settings = settings(KeySource::Secret(SECRET.into()));
    settings.role_mapping = vec![("mq:write".into(), "shops".into())];
    let keys = settings.own_keys().unwrap();
    for (changes, expected) in [
        (json!({"realm": {"roles": ["a b", 1, "c"]}}), "ann a b,c"),
        (json!({"scope": "read mq:write", "aud": ["x", "mq"]}), "ann read,shops"),
        (json!({"https://a.example/roles": ["r"], "exp": 1e300}), "ann r"),
        (json!({"exp": now() - 30, "nbf": now() + 30}), "ann "),
        (json!({"exp": now() - 61}), "has expired"),
        (json!({"exp": -1}), "has expired"),
        (json!({"exp": null}), "has no `exp`"),
        (json!({"exp": "never"}), "is no number"),
        (json!({"nbf": now() + 600}), "not valid yet"),
        (json!({"iss": "idp/"}), "another issuer"),
        (json!({"iss": null}), "another issuer"),
        (json!({"aud": "*"}), "another audience"),
        (json!({"aud": null}), "another audience"),
        (json!({"sub": ""}), "no claim that names the user"),
        (json!({"cnf": {"x5t#S256": "x"}}), "bound to a key"),
    ] {
        let verdict = verdict(&settings, &keys, &by_secret(changes.clone()));
        assert!(verdict.contains(expected), "{changes}: {verdict}");
    }
    settings.required_claims = vec!["azp".into()];
    assert!(verdict(&settings, &keys, &by_secret(json!({}))).contains("lacks a required claim"));
}

#[test]
fn the_key_decides_the_algorithm() {
    let public = pair(1).public_key().as_ref().to_vec();
    let der = BASE64_STANDARD.encode([b"0*0\x05\x06\x03+ep\x03!\0", &public[..]].concat());
    let pem = format!("-----BEGIN PUBLIC KEY-----\n{der}\n-----END PUBLIC KEY-----\n");
    let settings = settings(KeySource::File("unread".into()));
    let signed_well = |header| token(header, json!({}), |it| pair(1).sign(it).as_ref().into());
    for file in [pem, key_set(&[2, 1])] {
        let keys = KeySet::of_file(file.as_bytes()).unwrap();
        for (token, expected) in [
            (by_key(1, json!({})) + "\n", "ann "),
            (signed_well(json!({"alg": "EdDSA"})), "ann "),
            (by_key(3, json!({})), NOT_SIGNED),
            (signed_well(json!({"alg": "none"})), NOT_SIGNED),
            (token(json!({"alg": "none"}), json!({}), |_| Vec::new()), NOT_SIGNED),
            (token(json!({"alg": "HS256"}), json!({}), mac(&public)), NOT_SIGNED),
            (token(json!({"alg": "HS256"}), json!({}), mac(file.as_bytes())), NOT_SIGNED),
            (signed_well(json!({"alg": "EdDSA", "crit": ["b64"]})), "`crit`"),
            ("ey!.a.b".into(), "not a signed JWT"),
            ("hunter2".into(), "no token"),
        ] {
            let verdict = verdict(&settings, &keys, &token);
            assert!(verdict.contains(expected), "{token}: {verdict}");
            read_as_token_or_keys(format!("{token} {file}").as_bytes());
        }
    }
    let only_512 = json!({"kty": "oct", "alg": "HS512", "k": BASE64.encode(SECRET)}).to_string();
    let keys = KeySet::of_file(only_512.as_bytes()).unwrap();
    assert_eq!(verdict(&settings, &keys, &by_secret(json!({}))), NOT_SIGNED);
    assert!(KeySet::of_json(only_512.as_bytes(), false).is_err());
    assert!(
        KeySet::of_file(key_set(&[1]).replace("\"kid", "\"use\":\"enc\",\"kid").as_bytes())
            .is_err()
    );
}

#[test]
fn a_token_has_its_own_limit_and_a_required_module_needs_one() {
    let settings = settings(KeySource::Secret(SECRET.into()));
    let padded = |bytes| by_secret(json!({"padding": "x".repeat(bytes)}));
    let only = logins(settings.clone());
    assert_eq!([7300, 7500].map(|it| accepts(&only, &padded(it))), [true, false]);

    let tokens = (Control::Required, UserSource::Tokens(Box::new(settings)));
    let both = start([tokens, (Control::Required, UserSource::Subjects)]);
    assert_eq!(shown(log_in(&both, &format!(":{}/CN=app", padded(0))).ok()), "ann ");
    assert_eq!(shown(log_in(&both, "/CN=app").ok()), "no");
}

#[test]
fn a_review_follows_the_settings_and_the_file_of_keys() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("keys");
    std::fs::write(&path, key_set(&[1, 2])).unwrap();
    let (settings, end) = (settings(KeySource::File(path.clone())), now() + 100);
    let first = logins(settings.clone());
    let identity = log_in(&first, &format!(":{}", by_key(1, json!({"exp": end})))).unwrap();
    let in_seconds = |seconds| Some(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds));
    assert_eq!(identity.expires_at, in_seconds(end + 60));

    let stricter = logins(TokenSettings { clock_skew: Duration::ZERO, ..settings.clone() });
    assert_eq!(stricter.review(&identity).unwrap().expires_at, in_seconds(end));
    let other = logins(TokenSettings { audiences: vec!["other".into()], ..settings });
    assert!(other.review(&identity).is_none());

    std::fs::write(&path, key_set(&[2])).unwrap();
    wait_until(|| first.version() > 0);
    assert!(first.review(&identity).is_none());
}

/// It answers the next requests for its keys with `answer`, and counts them.
struct Server {
    issuer: String,
    state: Arc<Mutex<(String, usize)>>,
}

impl Server {
    fn start(keys: &[u8]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let issuer = format!("http://{}", listener.local_addr().unwrap());
        let metadata = json!({"issuer": issuer, "jwks_uri": format!("{issuer}/keys")});
        let server = Self { issuer, state: Arc::default() };
        server.answer("200 OK", &key_set(keys));
        let state = Arc::clone(&server.state);
        std::thread::spawn(move || {
            for mut socket in listener.incoming().flatten() {
                let lines = BufReader::new(&socket).lines().map_while(Result::ok);
                let request = String::from_iter(lines.take_while(|it| !it.is_empty()));
                let mut answer = format!("200 OK\r\n\r\n{metadata}");
                if request.starts_with("GET /keys ") {
                    let mut state = state.lock();
                    state.1 += 1;
                    answer.clone_from(&state.0);
                }
                _ = write!(socket, "HTTP/1.0 {answer}");
            }
        });
        server
    }

    fn answer(&self, status: &str, body: &str) {
        self.state.lock().0 = format!("{status}\r\n\r\n{body}");
    }

    fn settings(&self, provider: ProviderSettings) -> TokenSettings {
        TokenSettings { issuer: self.issuer.clone(), ..settings(KeySource::Provider(provider)) }
    }

    fn token(&self, key: u8) -> String {
        by_key(key, json!({"iss": self.issuer}))
    }
}

#[test]
fn a_provider_rotates_its_keys_and_a_reload_outlasts_its_failure() {
    let server = Server::start(&[1]);
    let settings = server.settings(ProviderSettings {
        retry_pause: Duration::from_millis(50),
        ..Default::default()
    });
    let first = logins(settings.clone());
    wait_until(|| accepts(&first, &server.token(1)));
    let identity = log_in(&first, &format!(":{}", server.token(1))).unwrap();

    server.answer("500 Oops", "");
    let second = logins(settings);
    drop(first);
    assert!(second.review(&identity).is_some() && accepts(&second, &server.token(1)));

    server.answer("200 OK", &key_set(&[2]));
    wait_until(|| accepts(&second, &server.token(2)));
    assert!(second.review(&identity).is_none());
    wait_until(|| second.version() > 0);
}

#[test]
fn unknown_keys_do_not_make_it_flood_the_provider() {
    let server = Server::start(&[1]);
    let logins = logins(server.settings(ProviderSettings::default()));
    wait_until(|| accepts(&logins, &server.token(1)));
    (2..6).for_each(|key| assert!(!accepts(&logins, &server.token(key))));
    assert_eq!(server.state.lock().1, 1);
}

#[test]
fn a_fetch_is_bounded_and_says_why_it_failed() {
    let server = Server::start(&[1]);
    let failure = |issuer: &str, settings| fetch::keys(issuer, &settings).err().unwrap();
    assert!(
        failure(&format!("{}/", server.issuer), Default::default()).contains("is for the issuer")
    );
    for (status, body, expected) in [
        ("302 Found\r\nLocation: /other", String::new(), "/keys: it answered 302"),
        ("200 OK", " ".repeat(2 << 20), "over 1 MiB"),
        ("200 OK", "<html>".into(), "is not valid JSON"),
        ("200 OK", key_set(&Vec::from_iter(0..101)), "over 100 keys"),
    ] {
        server.answer(status, &body);
        let failure = failure(&server.issuer, Default::default());
        assert!(failure.contains(expected), "{failure}");
    }
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = Some(format!("http://{}/keys?code=hunter2", silent.local_addr().unwrap()));
    let settings =
        ProviderSettings { url, timeout: Duration::from_millis(50), ..Default::default() };
    assert!(failure("idp", settings).ends_with("/keys: it did not answer within 50 ms"));
}
