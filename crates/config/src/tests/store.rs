use super::*;

#[test]
fn store_directory_follows_each_dialect() {
    check(toml("data_directory = 'var'"), &["journal ROOT/var/ferrymq-journal"]);
    check(toml("journal.directory = 'fast'"), &["journal ROOT/fast/ferrymq-journal"]);
    check(broker("brokerName='b'", ""), &["name b", "journal activemq-data/b/KahaDB/ferrymq-"]);
    check(broker("dataDirectory='var'", ""), &["journal var/localhost/KahaDB/ferrymq-journal"]);
    check(kahadb(""), &["journal ROOT/data/localhost/KahaDB/ferrymq-journal"]);
}

#[test]
fn data_flag_wins() {
    let flagged = |case| Case { data_flag: Some("flag"), ..case };
    check(flagged(toml("data_directory = 'var'")), &["journal ROOT/flag/ferrymq-journal"]);
    check(flagged(toml("journal.directory = 'flag/j'")), &["journal ROOT/flag/j/ferrymq-journal"]);
    check(flagged(broker("dataDirectory='var'", "")), &["journal ROOT/flag/localhost/KahaDB/"]);
    check(flagged(kahadb("directory='${activemq.data}/k'")), &["journal ROOT/flag/k/ferrymq-"]);
    for outside in ["flagged", "flag/../other"] {
        check(
            flagged(toml(&format!("journal.directory = '{outside}'"))),
            &["journal ROOT/flag/ferrymq-journal", &format!("notice … {outside} … ROOT/flag wins")],
        );
    }
}

#[test]
fn stored_activemq_messages_stop_the_start() {
    let named = || kahadb("directory='${activemq.base}/store'");
    let refused = ["refused … holds an ActiveMQ store … not supported yet"];
    for case in [
        Case { other_files: &["store/db.data"], ..named() },
        Case { other_files: &["store/db-17.log"], data_flag: Some("flag"), ..named() },
        Case { other_files: &["flag/db-1.log"], data_flag: Some("flag"), ..named() },
        Case { other_files: &["data/kahadb/db-1.log"], ..named() },
        Case { other_files: &["data/localhost/KahaDB/db.data"], ..kahadb("") },
        Case { other_files: &["data/localhost/scheduler/scheduleDB.data"], ..kahadb("") },
        Case {
            other_files: &["data/localhost/scheduler/scheduleDB.data"],
            ..toml("io_threads = 1")
        },
        Case {
            other_files: &["jobs/scheduleDB.data"],
            ..broker("schedulerDirectory='${activemq.base}/jobs'", "")
        },
        Case { other_files: &["data/kahadb/db.data"], ..toml("io_threads = 1") },
    ] {
        check(case, &refused);
    }
    check(Case { other_files: &["store/lock", "store/db-x.log"], ..named() }, &["journal"]);
    check(Case { other_files: &["data/db.data"], ..toml("persistent = false") }, &["in memory"]);
}

#[track_caller]
fn journal(case: Case) -> (JournalSettings, Vec<String>) {
    let Loaded { config, warnings, .. } = loaded(case);
    let StoreConfig::Journal(journal) = config.store else { panic!("no journal") };
    (journal, warnings)
}

#[test]
fn weaker_sync_gives_a_warning() {
    let every = |interval_ms| SyncPolicy::Periodic { interval_ms };
    let periodic = |more: &str| format!("journalDiskSyncStrategy='periodic' {more}");
    for (attributes, keys, expected) in [
        ("enableJournalDiskSyncs='true'", "sync='always'", SyncPolicy::Always),
        ("journalDiskSyncInterval='5'", "sync_interval_ms=5", SyncPolicy::Always),
        ("enableJournalDiskSyncs='false'", "sync='never'", SyncPolicy::Never),
        ("journalDiskSyncStrategy='NEVER'", "sync='NEVER'", SyncPolicy::Never),
        (&periodic("enableJournalDiskSyncs='false'"), "sync='periodic'", every(1000)),
        (&periodic("journalDiskSyncInterval='5'"), "sync='periodic', sync_interval_ms=5", every(5)),
        (&periodic("journalDiskSyncInterval='0'"), "sync='never'", SyncPolicy::Never),
    ] {
        for case in [kahadb(attributes), toml(&format!("journal = {{{keys}}}"))] {
            let (journal, warnings) = journal(case);
            assert_eq!(journal.sync, expected);
            assert_eq!(warnings.len(), usize::from(expected != SyncPolicy::Always));
            assert!(warnings.iter().all(|it| it.contains("can lose the messages confirmed")));
        }
    }
    check(toml("journal.sync_interval_ms = 5"), &["notice … not periodic"]);
    check(toml("journal = {sync='periodic', sync_interval_ms=0}"), &["refused … from 1 to"]);
}

#[test]
fn archive_is_beside_the_journal_unless_named() {
    let flagged = |case| Case { data_flag: Some("flag"), ..case };
    for (case, expected) in [
        (kahadb("archiveDataLogs='true'"), "KahaDB/data-archive"),
        (kahadb("archiveDataLogs='true' directoryArchive='file:old'"), "old"),
        (toml("journal.archive = true"), "data/data-archive"),
        (file("etc/a.toml", "journal.archive_directory = 'old'"), "etc/old"),
        (flagged(toml("journal.archive_directory = 'old'")), "flag/data-archive"),
    ] {
        assert!(journal(case).0.archive_directory.unwrap().ends_with(expected), "{expected}");
    }
    for case in
        [kahadb("directoryArchive='a'"), toml("journal={archive=false, archive_directory='a'}")]
    {
        assert_eq!(journal(case).0.archive_directory, None);
    }
    check(toml("journal.archive_directory = 'data/ferrymq-journal'"), &["refused … inside the"]);
    check(toml("journal.archive_directory = 'data/ferrymq-temp'"), &["refused … start empties"]);
}

#[test]
fn temporary_store_has_a_directory_of_its_own() {
    for (case, parent) in [
        (toml("data_directory = 'var'"), "var"),
        (broker("dataDirectory='var'", ""), "var/localhost"),
        (file("etc/a.toml", "temporary_store.directory = 'fast'"), "etc/fast"),
        (broker("tmpDataDirectory='fast'", ""), "fast"),
        (
            Case { data_flag: Some("flag"), ..broker("tmpDataDirectory='fast'", "") },
            "flag/localhost",
        ),
    ] {
        let spool = loaded(case).config.spool.unwrap();
        assert!(spool.directory.ends_with(format!("{parent}/ferrymq-temp")), "{spool:?}");
        assert!(spool.delete_all_on_start && spool.sync == SyncPolicy::Never);
    }
    assert_eq!(loaded(toml("persistent = false")).config.spool, None);
}
