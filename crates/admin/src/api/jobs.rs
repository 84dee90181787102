//! Messages that are scheduled for later.

use std::sync::Arc;

use axum::http::StatusCode;
use ferrymq_broker::{Errand, JobInfo, JobQuery, Quoted, Report};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use super::changes::Routing;
use super::paging::{Page, check_limit};
use crate::access::Caller;
use crate::errands;
use crate::error::{ApiError, ApiResult};
use crate::extract::{Json, Path, Query};
use crate::stage::Active;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct JobPaging {
    /// A part of the address, in either case.
    search: Option<String>,
    offset: Option<usize>,
    #[param(default = 50, maximum = 1000)]
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
struct Job {
    /// Its `scheduledJobId`.
    id: String,
    address: String,
    routing: Routing,
    due_at: u64,
    period_ms: Option<u64>,
    /// How many deliveries follow the next, or with `cron`, in the same run. Null is without end.
    repeats: Option<u32>,
    cron: Option<String>,
    size_bytes: u64,
}

impl From<JobInfo> for Job {
    fn from(job: JobInfo) -> Self {
        Self {
            id: job.id,
            address: job.target.destination.address.to_string(),
            routing: job.target.destination.routing.into(),
            due_at: job.due_ms,
            period_ms: Some(job.schedule.period_ms).filter(|it| *it > 0),
            repeats: job.repeats_left,
            cron: job.schedule.cron.map(String::from),
            size_bytes: job.size_bytes,
        }
    }
}

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_jobs)).routes(routes!(remove_job))
}

/// Scheduled messages, always in the order in which they are due
#[utoipa::path(get, path = "/jobs", tag = "jobs", params(JobPaging),
    responses((status = OK, body = Page<Job>)))]
async fn list_jobs(active: Active, Query(paging): Query<JobPaging>) -> ApiResult<Json<Page<Job>>> {
    let (offset, limit) = (paging.offset.unwrap_or(0), check_limit(paging.limit)?);
    let query =
        JobQuery { search: paging.search.unwrap_or_default(), offset: offset as u64, limit };
    match errands::follow(Errand::list_jobs(&active.broker, query)?, |_| false).await? {
        Report::Jobs(jobs, total) => {
            let items = jobs.into_iter().map(Job::from).collect();
            Ok(Json(Page { items, total: total as usize, offset }))
        }
        _ => Err(ApiError::internal("a listing has given no jobs")),
    }
}

/// Remove a scheduled message, with its repeats
#[utoipa::path(delete, path = "/jobs/{id}", tag = "jobs", params(("id" = String, Path)),
    responses((status = NO_CONTENT)))]
async fn remove_job(
    active: Active,
    caller: Caller,
    Path(id): Path<String>,
) -> ApiResult<StatusCode> {
    let (broker, job) = (Arc::clone(&active.broker), id.clone());
    let Report::Found(true) = errands::finish(move || Errand::remove_job(&broker, &job)).await?
    else {
        let problem = format!("there is no job {}; it may have been delivered", Quoted(&id));
        return Err(ApiError::not_found("no_such_job", problem));
    };
    caller.audit(format_args!("removed the scheduled job {}", Quoted(&id)));
    Ok(StatusCode::NO_CONTENT)
}
