//! A connection whose calls block, for a limited time. They must not be made on an async thread.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use ferrymq_store::StoreError;
use sqlx::mysql::{MySqlConnectOptions, MySqlRow, MySqlSslMode};
use sqlx::postgres::{PgArguments, PgConnectOptions, PgRow, PgSslMode};
use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection as _, MySqlConnection, PgConnection, Row as _,
};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::watch;

use super::{Dialect, Fault};
use crate::settings::TlsFiles;
use crate::{Engine, Server, SqlSettings, TlsMode};

const FAREWELL_LIMIT: Duration = Duration::from_secs(1);

/// Ends the calls under way, and all later ones.
#[derive(Clone, Default)]
pub struct Cancel(watch::Sender<bool>);

pub struct Connection {
    link: Link,
    waiter: Waiter,
    pub dialect: Dialect,
    /// The most that one round trip may send.
    pub(super) packet_bytes: usize,
    /// Stands for this set of tables in the names of the server's locks.
    pub(super) mark_space: u32,
}

enum Link {
    Postgres(PgConnection),
    MySql(MySqlConnection),
}

struct Waiter {
    runtime: Option<Runtime>,
    settings: Arc<SqlSettings>,
    cancel: Cancel,
    timeout: Duration,
    used_at: Instant,
}

pub enum Row {
    Postgres(PgRow),
    MySql(MySqlRow),
}

impl Cancel {
    pub fn cancel(&self) {
        self.0.send_replace(true);
    }
}

impl Connection {
    /// To the first of the servers that takes writes. `timeout` is for each answer.
    pub fn open(
        settings: &Arc<SqlSettings>,
        timeout: Duration,
        cancel: &Cancel,
    ) -> Result<Self, Fault> {
        let unusable = |cause| Fault::Refused(format!("cannot be reached with TLS: {cause}"));
        let files = settings.tls.read_files().map_err(unusable)?;
        let mut faults = Vec::new();
        for server in &settings.servers {
            match Self::open_one(settings, (server, &files), timeout, cancel) {
                Ok(connection) => return Ok(connection),
                Err(fault) => faults.push(fault),
            }
        }
        // One that is away may be the one that would do.
        faults.sort_by_key(Fault::is_passing);
        Err(faults.pop().unwrap_or(Fault::Refused("has no server; name one in the URL".into())))
    }

    fn open_one(
        settings: &Arc<SqlSettings>,
        (server, files): (&Server, &TlsFiles),
        timeout: Duration,
        cancel: &Cancel,
    ) -> Result<Self, Fault> {
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime =
            runtime.map_err(|cause| Fault::Passing(format!("cannot be reached: {cause}")))?;
        let mut waiter = Waiter {
            runtime: Some(runtime),
            settings: Arc::clone(settings),
            cancel: cancel.clone(),
            timeout: timeout.min(Duration::from_millis(settings.connect_timeout_ms)),
            used_at: Instant::now(),
        };
        let link = waiter.wait(dial(settings, server, files))?;
        waiter.timeout = timeout;
        let dialect = Dialect::of(settings);
        let mut connection = Self { link, waiter, dialect, packet_bytes: 0, mark_space: 0 };
        connection.begin_session(settings)?;
        Ok(connection)
    }

    pub fn set_timeout(&mut self, timeout: Duration) {
        self.waiter.timeout = timeout;
    }

    pub fn idle_time(&self) -> Duration {
        self.waiter.used_at.elapsed()
    }

    /// Runs any number of statements, and returns how many rows they found to change.
    pub fn execute(&mut self, script: impl Into<String>) -> Result<u64, Fault> {
        let script = sqlx::raw_sql(AssertSqlSafe(script.into()));
        Ok(match &mut self.link {
            Link::Postgres(link) => self.waiter.wait(script.execute(link))?.rows_affected(),
            Link::MySql(link) => self.waiter.wait(script.execute(link))?.rows_affected(),
        })
    }

    pub(super) fn execute_prepared(
        &mut self,
        statement: String,
        arguments: PgArguments,
    ) -> Result<(), Fault> {
        let Link::Postgres(link) = &mut self.link else {
            unreachable!("the arguments are PostgreSQL's")
        };
        let query = sqlx::query_with(AssertSqlSafe(statement), arguments);
        self.waiter.wait(query.execute(link)).map(drop)
    }

    /// Runs any number of statements, and returns the rows of all.
    pub fn query(&mut self, script: impl Into<String>) -> Result<Vec<Row>, Fault> {
        let script = sqlx::raw_sql(AssertSqlSafe(script.into()));
        Ok(match &mut self.link {
            Link::Postgres(link) => wrap(self.waiter.wait(script.fetch_all(link))?, Row::Postgres),
            Link::MySql(link) => wrap(self.waiter.wait(script.fetch_all(link))?, Row::MySql),
        })
    }

    /// For one statement that returns many bytes, which PostgreSQL would otherwise send as digits.
    pub fn query_bulk(&mut self, statement: String) -> Result<Vec<Row>, Fault> {
        let Link::Postgres(link) = &mut self.link else { return self.query(statement) };
        let query = sqlx::query(AssertSqlSafe(statement)).persistent(false);
        Ok(wrap(self.waiter.wait(query.fetch_all(link))?, Row::Postgres))
    }

