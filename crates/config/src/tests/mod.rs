//! Each test gives files to [`check`] and lists the lines that it expects.

mod addresses;
mod artemis;
mod artemis_files;
mod broker_settings;
mod catalog;
mod classic;
mod classic_surroundings;
mod database;
mod destinations;
mod embedded;
mod failover;
mod files;
mod filters;
mod includes;
mod ldap;
mod limits;
mod machine;
mod messages;
mod modules;
mod mutation;
mod native;
mod operators;
mod other_stores;
mod placeholders;
mod plugins;
mod policies;
mod reference;
mod routing;
mod secrets;
mod security;
mod spring;
mod store;
mod strategies;
mod tls;
mod tokens;
mod uri;
mod user_limits;
mod variables;

use std::fs;
use std::path::Path;

use ferrymq_broker::BrokerSettings;
use ferrymq_store::{JournalSettings, SyncPolicy};

use crate::loading::Loader;
use crate::machine::Machine;
use crate::{Config, ConfigError, Loaded, Overrides, StoreConfig, load};

const SAMPLE_XML: &str = include_str!("activemq.xml");
const SAMPLE_ARTEMIS: &str = include_str!("broker.xml");
const SAMPLE_TOML: &str = include_str!("ferrymq.toml");
/// It tells nothing, so every limit stays as it is written.
const UNKNOWN_MACHINE: Machine = Machine { memory_bytes: None, disk: |_| None };

/// A configuration and its surroundings. Paths start at a temporary directory, written `ROOT`.
#[derive(Default)]
struct Case {
    file: &'static str,
    content: Vec<u8>,
    other_files: &'static [&'static str],
    /// Each with its text.
    neighbours: &'static [(&'static str, &'static str)],
    environment: &'static [(&'static str, &'static str)],
    properties: &'static [(&'static str, &'static str)],
    data_flag: Option<&'static str>,
    admin_flag: Option<&'static str>,
    machine: Option<Machine>,
}

fn file(file: &'static str, content: impl Into<Vec<u8>>) -> Case {
    Case { file, content: content.into(), ..Case::default() }
}

fn toml(text: &str) -> Case {
    file("ferrymq.toml", text)
}

fn xml(text: &str) -> Case {
    file("conf/activemq.xml", text)
}

/// A broker whose attributes are on line 1 and whose children start on line 2.
fn broker(attributes: &str, children: &str) -> Case {
    xml(&format!(
        "<broker {attributes}>\n{children}\n<transportConnectors>\
         <transportConnector name='openwire' uri='tcp://localhost:61616'/>\
         </transportConnectors></broker>"
    ))
}

/// A `broker.xml` whose own children of `<core>` start on line 2.
fn core(children: &str) -> Case {
    let acceptors = match children.contains("<acceptors>") {
        true => "",
        false => {
            "<acceptors><acceptor name='openwire'>\
             tcp://localhost:61616?protocols=OPENWIRE</acceptor></acceptors>"
        }
    };
    let core =
        format!("<core>\n{children}\n<security-enabled>false</security-enabled>{acceptors}</core>");
    file("etc/broker.xml", format!("<configuration>{core}</configuration>"))
}

fn kahadb(attributes: &str) -> Case {
    let adapter = format!("<persistenceAdapter><kahaDB {attributes}/></persistenceAdapter>");
    broker("dataDirectory='${activemq.data}'", &adapter)
}

/// Whatever any test loads must also convert to a file that gives the same settings.
fn load_in(
    environment: crate::Environment,
    machine: Machine,
    file: Option<&Path>,
    overrides: &Overrides,
) -> Result<Loaded, ConfigError> {
    let examination = Loader { environment, machine, overrides }.examine(file);
    if let (Err(cause), []) = (examination.convert(), &examination.problems()[..]) {
        panic!("{cause}\n{}", examination.show().unwrap());
    }
    examination.conclude()
}

fn load_case(case: &Case, root: &Path) -> Result<Loaded, ConfigError> {
    let others = case.other_files.iter().map(|name| (*name, &[][..]));
    let neighbours = case.neighbours.iter().map(|(name, text)| (*name, text.as_bytes()));
    for (name, content) in others.chain(neighbours).chain([(case.file, &case.content[..])]) {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), content).unwrap();
    }
    let environment = |name: &str| {
        case.environment.iter().find(|(known, _)| *known == name).map(|(_, value)| value.into())
    };
    let overrides = Overrides {
        data: case.data_flag.map(|data| root.join(data)),
        properties: case.properties.iter().map(|&(name, it)| (name.into(), it.into())).collect(),
        admin: case.admin_flag.map(|admin| admin.parse().unwrap()),
        ..Overrides::default()
    };
    load_in(
        &environment,
        case.machine.unwrap_or(UNKNOWN_MACHINE),
        Some(&root.join(case.file)),
        &overrides,
    )
}

