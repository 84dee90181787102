//! What one side of a connection wishes for: the `wireFormat.*` options of a URI, and their kin.

use std::ops::RangeInclusive;

use ferrymq_uri::{Options, display_size};

/// For a side whose inactivity check is off.
const DEFAULT_HANDSHAKE_MS: u64 = 30_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WireSettings {
    /// The highest protocol version to offer.
    pub version: u8,
    /// A peer that offers less is refused.
    pub min_version: u8,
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
    pub sends_keep_alives: bool,
    pub keep_alive_needs_answer: bool,
    /// How long the peer's first frame may take. `None` is as long as any silence.
    pub handshake_ms: Option<u64>,
    /// Whether each frame is logged.
    pub trace: bool,
}

impl WireSettings {
    pub const VERSIONS: RangeInclusive<u8> = 1..=12;
    /// The Java client's eviction loop never ends on a smaller cache.
    pub const CACHE_SIZES: RangeInclusive<u16> = 100..=16383;
    pub const FRAME_SIZES: RangeInclusive<u32> = 1024..=1 << 30;

    pub fn read(options: &mut Options) -> Self {
        let mut it = Self::default();
        options.alias("transport.", "");
        it.read_format(options);
        it.read_frame_limit(options);
        it.read_liveness(options);
        it.read_trace(options);
        it
    }

    /// Within a process nothing goes silent.
    pub fn in_process() -> Self {
        let max_frame_bytes = *Self::FRAME_SIZES.end();
        Self { max_inactivity_ms: 0, max_frame_bytes, ..Self::default() }
    }

    pub fn read_in_process(options: &mut Options) -> Self {
        let mut it = Self::in_process();
        it.read_frame_limit(options);
        it.read_trace(options);
        options.not_needed(
            "marshal async asyncQueueDepth network",
            "messages always pass as frames, through a bounded pipe",
        );
        it
    }

    pub fn handshake_limit_ms(&self) -> u64 {
        let limit_ms = self.handshake_ms.unwrap_or(self.max_inactivity_ms);
        if limit_ms == 0 { DEFAULT_HANDSHAKE_MS } else { limit_ms }
    }

    fn read_format(&mut self, options: &mut Options) {
        options.set("wireFormat.version", &mut self.version, |it| it.integer(Self::VERSIONS));
        // The misspelling is Classic's.
        options.set("minmumWireFormatVersion", &mut self.min_version, |it| {
            it.integer(0..=*Self::VERSIONS.end())
        });
        options.set_switch("wireFormat.tightEncodingEnabled", &mut self.tight_encoding);
        options.set_switch("wireFormat.cacheEnabled", &mut self.cache);
        options.set("wireFormat.cacheSize", &mut self.cache_size, |it| match it.text {
            "0" => Ok(*Self::CACHE_SIZES.end()),
            _ => it.integer(Self::CACHE_SIZES),
        });
        options.set_switch("wireFormat.stackTraceEnabled", &mut self.stack_traces);
        options.set_switch("wireFormat.tcpNoDelayEnabled", &mut self.tcp_no_delay);
        options.take("wireFormat.sizePrefixDisabled", |it| {
            it.require(false, "would keep a frame's size from being checked first")
        });
        options.not_needed(
            "wireFormat.includePlatformDetails wireFormat.platformDetails wireFormat.host
             wireFormat.providerName wireFormat.providerVersion",
            "it only informs the peer, and FerryMQ describes itself",
        );
    }

    pub fn read_frame_limit(&mut self, options: &mut Options) {
        const SIZE: &str = "wireFormat.maxFrameSize";
        const SWITCH: &str = "wireFormat.maxFrameSizeEnabled";
        let (least, most) = Self::FRAME_SIZES.into_inner();
        let shown = display_size(most.into());
        if let Some(bytes) = options.take(SIZE, |it| it.size(least.into()..=u64::MAX)) {
            if bytes > most.into() {
                options.notice(SIZE, &format!("is lowered to the maximum, {shown}"));
            }
            self.max_frame_bytes = bytes.min(most.into()) as u32;
        }
        if options.take(SWITCH, |it| it.boolean()) == Some(false) {
            options.notice(SWITCH, &format!("is false, but frames are limited to {shown}"));
            self.max_frame_bytes = most;
        }
    }

    fn read_liveness(&mut self, options: &mut Options) {
        let period = &mut self.max_inactivity_ms;
        options.set("wireFormat.maxInactivityDuration", period, |it| it.milliseconds());
        if options.take("useInactivityMonitor", |it| it.boolean()) == Some(false) {
            *period = 0;
        }
        // The misspelling is Classic's.
        let delay = &mut self.inactivity_initial_delay_ms;
        options.set("wireFormat.maxInactivityDurationInitalDelay", delay, |it| it.milliseconds());
        options.not_needed(
            "maxInactivityDuration maxInactivityDurationInitalDelay",
            "ActiveMQ heeds only the option of this name that starts with `wireFormat.`",
        );
        options.set_switch("useKeepAlive", &mut self.sends_keep_alives);
        options.set_switch("keepAliveResponseRequired", &mut self.keep_alive_needs_answer);
        self.handshake_ms =
            options.take("connectAttemptTimeout negotiateTimeout", |it| it.milliseconds());
    }

    pub fn read_trace(&mut self, options: &mut Options) {
        options.set_switch("trace", &mut self.trace);
        if options.take("startLogging", |it| it.boolean()) == Some(false) {
            self.trace = false;
        }
        options.not_needed(
            "logWriterName dynamicManagement jmxPort",
            "a trace has one format, and no JMX to switch it",
        );
    }
}

impl Default for WireSettings {
    fn default() -> Self {
        Self {
            version: *Self::VERSIONS.end(),
            min_version: *Self::VERSIONS.start(),
            tight_encoding: true,
            cache: true,
            cache_size: 1024,
            stack_traces: true,
            tcp_no_delay: true,
            max_frame_bytes: 100 << 20,
            max_inactivity_ms: 30_000,
            inactivity_initial_delay_ms: 10_000,
            sends_keep_alives: true,
            keep_alive_needs_answer: false,
            handshake_ms: None,
            trace: false,
        }
    }
}
