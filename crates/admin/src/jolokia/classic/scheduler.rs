//! The JobScheduler MBean. Its times are those of the machine's time zone.

use std::ops::RangeInclusive;
use std::sync::Arc;

use ferrymq_broker::{Broker, Errand, JobInfo, JobQuery, Quoted, Report};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde_json::{Value as Json, json};

use super::{Class, null_argument};
use crate::errands::wait;
use crate::jolokia::fault::Fault;

const PAGE_SIZE: usize = 1000;
const ALWAYS: Span = 0..=u64::MAX;

type Span = RangeInclusive<u64>;

pub(super) const SCHEDULER: Class<Arc<Broker>> = Class {
    name: "org.apache.activemq.broker.jmx.JobSchedulerView",
    // A list fails only when the broker halts.
    attributes: &[&[
        ("int", "ScheduledMessageCount", |broker| broker.job_count().into()),
        ("String", "NextScheduleTime", |broker| {
            page(broker, 0, 1).ok().and_then(|it| Some(printed(it.first()?.due_ms))).into()
        }),
        ("TabularData", "NextScheduleJobs", |broker| next_jobs(broker).unwrap_or_default()),
        ("TabularData", "AllJobs", |broker| table(broker, ALWAYS).unwrap_or_default()),
    ]],
    operations: &[
        "TabularData getAllJobs(boolean includeDestinationName)
         TabularData getAllJobs(String start, String finish)
         TabularData getAllJobs(String start, String finish, boolean includeDestinationName)
         TabularData getNextScheduleJobs(boolean includeDestinationName)",
        "void removeJob(String jobId)
         void removeAllJobs()
         void removeAllJobs(String start, String finish)",
    ],
    call,
};

fn call(broker: &Arc<Broker>, operation: &str, arguments: &[Json]) -> Result<Json, Fault> {
    let span = || match arguments {
        [Json::String(start), Json::String(finish), ..] => Ok(parsed(start)?..=parsed(finish)?),
        [] | [Json::Bool(_)] => Ok(ALWAYS),
        _ => Err(null_argument(operation)),
    };
    match (operation, arguments) {
        ("getAllJobs", _) => return table(broker, span()?),
        ("getNextScheduleJobs", _) => return next_jobs(broker),
        ("removeJob", [Json::String(id)]) => _ = wait(Errand::remove_job(broker, id)?)?,
        ("removeAllJobs", _) => visit(broker, span()?, |job| {
            wait(Errand::remove_job(broker, &job.id)?)?;
            Ok(Step::Removed)
        })?,
        _ => return Err(null_argument(operation)),
    }
    Ok(Json::Null)
}

fn page(broker: &Arc<Broker>, offset: u64, limit: usize) -> Result<Vec<JobInfo>, Fault> {
    match wait(Errand::list_jobs(broker, JobQuery { search: String::new(), offset, limit })?)? {
        Report::Jobs(jobs, _) => Ok(jobs),
        _ => Ok(Vec::new()),
    }
}

enum Step {
    Kept,
    Removed,
    Enough,
}

/// In the order in which they are due, and no more of them than there are now.
fn visit(
    broker: &Arc<Broker>,
    span: Span,
    mut each: impl FnMut(&JobInfo) -> Result<Step, Fault>,
) -> Result<(), Fault> {
    let mut offset = 0;
    for _ in 0..broker.job_count().div_ceil(PAGE_SIZE) {
        for job in page(broker, offset, PAGE_SIZE)? {
            let step = match job.due_ms {
                due_ms if due_ms < *span.start() => Step::Kept,
                due_ms if due_ms > *span.end() => Step::Enough,
                _ => each(&job)?,
            };
            match step {
                Step::Kept => offset += 1,
                Step::Removed => {}
                Step::Enough => return Ok(()),
            }
        }
    }
    Ok(())
}

fn next_jobs(broker: &Arc<Broker>) -> Result<Json, Fault> {
    let due_ms = page(broker, 0, 1)?.first().map_or(0, |it| it.due_ms);
    table(broker, due_ms..=due_ms)
}

/// Of the first 1,000 in the span.
fn table(broker: &Arc<Broker>, span: Span) -> Result<Json, Fault> {
    let mut rows = serde_json::Map::new();
    visit(broker, span, |job| {
        let row = json!({
            "jobId": job.id,
            "destinationName": &*job.target.destination.address,
            "next": printed(job.due_ms),
            "delay": job.schedule.delay_ms,
            "period": job.schedule.period_ms,
            "repeat": job.repeats_left.map_or(-1, i64::from),
            "cronEntry": job.schedule.cron.as_deref().unwrap_or_default(),
        });
        rows.insert(job.id.clone(), row);
        Ok(if rows.len() < PAGE_SIZE { Step::Kept } else { Step::Enough })
    })?;
    Ok(rows.into())
}

fn printed(unix_ms: u64) -> String {
    let at = Timestamp::from_millisecond(unix_ms.cast_signed()).unwrap_or(Timestamp::MAX);
    TimeZone::system().to_datetime(at).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

fn parsed(text: &str) -> Result<u64, Fault> {
    let at = text.parse::<DateTime>().and_then(|it| TimeZone::system().to_timestamp(it));
    at.map(|it| it.as_millisecond().max(0).cast_unsigned()).map_err(|_| {
        Fault::malformed(format!("{} is no time; write yyyy-MM-dd HH:mm:ss", Quoted(text)))
    })
}
