use ferrymq_message::Value::{self, Bool, Int, Long};

use super::*;
use crate::WireSettings;

const USUAL: Format =
    Format { version: 12, is_tight: true, cache_size: 1024, has_stack_traces: true };

/// The peer offers the defaults, but for one option.
fn agree(name: &str, value: Value) -> Result<Agreement, DecodeError> {
    let mut offer = WireFormatInfo::offering(&WireSettings::default());
    offer.options.iter_mut().find(|(key, _)| key == name).unwrap().1 = value;
    offer.agree(&WireSettings::default())
}

#[test]
fn offer_reads_back_and_can_be_sniffed() {
    let offer = vec![WireFormatInfo::offering(&WireSettings::default())];
    let bytes = encode(LOOSE, &offer);
    assert_eq!(&bytes[4..17], b"\x01ActiveMQ\0\0\0\x0c");
    assert_eq!(decode(LOOSE, &bytes), Ok(offer));
}

#[test]
fn peer_can_lower_the_format_and_never_raise_it() {
    let cases = [
        ("TightEncodingEnabled", Bool(false), Ok(Format { is_tight: false, ..USUAL })),
        ("TightEncodingEnabled", Int(1), Ok(Format { is_tight: false, ..USUAL })),
        ("StackTraceEnabled", Bool(false), Ok(Format { has_stack_traces: false, ..USUAL })),
        ("CacheEnabled", Bool(false), Ok(Format { cache_size: 0, ..USUAL })),
        ("CacheSize", Int(200), Ok(Format { cache_size: 200, ..USUAL })),
        ("CacheSize", Int(i32::MAX), Ok(USUAL)),
        ("CacheSize", Int(0), Ok(Format { cache_size: 16383, ..USUAL })),
        ("CacheSize", Int(1), Err(DecodeError::CacheTooSmall(1))),
        ("CacheSize", Int(-5), Err(DecodeError::CacheTooSmall(-5))),
        ("SizePrefixDisabled", Bool(true), Ok(USUAL)),
    ];
    for (name, value, expected) in cases {
        assert_eq!(agree(name, value.clone()).map(|it| it.format), expected, "{name} {value:?}");
    }
}

#[test]
fn own_settings_lower_it_too() {
    let (tight_encoding, cache, stack_traces) = (false, false, false);
    let own =
        WireSettings { version: 9, tight_encoding, cache, stack_traces, ..Default::default() };
    let agreed = WireFormatInfo::offering(&WireSettings::default()).agree(&own);
    assert_eq!(agreed.unwrap().format, Format { version: 9, ..LOOSE });
}

#[test]
fn lower_version_wins_and_missing_options_are_off() {
    for (offered, version) in [(1, 1), (12, 12), (13, 12), (257, 12), (0, 12), (-1, 12)] {
        let offer = WireFormatInfo { version: offered, options: Vec::new() };
        let agreed = offer.agree(&WireSettings::default()).unwrap();
        assert_eq!((agreed.format, agreed.max_inactivity_ms), (Format { version, ..LOOSE }, 0));
    }
}

#[test]
fn shorter_time_wins() {
    for (offered, period_ms, delay_ms) in [(5, 5, 5), (i64::MAX, 30_000, 10_000), (-1, 0, 0)] {
        let period = agree("MaxInactivityDuration", Long(offered)).unwrap();
        let delay = agree("MaxInactivityDurationInitalDelay", Long(offered)).unwrap();
        assert_eq!(period.max_inactivity_ms, period_ms);
        assert_eq!(delay.inactivity_initial_delay_ms, delay_ms);
    }
}
