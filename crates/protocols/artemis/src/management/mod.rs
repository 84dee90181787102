//! Artemis's names for the broker's management interface: the requests to the management address,
//! whose arguments and results are JSON, and the notifications.

mod attributes;
mod beans;
mod browsing;
mod desk;
mod java;
mod listing;
mod notifications;
mod open_data;
mod operations;
mod transactions;

pub use beans::{bean_attributes, bean_operations, call_bean};
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::SystemTime;

use ferrymq_broker::{Broker, BrokerError, Client, Errand, Glimpse, Report};
use ferrymq_selector::SelectorError;
use serde_json::Value as Json;

const MAX_SHOWN_BYTES: usize = 200;
const NOT_TAKEN: Failure = Failure::Bad(
    "the other queue would drop the message, which stays where it is; check that queue's filter, \
     that it is enabled and has room, and that it does not purge for lack of consumers",
);

/// Has the broker answer requests, over every protocol, and send notifications. Call it before any
/// client connects.
pub fn start_management(broker: &Broker) {
    broker.open_desk(&desk::ArtemisDesk);
    notifications::start(broker);
}

fn now_ms() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Broker(#[from] BrokerError),

    #[error(transparent)]
    Filter(#[from] SelectorError),

    #[error("there is no resource '{0}'; name broker, address.NAME, queue.NAME or acceptor.NAME")]
    NoResource(String),

    #[error("the resource has no attribute '{0}'; check the name")]
    NoAttribute(String),

    #[error(
        "the resource has no operation '{name}' that takes {count} such argument(s); check them"
    )]
    NoOperation { name: String, count: usize },

    #[error("{0}")]
    Bad(&'static str),
}

/// A user's text, short, and safe in a log line.
fn shown(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_SHOWN_BYTES)].escape_debug().to_string()
}

#[derive(Clone, Copy)]
enum Resource<'a> {
    Broker,
    Address(&'a str),
    Queue(&'a str),
    Acceptor(&'a str),
}

impl<'a> Resource<'a> {
    fn named(resource: &'a str, broker: &Broker) -> Result<Self, Failure> {
        Ok(match resource.split_once('.') {
            None if resource == "broker" => Self::Broker,
            Some(("address", name)) if broker.address_info(name).is_some() => Self::Address(name),
            Some(("queue", name)) if broker.queue_info(name).is_some() => Self::Queue(name),
            Some(("acceptor", name)) if broker.acceptors().iter().any(|it| it.name == name) => {
                Self::Acceptor(name)
            }
            _ => return Err(Failure::NoResource(shown(resource))),
        })
    }
}

struct Request<'a> {
    resource: &'a str,
    /// If there are no arguments, that of an attribute. Otherwise that of an operation.
    name: &'a str,
    /// A JSON array.
    arguments: Option<&'a str>,
}

/// A result, which may have to wait for the disk.
struct Outcome {
    errand: Option<Errand>,
    /// Unless the errand reports another.
    result: Json,
}

impl Outcome {
    fn at_once(result: impl Into<Json>) -> Self {
        Self { errand: None, result: result.into() }
    }

    fn after(errand: Errand) -> Self {
        Self { errand: Some(errand), result: Json::Null }
    }

    fn poll(&mut self, waker: &Waker) -> Result<Poll<Json>, Failure> {
        let polled =
            self.errand.as_mut().map_or(Ok(Poll::Ready(Report::Done)), |it| it.poll(waker))?;
        let Poll::Ready(report) = polled else {
            // No timer would end its wait for a full queue, and later replies are behind this one.
            let held_back = self.errand.as_ref().and_then(|it| it.progress().held_back.clone());
            return held_back.map_or(Ok(Poll::Pending), |cause| Err(cause.into()));
        };
        self.conclude(report, browsing::page).map(Poll::Ready)
    }

    fn conclude(&mut self, report: Report, page: fn(&[Glimpse]) -> Json) -> Result<Json, Failure> {
        Ok(match report {
            Report::NotTaken => return Err(NOT_TAKEN),
            Report::Count(count) => count.into(),
            Report::Found(is_found) => is_found.into(),
            Report::Messages(glimpses) => page(&glimpses),
            _ => self.result.take(),
        })
    }
}

fn serve(
    request: &Request<'_>,
    broker: &Arc<Broker>,
    client: &mut Client,
) -> Result<Outcome, Failure> {
    let resource = Resource::named(request.resource, broker)?;
    let Some(arguments) = request.arguments else {
        let value = attributes::read(broker, resource, request.name);
        return value
            .map(Outcome::at_once)
            .ok_or_else(|| Failure::NoAttribute(shown(request.name)));
    };
    let arguments: Vec<Json> = serde_json::from_str(arguments)
        .map_err(|_| Failure::Bad("the request's body is not a JSON array of the arguments"))?;
    let getter = request.name.strip_prefix("get").or(request.name.strip_prefix("is"));
    match getter
        .filter(|_| arguments.is_empty())
        .and_then(|it| attributes::read(broker, resource, it))
    {
        Some(value) => Ok(Outcome::at_once(value)),
        None => operations::Call { broker, client, name: request.name, arguments: &arguments }
            .make(resource),
    }
}
