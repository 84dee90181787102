//! A transaction: sends and acknowledgements that take effect in one atomic batch.
//!
//! A small one stays in memory until it commits. A large one writes its durable sends ahead as
//! staged entries, so that its commit is one small record. So does one that is prepared.

mod bookings;
mod branches;
mod commit;
mod inquiry;
mod prepare;
mod repeats;

use std::collections::BTreeMap;
use std::sync::Arc;

use ferrymq_message::Timestamp;
use ferrymq_store::{QueueId, Record, TransactionId};

use crate::address::Bound;
use crate::broker::now;
use crate::budget::{Charge, ENTRY_BYTES};
use crate::duplicates::DuplicateId;
use crate::effects::Effects;
use crate::queue::{Home, InFlight, Item, Lifetime, Pinned, QueueHandle};
use crate::reload::Generation;
use crate::routing::{Post, Recipient};
use crate::schedule::NewJob;
use crate::{Broker, BrokerError, ConsumerId, Rollback};
use bookings::Bookings;
pub(crate) use branches::{Branches, Participant};
pub use branches::{PreparedBranch, Resolution, Vote, Xid};
pub(crate) use repeats::{Commits, TABLE as COMMITS_TABLE};

/// A transaction that holds more than this stages its further sends.
const STAGE_ABOVE_BYTES: u64 = 1 << 20;

/// A send's number is its offset from the position that the commit takes in each queue.
type Offset = u64;

struct Staged {
    queue: Pinned,
    /// Each with its offset for a position, in that order.
    items: Vec<Item>,
}

/// All that was accepted from one queue, so that a rollback returns it before any is redelivered.
struct Enlisted {
    queue: Arc<QueueHandle>,
    deliveries: Vec<(ConsumerId, InFlight)>,
}

pub(crate) struct Transaction {
    pub id: TransactionId,
    /// Or when it was recovered.
    began_at: Timestamp,
    send_count: Offset,
    /// Routed at the commit, so that they reach the subscribers of that moment.
    posts: Vec<(Offset, Post)>,
    staged: BTreeMap<QueueId, Staged>,
    jobs: Vec<NewJob>,
    enlisted: BTreeMap<QueueId, Enlisted>,
    /// For the broker's own transactions: the rest of the batch.
    pub records: Vec<Record<'static>>,
    /// Each with whether its message is durable.
    pub duplicate_ids: Vec<(DuplicateId, bool)>,
    bookings: Bookings,
    is_prepared: bool,
    /// Of the rules by which its sends were staged, if that was since the start.
    prepared_in: Option<Generation>,
    /// Why it can only roll back.
    doom: Option<String>,
    uncommitted: Charge,
    /// What staged entries cost in the store's index.
    staged_charge: Charge,
    /// What it has in the store before its commit.
    written_bytes: u64,
}

impl Transaction {
    pub fn new(broker: &Broker) -> Self {
        Self::with_id(TransactionId(broker.next_id()), broker)
    }

    fn with_id(id: TransactionId, broker: &Broker) -> Self {
        Self {
            id,
            began_at: now(),
            send_count: 0,
            posts: Vec::new(),
            staged: BTreeMap::new(),
            jobs: Vec::new(),
            enlisted: BTreeMap::new(),
            records: Vec::new(),
            duplicate_ids: Vec::new(),
            bookings: Bookings::default(),
            is_prepared: false,
            prepared_in: None,
            doom: None,
            uncommitted: broker.uncommitted.charge(0),
            staged_charge: broker.memory.charge(0),
            written_bytes: 0,
        }
    }

    pub fn check_open(&self) -> Result<(), BrokerError> {
        if self.is_prepared { Err(BrokerError::AlreadyPrepared) } else { Ok(()) }
    }

    /// A vote that has been given stands.
    pub fn doom(&mut self, cause: String) {
        if !self.is_prepared {
            self.doom.get_or_insert(cause);
        }
    }

    /// For a client's message, within the limits on uncommitted memory.
    pub fn send(&mut self, broker: &Broker, post: Post) -> Result<(), BrokerError> {
        let (queue, message) = (self.staging_queue(broker, &post), &post.body.message);
        if queue.is_some() || message.blob.is_some() {
            let holder = queue.as_ref().map_or(QueueId::BLOBS, |it| it.id());
            self.reserve_in_store(broker, holder, message.whole_size_bytes())?;
        }
        let Some(queue) = queue else {
            self.reserve(broker, post.body.cost_bytes())?;
            self.bookings.book_for(broker, &post);
            self.add_post(post);
            return Ok(());
        };
        self.reserve(broker, ENTRY_BYTES)?;
        let item =
            Item { body: None, ..Bound::to(&queue).item(&post.body, self.send_count, Home::Store) };
        let staged = Record::Staged(self.id, queue.id(), item.entry.clone());
        broker.append(&[Record::Stored(post.body.id, &post.body.message), staged], None)?;
        self.send_count += 1;
        self.bookings.book_for(broker, &post);
        self.add_staged(&queue, item);
        broker.report_route(&post, [&queue]);
        Ok(())
    }

    /// Likewise.
    pub fn schedule(&mut self, broker: &Broker, job: NewJob) -> Result<(), BrokerError> {
        self.reserve(broker, job.body_bytes())?;
        self.add_job(job);
        Ok(())
    }

