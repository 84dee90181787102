//! The advisories of temporary destinations. A Java client refuses to send to one that it has
//! not been told of, so these go out whatever the prefetch.

use ferrymq_broker::{BrokerError, Event};
use ferrymq_message::{Destination, RoutingType, Value};

use super::conversation::{Answer, Conversation, Turn};
use super::refusal::Failure;
use crate::codec::{
    Advice, ConsumerId, DestinationInfo, DestinationKind, MessageDispatch, MessageId, ProducerId,
    WireDestination, WireMessage, primitive_map,
};

const MAX_WATCHERS: usize = 64;
const TOPICS: [(&str, RoutingType, DestinationKind); 2] = [
    ("ActiveMQ.Advisory.TempQueue", RoutingType::Anycast, DestinationKind::TemporaryQueue),
    ("ActiveMQ.Advisory.TempTopic", RoutingType::Multicast, DestinationKind::TemporaryTopic),
];

pub(super) struct Advisories {
    /// Each with the kinds of destination that it asks about.
    watchers: Vec<(ConsumerId, Vec<RoutingType>)>,
    broker_url: String,
    /// Follows the clock, so that a client which has reconnected sees no number twice.
    sequence: i64,
}

impl Advisories {
    pub fn new(broker_url: String) -> Self {
        Self { watchers: Vec::new(), broker_url, sequence: 0 }
    }
}

/// `None` unless every part is one of these topics.
pub(super) fn watched_by(parts: &[WireDestination]) -> Option<Vec<RoutingType>> {
    let watched = |part: &WireDestination| {
        let topic = TOPICS.iter().find(|(name, ..)| name.as_bytes() == part.name.as_bytes());
        topic.filter(|_| part.kind == DestinationKind::Topic).map(|(_, routing, _)| *routing)
    };
    parts.iter().map(watched).collect()
}

impl Conversation {
    pub fn add_watcher(
        &mut self,
        id: ConsumerId,
        watched: Vec<RoutingType>,
        turn: &mut Turn<'_>,
    ) -> Result<Answer, Failure> {
        let watchers = &mut self.advisories.watchers;
        if watchers.iter().any(|(known, _)| *known == id) {
            return Ok(Answer::Now);
        } else if watchers.len() >= MAX_WATCHERS {
            return Err(
                BrokerError::TooMany { things: "advisory consumers", limit: MAX_WATCHERS }.into()
            );
        }
        watchers.push((id, watched));
        let newest = watchers.len() - 1;
        for destination in self.client.watch_temporaries() {
            self.advise(newest, &destination, DestinationInfo::ADD, turn);
        }
        Ok(Answer::Now)
    }

    pub fn remove_watchers(&mut self, is_leaving: impl Fn(&ConsumerId) -> bool) {
        self.advisories.watchers.retain(|(id, _)| !is_leaving(id));
        if self.advisories.watchers.is_empty() {
            self.client.stop_watching();
        }
    }

    pub fn announce(&mut self, event: &Event, turn: &mut Turn<'_>) {
        let (destination, operation) = match event {
            Event::TemporaryCreated(destination) => (destination, DestinationInfo::ADD),
            Event::TemporaryDeleted(destination) => (destination, DestinationInfo::REMOVE),
        };
        for watcher in 0..self.advisories.watchers.len() {
            self.advise(watcher, destination, operation, turn);
        }
    }

    fn advise(&mut self, watcher: usize, about: &Destination, operation: i8, turn: &mut Turn<'_>) {
        let Advisories { watchers, broker_url, sequence } = &mut self.advisories;
        let (consumer, watched) = &watchers[watcher];
        if !watched.contains(&about.routing) {
            return;
        }
        let (topic, _, kind) = TOPICS[usize::from(about.routing == RoutingType::Multicast)];
        let topic = Some(WireDestination { kind: DestinationKind::Topic, name: topic.into() });
        let destination = Some(WireDestination { kind, name: (*about.address).into() });
        let info = DestinationInfo { destination, operation, ..DestinationInfo::default() };

        let (broker, now_ms) = (self.client.broker(), turn.now.unix_ms as i64);
        let broker_id = format!("ID:{}", broker.node_id());
        let producer =
            Some(ProducerId { connection: Some(broker_id.as_str().into()), value: 0, session: 0 });
        *sequence = (*sequence + 1).max(now_ms * 1000);
        let origin = [
            ("originBrokerId", broker_id.as_str()),
            ("originBrokerName", broker.name()),
            ("originBrokerURL", broker_url),
        ];
        let origin = origin.map(|(name, value)| (name.to_owned(), Value::Text(value.to_owned())));
        let message = WireMessage {
            id: Some(MessageId {
                producer: producer.clone(),
                producer_sequence: *sequence,
                ..Default::default()
            }),
            producer,
            destination: topic.clone(),
            jms_type: Some("Advisory".into()),
            timestamp_ms: now_ms,
            properties: Some(primitive_map::encode(&origin)),
            advice: Some(Box::new(Advice::Destination(info))),
            ..WireMessage::default()
        };
        let (consumer, message) = (Some(consumer.clone()), Some(Box::new(message)));
        let dispatch =
            MessageDispatch { consumer, destination: topic, message, ..Default::default() };
        self.outbox.send(&dispatch, turn.output);
    }
}
