//! A delivery that has begun is finished, whatever becomes of its subscription or its queue.

use ferrymq_broker::{BrokerSettings, Outgoing, Policy, PolicyRule, Scope};
use ferrymq_message::{Destination, Priority};

use super::{Rig, check, check_5};
use crate::codec::{Properties, Qos, Version};
use crate::envelope::Envelope;

/// Each ends the connection `a`.
const BREAKS: [&str; 2] = ["drop", "crash"];

/// MQTT 3.1.1: 3.10.4-3. MQTT 5: 3.10.4-3.
#[test]
fn what_began_before_an_unsubscribe_comes_again_after_a_break() {
    for end in BREAKS {
        check(&[
            ("connect keep; sub t@2 u@1", "connack, suback 2 1"),
            (
                "p: pub t 1 qos=1; pub u 2 qos=1; pub t x*3000000 qos=2",
                "t 1 qos=1 id=1, u 2 qos=1 id=2, t (3000000 bytes) qos=2 id=3 \
                 | p: puback 1, puback 1, pubrec 1",
            ),
            ("unsub t; sub t@1", "unsuback, suback 1"),
            (end, ""),
            ("q: pub t 4 qos=1", "q: puback 1"),
            (
                "a2: connect keep",
                "a2: connack present, t 1 qos=1 id=1 dup, u 2 qos=1 id=2 dup, \
                 t (3000000 bytes) qos=2 id=3 dup, t 4 qos=1 id=4",
            ),
            (
                "a2: puback 1; puback 2; puback 4; pubrec 3; pubcomp 3; disconnect",
                "a2: pubrel 3, closed",
            ),
            ("crash", ""),
            ("connect keep", "connack present"),
            ("depth", "FerryMQ.Unfinished=0 t=0 u=0"),
        ]);
    }
}

#[test]
fn an_unsubscribe_spares_what_waits_to_be_sent_again() {
    check_5(&[
        ("p: pub t 1 qos=1 retain", "p: puback 1"),
        ("connect keep; sub t@1 tag=7", "connack, suback 1, t 1 qos=1 id=1 retain tag=7"),
        (
            "p: pub t 2 qos=1; pub t 3 qos=1",
            "t 2 qos=1 id=2 tag=7, t 3 qos=1 id=3 tag=7 | p: puback 1, puback 1",
        ),
        // Its answer follows a sync, which a delivery of QoS 1 does not wait for.
        ("sub z", "suback 0"),
        ("crash", ""),
        ("connect keep window=1", "connack present, t 1 qos=1 id=1 retain dup tag=7"),
        ("unsub t", "unsuback"),
        ("crash", ""),
        (
            "connect keep window=2",
            "connack present, t 1 qos=1 id=1 retain dup tag=7, t 2 qos=1 id=2 dup tag=7",
        ),
        ("puback 1", "t 3 qos=1 id=3 dup tag=7"),
        ("a2: connect", "disconnect 0x8e, closed | a2: connack"),
        ("depth", ""),
    ]);
}

/// MQTT 5: 4.3.3-7.
#[test]
fn a_message_in_flight_does_not_expire_while_its_client_is_away() {
    check_5(&[
        ("connect keep; sub t@2", "connack, suback 2"),
        (
            "p: pub t 1 qos=1 ttl=2; pub t 2 qos=2 ttl=2",
            "t 1 qos=1 id=1 ttl=2, t 2 qos=2 id=2 ttl=2 | p: puback 1, pubrec 1",
        ),
        ("crash", ""),
        ("p: pub t 3 qos=1 ttl=2", "p: puback 1"),
        // The will tells when the broker's clock has passed the expiry.
        ("w: sub w", "w: suback 0"),
        ("c: connect keep will=w will.delay=3; disconnect reason=4", "c: connack, closed"),
        ("tick-until-heard", "w: w gone"),
        ("connect keep", "connack present, t 1 qos=1 id=1 dup ttl=0, t 2 qos=2 id=2 dup ttl=0"),
    ]);
}

/// MQTT 3.1.1: 4.4.0-1. MQTT 5: 4.4.0-1.
#[test]
fn an_urgent_message_does_not_displace_one_in_flight() {
    for end in BREAKS {
        let policy = Policy { is_prioritized: true, ..Policy::default() };
        let policies = vec![PolicyRule { scope: Scope::Everything, policy }];
        let mut rig =
            Rig::with(Version::V311, "", BrokerSettings { policies, ..Default::default() });
        rig.check(&[
            ("connect keep; sub t@2", "connack, suback 2"),
            ("p: pub t 1 qos=2", "t 1 qos=2 id=1 | p: pubrec 1"),
            (end, ""),
        ]);
        let envelope = Envelope {
            qos: Qos::AtLeastOnce,
            is_retained: false,
            arrived_ms: 1,
            connection: 1,
            number: 1,
            topic: "t",
            client_id: b"",
            amendments: &[],
        };
        let mut message = envelope.seal(Properties::default(), b"urgent");
        message.header.priority = Priority::clamped(9);
        let mut client = rig.endpoint.broker.connect(String::new());
        let route = client.route(&Destination::multicast("t")).unwrap();
        client.send(Outgoing::new(route, message), None).unwrap();
        rig.check(&[(
            "a2: connect keep",
            "a2: connack present, t 1 qos=2 id=1 dup, t urgent qos=1 id=2",
        )]);
    }
}

