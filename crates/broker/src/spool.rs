//! The temporary store. It takes the part of a backlog that the store does not keep and memory
//! has no room for. Nothing waits for its writes, and nothing in it is recovered.

use std::sync::Arc;

use ferrymq_store::{Confirm, Record, Store, Term};

use crate::publish::Sequenced;
use crate::queue::{Home, Pressure, QueueHandle};
use crate::{Broker, BrokerError, HeldMessage};

pub(crate) struct Spool {
    pub store: Arc<dyn Store>,
    pub term: Term,
}

impl Broker {
    /// Where a new entry of `queue` goes. The caller must then write it there.
    pub(crate) fn home_for(
        &self,
        queue: &QueueHandle,
        body: &HeldMessage,
        sequenced: &Sequenced,
    ) -> Home {
        if queue.stores(body) {
            return Home::Store;
        }
        // A blob lives by the references to it that are in memory or in the store.
        if !self.is_spooling(queue) || body.message.blob.is_some() || queue.is_deleted(sequenced) {
            return Home::Memory;
        }
        queue.mark_spooled(sequenced);
        Home::Spool
    }

    pub(crate) fn is_spooling(&self, queue: &QueueHandle) -> bool {
        match queue.pressure() {
            Pressure::Low | Pressure::Full => false,
            Pressure::Backlog => self.memory.is_tight(),
            Pressure::Spooling => true,
        }
    }

    /// Ends `queue`, and drops what the spool has of it.
    pub(crate) fn mark_deleted(&self, queue: &QueueHandle, sequenced: &Sequenced) {
        queue.mark_deleted(sequenced);
        let counted = queue.stats().ended();
        self.roster.departed.lock().add(&counted);
        if queue.has_spooled(sequenced) {
            let _ = self.append_to_spool(&[Record::Unbound(queue.id())], None);
        }
    }

    /// It fails only by halting the broker.
    pub(crate) fn append_to_spool(
        &self,
        records: &[Record<'_>],
        confirm: Option<Confirm>,
    ) -> Result<(), BrokerError> {
        let Some(Spool { store, term }) = &self.spool else { return Ok(()) };
        store.append(*term, records, confirm).map_err(|cause| {
            self.halt(cause);
            BrokerError::Halted
        })
    }

    /// May sync on this thread.
    pub(crate) fn flush(&self) {
        self.store.flush();
        self.spool.iter().for_each(|spool| spool.store.flush());
    }
}
