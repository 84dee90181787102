//! What only MQTT 5 has.

use super::check_5;

/// MQTT 5: 3.3.2-4 3.3.2-15 3.3.2-16 3.3.2-17 3.3.2-18 3.3.2-20.
#[test]
fn properties_pass_through_unchanged_and_in_order() {
    let sent = "t x user=z:1 utf8=1 type=a/b user=a:2 reply=r/1 correlation=c user=z:3";
    check_5(&[("sub t", "suback 0"), (&format!("b: pub {sent}"), sent)]);
}

/// MQTT 5: 3.1.2-26 3.1.2-27 3.3.2-8 3.3.2-11.
#[test]
fn the_broker_uses_as_many_aliases_as_a_client_allows() {
    check_5(&[
        ("connect keep aliases=2; sub #@1", "connack, suback 1"),
        ("b: sub t/one", "b: suback 0"),
        (
            "p: pub t 0; pub t/one 1; pub t/two 2; pub t/three 3; pub t/two 4; pub t/one 5 qos=1",
            "t 0, t/one 1 alias=1, t/two 2 alias=2, t/three 3,  4 alias=2,  5 qos=1 id=1 alias=1 \
             | b: t/one 1, t/one 5 | p: puback 1",
        ),
        ("ping; pub t/three 6", "pingresp, t/three 6 alias=1"),
        ("drop", ""),
        (
            "a2: connect keep aliases=2 size=20",
            "a2: connack present, t/one 5 qos=1 id=1 dup alias=1",
        ),
        // With an alias, it would be too large.
        ("p: pub t/two x*10", "a2: t/two xxxxxxxxxx"),
    ]);
}

/// MQTT 5: 3.15.1-1 4.12.0-1 4.12.0-4 4.12.0-7 4.12.1-2.
#[test]
fn enhanced_authentication_is_refused() {
    check_5(&[
        ("connect method=SCRAM-SHA-1 secret=x", "connack 0x8c, closed"),
        ("b: connect secret=x", "b: connack 0x82, closed"),
        ("c: hex f0 06 18 04 15 00 01 78", "c: disconnect 0x82, closed"),
        ("d: hex f0 06 19 04 15 00 01 78", "d: disconnect 0x82, closed"),
        ("e: hex f1 00", "e: disconnect 0x81, closed"),
        ("raw: hex f0 00", "raw: closed"),
    ]);
}

/// MQTT 5: 3.1.2-28 3.1.2-29 3.2.2-20 3.4.2-2 3.4.2-3 3.5.2-2 3.5.2-3 3.6.2-2 3.6.2-3 3.7.2-2
/// 3.7.2-3 3.9.2-1 3.9.2-2 3.11.2-1 3.11.2-2 3.14.2-4.
#[test]
fn answers_carry_nothing_that_a_client_may_decline() {
    // The CONNACK has exactly this size, and the broker drops an answer that is larger.
    check_5(&[
        ("connect size=13 problems=0 responses=0 user=a:b", "connack"),
        ("pub $x x qos=1; pub $x x qos=2", "puback 1 0x87, pubrec 1 0x87"),
        ("pubrec 1; pubrel 1", "pubrel 1 0x92, pubcomp 1 0x92"),
        ("sub a# user=a:b; unsub a user=a:b", "suback 8f, unsuback 11"),
        ("hex 00 00", "disconnect 0x81, closed"),
    ]);
}

/// MQTT 5: 3.3.2-7 3.3.2-12.
#[test]
fn a_topic_alias_lasts_for_its_connection() {
    check_5(&[
        ("connect aliases=9; sub #", "connack, suback 0"),
        ("b: connect keep; pub t 1 alias=64; pub - 2 alias=64", "t 1, t 2 | b: connack"),
        ("b: pub u 3 alias=64; pub - 4 alias=64; disconnect", "u 3, u 4 | b: closed"),
        ("b2: connect keep", "b2: connack present"),
        ("b2: pub - 5 alias=64", "b2: disconnect 0x82, closed"),
        ("c: pub t 6 alias=65", "c: disconnect 0x94, closed"),
        ("d: pub t 7 alias=0", "d: disconnect 0x94, closed"),
    ]);
}

