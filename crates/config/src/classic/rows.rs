//! The rows and reasons that many of Classic's tables share.

use crate::rules::Fate::{self, NotNeeded, Refused};
use crate::rules::JAVA_CODE;
use crate::setting::{Outcome, Setting};

pub(super) const NO_JMX: &str = "Jolokia on the admin port replaces JMX";
pub(super) const THREADS: &str = "it tunes the JVM's threads";

pub(super) const NETWORKS: &str =
    "networks of brokers are still to be built; remove it if this broker can work alone";
pub(super) const REPLICATION: &str =
    "replication is still to be built; let a standby share the store, or run one broker";

type Row<Action> = (&'static str, Fate<Action>);

/// In a list. A `<bean>` of one of ActiveMQ's classes has become its element by now.
pub(super) const fn own_class<Action>() -> Row<Action> {
    java("bean")
}

/// For properties that take an object for which ActiveMQ has no element.
pub(super) const fn java<Action>(names: &'static str) -> Row<Action> {
    (names, Refused(JAVA_CODE))
}

/// For attributes whose children of the same names have the fates.
pub(super) const fn elements<Action>(names: &'static str) -> Row<Action> {
    (names, Refused("it takes no text; write it as an element, or give a bean's id as #ID"))
}

/// The schema lists every setter, including those that only the broker calls.
pub(super) const fn wiring<Action>(names: &'static str) -> Row<Action> {
    (names, NotNeeded("ActiveMQ sets it by itself as it starts"))
}

pub(super) const fn temporary<Action>() -> Row<Action> {
    ("tempQueue tempTopic", Refused("only a connection makes temporary destinations; remove it"))
}

/// For a setting of which only ActiveMQ's default is built.
pub(super) fn only(setting: &Setting, default: &str) -> Outcome {
    if setting.text.trim().eq_ignore_ascii_case(default) {
        return Ok(());
    }
    Err(setting.invalid(format_args!("is not supported yet; set it to {default}, or remove it")))
}
