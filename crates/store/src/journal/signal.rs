use std::time::Duration;

use parking_lot::{Condvar, Mutex};

/// Tells a background thread that there is work. Requests made while it is busy count as one.
#[derive(Default)]
pub(super) struct Signal {
    requested: Mutex<bool>,
    changed: Condvar,
}

impl Signal {
    pub fn request(&self) {
        *self.requested.lock() = true;
        self.changed.notify_one();
    }

    pub fn wait(&self, at_most: Duration) {
        let mut requested = self.requested.lock();
        self.changed.wait_while_for(&mut requested, |requested| !*requested, at_most);
        *requested = false;
    }
}
