//! What a program or the command line sets, which wins over the file.

use std::ffi::OsString;
use std::path::PathBuf;
use std::str::FromStr;

use ferrymq_broker::WhenFull;
use ferrymq_store::SyncPolicy;
use ferrymq_tls::TlsSettings;
use ferrymq_transport::ListenerSettings;
use ferrymq_uri::{AddressError, Side, Uri, UriError};

use crate::diagnostics::{NOWHERE, Report};
use crate::draft::Draft;
use crate::limits::{DiskLimit, MemoryLimit};
use crate::setting::{Apply, Placed, Setting};

#[derive(Debug, Clone, Default)]
pub struct Overrides {
    /// Whether the broker has only the listeners and the admin port that are asked for.
    pub is_embedded: bool,
    /// `--data`: everything is stored under this directory.
    pub data: Option<PathBuf>,
    /// `--admin`.
    pub admin: Option<AdminFlag>,
    /// `-Dname=value`, for the placeholders of an XML file. The last of a name counts.
    pub properties: Vec<(String, String)>,
    /// `FERRYMQ_…`. They win over the file, and give way to the other fields here.
    pub variables: Vec<(String, OsString)>,
    pub name: Option<String>,
    /// Their URIs. They are added to the file's.
    pub listeners: Vec<String>,
    pub persistent: Option<bool>,
    pub delete_all_on_start: Option<bool>,
    pub has_advisories: Option<bool>,
    pub has_scheduler: Option<bool>,
    pub io_threads: Option<usize>,
    pub memory_limit_bytes: Option<u64>,
    pub store_limit_bytes: Option<u64>,
    pub spool_limit_bytes: Option<u64>,
    pub when_full: Option<WhenFull>,
    /// It may lie outside `data`.
    pub store_directory: Option<PathBuf>,
    pub segment_bytes: Option<u64>,
    pub sync: Option<SyncPolicy>,
    /// As `url` in `[database]`. It makes that database the store.
    pub sql_url: Option<ferrymq_uri::Secret>,
}

impl Overrides {
    /// Each value is checked like one from a file.
    pub(crate) fn apply(&self, draft: &mut Draft, report: &mut Report) {
        let mut set = |name: &str, text: Option<String>, apply: Apply<Draft>| {
            text.iter().for_each(|text| Setting::given(name, text).apply(apply, draft, report));
        };
        let spelled = |number: Option<u64>| number.map(|it| it.to_string());
        set("name", self.name.clone(), |to, s, _| match s.line_of_text()? {
            name if name == ".." || name.contains('/') => {
                Err(s.invalid("cannot be part of a path; remove the `/` or `..`"))
            }
            name => to.set_name(s, name),
        });
        for uri in &self.listeners {
            set("connector", Some(uri.clone()), Draft::add_listener_uri);
        }
        set("io_threads", self.io_threads.map(|it| it.to_string()), Draft::set_io_threads);
        set("memory_limit", spelled(self.memory_limit_bytes), |to, s, report| {
            to.memory = MemoryLimit::default();
            to.memory.set_size(s, report).map(|()| to.fit_memory(report))
        });
        set("store_limit", spelled(self.store_limit_bytes), |to, s, report| {
            to.journal.limit = DiskLimit::default();
            to.journal.limit.set_size(s, report)
        });
        set("temporary_store_limit", spelled(self.spool_limit_bytes), |to, s, report| {
            to.spool.limit = DiskLimit::default();
            to.spool.limit.set_size(s, report)
        });
        set("segment_size", spelled(self.segment_bytes), |to, s, report| {
            to.journal.set_segment_size(s, report)
        });

        for (given, switch) in [
            (self.persistent, &mut draft.persistent),
            (self.delete_all_on_start, &mut draft.journal.delete_all_on_start),
            (self.has_advisories, &mut draft.broker.has_advisories),
            (self.has_scheduler, &mut draft.broker.has_scheduler),
        ] {
            *switch = given.unwrap_or(*switch);
        }
        draft.when_full = self.when_full.or(draft.when_full);
        if let Some(value) = self.sync {
            draft.journal.sync = Some(Placed { value, at: NOWHERE });
        }
        if let Some(value) = self.sql_url.clone() {
            let database = &mut draft.database;
            (database.at, database.source, database.stated) = Default::default();
            (database.at, database.source.url) =
                (Some(NOWHERE), Some(Placed { value, at: NOWHERE }));
        }
        if let Some(value) = self.store_directory.clone() {
            draft.location.store = Some(Placed { value, at: NOWHERE });
        }
    }
}

/// `HOST:PORT`, `https://HOST:PORT?OPTIONS` or `off`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum AdminFlag {
    Off,
    Address(ListenerSettings),
}

impl FromStr for AdminFlag {
    type Err = UriError;

    fn from_str(text: &str) -> Result<Self, UriError> {
        let on = |address: &str| {
            let address = address.parse().map_err(|it: AddressError| UriError::new(it.to_string()));
            address.map(ListenerSettings::on)
        };
        let Uri { scheme, location, mut options } = match text.trim() {
            off if off.eq_ignore_ascii_case("off") => return Ok(Self::Off),
            uri if uri.contains("://") => Uri::parse(uri)?,
            address => return on(address).map(Self::Address),
        };
        let socket = on(location.trim_end_matches('/'))?;
        let tls = match scheme.as_str() {
            "http" => None,
            "https" => Some(Box::new(TlsSettings::read(&mut options, Side::Listening))),
            other => return Err(UriError::unknown_scheme(other, &["http", "https"])),
        };
        // There is nowhere to put a notice, so an option that would get one is refused.
        match options.check()?.first() {
            Some(notice) => Err(UriError::new(format!("{notice}; remove that"))),
            None => Ok(Self::Address(ListenerSettings { tls, ..socket })),
        }
    }
}
