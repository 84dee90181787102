//! The prefetch window, each kind of acknowledgement, and pulls.

use super::check;

#[test]
fn each_kind_of_ack_opens_the_window_and_settles_as_it_should() {
    // The ack, what it lets through, and then the depths of the queue and the dead letters.
    let cases = [
        ("delivered 1-2", "m4, m5", "9", "0"),
        ("delivered 1 count=2147483647", "m4, m5, m6", "9", "0"),
        ("delivered 1 count=-5", "", "9", "0"),
        ("delivered 1-2; ack 1-2", "m4, m5", "7", "0"),
        ("ack 1-2", "m4, m5", "7", "0"),
        ("ack 2-3", "m4, m5", "7", "0"),
        ("ack 3 no-first count=3", "m4, m5, m6", "6", "0"),
        ("individual 1-3", "m4", "8", "0"),
        ("individual 3; individual 1", "m4, m5", "7", "0"),
        ("redelivered 1-3", "", "9", "0"),
        ("poison 1-2", "m4, m5", "7", "2"),
        ("poison 2 no-first", "m4", "8", "1"),
        ("delivered 1-2; poison 1-2", "m4, m5, m6", "7", "2"),
        ("expired 2", "m4", "8", "1"),
        ("individual 2; poison 1-3", "m4, m5, m6", "6", "2"),
        ("ack 4", "error", "9", "0"),
        ("ack? 3-1", "JMSException ack", "9", "0"),
        ("ack 1; ack 1", "error, m4", "8", "0"),
        ("poison 1-4", "error", "9", "0"),
        ("unmatched 1", "error", "9", "0"),
        ("ack? 1 consumer=2", "ok ack", "9", "0"),
    ];
    for (ack, heard, depth, dead_letters) in cases {
        println!("after `{ack}`");
        check(&[
            ("send 1-9 durable; consume prefetch=3", "m1, m2, m3"),
            (ack, heard),
            ("depth Q", depth),
            ("depth ActiveMQ.DLQ", dead_letters),
        ]);
    }
}

#[test]
fn ack_before_the_first_dispatch_is_ignored() {
    check(&[("consume; ack? 1", "ok ack")]);
}

#[test]
fn ack_that_arrives_with_the_end_of_its_consumer_still_counts() {
    for end in ["ack 1; unsubscribe", "ack 1; close"] {
        check(&[("send 1-2; consume", "m1, m2"), (end, ""), ("b: consume", "b: m2 again")]);
    }
}

#[test]
fn pull_gets_one_message_or_nothing_at_its_time_out() {
    check(&[
        ("consume prefetch=0; pull ms=-1", "nothing"),
        ("pull ms=500", ""),
        ("wait 499", ""),
        ("wait 1", "nothing"),
        ("send 1-2", ""),
        ("pull ms=0; pull ms=0", "m1"),
        ("pull ms=-1", "m2"),
        ("pull ms=500", ""),
        ("send 3-4", "m3"),
        ("wait 1000", ""),
        ("ack 1-3", ""),
        ("pull ms=9223372036854775807", "m4"),
    ]);
}

#[test]
fn pulls_of_two_consumers_end_at_their_own_times() {
    check(&[
        ("consume prefetch=0; consume consumer=2 prefetch=0", ""),
        ("pull ms=300; pull consumer=2 ms=100", ""),
        ("wait 299", "nothing"),
        ("wait 1", "nothing"),
    ]);
}

#[test]
fn consumer_control_restores_a_prefetch() {
    check(&[("send 1-3; consume prefetch=0", ""), ("control prefetch=2", "m1, m2")]);
}
