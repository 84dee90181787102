//! Both ends over loopback, and each against a peer that misbehaves.

mod dialling;
mod listening;
mod options;
mod rig;
