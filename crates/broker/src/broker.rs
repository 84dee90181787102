//! The broker's shared state, from recovery to halt.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::SystemTime;

use bytes::Bytes;
use ferrymq_message::{Format, Timestamp};
use ferrymq_store::{Confirm, Fate, Record, Row, Store, StoreError, TableId, Term};
use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};

use crate::address::{
    ADDRESSES_TABLE, DURABLE_TABLE, DurableDefinition, HISTORY_TABLE, MEMBERS_TABLE, QUEUES_TABLE,
    RETAINED_TABLE, Table,
};
use crate::blobs::TrackedStore;
use crate::budget::Budget;
use crate::client::Holdups;
use crate::dead_letters::Places;
use crate::duplicates::{self, Duplicates, PREPARED_IDS_TABLE};
use crate::effects::Effects;
use crate::events::EventStream;
use crate::filter::Formats;
use crate::identity::{self, ClientIds};
use crate::management::Undated;
use crate::plugins::Plugins;
use crate::publish::{Sequenced, Sequencer};
use crate::queue::{DELAYS_TABLE, PAUSES_TABLE};
use crate::reload::{Basics, Live, Reloads, Rules};
use crate::room::DiskWaiters;
use crate::roster::Roster;
use crate::schedule::Scheduler;
use crate::security::{CREATORS_TABLE, Security};
use crate::sequences::{self, Sequences};
use crate::sessions::{SESSIONS_TABLE, Sessions};
use crate::spool::Spool;
use crate::timers::{Timers, Warning};
use crate::transaction::{Branches, COMMITS_TABLE, Commits};
use crate::{BrokerError, BrokerSettings, Desk, Policy, StartError};

/// Called once, if the store fails or is taken over. The broker confirms nothing from then on;
/// its owner must close every connection and discard it.
pub type OnHalt = Box<dyn FnOnce(StoreError) + Send>;

struct HaltSwitch {
    is_pulled: AtomicBool,
    on_halt: Mutex<Option<OnHalt>>,
}

impl HaltSwitch {
    fn pull(&self, cause: StoreError) {
        self.is_pulled.store(true, Relaxed);
        let on_halt = self.on_halt.lock().take();
        if let Some(on_halt) = on_halt {
            on_halt(cause);
        }
    }
}

pub struct Broker {
    pub(crate) settings: Live<Basics>,
    /// Read through [`Broker::rules`], so that the lock is never held.
    pub(crate) rules: RwLock<Arc<Rules>>,
    pub(crate) reloads: Reloads,
    pub(crate) spool: Option<Spool>,
    pub(crate) disk_waiters: DiskWaiters,
    pub(crate) holdups: Holdups,
    pub(crate) undated: Undated,
    pub(crate) store: TrackedStore,
    pub(crate) formats: Formats,
    pub(crate) table: RwLock<Table>,
    pub(crate) timers: Timers,
    pub(crate) sequencer: Sequencer,
    pub(crate) scheduler: Scheduler,
    pub(crate) branches: Mutex<Branches>,
    pub(crate) plugins: Plugins,
    pub(crate) events: Arc<EventStream>,
    pub(crate) roster: Roster,
    pub(crate) desk: OnceLock<&'static dyn Desk>,
    pub(crate) security: Security,
    pub(crate) client_ids: ClientIds,
    pub(crate) sessions: Mutex<Sessions>,
    pub(crate) memory: Arc<Budget>,
    /// The part of `memory` that open transactions hold. Waiting could not free it.
    pub(crate) uncommitted: Arc<Budget>,
    /// The part of `memory` that topics' retained messages hold. Wills count here too.
    pub(crate) retained: Arc<Budget>,
    /// The part of `memory` that the notes of sessions hold.
    pub(crate) notes: Arc<Budget>,
    /// Large frames that are still arriving. They have a budget of their own, since one that is
    /// half read must be able to finish.
    pub(crate) intake: Arc<Budget>,
    /// It counts the messages of the queues that cannot page, if the settings limit those.
    pub(crate) unpaged: Option<Arc<Budget>>,
    pub(crate) intake_warned_at: Warning,
    pub(crate) drop_warned_at: Warning,
    pub(crate) dead_letter_places: Places,
    pub(crate) unrouted_warnings: AtomicU64,
    /// Large converted copies on their way out. They must not wait for `memory`, which they free.
    pub(crate) copies: Arc<Budget>,
    pub(crate) copies_warned_at: Warning,
    term: Term,
    node_id: String,
    /// New at each start, since ids that were never stored are given out again.
    pub(crate) incarnation: String,
    highest_id: AtomicU64,
    halt_switch: Arc<HaltSwitch>,
    is_stopping: AtomicBool,
}

