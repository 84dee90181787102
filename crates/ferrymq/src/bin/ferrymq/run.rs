//! `ferrymq run`: the embedded broker, until a signal stops it. `start` and `restart` run it too.

use std::sync::Arc;

use ferrymq::{Broker, Role};
use parking_lot::Mutex;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tracing::warn;

use crate::connecting::Interruption;
use crate::instance::control::{self, Stop};
use crate::instance::{Instance, Presence, State, Status, detach};
use crate::log::{self, Console};
use crate::source::Source;
use crate::{Outcome, systemd};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    source: Source,

    #[command(flatten)]
    log: log::Flags,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Restart {
    #[command(flatten)]
    stop: Stop,

    #[command(flatten)]
    pub start: Arguments,
}

/// A broker whose configuration has become invalid is left running.
pub fn restart(Restart { stop, start }: Restart, instance: &Instance) -> Outcome {
    let directory = std::env::current_dir().ok();
    start.source.examine()?.conclude()?;
    control::stop(instance, &stop)?;
    detach::start(instance, directory.as_deref())
}

pub async fn run(Arguments { mut source, log: flags }: Arguments, is_detached: bool) -> Outcome {
    let mut interruption = Interruption::listen()?;
    let instance = source.enter_instance()?;
    let broker = source.builder().stop_on_signal(false).watch_files().build()?;
    crate::hangup::reload_on_hangup(&broker)?;
    let audience = Audience::of(instance.as_ref(), &broker)?;
    raise_open_file_limit();

    let warnings = log::early_warnings();
    let usual = instance.as_ref().map(Instance::log_directory);
    let (settings, origin) = flags.over(&broker.config(), usual.as_deref());
    let console = if is_detached { Console::None } else { Console::Output };
    log::open(&settings, &origin, console, broker.name())?;

    broker.start_in_background();
    let serve = async {
        let (mut role, mut owes_report) = (Role::Starting, is_detached);
        while role != Role::Stopped {
            role = broker.role_after(&role).await;
            if audience.tell(&role, &broker) && std::mem::take(&mut owes_report) {
                detach::report_ready(&warnings);
            }
        }
        broker.wait_until_stopped().await
    };
    tokio::select! {
        () = interruption.wait() => {
            audience.tell_stopping();
            broker.stop().await?;
        }
        _ = serve => {}
    }
    Ok(broker.wait_until_stopped().await?)
}

/// Those who want to know how the broker is doing: the instance's commands, and systemd.
struct Audience(Arc<Mutex<Option<Presence>>>);

impl Audience {
    fn of(instance: Option<&Instance>, broker: &Broker) -> Outcome<Self> {
        let presence = Arc::new(Mutex::new(instance.map(Presence::claim).transpose()?));
        if broker.config().lifecycle.exit_code.is_some() {
            // The process then ends before `run` returns.
            let presence = Arc::clone(&presence);
            broker.on_shutdown(move || *presence.lock() = None);
        }
        Ok(Self(presence))
    }

    /// Returns whether the broker is up. A standby is, or systemd's start would never end.
    fn tell(&self, role: &Role, broker: &Broker) -> bool {
        let mut status = Status::of_running(broker);
        let summary = match role {
            Role::Active => format!("listening on {}", status.ports.join(", ")),
            Role::Standby { reason, .. } => {
                (status.state, status.reason) = (State::Standby, Some(reason.clone()));
                format!("a standby: {reason}")
            }
            Role::Starting => {
                self.publish(&Status { state: State::Starting, ..status });
                return false;
            }
            _ => return false,
        };
        self.publish(&status);
        systemd::notify(&["READY=1"], &summary);
        true
    }

    fn tell_stopping(&self) {
        self.publish(&Status { state: State::Stopping, ..Status::default() });
        systemd::notify(&["STOPPING=1"], "stopping");
    }

    fn publish(&self, status: &Status) {
        self.0.lock().iter().for_each(|presence| presence.publish(status));
    }
}

/// Each connection takes a file descriptor, and the usual soft limit is 1,024.
fn raise_open_file_limit() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current != maximum
        && let Err(cause) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })
    {
        let current = current.unwrap_or(u64::MAX);
        warn!("cannot raise the open-file limit from {current}: {cause}; raise it with ulimit -n");
    }
}
