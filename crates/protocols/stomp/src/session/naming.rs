//! Between the names that a client uses and the broker's destinations and ids.

use std::sync::Arc;

use ferrymq_broker::{BrokerError, BrokerSettings, Route, is_pattern};
use ferrymq_message::{Destination, RoutingType, Target};
use foldhash::HashMap;

use super::conversation::Conversation;
use super::refusal::Refusal;
use crate::codec::Lines;
use crate::envelope::Place;

const MAX_PARTS: usize = 256;
const MAX_ROUTES: usize = 1024;
const MAX_TEMPORARIES: usize = 100_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Lasting,
    /// Temporary, under a name that only this connection knows.
    Own,
    /// Temporary, under the broker's name for it.
    Remote,
}

const PREFIXES: [(&str, RoutingType, Scope); 10] = [
    ("/queue/", RoutingType::Anycast, Scope::Lasting),
    ("/topic/", RoutingType::Multicast, Scope::Lasting),
    ("/temp-queue/", RoutingType::Anycast, Scope::Own),
    ("/temp-topic/", RoutingType::Multicast, Scope::Own),
    ("/remote-temp-queue/", RoutingType::Anycast, Scope::Remote),
    ("/remote-temp-topic/", RoutingType::Multicast, Scope::Remote),
    ("queue://", RoutingType::Anycast, Scope::Lasting),
    ("topic://", RoutingType::Multicast, Scope::Lasting),
    ("temp-queue://", RoutingType::Anycast, Scope::Remote),
    ("temp-topic://", RoutingType::Multicast, Scope::Remote),
];

/// One part of a `destination` header.
pub(super) struct Named<'a> {
    pub target: Target,
    /// As it was written, if there was one.
    pub prefix: Option<&'a str>,
    /// Only Artemis would read it this way, so it is delivered as it was written.
    pub is_of_artemis: bool,
    /// A send to it goes to each routing type that its address has.
    pub is_untyped: bool,
    /// The whole of a topic's `address::queue`.
    pub shared_queue: Option<&'a str>,
    /// The two halves of an anycast `address::queue`.
    pub anycast_queue: Option<(&'a str, &'a str)>,
}

pub(super) struct Names {
    /// The connection's, a colon, and the number that it last gave out.
    last_id: String,
    connection_bytes: usize,
    id_count: u64,
    /// By a `destination` header of one part, with the `destination-type` that it came with.
    routes: HashMap<Box<[u8]>, (Option<RoutingType>, Route)>,
    /// By the client's name, and that by the broker's.
    temporaries: HashMap<Arc<str>, Destination>,
    own_names: HashMap<Arc<str>, Arc<str>>,
}

impl Names {
    pub fn new(unique_name: &str) -> Self {
        let last_id = format!("ID:{unique_name}");
        let (routes, temporaries, own_names) = Default::default();
        Self {
            connection_bytes: last_id.len(),
            last_id,
            id_count: 0,
            routes,
            temporaries,
            own_names,
        }
    }

    pub fn connection(&self) -> &str {
        &self.last_id[..self.connection_bytes]
    }

    pub fn next_id(&mut self) -> &str {
        self.id_count += 1;
        self.last_id.truncate(self.connection_bytes);
        self.last_id.extend([":", itoa::Buffer::new().format(self.id_count)]);
        &self.last_id
    }

    pub fn known_route(&self, header: &[u8], routing: Option<RoutingType>) -> Option<Route> {
        let (known_for, route) = self.routes.get(header)?;
        (*known_for == routing && !route.is_stale()).then(|| route.clone())
    }

    pub fn remember_route(&mut self, header: &[u8], routing: Option<RoutingType>, route: &Route) {
        if self.routes.len() >= MAX_ROUTES {
            self.routes.clear();
        }
        self.routes.insert(header.into(), (routing, route.clone()));
    }

    pub fn put(&self, lines: &mut Lines<'_>, header: &'static str, place: Place<'_>) {
        match place.is_temporary.then(|| self.own_names.get(place.name)).flatten() {
            Some(own_name) => lines.put(header, own_name.as_bytes()),
            None => lines.put_joined(header, &[place.prefix().as_bytes(), place.name.as_bytes()]),
        }
    }
}

/// Artemis's `destination-type` or `subscription-type`.
pub(super) fn routing_type(
    header: &'static str,
    value: Option<&[u8]>,
) -> Result<Option<RoutingType>, Refusal> {
    match value {
        None => Ok(None),
        Some(it) if it.eq_ignore_ascii_case(b"ANYCAST") => Ok(Some(RoutingType::Anycast)),
        Some(it) if it.eq_ignore_ascii_case(b"MULTICAST") => Ok(Some(RoutingType::Multicast)),
        Some(_) => Err(Refusal::Invalid { header, expected: "ANYCAST or MULTICAST" }),
    }
}

