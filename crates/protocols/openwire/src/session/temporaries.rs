//! Tells a connection's own advisory consumer of temporary destinations. A Java client refuses
//! to send to one that it has not been told of, so these go out whatever the prefetch.

use ferrymq_broker::{BrokerError, Change};
use ferrymq_message::{Destination, MintedId, RoutingType, Target};

use super::conversation::{Answer, Conversation, Turn};
use super::refusal::Failure;
use crate::advisories::{self, Origin};
use crate::codec::{ConsumerId, MessageDispatch, WireDestination};

const MAX_WATCHERS: usize = 64;
/// Client libraries keep this session for their own advisory consumer.
const LIBRARY_SESSION: i64 = -1;

pub(super) struct Watchers {
    /// Each with the kinds of destination that it asks about.
    consumers: Vec<(ConsumerId, Vec<RoutingType>)>,
    broker_url: String,
    /// Follows the clock, so that a client which has reconnected sees no number twice.
    sequence: u64,
}

impl Watchers {
    pub fn new(broker_url: String) -> Self {
        Self { consumers: Vec::new(), broker_url, sequence: 0 }
    }
}

fn temporary(destination: Destination) -> Target {
    Target { destination, is_temporary: true }
}

/// `None` for any other consumer, which the advisory topics themselves serve.
pub(super) fn watched_by(id: &ConsumerId, parts: &[WireDestination]) -> Option<Vec<RoutingType>> {
    let watched = |part: &WireDestination| {
        let kinds = [Destination::anycast(""), Destination::multicast("")].map(temporary);
        let kind =
            kinds.iter().find(|it| Target::from(advisories::of_destinations(it)) == part.into());
        kind.map(|it| it.destination.routing)
    };
    (id.session == LIBRARY_SESSION).then(|| parts.iter().map(watched).collect())?
}

impl Conversation {
    pub fn add_watcher(
        &mut self,
        id: ConsumerId,
        watched: Vec<RoutingType>,
        turn: &mut Turn<'_>,
    ) -> Result<Answer, Failure> {
        let watchers = &mut self.watchers.consumers;
        if !self.client.broker().settings().has_advisories
            || watchers.iter().any(|(known, _)| *known == id)
        {
            return Ok(Answer::Now);
        } else if watchers.len() >= MAX_WATCHERS {
            return Err(
                BrokerError::TooMany { things: "advisory consumers", limit: MAX_WATCHERS }.into()
            );
        }
        watchers.push((id, watched));
        let newest = watchers.len() - 1;
        for destination in self.client.watch_temporaries() {
            self.advise(newest, Change::Added, &temporary(destination), turn);
        }
        Ok(Answer::Now)
    }

    pub fn remove_watchers(&mut self, is_leaving: impl Fn(&ConsumerId) -> bool) {
        self.watchers.consumers.retain(|(id, _)| !is_leaving(id));
        if self.watchers.consumers.is_empty() {
            self.client.stop_watching();
        }
    }

    pub fn tell_watchers(&mut self, change: Change, destination: Destination, turn: &mut Turn<'_>) {
        let target = temporary(destination);
        (0..self.watchers.consumers.len()).for_each(|it| self.advise(it, change, &target, turn));
    }

    fn advise(&mut self, watcher: usize, change: Change, about: &Target, turn: &mut Turn<'_>) {
        let Watchers { consumers, broker_url, sequence } = &mut self.watchers;
        let (consumer, watched) = &consumers[watcher];
        if !watched.contains(&about.destination.routing) {
            return;
        }
        *sequence = (*sequence + 1).max(turn.now.unix_ms * 1000);
        let broker = self.client.broker();
        let id = MintedId { node: broker.node_id(), number: *sequence };
        let (topic, advice) = (
            advisories::of_destinations(about),
            advisories::destination_advice(change, about, None),
        );
        let message =
            Origin::new(broker, broker_url).advisory(id, &topic, Some(advice), Vec::new());
        let (consumer, destination) = (Some(consumer.clone()), message.destination.clone());
        let dispatch = MessageDispatch {
            consumer,
            destination,
            message: Some(Box::new(message)),
            ..Default::default()
        };
        self.outbox.send(&dispatch, turn.output);
    }
}
