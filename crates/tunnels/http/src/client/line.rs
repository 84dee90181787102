//! One socket to the broker or to a proxy, which carries one request at a time.

use std::io;
use std::time::Duration;

use ferrymq_tls::Connector;
use ferrymq_transport::{BoxStream, SocketSettings};
use ferrymq_uri::Target;
use ferrymq_uri::safe_text::shorten;
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::{Method, Request, Response, Uri};
use hyper_util::rt::TokioIo;
use tokio::task::JoinSet;

use super::proxy::Passage;
use crate::body::Outgoing;
use crate::{CHANNEL_HEADER, HttpSettings, PROBLEM_HEADER, PRODUCT};

/// For an answer's status line and headers, and for each read.
const BUFFER_BYTES: usize = 64 << 10;
const MAX_PROBLEM_BYTES: usize = 400;

pub struct Line {
    next_hop: Target,
    socket: SocketSettings,
    tls: Option<Connector>,
    passage: Option<Passage>,
    uri: Uri,
    headers: HeaderMap,
    /// With the task that moves the socket's bytes.
    open: Option<(SendRequest<Outgoing>, JoinSet<hyper::Result<()>>)>,
}

impl Line {
    /// Two lines of a new channel. Neither has its socket yet.
    pub fn pair(
        target: &Target,
        settings: &HttpSettings,
        tls: Option<&Connector>,
    ) -> io::Result<(Self, Self)> {
        let Target { address, path, .. } = target;
        // Whoever knows the name can use the channel.
        let name = format!("ID:ferrymq-{:032x}", random_number());
        let mut headers = vec![
            (header::HOST, address.to_string()),
            (header::USER_AGENT, PRODUCT.to_owned()),
            (HeaderName::from_static(CHANNEL_HEADER), name),
        ];
        if settings.dialling.compresses_above_bytes.is_some() {
            headers.push((header::ACCEPT_ENCODING, "gzip".to_owned()));
        }
        let (mut next_hop, mut uri) = (target.clone(), format!("/{path}"));
        let (proxy, mut passage) = (settings.dialling.proxy.as_ref(), None);
        if let Some(proxy) = proxy.filter(|it| !it.direct_hosts.contains(&address.host)) {
            next_hop.address = proxy.address.clone();
            if tls.is_some() {
                passage = Some(Passage::new(address, proxy, settings.opening_limit));
            } else {
                uri = format!("http://{address}/{path}");
                headers
                    .extend(proxy.credentials.clone().map(|it| (header::PROXY_AUTHORIZATION, it)));
            }
        }
        let invalid = || {
            let problem = "the host or the path cannot stand in an HTTP request; correct the URI";
            io::Error::new(io::ErrorKind::InvalidInput, problem)
        };
        let uri: Uri = uri.parse().map_err(|_| invalid())?;
        let headers = headers.into_iter().map(|(name, it)| Some((name, it.parse().ok()?)));
        let headers: HeaderMap = headers.collect::<Option<_>>().ok_or_else(invalid)?;
        let line = |next_hop| {
            let (socket, uri, headers) = (settings.socket.clone(), uri.clone(), headers.clone());
            let (tls, passage) = (tls.cloned(), passage.clone());
            Self { next_hop, socket, tls, passage, uri, headers, open: None }
        };
        let first = line(next_hop.clone());
        // Two sockets to one peer cannot have the same local port.
        next_hop.local.iter_mut().for_each(|local| local.port = 0);
        Ok((first, line(next_hop)))
    }

    /// Dials again if the other side has closed the socket since the last answer.
    pub async fn connect(&mut self) -> io::Result<&mut SendRequest<Outgoing>> {
        let mut open = self.open.take();
        if let Some((sender, _)) = &mut open
            && sender.ready().await.is_err()
        {
            open = None;
        }
        let open = match open {
            Some(open) => open,
            None => {
                let socket = self.dial().await?;
                let mut builder = http1::Builder::new();
                let handshake = builder.max_buf_size(BUFFER_BYTES).handshake(TokioIo::new(socket));
                let (sender, connection) = handshake.await.map_err(broken)?;
                let mut task = JoinSet::new();
                task.spawn(connection);
                (sender, task)
            }
        };
        Ok(&mut self.open.insert(open).0)
    }

    async fn dial(&self) -> io::Result<BoxStream> {
        let mut socket = ferrymq_transport::dial(&self.next_hop, &self.socket).await?;
        if let Some(passage) = &self.passage {
            passage.open(&mut socket).await?;
        }
        ferrymq_transport::secure_dialled(socket, self.tls.as_ref()).await
    }

    /// A request is never repeated, since it may have been served.
    pub async fn ask(
        &mut self,
        method: Method,
        content_type: Option<&'static str>,
        body: Vec<u8>,
    ) -> io::Result<Response<Incoming>> {
        let mut request = Request::new(Outgoing::new(body));
        (*request.method_mut(), *request.uri_mut()) = (method, self.uri.clone());
        *request.headers_mut() = self.headers.clone();
        if let Some(content_type) = content_type {
            request
                .headers_mut()
                .insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
        }
        self.connect().await?.send_request(request).await.map_err(broken)
    }
}

/// The standard library's hash keys come from the system's source of randomness.
fn random_number() -> u128 {
    use std::hash::{BuildHasher, RandomState};
    let keys = RandomState::new();
    u128::from(keys.hash_one(0)) << 64 | u128::from(keys.hash_one(1))
}

fn broken(cause: hyper::Error) -> io::Error {
    if cause.is_parse() {
        let problem = format!("the answer is not HTTP ({cause}); check the scheme and the port");
        return io::Error::new(io::ErrorKind::InvalidData, problem);
    }
    let detail = std::error::Error::source(&cause).map_or(String::new(), |it| format!(": {it}"));
    io::Error::new(io::ErrorKind::ConnectionAborted, format!("{cause}{detail}"))
}

pub fn require_success(answer: Response<Incoming>) -> io::Result<Response<Incoming>> {
    if answer.status().is_success() {
        return Ok(answer);
    }
    let problem = match answer.headers().get(PROBLEM_HEADER).and_then(|it| it.to_str().ok()) {
        Some(problem) if problem.len() > MAX_PROBLEM_BYTES => shorten(problem),
        Some(problem) => problem.to_owned(),
        None => "check the URI, and the log of the broker or the proxy".to_owned(),
    };
    Err(io::Error::other(format!("the answer is HTTP {}: {problem}", answer.status())))
}

/// `option` names the URI option that sets `limit`.
pub async fn within<T>(
    limit: Option<(Duration, &str)>,
    work: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    let Some((limit, option)) = limit else { return work.await };
    tokio::time::timeout(limit, work).await.unwrap_or_else(|_| {
        let problem = format!("no answer within {} ms ({option})", limit.as_millis());
        Err(io::Error::new(io::ErrorKind::TimedOut, problem))
    })
}
