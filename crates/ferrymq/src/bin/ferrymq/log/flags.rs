//! The flags that win over `[log]`, and serve the dialects that have no such table.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use ferrymq_config::{Config, LogFormat, LogLevel, LogSettings, Origin};
use ferrymq_uri::Value;

#[derive(clap::Args)]
#[command(next_help_heading = "Log")]
pub struct Flags {
    /// Lines for people, or a JSON object on each line. [default: text]
    #[arg(long, value_name = "FORMAT", value_parser = one_of(LogFormat::NAMES))]
    log_format: Option<LogFormat>,

    /// The least that is worth a line. [default: info]
    #[arg(long, value_name = "LEVEL", value_parser = one_of(LogLevel::NAMES))]
    log_level: Option<LogLevel>,

    /// Writes ferrymq.log there. [default: an instance's log/, or else no file]
    #[arg(long, value_name = "DIR", value_parser = absolute, value_hint = clap::ValueHint::DirPath)]
    log_directory: Option<PathBuf>,

    /// The size at which a new file is begun. [default: 10MiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    log_file_size: Option<u64>,

    /// How many files are kept, with the one that is being written. [default: 10]
    #[arg(long, value_name = "N", value_parser = count)]
    log_file_count: Option<u32>,

    /// Keeps the whole audit log, in audit.log if there is a directory.
    #[arg(long)]
    log_audit: bool,
}

impl Flags {
    /// The settings in force, and what chose their directory.
    pub fn over(&self, config: &Config, usual: Option<&Path>) -> (LogSettings, Origin) {
        let file = &config.log;
        let (directory, origin) = match (&self.log_directory, &file.directory) {
            (None, Some(named)) => (Some(&**named), config.origins.log.clone()),
            (flag, _) => (flag.as_deref().or(usual), Origin::new("--log-directory")),
        };
        let settings = LogSettings {
            format: self.log_format.unwrap_or(file.format),
            level: self.log_level.unwrap_or(file.level),
            directory: directory.map(Path::to_owned),
            file_bytes: self.log_file_size.unwrap_or(file.file_bytes),
            file_count: self.log_file_count.unwrap_or(file.file_count),
            audits: self.log_audit || file.audits,
        };
        (settings, origin)
    }
}

fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    choices: [(&'static str, T); N],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.map(|(name, _)| name))
        .try_map(move |text| Value { name: "it", text: &text }.one_of(choices))
}

fn absolute(text: &str) -> std::io::Result<PathBuf> {
    std::path::absolute(text)
}

fn size(text: &str) -> Result<u64, String> {
    Value { name: "SIZE", text }.size(LogSettings::FILE_BYTES)
}

fn count(text: &str) -> Result<u32, String> {
    Value { name: "N", text }.integer(LogSettings::FILE_COUNTS)
}
