//! ActiveMQ's URIs, and the spelling of values. Internal: its API may change in any release.
//!
//! Listeners, clients and configuration files share it, so that an option means the same, and is
//! refused in the same words, wherever it is written. It opens nothing and resolves no name.

mod address;
mod nearest;
mod options;
pub mod properties;
pub mod safe_text;
mod secret;
#[cfg(test)]
mod tests;
mod uri;
mod value;
mod vm;

pub use address::{Address, AddressError, Target};
pub use nearest::nearest;
pub use options::{Finding, Options, Side};
pub use secret::Secret;
pub use uri::{Composite, Uri, UriError, scheme_of};
pub use value::{Value, display_size};
pub use vm::{vm_name, vm_url};