impl Conversation {
    /// The destinations between the commas, each once. `routing` wins over a prefix.
    pub fn resolve<'a>(
        &mut self,
        header: &'a str,
        routing: Option<RoutingType>,
    ) -> Result<Vec<Named<'a>>, Refusal> {
        let mut parts: Vec<Named<'a>> = Vec::new();
        for part in header.split(',').map(str::trim).filter(|part| !part.is_empty()) {
            let named = self.resolve_part(part, routing)?;
            if parts.iter().all(|known| known.target != named.target) {
                parts.push(named);
            }
            if parts.len() > MAX_PARTS {
                return Err(Refusal::TooManyParts(MAX_PARTS));
            }
        }
        if parts.is_empty() { Err(BrokerError::EmptyName.into()) } else { Ok(parts) }
    }

    /// As in Classic, a `reply-to` without a prefix is only a header.
    pub fn resolve_reply_to(&mut self, header: &str) -> Result<Option<Target>, Refusal> {
        match header.trim() {
            header if header.contains(',') || !self.has_prefix(header) => Ok(None),
            header => Ok(Some(self.resolve_part(header, None)?.target)),
        }
    }

    pub fn has_prefix(&self, header: &str) -> bool {
        self.find_prefix(header.trim()).is_some()
    }

    pub fn route(&mut self, target: &Target) -> Result<Route, BrokerError> {
        match target.is_temporary {
            true => self.client.temporary_route(&target.destination),
            false => self.client.route(&target.destination),
        }
    }

    /// Makes an anycast `address::queue` one of its address's queues.
    pub fn open(&mut self, part: &Named<'_>) -> Result<Route, BrokerError> {
        match part.anycast_queue {
            Some((address, queue)) => self.client.named_queue_route(address, queue),
            None if part.is_untyped => {
                self.client.address_route(&part.target.destination.address, None)
            }
            None => self.route(&part.target),
        }
    }

    /// Its length, what it means, and whether the listener's options have set it.
    fn find_prefix(&self, part: &str) -> Option<(usize, RoutingType, Scope, bool)> {
        if let Some((routing, name)) = self.endpoint.settings.prefixes.strip(part) {
            return Some((part.len() - name.len(), routing, Scope::Lasting, true));
        }
        let (prefix, routing, scope) = PREFIXES.iter().find(|it| part.starts_with(it.0))?;
        Some((prefix.len(), *routing, *scope, false))
    }

    fn resolve_part<'a>(
        &mut self,
        part: &'a str,
        routing: Option<RoutingType>,
    ) -> Result<Named<'a>, Refusal> {
        let found = self.find_prefix(part);
        let (prefix, name) = part.split_at(found.map_or(0, |(length, ..)| length));
        let named = |destination, is_temporary| Named {
            target: Target { destination, is_temporary },
            prefix: found.map(|_| prefix),
            is_of_artemis: false,
            is_untyped: false,
            shared_queue: None,
            anycast_queue: None,
        };
        let follows_addresses = self.client.broker().follows_addresses();
        let is_untyped = follows_addresses && found.is_none() && routing.is_none();
        let (by_prefix, is_of_artemis) = match found {
            Some((_, routing, Scope::Own, _)) => {
                return Ok(named(self.own_temporary(part, routing)?, true));
            }
            Some((_, routing, Scope::Remote, _)) => {
                return Ok(named(Destination { address: name.into(), routing }, true));
            }
            Some((_, routing, Scope::Lasting, is_set)) => (Some(routing), is_set),
            None => (None, routing.is_some() || name.contains("::") || follows_addresses),
        };
        // Classic's options in a name are for its Java client, and are no part of the name.
        let name = if is_of_artemis { name } else { name.split('?').next().unwrap_or(name) };
        let mut anycast_queue = None;
        let halves = name.split_once("::");
        // As in Artemis, a queue that exists is found without its type.
        let implied = is_untyped.then(|| self.client.broker().implied_routing(name));
        let routing = routing.or(by_prefix).or(implied).or_else(|| {
            halves.and_then(|(address, queue)| self.client.named_queue(address, queue))?;
            self.client.shared_route(name).is_err().then_some(RoutingType::Anycast)
        });
        let (address, routing, shared_queue) = match (halves, routing) {
            (None, routing) => (name, routing.unwrap_or(RoutingType::Anycast), None),
            (Some(_), Some(RoutingType::Anycast)) if !is_of_artemis => {
                (name, RoutingType::Anycast, None)
            }
            (Some((address, queue)), Some(RoutingType::Anycast) | None) if address == queue => {
                anycast_queue = Some((address, queue)).filter(|_| !is_pattern(address));
                (address, RoutingType::Anycast, None)
            }
            (Some((_, "")), _) => return Err(BrokerError::EmptyName.into()),
            (Some((address, queue)), Some(RoutingType::Anycast)) => {
                if is_pattern(address) || is_pattern(name) {
                    return Err(Refusal::Unsupported(
                        "an anycast address::queue names one queue; leave out the wildcard",
                    ));
                }
                anycast_queue = Some((address, queue));
                (name, RoutingType::Anycast, None)
            }
            (Some((address, _)), _) => (address, RoutingType::Multicast, Some(name)),
        };
        let destination = Destination { address: address.into(), routing };
        Ok(Named {
            is_of_artemis,
            is_untyped,
            shared_queue,
            anycast_queue,
            ..named(destination, false)
        })
    }

    /// The first mention creates it.
    fn own_temporary(
        &mut self,
        name: &str,
        routing: RoutingType,
    ) -> Result<Destination, BrokerError> {
        const LIMIT: usize = BrokerSettings::MAX_DESTINATION_NAME_BYTES;
        if let Some(known) = self.names.temporaries.get(name) {
            return Ok(known.clone());
        } else if name.len() > LIMIT {
            return Err(BrokerError::NameTooLong { length: name.len(), limit: LIMIT });
        } else if self.names.temporaries.len() >= MAX_TEMPORARIES {
            let things = "temporary destinations";
            return Err(BrokerError::TooMany { things, limit: MAX_TEMPORARIES });
        }
        // The Java client reads such a name as a connection's id and an `int`.
        let address = format!("{}:{}", self.names.connection(), self.names.temporaries.len() + 1);
        let (destination, name) =
            (Destination { address: address.into(), routing }, Arc::from(name));
        self.client.create_temporary(&destination)?;
        self.names.own_names.insert(Arc::clone(&destination.address), Arc::clone(&name));
        self.names.temporaries.insert(name, destination.clone());
        Ok(destination)
    }
}
