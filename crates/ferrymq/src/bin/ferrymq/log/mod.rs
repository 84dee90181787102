//! The process's log: `tracing`'s events as lines, on the console and in rotated files.
//!
//! A process has one broker, so spans say nothing here and are left out.

mod files;
mod flags;
mod line;
mod outlet;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::OnceLock;

use ferrymq_broker::AUDIT;
use ferrymq_config::{LogFormat, LogLevel, LogSettings, Origin};
use jiff::tz::TimeZone;
use parking_lot::Mutex;
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber, error};

pub use self::flags::Flags;
use self::line::{Entry, Style};
use self::outlet::{Outlet, Sink};
use crate::Outcome;

static LOG: OnceLock<Log> = OnceLock::new();
/// What is said while the settings are being read.
static EARLY: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

struct Log {
    level: LevelFilter,
    format: LogFormat,
    console: Option<Outlet>,
    file: Option<Outlet>,
    /// Whether the whole audit log is kept. Without a file of its own, it goes with the rest.
    audits: bool,
    audit_file: Option<Outlet>,
}

#[derive(Clone, Copy)]
pub enum Console {
    Output,
    Error,
    None,
}

/// Until [`open`], events are kept in memory.
pub fn install() {
    // It fails only if it has been done.
    let _ = tracing::subscriber::set_global_default(Collector);
}

/// `origin` is that of the directory. From here on, a panic is logged too.
pub fn open(settings: &LogSettings, origin: &Origin, console: Console, broker: &str) -> Outcome {
    install();
    let style = Style {
        format: settings.format,
        zone: TimeZone::system(),
        broker: broker.to_owned(),
        has_colour: false,
    };
    let open_file = |directory: &PathBuf, name| -> Outcome<Outlet> {
        let files = files::Files::open(&directory.join(name), settings).map_err(|cause| {
            let (Origin { prefix, setting, .. }, directory) = (origin, directory.display());
            format!(
                "{prefix}cannot keep the log in {directory}: {cause}; correct that, or choose \
                 another directory with {setting}"
            )
        })?;
        Outlet::start(files, style.clone())
    };
    let (directory, audits) = (settings.directory.as_ref(), settings.audits);
    let file = directory.map(|it| open_file(it, "ferrymq.log")).transpose()?;
    let audit_file =
        directory.filter(|_| audits).map(|it| open_file(it, "audit.log")).transpose()?;
    let console = match console {
        Console::Output => Some(on_console(io::stdout(), style)?),
        Console::Error => Some(on_console(io::stderr(), style)?),
        Console::None => None,
    };
    let level = match settings.level {
        LogLevel::Error => LevelFilter::ERROR,
        LogLevel::Warn => LevelFilter::WARN,
        LogLevel::Info => LevelFilter::INFO,
        LogLevel::Debug => LevelFilter::DEBUG,
    };
    let log = LOG.get_or_init(|| Log {
        level,
        format: settings.format,
        console,
        file,
        audits,
        audit_file,
    });
    tracing::callsite::rebuild_interest_cache();
    let early = std::mem::take(&mut *EARLY.lock());
    early.iter().filter(|entry| entry.level <= level).for_each(|entry| log.write(entry));
    std::panic::set_hook(Box::new(log_panic));
    Ok(())
}

/// The warnings so far, for one who does not see the log. Call it before [`open`].
pub fn early_warnings() -> Vec<String> {
    let early = EARLY.lock();
    early.iter().filter(|it| it.level <= Level::WARN).map(|it| it.message.clone()).collect()
}

/// Logs why the process ends. A person at the console reads that on the standard error.
pub fn last_words(message: &str) {
    let Some(log) = LOG.get() else { return };
    let console = log.console.iter().filter(|_| log.format == LogFormat::Json);
    let entry = Entry::now(Level::ERROR, message);
    console.chain(&log.file).for_each(|outlet| outlet.write(&entry));
}

/// Waits a moment for the lines that a slow outlet has not taken yet.
pub fn flush() {
    let outlets = LOG.get().into_iter().flat_map(|it| it.outlets().chain(&it.audit_file));
    outlets.for_each(Outlet::flush);
}

