//! Work that outlasts its request: its progress, its end and its cancelling.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use axum::http::StatusCode;
use ferrymq_broker::{BrokerError, DeadLetterGroup, Disposal, Progress, Quoted, Report, Task};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::time::timeout;
use tracing::Instrument;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use super::paging::{Cell, Column, Page, Paging};
use crate::access::Caller;
use crate::errands;
use crate::error::{ApiError, ApiResult};
use crate::extract::{Json, Path, Query};
use crate::history::now_ms;
use crate::stage::Active;

/// Both hold apart for those that change something and those that only read, so that no viewer
/// keeps an admin from working.
const MAX_RUNNING: usize = 8;
const MAX_REMEMBERED: usize = 50;
const MAX_WAIT_MS: u64 = 30_000;

#[derive(Clone, Serialize, ToSchema)]
pub(super) struct Operation {
    id: u64,
    /// `move`, `copy`, `retry`, `delete`, `purge`, `count` or `summarize`.
    kind: &'static str,
    queue: String,
    to: Option<String>,
    selector: Option<String>,
    user: String,
    /// `running`, `done`, `failed` or `cancelled`. What it has `affected` stays so in any case.
    state: &'static str,
    started_at: u64,
    ended_at: Option<u64>,
    /// The messages within its reach as it started.
    total: u64,
    examined: u64,
    /// Those that it has counted, or whose change is durable.
    affected: u64,
    /// Those that were chosen, and stay as they are.
    skipped: u64,
    /// Of the first of those.
    skip_cause: Option<String>,
    /// Why it waits for room in its target.
    held_back: Option<String>,
    error: Option<String>,
    /// Of a summary, the largest first.
    groups: Option<Vec<CauseGroup>>,
}

/// Messages that are no dead letters have the empty cause and origin.
#[derive(Clone, Serialize, ToSchema)]
struct CauseGroup {
    /// With `#` for each id and number.
    cause: String,
    origin: String,
    count: u64,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Patience {
    /// How long the answer may wait for the operation's end.
    #[param(default = 0, maximum = 30000)]
    wait_ms: Option<u64>,
}

struct Record {
    operation: watch::Sender<Operation>,
    only_reads: bool,
    is_cancelled: AtomicBool,
}

#[derive(Default)]
struct Registry {
    last_id: AtomicU64,
    /// The oldest first.
    records: Mutex<VecDeque<Arc<Record>>>,
}

const COLUMNS: &[Column<Operation>] = &[
    ("id", |it| Cell::Number(it.id)),
    ("kind", |it| Cell::Text(it.kind)),
    ("queue", |it| Cell::Text(&it.queue)),
    ("user", |it| Cell::Text(&it.user)),
    ("state", |it| Cell::Text(it.state)),
    ("started_at", |it| Cell::Number(it.started_at)),
    ("affected", |it| Cell::Number(it.affected)),
];

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_operations)).routes(routes!(show_operation, cancel_operation))
}

impl Operation {
    fn new(id: u64, queue: String, task: &Task, user: String) -> Self {
        let (kind, choice, to) = match task {
            Task::DisposeAll(choice, Disposal::MoveTo(to)) => ("move", Some(choice), Some(to)),
            Task::DisposeAll(choice, Disposal::CopyTo(to)) => ("copy", Some(choice), Some(to)),
            Task::DisposeAll(choice, Disposal::Retry) => ("retry", Some(choice), None),
            Task::DisposeAll(choice, Disposal::Remove) => ("delete", Some(choice), None),
            Task::Tally(choice) => ("count", Some(choice), None),
            Task::Summarize(choice) => ("summarize", Some(choice), None),
            _ => ("purge", None, None),
        };
        Self {
            id,
            kind,
            queue,
            to: to.cloned(),
            selector: choice.and_then(|it| Some(it.selector.as_ref()?.text().to_owned())),
            user,
            state: "running",
            started_at: now_ms(),
            ended_at: None,
            total: 0,
            examined: 0,
            affected: 0,
            skipped: 0,
            skip_cause: None,
            held_back: None,
            error: None,
            groups: None,
        }
    }

