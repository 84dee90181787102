use ferrymq_store_sql::{Lease, SqlLocker};

use super::*;
use crate::{Failover, FailoverRole};

fn failover(case: Case) -> Failover {
    loaded(case).config.failover
}

fn journal_with(attributes: &str, locker: &str) -> Case {
    let store = format!("<kahaDB {attributes}><locker>{locker}</locker></kahaDB>");
    broker("", &format!("<persistenceAdapter>{store}</persistenceAdapter>"))
}

fn shared_store(role: &str, rest: &str) -> Case {
    core(&format!("<ha-policy><shared-store>{role}</shared-store></ha-policy>{rest}"))
}

fn cluster(partners: &[&str]) -> String {
    let partners = partners.iter().map(|it| format!("<connector-ref>{it}</connector-ref>"));
    format!(
        "<cluster-connections><cluster-connection name='pair'>\
         <static-connectors>{}</static-connectors><connector-ref>a</connector-ref>\
         </cluster-connection></cluster-connections><connectors>\
         <connector name='a'>tcp://a:1</connector><connector name='c'>tcp://c:3</connector>\
         <connector name='b'>tcp://b:2?sslEnabled=true;trustStorePassword=x</connector></connectors>",
        String::from_iter(partners)
    )
}

#[test]
fn every_dialect_waits_for_the_lock_unless_it_is_told_not_to() {
    for case in [toml("[failover]"), broker("", ""), core("")] {
        assert_eq!(failover(case), Failover::default());
    }
    for case in [
        toml("failover.max_wait_ms = 0"),
        kahadb("failIfDatabaseIsLocked='true'"),
        journal_with("", "<shared-file-locker failIfLocked='true'/>"),
        core("<journal-lock-acquisition-timeout>0</journal-lock-acquisition-timeout>"),
    ] {
        assert_eq!(failover(case).max_wait_ms, Some(0));
    }
    assert!(!failover(broker("restartAllowed='false'", "")).restarts);
    assert_eq!(failover(kahadb("lockKeepAlivePeriod='5000'")).check_period_ms, Some(5000));
}

#[test]
fn a_journal_takes_no_lock_of_a_database() {
    check(journal_with("", "<lease-database-locker/>"), &["refused … locked only by its file"]);
    check(toml("failover.allow_failback = false"), &["notice … only a backup"]);
}

#[test]
fn classics_lockers_choose_the_lock_of_a_database() {
    let read = |attributes: &str, locker: &str| {
        let source = "<dataSource><bean class='org.postgresql.ds.PGSimpleDataSource'>\
                      <property name='url' value='jdbc:postgresql://a/b?user=c'/></bean></dataSource>";
        let store = format!(
            "<persistenceAdapter><jdbcPersistenceAdapter {attributes}>{source}\
             <locker>{locker}</locker></jdbcPersistenceAdapter></persistenceAdapter>"
        );
        let Loaded { config, warnings, .. } = loaded(broker("", &store));
        let StoreConfig::Sql(it) = config.store else { panic!("it has no database") };
        (it.locker, it.lock_retry_period_ms, config.failover.restarts, warnings.len())
    };
    let lease = |duration_ms, renewal_period_ms| {
        SqlLocker::Lease(Lease { duration_ms, renewal_period_ms, holder: Some("a".into()) })
    };
    let locker = "<lease-database-locker lockAcquireSleepInterval='3000' leaseHolderId='a'/>";
    assert_eq!(read("lockKeepAlivePeriod='1000'", locker), (lease(3000, 1000), 1000, true, 0));
    assert_eq!(read("lockKeepAlivePeriod='3000'", locker), (lease(3000, 1500), 1000, true, 1));
    assert_eq!(read("useDatabaseLock='false'", locker), (SqlLocker::None, 1000, false, 0));
    let locker = "<database-locker lockAcquireSleepInterval='200'/>";
    assert_eq!(read("", locker), (SqlLocker::Session, 200, true, 0));
}

#[test]
fn artemis_roles_have_its_defaults() {
    let usual = |role| Failover { role, fails_over_on_stop: false, ..Failover::default() };
    for (element, role, starts_in_background) in [
        ("<master/>", FailoverRole::Primary, false),
        (
            "<primary><wait-for-activation>false</wait-for-activation></primary>",
            FailoverRole::Primary,
            true,
        ),
        ("<slave/>", FailoverRole::Backup, true),
    ] {
        let config = loaded(shared_store(element, "")).config;
        assert_eq!(config.failover, usual(role));
        assert_eq!(config.lifecycle.starts_in_background, starts_in_background);
    }
    let backup = "<backup><allow-failback>false</allow-failback><restart-backup>false</restart-backup>\
                  <failover-on-shutdown>true</failover-on-shutdown></backup>";
    let it = failover(shared_store(backup, ""));
    assert!(it.fails_over_on_stop && !it.allows_failback && !it.restarts_after_failback);
    check(shared_store("<backup><scale-down/></backup>", ""), &["refused … <scale-down> is not"]);
}

#[test]
fn a_cluster_connection_may_name_the_partner_and_no_other() {
    let pair = failover(shared_store("<primary/>", &cluster(&["a", "b"]))).pair.unwrap();
    assert_eq!([pair.own, pair.partner].map(|it| it.to_string()), ["tcp://a:1", "ssl://b:2"]);
    check(shared_store("<primary/>", &cluster(&["b", "c"])), &["refused … names a third broker"]);
    check(shared_store("<primary/>", &cluster(&["d"])), &["refused … no connector is named `d`"]);
    check(core(&cluster(&["b"])), &["refused … clusters are still to be built"]);
    check(toml("failover.own_url = 'tcp://a:1'"), &["refused … go together"]);
}
