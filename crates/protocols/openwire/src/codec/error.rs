/// What is wrong with a frame. The marshal cache cannot be trusted after it, so it ends the
/// connection.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("a field runs past the end of its frame")]
    Truncated,

    #[error("a field has the negative length {0}")]
    NegativeLength(i32),

    #[error("a structure of type {found} stands where only {expected} may")]
    UnexpectedType { found: u8, expected: &'static str },

    #[error("structures are nested more than {0} deep")]
    TooDeep(u8),

    #[error("one frame holds more than {0} structures")]
    TooManyStructures(u16),

    #[error("it names slot {slot} of a marshal cache that has {size}")]
    CacheSlotOutOfRange { slot: i16, size: u16 },

    #[error("its marshal cache would hold more than {0} bytes")]
    CacheTooLarge(usize),

    #[error("one frame recalls more than {0} bytes from the marshal cache")]
    TooMuchRecalled(usize),

    #[error("a nested message comes as a frame of its own, which no client writes")]
    EmbeddedFrame,

    #[error("a body holds more than {0} values")]
    TooManyValues(usize),

    #[error("a value has the unknown tag {0}")]
    UnknownValueTag(u8),

    #[error("it offers the marshal cache size {0}, and the least is 2")]
    CacheTooSmall(i64),

    #[error("it offers OpenWire version {version}, and minmumWireFormatVersion is {least}")]
    VersionTooOld { version: u8, least: u8 },
}
