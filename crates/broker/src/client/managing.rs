//! A connection's messages to the management address, whatever its protocol. Each is carried out
//! at once, whatever becomes of its transaction, and they are answered in order.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Poll, Waker};

use ferrymq_message::{Format, Message};

use super::{Client, Outgoing};
use crate::effects::Afterwards;
use crate::requests::Service;
use crate::timers::Warning;
use crate::{Broker, BrokerError, Notice};

/// With so many under way, the next has no room.
const MAX_REQUESTS: usize = 64;

/// Reads requests and writes replies, in a vocabulary that the broker does not know.
pub trait Desk: Send + Sync {
    /// Otherwise it is an ordinary message.
    fn is_request(&self, format: &dyn Format, message: &Message) -> bool;

    fn begin(&self, request: &Message, client: &mut Client) -> Box<dyn Case>;
}

/// A request that is under way.
pub trait Case: Send {
    /// Sends the reply when it is ready, and then gives the cause if it has failed.
    fn poll(&mut self, client: &mut Client, waker: &Waker) -> Poll<Result<(), String>>;
}

#[derive(Default)]
pub(super) struct Cases {
    /// Each with what confirms its send.
    open: VecDeque<(Box<dyn Case>, Option<Afterwards>)>,
    warned_at: Warning,
}

impl Broker {
    /// Call it once, before any client connects.
    pub fn open_desk(&self, desk: &'static dyn Desk) {
        self.desk.get_or_init(|| desk);
    }
}

impl Client {
    /// `None` if it is no request. One needs no room in any queue, since it may be the way to make some.
    pub(super) fn has_room_for_request(&self, outgoing: &Outgoing) -> Option<bool> {
        let (service, _) = self.broker.service_for(&outgoing.route, &outgoing.message)?;
        (service == Service::Management).then_some(self.cases.open.len() < MAX_REQUESTS)
    }

    pub(super) fn open_case(
        &mut self,
        request: &Message,
        confirm: Option<Afterwards>,
    ) -> Result<(), BrokerError> {
        if self.cases.open.len() >= MAX_REQUESTS {
            let things = "management requests under way";
            return Err(BrokerError::TooMany { things, limit: MAX_REQUESTS });
        }
        if let Some(desk) = self.broker.desk.get().copied() {
            let case = desk.begin(request, self);
            self.cases.open.push_back((case, confirm));
            // It may come after this turn's notices have been taken.
            self.mailbox.wake();
        }
        Ok(())
    }

    pub(super) fn pursue_cases(&mut self, waker: &Waker) {
        while let Some((mut case, confirm)) = self.cases.open.pop_front() {
            let Poll::Ready(result) = case.poll(self, waker) else {
                return self.cases.open.push_front((case, confirm));
            };
            if let Err(cause) = result
                && self.cases.warned_at.take_turn()
            {
                tracing::warn!("a management request from {} failed: {cause}", self.facts.peer);
            }
            if self.cases.open.len() + 1 == MAX_REQUESTS {
                self.mailbox.post_and_wake(Notice::Room);
            }
            self.effects.afterwards.extend(confirm);
            self.run_effects();
        }
    }

    /// What need not wait for the disk is finished first.
    pub(super) fn abandon_cases(&mut self) {
        for (mut case, _) in std::mem::take(&mut self.cases.open) {
            let _ = case.poll(self, Waker::noop());
        }
    }

    pub fn shared_broker(&self) -> Arc<Broker> {
        Arc::clone(&self.broker)
    }
}
