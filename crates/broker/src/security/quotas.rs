//! What each user holds, against its limits. It is counted whether or not there is a limit, so
//! that one which a reload brings starts from the truth.

use std::sync::Arc;

use bytes::{Buf, Bytes};
use ferrymq_store::{QueueId, Record, Row, TableId};
use foldhash::{HashMap, HashSet};

use super::audit::{Actor, Entry};
use crate::address::{DurableDefinition, Table};
use crate::client::ASIDE_TOPIC;
use crate::queue::QueueSpec;
use crate::{Broker, BrokerError, Quota};

/// A queue's id, as a big-endian `u64` → the name of the user who has created it.
pub(crate) const CREATORS_TABLE: TableId = TableId(30);

/// No other lock is taken under its own.
#[derive(Default)]
pub(crate) struct Ledger {
    /// By user, in the order of [`Quota`].
    held: HashMap<Arc<str>, [u32; 3]>,
    creators: HashMap<QueueId, Arc<str>>,
}

impl Ledger {
    fn add(&mut self, user: &Arc<str>, quota: Quota) {
        self.held.entry(Arc::clone(user)).or_default()[quota as usize] += 1;
    }

    pub fn remove(&mut self, user: &str, quota: Quota, count: u32) {
        let Some(held) = self.held.get_mut(user) else { return };
        held[quota as usize] -= count;
        if *held == [0; 3] {
            self.held.remove(user);
        }
    }
}

impl Broker {
    /// Counts one more of each, or of none if one is at its limit.
    pub(crate) fn take_quotas(&self, user: &Arc<str>, quotas: &[Quota]) -> Result<(), BrokerError> {
        let settings = self.settings();
        let mut ledger = self.security.ledger.lock();
        let held = ledger.held.get(user).copied().unwrap_or_default();
        for &quota in quotas {
            let limit = settings.user_limits.of(user, quota);
            if let Some(limit) = limit.filter(|limit| held[quota as usize] >= *limit) {
                return Err(BrokerError::OverQuota { user: user.to_string(), quota, limit });
            }
        }
        quotas.iter().for_each(|quota| ledger.add(user, *quota));
        Ok(())
    }

    /// Charges a queue that is about to be made to the user for whom the table is locked. Returns
    /// what must be stored with it.
    pub(crate) fn charge_queue(
        &self,
        table: &Table,
        spec: &QueueSpec,
    ) -> Result<Option<Record<'static>>, BrokerError> {
        let is_brokers_own = &*spec.binding.destination.address == ASIDE_TOPIC;
        let Some(requester) = table.requester().filter(|_| !is_brokers_own) else {
            return Ok(None);
        };
        let identity = self.security.identities.lock().get(&requester.number).cloned();
        let Some(user) = identity.map(|it| Arc::<str>::from(&*it.user)) else { return Ok(None) };
        self.take_quotas(&user, &[Quota::Queues])
            .inspect_err(|cause| self.audit_denial(Actor(Some(&user), &requester.peer), cause))?;
        let (queue, value) = (spec.binding.queue, Bytes::copy_from_slice(user.as_bytes()));
        self.security.ledger.lock().creators.insert(queue, user);
        let key = DurableDefinition::row_key(queue);
        Ok(spec.is_durable.then_some(Record::RowPut { table: CREATORS_TABLE, key, value }))
    }

    /// Returns what must be stored with the end of a durable one.
    pub(crate) fn discharge_queue(&self, queue: QueueId) -> Option<Record<'static>> {
        let mut ledger = self.security.ledger.lock();
        let user = ledger.creators.remove(&queue)?;
        ledger.remove(&user, Quota::Queues, 1);
        Some(Record::RowDeleted { table: CREATORS_TABLE, key: DurableDefinition::row_key(queue) })
    }

    /// After the queues.
    pub(crate) fn recover_creators(&self, rows: Vec<Row>) {
        if rows.is_empty() {
            return;
        }
        let queues = HashSet::from_iter(self.table.read().queues().iter().map(|it| it.id()));
        let mut ledger = self.security.ledger.lock();
        for (mut key, user) in rows {
            if let Some(queue) =
                key.try_get_u64().ok().map(QueueId).filter(|it| queues.contains(it))
            {
                let user = Arc::from(String::from_utf8_lossy(&user));
                ledger.add(&user, Quota::Queues);
                ledger.creators.insert(queue, user);
            }
        }
    }

    pub(crate) fn audit_denial(&self, actor: Actor<'_>, cause: &BrokerError) {
        self.security.audit.write(Entry::Denial, format_args!("denied {actor}: {cause}"));
    }
}
