use super::rig::check;

const THREE: (&str, &str) = ("p: session; queue; send a; send b; send c", "version 136, ok");

#[test]
fn deliveries_need_a_start_and_credit_and_cost_their_size_on_the_wire() {
    // Each of these takes 110 bytes.
    check(&[
        THREE,
        ("c: session; consume; credit 1", "version 136"),
        ("c: start", "a"),
        ("c: credit 109", ""),
        ("c: credit 110; stop", "ok"),
        ("c: start", "b"),
        ("c: credit -1", "c"),
        ("c: credit 0", ""),
        ("p: send d", ""),
    ]);
}

#[test]
fn deliveries_whose_ids_do_not_rise_are_acknowledged_in_any_order() {
    check(&[
        THREE,
        ("o: session; consume; start; credit 1", "version 136, a"),
        ("c: session; consume; start; credit -1", "version 136, b, c"),
        ("o: close", "a, ok"),
        ("c: ack a alone wait; ack c alone wait; ack c alone wait", "ok, ok, error 104"),
        ("c: close", "ok"),
        ("o: session; consume; start; credit -1", "version 136, b"),
    ]);
}

#[test]
fn a_forced_delivery_is_answered_after_all_that_there_is() {
    check(&[
        THREE,
        ("c: session; consume; force 0", "version 136, marker 0"),
        ("c: start; credit 1; force 1", "a, marker 1"),
        ("c: credit 5000; force 2", "b, c, marker 2"),
        ("c: force 3", "marker 3"),
        ("p: send d", "d"),
    ]);
}

#[test]
fn a_browser_needs_no_start_and_takes_nothing() {
    check(&[
        THREE,
        ("b: session; consume browse; credit 1; force 0", "version 136, a"),
        ("b: credit -1", "b, c, marker 0"),
        ("c: session; consume; start; credit -1", "version 136, a, b, c"),
    ]);
}

#[test]
fn what_is_not_acknowledged_counts_as_delivered_only_after_a_failure() {
    check(&[
        THREE,
        ("c: session; consume; start; credit -1", "version 136, a, b, c"),
        ("c: ack b alone; close", "ok"),
        ("d: session; consume; start; credit -1", "version 136, a, c"),
        ("d: ack b wait", "error 104"),
        ("d: break", ""),
        ("e: session; consume; start; credit -1", "version 136, a/2, c/2"),
        ("e: ack c", ""),
        ("e: break", ""),
        ("f: session; consume; start; credit -1", "version 136"),
    ]);
}

#[test]
fn a_rollback_replays_in_order_and_counts_what_the_application_has_seen() {
    check(&[
        THREE,
        ("c: session transacted; consume; start; credit -1", "version 136, a, b, c"),
        ("c: stop; ack b; rollback", "ok, ok"),
        ("c: start", "a/2, b/2, c"),
        ("c: ack a; commit; stop; recover", "ok, ok, ok"),
        ("c: start", "b/3, c"),
        ("c: ack b; ack none; commit", "error 111, b/4"),
    ]);
}

#[test]
fn pre_acknowledged_messages_never_come_back() {
    check(&[
        THREE,
        ("c: session pre; consume; start; credit 200", "version 136, a, b"),
        ("c: break", ""),
        ("d: session; consume; start; credit -1", "version 136, c"),
    ]);
}

#[test]
fn a_large_message_pauses_without_credit_and_starts_again_after_a_rollback() {
    check(&[
        ("p: session; queue; large; chunk x*1500; last x*1000; send b", "version 136, ok, ok"),
        (
            "c: session transacted; consume; start; credit 500",
            "version 136, large 2500, chunk 1024",
        ),
        ("c: stop; rollback; credit -1", "ok, ok"),
        ("c: start", "large 2500, chunk 1024, chunk 1024, chunk 452, b"),
    ]);
}

#[test]
fn a_branch_that_is_not_prepared_in_time_gives_its_messages_back() {
    check(&[
        ("p: ping -1; session; queue; send a; send b", "ping, version 136, ok"),
        ("c: ping -1; session xa; consume; start; credit -1", "ping, version 136, a, b"),
        (
            "c: xa-start 1; ack a; xa-end 1; xa-prepare 1; xa-start 2; ack b",
            "xa 0, xa 0, xa 0, xa 0",
        ),
        ("wait 299", ""),
        ("wait 1", "b/2"),
        ("c: xa-end 2; xa-commit 2; xa-start 1; xa-commit 1", "xa 106, xa -4, xa -8, xa 0"),
    ]);
}
