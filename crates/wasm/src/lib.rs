//! Internal to FerryMQ: makes a plugin of a WebAssembly module. `docs/webassembly.md` defines the ABI.
//!
//! A module is trusted with what its hooks are shown, and with nothing else. It reaches the broker
//! only through the imports in `calls`, and every call of it ends within its [`Limits`].

mod abi;
mod calls;
mod fields;
mod hooks;
mod instance;
mod log;
mod module;
mod settings;
#[cfg(test)]
mod tests;
mod values;

pub use module::Module;
pub use settings::{Limits, ModuleSettings};
