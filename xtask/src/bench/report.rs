//! Writes the results as Markdown.

use super::cases::Protocol;
use super::markdown::{number, ratio, table};
use super::results::{ByBroker, Comparison, LoadFigures, Results, Sample, StartFigures};

const LOAD_COLUMNS: &[&str] = &[
    "Broker",
    "Messages/s",
    "Broker CPU, µs/message",
    "Of which JIT",
    "Client CPU, µs/message",
    "Latency at saturation, ms: p50 / p99 / p99.9",
    "Peak resident, MiB",
];

/// `setup` holds the names and values of the conditions that the results were taken under.
pub fn render(results: &Results, setup: &[(String, String)]) -> String {
    let mut sections = Vec::new();
    let comparisons = results.comparisons();
    for (protocol, title) in [
        (Protocol::Native, "How many times better FerryMQ does"),
        (Protocol::Amqp, "How many times better FerryMQ does with AMQP"),
        (Protocol::Core, "How many times better FerryMQ does with Core"),
        (Protocol::Sql, "How many times better FerryMQ does than Classic's JDBC store"),
    ] {
        let comparisons: Vec<_> = comparisons.iter().filter(|it| it.protocol == protocol).collect();
        if !comparisons.is_empty() {
            sections.push((title, comparison_table(&comparisons, protocol.baseline())));
        }
    }
    sections.extend(results.loads.iter().map(|(case, loads)| (case.title, load_table(loads))));
    if !results.starts.is_empty() {
        sections.push(("Start on an empty directory", start_table(&results.starts)));
    }
    sections.push((
        "Setup",
        setup.iter().map(|(name, value)| format!("- {name}: {value}\n")).collect(),
    ));

    let sections = sections.iter().map(|(title, body)| format!("### {title}\n\n{body}"));
    sections.collect::<Vec<_>>().join("\n")
}

fn comparison_table(comparisons: &[&Comparison], baseline: &str) -> String {
    let mut peers = Vec::new();
    for (peer, _) in comparisons.iter().flat_map(|comparison| &comparison.advantages) {
        if !peers.contains(&peer.title) {
            peers.push(peer.title);
        }
    }
    let rows = comparisons.iter().map(|comparison| {
        let mut row = vec![comparison.case.to_owned(), comparison.figure.to_owned()];
        row.extend(peers.iter().map(|title| {
            let found = comparison.advantages.iter().find(|(peer, _)| peer.title == *title);
            found.map(|(_, advantage)| ratio(*advantage)).unwrap_or_default()
        }));
        row.push(format!("{}×: {}", comparison.target, verdict(comparison)));
        row
    });
    let target = format!("Target against {baseline}");
    table(&[&["Case", "Figure"], peers.as_slice(), &[&target]].concat(), rows)
}

fn verdict(comparison: &Comparison) -> &'static str {
    match comparison
        .advantages
        .iter()
        .find(|(peer, _)| peer.title == comparison.protocol.baseline())
    {
        Some((_, advantage)) if *advantage >= comparison.target => "met",
        Some(_) => "**missed**",
        None => "not measured",
    }
}

fn load_table(loads: &ByBroker<LoadFigures>) -> String {
    let rows = loads.iter().map(|(broker, load)| {
        vec![
            broker.title.to_owned(),
            with_range(load.rate),
            with_range(load.broker_micros),
            format!("{:.0}%", load.compiler_share * 100.0),
            number(load.client_micros),
            load.latency_millis.map(number).join(" / "),
            number(load.peak_mib),
        ]
    });
    table(LOAD_COLUMNS, rows)
}

fn start_table(starts: &ByBroker<StartFigures>) -> String {
    let rows = starts.iter().map(|(broker, start)| {
        vec![broker.title.to_owned(), with_range(start.listen_millis), with_range(start.idle_mib)]
    });
    table(&["Broker", "Time to listen, ms", "Idle resident, MiB"], rows)
}

fn with_range(sample: Sample) -> String {
    format!("{} ({}–{})", number(sample.median), number(sample.lowest), number(sample.highest))
}

#[cfg(test)]
mod tests {
    use super::super::brokers::{BROKERS, Broker};
    use super::super::cases::CASES;
    use super::*;

    fn broker(name: &str) -> &'static Broker {
        BROKERS.iter().find(|broker| broker.name == name).unwrap()
    }

    fn report(measured: &[(&str, f64, f64)]) -> String {
        report_of(CASES[0].name, measured)
    }

    /// Takes each broker's name, rate and CPU per message.
    fn report_of(case_name: &str, measured: &[(&str, f64, f64)]) -> String {
        let case = CASES.iter().find(|case| case.name == case_name).unwrap();
        let loads = measured.iter().map(|&(name, rate, micros)| {
            let figures = LoadFigures {
                rate: Sample::of(vec![rate]),
                broker_micros: Sample::of(vec![micros]),
                client_micros: 1.0,
                compiler_share: 0.0,
                latency_millis: [1.0; 3],
                peak_mib: 1.0,
            };
            (broker(name), figures)
        });
        render(&Results { starts: Vec::new(), loads: vec![(case, loads.collect())] }, &[])
    }

    #[test]
    fn less_cpu_and_more_messages_both_count_as_better() {
        let report = report(&[
            ("ferrymq", 2048.0, 10.0),
            ("classic", 2000.0, 400.0),
            ("artemis", 4096.0, 5.0),
        ]);
        let cpu =
            format!("| CPU per message | 40.0× | 0.50× | {}×: met |", CASES[0].cpu_target.unwrap());
        let rate = format!("| Rate | 1.02× | 0.50× | {}×: **missed** |", CASES[0].rate_target);
        assert!(report.contains(&cpu) && report.contains(&rate), "{report}");
    }

    #[test]
    fn target_is_judged_only_against_classic() {
        let report = report(&[("ferrymq", 9000.0, 1.0), ("artemis", 1.0, 900.0)]);
        assert!(report.contains("not measured") && !report.contains(": met"), "{report}");
    }

    #[test]
    fn amqp_is_judged_against_artemis() {
        let report = report_of("amqp-topic", &[("ferrymq", 10.0, 10.0), ("artemis", 10.0, 25.0)]);
        assert!(report.contains("| CPU per message | 2.50× | 3×: **missed** |"), "{report}");
        assert!(report.contains("| Rate | 1.00× | 1×: met |"), "{report}");
        assert!(report.contains("| Target against Artemis |"), "{report}");
    }

    #[test]
    fn peers_alone_are_not_compared() {
        assert!(!report(&[("classic", 1.0, 1.0), ("artemis", 2.0, 2.0)]).contains("Target"));
    }

    #[test]
    fn start_is_compared_by_time_and_memory() {
        let start = |millis, mib| StartFigures {
            listen_millis: Sample::of(vec![millis]),
            idle_mib: Sample::of(vec![mib]),
        };
        let starts =
            vec![(broker("ferrymq"), start(50.0, 20.0)), (broker("classic"), start(1000.0, 100.0))];
        let report = render(&Results { starts, loads: Vec::new() }, &[]);
        assert!(report.contains("| Time to listen | 20.0× | 20×: met |"), "{report}");
        assert!(report.contains("| Idle memory | 5.00× | 7×: **missed** |"), "{report}");
    }
}
