//! The turns of one run: a standby until it has the store's lock, active until it loses it.
//!
//! Each active turn has a store, a broker and listeners of its own, so nothing in memory outlives
//! the lock. Only the admin port stays. This knows a lock only as a [`Lock`].

mod active;
mod keeper;
mod role;
mod standby;

use std::sync::Arc;

use ferrymq_config::Failover;
use ferrymq_store::Lock;
pub use role::Role;

use self::keeper::Keeper;
use crate::admin_port::AdminPort;
use crate::listening::Ports;
use crate::reload::{Reading, Reloader};
use crate::signals::SignalHook;
use crate::storage::Storage;
use crate::supervisor::{Plan, Run};
use crate::{Error, directories};

struct Turns<'a> {
    run: &'a Run,
    plan: &'a Arc<Plan>,
    /// What the run has started with.
    first: &'a Arc<Reading>,
    failover: &'a Failover,
    signals: &'a mut Option<SignalHook>,
    storage: Storage,
    lock: Option<Arc<dyn Lock>>,
    /// There is one while the lock is held.
    keeper: Option<Keeper>,
    admin: Option<AdminPort>,
    has_stood_by: bool,
    has_had_lock: bool,
    /// Whether the last attempt could not tell who has the lock.
    is_out_of_reach: bool,
}

enum Turn {
    /// With the reason.
    Standby(String),
    Active,
    Stop,
}

/// Returns once all is released.
pub(crate) async fn take_turns(
    run: &Run,
    plan: &Arc<Plan>,
    first: &Arc<Reading>,
    signals: &mut Option<SignalHook>,
) -> Result<(), Error> {
    let config = &first.loaded.config;
    directories::check(config)?;
    let storage = Storage::of(config);
    // No store is made, and no broker ousted, for a start that a port will fail. Otherwise the lock
    // comes first, so that a second broker hears who has it.
    let mut ports = storage.is_had_at_once().then(|| Ports::bind(config)).transpose()?;
    let (admin, admin_failure) = match AdminPort::open(config) {
        Ok(admin) => (admin, None),
        Err(cause) if ports.is_some() => return Err(cause),
        Err(cause) => (None, Some(cause)),
    };
    let mut turns = Turns {
        run,
        plan,
        first,
        failover: &config.failover,
        signals,
        lock: storage.lock(),
        storage,
        keeper: None,
        admin,
        has_stood_by: false,
        has_had_lock: false,
        is_out_of_reach: false,
    };
    let mut turn = turns.try_lock()?;
    if let Some(cause) = admin_failure {
        return Err(turns.explain_failed_port(cause, &turn));
    }
    run.set_admin_address(turns.admin.as_ref().map(|it| it.address));
    loop {
        turn = match turn {
            Turn::Standby(reason) => {
                ports = None;
                turns.stand_by(reason).await?
            }
            Turn::Active => turns.be_active(ports.take()).await?,
            Turn::Stop => return Ok(()),
        };
    }
}

impl Turns<'_> {
    /// What reloads have changed since the start comes into force with the next turn.
    fn reading(&self) -> Arc<Reading> {
        let latest = self.plan.reading();
        if Arc::ptr_eq(&latest, self.first) { latest } else { Arc::new(self.first.with(&latest)) }
    }

    fn start_reloader(
        &self,
        reading: &Arc<Reading>,
        broker: Option<&Arc<ferrymq_broker::Broker>>,
    ) -> Result<Option<Reloader>, Error> {
        let admin = self.admin.as_ref().map(|it| it.admin.clone());
        let has_files = !reading.loaded.files.is_empty();
        has_files.then(|| Reloader::start(self.plan, reading, broker, admin)).transpose()
    }

    fn tell_admin(&self, why_not_ready: &str) {
        self.admin.iter().for_each(|it| it.stage().clear(why_not_ready));
    }
}

async fn told_to_stop(run: &Run, signals: &mut Option<SignalHook>) {
    tokio::select! {
        () = run.ending() => {}
        () = SignalHook::wait(signals) => {}
    }
}
