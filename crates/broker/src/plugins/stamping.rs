//! The plugins that write the broker's time and name into a message.

use ferrymq_message::{Field, Message, Revision, Value};

use crate::broker::now;
use crate::filter::Formats;
use crate::queue::later_by;
use crate::{Broker, TimeStampingSettings};

impl TimeStampingSettings {
    /// A message without a timestamp is left alone: its time to live cannot be told.
    pub(super) fn stamp(
        &self,
        formats: Formats,
        message: &mut Message,
    ) -> Option<Revision<'static>> {
        let sent_ms = formats.field(message, Field::Timestamp).to_integer().filter(|it| *it > 0)?;
        let (now, expires_at) = (now(), message.header.expires_at);
        let time_to_live_ms = match expires_at {
            Some(expires_at) => expires_at.unix_ms().checked_sub(sent_ms as u64),
            None => self.default_time_to_live_ms,
        };
        let time_to_live_ms = time_to_live_ms.filter(|it| *it > 0);
        let capped = time_to_live_ms.map(|it| it.min(self.max_time_to_live_ms.unwrap_or(it)));
        let restarted = capped.map(|time_to_live_ms| later_by(now, time_to_live_ms));
        if self.only_extends && expires_at.is_some_and(|it| restarted.unwrap_or(now) <= it) {
            return None;
        }
        message.header.expires_at = restarted.or(expires_at);
        Some(Revision { timestamp: Some(now), ..Revision::default() })
    }
}

pub(super) fn ingress() -> Revision<'static> {
    let time = ("_AMQ_INGRESS_TIMESTAMP".to_owned(), Value::Long(now().unix_ms() as i64));
    Revision { set_properties: vec![time], ..Revision::default() }
}

pub(super) fn path(broker: &Broker, message: &Message, property: &str) -> Revision<'static> {
    let path = match broker.formats.property(message, property).as_text() {
        Some(earlier) => format!("{earlier},{}", broker.name()),
        None => broker.name().to_owned(),
    };
    Revision {
        set_properties: vec![(property.to_owned(), Value::Text(path))],
        ..Revision::default()
    }
}
