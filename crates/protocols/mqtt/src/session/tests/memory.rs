//! What sessions may take of the broker's memory.

use ferrymq_broker::BrokerSettings;
use ferrymq_transport::Status;

use super::Rig;
use crate::codec::Version;

fn with_limit(memory_limit_bytes: u64) -> Rig {
    Rig::with(Version::V5, "", BrokerSettings { memory_limit_bytes, ..Default::default() })
}

#[test]
fn the_state_of_sessions_is_counted_and_capped() {
    let mut rig = with_limit(1 << 20);
    let filters = Vec::from_iter((0..300).map(|it| format!("{it:01000}"))).join(" ");
    rig.check(&[("b: connect keep; sub t@1", "b: connack, suback 1")]);
    let heard = rig.step(&format!("connect keep; sub {filters}; disconnect"));
    assert_eq!(heard.matches(" 97").count(), 69);
    rig.step("crash");
    assert!(rig.endpoint.broker.memory_used_bytes() >= 256 << 10);
    rig.check(&[
        ("b: connect keep; sub u", "b: connack present, suback 97"),
        ("p: pub u x qos=2", "p: pubrec 1 0x97"),
        ("p: pub t 1 qos=1; pub t 2 qos=1", "b: t 1 qos=1 id=1 | p: puback 1, puback 1"),
        ("b: puback 1", "b: t 2 qos=1 id=2"),
        ("connect", "connack"),
        ("b: sub u", "b: suback 0"),
    ]);
    assert!(rig.endpoint.broker.memory_used_bytes() < 10_000);
}

#[test]
fn copies_of_retained_messages_are_capped_across_connections() {
    let mut rig = with_limit(4 << 20);
    let sends = Vec::from_iter((0..1000).map(|it| format!("pub r/{it} x qos=1 retain")));
    rig.step(&format!("p: {}", sends.join("; ")));
    let is_refused = |number: &u32| {
        rig.step(&format!("s{number}: connect as=s{number} window=1; sub r/#@1"))
            .contains("suback 97")
    };
    assert!((0..40).find(is_refused).is_some_and(|number| number > 5));
    assert!(rig.endpoint.broker.memory_used_bytes() < 3 << 20);
    rig.check(&[("sub u/# r/1", "suback 0 0, r/1 x retain")]);
}

/// A message of 16 KiB fills the queue of `a`, which has one in flight.
fn own_subscriber() -> Rig {
    let settings =
        BrokerSettings { queue_memory_limit_bytes: Some(16 << 10), ..Default::default() };
    let mut rig = Rig::with(Version::V5, "", settings);
    rig.check(&[
        ("connect window=1; sub t@1", "connack, suback 1"),
        ("pub t 1 qos=1", "puback 1, t 1 qos=1 id=1"),
    ]);
    rig
}

#[test]
fn a_client_that_fills_its_own_subscription_is_still_heard() {
    let mut rig = own_subscriber();
    let flood = ["pub t x*100000 qos=1"; 10].join("; ");
    let heard = rig.step(&format!("{flood}; puback 1"));
    assert!(heard.ends_with("t (100000 bytes) qos=1 id=2"), "{heard}");
    let rest = String::from_iter((2..12).map(|id| rig.step(&format!("puback {id}"))));
    assert_eq!((heard + &rest).matches("puback 1").count(), 10);
    rig.check(&[("depth", "t=0")]);
}

#[test]
fn a_client_that_floods_itself_without_end_is_refused() {
    let mut rig = own_subscriber();
    let heard = rig.step(&["pub t x*1000000 qos=1"; 20].join("; "));
    assert_eq!(heard.matches("puback 1 0x97").count(), 2);
    assert_eq!(rig.connection("a").status(), Status::Reading);
}

#[test]
fn a_resumed_session_does_not_load_a_backlog_in_place_of_what_another_has_taken() {
    let mut rig = with_limit(8 << 20);
    let publish =
        |payload| format!("p: {}", vec![format!("pub t {payload} qos=1"); 100].join("; "));
    rig.check(&[("connect keep; sub $share/g/t@1", "connack, suback 1")]);
    rig.step(&publish("x"));
    rig.step("drop");
    assert_eq!(rig.step("b: sub $share/g/t@0").matches("t x").count(), 100);
    rig.step("b: drop");
    rig.step(&publish("x*200000"));

    rig.check(&[("a2: connect keep window=1", "a2: connack present, t (200000 bytes) qos=1 id=1")]);
    let used_bytes = rig.endpoint.broker.memory_used_bytes();
    assert!(used_bytes < 8 << 20, "{used_bytes}");
    let rest = String::from_iter((1..=100).map(|id| rig.step(&format!("a2: puback {id}"))));
    assert_eq!(rest.matches("200000 bytes").count(), 99);
    rig.check(&[("p: pub t last qos=1", "a2: t last qos=1 id=101 | p: puback 1")]);
}
