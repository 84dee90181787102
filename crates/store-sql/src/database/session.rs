//! What each connection sets, and what it needs to know of its server.

use ferrymq_message::CorrelationHash;
use tracing::warn;

use super::tables::{CONTENTS, LOCK, STATE, list};
use super::{Cell, Connection, Fault};
use crate::{Engine, SqlSettings};

const MAX_PACKET_BYTES: u64 = 16 << 20;
/// A part of a message, as digits, fits in this.
const MIN_PACKET_BYTES: u64 = 1 << 20;
/// For the statements around a packet's rows.
const SPARE_BYTES: u64 = 16 << 10;

impl Connection {
    pub(super) fn begin_session(&mut self, settings: &SqlSettings) -> Result<(), Fault> {
        let script = match settings.engine {
            Engine::Postgres => self.postgres_session(settings),
            Engine::MySql => mysql_session(settings),
        };
        let facts = self.query_row(script)?;
        let [is_read_only, has_unicode, packet_bytes] = facts.numbers()?;
        if is_read_only != 0 {
            return Err(Fault::Passing("takes no writes, as a replica does".into()));
        } else if packet_bytes < MIN_PACKET_BYTES {
            let problem =
                format!("has a max_allowed_packet of {packet_bytes}; raise it to 1M or more");
            return Err(Fault::Refused(problem));
        }
        self.dialect.has_unicode = has_unicode != 0;
        self.packet_bytes = (packet_bytes.min(MAX_PACKET_BYTES) - SPARE_BYTES) as usize;
        let mut name = self.dialect.name(&LOCK);
        if !name.contains('.') {
            name = format!("{}.{name}", facts.text(3)?);
        }
        let name = self.dialect.pick(name.to_lowercase(), name);
        self.mark_space = CorrelationHash::of(&name).0.get() >> 1;
        Ok(())
    }

    /// The server ends the session of a broker that is frozen or cut off, and so frees its locks.
    fn postgres_session(&self, settings: &SqlSettings) -> String {
        let idle_ms = settings.answer_timeout_ms.min(i32::MAX as u64).to_string();
        let wanted = [
            ("idle_in_transaction_session_timeout", &*idle_ms),
            ("idle_session_timeout", &idle_ms),
            ("tcp_keepalives_idle", "30"),
            ("default_transaction_isolation", "read committed"),
            ("client_min_messages", "error"),
            ("bytea_output", "hex"),
            // Every statement goes by a primary key, whatever the statistics of a queue may say.
            ("enable_seqscan", "off"),
            ("enable_bitmapscan", "off"),
            ("plan_cache_mode", "force_generic_plan"),
            ("jit", "off"),
        ];
        let path = settings.schema.as_ref().map(|schema| {
            let schema = self.dialect.literal(&Cell::Text(schema.clone()));
            format!("SELECT set_config('search_path', {schema}, false);")
        });
        format!(
            "SELECT set_config(name, value, false) FROM (VALUES {}) wanted (name, value) \
             WHERE current_setting(name, true) IS NOT NULL; {}\
             SELECT set_config('synchronous_commit', 'on', false) \
             WHERE current_setting('synchronous_commit') = 'off'; \
             SELECT (current_setting('transaction_read_only') = 'on')::int, \
             (current_setting('server_encoding') IN ('UTF8', 'SQL_ASCII'))::int, {MAX_PACKET_BYTES}, \
             COALESCE(current_schema(), '')",
            list(wanted.map(|(name, value)| format!("('{name}', '{value}')"))),
            path.unwrap_or_default(),
        )
    }
}

/// Without a strict mode, the NULL that fences a commit would be stored as 0.
fn mysql_session(settings: &SqlSettings) -> String {
    format!(
        "SET sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', autocommit = 1, \
         completion_type = 0, wait_timeout = {}; \
         SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ; \
         SELECT @@read_only NOT IN ('0', 'OFF') OR @@innodb_read_only, 1, @@max_allowed_packet, \
         DATABASE()",
        settings.answer_timeout_ms.div_ceil(1000).min(i32::MAX as u64 / 1000)
    )
}

/// Tables without transactions are refused.
pub fn warn_unless_durable(
    connection: &mut Connection,
    settings: &SqlSettings,
) -> Result<(), Fault> {
    let checks: &[(&str, &str)] = connection.dialect.pick(
        &[("current_setting('fsync') = 'off'", "turn fsync on")],
        &[
            ("@@innodb_flush_log_at_trx_commit <> 1", "set innodb_flush_log_at_trx_commit to 1"),
            ("@@log_bin AND @@sync_binlog <> 1", "set sync_binlog to 1"),
        ],
    );
    for (condition, fix) in checks {
        let is_so = format!("SELECT CASE WHEN {condition} THEN 1 ELSE 0 END");
        if connection.query_row(is_so)?.number(0)? != 0 {
            warn!("a power cut at the database {settings} can lose confirmed messages; {fix}");
        }
    }
    for table in CONTENTS.into_iter().chain([&STATE]).filter(|_| settings.engine == Engine::MySql) {
        let name = connection.dialect.name(table);
        let definition = connection.query_row(format!("SHOW CREATE TABLE {name}"))?.text(1)?;
        if !definition.contains("ENGINE=InnoDB") {
            return Err(Fault::Refused(format!(
                "has the table {name} in an engine other than InnoDB; run ALTER TABLE {name} \
                 ENGINE=InnoDB"
            )));
        }
    }
    Ok(())
}
