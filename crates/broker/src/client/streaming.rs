//! Bodies that pass through a connection piece by piece.

use std::task::{Poll, Waker};

use bytes::Bytes;

use super::Client;
use crate::broker::now;
use crate::queue::Home;
use crate::{BrokerError, Download, Upload};

impl Client {
    /// `None` if the store has no disk, so that a blob would save no memory.
    pub fn begin_upload(&self) -> Option<Upload> {
        self.broker.store.is_persistent().then(|| Upload::new(&self.broker))
    }

    /// Returns how many of the bytes it has taken. If that is not all, stop reading the
    /// connection, and offer the rest after [`Notice::Room`](crate::Notice::Room). After an error, drop the upload.
    pub fn upload(&mut self, upload: &mut Upload, bytes: &[u8]) -> Result<usize, BrokerError> {
        upload.check_size(bytes.len() as u64)?;
        let mut taken = 0;
        while taken < bytes.len()
            && !upload.must_wait(&self.mailbox, !self.consumers.is_empty(), now())?
        {
            if self.broker.store.is_congested() {
                self.await_writes(Home::Store)?;
                break;
            }
            taken += upload.take(&bytes[taken..])?;
        }
        Ok(taken)
    }

    /// The next chunk, or `None` after the last. If it is pending, `waker` is woken for it.
    pub fn download(
        &mut self,
        download: &mut Download,
        waker: &Waker,
    ) -> Result<Poll<Option<Bytes>>, BrokerError> {
        download.poll(&self.broker, waker, &mut self.effects)
    }
}
