//! What an operator does to a queue, or to many of its messages at once.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use ferrymq_broker::{Choice, Disposal, Errand, Quoted, Task};
use ferrymq_message::MessageId;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use super::messages::Conditions;
use super::operations::{self, Accepted, Operation, Patience};
use crate::access::Caller;
use crate::error::{ApiError, ApiResult};
use crate::extract::{Json, Path, Query};
use crate::stage::Active;
use crate::{Admin, errands};

const MAX_IDS: usize = 1000;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(pause_queue))
        .routes(routes!(resume_queue))
        .routes(routes!(purge_queue))
        .routes(routes!(move_messages))
        .routes(routes!(copy_messages))
        .routes(routes!(retry_messages))
        .routes(routes!(delete_messages))
        .routes(routes!(count_messages, count_chosen_messages))
        .routes(routes!(summarize_dead_letters))
}

/// The messages that meet every condition. Without any but blank ones, say `all`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Selection {
    #[schema(min_items = 1, max_items = 1000)]
    ids: Option<Vec<u64>>,
    /// A JMS selector, which may also use Artemis's names.
    selector: Option<String>,
    /// That of a dead letter, whatever ids and numbers are in it.
    cause: Option<String>,
    /// Where a dead letter came from.
    origin: Option<String>,
    all: Option<bool>,
    /// For a move or a copy: a queue that exists.
    to: Option<String>,
    /// Only the first so many.
    max: Option<u64>,
}

impl Selection {
    fn take_target(&mut self) -> ApiResult<String> {
        self.to.take().ok_or_else(|| ApiError::bad_request("`to` is missing; name a queue in it"))
    }

    fn into_choice(self) -> ApiResult<Choice> {
        let Self { ids, selector, cause, origin, all, to, max } = self;
        // An unset variable in a script must not choose more than was meant.
        let is_told = |text: &Option<String>| text.as_ref().is_some_and(|it| !it.trim().is_empty());
        let has_condition = ids.is_some() || [&selector, &cause, &origin].into_iter().any(is_told);
        let has_blank_selector = selector.is_some() && !is_told(&selector);
        let choice = Conditions { selector, cause, origin }.into_choice()?;
        let problem = if to.is_some() {
            "`to` is only for a move or a copy; leave it out".to_owned()
        } else if ids.as_ref().is_some_and(|it| !(1..=MAX_IDS).contains(&it.len())) {
            format!("`ids` must have from 1 to {MAX_IDS}; use a selector for more")
        } else if has_blank_selector && all != Some(true) {
            "`selector` is blank; write one, leave it out, or set `all`".into()
        } else if !has_condition && all != Some(true) {
            "no messages are chosen; give `ids`, `selector`, `cause` or `origin`, or set `all`"
                .into()
        } else {
            let ids = ids.into_iter().flatten().map(MessageId).collect();
            return Ok(Choice { ids, max, ..choice });
        };
        Err(ApiError::bad_request(problem))
    }
}

/// Who starts an operation, and on which queue.
struct Order {
    context: (Active, Caller, Patience),
    queue: String,
}

impl FromRequestParts<Admin> for Order {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, admin: &Admin) -> ApiResult<Self> {
        let active = Active::from_request_parts(parts, admin).await?;
        let caller = Caller::from_request_parts(parts, admin).await?;
        let Query(patience) = Query::from_request_parts(parts, admin).await?;
        let Path(queue) = Path::from_request_parts(parts, admin).await?;
        Ok(Self { context: (active, caller, patience), queue })
    }
}

impl Order {
    async fn begin(self, task: Task) -> Accepted {
        operations::begin(self.context, self.queue, task).await
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct PauseTerms {
    /// Otherwise a restart leaves it paused.
    #[serde(default)]
    until_restart: bool,
}

/// Deliver nothing more from a queue, which still takes messages
#[utoipa::path(post, path = "/queues/{name}/pause", tag = "queues",
    params(("name" = String, Path), PauseTerms), responses((status = NO_CONTENT)))]
async fn pause_queue(
    active: Active,
    caller: Caller,
    Path(name): Path<String>,
    Query(terms): Query<PauseTerms>,
) -> ApiResult<StatusCode> {
    let (broker, queue) = (Arc::clone(&active.broker), name.clone());
    let pause = move || {
        broker.pause_queue(&queue, !terms.until_restart).and_then(|()| Errand::sync(&broker))
    };
    errands::finish(pause).await?;
    caller.audit(format_args!("paused the queue {}", Quoted(&name)));
    Ok(StatusCode::NO_CONTENT)
}

