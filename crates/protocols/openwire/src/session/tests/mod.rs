//! Sessions on a real broker, with no sockets and a clock that moves only when told to.

mod acknowledging;
mod connecting;
mod durability;
mod fuzz;
mod limits;
mod parking;
mod peer;
mod rig;
mod script;
mod streaming;
mod transacting;
mod xa;

use rig::Rig;

/// Runs each step of [`script`] on a broker without files, and compares what the peers hear.
#[track_caller]
fn check(steps: &[(&str, &str)]) {
    Rig::in_memory().check(steps);
}
