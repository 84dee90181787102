//! Turns a link's target, or a relayed message's `to`, into the broker's routes.

use ferrymq_broker::{BrokerError, Label, is_pattern};
use ferrymq_message::{Destination, RoutingType};

use super::conversation::Conversation;
use super::inlet::{Inlet, Purpose, Way};
use super::links::{LinkId, answer_to};
use super::problem::*;
use crate::address::{Kind, Place};
use crate::codec::descriptor::COORDINATOR;
use crate::codec::{Attach, Coordinator, Encoded, Field, Symbols, Target, Value};

const MAX_PARTS: usize = 256;
const TRANSACTIONS: &[&str] =
    &["amqp:local-transactions", "amqp:multi-txns-per-ssn", "amqp:multi-ssns-per-txn"];

/// What one part of an address names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Named<'a> {
    Plain(Place<'a>),
    /// `address::queue` on an anycast address.
    Member {
        address: &'a str,
        queue: &'a str,
    },
    /// `address::queue` on a topic, where the whole is the queue's name.
    Subscription {
        topic: &'a str,
        name: &'a str,
    },
}

impl Conversation {
    /// The parts between the commas, each once, and Classic's options after a `?`. A part without
    /// a prefix is of the kind of the first.
    pub fn resolve<'a>(
        &self,
        address: &'a str,
        mut hint: Option<Kind>,
    ) -> Result<(Vec<Named<'a>>, &'a str), Problem> {
        let (names, options) = address.split_once('?').unwrap_or((address, ""));
        let mut parts: Vec<Named<'a>> = Vec::new();
        for part in names.split(',').map(str::trim).filter(|part| !part.is_empty()) {
            let implied = || {
                Kind::new(
                    self.client.broker().implied_routing(part) == RoutingType::Multicast,
                    false,
                )
            };
            let place = Place::parse(
                part,
                hint.or_else(|| Some(implied())),
                &self.endpoint.settings.prefixes,
            );
            hint = if parts.is_empty() { Some(place.kind) } else { hint };
            let named = self.resolve_part(place)?;
            parts.extend((!parts.contains(&named)).then_some(named));
            if parts.len() > MAX_PARTS {
                let cause = format_args!("an address has over {MAX_PARTS} parts; use a wildcard");
                return Err(Problem::new(INVALID_FIELD, cause));
            }
        }
        if parts.is_empty() { Err(BrokerError::EmptyName.into()) } else { Ok((parts, options)) }
    }

    fn resolve_part<'a>(&self, place: Place<'a>) -> Result<Named<'a>, Problem> {
        let name = place.name;
        let Some((address, queue)) = name.split_once("::").filter(|_| !place.kind.is_temporary())
        else {
            return Ok(Named::Plain(place));
        };
        // A JMS application names a topic's queue as a queue.
        let is_of_topic = || {
            self.client.named_queue(address, queue).is_none()
                && self.client.shared_route(name).is_ok()
        };
        if address.is_empty() || queue.is_empty() {
            Err(BrokerError::EmptyName.into())
        } else if place.kind.is_topic() || is_of_topic() {
            Ok(Named::Subscription { topic: address, name })
        } else if (is_pattern(address) || is_pattern(name))
            && self.client.named_queue(address, queue).is_none()
        {
            let cause = "an anycast address::queue names one queue; leave out the wildcard";
            Err(Problem::new(INVALID_FIELD, cause))
        } else {
            Ok(Named::Member { address, queue })
        }
    }

    /// Creates what is new. A wildcard is only part of a name.
    pub fn open_ways(&mut self, address: &str, hint: Option<Kind>) -> Result<Vec<Way>, Problem> {
        let (parts, _) = self.resolve(address, hint)?;
        let is_untyped = hint.is_none() && self.client.broker().follows_addresses();
        let open = |named: Named<'_>| match named {
            Named::Plain(place) if is_untyped && place.name == address => {
                self.client.address_route(address, None).map(Way::Route)
            }
            Named::Plain(place) => self.route_to(place).map(Way::Route),
            Named::Member { address, queue } => {
                self.client.named_queue_route(address, queue).map(Way::Route)
            }
            Named::Subscription { name, .. } => {
                self.client.shared_route(name).map(|_| Way::Subscription(name.into()))
            }
        };
        Ok(parts.into_iter().map(open).collect::<Result<_, _>>()?)
    }

    pub fn route_to(&mut self, place: Place<'_>) -> Result<ferrymq_broker::Route, BrokerError> {
        let destination = place.to_target().destination;
        match place.kind.is_temporary() {
            true => self.client.temporary_route(&destination),
            false => self.client.route(&destination),
        }
    }

    pub fn attach_inlet(&mut self, id: LinkId, attach: &Attach<'_>) -> Result<(), Problem> {
        let (purpose, node, terminus) = self.open_target(attach.target)?;
        let mut inlet = Inlet { node, ..Inlet::new(id, purpose, attach.initial_delivery_count) };
        if let Err(problem) = self.add_producer(&mut inlet) {
            inlet.node.iter().try_for_each(|node| self.client.delete_temporary(node))?;
            return Err(problem);
        }
        let max_message_size = Some(self.max_message_bytes());
        let target = Encoded::of(&terminus);
        self.outbox.send(id.channel, &Attach { target, max_message_size, ..answer_to(attach) });
        self.add_inlet(id, inlet);
        Ok(())
    }

    /// With its dynamic node, and the terminus to answer with.
    fn open_target(
        &mut self,
        target: Encoded<'_>,
    ) -> Result<(Purpose, Option<Destination>, Vec<u8>), Problem> {
        if let Ok(Value::Described(COORDINATOR, _)) = target.value() {
            let terminus = Coordinator { capabilities: Symbols::Own(TRANSACTIONS) };
            return Ok((Purpose::Coordinator, None, terminus.to_vec()));
        }
        let target = <Option<Target<'_>>>::read(target)?.unwrap_or_default();
        let hint = Kind::of_capabilities(target.capabilities);
        if target.dynamic {
            let (node, address) = self.create_node(hint)?;
            let ways = vec![Way::Route(self.client.temporary_route(&node)?)];
            let terminus = Target { address: Some(&address), ..target };
            return Ok((Purpose::Fixed(ways), Some(node), terminus.to_vec()));
        }
        let purpose = match target.address.filter(|it| !it.is_empty()) {
            Some(address) => Purpose::Fixed(self.open_ways(address, hint)?),
            None => Purpose::Relay,
        };
        Ok((purpose, None, target.to_vec()))
    }

    /// For the counts and the advisories. The link of a dynamic node mostly only holds it.
    pub fn add_producer(&mut self, inlet: &mut Inlet) -> Result<(), Problem> {
        let routes: Vec<_> = match &inlet.purpose {
            Purpose::Coordinator => return Ok(()),
            Purpose::Fixed(_) if inlet.node.is_some() => return Ok(()),
            Purpose::Relay => Vec::new(),
            Purpose::Fixed(ways) => ways
                .iter()
                .filter_map(
                    |way| if let Way::Route(route) = way { Some(route.clone()) } else { None },
                )
                .collect(),
        };
        let targets = routes.iter().map(|route| route.target().clone()).collect();
        let label = Label { name: self.next_name(), detail: None };
        inlet.producer = Some(self.client.add_producer(targets, routes, label)?);
        Ok(())
    }

    /// A broker without a disk has to hold a message whole.
    pub fn max_message_bytes(&self) -> u64 {
        let (broker, limit_bytes) =
            (self.client.broker(), self.endpoint.settings.max_message_bytes);
        match broker.is_persistent() {
            true => limit_bytes,
            false => limit_bytes.min(broker.settings().memory_limit_bytes),
        }
    }
}
