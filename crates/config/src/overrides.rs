//! The command line's flags, which win over the file.

use std::path::PathBuf;
use std::str::FromStr;

use ferrymq_transport::ListenerSettings;
use ferrymq_uri::AddressError;

#[derive(Debug, Clone, Default)]
pub struct Overrides {
    /// `--data`: everything is stored under this directory.
    pub data: Option<PathBuf>,
    /// `--admin`.
    pub admin: Option<AdminFlag>,
}

/// `HOST:PORT` or `off`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum AdminFlag {
    Off,
    Address(ListenerSettings),
}

impl FromStr for AdminFlag {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        match text.trim() {
            off if off.eq_ignore_ascii_case("off") => Ok(Self::Off),
            address => Ok(Self::Address(ListenerSettings::on(address.parse()?))),
        }
    }
}
