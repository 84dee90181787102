//! `[failover]`.

use super::File;
use super::reader::Entry::Key;
use super::reader::{Keys, Reader, Value};
use crate::FailoverRole;
use crate::diagnostics::Report;
use crate::failover::{FailoverDraft, public_address};
use crate::rules::Fate::Applied;
use crate::setting::Setting;

const FAILOVER: &Keys<FailoverDraft> = &[
    (
        "role",
        Applied(Key(|to, s, _| s.one_of(FailoverRole::NAMES).map(|it| to.settings.role = it))),
    ),
    ("max_wait_ms", Applied(Key(FailoverDraft::set_max_wait))),
    ("restart", Applied(Key(|to, s, _| s.boolean().map(|on| to.settings.restarts = on)))),
    (
        "allow_failback",
        Applied(Key(|to, s, r| for_backup(to, s, r).map(|on| to.settings.allows_failback = on))),
    ),
    (
        "restart_after_failback",
        Applied(Key(|to, s, r| {
            for_backup(to, s, r).map(|on| to.settings.restarts_after_failback = on)
        })),
    ),
    ("on_stop", Applied(Key(|to, s, _| s.boolean().map(|on| to.settings.fails_over_on_stop = on)))),
    ("check_period_ms", Applied(Key(FailoverDraft::set_check_period))),
    ("own_url", Applied(Key(|to, s, _| public_address(s).map(|it| to.own = it)))),
    ("partner_url", Applied(Key(|to, s, _| public_address(s).map(|it| to.partner = it)))),
];

pub(super) fn read(reader: &mut Reader, name: &str, table: &Value, file: &mut File) {
    reader.table(name, table, FAILOVER, &mut file.draft.failover);
    super::storage::check_persistent(reader, name, table, file);
}

fn for_backup(
    draft: &FailoverDraft,
    switch: &Setting,
    report: &mut Report,
) -> Result<bool, String> {
    if draft.settings.role != FailoverRole::Backup {
        switch.not_needed("only a backup hands over to a primary", report);
    }
    switch.boolean()
}