    pub fn query_row(&mut self, script: impl Into<String>) -> Result<Row, Fault> {
        let row = self.query(script)?.pop();
        row.ok_or_else(|| Fault::damage("lost the row of ferrymq_state or ferrymq_lock"))
    }

    /// Dropping it does the same, but the server logs that.
    pub fn close(mut self) {
        self.waiter.timeout = FAREWELL_LIMIT;
        self.waiter.cancel = Cancel::default();
        _ = match self.link {
            Link::Postgres(link) => self.waiter.wait(link.close()),
            Link::MySql(link) => self.waiter.wait(link.close()),
        };
    }
}

fn wrap<T>(rows: Vec<T>, as_row: fn(T) -> Row) -> Vec<Row> {
    rows.into_iter().map(as_row).collect()
}

impl Waiter {
    fn wait<T>(&mut self, call: impl Future<Output = sqlx::Result<T>>) -> Result<T, Fault> {
        let (mut cancelled, timeout) = (self.cancel.0.subscribe(), self.timeout);
        let runtime = self.runtime.as_ref().ok_or(StoreError::Closed)?;
        let answer = runtime.block_on(async {
            tokio::select! {
                biased;
                _ = cancelled.wait_for(|it| *it) => Err(StoreError::Closed.into()),
                answer = call => answer.map_err(|error| Fault::of(error, &self.settings)),
                () = tokio::time::sleep(timeout) => {
                    Err(Fault::Passing(format!("has not answered for {} ms", timeout.as_millis())))
                }
            }
        });
        self.used_at = Instant::now();
        answer
    }
}

/// It waits neither for a name to be resolved, nor on an async thread.
impl Drop for Waiter {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Row {
    fn get<'r, T>(&'r self, column: usize) -> Result<T, Fault>
    where
        T: sqlx::Decode<'r, sqlx::Postgres> + sqlx::Decode<'r, sqlx::MySql>,
    {
        let value = match self {
            Self::Postgres(row) => row.try_get_unchecked(column),
            Self::MySql(row) => row.try_get_unchecked(column),
        };
        value.map_err(|cause| Fault::damage(format!("a value that cannot be read ({cause})")))
    }

    /// Of the first columns.
    pub fn numbers<const N: usize>(&self) -> Result<[u64; N], Fault> {
        let mut numbers = [0; N];
        for (column, number) in numbers.iter_mut().enumerate() {
            *number = self.number(column)?;
        }
        Ok(numbers)
    }

    pub fn number(&self, column: usize) -> Result<u64, Fault> {
        self.get(column).map(i64::cast_unsigned)
    }

    pub fn bytes(&self, column: usize) -> Result<Bytes, Fault> {
        self.get::<Vec<u8>>(column).map(Bytes::from)
    }

    pub fn text(&self, column: usize) -> Result<String, Fault> {
        self.get(column)
    }
}

async fn dial(settings: &SqlSettings, server: &Server, files: &TlsFiles) -> sqlx::Result<Link> {
    // The drivers' options have the same methods, and no trait.
    macro_rules! connect {
        ($options:expr, $trust:ident, $modes:expr) => {{
            let [disable, prefer, require, verify_authority, verify_full] = $modes;
            let mut options = $options.host(&server.host).port(server.port);
            options = options.database(&settings.database).ssl_mode(match settings.tls.mode {
                TlsMode::Disable => disable,
                TlsMode::Prefer => prefer,
                TlsMode::Require => require,
                TlsMode::VerifyAuthority => verify_authority,
                TlsMode::VerifyFull => verify_full,
            });
            if !settings.user.is_empty() {
                options = options.username(&settings.user);
            }
            if let Some(password) = settings.password.as_ref().filter(|it| !it.expose().is_empty())
            {
                options = options.password(password.expose());
            }
            if let Some(authorities) = &files.authorities {
                options = options.$trust(authorities.clone().into_bytes());
            }
            if let Some((chain, key)) = &files.identity {
                options = options.ssl_client_cert_from_pem(chain);
                options = options.ssl_client_key_from_pem(key.expose());
            }
            // Statements hold messages.
            options.disable_statement_logging().connect().await
        }};
    }
    if settings.engine == Engine::Postgres {
        use PgSslMode::{Disable, Prefer, Require, VerifyCa, VerifyFull};
        let options = PgConnectOptions::new_without_pgpass().application_name("FerryMQ");
        connect!(options, ssl_root_cert_from_pem, [Disable, Prefer, Require, VerifyCa, VerifyFull])
            .map(Link::Postgres)
    } else {
        use MySqlSslMode::{Disabled, Preferred, Required, VerifyCa, VerifyIdentity};
        let options = MySqlConnectOptions::new().found_rows(true);
        connect!(
            options,
            ssl_ca_from_pem,
            [Disabled, Preferred, Required, VerifyCa, VerifyIdentity]
        )
        .map(Link::MySql)
    }
}
