//! AMQP's types and frames. Reading borrows from the input and allocates nothing.

pub mod descriptor;
mod field;
mod frame;
mod framing;
mod messaging;
mod performatives;
#[cfg(test)]
mod tests;
mod validation;
mod value;
mod write;

pub(crate) use field::composite;
pub use field::{Binary, Field, Symbol, Symbols};
pub use frame::*;
pub use framing::Framing;
pub use messaging::*;
pub use performatives::*;
pub use validation::Budget;
pub use value::{Encoded, Items, Value, code, take_size};
pub use write::{Compound, put_descriptor, put_sized, put_variable};

/// Each completes "it is malformed: ".
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("a value claims more bytes or elements than there are")]
    Truncated,
    #[error("{0:#04x} is not the code of a type")]
    UnknownType(u8),
    #[error("a value has the wrong type")]
    WrongType,
    #[error("the field {field} of {of} is missing or has the wrong type")]
    BadField { of: &'static str, field: &'static str },
    #[error("values are nested more than {} deep", validation::MAX_DEPTH)]
    TooDeep,
    #[error("arrays hold over {} more elements than bytes", validation::SPARE_ELEMENTS)]
    TooManyElements,
    #[error("a map has a key without a value")]
    OddMap,
    #[error("the frame's body is not a performative")]
    UnknownPerformative,
    #[error("a section is unknown, repeated or out of order")]
    BadSection,
}
