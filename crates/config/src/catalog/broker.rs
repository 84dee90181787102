//! The keys for the broker as a whole.

use super::Kind::{Choice, Number, Path, Size, Switch, Text, Texts};
use super::{Key, Table, repeated, single};

pub(super) const TABLES: &[Table] = &[
    single("", "The broker.", TOP),
    single("memory", "The one budget for messages in memory.", MEMORY),
    single("journal", "The store of persistent messages.", JOURNAL),
    repeated("journal.filter", "Destinations with a journal of their own.", FILTER),
    single("temporary_store", "Backlogs that a restart drops.", TEMPORARY_STORE),
    single("admin", "The admin port.", ADMIN),
    repeated("admin.user", "One who may log in to the admin port.", ADMIN_USER),
    single("tls", "The stores of each port with TLS that names none of its own.", TLS),
    single("lifecycle", "How an embedded broker bears on its process.", LIFECYCLE),
    single("watchdog", "Notices a broker that is stuck.", WATCHDOG),
    single("failover", "How brokers on one store take turns.", FAILOVER),
    single("advisories", "Messages about what happens in the broker.", ADVISORIES),
    single("scheduler", "Messages that are delivered later, or again.", SCHEDULER),
    single("log", "The log of the `ferrymq` command.", LOG),
    repeated("listener", "An address that clients connect to.", LISTENER),
    repeated("user_limit", "The most that a user may have at a time; -1 is any.", USER_LIMIT),
];

pub(super) const WHEN_FULL: Key =
    ("when_full", Choice(&["wait", "fail"]), "What becomes of a send that finds no room.");
pub(super) const FAIL_AFTER: Key =
    ("fail_after_ms", Number, "How long such a send waits before it fails.");

const TOP: &[Key] = &[
    ("name", Text, "The broker's name."),
    ("data_directory", Path, "Where the broker keeps its files."),
    ("persistent", Switch, "With false, messages are kept in memory only."),
    ("delete_all_messages_on_start", Switch, "Empties the journal at every start."),
    ("io_threads", Number, "Threads that serve connections."),
    ("reload_period_ms", Number, "How often to look for a change to the file; 0 is never."),
    ("virtual_topics", Switch, "Whether Consumer.*.VirtualTopic.> queues are fed."),
    ("management_address", Text, "Where requests to manage the broker go."),
    ("stamp_user_id", Switch, "Marks each message with its sender's user name."),
    ("inactive_check_period_ms", Number, "How often to look for unused destinations."),
    ("offline_subscriber_timeout_ms", Number, "Deletes a durable subscription left this long."),
    ("offline_check_period_ms", Number, "How often to look for such subscriptions."),
    ("login_timeout_ms", Number, "How long a client of OpenWire or Core may take to log in."),
    ("adjust_limits", Switch, "Lowers a limit that the machine cannot meet."),
    WHEN_FULL,
    FAIL_AFTER,
    ("queues", Texts, "Queues to create at the start."),
    ("topics", Texts, "Topics to create at the start."),
    ("store_duplicate_ids", Switch, "Whether duplicate ids outlast a restart."),
    ("notification_address", Text, "The topic on which events are told as Artemis tells them."),
];

const MEMORY: &[Key] = &[
    ("limit", Size, "The most memory that messages may take."),
    ("limit_percent", Number, "The limit as a share of the machine's memory."),
    ("max_messages", Number, "The most that all queues which cannot page may hold together."),
    ("queue_limit", Size, "The most that one queue may take of it."),
];

const LIMIT: Key = ("limit", Size, "Producers are held back while its files take this much.");
const LIMIT_PERCENT: Key = ("limit_percent", Number, "The limit as a share of the disk.");
const DISK_SIZE: Key = ("disk_size", Size, "Stands in for the disk's size, as under a quota.");

/// The keys that the main journal and a filter share come after their own.
macro_rules! journal_keys {
    ($($own:expr),+) => {
        &[
            $($own,)+
            ("segment_size", Size, "The size of one journal file."),
            LIMIT,
            LIMIT_PERCENT,
            DISK_SIZE,
            ("max_disk_percent", Number, "In place of a limit: how full the whole disk may get."),
            ("min_disk_free", Size, "In place of a limit: how much of the disk stays free."),
            (
                "sync", Choice(&["always", "periodic", "never"]), "Only always loses nothing in a power cut."
            ),
            ("sync_interval_ms", Number, "The time between periodic syncs."),
            ("archive", Switch, "Keeps retired segments, in place of reusing them."),
            ("archive_directory", Path, "Where they are kept."),
            ("direct_io", Switch, "With false, segments go through the page cache."),
            (
                "compact_percent", Number, "Copying starts when less of the log is alive, from 10 to 50."
            ),
            ("compact_min_segments", Number, "A log of no more segments is not copied."),
            ("min_segments", Number, "How many files are made ahead of need."),
            (
                "pool_segments", Number, "Retired segments stay as spares while there are fewer files."
            ),
        ]
    };
}

const JOURNAL: &[Key] = journal_keys![
    ("directory", Path, "It holds ferrymq-journal."),
    ("sync_sends", Switch, "With false, a plain send is confirmed before it is stored.")
];

