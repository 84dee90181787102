//! Stands in for the index's file while the disk has no room for that.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::RwLock;

use crate::disk::{DiskFile, SECTOR_BYTES};

#[derive(Clone, Default)]
pub(super) struct MemoryFile(Arc<RwLock<Vec<u8>>>);

impl DiskFile for MemoryFile {
    fn size_bytes(&self) -> io::Result<u64> {
        Ok(self.0.read().len() as u64)
    }

    fn block_bytes(&self) -> usize {
        SECTOR_BYTES
    }

    fn read_at(&self, offset: u64, length: usize) -> io::Result<Bytes> {
        let content = self.0.read();
        let rest = content.get(offset as usize..).unwrap_or_default();
        Ok(Bytes::copy_from_slice(&rest[..length.min(rest.len())]))
    }

    fn write_at(&mut self, offset: u64, data: &[u8]) -> io::Result<()> {
        let (content, end) = (&mut *self.0.write(), offset as usize + data.len());
        content.resize(content.len().max(end), 0);
        content[offset as usize..end].copy_from_slice(data);
        Ok(())
    }

    fn sync(&mut self) -> io::Result<()> {
        Ok(())
    }
}
