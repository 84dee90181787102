use super::check;

#[test]
fn outcome_given_by_another_connection_opens_or_restores_the_window() {
    check(&[
        ("send 1-3; consume prefetch=1", "m1"),
        ("begin 100; ack 1 tx=100; end? 100; prepare? 100", "ok end, voted 0"),
        ("b: rollback? 100", "b: ok rollback"),
        ("begin 101; ack? 1 tx=101; end 101; prepare? 101", "ok ack, voted 0"),
        ("b: recover? 100; commit-prepared? 101", "m2 | b: 1 prepared, ok commit-prepared"),
        ("depth Q", "2"),
    ]);
}

#[test]
fn acknowledgement_after_a_suspension_may_name_earlier_messages_again() {
    check(&[
        ("send 1-3; consume", "m1, m2, m3"),
        ("begin 100; ack 1 tx=100; end 100; begin 100; ack 1 tx=100; ack 1-2 tx=100; end 100", ""),
        ("commit? 100", "ok commit"),
        ("depth Q", "1"),
    ]);
}

#[test]
fn failure_that_nobody_waited_for_dooms_the_branch_for_everyone() {
    check(&[
        ("begin 100; send 1 tx=100; send 2 tx=100 queue=; end? 100", "error, ok end"),
        ("b: prepare? 100; commit? 100", "b: XAException prepare, XAException commit"),
        ("depth Q", "0"),
    ]);
}

#[test]
fn end_waits_for_the_branchs_parked_sends() {
    check(&[
        ("send 1 kib=16; begin 100; send 2 tx=100; end? 100", ""),
        ("b: consume", "b: m1"),
        ("b: ack 1", "ok end"),
        ("prepare? 100; commit-prepared? 100", "voted 0, ok commit-prepared | b: m2"),
    ]);
}

#[test]
fn client_that_reconnects_repeats_a_branch_without_doubling_it() {
    let work = "begin 100; send 1 tx=100; end 100";
    check(&[
        (&format!("raw1: handshake; connect id=x failover; {work}"), "raw1: BrokerInfo"),
        (
            &format!("raw2: handshake; connect id=x failover; {work}; prepare? 100"),
            "raw1: closed Replaced | raw2: BrokerInfo, voted 0",
        ),
        (
            &format!("raw3: handshake; connect id=x failover; {work}; prepare? 100"),
            "raw2: closed Replaced | raw3: BrokerInfo, voted 0",
        ),
        ("raw3: commit-prepared? 100", "raw3: ok commit-prepared"),
        ("depth Q", "1"),
    ]);
}
