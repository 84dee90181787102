//! Ranges of IP addresses.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::setting::Setting;

/// One address, `ADDRESS/BITS`, or `FIRST-LAST`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hosts {
    text: String,
    first: IpAddr,
    last: IpAddr,
}

impl Hosts {
    pub fn contains(&self, address: IpAddr) -> bool {
        (self.first..=self.last).contains(&address.to_canonical())
    }

    pub(crate) fn read(setting: &Setting) -> Result<Self, String> {
        let fix = "is no IP address or range; write 10.0.0.1, 10.0.0.0/8 or 10.0.0.1-10.0.0.9";
        Self::parse(setting.text.trim()).ok_or_else(|| setting.invalid(fix))
    }

    fn parse(text: &str) -> Option<Self> {
        let address = |it: &str| it.trim().trim_matches(['[', ']']).parse::<IpAddr>().ok();
        let (first, last) = if let Some((base, bits)) = text.split_once('/') {
            network(address(base)?, bits.parse().ok()?)?
        } else {
            let (first, last) = text.split_once('-').unwrap_or((text, text));
            (address(first)?, address(last)?)
        };
        let (first, last) = (first.to_canonical(), last.to_canonical());
        let is_range = first <= last && first.is_ipv4() == last.is_ipv4();
        is_range.then(|| Self { text: text.to_owned(), first, last })
    }
}

fn network(base: IpAddr, bits: u32) -> Option<(IpAddr, IpAddr)> {
    Some(match base {
        IpAddr::V4(base) if bits <= 32 => {
            let rest = Ipv4Addr::from_bits(u32::MAX.unbounded_shr(bits));
            ((base & !rest).into(), (base | rest).into())
        }
        IpAddr::V6(base) if bits <= 128 => {
            let rest = Ipv6Addr::from_bits(u128::MAX.unbounded_shr(bits));
            ((base & !rest).into(), (base | rest).into())
        }
        _ => return None,
    })
}

impl fmt::Display for Hosts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::Hosts;

    #[test]
    fn a_range_has_its_ends_and_nothing_beyond() {
        for (range, inside, outside) in [
            ("127.0.0.1", "::ffff:127.0.0.1", "127.0.0.2"),
            ("10.1.2.3/8", "10.255.255.255", "11.0.0.0"),
            ("0.0.0.0/0", "255.255.255.255", "::1"),
            ("10.0.0.1/32", "10.0.0.1", "10.0.0.0"),
            ("10.0.0.1 - 10.0.0.9", "10.0.0.9", "10.0.0.10"),
            ("[fd00::]/8", "fdff::1", "fe00::"),
        ] {
            let hosts = Hosts::parse(range).unwrap();
            assert_eq!(
                [inside, outside].map(|it| hosts.contains(it.parse().unwrap())),
                [true, false]
            );
        }
        for text in ["", "localhost", "10.0.0.0/33", "10.0.0.9-10.0.0.1", "1.1.1.1-::2", "::1|/api"]
        {
            assert_eq!(Hosts::parse(text), None, "{text}");
        }
    }
}
