//! Scripted sessions against a real broker, with no socket and no clock.

mod acknowledging;
mod addressing;
mod connecting;
mod fuzz;
mod limits;
mod messages;
mod parking;
mod rig;
mod streaming;

use rig::{Rig, check};
