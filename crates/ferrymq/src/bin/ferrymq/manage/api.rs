//! Requests to the REST API. Each has a connection of its own, and no redirect is followed.

use std::fmt::{self, Display};
use std::net::IpAddr;
use std::pin::Pin;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use ferrymq_config::OperatorSettings;
use ferrymq_tls::{Connector, Socket};
use ferrymq_uri::Target;
use ferrymq_uri::safe_text::escape;
use hyper::body::{Body, Bytes, Incoming};
use hyper::{Method, Request, Response, StatusCode, header};
use hyper_util::rt::TokioIo;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::Outcome;

/// For an answer to begin, and for each part of it.
const PATIENCE: Duration = Duration::from_secs(60);
const MAX_ANSWER_BYTES: usize = 64 << 20;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
const VARIABLE: &str = OperatorSettings::PASSWORD_VARIABLE;

pub struct Login {
    pub user: String,
    pub password: String,
    /// The file that it is from. It is then for this machine alone.
    pub generated_in: Option<String>,
}

pub struct Api {
    target: Target,
    tls: Option<Connector>,
    login: Login,
    pub wants_json: bool,
}

/// Below `/api/v1/`, with its query.
#[derive(Clone)]
pub struct Path(String);

impl Path {
    pub fn new(start: &str) -> Self {
        Self(start.to_owned())
    }

    /// One of a collection.
    pub fn of(collection: &str, name: impl Display) -> Self {
        Self::new(collection).then_name(name)
    }

    pub fn then_name(self, name: impl Display) -> Self {
        self.then(&utf8_percent_encode(&name.to_string(), RESERVED).to_string())
    }

    pub fn then(self, rest: &str) -> Self {
        Self(format!("{}/{rest}", self.0))
    }

    pub fn with(self, key: &str, value: Option<impl Display>) -> Self {
        let Some(value) = value.map(|it| it.to_string()) else { return self };
        let separator = if self.0.contains('?') { '&' } else { '?' };
        Self(format!("{}{separator}{key}={}", self.0, utf8_percent_encode(&value, RESERVED)))
    }
}

impl Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        f.write_str(&escape(&format!("{scheme}://{}", self.target.address)))
    }
}

/// A connection to one of a machine's own addresses comes from that address.
fn is_this_machine(own: IpAddr, peer: IpAddr) -> bool {
    peer.to_canonical().is_loopback() || own == peer
}

impl Api {
    pub fn new(target: Target, tls: Option<Connector>, login: Login, wants_json: bool) -> Self {
        Self { target, tls, login, wants_json }
    }

    pub async fn get(&self, path: Path) -> Outcome<Value> {
        self.call(Method::GET, path, None).await
    }

    /// An answer without content is null.
    pub async fn call(&self, method: Method, path: Path, body: Option<Value>) -> Outcome<Value> {
        let bytes = self.read_all(self.open(method, path, body).await?).await?;
        match bytes.is_empty() {
            true => Ok(Value::Null),
            false => serde_json::from_slice(&bytes).map_err(|_| self.stranger("with no JSON")),
        }
    }

    /// The content of a success, to be read by [`Api::next_part`].
    pub async fn open(&self, method: Method, path: Path, body: Option<Value>) -> Outcome<Incoming> {
        let answer = timeout(PATIENCE, self.ask(method, path, body)).await;
        let (head, content) = answer.map_err(|_| self.silence())??.into_parts();
        if head.status.is_success() {
            return Ok(content);
        }
        let failure: Value =
            serde_json::from_slice(&self.read_all(content).await?).unwrap_or_default();
        let Login { user, generated_in, .. } = &self.login;
        Err(match (head.status, failure["error"]["message"].as_str()) {
            (status, None) => return Err(self.stranger(status)),
            (StatusCode::UNAUTHORIZED, _) => format!(
                "{self} does not let {} in with {}; check --user and {VARIABLE}",
                escape(user),
                generated_in
                    .as_ref()
                    .map_or("that password".into(), |it| format!("the password in {it}")),
            ),
            (_, Some(message)) => escape(message),
        }
        .into())
    }

