//! What every advisory message has.

use ferrymq_broker::Broker;
use ferrymq_message::{Destination, MintedId, Value};

pub(super) use crate::advice::TYPE;
use crate::codec::{Advice, MessageId, WireMessage, primitive_map};

pub(crate) type Details = Vec<(&'static str, Value)>;

/// The properties that name the broker.
pub(crate) struct Origin([(&'static str, Value); 3]);

impl Origin {
    pub fn new(broker: &Broker, url: &str) -> Self {
        Self([
            ("originBrokerId", Value::Text(format!("ID:{}", broker.node_id()))),
            ("originBrokerName", Value::Text(broker.name().to_owned())),
            ("originBrokerURL", Value::Text(url.to_owned())),
        ])
    }

    pub fn advisory(
        &self,
        id: MintedId<'_>,
        topic: &Destination,
        advice: Option<Advice>,
        details: Details,
    ) -> WireMessage {
        let properties = self.0.iter().cloned().chain(details);
        let properties: Vec<_> = properties.map(|(name, value)| (name.to_owned(), value)).collect();
        let id = MessageId::from(id);
        WireMessage {
            producer: id.producer.clone(),
            id: Some(id),
            destination: Some(topic.into()),
            jms_type: Some(TYPE.into()),
            properties: Some(primitive_map::encode(&properties)),
            advice: advice.map(Box::new),
            ..WireMessage::default()
        }
    }
}
