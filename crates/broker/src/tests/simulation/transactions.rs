//! Local transactions and XA branches, in the broker and in the model.

use fastrand::Rng;

use super::connection::Connection;
use super::model::{BRANCHES, Model, Queued, Work};
use crate::{ConsumerId, Rollback, TransactionId, Vote, Xid};

pub struct Transaction {
    pub id: TransactionId,
    pub work: Work,
    /// Its number, if it is an XA branch.
    branch: Option<u64>,
}

pub fn xid(number: u64) -> Xid {
    Xid { format: number as i32, global: "global".into(), branch: "branch".into() }
}

impl Connection {
    pub fn begin_or_end(&mut self, model: &mut Model, random: &mut Rng) {
        let Some(Transaction { id, work, branch }) = self.transaction.take() else {
            let branch = (random.u8(..3) == 0).then(|| model.next_number());
            let id = match branch {
                Some(number) => self.client.join_branch(&xid(number), false),
                None => self.client.begin(),
            };
            self.transaction = Some(Transaction { id: id.unwrap(), work: Work::default(), branch });
            return;
        };
        if let Some(number) = branch {
            self.client.end_branch(id);
            if self.client.prepare_branch(&xid(number)).unwrap() == Vote::Commit {
                model.prepare(number, work);
            }
            self.sync(model);
        } else if random.u8(..3) > 0 {
            model.commit(work);
            let batches = self.end_batch(model);
            let ticket = self.ticket(batches, model);
            self.client.commit(id, Some(ticket)).unwrap();
        } else {
            let mode = if random.bool() { Rollback::Requeue } else { Rollback::LeaveWithConsumer };
            for (consumer, tag, queued) in work.accepted {
                if mode == Rollback::Requeue || !self.take_back(consumer, tag, queued) {
                    model.requeue(queued, true);
                }
            }
            self.client.roll_back(id, mode);
        }
    }

    /// Returns false unless the consumer is one of this connection's.
    fn take_back(&mut self, id: Option<ConsumerId>, tag: u64, queued: Queued) -> bool {
        let consumer = self.consumers[queued.place.0].as_mut().filter(|it| Some(it.id) == id);
        consumer.map(|it| it.in_flight.insert(tag, queued)).is_some()
    }

    fn sync(&mut self, model: &mut Model) {
        self.end_batch(model);
        let ticket = self.ticket(model.batch_count(), model);
        self.client.sync(ticket).unwrap();
    }
}

/// Any connection commits or rolls back the oldest prepared branch.
pub fn resolve_branch(connections: &mut [Connection], model: &mut Model, random: &mut Rng) {
    let Some(branch) = model.waiting_in(BRANCHES).next() else { return };
    let (work, manager) =
        (model.branches[&branch.number].clone(), random.usize(..connections.len()));
    model.remove(branch);
    if random.u8(..3) > 0 {
        model.commit(work);
        connections[manager].client.commit_branch(&xid(branch.number), false).unwrap();
    } else {
        for (consumer, tag, queued) in work.accepted {
            match connections.iter_mut().any(|it| it.take_back(consumer, tag, queued)) {
                true => model.store(queued),
                false => model.requeue(queued, true),
            }
        }
        connections[manager].client.roll_back_branch(&xid(branch.number)).unwrap();
    }
    connections[manager].sync(model);
}
