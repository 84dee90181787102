//! What one side of a connection wishes for: the `wireFormat.*` options of a URI.

use std::ops::RangeInclusive;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WireSettings {
    /// The highest protocol version to offer.
    pub version: u8,
    pub tight_encoding: bool,
    pub cache: bool,
    pub cache_size: u16,
    pub stack_traces: bool,
    /// Asks the peer to turn Nagle's algorithm off.
    pub tcp_no_delay: bool,
    pub max_frame_bytes: u32,
    /// A peer that is silent for this long is disconnected; 0 turns the check off.
    pub max_inactivity_ms: u64,
    /// The wait before the first inactivity check.
    pub inactivity_initial_delay_ms: u64,
}

impl WireSettings {
    pub const VERSIONS: RangeInclusive<u8> = 1..=12;
    /// The Java client's eviction loop never ends on a smaller cache.
    pub const CACHE_SIZES: RangeInclusive<u16> = 100..=16383;
    pub const FRAME_SIZES: RangeInclusive<u32> = 1024..=1 << 30;
}

impl Default for WireSettings {
    fn default() -> Self {
        Self {
            version: *Self::VERSIONS.end(),
            tight_encoding: true,
            cache: true,
            cache_size: 1024,
            stack_traces: true,
            tcp_no_delay: true,
            max_frame_bytes: 100 << 20,
            max_inactivity_ms: 30_000,
            inactivity_initial_delay_ms: 10_000,
        }
    }
}
