//! The part of `ferrymq queue` that is about single messages, or those that a selector chooses.

use std::io::IsTerminal;

use hyper::Method;
use serde_json::{Value, json};

use super::api::{Api, Path};
use super::listing::PAGE_ROWS;
use super::operation::Patience;
use super::text::{self, Column, cell, items};
use super::{Consent, queue};
use crate::Outcome;
use crate::printer::{for_terminal, write_out};

const COLUMNS: &[Column] = &[
    ("ID", "id"),
    ("SENT", "sent_at"),
    ("SIZE", "size_bytes"),
    ("DELIVERIES", "delivery_count"),
    ("KIND", "body_kind"),
    ("BODY", "preview"),
    ("ORIGIN", "dead_letter.origin"),
    ("CAUSE", "dead_letter.cause"),
];
const VALUE_COLUMNS: &[Column] = &[("NAME", "name"), ("TYPE", "type"), ("VALUE", "value")];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Lists a queue's messages with their ids, and leaves them there.
    Browse {
        /// As `queue list` names it.
        queue: String,
        #[command(flatten)]
        conditions: Conditions,
        /// The most to list.
        #[arg(long, short = 'n', default_value_t = 50)]
        limit: usize,
    },
    /// Shows one message, with its properties and the start of its body.
    Show {
        /// As `queue list` names it.
        queue: String,
        /// As `browse` lists it, or its JMSMessageID.
        id: String,
        /// Prints all of its body, and nothing else.
        #[arg(long)]
        body: bool,
    },
    /// Counts the messages that meet the conditions.
    Count {
        /// As `queue list` names it.
        queue: String,
        #[command(flatten)]
        conditions: Conditions,
    },
    /// Groups dead letters by their cause and origin.
    Causes {
        /// As `queue list` names it.
        queue: String,
        #[command(flatten)]
        conditions: Conditions,
    },
    /// Moves waiting messages to another queue.
    Move(Transfer),
    /// Copies waiting messages to another queue.
    Copy(Transfer),
    /// Sends dead letters back to the queues that they came from.
    Retry {
        /// As `queue list` names it.
        queue: String,
        #[command(flatten)]
        choice: Choice,
    },
    /// Deletes waiting messages.
    Remove {
        /// As `queue list` names it.
        queue: String,
        #[command(flatten)]
        choice: Choice,
        #[command(flatten)]
        consent: Consent,
    },
}

#[derive(clap::Args)]
pub struct Conditions {
    /// Only those that match this JMS selector.
    #[arg(long)]
    selector: Option<String>,
    /// Only dead letters of this cause, as `causes` lists it.
    #[arg(long)]
    cause: Option<String>,
    /// Only dead letters that came from here, likewise.
    #[arg(long)]
    origin: Option<String>,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("chosen").required(true).multiple(true)
    .args(["ids", "selector", "cause", "origin", "all"]))]
pub struct Choice {
    /// Only those with these ids, as `browse` lists them.
    #[arg(long = "id", value_name = "ID", value_delimiter = ',')]
    ids: Vec<u64>,
    #[command(flatten)]
    conditions: Conditions,
    /// Every one.
    #[arg(long, conflicts_with_all = ["ids", "selector", "cause", "origin"])]
    all: bool,
    /// Only the first so many.
    #[arg(long, value_name = "COUNT")]
    max: Option<u64>,
    #[command(flatten)]
    patience: Patience,
}

#[derive(clap::Args)]
pub struct Transfer {
    /// As `queue list` names it.
    queue: String,
    /// It must exist.
    to: String,
    #[command(flatten)]
    choice: Choice,
}

impl Conditions {
    fn narrow(self, path: Path) -> Path {
        path.with("selector", self.selector).with("cause", self.cause).with("origin", self.origin)
    }
}

impl Choice {
    async fn apply(self, api: &Api, queue: &str, verb: &str, to: Option<String>) -> Outcome {
        let Self {
            mut ids,
            conditions: Conditions { selector, cause, origin },
            all,
            max,
            patience,
        } = self;
        ids.sort_unstable();
        ids.dedup();
        let body = json!({
            "ids": Some(ids).filter(|it| !it.is_empty()),
            "selector": selector, "cause": cause, "origin": origin, "all": all, "max": max, "to": to,
        });
        patience.perform(api, queue::path(queue).then("messages").then(verb), Some(body)).await
    }
}

