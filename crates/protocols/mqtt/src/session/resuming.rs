//! Takes a kept session up again: its subscriptions, and the deliveries that were in flight.
//!
//! Those are at the front of their queues, or set aside. Each queue is asked for as many as it had,
//! so that they can go out again in their old order and under their old ids, before anything new.
//! Some may have gone, so the search ends once a usual credit's worth of others has come instead.

use std::collections::VecDeque;

use ferrymq_broker::{Client, ConsumerId, Credit};
use ferrymq_message::MessageId;
use ferrymq_transport::Output;
use foldhash::HashMap;

use super::conversation::{Conversation, Stage};
use super::delivering::Pending;
use super::notes::{Delivered, Place};
use super::subscription::{AHEAD_BYTES, Definition};
use crate::fault::{Fault, Reason};

struct Unfinished {
    note: Delivered,
    found: Option<Pending>,
}

/// For one consumer's unfinished messages.
#[derive(Default)]
struct Search {
    wanted: u64,
    taken: u64,
    found_bytes: u64,
    other_bytes: u64,
}

impl Search {
    fn credit(&self) -> Credit {
        Credit { messages: self.wanted, bytes: self.found_bytes + AHEAD_BYTES }
    }
}

#[derive(Default)]
pub(super) struct Resumption {
    /// In their old order.
    unfinished: Vec<Unfinished>,
    /// Their indices. A retained message may be in one queue twice.
    places: HashMap<(ConsumerId, MessageId), VecDeque<usize>>,
    awaited: HashMap<ConsumerId, Search>,
    new: Vec<Pending>,
}

impl Resumption {
    pub fn gather(&mut self, pending: Pending, client: &mut Client) {
        let (consumer, message) = (pending.delivery.consumer, &pending.delivery.message);
        let place = self.places.get_mut(&(consumer, message.id)).and_then(VecDeque::pop_front);
        if let Some(search) = self.awaited.get_mut(&consumer) {
            search.taken += 1;
            match place {
                Some(_) => search.found_bytes += message.whole_cost_bytes(),
                None => search.other_bytes += message.whole_cost_bytes() + pending.copy_bytes(),
            }
            if search.taken == search.wanted || search.other_bytes >= AHEAD_BYTES {
                self.awaited.remove(&consumer);
                // This cancels the drain, which would take the next credit back.
                client.grant(consumer, Credit::default());
                client.drain(consumer);
            } else if place.is_some() {
                client.grant(consumer, search.credit());
            }
        }
        match place {
            Some(index) => self.unfinished[index].found = Some(pending),
            None => self.new.push(pending),
        }
    }
}

impl Conversation {
    pub(super) fn restore(&mut self) -> Result<Box<Resumption>, Fault> {
        let definitions = self.client.notes().filter_map(|(key, it)| Definition::decode(key, it));
        for definition in definitions.collect::<Vec<_>>() {
            match self.attach(definition) {
                // It keeps its messages, in case the right comes back.
                Err(fault) if fault.reason == Reason::NotAuthorized => {
                    tracing::warn!("a subscription of {} is not resumed: {fault}", self.peer);
                }
                attached => _ = attached?,
            }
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
                resumption.awaited.entry(consumer).or_default().wanted += 1;
            }
        }
        for (consumer, search) in &resumption.awaited {
            self.client.grant(*consumer, search.credit());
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
