//! The client's side: one line posts its commands, and another polls for the broker's.

mod line;
mod proxy;
mod stream;

use std::convert::Infallible;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ferrymq_openwire::WireSettings;
use ferrymq_tls::Connector;
use ferrymq_transport::BoxStream;
use ferrymq_uri::Target;
use hyper::header::{CONTENT_ENCODING, SERVER};
use hyper::{Method, StatusCode};
use line::{Line, require_success, within};
use stream::Tunnelled;
use tokio::time::{Instant, sleep, timeout};

use crate::body::{self, BodyError};
use crate::codec::Command;
use crate::frames::{self, FrameReader, FrameWriter};
use crate::xml::{self, Exceptions};
use crate::{ACCEPTS_HEADER, GZIP_TYPE, HttpSettings};

/// For the body of an answer that is to have none.
const MAX_IGNORED_BYTES: usize = 64 << 10;
const DEFAULT_BODY_PATIENCE: Duration = Duration::from_secs(30);
/// Keeps a server that answers at once, and with nothing, from being polled in a tight loop.
const EMPTY_POLL_PAUSE: Duration = Duration::from_millis(10);

/// Opens a channel. The stream fails with the reason when the channel does, and dropping it ends
/// the channel at once; shutting it down first waits for what was written.
pub async fn dial(
    target: &Target,
    settings: &HttpSettings,
    tls: Option<&Connector>,
    wire: &WireSettings,
) -> io::Result<BoxStream> {
    let (mut polling, posting) = Line::pair(target, settings, tls)?;
    polling.connect().await?;
    let limit = Some((settings.opening_limit, "connectAttemptTimeout"));
    let tunnel = within(limit, Tunnel::open(&mut polling, settings, wire)).await?;
    let unchecked = WireSettings { max_inactivity_ms: 0, ..wire.clone() };
    let (stream, from_client, to_client) = frames::open(&unchecked).await?;
    Ok(Box::new(Tunnelled::start(stream, async move {
        tokio::select! {
            result = tunnel.post_all(posting, from_client) => result,
            Err(failure) = tunnel.poll_all(polling, to_client) => Err(failure),
        }
    })))
}

struct Tunnel {
    settings: HttpSettings,
    max_document_bytes: usize,
    exceptions: Exceptions,
    compresses_above_bytes: Option<usize>,
    is_leaving: AtomicBool,
}

impl Tunnel {
    async fn open(
        line: &mut Line,
        settings: &HttpSettings,
        wire: &WireSettings,
    ) -> io::Result<Self> {
        let opened = require_success(line.ask(Method::HEAD, None, Vec::new()).await?)?;
        let mut tunnel = Self {
            settings: settings.clone(),
            max_document_bytes: wire.max_frame_bytes as usize,
            exceptions: settings.exceptions_for(opened.headers().get(SERVER)),
            compresses_above_bytes: None,
            is_leaving: AtomicBool::new(false),
        };
        if let Some(least) = settings.dialling.compresses_above_bytes {
            let (head, body) = line.ask(Method::OPTIONS, None, Vec::new()).await?.into_parts();
            body::read(body, MAX_IGNORED_BYTES, tunnel.body_patience()).await.map_err(bad_body)?;
            let accepted = head.headers.get(ACCEPTS_HEADER).and_then(|it| it.to_str().ok());
            tunnel.compresses_above_bytes =
                accepted.filter(|it| it.contains("gzip")).map(|_| least);
        }
        Ok(tunnel)
    }

    fn body_patience(&self) -> Duration {
        let limits = [self.settings.silence_limit, self.settings.dialling.answer_limit];
        limits.into_iter().flatten().min().unwrap_or(DEFAULT_BODY_PATIENCE)
    }

