//! A message that an operator sends.

use ferrymq_message::{CorrelationHash, GroupHash, Neutral, RoutingType};

use crate::broker::now;
use crate::queue::later_by;
use crate::{BrokerError, Client, Outgoing, Schedule};

/// As good as never, and two of them still fit the signed times of any protocol.
const MAX_SPAN_MS: u64 = 1 << 60;

#[derive(Debug, Clone, Default)]
pub struct Draft {
    /// An address, or `address::queue`. What is missing is created, if its policy allows.
    pub to: String,
    /// By default each that the address has. A new one is anycast, which keeps the message.
    pub routing: Option<RoutingType>,
    /// From the end of the delay. 0 is none.
    pub time_to_live_ms: Option<u64>,
    pub delay_ms: Option<u64>,
    /// Its id, destination, times and hashes are filled in.
    pub message: Neutral,
}

impl Draft {
    /// Returns its `JMSMessageID`.
    pub(super) fn send(self, client: &mut Client) -> Result<String, BrokerError> {
        let (broker, mut neutral, now) = (client.shared_broker(), self.message, now());
        let if_new = || broker.address_info(&self.to).is_none().then_some(RoutingType::Anycast);
        let route = client.address_route(&self.to, self.routing.or_else(if_new))?;
        neutral.id = broker.mint_id().to_string();
        neutral.destination = Some(route.target().clone());
        (neutral.timestamp, neutral.arrived_at) = (Some(now), Some(now));
        let header = &mut neutral.header;
        let due_at = later_by(now, self.delay_ms.unwrap_or(0).min(MAX_SPAN_MS));
        let time_to_live_ms = self.time_to_live_ms.filter(|it| (1..MAX_SPAN_MS).contains(it));
        header.expires_at = time_to_live_ms.map(|it| later_by(due_at, it));
        header.group = neutral.group.as_deref().map(|it| GroupHash::of(it.as_bytes()));
        header.correlation = neutral.correlation_id.as_deref().map(CorrelationHash::of);

        let composed = broker.formats.0.iter().find_map(|it| Some((*it, it.compose(&neutral)?)));
        let (format, message) = composed.ok_or_else(|| {
            BrokerError::Denied("none of this broker's protocols can compose a message".to_owned())
        })?;
        let schedule = match self.delay_ms.filter(|it| *it > 0) {
            Some(delay_ms) => Some(Schedule::once_after(delay_ms)),
            None if broker.has_scheduler() => Schedule::of(format, &message)?,
            None => None,
        };
        let outgoing =
            Outgoing { schedule: schedule.map(Box::new), ..Outgoing::new(route, message) };
        client.check_room_at_once(&outgoing)?;
        client.send(outgoing, None)?;
        Ok(neutral.id)
    }
}