/// MQTT 5: 3.3.1-10 3.3.1-11 3.3.1-13 3.3.4-3 3.3.4-5 3.8.3-3.
#[test]
fn subscription_options_and_identifiers_apply() {
    check_5(&[
        ("pub r old retain", ""),
        ("sub r@10 tag=300", "suback 0, r old retain tag=300"),
        ("sub r@18 tag=1; sub +@24 tag=2", "suback 0, suback 0"),
        ("b: pub r new retain", "r new retain tag=1, r new tag=2"),
        ("sub r@20; pub r own", "suback 0, r own"),
    ]);
}

/// MQTT 5: 3.3.4-9 3.3.4-10 4.9.0-1 4.9.0-2 4.9.0-3.
#[test]
fn receive_maximum_holds_back_only_messages() {
    check_5(&[
        ("connect keep window=2; sub t@2", "connack, suback 2"),
        (
            "p: pub t 1 qos=2; pub t 2 qos=1; pub t 3 qos=1; pub t 4 qos=1",
            "t 1 qos=2 id=1, t 2 qos=1 id=2 | p: pubrec 1, puback 1, puback 1, puback 1",
        ),
        ("pubrec 1; ping", "pubrel 1, pingresp"),
        ("pubcomp 1", "t 3 qos=1 id=3"),
        (
            "a2: connect keep window=1",
            "disconnect 0x8e, closed | a2: connack present, t 2 qos=1 id=2 dup",
        ),
        ("a2: puback 2", "a2: t 3 qos=1 id=3 dup"),
    ]);
}

/// MQTT 5: 3.1.2-24 3.1.2-25 3.14.2-3.
#[test]
fn a_message_above_the_clients_limit_counts_as_sent() {
    check_5(&[
        ("connect size=20; sub t@1", "connack, suback 1"),
        ("p: pub t x*15; pub t x*14", "t xxxxxxxxxxxxxx"),
        ("depth", "t=0"),
        ("hex 00 00", "disconnect 0x81, closed"),
    ]);
}

/// MQTT 5: 3.3.2-5 3.3.2-6.
#[test]
fn expiry_counts_down_and_spares_what_has_begun() {
    check_5(&[
        ("connect keep window=1; sub t@2", "connack, suback 2"),
        ("p: pub t 1 qos=2 ttl=60", "t 1 qos=2 id=1 ttl=60 | p: pubrec 1"),
        ("p: pub t 2 qos=1 ttl=60; pub t 3 qos=1 ttl=1000", "p: puback 1, puback 1"),
        ("wait 100000", ""),
        ("pubrec 1; pubcomp 1", "pubrel 1, t 3 qos=1 id=2 ttl=900"),
    ]);
}

/// MQTT 5: 4.3.3-13.
#[test]
fn qos_2_is_completed_for_a_message_that_has_expired() {
    check_5(&[("pub t x qos=2 ttl=1", "pubrec 1"), ("wait 5000", ""), ("pubrel 1", "pubcomp 1")]);
}

/// MQTT 5: 3.4.2-1 3.5.2-1 3.6.2-1 3.7.2-1 3.9.3-1 3.9.3-2 3.11.3-1 3.11.3-2 4.3.3-9 4.4.0-2
/// 4.8.2-6.
#[test]
fn a_refusal_ends_a_delivery_and_unknown_ids_are_named() {
    check_5(&[
        ("connect keep; sub t@2 $share/g/s@1", "connack, suback 2 1"),
        (
            "p: pub t 1 qos=2; pub s 2 qos=1",
            "t 1 qos=2 id=1, s 2 qos=1 id=2 | p: pubrec 1, puback 1",
        ),
        ("b: sub $share/g/s@1", "b: suback 1"),
        ("pubrec 1 reason=128; puback 2 reason=128 why=no", ""),
        ("depth", "s=0 t=0"),
        ("pubrec 1; pubrel 5", "pubrel 1 0x92, pubcomp 5 0x92"),
        ("pub $x 1 qos=2; pub u 2 qos=2; pubrel 1", "pubrec 1 0x87, pubrec 1, pubcomp 1"),
        ("sub a# b@1 $share/g x*1025; unsub a# b c", "suback 8f 1 8f 8f, unsuback 8f 11"),
    ]);
}
