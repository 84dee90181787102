//! Sorts the headers of a SEND, in one pass, into those that the broker acts on and those it stores.

use ferrymq_broker::Schedule;
use ferrymq_message::{CorrelationHash, GroupHash, Header, Priority, Timestamp};

use super::refusal::{Refusal, number};
use crate::codec::{Headers, Lines, Text, text};
use crate::conversion::{MESSAGE_TYPE, is_of_frame};

pub(super) const RETAIN: &str = "ActiveMQ.Retain";
/// Artemis's.
pub(super) const SCHEDULED_TIME: &str = "AMQ_SCHEDULED_TIME";

#[derive(Default)]
pub(super) struct Sent<'a> {
    pub destination: Option<Text<'a>>,
    pub destination_type: Option<Text<'a>>,
    pub receipt: Option<Text<'a>>,
    pub transaction: Option<Text<'a>>,
    pub reply_to: Option<Text<'a>>,
    pub persistent: Option<Text<'a>>,
    pub timestamp: Option<Text<'a>>,
    pub scheduled_time: Option<Text<'a>>,
    pub retain: Option<Text<'a>>,
    pub schedules: bool,
    priority: Option<Text<'a>>,
    expires: Option<Text<'a>>,
    message_type: Option<Text<'a>>,
    correlation_id: Option<Text<'a>>,
    jms_correlation_id: Option<Text<'a>>,
    group: Option<Text<'a>>,
}

impl<'a> Sent<'a> {
    pub fn sort(headers: Headers<'a>, lines: &mut Vec<u8>) -> Self {
        let (mut it, mut lines) = (Self::default(), Lines::stored(lines));
        for (name, value) in headers {
            let (slot, is_stored) = match &*name {
                b"destination" => (&mut it.destination, false),
                b"receipt" => (&mut it.receipt, false),
                b"transaction" => (&mut it.transaction, false),
                b"reply-to" => (&mut it.reply_to, false),
                b"persistent" => (&mut it.persistent, false),
                b"timestamp" => (&mut it.timestamp, false),
                b"priority" => (&mut it.priority, false),
                b"expires" => (&mut it.expires, false),
                b"destination-type" => (&mut it.destination_type, true),
                b"amq-msg-type" => (&mut it.message_type, true),
                b"correlation-id" => (&mut it.correlation_id, true),
                b"JMSCorrelationID" => (&mut it.jms_correlation_id, true),
                b"JMSXGroupID" => (&mut it.group, true),
                b"AMQ_SCHEDULED_TIME" => (&mut it.scheduled_time, true),
                b"ActiveMQ.Retain" => (&mut it.retain, true),
                // Only the broker may say who sent a message.
                b"JMSXUserID" => continue,
                other if is_of_frame(other) => continue,
                other => {
                    it.schedules |= other.starts_with(Schedule::PROPERTY_PREFIX.as_bytes());
                    lines.put_any(other, &value);
                    continue;
                }
            };
            if is_stored {
                lines.put_any(&name, &value);
            }
            slot.get_or_insert(value);
        }
        it
    }

    pub fn header(&self) -> Result<Header, Refusal> {
        let expires_ms = number::<i64>("expires", self.expires.as_deref())?;
        let priority = number("priority", self.priority.as_deref())?;
        let correlation_id = self.correlation_id.as_deref().or(self.jms_correlation_id.as_deref());
        Ok(Header {
            durable: is_true(self.persistent.as_deref()),
            priority: priority.map_or(Priority::DEFAULT, Priority::clamped),
            expires_at: expires_ms.and_then(|ms| Timestamp::from_unix_ms(ms.try_into().ok()?)),
            group: self.group.as_deref().map(|it| GroupHash::of(text(it.into()).as_bytes())),
            correlation: correlation_id.map(|it| CorrelationHash::of(&text(it.into()))),
        })
    }

    pub fn is_bytes(&self, has_content_length: bool) -> Result<bool, Refusal> {
        match self.message_type.as_deref() {
            None => Ok(has_content_length),
            Some(kind) if kind.eq_ignore_ascii_case(b"text") => Ok(false),
            Some(kind) if kind.eq_ignore_ascii_case(b"bytes") => Ok(true),
            Some(_) => Err(Refusal::Invalid { header: MESSAGE_TYPE, expected: "text or bytes" }),
        }
    }
}

pub(super) fn is_true(value: Option<&[u8]>) -> bool {
    value.is_some_and(|it| it.trim_ascii().eq_ignore_ascii_case(b"true"))
}
