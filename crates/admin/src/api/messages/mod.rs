//! A queue's messages: searching, reading and sending them.

mod content;
mod sending;

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::header;
use axum::response::IntoResponse;
use ferrymq_broker::{
    Choice, Cursor, DeadLetterMarks, Errand, Glimpse, Quoted, Report, Task, Whole,
};
use ferrymq_message::{Body, MessageId, Neutral, Timestamp};
use ferrymq_selector::Selector;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use crate::errands;
use crate::error::{ApiError, ApiResult};
use crate::extract::{Json, Path, Query, blocking};
use crate::stage::Active;
use content::{Allowance, BodyKind, MessageBody, NamedValue};

const DEFAULT_LIMIT: u64 = 50;
/// After so long a search answers with what it has, and where to go on.
const SEARCH_TIME: Duration = Duration::from_secs(2);

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(search_messages))
        .routes(routes!(show_message))
        .routes(routes!(download_message_body))
        .merge(sending::routes())
}

/// A message must meet all that are given.
#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Conditions {
    /// A JMS selector, which may also use Artemis's names.
    pub selector: Option<String>,
    /// That of a dead letter, whatever ids and numbers are in it.
    pub cause: Option<String>,
    /// Where a dead letter came from.
    pub origin: Option<String>,
}

impl Conditions {
    pub fn into_choice(self) -> ApiResult<Choice> {
        let text = self.selector.filter(|it| !it.trim().is_empty());
        let selector = text.map(|it| Selector::parse_filter(&it).map(Arc::new)).transpose();
        let selector = selector.map_err(|cause| ApiError {
            code: "bad_selector",
            ..ApiError::bad_request(cause.to_string())
        })?;
        Ok(Choice { cause: self.cause, origin: self.origin, ..Choice::selecting(selector) })
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Stretch {
    #[param(default = 50, minimum = 1, maximum = 1000)]
    limit: Option<u64>,
    /// The `next` of the page before.
    after: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct MessagePage {
    items: Vec<MessageRow>,
    /// Null at the end. A search that has run out of time gives one, with however few items.
    next: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct MessageRow {
    /// The broker's. A message that is moved, copied or retried gets another.
    id: u64,
    /// Its `JMSMessageID`.
    message_id: String,
    sent_at: Option<u64>,
    expires_at: Option<u64>,
    priority: u8,
    is_durable: bool,
    /// The deliveries from this queue that were not acknowledged.
    delivery_count: u32,
    size_bytes: u64,
    correlation_id: Option<String>,
    r#type: Option<String>,
    body_kind: BodyKind,
    /// The first 256 characters, if it is text and not large.
    preview: Option<String>,
    dead_letter: Option<DeadLetter>,
}

#[derive(Serialize, ToSchema)]
struct DeadLetter {
    cause: String,
    origin: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Message {
    #[serde(flatten)]
    row: MessageRow,
    /// The one that it came by.
    protocol: &'static str,
    /// As in `queue://replies`.
    reply_to: Option<String>,
    group: Option<String>,
    user: Option<String>,
    properties: Vec<NamedValue>,
    /// Whether they are more than 256 KiB, and are cut short.
    are_properties_cut: bool,
    body: MessageBody,
}

impl MessageRow {
    fn new(
        (id, size_bytes, delivery_count): (MessageId, u64, u32),
        message: &Neutral,
        marks: Option<DeadLetterMarks>,
    ) -> Self {
        Self {
            id: id.0,
            message_id: message.shown_id().to_owned(),
            sent_at: message.timestamp.or(message.arrived_at).map(Timestamp::unix_ms),
            expires_at: message.header.expires_at.map(Timestamp::unix_ms),
            priority: message.header.priority.level(),
            is_durable: message.header.durable,
            delivery_count,
            size_bytes,
            correlation_id: message.correlation_id.clone(),
            r#type: message.type_name.clone(),
            body_kind: BodyKind::of(&message.body),
            preview: content::preview(&message.body),
            dead_letter: marks.map(|it| DeadLetter { cause: it.cause, origin: it.origin }),
        }
    }
}

impl From<Glimpse> for MessageRow {
    fn from(it: Glimpse) -> Self {
        let row = Self::new((it.id, it.size_bytes, it.delivery_count), &it.message, it.dead_letter);
        // Without its body, a large message may look empty.
        let is_hidden = it.is_large && matches!(it.message.body, Body::Empty);
        Self {
            body_kind: if is_hidden { BodyKind::Bytes } else { row.body_kind },
            preview: row.preview.filter(|_| !it.is_large),
            ..row
        }
    }
}

/// Browse or search a queue, in the order of delivery
///
/// It includes the messages that consumers have, and does not count as a consumer.
#[utoipa::path(get, path = "/queues/{name}/messages", tag = "messages",
    params(("name" = String, Path), Conditions, Stretch),
    responses((status = OK, body = MessagePage)))]
async fn search_messages(
    active: Active,
    Path(name): Path<String>,
    Query(conditions): Query<Conditions>,
    Query(Stretch { limit, after }): Query<Stretch>,
) -> ApiResult<Json<MessagePage>> {
    let (limit, most) = (limit.unwrap_or(DEFAULT_LIMIT), Errand::MAX_BROWSED as u64);
    if !(1..=most).contains(&limit) {
        let problem = format!("`limit` is from 1 to {most}; use `after` for the rest");
        return Err(ApiError::bad_request(problem));
    }
    let no_cursor = || ApiError::bad_request("`after` is no cursor; give it a page's `next`");
    let after = after.map(|it| Cursor::parse(&it).ok_or_else(no_cursor)).transpose()?;
    let task = Task::Search(Choice { max: Some(limit), ..conditions.into_choice()? }, after);
    let (errand, started_at) = (errands::start(&active.broker, &name, task).await?, Instant::now());
    let report =
        errands::follow(errand, |it| it.examined > 0 && started_at.elapsed() > SEARCH_TIME);
    let Report::Page(glimpses, next) = report.await? else {
        return Err(ApiError::internal("a search has given no page"));
    };
    let items = glimpses.into_iter().map(MessageRow::from).collect();
    Ok(Json(MessagePage { items, next: next.map(|it| it.to_string()) }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Twin {
    /// Tells apart the dead letters of one message from several queues, which share their id.
    origin: Option<String>,
}

async fn find(active: &Active, queue: &str, id: &str, Twin { origin }: Twin) -> ApiResult<Whole> {
    let choice = id.parse().map_or_else(|_| Choice::jms_id(id), |it| Choice::id(MessageId(it)));
    let choice = Choice { origin, ..choice };
    let found = match errands::run(&active.broker, queue, Task::Read(choice)).await? {
        Report::Whole(mut found) => found.pop(),
        _ => None,
    };
    found.ok_or_else(|| {
        let (queue, id) = (Quoted(queue), Quoted(id));
        let problem = format!("the queue {queue} has no message {id}; it may have been consumed");
        ApiError::not_found("no_such_message", problem)
    })
}

/// A message, with its properties and the first 256 KiB of its body
#[utoipa::path(get, path = "/queues/{name}/messages/{id}", tag = "messages",
    params(("name" = String, Path), ("id" = String, Path, description = "Its `id` or `message_id`"), Twin),
    responses((status = OK, body = Message)))]
async fn show_message(
    active: Active,
    Path((name, id)): Path<(String, String)>,
    Query(twin): Query<Twin>,
) -> ApiResult<Json<Message>> {
    let Whole { id, size_bytes, delivery_count, protocol, dead_letter, message, .. } =
        find(&active, &name, &id, twin).await?;
    let row = MessageRow::new((id, size_bytes, delivery_count), &message, dead_letter);
    let mut allowance = Allowance::for_showing();
    Ok(Json(Message {
        row,
        protocol,
        reply_to: message.reply_to.map(|it| it.to_uri()),
        group: message.group,
        user: message.user,
        properties: allowance.properties(&message.properties),
        are_properties_cut: allowance.is_spent,
        body: MessageBody::of(message.body, &active.broker).await?,
    }))
}

/// All of a message's body
///
/// A text is in UTF-8, and a map or a stream is its `entries` in JSON.
#[utoipa::path(get, path = "/queues/{name}/messages/{id}/body", tag = "messages",
    params(("name" = String, Path), ("id" = String, Path, description = "Its `id` or `message_id`"), Twin),
    responses((status = OK, content_type = "application/octet-stream")))]
async fn download_message_body(
    active: Active,
    Path((name, id)): Path<(String, String)>,
    Query(twin): Query<Twin>,
) -> ApiResult<impl IntoResponse> {
    let Whole { id, message, .. } = find(&active, &name, &id, twin).await?;
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"message-{}\"", id.0)),
    ];
    Ok((headers, blocking(move || content::raw(message.body, &active.broker)).await?))
}
