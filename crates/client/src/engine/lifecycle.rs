//! A connection gains a link, leaves it or loses it, and ends.

use ferrymq_openwire::codec::{Command, Identifier, RemoveInfo};
use tokio::time::Instant;

use super::outbox::Purpose;
use super::{Engine, Key, Link, Phase, Stage};
use crate::{Error, ErrorKind, Event, Result};

impl Engine {
    /// Takes a link that is logged in, and gives the broker all that it should have.
    pub fn attach(&mut self, link: Link, broker: &str) {
        self.outbox.max_outgoing_bytes = link.max_outgoing_bytes;
        self.outbox.link = Some(link);
        if self.outbox.offline_since.take().is_some() {
            tracing::info!("reconnected to {broker}");
            self.tell(Event::Resumed { broker: broker.to_owned() });
        }
        self.restore_members();
        self.outbox.replay();
        // Those that pull have to ask again.
        self.inboxes.values_mut().for_each(|inbox| inbox.wake());
        if !self.is_open() {
            self.leave(&Error::closed("connection"));
        }
    }

    /// The link is gone, and the driver looks for another.
    pub fn interrupt(&mut self, cause: Error) {
        tracing::warn!("{cause}; reconnecting");
        self.outbox.link = None;
        self.outbox.offline_since = Some(Instant::now());
        self.forget_deliveries(&cause);
        self.sort_out_requests(&cause);
        self.withdraw_closed();
        self.tell(Event::Interrupted(cause));
        self.progress.notify_waiters();
    }

    pub fn close(&mut self) {
        if !self.is_open() {
            return;
        }
        self.phase = Phase::Closing;
        self.members
            .keys()
            .copied()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|it| self.mark_closed(it));
        self.withdraw_closed();
        self.leave(&Error::closed("connection"));
        self.outbox.wake_driver();
        self.progress.notify_waiters();
    }

    pub fn outcome_of_close(&self) -> Option<Result<()>> {
        if let Phase::Ended(_, outcome) = &self.phase { Some(outcome.clone()) } else { None }
    }

    /// Begins to end the link in good order: nothing that was received is delivered again, and
    /// nothing that was sent is left in doubt.
    pub fn leave(&mut self, cause: &Error) {
        if self.outbox.active_link().is_none() {
            return;
        }
        for inbox in self.inboxes.values_mut() {
            inbox.take_accepted().for_each(|ack| self.outbox.post(&ack));
            let (id, last_delivered) =
                (Some(Identifier::Consumer(inbox.id.clone())), inbox.last_delivered());
            self.outbox.post(&RemoveInfo { id, last_delivered, ..RemoveInfo::default() });
        }
        let deadline = Instant::now() + self.settings.close_timeout;
        self.outbox.link.iter_mut().for_each(|link| link.stage = Stage::Draining(deadline));
        self.forget_deliveries(cause);
        self.part_if_drained();
        self.outbox.wake_driver();
    }

    pub(super) fn part_if_drained(&mut self) {
        if let Some(link) = &mut self.outbox.link
            && let Stage::Draining(deadline) = link.stage
            && !self.outbox.requests.values().any(|request| request.is_on_link)
        {
            link.stage = Stage::Parting(deadline);
            let id = self.connection_id().map(Identifier::Connection);
            let last_delivered = RemoveInfo::NOTHING_DELIVERED;
            self.request(Purpose::Farewell, |header| {
                Command::RemoveInfo(RemoveInfo { header, id, last_delivered })
            });
        }
    }

    /// There is no link, and will be none. `cause` is how the last one ended.
    pub fn end(&mut self, cause: Error) {
        self.phase = match self.phase {
            Phase::Ended(..) => return,
            Phase::Open => {
                self.tell(Event::Failed(cause.clone()));
                Phase::Ended(cause.clone(), Ok(()))
            }
            Phase::Closing if cause.kind() == ErrorKind::Timeout => {
                Phase::Ended(Error::closed("connection"), Err(cause.clone()))
            }
            Phase::Closing => Phase::Ended(Error::closed("connection"), Ok(())),
        };
        (self.outbox.link, self.events) = (None, None);
        self.forget_deliveries(&cause);
        for request in std::mem::take(&mut self.outbox.requests).into_values() {
            self.give_up(request, &cause);
        }
        self.members
            .keys()
            .copied()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|it| self.forget_member(it));
        self.progress.notify_waiters();
    }

    fn forget_deliveries(&mut self, cause: &Error) {
        self.doom_open_work(cause);
        let browsers = self.inboxes.iter().filter(|(_, inbox)| inbox.is_browser);
        let browsers: Vec<Key> = browsers.map(|(key, _)| *key).collect();
        self.inboxes.values_mut().for_each(|inbox| inbox.forget_deliveries());
        for key in browsers {
            // On another link it would start again from the first message.
            let problem = format_args!("the browse was interrupted, so begin another: {cause}");
            self.dismiss(key, Error::new(ErrorKind::Interrupted, problem));
        }
    }
}
