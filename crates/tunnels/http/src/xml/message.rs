//! The message. Java holds its body and its properties marshalled, as objects, or both ways.

use bytes::Bytes;
use simd_cesu8::mutf8;

use super::document::Node;
use super::fields::{Field, Fields, Object, fields};
use super::{Output, XmlError, properties};
use crate::codec::{Blob, MessageKind, WireMessage};

const CONTENT: &str = "content";
const MARSHALLED_PROPERTIES: &str = "marshalledProperties";

fields! {
    WireMessage {
        header.id: commandId, header.response_required: responseRequired, id: messageId,
        original_destination: originalDestination, original_transaction: originalTransactionId,
        producer: producerId, destination: destination, transaction: transactionId,
        expiration_ms: expiration, timestamp_ms: timestamp, arrival: arrival,
        broker_in_ms: brokerInTime, broker_out_ms: brokerOutTime, correlation_id: correlationId,
        reply_to: replyTo, is_persistent: persistent, jms_type: type, priority: priority,
        group: groupID, group_sequence: groupSequence, target_consumer: targetConsumerId,
        is_compressed: compressed, user_id: userID, advice: dataStructure,
        redelivery_count: redeliveryCounter, is_droppable: droppable,
        is_first_of_group: jmsXGroupFirstForConsumer, broker_path: brokerPath, cluster: cluster,
    }
}

fields! {
    Blob { url: remoteBlobUrl, mime_type: mimeType, is_deleted_by_broker: deletedByBroker, }
}

fn class_of(kind: MessageKind) -> &'static str {
    match kind {
        MessageKind::Plain => "ActiveMQMessage",
        MessageKind::Bytes => "ActiveMQBytesMessage",
        MessageKind::Map => "ActiveMQMapMessage",
        MessageKind::Object => "ActiveMQObjectMessage",
        MessageKind::Stream => "ActiveMQStreamMessage",
        MessageKind::Text => "ActiveMQTextMessage",
        MessageKind::Blob => "ActiveMQBlobMessage",
    }
}

impl Object for WireMessage {
    const EXPECTED: &str = "a message";

    fn class(&self) -> &'static str {
        class_of(self.kind)
    }

    fn read(class: &str, node: Node<'_>) -> Result<Option<Self>, XmlError> {
        let kind = MessageKind::ALL.into_iter().find(|kind| class_of(*kind) == class);
        kind.map(|kind| read_message(kind, node)).transpose()
    }

    fn write(&self, output: &mut Output) {
        self.write_fields(output);
        for (name, bytes) in [(MARSHALLED_PROPERTIES, &self.properties), (CONTENT, &self.content)] {
            let Some(bytes) = bytes else { continue };
            output.element(name, |output| {
                Field::write(bytes, "data", output);
                output.plain(format_args!("<offset>0</offset><length>{}</length>", bytes.len()));
            });
        }
        if let Some(blob) = &self.blob {
            blob.write_fields(output);
        }
    }
}

/// The marshalled form counts where there are both, as it does in a frame.
fn read_message(kind: MessageKind, node: Node<'_>) -> Result<WireMessage, XmlError> {
    let mut message = WireMessage::read_fields(node)?;
    message.kind = kind;
    if kind == MessageKind::Blob {
        message.blob = Some(Box::new(Blob::read_fields(node)?));
    }
    if let Some(content) = node.child(CONTENT)? {
        message.content = Some(read_slice(content)?);
    } else if let (MessageKind::Text, Some(text)) = (kind, node.child("text")?) {
        let text = mutf8::encode(text.text()?);
        message.content = Some([&(text.len() as u32).to_be_bytes(), &*text].concat().into());
        message.is_compressed = false;
    }
    if let Some(marshalled) = node.child(MARSHALLED_PROPERTIES)? {
        message.properties = Some(properties::in_standard_utf8(read_slice(marshalled)?));
    } else if let Some(map) = node.child("properties")? {
        message.properties = Some(properties::marshal(map)?);
    }
    Ok(message)
}

/// An array, and which part of it counts.
pub fn read_slice(node: Node<'_>) -> Result<Bytes, XmlError> {
    let number = |name| node.child(name)?.map_or(Ok(0_usize), |it| it.parse("a length"));
    let data = node.child("data")?.map(Node::bytes).transpose()?.unwrap_or_default();
    let offset = number("offset")?;
    let end = offset.checked_add(number("length")?).filter(|end| *end <= data.len());
    Ok(data.slice(offset..end.ok_or_else(|| node.bad_value("as many bytes as it declares"))?))
}
