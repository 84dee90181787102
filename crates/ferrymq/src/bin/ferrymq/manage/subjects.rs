//! `ferrymq address`, `subscription`, `job` and `transaction`.

use hyper::Method;
use serde_json::{Value, json};

use super::api::{Api, Path};
use super::listing::{Listing, PAGE_ROWS};
use super::text::{self, Column, cell, items, quoted};
use super::{Consent, DELETE, queue};
use crate::Outcome;

const OF_ADDRESSES: &[Column] = &[
    ("ADDRESS", "name"),
    ("ROUTING", "routing"),
    ("QUEUES", "queues"),
    ("MESSAGES", "messages"),
    ("CONSUMERS", "consumers"),
    ("ROUTED", "routed"),
    ("UNROUTED", "unrouted"),
];
const OF_ROUTES: &[Column] =
    &[("FROM", "from"), ("HOW", "kind"), ("TO", "to"), ("FILTER", "filter")];
const OF_SUBSCRIPTIONS: &[Column] = &[
    ("KEY", "key"),
    ("TOPIC", "topic"),
    ("CLIENT ID", "client_id"),
    ("DURABLE", "is_durable"),
    ("ACTIVE", "is_active"),
    ("MESSAGES", "messages"),
    ("IN FLIGHT", "in_flight"),
    ("FILTER", "filter"),
];
const OF_JOBS: &[Column] = &[
    ("ID", "id"),
    ("ADDRESS", "address"),
    ("DUE", "due_at"),
    ("PERIOD", "period_ms"),
    ("REPEATS", "repeats"),
    ("CRON", "cron"),
];
const OF_TRANSACTIONS: &[Column] = &[
    ("ID", "id"),
    ("PREPARED", "prepared_at"),
    ("SENDS", "sends"),
    ("ACKNOWLEDGEMENTS", "acknowledgements"),
    ("USER", "user"),
    ("FORMAT", "format_id"),
    ("GLOBAL ID", "global_id"),
    ("BRANCH", "branch"),
];

#[derive(clap::Args)]
pub struct Deletion {
    /// As the first column of `list` shows it.
    name: String,
    #[command(flatten)]
    consent: Consent,
}

#[derive(clap::Subcommand)]
pub enum Address {
    /// Lists addresses.
    List(Listing),
    /// Creates an address, or gives one the routing types that it lacks.
    #[command(group = clap::ArgGroup::new("routing").required(true).multiple(true))]
    Create {
        /// Its name.
        address: String,
        /// Each message goes to one of its queues.
        #[arg(long, group = "routing")]
        anycast: bool,
        /// Each message goes to all of its queues, as for a topic.
        #[arg(long, group = "routing")]
        multicast: bool,
    },
    /// Deletes an address that has no queue.
    Delete(Deletion),
    /// Shows who sends to an address, and where its messages go.
    Routes {
        /// As `list` names it.
        address: String,
    },
}

#[derive(clap::Subcommand)]
pub enum Subscription {
    /// Lists subscriptions.
    List(Listing),
    /// Deletes one and its messages, unless it has consumers.
    Delete(Deletion),
}

#[derive(clap::Subcommand)]
pub enum Job {
    /// Lists scheduled messages, in the order in which they are due.
    List {
        /// Only those with this in their address.
        #[arg(long, value_name = "TEXT")]
        search: Option<String>,
        /// The most to list.
        #[arg(long, short = 'n', default_value_t = PAGE_ROWS)]
        limit: usize,
    },
    /// Deletes one, with its repeats.
    Delete(Deletion),
}

#[derive(clap::Args)]
pub struct Decision {
    /// As `list` shows it.
    id: u64,
    #[command(flatten)]
    consent: Consent,
}

#[derive(clap::Subcommand)]
pub enum Transaction {
    /// Lists the XA transactions that wait for their manager's decision.
    List(Listing),
    /// Commits one. Its manager then finds it unknown.
    Commit(Decision),
    /// Rolls one back. Its manager then finds it unknown.
    Rollback(Decision),
}

impl Address {
    pub async fn run(self, api: &Api) -> Outcome {
        let what = |name: &str| format!("the address {}", quoted(name));
        match self {
            Self::List(listing) => listing.run(api, Path::new("addresses"), OF_ADDRESSES).await,
            Self::Create { address, anycast, multicast } => {
                let both = [anycast.then_some("anycast"), multicast.then_some("multicast")];
                let body =
                    json!({"name": address, "routing": Vec::from_iter(both.iter().flatten())});
                let done = format!("created {}", what(&address));
                api.change(Method::POST, Path::new("addresses"), Some(body), &done).await
            }
            Self::Delete(Deletion { name, consent }) => {
                consent.destroy(api, Path::of("addresses", &name), DELETE, &what(&name)).await
            }
            Self::Routes { address } => {
                let diagram = api.get(Path::of("addresses", address).then("routes")).await?;
                api.print(&diagram, || routes(&diagram)).await
            }
        }
    }
}

fn routes(diagram: &Value) -> String {
    let node = |id: &Value| {
        let found = items(&diagram["nodes"]).iter().find(|it| it["id"] == *id)?;
        Some(format!("{} {}", found["kind"].as_str()?, found["name"].as_str()?))
    };
    let edges = items(&diagram["edges"]).iter().map(|it| {
        json!({"from": node(&it["from"]), "kind": it["kind"], "to": node(&it["to"]), "filter": it["filter"]})
    });
    let omitted = Some(&diagram["omitted"]).filter(|it| it.as_u64() > Some(0));
    let omitted = omitted.map(|it| format!("and {} more\n", cell("", it))).unwrap_or_default();
    text::table(OF_ROUTES, &Vec::from_iter(edges)) + &omitted
}

impl Subscription {
    pub async fn run(self, api: &Api) -> Outcome {
        match self {
            Self::List(listing) => {
                listing.run(api, Path::new("subscriptions"), OF_SUBSCRIPTIONS).await
            }
            Self::Delete(Deletion { name, consent }) => {
                let what = format!("the subscription with {}", queue::described(api, &name).await?);
                consent.destroy(api, Path::of("subscriptions", &name), DELETE, &what).await
            }
        }
    }
}

impl Job {
    pub async fn run(self, api: &Api) -> Outcome {
        match self {
            Self::List { search, limit } => {
                Listing::unsorted(search, limit).run(api, Path::new("jobs"), OF_JOBS).await
            }
            Self::Delete(Deletion { name, consent }) => {
                let what = format!("the job {}", quoted(&name));
                consent.destroy(api, Path::of("jobs", &name), DELETE, &what).await
            }
        }
    }
}

impl Transaction {
    pub async fn run(self, api: &Api) -> Outcome {
        let (Decision { id, consent }, [route, verb, done]) = match self {
            Self::List(listing) => {
                return listing.run(api, Path::new("transactions"), OF_TRANSACTIONS).await;
            }
            Self::Commit(it) => (it, ["commit", "commit", "committed"]),
            Self::Rollback(it) => (it, ["rollback", "roll back", "rolled back"]),
        };
        consent
            .ask(api, &format!("{verb} the transaction {id}, whatever its manager has decided"))?;
        let path = Path::of("transactions", id).then(route);
        api.change(Method::POST, path, None, &format!("{done} the transaction {id}")).await
    }
}
