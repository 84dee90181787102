//! Local transactions, which a peer declares and discharges on a link to the coordinator (part 4).

use ferrymq_broker::{BrokerError, Outcome, Rollback, TransactionId};
use foldhash::HashMap;

use super::conversation::Conversation;
use super::links::LinkId;
use super::outbox::Acceptance;
use super::parking::Work;
use super::problem::*;
use super::receiving::{Arrival, Payload};
use super::settling::Retired;
use crate::codec::descriptor::{DECLARE, DISCHARGE};
use crate::codec::{Binary, Declare, Declared, Discharge, State, Value};
use crate::sections::{Content, Head};

pub(super) struct Transaction {
    coordinator: LinkId,
    /// This end's deliveries whose outcomes depend on it.
    pub retired: Vec<Retired>,
}

#[derive(Default)]
pub(super) struct Transactions(HashMap<TransactionId, Transaction>);

impl Transactions {
    pub fn get(&mut self, id: TransactionId) -> Result<&mut Transaction, BrokerError> {
        self.0.get_mut(&id).ok_or(BrokerError::UnknownTransaction)
    }

    pub fn check(&mut self, id: TransactionId) -> Result<(), BrokerError> {
        self.get(id).map(drop)
    }
}

/// One that this broker has not given out becomes 0, which no transaction has.
pub(super) fn transaction_id(id: Binary<'_>) -> TransactionId {
    TransactionId(id.0.try_into().map_or(0, u64::from_be_bytes))
}

impl Conversation {
    /// A problem rejects it.
    pub fn take_command(&mut self, arrival: Arrival, payload: Payload<'_>) -> Result<(), Problem> {
        let unknown =
            || Problem::new(DECODE_ERROR, "a coordinator takes only declare and discharge");
        let Payload::Whole(bytes) = payload else { return Err(unknown()) };
        let (head, rest) = Head::scan(bytes)?;
        let Some((_, Content::Other(body))) = head.tail(rest).next().transpose()? else {
            return Err(unknown());
        };
        match body.value()? {
            _ if arrival.is_settled => Err(Problem::new(
                NOT_ALLOWED,
                "a coordinator cannot answer what is settled; send it unsettled",
            )),
            Value::Described(DECLARE, list) => self.declare(arrival, Declare::from_list(list)?),
            Value::Described(DISCHARGE, list) => {
                self.discharge(arrival, Discharge::from_list(list)?)
            }
            _ => Err(unknown()),
        }
    }

    fn declare(&mut self, arrival: Arrival, declare: Declare<'_>) -> Result<(), Problem> {
        if !declare.global_id.is_null() {
            let cause = "the coordinator has only local transactions; leave out the global-id";
            return Err(Problem::new(NOT_IMPLEMENTED, cause));
        }
        let id = self.client.begin()?;
        self.transactions
            .0
            .insert(id, Transaction { coordinator: arrival.link, retired: Vec::new() });
        let txn_id = Binary(&id.0.to_be_bytes());
        self.settle_arrival(arrival, State::Declared(Declared { txn_id }), false);
        Ok(())
    }

    fn discharge(&mut self, arrival: Arrival, discharge: Discharge<'_>) -> Result<(), Problem> {
        let id = transaction_id(discharge.txn_id);
        self.transactions.check(id)?;
        if self.has_partial_in(id) {
            self.client.doom(id, "one of its messages had not been sent to its end".into());
        }
        if discharge.fail {
            self.roll_back(id);
            self.settle_arrival(arrival, State::Accepted, false);
        } else if self.inlets.has_send_in(id) {
            self.park(arrival.link, Work::Commit(arrival, id));
        } else {
            self.commit(arrival, id)?;
        }
        Ok(())
    }

    pub fn commit(&mut self, arrival: Arrival, id: TransactionId) -> Result<(), Problem> {
        self.pass_on_acceptances();
        let retired =
            self.transactions.0.remove(&id).ok_or(BrokerError::UnknownTransaction)?.retired;
        if let Err(cause) = self.client.commit(id, Some(self.outbox.next_ticket())) {
            self.undo_retirements(retired);
            return Err(match cause {
                BrokerError::Halted => cause.into(),
                _ => Problem::new(ROLLED_BACK, cause),
            });
        }
        // Outcomes other than acceptance take effect now, and the answer follows their sync too.
        if retired.iter().all(|it| it.outcome == Outcome::Accepted) {
            self.settle_arrival(arrival, State::Accepted, true);
            self.complete_retirements(retired);
        } else {
            self.outbox.close_gate();
            self.complete_retirements(retired);
            self.close_gate()?;
            self.settle_arrival(arrival, State::Accepted, false);
        }
        Ok(())
    }

    fn roll_back(&mut self, id: TransactionId) {
        self.pass_on_acceptances();
        for sent in self.discard_parked(id).into_iter().filter(|it| !it.is_settled) {
            let Arrival { channel, id: first, transaction, .. } = sent;
            self.outbox.accept(Acceptance { channel, first, last: first, transaction }, false);
        }
        self.client.roll_back(id, Rollback::LeaveWithConsumer);
        if let Some(transaction) = self.transactions.0.remove(&id) {
            self.undo_retirements(transaction.retired);
        }
    }

    pub fn roll_back_all_of(&mut self, coordinator: LinkId) {
        let own = self.transactions.0.iter().filter(|(_, it)| it.coordinator == coordinator);
        own.map(|(id, _)| *id).collect::<Vec<_>>().into_iter().for_each(|id| self.roll_back(id));
    }
}
