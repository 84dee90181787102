//! A message as a hook sees it.

use std::fmt;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use ferrymq_message::{Header, Priority, Timestamp};

use crate::host::{Head, Source};
use crate::{Body, Destination, Value};

/// A message of any protocol. Its properties and its body are decoded only when asked for.
///
/// What a setter changes takes effect when [`message_sending`](crate::Plugin::message_sending)
/// has agreed. A change that is not allowed, or that the sender's protocol cannot hold, is a
/// [failure](crate::Failure) of that hook.
#[derive(Clone)]
pub struct Message {
    pub(crate) destination: Destination,
    pub(crate) header: Header,
    pub(crate) source: Option<Source>,
    pub(crate) head: OnceLock<Head>,
    pub(crate) body: OnceLock<Body>,
    pub(crate) touched: Touched,
}

/// What has been set, beside the header.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Touched {
    pub properties: Vec<String>,
    pub correlation_id: bool,
    pub type_name: bool,
    pub body: bool,
}

impl Message {
    /// An empty, non-persistent one, for a plugin's tests.
    pub fn new(destination: Destination) -> Self {
        let (header, head, body, touched) = Default::default();
        Self { destination, header, source: None, head, body, touched }
    }

    /// Where it is being sent, or where it was delivered from, acknowledged or expired.
    pub fn destination(&self) -> &Destination {
        &self.destination
    }

    /// Its `JMSMessageID`.
    pub fn id(&self) -> &str {
        &self.head().id
    }

    /// Where its sender wants the answer.
    pub fn reply_to(&self) -> Option<&Destination> {
        self.head().reply_to.as_ref()
    }

    /// Its `JMSXGroupID`.
    pub fn group(&self) -> Option<&str> {
        self.head().group.as_deref()
    }

    /// Its `JMSXUserID`, which no plugin can change.
    pub fn user(&self) -> Option<&str> {
        self.head().user.as_deref()
    }

    /// When it was sent.
    pub fn timestamp(&self) -> Option<SystemTime> {
        self.head().timestamp.and_then(system_time)
    }

    /// Its `JMSCorrelationID`.
    pub fn correlation_id(&self) -> Option<&str> {
        self.head().correlation_id.as_deref()
    }

    /// Of at most 16 KiB.
    pub fn set_correlation_id(&mut self, id: impl Into<String>) {
        self.touched.correlation_id = true;
        self.head_mut().correlation_id = Some(id.into());
    }

    /// Its `JMSType`, which is AMQP's subject.
    pub fn type_name(&self) -> Option<&str> {
        self.head().type_name.as_deref()
    }

    /// Of at most 16 KiB.
    pub fn set_type_name(&mut self, name: impl Into<String>) {
        self.touched.type_name = true;
        self.head_mut().type_name = Some(name.into());
    }

    /// Whether it is to survive a restart.
    pub fn is_persistent(&self) -> bool {
        self.header.durable
    }

    /// Says whether it is to survive a restart.
    pub fn set_persistent(&mut self, is_persistent: bool) {
        self.header.durable = is_persistent;
    }

    /// From 0 to 9, the most urgent.
    pub fn priority(&self) -> u8 {
        self.header.priority.level()
    }

    /// More than 9 is 9.
    pub fn set_priority(&mut self, priority: u8) {
        self.header.priority = Priority::clamped(priority.into());
    }

    /// `None` is never.
    pub fn expires_at(&self) -> Option<SystemTime> {
        self.header.expires_at.and_then(system_time)
    }

    /// `None` is never. A destination's policy on the time to live still applies.
    pub fn set_expires_at(&mut self, time: Option<SystemTime>) {
        self.header.expires_at = time.and_then(|time| {
            let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
            Timestamp::from_unix_ms(since_epoch.as_millis().clamp(1, i64::MAX as u128) as u64)
        });
    }

    /// Those of STOMP and MQTT are all strings.
    pub fn property(&self, name: &str) -> Option<&Value> {
        self.properties().find(|(it, _)| *it == name).map(|(_, value)| value)
    }

    /// All of them, with their names.
    pub fn properties(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.head().properties.iter().map(|(name, value)| (&**name, value))
    }

    /// A name has 1 to 255 bytes, and a value at most 16 KiB. Names that begin with `JMS`, `AMQ_`,
    /// `_AMQ` or `__AMQ` are the broker's. One hook may set or remove 256 properties.
    pub fn set_property(&mut self, name: &str, value: impl Into<Value>) {
        self.touch_property(name);
        self.head_mut().properties.push((name.to_owned(), value.into()));
    }

    /// The broker's names cannot be removed either.
    pub fn remove_property(&mut self, name: &str) {
        if self.property(name).is_some() {
            self.touch_property(name);
        }
    }

    /// It is decoded, and copied, at the first call.
    pub fn body(&self) -> &Body {
        self.body.get_or_init(|| self.source.as_ref().map_or(Body::Empty, Source::body))
    }

    /// The body, if that is text, or bytes in UTF-8.
    pub fn text(&self) -> Option<&str> {
        match self.body() {
            Body::Text(text) => Some(text),
            Body::Bytes(bytes) => str::from_utf8(bytes).ok(),
            _ => None,
        }
    }

    /// Replaces the body, whatever its kind and size, with at most 16 MiB of text.
    pub fn set_text(&mut self, text: impl Into<String>) {
        (self.body, self.touched.body) = (Body::Text(text.into()).into(), true);
    }

    /// Replaces the body, whatever its kind and size, with at most 16 MiB of bytes.
    pub fn set_bytes(&mut self, bytes: impl Into<Vec<u8>>) {
        (self.body, self.touched.body) = (Body::Bytes(bytes.into()).into(), true);
    }

    /// The size of the body as it was sent or set. Nothing is decoded for this.
    pub fn body_bytes(&self) -> u64 {
        match self.body.get().filter(|_| self.touched.body) {
            Some(Body::Text(text)) => text.len() as u64,
            Some(Body::Bytes(bytes)) => bytes.len() as u64,
            _ => self.source.as_ref().map_or(0, Source::body_bytes),
        }
    }

    pub(crate) fn head(&self) -> &Head {
        self.head.get_or_init(|| self.source.as_ref().map(Source::head).unwrap_or_default())
    }

    fn head_mut(&mut self) -> &mut Head {
        self.head();
        self.head.get_mut().expect("it has just been read")
    }

    /// Removes it, and notes that it has changed.
    fn touch_property(&mut self, name: &str) {
        self.head_mut().properties.retain(|(it, _)| it != name);
        if !self.touched.properties.iter().any(|it| it == name) {
            self.touched.properties.push(name.to_owned());
        }
    }
}

fn system_time(time: Timestamp) -> Option<SystemTime> {
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(time.unix_ms()))
}

/// It shows no property and no body.
impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Message");
        fields.field("id", &self.id()).field("destination", &self.destination);
        fields.finish_non_exhaustive()
    }
}
