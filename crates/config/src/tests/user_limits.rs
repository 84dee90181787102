//! The limits on users and connections, the audit log, and which `bootstrap.xml` counts.

use ferrymq_broker::Quota::{Connections, Queues, Sessions};
use ferrymq_login::UserSource;

use super::*;

const BOOTSTRAP: (&str, &str) =
    ("etc/bootstrap.xml", "<broker><jaas-security domain='open'/></broker>");
const LOGIN: (&str, &str) = (
    "etc/login.config",
    "open { org.apache.activemq.artemis.spi.core.security.jaas.GuestLoginModule required; };
     shut { org.apache.activemq.artemis.spi.core.security.jaas.ExternalCertificateLoginModule required; };",
);
const LIMITS: &str = "<resource-limit-settings>
    <resource-limit-setting match='a'><max-connections>5</max-connections><max-queues>-1</max-queues></resource-limit-setting>
    <resource-limit-setting match='b'><max-sessions>0</max-sessions></resource-limit-setting></resource-limit-settings>";

fn secured(children: &str) -> String {
    let acceptors = "<acceptors><acceptor name='a'>tcp://localhost:1</acceptor></acceptors>";
    format!("<configuration><core>{children}{acceptors}</core></configuration>")
}

#[test]
fn a_users_entry_wins_over_the_usual_one_key_by_key() {
    let entries = "[[user_limit]]\nmax_connections = 2\nmax_queues = 3\n\
                   [[user_limit]]\nuser = 'a'\nmax_queues = -1\nmax_sessions = 4\n";
    let text = format!("login_timeout_ms = 7\n[[login]]\ntype = 'guest'\n{entries}");
    let settings = loaded(toml(&text)).config.broker;
    let of = |user| [Connections, Sessions, Queues].map(|it| settings.user_limits.of(user, it));
    assert_eq!([of("a"), of("b")], [[Some(2), Some(4), None], [Some(2), None, Some(3)]]);
    assert_eq!(settings.login_timeout_ms, 7);
    check(toml(entries), &["refused … nobody logs in"]);
    check(
        toml(&format!("{text}[[user_limit]]\nuser = 'a'")),
        &["warning … replaces the earlier limits of `a`"],
    );
}

#[test]
fn artemis_limits_sessions_by_either_name_and_only_with_security() {
    let neighbours =
        &[BOOTSTRAP, LOGIN, ("etc/broker.properties", "resourceLimitSettings.b.maxQueues=6")];
    let limits = loaded(Case { neighbours, ..file("etc/broker.xml", secured(LIMITS)) })
        .config
        .broker
        .user_limits;
    let of = |user| [Connections, Sessions, Queues].map(|it| limits.of(user, it));
    assert_eq!(
        ["a", "b", "c"].map(of),
        [[None, Some(5), None], [None, Some(0), Some(6)], [None; 3]]
    );
    check(core(LIMITS), &["notice … security is off"; 2]);
}

#[test]
fn a_connector_limits_each_of_its_connections() {
    let case = xml("<broker><transportConnectors><transportConnector \
        uri='tcp://localhost:1?maximumSessionsAllowedPerConnection=3' \
        maximumConsumersAllowedPerConnection='1' maximumProducersAllowedPerConnection='2147483647'/>\
        </transportConnectors></broker>");
    let it = loaded(case).config.listeners[0].socket.allowance;
    assert_eq!([it.consumers, it.producers, it.sessions], [Some(1), None, Some(3)]);
}

#[test]
fn classics_property_turns_the_audit_log_on() {
    let audits = |properties| loaded(Case { properties, ..broker("", "") }).config.log.audits;
    assert!(audits(&[("org.apache.activemq.audit", "true")]));
    assert!(!audits(&[("org.apache.activemq.audit", "false")]));
}

#[test]
fn the_logins_are_those_of_the_bootstrap_file_that_was_named() {
    let named = "<broker><jaas-security domain='shut'/><server configuration='file:etc/broker.xml'/></broker>";
    let neighbours = Vec::leak(vec![BOOTSTRAP, LOGIN, ("etc/broker.xml", &*secured("").leak())]);
    let security = loaded(Case { neighbours, ..file("etc/strict.xml", named) }).config.security;
    assert_eq!(security.unwrap().login.modules[0].source, UserSource::Subjects);
}
