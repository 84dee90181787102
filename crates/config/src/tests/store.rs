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
