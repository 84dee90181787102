//! `[log]`.

use super::reader::Entry::Key;
use super::reader::Keys;
use crate::draft::Draft;
use crate::rules::Fate::Applied;
use crate::{LogFormat, LogLevel, LogSettings};

pub(super) const LOG: &Keys<Draft> = &[
    ("format", Applied(Key(|to, s, _| s.one_of(LogFormat::NAMES).map(|it| to.log.format = it)))),
    ("level", Applied(Key(|to, s, _| s.one_of(LogLevel::NAMES).map(|it| to.log.level = it)))),
    ("audit", Applied(Key(|to, s, _| s.boolean().map(|on| to.log.audits = on)))),
    ("directory", Applied(Key(|to, s, _| s.path().map(|it| to.log_directory = s.placed(it))))),
    (
        "file_size",
        Applied(Key(|to, s, _| s.size(LogSettings::FILE_BYTES).map(|it| to.log.file_bytes = it))),
    ),
    (
        "file_count",
        Applied(Key(|to, s, _| {
            s.integer(LogSettings::FILE_COUNTS).map(|it| to.log.file_count = it)
        })),
    ),
];
