use ferrymq_broker::{BrokerSettings, WhenFull};

use super::rig::{Rig, check};

const OPEN: (&str, &str) = ("p: session; queue", "version 136, ok");

/// Its queue is full with one message of 20,000 bytes.
fn small(when_full: WhenFull) -> Rig {
    let queue_memory_limit_bytes = Some(BrokerSettings::MIN_QUEUE_MEMORY_LIMIT_BYTES);
    let mut rig =
        Rig::new(BrokerSettings { queue_memory_limit_bytes, when_full, ..Default::default() });
    rig.check(&[OPEN, ("p: send a*20000", "")]);
    rig
}

#[test]
fn answers_keep_their_order_and_follow_the_sync() {
    check(&[
        OPEN,
        ("hold", ""),
        ("p: send a #1; send b durable #2; send c #3; stop", "ok #1"),
        ("sync", "ok #2, ok #3, ok"),
    ]);
}

#[test]
fn only_what_is_durable_is_confirmed() {
    check(&[
        ("p: session window=200 version=129; queue", "version 129, ok"),
        ("hold", ""),
        ("p: send a durable; send b durable", ""),
        ("sync", "confirmed 2"),
        ("p: close", "confirmed 3, ok"),
    ]);
}

#[test]
fn a_full_queue_withholds_credit_and_takes_what_was_granted() {
    small(WhenFull::Wait).check(&[
        ("p: ask 500", ""),
        ("c: session pre; consume; start; credit 1", "version 136, aaaa, granted 500"),
        ("o: session; send b*20000", "version 136"),
        ("p: send c*600 #1; ask 7", "ok #1"),
        ("p: send d #2; stop", ""),
        ("c: credit -1", "bbbb, cccc, d, granted 7, ok #2, ok"),
    ]);
}

#[test]
fn a_sessions_own_consumer_makes_room_for_its_waiting_send() {
    small(WhenFull::Wait).check(&[
        ("p: consume; start; credit 1", "aaaa"),
        ("p: send b #1", ""),
        ("p: ack aaaa", "ok #1"),
    ]);
}

#[test]
fn a_send_that_waits_is_not_lost_with_its_connection() {
    small(WhenFull::Wait).check(&[
        ("p: send b; send c", ""),
        ("p: break", ""),
        ("c: session; consume; start; credit -1", "version 136, aaaa, b, c"),
    ]);
}

#[test]
fn a_queue_that_fails_when_full_refuses_credit_and_sends_and_dooms_a_transaction() {
    small(WhenFull::Fail { after_ms: 0 }).check(&[
        ("p: ask 500; send b #1", "refused 500, error 210"),
        ("t: session transacted; send c; commit", "version 136, error 111"),
    ]);
    let steps = [("p: ask 500; send b #1", "granted 500"), ("wait 1", ""), ("wait 1", "error 210")];
    small(WhenFull::Fail { after_ms: 2000 }).check(&steps);
}

#[test]
fn the_time_that_a_send_may_wait_runs_from_its_own_arrival() {
    small(WhenFull::Fail { after_ms: 2000 }).check(&[
        ("p: send b #1; send c #2", ""),
        ("wait 1", ""),
        ("p: send d #3", ""),
        ("wait 1", "error 210, error 210"),
        ("wait 1", "error 210"),
    ]);
}

#[test]
fn a_large_packet_that_waits_keeps_the_memory_that_was_set_aside_for_it() {
    let (memory_limit_bytes, queue_memory_limit_bytes) = (16 << 20, Some(16 << 10));
    let settings =
        BrokerSettings { memory_limit_bytes, queue_memory_limit_bytes, ..Default::default() };
    let mut rig = Rig::new(settings);
    rig.read_bytes = 1 << 20;
    rig.check(&[
        OPEN,
        ("p: send a*20000; send b*4500000 #1", ""),
        ("o: session; queue to=r; send c*1500000 to=r #2", "version 136, ok"),
        ("c: session pre; consume; start; credit -1", "version 136, aaaa, bbbb, ok #2, ok #1"),
    ]);
}

#[test]
fn what_a_connection_remembers_of_addresses_has_a_limit_that_closing_a_session_lifts() {
    let (mut rig, name) = (Rig::new(BrokerSettings::default()), "n".repeat(1000));
    let send = |channel: i32| format!("p: session @{channel}; send a to={name} #1 @{channel}");
    let refused = (10..4000).find(|channel| rig.take_step(&send(*channel)).contains("error 999"));
    assert!(refused.is_some_and(|channel| channel > 3000), "{refused:?}");
    rig.check(&[("p: close @10", "ok"), (&send(5000), "version 136, ok #1")]);
}

#[test]
fn an_unfinished_large_message_is_never_delivered() {
    check(&[
        OPEN,
        ("p: large; chunk x*9; large durable; chunk x*900000; chunk x*900000", ""),
        ("p: break", ""),
        ("c: session; consume; start; credit -1; last x", "version 136, error 104"),
    ]);
}

#[test]
fn an_upload_does_not_stall_while_its_connection_is_paused() {
    small(WhenFull::Wait).check(&[
        ("p: ping -1; session @11; queue to=r @11", "ping, version 136, ok"),
        ("p: large to=r @11; chunk x*900000 @11; chunk x*900000 @11", ""),
        ("p: send b*600000; send c*600000; last x @11", ""),
        ("wait 40", ""),
        ("c: session pre; consume; start; credit -1", "version 136, aaaa, bbbb, cccc, ok"),
    ]);
}

#[test]
fn an_upload_that_must_keep_growing_is_not_denied_credit() {
    small(WhenFull::Wait).check(&[
        ("p: large; chunk x*900000; ask 5", ""),
        ("p: chunk x*900000", "granted 5"),
        ("p: ask 6", "granted 6"),
        ("p: last x", ""),
        ("c: session pre; consume; start; credit 1", "version 136, aaaa, ok"),
    ]);
}

#[test]
fn a_stalled_upload_is_given_up_and_its_connection_goes_on() {
    check(&[
        OPEN,
        ("p: large; chunk x*900000; chunk x*900000; send a", ""),
        ("wait 30", ""),
        ("p: last x; consume; start; credit -1", "error 999, a"),
    ]);
}

#[test]
fn a_large_message_that_waits_counts_with_all_of_its_body() {
    small(WhenFull::Wait).check(&[
        ("p: large; chunk x*600000; last x; session @11", "version 136"),
        ("p: large @11; chunk x*600000 @11; last x @11; session @12", ""),
    ]);
}

#[test]
fn a_large_message_behind_a_send_that_waits_is_not_lost_with_its_connection() {
    small(WhenFull::Wait).check(&[
        ("p: send b; large; chunk x*9; last x; send c; large; chunk y", ""),
        ("p: break", ""),
        ("c: session; consume; start; credit -1", "version 136, aaaa, b, large 10, chunk 10, c"),
    ]);
}

#[test]
fn a_message_that_has_expired_in_the_client_makes_room_for_its_sessions_waiting_send() {
    small(WhenFull::Wait).check(&[
        ("p: consume; start; credit 1", "aaaa"),
        ("p: send b #1", ""),
        ("p: expire aaaa", "ok #1"),
    ]);
}

#[test]
fn what_waits_to_be_sent_in_a_branch_ends_with_its_connection() {
    small(WhenFull::Wait).check(&[
        ("x: session xa; send b; xa-start 1; send c", "version 136"),
        ("x: break", ""),
        ("c: session; consume; start; credit -1", "version 136, aaaa, b"),
    ]);
}