/// For a case that loads.
#[track_caller]
fn loaded(case: Case) -> Loaded {
    load_case(&case, tempfile::tempdir().unwrap().path()).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn settings(case: Case) -> BrokerSettings {
    loaded(case).config.broker
}

/// The settings that differ from the defaults and then the notices and warnings, or the whole
/// error. Routing rules, plugins and the broker's switches are left to [`settings`].
fn outcome(case: &Case) -> Result<Vec<String>, String> {
    let directory = tempfile::tempdir().unwrap();
    let tidy = |text: String| text.replace(directory.path().to_str().unwrap(), "ROOT");
    let loaded = load_case(case, directory.path()).map_err(|error| tidy(error.to_string()))?;

    let without_file = load_in(&|_| None, UNKNOWN_MACHINE, None, &Overrides::default());
    let mut defaults = describe(&without_file.unwrap().config);
    defaults.push("journal ROOT/data/ferrymq-journal".to_owned());
    defaults.push("journal activemq-data/localhost/KahaDB/ferrymq-journal".to_owned());
    let settings = describe(&loaded.config).into_iter().map(tidy);
    let notices = loaded.notices.into_iter().map(|notice| format!("notice {}", tidy(notice)));
    let warnings = loaded.warnings.into_iter().map(|it| format!("warning {}", tidy(it)));
    Ok(settings.filter(|line| !defaults.contains(line)).chain(notices).chain(warnings).collect())
}

/// Each expected line must be part of the actual one; ` … ` skips text. A refusal is written
/// `refused FILE:LINE:COLUMN: …`, without its excerpt, and is expected by starting with `refused`.
#[track_caller]
fn check(case: Case, expected: &[&str]) {
    let actual = outcome(&case).unwrap_or_else(|error| {
        let headlines = error.lines().filter(|line| !line.starts_with("    "));
        headlines.map(|line| format!("refused {line}")).collect()
    });
    let matches = |(actual, expected): (&String, &&str)| {
        let skip = |rest: &'_ str, part| rest.split_once(part).map(|(_, rest)| rest.to_owned());
        actual.starts_with(expected.split(' ').next().unwrap())
            && expected.split(" … ").try_fold(actual.clone(), |rest, p| skip(&rest, p)).is_some()
    };
    assert!(
        actual.len() == expected.len() && actual.iter().zip(expected).all(matches),
        "\ninput: {:.600}\nexpected: {expected:#?}\nactual: {actual:#?}",
        String::from_utf8_lossy(&case.content)
    );
}

fn describe(config: &Config) -> Vec<String> {
    let admin = config.admin.as_ref().map_or("off".to_owned(), |it| it.address.to_string());
    let mut lines = vec![
        format!("name {}", config.broker.name),
        format!("limit {}.", config.broker.memory_limit_bytes),
        format!("queue_limit {:?}", config.broker.queue_memory_limit_bytes),
        format!("io_threads {:?}", config.io_threads),
        format!("admin {admin}"),
    ];
    lines.extend(config.broker.destinations.iter().map(|it| format!("declared {it}")));
    lines.extend(config.broker.policies.iter().map(policies::describe_rule));
    match &config.store {
        StoreConfig::Memory => lines.push("in memory".to_owned()),
        StoreConfig::Sql(sql) => lines.push(format!("database {sql}")),
        StoreConfig::Journal(JournalSettings {
            directory,
            segment_bytes,
            delete_all_on_start,
            ..
        }) => {
            lines.push(format!("journal {}", directory.display()));
            lines.push(format!("segment {segment_bytes}."));
            lines.push(format!("delete_all {delete_all_on_start}"));
        }
    }
    for listener in &config.listeners {
        let (socket, name) = (&listener.socket.address, &listener.name);
        lines.push(format!("listener {}://{socket} named {name}", listener.scheme));
        lines.push(format!("max_connections {}.", listener.socket.max_connections));
        lines.push(format!("backlog {}.", listener.socket.backlog));
        lines.push(format!("carrier {:?}", listener.carrier));
        let fields = format!("{:?}", (&listener.wire, &listener.socket.socket));
        let fields = fields.replace(" }", ",").replace("{ ", ", ").replace(", ", ",\n");
        lines.extend(fields.lines().map(|field| field.trim().to_owned()));
    }
    lines
}

#[test]
fn without_a_file_everything_stays_on_this_machine() {
    let loaded = load(None, &Overrides::default()).unwrap();
    let lines = describe(&loaded.config);
    for expected in [
        "name localhost",
        "admin 127.0.0.1:8161",
        "journal data/ferrymq-journal",
        "listener tcp://localhost:61616 named openwire",
    ] {
        assert!(lines.iter().any(|line| line == expected), "{expected} is not in {lines:#?}");
    }
    assert!(loaded.notices.is_empty() && loaded.warnings.is_empty());
}
