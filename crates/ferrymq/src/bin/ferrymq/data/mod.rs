//! `ferrymq data`: finds the journal, and puts into words what the store's tools make of it.

mod parts;
mod print;
mod progress;
mod repair;
mod usage;
pub mod words;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use ferrymq_config::{ConfigError, JournalFilter, Overrides, StoreConfig};
use ferrymq_store::data::{self, DataError, Progress};
use ferrymq_store::{JournalSettings, StoreError};
use ferrymq_store_sql::schema_script;

use progress::ProgressLines;
use words::{Size, count};

use crate::instance::Instance;

#[derive(clap::Args)]
pub struct Arguments {
    /// The ferrymq.toml, activemq.xml or broker.xml that the broker runs with.
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Where the messages are stored, whatever the file says. [default: data]
    #[arg(long, global = true, value_name = "DIR")]
    data: Option<PathBuf>,

    #[arg(from_global)]
    instance: Option<PathBuf>,

    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Checks every checksum, and the index against the log. Changes nothing.
    Verify,

    /// Lists the journal's records, oldest first.
    Print {
        /// Only those of this queue, or of this topic's durable subscriptions.
        #[arg(long, value_name = "NAME")]
        destination: Option<String>,
    },

    /// Says which queues and subscriptions hold the disk.
    Usage,

    /// Saves what can be saved of a damaged journal, and keeps the original. Stop the broker first.
    Repair,

    /// Rewrites the journal to about the size of its messages. Stop the broker first.
    Compact,

    /// Takes a consistent copy, also of a running broker with one journal, and verifies it.
    Backup {
        /// Gets the subdirectory ferrymq-journal, so that it can serve as --data.
        #[arg(value_name = "DEST")]
        destination: PathBuf,
    },

    /// Prints the SQL that makes the tables in the configured database. Does not connect to it.
    Schema,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Config(#[from] ConfigError),

    #[error(transparent)]
    Instance(#[from] Box<dyn std::error::Error + Send + Sync>),

    #[error(transparent)]
    Data(DataError),

    #[error(
        "the journal in {} is in use by {holder}; stop it first, since this command needs the \
         directory to itself",
        directory.display()
    )]
    InUse { directory: PathBuf, holder: String },

    #[error(
        "this configuration keeps messages in memory only, so it has no journal; leave out \
         --config, and give the directory with --data"
    )]
    NotPersistent,

    #[error(
        "this configuration keeps messages in the database {0}, so it has no journal; use the \
         database's own tools, and its view ferrymq_waiting"
    )]
    InDatabase(String),

    #[error("this configuration names no database; give one that does with --config")]
    NoDatabase,

    #[error("the journal is damaged; restore it from a backup, or run `ferrymq data repair`")]
    Damaged,

    #[error(
        "the index is unusable, and no message is lost; stop the broker and delete {}, which the \
         next start rebuilds",
        .0.display()
    )]
    BadIndex(PathBuf),

    #[error(
        "there is no queue, and no topic with a durable subscription, named '{}'; \
         `ferrymq data usage` lists those that hold messages",
        .0.escape_debug()
    )]
    NoSuchDestination(String),

    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
}

impl From<DataError> for Failure {
    fn from(error: DataError) -> Self {
        match error {
            DataError::Store(StoreError::Locked { directory, holder }) => {
                Self::InUse { directory, holder }
            }
            error => Self::Data(error),
        }
    }
}

/// What every command works with.
struct Job<'a> {
    journal: &'a JournalSettings,
    progress: Progress<'a>,
    out: &'a mut dyn Write,
}

pub fn run(arguments: Arguments) -> ExitCode {
    let is_listing = matches!(arguments.command, Command::Print { .. } | Command::Usage);
    let mut out = BufWriter::new(io::stdout().lock());
    let result = dispatch(arguments, &mut out);
    match result.and(out.flush().map_err(Failure::from)) {
        Ok(()) => ExitCode::SUCCESS,
        // `head` has seen enough.
        Err(Failure::Output(cause)) if is_listing && cause.kind() == io::ErrorKind::BrokenPipe => {
            ExitCode::SUCCESS
        }
        Err(failure) => {
            let _ = writeln!(io::stderr(), "error: {failure}");
            ExitCode::FAILURE
        }
    }
}

fn dispatch(arguments: Arguments, out: &mut dyn Write) -> Result<(), Failure> {
    let Arguments { mut config, mut data, instance, mut command } = arguments;
    let mut properties = Vec::new();
    if let Some(directory) = instance.filter(|_| config.is_none()) {
        let instance = Instance::at(&directory)?;
        let backup = match &mut command {
            Command::Backup { destination } => Some(destination),
            _ => None,
        };
        config = Some(instance.enter(data.iter_mut().chain(backup))?);
        properties = instance.properties();
    }
    let variables = ferrymq_config::setting_variables();
    let overrides =
        Overrides { data, properties, variables, is_embedded: true, ..Overrides::default() };
    let loaded = ferrymq_config::load(config.as_deref(), &overrides)?;
    match (&command, &loaded.config.store) {
        (Command::Schema, StoreConfig::Sql(it)) => {
            return Ok(write!(out, "{}", schema_script(it))?);
        }
        (_, StoreConfig::Sql(it)) => return Err(Failure::InDatabase(it.to_string())),
        _ => {}
    }
    let StoreConfig::Journal(mut journal) = loaded.config.store else {
        return Err(Failure::NotPersistent);
    };
    let name = PathBuf::from(journal.directory.file_name().unwrap_or_default());
    let mut filters = loaded.config.journal_filters;
    // Such as the original that a repair has kept.
    let is_journal = |path: &Path| data::is_journal(path).unwrap_or(false);
    if let Some(itself) =
        overrides.data.filter(|it| is_journal(it) && !is_journal(&journal.directory))
    {
        (journal.directory, filters) = (itself, Vec::new());
    }
    let lines = ProgressLines::new();
    let job = Job { journal: &journal, progress: &|step, percent| lines.note(step, percent), out };
    match &data::parts(&JournalFilter::layout(&journal, &filters), job.progress)?[..] {
        [] => execute(&command, job, &name),
        others => parts::execute_on_all(&command, job, others, &name),
    }
}

/// A backup gives the journal's directory this `name`.
fn execute(command: &Command, job: Job<'_>, name: &Path) -> Result<(), Failure> {
    match command {
        Command::Verify => repair::verify(job),
        Command::Print { destination } => print::print(job, destination.as_deref()),
        Command::Usage => usage::usage(job),
        Command::Repair => repair::repair(job),
        Command::Schema => Err(Failure::NoDatabase),
        Command::Compact => compact(job),
        Command::Backup { destination } => backup(job, &destination.join(name)),
    }
}

fn compact(Job { journal, progress, out }: Job<'_>) -> Result<(), Failure> {
    let compacted = data::compact(journal, progress)?;
    let (directory, before) = (journal.directory.display(), Size(compacted.before_bytes));
    Ok(match compacted.after_bytes {
        Some(after) => writeln!(out, "compacted {directory} from {before} to {}", Size(after)),
        None => writeln!(
            out,
            "{directory} takes {before}, and a rewrite is no smaller; nothing was changed"
        ),
    }?)
}

fn backup(Job { journal, progress, out }: Job<'_>, directory: &Path) -> Result<(), Failure> {
    let copied = data::backup(journal, directory, progress)?;
    let (messages, size) = (count(copied.entry_count, "message"), Size(copied.size_bytes));
    Ok(writeln!(
        out,
        "copied {messages} to {} ({size}), and verified the copy",
        directory.display()
    )?)
}
