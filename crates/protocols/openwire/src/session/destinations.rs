//! OpenWire's destination names, and the commands that create and delete destinations.

use ferrymq_broker::Route;
use ferrymq_message::{RoutingType, Target};
use ferrymq_protocol::Prefixes;

use super::conversation::{Answer, Conversation};
use super::refusal::{Failure, Refusal};
use crate::codec::{DestinationInfo, DestinationKind, WireDestination};

const MAX_PARTS: usize = 256;
const MAX_ROUTES: usize = 1024;
const SCHEMES: [(&str, DestinationKind); 4] = [
    ("queue://", DestinationKind::Queue),
    ("topic://", DestinationKind::Topic),
    ("temp-queue://", DestinationKind::TemporaryQueue),
    ("temp-topic://", DestinationKind::TemporaryTopic),
];

pub(super) fn is_composite(wire: &WireDestination) -> bool {
    wire.name.as_bytes().contains(&b',')
}

/// As in Artemis, a listener's prefix is no part of the name, and decides the kind.
pub(super) fn unprefixed(wire: &WireDestination, prefixes: &Prefixes) -> Option<WireDestination> {
    if prefixes.is_empty() || is_temporary(wire) {
        return None;
    }
    let name = wire.name.decode();
    let (kind, name) = match prefixes.strip(&name)? {
        (RoutingType::Anycast, name) => (DestinationKind::Queue, name),
        (RoutingType::Multicast, name) => (DestinationKind::Topic, name),
    };
    Some(WireDestination { kind, name: name.into() })
}

/// The destinations between the commas, each once. One without a scheme is of the whole's kind.
pub(super) fn parts(
    wire: &WireDestination,
    prefixes: &Prefixes,
) -> Result<Vec<WireDestination>, Refusal> {
    if !is_composite(wire) {
        return Ok(vec![unprefixed(wire, prefixes).unwrap_or_else(|| wire.clone())]);
    }
    let mut parts = Vec::new();
    for name in wire.name.decode().split(',').map(str::trim).filter(|name| !name.is_empty()) {
        let qualified =
            SCHEMES.iter().find_map(|(scheme, kind)| Some((*kind, name.strip_prefix(scheme)?)));
        let (kind, name) = qualified.unwrap_or((wire.kind, name));
        let part = WireDestination { kind, name: name.into() };
        let part = unprefixed(&part, prefixes).unwrap_or(part);
        if !parts.contains(&part) {
            parts.push(part);
        }
        if parts.len() > MAX_PARTS {
            return Err(Refusal::TooManyParts(MAX_PARTS));
        }
    }
    if parts.is_empty() { Err(Refusal::Missing("destination")) } else { Ok(parts) }
}

pub(super) fn is_temporary(wire: &WireDestination) -> bool {
    matches!(wire.kind, DestinationKind::TemporaryQueue | DestinationKind::TemporaryTopic)
}

impl Conversation {
    /// For a destination that is not composite. A wildcard in it is only part of its name.
    pub fn route(&mut self, wire: &WireDestination) -> Result<Route, Failure> {
        if let Some(route) = self.routes.get(wire).filter(|route| !route.is_stale()) {
            return Ok(route.clone());
        }
        let route = match Target::from(wire) {
            Target { destination, is_temporary: true } => {
                self.client.temporary_route(&destination)?
            }
            Target { destination, .. } => self.client.route(&destination)?,
        };
        if !route.may_be_kept() {
            return Ok(route);
        } else if self.routes.len() >= MAX_ROUTES {
            self.routes.clear();
        }
        self.routes.insert(wire.clone(), route.clone());
        Ok(route)
    }

    pub fn change_destination(&mut self, info: &DestinationInfo) -> Result<Answer, Failure> {
        let wire = info.destination.as_ref().ok_or(Refusal::Missing("destination"))?;
        for part in parts(wire, &self.prefixes)? {
            let destination = Target::from(&part).destination;
            match (info.operation, is_temporary(&part)) {
                (DestinationInfo::ADD, true) => self.client.create_temporary(&destination)?,
                (DestinationInfo::ADD, false) => {
                    drop(self.client.create_destination(&destination)?)
                }
                (DestinationInfo::REMOVE, true) => self.client.delete_temporary(&destination)?,
                (DestinationInfo::REMOVE, false) => self.client.delete_destination(&destination)?,
                (value, _) => {
                    let what = "operation on a destination";
                    return Err(Refusal::UnknownCode { what, value }.into());
                }
            }
        }
        Ok(if is_temporary(wire) { Answer::InOrder } else { Answer::WhenDurable })
    }
}
