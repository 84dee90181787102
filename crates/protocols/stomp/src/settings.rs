//! The options of a listener's URI that concern STOMP, in Classic's spelling and in Artemis's.

use std::time::Duration;

use ferrymq_broker::MAX_BLOB_BYTES;
use ferrymq_protocol::Prefixes;
use ferrymq_uri::{Options, Value};

/// Classic looks once a period for anything that has come, so it notices silence within two.
const PERIODS_OF_GRACE: u32 = 2;
const DEFAULT_CONNECT_LIMIT: Duration = Duration::from_secs(30);

/// A `heart-beat` header from the client's side. 0 is never.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct HeartBeat {
    pub sends_every_ms: u32,
    pub wants_every_ms: u32,
}

impl HeartBeat {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let period =
            |text: &str| Some(text.trim().parse::<u64>().ok()?.min(u32::MAX.into()) as u32);
        let (sends, wants) = text.split_once(',')?;
        Some(Self { sends_every_ms: period(sends)?, wants_every_ms: period(wants)? })
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StompSettings {
    pub max_body_bytes: u64,
    /// The command, the headers and the body together.
    pub max_frame_bytes: u64,
    /// How long CONNECT may take.
    pub connect_limit: Duration,
    pub has_heart_beats: bool,
    /// For a client that sends no such header.
    pub default_heart_beat: HeartBeat,
    /// How many of its periods a client with heart-beats may be silent for, in thousandths.
    pub grace_permille: u32,
    /// These bound that silence.
    pub min_silence: Duration,
    pub max_silence: Option<Duration>,
    /// How long a client without heart-beats may be silent.
    pub idle_limit: Option<Duration>,
    /// They are tried before `/queue/` and `/topic/`.
    pub prefixes: Prefixes,
    /// How much a subscription may have unacknowledged, unless it says so itself.
    pub window_bytes: Option<u64>,
    /// Whether each frame is logged.
    pub trace: bool,
}

impl Default for StompSettings {
    fn default() -> Self {
        Self {
            max_body_bytes: 100 << 20,
            max_frame_bytes: u64::MAX,
            connect_limit: DEFAULT_CONNECT_LIMIT,
            has_heart_beats: true,
            default_heart_beat: HeartBeat::default(),
            grace_permille: PERIODS_OF_GRACE * 1000,
            min_silence: Duration::from_secs(1),
            max_silence: None,
            idle_limit: None,
            prefixes: Prefixes::default(),
            window_bytes: None,
            trace: false,
        }
    }
}

impl StompSettings {
    /// Takes this protocol's options of a listener's URI.
    pub fn read(options: &mut Options) -> Self {
        let mut it = Self::default();
        options.alias("transport.", "");
        it.read_limits(options);
        it.read_liveness(options);
        it.prefixes = Prefixes::read(options);
        options.set_switch("trace", &mut it.trace);
        options.take("wireFormat.serverMode", |it| it.require(true, "is for clients"));
        options.take("stompEnableMessageId", |it| {
            it.require(false, "is not supported, since every message has a message-id")
        });
        it
    }

    fn read_limits(&mut self, options: &mut Options) {
        options.set("wireFormat.maxDataLength maxDataLength", &mut self.max_body_bytes, |it| {
            it.size(1..=MAX_BLOB_BYTES)
        });
        options.set("wireFormat.maxFrameSize maxFrameSize", &mut self.max_frame_bytes, |it| {
            it.size(1024..=u64::MAX)
        });
        options.set("stompConsumerWindowSize stompConsumerCredits", &mut self.window_bytes, |it| {
            it.integer(-1..=i64::MAX).map(|bytes| bytes.try_into().ok())
        });
        options.not_needed("stompMinLargeMessageSize", "every body above 1 MiB is streamed");
    }

    fn read_liveness(&mut self, options: &mut Options) {
        options.set(
            "connectAttemptTimeout wireFormat.connectionAttemptTimeout",
            &mut self.connect_limit,
            |it| Ok(it.time_limit()?.unwrap_or(DEFAULT_CONNECT_LIMIT)),
        );
        options.set_switch("useInactivityMonitor", &mut self.has_heart_beats);
        options.set("defaultHeartBeat", &mut self.default_heart_beat, |it| {
            HeartBeat::parse(it.text)
                .ok_or_else(|| it.invalid("is not two periods in milliseconds; write 10000,0"))
        });
        let grace = &mut self.grace_permille;
        options.set("hbGracePeriodMultiplier", grace, |it| Ok(PERIODS_OF_GRACE * permille(it)?));
        options.set("heartBeatToConnectionTtlModifier", grace, permille);
        options.set("connectionTtl", &mut self.idle_limit, |it| it.time_limit());
        options.set("connectionTtlMax", &mut self.max_silence, |it| it.time_limit());
        options.set("connectionTtlMin", &mut self.min_silence, |it| {
            it.milliseconds().map(Duration::from_millis)
        });
    }
}

fn permille(value: &Value<'_>) -> Result<u32, String> {
    match value.text.trim().parse::<f64>() {
        Ok(factor @ 1.0..=1000.0) => Ok((factor * 1000.0).round() as u32),
        _ => Err(value.invalid("is not a factor from 1 to 1000; write one such as 1.5")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(query: &str) -> (StompSettings, Result<Vec<String>, String>) {
        let mut options = Options::parse(query);
        (StompSettings::read(&mut options), options.check().map_err(|it| it.to_string()))
    }

    #[test]
    fn options_of_both_brokers_are_applied() {
        let (settings, notices) = read(
            "wireFormat.maxDataLength=2048&wireFormat.maxFrameSize=4096&trace=true\
             &transport.hbGracePeriodMultiplier=1.5&transport.defaultHeartBeat=5000,0\
             &transport.connectAttemptTimeout=100&useInactivityMonitor=false\
             ;anycastPrefix=q/,jms.queue.;multicastPrefix=q/t/;stompConsumerWindowSize=0\
             ;connectionTtl=7;connectionTtlMin=8;connectionTtlMax=9",
        );
        let expected = StompSettings {
            max_body_bytes: 2048,
            max_frame_bytes: 4096,
            connect_limit: Duration::from_millis(100),
            has_heart_beats: false,
            default_heart_beat: HeartBeat { sends_every_ms: 5000, wants_every_ms: 0 },
            grace_permille: 3000,
            min_silence: Duration::from_millis(8),
            max_silence: Some(Duration::from_millis(9)),
            idle_limit: Some(Duration::from_millis(7)),
            prefixes: Prefixes::read(&mut Options::parse(
                "anycastPrefix=q/,jms.queue.;multicastPrefix=q/t/",
            )),
            window_bytes: Some(0),
            trace: true,
        };
        assert_eq!((settings, notices), (expected, Ok(Vec::new())));
    }

    #[test]
    fn what_cannot_be_applied_is_refused_or_noted() {
        for (query, cause) in [
            ("transport.defaultHeartBeat=5", "two periods"),
            ("hbGracePeriodMultiplier=NaN", "a factor from 1"),
            ("anycastPrefix=a,", "empty prefix"),
            ("anycastPrefix=a&multicastPrefix=a", "repeats a prefix"),
            ("stompEnableMessageId=true", "not supported"),
            ("wireFormat.serverMode=false", "for clients"),
        ] {
            assert!(read(query).1.is_err_and(|it| it.contains(cause)), "{query}");
        }
        assert!(read("stompMinLargeMessageSize=1").1.unwrap()[0].contains("not needed"));
    }
}
