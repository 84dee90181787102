//! A full store holds producers back, lets consumers drain it, and recovers by itself.

use ferrymq_store::{Fullness, JournalSettings};

use super::rig::{self, Disks, Rig, destination};
use super::script::{LIMIT_BYTES, check_on, check_with};
use crate::{
    BrokerError, BrokerSettings, Notice, Outcome, Outgoing, Policy, PolicyRule, RoutingRule, Scope,
    Shortage, VirtualTopic, WhenDiskFull, WhenFull,
};

const FAIL: WhenFull = WhenFull::Fail { after_ms: 0 };

fn limited(limit_bytes: Option<u64>) -> Rig {
    let settings =
        BrokerSettings { memory_limit_bytes: LIMIT_BYTES, when_full: FAIL, ..Default::default() };
    let journal = JournalSettings { limit_bytes, ..rig::small_segments() };
    Rig::start_on(Default::default(), settings, Disks { journal, spool: None })
}

fn fill_and_drain(rig: &Rig, fullness: Fullness) {
    let mut client = rig.broker.connect("producer".into());
    let route = client.route(&destination("q")).unwrap();
    let outgoing = |number| Outgoing::new(route.clone(), rig::message(number, true, 2000));
    let mut count = 0;
    while client.has_room(&outgoing(count)).unwrap() {
        client.send(outgoing(count), None).unwrap();
        rig.broker.probe_store(|| {});
        rig.maintain();
        count += 1;
        assert!(count < 1000, "the store never fills");
    }
    let refusal =
        BrokerError::NoRoom { destination: destination("q"), shortage: Shortage::Store(fullness) };
    assert_eq!(client.patience(&outgoing(count)).unwrap().1, refusal);
    rig.broker.tick();
    assert!(rig::notices(&mut client).is_empty());

    let received = rig::receive_all(&rig.broker, &destination("q"), &Outcome::Accepted);
    assert_eq!(received, Vec::from_iter((0..count).map(|number| (number, 0))));
    rig.broker.probe_store(|| {});
    rig.maintain();
    rig.broker.tick();
    assert!(matches!(rig::notices(&mut client)[..], [Notice::Room]));
    assert!(client.has_room(&outgoing(count)).unwrap());
    assert!(rig.halts.try_recv().is_err());
}

#[test]
fn store_at_its_limit() {
    let limit_bytes = 1 << 20;
    fill_and_drain(&limited(Some(limit_bytes)), Fullness::AtLimit { limit_bytes });
}

#[test]
fn full_disk() {
    let rig = limited(None);
    rig.disk.set_capacity(Some(1 << 20));
    fill_and_drain(&rig, Fullness::DiskFull);
}

#[test]
fn full_store_holds_back_only_what_it_would_keep() {
    let steps = [
        ("subscribe c1 #t credit=9", ""),
        ("send q 0 size=600000 ticket=1", ""),
        ("flush", "done:1"),
        ("send q 1", "full:1(0ns)"),
        ("send r 1 delay=5", "full:1(0ns)"),
        ("send r 1 transient", ""),
        ("send #t 1", "c1:1"),
    ];
    check_on(limited(Some(512 << 10)), &steps);
}

#[test]
fn destination_has_its_own_patience_or_the_brokers() {
    let rule = |name: &str, when_full| PolicyRule {
        scope: Scope::Queues(name.into()),
        policy: Policy { when_full: Some(when_full), ..Policy::default() },
    };
    let policies = vec![rule("waits", WhenFull::Wait), rule("fails", FAIL)];
    let when_full = WhenFull::Fail { after_ms: 3000 };
    let settings = BrokerSettings {
        policies,
        when_full,
        queue_memory_limit_bytes: Some(0),
        ..Default::default()
    };
    let steps = [
        ("send waits 0..99 transient", "full:14"),
        ("send fails 0..99 transient", "full:14(0ns)"),
        ("send other 0..99 transient", "full:14(3s)"),
    ];
    check_with(settings, &steps);
}

