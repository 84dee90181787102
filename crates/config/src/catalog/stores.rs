//! The keys for the stores other than the one journal.

use super::Kind::{Choice, Number, Path, Size, Switch, Text};
use super::{Key, Table, single};

pub(super) const TABLES: &[Table] =
    &[single("database", "PostgreSQL, MySQL or MariaDB, in place of the journal.", DATABASE)];

const DATABASE: &[Key] = &[
    ("url", Text, "postgresql://, mysql:// or mariadb://USER@HOST:PORT/DATABASE, or a jdbc: URL."),
    ("user", Text, "The user. Like each key here, it wins over what the URL says."),
    ("password", Text, "The user's password."),
    ("schema", Text, "PostgreSQL's search path."),
    (
        "tls",
        Choice(&["disable", "prefer", "require", "verify-ca", "verify-full"]),
        "Only the last two check the server's certificate, and only the last its name.",
    ),
    (
        "tls_authority_file",
        Path,
        "The certificates of the server's authorities: PEM, JKS or PKCS#12.",
    ),
    ("tls_authority_password", Text, "That file's password."),
    ("tls_key_file", Path, "The broker's own key, if the server asks for a certificate."),
    ("tls_key_password", Text, "That file's password."),
    ("tls_certificate_file", Path, "Its certificate, if the key's file does not have it."),
    ("connect_timeout_ms", Number, "How long each server may take to accept a login."),
    ("answer_timeout_ms", Number, "A connection that is silent for this long counts as lost."),
    ("table_prefix", Text, "Put before the name of each table."),
    ("classic_lock_table", Text, "Where Classic locks, if not in the prefix and ACTIVEMQ_LOCK."),
    ("create_tables", Switch, "Whether missing tables are made, and older ones migrated."),
    ("limit", Size, "Producers are held back while the stored messages take this much."),
    ("lock", Choice(&["session", "lease", "none"]), "How one broker becomes the active one."),
    ("lock_retry_ms", Number, "How often a standby asks for the lock."),
    ("lease_ms", Number, "How long a lease lasts."),
    ("lease_renewal_ms", Number, "How often it is renewed."),
    ("lease_holder", Text, "The name under which it is held."),
];