    fn note(&mut self, progress: &Progress) {
        (self.total, self.examined) = (progress.total, progress.examined);
        (self.affected, self.skipped) = (progress.affected, progress.skipped);
        self.skip_cause = progress.skip_cause.as_ref().map(ToString::to_string);
        self.held_back = progress.held_back.as_ref().map(ToString::to_string);
    }

    fn end(&mut self, outcome: Result<Report, BrokerError>, is_cancelled: bool) {
        (self.ended_at, self.held_back) = (Some(now_ms()), None);
        self.state = if is_cancelled { "cancelled" } else { "done" };
        match outcome {
            Ok(Report::Groups(groups)) => {
                let group =
                    |DeadLetterGroup { cause, origin, count }| CauseGroup { cause, origin, count };
                self.groups = Some(groups.into_iter().map(group).collect());
                let most = DeadLetterGroup::MAX_COUNT;
                self.skip_cause = (self.skipped > 0)
                    .then(|| format!("there are over {most} groups; narrow it with a selector"));
            }
            Ok(_) => {}
            Err(cause) => (self.state, self.error) = ("failed", Some(cause.to_string())),
        }
    }

    /// For the audit log.
    fn purpose(&self, task: &Task) -> String {
        let mut text = format!("to {} messages of the queue {}", self.kind, Quoted(&self.queue));
        let Task::DisposeAll(choice, _) = task else { return text };
        let parts = [("to", &self.to), ("by the selector", &self.selector)].into_iter();
        for (label, part) in
            parts.chain([("of the cause", &choice.cause), ("from", &choice.origin)])
        {
            text.extend(part.as_deref().map(|it| format!(" {label} {}", Quoted(it))));
        }
        if !choice.ids.is_empty() {
            text +=
                &format!(" with the ids {:?}", Vec::from_iter(choice.ids.iter().map(|it| it.0)));
        }
        text + &choice.max.map(|it| format!(", at most {it}")).unwrap_or_default()
    }
}

impl Record {
    fn is_running(&self) -> bool {
        self.operation.borrow().ended_at.is_none()
    }

    async fn after(&self, wait_ms: u64) -> Operation {
        let mut changes = self.operation.subscribe();
        let end = async { changes.wait_for(|it| it.ended_at.is_some()).await.is_ok() };
        let _ = timeout(Duration::from_millis(wait_ms.min(MAX_WAIT_MS)), end).await;
        self.operation.borrow().clone()
    }
}

impl Registry {
    fn add(&self, record: &Arc<Record>) -> ApiResult<()> {
        let mut records = self.records.lock();
        let is_alike = |it: &Arc<Record>| it.only_reads == record.only_reads;
        if records.iter().filter(|it| is_alike(it) && it.is_running()).count() >= MAX_RUNNING {
            let problem = format!(
                "{MAX_RUNNING} such operations are running, which is the limit; wait for one, or \
                 cancel it"
            );
            return Err(ApiError::new(
                StatusCode::TOO_MANY_REQUESTS,
                "too_many_operations",
                problem,
            ));
        }
        if records.iter().filter(|it| is_alike(it)).count() >= MAX_REMEMBERED {
            let oldest = records.iter().position(|it| is_alike(it) && !it.is_running());
            oldest.and_then(|index| records.remove(index));
        }
        records.push_back(Arc::clone(record));
        Ok(())
    }

    fn find(&self, id: u64) -> ApiResult<Arc<Record>> {
        let found = self.records.lock().iter().find(|it| it.operation.borrow().id == id).cloned();
        found.ok_or_else(|| {
            let problem = format!(
                "there is no operation {id}; only the last {MAX_REMEMBERED} since the start are kept"
            );
            ApiError::not_found("no_such_operation", problem)
        })
    }
}

pub(super) type Accepted = ApiResult<(StatusCode, Json<Operation>)>;

