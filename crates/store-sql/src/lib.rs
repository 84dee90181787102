//! Internal to FerryMQ: the store for PostgreSQL, MySQL and MariaDB.

mod settings;

pub use settings::{Engine, Lease, Server, SqlLocker, SqlSettings, SqlTls, TablePrefix, TlsMode};
