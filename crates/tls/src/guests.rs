//! The open connections whose client certificate a new revocation list may name.

use std::io;
use std::sync::{Arc, OnceLock, Weak};
use std::task::Waker;

use parking_lot::Mutex;
use rustls::pki_types::CertificateDer;

use crate::trust::ClientJudge;

/// One connection's stream holds it.
pub(crate) struct Guest {
    chain: Vec<CertificateDer<'static>>,
    /// Why it has to go.
    dismissal: OnceLock<String>,
    reader: Mutex<Option<Waker>>,
}

#[derive(Default)]
pub(crate) struct Guests(Mutex<Vec<Weak<Guest>>>);

impl Guests {
    pub fn admit(&self, chain: &[CertificateDer<'static>]) -> Arc<Guest> {
        let (chain, dismissal) = (chain.to_vec(), OnceLock::new());
        let guest = Arc::new(Guest { chain, dismissal, reader: Mutex::default() });
        let mut all = self.0.lock();
        if all.len() == all.capacity() {
            all.retain(|it| it.strong_count() > 0);
            // So that the next pass is as far off as this one was long.
            let count = all.len();
            all.reserve(count);
        }
        all.push(Arc::downgrade(&guest));
        guest
    }

    /// It takes as long as reading all their certificates does.
    pub fn review(&self, judge: &ClientJudge) {
        let all = self.0.lock().clone();
        all.iter().filter_map(Weak::upgrade).for_each(|guest| guest.review(judge));
    }
}

impl Guest {
    pub fn review(&self, judge: &ClientJudge) {
        if let Some(cause) = judge.revocation_of(&self.chain)
            && self.dismissal.set(cause).is_ok()
            && let Some(reader) = self.reader.lock().take()
        {
            reader.wake();
        }
    }

    /// Call it before [`check`](Self::check), so that no dismissal comes between the two unseen.
    pub fn wake_at_dismissal(&self, waker: &Waker) {
        let mut reader = self.reader.lock();
        if !reader.as_ref().is_some_and(|it| it.will_wake(waker)) {
            *reader = Some(waker.clone());
        }
    }

    pub fn check(&self) -> io::Result<()> {
        let refuse = |cause: &String| Err(io::Error::new(io::ErrorKind::InvalidData, &**cause));
        self.dismissal.get().map_or(Ok(()), refuse)
    }
}
