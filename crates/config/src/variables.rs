//! `FERRYMQ_…` variables.

use std::ffi::OsString;

const PREFIX: &str = "FERRYMQ_";

/// Those of this process.
pub fn setting_variables() -> Vec<(String, OsString)> {
    let named =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    named.filter(|(name, _)| name.starts_with(PREFIX)).collect()
}
