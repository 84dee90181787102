//! The three qualities of service, retained messages and wills.

use super::check;

/// MQTT 3.1.1: 2.3.1-5 2.3.1-6 3.3.1-3 3.3.4-1 3.8.4-6 4.3.1-1 4.3.2-2. MQTT 5: 2.2.1-2 2.2.1-5
/// 3.3.1-3 3.3.4-1 3.8.4-8 4.3.1-1 4.3.2-2 4.3.2-4 4.3.2-5.
#[test]
fn delivery_has_the_lower_of_the_two_qos() {
    check(&[
        ("sub 0@0 1@1 2@2", "suback 0 1 2"),
        ("b: pub 2 x; pub 0 x qos=2 id=7", "2 x, 0 x | b: pubrec 7"),
        (
            "b: pub 1 x qos=2 id=8; pub 2 y qos=1 id=9 dup",
            "1 x qos=1 id=1, 2 y qos=1 id=2 | b: pubrec 8, puback 9",
        ),
        ("b: pub 2 z qos=1 id=9", "2 z qos=1 id=3 | b: puback 9"),
        ("depth", "0=0 1=1 2=2"),
        ("puback 3; puback 1; puback 2; puback 2", ""),
        ("depth", "0=0 1=0 2=0"),
    ]);
}

/// MQTT 3.1.1: 4.3.3-2. MQTT 5: 4.3.3-2 4.3.3-4 4.3.3-8 4.3.3-10 4.3.3-11 4.3.3-12.
#[test]
fn qos_2_arrives_once_until_it_is_released() {
    check(&[
        ("sub t@2", "suback 2"),
        ("b: pub t x qos=2 id=7", "t x qos=2 id=1 | b: pubrec 7"),
        ("b: pub t x qos=2 id=7 dup; pubrel 7", "b: pubrec 7, pubcomp 7"),
        ("b: pub t y qos=2 id=7", "t y qos=2 id=2 | b: pubrec 7"),
        ("puback 1; pubcomp 1", ""),
        ("pubrec 2; pubrec 1; pubrec 1", "pubrel 2, pubrel 1, pubrel 1"),
        ("pubcomp 1; pubcomp 2", ""),
        ("depth", "t=0"),
    ]);
}

/// MQTT 3.1.1: 4.6.0-5 4.6.0-6. MQTT 5: 4.6.0-5 4.6.0-6.
#[test]
fn a_burst_keeps_its_order() {
    let (sends, heard): (Vec<_>, Vec<_>) =
        (0..2000).map(|it| (format!("pub t {it}"), format!("t {it}"))).unzip();
    check(&[("sub t", "suback 0"), (&format!("b: {}", sends.join("; ")), &heard.join(", "))]);
}

/// MQTT 3.1.1: 3.3.1-5 3.3.1-6 3.3.1-7 3.3.1-8 3.3.1-9 3.3.1-10 3.3.1-11 3.3.1-12. MQTT 5: 3.3.1-5
/// 3.3.1-6 3.3.1-7 3.3.1-8 3.3.1-9 3.3.1-12 3.8.4-4.
#[test]
fn the_last_retained_message_greets_each_new_subscription() {
    check(&[
        ("sub t/#", "suback 0"),
        (
            "b: pub t/1 old retain qos=1; pub t/1 new retain; pub t/1 plain",
            "t/1 old, t/1 new, t/1 plain | b: puback 1",
        ),
        ("c: sub t/+@1", "c: suback 1, t/1 new retain"),
        ("c: sub t/+@2", "c: suback 2, t/1 new retain"),
        ("c: disconnect", "c: closed"),
        ("b: pub t/1 - retain; pub t/2 x retain qos=1", "t/1 (0 bytes), t/2 x | b: puback 1"),
        ("d: sub t/1 t/2@2", "d: suback 0 2, t/2 x qos=1 id=1 retain"),
    ]);
}

/// MQTT 3.1.1: 3.1.2-7.
#[test]
fn a_retained_message_outlasts_the_session_that_sent_it() {
    check(&[
        ("connect keep; pub t x retain; disconnect", "connack, closed"),
        ("a2: connect; sub t", "a2: connack, suback 0, t x retain"),
    ]);
}

/// MQTT 3.1.1: 3.1.2-8 3.1.2-10 3.1.2-12 3.1.2-16 3.1.2-17 3.14.4-3. MQTT 5: 3.1.2-7 3.1.2-10
/// 3.1.2-14 3.1.2-15 3.14.4-3.
#[test]
fn a_will_is_published_unless_its_client_says_goodbye() {
    check(&[
        ("sub w/#@2", "suback 2"),
        ("b: connect will=w/b; disconnect; pub w late", "b: connack, closed"),
        ("c: connect keep will=w/c will.qos=1", "c: connack"),
        ("c: drop", "w/c gone qos=1 id=1"),
        ("c2: connect keep", "c2: connack present"),
        ("c2: drop", ""),
        ("d: connect will=w/d will.retain", "d: connack"),
        ("d: drop", "w/d gone"),
        ("e: sub w/#", "e: suback 0, w/d gone retain"),
    ]);
}
