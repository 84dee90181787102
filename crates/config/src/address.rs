//! When two addresses cannot both be bound.

use std::net::{IpAddr, Ipv4Addr};

use ferrymq_uri::Address;

/// Judges without resolving names, so a clash through DNS shows only when the sockets are bound.
pub(crate) fn overlap(a: &Address, b: &Address) -> bool {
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
