//! ACK and NACK.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use ferrymq_broker::{ConsumerId, DeliveryTag, Outcome};
use foldhash::quality::RandomState;

use super::answers::Answer;
use super::conversation::Conversation;
use super::refusal::{Refusal, Shown};
use super::subscription::{AckMode, Subscription};
use crate::codec::{Headers, Text, Version};

static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

/// Stands for a message's id, so that none is kept.
pub(super) fn key_of(message_id: &[u8]) -> u64 {
    HASHER.hash_one(message_id)
}

#[derive(Default)]
struct Ack<'a> {
    id: Option<Text<'a>>,
    message_id: Option<Text<'a>>,
    subscription: Option<Text<'a>>,
    transaction: Option<Text<'a>>,
    receipt: Option<Text<'a>>,
}

impl<'a> Ack<'a> {
    fn read(headers: Headers<'a>) -> Self {
        let mut it = Self::default();
        for (name, value) in headers {
            let slot = match &*name {
                b"id" => &mut it.id,
                b"message-id" => &mut it.message_id,
                b"subscription" => &mut it.subscription,
                b"transaction" => &mut it.transaction,
                b"receipt" => &mut it.receipt,
                _ => continue,
            };
            slot.get_or_insert(value);
        }
        it
    }
}

impl Conversation {
    /// With the frame's `receipt` header.
    pub fn acknowledge<'a>(
        &mut self,
        headers: Headers<'a>,
        is_accepting: bool,
    ) -> (Option<Text<'a>>, Result<Answer, Refusal>) {
        let ack = Ack::read(headers);
        let result = self.transactions.find(ack.transaction.as_deref()).and_then(|transaction| {
            let result = self.apply(&ack, is_accepting);
            self.doom_if_refused(transaction, result)
        });
        (ack.receipt, result)
    }

    /// As in Classic, it becomes a dead letter.
    pub fn reject(&mut self, consumer: ConsumerId, tag: DeliveryTag) {
        let cause = "a STOMP consumer rejected it with NACK".into();
        self.client.settle(consumer, tag..tag + 1, &Outcome::Dead { cause });
    }

    fn apply(&mut self, ack: &Ack<'_>, is_accepting: bool) -> Result<Answer, Refusal> {
        let (name, found) = match self.version {
            Version::V1_0 if !is_accepting => return Err(Refusal::TooOld("NACK")),
            Version::V1_2 => {
                let id = ack.id.as_deref().ok_or(Refusal::Missing("id"))?;
                (id, self.find_by_ack_header(id))
            }
            _ => {
                let id = ack.message_id.as_deref().ok_or(Refusal::Missing("message-id"))?;
                (id, self.find_by_message_id(id, ack.subscription.as_deref()))
            }
        };
        let unexpected = || Refusal::UnexpectedAck(Shown::new(name));
        let (consumer, index) = found.ok_or_else(unexpected)?;
        let subscription = self.subscriptions.touch(consumer).ok_or_else(unexpected)?;
        if subscription.terms.is_browser && !is_accepting {
            return Err(Refusal::Unsupported("a browser cannot reject a message; consume it"));
        }
        // Classic's NACK is for one message in either mode.
        let is_cumulative = is_accepting && subscription.terms.ack_mode == AckMode::Cumulative;
        let start = if is_cumulative { 0 } else { index };
        let mut transaction = self.transactions.get(ack.transaction.as_deref())?;
        let mut rejected = None;
        for _ in start..=index {
            let Some(delivery) = subscription.unsettled.remove(start) else { break };
            match (&mut transaction, is_accepting) {
                (None, true) => {
                    subscription.accept(consumer, &delivery, &mut self.client);
                    continue;
                }
                (None, false) => rejected = Some(delivery.tag),
                (Some(transaction), true) => {
                    self.client
                        .accept_in(transaction.id, consumer, delivery.tag..delivery.tag + 1)
                        .inspect_err(|_| subscription.unsettled.insert(start, delivery))?;
                    transaction.accepted.push((consumer, delivery));
                }
                (Some(transaction), false) => transaction.rejected.push((consumer, delivery)),
            }
            subscription.count_settled(&delivery);
        }
        let answer = if transaction.is_some() { Answer::Now } else { Answer::WhenDurable };
        rejected.into_iter().for_each(|tag| self.reject(consumer, tag));
        Ok(answer)
    }

    /// That is the delivery's number, a hyphen and its subscription's id.
    fn find_by_ack_header(&mut self, header: &[u8]) -> Option<(ConsumerId, usize)> {
        let (number, id) = header.split_at(header.iter().position(|byte| *byte == b'-')?);
        let key: u64 = str::from_utf8(number).ok()?.parse().ok()?;
        let consumer = self.subscriptions.with_id(&id[1..])?;
        let unsettled = &self.subscriptions.touch(consumer)?.unsettled;
        Some((consumer, unsettled.binary_search_by_key(&key, |it| it.key).ok()?))
    }

    fn find_by_message_id(
        &mut self,
        message_id: &[u8],
        subscription: Option<&[u8]>,
    ) -> Option<(ConsumerId, usize)> {
        let key = key_of(message_id);
        let position = |it: &Subscription| it.unsettled.iter().position(|it| it.key == key);
        let consumer = match subscription {
            Some(id) => self.subscriptions.with_id(id),
            None => self.subscriptions.find(|it| position(it).is_some()),
        }?;
        Some((consumer, position(self.subscriptions.touch(consumer)?)?))
    }
}