impl Command {
    pub async fn run(self, api: &Api) -> Outcome {
        let survey = async |queue: String, conditions: Conditions, what| {
            let path = conditions.narrow(queue::path(&queue).then(what));
            Patience { no_wait: false }.perform(api, path, None).await
        };
        match self {
            Self::Browse { queue, conditions, limit } => {
                browse(api, conditions.narrow(queue::path(&queue).then("messages")), limit).await
            }
            Self::Show { queue, id, body } => {
                let path = queue::path(&queue).then("messages").then_name(id);
                if body {
                    return print_body(api, path.then("body")).await;
                }
                let message = api.get(path).await?;
                api.print(&message, || describe(message.clone())).await
            }
            Self::Count { queue, conditions } => survey(queue, conditions, "messages/count").await,
            Self::Causes { queue, conditions } => {
                survey(queue, conditions, "dead-letters/summarize").await
            }
            Self::Move(it) => it.choice.apply(api, &it.queue, "move", Some(it.to)).await,
            Self::Copy(it) => it.choice.apply(api, &it.queue, "copy", Some(it.to)).await,
            Self::Retry { queue, choice } => choice.apply(api, &queue, "retry", None).await,
            Self::Remove { queue, choice, consent } => {
                let which = if choice.all && choice.max.is_none() { "all" } else { "the chosen" };
                let from = queue::described(api, &queue).await?;
                consent.ask(api, &format!("delete {which} messages of {from}"))?;
                choice.apply(api, &queue, "delete", None).await
            }
        }
    }
}

/// A search that takes long comes in several answers, some of which may be empty.
async fn browse(api: &Api, path: Path, limit: usize) -> Outcome {
    let (mut rows, mut left, mut after) = (Vec::new(), limit, None);
    while left > 0 {
        let page =
            path.clone().with("limit", Some(left.min(PAGE_ROWS))).with("after", after.take());
        let page = api.get(page).await?;
        let found = items(&page["items"]);
        left = left.saturating_sub(found.len());
        if !api.wants_json {
            rows.extend_from_slice(found);
        } else if !write_out(String::from_iter(found.iter().map(text::json_line)).as_bytes())
            .await?
        {
            return Ok(());
        }
        after = page["next"].as_str().map(str::to_owned);
        if after.is_none() {
            break;
        }
    }
    let has_dead_letters = rows.iter().any(|it| !it["dead_letter"].is_null());
    api.print_rows(&COLUMNS[..COLUMNS.len() - if has_dead_letters { 0 } else { 2 }], &rows).await?;
    if after.is_some() {
        crate::warn(format_args!("these are the first {limit}; raise --limit for more"));
    }
    Ok(())
}

fn describe(mut message: Value) -> String {
    let mut take =
        |field| message.as_object_mut().and_then(|it| it.remove(field)).unwrap_or_default();
    let [properties, body, _] = ["properties", "body", "preview"].map(&mut take);
    let values = |list: &Value| match items(list) {
        [] => String::new(),
        list => format!("\n{}", text::table(VALUE_COLUMNS, list)),
    };
    let content = match (body["text"].as_str(), body["base64"].is_string()) {
        (Some(text), _) => format!("\n{}\n", for_terminal(text.as_bytes())),
        (None, true) => format!("\nIn Base64: {}\n", cell("", &body["base64"])),
        (None, false) => values(&body["entries"]),
    };
    let rest = if body["is_cut"] == true { "\nIt goes on; --body prints all of it.\n" } else { "" };
    format!("{}{}{content}{rest}", text::fields(&message), values(&properties))
}

async fn print_body(api: &Api, path: Path) -> Outcome {
    let is_terminal = std::io::stdout().is_terminal();
    let mut content = api.open(Method::GET, path, None).await?;
    while let Some(part) = api.next_part(&mut content).await? {
        let part = if is_terminal { for_terminal(&part).into() } else { part };
        if !write_out(&part).await? {
            break;
        }
    }
    Ok(())
}
