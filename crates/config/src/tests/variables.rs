use super::*;
use crate::Examination;

fn examine(case: Option<Case>, variables: &[(&str, &str)]) -> Examination {
    let directory = tempfile::tempdir().unwrap();
    let file = case.map(|case| {
        let path = directory.path().join(Path::new(case.file).file_name().unwrap());
        fs::write(&path, case.content).map(|()| path).unwrap()
    });
    let variables = variables.iter().map(|(name, value)| (format!("FERRYMQ_{name}"), value.into()));
    let overrides = Overrides { variables: variables.collect(), ..Overrides::default() };
    Loader { environment: &|_| None, machine: UNKNOWN_MACHINE, overrides: &overrides }
        .examine(file.as_deref())
}

fn samples() -> [Option<Case>; 4] {
    [None, Some(toml(SAMPLE_TOML)), Some(xml(SAMPLE_XML)), Some(file("broker.xml", SAMPLE_ARTEMIS))]
}

#[test]
fn variables_win_over_every_dialect() {
    for sample in samples() {
        let variables = [
            ("NAME", "given"),
            ("DATA_DIRECTORY", "/srv/absent"),
            ("JOURNAL_SEGMENT_SIZE", "4 mb"),
            ("MEMORY_LIMIT", "32M"),
            ("TOPICS", "a, b"),
            ("LISTENER_0_URI", "stomp://127.0.0.1:1"),
            ("POLICY_0_DEAD_LETTERS_TIME_TO_LIVE_MS", "9"),
            ("IO_THREADS", ""),
        ];
        let Loaded { config, warnings, .. } = examine(sample, &variables).conclude().unwrap();
        let lines = describe(&config).join("\n");
        for part in
            ["name given", "segment 4194304.", "limit 33554432.", "listener stomp://127.0.0.1:1"]
        {
            assert!(lines.contains(part), "{part} is not in {lines}");
        }
        assert_eq!(config.data_directory, Path::new("/srv/absent"));
        assert_eq!(config.broker.policies[0].policy.dead_letters.time_to_live_ms, 9);
        assert_eq!(lines.matches("declared topic").count(), 2, "{lines}");
        assert!(warnings.iter().all(|it| !it.contains("variable")), "{warnings:?}");
    }
}

#[test]
fn a_variable_changes_nothing_else_and_repeats_no_notice() {
    let text = SAMPLE_XML
        .replace("<kahaDB ", "<kahaDB journalDiskSyncStrategy='never' indexCacheSize='1' ");
    let [plain, named] = [&[][..], &[("NAME", "orders")]]
        .map(|it| examine(Some(xml(&text)), it).conclude().unwrap());
    assert_eq!((plain.notices.len(), plain.warnings.len()), (named.notices.len(), 1));
    assert_eq!(
        (plain.config.broker, plain.config.listeners),
        (named.config.broker, named.config.listeners)
    );
    assert_eq!(named.warnings.len(), 1);
}

#[test]
fn a_list_grows_by_its_next_index_and_a_size_replaces_a_percentage() {
    let variables = [
        ("LISTENER_3_URI", "amqp://localhost:2"),
        ("LISTENER_2_URI", "mqtt://localhost:1"),
        ("TEMPORARY_STORE_LIMIT", "1g"),
    ];
    let config = examine(Some(toml(SAMPLE_TOML)), &variables).conclude().unwrap().config;
    assert_eq!(
        Vec::from_iter(config.listeners.iter().map(|it| &it.scheme)),
        ["tcp", "nio", "mqtt", "amqp"]
    );
    assert_eq!(config.spool.unwrap().limit_bytes, Some(1 << 30));
}

#[test]
fn a_wrong_variable_is_named() {
    for sample in [0, 2] {
        for (variable, expected) in [
            (
                ("JOURNAL_SYNC", "often"),
                "the variable FERRYMQ_JOURNAL_SYNC: `journal.sync` is `often`",
            ),
            (("PERSISTANT", "false"), "did you mean FERRYMQ_PERSISTENT?"),
            (
                ("LISTENER_7_URI", "tcp://localhost:1"),
                "FERRYMQ_LISTENER_7_URI: the file has no `listener` before",
            ),
        ] {
            let said =
                examine(samples()[sample].take(), &[variable]).conclude().unwrap_err().to_string();
            assert!(said.contains(expected), "{said}");
        }
    }
}

#[test]
fn only_a_variable_that_nothing_uses_is_warned_of() {
    let variables = [
        ("SERVICE_HOST", "a"),
        ("PORT_61616_TCP", "a"),
        ("URL", "a"),
        ("OURS", "a"),
        ("COLOUR", "a"),
    ];
    let warnings = examine(Some(toml("# FERRYMQ_OURS")), &variables).conclude().unwrap().warnings;
    assert!(
        matches!(&warnings[..], [only] if only.starts_with("the variable FERRYMQ_COLOUR")),
        "{warnings:?}"
    );
}
