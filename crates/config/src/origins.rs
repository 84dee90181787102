//! Which setting chose each port and directory, for the errors that only a start can find.

use std::path::{Path, PathBuf};

use ferrymq_broker::Dialect;

use crate::Overrides;
use crate::diagnostics::{NOWHERE, Place, Report};
use crate::draft::Draft;
use crate::setting::Placed;
use crate::store_directory::is_within;

#[derive(Debug, Clone, Default)]
pub struct Origins {
    pub dialect: Dialect,
    pub journal: Origin,
    pub archive: Origin,
    pub spool: Origin,
    pub log: Origin,
    pub admin: Origin,
    /// In the order of the listeners.
    pub listeners: Vec<Origin>,
}

#[derive(Debug, Clone, Default)]
pub struct Origin {
    /// The key, attribute, element or flag that gave the value, or that would replace the default.
    pub setting: &'static str,
    /// `FILE:LINE: `, to start a message with. It is empty if no line of a file says so.
    pub prefix: String,
}

/// What a dialect calls the settings.
#[derive(Clone, Copy)]
pub(crate) struct SettingNames {
    dialect: Dialect,
    data: &'static str,
    journal: &'static str,
    archive: &'static str,
    spool: &'static str,
}

impl SettingNames {
    pub const NATIVE: Self = Self {
        dialect: Dialect::Native,
        data: "`data_directory`",
        journal: "`journal.directory`",
        archive: "`journal.archive_directory`",
        spool: "`temporary_store.directory`",
    };
    pub const CLASSIC: Self = Self {
        dialect: Dialect::Classic,
        data: "<broker dataDirectory>",
        journal: "<kahaDB directory>",
        archive: "<kahaDB directoryArchive>",
        spool: "<broker tmpDataDirectory>",
    };
    pub const ARTEMIS: Self = Self {
        dialect: Dialect::Artemis,
        data: "--data",
        journal: "<journal-directory>",
        archive: "<journal-retention-directory>",
        spool: "<paging-directory>",
    };
}

/// Where a setting was written is no part of its meaning, so it makes no two configurations differ.
impl PartialEq for Origins {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Origins {}

impl Origin {
    pub fn new(setting: &'static str) -> Self {
        Self { setting, prefix: String::new() }
    }
}

impl Origins {
    pub(crate) fn of(
        draft: &Draft,
        listeners: impl Iterator<Item = Place>,
        overrides: &Overrides,
        report: &Report,
    ) -> Self {
        let place = |setting, at: Place| Origin {
            setting,
            prefix: at.and_then(|at| report.prefix(at)).unwrap_or_default(),
        };
        let (names, flag) = (draft.setting_names, overrides.data.as_deref());
        let data = match flag {
            Some(_) => Origin::new("--data"),
            None => place(names.data, draft.location.data.as_ref().map(|it| it.at)),
        };
        let is_used = |path: &Path| flag.is_none_or(|flag| is_within(path, flag));
        let origin = |setting, named: Option<&Placed<PathBuf>>, otherwise: &Origin| match named {
            Some(Placed { value, at }) if *at == NOWHERE || is_used(value) => {
                place(setting, Some(*at))
            }
            _ => otherwise.clone(),
        };
        let journal = origin(names.journal, draft.location.store.as_ref(), &data);
        let admin_flag = if overrides.is_embedded { "" } else { "--admin" };
        Self {
            dialect: names.dialect,
            archive: origin(names.archive, draft.journal.archive_directory.as_ref(), &journal),
            spool: origin(names.spool, draft.spool.parent.as_ref(), &data),
            journal,
            log: place("`log.directory`", draft.log_directory.as_ref().map(|it| it.at)),
            admin: place(admin_flag, draft.admin_at.filter(|_| overrides.admin.is_none())),
            listeners: listeners.map(|at| place("its URI", at)).collect(),
        }
    }
}
