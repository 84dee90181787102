//! Acknowledgements, and deliveries that go back to their queues.

use std::ops::Range;

use ferrymq_broker::{Client, DeliveryTag, Outcome};

use super::answers::Answer;
use super::channel::Channel;
use super::consumer::Consumer;
use super::consuming::Consumers;
use super::link::Link;
use super::refusal::Refusal;
use super::xa::Branches;

pub(super) const REDELIVERED: Outcome = Outcome::Released { counted: true };

impl Consumer {
    /// Takes a message out of those that are unsettled, with all before it if `is_cumulative`.
    fn take(&mut self, message: i64, is_cumulative: bool) -> Option<Range<DeliveryTag>> {
        let index = self.index_of(message)?;
        let first = if is_cumulative { 0 } else { index };
        let tags = self.unsettled[first].0..self.unsettled[index].0 + 1;
        self.unsettled.drain(first..=index);
        Some(tags)
    }

    /// Ids rise, but for priorities and redeliveries. Otherwise it is sought from both ends.
    fn index_of(&self, message: i64) -> Option<usize> {
        let (all, last) = (&self.unsettled, self.unsettled.len().checked_sub(1)?);
        if all[0].1 == message {
            return Some(0);
        }
        let mut from_the_ends = (0..=last / 2).flat_map(|index| [index, last - index]);
        let guess = all.binary_search_by_key(&message, |(_, id)| *id).ok();
        guess.or_else(|| from_the_ends.find(|index| all[*index].1 == message))
    }

    pub fn pass_on_accepted(&mut self, client: &mut Client, branches: &mut Branches) {
        match self.accepted.take() {
            None => {}
            Some((tags, None)) => client.settle(self.id, tags, &Outcome::Accepted),
            Some((tags, Some(id))) => match client.accept_in(id, self.id, tags.clone()) {
                Ok(()) => branches.note_accepted(id, self.id, tags),
                // Its branch has timed out, or another connection has ended it.
                Err(_) => client.settle(self.id, tags, &REDELIVERED),
            },
        }
    }
}

impl Link {
    pub fn acknowledge(
        &mut self,
        channel: &mut Channel,
        number: i64,
        message: i64,
        is_cumulative: bool,
    ) -> Result<Answer, Refusal> {
        let is_automatic = channel.terms.commits_acknowledgements;
        let transaction = self.transaction(channel, is_automatic)?;
        let Some(consumer) = self.consumers.on(channel, number) else {
            return Err(self.doom(channel, is_automatic, Refusal::NoConsumer(number)));
        };
        if consumer.settles_on_delivery {
            return Ok(Answer::Now);
        }
        let Some(tags) = consumer.take(message, is_cumulative) else {
            let refusal = Refusal::NoDelivery { consumer: number, message };
            return Err(self.doom(channel, is_automatic, refusal));
        };
        match &mut consumer.accepted {
            Some((run, id)) if run.end == tags.start && *id == transaction => run.end = tags.end,
            _ => {
                consumer.pass_on_accepted(&mut self.client, &mut self.branches);
                consumer.accepted = Some((tags, transaction));
            }
        }
        Ok(Answer::WhenDurable)
    }

    pub fn expire(&mut self, channel: &Channel, number: i64, message: i64) {
        if let Some(consumer) = self.consumers.on(channel, number)
            && let Some(tags) = consumer.take(message, false)
        {
            self.client.settle(consumer.id, tags, &Outcome::Expired);
        }
    }

    /// Call it before anything that rests on them.
    pub fn pass_on_acknowledgements(&mut self) {
        let Consumers { by_id, changed } = &mut self.consumers;
        for id in changed {
            if let Some(consumer) = by_id.get_mut(id) {
                consumer.pass_on_accepted(&mut self.client, &mut self.branches);
            }
        }
    }

    /// The client has emptied its buffers. Only the oldest may have reached the application.
    pub fn take_back(&mut self, channel: &Channel, counts_oldest: bool) {
        for id in channel.consumers.values() {
            let Some(consumer) = self.consumers.touch(*id) else { continue };
            consumer.transfer = None;
            if let Some((tag, _)) = consumer.unsettled.front().filter(|_| counts_oldest) {
                self.client.settle(*id, *tag..tag + 1, &REDELIVERED);
            }
            consumer.unsettled.clear();
            consumer.waiting.clear();
            // Later ones are still on their way here, and will be delivered.
            let tags = 0..consumer.received.messages;
            self.client.settle(*id, tags, &Outcome::Released { counted: false });
        }
    }
}
