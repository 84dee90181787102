//! The handshake, liveness and the end of a connection.

use super::{Rig, check};
use crate::WireSettings;

#[test]
fn handshake_must_be_whole_in_time_even_with_the_inactivity_check_off() {
    for (max_inactivity_ms, almost) in [(5000, "wait 4999"), (0, "wait 29999")] {
        Rig::with(WireSettings { max_inactivity_ms, ..Default::default() }).check(&[
            ("raw: declare 200", ""),
            (almost, ""),
            ("wait 1", "raw: closed NoHandshake"),
        ]);
    }
}

#[test]
fn stranger_is_known_by_its_first_bytes() {
    let cases: [(&[u8], &str); 6] = [
        (b"GET /", "OtherProtocol"),
        (b"\x16\x03\x01\x02\x00", "OtherProtocol"),
        (b"AMQP\0\x01\0\0", "OtherProtocol"),
        (b"\0\0\0\x20\x01Passive", "NotOpenWire"),
        (b"\x7f\xff\xff\xff", "EarlyFrameTooLarge"),
        (b"\0\0\0\x09\x01ActiveMQ", "Malformed"),
    ];
    for (bytes, fault) in cases {
        let mut rig = Rig::in_memory();
        rig.peer("raw").write(bytes);
        assert_eq!(rig.settle(), format!("raw: closed {fault}"));
    }
}

#[test]
fn keep_alive_follows_every_third_of_the_period_until_a_silent_peer_is_closed() {
    check(&[
        ("keep-alive?", "keep-alive"),
        ("wait 9999", ""),
        ("wait 1", "keep-alive"),
        ("wait 10000", "keep-alive"),
        ("wait 10000", "keep-alive"),
        ("wait 9999", ""),
        ("wait 1", "closed Inactive"),
    ]);
}

#[test]
fn any_traffic_puts_off_the_keep_alive_and_the_time_out() {
    check(&[
        ("keep-alive", ""),
        ("wait 15000", "keep-alive"),
        ("produce?", "ok produce"),
        ("wait 9999", ""),
        ("wait 20000", "keep-alive, keep-alive"),
        ("wait 1", "closed Inactive"),
    ]);
}

#[test]
fn inactivity_check_can_be_turned_off() {
    let settings = WireSettings { max_inactivity_ms: 0, ..Default::default() };
    Rig::with(settings).check(&[("keep-alive", ""), ("wait 86400000", "")]);
}

#[test]
fn pause_does_not_count_as_silence() {
    check(&[
        ("send 1 kib=16; send 2 kib=256", "paused"),
        ("wait 50000", "keep-alive, keep-alive, keep-alive, keep-alive, keep-alive"),
        ("b: consume prefetch=1", "b: m1"),
        ("b: ack 1; close; shut-down", "reading | b: finished"),
        ("wait 29999", "keep-alive, keep-alive"),
        ("wait 1", "closed Inactive"),
    ]);
}

#[test]
fn nothing_is_done_before_a_connection_info_or_after_a_close() {
    check(&[
        ("raw: handshake; send? 1; consume", "raw: BrokerInfo, JMSException m1, error"),
        ("close?", "ok close"),
        ("send? 2", "JMSException m2"),
        ("depth Q", "0"),
    ]);
}

#[test]
fn hang_up_is_logged_only_if_something_was_left_open() {
    check(&[
        ("raw1: hang-up", "raw1: finished"),
        ("raw2: declare 200", ""),
        ("raw2: hang-up", "raw2: logged Truncated, finished"),
        ("b: close?", "b: ok close"),
        ("b: hang-up", "b: finished"),
        ("hang-up", "logged Abandoned, finished"),
    ]);
}

#[test]
fn same_connection_id_replaces_the_old_socket_and_another_is_refused() {
    check(&[
        ("send 1; consume", "m1"),
        (
            "raw1: handshake; connect? id=b client=a",
            "raw1: BrokerInfo, InvalidClientIDException connect",
        ),
        ("raw2: handshake; connect? id=a", "closed Replaced | raw2: BrokerInfo, ok connect"),
        ("raw2: consume", "raw2: m1 again"),
        ("raw1: connect? id=b client=a", "raw1: InvalidClientIDException connect"),
    ]);
}

#[test]
fn only_a_send_that_was_taken_before_counts_as_a_repeat() {
    check(&[
        (
            "raw1: handshake; connect id=ID:peer failover; send? 1; send 3",
            "raw1: BrokerInfo, ok m1",
        ),
        ("raw1: hang-up", "raw1: logged Abandoned, finished"),
        (
            "raw2: handshake; connect id=ID:peer failover; send 3; send? 1-2",
            "raw2: BrokerInfo, ok m1, ok m2",
        ),
        ("consume", "m1, m3, m2"),
    ]);
}
