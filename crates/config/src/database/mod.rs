//! The SQL store while it is being read, from any dialect.

mod options;
mod source;
pub(crate) mod sources;
mod url;

use ferrymq_store_sql::{Lease, SqlLocker, SqlSettings, SqlTls, TablePrefix, TlsMode};
pub(crate) use options::Connection;
pub(crate) use source::{SecretUrl, Source};

use crate::diagnostics::{Place, Report};
use crate::setting::{Outcome, Setting};
use crate::stores::JournalDraft;
use crate::tls::Lookup;

#[derive(Default)]
pub(crate) struct DatabaseDraft {
    /// Where a database is chosen as the store, if one is.
    pub at: Place,
    pub source: Source,
    /// It wins over what the source says.
    pub stated: Connection,
    pub table_prefix: TablePrefix,
    pub classic_lock_table: Option<TablePrefix>,
    pub expects_tables: bool,
    pub locker: SqlLocker,
    pub lock_retry_period_ms: Option<u64>,
}

pub(crate) fn table_name(setting: &Setting, text: &str) -> Result<TablePrefix, String> {
    TablePrefix::new(text)
        .map_err(|fix| setting.invalid(format_args!("cannot be in a table's name; {fix}")))
}

/// Where an authority's file protects less than whoever has named it will expect.
fn gap_in_trust(tls: &SqlTls) -> Option<&'static str> {
    match tls.authority_file.as_ref().map(|_| tls.mode)? {
        TlsMode::Prefer | TlsMode::Require => {
            Some("the authority's file has no effect: the database's certificate is not checked")
        }
        TlsMode::VerifyAuthority => Some(
            "the system's authorities are trusted beside the authority's file, and the database's \
             name is not checked, so any public certificate would pass",
        ),
        TlsMode::Disable | TlsMode::VerifyFull => None,
    }
}

impl DatabaseDraft {
    pub fn set_table_prefix(&mut self, prefix: &Setting, _: &mut Report) -> Outcome {
        table_name(prefix, prefix.text.trim()).map(|it| self.table_prefix = it)
    }

    pub fn set_creates_tables(&mut self, switch: &Setting, _: &mut Report) -> Outcome {
        switch.boolean().map(|on| self.expects_tables = !on)
    }

    /// Follows the prefix. Brokers that ActiveMQ keeps apart by that name must stay apart.
    pub fn set_message_table(&mut self, name: &Setting, usual: &str) -> Outcome {
        if !name.line_of_text()?.eq_ignore_ascii_case(usual) {
            let prefix = format!("{}{}_", self.table_prefix.as_str(), name.text.trim());
            self.table_prefix = table_name(name, &prefix)?;
        }
        Ok(())
    }

    /// Makes the lock a lease, from `usual` if it is not one yet.
    pub fn lease(&mut self, usual: Lease, change: impl FnOnce(&mut Lease)) {
        let mut lease = match std::mem::take(&mut self.locker) {
            SqlLocker::Lease(lease) => lease,
            _ => usual,
        };
        change(&mut lease);
        self.locker = SqlLocker::Lease(lease);
    }

    /// `None` comes with a refusal.
    pub fn finish(
        self,
        journal: &JournalDraft,
        lookup: &Lookup,
        report: &mut Report,
    ) -> Option<(SqlSettings, Option<SecretUrl>)> {
        let at = self.at?;
        let (mut settings, secret_url) = self.source.finish(at, self.stated, report)?;
        let tls = &mut settings.tls;
        if tls.certificate_file.is_some() && tls.key_file.is_none() {
            let problem = "a certificate for the database needs its key; name that file too";
            report.refuse(at, problem);
        }
        let files = [&mut tls.authority_file, &mut tls.certificate_file, &mut tls.key_file];
        files.into_iter().flatten().for_each(|file| *file = lookup.find(file));
        if let Err(cause) = tls.read_files() {
            report.obstruct(at, format!("TLS to the database is unusable: {cause}"));
        } else if let Some(gap) = gap_in_trust(tls) {
            report.warn(at, format!("{gap}; set the TLS mode to verify-full (VERIFY_IDENTITY)"));
        }
        if let SqlLocker::Lease(Lease { duration_ms, renewal_period_ms, .. }) = self.locker
            && renewal_period_ms >= duration_ms
        {
            let problem = format!(
                "a lease of {duration_ms} ms would end before it is renewed after \
                 {renewal_period_ms} ms; renew it at least twice in its time"
            );
            report.refuse(at, problem);
        }
        if journal.is_tuned() {
            report.notice(at, "what is set for the journal is not needed: a database is the store");
        }
        let settings = SqlSettings {
            table_prefix: self.table_prefix,
            classic_lock_table: self.classic_lock_table,
            creates_tables: !self.expects_tables,
            delete_all_on_start: journal.delete_all_on_start,
            limit_bytes: journal.limit.without_disk(report),
            locker: self.locker,
            lock_retry_period_ms: self
                .lock_retry_period_ms
                .unwrap_or(settings.lock_retry_period_ms),
            ..settings
        };
        Some((settings, secret_url))
    }
}