#[test]
fn a_queue_that_starts_late_does_not_repeat_a_message_of_qos_2() {
    let strategy = "transport.subscriptionStrategy=mqtt-virtual-topic-subscriptions";
    let policy = Policy { time_before_dispatch_ms: 100, ..Policy::default() };
    let policies = vec![PolicyRule { scope: Scope::Everything, policy }];
    let settings = BrokerSettings { policies, ..Default::default() };
    let mut rig = Rig::with(Version::V311, strategy, settings);
    rig.check(&[("connect keep; sub t@2", "connack, suback 2")]);
    if !rig.step("p: pub t 1 qos=2").contains("t 1 qos=2 id=1") {
        rig.check(&[("tick-until-heard", "t 1 qos=2 id=1")]);
    }
    rig.check(&[("drop", ""), ("a2: connect keep", "a2: connack present, t 1 qos=2 id=1 dup")]);
}

/// MQTT 3.1.1: 4.6.0-4. MQTT 5: 4.6.0-4.
#[test]
fn copies_of_one_message_are_finished_each_by_itself() {
    check(&[
        ("connect keep; sub t@2 +@2 #@2", "connack, suback 2 2 2"),
        ("p: pub t x qos=2", "t x qos=2 id=1, t x qos=2 id=2, t x qos=2 id=3 | p: pubrec 1"),
        ("unsub t + #; pubrec 2; pubrec 1", "unsuback, pubrel 2, pubrel 1"),
        ("crash", ""),
        ("connect keep", "connack present, pubrel 2, pubrel 1, t x qos=2 id=3 dup"),
    ]);
}

/// MQTT 5: 4.8.2-4.
#[test]
fn a_groups_message_of_qos_2_waits_for_its_member() {
    for end in BREAKS {
        check(&[
            ("connect keep; sub $share/g/t@2", "connack, suback 2"),
            ("p: pub t 1 qos=2", "t 1 qos=2 id=1 | p: pubrec 1"),
            (end, ""),
            ("b: sub $share/g/t@2", "b: suback 2"),
            ("q: pub t 2 qos=2", "b: t 2 qos=2 id=1 | q: pubrec 1"),
            ("a2: connect keep", "a2: connack present, t 1 qos=2 id=1 dup"),
            ("a2: pubrec 1; pubcomp 1", "a2: pubrel 1"),
            ("depth", "FerryMQ.Unfinished=0 t=0"),
        ]);
    }
}

/// MQTT 5: 4.8.2-5.
#[test]
fn a_groups_message_of_qos_2_ends_with_its_members_session() {
    for (connect, end) in
        ["connect", "connect keep"].into_iter().flat_map(|it| BREAKS.map(|end| (it, end)))
    {
        check(&[
            ("b: connect keep; sub $share/g/t@2; disconnect", "b: connack, suback 2, closed"),
            (&format!("{connect}; sub $share/g/t@2"), "connack, suback 2"),
            ("p: pub t 1 qos=2", "t 1 qos=2 id=1 | p: pubrec 1"),
            (end, ""),
            ("a2: connect", "a2: connack"),
            ("b2: connect keep", "b2: connack present"),
            ("depth", "t=0"),
        ]);
    }
}

#[test]
fn a_groups_message_of_qos_1_keeps_its_id_unless_another_member_takes_it() {
    for end in BREAKS {
        check(&[
            ("connect keep; sub $share/g/t@1", "connack, suback 1"),
            (
                "p: pub t 1 qos=1; pub t 2 qos=1",
                "t 1 qos=1 id=1, t 2 qos=1 id=2 | p: puback 1, puback 1",
            ),
            ("puback 1; sub z", "suback 0"),
            (end, ""),
            ("a2: connect keep", "a2: connack present, t 2 qos=1 id=2 dup"),
            ("b: sub $share/g/t@1", "b: suback 1"),
            ("a2: drop", "b: t 2 qos=1 id=1"),
            ("a3: connect keep", "a3: connack present"),
        ]);
    }
}

/// MQTT 3.1.1: 3.8.4-3. MQTT 5: 3.8.4-4.
#[test]
fn raising_a_subscription_from_qos_0_loses_nothing_and_keeps_the_order() {
    for version in [Version::V311, Version::V5] {
        let mut rig = Rig::new(version);
        rig.check(&[("connect keep; sub t/+@0", "connack, suback 0")]);
        rig.connection("a").is_reading = false;
        let payloads = Vec::from_iter((0..2000).map(|it| format!("{it:060}")));
        let sends =
            Vec::from_iter(payloads.iter().map(|it| format!("pub t/{} {it}", "x".repeat(200))));
        rig.check(&[
            (&format!("p: {}", sends.join("; ")), ""),
            ("sub t/+@1", ""),
            ("p: pub t/1 last qos=1", "p: puback 1"),
        ]);
        let heard = rig.step("read").replace("suback 1, ", "");
        let heard = Vec::from_iter(heard.split(", ").filter_map(|it| Some(it.split_once(' ')?.1)));
        assert_eq!(heard[..2000], payloads);
        assert_eq!(heard[2000..], ["last qos=1 id=1"]);
        rig.check(&[("depth", "t.*=1")]);
    }
}
