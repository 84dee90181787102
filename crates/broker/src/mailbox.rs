//! How the broker speaks to a connection.
//!
//! A mailbox needs no bound of its own: credit bounds its deliveries, other notices answer
//! requests, and a session takes them all at each turn.

use std::sync::{Arc, Weak};
use std::task::Waker;

use ferrymq_message::{Destination, Overlay, Timestamp};
use foldhash::HashMap;
use parking_lot::Mutex;

use crate::client::Uncommitted;
use crate::{BrokerError, Change, ConsumerId, DeliveryTag, Foreign, HeldMessage, Resolution};

/// Chosen by a session, and handed back when its request is complete.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ticket(pub u64);

#[derive(Debug)]
pub enum Notice {
    Delivery(Delivery),
    /// Nothing more could be delivered, and the consumer's unused credit was taken back.
    Drained(ConsumerId),
    /// What the request stored is durable. Tickets come back in the order they were given.
    Done(Ticket),
    /// Something that had no room may have some now.
    Room,
    /// The same client has connected again, so this connection is dead.
    Replaced,
    /// A temporary destination has come or gone. Only for a connection that has asked.
    Temporary(Change, Destination),
    /// An operator has asked to close this consumer, or with none, the connection.
    Dismissed {
        consumer: Option<ConsumerId>,
    },
    /// This consumer has lost its right, or with none, the connection its login. Close it.
    Revoked {
        consumer: Option<ConsumerId>,
        cause: Box<BrokerError>,
    },
    /// Its policy says to close this consumer, or its whole connection.
    TooSlow {
        consumer: ConsumerId,
        closes_connection: bool,
    },
}

#[derive(Debug)]
pub struct Delivery {
    pub consumer: ConsumerId,
    pub tag: DeliveryTag,
    pub message: Arc<HeldMessage>,
    /// Earlier deliveries that may have reached an application.
    pub delivery_count: u32,
    /// A move may have changed it.
    pub expires_at: Option<Timestamp>,
    pub overlay: Option<Arc<Overlay>>,
    /// Whether this message made the consumer its group's owner.
    pub is_first_of_group: bool,
    /// For a message of another format than the connection [speaks](crate::Client::speak).
    pub foreign: Option<Foreign>,
}

#[derive(Default)]
pub(crate) struct Mailbox {
    state: Mutex<State>,
    /// The one thing that goes the other way: what its connection has sent and not committed.
    pub uncommitted: Mutex<Vec<Uncommitted>>,
}

#[derive(Default)]
struct State {
    notices: Vec<Notice>,
    /// Consumers whose search for a message is to go on.
    searching: Vec<ConsumerId>,
    resolutions: Vec<Resolution>,
    waker: Option<Waker>,
}

impl Mailbox {
    /// Returns the waker, once for each [`Mailbox::take`], to be woken with no lock held.
    #[must_use]
    pub fn post(&self, notice: Notice) -> Option<Waker> {
        let mut state = self.state.lock();
        state.notices.push(notice);
        state.waker.take()
    }

    #[must_use]
    pub fn resume_later(&self, consumer: ConsumerId) -> Option<Waker> {
        let mut state = self.state.lock();
        if !state.searching.contains(&consumer) {
            state.searching.push(consumer);
        }
        state.waker.take()
    }

    #[must_use]
    pub fn post_resolution(&self, resolution: Resolution) -> Option<Waker> {
        let mut state = self.state.lock();
        state.resolutions.push(resolution);
        state.waker.take()
    }

    pub fn take_resolutions(&self) -> Vec<Resolution> {
        std::mem::take(&mut self.state.lock().resolutions)
    }

    pub fn wake(&self) {
        let waker = self.state.lock().waker.take();
        waker.into_iter().for_each(Waker::wake);
    }

    pub fn post_and_wake(&self, notice: Notice) {
        if let Some(waker) = self.post(notice) {
            waker.wake();
        }
    }

    /// Swaps the notices into `empty`, whose allocation is used for the next ones. Returns the
    /// consumers to resume.
    pub fn take(&self, waker: &Waker, empty: &mut Vec<Notice>) -> Vec<ConsumerId> {
        let mut state = self.state.lock();
        std::mem::swap(&mut state.notices, empty);
        if !state.waker.as_ref().is_some_and(|known| known.will_wake(waker)) {
            state.waker = Some(waker.clone());
        }
        std::mem::take(&mut state.searching)
    }
}

/// The connections that wait for room in one place.
#[derive(Default)]
pub(crate) struct Waiters {
    by_address: HashMap<usize, Weak<Mailbox>>,
}

impl Waiters {
    pub fn add(&mut self, mailbox: &Arc<Mailbox>) {
        if self.by_address.len() == self.by_address.capacity() {
            self.by_address.retain(|_, waiter| waiter.strong_count() > 0);
        }
        self.by_address.insert(Arc::as_ptr(mailbox).addr(), Arc::downgrade(mailbox));
    }

    pub fn is_empty(&self) -> bool {
        self.by_address.is_empty()
    }

    pub fn announce_room(self) {
        for mailbox in self.by_address.into_values().filter_map(|waiter| waiter.upgrade()) {
            mailbox.post_and_wake(Notice::Room);
        }
    }
}
