//! A listener's settings for Core.

use std::time::Duration;

use ferrymq_protocol::Prefixes;
use ferrymq_uri::Options;

use crate::Pair;

const MIN_PACKET_BYTES: u64 = 16 << 10;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CoreSettings {
    /// A large message comes in many packets. This limits its body only if the store has no disk.
    pub max_packet_bytes: usize,
    /// How long a client may be silent, in place of what it asks for.
    pub ttl_override: Option<Duration>,
    /// For an XA branch whose session has set none.
    pub transaction_timeout: Duration,
    pub prefixes: Prefixes,
    pub pair: Option<Pair>,
}

impl Default for CoreSettings {
    fn default() -> Self {
        Self {
            max_packet_bytes: 100 << 20,
            ttl_override: None,
            transaction_timeout: Duration::from_secs(300),
            prefixes: Prefixes::default(),
            pair: None,
        }
    }
}

impl CoreSettings {
    /// Takes this protocol's options of a listener's URI.
    pub fn read(options: &mut Options) -> Self {
        let mut it = Self { prefixes: Prefixes::read(options), ..Self::default() };
        options.set("wireFormat.maxFrameSize", &mut it.max_packet_bytes, |value| {
            Ok(value.size(0..=u64::MAX)?.clamp(MIN_PACKET_BYTES, i32::MAX as u64) as usize)
        });
        options.set("connectionTtlOverride", &mut it.ttl_override, |value| value.time_limit());
        it
    }
}
