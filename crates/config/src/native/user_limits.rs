//! `[[user_limit]]`.

use ferrymq_broker::Quota;

use super::File;
use super::reader::Entry::Key;
use super::reader::{Keys, Reader, Value};
use crate::rules::Fate::Applied;
use crate::security::limits::UserLimitDraft;

const LIMIT: &Keys<UserLimitDraft> = &[
    ("user", Applied(Key(UserLimitDraft::set_user))),
    ("max_connections", Applied(Key(|to, s, _| to.set(Quota::Connections, s)))),
    ("max_sessions", Applied(Key(|to, s, _| to.set(Quota::Sessions, s)))),
    ("max_queues", Applied(Key(|to, s, _| to.set(Quota::Queues, s)))),
];

pub(super) fn read(reader: &mut Reader, name: &str, table: &Value, file: &mut File) {
    let mut limit = UserLimitDraft::default();
    reader.table(name, table, LIMIT, &mut limit);
    limit.add_to(&mut file.draft, table.span().start, reader.report);
}
