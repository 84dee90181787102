//! The properties by which a sender asks something of the broker.

use ferrymq_broker::{Outgoing, Schedule};
use ferrymq_message::{Format, Revision};

use super::refusal::{Failure, Refusal};
use crate::OpenWireFormat;
use crate::codec::{WireMessage, primitive_map};

const RETAIN_PROPERTY: &str = "ActiveMQ.Retain";

/// Which of them a message may have. Most have none, and are read no further.
#[derive(Clone, Copy, Default)]
pub(super) struct Directives {
    schedules: bool,
    retains: bool,
}

impl Directives {
    /// Also checks that the properties are well formed.
    pub fn of(message: &WireMessage, has_scheduler: bool) -> Result<Self, Refusal> {
        if message.target_consumer.is_some() {
            return Err(Refusal::Unsupported("messages for one named consumer are"));
        }
        let mut found = Self::default();
        primitive_map::visit(message.properties.as_deref().unwrap_or_default(), |entry| {
            found.schedules |=
                has_scheduler && entry.name.starts_with(Schedule::PROPERTY_PREFIX.as_bytes());
            found.retains |= entry.name == RETAIN_PROPERTY.as_bytes();
        })
        .map_err(Refusal::BadProperties)?;
        Ok(found)
    }

    pub fn apply(self, outgoing: &mut Outgoing) -> Result<(), Failure> {
        let (format, message) = (OpenWireFormat, &mut outgoing.message);
        if self.schedules {
            outgoing.schedule = Schedule::of(&format, message)?.map(Box::new);
        }
        if self.retains
            && outgoing.route.destination().is_topic()
            && format
                .property(message, RETAIN_PROPERTY)
                .to_text()
                .is_some_and(|it| it.eq_ignore_ascii_case("true"))
        {
            outgoing.is_retained = true;
            let revision =
                Revision { removed_properties: &[RETAIN_PROPERTY], ..Revision::default() };
            if let Some(revised) = format.revise(message, &revision) {
                *message = revised;
            }
        }
        Ok(())
    }
}
