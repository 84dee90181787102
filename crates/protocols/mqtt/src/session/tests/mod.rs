//! Scripted clients against a real broker. `docs/mqtt-conformance.md` says which of the
//! specifications' statements each test covers.

mod bad_input;
mod connecting;
mod conversion;
mod durability;
mod finishing;
mod heard;
mod limits;
mod memory;
mod publishing;
mod rig;
mod script;
mod sessions;
mod subscribing;
mod version_5;

use rig::{Rig, check, check_5};
