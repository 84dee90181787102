//! What every [`Store`] must do, and the fixture that store tests share.

mod questions;

use std::sync::{Arc, mpsc};
use std::time::Duration;

use bytes::Bytes;
use ferrymq_message::{
    BlobId, BlobRef, CorrelationHash, Destination, FormatTag, GroupHash, Header, Message,
    MessageId, Overlay, Priority, Timestamp, Value,
};

use crate::{
    Backlog, BacklogQuery, Binding, Entry, EntryKey, Fate, Page, Position, Prepared, QueueId,
    Record, Recovered, Row, Store, StoreError, TableId, Term, TransactionId,
};

const PATIENCE: Duration = Duration::from_secs(60);
const ORDERS: QueueId = QueueId(1);
const AUDIT: QueueId = QueueId(2);

/// Gives the same store as it would be after a restart.
pub type Restart<'a> = &'a dyn Fn(Arc<dyn Store>) -> Arc<dyn Store>;

/// Runs every behaviour, each on a new, empty store from `create`.
pub fn check(create: &dyn Fn() -> Arc<dyn Store>, restart: Restart<'_>) {
    let behaviours: [fn(Fixture, Restart<'_>); 15] = [
        entries_come_back_whole_and_in_order,
        pages_are_bounded_and_resume,
        reads_see_batches_that_nobody_waited_for,
        shared_body_lives_until_its_last_entry,
        move_keeps_the_body_and_adds_an_overlay,
        staged_entries_show_only_once_committed,
        prepared_transaction_outlives_a_restart,
        schedule_needs_no_binding,
        rows_are_ordered_and_tables_stay_apart,
        new_term_fences_the_old_one,
        confirms_keep_the_order_of_their_batches,
        questions::seek_finds_the_first_entry_that_meets_every_condition,
        questions::bodies_are_held_while_an_entry_points_at_them,
        questions::sizes_follow_the_entries_across_restarts,
        questions::one_body_fans_out_to_many_queues,
    ];
    for behaviour in behaviours {
        let fixture = Fixture::recover(create());
        fixture.commit(&[Record::Bound(binding(ORDERS)), Record::Bound(binding(AUDIT))]);
        behaviour(fixture, restart);
    }
}

pub fn binding(queue: QueueId) -> Binding {
    let name = format!("queue-{}", queue.0);
    Binding { queue, destination: Destination::anycast(&name), name: name.into() }
}

/// A message whose every byte follows from its id and size.
pub fn message(id: u64, body_bytes: usize) -> Message {
    let mut body = vec![0; body_bytes];
    fastrand::Rng::with_seed(id).fill(&mut body);
    Message {
        header: Header {
            durable: true,
            priority: Priority::clamped((id % 10) as i32),
            expires_at: Timestamp::from_unix_ms(id % 3),
            group: Some(GroupHash::of(&id.to_le_bytes())),
            correlation: id.is_multiple_of(2).then(|| CorrelationHash::of(&id.to_string())),
        },
        format: FormatTag(1),
        envelope: format!("envelope {id}").into(),
        properties: format!("properties {id}").into(),
        body: body.into(),
        // An empty blob needs no chunks to be whole.
        blob: id.is_multiple_of(7).then(|| BlobRef::new(BlobId(id + 1), 0)),
    }
}

pub fn key(position: Position) -> EntryKey {
    EntryKey::new(Priority::DEFAULT, position)
}

pub fn entry(position: Position, id: u64, message: &Message) -> Entry {
    Entry {
        key: key(position),
        message: MessageId(id),
        size_bytes: message.size_bytes() as u32,
        delivery_count: 0,
        expires_at: message.header.expires_at,
        group: message.header.group,
        correlation: message.header.correlation,
        overlay: None,
    }
}

/// A recovered store, with calls that wait for their answers.
pub struct Fixture {
    pub store: Arc<dyn Store>,
    pub recovered: Recovered,
    pub lost: mpsc::Receiver<StoreError>,
}

impl Fixture {
    pub fn recover(store: Arc<dyn Store>) -> Self {
        let (sender, lost) = mpsc::channel();
        let recovered = store.recover(Box::new(move |reason| drop(sender.send(reason))));
        Self { store, recovered: recovered.expect("the store recovers"), lost }
    }

    fn restarted(self, restart: Restart<'_>) -> Self {
        Self::recover(restart(self.store))
    }

    pub fn term(&self) -> Term {
        self.recovered.term
    }

    fn wait<T: Send + 'static>(&self, ask: impl FnOnce(Box<dyn FnOnce(T) + Send>)) -> T {
        let (sender, answer) = mpsc::channel();
        ask(Box::new(move |value| drop(sender.send(value))));
        self.store.flush();
        answer.recv_timeout(PATIENCE).expect("the store answers")
    }

    pub fn try_commit(&self, batch: &[Record<'_>]) -> Fate {
        let (sender, answer) = mpsc::channel();
        let confirm = Box::new(move |fate| drop(sender.send(fate)));
        if let Err(error) = self.store.append(self.term(), batch, Some(confirm)) {
            return Fate::Failed(error);
        }
        self.store.flush();
        answer.recv_timeout(PATIENCE).expect("the store confirms")
    }

    pub fn commit(&self, batch: &[Record<'_>]) {
        let fate = self.try_commit(batch);
        assert!(matches!(fate, Fate::Durable), "{fate:?}");
    }

    /// Stores message `id` at position `id`.
    pub fn send(&self, queue: QueueId, id: u64, body_bytes: usize) {
        let message = message(id, body_bytes);
        let entry = entry(id, id, &message);
        self.commit(&[Record::Stored(MessageId(id), &message), Record::Enqueued(queue, entry)]);
    }

    pub fn read(&self, query: BacklogQuery) -> Result<Page, StoreError> {
        self.wait(|reply| self.store.read(query, reply))
    }

    pub fn backlog(&self, queue: QueueId) -> Vec<(Entry, Message)> {
        self.read(whole(queue)).expect("the backlog is readable").entries
    }

    /// The position and message id of each entry.
    pub fn places(&self, queue: QueueId) -> Vec<(Position, u64)> {
        let backlog = self.backlog(queue);
        backlog.iter().map(|(entry, _)| (entry.key.position(), entry.message.0)).collect()
    }

    pub fn rows(&self, table: TableId, from_key: &'static str, max_rows: usize) -> Vec<Row> {
        let rows = self.wait(|reply| self.store.scan(table, from_key.into(), max_rows, reply));
        rows.expect("the table is readable")
    }
}

pub fn whole(queue: QueueId) -> BacklogQuery {
    let until = EntryKey::MAX_POSITION;
    BacklogQuery { queue, from: key(0), until, max_entries: usize::MAX, max_bytes: u64::MAX }
}

fn entries_come_back_whole_and_in_order(store: Fixture, restart: Restart<'_>) {
    [12, 10, 11, 13].into_iter().for_each(|id| store.send(ORDERS, id, 100));
    let urgent = message(14, 0);
    let urgent_key = EntryKey::new(Priority::HIGHEST, 14);
    store.commit(&[
        Record::Stored(MessageId(14), &urgent),
        Record::Enqueued(ORDERS, Entry { key: urgent_key, ..entry(14, 14, &urgent) }),
        Record::Removed(ORDERS, key(11)),
        Record::Redelivered { queue: ORDERS, key: key(12), delivery_count: 3 },
        Record::Unbound(AUDIT),
    ]);

    let store = store.restarted(restart);
    let expected = [(10, 0), (12, 3), (13, 0)].map(|(id, delivery_count)| {
        (Entry { delivery_count, ..entry(id, id, &message(id, 100)) }, message(id, 100))
    });
    assert_eq!(store.backlog(ORDERS), expected);
    assert_eq!(store.recovered.highest_id, 14);
    let [queue] = &store.recovered.queues[..] else { panic!("one queue is bound") };
    assert_eq!(queue.binding, binding(ORDERS));
    let backlogs = [
        Backlog {
            priority: Priority::DEFAULT,
            from: 10,
            until: 14,
            count: 3,
            earliest_expiry: Some(Timestamp::EARLIEST),
        },
        Backlog {
            priority: Priority::HIGHEST,
            from: 14,
            until: 15,
            count: 1,
            earliest_expiry: urgent.header.expires_at,
        },
    ];
    assert_eq!(queue.backlogs, backlogs);
}

fn pages_are_bounded_and_resume(store: Fixture, _: Restart<'_>) {
    [10, 20, 30, 40].into_iter().for_each(|id| store.send(ORDERS, id, 1000));
    let read = |query| {
        let page: Page = store.read(query).expect("the backlog is readable");
        (page.entries.iter().map(|(entry, _)| entry.message.0).collect::<Vec<_>>(), page.next)
    };
    let all = whole(ORDERS);
    assert_eq!(read(BacklogQuery { max_entries: 2, ..all }), (vec![10, 20], 30));
    assert_eq!(read(BacklogQuery { max_bytes: 1, ..all }), (vec![10], 20));
    assert_eq!(read(BacklogQuery { from: key(11), until: 40, ..all }), (vec![20, 30], 40));
    assert_eq!(read(BacklogQuery { from: key(41), until: 50, ..all }), (vec![], 50));
}

fn reads_see_batches_that_nobody_waited_for(store: Fixture, _: Restart<'_>) {
    [10, 11].into_iter().for_each(|id| store.send(ORDERS, id, 10));
    let appended = store.store.append(store.term(), &[Record::Removed(ORDERS, key(10))], None);
    appended.expect("the store is open");
    assert_eq!(store.places(ORDERS), [(11, 11)]);
}

fn shared_body_lives_until_its_last_entry(store: Fixture, restart: Restart<'_>) {
    let shared = message(10, 500);
    store.commit(&[
        Record::Stored(MessageId(10), &shared),
        Record::Enqueued(ORDERS, entry(1, 10, &shared)),
        Record::Enqueued(AUDIT, entry(7, 10, &shared)),
    ]);
    store.commit(&[Record::Removed(ORDERS, key(1))]);
    let store = store.restarted(restart);
    assert_eq!(store.backlog(ORDERS), []);
    assert_eq!(store.backlog(AUDIT), [(entry(7, 10, &shared), shared)]);
}

fn move_keeps_the_body_and_adds_an_overlay(store: Fixture, restart: Restart<'_>) {
    store.send(ORDERS, 10, 100);
    let values = [
        Value::Null,
        Value::Bool(true),
        Value::Byte(-1),
        Value::Char(0xd800),
        Value::Short(-2),
        Value::Int(-3),
        Value::Long(i64::MIN),
        Value::Float(1.5),
        Value::Double(-2.5),
        Value::Text("ünïcode 🚢".into()),
        Value::Bytes(Bytes::from_static(&[0, 255])),
    ];
    let overlay = Overlay {
        destination: binding(AUDIT).destination,
        origin: Destination::multicast("prices"),
        properties: values.into_iter().map(|value| (format!("{value:?}"), value)).collect(),
    };
    let moved = Entry { overlay: Some(overlay.into()), ..entry(1, 10, &message(10, 100)) };
    store.commit(&[Record::Removed(ORDERS, key(10)), Record::Enqueued(AUDIT, moved.clone())]);
    let store = store.restarted(restart);
    assert_eq!(store.backlog(ORDERS), []);
    assert_eq!(store.backlog(AUDIT), [(moved, message(10, 100))]);
}

fn stage(store: &Fixture, transaction: TransactionId, offset: Position, id: u64) {
    let message = message(id, 100);
    let staged = Record::Staged(transaction, ORDERS, entry(offset, id, &message));
    store.commit(&[Record::Stored(MessageId(id), &message), staged]);
}

fn staged_entries_show_only_once_committed(store: Fixture, restart: Restart<'_>) {
    let [committed, rolled_back, open] = [3, 4, 5].map(TransactionId);
    stage(&store, committed, 0, 10);
    stage(&store, rolled_back, 0, 11);
    stage(&store, open, 0, 12);
    stage(&store, committed, 2, 13);
    assert_eq!(store.places(ORDERS), []);
    store.commit(&[Record::RolledBack(rolled_back)]);
    store.commit(&[Record::Committed(committed, vec![(ORDERS, 100)])]);
    assert_eq!(store.places(ORDERS), [(100, 10), (102, 13)]);

    let store = store.restarted(restart);
    store.commit(&[Record::Committed(open, vec![(ORDERS, 200)])]);
    assert_eq!(store.places(ORDERS), [(100, 10), (102, 13)]);
}

fn prepared_transaction_outlives_a_restart(store: Fixture, restart: Restart<'_>) {
    let transaction = TransactionId(3);
    store.send(AUDIT, 9, 10);
    stage(&store, transaction, 0, 10);
    let prepared = Prepared { transaction, name: "xid".into(), consumed: vec![(AUDIT, key(9))] };
    store.commit(&[Record::Prepared(prepared)]);

    let store = store.restarted(restart);
    let [found] = &store.recovered.prepared[..] else { panic!("one was prepared") };
    let places = |entries: &[(QueueId, Entry)]| -> Vec<_> {
        entries.iter().map(|(queue, it)| (*queue, it.key.position(), it.message.0)).collect()
    };
    assert_eq!((found.transaction, &found.name[..]), (transaction, &b"xid"[..]));
    assert_eq!(places(&found.staged), [(ORDERS, 0, 10)]);
    assert_eq!(places(&found.consumed), [(AUDIT, 9, 9)]);
    assert_eq!(store.places(ORDERS), []);
    let commit = Record::Committed(transaction, vec![(ORDERS, 5)]);
    store.commit(&[commit, Record::Removed(AUDIT, key(9))]);

    let store = store.restarted(restart);
    assert_eq!(store.recovered.prepared, []);
    assert_eq!((store.places(ORDERS), store.places(AUDIT)), (vec![(5, 10)], vec![]));
}

fn schedule_needs_no_binding(store: Fixture, restart: Restart<'_>) {
    store.send(QueueId::SCHEDULE, 7, 1000);
    let store = store.restarted(restart);
    assert_eq!((store.places(QueueId::SCHEDULE), store.recovered.queues.len()), (vec![(7, 7)], 2));
}

fn rows_are_ordered_and_tables_stay_apart(store: Fixture, restart: Restart<'_>) {
    let put = |table, key: &'static str, value: &'static str| Record::RowPut {
        table: TableId(table),
        key: key.into(),
        value: value.into(),
    };
    store.commit(&[put(1, "c", "3"), put(1, "a", "old"), put(1, "b", "2"), put(2, "a", "other")]);
    store.commit(&[put(1, "a", "1"), Record::RowDeleted { table: TableId(1), key: "b".into() }]);
    let store = store.restarted(restart);
    let row = |key: &'static str, value: &'static str| (Bytes::from(key), Bytes::from(value));
    assert_eq!(store.rows(TableId(1), "", 10), [row("a", "1"), row("c", "3")]);
    assert_eq!(store.rows(TableId(1), "", 1), [row("a", "1")]);
    assert_eq!(store.rows(TableId(1), "b", 10), [row("c", "3")]);
}

fn new_term_fences_the_old_one(old: Fixture, restart: Restart<'_>) {
    let new = Fixture::recover(Arc::clone(&old.store));
    assert!(new.term() > old.term());
    assert!(matches!(old.lost.try_recv(), Ok(StoreError::Fenced)));
    assert!(matches!(old.try_commit(&[Record::Unbound(ORDERS)]), Fate::Failed(StoreError::Fenced)));
    new.send(ORDERS, 10, 10);

    let term = new.term();
    drop(old);
    let restarted = new.restarted(restart);
    assert!(restarted.term() > term);
    assert_eq!(restarted.places(ORDERS), [(10, 10)]);
}

fn confirms_keep_the_order_of_their_batches(store: Fixture, _: Restart<'_>) {
    let (sender, confirmed) = mpsc::channel();
    for number in 0..200 {
        let sender = sender.clone();
        let confirm = Box::new(move |fate| drop(sender.send((number, fate))));
        let batch = [Record::Removed(ORDERS, key(number))];
        let batch = if number % 3 == 0 { &[][..] } else { &batch };
        store.store.append(store.term(), batch, Some(confirm)).expect("the store is open");
        if number % 7 == 0 {
            store.store.flush();
        }
    }
    store.store.flush();
    for expected in 0..200 {
        let (number, fate) = confirmed.recv_timeout(PATIENCE).expect("the store confirms");
        assert!(number == expected && matches!(fate, Fate::Durable), "{number}: {fate:?}");
    }
}
