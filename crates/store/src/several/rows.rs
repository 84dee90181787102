//! The rows that tie the journals together. docs/storage.md has their format.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bytes::{Buf, BufMut, Bytes};

use super::layout::{MAIN, PART_PREFIX, PartId};
use crate::codec::Records;
use crate::{Record, Row, StoreError, TableId};

pub(crate) const TABLE: TableId = TableId(u16::MAX - 2);
const VERSION: u32 = 1;

const IDENTITY: &[u8] = b"I";
const ROUND: &[u8] = b"R";
const INTENT: &[u8] = b"N";
const HIGHEST_ID: &[u8] = b"H";
const PART: u8 = b'P';

/// The name under which a transaction's entries outlast a crash until their round is made up.
pub(super) const GUARD: &[u8] = b"\0guard";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Identity {
    pub id: PartId,
    /// Each start and stop raises it in all the journals, so an older copy of one stands out. The
    /// main journal's is odd meanwhile.
    pub epoch: u64,
}

/// What the main journal knows of a part.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Listing {
    /// Otherwise it is being made or removed, and holds nothing.
    pub is_live: bool,
    pub is_for_one: bool,
    pub filter: String,
    /// Of its directory.
    pub name: String,
    /// Where that was last, from the directory that holds the main journal.
    pub parent: PathBuf,
}

/// What the other journals of a round are to get.
pub(super) struct Intent {
    pub round: u64,
    pub shares: Vec<(PartId, Bytes)>,
}

/// Those of one journal.
#[derive(Default)]
pub(super) struct Rows {
    pub identity: Option<Identity>,
    /// The last of which it has its share.
    pub round: u64,
    pub intent: Option<Intent>,
    pub highest_id: u64,
    pub parts: BTreeMap<PartId, Listing>,
}

fn put(key: impl Into<Bytes>, value: impl Into<Bytes>) -> Record<'static> {
    Record::RowPut { table: TABLE, key: key.into(), value: value.into() }
}

fn delete(key: impl Into<Bytes>) -> Record<'static> {
    Record::RowDeleted { table: TABLE, key: key.into() }
}

fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    out.put_u32_le(bytes.len() as u32);
    out.put_slice(bytes);
}

fn get_bytes(input: &mut Bytes) -> Option<Bytes> {
    let length = input.try_get_u32_le().ok()? as usize;
    (length <= input.len()).then(|| input.split_to(length))
}

pub(super) fn round(number: u64) -> Record<'static> {
    put(ROUND, number.to_le_bytes().to_vec())
}

pub(super) fn highest_id(id: u64) -> Record<'static> {
    put(HIGHEST_ID, id.to_le_bytes().to_vec())
}

/// Whether this row makes its journal a part, whose large bodies are in the main one.
pub(crate) fn is_identity_of_part(record: &Record<'_>) -> bool {
    matches!(record, Record::RowPut { table: TABLE, key, value }
        if key == IDENTITY && Identity::read(value.clone()).is_some_and(|it| it.id != MAIN))
}

impl Identity {
    pub fn row(self) -> Record<'static> {
        let Self { id, epoch } = self;
        put(
            IDENTITY,
            [&VERSION.to_le_bytes()[..], &id.to_le_bytes(), &epoch.to_le_bytes()].concat(),
        )
    }

    fn read(mut value: Bytes) -> Option<Self> {
        let _version = value.try_get_u32_le().ok()?;
        Some(Self { id: value.try_get_u64_le().ok()?, epoch: value.try_get_u64_le().ok()? })
    }
}

impl Listing {
    fn key(id: PartId) -> Vec<u8> {
        [&[PART][..], &id.to_be_bytes()].concat()
    }

    pub fn row(&self, id: PartId, is_live: bool) -> Record<'static> {
        let mut value = vec![is_live.into(), self.is_for_one.into()];
        let parent = self.parent.as_os_str().as_bytes();
        for text in [self.filter.as_bytes(), self.name.as_bytes(), parent] {
            put_bytes(&mut value, text);
        }
        put(Self::key(id), value)
    }

    pub fn deletion(id: PartId) -> Record<'static> {
        delete(Self::key(id))
    }

    fn read(mut value: Bytes) -> Option<Self> {
        let (is_live, is_for_one) = (value.try_get_u8().ok()? == 1, value.try_get_u8().ok()? == 1);
        let mut text = || String::from_utf8(get_bytes(&mut value)?.into()).ok();
        // It names a directory that may be deleted.
        let is_own = |name: &String| name.starts_with(PART_PREFIX) && !name.contains('/');
        let (filter, name) = (text()?, text().filter(is_own)?);
        let parent = OsStr::from_bytes(&get_bytes(&mut value)?).into();
        Some(Self { is_live, is_for_one, filter, name, parent })
    }
}

impl Intent {
    pub fn row<'a>(
        round: u64,
        shares: impl Iterator<Item = (PartId, &'a [u8])>,
    ) -> Record<'static> {
        let mut value = round.to_le_bytes().to_vec();
        for (part, records) in shares {
            value.put_u64_le(part);
            put_bytes(&mut value, records);
        }
        put(INTENT, value)
    }

    pub fn deletion() -> Record<'static> {
        delete(INTENT)
    }

    fn read(mut value: Bytes) -> Option<Self> {
        let (round, mut shares) = (value.try_get_u64_le().ok()?, Vec::new());
        while let Ok(part) = value.try_get_u64_le() {
            let is_sound = |records: &Bytes| Records::new(records).all(|it| it.is_ok());
            shares.push((part, get_bytes(&mut value).filter(is_sound)?));
        }
        Some(Self { round, shares })
    }
}

impl Rows {
    /// `directory` is their journal's.
    pub fn read(rows: Vec<Row>, directory: &Path) -> Result<Self, StoreError> {
        let identity = rows.iter().find(|(key, _)| key == IDENTITY);
        let version = identity.and_then(|(_, value)| value.clone().try_get_u32_le().ok());
        if let Some(found) = version.filter(|it| *it > VERSION) {
            let path = directory.into();
            return Err(StoreError::NewerFormat { path, found, supported: VERSION });
        }
        let mut all = Self::default();
        let read = rows.into_iter().try_for_each(|(key, value)| all.add(&key, value));
        read.map(|()| all).ok_or_else(|| StoreError::Parts {
            directory: directory.into(),
            problem: "has an unreadable note of the other journals; restore a backup".to_owned(),
        })
    }

    fn add(&mut self, key: &[u8], mut value: Bytes) -> Option<()> {
        match key {
            IDENTITY => self.identity = Some(Identity::read(value)?),
            ROUND => self.round = value.try_get_u64_le().ok()?,
            INTENT => self.intent = Some(Intent::read(value)?),
            HIGHEST_ID => self.highest_id = value.try_get_u64_le().ok()?,
            [PART, id @ ..] => {
                self.parts.insert(u64::from_be_bytes(id.try_into().ok()?), Listing::read(value)?);
            }
            _ => return None,
        }
        Some(())
    }
}

/// For the fuzz target: the first byte is the key.
pub(crate) fn read_as_any_row(bytes: &[u8]) {
    for (key, value) in [1, 9].into_iter().filter_map(|length| bytes.split_at_checked(length)) {
        Rows::default().add(key, Bytes::copy_from_slice(value));
    }
}
