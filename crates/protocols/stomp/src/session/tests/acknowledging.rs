use super::{Rig, check};

const THREE: (&str, &str) = ("SEND to:q = x; SEND to:q = y; SEND to:q = z", "");

#[test]
fn client_mode_is_cumulative_and_individual_is_not() {
    for (mode, left) in [("client", "z*"), ("client-individual", "x* z*")] {
        check(&[
            THREE,
            (&format!("SUBSCRIBE id:s to:q ack:{mode}"), "x y z"),
            ("ACK id:2-s; UNSUBSCRIBE id:s; SUBSCRIBE id:s to:q ack:client", left),
            ("ACK id:3-s", "error(no message '3-s' awaits)"),
        ]);
    }
}

#[test]
fn older_versions_name_a_message_by_its_id_and_need_no_subscription() {
    let mut rig = Rig::with("");
    rig.check(&[("SEND to:q = x", ""), ("v10> SUBSCRIBE to:/queue/idle", "")]);
    let frame = rig.exchange("v10", b"SUBSCRIBE\ndestination: /queue/q\nack: client\n\n\0");
    let frame = String::from_utf8(frame).unwrap();
    let id = frame.lines().find(|line| line.starts_with("message-id:ID:")).unwrap();
    rig.check(&[
        (&format!("v10> NACK {id}"), "v10>error(NACK needs STOMP 1.1)"),
        (&format!("v10> ACK {id} receipt:1"), "v10>ok:1"),
        ("depth q", "0"),
        ("v10> UNSUBSCRIBE to:/queue/q; SEND to:q", ""),
        ("v10> UNSUBSCRIBE to:/queue/q", "v10>error(there is no subscription)"),
    ]);
}

#[test]
fn a_window_of_messages_or_of_bytes_holds_the_rest_back() {
    for (query, header) in [
        ("", "activemq.prefetchSize:1"),
        ("", "activemq.prefetchSize:0"),
        ("", "consumer-window-size:0"),
        ("stompConsumerWindowSize=10", "a:b"),
    ] {
        Rig::with(query).check(&[
            THREE,
            (&format!("SUBSCRIBE id:s to:q ack:client {header}"), "x"),
            ("ACK id:1-s", "y"),
            ("NACK id:2-s", "z"),
        ]);
    }
    Rig::with("stompConsumerWindowSize=0").check(&[
        THREE,
        ("SUBSCRIBE id:s to:q ack:client consumer-window-size:-1", "x y z"),
        ("UNSUBSCRIBE id:s; SUBSCRIBE id:s to:q activemq.prefetchSize:1", "x* y* z*"),
    ]);
}

#[test]
fn a_nack_is_for_one_message_and_in_a_transaction_waits_for_the_commit() {
    check(&[
        ("b> SUBSCRIBE id:dead to:ActiveMQ.DLQ", ""),
        (
            "SEND to:q persistent:true = x; SEND to:q persistent:true = y; SEND to:q persistent:true = z",
            "",
        ),
        ("SUBSCRIBE id:s to:q ack:client", "x y z"),
        ("NACK id:2-s", "b>y"),
        ("BEGIN transaction:t; NACK id:1-s transaction:t; ABORT transaction:t", ""),
        ("BEGIN transaction:t; NACK id:1-s transaction:t; ACK id:3-s", ""),
        ("depth q", "1"),
        ("COMMIT transaction:t receipt:1", "ok:1 b>x"),
        ("depth q", "0"),
    ]);
}

#[test]
fn a_transaction_extends_the_window_and_gives_its_messages_back_in_order() {
    check(&[
        THREE,
        ("SUBSCRIBE id:s to:q ack:client activemq.prefetchSize:2", "x y"),
        ("BEGIN transaction:t; ACK id:1-s transaction:t", "z"),
        ("BEGIN transaction:t", "error(the transaction 't' has)"),
        ("b> SUBSCRIBE id:s to:q", ""),
        ("hang-up", "closed b>x* b>y* b>z*"),
    ]);
}

#[test]
fn a_transaction_with_a_refused_part_can_only_roll_back() {
    check(&[
        ("SEND to:q = x; SUBSCRIBE id:s to:q ack:client", "x"),
        ("BEGIN transaction:t; ACK id:1-s transaction:t; SEND to:out transaction:t", ""),
        ("ACK id:9-s transaction:t", "error(no message '9-s' awaits)"),
        ("COMMIT transaction:t", "error(the transaction was rolled)"),
        ("depth out", "0"),
        ("ACK id:1-s receipt:1", "ok:1"),
        ("depth q", "0"),
    ]);
}

#[test]
fn a_browser_ends_once_whatever_its_window() {
    check(&[
        THREE,
        ("SUBSCRIBE id:s to:q browser:true activemq.prefetchSize:1", "x y z end"),
        ("SUBSCRIBE id:t to:q browser:true activemq.prefetchSize:2 ack:client", "x y"),
        ("NACK id:4-t", "error(a browser cannot reject)"),
        ("ACK id:5-t", "z end"),
        ("ACK id:6-t", ""),
        ("depth q", "3"),
        ("v10> SUBSCRIBE to:q browser:true", "v10>error(a browser needs STOMP)"),
    ]);
}

#[test]
fn a_client_that_does_not_read_is_sent_little_and_leaves_the_rest_to_others() {
    let mut rig = Rig::changed(|it| it.queue_memory_limit_bytes = Some(16 << 20));
    rig.peer("slow").is_reading = false;
    rig.step("slow> SUBSCRIBE id:s to:q");
    let send = format!("SEND to:q = {}", "x".repeat(100 << 10));
    (0..30).for_each(|_| _ = rig.step(&send));
    let left = rig.step("SUBSCRIBE id:s to:q").split(' ').count();
    assert!((20..30).contains(&left), "{left}");
    rig.peer("slow").is_reading = true;
    assert_eq!(rig.hear().split(' ').count(), 30 - left);
    assert_eq!(rig.step("SEND to:q = y; SEND to:q = y"), "y slow>y");
}
