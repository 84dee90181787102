//! Turns a message into OpenWire's, and back.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use ferrymq_openwire::codec::{Text, WireMessage};

use super::tagged::{self, Outcome};
use super::{Arrival, Body, Message, MessageId, Value};
use crate::error::optional_text;
use crate::settings::Settings;
use crate::{Destination, Error, Result};

const MAX_PRIORITY: u8 = 9;
pub(super) const GROUP_ID: &str = "JMSXGroupID";
pub(super) const GROUP_SEQUENCE: &str = "JMSXGroupSeq";

pub(crate) fn unix_ms() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64
}

/// Rounds up, since 0 means "none" on the wire. The bound leaves room to add a time to it.
pub(super) fn millis(span: Duration) -> i64 {
    span.as_nanos().div_ceil(1_000_000).min(1 << 60) as i64
}

fn time(unix_ms: i64) -> Option<SystemTime> {
    let since = u64::try_from(unix_ms).ok().filter(|ms| *ms > 0)?;
    UNIX_EPOCH.checked_add(Duration::from_millis(since))
}

impl Message {
    /// All but the ids and the destination.
    pub(crate) fn into_wire(mut self, settings: &Settings) -> Result<Box<WireMessage>> {
        let invalid = |cause| Error::invalid(format_args!("the message cannot be sent: {cause}"));
        if self.priority > MAX_PRIORITY {
            return Err(invalid(format!("its priority is {}; use 0 to 9", self.priority)));
        }
        self.move_group_to_headers().map_err(invalid)?;
        let mut wire = Box::<WireMessage>::default();
        wire.correlation_id = optional_text("correlation id", self.correlation_id.as_deref())?;
        wire.jms_type = optional_text("message's type", self.jms_type.as_deref())?;
        wire.group = optional_text("group id", self.group_id.as_deref())?;
        wire.group_sequence = self.group_sequence;
        wire.reply_to = self.reply_to.as_ref().map(Destination::to_wire).transpose()?;
        wire.is_persistent = self.is_persistent;
        wire.priority = self.priority as i8;
        let now_ms = unix_ms();
        wire.timestamp_ms = if settings.omits_timestamps { 0 } else { now_ms };
        let time_to_live = self.time_to_live.filter(|span| !span.is_zero());
        wire.expiration_ms = time_to_live.map_or(0, |span| now_ms + millis(span));
        if !self.properties.is_empty() {
            wire.properties = Some(tagged::encode_map(&self.properties).map_err(invalid)?.into());
        }
        self.body.write(settings.compresses, &mut wire).map_err(invalid)?;
        Ok(wire)
    }

    /// Brokers and selectors look only at the headers.
    fn move_group_to_headers(&mut self) -> Outcome<()> {
        let mut take = |name| self.properties.remove(name).filter(|value| *value != Value::Null);
        match take(GROUP_ID) {
            Some(Value::Bytes(_) | Value::Map(_) | Value::List(_)) => {
                return Err(format!("its {GROUP_ID} is not text; use a string"));
            }
            Some(id) => self.group_id = Some(id.to_string()),
            None => {}
        }
        if let Some(value) = take(GROUP_SEQUENCE) {
            let number = value.as_i64().or_else(|| value.as_str()?.parse().ok());
            self.group_sequence = number
                .and_then(|number| number.try_into().ok())
                .ok_or_else(|| format!("its {GROUP_SEQUENCE} is not a 32-bit integer"))?;
        }
        Ok(())
    }

    pub(crate) fn from_wire(
        wire: &WireMessage,
        redelivery_count: u32,
        max_inflated_bytes: usize,
    ) -> Outcome<Self> {
        let string = |text: &Option<Text>| text.as_ref().map(|text| text.decode().into_owned());
        let arrival = Arrival {
            id: MessageId(wire.id.clone().unwrap_or_default()),
            destination: wire.destination.as_ref().map(Destination::from_wire),
            original_destination: wire.original_destination.as_ref().map(Destination::from_wire),
            timestamp: time(wire.timestamp_ms),
            expiration: time(wire.expiration_ms),
            broker_in_time: time(wire.broker_in_ms),
            broker_out_time: time(wire.broker_out_ms),
            user_id: string(&wire.user_id),
            is_first_of_group: wire.is_first_of_group,
            redelivery_count,
        };
        Ok(Self {
            body: Body::read(wire, max_inflated_bytes)?,
            properties: tagged::decode_map(wire.properties.as_deref().unwrap_or_default())?,
            correlation_id: string(&wire.correlation_id),
            reply_to: wire.reply_to.as_ref().map(Destination::from_wire),
            jms_type: string(&wire.jms_type),
            group_id: string(&wire.group),
            group_sequence: wire.group_sequence,
            priority: wire.priority.clamp(0, MAX_PRIORITY as i8) as u8,
            is_persistent: wire.is_persistent,
            time_to_live: None,
            arrival: Some(Box::new(arrival)),
            receipt: None,
        })
    }
}
