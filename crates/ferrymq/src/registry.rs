//! The brokers of this process, by name, from the launch of each to the end of its stop.

use std::sync::{Arc, LazyLock, Weak};

use ferrymq_config::Carrier;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::Broker;
use crate::broker::Owner;
use crate::supervisor::Run;

/// In the order of their starts. No handle is upgraded under its lock, since dropping the last
/// one waits for a thread that needs the lock.
static ENTRIES: Mutex<Vec<Entry>> = Mutex::new(Vec::new());
static ADDITIONS: LazyLock<watch::Sender<()>> = LazyLock::new(watch::Sender::default);

#[derive(Clone)]
pub(crate) struct Entry {
    /// Its own, those of its `vm://` connectors, and the one that it was created for.
    names: Vec<String>,
    pub owner: Weak<Owner>,
    pub run: Arc<Run>,
    pub is_on_demand: bool,
}

impl Entry {
    fn is_named(&self, name: &str) -> bool {
        self.names.iter().any(|own| own == name)
    }

    fn is_ending(&self) -> bool {
        self.owner.strong_count() == 0 || self.run.is_ending()
    }
}

pub(crate) fn add(broker: &Broker, run: &Arc<Run>, demanded_as: Option<&str>) {
    let reading = broker.plan().reading();
    let aliases =
        reading.loaded.config.listeners.iter().filter(|it| it.carrier == Carrier::InProcess);
    let mut names = vec![broker.name().to_owned()];
    names.extend(aliases.map(|listener| listener.socket.address.host.clone()));
    names.extend(demanded_as.map(str::to_owned));
    let is_on_demand = demanded_as.is_some();
    let (owner, run) = (Arc::downgrade(&broker.0), Arc::clone(run));
    ENTRIES.lock().push(Entry { names, owner, run, is_on_demand });
    ADDITIONS.send_replace(());
}

pub(crate) fn remove(run: &Run) {
    ENTRIES.lock().retain(|entry| !std::ptr::eq(&*entry.run, run));
}

pub(crate) fn find(name: &str) -> Option<Entry> {
    let entries = ENTRIES.lock();
    let mut alive = entries.iter().filter(|entry| !entry.is_ending());
    let takes_any = matches!(name, "" | "localhost");
    let named = alive.clone().find(|entry| entry.is_named(name));
    named.or_else(|| alive.next().filter(|_| takes_any)).cloned()
}

/// One that is on its way out, and may still hold the store.
pub(crate) fn find_ending(name: &str) -> Option<Arc<Run>> {
    let entries = ENTRIES.lock();
    let ending = entries.iter().find(|entry| entry.is_named(name) && entry.is_ending());
    ending.map(|entry| Arc::clone(&entry.run))
}

pub(crate) async fn wait_for(name: &str) -> Entry {
    let mut additions = ADDITIONS.subscribe();
    loop {
        match find(name) {
            Some(found) => return found,
            None => drop(additions.changed().await),
        }
    }
}
