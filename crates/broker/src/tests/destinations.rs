//! Temporary, virtual and deleted destinations, and repeated sends.

use super::script::check;

#[test]
fn temporary_queue_belongs_to_its_connection_and_is_announced() {
    let temp = r#"Destination { address: "temp", routing: Anycast }"#;
    check(&[
        ("b/watch", "0 exist"),
        ("create-temporary temp", "b/+temp"),
        ("c/watch", "1 exist"),
        ("b/send temp 0", ""),
        ("b/subscribe c1 temp", &format!("ForeignTemporary({temp})")),
        ("subscribe c2 temp credit=1", "c2:0"),
        ("b/begin t", ""),
        ("b/send temp 1 in=t", ""),
        ("disconnect", "b/-temp c/-temp"),
        ("b/commit t ticket=1", "b/done:1"),
        ("b/send temp 2", &format!("NoSuchTemporary({temp})")),
    ]);
}

#[test]
fn client_that_has_reconnected_takes_its_temporary_queue_over() {
    check(&[
        ("identify me 1", ""),
        ("create-temporary temp", ""),
        ("send temp 0", ""),
        ("b/identify me 1", "replaced"),
        ("b/create-temporary temp", ""),
        ("disconnect", ""),
        ("b/subscribe c1 temp credit=1", "c1:0"),
    ]);
}

#[test]
fn virtual_topic_feeds_each_consumer_queue_until_that_is_deleted() {
    check(&[
        ("send Consumer.A.VirtualTopic.t 0", ""),
        ("send Consumer.B.VirtualTopic.t 0 ticket=1", ""),
        ("flush", "done:1"),
        ("crash", ""),
        ("delete Consumer.B.VirtualTopic.t", ""),
        ("send #VirtualTopic.t 1", ""),
        ("consume c1 Consumer.A.VirtualTopic.t", "c1:0 c1:1(VirtualTopic.t,copy)"),
        ("consume c2 Consumer.B.VirtualTopic.t", ""),
    ]);
}

#[test]
fn deleted_queue_takes_its_messages_along_and_a_later_commit_makes_a_new_one() {
    check(&[
        ("send q 0", ""),
        ("subscribe c1 q", ""),
        ("delete q", r#"HasConsumers(Destination { address: "q", routing: Anycast })"#),
        ("unsubscribe c1 seen=0", ""),
        ("begin t", ""),
        ("send q 1 in=t", ""),
        ("b/delete q", ""),
        ("commit t ticket=1", ""),
        ("flush", "done:1"),
        ("crash", ""),
        ("consume c2 q", "c2:1"),
    ]);
}

#[test]
fn repeated_send_is_confirmed_after_the_first_is_durable_and_dropped_even_after_a_crash() {
    check(&[
        ("send q 0..2 from=p", ""),
        ("b/send q 1 from=p ticket=1", ""),
        ("flush", "b/done:1"),
        ("crash", ""),
        ("send q 1..3 from=p", ""),
        ("consume c1 q", "c1:0..3"),
        ("forget p", ""),
        ("send q 2 from=p", "c1:2"),
    ]);
}

#[test]
fn commit_is_refused_whole_if_a_queue_was_deleted_with_its_staged_sends() {
    check(&[
        ("begin t", ""),
        ("send q 0..200 in=t", ""),
        ("b/delete q", ""),
        (
            "commit t ticket=1",
            r#"RolledBack("queue 'q' was deleted meanwhile; run the transaction again")"#,
        ),
        ("consume c1 q", ""),
    ]);
}
