//! The keys for policies, routing rules and plugins.

use super::Kind::{Choice, Factor, Number, Path, Size, Switch, Text, Texts};
use super::broker::{FAIL_AFTER, WHEN_FULL};
use super::{Key, Kind, Table, repeated, single};

pub(super) const TABLES: &[Table] = &[
    repeated("policy", "How destinations behave. The first that covers one applies.", POLICY),
    single("policy.slow_consumers", "When a slow consumer is closed.", SLOW_CONSUMERS),
    single("policy.advisories", "Further events that have advisories.", ADVISORIES),
    single("policy.dead_letters", "Where messages go that cannot be delivered.", DEAD_LETTERS),
    repeated("virtual_topic", "Queues that get what is sent to a topic.", VIRTUAL_TOPIC),
    repeated("composite", "A destination that forwards to others.", COMPOSITE),
    repeated("composite.forward", "One destination that it forwards to.", FORWARD),
    repeated("mirror", "A topic for each queue, which gets a copy of its messages.", MIRROR),
    repeated(
        "plugin",
        "A built-in plugin or a WebAssembly module. They see a message in this order.",
        PLUGIN,
    ),
    repeated("plugin.policy", "For redelivery: the first that covers a destination.", REDELIVERY),
];

const QUEUE: Key = ("queue", Text, "The queues that it is for: names or wildcards, with commas.");
const TOPIC: Key = ("topic", Text, "The topics that it is for: names or wildcards, with commas.");
const TEMPORARY_QUEUES: Key = ("temporary_queues", Switch, "It is for temporary queues.");
const TEMPORARY_TOPICS: Key = ("temporary_topics", Switch, "It is for temporary topics.");

const POLICY: &[Key] = &[
    QUEUE,
    TOPIC,
    TEMPORARY_QUEUES,
    TEMPORARY_TOPICS,
    ("prioritized", Switch, "Delivers by priority first."),
    ("strict_order_dispatch", Switch, "Fills the oldest consumer before the next."),
    ("all_consumers_exclusive", Switch, "One consumer at a time gets the messages."),
    ("consumer_priority", Switch, "Whether consumers' priorities count."),
    ("consumers_before_dispatch", Number, "Dispatch waits for this many consumers."),
    ("time_before_dispatch_ms", Number, "Or for this long after the first came."),
    ("expiry_period_ms", Number, "How often to look for expired messages."),
    ("queue_prefetch", Number, "Replaces a queue consumer's default prefetch."),
    ("browser_prefetch", Number, "Replaces a browser's default prefetch."),
    ("topic_prefetch", Number, "Replaces a subscriber's default prefetch."),
    ("durable_topic_prefetch", Number, "Replaces a durable subscriber's default prefetch."),
    ("memory_limit", Size, "The most memory that one queue may take."),
    ("flow_control", Switch, "With false, only the broker's limit holds producers back."),
    WHEN_FULL,
    FAIL_AFTER,
    ("use_temporary_store", Switch, "Whether a non-persistent backlog may go to disk."),
    ("pending_limit", Number, "How many messages may wait for a subscriber."),
    ("pending_limit_multiplier", Factor, "That limit, as a multiple of its prefetch."),
    ("evict_lowest_priority", Switch, "Beyond the limit, the lowest priority goes first."),
    ("evict_by_property", Text, "Beyond the limit, keeps the newest of each value."),
    ("history_messages", Number, "How many messages a topic keeps for late subscribers."),
    ("history_size", Size, "Or how many bytes of them."),
    ("history_age_ms", Number, "Or for how long."),
    ("always_retroactive", Switch, "Every new subscriber gets the history."),
    ("inactive_timeout_ms", Number, "Removes a destination that is unused for this long."),
    ("max_delivery_attempts", Number, "After this many, a message is a dead letter."),
];

const SLOW_CONSUMERS: &[Key] = &[
    ("detect", Choice(&["backlog", "silence"]), "What makes a consumer slow."),
    ("silence_ms", Number, "How long it may acknowledge nothing."),
    ("spare_idle", Switch, "One that has nothing to acknowledge is not slow."),
    ("check_period_ms", Number, "How often to look."),
    ("max_duration_ms", Number, "It is closed once it has been slow this long."),
    ("max_count", Number, "Or this often."),
    ("close_connection", Switch, "Closes its whole connection."),
];

const ADVISORIES: &[Key] = &[
    ("arrived", Switch, "A message has arrived."),
    ("dispatched", Switch, "A message went to a consumer."),
    ("consumed", Switch, "A message was acknowledged."),
    ("evicted", Switch, "A message was dropped for a slow subscriber."),
    ("no_consumers", Switch, "A message found no consumer."),
    ("slow_consumers", Switch, "A consumer is slow."),
    ("fast_producers", Switch, "A producer is held back."),
    ("full", Switch, "The destination is full."),
    ("include_body", Switch, "An advisory about a message has its body."),
];

const QUEUE_OR_TOPIC: Kind = Choice(&["queue", "topic"]);

