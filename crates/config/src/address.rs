//! `HOST:PORT`: how it is spelled, and when two of them cannot both be bound.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ferrymq_transport::ListenerSettings;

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
    #[error("it has a user name, which an address to listen on cannot have; write HOST:PORT")]
    User,
}

pub(crate) fn parse(text: &str) -> Result<ListenerSettings, AddressError> {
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
    Ok(ListenerSettings::new(host, port.parse().map_err(|_| AddressError::Port)?))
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

pub(crate) fn display(socket: &ListenerSettings) -> String {
    let ListenerSettings { host, port, .. } = socket;
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}

/// Judges without resolving names, so a clash through DNS shows only when the sockets are bound.
pub(crate) fn overlap(a: &ListenerSettings, b: &ListenerSettings) -> bool {
    if a.port != b.port || a.port == 0 {
        return false;
    }
    // `[::]` takes the IPv4 port as well, but `0.0.0.0` leaves the IPv6 one free.
    let covers = |wide: Option<IpAddr>, other: Option<IpAddr>| match wide {
        Some(IpAddr::V6(ip)) => ip.is_unspecified(),
        Some(IpAddr::V4(ip)) => ip.is_unspecified() && other.is_none_or(|ip| ip.is_ipv4()),
        None => false,
    };
    let (a_ip, b_ip) = (known_ip(&a.host), known_ip(&b.host));
    a.host.eq_ignore_ascii_case(&b.host)
        || (a_ip.is_some() && a_ip == b_ip)
        || covers(a_ip, b_ip)
        || covers(b_ip, a_ip)
}

fn known_ip(host: &str) -> Option<IpAddr> {
    if host.eq_ignore_ascii_case("localhost") {
        return Some(Ipv4Addr::LOCALHOST.into());
    }
    host.parse().ok()
}
