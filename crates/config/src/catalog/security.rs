//! The keys of logins and rights.

use super::Kind::{Choice, Path, Switch, Text, Texts};
use super::{Key, Table, repeated, single};

pub(super) const TABLES: &[Table] = &[
    repeated("login", "A login module. With any, each client must log in.", LOGIN),
    repeated("login.user", "One user of a module of the type users.", USER),
    single("rights", "With this table, what no rule grants is denied.", RIGHTS),
    repeated("rights.rule", "The roles that have each right. * is every user.", RULE),
];

const LOGIN: &[Key] = &[
    (
        "type",
        Choice(&["users", "passwords", "certificates", "subjects", "guest"]),
        "Where its users come from.",
    ),
    (
        "control",
        Choice(&["sufficient", "required", "requisite", "optional"]),
        "As in JAAS. By default, sufficient.",
    ),
    ("for_certificates", Switch, "A client with a certificate gets only the modules with this."),
    ("users_file", Path, "Each line is user = password, or user = subject."),
    ("roles_file", Path, "Each line is role = user,user."),
    ("reload", Switch, "Whether both are read again when they change."),
    ("encryption", Text, "What ENC(…) holds, if not a hash: mask, or an algorithm of Jasypt."),
    ("encryption_key", Text, "By default, the one in ActiveMQ's environment variable."),
    ("lend_roles", Switch, "Users of earlier modules also get their roles from this one."),
    ("name", Text, "The user that a guest becomes."),
    ("roles", Texts, "A guest's roles."),
    (
        "admits",
        Choice(&["without_credentials", "without_password", "anyone"]),
        "Which clients become guests.",
    ),
];

const USER: &[Key] = &[
    ("name", Text, "The name to log in with."),
    ("password", Text, "Plain, or an Argon2 hash."),
    ("roles", Texts, "The user's roles."),
];

const RIGHTS: &[Key] = &[
    ("first_rule_wins", Switch, "Otherwise all rules that cover a destination add up."),
    ("guard_subscriptions", Switch, "A subscription takes the rights to create and delete queues."),
    ("address_wildcards", Switch, "Rules use the wildcards of addresses, and not * and >."),
];

const RULE: &[Key] = &[
    ("address", Texts, "Queues and topics, by name or wildcard, or one address::queue."),
    ("queue", Texts, "Likewise, only queues."),
    ("topic", Texts, "Likewise, only topics."),
    ("temporary", Switch, "All temporary destinations, which no other rule then covers."),
    ("send", Texts, "May send."),
    ("consume", Texts, "May consume and subscribe."),
    ("browse", Texts, "May browse."),
    ("manage", Texts, "May send requests, if this is the management address."),
    ("admin", Texts, "Have each of the following."),
    ("create_address", Texts, "May create the address."),
    ("delete_address", Texts, "May delete it."),
    ("create_durable_queue", Texts, "May create a durable queue on it."),
    ("delete_durable_queue", Texts, "May delete one."),
    ("create_non_durable_queue", Texts, "May create a non-durable or temporary queue on it."),
    ("delete_non_durable_queue", Texts, "May delete one."),
];
