//! `ferrymq queue`.

use hyper::Method;
use serde_json::json;

use super::api::{Api, Path};
use super::listing::Listing;
use super::operation::Patience;
use super::text::{Column, quoted};
use super::{Consent, DELETE, messages};
use crate::Outcome;
use crate::data::words::count;

const COLUMNS: &[Column] = &[
    ("QUEUE", "key"),
    ("MESSAGES", "messages"),
    ("SIZE", "size_bytes"),
    ("IN FLIGHT", "in_flight"),
    ("SCHEDULED", "scheduled"),
    ("CONSUMERS", "consumers"),
    ("ENQUEUED", "enqueued"),
    ("ACKNOWLEDGED", "acknowledged"),
    ("OLDEST", "oldest_at"),
    ("STUCK", "stuck"),
];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Lists queues, with those of named subscriptions.
    List {
        /// Only those that are stuck.
        #[arg(long)]
        stuck: bool,
        /// Only dead-letter queues.
        #[arg(long)]
        dead_letters: bool,
        /// Only those of this address.
        #[arg(long)]
        address: Option<String>,
        #[command(flatten)]
        listing: Listing,
    },
    /// Shows a queue's figures and settings.
    Stat {
        /// As `queue list` names it.
        queue: String,
    },
    /// Creates a durable queue, and its address if that is missing.
    Create {
        /// No other queue may have this name.
        queue: String,
        /// [default: the queue's name]
        #[arg(long)]
        address: Option<String>,
        /// It gets each message of its address, like a subscription to a topic.
        #[arg(long)]
        multicast: bool,
        /// It takes only the messages that match this selector.
        #[arg(long)]
        filter: Option<String>,
    },
    /// Deletes a queue and its messages, unless it has consumers.
    Delete {
        /// As `queue list` names it.
        queue: String,
        #[command(flatten)]
        consent: Consent,
    },
    /// Stops delivery from a queue, which still takes messages.
    Pause {
        /// As `queue list` names it.
        queue: String,
        /// Otherwise a restart leaves it paused.
        #[arg(long)]
        until_restart: bool,
    },
    /// Lets a paused queue deliver again.
    Resume {
        /// As `queue list` names it.
        queue: String,
    },
    /// Deletes all that waits in a queue. What consumers have stays with them.
    Purge {
        /// As `queue list` names it.
        queue: String,
        #[command(flatten)]
        consent: Consent,
        #[command(flatten)]
        patience: Patience,
    },
    #[command(flatten)]
    OfMessages(messages::Command),
}

pub fn path(queue: &str) -> Path {
    Path::of("queues", queue)
}

/// It fails if there is no such queue, so that nobody is asked in vain.
pub async fn described(api: &Api, queue: &str) -> Outcome<String> {
    let messages = api.get(path(queue)).await?["messages"].as_u64().unwrap_or(0);
    Ok(format!("the queue {} ({})", quoted(queue), count(messages, "message")))
}

impl Command {
    pub async fn run(self, api: &Api) -> Outcome {
        let done = |verb: &str, queue: &str| format!("{verb} the queue {}", quoted(queue));
        match self {
            Self::List { stuck, dead_letters, address, listing } => {
                let path = Path::new("queues").with("stuck", stuck.then_some(true));
                let path = path.with("dead_letters", dead_letters.then_some(true));
                listing.run(api, path.with("address", address), COLUMNS).await
            }
            Self::Stat { queue } => api.show(path(&queue)).await,
            Self::Create { queue, address, multicast, filter } => {
                let routing = if multicast { "multicast" } else { "anycast" };
                let body = json!({"name": queue, "address": address, "routing": routing, "filter": filter});
                api.change(Method::POST, Path::new("queues"), Some(body), &done("created", &queue))
                    .await
            }
            Self::Delete { queue, consent } => {
                consent.destroy(api, path(&queue), DELETE, &described(api, &queue).await?).await
            }
            Self::Pause { queue, until_restart } => {
                let path = path(&queue).then("pause").with("until_restart", Some(until_restart));
                api.change(Method::POST, path, None, &done("paused", &queue)).await
            }
            Self::Resume { queue } => {
                api.change(
                    Method::POST,
                    path(&queue).then("resume"),
                    None,
                    &done("resumed", &queue),
                )
                .await
            }
            Self::Purge { queue, consent, patience } => {
                consent.ask(api, &format!("empty {}", described(api, &queue).await?))?;
                patience.perform(api, path(&queue).then("purge"), Some(json!({}))).await
            }
            Self::OfMessages(command) => command.run(api).await,
        }
    }
}
