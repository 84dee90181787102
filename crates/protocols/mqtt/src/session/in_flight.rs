//! Deliveries of QoS 1 and 2 that the client has yet to acknowledge.

use std::ops::Range;

use ferrymq_broker::{ConsumerId, DeliveryTag, Outcome};
use ferrymq_transport::Output;
use foldhash::HashMap;

use super::conversation::Conversation;
use super::notes::{self, Delivered};
use crate::codec::{Qos, kind};
use crate::fault::{Fault, Reason};

/// A session that resumes reads them all back at once.
const MAX_BYTES: usize = 16 << 20;

pub(super) struct InFlight {
    /// The kind of packet that the client is to send next.
    pub awaited: u8,
    /// Until the client has received it.
    pub delivery: Option<(ConsumerId, DeliveryTag)>,
    pub size_bytes: usize,
    pub has_note: bool,
}

pub(super) struct Window {
    pub limit: usize,
    /// Rises with each note, across connections.
    pub next_order: u64,
    /// The consumer of what has been set aside, once there is one.
    pub aside: Option<ConsumerId>,
    by_id: HashMap<u16, InFlight>,
    size_bytes: usize,
    last_id: u16,
    /// Settling a run costs as much as settling one.
    accepted: Option<(ConsumerId, Range<DeliveryTag>)>,
}

impl Window {
    pub fn new(limit: u32) -> Self {
        let (limit, by_id) = (limit as usize, HashMap::default());
        Self { limit, next_order: 0, aside: None, by_id, size_bytes: 0, last_id: 0, accepted: None }
    }

    pub fn has_room(&self) -> bool {
        self.by_id.len() < self.limit && self.size_bytes < MAX_BYTES
    }

    pub fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    pub fn take_order(&mut self) -> u64 {
        self.next_order += 1;
        self.next_order - 1
    }

    /// The ids and tags of a consumer's deliveries that have notes, oldest first.
    pub fn noted_of(&self, consumer: ConsumerId) -> Vec<(u16, DeliveryTag)> {
        let noted = self.by_id.iter().filter(|(_, it)| it.has_note);
        let mut found = Vec::from_iter(noted.filter_map(|(id, it)| {
            it.delivery.filter(|(of, _)| *of == consumer).map(|(_, tag)| (*id, tag))
        }));
        found.sort_by_key(|(_, tag)| *tag);
        found
    }

    pub fn redirect(&mut self, id: u16, delivery: (ConsumerId, DeliveryTag)) {
        self.by_id.entry(id).and_modify(|it| it.delivery = Some(delivery));
    }

    /// There is one while it has room.
    pub fn unused_id(&mut self) -> u16 {
        loop {
            self.last_id = self.last_id.checked_add(1).unwrap_or(1);
            if !self.by_id.contains_key(&self.last_id) {
                return self.last_id;
            }
        }
    }

    pub fn shrink(&mut self) {
        self.by_id.shrink_to_fit();
    }

    pub fn insert(&mut self, id: u16, in_flight: InFlight) {
        self.size_bytes += in_flight.size_bytes;
        self.by_id.insert(id, in_flight);
    }

    fn take(&mut self, id: u16, arrived: u8) -> Option<InFlight> {
        self.by_id.get(&id).filter(|it| it.awaited == arrived)?;
        self.by_id.remove(&id).inspect(|it| self.size_bytes -= it.size_bytes)
    }
}

impl Conversation {
    /// [`Conversation::settle_accepted`] tells the broker.
    pub(super) fn accept(&mut self, (consumer, tag): (ConsumerId, DeliveryTag)) {
        match &mut self.in_flight.accepted {
            Some((of, run)) if *of == consumer && run.end == tag => run.end += 1,
            _ => {
                self.settle_accepted();
                self.in_flight.accepted = Some((consumer, tag..tag + 1));
            }
        }
    }

    /// Call it before a delivery's note changes. A resumed session counts on each queue to start
    /// with the messages that have notes.
    pub(super) fn settle_accepted(&mut self) {
        if let Some((consumer, tags)) = self.in_flight.accepted.take() {
            self.client.settle(consumer, tags, &Outcome::Accepted);
        }
    }

    /// An acknowledgement that fits nothing in flight is ignored.
    pub(super) fn complete(&mut self, id: u16, arrived: u8) {
        let Some(InFlight { delivery, has_note, .. }) = self.in_flight.take(id, arrived) else {
            return;
        };
        if has_note {
            self.settle_accepted();
            self.client.accept_noting(delivery, &notes::delivered_key(id), None);
        } else if let Some(delivery) = delivery {
            self.accept(delivery);
        }
    }

    /// Once released, a message that a crash brought back would be taken for a new one. So the
    /// PUBREL follows the sync.
    pub(super) fn note_received(&mut self, id: u16, output: &mut Output) -> Result<(), Fault> {
        let known = self
            .in_flight
            .take(id, kind::PUBREC)
            .or_else(|| self.in_flight.take(id, kind::PUBCOMP));
        match known {
            Some(InFlight { delivery, has_note, .. }) => {
                if has_note {
                    let (key, value) =
                        Delivered::released(id, self.in_flight.take_order()).encode("");
                    self.settle_accepted();
                    self.client.accept_noting(delivery, &key, Some(value));
                    self.await_sync()?;
                } else if let Some(delivery) = delivery {
                    self.accept(delivery);
                }
                self.release_delivered(id, has_note, output);
            }
            // It is about to be sent again.
            None if self.client.has_note(&notes::delivered_key(id)) => {}
            None => self.outbox.acknowledge(kind::PUBREL, id, Reason::PacketIdNotFound, output),
        }
        Ok(())
    }

    /// Finishes an earlier connection's delivery whose message is not to be sent again.
    pub(super) fn conclude(&mut self, id: u16, qos: Qos, output: &mut Output) {
        match qos {
            Qos::ExactlyOnce => self.release_delivered(id, true, output),
            _ => self.client.erase_note(&notes::delivered_key(id)),
        }
    }

    fn release_delivered(&mut self, id: u16, has_note: bool, output: &mut Output) {
        self.in_flight.insert(
            id,
            InFlight { awaited: kind::PUBCOMP, delivery: None, size_bytes: 0, has_note },
        );
        self.outbox.acknowledge(kind::PUBREL, id, Reason::Success, output);
    }
}
