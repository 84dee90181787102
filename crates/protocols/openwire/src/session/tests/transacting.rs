use super::check;

#[test]
fn rollback_leaves_messages_with_the_consumer_and_commit_opens_the_window() {
    check(&[
        ("send 1-5; consume prefetch=2", "m1, m2"),
        ("begin 1; ack 1-2 tx=1", ""),
        ("rollback? 1", "ok rollback"),
        ("begin 2; individual 1 tx=2", "m3"),
        ("ack 2 tx=2; commit? 2", "ok commit, m4"),
        ("depth Q", "3"),
    ]);
}

#[test]
fn rollback_does_not_undo_an_ack_made_outside_the_transaction() {
    check(&[
        ("send 1-3; consume", "m1, m2, m3"),
        ("begin 1; individual 2; ack 1-3 tx=1; rollback 1; unsubscribe", ""),
        ("b: consume", "b: m1 again, m3 again"),
    ]);
}

#[test]
fn failure_that_nobody_waited_for_dooms_the_transaction() {
    for failure in ["send 9 tx=1 queue=", "ack 7 tx=1", "ack 1 tx=1 consumer=2"] {
        check(&[
            ("send 1; consume", "m1"),
            ("begin 1; ack 1 tx=1; send 2 tx=1", ""),
            (failure, "error"),
            ("commit? 1", "TransactionRolledBackException commit"),
            ("depth Q", "1"),
            ("ack? 1", "ok ack"),
        ]);
    }
}

#[test]
fn failure_that_was_answered_does_not() {
    check(&[
        ("begin 1; send 1 tx=1; send? 2 tx=1 queue=", "InvalidDestinationException m2"),
        ("commit? 1", "ok commit"),
        ("depth Q", "1"),
    ]);
}

#[test]
fn transaction_that_was_never_begun_is_refused() {
    check(&[
        ("send? 1 tx=1; commit? 1", "JMSException m1, JMSException commit"),
        ("rollback? 1", "JMSException rollback"),
        ("depth Q", "0"),
    ]);
}

#[test]
fn hang_up_rolls_back() {
    check(&[
        ("send 1; consume", "m1"),
        ("begin 1; ack 1 tx=1; send 2 tx=1", ""),
        ("hang-up", "logged Abandoned, finished"),
        ("b: consume", "b: m1 again"),
    ]);
}
