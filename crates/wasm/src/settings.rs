//! What a configuration says of a module.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ferrymq_uri::Secret;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ModuleSettings {
    /// For the log, and for the errors that clients get.
    pub name: String,
    pub file: PathBuf,
    /// Only the module knows which of them are secrets.
    pub properties: BTreeMap<String, Secret>,
    pub limits: Limits,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Limits {
    /// For each call of a hook. An instruction takes about 1.
    pub fuel: u64,
    /// For each instance, as are the next two.
    pub memory_bytes: u64,
    pub stack_bytes: u64,
    pub table_entries: u32,
    pub file_bytes: u64,
    /// How many calls may run at once.
    pub instances: usize,
}

impl Limits {
    /// Of functions that call each other.
    pub const MAX_DEPTH: usize = 1000;
    /// The interpreter starts with a stack of nearly this size.
    pub const MIN_STACK_BYTES: u64 = 1 << 10;
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            fuel: 10_000_000,
            memory_bytes: 16 << 20,
            stack_bytes: 1 << 20,
            table_entries: 10_000,
            file_bytes: 8 << 20,
            instances: 1,
        }
    }
}
