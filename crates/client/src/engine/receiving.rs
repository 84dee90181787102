//! Consumers: deliveries in, to the application, and acknowledgements out.

use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use ferrymq_openwire::codec::{
    Command, ConsumerControl, ConsumerId, ConsumerInfo, MessageAck, MessageDispatch, MessagePull,
};
use ferrymq_uri::safe_text::escape;
use tokio::time::Instant;

use super::acks::Delivery;
use super::audit::Audit;
use super::inbox::{Inbox, Pull};
use super::members::Description;
use super::outbox::{Outbox, Purpose};
use super::{Announced, Engine, Key, Mode, Reply, Shared};
use crate::consumer::Receipt;
use crate::message::unix_ms;
use crate::{Error, ErrorKind, Message, MessageId, RedeliveryPolicy, Result};

/// How far a broker may overrun a prefetch. Their sums are not all exact.
const MAX_OVERRUN: usize = 65_536;
/// Artemis answers a pull without a time limit at once, so each has one and is repeated.
const LONGEST_PULL: Duration = Duration::from_secs(30);

impl Engine {
    pub fn open_consumer(
        &mut self,
        session: Key,
        mut info: ConsumerInfo,
        policy: RedeliveryPolicy,
    ) -> Result<Announced> {
        let mode = self.session(session)?.mode;
        let mode = match mode {
            _ if info.is_browser => Mode::DupsOk,
            Mode::Auto if self.settings.gathers_acks => Mode::DupsOk,
            mode => mode,
        };
        let destination = info.destination.clone();
        let destination = destination.ok_or_else(|| Error::invalid("it has no destination"))?;
        let key = self.next_key();
        let id = ConsumerId { connection: Some(self.id.clone()), session, value: key };
        (info.id, info.client_id) = (Some(id.clone()), Some(self.client_id.clone()));
        let mut inbox = Inbox::new(id, destination, &info, mode, policy);
        let is_audited = self.failover.is_some() && !info.is_browser && !mode.has_transactions();
        let depth = self.settings.audit_depth.filter(|_| is_audited);
        inbox.audit = depth.map(|depth| Audit::new(depth.max(inbox.prefetch.min(1 << 20))));
        self.inboxes.insert(key, inbox);
        Ok(self.announce(key, Some(session), Description::Consumer(Box::new(info))))
    }

    pub fn is_pulling(&self, key: Key) -> bool {
        self.inboxes.get(&key).is_some_and(|inbox| matches!(inbox.pull, Pull::Open(_)))
    }

    /// Gives `None` at the end of a browse, and if a pull has found nothing by `deadline`.
    pub fn take(
        &mut self,
        key: Key,
        waker: &Waker,
        deadline: Option<Instant>,
        shared: &Arc<Shared>,
    ) -> Poll<Result<Option<Message>>> {
        let inbox = self.open_inbox(key)?;
        if let (Mode::Xa, session) = (inbox.mode, inbox.id.session) {
            self.transaction_for_work(session)?;
        }
        let Some(inbox) = self.inboxes.get_mut(&key) else { return Poll::Pending };
        let taken = next_message(inbox, &mut self.outbox, self.settings.checks_expiry, shared);
        let has_ended = taken.is_none()
            && (inbox.has_browsed_all || !keep_pulling(inbox, deadline, &mut self.outbox));
        let is_pending = taken.is_none() && !has_ended;
        if is_pending {
            inbox.waker = Some(waker.clone());
        }
        self.schedule_flush(key);
        if is_pending { Poll::Pending } else { Poll::Ready(taken.transpose()) }
    }