impl Broker {
    /// Starts a new term of `store`, and builds the broker from what that holds. Selectors read
    /// messages through `formats`. The `spool` must be empty.
    pub fn recover(
        settings: BrokerSettings,
        store: Arc<dyn Store>,
        spool: Option<Arc<dyn Store>>,
        formats: &'static [&'static dyn Format],
        on_halt: OnHalt,
    ) -> Result<Arc<Self>, StartError> {
        let on_halt = Mutex::new(Some(on_halt));
        let halt_switch = Arc::new(HaltSwitch { is_pulled: AtomicBool::new(false), on_halt });
        let on_lost = Arc::clone(&halt_switch);
        let recovered = store.recover(Box::new(move |cause| on_lost.pull(cause)))?;
        let spool = spool.map(|store| {
            let on_lost = Arc::clone(&halt_switch);
            let recovered = store.recover(Box::new(move |cause| on_lost.pull(cause)));
            recovered.map(|recovered| Spool { store, term: recovered.term })
        });
        let limit_bytes = settings.memory_limit_bytes;
        let sequences = Sequences::recover(read_table(&*store, sequences::TABLE)?);
        let duplicates = Duplicates::recover(read_table(&*store, duplicates::TABLE)?);
        let durable: HashMap<Bytes, Bytes> =
            read_table(&*store, DURABLE_TABLE)?.into_iter().collect();
        let commits = Commits::recover(read_table(&*store, COMMITS_TABLE)?);
        let (sessions, retained) =
            (read_table(&*store, SESSIONS_TABLE)?, read_table(&*store, RETAINED_TABLE)?);
        let members = read_table(&*store, MEMBERS_TABLE)?;
        let addresses = read_table(&*store, ADDRESSES_TABLE)?;
        let definitions = HashMap::from_iter(read_table(&*store, QUEUES_TABLE)?);
        let node_id = identity::node_id(&*store, recovered.term)?;
        let broker = Arc::new(Self {
            incarnation: format!("{node_id}-{}", recovered.term.0),
            node_id,
            plugins: Plugins::new(&settings),
            unpaged: settings.max_unpaged_messages.map(Budget::new),
            settings: Live::new(Basics::of(&settings)),
            rules: RwLock::new(Rules::new(settings)),
            reloads: Reloads::default(),
            spool: spool.transpose()?,
            disk_waiters: DiskWaiters::default(),
            holdups: Holdups::default(),
            undated: Undated::default(),
            store: TrackedStore::recover(store)?,
            formats: Formats(formats),
            table: RwLock::default(),
            timers: Timers::default(),
            sequencer: Sequencer::new(Sequenced { sequences, duplicates }),
            scheduler: Scheduler::new(limit_bytes / 4),
            branches: Mutex::default(),
            events: Arc::default(),
            roster: Roster::default(),
            desk: OnceLock::new(),
            security: Security::default(),
            client_ids: ClientIds::default(),
            sessions: Mutex::default(),
            memory: Budget::new(limit_bytes),
            uncommitted: Budget::new(limit_bytes / 2),
            retained: Budget::new(limit_bytes / 4),
            notes: Budget::new(limit_bytes / 4),
            intake: Budget::new(limit_bytes / 4),
            intake_warned_at: Warning::default(),
            drop_warned_at: Warning::default(),
            dead_letter_places: Places::default(),
            unrouted_warnings: AtomicU64::new(0),
            copies: Budget::new(limit_bytes / 4),
            copies_warned_at: Warning::default(),
            term: recovered.term,
            highest_id: AtomicU64::new(recovered.highest_id),
            halt_switch,
            is_stopping: AtomicBool::new(false),
        });
        for queue in recovered.queues {
            let key = DurableDefinition::row_key(queue.binding.queue);
            let subscription = durable.get(&key).and_then(|row| DurableDefinition::decode(row));
            broker.recover_queue(queue, subscription, definitions.get(&key));
        }
        broker.recover_sizes()?;
        broker.recover_addresses(addresses);
        broker.recover_memberships(members);
        broker.recover_creators(read_table(&*broker.store, CREATORS_TABLE)?);
        broker.recover_retained(retained);
        broker.recover_histories(read_table(&*broker.store, HISTORY_TABLE)?);
        broker.recover_sessions(sessions);
        let prepared_jobs = broker.recover_jobs()?;
        broker.branches.lock().recover(&broker, recovered.prepared, prepared_jobs, commits);
        broker.recover_prepared_ids(read_table(&*broker.store, PREPARED_IDS_TABLE)?);
        broker.recover_delays(read_table(&*broker.store, DELAYS_TABLE)?);
        broker.start_observing_plugins();
        broker.start_auditing();
        let mut effects = Effects::default();
        broker.recover_pauses(read_table(&*broker.store, PAUSES_TABLE)?, &mut effects);
        let warnings = broker.start_with_definitions(&broker.settings(), &mut effects);
        warnings.map_err(StartError::Definitions)?.iter().for_each(|it| tracing::warn!("{it}"));
        broker.run(&mut effects);
        Ok(broker)
    }

    fn recover_sizes(&self) -> Result<(), StoreError> {
        let mut queues = self.table.read().queues();
        queues.retain(|queue| queue.stats().depth > 0);
        if !queues.is_empty() {
            let sizes = wait_for(&*self.store, |reply| {
                self.store.queue_sizes(reply);
                Ok(())
            })??;
            for queue in queues {
                queue.restore_size(sizes.get(&queue.id()).map_or(0, |it| it.size_bytes));
            }
        }
        Ok(())
    }

    /// Those in force.
    pub fn settings(&self) -> Arc<BrokerSettings> {
        Arc::clone(&self.rules.read().settings)
    }

    pub fn is_persistent(&self) -> bool {
        self.store.is_persistent()
    }

    pub fn name(&self) -> &str {
        &self.settings.name
    }

    /// Stays the same for as long as the store does.
    pub fn node_id(&self) -> &str {
        &self.node_id
    }

    /// Says that the connections which end from now on are closed by the broker's owner.
    pub fn begin_stopping(&self) {
        self.is_stopping.store(true, Relaxed);
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping.load(Relaxed)
    }

    pub fn memory_used_bytes(&self) -> u64 {
        self.memory.used_bytes()
    }

    /// How much of the memory a queue under `policy` may fill.
    pub(crate) fn queue_limit_bytes(&self, policy: &Policy) -> u64 {
        let limit_bytes = policy.memory_limit_bytes.or(self.settings.queue_memory_limit_bytes);
        let limit_bytes = limit_bytes.unwrap_or(self.settings.memory_limit_bytes / 4);
        limit_bytes.max(BrokerSettings::MIN_QUEUE_MEMORY_LIMIT_BYTES)
    }

    /// Calls `then` once the store has synced all that it was given, or drops it on a halt.
    /// It may sync on this thread.
    pub fn probe_store(&self, then: impl FnOnce() + Send + 'static) {
        if self.append(&[], Some(self.once_durable(then))).is_ok() {
            self.store.flush();
        }
    }

    pub(crate) fn next_id(&self) -> u64 {
        self.highest_id.fetch_add(1, Relaxed) + 1
    }

    pub(crate) fn halt(&self, cause: StoreError) {
        self.halt_switch.pull(cause);
    }

    pub(crate) fn check_running(&self) -> Result<(), BrokerError> {
        if self.halt_switch.is_pulled.load(Relaxed) { Err(BrokerError::Halted) } else { Ok(()) }
    }

    pub(crate) fn append(
        &self,
        records: &[Record<'_>],
        confirm: Option<Confirm>,
    ) -> Result<(), BrokerError> {
        // A store that refused one batch, or failed a read, may still take the next.
        self.check_running()?;
        self.store.append(self.term, records, confirm).map_err(|cause| {
            self.halt(cause);
            BrokerError::Halted
        })
    }

    /// The one place where a batch's fate is judged. Any fate but durable halts the broker and
    /// answers nobody, so an unknown outcome can never pass for a rollback.
    pub(crate) fn once_durable(&self, then: impl FnOnce() + Send + 'static) -> Confirm {
        let halt_switch = Arc::clone(&self.halt_switch);
        Box::new(move |fate| match fate {
            Fate::Durable if halt_switch.is_pulled.load(Relaxed) => {}
            Fate::Durable => then(),
            Fate::Failed(cause) | Fate::Unknown(cause) => halt_switch.pull(cause),
        })
    }
}

pub(crate) fn now() -> Timestamp {
    #[cfg(test)]
    if let Some(simulated) = crate::tests::clock::simulated() {
        return simulated;
    }
    let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let unix_ms = since_epoch.as_secs() * 1000 + u64::from(since_epoch.subsec_millis());
    Timestamp::from_unix_ms(unix_ms).unwrap_or(Timestamp::EARLIEST)
}

/// Blocks until the store has answered. Only for start-up.
pub(crate) fn wait_for<T: Send + 'static>(
    store: &dyn Store,
    ask: impl FnOnce(Box<dyn FnOnce(T) + Send>) -> Result<(), StoreError>,
) -> Result<T, StoreError> {
    let (sender, receiver) = mpsc::channel();
    ask(Box::new(move |answer| drop(sender.send(answer))))?;
    store.flush();
    receiver.recv().map_err(|_| StoreError::Closed)
}

/// Likewise. Every table has a bound on its rows.
pub(crate) fn read_table(store: &dyn Store, table: TableId) -> Result<Vec<Row>, StoreError> {
    wait_for(store, |reply| {
        store.scan(table, Bytes::new(), usize::MAX, reply);
        Ok(())
    })?
}