/// Deliver from a paused queue again
#[utoipa::path(post, path = "/queues/{name}/resume", tag = "queues",
    params(("name" = String, Path)), responses((status = NO_CONTENT)))]
async fn resume_queue(
    active: Active,
    caller: Caller,
    Path(name): Path<String>,
) -> ApiResult<StatusCode> {
    let (broker, queue) = (Arc::clone(&active.broker), name.clone());
    errands::finish(move || broker.resume_queue(&queue).and_then(|()| Errand::sync(&broker)))
        .await?;
    caller.audit(format_args!("resumed the queue {}", Quoted(&name)));
    Ok(StatusCode::NO_CONTENT)
}

/// Delete all that waits in a queue, which delivers nothing meanwhile
#[utoipa::path(post, path = "/queues/{name}/purge", tag = "messages",
    params(("name" = String, Path), Patience),
    responses((status = ACCEPTED, body = Operation)))]
async fn purge_queue(order: Order) -> Accepted {
    order.begin(Task::Purge).await
}

/// Move waiting messages to another queue
#[utoipa::path(post, path = "/queues/{name}/messages/move", tag = "messages",
    params(("name" = String, Path), Patience), request_body = Selection,
    responses((status = ACCEPTED, body = Operation)))]
async fn move_messages(order: Order, Json(mut selection): Json<Selection>) -> Accepted {
    let disposal = Disposal::MoveTo(selection.take_target()?);
    order.begin(Task::DisposeAll(selection.into_choice()?, disposal)).await
}

/// Copy waiting messages to another queue
#[utoipa::path(post, path = "/queues/{name}/messages/copy", tag = "messages",
    params(("name" = String, Path), Patience), request_body = Selection,
    responses((status = ACCEPTED, body = Operation)))]
async fn copy_messages(order: Order, Json(mut selection): Json<Selection>) -> Accepted {
    let disposal = Disposal::CopyTo(selection.take_target()?);
    order.begin(Task::DisposeAll(selection.into_choice()?, disposal)).await
}

/// Move dead letters back to the queues that they came from
#[utoipa::path(post, path = "/queues/{name}/messages/retry", tag = "messages",
    params(("name" = String, Path), Patience), request_body = Selection,
    responses((status = ACCEPTED, body = Operation)))]
async fn retry_messages(order: Order, Json(selection): Json<Selection>) -> Accepted {
    order.begin(Task::DisposeAll(selection.into_choice()?, Disposal::Retry)).await
}

/// Delete waiting messages
#[utoipa::path(post, path = "/queues/{name}/messages/delete", tag = "messages",
    params(("name" = String, Path), Patience), request_body = Selection,
    responses((status = ACCEPTED, body = Operation)))]
async fn delete_messages(order: Order, Json(selection): Json<Selection>) -> Accepted {
    order.begin(Task::DisposeAll(selection.into_choice()?, Disposal::Remove)).await
}

/// Count messages
///
/// The count is the operation's `affected`. This is a GET so that a viewer may ask.
#[utoipa::path(get, path = "/queues/{name}/messages/count", tag = "messages",
    params(("name" = String, Path), Conditions, Patience),
    responses((status = ACCEPTED, body = Operation)))]
async fn count_messages(order: Order, Query(conditions): Query<Conditions>) -> Accepted {
    order.begin(Task::Tally(conditions.into_choice()?)).await
}

/// Count the messages that the same body would move, copy, retry or delete
///
/// Unlike those, it includes the messages that consumers have.
#[utoipa::path(post, path = "/queues/{name}/messages/count", tag = "messages",
    params(("name" = String, Path), Patience), request_body = Selection,
    responses((status = ACCEPTED, body = Operation)))]
async fn count_chosen_messages(order: Order, Json(mut selection): Json<Selection>) -> Accepted {
    selection.to = None;
    order.begin(Task::Tally(selection.into_choice()?)).await
}

/// Group dead letters by cause and origin
///
/// The operation has `groups` once it has ended. This is a GET so that a viewer may ask.
#[utoipa::path(get, path = "/queues/{name}/dead-letters/summarize", tag = "messages",
    params(("name" = String, Path), Conditions, Patience),
    responses((status = ACCEPTED, body = Operation)))]
async fn summarize_dead_letters(order: Order, Query(conditions): Query<Conditions>) -> Accepted {
    order.begin(Task::Summarize(conditions.into_choice()?)).await
}
