//! `ferrymq connection`, `consumer` and `producer`.

use super::api::{Api, Path};
use super::listing::Listing;
use super::text::{Column, cell};
use super::{CLOSE, Consent};
use crate::Outcome;

/// Those of each list, before its own.
const PARTY: &[Column] = &[
    ("ID", "id"),
    ("CLIENT ID", "client_id"),
    ("USER", "user"),
    ("FROM", "peer"),
    ("PROTOCOL", "protocol"),
];
const OF_CONNECTIONS: &[Column] =
    &[("SESSIONS", "sessions"), ("CONSUMERS", "consumers"), ("PRODUCERS", "producers")];
const OF_CONSUMERS: &[Column] = &[
    ("ADDRESS", "address"),
    ("QUEUE", "queue"),
    ("PREFETCH", "prefetch"),
    ("IN FLIGHT", "in_flight"),
    ("DELIVERED", "delivered"),
    ("SELECTOR", "selector"),
];
const OF_PRODUCERS: &[Column] = &[("ADDRESSES", "addresses")];

#[derive(clap::Args)]
pub struct Closing {
    /// As `list` shows it.
    id: u64,
    #[command(flatten)]
    consent: Consent,
}

#[derive(clap::Subcommand)]
pub enum Connection {
    /// Lists connections.
    List(Listing),
    /// Closes one. Its open transactions roll back, and what it holds goes back to the queues.
    Close(Closing),
}

#[derive(clap::Args)]
pub struct Members {
    /// Only those of this connection.
    #[arg(long, value_name = "ID")]
    connection: Option<u64>,
    #[command(flatten)]
    listing: Listing,
}

#[derive(clap::Subcommand)]
pub enum Consumer {
    /// Lists consumers.
    List {
        /// Only those of this queue.
        #[arg(long)]
        queue: Option<String>,
        #[command(flatten)]
        members: Members,
    },
    /// Closes one, or its connection if its protocol has no way to end a consumer.
    Close(Closing),
}

#[derive(clap::Subcommand)]
pub enum Producer {
    /// Lists producers.
    List(Members),
}

impl Members {
    async fn list(self, api: &Api, path: Path, own: &[Column]) -> Outcome {
        let columns = [PARTY, &[("CONNECTION", "connection")], own].concat();
        self.listing.run(api, path.with("connection", self.connection), &columns).await
    }
}

impl Connection {
    pub async fn run(self, api: &Api) -> Outcome {
        match self {
            Self::List(it) => {
                it.run(api, Path::new("connections"), &[PARTY, OF_CONNECTIONS].concat()).await
            }
            Self::Close(Closing { id, consent }) => {
                let path = Path::of("connections", id);
                let peer = cell("", &api.get(path.clone()).await?["peer"]);
                consent.destroy(api, path, CLOSE, &format!("the connection {id} from {peer}")).await
            }
        }
    }
}

impl Consumer {
    pub async fn run(self, api: &Api) -> Outcome {
        match self {
            Self::List { queue, members } => {
                members.list(api, Path::new("consumers").with("queue", queue), OF_CONSUMERS).await
            }
            Self::Close(Closing { id, consent }) => {
                consent
                    .destroy(api, Path::of("consumers", id), CLOSE, &format!("the consumer {id}"))
                    .await
            }
        }
    }
}

impl Producer {
    pub async fn run(self, api: &Api) -> Outcome {
        let Self::List(members) = self;
        members.list(api, Path::new("producers"), OF_PRODUCERS).await
    }
}