#[test]
fn full_queue_of_a_virtual_topic_is_skipped_only_if_its_producers_would_fail() {
    for (when_full, outcome) in [(FAIL, "b:220..230"), (WhenFull::Wait, "full:220")] {
        let rule = VirtualTopic { skips_full_queues: true, renames: false, ..Default::default() };
        let routing = vec![RoutingRule::VirtualTopic(rule)];
        let steps = [
            ("subscribe a Consumer.A.VirtualTopic.T", ""),
            ("send #VirtualTopic.T 0..220 transient", ""),
            ("subscribe b Consumer.B.VirtualTopic.T credit=99", ""),
            ("send #VirtualTopic.T 220..230 transient", outcome),
            (
                "stats Consumer.A.VirtualTopic.T",
                "depth=220 enqueued=220 accepted=0 expired=0 rejected=0",
            ),
        ];
        check_with(BrokerSettings { routing, when_full, ..Default::default() }, &steps);
    }
}

#[test]
fn transaction_fails_before_it_fills_the_store() {
    let steps = [
        ("begin t1", ""),
        ("send q 0..9 size=100000 in=t1", "TransactionFillsStore { limit_bytes: 262144 }"),
        ("commit t1", ""),
        ("consume c1 q", "c1:0..2"),
    ];
    check_on(limited(Some(512 << 10)), &steps);
}

#[test]
fn full_store_puts_off_repeats_and_fires_the_rest() {
    let steps = [
        ("subscribe c1 r credit=9", ""),
        ("send r 1 delay=1000 period=1000 repeats=1", ""),
        ("send r 2 delay=1000", ""),
        ("send q 0 size=600000 ticket=1", ""),
        ("flush", "done:1"),
        ("tick 1500", "c1:2"),
        ("consume c2 q", "c2:0"),
        ("send q 3 ticket=2", "full:3(0ns)"),
        ("sync ticket=3", ""),
        ("flush", "done:3"),
        ("maintain", ""),
        ("tick 7000", "room c1:1"),
        ("tick 9000", "c1:1"),
    ];
    check_on(limited(Some(512 << 10)), &steps);
}

#[test]
fn last_sends_of_a_connection_are_dropped_rather_than_use_up_a_full_disk() {
    let rig = limited(None);
    let mut client = rig.broker.connect("producer".into());
    let route = client.route(&destination("q")).unwrap();
    let outgoing = |number| Outgoing::new(route.clone(), rig::message(number, true, 20_000));
    client.send(outgoing(0), None).unwrap();
    rig.broker.probe_store(|| {});
    rig.disk.set_capacity(Some(0));
    rig.maintain();
    client.send_last((1..9).map(outgoing));
    assert_eq!(rig::receive_all(&rig.broker, &destination("q"), &Outcome::Accepted), [(0, 0)]);
}

#[test]
fn send_that_waited_for_the_next_segment_hears_that_the_disk_is_full() {
    let rig = limited(Some(512 << 10));
    let (mut client, mailbox) = (rig.broker.connect("producer".into()), Default::default());
    rig.broker.disk_waiters.add(
        Shortage::Store(Fullness::Behind),
        ferrymq_store::QueueId::SCHEDULE,
        &mailbox,
    );
    let route = client.route(&destination("q")).unwrap();
    client.send(Outgoing::new(route, rig::message(0, true, 600_000)), None).unwrap();
    rig.broker.probe_store(|| {});
    rig.broker.tick();
    let mut notices = Vec::new();
    mailbox.take(std::task::Waker::noop(), &mut notices);
    assert!(matches!(notices[..], [Notice::Room]));
}

#[test]
fn a_policy_may_say_what_a_full_store_does_to_a_send() {
    use WhenDiskFull::{Drop, Fail, Wait};
    let rule = |(name, choice): (&str, _)| PolicyRule {
        scope: Scope::Queues(name.into()),
        policy: Policy { when_disk_full: Some(choice), ..Default::default() },
    };
    let policies = [("waits", Wait), ("fails", Fail), ("drops", Drop)].map(rule).into();
    let when_full = WhenFull::Fail { after_ms: 5 };
    let settings = BrokerSettings { policies, when_full, ..Default::default() };
    let journal = JournalSettings { limit_bytes: Some(512 << 10), ..rig::small_segments() };
    check_on(
        Rig::start_on(Default::default(), settings, Disks { journal, spool: None }),
        &[
            ("send drops 0 size=600000 ticket=1", ""),
            ("flush", "done:1"),
            ("send waits 1", "full:1"),
            ("send fails 1", "full:1(0ns)"),
            ("send other 1", "full:1(5ms)"),
            ("send drops 1 ticket=2", "done:2"),
            ("address drops", "A[drops] unrouted=1"),
            ("queue drops", "drops Durable 1"),
        ],
    );
}
