//! Dead-letter and expiry addresses, which route by whatever types they have.

use std::sync::Arc;

use ferrymq_message::{Destination, Overlay, RoutingType, Value};

use super::marks::{
    ACTUAL_EXPIRY, ORIGINAL_ADDRESS, ORIGINAL_ID, ORIGINAL_QUEUE, ORIGINAL_ROUTING,
};
use super::{Cause, DeadLetter};
use crate::address::{Found, Table, address_of};
use crate::broker::now;
use crate::effects::Effects;
use crate::queue::Pinned;
use crate::{Broker, BrokerError, DeadLetterTarget, QueueDefinition, Route};

/// Says where a message was, in the properties that Artemis's clients know.
pub(crate) fn mark_origin(overlay: &mut Overlay, origin: &Destination) {
    overlay.set_property(ORIGINAL_ADDRESS, Value::Text(address_of(&origin.address).to_owned()));
    overlay.set_property(ORIGINAL_ROUTING, Value::Byte((!origin.is_topic()).into()));
}

impl DeadLetter {
    pub(super) fn is_for_address(&self) -> bool {
        matches!(self.policy_target(), DeadLetterTarget::Address { .. })
    }

    pub(super) fn mark_for_address(&self, overlay: &mut Overlay) {
        let source = &self.site.target.destination;
        // Its queue there may take only what has come from the first address.
        let is_there_already = matches!(self.policy_target(), DeadLetterTarget::Address { name, .. } if **name == *address_of(&source.address));
        if !is_there_already {
            mark_origin(overlay, source);
        }
        overlay.set_property(ORIGINAL_QUEUE, Value::Text(self.queue_name()));
        overlay.set_property(ORIGINAL_ID, Value::Long(self.item.entry.message.0 as i64));
        if let Cause::Expired = self.cause {
            overlay.set_property(ACTUAL_EXPIRY, Value::Long(now().unix_ms() as i64));
        }
    }
}

impl Broker {
    /// Gives the letter's address its own queue on the target, if the policy asks for that. The
    /// pin keeps it from being deleted as unused before the letter is in it.
    pub(super) fn provide_queue(&self, letter: &DeadLetter) -> Option<Pinned> {
        let DeadLetterTarget::Address { name, own_queues: Some((prefix, suffix)) } =
            letter.policy_target()
        else {
            return None;
        };
        let source = address_of(&letter.site.target.destination.address);
        let queue = format!("{prefix}{source}{suffix}");
        let pin = |table: &Table| table.find_queue(&queue).map(|it| Pinned::new(it.queue));
        if source == name {
            return None;
        } else if let Some(known) = pin(&self.table.read()) {
            return Some(known);
        }
        let definition = Arc::new(QueueDefinition {
            filter: Some(format!("{ORIGINAL_ADDRESS} = '{}'", source.replace('\'', "''"))),
            is_auto_created: true,
            ..QueueDefinition::new(name, &queue, RoutingType::Multicast)
        });
        let (mut table, mut effects) = (self.table.write(), Effects::default());
        let defined = self.check_definition(&table, &definition);
        match defined.and_then(|()| self.define_queue(&mut table, &definition, &mut effects)) {
            Ok(_) | Err(BrokerError::QueueExists(_)) => {}
            Err(cause) => tracing::warn!("dead letters get no queue of their own: {cause}"),
        }
        pin(&table)
    }

    pub(super) fn dead_letter_route(
        &self,
        target: &Destination,
        letter: &DeadLetter,
    ) -> Result<Route, BrokerError> {
        match letter.is_for_address() {
            true => self.untyped_route(&target.address),
            false => self.route_unchecked(target),
        }
    }

    /// An address that does not exist becomes a queue, so that nothing is lost.
    pub(crate) fn untyped_route(&self, address: &str) -> Result<Route, BrokerError> {
        match self.find_route(address, None, RoutingType::Anycast) {
            Found::Route(route) => Ok(route),
            Found::Destination(destination) => self.route_unchecked(&destination),
        }
    }
}
