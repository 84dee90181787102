//! A message as the application sees it.

mod body;
mod id;
mod tagged;
mod value;
mod wire;

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use bytes::Bytes;

pub use body::Body;
pub use id::MessageId;
pub use value::Value;
pub(crate) use wire::unix_ms;

use crate::consumer::Receipt;
use crate::{Destination, Result};

/// A body, properties and JMS's headers.
///
/// A new message is persistent, has priority 4 and never expires. One that was received can be
/// sent on, and then gets a new id and timestamp, and no expiration unless it is given one.
///
/// ```
/// use std::time::Duration;
///
/// use ferrymq_client::{Message, Value};
///
/// let message = Message::map([("item", Value::from("anchor")), ("count", 2.into())])
///     .with_property("region", "north")
///     .with_priority(7)
///     .with_time_to_live(Duration::from_secs(60));
/// assert_eq!(message.property("region").and_then(Value::as_str), Some("north"));
/// ```
#[derive(Debug, Clone)]
pub struct Message {
    body: Body,
    properties: BTreeMap<String, Value>,
    correlation_id: Option<String>,
    reply_to: Option<Destination>,
    jms_type: Option<String>,
    group_id: Option<String>,
    group_sequence: i32,
    priority: u8,
    is_persistent: bool,
    time_to_live: Option<Duration>,
    arrival: Option<Box<Arrival>>,
    pub(crate) receipt: Option<Receipt>,
}

/// The headers that only a received message has.
#[derive(Debug, Clone)]
struct Arrival {
    id: MessageId,
    destination: Option<Destination>,
    original_destination: Option<Destination>,
    timestamp: Option<SystemTime>,
    expiration: Option<SystemTime>,
    broker_in_time: Option<SystemTime>,
    broker_out_time: Option<SystemTime>,
    user_id: Option<String>,
    is_first_of_group: bool,
    redelivery_count: u32,
}

/// Making one.
impl Message {
    /// A message with any body.
    pub fn new(body: Body) -> Self {
        Self {
            body,
            properties: BTreeMap::new(),
            correlation_id: None,
            reply_to: None,
            jms_type: None,
            group_id: None,
            group_sequence: 0,
            priority: 4,
            is_persistent: true,
            time_to_live: None,
            arrival: None,
            receipt: None,
        }
    }

    /// A text message.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new(Body::Text(text.into()))
    }

    /// A bytes message.
    pub fn bytes(bytes: impl Into<Bytes>) -> Self {
        Self::new(Body::Bytes(bytes.into()))
    }

    /// A map message.
    pub fn map(entries: impl IntoIterator<Item = (impl Into<String>, impl Into<Value>)>) -> Self {
        let entries = entries.into_iter().map(|(name, value)| (name.into(), value.into()));
        Self::new(Body::Map(entries.collect()))
    }

    /// A stream message.
    pub fn stream(values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        Self::new(Body::Stream(values.into_iter().map(Into::into).collect()))
    }

    /// Sets a property, which selectors can test.
    ///
    /// As in Java, `JMSXGroupID` and `JMSXGroupSeq` are sent as those headers, and are read with
    /// [`group_id`](Self::group_id) and [`group_sequence`](Self::group_sequence) on arrival.
    pub fn with_property(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.properties.insert(name.into(), value.into());
        self
    }

    /// Sets `JMSCorrelationID`.
    pub fn with_correlation_id(self, id: impl Into<String>) -> Self {
        Self { correlation_id: Some(id.into()), ..self }
    }

    /// Sets `JMSReplyTo`.
    pub fn with_reply_to(self, destination: impl Into<Destination>) -> Self {
        Self { reply_to: Some(destination.into()), ..self }
    }

    /// Sets `JMSType`.
    pub fn with_jms_type(self, jms_type: impl Into<String>) -> Self {
        Self { jms_type: Some(jms_type.into()), ..self }
    }

    /// Sets `JMSXGroupID`. A queue gives all messages of a group to one consumer.
    pub fn with_group_id(mut self, id: impl Into<String>) -> Self {
        self.properties.remove(wire::GROUP_ID);
        Self { group_id: Some(id.into()), ..self }
    }

    /// Sets `JMSXGroupSeq`. -1 ends the group.
    pub fn with_group_sequence(mut self, group_sequence: i32) -> Self {
        self.properties.remove(wire::GROUP_SEQUENCE);
        Self { group_sequence, ..self }
    }

    /// Sets `JMSPriority`, from 0 to 9.
    pub fn with_priority(self, priority: u8) -> Self {
        Self { priority, ..self }
    }

    /// Sets `JMSDeliveryMode`: whether the message survives a restart of the broker.
    pub fn with_persistent(self, is_persistent: bool) -> Self {
        Self { is_persistent, ..self }
    }

    /// Lets the message expire this long after it is sent. Zero is never.
    pub fn with_time_to_live(self, span: Duration) -> Self {
        Self { time_to_live: Some(span), ..self }
    }

    /// Has the broker hold the message back for this long, by the `AMQ_SCHEDULED_DELAY` property.
    /// A broker whose scheduler is off delivers it at once.
    pub fn with_delay(mut self, delay: Duration) -> Self {
        // A broker takes this as the sign that the delay is already over.
        self.properties.remove("scheduledJobId");
        self.with_property("AMQ_SCHEDULED_DELAY", wire::millis(delay))
    }
}

