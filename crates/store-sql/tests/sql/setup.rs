//! Logins, tables and TLS.

use ferrymq_store::{Attempt, Lock, Store};
use ferrymq_store_sql::{SqlLock, SqlSettings, SqlStore, TablePrefix, TlsMode, schema_script};
use test_databases::{DatabaseServer, Product};

use crate::{Active, Database, ORDERS, on_both, settings_for, take};

on_both!(
    each_mistake_is_named_with_its_fix,
    printed_schema_serves_in_place_of_creation,
    tls_is_verified_as_asked,
);

fn refusal(settings: &SqlSettings) -> String {
    SqlLock::new(settings, "").try_take().unwrap_err().to_string()
}

fn each_mistake_is_named_with_its_fix(product: Product) {
    let database = Database::new(product);
    let check = |change: &dyn Fn(&mut SqlSettings), expected: &str| {
        let mut settings = database.settings.clone();
        change(&mut settings);
        let said = refusal(&settings);
        assert!(said.contains(expected) && said.contains(&settings.to_string()), "{said}");
        assert!(!said.contains("hunter2") && !said.contains(test_databases::PASSWORD), "{said}");
    };
    check(&|it| it.password = Some("hunter2".into()), "correct the user and the password");
    check(&|it| it.database = "ferrymq_absent".into(), "create it with CREATE DATABASE");
    check(&|it| it.creates_tables = false, "`ferrymq data schema`");
    check(&|it| it.tls.mode = TlsMode::Require, "check that the server offers it");
    check(&|it| it.tls.authority_file = Some("absent.pem".into()), "absent.pem cannot be read");

    Active::start(&database.settings).stop();
    database.sql("UPDATE ferrymq_state SET schema_version = 2");
    check(&|_| (), "run the newer FerryMQ");

    database.sql("UPDATE ferrymq_state SET schema_version = 1; DROP TABLE ferrymq_backlogs");
    let lock = SqlLock::new(&database.settings, "");
    take(&lock);
    let said = SqlStore::open(&lock, &[]).unwrap().recover(Box::new(drop)).unwrap_err().to_string();
    assert!(said.contains("has lost a table") && said.contains("ferrymq_backlogs"), "{said}");
}

fn printed_schema_serves_in_place_of_creation(product: Product) {
    let database = Database::new(product);
    let prefix = "p".repeat(TablePrefix::MAX_BYTES);
    let table_prefix = TablePrefix::new(&prefix).unwrap();
    let settings = SqlSettings { creates_tables: false, table_prefix, ..database.settings.clone() };
    database.sql(&schema_script(&settings));
    // Each set of tables has a lock of its own.
    let (active, neighbour) = (Active::start(&settings), Active::start(&database.settings));
    active.store.send(ORDERS, 11, 10);
    let question = format!(
        "SELECT destination, message_id, priority, expires_at_ms FROM {prefix}ferrymq_waiting"
    );
    assert_eq!((&*database.sql(&question), neighbour.ids()), ("queue-1\t11\t4\t2", vec![]));
}

fn tls_is_verified_as_asked(product: Product) {
    let [own, other] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["localhost".into()]).unwrap());
    let server =
        DatabaseServer::start_with_tls(product, &own.cert.pem(), &own.signing_key.serialize_pem());
    let (directory, mut settings) = (tempfile::tempdir().unwrap(), settings_for(&server));
    let file = directory.path().join("authority.pem");
    let cases = [
        (TlsMode::VerifyFull, "localhost", &own, true),
        (TlsMode::VerifyFull, "127.0.0.1", &own, false),
        (TlsMode::VerifyAuthority, "127.0.0.1", &own, true),
        (TlsMode::VerifyAuthority, "localhost", &other, false),
        (TlsMode::Require, "127.0.0.1", &other, true),
    ];
    for (id, (mode, host, trusted, is_accepted)) in (10..).zip(cases) {
        std::fs::write(&file, trusted.cert.pem()).unwrap();
        (settings.tls.mode, settings.tls.authority_file) = (mode, Some(file.clone()));
        settings.servers[0].host = host.into();
        if is_accepted {
            let active = Active::start(&settings);
            active.store.send(ORDERS, id, 10);
            active.stop();
        } else {
            assert!(refusal(&settings).contains("cannot be reached with TLS"), "{mode:?} {host}");
        }
    }
}

#[test]
fn server_that_is_away_is_waited_for() {
    let mut server = DatabaseServer::start(Product::Postgres);
    let lock = SqlLock::new(&settings_for(&server), "");
    server.crash();
    assert!(matches!(lock.try_take(), Ok(Attempt::Unreachable(_))));
}

#[test]
fn postgres_schema_holds_the_tables() {
    let database = Database::new(Product::Postgres);
    database.sql("CREATE SCHEMA one; CREATE SCHEMA two");
    let by_path = SqlSettings { schema: Some("one".into()), ..database.settings.clone() };
    let by_prefix = SqlSettings {
        table_prefix: TablePrefix::new("TWO.").unwrap(),
        ..database.settings.clone()
    };
    let _both = [&by_path, &by_prefix].map(Active::start);
    assert_eq!(database.sql("SELECT COUNT(*) FROM one.ferrymq_queues, two.ferrymq_queues"), "1");
}

#[test]
fn table_without_transactions_is_refused() {
    let database = Database::new(Product::MariaDb);
    let lock = Active::start(&database.settings).stop();
    database.sql("ALTER TABLE ferrymq_entries ENGINE=MyISAM");
    take(&lock);
    let said = SqlStore::open(&lock, &[]).unwrap().recover(Box::new(drop)).unwrap_err().to_string();
    assert!(said.contains("ALTER TABLE ferrymq_entries ENGINE=InnoDB"), "{said}");
}

#[test]
fn prefix_is_only_ever_a_name() {
    for text in ["a b", "a;", "a'", "a\"", "a`", "a-", "1a", ".a", "a.b.c", "ü", &"p".repeat(40)] {
        assert!(TablePrefix::new(text).is_err(), "{text}");
    }
}
