//! What only `broker.xml` has.

use ferrymq_store::CollectionSettings;

use super::*;
use crate::machine::Disk;

fn acceptor(uri: &str) -> Case {
    core(&format!("<acceptors><acceptor name='a'>{uri}</acceptor></acceptors>"))
}

fn journal(case: Case) -> JournalSettings {
    let StoreConfig::Journal(journal) = loaded(case).config.store else { panic!("no journal") };
    journal
}

#[test]
fn the_sample_is_applied_without_a_remark() {
    let Loaded { config, notices, warnings, .. } = loaded(file("etc/broker.xml", SAMPLE_ARTEMIS));
    assert_eq!((notices, warnings), (vec![], vec![]));
    let (broker, listener) = (&config.broker, &config.listeners[0]);
    assert_eq!((&*broker.name, broker.memory_limit_bytes), ("orders", 64 << 20));
    assert_eq!(broker.queues[1].filter.as_deref(), Some("region = 'Süd'"));
    assert_eq!((broker.routing.len(), broker.has_scheduler), (1, true));
    assert_eq!(listener.socket.max_connections, 500);
    assert_eq!(listener.socket.socket.send_buffer_bytes, Some(65536));
    let protocols = &listener.protocols;
    assert!(protocols.has_openwire && protocols.core.is_some() && protocols.amqp.is_some());
    assert!(protocols.stomp.is_some() && protocols.mqtt.is_some());
}

#[test]
fn what_bears_on_security_durability_or_routing_and_is_not_built_stops_the_start() {
    let bare = "<configuration>\n<core/></configuration>";
    check(file("broker.xml", bare), &["refused … :2:1: security is on"]);
    let open = bare.replace("<core/>", "<core><security-enabled>false</security-enabled></core>");
    check(file("broker.xml", open), &["warning … has no acceptor, so the broker listens only on"]);
    assert_eq!(
        loaded(core("<persistence-enabled>false</persistence-enabled>")).config.store,
        StoreConfig::Memory
    );
    check(file("broker.xml", "<configuration/>"), &["refused … has no <core>"]);
    for (children, expected) in [
        ("<ha-policy><replication/></ha-policy>", "not supported yet; high availability"),
        ("<ha-policy><live-only><scale-down/></live-only></ha-policy>", "<scale-down> is not"),
        ("<bridges><bridge/></bridges>", "<bridge> in <bridges> is not supported yet"),
        ("<store><database-store/></store>", "the database has no URL"),
        ("<network-check-list>a</network-check-list>", "not supported yet; high availability"),
        ("<connectors><connector name='a'>a:1</connector></connectors>", "it has no scheme"),
        ("<jornal-type>NIO</jornal-type>", "did you mean `journal-type`?"),
        ("<journal-type>AIO</journal-type>", "write NIO, ASYNCIO or MAPPED"),
        ("<name>a</name><name>b</name>", "is given twice"),
        ("<name><b/></name>", "takes only a value"),
        ("<name>${NOBODY}</name>", "uses ${NOBODY}, which is not defined"),
    ] {
        check(core(children), &[&format!("refused … :2: … {expected}")]);
    }
    check(acceptor("tcp://localhost:1?sslEnabled=true"), &["refused … there is no key store"]);
    let group =
        "<discovery-groups><discovery-group><jgroups-file/></discovery-group></discovery-groups>";
    check(core(group), &["refused … clusters are still to be built", "refused … needs JGroups"]);
}

#[test]
fn what_joins_the_broker_to_no_other_is_accepted() {
    let empty = "<bridges/><connectors/><network-check-list/><store><file-store/></store>\
                 <resource-limit-settings/><ha-policy><primary-only><scale-down>\
                 <enabled>false</enabled></scale-down></primary-only></ha-policy>";
    check(core(empty), &[]);
    let connectors = "<connectors><connector name='a'>(tcp://a:1,tcp://b:1)?ha=true</connector>\
                      <connector name='a'>vm://0</connector></connectors>";
    check(core(connectors), &["notice … <connectors> is not needed", "warning … two connectors"]);
}

#[test]
fn the_journal_takes_its_type_and_its_compaction_within_bounds() {
    let with = |name: &str, value: &str| core(&format!("<journal-{name}>{value}</journal-{name}>"));
    let direct = ["ASYNCIO", "NIO", "MAPPED"].map(|it| journal(with("type", it)).has_direct_io);
    assert_eq!(direct, [true, false, false]);
    let collection = |name, value| journal(with(name, value)).collection;
    assert_eq!(collection("compact-percentage", "30").compact_percent, 30);
    assert_eq!(collection("compact-min-files", "10").compact_min_segments, 10);
    assert_eq!(collection("min-files", "2").min_segments, 2);
    assert_eq!(collection("pool-files", "10").pool_segments, 10);
    check(with("compact-percentage", "0"), &["notice … is taken as 10"]);
    check(with("pool-files", "-1"), &["notice … is taken as 4"]);
    assert!(journal(with("retention-directory", "old")).archive_directory.unwrap().is_absolute());

    let keys = "[journal]\ndirect_io = false\ncompact_percent = 30\ncompact_min_segments = 10\n\
                min_segments = 2\npool_segments = 9";
    let JournalSettings { has_direct_io, collection, .. } = journal(toml(keys));
    let expected = CollectionSettings {
        compact_percent: 30,
        compact_min_segments: 10,
        min_segments: 2,
        pool_segments: 9,
    };
    assert_eq!((has_direct_io, collection), (false, expected));
}

