//! A job, and its records.

use std::sync::Arc;

use bytes::{Buf, BufMut, Bytes};
use ferrymq_message::{Destination, Priority, RoutingType, Target, Timestamp};
use ferrymq_store::{EntryKey, QueueId, Record, Row, TableId, TransactionId};

use super::{Key, Schedule};
use crate::queue::{Home, Item};
use crate::reading::{Homes, Place};
use crate::{Broker, Charge, HeldMessage, Volume};

/// A due time and a job's id, each a big-endian `u64` → the [`Job`].
pub(super) const TABLE: TableId = TableId(4);
/// The id of a job that has repeated, big-endian → its present due time, little-endian.
pub(super) const MOVES_TABLE: TableId = TableId(7);
/// The due time of a job whose transaction is prepared.
pub(super) const UNDECIDED: u64 = u64::MAX;
/// What a job costs in memory, beside its texts.
pub(super) const JOB_BYTES: u64 = 640;
const ENDLESS: u32 = u32::MAX;

const TOPIC: u8 = 1;
const TEMPORARY: u8 = 2;
const RETAINED: u8 = 4;
const NOT_DURABLE: u8 = 8;

pub(super) fn encode_key((due_ms, id): Key) -> Bytes {
    [due_ms.to_be_bytes(), id.to_be_bytes()].concat().into()
}

pub(super) fn decode_key(mut key: &[u8]) -> Option<Key> {
    Some((key.try_get_u64().ok()?, key.try_get_u64().ok()?))
}

pub(super) fn id_key(id: u64) -> Bytes {
    Bytes::copy_from_slice(&id.to_be_bytes())
}

/// Sends a job to one queue, whatever the rules: for a redelivery, the one that the message was in.
#[derive(Clone, Copy)]
pub(crate) struct Return {
    pub queue: QueueId,
    pub delivery_count: u32,
}

/// Stored little-endian: a byte of flags; as `u64` the prepared transaction and the queue to
/// return to (0 for none), the first due time, the delay and the period; as `u32` the delivery
/// count, the size, the repeats and those left; then the destination and the cron expression, each
/// after a `u32` length; and as a `u64` the size of its blob, if it has one.
#[derive(Clone)]
pub(crate) struct Job {
    /// Also that of its stored body, and the body's position.
    pub(super) id: u64,
    /// 0 until its time starts to run.
    pub(super) first_due_ms: u64,
    pub(super) target: Target,
    pub(super) is_retained: bool,
    pub(super) returns: Option<Return>,
    pub(super) schedule: Schedule,
    pub(super) repeats_left: Option<u32>,
    pub(super) size_bytes: u32,
    blob_bytes: u64,
    is_durable: bool,
    /// `None` with a store that is not persistent, where the stored job's charge covers it.
    charge: Option<Arc<Charge>>,
}

impl Job {
    pub(super) fn first_key(&self) -> Key {
        (self.first_due_ms, self.id)
    }

    /// What it costs in a store that is not persistent.
    pub(super) fn stored_bytes(&self) -> u64 {
        self.row_bytes() + u64::from(self.size_bytes)
    }

    pub(super) fn volume(&self) -> Volume {
        Volume::of_one(self.blob_bytes.saturating_add(self.size_bytes.into()), self.is_durable)
    }

    pub(super) fn place(&self) -> Place {
        Place {
            queue: QueueId::SCHEDULE,
            homes: Homes::Store,
            from: self.entry_key(),
            is_exact: true,
        }
    }

