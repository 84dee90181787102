//! What happens to a session whose client is away: its will is published, and it expires.

use ferrymq_message::{Destination, Timestamp};

use super::{Holding, KeptSession, Sessions, Will};
use crate::broker::now;
use crate::effects::Effects;
use crate::publish::Along;
use crate::queue::later_by;
use crate::routing::Post;
use crate::{Broker, BrokerError};

/// The rest are left to the next tick, so that connections are not kept waiting.
const ENDINGS_PER_TICK: usize = 1024;

impl KeptSession {
    fn after_leaving(&self, span_ms: u64) -> u64 {
        self.left_at.map_or(u64::MAX, |left_at| left_at.unix_ms().saturating_add(span_ms))
    }

    pub(super) fn due_ms(&self) -> u64 {
        let delay_ms = self.will.as_ref().map_or(u64::MAX, |will| will.0.delay_ms);
        self.after_leaving(self.expiry_ms.min(delay_ms))
    }
}

impl Broker {
    /// A broker that is stopping leaves the will to its next start.
    pub(crate) fn close_session(&self, mut session: Box<KeptSession>, effects: &mut Effects) {
        let (mut sessions, now) = (self.sessions.lock(), now());
        effects.waiters.extend(sessions.present.remove(&session.client_id));
        session.left_at = Some(now);
        let remaining = match self.is_stopping() {
            true => Some(session),
            false => self.age(&mut sessions, session, now, effects),
        };
        if let Some(session) = remaining {
            self.write_rows(session.is_stored.then(|| session.put_terms()).as_slice(), effects);
            sessions.shelve(session);
        }
    }

    pub(crate) fn age_sessions(&self, now: Timestamp, effects: &mut Effects) {
        for _ in 0..ENDINGS_PER_TICK {
            let mut sessions = self.sessions.lock();
            let due = sessions.due.first().filter(|(due_ms, _)| *due_ms <= now.unix_ms());
            let due = due.filter(|_| !self.is_stopping()).map(|(_, id)| id.clone());
            let Some(session) = due.and_then(|id| sessions.take_absent(&id)) else { return };
            if let Some(session) = self.age(&mut sessions, session, now, effects) {
                sessions.shelve(session);
            }
        }
    }

    /// Does what is due, and returns the session unless it has ended.
    pub(super) fn age(
        &self,
        sessions: &mut Sessions,
        mut session: Box<KeptSession>,
        now: Timestamp,
        effects: &mut Effects,
    ) -> Option<Box<KeptSession>> {
        let has_ended =
            session.expiry_ms == 0 || session.after_leaving(session.expiry_ms) <= now.unix_ms();
        if (has_ended || session.due_ms() <= now.unix_ms())
            && let Some(will) = session.will.as_ref().map(|lodged| lodged.0.clone())
        {
            let along = Along {
                records: Vec::from_iter(session.forget_will()),
                is_lasting: true,
                ..Along::default()
            };
            // It fails only by halting the broker.
            let _ = self.publish_will(will, along, now, effects);
        }
        if !has_ended {
            return Some(session);
        }
        // A restart in between finds a session that has expired, and finishes this.
        if session.is_stored && !session.holdings.is_empty() {
            session.expiry_ms = 0;
            self.write_rows(&[session.put_terms()], effects);
        }
        session.holdings.iter().for_each(|it| self.delete_holding(sessions, &session, it, effects));
        if session.is_stored {
            self.write_rows(&session.delete_all(), effects);
        }
        None
    }

    /// Nobody could be told to wait, so it passes the limits of its queues.
    fn publish_will(
        &self,
        will: Will,
        along: Along,
        now: Timestamp,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let Will { topic, mut message, is_retained, lifetime_ms, .. } = will;
        let route = self.route_unchecked(&topic)?;
        let expires_at = lifetime_ms.map(|lifetime_ms| later_by(now, lifetime_ms));
        message.header.expires_at = expires_at;
        let post = Post { is_retained, ..Post::to(route, self.hold(message)) };
        self.publish_along(&post, None, along, || None, effects).map(drop)
    }

    pub(crate) fn release_for(
        &self,
        session: &mut KeptSession,
        holding: &Holding,
        effects: &mut Effects,
    ) {
        if session.holdings.remove(holding) {
            self.delete_holding(&mut self.sessions.lock(), session, holding, effects);
            let record = session.is_stored.then(|| session.delete(holding.row_key()));
            self.write_rows(record.as_slice(), effects);
        }
    }

    /// It may have gone already, and one that another protocol's consumer is using stays.
    fn delete_holding(
        &self,
        sessions: &mut Sessions,
        session: &KeptSession,
        holding: &Holding,
        effects: &mut Effects,
    ) {
        let mut table = self.table.write();
        match holding {
            Holding::Durable(name) => {
                if table
                    .durable_queue(&session.client_id, name)
                    .is_some_and(|queue| queue.inspect(|queue| queue.consumer_count() == 0))
                {
                    let _ = self.delete_durable(&mut table, &session.client_id, name, effects);
                }
            }
            Holding::Queue(name) => {
                let _ = self.delete_destination(&mut table, &Destination::anycast(name), effects);
            }
            Holding::Shared(name) => match sessions.sharers.get_mut(name) {
                Some(count @ 2..) => *count -= 1,
                _ => {
                    sessions.sharers.remove(name);
                    let _ = self.delete_shared(&mut table, name, effects);
                }
            },
        }
    }
}
