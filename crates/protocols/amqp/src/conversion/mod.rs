//! Between AMQP's messages and the neutral form, by the OASIS JMS mapping. What JMS has no place
//! for becomes the `JMS_AMQP_…` properties that both ActiveMQs use.

mod bodies;
mod editing;
pub(crate) mod ids;
mod inward;
mod outward;
#[cfg(test)]
mod tests;
pub(crate) mod values;

pub(crate) use editing::edit;
pub(crate) use inward::{group_sequence, to_neutral, user, vendor_property};
pub(crate) use outward::from_neutral;

pub(crate) const DESTINATION_KIND: &str = "x-opt-jms-dest";
pub(crate) const REPLY_TO_KIND: &str = "x-opt-jms-reply-to";
const BODY_KIND: &str = "x-opt-jms-msg-type";

const CONTENT_TYPE: &str = "JMS_AMQP_ContentType";
const CONTENT_ENCODING: &str = "JMS_AMQP_ContentEncoding";
const REPLY_TO_GROUP: &str = "JMS_AMQP_ReplyToGroupID";
const ANNOTATION_PREFIX: &str = "JMS_AMQP_MA_";
const FOOTER_PREFIX: &str = "JMS_AMQP_FT_";
const JAVA_OBJECT: &str = "application/x-java-serialized-object";

/// The values of [`BODY_KIND`].
mod body_kind {
    pub const NONE: i64 = 0;
    pub const OBJECT: i64 = 1;
    pub const MAP: i64 = 2;
    pub const BYTES: i64 = 3;
    pub const STREAM: i64 = 4;
    pub const TEXT: i64 = 5;
}