    pub(super) fn row(&self, due_ms: u64, prepared: Option<TransactionId>) -> Record<'static> {
        let Self { target: Target { destination, is_temporary }, schedule, returns, .. } = self;
        let is_topic = destination.routing == RoutingType::Multicast;
        let flags = [
            (is_topic, TOPIC),
            (*is_temporary, TEMPORARY),
            (self.is_retained, RETAINED),
            (!self.is_durable, NOT_DURABLE),
        ];
        let mut row: Vec<u8> =
            vec![flags.iter().filter(|(is_set, _)| *is_set).map(|(_, bit)| bit).sum()];
        let (transaction, queue) =
            (prepared.map_or(0, |it| it.0), returns.map_or(0, |it| it.queue.0));
        for long in [transaction, queue, self.first_due_ms, schedule.delay_ms, schedule.period_ms] {
            row.put_u64_le(long);
        }
        let [repeats, left] = [schedule.repeats, self.repeats_left].map(|it| it.unwrap_or(ENDLESS));
        for int in [returns.map_or(0, |it| it.delivery_count), self.size_bytes, repeats, left] {
            row.put_u32_le(int);
        }
        for text in [&*destination.address, schedule.cron.as_deref().unwrap_or_default()] {
            row.put_u32_le(text.len() as u32);
            row.put_slice(text.as_bytes());
        }
        if self.blob_bytes > 0 {
            row.put_u64_le(self.blob_bytes);
        }
        Record::RowPut { table: TABLE, key: encode_key((due_ms, self.id)), value: row.into() }
    }

    pub(super) fn move_row(&self, due_ms: u64) -> Record<'static> {
        let value = Bytes::copy_from_slice(&due_ms.to_le_bytes());
        Record::RowPut { table: MOVES_TABLE, key: id_key(self.id), value }
    }

    pub(super) fn read(broker: &Broker, row: &Row) -> Option<(Key, Option<TransactionId>, Self)> {
        let Some((key, transaction, job)) = Self::decode(row) else {
            tracing::error!("a scheduled job cannot be read, and stays in the store");
            return None;
        };
        Some((key, transaction, job.charged(broker)))
    }

    fn decode((key, row): &Row) -> Option<(Key, Option<TransactionId>, Self)> {
        let (key, mut row) = (decode_key(key)?, &row[..]);
        let flags = row.try_get_u8().ok()?;
        let mut long = || row.try_get_u64_le().ok();
        let (transaction, queue) = (long()?, long()?);
        let (first_due_ms, delay_ms, period_ms) = (long()?, long()?, long()?);
        let mut int = || row.try_get_u32_le().ok();
        let (delivery_count, size_bytes, repeats, left) = (int()?, int()?, int()?, int()?);
        let mut text = || {
            let length = row.try_get_u32_le().ok()?;
            str::from_utf8(row.split_off(..length as usize)?).ok()
        };
        let (name, cron) = (text()?, text()?);
        let destination =
            if flags & TOPIC != 0 { Destination::multicast } else { Destination::anycast }(name);
        let [repeats, repeats_left] = [repeats, left].map(|it| (it != ENDLESS).then_some(it));
        let job = Self {
            id: key.1,
            first_due_ms,
            target: Target { destination, is_temporary: flags & TEMPORARY != 0 },
            is_retained: flags & RETAINED != 0,
            returns: (queue != 0).then_some(Return { queue: QueueId(queue), delivery_count }),
            schedule: Schedule {
                delay_ms,
                period_ms,
                repeats,
                cron: (!cron.is_empty()).then(|| cron.into()),
            },
            repeats_left,
            size_bytes,
            blob_bytes: row.try_get_u64_le().unwrap_or(0),
            is_durable: flags & NOT_DURABLE == 0,
            charge: None,
        };
        Some((key, (transaction != 0).then_some(TransactionId(transaction)), job))
    }

    pub(super) fn row_deletion(&self, due_ms: u64) -> Record<'static> {
        Record::RowDeleted { table: TABLE, key: encode_key((due_ms, self.id)) }
    }

    pub(super) fn removal(&self, due_ms: u64) -> [Record<'static>; 2] {
        [self.row_deletion(due_ms), Record::Removed(QueueId::SCHEDULE, self.entry_key())]
    }

    fn row_bytes(&self) -> u64 {
        let texts = self.target.destination.address.len()
            + self.schedule.cron.as_deref().map_or(0, str::len);
        JOB_BYTES + 2 * texts as u64
    }

    fn charged(mut self, broker: &Broker) -> Self {
        let charge = || Arc::new(broker.memory.charge(self.row_bytes()));
        self.charge = broker.store.is_persistent().then(charge);
        self
    }

    fn entry_key(&self) -> EntryKey {
        EntryKey::new(Priority::DEFAULT, self.id)
    }
}

/// A job whose time has not started to run.
pub(crate) struct NewJob {
    job: Job,
    /// Until its transaction is prepared.
    body: Option<Arc<HeldMessage>>,
    /// The tally takes these over at the commit.
    _charges: Vec<Charge>,
}

impl NewJob {
    pub fn target(&self) -> &Target {
        &self.job.target
    }

    pub fn new(
        broker: &Broker,
        target: Target,
        schedule: Schedule,
        body: Arc<HeldMessage>,
    ) -> Self {
        let job = Job {
            id: body.id.0,
            first_due_ms: 0,
            target,
            is_retained: false,
            returns: None,
            repeats_left: schedule.repeats,
            schedule,
            size_bytes: body.message.size_bytes().try_into().unwrap_or(u32::MAX),
            blob_bytes: body.message.blob_bytes(),
            is_durable: body.message.header.durable,
            charge: None,
        };
        Self { body: Some(body), ..Self::written(broker, job.charged(broker)) }
    }

    pub(super) fn written(broker: &Broker, job: Job) -> Self {
        Self { _charges: broker.charge_for_stored_jobs(job.stored_bytes()), job, body: None }
    }

    pub fn retained(mut self, is_retained: bool) -> Self {
        self.job.is_retained = is_retained;
        self
    }

    pub fn returning(mut self, returns: Return) -> Self {
        self.job.returns = Some(returns);
        self
    }

    pub fn body_bytes(&self) -> u64 {
        self.body.as_ref().map_or(0, |body| body.cost_bytes())
    }

    pub fn forget_body(&mut self) {
        self.body = None;
    }

    pub fn record_prepare<'a>(&'a self, transaction: TransactionId, records: &mut Vec<Record<'a>>) {
        self.record_body(records);
        records.push(self.job.row(UNDECIDED, Some(transaction)));
    }

    /// Returns it with its due time.
    pub(super) fn record_commit<'a>(
        &'a self,
        now: Timestamp,
        records: &mut Vec<Record<'a>>,
    ) -> Job {
        match self.body {
            Some(_) => self.record_body(records),
            None => records.push(self.job.row_deletion(UNDECIDED)),
        }
        let first_due_ms = self.job.schedule.first_due_ms(now.unix_ms());
        let job = Job { first_due_ms, ..self.job.clone() };
        records.push(job.row(first_due_ms, None));
        job
    }

    pub fn record_rollback(&self, records: &mut Vec<Record<'_>>) {
        if self.body.is_none() {
            records.extend(self.job.removal(UNDECIDED));
        }
    }

    fn record_body<'a>(&'a self, records: &mut Vec<Record<'a>>) {
        if let Some(body) = &self.body {
            let entry = Item::new(body, self.job.entry_key(), None, Home::Store).entry;
            records.push(Record::Stored(body.id, &body.message));
            records.push(Record::Enqueued(QueueId::SCHEDULE, entry));
        }
    }
}
