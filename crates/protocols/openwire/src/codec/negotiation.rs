//! The first frame of each side, and the format that both work out from the two.

use ferrymq_message::Value;

use super::{DecodeError, Reader, Structure, Writer, primitive_map};
use crate::WireSettings;

const TIGHT_ENCODING: &str = "TightEncodingEnabled";
const CACHE: &str = "CacheEnabled";
const CACHE_SIZE: &str = "CacheSize";
const STACK_TRACES: &str = "StackTraceEnabled";
const MAX_INACTIVITY: &str = "MaxInactivityDuration";
/// Misspelt on the wire.
const INACTIVITY_INITIAL_DELAY: &str = "MaxInactivityDurationInitalDelay";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Format {
    pub version: u8,
    pub is_tight: bool,
    /// 0 when the cache is off, else at least 2.
    pub cache_size: u16,
    pub has_stack_traces: bool,
}

impl Format {
    /// Needs no connection to be read: for first frames, and for stored messages. The version
    /// is part of the stored format.
    pub const STANDALONE: Self =
        Self { version: 12, is_tight: false, cache_size: 0, has_stack_traces: false };
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Agreement {
    pub format: Format,
    /// 0 turns keep-alives and time-outs off.
    pub max_inactivity_ms: u64,
    pub inactivity_initial_delay_ms: u64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct WireFormatInfo {
    pub version: i32,
    pub options: Vec<(String, Value)>,
}

impl WireFormatInfo {
    pub const CODE: u8 = 1;
    pub const MAGIC: [u8; 8] = *b"ActiveMQ";

    pub fn offering(settings: &WireSettings) -> Self {
        let long = |value: u64| Value::Long(value.try_into().unwrap_or(i64::MAX));
        let options = [
            (TIGHT_ENCODING, Value::Bool(settings.tight_encoding)),
            (CACHE, Value::Bool(settings.cache)),
            (CACHE_SIZE, Value::Int(settings.cache_size.into())),
            (STACK_TRACES, Value::Bool(settings.stack_traces)),
            (MAX_INACTIVITY, long(settings.max_inactivity_ms)),
            (INACTIVITY_INITIAL_DELAY, long(settings.inactivity_initial_delay_ms)),
            ("TcpNoDelayEnabled", Value::Bool(settings.tcp_no_delay)),
            ("SizePrefixDisabled", Value::Bool(false)),
            ("MaxFrameSize", long(settings.max_frame_bytes.into())),
            ("ProviderName", Value::Text("FerryMQ".into())),
            ("ProviderVersion", Value::Text(env!("CARGO_PKG_VERSION").into())),
        ];
        let options = options.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Self { version: settings.version.into(), options }
    }

    /// Must come out exactly as on the peer, since neither side is told the other's result.
    pub fn agree(&self, own: &WireSettings) -> Result<Agreement, DecodeError> {
        let option = |name| self.options.iter().find(|(key, _)| key == name).map(|(_, it)| it);
        let is_on = |name| option(name) == Some(&Value::Bool(true));
        let number = |name| option(name).and_then(Value::as_integer).unwrap_or(0);
        let lower = |name, own: u64| own.min(number(name).try_into().unwrap_or(0));

        let version = match self.version {
            ..=0 => own.version,
            version => version.min(own.version.into()) as u8,
        };
        if version < own.min_version {
            return Err(DecodeError::VersionTooOld { version, least: own.min_version });
        }
        let cache_size = match number(CACHE_SIZE).min(own.cache_size.into()) {
            _ if !(own.cache && is_on(CACHE)) => 0,
            0 => *WireSettings::CACHE_SIZES.end(),
            size @ ..2 => return Err(DecodeError::CacheTooSmall(size)),
            size => size as u16,
        };
        let is_tight = own.tight_encoding && is_on(TIGHT_ENCODING);
        let has_stack_traces = own.stack_traces && is_on(STACK_TRACES);
        Ok(Agreement {
            format: Format { version, is_tight, cache_size, has_stack_traces },
            max_inactivity_ms: lower(MAX_INACTIVITY, own.max_inactivity_ms),
            inactivity_initial_delay_ms: lower(
                INACTIVITY_INITIAL_DELAY,
                own.inactivity_initial_delay_ms,
            ),
        })
    }
}

impl Structure for WireFormatInfo {
    fn code(&self) -> u8 {
        Self::CODE
    }

    fn read(code: u8, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        if code != Self::CODE || reader.fixed()? != Self::MAGIC {
            return Err(DecodeError::UnexpectedType { found: code, expected: "a WireFormatInfo" });
        }
        let version = reader.int()?;
        let options = primitive_map::decode(&reader.shared_bytes()?.unwrap_or_default())?;
        Ok(Self { version, options })
    }

    fn write(&self, writer: &mut Writer) {
        writer.fixed(Self::MAGIC);
        writer.int(&self.version);
        writer.bytes(&Some(primitive_map::encode(&self.options)));
    }
}
