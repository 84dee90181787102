//! The keys of LDAP servers, and of the rights in them.

use super::Kind::{Choice, Number, Switch, Text, Texts};
use super::broker::TLS;
use super::{Key, Table, single};

const STORES: &str = "The stores for ldaps://. By default, the machine's authorities are trusted.";

pub(super) const TABLES: &[Table] = &[
    single("login.server", "The server of a module of the type ldap.", SERVER),
    single("login.server.tls", STORES, TLS),
    single("rights.ldap", "Further rules, which are read from LDAP.", RIGHTS),
    single("rights.ldap.server", "The server that has them.", SERVER),
    single("rights.ldap.server.tls", STORES, TLS),
];

const SERVER: &[Key] = &[
    ("url", Texts, "ldap://HOST:PORT or ldaps://HOST:PORT. Further ones are replicas."),
    ("bind_dn", Text, "Who searches. Without one, searches are anonymous."),
    ("bind_password", Text, "Its password."),
    ("connect_timeout_ms", Number, "For each server, with its TLS handshake."),
    ("read_timeout_ms", Number, "For each request."),
    ("refresh_ms", Number, "How often roles or rights are read again."),
    ("outage_limit_ms", Number, "How long they stay in force while they cannot be read."),
];

const RIGHTS: &[Key] = &[
    ("layout", Choice(&["patterns", "names", "addresses"]), "How entries stand for rights."),
    ("queue_base", Text, "Above the queues' entries. With names, one's own DN, with {0}."),
    ("topic_base", Text, "Likewise for topics."),
    ("temporary_base", Text, "The entry for all temporary destinations."),
    ("advisory_base", Text, "With names, the entry for all advisory topics."),
    ("address_base", Text, "With addresses, two levels above their entries."),
    ("read", Text, "The filter that finds a permission to read. With addresses, its name."),
    ("write", Text, "Likewise, to send."),
    ("admin", Text, "Likewise, to create and delete."),
    ("filter", Text, "With addresses, the filter that finds all permissions."),
    ("member_attribute", Text, "It lists who has a permission."),
    ("subtree", Switch, "With names, whether permissions further below an entry count."),
    ("look_up_members", Switch, "With patterns, a member's entry tells what it is, and its name."),
    ("group_class", Text, "The object class of a member that is a role."),
    ("group_attribute", Text, "It holds that role's name."),
    ("user_class", Text, "The object class of a member that is one user."),
    ("user_attribute", Text, "It holds that user's name."),
    ("admins_manage", Switch, "With addresses, admin includes manage."),
    ("readers_create_queues", Switch, "With addresses, read includes creating queues."),
];
