//! What an operator can set on the SQL store.

use std::fmt;
use std::path::PathBuf;

use ferrymq_tls::{TlsError, as_pem};
use ferrymq_uri::Secret;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SqlSettings {
    pub engine: Engine,
    /// Tried in this order, until one takes writes. There is at least one.
    pub servers: Vec<Server>,
    pub database: String,
    /// PostgreSQL's `search_path`.
    pub schema: Option<String>,
    pub user: String,
    pub password: Option<Secret>,
    pub tls: SqlTls,
    /// For each server, up to the end of the login.
    pub connect_timeout_ms: u64,
    /// A connection that leaves a statement unanswered for this long counts as lost.
    pub answer_timeout_ms: u64,
    pub table_prefix: TablePrefix,
    /// The table in which ActiveMQ Classic takes its lock, if not the prefix and `ACTIVEMQ_LOCK`.
    pub classic_lock_table: Option<TablePrefix>,
    /// Whether missing tables are made, and older ones migrated.
    pub creates_tables: bool,
    /// Discards everything stored, once the lock is held.
    pub delete_all_on_start: bool,
    /// Producers are held back while the stored messages take this much. Consumers never are.
    pub limit_bytes: Option<u64>,
    pub locker: SqlLocker,
    /// How often a standby asks for the lock or the lease.
    pub lock_retry_period_ms: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Engine {
    Postgres,
    /// MariaDB too.
    MySql,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Server {
    /// A name, or an address without brackets.
    pub host: String,
    pub port: u16,
}

/// The files are PEM, JKS or PKCS#12.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SqlTls {
    pub mode: TlsMode,
    /// Trusted beside the system's authorities.
    pub authority_file: Option<PathBuf>,
    pub authority_password: Option<Secret>,
    /// If the key's own file does not have it.
    pub certificate_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    pub key_password: Option<Secret>,
}

/// What the files hold, as PEM.
#[derive(Default)]
pub struct TlsFiles {
    pub(crate) authorities: Option<String>,
    pub(crate) identity: Option<(String, Secret)>,
}

impl SqlTls {
    pub fn read_files(&self) -> Result<TlsFiles, TlsError> {
        if self.mode == TlsMode::Disable {
            return Ok(TlsFiles::default());
        }
        let trust = |file| as_pem::authorities(file, self.authority_password.as_ref());
        let certificate = self.certificate_file.as_deref();
        let own = |file| as_pem::identity(file, certificate, self.key_password.as_ref());
        Ok(TlsFiles {
            authorities: self.authority_file.as_deref().map(trust).transpose()?,
            identity: self.key_file.as_deref().map(own).transpose()?,
        })
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum TlsMode {
    Disable,
    /// Encrypts if the server can, and checks nothing.
    #[default]
    Prefer,
    /// Encrypts, and checks nothing.
    Require,
    VerifyAuthority,
    /// Checks the host name too.
    VerifyFull,
}

/// How one of several brokers on a database becomes the active one. With any of them, a broker that
/// another has followed can commit nothing more.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum SqlLocker {
    /// The latest broker to start takes over.
    None,
    /// Held for as long as a connection to the database lasts.
    #[default]
    Session,
    Lease(Lease),
}

/// Times are by the database's clock.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lease {
    pub duration_ms: u64,
    /// Less than the duration.
    pub renewal_period_ms: u64,
    /// `None` is the broker's name.
    pub holder: Option<String>,
}

/// Text that is safe at the start of a table's name: letters, digits and `_`, perhaps after a
/// schema's name and a dot.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TablePrefix(String);

impl SqlSettings {
    pub const DEFAULT_CONNECT_TIMEOUT_MS: u64 = 10_000;
    pub const DEFAULT_ANSWER_TIMEOUT_MS: u64 = 60_000;
    pub const DEFAULT_LOCK_RETRY_PERIOD_MS: u64 = 1_000;

    /// With the defaults, which include the engine's usual port on this machine.
    pub fn new(engine: Engine, database: impl Into<String>) -> Self {
        Self {
            engine,
            servers: vec![Server { host: "localhost".into(), port: engine.default_port() }],
            database: database.into(),
            schema: None,
            user: String::new(),
            password: None,
            tls: SqlTls::default(),
            connect_timeout_ms: Self::DEFAULT_CONNECT_TIMEOUT_MS,
            answer_timeout_ms: Self::DEFAULT_ANSWER_TIMEOUT_MS,
            table_prefix: TablePrefix::default(),
            classic_lock_table: None,
            creates_tables: true,
            delete_all_on_start: false,
            limit_bytes: None,
            locker: SqlLocker::default(),
            lock_retry_period_ms: Self::DEFAULT_LOCK_RETRY_PERIOD_MS,
        }
    }
}

/// Names the database for an operator, without the password.
impl fmt::Display for SqlSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let servers = Vec::from_iter(self.servers.iter().map(Server::to_string)).join(",");
        write!(f, "{}://{servers}/{}", self.engine.scheme(), self.database.escape_debug())
    }
}

impl Engine {
    pub fn default_port(self) -> u16 {
        match self {
            Self::Postgres => 5432,
            Self::MySql => 3306,
        }
    }

    pub fn scheme(self) -> &'static str {
        match self {
            Self::Postgres => "postgresql",
            Self::MySql => "mysql",
        }
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (host, port) = (self.host.escape_debug(), self.port);
        if self.host.contains(':') {
            write!(f, "[{host}]:{port}")
        } else {
            write!(f, "{host}:{port}")
        }
    }
}

impl Default for Lease {
    fn default() -> Self {
        Self { duration_ms: 10_000, renewal_period_ms: 2_000, holder: None }
    }
}

impl TablePrefix {
    /// PostgreSQL cuts a name at 63 bytes, and the store's longest ending has 24.
    pub const MAX_BYTES: usize = 39;

    pub fn new(text: &str) -> Result<Self, String> {
        let is_plain = |part: &str| {
            part.len() <= Self::MAX_BYTES
                && !part.starts_with(|it: char| it.is_ascii_digit())
                && part.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_')
        };
        let is_safe = match text.split_once('.') {
            Some((schema, rest)) => !schema.is_empty() && is_plain(schema) && is_plain(rest),
            None => is_plain(text),
        };
        is_safe.then(|| Self(text.to_owned())).ok_or_else(|| {
            format!(
                "use up to {} letters, digits and '_', with no digit first, perhaps after a \
                 schema's name and a dot",
                Self::MAX_BYTES
            )
        })
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}
