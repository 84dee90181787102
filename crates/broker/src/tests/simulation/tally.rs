//! Counts what really happened, so that a run which tests nothing cannot pass.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::disk::Task;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    /// A change to the disk.
    Did(Task),
    FailedIn(Task),
    SingleFailure,
    PowerLoss,
    ProcessDeath,
    IndexDeleted,
    HeldBackByFullDisk,
    DrainedFullDisk,
    /// The disk filled up before the journal had its reserve.
    HaltedByFullDisk,
    ProducerResumed,
    Spooled,
    SharedBody,
    Expired,
    JobFired,
    BranchRecovered,
    Reloaded,
}

pub type Tally = BTreeMap<Event, u64>;

thread_local! {
    static TALLY: RefCell<Tally> = RefCell::default();
}

impl Event {
    pub fn expected() -> impl Iterator<Item = Self> {
        use Event::*;
        let others = [
            SingleFailure,
            PowerLoss,
            ProcessDeath,
            IndexDeleted,
            HeldBackByFullDisk,
            DrainedFullDisk,
            ProducerResumed,
            Spooled,
            SharedBody,
            Expired,
            JobFired,
            BranchRecovered,
            Reloaded,
        ];
        Task::ALL.into_iter().flat_map(|task| [Did(task), FailedIn(task)]).chain(others)
    }

    pub fn count(self) {
        self.count_times(1);
    }

    pub fn count_times(self, times: usize) {
        if times > 0 {
            TALLY.with_borrow_mut(|tally| *tally.entry(self).or_default() += times as u64);
        }
    }
}

/// This thread's counts.
pub fn take() -> Tally {
    TALLY.take()
}
