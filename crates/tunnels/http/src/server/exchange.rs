//! Answers the requests of one socket.
//!
//! The tunnel numbers nothing and repeats nothing. So whenever a command may have been lost, in
//! either direction, the channel is closed, and the broker redelivers what its client held.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::Duration;

use ferrymq_openwire::WireSettings;
use ferrymq_transport::Visitor;
use hyper::body::{Body, Incoming};
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::{Method, Request, Response, Version};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{sleep, timeout};

use super::channel::{Channel, Channels, Flag};
use super::refusal::Refusal;
use crate::body::{self, Outgoing};
use crate::codec::{Command, ConnectionError, ExceptionResponse};
use crate::xml::{self, Exceptions};
use crate::{ACCEPTS_HEADER, CHANNEL_HEADER, GZIP_TYPE, HttpSettings, PROBLEM_HEADER, PRODUCT};

const MAX_NAME_BYTES: usize = 512;
/// A body up to this size never waits for room, so acknowledgements pass large messages. It is
/// also the limit until the client has connected and logged in.
const SMALL_BODY_BYTES: usize = 64 << 10;
/// The room for large bodies is for this many of the greatest size.
const LARGEST_BODIES: usize = 4;
const BODY_PATIENCE: Duration = Duration::from_secs(30);
const LOGIN_PATIENCE: Duration = Duration::from_secs(2);
const LOGIN_CHECK_PERIOD: Duration = Duration::from_millis(20);
const COMPRESS_FROM_BYTES: usize = 1024;
const MAX_LOGGED_EXCEPTIONS: usize = 100;
/// The Java client ends its own poll after its goodbye, and takes any answer for a failure.
const GOODBYE_TIME: Duration = Duration::from_secs(1);

type Answer = Response<Outgoing>;

pub struct Shared {
    pub settings: HttpSettings,
    pub channels: Channels,
    wire: WireSettings,
    /// In KiB.
    body_room: Semaphore,
}

impl Shared {
    pub fn new(settings: HttpSettings, wire: WireSettings, channels: Channels) -> Self {
        let room = wire.max_frame_bytes.div_ceil(1024) as usize * LARGEST_BODIES;
        Self { settings, channels, wire, body_room: Semaphore::new(room) }
    }

    async fn room_for(&self, bytes: usize) -> Option<SemaphorePermit<'_>> {
        if bytes <= SMALL_BODY_BYTES {
            return None;
        }
        self.body_room.acquire_many(bytes.div_ceil(1024) as u32).await.ok()
    }
}

/// The other end of one socket.
pub struct Caller<'a> {
    shared: &'a Shared,
    visitor: Visitor,
    has_asked: Flag,
    /// The channel that loses something if the socket ends now.
    stake: Mutex<Option<(Weak<Channel>, Stake)>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stake {
    /// A request is being served.
    Request,
    /// A command went out, and the next request on this socket shows that it arrived.
    Receipt,
    /// A command went to a proxy, or to a client that closes its socket after each answer.
    /// Only a failure of the socket shows that it did not arrive.
    CleanEnd,
}

impl<'a> Caller<'a> {
    pub fn new(shared: &'a Shared, visitor: Visitor) -> Self {
        Self { shared, visitor, has_asked: Flag::default(), stake: Mutex::default() }
    }

    pub fn has_asked(&self) -> bool {
        self.has_asked.get()
    }

    pub fn hang_up(&self, has_failed: bool) {
        if let Some((channel, stake)) = self.take_stake()
            && (has_failed || stake != Stake::CleanEnd)
        {
            // The session reports a client that went away.
            self.shared.channels.close(&channel);
        }
    }

    pub async fn answer(&self, request: Request<Incoming>) -> Answer {
        self.has_asked.set(true);
        if let Some((channel, Stake::Receipt)) = self.take_stake() {
            channel.awaits_receipt.set(false);
        }
        let mut answer = self.serve(request).await.unwrap_or_else(|refusal| {
            let mut answer = Response::new(Outgoing::new(format!("{refusal}\n")));
            *answer.status_mut() = refusal.status();
            let problem = refusal.to_string().replace(|it| !matches!(it, ' '..='~'), "?");
            add_header(&mut answer, PROBLEM_HEADER, &problem);
            add_header(&mut answer, "content-type", "text/plain; charset=utf-8");
            answer
        });
        add_header(&mut answer, "server", PRODUCT);
        add_header(&mut answer, "cache-control", "no-store");
        // The client then gives an idle socket up before we do, and sends nothing into a closed one.
        let idle_seconds = self.shared.settings.listening.idle_limit.as_secs() * 2 / 3;
        add_header(&mut answer, "keep-alive", &format!("timeout={}", idle_seconds.max(1)));
        answer
    }

