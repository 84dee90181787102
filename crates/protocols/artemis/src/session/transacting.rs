//! A session's local transaction. Sends and acknowledgements name none: they join the current one.

use std::time::Instant;

use ferrymq_broker::{BrokerError, Rollback, TransactionId, Xid};

use super::answers::Answer;
use super::channel::Channel;
use super::link::Link;
use super::refusal::Refusal;

pub(super) enum Work {
    None,
    Local(TransactionId),
    Branch { id: TransactionId, xid: Xid, deadline: Option<Instant> },
}

impl Channel {
    pub fn is_sending_in_transaction(&self) -> bool {
        !self.terms.commits_sends && (!self.terms.is_xa || !matches!(self.work, Work::None))
    }

    /// For the broker's lists. The name is the client's, and may be of any length.
    pub fn label(&self) -> &str {
        &self.terms.name[..self.terms.name.floor_char_boundary(64)]
    }
}

impl Link {
    /// The one that work joins, unless that is committed by itself. So it is between XA branches.
    pub fn transaction(
        &mut self,
        channel: &mut Channel,
        is_automatic: bool,
    ) -> Result<Option<TransactionId>, BrokerError> {
        Ok(match channel.work {
            _ if is_automatic => None,
            Work::Local(id) | Work::Branch { id, .. } => Some(id),
            Work::None if channel.terms.is_xa => None,
            Work::None => {
                let id = self.client.begin()?;
                channel.work = Work::Local(id);
                Some(id)
            }
        })
    }

    /// The client may never hear of the refusal, so its transaction must not commit without it.
    pub fn doom(&mut self, channel: &mut Channel, is_automatic: bool, refusal: Refusal) -> Refusal {
        if let Ok(Some(id)) = self.transaction(channel, is_automatic) {
            self.client.doom(id, refusal.to_string());
        }
        refusal
    }

    pub fn commit(&mut self, channel: &mut Channel, wants_answer: bool) -> Result<Answer, Refusal> {
        let Some(id) = self.take_local(channel) else { return Ok(Answer::WhenDurable) };
        let committed = self.client.commit(id, wants_answer.then(|| self.answers.next_ticket()));
        self.branches.resolve(id, committed.is_ok(), &mut self.client);
        Ok(committed.map(|()| Answer::WithTicket)?)
    }

    /// Redelivery is the broker's job in Core, so all goes back to its queue, in order.
    pub fn roll_back(&mut self, channel: &mut Channel, counts_oldest: bool) -> Answer {
        self.update_credit(channel);
        if let Some(id) = self.take_local(channel) {
            self.client.roll_back(id, Rollback::Requeue);
            self.branches.forget(id);
        }
        self.take_back(channel, counts_oldest);
        Answer::WhenDurable
    }

    /// A branch that the session has ended stays for its manager.
    pub fn abandon_work(&mut self, channel: &mut Channel) {
        self.abandon_branch(channel);
        self.roll_back(channel, false);
    }

    fn take_local(&mut self, channel: &mut Channel) -> Option<TransactionId> {
        self.pass_on_acknowledgements();
        let Work::Local(id) = channel.work else { return None };
        channel.work = Work::None;
        Some(id)
    }
}
