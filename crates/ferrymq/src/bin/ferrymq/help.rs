//! The examples at the end of each `--help`, and the scripts for shells' completion.

use std::io::Write;

use clap::{Command, CommandFactory};
use clap_complete::Shell;

use crate::{CommandLine, Outcome, manage};

/// For each command, what its examples do, and how they are typed.
const EXAMPLES: &[(&str, &[(&str, &str)])] = &[
    (
        "",
        &[
            ("Try it, on tcp://localhost:61616", "ferrymq run"),
            ("Make an instance", "ferrymq create orders --user ann"),
            ("Start it in the background", "orders/bin/ferrymq start"),
            ("Send it a message", "orders/bin/ferrymq send invoices 'two anchors'"),
        ],
    ),
    (
        "run",
        &[
            ("With the defaults, storing in ./data", "ferrymq run"),
            ("From ActiveMQ's file", "ferrymq run xbean:conf/activemq.xml --data /srv/ferrymq"),
            ("From Artemis's, with a property", "ferrymq run xml:etc/bootstrap.xml -Dport=61617"),
            ("An instance, for a collector of logs", "orders/bin/ferrymq run --log-format json"),
        ],
    ),
    (
        "check",
        &[
            ("What keeps an installation of ActiveMQ from running", "ferrymq check /opt/activemq"),
            ("An instance, for a program to read", "orders/bin/ferrymq check --json"),
        ],
    ),
    (
        "config",
        &[
            ("The settings that an instance would run with", "orders/bin/ferrymq config show"),
            ("ActiveMQ's file as TOML", "ferrymq config convert conf/activemq.xml"),
        ],
    ),
    ("config show", &[("With a property", "ferrymq config show etc/broker.xml -Dport=61617")]),
    (
        "config convert",
        &[("To a new file", "ferrymq config convert /opt/activemq -o ferrymq.toml")],
    ),
    ("config schema", &[("For an editor", "ferrymq config schema > ferrymq.schema.json")]),
    (
        "create",
        &[
            ("With a ferrymq.toml, on loopback", "ferrymq create /srv/orders --user ann"),
            ("One that lets anyone in", "ferrymq create trial --allow-anonymous"),
            ("A second one, on 61716 and so on", "ferrymq create /srv/billing --port-offset 100"),
            (
                "With a broker.xml, for the network",
                "ferrymq create b1 --format artemis --host 0.0.0.0",
            ),
        ],
    ),
    (
        "start",
        &[
            ("By the instance's own script", "orders/bin/ferrymq start"),
            ("With more in its log", "ferrymq start --instance orders --log-level debug"),
        ],
    ),
    (
        "stop",
        &[
            ("Wait for up to a minute", "orders/bin/ferrymq stop"),
            ("Kill it after ten seconds", "orders/bin/ferrymq stop --timeout 10s --force"),
        ],
    ),
    ("restart", &[("After a change that needs it", "orders/bin/ferrymq restart")]),
    ("status", &[("In a script", "ferrymq status --instance orders > /dev/null || echo down")]),
    (
        "send",
        &[
            ("One message", "ferrymq send orders 'two anchors' --property count:int=2 --ttl 1h"),
            ("One for each line", "ferrymq send topic://prices < prices.txt"),
            ("A file as one message", "ferrymq send scans --whole --bytes < scan.png"),
        ],
    ),
    (
        "receive",
        &[
            ("Ten messages, or an error", "ferrymq receive orders --count 10 --timeout 5s"),
            ("From another broker", "ferrymq receive topic://prices --url tcp://localhost:61716"),
        ],
    ),
    (
        "browse",
        &[(
            "Urgent dead letters",
            "ferrymq browse ActiveMQ.DLQ --json --selector 'JMSPriority > 4'",
        )],
    ),
    (
        "perf",
        &[
            ("Blocking sends", "ferrymq perf --producers 16 --consumers 4 --window 1"),
            ("The latency at a steady rate", "ferrymq perf --rate 5000 --duration 1m"),
        ],
    ),
    (
        "data",
        &[
            ("What fills an instance's disk", "orders/bin/ferrymq data usage"),
            ("Check a directory", "ferrymq data verify --data /srv/ferrymq"),
        ],
    ),
    ("data verify", &[("Check a backup", "ferrymq data verify --data /backups/monday")]),
    ("data print", &[("One queue's records", "ferrymq data print --destination orders | less")]),
    ("data usage", &[("By the broker's file", "ferrymq data usage --config conf/activemq.xml")]),
    ("data repair", &[("After `verify` has found damage", "orders/bin/ferrymq data repair")]),
    ("data compact", &[("Give the disk back", "orders/bin/ferrymq data compact")]),
    (
        "data schema",
        &[("Make the tables", "ferrymq data schema --config conf/activemq.xml | psql shop")],
    ),
    ("data backup", &[("While it runs", "orders/bin/ferrymq data backup /backups/monday")]),
    ("user", &[("Who may log in to an instance", "orders/bin/ferrymq user list")]),
    (
        "user add",
        &[("With two roles", "ferrymq user add till-7 --role shops,tills --config ferrymq.toml")],
    ),
    ("user passwd", &[("From a script", "orders/bin/ferrymq user passwd till-7 < password.txt")]),
    ("user remove", &[("From ActiveMQ's files", "ferrymq user remove till-7 conf/activemq.xml")]),
    ("user list", &[("Of an Artemis instance", "ferrymq user list etc/broker.xml")]),
    (
        "completions",
        &[
            (
                "Bash",
                "ferrymq completions bash > ~/.local/share/bash-completion/completions/ferrymq",
            ),
            ("Zsh, with ~/.zfunc in fpath", "ferrymq completions zsh > ~/.zfunc/_ferrymq"),
            ("Fish", "ferrymq completions fish > ~/.config/fish/completions/ferrymq.fish"),
        ],
    ),
];

/// The whole command line, with its examples.
pub fn command() -> Command {
    with_examples(CommandLine::command(), "")
}

pub fn print_completions(shell: Shell) -> Outcome {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "ferrymq", &mut script);
    let written = std::io::stdout().write_all(&script);
    Ok(written.map_err(|cause| format!("cannot write the output: {cause}"))?)
}

fn with_examples(command: Command, path: &str) -> Command {
    let examples = examples_of(path).iter().map(|(what, line)| format!("\n  # {what}\n  {line}"));
    let heading = command.get_styles().get_header();
    let text = format!("{heading}Examples:{heading:#}{}", examples.collect::<String>());
    command.after_help(text).mut_subcommands(|inner| {
        let path = format!("{path} {}", inner.get_name());
        with_examples(inner, path.trim_start())
    })
}

fn examples_of(path: &str) -> &'static [(&'static str, &'static str)] {
    let mut all = EXAMPLES.iter().chain(manage::examples::EXAMPLES);
    all.find(|(command, _)| *command == path).map_or(&[], |(_, examples)| examples)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(inner: &Command, path: &str) {
        assert!(!examples_of(path).is_empty(), "add an example of `{path}` to {}", file!());
        for (_, line) in examples_of(path) {
            let words = shlex::split(line).unwrap();
            let words = words.iter().take_while(|word| !["|", "<", ">"].contains(&word.as_str()));
            command().try_get_matches_from(words).unwrap_or_else(|error| panic!("{line}: {error}"));
            assert!(line.contains(&format!("ferrymq {path}")), "{line}");
        }
        for inner in inner.get_subcommands() {
            check(inner, format!("{path} {}", inner.get_name()).trim_start());
        }
    }

    #[test]
    fn every_command_has_examples_that_parse() {
        command().debug_assert();
        check(&command(), "");
    }
}
