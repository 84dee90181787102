//! `HOST:PORT`.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

const MAX_HOST_BYTES: usize = 253;

/// Why a `HOST:PORT` is refused. It never repeats the text, which may hold a password.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum AddressError {
    #[error("it has no port; write HOST:PORT")]
    NoPort,
    #[error("its port is not a number from 0 to 65535; correct the port")]
    Port,
    #[error("it has no host; write 127.0.0.1:PORT for this machine only, or 0.0.0.0:PORT for all")]
    NoHost,
    #[error("its host is neither a name nor an IP address; write HOST:PORT, or [IPV6]:PORT")]
    Host,
    #[error("it has a user name, which an address cannot have; write HOST:PORT")]
    User,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    /// A host name or an IP address, without brackets.
    pub host: String,
    pub port: u16,
}

impl FromStr for Address {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        parse(text)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

/// Where a client connects to: `HOST:PORT`, `HOST:PORT/LOCAL_HOST:LOCAL_PORT` or `HOST:PORT/PATH`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    pub address: Address,
    /// Where it connects from.
    pub local: Option<Address>,
    /// Without its first slash. Empty if there is a `local`.
    pub path: String,
}

impl FromStr for Target {
    type Err = AddressError;

    fn from_str(location: &str) -> Result<Self, AddressError> {
        if location.contains('@') {
            return Err(AddressError::User);
        }
        let (address, path) = location.split_once('/').unwrap_or((location, ""));
        let local = path.contains(':').then(|| parse(path)).transpose()?;
        let path = if local.is_some() { "" } else { path };
        Ok(Self { address: parse(address)?, local, path: path.to_owned() })
    }
}

fn parse(text: &str) -> Result<Address, AddressError> {
    if text.contains('@') {
        return Err(AddressError::User);
    }
    if text.ends_with(']') {
        return Err(AddressError::NoPort);
    }
    let (host, port) = match text.rsplit_once(':') {
        Some((_, "")) => return Err(AddressError::NoPort),
        Some(("", _)) => return Err(AddressError::NoHost),
        Some(parts) => parts,
        None if text.parse::<u16>().is_ok() => return Err(AddressError::NoHost),
        None => return Err(AddressError::NoPort),
    };
    let host = match host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(inner) if is_ipv6(inner) => inner,
        None if is_name_or_ipv4(host) => host,
        _ => return Err(AddressError::Host),
    };
    Ok(Address { host: host.to_owned(), port: port.parse().map_err(|_| AddressError::Port)? })
}

fn is_ipv6(host: &str) -> bool {
    match host.split_once('%') {
        Some((address, zone)) => address.parse::<Ipv6Addr>().is_ok() && is_name(zone),
        None => host.parse::<Ipv6Addr>().is_ok(),
    }
}

fn is_name_or_ipv4(host: &str) -> bool {
    let looks_numeric = host.contains('.') && host.bytes().all(|b| b.is_ascii_digit() || b == b'.');
    if looks_numeric { host.parse::<Ipv4Addr>().is_ok() } else { is_name(host) }
}

fn is_name(host: &str) -> bool {
    (1..=MAX_HOST_BYTES).contains(&host.len())
        && host.bytes().all(|b| b.is_ascii_alphanumeric() || b"-._".contains(&b))
}