impl Log {
    fn outlets(&self) -> impl Iterator<Item = &Outlet> {
        self.file.iter().chain(&self.console)
    }

    fn write(&self, entry: &Entry) {
        self.outlets().for_each(|outlet| outlet.write(entry));
    }

    /// Its own file has one level, and the other outlets still get what their level asks for.
    fn write_audit(&self, entry: Entry) {
        let is_asked_for = entry.level <= self.level;
        let entry = entry.at_least(Level::INFO);
        self.audit_file.iter().for_each(|outlet| outlet.write(&entry));
        if is_asked_for || self.audit_file.is_none() {
            self.write(&entry);
        }
    }
}

fn on_console(stream: impl Write + IsTerminal + Send + 'static, style: Style) -> Outcome<Outlet> {
    let is_plain = std::env::var_os("NO_COLOR").is_some_and(|it| !it.is_empty())
        || std::env::var_os("TERM").is_some_and(|it| it == "dumb");
    let has_colour = stream.is_terminal() && !is_plain;
    Outlet::start(Stream(stream), Style { has_colour, ..style })
}

struct Stream<W>(W);

impl<W: Write + Send + 'static> Sink for Stream<W> {
    fn name(&self) -> String {
        "the console".to_owned()
    }

    fn take(&mut self, lines: &[u8]) -> io::Result<()> {
        self.0.write_all(lines).and_then(|()| self.0.flush())
    }
}

fn log_panic(panic: &std::panic::PanicHookInfo) {
    let (thread, trace) = (std::thread::current(), std::backtrace::Backtrace::capture());
    let place = panic.location().map(ToString::to_string).unwrap_or_default();
    let (name, cause) = (thread.name().unwrap_or("?"), panic.payload_as_str().unwrap_or("?"));
    error!("the thread '{name}' panicked at {place}: {cause}; please report it");
    if trace.status() == std::backtrace::BacktraceStatus::Captured {
        trace.to_string().lines().for_each(|line| error!("{line}"));
    }
    flush();
}

fn level() -> LevelFilter {
    LOG.get().map_or(LevelFilter::INFO, |log| log.level)
}

fn audits() -> bool {
    LOG.get().is_some_and(|log| log.audits)
}

struct Collector;

impl Subscriber for Collector {
    fn enabled(&self, metadata: &Metadata) -> bool {
        !metadata.is_span()
            && (*metadata.level() <= level() || metadata.target() == AUDIT && audits())
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(if audits() { LevelFilter::DEBUG } else { level() })
    }

    fn event(&self, event: &Event) {
        let entry = Entry::of(event);
        match LOG.get() {
            Some(log) if log.audits && event.metadata().target() == AUDIT => log.write_audit(entry),
            Some(log) => log.write(&entry),
            None => EARLY.lock().push(entry),
        }
    }

    fn new_span(&self, _: &Attributes) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The hook is the whole process's, so the test runs itself in another.
    #[test]
    fn a_panic_is_one_line_of_the_log() {
        const DIRECTORY: &str = "PANIC_TEST_DIRECTORY";
        if let Some(directory) = std::env::var_os(DIRECTORY) {
            let settings = LogSettings { directory: Some(directory.into()), ..Default::default() };
            open(&settings, &Origin::default(), Console::None, "").unwrap();
            let thread = std::thread::Builder::new().name("doomed".into());
            return drop(thread.spawn(|| panic!("first\nsecond")).unwrap().join());
        }
        let directory = tempfile::tempdir().unwrap();
        let mut test = std::process::Command::new(std::env::current_exe().unwrap());
        test.arg("a_panic_is_one_line").env(DIRECTORY, directory.path());
        assert!(test.env("RUST_BACKTRACE", "0").output().unwrap().status.success());
        let log = std::fs::read_to_string(directory.path().join("ferrymq.log")).unwrap();
        assert!(log.contains(" ERROR the thread 'doomed' panicked at "), "{log}");
        assert!(log.contains(r"first\nsecond") && log.lines().count() == 1, "{log}");
    }
}
