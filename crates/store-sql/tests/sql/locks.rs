//! Several brokers on one database, ActiveMQ Classic among them.

use std::io::{BufRead, BufReader, Write};
use std::process::Child;

use ferrymq_store::suite::binding;
use ferrymq_store::{Attempt, Fate, Lock, QueueId, Record, StoreError};
use ferrymq_store_sql::{Lease, SqlLock, SqlLocker, SqlSettings, SqlStore};
use test_databases::Product;

use crate::{Active, Database, ORDERS, on_both, take, wait_until};

on_both!(
    session_lock_passes_on_at_its_release,
    lease_passes_on_at_its_end_and_fences_the_old_holder,
    open_transaction_of_a_frozen_holder_is_ended,
    holder_that_froze_before_its_recovery_changes_nothing,
    broker_without_a_lock_ends_when_it_is_replaced,
    classic_and_ferrymq_keep_each_other_out,
);

fn leased(database: &Database) -> SqlSettings {
    let lease =
        Lease { duration_ms: 600_000, renewal_period_ms: 1000, holder: Some("east".into()) };
    SqlSettings { locker: SqlLocker::Lease(lease), ..database.settings.clone() }
}

fn end_lease(database: &Database) {
    database.sql("UPDATE ferrymq_lock SET expires_at_ms = expires_at_ms - 600000");
}

fn holder(lock: &SqlLock) -> String {
    match lock.try_take() {
        Ok(Attempt::HeldBy(holder)) => holder,
        other => panic!("{other:?}"),
    }
}

/// A client that has run these, and stays connected.
fn session_after(database: &Database, statements: &str) -> Child {
    let mut session = database.server.session(&database.settings.database);
    writeln!(session.stdin.as_mut().unwrap(), "{statements}; SELECT 'done';").unwrap();
    let mut lines = BufReader::new(session.stdout.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap() == "done"), "{statements}");
    session
}

fn session_lock_passes_on_at_its_release(product: Product) {
    let database = Database::new(product);
    let active = Active::start(&database.settings);
    active.store.send(ORDERS, 10, 10);
    let [standby, leaser] =
        [&database.settings, &leased(&database)].map(|it| SqlLock::new(it, "second"));
    for other in [&standby, &leaser] {
        assert!(holder(other).starts_with("the broker 'first', process "));
    }
    assert!(!active.lock.is_asked_for());
    standby.ask_for();
    assert!(active.lock.is_asked_for() && !standby.is_asked_for());

    let first = active.stop();
    assert_eq!(Active::under(standby.clone()).ids(), [10]);
    assert!(holder(&first).contains("'second'") && !first.is_asked_for());
}

fn lease_passes_on_at_its_end_and_fences_the_old_holder(product: Product) {
    let database = Database::new(product);
    let old = Active::start(&leased(&database));
    old.store.send(ORDERS, 10, 10);
    // A lease that has run out is renewed, as long as nobody else has taken it.
    end_lease(&database);
    old.lock.keep().unwrap();
    let standby = SqlLock::new(&database.settings, "second");
    assert!(holder(&standby).contains("'east'"));

    end_lease(&database);
    let new = Active::under(standby);
    let fate = old.store.try_commit(&[Record::Unbound(ORDERS)]);
    assert!(matches!(fate, Fate::Unknown(StoreError::LockLost { .. })), "{fate:?}");
    assert!(old.lock.keep().unwrap_err().to_string().contains("'second'"));
    assert!(old.store.store.close().is_err());
    old.lock.release();
    new.store.send(ORDERS, 11, 10);
    assert_eq!((new.ids(), new.lock.keep().is_ok()), (vec![10, 11], true));
}

