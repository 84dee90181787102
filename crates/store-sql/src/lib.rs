//! Internal to FerryMQ: the store for PostgreSQL, MySQL and MariaDB. `docs/sql.md` has the schema.
//!
//! One thread writes and one reads, each on a connection of its own. The writer is the only one to
//! change the tables, so it works out every change in memory (`contents`), and sends a group of
//! batches as one transaction of plain inserts and deletes (`database`). Each transaction first
//! raises the commit number of its term. That fails for a broker that has been replaced, and tells
//! afterwards whether a commit without an answer has happened.

mod contents;
mod database;
mod line;
mod lock;
mod questions;
mod settings;
mod store;
mod writer;

pub use database::schema::schema_script;
pub use lock::SqlLock;
pub use settings::{Engine, Lease, Server, SqlLocker, SqlSettings, SqlTls, TablePrefix, TlsMode};
pub use store::SqlStore;