    fn take_stake(&self) -> Option<(Arc<Channel>, Stake)> {
        let (channel, stake) = self.stake.lock().take()?;
        Some((channel.upgrade()?, stake))
    }

    async fn serve(&self, request: Request<Incoming>) -> Result<Answer, Refusal> {
        let Shared { channels, wire, .. } = self.shared;
        let name = request.headers().get(CHANNEL_HEADER).filter(|it| it.len() <= MAX_NAME_BYTES);
        let name = name.ok_or(Refusal::NoChannelName(MAX_NAME_BYTES));
        let mut answer = Answer::default();
        match *request.method() {
            Method::OPTIONS => add_header(&mut answer, ACCEPTS_HEADER, "gzip"),
            Method::HEAD => channels.open(name?, &self.visitor, wire).await?,
            Method::GET | Method::POST => {
                let channel = channels.find(name?, &self.visitor)?;
                return self.use_channel(&channel, request).await;
            }
            _ => return Err(Refusal::Method),
        }
        Ok(answer)
    }

    async fn use_channel(
        &self,
        channel: &Arc<Channel>,
        request: Request<Incoming>,
    ) -> Result<Answer, Refusal> {
        let is_poll = request.method() == Method::GET;
        *self.stake.lock() = Some((Arc::downgrade(channel), Stake::Request));
        channel.hear();
        let served = async {
            if is_poll {
                self.poll(channel, request).await
            } else {
                self.post(channel, request).await
            }
        };
        let result = tokio::select! {
            biased;
            () = channel.closed() => Err(Refusal::Closed),
            result = served => result,
        };
        channel.hear();
        self.stake.lock().take_if(|(_, stake)| *stake == Stake::Request);
        match &result {
            Err(Refusal::Closed) if is_poll => {
                self.shared.channels.close(channel);
                if channel.has_said_goodbye.get() {
                    sleep(GOODBYE_TIME).await;
                }
            }
            // A poll may yet fetch the session's last words.
            Ok(_) | Err(Refusal::Closed) => {}
            Err(refusal) => self.shared.channels.close_because(channel, refusal),
        }
        result
    }

    /// A client that has reconnected sends without waiting to hear of its login, so a large body
    /// waits for that.
    async fn limit_for(&self, channel: &Channel, body_bytes: usize) -> usize {
        if body_bytes > SMALL_BODY_BYTES && channel.has_connected.get() {
            let logged_in = async {
                while channel.login.is_awaited() {
                    sleep(LOGIN_CHECK_PERIOD).await;
                }
            };
            let _ = timeout(LOGIN_PATIENCE, logged_in).await;
        }
        let most_bytes = self.shared.wire.max_frame_bytes as usize;
        let is_admitted = channel.has_connected.get() && !channel.login.is_awaited();
        if is_admitted { most_bytes } else { most_bytes.min(SMALL_BODY_BYTES) }
    }

    async fn post(&self, channel: &Channel, request: Request<Incoming>) -> Result<Answer, Refusal> {
        let mut to_broker = channel.to_broker.lock().await;
        let is_gzip = mentions(request.headers(), header::CONTENT_TYPE, GZIP_TYPE)
            || mentions(request.headers(), header::CONTENT_ENCODING, "gzip");
        // Room is taken only once, so that no request waits for it while it holds some.
        let declared_bytes =
            request.body().size_hint().exact().map_or(usize::MAX, |it| it as usize);
        let limit_bytes = self.limit_for(channel, declared_bytes).await;
        let is_open_ended = is_gzip && declared_bytes > SMALL_BODY_BYTES;
        let needed_bytes =
            if is_open_ended { limit_bytes } else { declared_bytes.min(limit_bytes) };
        let mut room = self.shared.room_for(needed_bytes).await;

        let mut document = body::read(request.into_body(), limit_bytes, BODY_PATIENCE).await?;
        if is_gzip {
            let inflated_bytes = body::inflated_length(&document);
            let limit_bytes = self.limit_for(channel, inflated_bytes).await;
            if room.is_none() {
                room = self.shared.room_for(inflated_bytes.min(limit_bytes)).await;
            }
            document = body::inflate(&document, limit_bytes)?;
            channel.compresses.set(true);
        }
        let Some(command) = xml::read(&document)? else { return Ok(Answer::default()) };
        drop(document);
        match command {
            Command::ConnectionInfo(_) => channel.has_connected.set(true),
            Command::ShutdownInfo(_) => channel.has_said_goodbye.set(true),
            _ => {}
        }
        to_broker.send(command).await.map_err(|_| Refusal::Closed)?;
        drop(room);
        Ok(Answer::default())
    }

