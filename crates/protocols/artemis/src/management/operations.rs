//! Each resource's operations. One that changes something is answered once that is durable.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use ferrymq_broker::{
    AddressDefinition, Broker, BrokerError, Choice, Client, ConnectionFacts, Disposal, Errand,
    LAST_VALUE_PROPERTY, Lifespan, Outgoing, QueueAttribute, QueueDefinition, Task,
};
use ferrymq_message::{Header, MessageId, RoutingType, Value};
use ferrymq_selector::Selector;
use serde_json::Value as Json;
use serde_json::Value::{Bool, Null, Number, String as Text};

use super::listing::{self, spelled};
use super::{Failure, Outcome, Resource, now_ms, shown, transactions};
use crate::bodies;
use crate::codec::{Wide, properties};
use crate::envelope::Envelope;

const DEFAULT_PAGE_SIZE: usize = 200;

pub(super) struct Call<'a> {
    pub broker: &'a Arc<Broker>,
    pub client: &'a mut Client,
    pub name: &'a str,
    pub arguments: &'a [Json],
}

impl Call<'_> {
    pub fn make(mut self, resource: Resource<'_>) -> Result<Outcome, Failure> {
        match (resource, self.name) {
            (Resource::Broker, _) => self.on_broker(),
            (Resource::Address(address), "sendMessage") => self.send(address, address),
            (Resource::Queue(name), "sendMessage") => {
                let address = self
                    .broker
                    .queue_info(name)
                    .map(|it| it.definition.address)
                    .unwrap_or_default();
                self.send(
                    &address,
                    &format!("{address}::{}", name.rsplit("::").next().unwrap_or(name)),
                )
            }
            (Resource::Queue(name), _) => self.on_queue(name),
            (Resource::Address(_) | Resource::Acceptor(_), _) => Err(self.unknown()),
        }
    }

    fn unknown(&self) -> Failure {
        Failure::NoOperation { name: shown(self.name), count: self.arguments.len() }
    }

    fn once_durable(&self, result: impl Into<Json>) -> Result<Outcome, Failure> {
        Ok(Outcome { errand: Some(Errand::sync(self.broker)?), result: result.into() })
    }

    fn on_broker(&mut self) -> Result<Outcome, Failure> {
        let broker = self.broker;
        match (self.name, self.arguments) {
            ("listNetworkTopology", []) => Ok(Outcome::at_once("[]")),
            ("getQueueNames", [Text(kind)]) => {
                let (kind, mut names) =
                    (routing(&kind.to_ascii_uppercase())?, broker.queue_names());
                names.retain(|it| {
                    broker.queue_info(it).is_some_and(|it| it.definition.routing == kind)
                });
                Ok(Outcome::at_once(names))
            }
            ("listPreparedTransactions", []) => Ok(Outcome::at_once(transactions::lines(broker))),
            ("listPreparedTransactionDetailsAsJSON", []) => {
                Ok(Outcome::at_once(transactions::details(broker)))
            }
            ("commitPreparedTransaction", [Text(id)]) => transactions::resolve(broker, id, true),
            ("rollbackPreparedTransaction", [Text(id)]) => transactions::resolve(broker, id, false),
            ("closeConnectionWithID", [Text(id)]) => {
                Ok(Outcome::at_once(id.parse().is_ok_and(|it| broker.close_connection(it))))
            }
            ("closeSessionWithID", [Text(_), Text(id)]) => {
                let mut sessions = broker.sessions().into_iter();
                let session = sessions.find(|(it, number)| listing::session_id(it, *number) == *id);
                let close = |(it, number): (Arc<ConnectionFacts>, _)| {
                    broker.close_listed_session(it.number, number)
                };
                Ok(Outcome::at_once(session.is_some_and(close)))
            }
            ("closeConsumerWithID", [Text(_), Text(id)]) => {
                Ok(Outcome::at_once(id.parse().is_ok_and(|it| broker.close_consumer(it))))
            }
            ("createAddress", [Text(name), Text(types)]) => {
                let types: Vec<_> = types.split(',').map(routing).collect::<Result<_, _>>()?;
                if broker.address_info(name).is_some() {
                    return Err(Failure::Bad("the address exists already"));
                }
                let (is_anycast, is_multicast) = (
                    types.contains(&RoutingType::Anycast),
                    types.contains(&RoutingType::Multicast),
                );
                let name = name.clone();
                let address =
                    AddressDefinition { name, is_anycast, is_multicast, is_auto_created: false };
                self.client.create_address(&address)?;
                self.once_durable(format!("Address [name={}]", address.name))
            }
            ("deleteAddress", [Text(name)]) => {
                self.client.delete_address(name)?;
                self.once_durable(Null)
            }
            ("createQueue", [Text(queue), rest @ ..]) if rest.len() <= 1 => {
                match self.client.create_queue(definition(queue, broker)?) {
                    Err(BrokerError::QueueExists(_)) if *rest == [Bool(true)] => {}
                    created => created?,
                }
                self.once_durable(queue.as_str())
            }
            ("destroyQueue", [Text(name)]) => {
                self.client.delete_queue(name)?;
                self.once_durable(Null)
            }
            (list, [options @ (Text(_) | Null), Number(page), Number(size)]) => {
                let rows = listing::rows(broker, list).ok_or_else(|| self.unknown())?;
                let [page, size] = [page, size].map(|it| it.as_i64().unwrap_or(-1));
                listing::page(rows, &spelled(options), page, size).map(Outcome::at_once)
            }
            _ => Err(self.unknown()),
        }
    }

    fn on_queue(&self, queue: &str) -> Result<Outcome, Failure> {
        let number = |it: &serde_json::Number| it.as_u64().unwrap_or(0);
        let dispose = |id, disposal| Task::Dispose(MessageId(number(id)), disposal);
        let filter = |rest: &[Json]| {
            let text = rest.first().map(spelled).filter(|it| !it.trim().is_empty());
            text.map(|it| Selector::parse_filter(&it).map(Arc::new)).transpose()
        };
        let dispose_all = |rest: &[Json], max, disposal| {
            let choice = Choice { max, ..Choice::selecting(filter(rest)?) };
            Ok::<_, Failure>(Task::DisposeAll(choice, disposal))
        };
        // Artemis's flush limit is the size of its batches, and has no bearing on the result.
        let arguments = match (self.name, self.arguments) {
            ("removeMessages" | "moveMessages", [Number(_), rest @ ..]) if !rest.is_empty() => rest,
            (_, all) => all,
        };
        let task = match (self.name, arguments) {
            ("pause", rest @ ([] | [Bool(_)])) => {
                self.broker.pause_queue(queue, *rest == [Bool(true)])?;
                return self.once_durable(Null);
            }
            ("resume", []) => {
                self.broker.resume_queue(queue)?;
                return self.once_durable(Null);
            }
            ("removeMessages", rest @ [Null | Text(_)]) => {
                dispose_all(rest, None, Disposal::Remove)?
            }
            ("retryMessages", rest @ ([] | [Null | Text(_)])) => {
                dispose_all(rest, None, Disposal::Retry)?
            }
            ("moveMessage" | "moveMessages", [_, _, Bool(true), ..]) => {
                return Err(Failure::Bad("a move cannot reject duplicates; pass false for that"));
            }
            ("moveMessages", [Null | Text(_), Text(to), rest @ ..])
                if matches!(rest, [] | [Bool(_)] | [Bool(_), Number(_)]) =>
            {
                let max = rest.last().and_then(Json::as_u64);
                dispose_all(arguments, max, Disposal::MoveTo(to.clone()))?
            }
            ("countMessages", rest @ ([] | [Null | Text(_)])) => match filter(rest)? {
                None => {
                    return Ok(Outcome::at_once(
                        self.broker.queue_figures(queue).map(|it| it.all.count),
                    ));
                }
                filter => Task::Count(filter),
            },
            ("browse", rest @ ([] | [Null | Text(_)])) => {
                Task::Browse { filter: filter(rest)?, skip: 0, count: DEFAULT_PAGE_SIZE }
            }
            ("browse", [Number(page), Number(size), rest @ ..]) if rest.len() <= 1 => {
                let skip = number(page).saturating_sub(1).saturating_mul(number(size));
                if number(size) > Errand::MAX_BROWSED as u64 {
                    return Err(Failure::Bad("a page has at most 1,000 messages; ask for fewer"));
                }
                Task::Browse { filter: filter(rest)?, skip, count: number(size) as usize }
            }
            ("removeAllMessages", []) => Task::Purge,
            ("removeMessage", [Number(id)]) => dispose(id, Disposal::Remove),
            ("retryMessage", [Number(id)]) => dispose(id, Disposal::Retry),
            ("moveMessage", [Number(id), Text(to)] | [Number(id), Text(to), Bool(_)]) => {
                dispose(id, Disposal::MoveTo(to.clone()))
            }
            ("copyMessage", [Number(id), Text(to)]) => dispose(id, Disposal::CopyTo(to.clone())),
            _ => return Err(self.unknown()),
        };
        Ok(Outcome::after(Errand::start(self.broker, queue, task)?))
    }

    fn send(&mut self, address: &str, to: &str) -> Result<Outcome, Failure> {
        let [headers, Number(body_type), body, Bool(durable), _user, _password, rest @ ..] =
            self.arguments
        else {
            return Err(self.unknown());
        };
        let body_type = body_type.as_i64().unwrap_or(0) as i8;
        let body = match body.as_str() {
            None => Vec::new(),
            Some(text) if body_type == bodies::TEXT => bodies::write_text(text).into(),
            Some(text) => BASE64_STANDARD
                .decode(text)
                .map_err(|_| Failure::Bad("a body that is no text must be in Base64"))?,
        };
        let headers = headers.as_object().into_iter().flatten();
        let headers: Vec<_> =
            headers.map(|(name, it)| (name.as_str(), Value::Text(spelled(it)))).collect();
        let properties = properties::encode(headers.iter().map(|(name, it)| (*name, it)));
        let (route, address) = (self.client.address_route(to, None)?, Wide::encode(address));
        let envelope = Envelope {
            shows_id: *rest == [Bool(true)],
            body_type,
            priority: 4,
            timestamp_ms: now_ms(),
            arrived_ms: now_ms(),
            id: fastrand::u128(..),
            ..Envelope::default()
        };
        let find = |key| properties::find(&properties, key);
        let header = Header { durable: *durable, ..Header::default() };
        let header = crate::envelope::with_hashes(
            header,
            find(crate::keys::GROUP),
            find(crate::keys::CORRELATION_ID),
        );
        let message =
            envelope.addressed(route.target(), Wide(&address)).seal(header, &properties, &body);
        let outgoing = Outgoing::new(route, message);
        if !self.client.has_room(&outgoing)? {
            return Err(Failure::Bad("there is no room for the message now; send it again later"));
        }
        self.client.send(outgoing, None)?;
        self.once_durable(envelope.printed_id())
    }
}

