use super::Rig;

/// The frame is refused before its end has come, and what came before it is kept.
#[track_caller]
fn assert_closes(query: &str, start: &str, cause: &str) {
    let mut rig = Rig::with(query);
    rig.check(&[("SEND to:q receipt:1 = kept", "ok:1")]);
    let answer = String::from_utf8(rig.exchange("a", start.as_bytes())).unwrap();
    assert!(answer.starts_with("ERROR\n") && answer.contains(cause), "{answer}");
    assert!(rig.peer("a").end.as_ref().is_some_and(|logged| logged.contains(cause)));
    rig.check(&[("b> SUBSCRIBE id:s to:q", "closed b>kept")]);
}

#[test]
fn a_malformed_frame_gets_an_error_and_a_close() {
    for (start, cause) in [
        ("MESSAGE\n", "\"MESSAGE\" is not a command"),
        ("CONNECT passcode:secret\n", "\"CONNECT\" is not a command"),
        (&"X".repeat(33), "is not a command"),
        ("SEND\nbody\n", "no colon"),
        ("DISCONNECT\0", "among its headers"),
        ("SEND\na:b\n\0", "among its headers"),
        ("SEND\ncontent-length:-1\n", "not a whole number"),
        ("SEND\ncontent-length:99999999999999999999\n", "not a whole number"),
        ("SEND\ncontent-length:1\n\né", "no NUL byte follows"),
    ] {
        assert_closes("", start, cause);
    }
}

#[test]
fn so_does_one_beyond_a_limit() {
    let line = |bytes: usize| format!("a:{}\n", "b".repeat(bytes - 2));
    let body = |bytes| format!("SEND\n\n{}", "b".repeat(bytes));
    for (query, start, cause) in [
        ("", format!("SEND\n{}", line(10_241).trim()), "more than 10240 bytes"),
        ("", format!("SEND\n{}", "a:\n".repeat(1001)), "more than 1000 headers"),
        ("", format!("SEND\n{}", line(10_000).repeat(27)), "more than 262144 bytes"),
        ("", "SEND\ncontent-length:104857601\n\n".into(), "more than 104857600 bytes"),
        ("", format!("ACK\n\n{}", "b".repeat(2 << 20)), "other than SEND"),
        ("wireFormat.maxDataLength=10", body(11), "more than 10 bytes"),
        ("wireFormat.maxDataLength=2m", body((2 << 20) + 1), "more than 2097152 bytes"),
        ("wireFormat.maxFrameSize=1024", body(1019), "more than 1018 bytes"),
        ("wireFormat.maxFrameSize=1024", format!("SEND\n{}", line(1024)), "more than 1024 bytes"),
    ] {
        assert_closes(query, &start, cause);
    }
}

#[test]
fn a_frame_at_the_limits_is_taken() {
    let (long, many) = (format!("a:{}", "b".repeat(10_238)), " a:".repeat(997));
    let frame = format!("SEND to:q receipt:1 {long}{many} = 0123456789");
    Rig::with("wireFormat.maxDataLength=10").check(&[(&frame, "ok:1")]);
}

#[test]
fn a_stranger_may_send_only_a_small_frame() {
    let header = format!("a:{}", "b".repeat(9000));
    Rig::with("").check(&[
        (
            &format!("raw> CONNECT {header} {header}"),
            "raw>error(a frame's headers have) raw>closed",
        ),
        ("raw> CONNECT content-length:20000", "raw>error(a body has more) raw>closed"),
    ]);
}

#[test]
fn half_a_frame_at_the_end_is_dropped_with_a_line_in_the_log() {
    let mut rig = Rig::with("");
    rig.exchange("a", b"SEND\ndestination:q\n\nhalf");
    rig.check(&[("hang-up", "error(it ended in the) closed"), ("depth q", "0")]);
}

#[test]
fn a_client_that_reads_no_answers_is_closed() {
    let mut rig = Rig::with("");
    rig.peer("a").is_reading = false;
    let frame = format!("ABORT\nreceipt:{}\n\n\0", "r".repeat(10_000));
    rig.exchange("a", frame.repeat(1800).as_bytes());
    assert!(rig.peer("a").end.as_ref().is_some_and(|logged| logged.contains("unread")));
}

#[test]
fn the_input_pauses_while_many_receipts_wait_for_a_sync() {
    let mut rig = Rig::with_journal("");
    rig.step("hold-syncs");
    let frame =
        format!("SEND\ndestination:q\npersistent:true\nreceipt:{}\n\n\0", "r".repeat(10_000));
    rig.exchange("a", frame.repeat(120).as_bytes());
    assert!(rig.peer("a").is_paused());
    assert_eq!(rig.step("sync").split(' ').count(), 120);
}
