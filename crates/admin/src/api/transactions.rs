//! XA transactions that are prepared, and wait for their manager's decision.

use axum::http::StatusCode;
use ferrymq_broker::{Errand, PreparedBranch, Report};
use ferrymq_message::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use super::paging::{Cell, Column, Page, Paging};
use crate::access::Caller;
use crate::errands;
use crate::error::{ApiError, ApiResult};
use crate::extract::{Json, Path, Query, blocking};
use crate::stage::Active;

#[derive(Serialize, ToSchema)]
struct Transaction {
    id: u64,
    format_id: i32,
    /// In hexadecimal, like `branch`.
    global_id: String,
    branch: String,
    /// `prepared`.
    state: &'static str,
    /// Who began it, if that was with a login.
    user: Option<String>,
    /// Null if that was before the broker's start.
    prepared_at: Option<u64>,
    sends: u64,
    acknowledgements: u64,
}

impl From<PreparedBranch> for Transaction {
    fn from(it: PreparedBranch) -> Self {
        let hex = |bytes: &[u8]| String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")));
        Self {
            id: it.id.0,
            format_id: it.xid.format,
            global_id: hex(&it.xid.global),
            branch: hex(&it.xid.branch),
            state: "prepared",
            user: it.user,
            prepared_at: it.prepared_at.map(Timestamp::unix_ms),
            sends: it.sends,
            acknowledgements: it.acknowledgements,
        }
    }
}

const COLUMNS: &[Column<Transaction>] = &[
    ("id", |it| Cell::Number(it.id)),
    ("global_id", |it| Cell::Text(&it.global_id)),
    ("branch", |it| Cell::Text(&it.branch)),
    ("user", |it| it.user.as_deref().into()),
    ("prepared_at", |it| it.prepared_at.into()),
    ("sends", |it| Cell::Number(it.sends)),
    ("acknowledgements", |it| Cell::Number(it.acknowledgements)),
];

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_transactions))
        .routes(routes!(commit_transaction))
        .routes(routes!(roll_back_transaction))
}

/// Prepared XA transactions
#[utoipa::path(get, path = "/transactions", tag = "transactions", params(Paging),
    responses((status = OK, body = Page<Transaction>)))]
async fn list_transactions(
    active: Active,
    Query(paging): Query<Paging>,
) -> ApiResult<Json<Page<Transaction>>> {
    let rows = move || active.broker.prepared_transactions().into_iter().map(Transaction::from);
    blocking(move || paging.apply(Vec::from_iter(rows()), COLUMNS)).await?.map(Json)
}

/// Commit one in its manager's place, who then finds it unknown
#[utoipa::path(post, path = "/transactions/{id}/commit", tag = "transactions",
    params(("id" = u64, Path)), responses((status = NO_CONTENT)))]
async fn commit_transaction(
    active: Active,
    caller: Caller,
    Path(id): Path<u64>,
) -> ApiResult<StatusCode> {
    resolve(active, caller, id, true).await
}

/// Roll one back in its manager's place, who then finds it unknown
#[utoipa::path(post, path = "/transactions/{id}/rollback", tag = "transactions",
    params(("id" = u64, Path)), responses((status = NO_CONTENT)))]
async fn roll_back_transaction(
    active: Active,
    caller: Caller,
    Path(id): Path<u64>,
) -> ApiResult<StatusCode> {
    resolve(active, caller, id, false).await
}

async fn resolve(active: Active, caller: Caller, id: u64, commits: bool) -> ApiResult<StatusCode> {
    let unknown = || {
        let problem = format!("there is no prepared transaction {id}; it may have been decided");
        ApiError::not_found("no_such_transaction", problem)
    };
    let branch = active.broker.prepared_transactions().into_iter().find(|it| it.id.0 == id);
    let PreparedBranch { id, xid, .. } = branch.ok_or_else(unknown)?;
    let report = errands::finish(move || Errand::resolve(&active.broker, id, commits)).await?;
    let Report::Found(true) = report else { return Err(unknown()) };
    let deed = if commits { "committed" } else { "rolled back" };
    caller.audit(format_args!("{deed} the prepared XA transaction {xid}"));
    Ok(StatusCode::NO_CONTENT)
}
