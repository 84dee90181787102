//! What the tables hold after records of every kind and size.

use std::sync::{Arc, mpsc};

use bytes::Bytes;
use ferrymq_message::{Destination, MessageId};
use ferrymq_store::suite::{Fixture, binding, entry, key, message};
use ferrymq_store::{
    Binding, Fullness, MemoryStore, Prepared, QueueId, Record, Row, TableId, TransactionId,
};
use ferrymq_store_sql::SqlSettings;
use test_databases::Product;

use crate::{Active, Database, ORDERS, on_both, wait_until};

on_both!(
    agrees_with_the_memory_store_and_leaves_nothing_behind,
    message_larger_than_a_packet_comes_back,
    long_keys_and_large_rows_keep_their_order,
    deleted_backlog_goes_in_steps_and_frees_the_limit,
    any_name_comes_back,
);

fn assert_empty(database: &Database) {
    for table in ["entries", "messages", "shares", "parts"] {
        wait_until(&format!("the {table} have gone"), || database.count(table) == "0");
    }
    assert_eq!(database.sql("SELECT message_bytes FROM ferrymq_state"), "0");
}

/// Batches that nobody waits for fall into groups of any size.
fn agrees_with_the_memory_store_and_leaves_nothing_behind(product: Product) {
    let database = Database::new(product);
    let (mut active, mut model) =
        (Active::start(&database.settings), Fixture::recover(Arc::new(MemoryStore::default())));
    let queues = [1, 2, 3].map(QueueId);
    let seed = fastrand::u64(..);
    let (mut random, mut open, mut prepared) = (fastrand::Rng::with_seed(seed), None, None);
    for id in (10..1510).map(|step| step * 4) {
        let (body, queue) = (message(id, random.usize(..50)), queues[random.usize(..3)]);
        let old = model.backlog(queue).into_iter().map(|(entry, _)| entry);
        let old = random.choice(Vec::from_iter(old));
        let stored = Record::Stored(MessageId(id), &body);
        let batch = match (random.u8(..12), old) {
            _ if id == 40 => queues.map(|it| Record::Bound(binding(it))).into(),
            (0..2, _) => vec![stored, Record::Enqueued(queue, entry(id, id, &body))],
            (2, _) => [stored]
                .into_iter()
                .chain(queues.map(|it| Record::Enqueued(it, entry(id, id, &body))))
                .collect(),
            (3, Some(old)) => vec![
                Record::Removed(queue, old.key),
                Record::Enqueued(ORDERS, ferrymq_store::Entry { key: key(id), ..old }),
            ],
            (4, Some(old)) => {
                vec![Record::Redelivered { queue, key: old.key, delivery_count: id as u32 }]
            }
            (5, _) => {
                let transaction = *open.get_or_insert(TransactionId(id + 1));
                vec![stored, Record::Staged(transaction, queue, entry(id / 4 % 3, id, &body))]
            }
            (6, _) => {
                Vec::from_iter(prepared.take().or_else(|| open.take()).map(
                    |it| match random.bool() {
                        true => Record::Committed(it, vec![(queues[0], id), (queues[1], id)]),
                        false => Record::RolledBack(it),
                    },
                ))
            }
            (7, _) if prepared.is_none() => {
                prepared = open.take();
                Vec::from_iter(prepared.map(|transaction| {
                    Record::Prepared(Prepared { transaction, name: "xid".into(), consumed: vec![] })
                }))
            }
            (_, old) => vec![Record::Removed(queue, old.map_or(key(id - 1), |it| it.key))],
        };
        model.commit(&batch);
        active.store.store.append(active.store.term(), &batch, None).unwrap();
        if random.u8(..8) == 0 {
            active.store.commit(&[]);
        }
        if id % 600 == 0 {
            (active, model, open) = (active.restart(), Fixture::recover(model.store), None);
            let seen = |it: &Fixture| {
                let counts =
                    it.recovered.queues.iter().flat_map(|it| &it.backlogs).map(|it| it.count);
                (
                    queues.map(|queue| it.backlog(queue)),
                    Vec::from_iter(counts),
                    it.recovered.prepared.clone(),
                    it.recovered.highest_id,
                )
            };
            assert_eq!(seen(&active.store), seen(&model), "seed {seed}, id {id}");
        }
    }
    let rollbacks = open.into_iter().chain(prepared).map(Record::RolledBack);
    active.store.commit(&Vec::from_iter(rollbacks.chain(queues.map(Record::Unbound))));
    assert_empty(&database);
}

