//! `ferrymq config`: the settings as TOML, and the schema of that.

mod schema;

use std::fs::OpenOptions;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use ferrymq_config::{Examination, Verdict};

use crate::Outcome;
use crate::source::Source;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Prints the settings that `run` would use, with the defaults and without secrets.
    Show(Source),
    /// Writes the ferrymq.toml that means the same as an activemq.xml or a broker.xml.
    Convert {
        #[command(flatten)]
        source: Source,
        /// A new file to write, in place of the standard output.
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Prints the JSON Schema of ferrymq.toml, for an editor.
    Schema,
}

pub fn run(command: Command) -> Outcome {
    let text = match command {
        Command::Show(source) => examine(source, &[Verdict::Warning])?.show()?,
        Command::Convert { source, output } => {
            // An instance becomes the working directory.
            let output = output.map(std::path::absolute).transpose()?;
            let remarks = [Verdict::NotNeeded, Verdict::Notice, Verdict::Warning];
            let text = examine(source, &remarks)?.convert()?;
            match output {
                Some(path) => return write_new(&path, &text),
                None => text,
            }
        }
        Command::Schema => format!("{:#}\n", schema::schema()),
    };
    match io::stdout().write_all(text.as_bytes()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(cause.into()),
        _ => Ok(()),
    }
}

/// Prints the findings of those kinds to the standard error.
fn examine(source: Source, kinds: &[Verdict]) -> Outcome<Examination> {
    let examination = source.examine()?;
    let findings = &examination.findings;
    if findings.iter().all(|it| it.verdict != Verdict::Refused) {
        // An installation that still has its messages is just where one converts.
        let is_told = |verdict| kinds.contains(&verdict) || verdict == Verdict::Obstructed;
        findings.iter().filter(|it| is_told(it.verdict)).for_each(|it| eprintln!("{it}"));
    }
    Ok(examination)
}

/// Only its owner and group may read it, since it may hold passwords.
fn write_new(path: &Path, text: &str) -> Outcome {
    let shown = path.display();
    let created = OpenOptions::new().write(true).create_new(true).mode(0o640).open(path);
    let mut file = created.map_err(|cause| match cause.kind() {
        ErrorKind::AlreadyExists => format!("{shown} exists; remove it, or name another file"),
        _ => format!("{shown} cannot be created: {cause}; check its directory"),
    })?;
    file.write_all(text.as_bytes()).and_then(|()| file.sync_all()).map_err(|cause| {
        // A cut-off file could be valid, and mean something else.
        let _ = std::fs::remove_file(path);
        format!("{shown} cannot be written: {cause}; check the disk").into()
    })
}