    /// Likewise. The commit fails if the id is known by then.
    pub fn claim(
        &mut self,
        broker: &Broker,
        id: DuplicateId,
        is_durable: bool,
    ) -> Result<(), BrokerError> {
        let reserved = self.reserve(broker, ENTRY_BYTES + id.key.len() as u64);
        // Its message is in the transaction already.
        reserved.inspect_err(|cause| self.doom(cause.to_string()))?;
        self.duplicate_ids.push((id, is_durable));
        Ok(())
    }

    pub fn add_post(&mut self, post: Post) {
        self.posts.push((self.send_count, post));
        self.send_count += 1;
    }

    pub fn add_job(&mut self, job: NewJob) {
        self.jobs.push(job);
    }

    fn add_staged(&mut self, queue: &Arc<QueueHandle>, item: Item) {
        let empty = || Staged { queue: Pinned::new(Arc::clone(queue)), items: Vec::new() };
        self.staged.entry(queue.id()).or_insert_with(empty).items.push(item);
        self.staged_charge.resize(self.staged_charge.bytes() + ENTRY_BYTES);
    }

    fn staging_queue(&self, broker: &Broker, post: &Post) -> Option<Arc<QueueHandle>> {
        let threshold_bytes = STAGE_ABOVE_BYTES.min(broker.memory.limit_bytes() / 16);
        let is_large = self.uncommitted.bytes() + post.body.cost_bytes() > threshold_bytes;
        if !post.body.message.header.durable || !(is_large || broker.uncommitted.is_tight()) {
            return None;
        }
        let Recipient::Route(route) = &post.to else { return None };
        route.0.own_queue().filter(|queue| queue.is_durable && route.0.is_plain())
    }

    /// Refuses instead of waiting, since transactions that wait for each other's memory never end.
    fn reserve(&mut self, broker: &Broker, bytes: u64) -> Result<(), BrokerError> {
        let shared_limit_bytes = broker.uncommitted.limit_bytes();
        let limits = [
            ("the transaction", self.uncommitted.bytes(), shared_limit_bytes / 2),
            ("the broker's open transactions", broker.uncommitted.used_bytes(), shared_limit_bytes),
        ];
        for (holder, used_bytes, limit_bytes) in limits {
            if used_bytes + bytes > limit_bytes {
                return Err(BrokerError::TransactionTooLarge { holder, limit_bytes });
            }
        }
        self.uncommitted.resize(self.uncommitted.bytes() + bytes);
        Ok(())
    }

    /// No consumer could make room in a store that an open transaction has filled.
    fn reserve_in_store(
        &mut self,
        broker: &Broker,
        holder: QueueId,
        bytes: u64,
    ) -> Result<(), BrokerError> {
        let limit_bytes = broker.store.usage_bytes_for(holder).1.unwrap_or(u64::MAX) / 2;
        if self.written_bytes > 0 && self.written_bytes + bytes > limit_bytes {
            return Err(BrokerError::TransactionFillsStore { limit_bytes });
        }
        self.written_bytes += bytes;
        Ok(())
    }

    pub fn enlist(
        &mut self,
        queue: &Arc<QueueHandle>,
        consumer: ConsumerId,
        deliveries: impl IntoIterator<Item = InFlight>,
    ) {
        let empty = || Enlisted { queue: Arc::clone(queue), deliveries: Vec::new() };
        let enlisted = self.enlisted.entry(queue.id()).or_insert_with(empty);
        enlisted.deliveries.extend(deliveries.into_iter().map(|delivery| (consumer, delivery)));
    }

    /// The entries that its commit removes from the store.
    fn consumed(&self) -> impl Iterator<Item = (QueueId, &Item)> {
        let lasting = self.enlisted.values().filter(|it| it.queue.lifetime == Lifetime::Lasting);
        let items =
            lasting.flat_map(|it| it.deliveries.iter().map(|(_, (_, item))| (it.queue.id(), item)));
        items.filter(|(_, item)| item.is_stored())
    }

    /// Those that have a row of their own while it is prepared.
    fn durable_ids(&self) -> impl Iterator<Item = &DuplicateId> {
        self.duplicate_ids.iter().filter(|(_, is_durable)| *is_durable).map(|(id, _)| id)
    }

    fn record_end_of_prepare(&self, records: &mut Vec<Record<'_>>) {
        if self.is_prepared {
            records.extend(self.durable_ids().map(|id| id.prepared_removal(self.id)));
        }
    }

    fn is_known_to_store(&self) -> bool {
        self.is_prepared || !self.staged.is_empty()
    }

    pub fn roll_back(self, broker: &Broker, mode: Rollback, effects: &mut Effects) {
        if self.is_known_to_store() {
            let mut records = vec![Record::RolledBack(self.id)];
            self.jobs.iter().for_each(|job| job.record_rollback(&mut records));
            self.record_end_of_prepare(&mut records);
            effects.has_appended |= broker.append(&records, None).is_ok();
        }
        let now = now();
        self.bookings.release(now, effects);
        for Enlisted { queue, deliveries } in self.enlisted.into_values() {
            queue.update(now, effects, |queue, effects| {
                queue.note_end_of(self.id);
                for (consumer, delivery) in deliveries.into_iter().rev() {
                    match mode {
                        Rollback::LeaveWithConsumer => queue.restore(consumer, delivery, effects),
                        Rollback::Requeue => {
                            queue.offer_again(consumer, &delivery.1);
                            queue.take_back(delivery.1, effects);
                        }
                    }
                }
            });
        }
    }
}
