//! Consumers: deliveries out, acknowledgements and pulls in.
//!
//! Acknowledgements and credit are gathered, and reach the broker once for each batch of input.

use std::ops::Range;
use std::time::Instant;

use ferrymq_broker::{Client, Credit, Delivery, DeliveryTag, Foreign, Outcome, TransactionId};
use ferrymq_message::Target;
use ferrymq_transport::Output;
use foldhash::HashMap;

use super::conversation::{Answer, Conversation, Turn};
use super::refusal::{Failure, Refusal};
use super::subscribing::PrefetchRule;
use super::window::{Identity, Unsettled, Window};
use super::{Fault, fan_out};
use crate::codec::{
    ConsumerControl, ConsumerId, ConsumerInfo, DestinationKind, MessageAck, MessageDispatch,
    MessagePull, WireDestination,
};
use crate::conversion::from_neutral;
use crate::liveness;

pub(super) type Handle = ferrymq_broker::ConsumerId;

/// How much may be on its way from a queue to the socket. A prefetch counts only messages.
const BYTE_WINDOW: u64 = 512 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pull {
    None,
    Until(Instant),
    /// Until a message comes, or the broker says that none will.
    Open,
}

pub(super) struct Consumer {
    /// Holds the consumer's id and destination, and for a moment each message.
    dispatch: MessageDispatch,
    pub window: Window,
    prefetch_rule: PrefetchRule,
    pull: Pull,
    /// A browser that has not been told of the end yet.
    is_browsing: bool,
    /// A client keeps no exact count of what it takes from a topic, unless it is durable.
    counts_exactly: bool,
    /// Accepted, and not yet passed on.
    accepted: Range<DeliveryTag>,
    sent_bytes: u64,
    granted: Credit,
    is_stale: bool,
}

impl Consumer {
    pub fn id(&self) -> Option<&ConsumerId> {
        self.dispatch.consumer.as_ref()
    }

    fn settle_accepted(&mut self, handle: Handle, client: &mut Client) {
        if !self.accepted.is_empty() {
            client.settle(handle, std::mem::take(&mut self.accepted), &Outcome::Accepted);
        }
    }

