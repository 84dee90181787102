//! Holds a producer back while there is no room for its message.

use ferrymq_store::QueueId;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::producing::Producer;
use super::{Client, Outgoing};
use crate::mailbox::Mailbox;
use crate::queue::Home;
use crate::room::Demand;
use crate::{
    BrokerError, Event, EventKind, Notice, Policy, ProducerId, Route, Shortage, WhenDiskFull,
    WhenFull,
};

fn when_disk_full(outgoing: &Outgoing, shortage: Shortage) -> Option<WhenDiskFull> {
    outgoing.route.0.policy().when_disk_full.filter(|_| shortage.is_of_disk())
}

impl Client {
    /// Ask before each send. After a no, keep the message until [`Notice::Room`] and ask again,
    /// for as long as [`Client::patience`] allows.
    pub fn has_room(&mut self, outgoing: &Outgoing) -> Result<bool, BrokerError> {
        if let Some(has_room) = self.has_room_for_request(outgoing) {
            return Ok(has_room);
        } else if let Some((route, _, shortage)) = self.shortage(outgoing, Some(&self.mailbox)) {
            // One that is going to be denied has nothing to wait for.
            if self.check_send(&outgoing.route).is_err()
                || when_disk_full(outgoing, shortage) == Some(WhenDiskFull::Drop)
            {
                return Ok(true);
            } else if !shortage.passes_by_itself() && route.0.warned_at.take_turn() {
                let (peer, destination) = (&self.facts.peer, route.destination());
                tracing::warn!(
                    "the producer at {peer} waits to send to {destination}, because {shortage}"
                );
            }
            self.note_holdup(outgoing, shortage);
            return Ok(false);
        } else if !self.held.is_empty() {
            self.end_holdups(Some(outgoing.route.destination()));
        }
        let broker = &self.broker;
        let is_stored = outgoing.message.header.durable || outgoing.schedule.is_some();
        let awaits_store = is_stored && broker.store.is_congested();
        let awaits_spool = broker.spool.as_ref().is_some_and(|it| it.store.is_congested())
            && outgoing.route.0.queues.read().iter().any(|it| broker.is_spooling(&it.queue));
        if awaits_store || awaits_spool {
            self.await_writes(if awaits_store { Home::Store } else { Home::Spool })?;
        }
        Ok(!awaits_store && !awaits_spool)
    }

    /// Asks for [`Notice::Room`] once a congested store has written what it has.
    pub(super) fn await_writes(&mut self, home: Home) -> Result<(), BrokerError> {
        // One notice is enough, and each makes the session ask for every send that waits.
        if !std::mem::replace(&mut self.awaits_store, true) {
            let confirm = Some(self.announce(Notice::Room));
            match home {
                Home::Spool => self.broker.append_to_spool(&[], confirm)?,
                _ => self.broker.append(&[], confirm)?,
            }
        }
        self.effects.needs_flush = true;
        Ok(())
    }

    /// For a send that has no room: how long it may wait in all, and the error that it gets then.
    /// `None` is for as long as it takes.
    pub fn patience(&self, outgoing: &Outgoing) -> Option<(Duration, BrokerError)> {
        let (route, policy, shortage) = self.shortage(outgoing, None)?;
        let when_full = match when_disk_full(outgoing, shortage) {
            Some(WhenDiskFull::Fail) => WhenFull::Fail { after_ms: 0 },
            Some(_) => WhenFull::Wait,
            None => self.broker.when_full(&policy),
        };
        match when_full {
            WhenFull::Fail { after_ms } if !shortage.passes_by_itself() => {
                let destination = route.destination().clone();
                Some((
                    Duration::from_millis(after_ms),
                    BrokerError::NoRoom { destination, shortage },
                ))
            }
            _ => None,
        }
    }

    /// For a single send that cannot wait.
    pub(crate) fn check_room_at_once(&self, outgoing: &Outgoing) -> Result<(), BrokerError> {
        match self.shortage(outgoing, None).filter(|(.., it)| !it.passes_by_itself()) {
            Some((route, _, shortage)) => {
                Err(BrokerError::NoRoom { destination: route.destination().clone(), shortage })
            }
            None => Ok(()),
        }
    }

    /// Whether the disk has no room for it, and its policy is to drop it then.
    pub(super) fn drops(&self, outgoing: &Outgoing) -> bool {
        let route = &outgoing.route;
        if route.0.policy().when_disk_full != Some(WhenDiskFull::Drop) {
            return false;
        }
        let shortage = self.shortage(outgoing, None).map(|(.., shortage)| shortage);
        let Some(shortage) = shortage.filter(|it| it.is_of_disk()) else { return false };
        route.0.unrouted.fetch_add(1, Relaxed);
        if route.0.warned_at.take_turn() {
            tracing::warn!("messages for {} are dropped, because {shortage}", route.destination());
        }
        true
    }

    /// Whether a send that has no room may pass its limit all the same, as one that was promised
    /// room may. It may not once the broker's memory or disk is running out.
    pub fn may_overdraw(&self, outgoing: &Outgoing) -> bool {
        self.has_room_for_request(outgoing).unwrap_or_else(|| {
            !self.broker.memory.is_scarce()
                && !self.broker.is_overdrawn(&outgoing.route, &outgoing.message)
        })
    }

    /// Says that a send has found no room.
    pub fn report_blocked(&mut self, outgoing: &Outgoing, producer: Option<ProducerId>) {
        let blockage = self.broker.blockage(&outgoing.route, Demand::of(&outgoing.message), None);
        let Some(blockage) = blockage.filter(|it| !it.shortage.passes_by_itself()) else { return };
        let reporter = &blockage.route.0.reporter;
        if reporter.wants(EventKind::Full) {
            let used_bytes = blockage.queue.stats().memory_bytes;
            reporter.emit(EventKind::Full, |site| Event::Full { site, used_bytes });
        }
        if let Some(Producer { facts, .. }) = producer.and_then(|id| self.producers.get(&id)) {
            reporter
                .emit(EventKind::FastProducer, |site| Event::FastProducer(site, Arc::clone(facts)));
        }
        self.run_effects();
    }

    /// With the address that lacks it, and the policy that says what to do.
    fn shortage(
        &self,
        outgoing: &Outgoing,
        waiter: Option<&Arc<Mailbox>>,
    ) -> Option<(Route, Arc<Policy>, Shortage)> {
        let (Outgoing { route, message, .. }, broker) = (outgoing, &self.broker);
        let at_route = |shortage| Some((route.clone(), Arc::clone(route.0.policy()), shortage));
        // A job waits for room in its queues when it is due.
        if outgoing.schedule.is_some() {
            let fullness =
                broker.store.fullness_for(QueueId::SCHEDULE).filter(|_| message.blob.is_none());
            if let Some(shortage) = fullness.map(Shortage::Store) {
                waiter
                    .iter()
                    .for_each(|it| broker.disk_waiters.add(shortage, QueueId::SCHEDULE, it));
                return at_route(shortage);
            }
        } else if let Some(it) = broker.blockage(route, Demand::of(message), waiter) {
            return Some((it.route, Arc::clone(&it.queue.policy), it.shortage));
        }
        let has_memory = match waiter {
            Some(mailbox) => broker.memory.has_room(mailbox),
            None => broker.memory.used_bytes() < broker.memory.limit_bytes(),
        };
        if has_memory { None } else { at_route(Shortage::Memory) }
    }
}