    pub async fn next_part(&self, content: &mut Incoming) -> Outcome<Option<Bytes>> {
        let frame = std::future::poll_fn(|context| Pin::new(&mut *content).poll_frame(context));
        let frame = timeout(PATIENCE, frame).await.map_err(|_| self.silence())?.transpose();
        let frame = frame.map_err(|cause| format!("the answer of {self} broke off: {cause}"))?;
        Ok(frame.map(|it| it.into_data().unwrap_or_default()))
    }

    async fn read_all(&self, mut content: Incoming) -> Outcome<Vec<u8>> {
        let mut bytes = Vec::new();
        while let Some(part) = self.next_part(&mut content).await? {
            bytes.extend_from_slice(&part);
            if bytes.len() > MAX_ANSWER_BYTES {
                return Err(self.stranger("with over 64 MiB"));
            }
        }
        Ok(bytes)
    }

    async fn ask(
        &self,
        method: Method,
        path: Path,
        body: Option<Value>,
    ) -> Outcome<Response<Incoming>> {
        let Self { target: Target { address, path: base, .. }, login, .. } = self;
        let socket = TcpStream::connect((&*address.host, address.port)).await.map_err(|cause| {
            format!("cannot reach {self}: {cause}; start the broker, or name its admin port with --admin")
        })?;
        if login.generated_in.is_some()
            && !is_this_machine(socket.local_addr()?.ip(), socket.peer_addr()?.ip())
        {
            return Err(
                format!("{self} is on another machine; set {VARIABLE} to its password").into()
            );
        }
        let pair = BASE64_STANDARD.encode(format!("{}:{}", login.user, login.password));
        let separator = if base.is_empty() { "" } else { "/" };
        let request = Request::builder()
            .method(method)
            .uri(format!("{separator}{base}/api/v1/{}", path.0))
            .header(header::HOST, address.to_string())
            .header(header::AUTHORIZATION, format!("Basic {pair}"))
            .header(header::CONTENT_TYPE, "application/json")
            .header(header::USER_AGENT, concat!("ferrymq/", env!("CARGO_PKG_VERSION")))
            .body(body.map(|it| it.to_string()).unwrap_or_default())?;
        let answer = match &self.tls {
            None => exchange(socket, request).await,
            Some(tls) => {
                let secured = tls.connect(socket).await.map_err(|cause| {
                    escape(&format!("there is no TLS with {self}: {cause}; --admin takes a URL with ?trustStorePath=FILE"))
                })?;
                exchange(secured, request).await
            }
        };
        answer.map_err(|cause| self.stranger(format_args!("with no HTTP ({cause})")))
    }

    fn silence(&self) -> String {
        format!(
            "{self} has not answered for {} s; a change may have been made all the same",
            PATIENCE.as_secs()
        )
    }

    fn stranger(&self, how: impl Display) -> Box<dyn std::error::Error + Send + Sync> {
        format!(
            "{self} answered {how}; check that it is FerryMQ's admin port, and whether that has TLS"
        )
        .into()
    }
}

async fn exchange(
    socket: impl Socket + Send + 'static,
    request: Request<String>,
) -> hyper::Result<Response<Incoming>> {
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(socket)).await?;
    // It ends once the answer has been read or dropped.
    tokio::spawn(connection);
    sender.send_request(request).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_generated_password_is_for_this_machine_alone() {
        let judge =
            |[own, peer]: [&str; 2]| is_this_machine(own.parse().unwrap(), peer.parse().unwrap());
        let pairs =
            [["127.0.0.1", "127.0.0.2"], ["192.0.2.1", "192.0.2.1"], ["192.0.2.1", "192.0.2.2"]];
        assert_eq!(pairs.map(judge), [true, true, false]);
    }

    #[test]
    fn a_name_cannot_leave_its_place_in_a_path() {
        let path = Path::of("queues", "../a?b#é")
            .then("why")
            .with("x", Some("1&y=2"))
            .with("z", None::<u8>);
        assert_eq!(path.0, "queues/%2E%2E%2Fa%3Fb%23%C3%A9/why?x=1%26y%3D2");
    }
}
