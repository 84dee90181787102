//! Work that the broker does by itself once it is asked: following it, and cancelling it.

use std::io::IsTerminal;

use hyper::Method;
use serde_json::Value;

use super::api::{Api, Path};
use super::listing::Listing;
use super::text::{self, Column, cell, items};
use crate::Outcome;
use crate::connecting::Interruption;
use crate::data::words::count;
use crate::perf::ProgressLine;

const COLUMNS: &[Column] = &[
    ("ID", "id"),
    ("KIND", "kind"),
    ("QUEUE", "queue"),
    ("TO", "to"),
    ("STATE", "state"),
    ("EXAMINED", "examined"),
    ("OF", "total"),
    ("AFFECTED", "affected"),
    ("SKIPPED", "skipped"),
    ("STARTED", "started_at"),
    ("USER", "user"),
];
const GROUP_COLUMNS: &[Column] = &[("MESSAGES", "count"), ("ORIGIN", "origin"), ("CAUSE", "cause")];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Lists those that run, and the last that have ended.
    List(Listing),
    /// Shows one's progress until it ends. Ctrl-C leaves it running.
    Follow {
        /// As `list` shows it.
        id: u64,
    },
    /// Ends one early. What it has done stays so.
    Cancel {
        /// As `list` shows it.
        id: u64,
    },
}

#[derive(clap::Args)]
pub struct Patience {
    /// Leaves it to the broker, and prints the id for `operation follow`.
    #[arg(long)]
    pub no_wait: bool,
}

impl Command {
    pub async fn run(self, api: &Api) -> Outcome {
        match self {
            Self::List(listing) => listing.run(api, Path::new("operations"), COLUMNS).await,
            Self::Follow { id } => {
                let operation = api.get(Path::of("operations", id)).await?;
                conclude(api, &follow(api, operation).await?).await
            }
            Self::Cancel { id } => {
                let ended = api.call(Method::DELETE, Path::of("operations", id), None).await?;
                api.print(&ended, || format!("{}: {}", cell("", &ended["state"]), deeds(&ended)))
                    .await
            }
        }
    }
}

impl Patience {
    /// Starts one, by a POST if there is a `body`. It fails unless that does all that it was asked.
    pub async fn perform(&self, api: &Api, path: Path, body: Option<Value>) -> Outcome {
        // From before the start, so that no Ctrl-C leaves it running unseen.
        let mut interruption = Interruption::listen()?;
        let named =
            body.as_ref().filter(|it| it["max"].is_null()).map_or(0, |it| items(&it["ids"]).len());
        let started =
            api.call(if body.is_some() { Method::POST } else { Method::GET }, path, body).await?;
        let id = cell("", &started["id"]);
        if self.no_wait {
            return api.print(&started, || format!("{id}\n")).await;
        }
        let lost = |cause| {
            format!("{cause}; the operation may still run, so see `ferrymq operation follow {id}`")
        };
        let ended = tokio::select! {
            ended = follow(api, started) => ended.map_err(lost)?,
            () = interruption.wait() => tokio::select! {
                ended = api.call(Method::DELETE, Path::of("operations", &id), None) => ended.map_err(lost)?,
                () = interruption.wait() => return Err(lost("the cancelling was not awaited".into()).into()),
            },
        };
        conclude(api, &ended).await?;
        match (named as u64).saturating_sub(ended["affected"].as_u64().unwrap_or(0)) {
            0 => Ok(()),
            missed => Err(format!(
                "{missed} of the ids named no such message that waits there; a consumer may have it"
            )
            .into()),
        }
    }
}

async fn follow(api: &Api, mut operation: Value) -> Outcome<Value> {
    let wait_ms = if std::io::stderr().is_terminal() { 250 } else { 2000 };
    let path = Path::of("operations", &operation["id"]).with("wait_ms", Some(wait_ms));
    let mut line = ProgressLine::new();
    while operation["state"] == "running" {
        operation = api.get(path.clone()).await?;
        let [kind, examined, total, affected, held_back] =
            ["kind", "examined", "total", "affected", "held_back"]
                .map(|it| cell(it, &operation[it]));
        if operation["state"] == "running" {
            let waits = operation["held_back"].as_str().map(|_| format!("; it waits: {held_back}"));
            let waits = waits.unwrap_or_default();
            line.show(&format!("{kind}: {examined} of {total} examined, {affected} done{waits}"));
        }
    }
    Ok(operation)
}

fn deeds(operation: &Value) -> String {
    let affected = operation["affected"].as_u64().unwrap_or(0);
    let verb = match operation["kind"].as_str().unwrap_or_default() {
        "count" => return format!("{affected}\n"),
        "summarize" => return text::table(GROUP_COLUMNS, items(&operation["groups"])),
        "move" => "moved",
        "copy" => "copied",
        "retry" => "retried",
        _ => "deleted",
    };
    format!("{verb} {}\n", count(affected, "message"))
}

async fn conclude(api: &Api, ended: &Value) -> Outcome {
    api.print(ended, || deeds(ended)).await?;
    let of = |field| cell(field, &ended[field]);
    match (ended["state"].as_str(), ended["skipped"].as_u64().unwrap_or(0)) {
        (Some("done"), 0) => Ok(()),
        (Some("done"), skipped) => {
            Err(format!("skipped {}: {}", count(skipped, "message"), of("skip_cause")).into())
        }
        (Some("failed"), _) => Err(of("error").into()),
        (Some("cancelled"), _) => Err("it was cancelled; what it had done stays so".into()),
        _ => Err(format!("it has yet to end; see `ferrymq operation follow {}`", of("id")).into()),
    }
}
