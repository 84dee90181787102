//! `[database]`. The URL says only where the database is, and all else has a key.

use ferrymq_store_sql::{Lease, Server, SqlLocker, SqlSettings, SqlTls};
use ferrymq_uri::Secret;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Document, Value};
use crate::database::{Connection, SecretUrl};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.');

pub(super) fn write(out: &mut Document, settings: &SqlSettings, secret_url: Option<&SecretUrl>) {
    let SqlSettings {
        engine,
        servers,
        database,
        schema,
        user,
        password,
        tls:
            SqlTls {
                mode,
                authority_file,
                authority_password,
                certificate_file,
                key_file,
                key_password,
            },
        connect_timeout_ms,
        answer_timeout_ms,
        table_prefix,
        classic_lock_table,
        creates_tables,
        delete_all_on_start: _,
        limit_bytes,
        locker,
        lock_retry_period_ms,
    } = settings;
    let usual = SqlSettings::new(*engine, "");
    out.table("database");
    // The password of a URL that was encrypted as a whole stays in it.
    let veiled_url = secret_url.and_then(|it| out.veiling.veil(&it.whole.expose().into()));
    let servers = Vec::from_iter(servers.iter().map(Server::to_string)).join(",");
    let url = format!("{}://{servers}/{}", engine.scheme(), utf8_percent_encode(database, ESCAPED));
    out.key("url", veiled_url.as_ref().unwrap_or(&url));
    let veiled_user = out.veiling.veil(&user.into());
    out.key("user", veiled_user.as_ref().unwrap_or(user));
    for (key, secret) in [
        ("password", password),
        ("tls_authority_password", authority_password),
        ("tls_key_password", key_password),
    ] {
        let is_hidden = |it: &&Secret| {
            veiled_url.is_some() && secret_url.is_some_and(|url| url.passwords.contains(it))
        };
        secret
            .iter()
            .filter(|it| !is_hidden(it))
            .for_each(|it| super::security::secret(out, key, it));
    }
    out.optional("schema", schema.as_ref());
    let named = Connection::TLS_MODES.into_iter().find(|(_, it)| it == mode);
    out.optional("tls", named.map(|(word, _)| word));
    out.optional("tls_authority_file", authority_file.as_deref());
    out.optional("tls_certificate_file", certificate_file.as_deref());
    out.optional("tls_key_file", key_file.as_deref());
    out.setting("connect_timeout_ms", *connect_timeout_ms, usual.connect_timeout_ms);
    out.setting("answer_timeout_ms", *answer_timeout_ms, usual.answer_timeout_ms);
    out.changed("table_prefix", table_prefix.as_str(), "");
    out.optional("classic_lock_table", classic_lock_table.as_ref().map(|it| it.as_str()));
    out.setting("create_tables", *creates_tables, usual.creates_tables);
    out.optional("limit", limit_bytes.map(Value::size));
    let word = match locker {
        SqlLocker::Session => "session",
        SqlLocker::Lease(_) => "lease",
        SqlLocker::None => "none",
    };
    out.setting("lock", word, "session");
    out.setting("lock_retry_ms", *lock_retry_period_ms, usual.lock_retry_period_ms);
    if let SqlLocker::Lease(Lease { duration_ms, renewal_period_ms, holder }) = locker {
        out.key("lease_ms", *duration_ms);
        out.key("lease_renewal_ms", *renewal_period_ms);
        out.optional("lease_holder", holder.as_ref());
    }
}
