//! Nothing that a consumer sees depends on which bodies are in memory.

use ferrymq_message::{MessageId, Priority};
use ferrymq_selector::Selector;
use ferrymq_store::disk::SimulatedDisk;
use ferrymq_store::{EntryKey, Record};

use super::rig::{self, Rig};
use super::script::{LIMIT_BYTES, check, check_on};
use crate::queue::{Home, Item};
use crate::{BrokerSettings, ConsumerOptions, HeldMessage, Notice, Outcome, Outgoing, Source};

#[test]
fn backlog_beyond_the_memory_limit_comes_back_in_order() {
    check(&[
        ("send q 0..300 size=10000", ""),
        ("memory", "267 KiB"),
        ("subscribe c1 q credit=40", "c1:0..26"),
        ("send q 300..310", ""),
        ("flush", "c1:26..40"),
        ("accept c1 0..40", ""),
        ("consume c2 q", "c2:40..310"),
        ("memory", "0 KiB"),
    ]);
}

#[test]
fn transient_messages_keep_their_place_among_paged_ones() {
    check(&[("send q 0..1400 mixed", ""), ("consume c1 q", "c1:0..1400")]);
}

#[test]
fn interleaved_deliveries_whose_bodies_were_dropped_are_requeued_in_place() {
    check(&[
        ("subscribe c1 q credit=4", ""),
        ("subscribe c2 q credit=4", ""),
        ("send q 0..8 size=100000 mixed", "c1:0 c2:1 c1:2 c2:3 c1:4 c2:5 c1:6 c2:7"),
        ("send q 8..20 size=100000", ""),
        ("memory", "393 KiB"),
        ("accept c2 2", ""),
        ("unsubscribe c1 seen=3", ""),
        ("subscribe c3 q credit=2", "c3:0*1"),
        ("unsubscribe c2 seen=0", "c3:1"),
        ("flush", ""),
        ("consume c4 q", "c4:2*1 c4:3 c4:4*1 c4:6..20"),
    ]);
}

#[test]
fn message_requeued_during_a_read_is_read_too() {
    check(&[
        ("send q 0..4 size=300000", ""),
        ("subscribe c1 q credit=2", "c1:0"),
        ("flush", "c1:1"),
        ("subscribe c2 q credit=9", ""),
        ("release c1 0..2", ""),
        ("flush", "c2:0..4"),
    ]);
}

#[test]
fn paged_messages_expire_and_are_rejected_like_any_other() {
    check(&[
        ("send q 0..100 size=10000 expired", ""),
        ("send q 100 size=300000", ""),
        ("subscribe c1 q credit=1", ""),
        ("flush", "c1:100"),
        ("reject c1 0", ""),
        ("consume dead ActiveMQ.DLQ", "dead:0..100(q,expired) dead:100(q,poison)"),
    ]);
}

#[test]
fn recovered_lanes_are_served_most_urgent_first() {
    let mut rig = Rig::start(SimulatedDisk::default(), LIMIT_BYTES);
    let broker = &rig.broker;
    let queue = broker.route(&rig::destination("q")).unwrap().0.own_queue().unwrap().id();
    for position in 0..120 {
        let (level, first_number) = [(0, 200), (9, 0), (4, 100)][position as usize % 3];
        let message = rig::message(first_number + position / 3, true, 10_000);
        let body = HeldMessage::new(MessageId(broker.next_id()), message, &broker.memory);
        let key = EntryKey::new(Priority::clamped(level), position);
        let entry = Item::new(&body, key, None, Home::Store).entry;
        let records = [Record::Stored(body.id, &body.message), Record::Enqueued(queue, entry)];
        broker.append(&records, Some(Box::new(drop))).unwrap();
    }
    broker.store.flush();
    rig.crash((), &mut fastrand::Rng::with_seed(1));
    let steps = [
        ("send q 140", ""),
        ("subscribe c1 q credit=45", ""),
        ("flush", "c1:0..40 c1:100..105"),
        ("accept c1 1..44", ""),
        ("unsubscribe c1 seen=45", ""),
        ("consume c2 q", "c2:0*1 c2:104*1 c2:105..141 c2:200..240"),
    ];
    check_on(rig, &steps);
}

/// Returns how many messages `selector` takes from `q`, and the most memory in use meanwhile.
fn select(rig: &Rig, selector: &str) -> (u64, u64) {
    let mut client = rig.broker.connect("reader".into());
    let route = client.route(&rig::destination("q")).unwrap();
    let selector = Some(Selector::parse(selector).unwrap().into());
    let options = ConsumerOptions { selector, ..Default::default() };
    let id = client.subscribe(Source::Route(route), options).unwrap();
    let (mut count, mut peak_bytes, mut is_drained) = (0, 0, false);
    while !is_drained {
        client.grant(id, rig::credit(count + 50));
        client.drain(id);
        client.flush();
        for notice in rig::notices(&mut client) {
            is_drained |= matches!(notice, Notice::Drained(_));
            count += u64::from(matches!(notice, Notice::Delivery(_)));
        }
        peak_bytes = peak_bytes.max(rig.broker.memory_used_bytes());
        client.settle(id, 0..count, &Outcome::Accepted);
    }
    (count, peak_bytes)
}

#[test]
fn memory_stays_flat_however_a_backlog_is_picked_apart() {
    let settings = BrokerSettings { queue_memory_limit_bytes: Some(0), ..Default::default() };
    let rig = Rig::start_with(SimulatedDisk::default(), settings);
    let mut client = rig.broker.connect("writer".into());
    let route = client.route(&rig::destination("q")).unwrap();
    for number in 0..8000 {
        client.send(Outgoing::new(route.clone(), rig::message(number, true, 200)), None).unwrap();
    }
    for (selector, expected) in [
        ("JMSCorrelationID = '7001'", 1),
        ("n % 1000 = 999", 8),
        ("n % 2 = 0", 4000),
        ("n % 4 = 1", 1999),
        ("n >= 0", 1992),
    ] {
        let (count, peak_bytes) = select(&rig, selector);
        assert_eq!(count, expected, "{selector}");
        assert!(peak_bytes < 200_000, "{selector} took {peak_bytes} bytes");
        rig.maintain();
    }
    drop(client);
    rig::assert_accounts_return_to_zero(&rig.broker);
}

#[test]
fn transient_message_that_a_transaction_returns_hides_none_of_the_backlog() {
    let settings = BrokerSettings { queue_memory_limit_bytes: Some(0), ..Default::default() };
    let rig = Rig::start_with(SimulatedDisk::default(), settings);
    let mut client = rig.broker.connect("holder".into());
    let route = client.route(&rig::destination("q")).unwrap();
    for number in 0..2000 {
        let message = rig::message(number, number != 1000, 200);
        client.send(Outgoing::new(route.clone(), message), None).unwrap();
    }
    let selector = Some(Selector::parse("n = 1000").unwrap().into());
    let options = ConsumerOptions { selector, ..Default::default() };
    let id = client.subscribe(Source::Route(route), options).unwrap();
    client.grant(id, rig::credit(1));
    client.flush();
    let transaction = client.begin().unwrap();
    client.accept_in(transaction, id, 0..1).unwrap();
    // This makes the queue join the slots around that message.
    assert_eq!(select(&rig, "n % 2 = 1").0, 1000);
    drop(client);
    assert_eq!(select(&rig, "n >= 0").0, 1000);
}
