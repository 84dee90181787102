//! `ferrymq check`: all that stands between a configuration and a running broker.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::ExitCode;

use ferrymq_config::{ConfigError, Examination, Finding, Verdict};
use ferrymq_uri::safe_text::escape;
use serde_json::{Value, json};

use crate::Outcome;
use crate::source::Source;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pub source: Source,
    /// Prints one JSON object, for programs.
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Outcome<ExitCode> {
    let examination = arguments.source.examine()?;
    let mut out = io::stdout().lock();
    match arguments.json {
        true => writeln!(out, "{:#}", to_json(&examination))?,
        false => print(&mut out, &examination)?,
    }
    Ok(if examination.problems().is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn of_kind(examination: &Examination, verdict: Verdict) -> Vec<&Finding> {
    examination.findings.iter().filter(|it| it.verdict == verdict).collect()
}

/// What needs doing comes last, where a terminal leaves it in view.
fn print(out: &mut impl Write, examination: &Examination) -> io::Result<()> {
    let [applied, unneeded, adjusted, warnings] =
        [Verdict::Applied, Verdict::NotNeeded, Verdict::Notice, Verdict::Warning]
            .map(|verdict| of_kind(examination, verdict));
    let problems = examination.problems();
    print_applied(out, &applied)?;
    let sections = [
        ("Not needed", &unneeded),
        ("Notes", &adjusted),
        ("Warnings", &warnings),
        ("Problems", &problems),
    ];
    for (title, findings) in sections.into_iter().filter(|(_, it)| !it.is_empty()) {
        writeln!(out, "{title}:")?;
        findings.iter().take(ConfigError::MAX_SHOWN).try_for_each(|it| writeln!(out, "{it}"))?;
        if let more @ 1.. = findings.len().saturating_sub(ConfigError::MAX_SHOWN) {
            writeln!(out, "and {more} more, which --json lists")?;
        }
        writeln!(out)?;
    }
    let name = examination.files.first().map(|it| escape(&it.display().to_string()));
    writeln!(
        out,
        "FerryMQ {} from {}: {}, {}, {} applied, {} not needed.",
        if problems.is_empty() { "can run" } else { "cannot run" },
        name.as_deref().unwrap_or("its defaults"),
        count(problems.len(), "problem"),
        count(warnings.len(), "warning"),
        count(applied.len(), "setting"),
        unneeded.len(),
    )
}

fn print_applied(out: &mut impl Write, applied: &[&Finding]) -> io::Result<()> {
    const WIDTH: usize = 100;
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    applied.iter().for_each(|it| *counts.entry(&it.message).or_default() += 1);
    let mut lines: Vec<String> = Vec::new();
    for (name, times) in counts {
        let name = if times > 1 { format!("{name} ({times})") } else { name.to_owned() };
        match lines.last_mut() {
            Some(line) if line.len() + name.len() < WIDTH => *line += &format!(", {name}"),
            _ => lines.push(name),
        }
    }
    let lines = Vec::from_iter(lines.iter().map(|it| escape(it)));
    if lines.is_empty() { Ok(()) } else { writeln!(out, "Applied:\n{}\n", lines.join(",\n")) }
}

fn count(number: usize, thing: &str) -> String {
    format!("{number} {thing}{}", if number == 1 { "" } else { "s" })
}

fn to_json(examination: &Examination) -> Value {
    let describe = |it: &&Finding| {
        let (line, column) = it.position.unzip();
        let file = it.file.as_ref().map(|file| file.to_string_lossy());
        let mut object = json!({ "file": file, "line": line, "column": column });
        object[if it.verdict == Verdict::Applied { "setting" } else { "message" }] =
            json!(it.message);
        if it.verdict.stops_the_start() {
            (object["excerpt"], object["fix"]) = (json!(it.excerpt), json!(it.fix()));
        }
        object
    };
    let list = |findings: Vec<&Finding>| Vec::from_iter(findings.iter().map(describe));
    let read = examination.files.iter().filter(|it| it.is_file());
    json!({
        "accepted": examination.problems().is_empty(),
        "files": Vec::from_iter(read.map(|it| it.to_string_lossy())),
        "problems": list(examination.problems()),
        "warnings": list(of_kind(examination, Verdict::Warning)),
        "notes": list(of_kind(examination, Verdict::Notice)),
        "not_needed": list(of_kind(examination, Verdict::NotNeeded)),
        "applied": list(of_kind(examination, Verdict::Applied)),
    })
}
