//! The marks by which an instance shows that this process runs it.

use std::fs;

use tracing::warn;

use super::pid_file::{Holder, PidFile};
use super::{Instance, State, Status};
use crate::Outcome;

/// Dropping it deletes the marks.
pub struct Presence {
    instance: Instance,
}

impl Presence {
    pub fn claim(instance: &Instance) -> Outcome<Self> {
        let path = instance.pid_path();
        let locked =
            fs::create_dir_all(instance.root.join("tmp")).and_then(|()| PidFile::lock(&path));
        let locked = locked.map_err(|cause| {
            format!(
                "cannot write {instance}/tmp/ferrymq.pid: {cause}; make tmp a directory that \
                 this user may write to"
            )
        })?;
        let lock = locked.map_err(|taken| {
            let who = match taken.holder() {
                Ok(Holder::Process(pid)) => format!(" as process {pid}"),
                _ => String::new(),
            };
            format!("the instance {instance} is already running{who}; stop it first")
        })?;
        // `stop` takes the end of the lock for the end of the process.
        std::mem::forget(lock);
        let presence = Self { instance: instance.clone() };
        presence.publish(&Status { state: State::Starting, ..Status::default() });
        Ok(presence)
    }

    pub fn publish(&self, status: &Status) {
        if let Err(cause) = status.write(&self.instance.status_path()) {
            let instance = &self.instance;
            warn!("cannot write to {instance}/tmp: {cause}; `status` will not list the ports");
        }
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.instance.status_path());
        let _ = fs::remove_file(self.instance.pid_path());
    }
}
