//! The keys of the address model. Times are in milliseconds, and -1 is none, as in `broker.xml`.

use super::Kind::{Choice, Factor, Number, Size, Switch, Text, Texts};
use super::{Key, Kind, Table, repeated, single};

pub(super) const TABLES: &[Table] = &[
    single("wildcards", "The wildcards in addresses.", WILDCARDS),
    repeated("address", "An address that is created at the start.", ADDRESS),
    repeated("address.queue", "One of its queues.", QUEUE),
    single("address_defaults", "What holds where no address setting says.", DEFAULTS),
    repeated("address_setting", "Each key comes from the most specific match.", SETTING),
    repeated("divert", "Sends an address's messages to another, too or instead.", DIVERT),
];

const ROUTING: Kind = Choice(&["anycast", "multicast"]);

const WILDCARDS: &[Key] = &[
    ("enabled", Switch, "The same as routing_enabled."),
    ("routing_enabled", Switch, "With false, no queue's address is a wildcard."),
    ("delimiter", Text, "The character between words."),
    ("any_words", Text, "The character for any number of words."),
    ("single_word", Text, "The character for one word."),
];

const ADDRESS: &[Key] =
    &[("name", Text, "Its name."), ("routing_type", Texts, "anycast, multicast, or both.")];

const QUEUE: &[Key] = &[
    ("name", Text, "No other queue has it."),
    ("address", Text, "Another address than the one above it."),
    ("routing_type", ROUTING, "By default, the address's first."),
    ("filter", Text, "It gets only the messages that match."),
    ("durable", Switch, "Whether it and its messages outlast a restart."),
    ("last_value", Switch, "Keeps the newest message for each _AMQ_LVQ_NAME."),
    ("last_value_key", Text, "Or for each value of this property."),
    ("max_consumers", Number, "The most consumers at once."),
    ("purge_on_no_consumers", Switch, "It holds nothing while it has no consumer."),
    ("exclusive", Switch, "One consumer at a time gets the messages."),
    ("non_destructive", Switch, "Consuming removes nothing."),
    ("ring_size", Number, "Beyond this many messages, the oldest go."),
    ("enabled", Switch, "With false, it takes no new message."),
    ("consumers_before_dispatch", Number, "Dispatch waits for this many consumers."),
    ("delay_before_dispatch", Number, "But no longer than this."),
    ("group_rebalance", Switch, "A new consumer frees every message group."),
    ("group_rebalance_pause_dispatch", Switch, "Dispatch then waits for what is in flight."),
    ("group_buckets", Number, "Groups are assigned in this many sets."),
    ("group_first_key", Text, "The property that marks a group's first message."),
];

const DEFAULTS: &[Key] = &[
    ("preset", Choice(&["ferrymq", "artemis"]), "artemis gives the defaults of a broker.xml."),
    ("expiry_period_ms", Number, "How often to look for expired messages."),
    ("id_cache_size", Number, "How many duplicate ids an address remembers."),
];

const AS_IN_QUEUE: &str = "For each queue that does not say.";
const RATE_UNITS: Kind = Choice(&[
    "messages_per_second",
    "messages_per_minute",
    "messages_per_hour",
    "messages_per_day",
]);

