//! Wildcards, filters and durable subscriptions on topics.

use super::script::{check, check_under};
use crate::Policy;

#[test]
fn wildcards_cover_old_and_new_topics_once_each_and_no_queue() {
    check(&[
        ("send #a.b 0", ""),
        ("subscribe c1 #a.*,*.b,a.b credit=9", ""),
        ("send #a.b 1", "c1:1"),
        ("send #z.b 2", "c1:2"),
        ("send #a.b.c 3", ""),
        ("send a.b 4", ""),
        ("unsubscribe c1 seen=0", ""),
        ("send #a.new 5", ""),
    ]);
}

#[test]
fn subscription_keeps_only_what_its_selector_and_no_local_admit() {
    check(&[
        ("identify me 1", ""),
        ("subscribe c1 #t credit=9 no-local where=n>0", ""),
        ("send #t 1", ""),
        ("b/begin t", ""),
        ("b/send #t 0..2 in=t", ""),
        ("b/commit t", "c1:1"),
    ]);
}

#[test]
fn slow_subscriber_loses_its_oldest_beyond_the_pending_limit() {
    check_under(
        Policy { pending_limit: crate::PendingLimit::Messages(2), ..Policy::default() },
        &[
            ("subscribe c1 #t credit=1", ""),
            ("send #t 0..900", "c1:0"),
            ("grant c1 9", "c1:898..900"),
        ],
    );
}

#[test]
fn durable_subscription_keeps_its_definition_and_backlog_across_a_crash() {
    check(&[
        ("identify me 1", ""),
        ("subscribe c1 #t.* durable=d where=n<>1", ""),
        ("send #t.a 0..3", ""),
        ("barrier ticket=1", ""),
        ("flush", "done:1"),
        ("crash", ""),
        ("send #t.b 1..2", ""),
        ("send #t.b 3 transient", ""),
        ("identify me 1", ""),
        ("consume c2 #t.* durable=d where=n<>1", "c2:0 c2:2..4"),
        ("subscribe c3 #t.* durable=d where=n<>1", r#"SubscriptionInUse("d")"#),
        ("delete-durable d", r#"SubscriptionInUse("d")"#),
        ("unsubscribe c2 seen=0", ""),
        ("delete-durable d", ""),
        ("delete-durable d", r#"UnknownSubscription("d")"#),
    ]);
}

#[test]
fn changed_durable_subscription_starts_empty_and_the_old_one_never_returns() {
    check(&[
        ("identify me 1", ""),
        ("subscribe c1 #t durable=d", ""),
        ("unsubscribe c1 seen=0", ""),
        ("send #t 0", ""),
        ("subscribe c2 #t durable=d credit=9 where=n>=0", ""),
        ("barrier ticket=1", ""),
        ("flush", "done:1"),
        ("crash", ""),
        ("stats #t", "depth=0 enqueued=0 accepted=0 expired=0 rejected=0"),
        ("delete #t", ""),
        ("identify me 1", ""),
        ("delete-durable d", r#"UnknownSubscription("d")"#),
    ]);
}