    pub fn acknowledge(&mut self, key: Key, number: u64) -> Result<Reply> {
        let inbox = self.open_inbox(key).map_err(|error| {
            let message = format!("the message cannot be acknowledged any more: {error}");
            error.reworded(message)
        })?;
        if number <= inbox.lost_until {
            return Err(Error::new(
                ErrorKind::Interrupted,
                "the connection was interrupted after the message was received; it will come again",
            ));
        }
        let mut acks = Vec::new();
        if inbox.mode == Mode::Individual {
            let place = inbox.taken.iter().position(|delivery| delivery.number == number);
            if let Some(delivery) = place.and_then(|place| inbox.taken.remove(place)) {
                inbox.audit.iter_mut().for_each(|audit| audit.remember(&delivery.message));
                acks.push(inbox.settle(&delivery, MessageAck::INDIVIDUAL));
            }
        } else {
            let session = inbox.id.session;
            for key in self.children_of(session) {
                let Some(inbox) = self.inboxes.get_mut(&key) else { continue };
                while let Some(delivery) = inbox.taken.pop_front() {
                    inbox.accept(&delivery);
                }
                acks.extend(inbox.take_accepted());
            }
        }
        let awaited = acks.pop_if(|_| !self.settings.sends_acks_async);
        acks.iter().for_each(|ack| self.outbox.post(ack));
        Ok(awaited.map_or(Reply::DONE, |ack| {
            self.request(Purpose::Acknowledge, |header| {
                Command::MessageAck(MessageAck { header, ..ack })
            })
        }))
    }

    pub fn recover(&mut self, session: Key) -> Result<()> {
        if self.session(session)?.mode.has_transactions() {
            return Err(Error::illegal_state("the session has transactions; roll back instead"));
        }
        self.redeliver_taken(session);
        Ok(())
    }

    pub(super) fn redeliver_taken(&mut self, session: Key) {
        for key in self.children_of(session) {
            if let Some(inbox) = self.inboxes.get_mut(&key) {
                inbox.redeliver_taken(&mut self.outbox);
            }
        }
    }

    pub(super) fn deliver(&mut self, dispatch: MessageDispatch) -> Result<()> {
        let MessageDispatch { consumer, destination, message, redelivery_count, .. } = dispatch;
        // Otherwise it has crossed a close, and the broker takes it back.
        let key = consumer.map_or(0, |id| id.value);
        let inbox = self.inboxes.get_mut(&key).filter(|inbox| !inbox.is_closed);
        let (Some(inbox), Some(_)) = (inbox, self.outbox.active_link()) else { return Ok(()) };
        inbox.wake();
        let pull = std::mem::replace(&mut inbox.pull, Pull::None);
        let Some(message) = message else {
            inbox.has_browsed_all = inbox.is_browser;
            if let Pull::Open(deadline) = pull {
                inbox.pull = Pull::Empty(deadline);
            }
            return Ok(());
        };
        let most = inbox.prefetch + MAX_OVERRUN;
        if inbox.waiting.len() >= most && inbox.waiting.len() - inbox.seen_count() >= most {
            let problem = "the broker sends far more messages than the prefetch allows";
            return Err(Error::new(ErrorKind::Protocol, problem));
        }
        inbox.last_number += 1;
        let redelivery_count = redelivery_count.try_into().unwrap_or(0);
        let delivery = Delivery {
            number: inbox.last_number,
            destination: destination.or_else(|| Some(inbox.destination.clone())),
            redelivery_count,
            excused: redelivery_count.min(inbox.lost_links),
            message,
        };
        if inbox.audit.as_mut().is_some_and(|audit| audit.is_repeat(&delivery.message)) {
            inbox.accept(&delivery);
            self.schedule_flush(key);
        } else {
            inbox.waiting.push_back(delivery);
        }
        Ok(())
    }

    pub(super) fn control_consumer(&mut self, control: ConsumerControl) {
        let key = control.consumer.map_or(0, |id| id.value);
        let Some(inbox) = self.inboxes.get_mut(&key) else { return };
        if control.close {
            let cause = "the broker has closed the consumer, as it may a slow one; open another";
            return self.dismiss(key, Error::new(ErrorKind::Refused, cause));
        }
        inbox.prefetch =
            usize::try_from(control.prefetch).unwrap_or(0).max(inbox.is_browser.into());
        inbox.wake();
        self.schedule_flush(key);
    }

    /// Closes a consumer whose application has not asked for that.
    pub(super) fn dismiss(&mut self, key: Key, cause: Error) {
        if self.inboxes.get(&key).is_some_and(|inbox| !inbox.is_closed) {
            self.dismissed.insert(key, cause);
            self.close_member(key);
        }
    }

    /// Acknowledgements gather until the driver's turn, so that one frame covers many messages.
    pub fn flush_acks(&mut self) {
        for key in self.unflushed.drain(..) {
            if let Some(inbox) = self.inboxes.get_mut(&key) {
                inbox.is_unflushed = false;
                inbox.flush(&mut self.outbox);
            }
        }
    }