const FILTER: &[Key] = journal_keys![
    ("queue", Text, "Names or patterns, with commas. Without it and topic, every destination."),
    ("topic", Text, "The same for the durable subscriptions of topics."),
    ("per_destination", Switch, "Gives each of its destinations a journal of its own."),
    ("directory", Path, "It holds its journals; by default it is that of [journal].")
];

const TEMPORARY_STORE: &[Key] =
    &[("directory", Path, "It holds ferrymq-temp."), LIMIT, LIMIT_PERCENT, DISK_SIZE];

const ADMIN_USER: &[Key] = &[
    ("name", Text, "The name to log in with."),
    ("password", Text, "Plain, or an Argon2 hash."),
    ("role", Choice(&["viewer", "admin"]), "A viewer sees everything, and changes nothing."),
];

const ADMIN: &[Key] = &[
    ("admin_roles", Texts, "Users of a [[login]] who have one of these may change anything."),
    ("viewer_roles", Texts, "Those who have one of these may look."),
    ("allow", Texts, "The only IP addresses or ranges that may log in, such as 10.0.0.0/8."),
    ("deny", Texts, "Those that may not, even if they are allowed."),
    ("address", Text, "HOST:PORT, an https:// URI, or off."),
    ("message_api", Switch, "Serves Classic's /api/message, which sends and consumes."),
];

const LIFECYCLE: &[Key] = &[
    ("start_in_background", Switch, "Whether a start returns before the broker is ready."),
    ("stop_on_signal", Switch, "Whether SIGTERM and SIGINT stop the broker first."),
    ("exit_code", Number, "The process exits with it once the broker has stopped."),
    ("shutdown_wait_ms", Number, "How long a stop serves its clients; -1 is until they leave."),
];

const WATCHDOG: &[Key] = &[
    ("enabled", Switch, "It is on if the table is there."),
    ("timeout_ms", Number, "How long the threads and the journal may take to answer."),
    ("check_period_ms", Number, "The time between checks; half the timeout by default."),
    ("when_stuck", Choice(&["log", "shutdown", "halt"]), "With halt, the process exits with 70."),
];

const FAILOVER: &[Key] = &[
    ("role", Choice(&["peer", "primary", "backup"]), "A backup leaves the lock to a primary."),
    ("max_wait_ms", Number, "How long a start waits for the lock; -1 is for ever."),
    ("restart", Switch, "Whether a broker that loses the lock becomes a standby, or exits."),
    ("allow_failback", Switch, "Whether an active backup hands over to a primary."),
    ("restart_after_failback", Switch, "Whether it then becomes a standby, or stops."),
    ("on_stop", Switch, "Whether a backup takes over when this broker is stopped on purpose."),
    ("check_period_ms", Number, "How often an idle broker checks its file's lock."),
    ("own_url", Text, "Where Core clients reach this broker."),
    ("partner_url", Text, "Where they reach the other."),
];

const ADVISORIES: &[Key] = &[
    ("enabled", Switch, "Whether they are sent."),
    ("anonymous_producers", Switch, "Also for producers that name no destination."),
];

const SCHEDULER: &[Key] = &[
    ("enabled", Switch, "With false, the AMQ_SCHEDULED_ properties are ignored."),
    ("max_repeats", Number, "The most repeats that a message may ask for."),
];

pub(super) const TLS: &[Key] = &[
    ("key_store", Path, "The broker's key and certificates, as JKS, PKCS#12 or PEM."),
    ("key_store_password", Text, "The key store's password."),
    ("private_key", Path, "A PEM file with the key, if the key store has only certificates."),
    ("key_password", Text, "The key's password, if it is not the store's."),
    ("key_alias", Text, "Which key to use, if the store has several."),
    ("trust_store", Path, "The certificates of clients, or of their authorities."),
    ("trust_store_password", Text, "The trust store's password."),
    ("revocation_list", Path, "The lists of revoked certificates, as PEM or DER."),
];

const LISTENER: &[Key] = &[
    ("name", Text, "A unique name, for the log."),
    ("uri", Text, "SCHEME://HOST:PORT?OPTION=VALUE"),
];

const USER_LIMIT: &[Key] = &[
    ("user", Text, "Without it, every user, as far as an entry of its own does not say."),
    ("max_connections", Number, "Connections, of all protocols together."),
    ("max_sessions", Number, "Sessions. A connection without any counts as one."),
    ("max_queues", Number, "Queues and subscriptions that it has created, temporary ones too."),
];

const LOG: &[Key] = &[
    ("format", Choice(&["text", "json"]), "Lines for people, or a JSON object on each line."),
    ("level", Choice(&["error", "warn", "info", "debug"]), "The least that is worth a line."),
    ("directory", Path, "Where ferrymq.log goes; by default an instance's log, or else nowhere."),
    ("file_size", Size, "The size at which a new file is begun."),
    ("file_count", Number, "How many files are kept, with the one that is being written."),
    ("audit", Switch, "Keeps the whole audit log, in audit.log if there is a directory."),
];