/// It goes on whatever becomes of the request.
pub(super) async fn begin(
    (active, caller, patience): (Active, Caller, Patience),
    queue: String,
    task: Task,
) -> Accepted {
    let mut named = vec![&queue];
    if let Task::DisposeAll(_, Disposal::MoveTo(to) | Disposal::CopyTo(to)) = &task {
        named.push(to);
    }
    if let Some(missing) = named.into_iter().find(|it| active.broker.queue_info(it).is_none()) {
        return Err(BrokerError::NoSuchQueue(missing.clone()).into());
    }
    let registry = active.shared::<Registry>();
    let id = registry.last_id.fetch_add(1, Relaxed) + 1;
    let operation = Operation::new(id, queue.clone(), &task, caller.user.clone());
    let (purpose, only_reads) =
        (operation.purpose(&task), matches!(task, Task::Tally(_) | Task::Summarize(_)));
    let operation = watch::Sender::new(operation);
    let record = Arc::new(Record { operation, only_reads, is_cancelled: AtomicBool::new(false) });
    registry.add(&record)?;
    if !only_reads {
        caller.audit(format_args!("started the operation {id}, {purpose}"));
    }
    let (broker, watched) = (Arc::clone(&active.broker), Arc::clone(&record));
    let work = async move {
        let Record { operation, is_cancelled, .. } = &*watched;
        let watch = |progress: &Progress| {
            operation.send_modify(|it| it.note(progress));
            is_cancelled.load(Relaxed)
        };
        let outcome = match errands::start(&broker, &queue, task).await {
            Ok(errand) => errands::follow(errand, watch).await,
            Err(cause) => Err(cause),
        };
        operation.send_modify(|it| it.end(outcome, is_cancelled.load(Relaxed)));
        let Operation { state, affected, skipped, error, .. } = &*operation.borrow();
        let cause = error.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
        if !only_reads {
            caller.audit(format_args!(
                "changed {affected} message(s) and skipped {skipped} in the operation {id} ({state}{cause})"
            ));
        }
    };
    tokio::spawn(work.in_current_span());
    Ok((StatusCode::ACCEPTED, Json(record.after(patience.wait_ms.unwrap_or(0)).await)))
}

/// Those that are running, and the last that have ended
#[utoipa::path(get, path = "/operations", tag = "operations", params(Paging),
    responses((status = OK, body = Page<Operation>)))]
async fn list_operations(
    active: Active,
    Query(paging): Query<Paging>,
) -> ApiResult<Json<Page<Operation>>> {
    let registry = active.shared::<Registry>();
    let rows: Vec<_> =
        registry.records.lock().iter().map(|it| it.operation.borrow().clone()).collect();
    paging.apply(rows, COLUMNS).map(Json)
}

/// An operation's progress, or its outcome
#[utoipa::path(get, path = "/operations/{id}", tag = "operations",
    params(("id" = u64, Path), Patience), responses((status = OK, body = Operation)))]
async fn show_operation(
    active: Active,
    Path(id): Path<u64>,
    Query(patience): Query<Patience>,
) -> ApiResult<Json<Operation>> {
    let record = active.shared::<Registry>().find(id)?;
    Ok(Json(record.after(patience.wait_ms.unwrap_or(0)).await))
}

/// Cancel an operation
///
/// What it has done stays so. The answer waits for its last batch.
#[utoipa::path(delete, path = "/operations/{id}", tag = "operations", params(("id" = u64, Path)),
    responses((status = OK, body = Operation)))]
async fn cancel_operation(
    active: Active,
    caller: Caller,
    Path(id): Path<u64>,
) -> ApiResult<Json<Operation>> {
    let record = active.shared::<Registry>().find(id)?;
    if record.is_running() && !record.is_cancelled.swap(true, Relaxed) {
        caller.audit(format_args!("cancelled the operation {id}"));
    }
    Ok(Json(record.after(MAX_WAIT_MS).await))
}
