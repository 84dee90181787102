//! Answers a request with one message, and acknowledges that once the socket has taken it all.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::Body;
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use ferrymq_broker::{BrokerError, Download, Quoted};
use ferrymq_selector::Selector;
use hyper::body::Frame;
use tokio::sync::OwnedMutexGuard;
use tokio::time::{Instant, timeout_at};

use super::consumer::Consumer;
use super::letter::{Content, Letter};
use super::parameters::Parameters;
use super::registry::{Owner, Registry, Seat};
use crate::access::Caller;
use crate::error::{ApiError, ApiResult};
use crate::server::Line;
use crate::stage::Active;
use crate::wire::Tap;

const MAX_WAIT_MS: u64 = 20_000;
const MAX_CLIENT_ID_BYTES: usize = 256;
const COOKIE: &str = "ferrymq-consumer=";

/// The use of a consumer by one request.
struct Turn {
    consumer: OwnedMutexGuard<Option<Consumer>>,
    /// Closing it is what returns a queue's message. A topic's stays with it for the next request.
    ends_on_failure: bool,
    ends: bool,
}

impl Turn {
    fn succeed(mut self) {
        self.consumer.iter_mut().for_each(Consumer::acknowledge);
        self.ends_on_failure = false;
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.consumer.take_if(|_| self.ends || self.ends_on_failure);
    }
}

pub(super) async fn receive(
    active: &Active,
    caller: &Caller,
    parts: &Parts,
    parameters: &Parameters,
) -> ApiResult<Response> {
    let line = parts.extensions.get::<Line>();
    let tap = line.ok_or_else(|| ApiError::internal("the request has no connection"))?.tap.clone();
    tap.end_with_input();
    let (destination, selector) = (parameters.destination()?, selector_of(parts)?);
    let wait_ms = parameters.number::<i64>("readTimeout", "milliseconds")?;
    let wait_ms = wait_ms.and_then(|it| u64::try_from(it).ok()).unwrap_or(MAX_WAIT_MS);
    let deadline = Instant::now() + Duration::from_millis(wait_ms.min(MAX_WAIT_MS));
    let (client_id, ends) = (parameters.get("clientId"), parameters.is_true("oneShot"));
    let registry = active.shared::<Registry>();
    let seat_of = |owner, is_claimed| registry.seat((owner, destination.clone()), is_claimed);
    let mut new_session = None;
    let seat = match (client_id, session_of(parts)) {
        (Some(id), _) if id.len() > MAX_CLIENT_ID_BYTES => {
            let message = format!("clientId is too long; give at most {MAX_CLIENT_ID_BYTES} bytes");
            return Err(ApiError::bad_request(message));
        }
        (Some(id), _) => seat_of(Owner::named(caller, id), true)?,
        // A queue keeps its messages by itself.
        (None, _) if !destination.is_topic() => Seat::default(),
        (None, Some(session)) => seat_of(Owner::session(caller, session), true)?,
        (None, None) if ends => Seat::default(),
        (None, None) => {
            seat_of(Owner::session(caller, new_session.insert(name_session(active))), false)?
        }
    };
    let consumer = timeout_at(deadline, seat.lock_owned()).await.map_err(|_| busy())?;
    let mut turn = Turn { consumer, ends_on_failure: !destination.is_topic(), ends };
    let is_replaced = |it: &mut Consumer| {
        let own = it.selector.as_ref().map(|own| own.text());
        selector.as_ref().is_some_and(|new| Some(new.text()) != own) || it.is_dismissed()
    };
    turn.consumer.take_if(is_replaced);
    let consumer = match &mut *turn.consumer {
        Some(consumer) => consumer,
        empty => {
            empty.insert(Consumer::open(&active.broker, caller, client_id, &destination, selector)?)
        }
    };
    let mut response = match consumer.receive(deadline).await? {
        Some(letter) => {
            caller.audit(format_args!("taken a message from {destination}"));
            deliver(letter, parameters.is_true("json"), turn, tap)
        }
        None => {
            turn.succeed();
            StatusCode::NO_CONTENT.into_response()
        }
    };
    let cookie = new_session.map(|it| format!("{COOKIE}{it}; Path=/api/message; HttpOnly"));
    let cookie = cookie.and_then(|it| HeaderValue::try_from(it).ok());
    response.headers_mut().extend(cookie.map(|it| (header::SET_COOKIE, it)));
    Ok(response)
}

fn selector_of(parts: &Parts) -> ApiResult<Option<Arc<Selector>>> {
    let text = parts.headers.get("selector").map(|it| String::from_utf8_lossy(it.as_bytes()));
    let Some(text) = text.filter(|it| !it.trim().is_empty()) else { return Ok(None) };
    let refuse = |cause| ApiError::bad_request(format!("the selector {}: {cause}", Quoted(&text)));
    Selector::parse(&text).map(|it| Some(Arc::new(it))).map_err(refuse)
}

fn session_of(parts: &Parts) -> Option<&str> {
    let cookies = parts.headers.get_all(header::COOKIE).iter().flat_map(HeaderValue::to_str);
    let session =
        cookies.flat_map(|it| it.split(';')).find_map(|it| it.trim().strip_prefix(COOKIE));
    session.filter(|it| it.len() <= MAX_CLIENT_ID_BYTES)
}

/// It is no secret, since it counts only with the login that made it.
fn name_session(active: &Active) -> String {
    #[derive(Default)]
    struct Sessions(AtomicU64);
    let number = active.shared::<Sessions>().0.fetch_add(1, Relaxed);
    format!("{}-{number}", active.facts.started_at_ms)
}

fn busy() -> ApiError {
    let message = "another request is using this consumer; wait for its answer, or give each \
                   reader a clientId of its own";
    ApiError::new(StatusCode::CONFLICT, "in_use", message)
}

fn deliver(letter: Letter, is_json: bool, turn: Turn, tap: Tap) -> Response {
    let Letter { mut headers, content } = letter;
    if is_json {
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    }
    let (whole, download) = match content {
        Content::Whole(bytes) => (Some(bytes), None),
        Content::Large(blob) => (None, Some(Download::new(blob))),
    };
    (headers, Body::new(Delivery { whole, download, turn: Some(turn), tap })).into_response()
}

/// It tells no length, so that hyper asks it until its end.
struct Delivery {
    whole: Option<Bytes>,
    download: Option<Download>,
    turn: Option<Turn>,
    tap: Tap,
}

impl hyper::body::Body for Delivery {
    type Data = Bytes;
    type Error = BrokerError;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BrokerError>>> {
        let Self { whole, download, turn, tap } = self.get_mut();
        let consumer = turn.as_mut().and_then(|it| it.consumer.as_mut());
        let chunk = match download.as_mut().zip(consumer) {
            Some((download, consumer)) => ready!(consumer.download(download, context.waker())?),
            None => whole.take().filter(|it| !it.is_empty()),
        };
        if let Some(turn) = turn.take_if(|_| chunk.is_none()) {
            tap.once_written(|| turn.succeed());
        }
        Poll::Ready(chunk.map(|it| Ok(Frame::data(it))))
    }
}