fn open_transaction_of_a_frozen_holder_is_ended(product: Product) {
    let database = Database::new(product);
    let settings = &database.settings;
    Active::start(settings).stop();
    let schema = if product == Product::Postgres { "public" } else { &settings.database };
    let space =
        ferrymq_message::CorrelationHash::of(&format!("{schema}.ferrymq_lock")).0.get() >> 1;
    let as_writer = match product {
        Product::Postgres => format!("SELECT pg_advisory_lock({space}, 2)"),
        Product::MariaDb => format!("SELECT GET_LOCK('ferrymq-{space}-2', 60)"),
    };
    let mut frozen = session_after(
        &database,
        &format!("{as_writer}; BEGIN; UPDATE ferrymq_state SET highest_id = 999"),
    );
    assert_eq!(Active::start(settings).store.recovered.highest_id, 1);
    frozen.wait().unwrap();
}

fn holder_that_froze_before_its_recovery_changes_nothing(product: Product) {
    let database = Database::new(product);
    let frozen = SqlLock::new(&SqlSettings { delete_all_on_start: true, ..leased(&database) }, "");
    take(&frozen);
    end_lease(&database);
    let new = Active::start(&leased(&database));
    new.store.send(ORDERS, 10, 10);

    let late =
        ferrymq_store::Store::recover(&SqlStore::open(&frozen, &[]).unwrap(), Box::new(drop));
    assert!(matches!(late, Err(StoreError::LockLost { .. })), "{late:?}");
    new.store.commit(&[Record::Bound(binding(QueueId(2)))]);
    assert_eq!(new.ids(), [10]);
}

fn broker_without_a_lock_ends_when_it_is_replaced(product: Product) {
    let database = Database::new(product);
    let settings = SqlSettings { locker: SqlLocker::None, ..database.settings.clone() };
    let (old, _new) = (Active::start(&settings), Active::start(&settings));
    assert!(
        old.store.read(ferrymq_store::suite::whole(ORDERS)).is_err() && old.lock.keep().is_err()
    );
    old.lock.release();
    assert!(old.lock.try_take().unwrap_err().to_string().contains("has been taken over by"));
}

/// The statements are those of Classic's two lockers.
fn classic_and_ferrymq_keep_each_other_out(product: Product) {
    let database = Database::new(product);
    database.sql(
        "CREATE TABLE ACTIVEMQ_LOCK (ID BIGINT NOT NULL, TIME BIGINT, BROKER_NAME VARCHAR(250), PRIMARY KEY (ID));
         INSERT INTO ACTIVEMQ_LOCK (ID) VALUES (1)",
    );
    let lock = SqlLock::new(&database.settings, "first");
    let mut classic = session_after(&database, "BEGIN; SELECT * FROM ACTIVEMQ_LOCK FOR UPDATE");
    assert_eq!(holder(&lock), "an ActiveMQ Classic broker, in ACTIVEMQ_LOCK");
    classic.wait().unwrap();

    database.sql("UPDATE ACTIVEMQ_LOCK SET BROKER_NAME = 'old', TIME = 99999999999999");
    assert_eq!(holder(&lock), "the ActiveMQ Classic broker 'old', in ACTIVEMQ_LOCK");
    let try_sql = |it| database.server.try_sql(&database.settings.database, it);
    assert!(try_sql("SELECT * FROM ferrymq_state").is_err(), "a standby makes no tables");

    database.sql("UPDATE ACTIVEMQ_LOCK SET TIME = 1");
    let active = Active::under(lock);
    active.lock.keep().unwrap();
    let classic_gets_in = || {
        try_sql(match product {
            Product::Postgres => "SET lock_timeout = 100; SELECT * FROM ACTIVEMQ_LOCK FOR UPDATE",
            Product::MariaDb => "BEGIN; SELECT * FROM ACTIVEMQ_LOCK FOR UPDATE NOWAIT",
        })
        .is_ok()
    };
    assert!(!classic_gets_in());
    active.stop();
    wait_until("Classic can have its lock", classic_gets_in);
    assert_eq!(database.sql("SELECT * FROM ACTIVEMQ_LOCK"), "1\t1\told");
}
