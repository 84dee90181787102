//! What a topic keeps, and what it does about subscribers that fall behind.

use super::rig::destination;
use super::script::{check, check_under};
use crate::{
    DeadLetterPolicy, DeadLetterTarget, HistoryLimit, PendingLimit, Policy, SlowConsumerPolicy,
    Slowness,
};

#[test]
fn history_is_stored_for_a_new_durable_subscription_and_is_dropped_when_old() {
    check_under(
        Policy { history: HistoryLimit::AgeMs(60_000), ..Default::default() },
        &[
            ("send #t 0..2", ""),
            ("identify me 1", ""),
            ("subscribe c1 #t durable=d retroactive", ""),
            ("tick 61000", ""),
            ("subscribe c2 #t retroactive credit=9", ""),
            ("barrier ticket=1", ""),
            ("flush", "done:1"),
            ("crash", ""),
            ("identify me 1", ""),
            ("consume c3 #t durable=d", "c3:0..2"),
            ("unsubscribe c3 seen=0", ""),
            ("delete-durable d", ""),
        ],
    );
}

#[test]
fn retained_messages_have_a_budget_within_which_one_can_be_replaced() {
    check(&[
        ("send #a 0 retained size=200000", ""),
        ("send #b 1 retained size=200000", "TooMuchRetained { limit_bytes: 262144 }"),
        ("send #a 2 retained size=200000", ""),
        ("subscribe c1 #* retroactive credit=9", "c1:2(a,copy)"),
        ("send #a 3 retained size=8", "c1:3"),
    ]);
}

#[test]
fn subscriber_of_its_own_dead_letters_does_not_evict_them_for_ever() {
    let dead_letters = DeadLetterPolicy {
        target: DeadLetterTarget::Shared(destination("#dead")),
        ..Default::default()
    };
    check_under(
        Policy { pending_limit: PendingLimit::Messages(1), dead_letters, ..Default::default() },
        &[("subscribe c1 #>", ""), ("send #t 0..2", ""), ("grant c1 9", "c1:1")],
    );
}

#[test]
fn consumer_is_too_slow_only_if_it_stays_silent() {
    let slowness = Slowness::Silence { limit_ms: 60_000, spares_idle: true };
    let slow = SlowConsumerPolicy {
        slowness,
        check_period_ms: 1000,
        max_duration_ms: Some(10_000),
        max_count: None,
        closes_connection: false,
    };
    check_under(
        Policy { slow_consumers: Some(slow), ..Default::default() },
        &[
            ("subscribe silent q credit=1", ""),
            ("subscribe idle q credit=1", ""),
            ("send q 0", "silent:0"),
            ("tick 50000", ""),
            ("tick 61000", ""),
            ("tick 72000", "too-slow:silent"),
            ("tick 99000", ""),
        ],
    );
}
