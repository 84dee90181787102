//! What follows the sync, and what a power cut leaves.

use super::{check, check_5};

#[test]
fn answers_follow_the_sync() {
    for (action, answer) in [
        ("pub other x qos=1; ping", "puback 1, pingresp"),
        ("pub nobody x qos=1 retain", "puback 1"),
        ("pub nobody x qos=2 id=8", "pubrec 8"),
        ("pub t x qos=2 id=9 dup", "pubrec 9"),
        ("pubrel 9", "pubcomp 9"),
        ("pubrec 1", "pubrel 1"),
        ("sub u@1", "suback 1"),
        ("unsub t", "unsuback"),
        ("b: connect keep", "b: connack"),
        ("p: pub t y qos=2", "t y qos=2 id=2 | p: pubrec 1"),
    ] {
        check(&[
            ("o: connect keep; sub other@1; disconnect", "o: connack, suback 1, closed"),
            ("connect keep; sub t@2", "connack, suback 2"),
            ("pub t x qos=2 id=9", "pubrec 9, t x qos=2 id=1"),
            ("hold-syncs", ""),
            (action, ""),
            ("sync", answer),
        ]);
    }
}

#[test]
fn qos_2_is_exactly_once_with_a_crash_after_each_step() {
    check(&[
        ("connect keep; sub t@2; disconnect", "connack, suback 2, closed"),
        ("p: connect keep; pub t x qos=2 id=7", "p: connack, pubrec 7"),
        ("crash", ""),
        (
            "p: connect keep; pub t x qos=2 id=7 dup; pubrel 7",
            "p: connack present, pubrec 7, pubcomp 7",
        ),
        ("crash", ""),
        ("connect keep", "connack present, t x qos=2 id=1"),
        ("crash", ""),
        ("p: connect keep; pub t y qos=2 id=7", "p: connack present, pubrec 7"),
        ("connect keep", "connack present, t x qos=2 id=1 dup, t y qos=2 id=2"),
        ("pubrec 1", "pubrel 1"),
        ("crash", ""),
        ("connect keep", "connack present, pubrel 1, t y qos=2 id=2 dup"),
        ("pubcomp 1; pubrec 2; pubcomp 2; disconnect", "pubrel 2, closed"),
        ("crash", ""),
        ("connect keep", "connack present"),
        ("depth", "t=0"),
    ]);
}

#[test]
fn an_unconfirmed_message_and_its_packet_id_are_lost_together() {
    check(&[
        ("connect keep; sub t@2; disconnect", "connack, suback 2, closed"),
        ("p: connect keep", "p: connack"),
        ("hold-syncs", ""),
        ("p: pub t x qos=2 id=7", ""),
        ("crash", ""),
        ("p: connect keep; pub t x qos=2 id=7 dup", "p: connack present, pubrec 7"),
        ("depth", "t=1"),
    ]);
}

#[test]
fn retained_messages_outlast_a_crash() {
    check(&[
        (
            "pub 1 x retain; pub 2 x retain; pub 2 - retain; pub 3 x*3000000 retain qos=1",
            "puback 1",
        ),
        ("crash", ""),
        (
            "connect keep; sub 1 2 3@1",
            "connack, suback 0 0 1, 1 x retain, 3 (3000000 bytes) qos=1 id=1 retain",
        ),
        ("pub 1 - retain qos=1", "puback 1, 1 (0 bytes)"),
        ("crash", ""),
        (
            "connect keep; sub 1",
            "connack present, 3 (3000000 bytes) qos=1 id=1 retain dup, suback 0",
        ),
    ]);
}

#[test]
fn wills_are_published_once_after_a_crash() {
    check_5(&[
        ("connect keep; sub w/+@1", "connack, suback 1"),
        ("b: connect will=w/b will.qos=1", "b: connack"),
        ("c: connect keep will=w/c will.qos=1 will.delay=1", "c: connack"),
        ("crash", ""),
        ("tick", ""),
        ("connect keep", "connack present, w/b gone qos=1 id=1"),
        ("tick-until-heard", "w/c gone qos=1 id=2"),
        ("puback 1; puback 2; disconnect", "closed"),
        ("crash", ""),
        ("tick", ""),
        ("connect keep", "connack present"),
        ("b: connect resume", "b: connack"),
    ]);
}