const DEAD_LETTERS: &[Key] = &[
    ("target", Choice(&["shared", "individual", "discard"]), "One for all, one each, or none."),
    ("queue", Text, "The shared queue."),
    ("topic", Text, "Or a shared topic."),
    ("queue_prefix", Text, "Individual: goes before a queue's name."),
    ("queue_suffix", Text, "Individual: goes after a queue's name."),
    ("topic_prefix", Text, "Individual: goes before a topic's name."),
    ("topic_suffix", Text, "Individual: goes after a topic's name."),
    ("from_queues_to", QUEUE_OR_TOPIC, "Individual: what a queue's dead letters go to."),
    ("from_topics_to", QUEUE_OR_TOPIC, "Individual: what a topic's dead letters go to."),
    ("per_durable_subscriber", Switch, "Individual: one for each durable subscription."),
    ("include_expired", Switch, "Whether expired messages are kept."),
    ("include_non_persistent", Switch, "Whether non-persistent messages are kept."),
    ("time_to_live_ms", Number, "How long a dead letter lives; 0 is for ever."),
];

const VIRTUAL_TOPIC: &[Key] = &[
    TOPIC,
    ("prefix", Text, "Goes before the topic in its queues' names; * is any word."),
    ("suffix", Text, "Goes after it."),
    ("selector_aware", Switch, "A queue gets only what one of its consumers selects."),
    ("rename_destination", Switch, "Consumers see the queue as the destination."),
    ("skip_full_queues", Switch, "A full queue misses the message."),
];

const COMPOSITE: &[Key] = &[
    QUEUE,
    TOPIC,
    ("keep", Choice(&["nothing", "everything", "unforwarded"]), "What it also gets itself."),
];

const FORWARD: &[Key] = &[
    ("queue", Text, "A queue's name."),
    ("topic", Text, "Or a topic's."),
    ("selector", Text, "It gets only the messages that match."),
];

const MIRROR: &[Key] = &[
    ("prefix", Text, "Goes before the queue in the topic's name."),
    ("suffix", Text, "Goes after it."),
    ("include_temporary", Switch, "Temporary queues are mirrored too."),
];

const PLUGIN_TYPES: &[&str] = &[
    "statistics",
    "redelivery",
    "time_stamping",
    "logging",
    "discard_dead_letters",
    "force_persistence",
    "trace_path",
    "destinations",
    "wasm",
];

const PLUGIN: &[Key] = &[
    ("type", Choice(PLUGIN_TYPES), "It decides which other keys apply."),
    ("dead_letter_uncovered", Switch, "redelivery: keeps what no policy covers."),
    ("dead_letter_exhausted", Switch, "redelivery: keeps what has had all its tries."),
    ("default_time_to_live_ms", Number, "time_stamping: for a message that has none."),
    ("max_time_to_live_ms", Number, "time_stamping: the longest that a message lives."),
    ("only_extend", Switch, "time_stamping: never makes a message expire sooner."),
    ("connections", Switch, "logging: connections."),
    ("consumers", Switch, "logging: consumers and their acknowledgements."),
    ("producers", Switch, "logging: producers and their messages."),
    ("transactions", Switch, "logging: transactions."),
    ("internals", Switch, "logging: destinations, dispatch, expiry and dead letters."),
    ("all", Switch, "discard_dead_letters: every one."),
    ("temporary_queues", Switch, "discard_dead_letters: those of temporary queues."),
    ("temporary_topics", Switch, "discard_dead_letters: those of temporary topics."),
    ("patterns", Texts, "discard_dead_letters: regular expressions for names."),
    ("report_interval", Number, "discard_dead_letters: logs a line per this many."),
    ("persistent", Switch, "force_persistence: what every message becomes."),
    ("property", Text, "trace_path: it gets the broker's name."),
    ("file", Path, "destinations: the list of them. wasm: the module."),
    ("name", Text, "wasm: for the log and for errors."),
    ("properties", Kind::Pairs, "wasm: the module's own settings. A variable adds `NAME=VALUE,…`."),
    ("fuel", Number, "wasm: about how many instructions one call may take."),
    ("max_memory", Kind::Size, "wasm: the memory of one instance."),
    ("max_stack", Kind::Size, "wasm: the stack of one instance."),
    ("max_table_entries", Number, "wasm: the table of one instance."),
    ("max_file_size", Kind::Size, "wasm: the module's file."),
    ("instances", Number, "wasm: how many calls may run at once."),
];

const REDELIVERY: &[Key] = &[
    QUEUE,
    TOPIC,
    TEMPORARY_QUEUES,
    TEMPORARY_TOPICS,
    ("max_redeliveries", Number, "How often a message comes back; -1 is no limit."),
    ("first_delay_ms", Number, "The wait before the first time."),
    ("delay_ms", Number, "Each later wait."),
    ("back_off", Factor, "Each wait is this many times the one before."),
    ("max_delay_ms", Number, "The longest that a back-off makes it."),
    ("jitter_percent", Number, "How much a wait varies at random."),
];