fn message_larger_than_a_packet_comes_back(product: Product) {
    let database = Database::new(product);
    let active = Active::start(&database.settings);
    active.store.send(ORDERS, 10, 9 << 20);
    let active = active.restart();
    assert!(active.store.backlog(ORDERS)[0].1 == message(10, 9 << 20));
    active.store.commit(&[Record::Removed(ORDERS, key(10))]);
    assert_empty(&database);
}

fn long_keys_and_large_rows_keep_their_order(product: Product) {
    let database = Database::new(product);
    let (mut active, table) = (Active::start(&database.settings), TableId(1));
    let key = |length: usize, last: u8| Bytes::from([vec![7; length], vec![last]].concat());
    let mut rows: Vec<Row> =
        vec![(Bytes::new(), Bytes::new()), (key(0, 255), message(1, 1 << 20).body)];
    for length in [478, 479, 480, 481, 70_000] {
        rows.extend((0..4).map(|last| (key(length, last * 4), Bytes::from(vec![last]))));
    }
    rows.sort();
    for shrinks_to in [500_000, 10] {
        active.store.commit(&Vec::from_iter(
            rows.iter().cloned().map(|(key, value)| Record::RowPut { table, key, value }),
        ));
        active = active.restart();
        for (index, (from, _)) in rows.iter().enumerate() {
            let (sender, answer) = mpsc::channel();
            active.store.store.scan(
                table,
                from.clone(),
                2,
                Box::new(move |it| _ = sender.send(it)),
            );
            assert!(
                answer.recv().unwrap().unwrap() == rows[index..rows.len().min(index + 2)],
                "row {index}"
            );
        }
        rows.last_mut().unwrap().1.truncate(shrinks_to);
    }
    active.store.commit(&Vec::from_iter(
        rows.into_iter().map(|(key, _)| Record::RowDeleted { table, key }),
    ));
    assert_eq!(active.store.rows(table, "", 10), []);
    assert_empty(&database);
}

fn deleted_backlog_goes_in_steps_and_frees_the_limit(product: Product) {
    let database = Database::new(product);
    let active =
        Active::start(&SqlSettings { limit_bytes: Some(100_000), ..database.settings.clone() });
    let (body, doomed) = (message(1, 10), QueueId(2));
    let sends = (10..5000).flat_map(|id| {
        [Record::Stored(MessageId(id), &body), Record::Enqueued(doomed, entry(id, id, &body))]
    });
    active.store.commit(&Vec::from_iter(sends));
    let active = active.restart();
    assert_eq!(active.store.backlog(doomed).len(), 4990);
    assert_eq!(active.store.store.fullness(), Some(Fullness::AtLimit { limit_bytes: 100_000 }));

    active.store.commit(&[Record::Unbound(doomed)]);
    let active = active.restart();
    assert_eq!(active.store.backlog(doomed), []);
    assert_empty(&database);
    wait_until("there is room", || active.store.store.fullness().is_none());
    assert_eq!(database.count("backlogs"), "0");
}

fn any_name_comes_back(product: Product) {
    let database = Database::new(product);
    let active = Active::start(&database.settings);
    let name = "ü🚢'\\\0";
    let odd = Binding {
        queue: QueueId(2),
        name: name.repeat(10_000).into(),
        destination: Destination::multicast(name),
    };
    active.store.commit(&[Record::Bound(odd.clone())]);
    assert!(active.restart().store.recovered.queues[1].binding == odd);
    let shown = database.sql("SELECT destination FROM ferrymq_queues WHERE is_topic = 1");
    assert_eq!(shown.replace("\\\\", "\\"), "ü🚢'\\?");
}