    pub(super) fn check_inbox_timers(&mut self, now: Instant) {
        for inbox in self.inboxes.values_mut() {
            if inbox.paused_until.take_if(|until| *until <= now).is_some() {
                inbox.wake();
            }
            if inbox.flush_at.is_some_and(|at| at <= now) {
                inbox.flush(&mut self.outbox);
            }
            inbox
                .paused_until
                .into_iter()
                .chain(inbox.flush_at)
                .for_each(|at| self.outbox.set_alarm(at));
        }
    }

    fn schedule_flush(&mut self, key: Key) {
        let Some(inbox) = self.inboxes.get_mut(&key).filter(|it| !it.is_unflushed) else { return };
        if inbox.is_due() {
            inbox.is_unflushed = true;
            self.unflushed.push(key);
            self.outbox.wake_driver();
        } else if inbox.accepted.count() > 0 && inbox.flush_at.is_none() {
            let at = *inbox.flush_at.insert(Instant::now() + self.settings.gathering_time);
            self.outbox.set_alarm(at);
        }
    }

    fn open_inbox(&mut self, key: Key) -> Result<&mut Inbox> {
        self.check_open()?;
        let inbox = self.inboxes.get_mut(&key).filter(|inbox| !inbox.is_closed);
        inbox.ok_or_else(|| {
            self.dismissed.get(&key).cloned().unwrap_or_else(|| Error::closed("consumer"))
        })
    }
}

/// Passes over those that have expired or have had their redeliveries.
fn next_message(
    inbox: &mut Inbox,
    outbox: &mut Outbox,
    checks_expiry: bool,
    shared: &Arc<Shared>,
) -> Option<Result<Message>> {
    while let Some(delivery) = inbox.waiting.pop_front_if(|_| inbox.paused_until.is_none()) {
        let (wire, count) = (&delivery.message, delivery.redelivery_count);
        if !inbox.is_browser {
            if checks_expiry && wire.expiration_ms > 0 && wire.expiration_ms < unix_ms() {
                outbox.post(&inbox.settle(&delivery, MessageAck::EXPIRED));
                continue;
            } else if inbox.policy.checks_arrivals
                && inbox.policy.is_exhausted_by(delivery.failures())
            {
                inbox.dead_letter_exhausted(&delivery, outbox);
                continue;
            }
        }
        let max_bytes = outbox.link.as_ref().map_or(usize::MAX - 1, |link| link.max_incoming_bytes);
        return Some(match Message::from_wire(wire, count, max_bytes) {
            Ok(mut message) => {
                if matches!(inbox.mode, Mode::Client | Mode::Individual) {
                    let (consumer, number) = (inbox.id.value, delivery.number);
                    message.receipt = Some(Receipt { shared: shared.clone(), consumer, number });
                }
                inbox.hand_over(delivery);
                Ok(message)
            }
            Err(cause) => {
                let id = MessageId(wire.id.clone().unwrap_or_default());
                let problem = escape(&format!("the message {id} cannot be read: {cause}"));
                if inbox.is_browser {
                    inbox.accept(&delivery);
                } else {
                    inbox.dead_letter(&delivery, &problem, outbox);
                }
                Err(Error::new(ErrorKind::UnreadableMessage, problem))
            }
        });
    }
    None
}

/// Asks for a message if there is no prefetch. Returns false once the broker has had none in time.
fn keep_pulling(inbox: &mut Inbox, deadline: Option<Instant>, outbox: &mut Outbox) -> bool {
    let is_asked = inbox.pull == Pull::Open(deadline);
    if inbox.prefetch > 0 || is_asked || !inbox.waiting.is_empty() || outbox.active_link().is_none()
    {
        return true;
    }
    let left = deadline.map_or(LONGEST_PULL, |at| at.saturating_duration_since(Instant::now()));
    if left.is_zero() && inbox.pull == Pull::Empty(deadline) {
        return false;
    }
    // The last acknowledgement goes first, since a broker may count it before it gives more.
    inbox.flush(outbox);
    inbox.pull = Pull::Open(deadline);
    outbox.post(&MessagePull {
        consumer: Some(inbox.id.clone()),
        destination: Some(inbox.destination.clone()),
        timeout_ms: if left.is_zero() { -1 } else { left.min(LONGEST_PULL).as_millis() as i64 + 1 },
        ..MessagePull::default()
    });
    true
}
