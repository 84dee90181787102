//! Seeking, asking after bodies and sizes, and one message in many queues.

use std::sync::Arc;

use ferrymq_message::{CorrelationHash, Message, MessageId, Timestamp};

use super::{AUDIT, Fixture, ORDERS, Restart, binding, entry, key, message, whole};
use crate::{BacklogQuery, Entry, MessageTest, Position, QueueId, QueueSize, Record, Seek};

/// Follows a seek that stops short. Also returns the earliest expiry that was passed over.
fn find(store: &Fixture, mut from: Position, seek: &Seek) -> (Option<Position>, Option<Timestamp>) {
    let mut earliest_expiry = None;
    while from < 1000 {
        let query = BacklogQuery { from: key(from), until: 1000, ..whole(ORDERS) };
        let sought = store.wait(|reply| store.store.seek(query, seek.clone(), reply));
        let sought = sought.expect("the backlog is readable");
        earliest_expiry = earliest_expiry.into_iter().chain(sought.earliest_expiry).min();
        if sought.is_found {
            return (Some(sought.position), earliest_expiry);
        }
        from = sought.position;
    }
    (None, earliest_expiry)
}

pub(super) fn seek_finds_the_first_entry_that_meets_every_condition(
    store: Fixture,
    restart: Restart<'_>,
) {
    (10..20).for_each(|id| store.send(ORDERS, id, id as usize));
    let store = store.restarted(restart);
    (20..30).for_each(|id| store.send(ORDERS, id, id as usize));
    store.commit(&[Record::Removed(ORDERS, key(16))]);

    let reply_to =
        |id: &str| Seek { correlation: Some(CorrelationHash::of(id)), ..Seek::default() };
    let is_long: MessageTest = Arc::new(|_: &Entry, it: &Message| it.body.len() >= 16);
    let long = Seek { test: Some(is_long), ..Seek::default() };
    // Each message expires at the remainder of its id by 3, if there is one.
    let expired_before = Timestamp::from_unix_ms(2);
    let cases = [
        (0, Seek::default(), Some(10)),
        (0, reply_to("14"), Some(14)),
        (0, reply_to("24"), Some(24)),
        (15, reply_to("14"), None),
        (0, reply_to("16"), None),
        (11, Seek { expired_before, ..Seek::default() }, Some(13)),
        (0, long.clone(), Some(17)),
        (0, Seek { expired_before, ..long }, Some(19)),
    ];
    for (number, (from, seek, expected)) in cases.into_iter().enumerate() {
        assert_eq!(find(&store, from, &seek).0, expected, "case {number}");
    }
    assert_eq!(find(&store, 11, &reply_to("12")).1, Timestamp::from_unix_ms(2));
}

pub(super) fn bodies_are_held_while_an_entry_points_at_them(store: Fixture, restart: Restart<'_>) {
    store.send(ORDERS, 10, 10);
    let moved = Record::Enqueued(AUDIT, entry(1, 10, &message(10, 10)));
    store.commit(&[moved, Record::Removed(ORDERS, key(10))]);
    let store = store.restarted(restart);
    store.send(ORDERS, 12, 10);
    let held = store.wait(|reply| store.store.holds([12, 11, 10].map(MessageId).into(), reply));
    assert_eq!(held.expect("the index is readable"), [true, false, true]);
}

pub(super) fn sizes_follow_the_entries_across_restarts(store: Fixture, restart: Restart<'_>) {
    let check = |store: &Fixture, held: &[u64]| {
        let size_bytes = held.iter().map(|id| message(*id, *id as usize).size_bytes() as u64).sum();
        let expected = (ORDERS, QueueSize { count: held.len() as u64, size_bytes });
        let sizes = store.wait(|reply| store.store.queue_sizes(reply));
        assert_eq!(Vec::from_iter(sizes.expect("the index is readable")), [expected]);
    };
    [100, 200, 400].into_iter().for_each(|id| store.send(ORDERS, id, id as usize));
    store.send(AUDIT, 500, 1);
    store.commit(&[Record::Removed(ORDERS, key(100)), Record::Removed(AUDIT, key(500))]);
    check(&store, &[200, 400]);

    let store = store.restarted(restart);
    store.send(ORDERS, 800, 800);
    let redelivered = Record::Redelivered { queue: ORDERS, key: key(400), delivery_count: 1 };
    store.commit(&[Record::Removed(ORDERS, key(200)), redelivered]);
    check(&store, &[400, 800]);
    check(&store.restarted(restart), &[400, 800]);
}

pub(super) fn one_body_fans_out_to_many_queues(store: Fixture, restart: Restart<'_>) {
    let shared = message(500, 100);
    // Ids and positions step both ways, and one entry differs from its neighbours.
    let copies = [(9, 70, 0), (5, 1 << 40, 0), (300, 3, 0), (6, 3, 2), (7, 4, 0), (8, 0, 0)];
    let copies = copies.map(|(queue, position, delivery_count)| {
        (QueueId(queue), Entry { delivery_count, ..entry(position, 500, &shared) })
    });
    let mut batch = Vec::from_iter(copies.iter().map(|(queue, _)| Record::Bound(binding(*queue))));
    batch.push(Record::Stored(MessageId(500), &shared));
    batch.extend(copies.iter().map(|(queue, it)| Record::Enqueued(*queue, it.clone())));
    store.commit(&batch);
    store.commit(&[Record::Unbound(copies[0].0)]);

    let store = store.restarted(restart);
    assert_eq!(store.backlog(copies[0].0), []);
    for (queue, entry) in &copies[1..] {
        assert_eq!(store.backlog(*queue), [(entry.clone(), shared.clone())]);
    }
}
