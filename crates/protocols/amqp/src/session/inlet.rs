//! A link on which the peer sends, and the credit that it has.

use std::time::Instant;

use ferrymq_broker::{ProducerId, Route};
use ferrymq_message::Destination;
use ferrymq_protocol::Waiting;
use foldhash::{HashMap, HashSet};

use super::conversation::Conversation;
use super::links::{Link, LinkId};
use super::parking::Work;
use super::receiving::Partial;
use crate::codec::Flow;

/// A link that has parked this much loses the credit that it has left.
const CREDIT_PARKED_BYTES: u64 = 2 << 20;
/// Once a connection has parked this much, the sessions concerned get no more window.
const WINDOW_PARKED_BYTES: u64 = 16 << 20;
/// Only frames that were already under way can reach this, which pauses the input.
const MAX_PARKED_BYTES: u64 = 32 << 20;

/// Where a message may go.
#[derive(Clone)]
pub(super) enum Way {
    Route(Route),
    /// The queue of a topic that has this name. It is looked up for each send.
    Subscription(Box<str>),
}

pub(super) enum Purpose {
    /// Each message goes every one of these ways.
    Fixed(Vec<Way>),
    /// Each message says where it goes.
    Relay,
    Coordinator,
}

pub(super) struct Inlet {
    /// This end's numbers.
    pub own: LinkId,
    pub purpose: Purpose,
    pub producer: Option<ProducerId>,
    /// The dynamic node that ends with it.
    pub node: Option<Destination>,
    pub delivery_count: u32,
    pub credit: u32,
    /// Its credit has been taken back, which any number of deliveries may have crossed.
    pub is_stopped: bool,
    pub partial: Option<Box<Partial>>,
    pub parked: Waiting<Work>,
}

impl Inlet {
    pub fn new(own: LinkId, purpose: Purpose, delivery_count: Option<u32>) -> Self {
        Self {
            own,
            purpose,
            producer: None,
            node: None,
            delivery_count: delivery_count.unwrap_or(0),
            credit: 0,
            is_stopped: false,
            partial: None,
            parked: Waiting::default(),
        }
    }
}

#[derive(Default)]
pub(super) struct Inlets {
    pub by_id: HashMap<LinkId, Inlet>,
    /// Those that have parked work, in the order in which they got it.
    pub waiting: Vec<LinkId>,
    pub parked_bytes: u64,
    /// What the unfinished deliveries hold in memory.
    pub partial_bytes: usize,
    /// The one whose large message the store has no room for.
    pub stuck: Option<LinkId>,
    /// No send runs out of patience, and no large message stalls, before this.
    pub deadline: Option<Instant>,
    /// Dynamic nodes whose links have gone.
    pub orphaned_nodes: HashSet<Destination>,
    /// Those whose parked work has ended, and which may need credit.
    pub freed: Vec<LinkId>,
    /// A link has gone, or parked work has been thrown away.
    pub is_untidy: bool,
    /// The broker has held up the input since the large messages were last looked at.
    pub was_held_up: bool,
}

impl Inlets {
    pub fn len(&self) -> usize {
        self.by_id.len()
    }

    pub fn holds_up_input(&self) -> bool {
        self.stuck.is_some() || self.parked_bytes > MAX_PARKED_BYTES
    }

    pub fn holds_up_window(&self, channel: u16) -> bool {
        self.parked_bytes > WINDOW_PARKED_BYTES
            && self.waiting.iter().any(|it| it.channel == channel)
    }

    pub fn note_deadline(&mut self, deadline: Option<Instant>) {
        self.deadline = self.deadline.into_iter().chain(deadline).min();
    }
}

impl Conversation {
    pub fn add_inlet(&mut self, id: LinkId, inlet: Inlet) {
        self.inlets.by_id.insert(id, inlet);
        self.set_link(id, Link::Inlet);
        self.top_up_credit(id);
    }

    /// A sender whose messages wait for room gets none.
    pub fn top_up_credit(&mut self, id: LinkId) {
        let settings = &self.endpoint.settings;
        let is_low = |it: &&mut Inlet| it.credit <= settings.low_credit && it.parked.is_empty();
        if let Some(inlet) = self.inlets.by_id.get_mut(&id).filter(is_low) {
            (inlet.credit, inlet.is_stopped) = (settings.credit, false);
            self.send_credit(id);
        }
    }

    /// Credit counts messages, and so does not bound their bytes.
    pub fn stop_if_overfull(&mut self, id: LinkId) {
        let is_overfull =
            |it: &&mut Inlet| it.credit > 0 && it.parked.size_bytes() > CREDIT_PARKED_BYTES;
        if let Some(inlet) = self.inlets.by_id.get_mut(&id).filter(is_overfull) {
            (inlet.credit, inlet.is_stopped) = (0, true);
            self.send_credit(id);
        }
    }

    /// A sender may have given credit back, by moving its count on.
    pub fn take_senders_flow(&mut self, id: LinkId, flow: &Flow<'_>) {
        let Some(inlet) = self.inlets.by_id.get_mut(&id) else { return };
        let count = flow.delivery_count.unwrap_or(inlet.delivery_count);
        // Proton counts a delivery only once it is whole, so its count may be behind.
        if let Ok(passed @ 1..) = u32::try_from(count.wrapping_sub(inlet.delivery_count) as i32) {
            (inlet.delivery_count, inlet.credit) = (count, inlet.credit.saturating_sub(passed));
            self.top_up_credit(id);
        }
        if flow.echo {
            self.send_credit(id);
        }
    }

    fn send_credit(&mut self, id: LinkId) {
        if let Some((inlet, channel)) =
            self.inlets.by_id.get(&id).zip(self.channels.get(&id.channel))
        {
            let flow = Flow {
                handle: Some(inlet.own.handle),
                delivery_count: Some(inlet.delivery_count),
                link_credit: Some(inlet.credit),
                ..channel.flow()
            };
            self.outbox.send(channel.number, &flow);
        }
    }

    pub fn drop_inlet(&mut self, id: LinkId) {
        self.abandon_partial(id);
        let Some(mut inlet) = self.inlets.by_id.remove(&id) else { return };
        self.hand_over_parked(id, &mut inlet);
        if matches!(inlet.purpose, Purpose::Coordinator) {
            self.roll_back_all_of(id);
        }
        inlet.producer.into_iter().for_each(|producer| self.client.remove_producer(producer));
        self.inlets.orphaned_nodes.extend(inlet.node);
    }
}
