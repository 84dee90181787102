//! The keys of logins and rights.

use super::Kind::{Choice, Number, Path, Switch, Text, Texts};
use super::{Key, Table, repeated, single};

pub(super) const TABLES: &[Table] = &[
    repeated("login", "A login module. With any, each client must log in.", LOGIN),
    repeated("login.user", "One user of a module of the type users.", USER),
    single("login.jwt", "The bearer tokens that a module of the type jwt accepts.", JWT),
    single("secrets", "With this table, a value may be written ENC(…).", SECRETS),
    single("rights", "With this table, what no rule grants is denied.", RIGHTS),
    repeated("rights.rule", "The roles that have each right. * is every user.", RULE),
];

const LOGIN: &[Key] = &[
    (
        "type",
        Choice(&["users", "passwords", "certificates", "subjects", "jwt", "ldap", "guest"]),
        "Where its users come from.",
    ),
    (
        "control",
        Choice(&["sufficient", "required", "requisite", "optional"]),
        "As in JAAS. By default, sufficient.",
    ),
    ("for_certificates", Switch, "A client with a certificate gets only the modules with this."),
    (
        "for_admin",
        Switch,
        "For the admin port instead of clients. It then asks only those with this.",
    ),
    ("users_file", Path, "Each line is user = password, or user = subject."),
    ("roles_file", Path, "Each line is role = user,user."),
    ("reload", Switch, "Whether both are read again when they change."),
    ("encryption", Text, "What ENC(…) holds, if not a hash: mask, or an algorithm of Jasypt."),
    ("encryption_key", Text, "By default, the one in ActiveMQ's environment variable."),
    ("user_base", Text, "Where in LDAP the users are."),
    ("user_filter", Text, "Finds the user named {0}. Without it, the name is the user's DN."),
    ("user_subtree", Switch, "Whether users may be further down than the base's children."),
    ("user_role_attribute", Text, "Each of its values in the user's entry is a role."),
    ("user_role_part", Text, "Those values are DNs, and their parts of this type are the roles."),
    ("role_base", Text, "Where in LDAP the roles are."),
    ("role_filter", Text, "Finds the roles of the user with the DN {0} and the name {1}."),
    ("role_subtree", Switch, "Whether roles may be further down than the base's children."),
    ("role_attribute", Text, "It holds a role's names. Without it, the role's DN is its name."),
    ("first_role_name", Switch, "Only the first of those names counts."),
    ("nested_role_filter", Text, "Finds the roles of which the role with the DN {0} is a member."),
    ("check_password", Switch, "Otherwise the LDAP module only lends roles."),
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

const JWT: &[Key] = &[
    (
        "issuer",
        Text,
        "The iss of a token. Without other keys, it is asked for them by OpenID Connect.",
    ),
    ("audience", Texts, "A token's aud must have one of these. * is any."),
    ("user_claim", Texts, "The first of these that a token has names the user. By default, sub."),
    ("roles_claim", Texts, "The claims with roles. A dot leads into an object."),
    ("role_mapping", Texts, "Each is ROLE IN TOKEN=ROLE. Other roles keep their names."),
    ("required_claims", Texts, "Those that a token must have, besides iss and exp."),
    ("clock_skew_ms", Number, "How far the issuer's clock may be off."),
    ("keys_file", Path, "A JWK set, or public keys or certificates in PEM."),
    ("secret", Text, "For HS256 and its relatives, of at least 32 bytes."),
    ("keys_url", Text, "Where a JWK set is fetched from."),
    ("trust_store", Path, "Whom to trust for a fetch, in place of the system's authorities."),
    ("refresh_period_ms", Number, "How often keys are fetched."),
    ("retry_pause_ms", Number, "The least time before a fetch after a failure, or for a new key."),
    ("timeout_ms", Number, "How long one request for keys may take."),
];

const SECRETS: &[Key] = &[
    ("encryption", Text, "mask, or an algorithm of Jasypt."),
    ("key_variable", Text, "The environment variable with the key. By default, ActiveMQ's."),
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