    async fn poll(
        &self,
        channel: &Arc<Channel>,
        request: Request<Incoming>,
    ) -> Result<Answer, Refusal> {
        let (settings, headers) = (&self.shared.settings, request.headers());
        let mut from_broker = channel.from_broker.lock().await;
        // The Java client repeats a poll on a new socket when the old one breaks.
        if channel.awaits_receipt.get() {
            return Err(Refusal::AnswerLost);
        }
        let command = match timeout(settings.keep_alive_interval(), from_broker.next()).await {
            Err(_) | Ok(Ok(Some(Command::KeepAliveInfo(_)))) => settings.keep_alive(),
            Ok(command) => {
                let command = command?.ok_or(Refusal::Closed)?;
                // Once it has shown a certificate, the Java client opens a socket for each request.
                let is_ours = headers.get(header::USER_AGENT).is_some_and(|it| it == PRODUCT);
                let may_stay = is_ours || self.visitor.certificate_subject.is_none();
                let stays = may_stay && keeps_its_socket(&request);
                let stake = if stays { Stake::Receipt } else { Stake::CleanEnd };
                channel.awaits_receipt.set(stake == Stake::Receipt);
                *self.stake.lock() = Some((Arc::downgrade(channel), stake));
                Some(command)
            }
        };
        let exceptions = settings.exceptions_for(headers.get(header::USER_AGENT));
        if let (Exceptions::Bare, Some(command)) = (exceptions, &command) {
            log_exception(channel, command);
        }

        // The document follows its length, an `i32`.
        let mut bytes = xml::write(vec![0; 4], command.as_ref(), exceptions);
        let length = bytes.len() as u32 - 4;
        bytes[..4].copy_from_slice(&length.to_be_bytes());
        let mut answer = Answer::default();
        if channel.compresses.get()
            && bytes.len() >= COMPRESS_FROM_BYTES
            && mentions(headers, header::ACCEPT_ENCODING, "gzip")
        {
            bytes = body::deflate(&bytes);
            add_header(&mut answer, "content-encoding", "gzip");
        }
        let channel = Arc::downgrade(channel);
        *answer.body_mut() = Outgoing::new(bytes)
            .reporting_to(move || channel.upgrade().iter().for_each(|it| it.hear()));
        Ok(answer)
    }
}

/// The log is then the only place that has the reason.
fn log_exception(channel: &Channel, command: &Command) {
    if let Command::ExceptionResponse(ExceptionResponse { exception: Some(exception), .. })
    | Command::ConnectionError(ConnectionError { exception: Some(exception), .. }) = command
        && channel.exception_count.fetch_add(1, Ordering::Relaxed) < MAX_LOGGED_EXCEPTIONS
    {
        tracing::info!(
            "the HTTP client {} is sent a bare Throwable for \"{}\"; wireFormat.exceptions can \
             tell it more",
            channel.visitor.peer,
            exception.to_string().escape_debug()
        );
    }
}

fn keeps_its_socket(request: &Request<Incoming>) -> bool {
    let headers = request.headers();
    request.version() == Version::HTTP_11
        && !mentions(headers, header::CONNECTION, "close")
        && !["via", "forwarded", "x-forwarded-for"].iter().any(|it| headers.contains_key(*it))
}

fn mentions(headers: &HeaderMap, name: HeaderName, word: &str) -> bool {
    let values = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).any(|it| it.trim().eq_ignore_ascii_case(word))
}

fn add_header(answer: &mut Answer, name: &'static str, value: &str) {
    if let Ok(value) = HeaderValue::from_str(value) {
        answer.headers_mut().insert(name, value);
    }
}
