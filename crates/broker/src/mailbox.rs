//! How the broker speaks to a connection.
//!
//! A mailbox needs no bound of its own: credit bounds its deliveries, and each other notice
//! answers a request.

use std::sync::{Arc, Weak};
use std::task::Waker;

use ferrymq_message::Overlay;
use foldhash::HashMap;
use parking_lot::Mutex;

use crate::{ConsumerId, DeliveryTag, HeldMessage};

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
}

#[derive(Debug)]
pub struct Delivery {
    pub consumer: ConsumerId,
    pub tag: DeliveryTag,
    pub message: Arc<HeldMessage>,
    /// Earlier deliveries that may have reached an application.
    pub delivery_count: u32,
    pub overlay: Option<Arc<Overlay>>,
}

#[derive(Default)]
pub(crate) struct Mailbox {
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    notices: Vec<Notice>,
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

    pub fn post_and_wake(&self, notice: Notice) {
        if let Some(waker) = self.post(notice) {
            waker.wake();
        }
    }

    /// Swaps the notices into `empty`, whose allocation is used for the next ones.
    pub fn take(&self, waker: &Waker, empty: &mut Vec<Notice>) {
        let mut state = self.state.lock();
        std::mem::swap(&mut state.notices, empty);
        if !state.waker.as_ref().is_some_and(|known| known.will_wake(waker)) {
            state.waker = Some(waker.clone());
        }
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
