//! What the broker does because time has passed.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Duration;

use ferrymq_message::Timestamp;
use parking_lot::Mutex;

use crate::broker::now;
use crate::effects::Effects;
use crate::queue::QueueHandle;
use crate::{Broker, BrokerSettings, HistoryLimit};

/// A timer that is set between two ticks is late by no more than this.
const LONGEST_PAUSE_MS: u64 = 100;
const HISTORY_PERIOD_MS: u64 = 1000;

#[derive(Default)]
pub(crate) struct Timers {
    queues: Mutex<BTreeMap<Timestamp, Vec<Weak<QueueHandle>>>>,
    inactive: Chore,
    offline: Chore,
    histories: Chore,
}

/// When it was last done.
#[derive(Default)]
struct Chore(AtomicU64);

impl Chore {
    /// A period of 0 is never.
    fn take_turn(&self, period_ms: u64, now: Timestamp) -> bool {
        let is_due = period_ms > 0 && now.unix_ms().abs_diff(self.0.load(Relaxed)) >= period_ms;
        if is_due {
            self.0.store(now.unix_ms(), Relaxed);
        }
        is_due
    }
}

/// Keeps a warning that would repeat itself to one in 30 s.
#[derive(Default)]
pub(crate) struct Warning(Chore);

impl Warning {
    pub fn take_turn(&self) -> bool {
        self.0.take_turn(30_000, now())
    }
}

impl Timers {
    pub fn add(&self, due_at: Timestamp, queue: Weak<QueueHandle>) {
        self.queues.lock().entry(due_at).or_default().push(queue);
    }

    fn take_due(&self, now: Timestamp) -> Option<Vec<Weak<QueueHandle>>> {
        self.queues.lock().first_entry().filter(|first| *first.key() <= now).map(|due| due.remove())
    }
}

impl Broker {
    /// The broker's owner calls this again after the time that it returns. It may sync on this
    /// thread.
    pub fn tick(self: &Arc<Self>) -> Duration {
        self.tick_at(now());
        let job_ms = self.scheduler.next_due_ms();
        let pause_ms = job_ms.map_or(u64::MAX, |due_ms| due_ms.saturating_sub(now().unix_ms()));
        let longest_ms = if self.disk_waiters.take_brisk_tick() { 1 } else { LONGEST_PAUSE_MS };
        Duration::from_millis(pause_ms.clamp(1, longest_ms))
    }

    pub(crate) fn tick_at(self: &Arc<Self>, now: Timestamp) {
        while let Some(queues) = self.timers.take_due(now) {
            for queue in queues.iter().filter_map(Weak::upgrade) {
                let mut effects = Effects::default();
                queue.update(now, &mut effects, |_, _| {});
                self.run_and_flush(effects);
            }
        }
        let mut effects = Effects::default();
        self.announce_disk_room();
        self.run_scheduler(now, &mut effects);
        self.age_sessions(now, &mut effects);
        self.keep_house(now, &mut effects);
        self.sweep_blobs(now, &mut effects);
        self.read_ages(&mut effects);
        self.resume_uploads();
        self.notice_changed_users();
        self.security.audit.report_gaps();
        self.run_and_flush(effects);
    }

    fn keep_house(&self, now: Timestamp, effects: &mut Effects) {
        let rules = self.rules();
        let BrokerSettings { inactive_check_period_ms, offline_check_period_ms, .. } =
            *rules.settings;
        let policies = || rules.policies.iter().map(|(_, policy)| policy);
        self.renew_lagging(effects);
        if self.timers.inactive.take_turn(inactive_check_period_ms, now) {
            if policies().any(|policy| policy.inactive_timeout_ms.is_some()) {
                self.remove_inactive(now, effects);
            }
            self.reap(now, effects);
        }
        if let Some(timeout_ms) = rules.settings.offline_subscriber_timeout_ms
            && self.timers.offline.take_turn(offline_check_period_ms, now)
            && let Some(since) = Timestamp::from_unix_ms(now.unix_ms().saturating_sub(timeout_ms))
        {
            self.delete_offline_durables(since, effects);
        }
        if self.timers.histories.take_turn(HISTORY_PERIOD_MS, now)
            && (rules.settings.resolver.is_some() && self.memory.is_scarce()
                || policies().any(|policy| policy.history != HistoryLimit::None))
        {
            let table = self.table.read();
            table.addresses().for_each(|address| self.trim_history(address, now));
        }
    }
}