/// Reading one.
impl Message {
    /// What it carries.
    pub fn body(&self) -> &Body {
        &self.body
    }

    /// What it carries, without a copy.
    pub fn into_body(self) -> Body {
        self.body
    }

    /// The body of a text message.
    pub fn as_text(&self) -> Option<&str> {
        if let Body::Text(text) = &self.body { Some(text) } else { None }
    }

    /// The body of a bytes message.
    pub fn as_bytes(&self) -> Option<&Bytes> {
        if let Body::Bytes(bytes) = &self.body { Some(bytes) } else { None }
    }

    /// One property.
    pub fn property(&self, name: &str) -> Option<&Value> {
        self.properties.get(name)
    }

    /// All properties.
    pub fn properties(&self) -> &BTreeMap<String, Value> {
        &self.properties
    }

    /// All properties, to change or remove some.
    pub fn properties_mut(&mut self) -> &mut BTreeMap<String, Value> {
        &mut self.properties
    }

    /// `JMSCorrelationID`.
    pub fn correlation_id(&self) -> Option<&str> {
        self.correlation_id.as_deref()
    }

    /// `JMSReplyTo`.
    pub fn reply_to(&self) -> Option<&Destination> {
        self.reply_to.as_ref()
    }

    /// `JMSType`.
    pub fn jms_type(&self) -> Option<&str> {
        self.jms_type.as_deref()
    }

    /// `JMSXGroupID`.
    pub fn group_id(&self) -> Option<&str> {
        self.group_id.as_deref()
    }

    /// `JMSXGroupSeq`.
    pub fn group_sequence(&self) -> i32 {
        self.group_sequence
    }

    /// `JMSPriority`.
    pub fn priority(&self) -> u8 {
        self.priority
    }

    /// `JMSDeliveryMode`.
    pub fn is_persistent(&self) -> bool {
        self.is_persistent
    }
}

/// What only a received message has.
impl Message {
    /// `JMSMessageID`.
    pub fn id(&self) -> Option<&MessageId> {
        Some(&self.arrival.as_ref()?.id)
    }

    /// `JMSDestination`.
    pub fn destination(&self) -> Option<&Destination> {
        self.arrival.as_ref()?.destination.as_ref()
    }

    /// Where it was first sent, if the broker has moved it, as to a dead-letter queue.
    pub fn original_destination(&self) -> Option<&Destination> {
        self.arrival.as_ref()?.original_destination.as_ref()
    }

    /// `JMSTimestamp`: when it was sent, by the sender's clock.
    pub fn timestamp(&self) -> Option<SystemTime> {
        self.arrival.as_ref()?.timestamp
    }

    /// `JMSExpiration`.
    pub fn expiration(&self) -> Option<SystemTime> {
        self.arrival.as_ref()?.expiration
    }

    /// `JMSActiveMQBrokerInTime`.
    pub fn broker_in_time(&self) -> Option<SystemTime> {
        self.arrival.as_ref()?.broker_in_time
    }

    /// `JMSActiveMQBrokerOutTime`.
    pub fn broker_out_time(&self) -> Option<SystemTime> {
        self.arrival.as_ref()?.broker_out_time
    }

    /// `JMSXUserID`, if the broker sets it.
    pub fn user_id(&self) -> Option<&str> {
        self.arrival.as_ref()?.user_id.as_deref()
    }

    /// `JMSXGroupFirstForConsumer`.
    pub fn is_first_of_group(&self) -> bool {
        self.arrival.as_ref().is_some_and(|it| it.is_first_of_group)
    }

    /// `JMSRedelivered`.
    pub fn is_redelivered(&self) -> bool {
        self.delivery_count() > 1
    }

    /// `JMSXDeliveryCount`: 1 for a first delivery, and 0 for a message that was not received.
    pub fn delivery_count(&self) -> u32 {
        self.arrival.as_ref().map_or(0, |it| it.redelivery_count.saturating_add(1))
    }

    /// Acknowledges this message under [`Individual`](crate::Acknowledge::Individual), and all
    /// that its session has received under [`Client`](crate::Acknowledge::Client). Otherwise it
    /// does nothing.
    ///
    /// It waits for the broker only with `jms.sendAcksAsync=false`.
    ///
    /// # Errors
    ///
    /// If its consumer has been closed or its connection has broken since it was received, the
    /// broker has taken the message back and delivers it again.
    pub async fn acknowledge(&self) -> Result<()> {
        match &self.receipt {
            Some(receipt) => receipt.acknowledge().await,
            None => Ok(()),
        }
    }
}
