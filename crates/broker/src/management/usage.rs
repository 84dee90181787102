//! How much of memory and of the stores is in use.

use ferrymq_store::Store;

use crate::{Broker, Shortage};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage {
    pub used_bytes: u64,
    pub limit_bytes: Option<u64>,
}

impl Usage {
    /// Without a limit it is 0.
    pub fn percent(self) -> u64 {
        self.used_bytes.saturating_mul(100).checked_div(self.limit_bytes.unwrap_or(0)).unwrap_or(0)
    }
}

pub struct StoreFigures {
    pub store: Usage,
    pub temporary: Option<Usage>,
    /// From 0 to 1: how much of the store's disk is in use, by anything.
    pub disk_share: Option<f64>,
    /// Why either holds producers back, for more than a moment.
    pub shortage: Option<Shortage>,
}

impl Broker {
    pub fn memory_usage(&self) -> Usage {
        Usage { used_bytes: self.memory.used_bytes(), limit_bytes: Some(self.memory.limit_bytes()) }
    }

    pub fn store_figures(&self) -> StoreFigures {
        let usage = |store: &dyn Store| {
            let (used_bytes, limit_bytes) = store.usage_bytes();
            Usage { used_bytes, limit_bytes }
        };
        let (spool, disk) = (self.spool.as_ref(), self.plugins.premises.lock().disk.clone());
        let of_spool = spool.and_then(|it| it.store.fullness()).map(Shortage::Spool);
        let shortages = [self.store.fullness().map(Shortage::Store), of_spool];
        StoreFigures {
            store: usage(&*self.store),
            temporary: spool.map(|it| usage(&*it.store)),
            disk_share: disk.and_then(|(directory, gauge)| gauge(&directory)),
            shortage: shortages.into_iter().flatten().find(|it| !it.passes_by_itself()),
        }
    }
}
