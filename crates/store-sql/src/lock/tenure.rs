//! One spell of holding the lock, as the store sees it.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use ferrymq_store::StoreError;
use parking_lot::Mutex;

use crate::database::tables::LOCK;
use crate::database::{Connection, Fault};

pub struct Tenure {
    /// Each taking of the lock raises it.
    pub number: u64,
    pub(super) subject: String,
    /// How long after a renewal another broker may have the lock.
    pub(super) patience: Option<Duration>,
    pub(super) renewed_at: Mutex<Instant>,
    pub(super) loss: OnceLock<StoreError>,
    /// It outlasts the tenure, so that a return from standby deletes nothing.
    pub(super) is_to_be_emptied: Arc<AtomicBool>,
}

impl Tenure {
    pub fn is_overdue(&self) -> bool {
        self.patience.is_some_and(|patience| self.renewed_at.lock().elapsed() >= patience)
    }

    pub fn loss(&self) -> Option<StoreError> {
        self.loss.get().cloned()
    }

    /// Only the first reason is kept.
    pub fn lose(&self, how: String) -> StoreError {
        self.loss
            .get_or_init(|| StoreError::LockLost { subject: self.subject.clone(), how })
            .clone()
    }

    pub fn check(&self, connection: &mut Connection) -> Result<(), Fault> {
        let lock = connection.dialect.name(&LOCK);
        let row =
            connection.query_row(format!("SELECT tenure, holder FROM {lock} WHERE id = 1"))?;
        match row.number(0)? {
            found if found == self.number => Ok(()),
            found if found > self.number => {
                Err(self.lose(format!("{} has taken it", super::holder_in(&row, 1)?)).into())
            }
            _ => Err(self
                .lose("the database has gone back to a time before it was taken".into())
                .into()),
        }
    }

    pub fn empties_store(&self) -> bool {
        self.is_to_be_emptied.load(Relaxed)
    }

    pub fn note_emptied(&self) {
        self.is_to_be_emptied.store(false, Relaxed);
    }
}
