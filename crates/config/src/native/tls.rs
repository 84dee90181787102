//! `[tls]`.

use ferrymq_tls::Stores;

use super::File;
use super::reader::Entry::Key;
use super::reader::{Keys, Reader, Value};
use crate::rules::Fate::Applied;
use crate::tls::{set_alias, set_path, set_secret};

pub(super) const KEYS: &Keys<Stores> = &[
    ("key_store", Applied(Key(|to, s, _| set_path(&mut to.key_store, s)))),
    ("key_store_password", Applied(Key(|to, s, _| set_secret(&mut to.key_store_password, s)))),
    ("private_key", Applied(Key(|to, s, _| set_path(&mut to.private_key, s)))),
    ("key_password", Applied(Key(|to, s, _| set_secret(&mut to.key_password, s)))),
    ("key_alias", Applied(Key(set_alias))),
    ("trust_store", Applied(Key(|to, s, _| set_path(&mut to.trust_store, s)))),
    ("trust_store_password", Applied(Key(|to, s, _| set_secret(&mut to.trust_store_password, s)))),
    ("revocation_list", Applied(Key(|to, s, _| set_path(&mut to.revocation_list, s)))),
];

pub(super) fn read(reader: &mut Reader, name: &str, table: &Value, file: &mut File) {
    reader.table(name, table, KEYS, &mut file.draft.tls.shared);
    file.draft.tls.at = Some(table.span().start);
}