    /// Ends when the client has said goodbye, or has shut its stream down.
    async fn post_all(&self, mut line: Line, mut from_client: FrameReader) -> io::Result<()> {
        while !self.is_leaving.load(Ordering::Relaxed) {
            let next = timeout(self.settings.keep_alive_interval(), from_client.next()).await;
            let command = match (next, self.settings.keep_alive()) {
                (Ok(Ok(None)), _) => break,
                (Ok(Err(failure)), _) => return Err(failure),
                (Ok(Ok(Some(command))), _) | (Err(_), Some(command)) => command,
                (Err(_), None) => continue,
            };
            self.is_leaving.store(matches!(command, Command::ShutdownInfo(_)), Ordering::Relaxed);
            self.post(&mut line, command).await?;
        }
        Ok(())
    }

    async fn post(&self, line: &mut Line, command: Command) -> io::Result<()> {
        let mut document = xml::write(Vec::new(), Some(&command), self.exceptions);
        drop(command);
        let is_gzip = self.compresses_above_bytes.is_some_and(|least| document.len() > least);
        if is_gzip {
            document = body::deflate(&document);
        }
        let upload_time = body::transfer_time(document.len());
        let limit = self.settings.dialling.answer_limit.map(|it| (it + upload_time, "soTimeout"));
        let content_type = if is_gzip { GZIP_TYPE } else { "text/xml; charset=utf-8" };
        let answer = within(limit, line.ask(Method::POST, Some(content_type), document)).await?;
        let rest = require_success(answer)?.into_body();
        body::read(rest, MAX_IGNORED_BYTES, self.body_patience()).await.map(drop).map_err(bad_body)
    }

    async fn poll_all(&self, mut line: Line, mut to_client: FrameWriter) -> io::Result<Infallible> {
        let HttpSettings { silence_limit, dialling, .. } = &self.settings;
        let checked_from = Instant::now() + dialling.initial_delay;
        loop {
            let delay = checked_from.saturating_duration_since(Instant::now());
            let limits = [
                silence_limit.map(|limit| (limit + delay, "readCheckTime")),
                dialling.answer_limit.map(|limit| (limit, "soTimeout")),
            ];
            match self.poll(&mut line, limits.into_iter().flatten().min()).await {
                Ok(Some(command)) => to_client.send(command).await?,
                Ok(None) => sleep(EMPTY_POLL_PAUSE).await,
                // The broker closes the channel after a goodbye, perhaps before it answers that.
                Err(_) if self.is_leaving.load(Ordering::Relaxed) => std::future::pending().await,
                Err(failure) => return Err(failure),
            }
        }
    }

    async fn poll(
        &self,
        line: &mut Line,
        limit: Option<(Duration, &str)>,
    ) -> io::Result<Option<Command>> {
        let answer = within(limit, line.ask(Method::GET, None, Vec::new())).await?;
        if answer.status() == StatusCode::REQUEST_TIMEOUT {
            return Ok(None);
        }
        let (head, body) = require_success(answer)?.into_parts();
        let limit_bytes = self.max_document_bytes;
        let mut bytes =
            body::read(body, limit_bytes, self.body_patience()).await.map_err(bad_body)?;
        if head.headers.get(CONTENT_ENCODING).is_some_and(|it| it == "gzip") {
            bytes = body::inflate(&bytes, limit_bytes).map_err(bad_body)?;
        }
        match bytes.split_first_chunk() {
            Some((length, document)) if u32::from_be_bytes(*length) as usize == document.len() => {
                xml::read(document)
                    .map_err(|cause| invalid(format!("the broker's command is refused: {cause}")))
            }
            // This is how Classic answers for a channel that it does not know.
            None if bytes.is_empty() => Err(io::Error::new(
                io::ErrorKind::ConnectionAborted,
                "the broker has closed the channel",
            )),
            _ => Err(invalid(
                "the answer is not from ActiveMQ's HTTP tunnel; check the port and the path",
            )),
        }
    }
}

fn invalid(problem: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, problem.into())
}

fn bad_body(cause: BodyError) -> io::Error {
    let kind = match cause {
        BodyError::Stalled(_) => io::ErrorKind::TimedOut,
        BodyError::Broken(_) => io::ErrorKind::ConnectionAborted,
        BodyError::TooLarge(_) | BodyError::NotGzip => io::ErrorKind::InvalidData,
    };
    io::Error::new(kind, format!("the broker's answer is refused: {cause}"))
}
