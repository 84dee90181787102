use super::*;

const HOLDS: &str = "refused … holds an ActiveMQ store";

fn beside(other_files: &'static [&'static str], case: Case) -> Case {
    Case { other_files, ..case }
}

#[test]
fn a_relative_store_is_looked_for_in_the_installation_too() {
    check(beside(&["var/kahadb/db-1.log"], kahadb("directory='var/kahadb'")), &[HOLDS]);
    check(beside(&["activemq-data/localhost/KahaDB/db.data"], broker("", "")), &[HOLDS]);
}

#[test]
fn every_layout_is_known() {
    let stock = || kahadb("directory='${activemq.data}/kahadb'");
    check(beside(&["data/kahadb/txStore/db-1.log"], stock()), &[HOLDS]);
    check(beside(&["data/bindings/activemq-bindings-1.bindings"], core("")), &[HOLDS]);
    let level = "<levelDB directory='${activemq.data}/a' logDirectory='${activemq.data}/b'/>";
    let level = broker("", &format!("<persistenceAdapter>{level}</persistenceAdapter>"));
    check(beside(&["data/a/dirty.index/x"], level), &[HOLDS]);
}

#[test]
fn a_store_that_the_data_flag_leaves_behind_is_warned_of() {
    let case = beside(&["data/kahadb/db-1.log"], kahadb("directory='${activemq.data}/kahadb'"));
    let warnings = loaded(Case { data_flag: Some("new"), ..case }).warnings;
    assert!(warnings[0].contains("data/kahadb holds an ActiveMQ store"), "{warnings:?}");
}

#[test]
fn a_data_directory_from_the_launchers_files_is_searched() {
    for (case, file, line, store) in [
        (
            kahadb("directory='${activemq.data}/k'"),
            "bin/setenv",
            "export ACTIVEMQ_DATA=\"$ACTIVEMQ_BASE/var\"",
            "var/k/db.data",
        ),
        (
            core("<journal-directory>${data.dir}/j</journal-directory>"),
            "etc/artemis.profile",
            "ARTEMIS_DATA_DIR='ROOT/var'",
            "var/j/activemq-data-1.amq",
        ),
    ] {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in
            [(file, line.replace("ROOT", root.path().to_str().unwrap())), (store, String::new())]
        {
            fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
            fs::write(root.path().join(name), text).unwrap();
        }
        assert!(
            load_case(&case, root.path())
                .unwrap_err()
                .to_string()
                .contains("holds an ActiveMQ store")
        );
    }
}

#[test]
fn a_new_journal_beside_an_older_one_is_warned_of() {
    let renamed = || broker("brokerName='new' dataDirectory='${activemq.data}'", "");
    let warnings = loaded(beside(&["data/old/KahaDB/ferrymq-journal/lock"], renamed())).warnings;
    assert!(warnings[0].contains("old/KahaDB/ferrymq-journal is another"), "{warnings:?}");
    let both = &["data/old/KahaDB/ferrymq-journal/lock", "data/new/KahaDB/ferrymq-journal/lock"];
    assert_eq!(loaded(beside(both, renamed())).warnings, [""; 0]);
}
