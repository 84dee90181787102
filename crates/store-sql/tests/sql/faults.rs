//! Connections that break, and servers that go away.

use std::sync::mpsc;

use ferrymq_message::{Message, MessageId};
use ferrymq_store::suite::{Fixture, entry, key, message};
use ferrymq_store::{Fate, Lock, Record, StoreError};
use ferrymq_store_sql::{SqlSettings, TlsMode};
use test_databases::{DatabaseServer, Product};

use crate::proxy::{Break, Proxy, SIGN};
use crate::{Active, Database, ORDERS, PATIENCE, loopback, on_both, settings_for};

on_both!(
    broken_commit_happens_once,
    confirms_pause_while_the_server_restarts,
    stop_does_not_wait_for_a_server_that_is_away,
    database_that_went_back_is_noticed,
    servers_are_tried_in_turn,
);

/// Does not wait for the confirm.
fn send(store: &Fixture, id: u64, message: &Message) -> mpsc::Receiver<Fate> {
    let (sender, fate) = mpsc::channel();
    let batch =
        [Record::Stored(MessageId(id), message), Record::Enqueued(ORDERS, entry(id, id, message))];
    store
        .store
        .append(store.term(), &batch, Some(Box::new(move |it| _ = sender.send(it))))
        .unwrap();
    store.store.flush();
    fate
}

fn broken_commit_happens_once(product: Product) {
    let database = Database::new(product);
    let proxy = Proxy::to(database.server.port);
    let mut settings =
        SqlSettings { servers: vec![loopback(proxy.port)], ..database.settings.clone() };
    (settings.tls.mode, settings.answer_timeout_ms) = (TlsMode::Disable, 2000);
    let active = Active::start(&settings);
    let commits =
        || database.sql("SELECT commit_number FROM ferrymq_state").parse::<u64>().unwrap();
    let breaks = [Break::Before, Break::During, Break::After, Break::Withhold, Break::Silence];
    for (id, how) in (10..).zip(breaks) {
        let before = commits();
        proxy.break_next(how);
        let fate = send(&active.store, id, &Message { body: SIGN.into(), ..message(id, 0) });
        let fate = fate.recv_timeout(PATIENCE).unwrap();
        assert!(matches!(fate, Fate::Durable) && proxy.has_broken(), "{how:?}: {fate:?}");
        proxy.deliver_late();
        assert_eq!((commits(), active.ids()), (before + 1, Vec::from_iter(10..=id)), "{how:?}");
    }
    assert_eq!(active.restart().store.recovered.queues[0].backlogs[0].count, 5);
}

fn confirms_pause_while_the_server_restarts(product: Product) {
    let mut server = DatabaseServer::start(product);
    let active = Active::start(&settings_for(&server));
    [10, 11].into_iter().for_each(|id| active.store.send(ORDERS, id, 100));
    assert_eq!(active.ids(), [10, 11]);
    server.crash();

    let small = send(&active.store, 12, &message(12, 100));
    active.lock.keep().unwrap();
    // The second is behind the one that the writer has taken.
    let large = [13, 14].map(|id| send(&active.store, id, &message(id, 9 << 20)));
    assert!(active.store.store.is_congested() && small.try_recv().is_err());
    server.resume();

    for fate in large.into_iter().chain([small]) {
        assert!(matches!(fate.recv_timeout(PATIENCE), Ok(Fate::Durable)));
    }
    active.lock.keep().unwrap();
    active.store.commit(&[10, 13, 14].map(|id| Record::Removed(ORDERS, key(id))));
    assert_eq!((active.ids(), active.store.store.is_congested()), (vec![11, 12], false));
}

fn stop_does_not_wait_for_a_server_that_is_away(product: Product) {
    let mut server = DatabaseServer::start(product);
    let active = Active::start(&settings_for(&server));
    server.crash();
    let fate = send(&active.store, 10, &message(10, 100));
    let error = active.store.store.close().unwrap_err().to_string();
    assert!(error.contains("cannot be reached"), "{error}");
    assert!(matches!(fate.try_recv(), Ok(Fate::Unknown(_))));
}

fn database_that_went_back_is_noticed(product: Product) {
    let database = Database::new(product);
    let active = Active::start(&database.settings);
    database.sql("UPDATE ferrymq_state SET commit_number = commit_number - 1");
    let fate = send(&active.store, 10, &message(10, 100)).recv_timeout(PATIENCE);
    assert!(matches!(fate, Ok(Fate::Unknown(StoreError::LockLost { .. }))), "{fate:?}");
    let reason = active.store.lost.recv_timeout(PATIENCE).unwrap().to_string();
    assert!(reason.contains("is at commit 0 after it confirmed commit 1"), "{reason}");
    assert_eq!(database.count("messages"), "0");
}

fn servers_are_tried_in_turn(product: Product) {
    let database = Database::new(product);
    // It takes connections, and never answers.
    let mute = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut settings = SqlSettings { connect_timeout_ms: 500, ..database.settings.clone() };
    settings.servers.insert(0, loopback(mute.local_addr().unwrap().port()));
    Active::start(&settings).store.send(ORDERS, 10, 100);
    assert_eq!(database.count("messages"), "1");
}

#[test]
fn idle_connections_are_kept() {
    let database = Database::new(Product::Postgres);
    let active =
        Active::start(&SqlSettings { answer_timeout_ms: 4000, ..database.settings.clone() });
    active.ids();
    let pinged = "SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() AND query = 'SELECT 1'";
    crate::wait_until("the writer and the reader have been heard", || database.sql(pinged) == "2");
}
