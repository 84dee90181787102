//! Logins that end at a set time. Only their own connections are woken for it.

use std::collections::BTreeSet;
use std::time::SystemTime;

use parking_lot::Mutex;

use crate::{Broker, Identity, Notice};

/// Each with the number of its connection.
#[derive(Default)]
pub(crate) struct Expiries(Mutex<BTreeSet<(SystemTime, u64)>>);

impl Expiries {
    pub fn replace(&self, connection: u64, before: Option<&Identity>, now: Option<&Identity>) {
        let entry = |identity: Option<&Identity>| Some((identity?.expires_at?, connection));
        entry(before).iter().for_each(|it| _ = self.0.lock().remove(it));
        entry(now).iter().for_each(|it| _ = self.0.lock().insert(*it));
    }
}

impl Identity {
    #[inline]
    pub(crate) fn has_expired(&self) -> bool {
        self.expires_at.is_some_and(|at| at <= SystemTime::now())
    }
}

impl Broker {
    pub(super) fn wake_expired_logins(&self) {
        let expiries = self.security.expiries.0.lock();
        let due = Vec::from_iter(expiries.range(..=(SystemTime::now(), u64::MAX)).map(|it| it.1));
        drop(expiries);
        for connection in due {
            let mailbox = self.roster.mailboxes.lock().get(&connection).and_then(|it| it.upgrade());
            mailbox.iter().for_each(|it| it.post_and_wake(Notice::Room));
        }
    }
}
