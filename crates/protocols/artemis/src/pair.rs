//! The two brokers of a shared store, as clients with `ha=true` are told of them.

use std::fmt;

use ferrymq_uri::Address;

use crate::codec::Writer;

const NETTY_FACTORY: &str =
    "org.apache.activemq.artemis.core.remoting.impl.netty.NettyConnectorFactory";
const TEXT_PARAMETER: i8 = 3;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pair {
    pub own: PublicAddress,
    pub partner: PublicAddress,
}

/// Where clients reach a broker. It prints as `tcp://HOST:PORT`, or with `ssl`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PublicAddress {
    pub address: Address,
    pub is_secure: bool,
}

impl PublicAddress {
    /// As Artemis's `TransportConfiguration`. A stranger may ask for it, so it names no key store.
    pub(crate) fn write<'a>(&self, out: &'a mut Writer) -> &'a mut Writer {
        let (port, is_secure) = (self.address.port.to_string(), self.is_secure.to_string());
        let parameters =
            [("host", &self.address.host), ("port", &port), ("sslEnabled", &is_secure)];
        let parameters = &parameters[..2 + usize::from(self.is_secure)];
        out.string(&self.to_string()).string(NETTY_FACTORY).i32(parameters.len() as i32);
        parameters.iter().fold(out, |out, (key, it)| out.string(key).i8(TEXT_PARAMETER).string(it))
    }
}

impl fmt::Display for PublicAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", if self.is_secure { "ssl" } else { "tcp" }, self.address)
    }
}