#[test]
fn the_critical_analyzer_and_a_graceful_stop_are_the_same_in_toml() {
    let lifecycle = |case| loaded(case).config.lifecycle;
    let xml = lifecycle(core(
        "<critical-analyzer-policy>HALT</critical-analyzer-policy>\
         <critical-analyzer-timeout>900</critical-analyzer-timeout>\
         <graceful-shutdown-timeout>50</graceful-shutdown-timeout>\
         <graceful-shutdown-enabled>true</graceful-shutdown-enabled>",
    ));
    assert_eq!((xml.shutdown_wait_ms, xml.watchdog.unwrap().period_ms()), (50, 450));
    let keys =
        "[lifecycle]\nshutdown_wait_ms = 50\n[watchdog]\ntimeout_ms = 900\nwhen_stuck = 'halt'";
    assert_eq!(lifecycle(toml(keys)), xml);
    assert_eq!(
        lifecycle(core("<critical-analyzer>false</critical-analyzer>")),
        lifecycle(toml("name = 'a'"))
    );
}

#[test]
fn paths_start_at_the_instance_and_keep_away_from_the_journal_of_artemis() {
    let named = |path: &str| core(&format!("<journal-directory>{path}</journal-directory>"));
    check(named("./j"), &["journal ROOT/j/ferrymq-journal"]);
    check(named("${artemis.instance}/j"), &["journal ROOT/j/ferrymq-journal"]);
    check(named("${JOURNAL:k}"), &["journal ROOT/k/ferrymq-journal"]);
    let other_files = &["data/journal/activemq-data-1.amq"];
    check(Case { other_files, ..core("") }, &["refused … holds an ActiveMQ store"]);
}

#[test]
fn the_sync_switches_weaken_no_more_than_they_say() {
    let off = |names: &[&str]| {
        core(&String::from_iter(
            names.iter().map(|it| format!("<journal-{it}>false</journal-{it}>")),
        ))
    };
    let (sends, commits) = ("sync-non-transactional", "sync-transactional");
    assert_eq!(journal(off(&[commits])).sync, SyncPolicy::Always);
    assert_eq!(journal(off(&[sends])).sync, SyncPolicy::Always);
    assert!(!settings(off(&[sends])).syncs_sends);
    check(off(&[sends]), &["warning … confirmed before it is synced"]);
    assert_eq!(journal(off(&[commits, sends])).sync, SyncPolicy::Periodic { interval_ms: 1000 });
    assert_eq!(journal(off(&["datasync"])).sync, SyncPolicy::Never);
}

#[test]
fn the_journal_leaves_free_what_the_disk_must_keep() {
    let disk = |_: &Path| Some(Disk { size_bytes: 100 << 30, free_bytes: 30 << 30, held_bytes: 0 });
    let machine = Some(Machine { memory_bytes: None, disk });
    let limit = |children| journal(Case { machine, ..core(children) }).limit_bytes;
    assert_eq!(limit("<max-disk-usage>90</max-disk-usage>"), Some(20 << 30));
    assert_eq!(limit(""), Some(20 << 30));
    let crowded = Case { machine, ..core("<max-disk-usage>60</max-disk-usage>") };
    let warnings = loaded(crowded).warnings;
    assert!(warnings[0].contains("is 70% full and `max-disk-usage` allows 60%"), "{warnings:?}");
    assert_eq!(limit("<max-disk-usage>-1</max-disk-usage>"), None);
    assert_eq!(
        limit("<min-disk-free>1G</min-disk-free><max-disk-usage>9</max-disk-usage>"),
        Some(29 << 30)
    );
}

#[test]
fn an_acceptor_has_its_protocols_and_the_brokers_settings_for_them() {
    let uri =
        "\n tcp://localhost:1?protocols=CORE,OPENWIRE;\n useEpoll=true;supportAdvisory=false;\n";
    let children = format!(
        "<acceptors><acceptor>{uri}</acceptor></acceptors>\
         <transaction-timeout>5000</transaction-timeout>"
    );
    let Loaded { config, notices, .. } = loaded(core(&children));
    let protocols = &config.listeners[0].protocols;
    assert_eq!(protocols.core.as_ref().unwrap().transaction_timeout.as_secs(), 5);
    assert!(protocols.stomp.is_none() && !config.broker.has_advisories);
    assert!(matches!(&notices[..], [only] if only.contains(":4: ") && only.contains("useEpoll")));
}