const SETTING: &[Key] = &[
    ("match", Text, "The addresses that it is for, with wildcards."),
    ("dead_letter_address", Text, "Where messages go that cannot be delivered."),
    ("auto_create_dead_letter_resources", Switch, "Each address gets a queue there."),
    ("dead_letter_queue_prefix", Text, "Goes before the address in that queue's name."),
    ("dead_letter_queue_suffix", Text, "Goes after it."),
    ("expiry_address", Text, "Where expired messages go."),
    ("auto_create_expiry_resources", Switch, "Each address gets a queue there."),
    ("expiry_queue_prefix", Text, "Goes before the address in that queue's name."),
    ("expiry_queue_suffix", Text, "Goes after it."),
    ("min_expiry_delay", Number, "The shortest that a message lives."),
    ("max_expiry_delay", Number, "The longest that a message lives."),
    ("expiry_delay", Number, "The life of a message that has no expiry."),
    ("no_expiry", Switch, "No message expires."),
    ("max_delivery_attempts", Number, "After this many, a message is a dead letter."),
    ("redelivery_delay", Number, "The wait before a message is delivered again."),
    ("redelivery_delay_multiplier", Factor, "Each wait is this many times the one before."),
    ("max_redelivery_delay", Number, "The longest wait."),
    ("redelivery_collision_avoidance_factor", Factor, "How much a wait varies, from 0 to 1."),
    ("send_to_dla_on_no_route", Switch, "A message that no queue takes is a dead letter."),
    ("address_full_policy", Choice(&["page", "block", "fail", "drop"]), "For a full address."),
    ("max_size_bytes", Size, "It is full at this size."),
    ("max_size_messages", Number, "Or with this many messages."),
    ("page_limit_bytes", Size, "With page: the most that it holds in all."),
    ("page_limit_messages", Number, "With page: the most messages that it holds."),
    ("page_full_policy", Choice(&["fail", "drop"]), "What happens beyond those."),
    ("disk_full_policy", Choice(&["block", "fail", "drop"]), "What happens when the disk is full."),
    ("slow_consumer_threshold", Number, "A consumer below this rate is slow."),
    ("slow_consumer_threshold_measurement_unit", RATE_UNITS, "The unit of that rate."),
    ("slow_consumer_check_period", Number, "The seconds over which it is measured."),
    ("slow_consumer_policy", Choice(&["notify", "kill"]), "What becomes of a slow consumer."),
    ("auto_create_addresses", Switch, "An address is created when a client names it."),
    ("auto_create_queues", Switch, "A queue is created when a client names it."),
    ("auto_delete_addresses", Switch, "Such an address goes when it has no queue."),
    ("auto_delete_addresses_delay", Number, "After this long."),
    ("auto_delete_addresses_skip_usage_check", Switch, "Even if it never had a queue."),
    ("auto_delete_queues", Switch, "Such a queue goes when it has no consumer."),
    ("auto_delete_created_queues", Switch, "So does one that was defined."),
    ("auto_delete_queues_delay", Number, "After this long."),
    ("auto_delete_queues_message_count", Number, "Unless it has more messages than this."),
    ("auto_delete_queues_skip_usage_check", Switch, "Even if it never had a consumer."),
    ("default_address_routing_type", ROUTING, "For an address whose client names none."),
    ("default_queue_routing_type", ROUTING, "For a queue whose client names none."),
    ("default_consumer_window_size", Size, "Replaces a Core consumer's default window."),
    ("last_value_queue", Switch, "The same as default_last_value_queue."),
    ("default_last_value_queue", Switch, AS_IN_QUEUE),
    ("default_last_value_key", Text, AS_IN_QUEUE),
    ("default_max_consumers", Number, AS_IN_QUEUE),
    ("default_purge_on_no_consumers", Switch, AS_IN_QUEUE),
    ("default_exclusive_queue", Switch, AS_IN_QUEUE),
    ("default_non_destructive", Switch, AS_IN_QUEUE),
    ("default_ring_size", Number, AS_IN_QUEUE),
    ("default_consumers_before_dispatch", Number, AS_IN_QUEUE),
    ("default_delay_before_dispatch", Number, AS_IN_QUEUE),
    ("default_group_rebalance", Switch, AS_IN_QUEUE),
    ("default_group_rebalance_pause_dispatch", Switch, AS_IN_QUEUE),
    ("default_group_buckets", Number, AS_IN_QUEUE),
    ("default_group_first_key", Text, AS_IN_QUEUE),
    ("retroactive_message_count", Number, "How many earlier messages a new queue gets."),
    ("id_cache_size", Number, "How many duplicate ids an address remembers."),
    ("config_delete_queues", Choice(&["off", "force"]), "For a queue that leaves the file."),
    ("config_delete_addresses", Choice(&["off", "force"]), "For an address that leaves the file."),
    ("config_delete_diverts", Choice(&["off", "force"]), "Diverts always follow the file."),
    ("enable_ingress_timestamp", Switch, "Marks each message with its time of arrival."),
];

const DIVERT: &[Key] = &[
    ("name", Text, "For whoever reads the file."),
    ("address", Text, "Whose messages it takes; it may have wildcards."),
    ("forwarding_address", Text, "Where they go, with commas between several."),
    ("routing_name", Text, "The diverts of an address that have the same take turns."),
    ("filter", Text, "It takes only the messages that match."),
    ("exclusive", Switch, "What it takes does not reach the address's own queues."),
    ("routing_type", Choice(&["strip", "pass", "anycast", "multicast"]), "At the new address."),
];