    fn grant(&mut self, handle: Handle, client: &mut Client, is_backed_up: bool) {
        let messages = match self.window.prefetch {
            0 => self.window.sent + u64::from(self.pull != Pull::None),
            // Otherwise its queue would keep messages for it that others could take.
            _ if is_backed_up && self.sent_bytes >= self.granted.bytes => self.window.sent,
            _ => self.window.limit(),
        };
        let is_running_low = self.granted.bytes < self.sent_bytes + BYTE_WINDOW / 2;
        self.is_stale = is_running_low && is_backed_up;
        if messages != self.granted.messages || (is_running_low && !is_backed_up) {
            self.granted.messages = messages;
            if !is_backed_up {
                self.granted.bytes = self.sent_bytes + BYTE_WINDOW;
            }
            client.grant(handle, self.granted);
            if self.is_browsing {
                client.drain(handle);
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Consumers {
    by_handle: HashMap<Handle, Consumer>,
    /// By session and number.
    handles: HashMap<(i64, i64), Handle>,
    /// Those that may have something to tell the broker.
    stale: Vec<Handle>,
    /// No pull ends sooner.
    pull_deadline: Option<Instant>,
}

impl Consumers {
    pub fn pull_deadline(&self) -> Option<Instant> {
        self.pull_deadline
    }

    pub fn contains(&self, id: &ConsumerId) -> bool {
        self.handles.contains_key(&(id.session, id.value))
    }

    pub fn add(
        &mut self,
        id: &ConsumerId,
        handle: Handle,
        info: ConsumerInfo,
        prefetch_rule: PrefetchRule,
    ) {
        let ConsumerInfo { id: consumer, destination, prefetch, is_browser, .. } = info;
        let is_queue =
            destination.as_ref().is_some_and(|it| !Target::from(it).destination.is_topic());
        let consumer = Consumer {
            counts_exactly: (is_queue && !is_browser) || info.subscription_name.is_some(),
            dispatch: MessageDispatch { consumer, destination, ..MessageDispatch::default() },
            window: Window::new(prefetch),
            prefetch_rule,
            pull: Pull::None,
            is_browsing: is_browser,
            accepted: 0..0,
            sent_bytes: 0,
            granted: Credit::default(),
            is_stale: false,
        };
        self.handles.insert((id.session, id.value), handle);
        self.by_handle.insert(handle, consumer);
        self.touch(handle);
    }

    /// The consumer, marked as one whose credit may change.
    pub fn touch(&mut self, handle: Handle) -> Option<&mut Consumer> {
        let consumer = self.by_handle.get_mut(&handle)?;
        if !std::mem::replace(&mut consumer.is_stale, true) {
            self.stale.push(handle);
        }
        Some(consumer)
    }

    fn touch_by_id(&mut self, id: Option<&ConsumerId>) -> Option<(Handle, &mut Consumer)> {
        let handle = *self.handles.get(&(id?.session, id?.value))?;
        Some((handle, self.touch(handle)?))
    }
}

impl Conversation {
    /// A failover client comes back with no prefetch, and restores it with this.
    pub fn control_consumer(&mut self, control: &ConsumerControl) -> Result<Answer, Failure> {
        if let Some((handle, consumer)) = self.consumers.touch_by_id(control.consumer.as_ref()) {
            let prefetch =
                consumer.prefetch_rule.replace(control.prefetch).unwrap_or(control.prefetch);
            let prefetch: u32 = prefetch.try_into().unwrap_or(0);
            consumer.window.prefetch = prefetch.into();
            self.client.set_prefetch(handle, prefetch);
        }
        Ok(Answer::Now)
    }

    pub fn remove_consumer(&mut self, id: &ConsumerId, last_delivered: Option<i64>) {
        if let Some(handle) = self.consumers.handles.remove(&(id.session, id.value)) {
            self.unsubscribe(handle, last_delivered);
        }
    }

    pub fn remove_session_consumers(&mut self, session: i64, last_delivered: Option<i64>) {
        let leaving = self.consumers.handles.extract_if(|(parent, _), _| *parent == session);
        let leaving: Vec<Handle> = leaving.map(|(_, handle)| handle).collect();
        // What one of them returns must not go to the next.
        leaving.iter().for_each(|handle| self.client.grant(*handle, Credit::default()));
        leaving.into_iter().for_each(|handle| self.unsubscribe(handle, last_delivered));
    }

    pub fn abandon_consumers(&mut self, last_delivered: Option<i64>) {
        let mut consumers = std::mem::take(&mut self.consumers).by_handle;
        for (handle, consumer) in &mut consumers {
            consumer.settle_accepted(*handle, &mut self.client);
        }
        self.client.leave(|handle| consumers[&handle].window.seen_until(last_delivered));
    }

    fn unsubscribe(&mut self, handle: Handle, last_delivered: Option<i64>) {
        if let Some(consumer) = self.consumers.by_handle.remove(&handle) {
            self.client.unsubscribe(handle, consumer.window.seen_until(last_delivered));
        }
    }

    /// Passes on what has been gathered.
    pub fn update_consumers(&mut self, output: &Output) {
        let Consumers { by_handle, stale, .. } = &mut self.consumers;
        let is_backed_up = self.outbox.line.is_backed_up(output);
        stale.retain(|handle| {
            by_handle.get_mut(handle).is_some_and(|consumer| {
                consumer.settle_accepted(*handle, &mut self.client);
                consumer.grant(*handle, &mut self.client, is_backed_up);
                consumer.is_stale
            })
        });
    }

    pub fn deliver(&mut self, delivery: &Delivery, turn: &mut Turn<'_>) -> Result<(), Fault> {
        // If the consumer has left, the broker has already taken the message back.
        let Some(consumer) = self.consumers.touch(delivery.consumer) else { return Ok(()) };
        consumer.sent_bytes += delivery.message.whole_cost_bytes();
        let (mut message, blob) = match &delivery.foreign {
            None => {
                let message = fan_out::open(delivery).map_err(Fault::Unreadable)?;
                (message, delivery.message.message.blob.as_ref())
            }
            Some(Foreign::Converted(neutral)) => (from_neutral(neutral), neutral.blob()),
            Some(Foreign::Rejected) => {
                consumer.window.pass_over(delivery.tag);
                return Ok(());
            }
        };
        if !message.kind.exists_in(self.version) {
            return Err(Fault::BlobTooNew(self.version));
        }
        let broker_sequence = delivery.message.id.0 as i64;
        let redelivery_count = delivery.delivery_count.try_into().unwrap_or(i32::MAX);
        message.redelivery_count = redelivery_count;
        message.is_first_of_group = delivery.is_first_of_group;
        if delivery.overlay.is_some() {
            message.is_persistent = delivery.message.message.header.durable;
            message.expiration_ms = delivery.expires_at.map_or(0, |at| at.unix_ms() as i64);
        }
        message.broker_out_ms = turn.now.unix_ms as i64;
        let id = message.id.get_or_insert_default();
        id.broker_sequence = broker_sequence;

        let identity = Identity::of(id);
        consumer.window.push(Unsettled { tag: delivery.tag, identity, broker_sequence });
        consumer.pull = Pull::None;
        consumer.dispatch.message = Some(message);
        consumer.dispatch.redelivery_count = redelivery_count;
        self.outbox.dispatch(&consumer.dispatch, blob, turn.output)?;
        let is_topic = |it: &WireDestination| it.kind == DestinationKind::Topic;
        if let Some(message) = consumer.dispatch.message.take()
            && consumer.dispatch.destination.as_ref().is_some_and(is_topic)
        {
            fan_out::keep_for_others(delivery, message);
        }
        Ok(())
    }

    pub fn acknowledge(&mut self, ack: &MessageAck) -> Result<Answer, Failure> {
        let is_accepting = matches!(ack.kind, MessageAck::STANDARD | MessageAck::INDIVIDUAL);
        let transaction =
            self.transactions.find(ack.transaction.as_ref().filter(|_| is_accepting))?;
        let result = self.apply_ack(ack, is_accepting, transaction).map(|()| Answer::WhenDurable);
        self.doom_if_unseen(ack.header, transaction, &result);
        result
    }

    fn apply_ack(
        &mut self,
        ack: &MessageAck,
        is_accepting: bool,
        transaction: Option<TransactionId>,
    ) -> Result<(), Failure> {
        // Such an ack has crossed a close or a reconnection, and the message has gone back. That
        // matters only to a transaction, which must not commit without it.
        let too_late = || transaction.map_or(Ok(()), |_| Err(Refusal::UnmatchedAck.into()));
        let Some((handle, consumer)) = self.consumers.touch_by_id(ack.consumer.as_ref()) else {
            return too_late();
        };
        let outcome = match ack.kind {
            _ if consumer.window.sent == 0 => return too_late(),
            MessageAck::DELIVERED => {
                consumer.window.note_delivered(ack);
                return Ok(());
            }
            MessageAck::REDELIVERED => return Ok(()),
            MessageAck::STANDARD | MessageAck::INDIVIDUAL => Outcome::Accepted,
            MessageAck::EXPIRED => Outcome::Expired,
            MessageAck::POISON => {
                let cause = ack.poison_cause.as_ref().map(ToString::to_string);
                Outcome::Dead { cause: cause.as_deref().unwrap_or("a consumer rejected it").into() }
            }
            value => {
                return Err(Refusal::UnknownCode { what: "acknowledgement kind", value }.into());
            }
        };
        let enlisted = |identity| transaction.and(self.transactions.enlisted_tag(handle, identity));
        let found =
            match consumer.window.find(ack).or_else(|| consumer.window.find_rest(ack, enlisted)) {
                Some(found) if found.is_empty() => return Ok(()),
                Some(found) => found,
                None if ack.kind == MessageAck::INDIVIDUAL => return too_late(),
                None => return Err(Refusal::UnmatchedAck.into()),
            };
        let (tags, count) = (consumer.window.tags(&found), found.len() as u64);
        let is_checked =
            ack.kind == MessageAck::STANDARD && consumer.counts_exactly && transaction.is_none();
        if is_checked && u64::try_from(ack.count) != Ok(count) {
            return Err(Refusal::MiscountedAck { counted: ack.count, found: count }.into());
        }
        if transaction.is_some() || !is_accepting {
            // `tags` may span deliveries that have been accepted, and must not give them a new fate.
            consumer.settle_accepted(handle, &mut self.client);
        }

        if let Some(id) = transaction {
            self.client.accept_in(id, handle, tags)?;
            self.transactions.enlist(id, handle, consumer.window.take(found));
            consumer.window.extend(u64::from(ack.kind == MessageAck::INDIVIDUAL));
            return Ok(());
        }
        drop(consumer.window.take(found));
        consumer.window.count_settled(count, if is_accepting { count } else { 1 });
        if !is_accepting {
            self.client.settle(handle, tags, &outcome);
        } else if consumer.accepted.end == tags.start {
            consumer.accepted.end = tags.end;
        } else {
            consumer.settle_accepted(handle, &mut self.client);
            consumer.accepted = tags;
        }
        Ok(())
    }

    pub fn pull(&mut self, pull: &MessagePull, turn: &mut Turn<'_>) -> Result<Answer, Failure> {
        let touched = self.consumers.touch_by_id(pull.consumer.as_ref());
        let Some((handle, consumer)) = touched.filter(|(_, it)| it.window.prefetch == 0) else {
            return Ok(Answer::Now);
        };
        consumer.pull = Pull::Open;
        if pull.timeout_ms != 0 {
            let timeout = liveness::duration(pull.timeout_ms.try_into().unwrap_or(0));
            let deadline = turn.now.instant + timeout;
            consumer.pull = Pull::Until(deadline);
            consumer.grant(handle, &mut self.client, self.outbox.line.is_backed_up(turn.output));
            consumer.is_stale = true;
            let soonest = self.consumers.pull_deadline.get_or_insert(deadline);
            *soonest = deadline.min(*soonest);
        }
        Ok(Answer::Now)
    }

    pub fn expire_pulls(&mut self, now: Instant) {
        let Consumers { by_handle, pull_deadline, .. } = &mut self.consumers;
        if pull_deadline.take_if(|deadline| *deadline <= now).is_none() {
            return;
        }
        for (handle, consumer) in by_handle {
            match consumer.pull {
                Pull::Until(deadline) if deadline <= now => {
                    consumer.pull = Pull::Open;
                    self.client.drain(*handle);
                }
                Pull::Until(deadline) => {
                    *pull_deadline = Some(pull_deadline.unwrap_or(deadline).min(deadline));
                }
                Pull::None | Pull::Open => {}
            }
        }
    }

    /// The client has no timer of its own, and waits for a dispatch without a message. That
    /// also ends a browse.
    pub fn end_pull(&mut self, handle: Handle, turn: &mut Turn<'_>) {
        if let Some(consumer) = self.consumers.touch(handle) {
            consumer.pull = Pull::None;
            consumer.is_browsing = false;
            // The broker has taken the credit back.
            consumer.granted.messages = consumer.window.sent;
            self.outbox.send(&consumer.dispatch, turn.output);
        }
    }
}
