//! The SQL store on real servers. Each scenario runs on PostgreSQL and on MariaDB.

mod contents;
mod faults;
mod locks;
mod proxy;
mod setup;

use std::cell::RefCell;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use ferrymq_store::suite::{self, Fixture};
use ferrymq_store::{Attempt, Lock, QueueId, Record, Store};
use ferrymq_store_sql::{Engine, Server, SqlLock, SqlSettings, SqlStore};
use parking_lot::Mutex;
use test_databases::{DatabaseServer, PASSWORD, Product, USER};

const ORDERS: QueueId = QueueId(1);
const PATIENCE: Duration = Duration::from_secs(60);

macro_rules! on_both {
    ($($scenario:ident),+ $(,)?) => {$(
        mod $scenario {
            #[test]
            fn on_postgres() {
                super::$scenario(test_databases::Product::Postgres);
            }

            #[test]
            fn on_mariadb() {
                super::$scenario(test_databases::Product::MariaDb);
            }
        }
    )+};
}
use on_both;

/// A new, empty database.
struct Database {
    server: Arc<DatabaseServer>,
    settings: SqlSettings,
}

impl Database {
    /// On a server that lasts while any test uses it.
    fn new(product: Product) -> Self {
        static SERVERS: [Mutex<Weak<DatabaseServer>>; 2] = [const { Mutex::new(Weak::new()) }; 2];
        let mut shared = SERVERS[product as usize].lock();
        let server = shared.upgrade().unwrap_or_else(|| Arc::new(DatabaseServer::start(product)));
        *shared = Arc::downgrade(&server);
        drop(shared);
        Self { settings: settings_for(&server), server }
    }

    fn sql(&self, statements: &str) -> String {
        self.server.sql(&self.settings.database, statements)
    }

    fn count(&self, table: &str) -> String {
        self.sql(&format!("SELECT COUNT(*) FROM ferrymq_{table}"))
    }
}

fn settings_for(server: &DatabaseServer) -> SqlSettings {
    let engine = if server.product == Product::Postgres { Engine::Postgres } else { Engine::MySql };
    SqlSettings {
        servers: vec![loopback(server.port)],
        user: USER.into(),
        password: Some(PASSWORD.into()),
        ..SqlSettings::new(engine, server.create_database())
    }
}

fn loopback(port: u16) -> Server {
    Server { host: "127.0.0.1".into(), port }
}

fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < PATIENCE, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn take(lock: &SqlLock) {
    wait_until("the lock is taken", || matches!(lock.try_take().unwrap(), Attempt::Taken));
}

/// What a broker has while it is the active one.
struct Active {
    lock: Arc<SqlLock>,
    store: Fixture,
}

impl Active {
    fn start(settings: &SqlSettings) -> Self {
        Self::under(SqlLock::new(settings, "first"))
    }

    fn under(lock: Arc<SqlLock>) -> Self {
        take(&lock);
        let store = Fixture::recover(Arc::new(SqlStore::open(&lock, &[]).unwrap()));
        store.commit(&[Record::Bound(suite::binding(ORDERS))]);
        Self { lock, store }
    }

    fn stop(self) -> Arc<SqlLock> {
        self.store.store.close().unwrap();
        self.lock.release();
        self.lock
    }

    fn restart(self) -> Self {
        Self::under(self.stop())
    }

    fn ids(&self) -> Vec<u64> {
        self.store.places(ORDERS).into_iter().map(|(_, id)| id).collect()
    }
}

fn passes_the_store_suite(product: Product) {
    let database = Database::new(product);
    let settings = SqlSettings { delete_all_on_start: true, ..database.settings.clone() };
    let current = RefCell::new(SqlLock::new(&settings, "suite"));
    let open = |lock: Arc<SqlLock>| -> Arc<dyn Store> {
        current.replace(Arc::clone(&lock)).release();
        take(&lock);
        Arc::new(SqlStore::open(&lock, &[]).unwrap())
    };
    suite::check(&|| open(SqlLock::new(&settings, "suite")), &|store| {
        store.close().unwrap();
        open(SqlLock::new(&database.settings, "suite"))
    });
}

on_both!(passes_the_store_suite);
