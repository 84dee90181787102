//! Takes a kept session up again: its subscriptions, and the deliveries that were in flight.
//!
//! Those are at the front of their queues, or set aside. Each queue is asked for as many as it had, so that they
//! can go out again in their old order and under their old ids, before anything new.

use std::collections::VecDeque;

use ferrymq_broker::{ConsumerId, Credit};
use ferrymq_message::MessageId;
use ferrymq_transport::Output;
use foldhash::HashMap;

use super::conversation::{Conversation, Stage};
use super::delivering::Pending;
use super::notes::{Delivered, Place};
use super::subscription::Definition;
use crate::fault::Fault;

struct Unfinished {
    note: Delivered,
    found: Option<Pending>,
}

#[derive(Default)]
pub(super) struct Resumption {
    /// In their old order.
    unfinished: Vec<Unfinished>,
    /// Their indices. A retained message may be in one queue twice.
    places: HashMap<(ConsumerId, MessageId), VecDeque<usize>>,
    /// How many more each consumer may get.
    awaited: HashMap<ConsumerId, u64>,
    new: Vec<Pending>,
}

impl Resumption {
    pub fn gather(&mut self, pending: Pending) {
        let (consumer, message) = (pending.delivery.consumer, pending.delivery.message.id);
        match self.awaited.get_mut(&consumer) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(self.awaited.remove(&consumer)),
        }
        match self.places.get_mut(&(consumer, message)).and_then(VecDeque::pop_front) {
            Some(index) => self.unfinished[index].found = Some(pending),
            None => self.new.push(pending),
        }
    }
}

impl Conversation {
    pub(super) fn restore(&mut self) -> Result<Box<Resumption>, Fault> {
        let definitions = self.client.notes().filter_map(|(key, it)| Definition::decode(key, it));
        for definition in definitions.collect::<Vec<_>>() {
            self.attach(definition)?;
        }
        let delivered = self.client.notes().filter_map(|(key, it)| Delivered::decode(key, it));
        let by_filter = &self.subscriptions.by_filter;
        let mut delivered =
            Vec::from_iter(delivered.map(|(note, filter)| (note, by_filter.get(filter).copied())));
        delivered.sort_by_key(|(note, _)| note.order);
        self.in_flight.next_order = delivered.last().map_or(0, |(note, _)| note.order + 1);

        let mut resumption = Box::<Resumption>::default();
        for (index, (note, subscriber)) in delivered.into_iter().enumerate() {
            resumption.unfinished.push(Unfinished { note, found: None });
            let consumer = match note.place {
                Place::Queue => subscriber,
                Place::Aside => Some(self.aside_consumer()?),
                Place::Nowhere => None,
            };
            if let Some(consumer) = consumer {
                resumption.places.entry((consumer, note.message)).or_default().push_back(index);
                *resumption.awaited.entry(consumer).or_default() += 1;
            }
        }
        for (consumer, count) in &resumption.awaited {
            self.client.grant(*consumer, Credit { messages: *count, bytes: u64::MAX });
            self.client.drain(*consumer);
        }
        Ok(resumption)
    }

    pub(super) fn note_drained(&mut self, consumer: ConsumerId) {
        if let Stage::Resuming(resumption) = &mut self.stage {
            resumption.awaited.remove(&consumer);
        } else if let Some(handover) = self.subscriptions.handover_from(consumer) {
            handover.is_drained = true;
        }
    }

    /// Does nothing until every queue has answered.
    pub(super) fn try_resuming(&mut self, output: &mut Output) {
        let Resumption { unfinished, new, .. } = match &mut self.stage {
            Stage::Resuming(it) if it.awaited.is_empty() => std::mem::take(&mut **it),
            _ => return,
        };
        self.stage = Stage::Open;
        for Unfinished { note, found } in unfinished {
            match found {
                Some(mut pending) => {
                    pending.earlier = Some(Box::new(note));
                    self.pending.push_back(pending);
                }
                None => self.conclude(note.id, note.qos, output),
            }
        }
        self.pending.extend(new);
        for consumer in Vec::from_iter(self.subscriptions.by_consumer.keys().copied()) {
            self.renew_credit(consumer);
        }
    }
}
