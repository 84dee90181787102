//! Shared subscriptions.

use super::script::check;

#[test]
fn consumers_on_any_connection_share_one_copy_and_each_name_has_its_own() {
    check(&[
        ("subscribe c1 #t.* shared=s credit=9", ""),
        ("b/subscribe c2 #t.* shared=s credit=9", ""),
        ("send #t.a 0..4", "c1:0 c1:2 c2:1 c2:3"),
        ("subscribe c3 #t.* shared=other credit=9", ""),
        ("grant c1 0", ""),
        ("send #t.b 4", "c3:4 c2:4"),
    ]);
}

#[test]
fn what_a_consumer_leaves_goes_to_another_and_the_last_ends_the_subscription() {
    check(&[
        ("subscribe c1 #t shared=s credit=9", ""),
        ("send #t 0..2", "c1:0..2"),
        ("b/subscribe c2 #t shared=s credit=9", ""),
        ("unsubscribe c1 seen=1", "c2:0*1 c2:1"),
        ("b/disconnect", ""),
        ("send #t 2", ""),
        ("subscribe c3 #t shared=s credit=9", ""),
        ("send #t 3", "c3:3"),
    ]);
}

#[test]
fn a_group_stays_with_one_consumer() {
    check(&[
        ("subscribe c1 #t shared=s credit=9", ""),
        ("subscribe c2 #t shared=s credit=9", ""),
        ("send #t 0..3 group=g", "c1:0! c1:1..3"),
    ]);
}

#[test]
fn a_durable_one_needs_no_client_id_and_outlasts_its_consumers_and_a_crash() {
    check(&[
        ("subscribe c1 #t shared=s lasting where=n<>1", ""),
        ("delete-shared s", r#"SubscriptionInUse("s")"#),
        ("unsubscribe c1 seen=0", ""),
        ("send #t 0..3 group=g", ""),
        ("barrier ticket=1", ""),
        ("flush", "done:1"),
        ("crash", ""),
        ("subscribe c2 #t shared=s lasting", r#"SharedSubscriptionDiffers("s")"#),
        ("subscribe c2 #u shared=s lasting where=n<>1", r#"SharedSubscriptionDiffers("s")"#),
        ("consume c2 #t shared=s lasting where=n<>1", "c2:0! c2:2"),
        ("unsubscribe c2 seen=0", ""),
        ("delete-shared s", ""),
        ("delete-shared s", r#"UnknownSharedSubscription("s")"#),
    ]);
}

#[test]
fn the_three_kinds_of_subscription_have_names_of_their_own() {
    check(&[
        ("identify me 1", ""),
        ("subscribe c1 #t shared=s lasting credit=9", ""),
        ("subscribe c2 #t shared=s credit=9", ""),
        ("subscribe c3 #t durable=s credit=9", ""),
        ("send #t 0", "c1:0 c2:0 c3:0"),
        ("unsubscribe c1 seen=0", ""),
        ("send #t 1", "c2:1 c3:1"),
        ("unsubscribe c3 seen=0", ""),
        ("delete-durable s", ""),
        ("delete-shared s", ""),
    ]);
}
