//! Sessions on a broker with a simulated disk and clock.

mod bad_input;
mod consuming;
mod managing;
mod producing;
mod rig;
mod script;