fn routing(name: &str) -> Result<RoutingType, Failure> {
    match name.trim() {
        "ANYCAST" => Ok(RoutingType::Anycast),
        "MULTICAST" => Ok(RoutingType::Multicast),
        _ => Err(Failure::Bad("a routing type is ANYCAST or MULTICAST")),
    }
}

/// From a `QueueConfiguration` in JSON, whose values may all be strings.
fn definition(text: &str, broker: &Broker) -> Result<QueueDefinition, Failure> {
    use QueueAttribute::*;
    const BAD: Failure = Failure::Bad(
        "the queue's configuration is not a JSON object with a name and known settings",
    );
    let settings: serde_json::Map<String, Json> = serde_json::from_str(text).map_err(|_| BAD)?;
    let name = settings.get("name").and_then(Json::as_str).ok_or(BAD)?;
    let address = settings.get("address").and_then(Json::as_str).unwrap_or(name);
    let mut it =
        QueueDefinition::new(address, name, broker.address_policy(address).default_queue_routing);
    for (key, text) in settings.iter().map(|(key, value)| (key.as_str(), spelled(value))) {
        let is_on = || text.parse::<bool>().map_err(|_| BAD);
        let size = || text.parse::<i64>().map(|it| u64::try_from(it).ok()).map_err(|_| BAD);
        let count = || size().map(|size| size.and_then(|it| u32::try_from(it).ok()));
        match key {
            "name" | "address" | "id" | "user" | "auto-create-address" => {}
            "routing-type" => it.routing = routing(&text)?,
            "filter-string" => it.filter = Some(text).filter(|it| !it.trim().is_empty()),
            "durable" if is_on()? => it.lifespan = Lifespan::Durable,
            "durable" => it.lifespan = Lifespan::UntilRestart,
            "auto-created" => it.is_auto_created = is_on()?,
            "last-value" if settings.contains_key("last-value-key") => {}
            "temporary" | "transient" | "internal" | "configuration-managed" | "fqqn"
                if !is_on()? => {}
            _ => it.attributes.push(match key {
                "max-consumers" => MaxConsumers(count()?),
                "purge-on-no-consumers" => PurgesWithoutConsumers(is_on()?),
                "exclusive" => Exclusive(is_on()?),
                "last-value" => LastValueKey(is_on()?.then(|| LAST_VALUE_PROPERTY.to_owned())),
                "last-value-key" => LastValueKey(Some(text)),
                "non-destructive" => NonDestructive(is_on()?),
                "ring-size" => RingSize(size()?),
                "enabled" => Enabled(is_on()?),
                "consumers-before-dispatch" => ConsumersBeforeDispatch(count()?.unwrap_or(0)),
                "delay-before-dispatch" => DelayBeforeDispatchMs(size()?),
                "group-rebalance" => RebalancesGroups(is_on()?),
                "group-rebalance-pause-dispatch" => PausesToRebalance(is_on()?),
                "group-buckets" => GroupBuckets(count()?),
                "group-first-key" => GroupFirstKey(Some(text)),
                "auto-delete" => AutoDelete(is_on()?),
                "auto-delete-delay" => AutoDeleteDelayMs(size()?.unwrap_or(0)),
                "auto-delete-message-count" => AutoDeleteMessageCount(size()?),
                _ => return Err(BAD),
            }),
        }
    }
    Ok(it)
}
